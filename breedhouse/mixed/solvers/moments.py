"""Independent terms and equal errors, as in a field trial: the search needs only a few cross-products.

With C = [U y], and A = Z′C the sums of the absorbed factor's levels, which have n records each:

    S = C′H⁻¹C = (C′C − A′·diag(1/n)·A) / σ²e + A′·diag(d/n)·A,    d = 1 / (σ²e + n·σ²u), or 0 if the factor is fixed

The first part is formed once. So is A′A for each group of levels with equally many records. A step then costs one
Cholesky factor and its inverse, for any number of entries.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from breedhouse.mixed.linalg import Cholesky, gram, in_c_order
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver
from breedhouse.mixed.solvers.base import Offer, deviance
from breedhouse.mixed.solvers.equations import LEAST_VARIANCE

MAX_CELLS = 1 << 21
"""Of all groups' cross-products, unless a design is dense anyway. Beyond this, A is better kept sparse."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    if n_steps == 1 or not model.has_equal_errors:
        return
    if not all(term.is_independent and term.n_strata == 1 for term in model.terms):
        return
    factors = [term for term in (model.fixed_term, *model.terms) if term.effect_of is not None]
    largest = max(factors, key=lambda term: term.size)
    absorbed: list[Term] = [] if largest is model.fixed_term else [largest]
    n_columns = model.n_fixed + sum(term.size for term in model.terms) - largest.size
    n_groups = np.count_nonzero(np.bincount(largest.sums(np.ones(len(model.y))).astype(int)))
    if (n_groups + 4) * n_columns**2 <= MAX_CELLS or any(isinstance(term.matrix, np.ndarray) for term in model.terms):
        yield Offer("moments", n_steps * n_columns**3 / 2, lambda: MomentsSolver(model, absorbed))


class _Moments(NamedTuple):
    sizes: np.ndarray
    """Per group, the records of each of its levels."""
    n_levels: np.ndarray
    grams: np.ndarray
    """Per group, A′A."""
    within: np.ndarray
    """The cross-products of C within levels."""


class MomentsSolver(AbsorbedSolver):
    @cached_property
    def _moments(self) -> _Moments:
        sums, whole = self.sums_with_y()
        counts = self.unweighted_table.weights
        sizes, n_levels = np.unique(counts, return_counts=True)
        grams = np.array([gram(sums[counts == size]).T for size in sizes], order="C")
        within = whole - np.einsum("g,gij->ij", 1 / sizes, grams)
        return _Moments(sizes, n_levels, grams, np.ascontiguousarray(within))

    def likelihood(self, values: np.ndarray) -> Likelihood:
        from breedhouse.mixed.solvers import moments_kernel  # Late: it loads the compiler.

        model, entry_of = self.model, self.columns.entry_of
        sizes, n_levels, grams, within = self._moments
        values = np.maximum(values, LEAST_VARIANCE)
        log_det = (len(model.y) - self.factor.size) * np.log(values[-1]) + np.log(values[entry_of]).sum()
        if self.terms:
            absorbed = model.places[self.factor].start
            d = 1 / (values[-1] + sizes * values[absorbed])
            log_det -= n_levels @ np.log(d)
        else:
            absorbed = -1
            d = np.zeros(len(sizes))
            log_det += n_levels @ np.log(sizes)
        s, matrix = moments_kernel.equations(within, grams, d / sizes, entry_of, values)
        factor = Cholesky(matrix)
        ypy, traces, squares, information = moments_kernel.slopes(
            s,
            in_c_order(factor.inverse()),
            sizes,
            n_levels,
            grams,
            d,
            entry_of,
            absorbed,
            values,
            len(model.y) - model.n_fixed,
        )
        return Likelihood(np.array(deviance(model, log_det + factor.log_det, ypy)), traces, squares, information)
