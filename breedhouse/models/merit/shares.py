"""A weak prior on how the genetic variance is shared between its terms.

With a hundred clones REML can hardly tell the terms apart, and it often puts one at 0. So the deviance gets a penalty,
−2·Σ α·log(share), which keeps them off that bound (Chung et al. 2013, Psychometrika 78:685). It says nothing of the
sum, and many clones outweigh it.

With one value a clone, only the relationships tell the error from the genetic terms, and an error of 0 would make every
reliability 1. Where REML puts it within a standard error of 0, its share of the whole has such a penalty too.
"""

import numpy as np

from breedhouse.mixed import Model
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers import cheapest_solver
from breedhouse.mixed.solvers.base import Solution, Solver

ADDITIVE_TERMS = ("additive", "large_loci")
PRIOR = {ADDITIVE_TERMS: 2.0, ("dominance",): 1.0, ("rest",): 1.0}
"""α. Before any data, half of the genetic variance is taken to be additive."""
ERROR_PRIOR = 1.0


class WithPrior(Solver):
    """The cheapest solver for a model whose terms have one variance each, with the penalty in its likelihood."""

    def __init__(self, model: Model, *, guards_error: bool = False) -> None:
        super().__init__(model)
        self._plain = cheapest_solver(model)
        names = [term.name for term in model.components]
        groups = {group: np.isin(names, group) for group in PRIOR if set(group) & set(names)}
        genetic = np.any([*groups.values()], axis=0)
        shares = [(PRIOR[group], part, genetic) for group, part in groups.items() if len(groups) > 1]
        if guards_error and "error" in names and len(names) > 1:
            shares.append((ERROR_PRIOR, np.isin(names, "error"), np.ones(len(names), bool)))
        self._alphas, self._parts, self._wholes = (np.array([row[at] for row in shares], float) for at in range(3))

    def solution(self, values: np.ndarray) -> Solution:
        return self._plain.solution(values)

    def likelihood(self, values: np.ndarray) -> Likelihood:
        if not len(self._alphas):
            return self._plain.likelihood(values)
        parts, wholes = self._parts @ values, self._wholes @ values
        if not parts.all():
            raise np.linalg.LinAlgError("The prior rules out a share of 0.")
        of_parts = self._parts / parts[:, None]
        of_wholes = self._wholes / wholes[:, None]
        slopes = of_parts - of_wholes
        plain = self._plain.likelihood(values)
        return Likelihood(
            plain.deviance - 2 * self._alphas @ np.log(parts / wholes),
            plain.traces + 2 * self._alphas @ of_wholes,
            plain.squares + 2 * self._alphas @ of_parts,
            plain.information + 2 * (slopes.T * self._alphas) @ slopes,
        )
