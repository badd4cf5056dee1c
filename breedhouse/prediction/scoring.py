"""Scores every genotyped clone, of the training panel or any other, and ranks them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.match import Match, match_markers
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.ploidy import ploidy_name
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.protocol import Fitted, Predictor, Variances, doubt_about
from breedhouse.prediction.training import Candidates, TrainingSet
from breedhouse.trials.options import TraitOptions


@dataclass(frozen=True)
class _OtherPanel:
    candidates: Candidates
    refit_on: TrainingSet | None
    """The training set on the shared markers alone, where they are too few for the full model."""


class Scorer:
    """One predictor on one training set, and the other panels whose clones it scores. Its traits share G."""

    def __init__(
        self, predictor: Predictor, training: TrainingSet, others: Mapping[str, Genotypes], options: ModelOptions
    ) -> None:
        self._predictor = predictor
        self._training = training
        self._others: dict[str, _OtherPanel] = {}
        self._unscored: list[str] = []
        for name, other in others.items():
            try:
                self._others[name] = self._matched(name, other, options)
            except NotEnoughDataError as reason:
                self._unscored.append(f"The clones of {name} are not scored. {reason}")

    def scores_at(self, trait: str, variances: Mapping[str, Variances]) -> tuple[pd.DataFrame, list[str]]:
        """As `scores_of`, from the stored variances of each trait's fit. A predictor that has none is fitted anew."""
        return self.scores_of(self._predictor.fit(self._training, trait, variances=variances.get(trait)), trait)

    def scores_of(self, fitted: Fitted, trait: str) -> tuple[pd.DataFrame, list[str]]:
        """A row per clone, and the reason for each panel that is not scored."""
        own = [candidates for candidates in (self._training.grown, self._training.untested) if len(candidates.clones)]
        scores = [self._scores(fitted, candidates, trait).assign(is_refitted=False) for candidates in own]
        unscored = list(self._unscored)
        for name, other in self._others.items():
            try:
                used = self._refitted(other.refit_on, trait) if other.refit_on else fitted
                scores.append(self._scores(used, other.candidates, trait).assign(is_refitted=used is not fitted))
            except NotEnoughDataError as reason:
                unscored.append(f"The clones of {name} are not scored. On the shared markers: {reason}")
        # A clone that two other panels hold is scored from the one that shares more markers.
        best = pd.concat(scores).sort_values("n_markers", ascending=False, kind="stable").drop_duplicates("clone")
        return best, unscored

    def _scores(self, fitted: Fitted, candidates: Candidates, trait: str) -> pd.DataFrame:
        scores = fitted.score(candidates).assign(clone=candidates.clones)
        if "is_phenotyped" not in scores:
            scores["is_phenotyped"] = scores["clone"].isin(self._training.plots[trait]["clone"])
        return scores

    def _refitted(self, training: TrainingSet, trait: str) -> Fitted:
        fitted = self._predictor.fit(training, trait)
        if not fitted.converged:
            raise NotEnoughDataError("REML found no maximum.")
        return fitted

    def _matched(self, name: str, other: Genotypes, options: ModelOptions) -> _OtherPanel:
        """The clones that only `other` has, at the markers that it shares with the training panel."""
        panel = self._training.panel

        def matched() -> Candidates:
            match = shared_markers(panel, other, options.min_shared_markers)
            new = other.take(clones=panel.index.get_indexer(other.clones) < 0)
            return Candidates(new.clones, match.in_a, match.oriented(new), np.arange(new.n_clones))

        candidates = self._training.shared((shared_markers, name), matched)
        coverage = self._predictor.coverage(self._training, candidates)
        if coverage and coverage >= options.refit_below:
            return _OtherPanel(candidates, None)
        narrow = replace(self._training, panel=panel.take(markers=candidates.markers))
        return _OtherPanel(replace(candidates, markers=np.arange(len(candidates.markers))), narrow)


def shared_markers(panel: Genotypes, other: Genotypes, needed: int) -> Match:
    """Pass `other` whole: the clones that both have orient a panel without alleles."""
    if other.ploidy != panel.ploidy:
        raise NotEnoughDataError(
            f"They are {ploidy_name(other.ploidy)}, and the model's clones are {ploidy_name(panel.ploidy)}."
        )
    match = match_markers(panel, other)
    if len(match.in_a) < min(needed, panel.n_markers):
        raise NotEnoughDataError(f"They share {len(match.in_a)} of the model's markers, and {needed} are needed.")
    return match


def ranked(
    scores: pd.DataFrame, summary: Mapping[str, Any], intercepts: pd.Series, homes: pd.Series, trait: TraitOptions
) -> pd.DataFrame:
    """Add institute, predicted, rank and class. Rank goes by GEBV, then by name; `homes` maps clone to institute."""
    scores = scores.sort_values("clone", ignore_index=True).assign(institute=lambda rows: rows["clone"].map(homes))
    scores["predicted"] = scores["gebv"] + scores["institute"].map(intercepts).fillna(intercepts.mean())
    if not doubt_about(summary):
        scores["rank"] = ranks(scores["gebv"] / np.sqrt(summary["var_genetic"]), trait)
    if trait.classes:
        scores["class"] = classes(scores["predicted"], trait.classes)
    return scores


def ranks(standardised: pd.Series, trait: TraitOptions, digits: int = 9) -> pd.Series:
    """1 is the best. Duplicates tie exactly, and go by their order."""
    return standardised.round(digits).rank(method="first", ascending=trait.direction == "lower")


def classes(predicted: pd.Series, upper_limits: Mapping[str, float]) -> np.ndarray:
    names, limits = zip(*sorted(upper_limits.items(), key=lambda item: item[1]), strict=True)
    return np.array(names)[np.searchsorted(limits[:-1], predicted)]
