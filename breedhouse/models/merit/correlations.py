"""How traits go together, from a two-trait model of each pair on the clones that have both.

    clone mean = trait + a + own,    Var(a) = Σa ⊗ H,    Var(own) = Σown ⊗ I

`own` holds the non-additive terms and the errors. Two traits of one plot share their errors, so the errors' correlation
is taken from what varies within clones between trials, and their covariance is subtracted.

Without `a` the model has a closed form, which gives the correlation of clone values. That serves where there are no
relatives, and for the weaker pairs among many traits, so that the cost grows with the traits and not with the pairs.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Kernel, Model, Term, Unstructured, reml
from breedhouse.mixed.linalg import bent
from breedhouse.models.merit.clone_means import CloneMeans
from breedhouse.models.merit.covariances import Correlations
from breedhouse.models.merit.variances import TOLERANCE, Variances
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.prediction.validation.ability import correlation
from breedhouse.relationships.population import Population

MIN_CLONES = 30
MAX_CLONES = 800
MAX_PARTNERS = 4
"""A trait gets the whole model with so many others: those whose means go most surely with its own."""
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

    @cached_property
    def adjusted_records(self) -> np.ndarray:
        return self.means.centred - self.trial_effects[self.means.trial]

    @cached_property
    def n_records(self) -> np.ndarray:
        """Per clone."""
        return np.bincount(self.means.records.clone, minlength=len(self.adjusted_means))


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


@dataclass(frozen=True, eq=False)
class _Sample:
    """What a pair's estimate rests on."""

    clones: np.ndarray
    means: np.ndarray
    """Clones × the two traits."""
    variances: tuple[Variances, Variances]
    is_split: bool
    """True if relatives can tell the additive covariance from the rest."""
    residual: float
    """The errors' correlation; NaN if too few clones are in several trials."""
    overlap: float
    """The covariance of a clone's two errors at a correlation of 1."""

    @property
    def evidence(self) -> float:
        return float(np.nan_to_num(abs(correlation(*self.means.T)))) * np.sqrt(len(self.clones))


def estimate_pairs(population: Population, summaries: Mapping[str, TraitSummary], mapper: Mapper = map) -> Pairs:
    """Of every two traits that enough clones have."""
    pairs, samples = {}, {}
    for names in combinations(sorted(summaries), 2):
        first, second = (summaries[name] for name in names)
        if copy := _as_copy(first, second):
            pairs[names] = copy
        elif sample := _sample(population, first, second):
            pairs[names] = _of_clone_values(sample)
            samples[names] = sample
    ranked = sorted((names for names in samples if samples[names].is_split), key=lambda names: -samples[names].evidence)
    chosen = {names for trait in summaries for names in [names for names in ranked if trait in names][:MAX_PARTNERS]}
    ranked = [names for names in ranked if names in chosen]
    if ranked:
        estimate = light(partial(_of_breeding_values, population.additive), when=population.is_light)
        for names, (_, found) in zip(ranked, attempts(mapper, estimate, map(samples.get, ranked)), strict=True):
            if not isinstance(found, NotEnoughDataError):
                pairs[names] = found
    return pairs


def several_traits(means: np.ndarray, clones: np.ndarray, additive: Kernel) -> Fit:
    """The model above, for clones × traits without gaps."""
    trait = np.tile(np.arange(means.shape[1]), len(clones))
    clone = np.repeat(clones, means.shape[1])
    terms = [
        Term("own", clone, across=trait, covariance=Unstructured()),
        Term("additive", clone, additive, across=trait, covariance=Unstructured()),
    ]
    return reml(Model(means.ravel(), trait, terms, residual=None), tolerance=TOLERANCE)


def correlations_among(traits: Sequence[str], pairs: Pairs) -> Correlations:
    """The pairs as three matrices, each bent to be positive definite."""
    matrices = np.tile(np.eye(len(traits)), (3, 1, 1))
    for (a, first), (b, second) in combinations(enumerate(traits), 2):
        if pair := pair_of(pairs, first, second):
            genetic = pair.credible if a == 0 else pair.genetic
            matrices[:, a, b] = matrices[:, b, a] = np.clip([genetic, pair.other, pair.residual], -LIMIT, LIMIT)
    return Correlations(*map(bent, np.nan_to_num(matrices)))


def pair_of(pairs: Pairs, first: str, second: str) -> Pair | None:
    return pairs.get((first, second)) or pairs.get((second, first))


def _as_copy(first: TraitSummary, second: TraitSummary) -> Pair | None:
    shared = np.flatnonzero(first.means.has & second.means.has)
    in_first, in_second = first.means.shared_records(second.means)
    for r in (
        correlation(first.adjusted_means[shared], second.adjusted_means[shared], least=5),
        correlation(first.means.records.y[in_first], second.means.records.y[in_second], least=5),
    ):
        if abs(r) > COPY:
            return Pair(len(shared), np.sign(r), np.nan, np.nan, np.sign(r), is_copy=True)
    return None


def _sample(population: Population, first: TraitSummary, second: TraitSummary) -> _Sample | None:
    shared = np.flatnonzero(first.means.has & second.means.has)
    related = shared[population.is_reference[shared]]
    is_split = first.variances.is_split and second.variances.is_split and len(related) >= MIN_CLONES
    clones = related if is_split else shared
    n_records = np.minimum(first.n_records[clones], second.n_records[clones])
    clones = np.sort(population.most_informative(clones, n_records, MAX_CLONES))
    means = np.column_stack([first.adjusted_means[clones], second.adjusted_means[clones]])
    if len(clones) < MIN_CLONES or not np.ptp(means, axis=0).all():
        return None
    residual = _correlation_within_clones(first, second)
    overlap = first.means.error_overlap(second.means)[clones].mean()
    return _Sample(clones, means, (first.variances, second.variances), is_split, residual, overlap)


def _of_clone_values(sample: _Sample) -> Pair:
    """Without `a`, REML's Σown is the means' sample covariance."""
    own, n_clones, residual = np.cov(sample.means.T), len(sample.clones), sample.residual
    sd = np.sqrt(sample.variances[0].total * sample.variances[1].total)
    if np.isnan(residual):
        residual = own[0, 1] / np.sqrt(own[0, 0] * own[1, 1])
    if not sd or (np.isnan(sample.residual) and sample.overlap):
        return Pair(n_clones, np.nan, np.nan, np.nan, residual)
    genetic = float(np.clip((own[0, 1] - residual * sample.overlap) / sd, -1, 1))
    se = np.sqrt((own[0, 0] * own[1, 1] + own[0, 1] ** 2) / (n_clones - 1)) / sd
    return Pair(n_clones, genetic, se, genetic, residual)


def _of_breeding_values(additive: Kernel, sample: _Sample) -> Pair:
    fit = several_traits(sample.means, sample.clones, additive)
    if fit.left_out:
        return _of_clone_values(sample)
    own, residual = fit.covariances["own"], sample.residual
    if np.isnan(residual):
        residual = other = own[0, 1] / np.sqrt(own[0, 0] * own[1, 1])
    else:
        sd = np.sqrt(np.prod([max(trait.total - trait.additive, 0) for trait in sample.variances]))
        other = (own[0, 1] - residual * sample.overlap) / sd if sd else 0.0
    has_both = all(trait.additive for trait in sample.variances)
    genetic, se = _with_standard_error(fit) if has_both else (np.nan, np.nan)
    return Pair(len(sample.clones), genetic, se, other, residual)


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


def _correlation_within_clones(first: TraitSummary, second: TraitSummary) -> float:
    """NaN if too few clones are in several trials."""
    in_first, in_second = first.means.shared_records(second.means)
    clone = first.means.records.clone[in_first]
    if len(clone) - np.count_nonzero(np.bincount(clone)) < MIN_CLONES:
        return np.nan
    deviations = []
    for trait, at in ((first, in_first), (second, in_second)):
        adjusted = trait.adjusted_records[at]
        weights = trait.means.record_weights[at]
        means = np.bincount(clone, weights * adjusted)[clone] / np.bincount(clone, weights)[clone]
        deviations.append((adjusted - means) * np.sqrt(weights))
    return correlation(*deviations)
