"""The relationship K between a term's levels. Its diagonal is about 1."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from breedhouse.mixed.linalg import Cholesky, gram, in_c_order, indicators, product
from breedhouse.parallel import spans

ROWS = 2048
"""So many rows of K are formed at once."""
LEAST_PIVOT = 1e-4
"""A kernel is inverted only if each level has this share of its variance left, given the levels before it."""


class Inverse(NamedTuple):
    """Of K + 11′. The added part is a shift of all levels together, which the fixed effects take up in any case. It
    makes up for the rank that a kernel loses by being centred."""

    matrix: np.ndarray
    log_det: float
    """Of K + 11′ itself."""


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

    def among(self, levels: np.ndarray) -> np.ndarray:
        """K[levels, levels], which need not be a copy."""
        return self.block(levels, levels)

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """K[:, levels]·values, for a matrix of values."""
        everyone = np.arange(self.n_levels)
        if self.rank and self.rank < len(levels):
            effects = product(self.factor_of_columns(levels), values)
            return np.vstack([product(self.factor(everyone[at]).T, effects) for at in spans(self.n_levels, ROWS)])
        return np.vstack([product(self.block(everyone[at], levels), values) for at in spans(self.n_levels, ROWS)])

    def inverse(self, levels: np.ndarray) -> Inverse | None:
        """Among some sorted levels; None if that is singular or nearly so, as with exact duplicates.

        Traits and folds have most levels, and their inverses follow from that of the whole as Schur complements.
        """
        if 3 * len(levels) < 2 * self.n_levels or (whole := self._whole_inverse) is None:
            return _inverse_of(self.block(levels, levels))
        if len(levels) == self.n_levels:
            return whole
        others = np.setdiff1d(np.arange(self.n_levels), levels)
        of_others = whole.matrix[others]
        factor = Cholesky(of_others.take(others, axis=1))
        matrix = whole.matrix[levels].take(levels, axis=1)
        matrix -= gram(factor.whiten(of_others.take(levels, axis=1))).T
        return Inverse(matrix, whole.log_det + factor.log_det)

    @cached_property
    def _whole_inverse(self) -> Inverse | None:
        everyone = np.arange(self.n_levels)
        return _inverse_of(self.block(everyone, everyone))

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


def _inverse_of(relationship: np.ndarray) -> Inverse | None:
    relationship += 1
    least = LEAST_PIVOT * relationship.diagonal()
    try:
        factor = Cholesky(relationship)
    except np.linalg.LinAlgError:
        return None
    if (factor.root.diagonal() ** 2 < least).any():
        return None
    return Inverse(in_c_order(factor.inverse()), factor.log_det)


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

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self.factored.inverse_diagonal()

    @property
    def n_levels(self) -> int:
        return self.precision.shape[0]

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.array([self.times(np.ones(1), np.array([row]))[columns] for row in rows])

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.factored.solve(indicators(levels, self.n_levels).T @ values)
