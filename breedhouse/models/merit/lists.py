"""From the model's values to the lists that a breeder reads: ranks, classes, duplicates and cautions."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.prediction.ranking import ranked
from breedhouse.prediction.validation.ability import Tested, over_folds
from breedhouse.prediction.validation.replay import MIN_REPLAYED, lower_limit, over_seasons
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import JOINT

UNINFORMED = "Neither it nor any relative has plots of this trait."
NO_VARIANCE = "The clones do not differ in this trait by more than their errors."
ASSUMED = "With one value per clone and no DNA or pedigree, half of each difference is assumed to be genetic."
FEW_MARKERS = "Its DNA has few of this model's markers."
LACKS_LOCUS = "Its DNA lacks a marker with a large effect on this trait, which is inferred from the others."


def ranked_merit(values: pd.DataFrame, trait: TraitOptions) -> pd.DataFrame:
    """One trait's and training set's values, with their ranks and classes."""
    is_known = ~values["doubt"].isin([UNINFORMED, NO_VARIANCE])
    return ranked(values, {"parent_rank": "breeding_value", "variety_rank": "clone_value"}, is_known, trait, digits=5)


def is_informed(rows: pd.DataFrame, rank: str) -> pd.Series:
    """Which rows of `merit` the data say something of. A trait without a direction has no ranks to show it."""
    has_rank = rows[rank].notna()
    cautions = rows["caution"].astype("str").fillna("")
    is_blank = cautions.str.contains(UNINFORMED, regex=False) | cautions.str.contains(NO_VARIANCE, regex=False)
    return has_rank | (~has_rank.groupby(rows["trait"]).transform("any") & ~is_blank)


def recommended_training(estimates: pd.DataFrame) -> str:
    """Of one trait's rows: `joint`, or else the training set with most plots."""
    n_plots = estimates.groupby("training")["n_plots"].sum()
    return JOINT if JOINT in n_plots else str(n_plots.idxmax())


@dataclass(frozen=True)
class CloneFacts:
    """What a list says of a clone, whatever the trait."""

    homes: pd.Series
    """By clone, its main institute."""
    members: Mapping[str, pd.Index]
    """By institute, all of its clones."""
    status: pd.DataFrame
    """By clone, its row of `clone_status`."""


def merit_lists(
    estimates: pd.DataFrame, trait: TraitOptions, evidence: "Evidence", trained_on: Collection[str], facts: CloneFacts
) -> Iterator[pd.DataFrame]:
    """One trait's rows of `merit`, a training set at a time. `trained_on` names the institutes that have its plots."""
    recommended = recommended_training(estimates)
    for training, values in estimates.groupby("training"):
        rows = ranked_merit(values, trait)
        is_own = facts.members.get(training, pd.Index([])).get_indexer(rows["clone"]) >= 0
        rows["institute"] = rows["clone"].map(facts.homes).mask(is_own, training).fillna(training)
        of_validation = pd.Series(None, rows.index, dtype="str")
        of_validation[rows["n_plots"] > 0] = evidence.of_replay(training, "retested")
        rows["fails_validation"] = False
        sources = trained_on if training == JOINT else {training}
        for institute, untested in rows[(rows["n_plots"] == 0) & (rows["doubt"] != UNINFORMED)].groupby("institute"):
            caution, fails = evidence.judge(training, institute, is_trained_on=institute in sources)
            of_validation[untested.index] = caution
            rows.loc[untested.index, "fails_validation"] = fails
        status = facts.status.reindex(rows["clone"]).set_axis(rows.index)
        rows["caution"] = joined(of_validation, rows.pop("doubt"), status["caution"])
        rows[["same_as", "last_season"]] = status[["same_as", "last_season"]]
        yield rows.assign(is_active=status["is_active"].eq(True), is_recommended=training == recommended)


def joined(*cautions: pd.Series) -> pd.Series:
    """Each row's sentences as one text; missing if it has none."""
    text = pd.Series("", cautions[0].index, dtype="str")
    for caution in cautions:
        text += (caution.astype("str") + " ").fillna("")
    return text.str.strip().replace("", None)


class Evidence:
    """What one trait's held-out clones and replayed seasons, of all training sets, say against its values."""

    def __init__(self, held_out: pd.DataFrame, joint: str, replay: pd.DataFrame | None = None) -> None:
        self._replay = replay
        self._held_out = held_out
        self._joint = joint

    def judge(self, training: str, institute: str, *, is_trained_on: bool) -> tuple[str | None, bool]:
        """The caution for an institute's clones without plots, and whether they fail validation.

        `is_trained_on` says whether the training set has plots of that institute. If not, the test is how well the
        other institutes predict that one, or failing that, each other.
        """
        if is_trained_on and (caution := self.of_replay(training, "new")):
            return caution, True
        within = self._ability(training, "kfold", institute) or self._ability(training, "kfold")
        if not is_trained_on:
            scheme = "leave_institute_out"
            across = self._ability(self._joint, scheme, institute) or self._ability(self._joint, scheme)
            if across and across["ci_low"] <= 0:
                return _no_better_than_chance("the clones of an unseen institute", across), True
            if not (within and within["ci_low"] <= 0):
                return None if across else f"The model could not be tested on {institute}'s clones.", False
        if within and within["ci_low"] <= 0:
            return _no_better_than_chance("clones without plots", within), True
        return None, False

    def of_replay(self, training: str, clones: str) -> str | None:
        """The caution for `new` or `retested` clones, where enough of them were predicted no better than chance."""
        if self._replay is None:
            return None
        rows = self._replay[(self._replay["training"] == training) & (self._replay["clones"] == clones)]
        if rows["n_clones"].sum() < MIN_REPLAYED:
            return None
        found = over_seasons(rows)
        if lower_limit(found) > 0:
            return None
        return f"In past seasons, {clones} clones were predicted no better than chance (r = {found['ability']:.2f})."

    @cached_property
    def _tested(self) -> Tested:
        return Tested.of(self._held_out)

    def _ability(self, training: str, scheme: str, institute: str | None = None) -> dict[str, float] | None:
        rows = self._held_out
        chosen = (rows["training"] == training) & (rows["scheme"] == scheme)
        at = np.flatnonzero(chosen & (rows["institute"] == institute) if institute else chosen)
        if not len(at):
            return None
        folds = rows["fold"].take(at).factorize(sort=True)[0]
        found = over_folds([self._tested.only(at[folds == fold]).measures() for fold in np.unique(folds)], scheme)
        return found if found["n_folds"] else None


def _no_better_than_chance(whom: str, found: dict[str, float]) -> str:
    return f"In validation, {whom} were predicted no better than chance (r = {found['predictive_ability']:.2f})."
