"""A weak prior on how the genetic variance is shared between its terms.

With a hundred clones REML can hardly tell the terms apart, and it often puts one at 0. So the deviance gets a penalty,
−2·Σ α·log(share), which keeps them off that bound (Chung et al. 2013, Psychometrika 78:685). It says nothing of the
sum, and many clones outweigh it.
"""

import numpy as np

from breedhouse.mixed import Model
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers import cheapest_solver
from breedhouse.mixed.solvers.base import Solution, Solver

ADDITIVE_TERMS = ("additive", "large_loci")
PRIOR = {ADDITIVE_TERMS: 2.0, ("dominance",): 1.0, ("rest",): 1.0}
"""α. Before any data, half of the genetic variance is taken to be additive."""


class WithPrior(Solver):
    """The cheapest solver for a model whose terms have one variance each, with the penalty in its likelihood."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._plain = cheapest_solver(model)
        groups = np.array([[term.name in names for term in model.components] for names in PRIOR], float)
        is_there = groups.any(axis=1)
        self._groups = groups[is_there]
        self._alphas = np.array(list(PRIOR.values()))[is_there]

    def solution(self, values: np.ndarray) -> Solution:
        return self._plain.solution(values)

    def likelihood(self, values: np.ndarray) -> Likelihood:
        if len(self._groups) < 2:
            return self._plain.likelihood(values)
        parts = self._groups @ values
        if not parts.all():
            raise np.linalg.LinAlgError("The prior rules out a share of 0.")
        of_parts = self._groups / parts[:, None]
        of_sum = self._groups.sum(axis=0) / parts.sum()
        slopes = of_parts - of_sum
        plain = self._plain.likelihood(values)
        return Likelihood(
            plain.deviance - 2 * self._alphas @ np.log(parts / parts.sum()),
            plain.traces + 2 * self._alphas.sum() * of_sum,
            plain.squares + 2 * self._alphas @ of_parts,
            plain.information + 2 * (slopes.T * self._alphas) @ slopes,
        )
