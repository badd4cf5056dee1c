"""BLUP of one trait's genetic values at given variances, from its own records and those of helping traits.

Every genetic term belongs to the clone, so the records enter through each clone's weighted mean m, and through what
varies within clones, which tells only of the trials. With U the means' design of trials and covariates,

    Var(m) = Vm = Σ_terms Σ ⊗ K + errors        S = U′Vm⁻¹U + (what the trials' equations have within clones)

For a value g = c′b + u, with k = Cov(m, u) (Henderson 1975, Biometrics 31:423):

    ĝ = c′b̂ + k′Vm⁻¹(m − U·b̂)        PEV = Var(u) − k′Vm⁻¹k + (c − U′Vm⁻¹k)′·S⁻¹·(c − U′Vm⁻¹k)

Vm is dense between related clones and has a small block for each other clone, so those cost nearly nothing. Every
value is a difference from the mean of the clones with records, and its PEV is that of the difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from breedhouse.errors import NotEnoughDataError
from breedhouse.merit.population import Population
from breedhouse.merit.records import Records
from breedhouse.merit.variances import ADDITIVE_TERMS, Variances
from breedhouse.mixed import Kernel
from breedhouse.mixed.linalg import Cholesky, column_products, cross, gram, product, scaled_rows
from breedhouse.mixed.model import renumbered
from breedhouse.mixed.solvers.base import SINGULAR
from breedhouse.parallel import spans

COVARIATE_SDS = {"inbreeding": 4.0, "share_of_dna": 1.0}
"""A weak prior for each covariate's effect, in genetic SDs, so that one that hardly varies cannot run wild."""
ROWS = 1024


@dataclass(frozen=True)
class Correlations:
    """Between the traits of some equations."""

    additive: np.ndarray
    other: np.ndarray
    """Of dominance and the rest."""
    error: np.ndarray
    """Of one clone in one trial."""


ONE_TRAIT = Correlations(np.eye(1), np.eye(1), np.eye(1))


class Prediction(NamedTuple):
    value: np.ndarray
    pev: np.ndarray
    prior: np.ndarray
    """The value's variance before any data."""


class CloneMeans:
    """One trait's records, summed by clone. Each array has a row for every clone of the population."""

    def __init__(self, records: Records, error: float, size: int) -> None:
        self.records = records
        self.record_weights = weights = 1 / (records.known + error)
        self.trial = renumbered(records.trial)
        y = records.y - (np.bincount(self.trial, records.y) / np.bincount(self.trial))[self.trial]
        self.centred = y
        self.weight = np.bincount(records.clone, weights, size)
        self.has = self.weight > 0
        self.error = np.divide(1, self.weight, out=np.zeros(size), where=self.has)
        self.mean = np.bincount(records.clone, weights * y, size) * self.error
        by_trial = sparse.csr_array((weights, (records.clone, self.trial)), (size, self.trial.max() + 1))
        self.trial_shares = scaled_rows(self.error, by_trial)
        self.within = np.diag(by_trial.sum(axis=0)) - cross(by_trial, self.trial_shares)
        self.within_side = np.bincount(self.trial, weights * y) - by_trial.T @ self.mean

    def error_overlap(self, other: "CloneMeans") -> np.ndarray:
        """Per clone, the covariance of its two means' errors, if errors within a trial had a correlation of 1."""
        shape = len(self.mean), max(self.records.trial.max(), other.records.trial.max()) + 1
        first, second = (
            sparse.csr_array((np.sqrt(own.record_weights), (own.records.clone, own.records.trial)), shape)
            for own in (self, other)
        )
        return (first * second).sum(axis=1) * self.error * other.error


class Equations:
    """The first of the `traits` is the one that is predicted. `kernels` are those of its terms."""

    def __init__(
        self,
        population: Population,
        kernels: Mapping[str, Kernel],
        traits: Sequence[tuple[Records, Variances]],
        correlations: Correlations = ONE_TRAIT,
    ) -> None:
        self.population = population
        self.variances = traits[0][1]
        self._kernels = kernels
        self._means = [CloneMeans(records, variances.error, population.size) for records, variances in traits]
        self.means = self._means[0]
        self._sigmas = _sigmas([variances for _, variances in traits], correlations, kernels)
        self._unrelated_sigmas = _unrelated_sigmas([variances for _, variances in traits], correlations)
        has = np.array([means.has for means in self._means])
        self.has_records = np.asarray(has.any(axis=0))
        self._trait, self.related = np.nonzero(has & population.is_informant)
        """The trait and the clone of each row of Vm's dense part."""
        self._alone = np.flatnonzero(self.has_records & ~population.is_informant)
        self._reference = self.means.has / self.means.has.sum()
        self._covariates = {"inbreeding": population.inbreeding, "share_of_dna": population.share_of_dna}
        self._covariates = {name: values - self._reference @ values for name, values in self._covariates.items()}
        errors = np.array([[a.error if a is b else a.error_overlap(b) for a in self._means] for b in self._means])
        errors *= correlations.error[:, :, None]
        try:
            self._factor = Cholesky(self._related_variance(errors))
            self._alone_precision = self._precision_of_alone(errors, has)
            self._solve([variances for _, variances in traits])
        except np.linalg.LinAlgError as error:
            raise NotEnoughDataError(SINGULAR) from error

    @property
    def trial_effects(self) -> np.ndarray:
        """Of the first trait's centred records."""
        return self._effects[: len(self.means.within)]

    @cached_property
    def adjusted_means(self) -> np.ndarray:
        """Each clone's mean less its trials' effects."""
        return self.means.mean - self.means.trial_shares @ self.trial_effects

    def covariate_effect(self, name: str) -> float:
        return float(self._effects[self._place_of(name)])

    def weights(self, term: str) -> np.ndarray:
        """Per clone, such that the term's BLUP is its kernel times these."""
        return np.bincount(self.related, self._sigmas[term][0, self._trait] * self._weights, self.population.size)

    def level(self) -> float:
        """What was taken from every clone value to make it a difference from the mean."""
        return _Target(self, is_breeding=False).level

    def left_out_one_by_one(self) -> tuple[np.ndarray, np.ndarray]:
        """For each of the `related` of a single trait, its clone value plus `level`, and PEV, from the others alone."""
        precision = self._factor.inverse().diagonal() if len(self.related) else np.empty(0)
        value = self.adjusted_means[self.related] - self._weights / precision
        return value, np.maximum(1 / precision - self.means.error[self.related], 0)

    def added_effects(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """X′Py and X′PX for columns with a value for each of the `related`."""
        whitened = self._factor.whiten(columns)
        lost = self._fixed_factor.whiten(cross(self._whitened_design, whitened))
        return cross(columns, self._weights), gram(whitened) - gram(lost)

    def predict(self, clones: np.ndarray, *, is_breeding: bool) -> Prediction:
        """Breeding values, or clone values."""
        found = _Target(self, is_breeding=is_breeding).predict(clones)
        is_surplus = self.population.is_related[clones] & ~self.population.is_informant[clones] & self.means.has[clones]
        if is_surplus.any():
            # So far these have only their relatives' records. Their own mean is one more measurement.
            surplus, whole = clones[is_surplus], _Target(self, is_breeding=False)
            expected = whole.predict(surplus)
            gain = found.pev[is_surplus] / (np.maximum(expected.pev, found.pev[is_surplus]) + self.means.error[surplus])
            found.value[is_surplus] += gain * (self.adjusted_means[surplus] - whole.level - expected.value)
            found.pev[is_surplus] *= 1 - gain
        return found

    def error_covariance(self, clones: np.ndarray) -> np.ndarray:
        """Of the clone values of some clones, each of which is an informant or has no relatives."""
        return _Target(self, is_breeding=False).error_covariance(clones)

    def _place_of(self, covariate: str) -> int:
        return len(self.means.within) + list(self._covariates).index(covariate)

    def _related_variance(self, errors: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(self.related), len(self.related)))
        bounds = np.searchsorted(self._trait, np.arange(len(self._means) + 1))
        for a, b in zip(*np.tril_indices(len(self._means)), strict=True):
            first, second = slice(bounds[a], bounds[a + 1]), slice(bounds[b], bounds[b + 1])
            rows, columns, block = self.related[first], self.related[second], matrix[first, second]
            for term, sigma in self._sigmas.items():
                if sigma[a, b]:
                    block += sigma[a, b] * self._kernels[term].block(rows, columns)
            both, in_rows, in_columns = np.intersect1d(rows, columns, return_indices=True)
            block[in_rows, in_columns] += errors[a, b, both]
            if a != b:
                matrix[second, first] = block.T
        return matrix

    def _precision_of_alone(self, errors: np.ndarray, has: np.ndarray) -> sparse.csr_array:
        """Vm⁻¹ for the other clones, with a row for each clone and trait, which is 0 where it has no record."""
        n_clones, n_traits = len(self._alone), len(self._means)
        is_there = has.T[self._alone, :, None] & has.T[self._alone, None, :]
        genetic = np.where(
            self.population.is_related[self._alone, None, None],
            sum(self._sigmas.values(), np.zeros((n_traits, n_traits))),
            sum(self._unrelated_sigmas),
        )
        blocks = np.where(is_there, genetic + errors.T[self._alone], np.eye(n_traits))
        layout = np.linalg.inv(blocks) * is_there, np.arange(n_clones), np.arange(n_clones + 1)
        return sparse.bsr_array(layout, shape=(n_clones * n_traits,) * 2).tocsr()

    def _solve(self, variances: Sequence[Variances]) -> None:
        size = self.population.size
        covariates = np.column_stack(list(self._covariates.values()))
        design = sparse.block_diag([sparse.hstack([own.trial_shares, covariates]) for own in self._means], "csr")
        mean = np.concatenate([own.mean for own in self._means])
        related = self._trait * size + self.related
        alone = (self._alone[:, None] + size * np.arange(len(self._means))).ravel()
        self._whitened_design = self._factor.whiten(design[related].toarray())
        self._alone_design = self._alone_precision @ design[alone]
        matrix = gram(self._whitened_design) + cross(design[alone], self._alone_design)
        side = cross(self._whitened_design, self._factor.whiten(mean[related, None])[:, 0])
        side += self._alone_design.T @ mean[alone]
        start = 0
        for own, its in zip(self._means, variances, strict=True):
            trials = slice(start, start + len(own.within))
            matrix[trials, trials] += own.within
            side[trials] += own.within_side
            for place, name in enumerate(self._covariates, trials.stop):
                matrix[place, place] += 1 / (COVARIATE_SDS[name] ** 2 * max(its.total, 1e-30 * own.error.max()))
            start = trials.stop + len(self._covariates)
        self._fixed_factor = Cholesky(matrix)
        self._effects = self._fixed_factor.solve(side)
        left = mean - design @ self._effects
        self._weights = self._factor.solve(left[related])
        self._alone_weights = self._alone_precision @ left[alone]


class _Target:
    """One kind of value, less its mean over the clones with records. Names with `mean` in them are of that mean."""

    def __init__(self, equations: Equations, *, is_breeding: bool) -> None:
        self._equations = of = equations
        self._sigmas = {
            t: s[0] for t, s in of._sigmas.items() if s[0].any() and (t in ADDITIVE_TERMS or not is_breeding)
        }
        additive, other = of._unrelated_sigmas
        self._unrelated_sigma = (additive if is_breeding else additive + other)[0]
        names = ["share_of_dna"] if is_breeding else list(of._covariates)
        self._covariates = {of._place_of(name): of._covariates[name] for name in names if self._sigmas}
        self._reference = of._reference[of.related] * (of._trait == 0)
        self._mean_links = np.zeros(len(of.related))
        informants = of.related[of._trait == 0]
        for part in spans(len(informants), ROWS):
            self._mean_links += product(self._links(informants[part]).T, of._reference[informants[part]])
        self._mean_own = self._own_links(of._alone).T @ of._reference[of._alone]
        self._mean_variance = self._mean_links @ self._reference
        self._mean_variance += self._variances(of._alone) @ of._reference[of._alone] ** 2
        self.level = float(self._mean_links @ of._weights + self._mean_own @ of._alone_weights)

    def predict(self, clones: np.ndarray) -> Prediction:
        parts = [self._predict(clones[part]) for part in spans(len(clones), ROWS)]
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    def error_covariance(self, clones: np.ndarray) -> np.ndarray:
        of = self._equations
        links, own = self._links(clones), self._own_links(clones)
        whitened, lost = self._halves(links, own, self._fixed_rows(clones))
        matrix = np.diag(self._variances(clones))
        at = np.flatnonzero(of.population.is_informant[clones])
        blocks = (sigma[0] * of._kernels[term].block(clones[at], clones[at]) for term, sigma in self._sigmas.items())
        matrix[np.ix_(at, at)] = sum(blocks)
        mean_solved = of._alone_precision @ self._mean_own
        with_mean = self._with_mean(clones, links) - own @ mean_solved
        matrix -= with_mean[:, None] + with_mean - self._mean_variance + self._mean_own @ mean_solved
        return matrix - (own @ of._alone_precision @ own.T).toarray() - gram(whitened) + gram(lost)

    def _predict(self, clones: np.ndarray) -> Prediction:
        of = self._equations
        links, own, fixed = self._links(clones), self._own_links(clones), self._fixed_rows(clones)
        value = product(links, of._weights) + own @ of._alone_weights + product(fixed, of._effects) - self.level
        prior = self._variances(clones) - 2 * self._with_mean(clones, links) + self._mean_variance
        whitened, lost = self._halves(links, own, fixed)
        mean_solved = of._alone_precision @ self._mean_own
        of_own = ((own @ of._alone_precision) * own).sum(axis=1) + self._mean_own @ mean_solved - 2 * own @ mean_solved
        pev = prior - column_products(whitened, whitened) - of_own + column_products(lost, lost)
        for place, values in self._covariates.items():
            prior += of._effects[place] ** 2 * (of._reference @ values**2)
        return Prediction(value, np.maximum(pev, 0), prior)

    def _halves(self, links: np.ndarray, own: sparse.csr_array, fixed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vm^-½·k for the dense part, and S^-½·(c − U′Vm⁻¹k)."""
        of = self._equations
        whitened = of._factor.whiten((links - self._mean_links).T)
        of_alone = (own @ of._alone_design).toarray() - of._alone_design.T @ self._mean_own
        return whitened, of._fixed_factor.whiten((fixed - of_alone).T - cross(of._whitened_design, whitened))

    def _links(self, clones: np.ndarray) -> np.ndarray:
        """Cov(u, m) for the dense part."""
        of = self._equations
        links = np.zeros((len(clones), len(of.related)))
        for term, sigma in self._sigmas.items():
            block = of._kernels[term].block(clones, of.related)
            block *= sigma[of._trait]
            links += block
        return links

    def _own_links(self, clones: np.ndarray) -> sparse.csr_array:
        """Cov(u, m) for the other part: an unrelated clone's own means."""
        of = self._equations
        rows = np.flatnonzero(of.has_records[clones] & ~of.population.is_related[clones])
        cells = np.ones(len(rows)), (rows, np.searchsorted(of._alone, clones[rows]))
        own = sparse.csr_array(cells, (len(clones), len(of._alone)))
        return sparse.csr_array(sparse.kron(own, self._unrelated_sigma[None]))

    def _fixed_rows(self, clones: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(clones), len(self._equations._effects)))
        for place, values in self._covariates.items():
            rows[:, place] = values[clones]
        return rows

    def _variances(self, clones: np.ndarray) -> np.ndarray:
        of = self._equations
        related = sum(sigma[0] * of._kernels[term].diagonal[clones] for term, sigma in self._sigmas.items())
        return np.where(of.population.is_related[clones], related, self._unrelated_sigma[0])

    def _with_mean(self, clones: np.ndarray, links: np.ndarray) -> np.ndarray:
        of = self._equations
        own = of._reference[clones] * ~of.population.is_informant[clones]
        return product(links, self._reference) + own * self._variances(clones)


def _sigmas(
    traits: Sequence[Variances], correlations: Correlations, kernels: Mapping[str, Kernel]
) -> dict[str, np.ndarray]:
    """Σ between the traits for each term. Only the first trait's large loci have a term; a helper's are additive."""
    sigmas = {}
    for term in kernels:
        variances = np.array([own.genetic.get(term, 0) for own in traits], float)
        if term in ADDITIVE_TERMS:
            variances[1:] = [own.additive if term == "additive" else 0 for own in traits[1:]]
        correlation = correlations.additive if term == "additive" else correlations.other
        sigmas[term] = correlation * np.sqrt(np.outer(variances, variances))
    return sigmas


def _unrelated_sigmas(traits: Sequence[Variances], correlations: Correlations) -> tuple[np.ndarray, np.ndarray]:
    """Σ of an unrelated clone's breeding values, and of the rest of its clone values."""
    totals = np.array([own.total if own.unrelated is None else own.unrelated for own in traits])
    shares = np.array([own.additive / own.total if own.total else 0 for own in traits])
    additive, other = np.sqrt(totals * shares), np.sqrt(totals * np.maximum(1 - shares, 0))
    return correlations.additive * np.outer(additive, additive), correlations.other * np.outer(other, other)
