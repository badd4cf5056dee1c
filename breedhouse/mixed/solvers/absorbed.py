"""Absorbs one factor, with all the terms that it has, and solves dense equations for the rest.

Let Z be that factor's design, W = Var(e)⁻¹, N = Z′WZ, and Vm the covariance of its levels' weighted means. Then
H = Var(e) + Z·Var(u)·Z′ has (Searle, Casella and McCulloch 1992, appendix M.4)

    H⁻¹ = W − WZ·(N⁻¹ − N⁻¹Vm⁻¹N⁻¹)·Z′W,    log|H| = log|Var(e)| + log|N| + log|Vm|

so the cost depends on the numbers of levels and hardly on the records. With clones as the factor this is clone space.
A programme of thousands of trials has more replicates than clones, and those are absorbed instead.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from breedhouse.mixed.linalg import (
    column_products,
    cross,
    dense,
    gram,
    product,
    scaled_gram,
    scaled_rows,
    symmetric_forms,
    trace_of_product,
)
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.solvers.base import Offer, Solution, Solver, unequal_error_traces
from breedhouse.mixed.solvers.dense_means import DenseMeans
from breedhouse.mixed.solvers.equations import Columns, Equations, can_be_an_equation
from breedhouse.mixed.solvers.means import BlockMeans, IndependentMeans, LowRankMeans, Means
from breedhouse.mixed.solvers.table import Table

MAX_DENSE_CELLS = 1 << 15
"""A larger table of levels by other effects stays sparse, if few of its cells are filled: a clone is in few blocks."""
MAX_FILLED = 0.1
ROUNDED_TO_ZERO = 1e-4
"""In single precision, a smaller share of a sum of squares is nothing."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    if not model.has_independent_errors:
        return
    for terms in [*by_factor(model.terms), []]:
        rest = [term for term in model.terms if term not in terms]
        if all(map(can_be_an_equation, rest)):
            size = (terms[0] if terms else model.fixed_term).size
            n_columns = (model.n_fixed if terms else len(model.covariates)) + sum(term.size for term in rest)
            of_equations = n_columns**3 * _cost_of_kernels(rest)
            cost = form_of_means(terms).cost(terms, size, n_columns) + of_equations
            name = f"absorbed {terms[0].name if terms else 'fixed'}"
            yield Offer(name, n_steps * cost, partial(AbsorbedSolver, model, terms))


def _cost_of_kernels(terms: Sequence[Term]) -> float:
    """What they multiply the cost of their equations by. A kernel of full rank can as a rule be inverted."""
    if any(term.has_low_rank for term in terms):
        return 7
    return 1 if all(term.is_independent for term in terms) else 1.5


def form_of_means(terms: Sequence[Term]) -> type[Means]:
    related = [term for term in terms if not term.is_independent]
    if not related:
        return IndependentMeans
    if all(term.kernel is None and np.array_equal(term.levels, related[0].levels) for term in related):
        return BlockMeans
    forms = [DenseMeans, LowRankMeans] if all(term.has_low_rank for term in related) else [DenseMeans]
    return min(forms, key=lambda form: form.cost(terms, terms[0].size, 0))


def by_factor(terms: Sequence[Term]) -> list[list[Term]]:
    """The terms that group the records in the same way."""
    groups: list[list[Term]] = []
    for term in terms:
        if term.effect_of is None:
            continue
        for group in groups:
            if group[0].size == term.size and np.all(group[0].effect_of == term.effect_of):
                group.append(term)
                break
        else:
            groups.append([term])
    return groups


class AbsorbedSolver(Solver):
    """Absorbs these `terms`, or the fixed factor if there are none."""

    def __init__(self, model: Model, terms: Sequence[Term]) -> None:
        super().__init__(model)
        self.terms = terms
        self.factor = terms[0] if terms else model.fixed_term
        self.form = form_of_means(terms)
        self.columns = Columns(model, [term for term in model.terms if term not in terms], with_fixed=bool(terms))

    def solve(self, values: np.ndarray) -> Solution:
        return AbsorbedSolution(self, values)

    def table(self, weights: np.ndarray) -> Table:
        return self.unweighted_table.scaled(weights[0]) if self.model.has_equal_errors else self._table(weights)

    @cached_property
    def unweighted_table(self) -> Table:
        design = self.columns.design
        if isinstance(design, np.ndarray):
            return Table(self.factor.sums(np.ones(len(design))), gram(design), self.factor.sums(design))
        return self._table(np.ones(len(self.model.y)))

    def sums_with_y(self) -> tuple[np.ndarray, np.ndarray]:
        """With C = [U y]: Z′C, dense, and C′C."""
        y, table = self.model.centred, self.unweighted_table
        with_y = product(self.columns.transposed, y)
        whole = np.vstack([np.column_stack([table.total, with_y]), np.append(with_y, np.einsum("i,i->", y, y))])
        return np.column_stack([dense(table.matrix), self.factor.sums(y)]), whole

    def _table(self, weights: np.ndarray) -> Table:
        weighted = scaled_rows(weights, self.columns.design)
        matrix = self.factor.sums(weighted)
        n_cells = self.factor.size * self.columns.size  # A sparse matrix's own size is that of its filled cells.
        if not self.form.keeps_sparse or n_cells <= MAX_DENSE_CELLS or matrix.size > MAX_FILLED * n_cells:
            matrix = dense(matrix)
        return Table(self.factor.sums(weights), scaled_gram(weights, self.columns.design), matrix)


class AbsorbedSolution(Solution):
    def __init__(self, solver: AbsorbedSolver, values: np.ndarray) -> None:
        super().__init__(solver.model, values)
        # Not the solver itself, which keeps its last solution: large matrices must not wait for the cycle collector.
        self._terms, self._factor, self._columns = solver.terms, solver.factor, solver.columns
        self._weights = 1 / self.model.error_variances(values)
        self._table = solver.table(self._weights)
        self._means = solver.form({term: values[self.model.places[term]] for term in solver.terms}, self._table)
        self._s = self._table.total - self._means.explained()
        self._equations = Equations(self._columns, values, self._s)
        self.is_rounded = self._means.is_rounded
        self._precisions: dict[Term, np.ndarray] = {}
        of_weights = np.log(self._table.weights).sum() - np.log(self._weights).sum()
        self.log_det = float(of_weights + self._means.log_det + self._equations.log_det)

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = self._weights[:, None] * vectors
        sums = self._factor.sums(weighted)
        sides = product(self._columns.transposed, weighted) - cross(self._table.matrix, self._means.effects(sums))
        effects = self._equations.solve(sides)
        of_levels = self._means.effects(sums - product(self._table.matrix, effects))
        left = vectors - product(self._columns.design, effects) - self._factor.spread(of_levels)
        fixed = effects[: self._columns.n_fixed]
        return self._weights[:, None] * left, fixed if self._terms else np.vstack([of_levels, fixed])

    def term_traces(self) -> dict[Term, np.ndarray]:
        traces = self._equations.traces()
        if self._terms:
            traces |= self._means.traces(self._equations.covariance)
        return traces | unequal_error_traces(self.model, self._error_trace)

    def precision_times(self, term: Term, columns: np.ndarray) -> np.ndarray:
        if term not in self._terms:
            return product(self._precision(term), columns)
        lost = product(self._means.solved, self._equations.solve(cross(self._means.solved, columns)))
        return self._means.solve(columns) - lost

    def quadratic_forms(self, term: Term, columns: np.ndarray) -> np.ndarray:
        if term not in self._terms:
            return symmetric_forms(self._precision(term), columns)
        whole, sides = self._means.quadratic_forms(columns)
        lost = self._equations.whiten(sides)
        left = whole - column_products(lost, lost)
        return left * (left > ROUNDED_TO_ZERO * whole) if self.is_rounded else left

    def error_variances(self, term: Term) -> np.ndarray | None:
        if term in self._terms and not term.is_independent and isinstance(self._means, BlockMeans):
            return self._means.error_variances(term, self._equations.covariance)
        return None

    def explained_variances(self, term: Term) -> np.ndarray | None:
        if term in self._terms and not term.is_independent and isinstance(self._means, DenseMeans):
            return self._means.explained_variances(self._equations.whiten)
        return None

    def uses_factor(self, term: Term) -> bool:
        return term.has_low_rank and not (term in self._terms and isinstance(self._means, DenseMeans))

    def _precision(self, term: Term) -> np.ndarray:
        """Z′PZ of a term that is not absorbed."""
        if term not in self._precisions:
            at = self._columns.places[term]
            self._precisions[term] = self._s[at, at] - gram(self._equations.whiten(self._s[:, at]))
        return self._precisions[term]

    def _error_trace(self, chosen: np.ndarray) -> float:
        """The sum of Pii = wi − wi²·(the error variance of record i's fitted value) over some records."""
        squared = chosen * self._weights**2
        weighted = scaled_rows(squared, self._columns.design)
        counts, table = self._factor.sums(squared), self._factor.sums(weighted)
        of_levels = (1 - self._means.inverse_diagonal / self._table.weights) / self._table.weights
        of_others = scaled_gram(squared, self._columns.design) - 2 * cross(table, self._means.taken)
        of_others += scaled_gram(counts, self._means.taken)
        explained = np.sum(counts * of_levels) + trace_of_product(self._equations.covariance, of_others)
        return float(self._weights[chosen].sum() - explained)
