"""Breeding values and clone values with their errors, from solved equations.

For a value g = c′b + u, with k = Cov(m, u) (Henderson 1975, Biometrics 31:423):

    ĝ = c′b̂ + k′Vm⁻¹(m − U·b̂)        PEV = Var(u) − k′Vm⁻¹k + (c − U′Vm⁻¹k)′·S⁻¹·(c − U′Vm⁻¹k)

Every value is a difference from the mean of the clones with records, and its PEV is that of the difference.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from breedhouse.mixed.linalg import cross, gram, product
from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.new_clone import NewClone
from breedhouse.models.merit.shares import ADDITIVE_TERMS
from breedhouse.parallel import spans

ROWS = 1024


class Prediction(NamedTuple):
    value: np.ndarray
    pev: np.ndarray
    prior: np.ndarray
    """The value's variance before any data."""


class Target:
    """One kind of value, less its mean over the clones with records. Names with `mean` in them are of that mean.

    No method takes a clone twice.
    """

    def __init__(self, equations: Equations, *, is_breeding: bool) -> None:
        self._equations = of = equations
        self._is_breeding = is_breeding
        self._sigmas = {
            term: sigma[0]
            for term, sigma in of.sigmas.items()
            if sigma[0].any() and (term in ADDITIVE_TERMS or not is_breeding)
        }
        additive, other = of.unrelated_sigmas
        self._unrelated_sigma = (additive if is_breeding else additive + other)[0]
        names = ["share_of_dna"] if is_breeding else list(of.covariates)
        self._covariates = {name: of.covariates[name] for name in names if self._sigmas}
        self._reference = of.reference[of.related] * (of.trait == 0)
        self._mean_links = np.zeros(len(of.related))
        reference_clones = of.related[of.trait == 0]
        for part in spans(len(reference_clones), ROWS):
            self._mean_links += product(self._links(reference_clones[part]).T, of.reference[reference_clones[part]])
        shares = of.reference[of.unrelated] * ~of.population.is_related[of.unrelated]
        self._mean_own = np.outer(shares, self._unrelated_sigma).ravel()
        self._mean_variance = self._mean_links @ self._reference
        self._mean_variance += self._variances(of.unrelated) @ of.reference[of.unrelated] ** 2
        self.level = float(self._mean_links @ of.row_weights + self._mean_own @ of.unrelated_weights)
        """What is taken from every value to make it a difference from the mean."""

    def predict(self, clones: np.ndarray) -> Prediction:
        of = self._equations
        found = Prediction(self.values(clones), *self.errors(clones))
        is_surplus = of.population.is_related[clones] & ~of.population.is_reference[clones] & of.means.has[clones]
        if is_surplus.any():
            # So far these have only their relatives' records. Their own mean is one more measurement.
            surplus = clones[is_surplus]
            whole = Target(of, is_breeding=False) if self._is_breeding else self
            pev = found.pev[is_surplus]
            of_whole = np.maximum(whole.errors(surplus)[0], pev) if self._is_breeding else pev
            gain = pev / (of_whole + of.means.error[surplus])
            found.value[is_surplus] += gain * (of.adjusted_means[surplus] - whole.level - whole.values(surplus))
            found.pev[is_surplus] *= 1 - gain
        return found

    def values(self, clones: np.ndarray) -> np.ndarray:
        """Of the equations alone, without what `predict` adds for a related clone that is not a reference clone."""
        of = self._equations
        of_unrelated = np.zeros(of.population.size)
        of_unrelated[of.unrelated] = (
            of.unrelated_weights.reshape(-1, len(self._unrelated_sigma)) @ self._unrelated_sigma
        )
        values = self._fixed_rows(clones) @ self._effects + of_unrelated[clones] * ~of.population.is_related[clones]
        for at in self._related_parts(clones):
            values[at] += product(self._links(clones[at]), of.row_weights)
        return values

    def errors(self, clones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their PEV and prior variance. A clone has links to only one of Vm's parts, so these are taken in turn."""
        of = self._equations
        rows, own = self._fixed_rows(clones), self._own_links(clones)
        mean_solved = of.factor.solve(self._mean_links)
        own_mean_solved = of.unrelated_precision @ self._mean_own
        columns = self._fixed_columns.copy()
        columns[:, 0] += of.design_sums(self._mean_links[:, None])[:, 0]
        solved = of.fixed_factor.solve(columns)
        prior = self._variances(clones) - 2 * self._own_with_mean(clones) + self._mean_variance
        explained = self._mean_links @ mean_solved + self._mean_own @ own_mean_solved
        explained -= np.sum(rows @ cross(columns, solved) * rows, axis=1)

        explained += ((own @ of.unrelated_precision) * own).sum(axis=1) - 2 * own @ own_mean_solved
        of_trials = own @ of.unrelated_design
        explained += 2 * np.sum(of_trials @ solved * rows, axis=1)
        if of_trials.nnz:
            covariance = of.fixed_factor.inverse()
            for part in spans(len(clones), ROWS):
                explained[part] -= of_trials[part].multiply(of_trials[part] @ covariance).sum(axis=1)

        directions = np.column_stack([self._reference, mean_solved, of.solved_design_times(solved)])
        for at in self._related_parts(clones):
            links = self._links(clones[at])
            along = product(links, directions)
            prior[at] -= 2 * along[:, 0]
            explained[at] += of.projection.of_rows(links) - 2 * along[:, 1]
            explained[at] += 2 * np.sum(along[:, 2:] * rows[at], axis=1)
        return np.maximum(prior - explained, 0), prior + self._of_covariates

    def error_covariance(self, clones: np.ndarray) -> np.ndarray:
        """Of some clones, each of which is a reference clone or has no relatives."""
        of = self._equations
        links, own = self._links(clones), self._own_links(clones)
        centred = (links - self._mean_links).T
        fixed = (
            self._fixed_columns @ self._fixed_rows(clones).T - (own @ of.unrelated_design).T - of.design_sums(centred)
        )
        matrix = np.diag(self._variances(clones))
        at = np.flatnonzero(of.population.is_reference[clones])
        blocks = (sigma[0] * of.kernels[term].block(clones[at], clones[at]) for term, sigma in self._sigmas.items())
        matrix[np.ix_(at, at)] = sum(blocks)
        mean_solved = of.unrelated_precision @ self._mean_own
        with_mean = product(links, self._reference) + self._own_with_mean(clones) - own @ mean_solved
        matrix -= with_mean[:, None] + with_mean - self._mean_variance + self._mean_own @ mean_solved
        matrix -= (own @ of.unrelated_precision @ own.T).toarray() + gram(of.factor.whiten(centred))
        return matrix + gram(of.fixed_factor.whiten(fixed))

    def of_new_clone(self) -> NewClone:
        of = self._equations
        to_rows = np.array([[1.0, 0.0], *(self._of_new_clone(name) for name in self._covariates)])
        rows = self._fixed_columns @ to_rows
        solved = of.fixed_factor.solve(rows)
        fixed = rows.T @ solved
        fixed[0, 0] -= self._mean_own @ (of.unrelated_precision @ self._mean_own)
        return NewClone(
            sigmas={term: sigma[of.trait] for term, sigma in self._sigmas.items() if term != "rest"},
            variances={term: float(sigma[0]) for term, sigma in self._sigmas.items()},
            weights=of.row_weights,
            effects=self._effects @ to_rows,
            reference=self._reference,
            mean_links=self._mean_links,
            mean_variance=float(self._mean_variance),
            mixed=of.solved_design_times(solved),
            fixed=fixed,
            of_covariates=self._of_covariates,
        )

    def _of_new_clone(self, covariate: str) -> list[float]:
        """Its centred value in a clone with DNA, as coefficients of 1 and F."""
        of = self._equations
        if covariate == "inbreeding":
            return [-of.reference @ of.population.inbreeding, 1]
        return [1 - of.reference @ of.population.share_of_dna, 0]

    def _related_parts(self, clones: np.ndarray) -> list[np.ndarray]:
        places = np.flatnonzero(self._equations.population.is_related[clones])
        return [places[part] for part in spans(len(places), ROWS)]

    def _links(self, clones: np.ndarray) -> np.ndarray:
        """Cov(u, m) for the dense part."""
        of = self._equations
        links = np.zeros((len(clones), len(of.related)))
        for term, sigma in self._sigmas.items():
            of.kernels[term].add_to(links, clones, of.related, sigma[of.trait])
        return links

    def _own_links(self, clones: np.ndarray) -> sparse.csr_array:
        """Cov(u, m) for the other part: an unrelated clone's own means."""
        of = self._equations
        rows = np.flatnonzero(of.has_records[clones] & ~of.population.is_related[clones])
        cells = np.ones(len(rows)), (rows, np.searchsorted(of.unrelated, clones[rows]))
        own = sparse.csr_array(cells, (len(clones), len(of.unrelated)))
        return sparse.csr_array(sparse.kron(own, self._unrelated_sigma[None]))

    def _fixed_rows(self, clones: np.ndarray) -> np.ndarray:
        """A 1, for the mean, and each clone's covariates."""
        return np.column_stack([np.ones(len(clones)), *(values[clones] for values in self._covariates.values())])

    @cached_property
    def _effects(self) -> np.ndarray:
        """Of the `_fixed_rows`."""
        return np.array([-self.level, *map(self._equations.covariate_effect, self._covariates)])

    @cached_property
    def _fixed_columns(self) -> np.ndarray:
        """What turns `_fixed_rows` into c, with the unrelated clones' part in the mean."""
        of = self._equations
        columns = np.zeros((len(of.effects), 1 + len(self._covariates)))
        columns[:, 0] = self._mean_own @ of.unrelated_design
        for column, name in enumerate(self._covariates, 1):
            columns[of.place_of(name), column] = 1
        return columns

    @property
    def _of_covariates(self) -> float:
        """The variance that they explain."""
        spreads = [self._equations.reference @ values**2 for values in self._covariates.values()]
        return float(self._effects[1:] ** 2 @ np.array(spreads))

    def _variances(self, clones: np.ndarray) -> np.ndarray:
        of = self._equations
        related = sum(sigma[0] * of.kernels[term].diagonal[clones] for term, sigma in self._sigmas.items())
        return np.where(of.population.is_related[clones], related, self._unrelated_sigma[0])

    def _own_with_mean(self, clones: np.ndarray) -> np.ndarray:
        """The covariance with the mean that a clone has by being a part of it, if it is not a reference clone."""
        of = self._equations
        return of.reference[clones] * ~of.population.is_reference[clones] * self._variances(clones)
