"""The covariance of the means of an absorbed factor's levels: Vm = Σ Var(u) + N⁻¹, with N the levels' weights.

Each form of it has a class: the factor is fixed, its terms are independent, they have kernels of low rank (marker
space), their levels are unrelated but correlated across strata (clone × location), or they have any kernels and strata
(clone space, in `dense_means`).
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from breedhouse.mixed.linalg import (
    Cholesky,
    Matrix,
    column_products,
    cross,
    gram,
    product,
    scaled_rows,
    trace_of_product,
)
from breedhouse.mixed.model import Term
from breedhouse.mixed.solvers.table import Table

Values = Mapping[Term, np.ndarray]


class Means:
    """A subclass sets `log_det` and fills in what is missing here. U is the design of the other effects."""

    keeps_sparse = False
    """Whether it takes a sparse table."""
    is_rounded = False
    """True if it is in single precision."""
    log_det: float

    def __init__(self, values: Values, table: Table) -> None:
        self._terms = list(values)
        self._table = table

    @staticmethod
    def cost(terms: Sequence[Term], size: int, n_columns: int) -> float:
        """Of a step, with the products of the table but without the equations."""
        raise NotImplementedError

    @property
    def inverse_diagonal(self) -> np.ndarray:
        raise NotImplementedError

    def solve(self, sides: Matrix) -> Matrix:
        """Vm⁻¹·sides."""
        raise NotImplementedError

    def traces(self, covariance: np.ndarray) -> dict[Term, np.ndarray]:
        """Of each term, given that Z′PZ = Vm⁻¹ − `solved`·covariance·`solved`′."""
        raise NotImplementedError

    def quadratic_forms(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The diagonal of columns′·Vm⁻¹·columns, and `solved`′·columns."""
        return column_products(columns, self.solve(columns)), cross(self.solved, columns)

    def effects(self, sums: np.ndarray) -> np.ndarray:
        """The levels' effects in a model that has no others, from Z′W·records."""
        weights = self._table.weights[:, None]
        return (sums - self.solve(sums / weights)) / weights

    @cached_property
    def solved(self) -> Matrix:
        """Z′H⁻¹U."""
        return self.solve(scaled_rows(1 / self._table.weights, self._table.matrix))

    @cached_property
    def taken(self) -> Matrix:
        """The `effects` of U's columns: H⁻¹U = W·(U − Z·taken)."""
        return scaled_rows(1 / self._table.weights, self._table.matrix - self.solved)

    def explained(self) -> np.ndarray:
        """U′WU − U′H⁻¹U."""
        return cross(self._table.matrix, self.taken)

    def _independent_traces(self, term: Term, covariance: np.ndarray) -> np.ndarray:
        lost = column_products(self.solved.T, product(covariance, self.solved.T))
        return np.bincount(term.strata, self.inverse_diagonal - lost, term.n_strata)


class IndependentMeans(Means):
    """Vm is diagonal. Without any terms the factor is fixed, which is the limit Vm⁻¹ = 0."""

    keeps_sparse = True

    def __init__(self, values: Values, table: Table) -> None:
        super().__init__(values, table)
        variances = independent_variances(values, table.weights)
        self.log_det = float(np.log(variances).sum()) if values else 0.0
        self._inverse = 1 / variances if values else np.zeros(len(variances))

    @staticmethod
    def cost(terms: Sequence[Term], size: int, n_columns: int) -> float:
        return 0

    @property
    def inverse_diagonal(self) -> np.ndarray:
        return self._inverse

    def solve(self, sides: Matrix) -> Matrix:
        return scaled_rows(self._inverse, sides)

    def explained(self) -> np.ndarray:
        return self._table.gram((1 - self._inverse / self._table.weights) / self._table.weights)

    def traces(self, covariance: np.ndarray) -> dict[Term, np.ndarray]:
        squared = (self._inverse / self._table.weights) ** 2

        def trace(chosen: np.ndarray) -> float:
            return self._inverse[chosen].sum() - trace_of_product(covariance, self._table.gram(squared * chosen))

        return {term: np.array([trace(term.strata == s) for s in range(term.n_strata)]) for term in self._terms}


class LowRankMeans(Means):
    """Vm = D + Φ′Σ²Φ, with D and the SDs Σ diagonal. By Woodbury's identity, with R = ΦD^-½,

    Vm⁻¹ = D^-½·(I − R′Σ·(I + ΣRR′Σ)⁻¹·ΣR)·D^-½
    """

    def __init__(self, values: Values, table: Table) -> None:
        super().__init__(values, table)
        diagonal = independent_variances({term: v for term, v in values.items() if term.is_independent}, table.weights)
        self._root = diagonal**-0.5
        related = [term for term in values if term.has_low_rank]
        self._term_of_row = np.repeat(np.array(related), [len(term.factor) for term in related])
        self._sds = np.sqrt([values[term][0] for term in self._term_of_row])
        self._rows = np.vstack([term.factor for term in related])
        self._rows *= self._root
        self._products = gram(self._rows.T)
        self._core = Cholesky(np.outer(self._sds, self._sds) * self._products + np.eye(len(self._sds)))
        self.log_det = self._core.log_det + float(np.log(diagonal).sum())

    @cached_property
    def inverse_diagonal(self) -> np.ndarray:
        return (1 - self._lost(self._rows)) * self._root**2

    @staticmethod
    def cost(terms: Sequence[Term], size: int, n_columns: int) -> float:
        rank = sum(term.kernel.rank or 0 for term in terms if term.kernel)
        return size * rank * (2 * rank + 6 * n_columns) + 2 * rank**3 + 4 * size * n_columns**2

    def solve(self, sides: np.ndarray) -> np.ndarray:
        sides = scaled_rows(self._root, sides)
        effects = scaled_rows(self._sds, self._core.solve(scaled_rows(self._sds, product(self._rows, sides))))
        return scaled_rows(self._root, sides - cross(self._rows, effects))

    def quadratic_forms(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = scaled_rows(self._root, columns)
        return column_products(scaled, scaled) - self._lost(product(self._rows, scaled)), cross(self.solved, columns)

    def traces(self, covariance: np.ndarray) -> dict[Term, np.ndarray]:
        traces = {}
        for term in self._terms:
            if term.is_independent:
                traces[term] = self._independent_traces(term, covariance)
            else:
                own = self._term_of_row == term
                whole = np.sum(self._products.diagonal()[own] - self._lost(self._products[own].T))
                traces[term] = np.array([whole - trace_of_product(covariance, gram(product(term.factor, self.solved)))])
        return traces

    def _lost(self, columns: np.ndarray) -> np.ndarray:
        """The diagonal of columns′·Σ·(I + ΣRR′Σ)⁻¹·Σ·columns."""
        whitened = self._core.whiten(scaled_rows(self._sds, columns))
        return column_products(whitened, whitened)


class BlockMeans(Means):
    """Vm has a block for each level, over the strata in which it has records. Those of one size are solved at once."""

    def __init__(self, values: Values, table: Table) -> None:
        super().__init__(values, table)
        self._sigmas = {term: term.sigma(value) for term, value in values.items() if not term.is_independent}
        independent = {term: value for term, value in values.items() if term.is_independent}
        diagonal = independent_variances(independent, table.weights)
        self._cells = _blocks_by_size(next(iter(self._sigmas)).levels)
        self._inverses = []
        self.log_det = 0.0
        for cells in self._cells:
            blocks = diagonal[cells][:, :, None] * np.eye(cells.shape[1])
            for term, sigma in self._sigmas.items():
                blocks += sigma[_pairs(term.strata[cells])]
            self.log_det += 2 * float(np.log(np.linalg.cholesky(blocks).diagonal(axis1=1, axis2=2)).sum())
            self._inverses.append(np.linalg.inv(blocks))
        rows, columns = zip(*map(_pairs, self._cells), strict=True)
        self._inverse = sparse.csr_array((_joined(self._inverses), (_joined(rows), _joined(columns))))

    @staticmethod
    def cost(terms: Sequence[Term], size: int, n_columns: int) -> float:
        n_strata = max(term.n_strata for term in terms)
        return 10 * size * n_strata * (n_strata + n_columns) + 4 * size * n_columns**2

    @property
    def inverse_diagonal(self) -> np.ndarray:
        return self._inverse.diagonal()

    def solve(self, sides: np.ndarray) -> np.ndarray:
        return self._inverse @ sides

    def traces(self, covariance: np.ndarray) -> dict[Term, np.ndarray]:
        precisions = _joined(self._precisions(covariance))
        traces = {}
        for term in self._terms:
            if term.is_independent:
                traces[term] = self._independent_traces(term, covariance)
                continue
            rows, columns = zip(*(_pairs(term.strata[cells]) for cells in self._cells), strict=True)
            pair = _joined(rows) * term.n_strata + _joined(columns)
            by_pair = np.bincount(pair, precisions, term.n_strata**2).reshape(term.n_strata, -1)
            traces[term] = term.by_entry(by_pair)
        return traces

    def error_variances(self, term: Term, covariance: np.ndarray) -> np.ndarray:
        """The PEV of each level (rows) in every stratum: the diagonal of Σ − Σ·Z′PZ·Σ, from the level's own block."""
        sigma = self._sigmas[term]
        explained = np.zeros((term.levels.max() + 1, term.n_strata))
        for cells, precision in zip(self._cells, self._precisions(covariance), strict=True):
            links = sigma[term.strata[cells]]
            explained[term.levels[cells[:, 0]]] = np.sum(links * (precision @ links), axis=1)
        return np.clip(sigma.diagonal() - explained, 0, sigma.diagonal())

    def _precisions(self, covariance: np.ndarray) -> list[np.ndarray]:
        """The blocks of Z′PZ."""
        lost = product(self.solved, covariance)
        return [
            inverse - lost[cells] @ self.solved[cells].transpose(0, 2, 1)
            for cells, inverse in zip(self._cells, self._inverses, strict=True)
        ]


def independent_variances(values: Values, weights: np.ndarray) -> np.ndarray:
    return sum((value[term.strata] for term, value in values.items()), 1 / weights)


def _blocks_by_size(levels: np.ndarray) -> list[np.ndarray]:
    """For each number of effects that a level may have, those effects, a row per level. `levels` is sorted."""
    _, first, sizes = np.unique(levels, return_index=True, return_counts=True)
    return [first[sizes == size, None] + np.arange(size) for size in np.unique(sizes)]


def _pairs(members: np.ndarray) -> tuple[np.ndarray, ...]:
    """The row and the column of each cell of each block, from a row of members per block."""
    return tuple(np.broadcast_arrays(members[:, :, None], members[:, None, :]))


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([part.ravel() for part in parts])
