"""Solves the mixed model at given variances, from one trait's records and those of secondary traits.

Every genetic term belongs to the clone, so the records enter through each clone's weighted mean m, and through what
varies within clones, which tells only of the trials. With U the means' design of trials and covariates,

    Var(m) = Vm = Σ_terms Σ ⊗ K + errors        S = U′Vm⁻¹U + (what the trials' equations have within clones)

Vm is dense between related clones and has a small block for each other clone, so those cost nearly nothing.
`targets.py` turns the solution into values.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.linalg import Cholesky, cross, gram, product
from breedhouse.mixed.solvers.base import SINGULAR
from breedhouse.models.merit.clone_means import CloneMeans
from breedhouse.models.merit.covariances import ONE_TRAIT, Correlations
from breedhouse.models.merit.forms import QuadraticForm, inverse_diagonal
from breedhouse.models.merit.variances import Variances
from breedhouse.prediction.records import Records
from breedhouse.relationships.kernels import CovarianceKernel
from breedhouse.relationships.population import Population

COVARIATE_SDS = {"inbreeding": 4.0, "share_of_dna": 1.0}
"""A weak prior for each covariate's effect, in genetic SDs, so that one that hardly varies cannot run wild."""


class Equations:
    """The first of the `traits` is the one that is predicted. `kernels` are those of its terms."""

    def __init__(
        self,
        population: Population,
        kernels: Mapping[str, CovarianceKernel],
        traits: Sequence[tuple[Records, Variances]],
        correlations: Correlations = ONE_TRAIT,
    ) -> None:
        self.population = population
        self.kernels = kernels
        self._variances = [variances for _, variances in traits]
        self.variances = self._variances[0]
        self._means = [CloneMeans(records, variances.error, population.size) for records, variances in traits]
        self.means = self._means[0]
        self.sigmas = correlations.sigmas(self._variances, kernels)
        self.unrelated_sigmas = correlations.unrelated_sigmas(self._variances)
        has = np.array([means.has for means in self._means])
        self.has_records = np.asarray(has.any(axis=0))
        self.trait, self.related = np.nonzero(has & population.is_reference)
        """The trait and the clone of each row of Vm's dense part."""
        self.unrelated = np.flatnonzero(self.has_records & ~population.is_reference)
        """The other clones. Each has a row of Vm for every trait."""
        self.reference = self.means.has / self.means.has.sum()
        """Each clone's share in the mean that values are differences from."""
        covariates = {"inbreeding": population.inbreeding, "share_of_dna": population.share_of_dna}
        self.covariates = {name: values - self.reference @ values for name, values in covariates.items()}
        self._errors = self._errors_of_means(correlations)
        try:
            self.factor = Cholesky(self._related_variance())
            self.unrelated_precision = self._precision_of_unrelated(has)
            self._solve()
        except np.linalg.LinAlgError as error:
            raise NotEnoughDataError(SINGULAR) from error

    @property
    def trial_effects(self) -> np.ndarray:
        """Of the first trait's centred records."""
        return self.effects[: self.means.n_trials]

    @cached_property
    def adjusted_means(self) -> np.ndarray:
        return self.means.less(self.trial_effects)

    @property
    def noise(self) -> np.ndarray:
        """Per row of the dense part, the variance that no other clone shares: its error and the rest."""
        return self._errors[self.trait, self.trait, self.related] + self.sigmas["rest"][self.trait, self.trait]

    def place_of(self, covariate: str) -> int:
        """Among the `effects`."""
        return self.means.n_trials + list(self.covariates).index(covariate)

    def covariate_effect(self, name: str) -> float:
        return float(self.effects[self.place_of(name)])

    def weights(self, term: str) -> np.ndarray:
        """Per clone, such that the term's BLUP is its kernel times these."""
        return np.bincount(self.related, self.sigmas[term][0, self.trait] * self.row_weights, self.population.size)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of the `related` of a single trait, its adjusted mean as the others predict it, and the PEV."""
        precision = inverse_diagonal(self.factor)
        value = self.adjusted_means[self.related] - self.row_weights / precision
        return value, np.maximum(1 / precision - self.means.error[self.related], 0)

    def added_effects(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """X′Py and X′PX for columns with a value for each of the `related`."""
        whitened = self.factor.whiten(columns)
        lost = self.fixed_factor.whiten(cross(self._whitened_design, whitened))
        return cross(columns, self.row_weights), gram(whitened) - gram(lost)

    def projected(self, columns: np.ndarray) -> np.ndarray:
        """P·X for such columns, with P = Vm⁻¹ − Vm⁻¹U·S⁻¹·U′Vm⁻¹."""
        whitened = self.factor.whiten(columns)
        lost = product(self._whitened_design, self.fixed_factor.solve(cross(self._whitened_design, whitened)))
        return self._unwhitened(whitened - lost)

    @cached_property
    def projection(self) -> QuadraticForm:
        """P of the dense part. With it the number of trials does not count in the cost of a PEV."""
        if not len(self.related):
            return QuadraticForm(np.empty((0, 0)))
        matrix = self.factor.inverse()
        matrix -= gram(self.fixed_factor.whiten(self._unwhitened(self._whitened_design).T))
        return QuadraticForm(matrix)

    def design_sums(self, columns: np.ndarray) -> np.ndarray:
        """U′Vm⁻¹·X, of the dense part."""
        return cross(self._whitened_design, self.factor.whiten(columns))

    def solved_design_times(self, effects: np.ndarray) -> np.ndarray:
        """Vm⁻¹U·effects, of the dense part."""
        return self._unwhitened(product(self._whitened_design, effects))

    def _unwhitened(self, sides: np.ndarray) -> np.ndarray:
        return blas.dtrsm(1.0, self.factor.root, sides, lower=1, trans_a=1) if sides.size else sides

    def _errors_of_means(self, correlations: Correlations) -> np.ndarray:
        """Traits × traits × clones."""
        errors = np.empty((len(self._means), len(self._means), self.population.size))
        for a, means in enumerate(self._means):
            errors[a, a] = means.error
        for (a, first), (b, second) in combinations(enumerate(self._means), 2):
            errors[a, b] = errors[b, a] = correlations.error[a, b] * first.error_overlap(second)
        return errors

    def _related_variance(self) -> np.ndarray:
        matrix = np.zeros((len(self.related), len(self.related)))
        bounds = np.searchsorted(self.trait, np.arange(len(self._means) + 1))
        for trait in range(len(self._means)):
            own = slice(bounds[trait], bounds[trait + 1])
            for term, sigma in self.sigmas.items():
                if sigma[trait].any():
                    self.kernels[term].add_to(matrix[own], self.related[own], self.related, sigma[trait, self.trait])
            columns = np.flatnonzero(self._means[trait].has[self.related])
            rows = own.start + np.searchsorted(self.related[own], self.related[columns])
            matrix[rows, columns] += self._errors[trait, self.trait[columns], self.related[columns]]
        return matrix

    def _precision_of_unrelated(self, has: np.ndarray) -> sparse.csr_array:
        """Vm⁻¹ for the other clones. A row is 0 where the clone has no record of the trait."""
        n_clones, n_traits = len(self.unrelated), len(self._means)
        is_there = has.T[self.unrelated, :, None] & has.T[self.unrelated, None, :]
        genetic = np.where(
            self.population.is_related[self.unrelated, None, None],
            sum(self.sigmas.values(), np.zeros((n_traits, n_traits))),
            sum(self.unrelated_sigmas),
        )
        blocks = np.where(is_there, genetic + self._errors.T[self.unrelated], np.eye(n_traits))
        inverses = 1 / blocks if n_traits == 1 else np.linalg.inv(blocks)
        size = n_clones * n_traits
        columns = np.broadcast_to(np.arange(size).reshape(n_clones, 1, n_traits), blocks.shape)
        layout = (inverses * is_there).ravel(), columns.ravel(), n_traits * np.arange(size + 1)
        return sparse.csr_array(layout, shape=(size, size))

    def _design(self) -> tuple[sparse.csr_array, np.ndarray]:
        """U and m, with the dense part's rows first. Each trait has columns for its trials and then its covariates."""
        n_traits, n_related = len(self._means), len(self.related)
        row_of = np.empty((n_traits, self.population.size), int)
        row_of[self.trait, self.related] = np.arange(n_related)
        row_of[:, self.unrelated] = n_related + np.arange(len(self.unrelated) * n_traits).reshape(-1, n_traits).T
        mean = np.zeros(n_related + len(self.unrelated) * n_traits)
        cells = []
        n_columns = 0
        for own, rows in zip(self._means, row_of, strict=True):
            mean[rows[own.has]] = own.mean[own.has]
            cells.append((own.shares, rows[own.records.clone], n_columns + own.trial))
            n_columns += own.n_trials
            for values in self.covariates.values():
                cells.append((values[own.has], rows[own.has], np.full(own.has.sum(), n_columns)))
                n_columns += 1
        values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
        return sparse.csr_array((values, (rows, columns)), (len(mean), n_columns)), mean

    def _solve(self) -> None:
        design, mean = self._design()
        related, alone = slice(len(self.related)), slice(len(self.related), None)
        self._whitened_design = self.factor.whiten(design[related].toarray(order="F"))
        self.unrelated_design = self.unrelated_precision @ design[alone]
        """Vm⁻¹U for the other clones."""
        matrix = gram(self._whitened_design) + cross(design[alone], self.unrelated_design)
        side = self.design_sums(mean[related, None])[:, 0] + mean[alone] @ self.unrelated_design
        start = 0
        for own, its in zip(self._means, self._variances, strict=True):
            trials = slice(start, start + own.n_trials)
            matrix[trials, trials] += own.within
            side[trials] += own.within_side
            for place, name in enumerate(self.covariates, trials.stop):
                matrix[place, place] += 1 / (COVARIATE_SDS[name] ** 2 * max(its.total, 1e-30 * own.error.max()))
            start = trials.stop + len(self.covariates)
        self.fixed_factor = Cholesky(matrix)
        self.effects = self.fixed_factor.solve(side)
        left = mean - design @ self.effects
        self.row_weights = self.factor.solve(left[related])
        """Vm⁻¹(m − U·effects) for the dense part."""
        self.unrelated_weights = self.unrelated_precision @ left[alone]
