"""Henderson's equations for the effects that a solver has not absorbed (Henderson 1975, Biometrics 31:423).

With U their design, H the covariance of everything else and S = U′H⁻¹U, random effects are carried in units of their
own SD: u = Lv with Var(v) = I. The equations are then C = L′SL + I, with no I for fixed effects. Nothing is divided by
a variance, so a variance may be 0. A kernel that is safely invertible stays out of L, and its inverse takes the place
of I, which is several times cheaper. Any other is in L as its root, so a kernel may be singular.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from breedhouse.mixed.kernels import Inverse
from breedhouse.mixed.linalg import (
    Cholesky,
    Matrix,
    column_products,
    cross,
    dense,
    gram,
    in_c_order,
    product,
    scaled_rows,
)
from breedhouse.mixed.model import Model, Term

LEAST_VARIANCE = 1e-100
"""Stands in for 0. A trace is a sum of terms that are each proportional to the variance, and is then divided by it."""
MAX_DENSE_CELLS = 1 << 14
"""A design of up to this size is kept dense, which saves the overhead of sparse products."""


class Columns:
    """U: the fixed factor unless it is absorbed, the covariates, and then some terms."""

    def __init__(self, model: Model, terms: Sequence[Term], *, with_fixed: bool = True) -> None:
        self.model = model
        self.terms = terms
        self._factors = [model.fixed_term] if with_fixed else []
        self.n_fixed = model.n_fixed if with_fixed else len(model.covariates)
        self.places = _consecutive(self.n_fixed, {term: term.size for term in terms})
        """Each term's columns of U."""
        self.size = self.n_fixed + sum(term.size for term in terms)
        self.inverses = {term: inverse for term in terms if (inverse := _inverse(term))}
        self._roots = {term: _root(term) for term in terms if term.kernel and term not in self.inverses}
        sizes = {term: self._roots[term].shape[1] if term in self._roots else term.size for term in terms}
        self.entry_of = np.concatenate(
            [np.empty(0, int), *(model.places[term].start + term.strata[: sizes[term]] for term in terms)]
        )
        """Which of the model's values is the variance of each random equation."""
        self.equations = _consecutive(self.n_fixed, sizes)
        """Each term's equations."""

    @cached_property
    def design(self) -> Matrix:
        n = len(self.model.y)
        if n * self.size <= MAX_DENSE_CELLS or any(isinstance(term.matrix, np.ndarray) for term in self.terms):
            blocks = [*map(_dense_design, self._factors), self.model.covariate_columns, *map(_dense_design, self.terms)]
            return np.hstack(blocks)
        if self.model.covariates or any(term.effect_of is None for term in self.terms):
            covariates = sparse.csr_array(self.model.covariate_columns)
            return sparse.hstack([*(f.z for f in self._factors), covariates, *(t.z for t in self.terms)], format="csr")
        # Each record has a 1 for each factor. To write them down is ten times as fast as to stack the factors.
        starts = dict.fromkeys(self._factors, 0) | {term: at.start for term, at in self.places.items()}
        ones = np.column_stack([term.spread(start + np.arange(term.size)) for term, start in starts.items()])
        return sparse.csr_array((np.ones(ones.size), ones.ravel(), np.arange(n + 1) * len(starts)), (n, self.size))

    @cached_property
    def transposed(self) -> Matrix:
        return self.design.T

    def variances(self, values: np.ndarray) -> np.ndarray:
        """Per random equation."""
        return np.maximum(values[self.entry_of], LEAST_VARIANCE)

    def by_term(self, per_equation: np.ndarray) -> dict[Term, np.ndarray]:
        """Sums over the random equations of each entry."""
        sums = np.bincount(self.entry_of, per_equation, sum(len(t.entries[0]) for t in self.model.components))
        return {term: sums[self.model.places[term]] for term in self.terms}

    def by_entry(self, sums: np.ndarray, n_values: int) -> np.ndarray:
        """From [U y]′Py, the variates ∂V·Py of independent terms as combinations of [U y], a column per value."""
        combinations, random = np.zeros((len(sums), n_values)), np.arange(self.n_fixed, self.size)
        combinations[random, self.entry_of] = sums[random]
        return combinations

    def to_equations(self, rows: np.ndarray) -> np.ndarray:
        """B′·rows, where B holds each kernel's root and is I elsewhere."""
        return self._through_roots(rows, self.places, {term: root.T for term, root in self._roots.items()})

    def to_effects(self, rows: np.ndarray) -> np.ndarray:
        """B·rows."""
        return self._through_roots(rows, self.equations, self._roots)

    def reduced(self, symmetric: np.ndarray) -> np.ndarray:
        """B′·symmetric·B."""
        return self.to_equations(self.to_equations(symmetric).T)

    def expanded(self, symmetric: np.ndarray) -> np.ndarray:
        """B·symmetric·B′."""
        return self.to_effects(self.to_effects(symmetric).T)

    def _through_roots(self, rows: np.ndarray, places: dict[Term, slice], roots: dict[Term, np.ndarray]) -> np.ndarray:
        if not roots:
            return rows
        parts = [product(roots[term], rows[at]) if term in roots else rows[at] for term, at in places.items()]
        return np.concatenate([rows[: self.n_fixed], *parts])


class Equations:
    """C at one set of values, from S."""

    def __init__(self, columns: Columns, values: np.ndarray, s: np.ndarray) -> None:
        self._columns = columns
        self._variances = columns.variances(values)
        self._scale = np.concatenate([np.ones(columns.n_fixed), np.sqrt(self._variances)])[:, None]
        self._s = in_c_order(columns.reduced(s))
        matrix = self._s * self._scale
        matrix *= self._scale.T
        for term, at in columns.equations.items():
            if term in columns.inverses:
                matrix[at, at] += columns.inverses[term].matrix
            else:
                diagonal = np.arange(at.start, at.stop)
                matrix[diagonal, diagonal] += 1
        self._factor = Cholesky(matrix)
        self.log_det = self._factor.log_det + sum(inverse.log_det for inverse in columns.inverses.values())

    def solve(self, sides: np.ndarray) -> np.ndarray:
        """The effects, from U′H⁻¹·records."""
        scaled = self._scale * self._columns.to_equations(sides)
        return self._columns.to_effects(self._scale * self._factor.solve(scaled))

    def whiten(self, sides: np.ndarray) -> np.ndarray:
        """W, such that W′W = sides′·`covariance`·sides."""
        return self._factor.whiten(self._scale * self._columns.to_equations(sides))

    def precision(self, term: Term) -> np.ndarray:
        """B′Z′PZB of one term."""
        at = self._columns.equations[term]
        return self._s[at, at] - gram(self._factor.whiten(self._scale * self._s[:, at]))

    @cached_property
    def covariance(self) -> np.ndarray:
        """Of the effects' errors: L·C⁻¹·L′."""
        return in_c_order(self._columns.expanded(self._inverse))

    def traces(self) -> dict[Term, np.ndarray]:
        """σ²·tr(P·∂V) is the trace of a term's block of C⁻¹·L′SL."""
        dimensions = column_products(self._inverse, self._s)[self._columns.n_fixed :]
        return self._columns.by_term(dimensions / self._variances)

    @cached_property
    def _inverse(self) -> np.ndarray:
        """Scaled by the SDs on both sides."""
        inverse = in_c_order(self._factor.inverse())
        inverse *= self._scale
        inverse *= self._scale.T
        return inverse


def precision_of_fixed(model: Model, values: np.ndarray) -> np.ndarray:
    """The diagonal of X′V⁻¹X for the fixed factor, by Woodbury's identity. No term may have a kernel."""
    columns = Columns(model.without(*model.covariates), model.terms, with_fixed=False)
    weights = 1 / model.error_variances(values)
    weighted = scaled_rows(weights, columns.design)
    lost = Equations(columns, values, cross(columns.design, weighted)).whiten(dense(model.fixed_term.sums(weighted)).T)
    return model.fixed_term.sums(weights) - column_products(lost, lost)


def can_be_an_equation(term: Term) -> bool:
    return term.is_independent or term.n_strata == 1


def _consecutive(start: int, sizes: dict[Term, int]) -> dict[Term, slice]:
    places = {}
    for term, size in sizes.items():
        places[term] = slice(start, start + size)
        start += size
    return places


def _dense_design(term: Term) -> np.ndarray:
    return dense(term.matrix) if term.effect_of is None else np.equal.outer(term.effect_of, np.arange(term.size))


def _inverse(term: Term) -> Inverse | None:
    if term.kernel is None or term.has_low_rank or term.effect_of is None:
        return None
    return term.kernel.inverse(term.levels)


def _root(term: Term) -> np.ndarray:
    """B with K = BB′, by Cholesky's method with pivots, which stops at K's rank."""
    if term.has_low_rank:
        return term.factor.T
    packed, order, rank, _ = lapack.dpstrf(term.relationship, lower=1)
    return np.tril(packed[:, :rank])[np.argsort(order)]
