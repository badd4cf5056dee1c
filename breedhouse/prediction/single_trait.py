"""Predictors that take one trait at a time, and only the clones with DNA, as the published models do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import Mapper
from breedhouse.prediction.protocol import Description, FoldValues, Values, Variances
from breedhouse.prediction.training import Candidates, TrainingSet
from breedhouse.prediction.validation.folds import Fold
from breedhouse.relationships.panels import ExternalPanel


class TraitFit(Protocol):
    @property
    def converged(self) -> bool: ...

    def predict(self, candidates: Candidates) -> np.ndarray:
        """The GEBVs alone, which is all that a validation fold needs."""

    def score(self, candidates: Candidates) -> pd.DataFrame:
        """A row per candidate: `gebv` and `n_markers`, and `pev` and the reliabilities if the predictor has them."""

    def describe(self) -> Description: ...


class SingleTraitPredictor(ABC):
    """A `Predictor`."""

    uses_ld_blocks = False

    @property
    def uses_trial_means(self) -> bool:
        return False

    @abstractmethod
    def fit_trait(
        self, training: TrainingSet, trait: str, plots: np.ndarray | None = None, variances: Variances | None = None
    ) -> TraitFit:
        """Fit a trait, on all of its plots or on those that are flagged.

        `variances` are those of an earlier fit on all plots, and are not estimated again. The flags then leave out
        whole clones.
        """

    def predict_without(self, training: TrainingSet, trait: str, plots: np.ndarray, variances: Variances) -> np.ndarray:
        """The GEBVs of the grown clones from the flagged plots, at the variances of a fit on all plots."""
        return self.fit_trait(training, trait, plots, variances).predict(training.grown)

    @abstractmethod
    def coverage(self, training: TrainingSet, candidates: Candidates) -> float:
        """The share of the model's markers, or of what it makes of them, that the candidates have."""

    def fit(
        self, training: TrainingSet, variances: Mapping[str, Variances] | None = None, mapper: Mapper = map
    ) -> "EachTrait":
        return EachTrait(self, training, variances or {})


@dataclass(frozen=True, eq=False)
class EachTrait:
    """A `Fitted` that solves a trait's model when it is asked for, since a factorisation is too large to keep."""

    predictor: SingleTraitPredictor
    training: TrainingSet
    variances: Mapping[str, Variances]
    notes: Sequence[tuple[str, str]] = ()

    @property
    def traits(self) -> list[str]:
        return list(self.training.plots)

    @property
    def is_light(self) -> bool:
        return self.training.is_light()

    def describe(self, trait: str) -> Description:
        return self.predictor.fit_trait(self.training, trait).describe()

    def values(self, trait: str) -> Values:
        """Of every genotyped clone, of the training panel or any other."""
        training = self.training
        fitted = self.predictor.fit_trait(training, trait, variances=self.variances.get(trait))
        own = [candidates for candidates in (training.grown, training.untested) if len(candidates.clones)]
        scores = [self._scores(fitted, candidates, trait).assign(is_refitted=False) for candidates in own]
        notes = [f"The clones of {name} are not scored. {reason}" for name, reason in training.external[1].items()]
        for name, (candidates, narrow) in self._external.items():
            try:
                used = self._converged(narrow, trait) if narrow else fitted
                scores.append(self._scores(used, candidates, trait).assign(is_refitted=used is not fitted))
            except NotEnoughDataError as reason:
                notes.append(f"The clones of {name} are not scored. On the shared markers: {reason}")
        return Values(pd.concat(scores, ignore_index=True), notes)

    def predict_folds(self, trait: str, folds: Sequence[Fold]) -> FoldValues:
        """A fold that does not refit the variances takes those of the whole fit. If there are none, it does refit."""
        training, fold = self.training, folds[0]
        held = None if fold.refits_variances else self.variances.get(trait)
        if held is None:
            gebv = self._converged(training, trait, fold.train).predict(training.grown)
        else:
            gebv = self.predictor.predict_without(training, trait, fold.train, held)
        keeps_means = self.predictor.uses_trial_means and not training.repeats_stage_one(trait)
        return FoldValues(pd.Series(gebv, training.grown.clones), held is None, keeps_means)

    def _scores(self, fitted: TraitFit, candidates: Candidates, trait: str) -> pd.DataFrame:
        scores = fitted.score(candidates).assign(clone=candidates.clones)
        if "is_phenotyped" not in scores:
            scores["is_phenotyped"] = scores["clone"].isin(self.training.plots[trait]["clone"])
        return scores

    def _converged(self, training: TrainingSet, trait: str, plots: np.ndarray | None = None) -> TraitFit:
        fitted = self.predictor.fit_trait(training, trait, plots)
        if not fitted.converged:
            raise NotEnoughDataError("REML found no maximum.")
        return fitted

    @cached_property
    def _external(self) -> dict[str, tuple[Candidates, TrainingSet | None]]:
        return {panel.name: self._candidates(panel) for panel in self.training.external[0] if len(panel.clones)}

    def _candidates(self, panel: ExternalPanel) -> tuple[Candidates, TrainingSet | None]:
        """Where the shared markers are too few for the full model, also the training set on those alone."""
        training = self.training
        candidates = training.shared(
            panel, lambda: Candidates(panel.clones, panel.shared, panel.calls, np.arange(len(panel.clones)))
        )
        coverage = self.predictor.coverage(training, candidates)
        if coverage and coverage >= training.options.refit_below:
            return candidates, None
        narrow = replace(training, panel=training.panel.take(markers=panel.shared), other_panels={})
        return replace(candidates, markers=np.arange(len(panel.shared))), narrow
