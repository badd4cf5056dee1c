"""Merit of every trait on one training set."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.merit import solution
from breedhouse.models.merit.correlations import TraitSummary, correlations_among, estimate_pairs, pair_of
from breedhouse.models.merit.data import TraitData, numbered_means, trait_data
from breedhouse.models.merit.doubts import doubts_of_clones, notes_on
from breedhouse.models.merit.folds import predict_folds, records_of_plots
from breedhouse.models.merit.model import TraitModel, fit_trait
from breedhouse.models.merit.nirs import nirs_trait, values_with_spectra
from breedhouse.models.merit.results import Results
from breedhouse.models.merit.solution import SecondaryTraits, Solution
from breedhouse.models.merit.stored import Reference
from breedhouse.models.merit.stored_format import pack_fit, pack_reference
from breedhouse.models.merit.terms import Terms, terms_of
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.prediction.protocol import Description, FoldValues, Values, Variances
from breedhouse.prediction.records import trial_means_of
from breedhouse.prediction.training import TrainingSet
from breedhouse.prediction.validation.folds import Fold
from breedhouse.trials.analysis.trait_rules import is_score_or_skewed_count

MAX_SECONDARY_TRAITS = 3
MIN_GAPS = 0.02
"""A secondary trait must have this many records where the trait has none, as a share of the trait's own."""


class MeritPredictor:
    """A `Predictor`."""

    uses_ld_blocks = False
    uses_trial_means = True

    def fit(
        self, training: TrainingSet, variances: Mapping[str, Variances] | None = None, mapper: Mapper = map
    ) -> "Analysis":
        return Analysis(training, mapper)


class Analysis:
    """A `Fitted`. Creating it estimates all variances and correlations."""

    def __init__(self, training: TrainingSet, mapper: Mapper = map) -> None:
        trials, means = numbered_means(trial_means_of(training))
        self.terms = terms_of(training, means)
        self.population = self.terms.population
        self._marker_table = training.panel.markers
        self._refits_variances = training.repeat_stage_one
        self.notes: list[tuple[str, str]] = []
        data = {}
        for trait, own in means.groupby("trait"):
            plots = training.plots.get(trait)
            is_score = plots is not None and is_score_or_skewed_count(plots["value"].to_numpy(float))
            data[trait] = trait_data(own, trials, self.population.clones, has_true_extremes=is_score)
        summaries = {}
        fit = light(partial(_fit, self.terms), when=self.is_light)
        for trait, (_, found) in zip(data, attempts(mapper, fit, data.values(), data), strict=True):
            if not isinstance(found, NotEnoughDataError):
                summaries[trait] = found
            elif trait in training.plots:
                self.notes.append((trait, str(found)))
        self.models = {trait: summary.model for trait, summary in summaries.items()}
        self.traits = [trait for trait in self.models if trait in training.plots]
        self._records_of_plots = {
            trait: records_of_plots(self.models[trait].data, training.plots[trait], self.population.clones)
            for trait in self.traits
        }
        self.pairs = estimate_pairs(self.terms, summaries, mapper)
        for first, second in (names for names, pair in self.pairs.items() if pair.is_copy):
            cause = "One is a copy of the other, so neither helps to predict the other"
            self.notes.append((f"{first} and {second}", f"{cause}. Put only one of them in an index."))
        self._last: dict[str, tuple[Description, Values]] = {}

    @property
    def is_light(self) -> bool:
        return self.terms.is_light

    def describe(self, trait: str) -> Description:
        return self._solved(trait)[0]

    def values(self, trait: str) -> Values:
        return self._solved(trait)[1]

    def predict_folds(self, trait: str, folds: Sequence[Fold]) -> FoldValues:
        model, records = self.models[trait], self._records_of_plots[trait]
        return predict_folds(self.terms, model, records, folds[0], always_refits=bool(self._refits_variances))

    def stored_reference(self) -> bytes | None:
        """None if no clone with records has DNA, or a relative that has."""
        reference = Reference.of(self.population, self._marker_table)
        return pack_reference(reference) if reference else None

    def correlations(self) -> pd.DataFrame:
        rows = [(*names, p.genetic, p.genetic_se, p.residual, p.n_clones) for names, p in self.pairs.items()]
        found = pd.DataFrame(rows, columns=["trait_a", "trait_b", "genetic", "genetic_se", "residual", "n_clones"])
        # With such an error it could be anything, and the estimate is as a rule 1 or −1.
        found.loc[found["genetic_se"] > 1, ["genetic", "genetic_se"]] = np.nan
        return found

    def secondary(self, trait: str) -> dict[str, TraitModel]:
        """The most strongly correlated traits that fill gaps, each with only its records in those gaps."""
        strengths = {name: abs(pair.credible) for name in self.models if (pair := pair_of(self.pairs, trait, name))}
        own, size = self.models[trait].data.records, self.population.size
        covered = own.level * size + own.clone
        chosen: dict[str, TraitModel] = {}
        for name in sorted(filter(strengths.get, strengths), key=lambda name: -round(strengths[name], 3)):
            theirs = self.models[name].data.records
            is_gap = ~np.isin(cells := theirs.level * size + theirs.clone, covered)
            if len(chosen) < MAX_SECONDARY_TRAITS and is_gap.sum() >= MIN_GAPS * len(own.y):
                try:
                    chosen[name] = self.models[name].on_some_records(is_gap)
                except NotEnoughDataError:
                    continue
                covered = np.append(covered, cells[is_gap])  # Traits of one plot share their errors.
        return chosen

    def _solved(self, trait: str) -> tuple[Description, Values]:
        if trait not in self._last:
            self._last = {trait: self._solve(trait)}
        return self._last[trait]

    def _solve(self, trait: str) -> tuple[Description, Values]:
        model, others = self.models[trait], self.secondary(trait)
        secondary = SecondaryTraits(list(others.values()), *correlations_among([trait, *others], self.pairs))
        results = Results(Solution(self.terms, model, model.equations(self.terms, is_full=True), secondary))
        spectra = None if model.data.records.is_replicated else self.models.get(nirs_trait(trait))
        helping = list(dict.fromkeys([*others, *([nirs_trait(trait)] if spectra else [])]))
        description = Description(
            variances=results.variances(),
            effects=results.marker_effects(),
            predictors=self._predictors(model, results, helping),
            trials=results.trial_weights(),
            notes=list(notes_on(model, self.population)),
            stored=pack_fit(results.stored()) if self.population.markers else None,
        )
        doubts = doubts_of_clones(model, self.population, results.is_informed)
        values = results.values().assign(doubt=doubts)
        if spectra:
            found = pd.Series(values_with_spectra(self.terms, model, spectra), values.index)
            values["clone_value"] = found.fillna(values["clone_value"])
            values["predicted"] = results.mean + values["clone_value"]
        return description, Values(values)

    def _predictors(self, model: TraitModel, results: Results, secondary: Sequence[str]) -> pd.DataFrame:
        details = []
        if model.loci and self.population.markers:
            details.append(f"Large loci: {', '.join(self.population.markers.names[model.loci.markers])}.")
        if secondary:
            details.append(f"Helped by {', '.join(secondary)}.")
        if results.inbreeding_effect:
            details.append(f"10 % more inbreeding: {results.inbreeding_effect / 10:+.3g}.")
        detail = pd.Series([" ".join(details) or None], dtype="str")
        return pd.DataFrame({"predictor": "mixed_model", "weight": 1.0, "detail": detail})


def _fit(terms: Terms, data: TraitData) -> TraitSummary:
    if np.ptp(data.records.y) == 0:
        raise NotEnoughDataError("Every plot has the same value.")
    model = fit_trait(terms, data.where(np.ones(len(data.records.y), bool)))
    return TraitSummary.of(Solution(terms, model, model.equations(terms), tolerance=solution.ROUGH_TOLERANCE / 10))
