"""Henderson's equations, kept sparse: for pedigrees, and for fields with many design effects.

They are scaled as in `equations`, with a kernel's precision in place of I. The traces need C⁻¹ only where C is not 0
(Misztal and Perez-Enciso 1993, Journal of Dairy Science 76:1479).
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from breedhouse.mixed.kernels import SparsePrecision
from breedhouse.mixed.linalg import indicators, scaled_rows
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.solvers.base import Offer, Solution, Solver, unequal_error_traces
from breedhouse.mixed.solvers.equations import LEAST_VARIANCE

SLOWER = 30
"""How much longer an operation takes here than in dense algebra."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    """The factor's cost is unknown until it is made. It is taken as that of a grid, plus a dense block of the levels
    that many records share."""
    if model.has_independent_errors and all(term.is_independent or _precision(term) for term in model.terms):
        sizes = sorted(term.size for term in (model.fixed_term, *model.terms) if term.kernel is None)
        n_related = sum(term.kernel.n_levels for term in model.terms if term.kernel)
        cost = 1e8 + SLOWER * (sum(sizes[:-1]) ** 3 + 100 * n_related**1.5)
        yield Offer("sparse", n_steps * cost, lambda: SparseSolver(model))


def _precision(term: Term) -> SparsePrecision | None:
    return term.kernel if isinstance(term.kernel, SparsePrecision) and term.n_strata == 1 else None


class SparseSolver(Solver):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._system = _System(model)

    def solve(self, values: np.ndarray) -> Solution:
        return _SparseSolution(self.model, values, self._system)


class _System:
    """The design and the prior precision. A pedigree has an equation for every member, with or without records."""

    def __init__(self, model: Model) -> None:
        designs = [model.fixed_term.z, sparse.csr_array(model.covariate_columns)]
        priors = [sparse.csr_array((model.n_fixed, model.n_fixed))]
        entries = [np.empty(0, int)]
        self.places: dict[Term, slice] = {}
        self.prior_log_det = 0.0
        for term in model.terms:
            strata = term.strata
            if kernel := _precision(term):
                designs.append(term.z @ indicators(term.levels, kernel.n_levels))
                priors.append(kernel.precision)
                strata = np.zeros(kernel.n_levels, int)
                self.prior_log_det += kernel.factored.log_det
            else:
                designs.append(term.z)
                priors.append(sparse.eye_array(term.size))
            start = model.n_fixed + sum(map(len, entries))
            self.places[term] = slice(start, start + len(strata))
            entries.append(model.places[term].start + strata)
        self.design = sparse.hstack(designs, format="csr")
        self.prior = sparse.block_diag(priors, format="csr")
        self.entry_of = np.concatenate(entries)


class _SparseSolution(Solution):
    def __init__(self, model: Model, values: np.ndarray, system: _System) -> None:
        from breedhouse.mixed.sparse_factor import SparseFactor  # Late: it loads the compiler.

        super().__init__(model, values)
        self._system = system
        self._weights = 1 / model.error_variances(values)
        self._variances = np.append(np.ones(model.n_fixed), np.maximum(values[system.entry_of], LEAST_VARIANCE))
        self._design = system.design @ sparse.diags_array(np.sqrt(self._variances))
        self._data = self._design.T @ scaled_rows(self._weights, self._design)
        self._factor = SparseFactor(self._data + system.prior)
        self.log_det = float(self._factor.log_det - system.prior_log_det - np.log(self._weights).sum())

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not vectors.size:
            return vectors, np.empty((self.model.n_fixed, 0))
        effects = self._factor.solve(self._design.T @ scaled_rows(self._weights, vectors))
        return scaled_rows(self._weights, vectors - self._design @ effects), effects[: self.model.n_fixed]

    def term_traces(self) -> dict[Term, np.ndarray]:
        per_equation = ((self._inverse * self._data).sum(axis=1) / self._variances)[self.model.n_fixed :]
        sums = np.bincount(self._system.entry_of, per_equation, len(self.values))
        traces = {term: sums[self.model.places[term]] for term in self.model.terms}
        return traces | unequal_error_traces(self.model, self._error_trace)

    def error_variances(self, term: Term) -> np.ndarray | None:
        if not _precision(term):
            return None
        return self.values[self.model.places[term]] * self._inverse.diagonal()[self._system.places[term]]

    @cached_property
    def _inverse(self) -> sparse.csr_array:
        return self._factor.selected_inverse()

    def _error_trace(self, chosen: np.ndarray) -> float:
        """The sum of Pii = wi − wi²·xi′C⁻¹xi over some records."""
        squared = self._design.T @ scaled_rows(chosen * self._weights**2, self._design)
        return float(self._weights[chosen].sum() - (self._inverse * squared).sum())
