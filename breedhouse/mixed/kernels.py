"""The relationship K between a term's levels. Its diagonal is about 1."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from breedhouse.mixed.linalg import indicators, product
from breedhouse.parallel import spans

ROWS = 2048
"""So many rows of K are formed at once."""


class Kernel:
    """K is asked for in parts, so it is never formed between levels that have no records."""

    @property
    def diagonal(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def n_levels(self) -> int:
        raise NotImplementedError

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A copy of K[rows, columns]. The columns are levels that have records."""
        raise NotImplementedError

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """K[:, levels]·values, for a matrix of values."""
        everyone = np.arange(self.n_levels)
        if self.rank and self.rank < len(levels):
            effects = product(self.factor_of_columns(levels), values)
            return np.vstack([product(self.factor(everyone[at]).T, effects) for at in spans(self.n_levels, ROWS)])
        return np.vstack([product(self.block(everyone[at], levels), values) for at in spans(self.n_levels, ROWS)])

    @property
    def rank(self) -> int | None:
        """The number of rows of Φ, where K is known as Φ′Φ: for a genomic relationship, the markers."""
        return None

    def factor(self, levels: np.ndarray) -> np.ndarray:
        """The columns of Φ for some levels."""
        raise NotImplementedError

    def factor_of_columns(self, levels: np.ndarray) -> np.ndarray:
        """The same for some of K's columns. It differs where K relates other individuals to a term's levels."""
        return self.factor(levels)


class Identity(Kernel):
    def __init__(self, size: int) -> None:
        self._size = size

    @property
    def diagonal(self) -> np.ndarray:
        return np.ones(self._size)

    @property
    def n_levels(self) -> int:
        return self._size

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.equal.outer(rows, columns).astype(float)

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(levels, column, self._size) for column in values.T])


class DenseKernel(Kernel):
    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = np.asarray(matrix, float)

    @property
    def diagonal(self) -> np.ndarray:
        return self._matrix.diagonal()

    @property
    def n_levels(self) -> int:
        return len(self._matrix)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._matrix[np.ix_(rows, columns)]


class SparsePrecision(Kernel):
    """K is given by its sparse inverse, as a pedigree's relationship is (Henderson 1976, Biometrics 32:69)."""

    def __init__(self, precision: sparse.sparray) -> None:
        self.precision = sparse.csc_array(precision, dtype=float)

    @cached_property
    def factored(self) -> Any:
        from breedhouse.mixed.sparse_factor import SparseFactor

        return SparseFactor(self.precision)

    def __reduce__(self) -> tuple[type, tuple[sparse.csc_array]]:
        """The factor cannot be sent to another machine."""
        return SparsePrecision, (self.precision,)

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self.factored.selected_inverse().diagonal()

    @property
    def n_levels(self) -> int:
        return self.precision.shape[0]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array([self.times(np.ones(1), np.array([row]))[columns] for row in rows])

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.factored.solve(indicators(levels, self.n_levels).T @ values)
