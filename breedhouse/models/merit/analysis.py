"""Merit of every trait on one training set."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.graphs import linked_groups
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.models.merit.combination import PREDICTORS
from breedhouse.models.merit.correlations import Pairs, TraitSummary, correlations_among, estimate_pairs, pair_of
from breedhouse.models.merit.effects import marker_effects
from breedhouse.models.merit.folds import locate_plots, predict_folds
from breedhouse.models.merit.lists import ASSUMED, FEW_MARKERS, LACKS_LOCUS, NO_VARIANCE, UNINFORMED
from breedhouse.models.merit.model import SecondaryTraits, TraitModel, fit_trait
from breedhouse.models.merit.scores import Scores
from breedhouse.models.merit.stored_format import pack_fit
from breedhouse.models.merit.storing import stored_fit
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.prediction.protocol import Description, FoldValues, Values
from breedhouse.prediction.records import Records, records_of, trial_means_of
from breedhouse.prediction.training import TrainingSet
from breedhouse.prediction.validation.folds import Fold
from breedhouse.relationships.markers import Markers, pool_markers
from breedhouse.relationships.panels import ExternalPanel
from breedhouse.relationships.population import MAX_COLUMNS, Population
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import first_few

MAX_SECONDARY_TRAITS = 3
CHEAP_MEANS = 2500
"""Secondary traits join while the related clones' means of all traits are no more than this."""
MAX_MEANS = 10_000
"""Or no more than this, for a helper that fills gaps."""
MIN_GAPS = 0.02
"""It does if it has this many clones that lack the trait, as a share of those that have it."""


class MeritPredictor:
    """A `Predictor`."""

    uses_ld_blocks = False
    uses_trial_means = True

    def fit(
        self, training: TrainingSet, variances: Mapping[str, Mapping[str, float]] | None = None, mapper: Mapper = map
    ) -> "Analysis":
        return Analysis(training, mapper)


class Analysis:
    """A `Fitted`. Creating it estimates all variances and correlations.

    Clones of a panel with less than `refit_below` of the markers are scored by a second fit, on those that it has.
    """

    def __init__(self, training: TrainingSet, mapper: Mapper = map) -> None:
        means = trial_means_of(training)
        means = means.assign(number=means.groupby(TRIAL, dropna=False).ngroup())
        self.trials = means[[*TRIAL, "number"]].drop_duplicates("number")
        self._n_records = means["clone"].value_counts()
        self._links = training.pedigree
        self._refit_below = training.options.refit_below
        self.repeats_stage_one = training.repeat_stage_one
        markers = pool_markers(training.panel, training.external[0]) if training.panel.n_markers else None
        self.population = self._population_with(markers)
        clones, pairs = self.population.clones, training.duplicates
        self.has_duplicate = clones.isin([*pairs["clone_a"], *pairs["clone_b"]])
        self.genotype = genotypes_of(clones.to_series(), pairs if training.keeps_duplicates_together else pairs[:0])
        self.notes: list[tuple[str, str]] = []
        self.models: dict[str, TraitModel] = {}
        summaries = {}
        by_trait = list(means.drop(columns=TRIAL).groupby("trait"))
        fit = light(partial(_fit, self.population), when=self.is_light)
        for (trait, _), found in attempts(mapper, fit, by_trait):
            if not isinstance(found, NotEnoughDataError):
                self.models[trait], summaries[trait] = found
            elif trait in training.plots:
                self.notes.append((trait, str(found)))
        self.traits = [trait for trait in self.models if trait in training.plots]
        self.plots = {trait: locate_plots(self, trait, training.plots[trait]) for trait in self.traits}
        self.pairs = self._estimate_pairs(summaries, mapper)
        self._last: dict[str, tuple[Description, Values]] = {}
        _ = self._narrow_populations

    @property
    def is_light(self) -> bool:
        return self.population.is_light

    def describe(self, trait: str) -> Description:
        return self._solved(trait)[0]

    def values(self, trait: str) -> Values:
        return self._solved(trait)[1]

    def predict_folds(self, trait: str, folds: Sequence[Fold]) -> FoldValues:
        return predict_folds(self, trait, folds)

    def correlations(self) -> pd.DataFrame:
        rows = [(*names, p.genetic, p.genetic_se, p.residual, p.n_clones) for names, p in self.pairs.items()]
        return pd.DataFrame(rows, columns=["trait_a", "trait_b", "genetic", "genetic_se", "residual", "n_clones"])

    def partners(self, trait: str) -> list[str]:
        """The traits that are surely correlated with one, the most strongly first."""
        strengths = {name: abs(pair.credible) for name in self.models if (pair := pair_of(self.pairs, trait, name))}
        return sorted(filter(strengths.get, strengths), key=lambda name: -strengths[name])

    def secondary(self, trait: str, records: Mapping[str, Records] | None = None) -> SecondaryTraits:
        """The first `partners` that there is room for, with all of their records or with these."""
        records = records or {name: model.records for name, model in self.models.items()}
        is_reference = self.population.is_reference
        own = self.models[trait].records.clones
        chosen: list[str] = []
        n_means = is_reference[own].sum()
        for name in self.partners(trait):
            theirs = records[name].clones
            room = MAX_MEANS if len(np.setdiff1d(theirs, own)) >= MIN_GAPS * len(own) else CHEAP_MEANS
            is_copy = any((pair := pair_of(self.pairs, name, other)) and pair.is_copy for other in chosen)
            if (
                len(theirs)
                and len(chosen) < MAX_SECONDARY_TRAITS
                and n_means + is_reference[theirs].sum() <= room
                and not is_copy
            ):
                chosen.append(name)
                n_means += is_reference[theirs].sum()
        traits = {name: (records[name], self.models[name].variances) for name in chosen}
        return SecondaryTraits(traits, correlations_among([trait, *chosen], self.pairs))

    def _solved(self, trait: str) -> tuple[Description, Values]:
        if trait not in self._last:
            self._last = {trait: self._solve(trait)}
        return self._last[trait]

    def _solve(self, trait: str) -> tuple[Description, Values]:
        model, population, secondary = self.models[trait], self.population, self.secondary(trait)
        everyone = np.arange(population.size)
        scores = Scores(model, model.equations(population), secondary, everyone, self.has_duplicate)
        values = scores.table()
        effects = marker_effects(scores.equations, model.loci)
        predictors = self._predictors(model, scores, secondary)
        records = model.records
        mean = np.mean(records.y - values["clone_value"].to_numpy()[records.clone])
        institutes = self.trials.loc[self.trials["number"].isin(records.level), "institute"].dropna().unique()
        fit = stored_fit(scores, model.loci, mean, np.array(institutes, str)) if population.markers else None
        del scores
        values["n_trials"] = np.bincount(records.clone, minlength=population.size)
        values["n_plots"] = np.bincount(records.clone, records.plot_counts, population.size).astype(int)
        for external, narrow in self._narrow_populations:
            wanted = np.setdiff1d(population.clones.get_indexer(external.clones), records.clone)
            with suppress(NotEnoughDataError):
                if len(wanted):
                    refitted = model.fitted_again(narrow, records, refits=True)
                    again = Scores(*refitted, secondary, wanted, self.has_duplicate).table()
                    values.loc[wanted, again.columns] = again.set_axis(wanted)
        is_apart = _is_apart(records, population.size)
        doubts = self._doubts(model, values.pop("is_informed").to_numpy(), is_apart)
        values = values.assign(predicted=mean + values["clone_value"], has_dna=population.has_dna, doubt=doubts)
        notes = list(self._notes_on(model, is_apart))
        stored = pack_fit(fit) if fit else None
        described = Description(variances=_variance_rows(model), effects=effects, predictors=predictors, notes=notes)
        return replace(described, stored=stored), Values(values)

    def _population_with(self, markers: Markers | None) -> Population:
        return Population(self._n_records, markers, self._links).prepared()

    @cached_property
    def _narrow_populations(self) -> list[tuple[ExternalPanel, Population]]:
        if (markers := self.population.markers) is None:
            return []
        few = [
            external
            for external in markers.external_panels
            if len(external.shared) < self._refit_below * len(markers.names)
        ]
        return [(external, self._population_with(markers.at(external.shared))) for external in few]

    def _estimate_pairs(self, summaries: Mapping[str, TraitSummary], mapper: Mapper) -> Pairs:
        pairs = estimate_pairs(self.population, summaries, mapper)
        for first, second in (names for names, pair in pairs.items() if pair.is_copy):
            cause = "One is a copy of the other, so neither helps to predict the other"
            self.notes.append((f"{first} and {second}", f"{cause}. Put only one of them in an index."))
        return pairs

    def _predictors(self, model: TraitModel, scores: Scores, secondary: SecondaryTraits) -> pd.DataFrame:
        details = []
        if model.loci and self.population.markers:
            details.append(f"Large loci: {', '.join(self.population.markers.names[model.loci.markers])}.")
        if secondary.traits:
            details.append(f"Helped by {', '.join(secondary.traits)}.")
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
        if n_surplus := (population.is_related[recorded] & ~population.is_reference[recorded]).sum():
            yield (
                f"The {MAX_COLUMNS:,} best-tested clones inform their relatives. The records of {n_surplus:,} more "
                "count for themselves and for their trials."
            )


def _fit(population: Population, named_means: tuple[str, pd.DataFrame]) -> tuple[TraitModel, TraitSummary]:
    model, equations = fit_trait(population, records_of(named_means[1], population.clones))
    return model, TraitSummary(equations.variances, equations.means, equations.adjusted_means, equations.trial_effects)


def _is_apart(records: Records, size: int) -> np.ndarray:
    """Per clone: True if no chain of shared clones joins its trials to the largest group of trials."""
    group = linked_groups(size + records.level.max() + 1, records.clone, size + records.level)[records.clone]
    return np.isin(np.arange(size), records.clone[group != np.bincount(group).argmax()])


def _variance_rows(model: TraitModel) -> pd.DataFrame:
    variances, records = model.variances, model.records
    rows = [(term, variance, variances.standard_errors.get(term)) for term, variance in variances.genetic.items()]
    if "error" in variances.standard_errors or variances.error:
        name = "interaction" if records.known_error.any() else "residual"
        rows.append((name, variances.error, variances.standard_errors.get("error")))
    if records.known_error.any():
        rows.append(("residual", np.mean(records.known_error * records.plot_counts), None))
    return pd.DataFrame(rows, columns=["term", "variance", "se"]).astype({"se": float})
