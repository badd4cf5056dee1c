"""Relationships between a population's clones, which can be added to a matrix without a copy."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from breedhouse.mixed import Kernel

NOBODY = np.empty(0, int)


class CovarianceKernel(Kernel):
    def add_to(self, out: np.ndarray, rows: np.ndarray, columns: np.ndarray, scales: np.ndarray) -> None:
        """Adds K[rows, columns] × scales, with a scale for each column. No row is repeated."""
        raise NotImplementedError

    @property
    def n_levels(self) -> int:
        return len(self.diagonal)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(rows, return_inverse=True)
        out = np.zeros((len(distinct), len(columns)))
        self.add_to(out, distinct, columns, np.ones(len(columns)))
        return out if np.array_equal(distinct, rows) else out[places]


class Relationship(CovarianceKernel):
    """`matrix` is float32, between the clones `rows` and `columns`. Any other clone is unrelated."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, diagonal: np.ndarray) -> None:
        self._matrix = matrix
        self._diagonal = diagonal
        self._row_of = _places(rows, len(diagonal))
        self._column_of = _places(columns, len(diagonal))

    @classmethod
    def independent(cls, size: int) -> "Relationship":
        return cls(np.empty((0, 0), np.float32), NOBODY, NOBODY, np.ones(size))

    @property
    def diagonal(self) -> np.ndarray:
        return self._diagonal

    def add_to(self, out: np.ndarray, rows: np.ndarray, columns: np.ndarray, scales: np.ndarray) -> None:
        from breedhouse.relationships.sums_kernel import add_cells  # Late: it loads the compiler.

        in_matrix = self._column_of[columns]
        if self._matrix.size:
            add_cells(out, self._matrix, self._row_of[rows], np.maximum(in_matrix, 0), scales * (in_matrix >= 0))
        in_rows = _places(rows, self.n_levels)[columns]
        own = np.flatnonzero((in_matrix < 0) & (in_rows >= 0))
        out[in_rows[own], own] += scales[own] * self._diagonal[columns[own]]


class KernelSum(CovarianceKernel):
    """Σ weight × kernel."""

    def __init__(self, parts: Sequence[tuple[float, CovarianceKernel]]) -> None:
        self._parts = parts

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.sum([weight * kernel.diagonal for weight, kernel in self._parts], axis=0)

    def add_to(self, out: np.ndarray, rows: np.ndarray, columns: np.ndarray, scales: np.ndarray) -> None:
        for weight, kernel in self._parts:
            if weight:
                kernel.add_to(out, rows, columns, weight * scales)


def _places(clones: np.ndarray, size: int) -> np.ndarray:
    """Per clone of the population, its place among some clones, or −1."""
    places = np.full(size, -1)
    places[clones] = np.arange(len(clones))
    return places
