"""Which of an institute's clones are checks."""

from collections.abc import Collection

import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL

MIN_TRIALS = 4
IN_TRIALS = 0.9
IN_BLOCKS = 0.75
BEFORE_ITS_MARK = 0.6
MAX_CHECKS = 0.15
"""If more than this share of the clones look like checks, the trials simply repeat their entries."""


def find_checks(plots: pd.DataFrame, named: Collection[str] = ()) -> pd.DataFrame:
    """`clone` and `reason`, from a row per plot. The layout is asked only if no sheet or setting names a check."""
    reasons = dict.fromkeys(plots.loc[plots["is_check"].eq(True).fillna(False), "clone"], "marked")
    reasons |= dict.fromkeys(plots.loc[plots["clone"].isin(named), "clone"], "settings")
    if not reasons and len(plots):
        plots = plots.assign(number=plots.groupby(TRIAL, dropna=False).ngroup())
        reasons = dict.fromkeys(_in_most_blocks(plots), "in most blocks")
        reasons |= dict.fromkeys(_in_most_trials(plots), "in most trials")
    return pd.DataFrame(sorted(reasons.items()), columns=["clone", "reason"])


def serves_as_check(means: pd.DataFrame, checks: pd.DataFrame, first_marked: pd.Series) -> pd.Series:
    """For each row of `TRIAL` and `clone`. `checks` is from `find_checks`, and `first_marked` gives seasons.

    A good clone may become a check, and was an entry until then. But older sheets often mark nothing, so a clone also
    counts before its first mark if it grew in most trials of those earlier seasons.
    """
    trials = means[[*TRIAL, "clone"]].drop_duplicates()
    seasons = trials.drop_duplicates(TRIAL)["season"]
    serves = means["clone"].isin(checks["clone"])
    for clone in checks.loc[checks["reason"] == "marked", "clone"]:
        since = first_marked[clone]
        n_grown = ((trials["clone"] == clone) & (trials["season"] < since)).sum()
        if n_grown < BEFORE_ITS_MARK * (seasons < since).sum():
            serves &= (means["clone"] != clone) | (means["season"] >= since)
    return serves


def _in_most_blocks(plots: pd.DataFrame) -> pd.Series:
    """Of an augmented trial, with three plots or more."""
    plots = plots.assign(block=plots.groupby(["number", "rep", "block"], dropna=False).ngroup())
    clones = plots.groupby(["number", "clone"], as_index=False)["block"].agg(["size", "nunique"])
    n_blocks = clones["number"].map(plots.groupby("number")["block"].nunique())
    is_augmented = (clones["size"] == 1).groupby(clones["number"]).transform("mean") > 0.5
    return clones.loc[is_augmented & (clones["size"] >= 3) & (clones["nunique"] >= IN_BLOCKS * n_blocks), "clone"]


def _in_most_trials(plots: pd.DataFrame) -> pd.Index:
    n_trials, grown = plots["number"].nunique(), plots.groupby("clone")["number"].nunique()
    found = grown.index[grown >= IN_TRIALS * n_trials]
    return found if n_trials >= MIN_TRIALS and len(found) <= MAX_CHECKS * len(grown) else found[:0]
