"""Which entries of each trial are its checks."""

from collections.abc import Collection

import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns

MIN_MARKED = 2
OF_ALL_TRIALS = 0.25
OF_OWN_TRIALS = 0.9
"""A usual check is marked in so many trials, and in these shares of all trials that mark checks and of its own."""


def trial_checks(plots: pd.DataFrame, known: Collection[str]) -> pd.DataFrame:
    """`TRIAL`, clone and is_marked, from one institute's plots with `is_check`.

    A trial's checks are those that its sheet marks. If it marks none, they are the usual checks among its entries: the
    `known` ones, and those that other sheets nearly always mark. A good clone that was once borrowed as a check is not.
    Nor is a clone with a single plot in an augmented trial.
    """
    plots = with_trial_columns(plots).assign(is_marked=plots["is_check"].eq(True).fillna(False).astype(bool))
    entries = plots.groupby([*TRIAL, "clone"], as_index=False).agg(
        is_marked=("is_marked", "any"), n_plots=("clone", "size")
    )
    has_marks = entries.groupby(TRIAL)["is_marked"].transform("any").astype(bool)
    marks = entries[has_marks].groupby("clone")["is_marked"].agg(["sum", "mean"])
    least = max(MIN_MARKED, OF_ALL_TRIALS * entries[has_marks].groupby(TRIAL).ngroups)
    usual = {*known, *marks.index[(marks["sum"] >= least) & (marks["mean"] >= OF_OWN_TRIALS)]}
    is_usual = ~has_marks & entries["clone"].isin(usual)
    by_trial = entries.assign(of_checks=entries["n_plots"].where(is_usual)).groupby(TRIAL)
    is_augmented = (by_trial["n_plots"].transform("median") == 1) & (by_trial["of_checks"].transform("max") >= 3)
    is_check = entries["is_marked"] | (is_usual & ~(is_augmented & (entries["n_plots"] == 1)))
    return entries[is_check].drop(columns="n_plots")
