"""The records, summed by the levels of an absorbed factor Z against the design U of the other effects."""

from dataclasses import dataclass

import numpy as np

from breedhouse.mixed.linalg import Matrix, scaled_gram


@dataclass(frozen=True)
class Table:
    """For the records' weights W."""

    weights: np.ndarray
    """The diagonal of Z′WZ."""
    total: np.ndarray
    """U′WU."""
    matrix: Matrix
    """Z′WU."""

    def gram(self, scale: np.ndarray) -> np.ndarray:
        """matrix′·diag(scale)·matrix."""
        return scaled_gram(scale, self.matrix)

    def scaled(self, unit: float) -> "Table":
        """With every weight multiplied by `unit`."""
        return Table(unit * self.weights, unit * self.total, unit * self.matrix)
