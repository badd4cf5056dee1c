"""Clone space: the covariance of the levels' means, Vm = K + D, is formed and factored.

K is the part that has kernels or strata, and D is diagonal. B = N⁻¹Z′WU is the design of the means. A `LARGE` Vm is
factored in single precision, which is nearly three times as fast, unless rounding would then show in the likelihood.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from breedhouse.mixed.linalg import (
    LARGE,
    Cholesky,
    Matrix,
    column_products,
    cross,
    dense,
    gram,
    product,
    scaled_rows,
    symmetric_forms,
    trace_of_product,
)
from breedhouse.mixed.model import Term
from breedhouse.mixed.solvers.means import Means, Values, independent_variances
from breedhouse.mixed.solvers.table import Table

MAX_ROUNDING = 0.3
"""Of ε·Σ diagonal / pivot in single precision. The error of log|Vm| is about a hundredth of that."""
MAX_SIZE = 1e15
"""Of a variance, or of its inverse, in single precision."""
LARGE_SHARE = 0.2
"""Of the cost, for a `LARGE` model. It also needs fewer steps."""


class DenseMeans(Means):
    keeps_sparse = True

    def __init__(self, values: Values, table: Table) -> None:
        super().__init__(values, table)
        self._related = {term: value for term, value in values.items() if not term.is_independent}
        independent = {term: value for term, value in values.items() if term.is_independent}
        self._diagonal = independent_variances(independent, table.weights)
        self.design: Matrix = scaled_rows(1 / table.weights, table.matrix)
        """B."""
        self.factor = self._in_single_precision() or self._factored(float)
        self.is_rounded = self.factor.root.dtype == np.float32
        self.log_det = self.factor.log_det

    @staticmethod
    def cost(terms: Sequence[Term], size: int, n_columns: int) -> float:
        return size * (size + 2 * n_columns) ** 2 * (LARGE_SHARE if size > LARGE else 1)

    @cached_property
    def inverse_diagonal(self) -> np.ndarray:
        return self.factor.inverse_diagonal()

    def solve(self, sides: np.ndarray) -> np.ndarray:
        return self.factor.solve(sides).astype(float, copy=False)

    @cached_property
    def whitened(self) -> np.ndarray:
        """L⁻¹B, where Vm = LL′."""
        return self.factor.whiten(self.design)

    @cached_property
    def between(self) -> np.ndarray:
        """B′Vm⁻¹B: what the means tell of the other effects."""
        return gram(self.whitened).astype(float, copy=False)

    @cached_property
    def solved(self) -> np.ndarray:
        return self.factor.from_whitened(self.whitened)

    def explained(self) -> np.ndarray:
        return self._table.gram(1 / self._table.weights) - self.between

    def quadratic_forms(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitened = self.factor.whiten(columns)
        return np.einsum("ij,ij->j", whitened, whitened, dtype=float), cross(self.whitened, whitened)

    def explained_variances(self, whiten: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
        """The diagonal of K·Z′PZ·K, from K·Vm⁻¹·K = K − D + D·Vm⁻¹·D. `whiten` is that of the other effects."""
        if not self._has_one_clear_term:
            return None
        lost = whiten((dense(self.design) - scaled_rows(self._diagonal, self.solved)).T)
        known = self._related_variances - self._diagonal + self._diagonal**2 * self.inverse_diagonal
        return known - column_products(lost, lost)

    def traces(self, covariance: np.ndarray) -> dict[Term, np.ndarray]:
        """With one kernel they need no whole inverse, since tr(Vm⁻¹K) = tr(I − Vm⁻¹D)."""
        if self._has_one_clear_term:
            [(term, variance)] = self._related.items()
            diagonal = self.inverse_diagonal - symmetric_forms(covariance.astype(self.solved.dtype), self.solved.T)
            dimension = np.sum(1 - self._diagonal * diagonal) - trace_of_product(covariance, self.between)
            traces = {term: dimension / variance}
        else:
            precision = product(product(self.solved, covariance), self.solved.T).T
            np.subtract(self.factor.inverse().T, precision, out=precision)
            diagonal, traces = precision.diagonal(), {term: term.traces(precision) for term in self._related}
        independent = (term for term in self._terms if term.is_independent)
        return traces | {term: np.bincount(term.strata, diagonal, term.n_strata) for term in independent}

    def _in_single_precision(self) -> Cholesky | None:
        diagonal = self._related_variances + self._diagonal
        if len(diagonal) > LARGE and 1 / MAX_SIZE < diagonal.min() <= diagonal.max() < MAX_SIZE:
            with suppress(np.linalg.LinAlgError):
                factor = self._factored(np.float32)
                growth = diagonal / factor.root.diagonal() ** 2
                return factor if np.finfo(np.float32).eps * growth.sum() < MAX_ROUNDING else None
        return None

    def _factored(self, dtype: type) -> Cholesky:
        first, *others = (term.variance_of_effects(value, dtype) for term, value in self._related.items())
        for other in others:
            first += other
        first.flat[:: len(first) + 1] = self._related_variances + self._diagonal
        return Cholesky(first)

    @cached_property
    def _related_variances(self) -> np.ndarray:
        """K's diagonal."""
        parts = (
            term.sigma(v).diagonal()[term.strata] * term.relationship.diagonal() for term, v in self._related.items()
        )
        return sum(parts, np.zeros(len(self._diagonal)))

    @cached_property
    def _has_one_clear_term(self) -> bool:
        """True if K has one variance, and is not so much smaller than D that Vm − D would be rounding error."""
        first, *others = self._related
        return not others and first.n_strata == 1 and bool(np.median(self._related_variances / self._diagonal) > 0.01)
