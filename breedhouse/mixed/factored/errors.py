"""The prediction errors of clones' values. Each value is a difference from the mean of the clones with records."""

from collections.abc import Mapping

import numpy as np

from breedhouse.mixed.factored.equations import Equations, row_products
from breedhouse.mixed.linalg import dense


class Errors:
    """Of the sum of some `terms`, which come with their variances."""

    def __init__(self, equations: Equations, terms: Mapping[str, float]) -> None:
        self._equations = equations
        self._terms = terms
        recorded = equations.layout.recorded
        self.mean_row = np.zeros(len(equations.covariance))
        self._of_own = np.zeros(equations.structure.size)
        """The covariance of each clone's independent part with the mean."""
        of_pedigree = np.zeros(equations.structure.size)
        for errors in equations.error_rows(recorded, terms):
            of_pedigree[errors.clones] = errors.of_pedigree / len(recorded)
            self.mean_row[: errors.rows.shape[1]] += errors.rows.sum(axis=0, dtype=float) / len(recorded)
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
            with_mean = errors.rows @ self._with_mean[: errors.rows.shape[1]] + self._of_own[errors.clones]
            with_mean += errors.of_pedigree * self._of_pedigree[errors.clones]
            pev[errors.clones] = row_products(errors.rows, equations.times_covariance(errors.rows))
            pev[errors.clones] += equations.independent_errors(errors) - 2 * with_mean
        return np.maximum(pev[clones] + self.mean_row @ self._with_mean + self.of_own_mean, 0)

    def covariance(self, clones: np.ndarray) -> np.ndarray:
        """Between some distinct clones."""
        equations = self._equations
        rows = np.tile(-self.mean_row, (len(clones), 1))
        own, of_pedigree = np.zeros((2, len(clones)))
        order = np.argsort(clones)
        for errors in equations.error_rows(clones, self._terms):
            at = order[np.searchsorted(clones[order], errors.clones)]
            rows[at, : errors.rows.shape[1]] += dense(errors.rows)
            own[at], of_pedigree[at] = errors.own, errors.of_pedigree
        matrix = rows @ equations.covariance @ rows.T + np.diag(own)
        if of_pedigree.any():
            units = np.equal.outer(np.arange(equations.structure.size), clones) * of_pedigree
            matrix += of_pedigree[:, None] * equations.times_pedigree_errors(units)[clones]
        of_own = self._of_own[clones] + of_pedigree * self._of_pedigree[clones]
        return matrix - of_own - of_own[:, None] + self.of_own_mean
