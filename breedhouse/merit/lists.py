"""From the model's values to the lists that a breeder reads: ranks, classes, duplicates and cautions."""

import numpy as np
import pandas as pd

from breedhouse.prediction.scoring import classes, ranks
from breedhouse.trials.options import TraitOptions
from breedhouse.validation.ability import ability, over_folds
from breedhouse.validation.folds import genotypes_of

UNINFORMED = "No record says anything of it: it has no plots of this trait, and no relative that has."
NO_VARIANCE = "The clones do not differ in this trait by more than their errors."
ASSUMED = "One value a clone, without DNA or a pedigree: half of each difference is taken to be genetic."
FEW_MARKERS = "Its DNA has few of this model's markers."
LACKS_LOCUS = "Its DNA lacks a marker with a large effect on this trait, which is inferred from the others."
MAX_NAMED = 20


def ranked(values: pd.DataFrame, trait: TraitOptions) -> pd.DataFrame:
    """One trait's and training set's values, with their ranks and classes."""
    values = values.sort_values("clone", ignore_index=True)
    known = values[~values["doubt"].isin([UNINFORMED, NO_VARIANCE])]
    for rank, value in (("parent_rank", "breeding_value"), ("variety_rank", "clone_value")):
        values[rank] = ranks(known[value] / (known[value].abs().max() or np.nan), trait, digits=5)
    if trait.classes:
        values["class"] = pd.Series(classes(known["predicted"], trait.classes), known.index, dtype="str")
    return values


def same_as(duplicates: pd.DataFrame) -> pd.Series:
    """By clone, the others that a chain of duplicate pairs joins to it."""
    clones = pd.Series(sorted({*duplicates["clone_a"], *duplicates["clone_b"]}), dtype="str")
    names = {}
    for _, group in clones.groupby(genotypes_of(clones, duplicates)):
        first = list(group[: MAX_NAMED + 1])
        for clone in group:
            others = [other for other in first if other != clone][:MAX_NAMED]
            names[clone] = ", ".join(others if len(group) <= MAX_NAMED + 1 else [*others, "…"])
    return pd.Series(names, dtype="str")


def joined(*cautions: pd.Series) -> pd.Series:
    """Each row's sentences as one text; missing if it has none."""
    text = pd.Series("", cautions[0].index, dtype="str")
    for caution in cautions:
        text += (caution.astype("str") + " ").fillna("")
    return text.str.strip().replace("", None)


class Evidence:
    """What one trait's held-out clones, of all training sets, say of values that rest on no plots."""

    def __init__(self, held_out: pd.DataFrame, joint: str) -> None:
        self._held_out = held_out
        self._joint = joint

    def judge(self, training: str, institute: str, *, is_trained_on: bool) -> tuple[str | None, bool]:
        """The caution for an institute's clones without plots, and whether they fail validation.

        `is_trained_on` says whether the training set has plots of that institute. If not, the test is how well the
        other institutes foretell that one, or failing that, each other.
        """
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

    def _ability(self, training: str, scheme: str, institute: str | None = None) -> dict[str, float] | None:
        rows = self._held_out[(self._held_out["training"] == training) & (self._held_out["scheme"] == scheme)]
        if institute:
            rows = rows[rows["institute"] == institute]
        if rows.empty:
            return None
        found = over_folds([ability(tested) for _, tested in rows.groupby("fold")])
        return found if found["n_folds"] else None


def _no_better_than_chance(whom: str, found: dict[str, float]) -> str:
    return f"In validation, {whom} were foretold no better than by chance (r = {found['predictive_ability']:.2f})."
