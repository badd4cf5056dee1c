"""Independent terms and equal errors, as in a field trial: the search needs only a few small cross-products.

With n records, a level of the absorbed factor has H⁻¹ = (I − σ²u·d·11′) / σ²e, where d = 1 / (σ²e + n·σ²u). Levels with
equally many records are thus absorbed alike, and their cross-products are summed once. A step then costs the same for
any number of entries.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from breedhouse.mixed.linalg import gram
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver
from breedhouse.mixed.solvers.base import Offer, deviance
from breedhouse.mixed.solvers.equations import LEAST_VARIANCE

MAX_COLUMNS = 70
"""Beyond this, the `wide` solver's LAPACK is faster than the compiled loops."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    if n_steps > 1 and is_a_trial(model):
        absorbed, n_columns = largest_factor(model)
        if n_columns <= MAX_COLUMNS:
            yield Offer("moments", n_steps * n_columns**3 / 2, lambda: MomentsSolver(model, absorbed))


def is_a_trial(model: Model) -> bool:
    return model.has_equal_errors and all(term.is_independent and term.n_strata == 1 for term in model.terms)


def largest_factor(model: Model) -> tuple[list[Term], int]:
    """The term to absorb, or none for the fixed factor; and the number of the other effects."""
    factors = [term for term in (model.fixed_term, *model.terms) if term.effect_of is not None]
    largest = max(factors, key=lambda term: term.size)
    n_columns = model.n_fixed + sum(term.size for term in model.terms) - largest.size
    return [] if largest is model.fixed_term else [largest], n_columns


class MomentsSolver(AbsorbedSolver):
    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each number of records, how many levels have it, and the cross-products of their sums of [U y]; then C′C."""
        sums, whole = self.sums_with_y()
        counts = self.unweighted_table.weights
        sizes, n_levels = np.unique(counts, return_counts=True)
        return (
            sizes,
            n_levels,
            np.array([gram(sums[counts == size]) for size in sizes], order="C"),
            np.ascontiguousarray(whole),
        )

    def likelihood(self, values: np.ndarray) -> Likelihood:
        from breedhouse.mixed.solvers.moments_kernel import likelihood  # Late: it loads the compiler.

        model = self.model
        absorbed = model.places[self.factor].start if self.terms else -1
        log_det, ypy, traces, squares, information = likelihood(
            *self._moments,
            self.columns.entry_of,
            absorbed,
            np.maximum(values, LEAST_VARIANCE),
            len(model.y) - model.n_fixed,
        )
        log_det += len(model.y) * np.log(values[-1])
        return Likelihood(np.array(deviance(model, log_det, ypy)), traces, squares, information)
