"""Fewer markers than clones, and equal errors: an equation per marker, beside those of the other effects.

With K = Φ′Φ the genetic effects are u = Φ′m, for independent marker effects m (VanRaden 2008, J Dairy Sci 91:4414).
An independent factor is absorbed as in `absorbed`, but S = U′H⁻¹U is formed for the marker effects at once, from sparse
counts. No matrix has a row and a column for each clone, and none has one for each clone and environment.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from breedhouse.mixed.linalg import column_products, scaled_gram, scaled_rows
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.solvers.absorbed import AbsorbedSolution, AbsorbedSolver, by_factor
from breedhouse.mixed.solvers.base import Offer, Solution
from breedhouse.mixed.solvers.equations import Columns
from breedhouse.mixed.solvers.table import Table

OVERHEAD = 1e8
"""Of the sparse products in a step, as a number of operations."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    related = [term for term in model.terms if not term.is_independent]
    if not model.has_equal_errors or len(related) != 1 or any(term.effect_of is None for term in model.terms):
        return
    [genetic] = related
    if not (genetic.has_low_rank and genetic.kernel and (rank := genetic.kernel.rank)):
        return
    others = [term for term in model.terms if term is not genetic]
    for terms in [*by_factor(others), []]:
        factor = terms[0] if terms else model.fixed_term
        n_fixed = model.n_fixed if terms else len(model.covariates)
        size = n_fixed + rank + sum(term.size for term in others if term not in terms)
        of_levels = factor.size * (rank if _are_alike(factor, genetic) else size) ** 2
        step = of_levels + size**3 / 3 if n_steps == 1 else 2 * of_levels + size**3
        cost = genetic.size * rank**2 + n_steps * (step + OVERHEAD)
        yield Offer(f"markers {factor.name}", cost, partial(MarkerSolver, model, terms, genetic))


def _are_alike(factor: Term, genetic: Term) -> bool:
    return len(by_factor([factor, genetic])) == 1


class _MarkerColumns(Columns):
    """The table's matrices are those of the equations already."""

    def reduced(self, symmetric: np.ndarray) -> np.ndarray:
        return symmetric

    def expanded(self, symmetric: np.ndarray) -> np.ndarray:
        return symmetric


@dataclass(frozen=True)
class _MarkerTable(Table):
    """`total` and `gram` have a row for each marker, while `matrix` has a column for each clone."""

    unweighted_gram: Callable[[np.ndarray], np.ndarray]
    unit: float = 1.0

    def gram(self, scale: np.ndarray) -> np.ndarray:
        return self.unweighted_gram(self.unit**2 * scale)

    def scaled(self, unit: float) -> Table:
        return replace(self, weights=unit * self.weights, total=unit * self.total, matrix=unit * self.matrix, unit=unit)


class MarkerSolver(AbsorbedSolver):
    def __init__(self, model: Model, terms: Sequence[Term], genetic: Term) -> None:
        super().__init__(model, terms)
        self.genetic = genetic
        others = [term for term in self.columns.terms if term is not genetic]
        self.columns = _MarkerColumns(model, [*others, genetic], with_fixed=bool(terms))

    def solve(self, values: np.ndarray) -> Solution:
        return _MarkerSolution(self, values)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """U′U."""
        design = sparse.csr_array(self.columns.design)
        return sparse.csr_array(design.T @ design)

    @cached_property
    def unweighted_table(self) -> Table:
        matrix = sparse.csr_array(self.factor.sums(sparse.csr_array(self.columns.design)))
        root = np.ascontiguousarray(self.genetic.factor.T)
        if _are_alike(self.factor, self.genetic):
            gram = partial(_gram_by_clone, matrix, root)
        else:
            by_marker = np.hstack([matrix[:, : -len(root)].toarray(), matrix[:, -len(root) :] @ root])
            gram = partial(scaled_gram, a=by_marker)
        weights = self.factor.sums(np.ones(len(self.model.y)))
        return _MarkerTable(weights, _for_markers(self.counts, root), matrix, gram)


def _gram_by_clone(matrix: sparse.csr_array, root: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return _for_markers(sparse.csr_array(matrix.T @ scaled_rows(scale, matrix)), root)


def _for_markers(symmetric: sparse.csr_array, root: np.ndarray) -> np.ndarray:
    """B′AB, where the clones come last in A and have a diagonal block. B is Φ′ for them, and I for the rest."""
    first = symmetric.shape[0] - len(root)
    beside = symmetric[:first, first:] @ root
    of_markers = scaled_gram(symmetric.diagonal()[first:], root)
    return np.block([[symmetric[:first, :first].toarray(), beside], [beside.T, of_markers]])


class _MarkerSolution(AbsorbedSolution):
    def __init__(self, solver: MarkerSolver, values: np.ndarray) -> None:
        super().__init__(solver, values)
        self._counts = solver.counts

    def precision_times(self, term: Term, columns: np.ndarray) -> np.ndarray:
        return Solution.precision_times(self, term, columns)

    def factor_precision(self, term: Term) -> np.ndarray:
        return self._equations.precision(term)

    def quadratic_forms(self, term: Term, columns: np.ndarray) -> np.ndarray:
        if term in self._terms:
            return super().quadratic_forms(term, columns)
        at, matrix, columns = self._columns.places[term], self._table.matrix, np.ascontiguousarray(columns)
        sides = (self._weights[0] * self._counts[:, at]) @ columns
        sides -= matrix.T @ self._means.effects(matrix[:, at] @ columns)
        lost = self._equations.whiten(sides)
        return column_products(columns, sides[at]) - column_products(lost, lost)
