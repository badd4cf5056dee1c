"""How traits go together, from a two-trait model of each pair on the clones that have both.

    clone mean = trait + a + own,    Var(a) = Σa ⊗ H,    Var(own) = Σown ⊗ I

`own` holds the non-additive terms and the errors. Two traits of one plot share their errors, so the errors' correlation
is taken from what varies within clones between trials, and their covariance is subtracted.

Without `a` the model has a closed form, which gives the correlation of clone values. That serves where there are no
relatives, and for the weaker pairs among many traits, so that the cost grows with the traits and not with the pairs.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Term, Unstructured, reml
from breedhouse.mixed.linalg import bent
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.solution import Solution
from breedhouse.models.merit.terms import ADDITIVE_TERMS, WITHIN_GROUPS, Terms
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.prediction.validation.ability import correlation

TOLERANCE = 1e-3
MIN_CLONES = 30
MAX_CLONES = 800
"""Of the best-tested clones, for the two-trait model."""
MAX_PARTNERS = 4
"""A trait gets the whole model with so many others: those whose means go most surely with its own."""
COPY = 0.9999
LIMIT = 0.95
"""No correlation in the equations is stronger."""


@dataclass(frozen=True, eq=False)
class TraitSummary:
    """What is kept of a trait's own fit, on the scale of its model."""

    model: TraitModel
    adjusted: np.ndarray
    """Each record less its trial's effect and its clone's group."""
    weights: np.ndarray
    size: int
    """Of the population."""

    @classmethod
    def of(cls, solution: Solution) -> "TraitSummary":
        model, equations = solution.model, solution.equations
        parameters, data, layout = model.parameters, model.data, equations.layout
        groups = solution.values([name for name in solution.names if name not in WITHIN_GROUPS], of_everyone=False)[0]
        values = solution.values(solution.names, of_everyone=False)[0]
        weights = 1 / (equations.noise + sum(parameters.of(data.INTERACTIONS).values()))
        y = parameters.scaled_records(data)
        left = y - values[layout.clone] / parameters.unit
        trials = np.bincount(layout.trial, weights * left) / np.bincount(layout.trial, weights)
        return cls(model, y - trials[layout.trial] - groups[layout.clone] / parameters.unit, weights, len(values))

    @property
    def clone(self) -> np.ndarray:
        return self.model.data.records.clone

    @cached_property
    def precision(self) -> np.ndarray:
        """Per clone, of its mean; 0 without records."""
        return np.bincount(self.clone, self.weights, self.size)

    @cached_property
    def means(self) -> np.ndarray:
        return np.bincount(self.clone, self.weights * self.adjusted, self.size) / np.maximum(self.precision, 1e-300)

    @cached_property
    def cells(self) -> pd.Index:
        """A number for each record's clone and trial."""
        return pd.Index(self.model.data.records.level * self.size + self.clone)

    def shared_records(self, other: "TraitSummary") -> tuple[np.ndarray, np.ndarray]:
        """Each trait's records of the clones and trials that both have."""
        theirs = other.cells.get_indexer(self.cells)
        return np.flatnonzero(theirs >= 0), theirs[theirs >= 0]

    def variance(self, terms: Collection[str]) -> float:
        parameters = self.model.parameters
        return sum(parameters.of(terms).values()) * parameters.has_variance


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
    totals: np.ndarray
    additives: np.ndarray
    """The two traits' genetic and additive variances."""
    is_split: bool
    """True if relatives can tell the additive covariance from the rest."""
    residual: float
    """The errors' correlation; NaN if too few clones are in several trials."""
    overlap: float
    """The covariance of a clone's two errors at a correlation of 1."""

    @property
    def evidence(self) -> float:
        return float(np.nan_to_num(abs(correlation(*self.means.T)))) * np.sqrt(len(self.clones))


def estimate_pairs(terms: Terms, summaries: Mapping[str, TraitSummary], mapper: Mapper = map) -> Pairs:
    """Of every two traits that enough clones have."""
    pairs, samples = {}, {}
    for names in combinations(sorted(summaries), 2):
        first, second = (summaries[name] for name in names)
        if copy := _as_copy(first, second):
            pairs[names] = copy
        elif sample := _sample(terms, first, second):
            pairs[names] = _of_clone_values(sample)
            samples[names] = sample
    ranked = sorted((names for names in samples if samples[names].is_split), key=lambda names: -samples[names].evidence)
    chosen = {names for trait in summaries for names in [names for names in ranked if trait in names][:MAX_PARTNERS]}
    ranked = [names for names in ranked if names in chosen]
    if ranked:
        estimate = light(partial(_of_breeding_values, terms), when=terms.is_light)
        for names, (_, found) in zip(ranked, attempts(mapper, estimate, map(samples.get, ranked)), strict=True):
            if not isinstance(found, NotEnoughDataError):
                pairs[names] = found
    return pairs


def several_traits(means: np.ndarray, additive: np.ndarray) -> Fit:
    """The model above, for clones × traits without gaps."""
    trait = np.tile(np.arange(means.shape[1]), len(means))
    clone = np.repeat(np.arange(len(means)), means.shape[1])
    terms = [
        Term("own", clone, across=trait, covariance=Unstructured()),
        Term("additive", clone, additive, across=trait, covariance=Unstructured()),
    ]
    return reml(Model(means.ravel(), trait, terms, residual=None), tolerance=TOLERANCE)


def correlations_among(traits: Sequence[str], pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """The additive correlations and those of the other genetic terms, each bent to be positive definite."""
    matrices = np.tile(np.eye(len(traits)), (2, 1, 1))
    for (a, first), (b, second) in combinations(enumerate(traits), 2):
        if pair := pair_of(pairs, first, second):
            genetic = pair.credible if a == 0 else pair.genetic
            matrices[:, a, b] = matrices[:, b, a] = np.clip([genetic, pair.other], -LIMIT, LIMIT)
    additive, other = map(bent, np.nan_to_num(matrices))
    return additive, other


def pair_of(pairs: Pairs, first: str, second: str) -> Pair | None:
    return pairs.get((first, second)) or pairs.get((second, first))


def _as_copy(first: TraitSummary, second: TraitSummary) -> Pair | None:
    in_first, in_second = first.shared_records(second)
    r = correlation(first.model.data.records.y[in_first], second.model.data.records.y[in_second], least=5)
    if not abs(r) > COPY:
        return None
    return Pair(len(np.unique(first.clone[in_first])), np.sign(r), np.nan, np.nan, np.sign(r), is_copy=True)


def _sample(terms: Terms, first: TraitSummary, second: TraitSummary) -> _Sample | None:
    shared = np.flatnonzero(first.precision * second.precision)
    related = shared[terms.population.is_related[shared]]
    is_split = first.model.is_split and second.model.is_split and len(related) >= MIN_CLONES
    clones = related if is_split else shared
    if len(clones) > MAX_CLONES and is_split:
        # Among clones with as many records, the digits of their own data choose, so that names do not count.
        counts = np.minimum(*(np.bincount(own.clone, minlength=own.size) for own in (first, second)))
        lot = np.bincount(first.clone, np.abs(first.model.data.records.y), first.size) * np.pi % 1e-3
        clones = np.sort(clones[np.lexsort([lot[clones].round(7), -counts[clones]])[:MAX_CLONES]])
    means = np.column_stack([first.means[clones], second.means[clones]])
    if len(clones) < MIN_CLONES or not np.ptp(means, axis=0).all():
        return None
    in_first, in_second = first.shared_records(second)
    overlaps = np.bincount(
        first.clone[in_first], np.sqrt(first.weights[in_first] * second.weights[in_second]), first.size
    )
    overlap = np.mean(overlaps[clones] / (first.precision * second.precision)[clones])
    totals, additives = (
        np.array([first.variance(own), second.variance(own)]) for own in (WITHIN_GROUPS, ADDITIVE_TERMS)
    )
    return _Sample(clones, means, totals, additives, is_split, _correlation_within_clones(first, second), overlap)


def _of_clone_values(sample: _Sample) -> Pair:
    """Without `a`, REML's Σown is the means' sample covariance."""
    own, n_clones, residual = np.cov(sample.means.T), len(sample.clones), sample.residual
    sd = np.sqrt(sample.totals.prod())
    if np.isnan(residual):
        residual = own[0, 1] / np.sqrt(own[0, 0] * own[1, 1])
    if not sd or (np.isnan(sample.residual) and sample.overlap):
        return Pair(n_clones, np.nan, np.nan, np.nan, residual)
    genetic = float(np.clip((own[0, 1] - residual * sample.overlap) / sd, -1, 1))
    se = np.sqrt((own[0, 0] * own[1, 1] + own[0, 1] ** 2) / (n_clones - 1)) / sd
    return Pair(n_clones, genetic, se, genetic, residual)


def _of_breeding_values(terms: Terms, sample: _Sample) -> Pair:
    fit = several_traits(sample.means, terms.additive_among(sample.clones))
    if fit.left_out:
        return _of_clone_values(sample)
    own, residual = fit.covariances["own"], sample.residual
    if np.isnan(residual):
        residual = other = own[0, 1] / np.sqrt(own[0, 0] * own[1, 1])
    else:
        sd = np.sqrt(np.prod(sample.totals - sample.additives))
        other = (own[0, 1] - residual * sample.overlap) / sd if sd else 0.0
    has_both = sample.additives.all()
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
    in_first, in_second = first.shared_records(second)
    clone = first.clone[in_first]
    if len(clone) - np.count_nonzero(np.bincount(clone)) < MIN_CLONES:
        return np.nan
    deviations = []
    for trait, at in ((first, in_first), (second, in_second)):
        adjusted = trait.adjusted[at]
        weights = trait.weights[at]
        means = np.bincount(clone, weights * adjusted)[clone] / np.bincount(clone, weights)[clone]
        deviations.append((adjusted - means) * np.sqrt(weights))
    return correlation(*deviations)
