"""How traits go together, from a two-trait model of each pair on the clones that have both.

    clone mean = trait + a + own,    Var(a) = Σa ⊗ H,    Var(own) = Σown ⊗ I

`own` holds the non-additive terms and the errors. Two traits of one plot share their errors, so the errors' correlation
is taken from what varies within clones between trials, and their covariance is subtracted.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.merit.clone_means import CloneMeans
from breedhouse.merit.covariances import Correlations
from breedhouse.merit.population import Population
from breedhouse.merit.variances import Variances
from breedhouse.mixed import Fit, Kernel, Model, Term, Unstructured, reml
from breedhouse.validation.ability import correlation

MIN_CLONES = 30
MAX_CLONES = 800
COPY = 0.9999
LIMIT = 0.95
"""No correlation in the equations is stronger."""


@dataclass(frozen=True)
class TraitSummary:
    """What is kept of a trait's own fit."""

    variances: Variances
    means: CloneMeans
    adjusted_means: np.ndarray
    trial_effects: np.ndarray


@dataclass(frozen=True)
class Pair:
    n_clones: int
    genetic: float
    genetic_se: float
    other: float
    """Of dominance and the rest."""
    residual: float
    is_copy: bool = False

    @property
    def credible(self) -> float:
        """The genetic correlation, shrunk by its error. 0 unless it is two standard errors from 0."""
        if self.is_copy or not abs(self.genetic) > 2 * self.genetic_se:
            return 0.0
        return self.genetic * (1 - (self.genetic_se / self.genetic) ** 2)


Pairs = Mapping[tuple[str, str], Pair]
"""By two traits in alphabetical order."""


def estimate_pair(population: Population, first: TraitSummary, second: TraitSummary) -> Pair:
    shared = np.flatnonzero(first.means.has & second.means.has)
    is_copy = abs(r := correlation(first.adjusted_means[shared], second.adjusted_means[shared], least=5)) > COPY
    if is_copy or abs(r := _correlation_of_records(first, second)) > COPY:
        return Pair(len(shared), np.sign(r), np.nan, np.nan, np.sign(r), is_copy=True)
    if len(shared) < MIN_CLONES:
        raise NotEnoughDataError(f"Only {len(shared)} clones have both; {MIN_CLONES} are needed.")
    related = shared[population.is_informant[shared]]
    is_split = first.variances.is_split and second.variances.is_split and len(related) >= MIN_CLONES
    clones = related if is_split else shared
    n_records = np.minimum(*(np.bincount(t.means.records.clone, minlength=population.size) for t in (first, second)))
    clones = np.sort(population.most_telling(clones, n_records[clones], MAX_CLONES))
    means = np.column_stack([first.adjusted_means[clones], second.adjusted_means[clones]])
    fit = several_traits(means, clones, population.additive if is_split else None)
    own = fit.covariances["own"]
    residual = _correlation_within_clones(first, second)
    overlap = first.means.error_overlap(second.means)[clones].mean()
    if np.isnan(residual):
        residual = other = own[0, 1] / np.sqrt(own[0, 0] * own[1, 1])
        if not is_split and overlap:
            return Pair(len(clones), np.nan, np.nan, np.nan, residual)
    else:
        sd = np.sqrt(np.prod([max(t.variances.total - t.variances.additive, 0) for t in (first, second)]))
        other = (own[0, 1] - residual * overlap) / sd if sd else 0.0
    if "additive" in fit.covariances:
        has_both = first.variances.additive and second.variances.additive
        genetic, se = _with_standard_error(fit) if has_both else (np.nan, np.nan)
        return Pair(len(clones), genetic, se, other, residual)
    if not (sd := np.sqrt(first.variances.total * second.variances.total)):
        return Pair(len(clones), np.nan, np.nan, np.nan, residual)
    genetic = float(np.clip((own[0, 1] - residual * overlap) / sd, -1, 1))
    return Pair(len(clones), genetic, fit.standard_errors["own"][0, 1] / sd, genetic, residual)


def several_traits(means: np.ndarray, clones: np.ndarray, additive: Kernel | None) -> Fit:
    """The model above, for clones × traits without gaps."""
    trait = np.tile(np.arange(means.shape[1]), len(clones))
    clone = np.repeat(clones, means.shape[1])
    terms = [Term("own", clone, across=trait, covariance=Unstructured())]
    if additive:
        terms.append(Term("additive", clone, additive, across=trait, covariance=Unstructured()))
    return reml(Model(means.ravel(), trait, terms, residual=None))


def correlations_among(traits: Sequence[str], pairs: Pairs) -> Correlations:
    """The pairs as three matrices, each bent to be positive definite."""
    matrices = np.tile(np.eye(len(traits)), (3, 1, 1))
    for (a, first), (b, second) in combinations(enumerate(traits), 2):
        if pair := pair_of(pairs, first, second):
            genetic = pair.credible if a == 0 else pair.genetic
            matrices[:, a, b] = matrices[:, b, a] = np.clip([genetic, pair.other, pair.residual], -LIMIT, LIMIT)
    return Correlations(*map(_bent, np.nan_to_num(matrices)))


def pair_of(pairs: Pairs, first: str, second: str) -> Pair | None:
    return pairs.get((first, second)) or pairs.get((second, first))


def _bent(matrix: np.ndarray) -> np.ndarray:
    sizes, axes = np.linalg.eigh(matrix)
    bent = (axes * np.maximum(sizes, 1 - LIMIT)) @ axes.T
    return bent / np.sqrt(np.outer(bent.diagonal(), bent.diagonal()))


def _with_standard_error(fit: Fit) -> tuple[float, float]:
    """The additive correlation, and its error by the delta method."""
    sigma, own = fit.covariances["additive"], fit.covariances["own"]
    if (sigma.diagonal() < 1e-3 * own.diagonal()).any():
        return np.nan, np.nan
    sd = np.sqrt(sigma[0, 0] * sigma[1, 1])
    r = float(np.clip(sigma[0, 1] / sd, -1, 1))
    slopes = np.array([0, 0, 0, -r / (2 * sigma[0, 0]), -r / (2 * sigma[1, 1]), 1 / sd])
    with suppress(np.linalg.LinAlgError):
        information = fit.information
        unit = np.sqrt(information.diagonal())
        return r, float(
            np.sqrt(abs(2 * slopes / unit @ np.linalg.solve(information / np.outer(unit, unit), slopes / unit)))
        )
    return r, np.nan


def _in_both(first: TraitSummary, second: TraitSummary) -> tuple[np.ndarray, np.ndarray]:
    """Each trait's records of the clones and trials that both have."""
    size = len(first.adjusted_means)
    cells = [trait.means.records.trial * size + trait.means.records.clone for trait in (first, second)]
    return np.intersect1d(*cells, return_indices=True)[1:]


def _correlation_of_records(first: TraitSummary, second: TraitSummary) -> float:
    in_first, in_second = _in_both(first, second)
    return correlation(first.means.records.y[in_first], second.means.records.y[in_second], least=5)


def _correlation_within_clones(first: TraitSummary, second: TraitSummary) -> float:
    """NaN if too few clones are in several trials."""
    in_first, in_second = _in_both(first, second)
    clone = np.unique(first.means.records.clone[in_first], return_inverse=True)[1]
    if len(clone) - len(set(clone)) < MIN_CLONES:
        return np.nan
    deviations = []
    for trait, at in ((first, in_first), (second, in_second)):
        adjusted = (trait.means.centred - trait.trial_effects[trait.means.trial])[at]
        weights = trait.means.record_weights[at]
        means = np.bincount(clone, weights * adjusted) / np.bincount(clone, weights)
        deviations.append((adjusted - means[clone]) * np.sqrt(weights))
    return correlation(*deviations)
