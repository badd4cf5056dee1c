"""The prediction errors of clones' values. Each value is a difference from the mean of the clones with records."""

from collections.abc import Mapping

import numpy as np

from breedhouse.mixed.factored.equations import Equations


class Errors:
    """Of the sum of some `terms`, which come with their variances."""

    def __init__(self, equations: Equations, terms: Mapping[str, float]) -> None:
        self._equations = equations
        self._terms = terms
        recorded, n_effects = equations.layout.recorded, len(equations.covariance)
        self.mean_row = np.zeros(n_effects)
        self._of_own = np.zeros(equations.structure.size)
        """The covariance of each clone's independent part with the mean."""
        of_pedigree = np.zeros(equations.structure.size)
        for errors in equations.error_rows(recorded, terms):
            of_pedigree[errors.clones] = errors.of_pedigree / len(recorded)
            self.mean_row[: equations.n_sparse] += errors.first.sum(axis=0, dtype=float) / len(recorded)
            self.mean_row[n_effects - errors.last.shape[1] :] += errors.last.sum(axis=0, dtype=float) / len(recorded)
            self._of_own[errors.clones] = errors.own / len(recorded)
        shares = np.isin(np.arange(equations.structure.size), recorded) / len(recorded)
        self._with_mean = equations.covariance @ self.mean_row
        self._of_pedigree = equations.times_pedigree_errors(of_pedigree[:, None])[:, 0]
        """And that of its ε."""
        self.of_own_mean = float(shares @ self._of_own + of_pedigree @ self._of_pedigree)
        """The variance of the mean of those parts."""

    def variances(self, clones: np.ndarray) -> np.ndarray:
        """The PEVs."""
        equations = self._equations
        pev = np.zeros(equations.structure.size)
        for errors in equations.error_rows(clones, self._terms):
            with_mean = errors.times(self._with_mean) + self._of_own[errors.clones]
            with_mean += errors.of_pedigree * self._of_pedigree[errors.clones]
            pev[errors.clones] = equations.error_variances(errors) - 2 * with_mean
        return np.maximum(pev[clones] + self.mean_row @ self._with_mean + self.of_own_mean, 0)
