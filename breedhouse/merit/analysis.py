"""Merit of every trait on one training set."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.graphs import linked_groups
from breedhouse.merit.combination import PREDICTORS
from breedhouse.merit.correlations import Pairs, TraitSummary, correlations_among, estimate_pairs, pair_of
from breedhouse.merit.effects import marker_effects
from breedhouse.merit.lists import ASSUMED, FEW_MARKERS, LACKS_LOCUS, NO_VARIANCE, UNINFORMED
from breedhouse.merit.markers import Guests, Markers
from breedhouse.merit.model import Helpers, TraitModel, fit_trait
from breedhouse.merit.pedigree import NO_LINKS
from breedhouse.merit.population import MAX_COLUMNS, Population
from breedhouse.merit.records import Records, records_of
from breedhouse.merit.scores import Scores
from breedhouse.merit.stored import StoredFit
from breedhouse.merit.storing import stored_fit
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import first_few

MAX_HELPERS = 3
CHEAP_MEANS = 2500
"""Helping traits join while the related clones' means of all traits are no more than this."""
MAX_MEANS = 10_000
"""Or no more than this, for a helper that fills gaps."""
MIN_GAPS = 0.02
"""It does if it has this many clones that lack the trait, as a share of those that have it."""


@dataclass(frozen=True)
class TraitResult:
    """Rows of tables, without the trait and the training set."""

    values: pd.DataFrame
    variances: pd.DataFrame
    predictors: pd.DataFrame
    effects: pd.DataFrame
    notes: list[str]
    fit: StoredFit | None
    """For scoring seedlings. None without DNA."""


class Analysis:
    """`means` has the `records.COLUMNS` of all traits, and `links` is a sound pedigree.

    The `auxiliary` traits only help the others. Clones of a panel with less than `refit_below` of the markers are
    scored by a second fit, on those that it has. Creating it estimates all variances and correlations.
    """

    def __init__(
        self,
        means: pd.DataFrame,
        markers: Markers | None = None,
        links: pd.DataFrame = NO_LINKS,
        *,
        duplicates: Collection[str] = (),
        auxiliary: Collection[str] = (),
        refit_below: float = 0.5,
        mapper: Mapper = map,
    ) -> None:
        means = means.assign(number=means.groupby(TRIAL, dropna=False).ngroup())
        self.trials = means[[*TRIAL, "number"]].drop_duplicates("number")
        self._n_records = means["clone"].value_counts()
        self._links = links
        self._refit_below = refit_below
        self.population = self._population_with(markers)
        self.has_duplicate = self.population.clones.isin(list(duplicates))
        self.notes: list[tuple[str, str]] = []
        """(subject, message) of whatever could not be done."""
        self.models: dict[str, TraitModel] = {}
        summaries = {}
        by_trait = list(means.drop(columns=TRIAL).groupby("trait"))
        fit = light(partial(_fit, self.population), when=self.population.is_light)
        for (trait, _), found in attempts(mapper, fit, by_trait):
            if isinstance(found, NotEnoughDataError):
                self.notes.append((trait, str(found)))
            else:
                self.models[trait], summaries[trait] = found
        self.traits = [trait for trait in self.models if trait not in auxiliary]
        self.notes = [(trait, message) for trait, message in self.notes if trait not in auxiliary]
        self.pairs = self._estimate_pairs(summaries, mapper)

    def correlations(self) -> pd.DataFrame:
        rows = [(*names, p.genetic, p.genetic_se, p.residual, p.n_clones) for names, p in self.pairs.items()]
        return pd.DataFrame(rows, columns=["trait_a", "trait_b", "genetic", "genetic_se", "residual", "n_clones"])

    def partners(self, trait: str) -> list[str]:
        """The traits that are surely correlated with one, the most strongly first."""
        strengths = {name: abs(pair.credible) for name in self.models if (pair := pair_of(self.pairs, trait, name))}
        return sorted(filter(strengths.get, strengths), key=lambda name: -strengths[name])

    def helpers(self, trait: str, records: Mapping[str, Records] | None = None) -> Helpers:
        """The first `partners` that there is room for, with all of their records or with these."""
        records = records or {name: model.records for name, model in self.models.items()}
        is_informant = self.population.is_informant
        own = self.models[trait].records.clones
        chosen: list[str] = []
        n_means = is_informant[own].sum()
        for name in self.partners(trait):
            theirs = records[name].clones
            room = MAX_MEANS if len(np.setdiff1d(theirs, own)) >= MIN_GAPS * len(own) else CHEAP_MEANS
            is_copy = any((pair := pair_of(self.pairs, name, other)) and pair.is_copy for other in chosen)
            if (
                len(theirs)
                and len(chosen) < MAX_HELPERS
                and n_means + is_informant[theirs].sum() <= room
                and not is_copy
            ):
                chosen.append(name)
                n_means += is_informant[theirs].sum()
        traits = {name: (records[name], self.models[name].variances) for name in chosen}
        return Helpers(traits, correlations_among([trait, *chosen], self.pairs))

    def results(self, mapper: Mapper = map) -> Iterator[tuple[str, TraitResult | NotEnoughDataError]]:
        """Of every trait that is not auxiliary."""
        _ = self._narrow_populations
        return attempts(mapper, light(self.result, when=self.population.is_light), self.traits)

    def result(self, trait: str) -> TraitResult:
        model, population, helpers = self.models[trait], self.population, self.helpers(trait)
        everyone = np.arange(population.size)
        scores = Scores(model, model.equations(population), helpers, everyone, self.has_duplicate)
        values = scores.table()
        effects = marker_effects(scores.equations, model.loci)
        predictors = self._predictors(model, scores, helpers)
        records = model.records
        mean = np.mean(records.y - values["clone_value"].to_numpy()[records.clone])
        institutes = self.trials.loc[self.trials["number"].isin(records.trial), "institute"].dropna().unique()
        fit = stored_fit(scores, model.loci, mean, np.array(institutes, str)) if population.markers else None
        del scores
        values["n_trials"] = np.bincount(records.clone, minlength=population.size)
        values["n_plots"] = np.bincount(records.clone, records.n_plots, population.size).astype(int)
        for guests, narrow in self._narrow_populations:
            wanted = np.setdiff1d(population.clones.get_indexer(guests.clones), records.clone)
            with suppress(NotEnoughDataError):
                if len(wanted):
                    refitted = model.fitted_again(narrow, records, refits=True)
                    again = Scores(*refitted, helpers, wanted, self.has_duplicate).table()
                    values.loc[wanted, again.columns] = again.set_axis(wanted)
        is_apart = _is_apart(records, population.size)
        doubts = self._doubts(model, values.pop("is_informed").to_numpy(), is_apart)
        values = values.assign(predicted=mean + values["clone_value"], has_dna=population.has_dna, doubt=doubts)
        notes = list(self._notes_on(model, is_apart))
        return TraitResult(values, _variance_rows(model), predictors, effects, notes, fit)

    def _population_with(self, markers: Markers | None) -> Population:
        return Population(self._n_records, markers, self._links).prepared()

    @cached_property
    def _narrow_populations(self) -> list[tuple[Guests, Population]]:
        if (markers := self.population.markers) is None:
            return []
        few = [guests for guests in markers.guests if len(guests.shared) < self._refit_below * len(markers.names)]
        return [(guests, self._population_with(markers.at(guests.shared))) for guests in few]

    def _estimate_pairs(self, summaries: Mapping[str, TraitSummary], mapper: Mapper) -> Pairs:
        pairs = estimate_pairs(self.population, summaries, mapper)
        for first, second in (names for names, pair in pairs.items() if pair.is_copy):
            cause = "One is a copy of the other, so neither helps to predict the other"
            self.notes.append((f"{first} and {second}", f"{cause}. Put only one of them in an index."))
        return pairs

    def _predictors(self, model: TraitModel, scores: Scores, helpers: Helpers) -> pd.DataFrame:
        details = []
        if model.loci and self.population.markers:
            details.append(f"Large loci: {', '.join(self.population.markers.names[model.loci.markers])}.")
        if helpers.traits:
            details.append(f"Helped by {', '.join(helpers.traits)}.")
        if np.ptp(self.population.inbreeding[model.records.clone]) > 0.01 and model.variances.total:
            details.append(f"10 % more inbreeding: {scores.equations.covariate_effect('inbreeding') / 10:+.3g}.")
        weights = scores.combination.weights if scores.combination else np.ones(1)
        if scores.combination:
            details.append(f"The predictors' weighted mean is multiplied by {weights.sum():.2f}.")
        rows = pd.DataFrame({"predictor": PREDICTORS[: len(weights)], "weight": weights / weights.sum()})
        return rows.assign(detail=pd.Series([" ".join(details) or None], dtype="str"))

    def _doubts(self, model: TraitModel, is_informed: np.ndarray, is_apart: np.ndarray) -> pd.Series:
        """The gravest of each clone."""
        population, variances = self.population, model.variances
        coverage = np.ones(population.size)
        lacks_locus = np.zeros(population.size, bool)
        if population.markers:
            coverage[population.typed] = population.markers.coverage
            if model.loci:
                lacks_locus[population.typed] = population.markers.lacks(model.loci.markers)
                lacks_locus[model.records.clone] = False
        reasons = {
            UNINFORMED: ~is_informed,
            NO_VARIANCE: not variances.total,
            ASSUMED: variances.is_assumed,
            "Its trials share no clone with the others, so it is compared only with the clones beside it.": (
                is_apart & ~population.is_related
            ),
            FEW_MARKERS: coverage < self._refit_below,
            LACKS_LOCUS: lacks_locus,
        }
        conditions = [np.broadcast_to(holds, population.size) for holds in reasons.values()]
        return pd.Series(np.select(conditions, list(reasons), ""), dtype="str").replace("", None)

    def _notes_on(self, model: TraitModel, is_apart: np.ndarray) -> Iterable[str]:
        variances, population = model.variances, self.population
        for term, reason in variances.left_out.items():
            yield f"The term `{term}` is left out. {reason.replace('`error`', 'the error')}"
        if not variances.total:
            yield "The genetic variance is estimated at 0, so the clones are not ranked."
        elif variances.is_assumed:
            yield "Nothing tells the clones' variance from the error's, so there are no reliabilities. Replicate them."
        elif not variances.is_split:
            yield (
                "Too few clones with values have DNA or a pedigree to tell what is passed on from the rest. "
                "The breeding value is the clone value, and may overstate it."
            )
        if not model.records.is_replicated and variances.error < 2 * variances.standard_errors.get("error", 0):
            yield "With one value a clone the error is poorly known, and so are the reliabilities. Land the plots."
        if is_apart.any():
            yield (
                f"The trials of {is_apart.sum():,} clones ({first_few(population.clones[is_apart], 3)}) share no clone "
                "with the others. Only DNA and pedigree compare them; without those, the two groups are taken to be "
                "equally good. Grow the same checks in every trial."
            )
        recorded = model.records.clones
        if n_surplus := (population.is_related[recorded] & ~population.is_informant[recorded]).sum():
            yield (
                f"The {MAX_COLUMNS:,} best-tested clones inform their relatives. The records of {n_surplus:,} more "
                "count for themselves and for their trials."
            )


def _fit(population: Population, named_means: tuple[str, pd.DataFrame]) -> tuple[TraitModel, TraitSummary]:
    model, equations = fit_trait(population, records_of(named_means[1], population.clones))
    return model, TraitSummary(equations.variances, equations.means, equations.adjusted_means, equations.trial_effects)


def _is_apart(records: Records, size: int) -> np.ndarray:
    """Per clone: True if no chain of shared clones joins its trials to the largest group of trials."""
    group = linked_groups(size + records.trial.max() + 1, records.clone, size + records.trial)[records.clone]
    return np.isin(np.arange(size), records.clone[group != np.bincount(group).argmax()])


def _variance_rows(model: TraitModel) -> pd.DataFrame:
    variances, records = model.variances, model.records
    rows = [(term, variance, variances.standard_errors.get(term)) for term, variance in variances.genetic.items()]
    if "error" in variances.standard_errors or variances.error:
        name = "interaction" if records.known.any() else "residual"
        rows.append((name, variances.error, variances.standard_errors.get("error")))
    if records.known.any():
        rows.append(("residual", np.mean(records.known * records.n_plots), None))
    return pd.DataFrame(rows, columns=["term", "variance", "se"]).astype({"se": float})
