"""The records, summed by the levels of an absorbed factor Z against the design U of the other effects."""

from dataclasses import dataclass

import numpy as np

from breedhouse.mixed.linalg import Matrix, cross, gram, scaled_rows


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
        if isinstance(self.matrix, np.ndarray) and (scale >= 0).all():
            return gram(scaled_rows(np.sqrt(scale), self.matrix))
        return cross(self.matrix, scaled_rows(scale, self.matrix))

    def scaled(self, unit: float) -> "Table":
        """With every weight multiplied by `unit`."""
        return Table(unit * self.weights, unit * self.total, unit * self.matrix)
