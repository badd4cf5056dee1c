"""What a release committee asks of a clone: its trials against the best check, and what was never measured."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL

MIN_SHARED = 0.5
"""A check can be a clone's best check if it shares this part of the trials that its most frequent check shares."""
ASKED_OF_CASSAVA = ("yield", "dry matter", "mosaic", "cyanide")
"""A committee asks for these quantities, even where the programme has never measured them."""
KEY = ["institute", "clone"]


def against_best_check(means: pd.DataFrame, checks: pd.DataFrame, sign: int, *, has_zero: bool) -> pd.DataFrame:
    """One trait's rows of `dossiers`, from its `trial_means` and the rows of `trial_checks`.

    A clone is compared with each check over the trials that have both. Its best check is the one that it does worst
    against: one variety for all trials, since the highest check of each trial is also the luckiest. `sign` is −1 where
    lower is better, and 0 where that is not known: then there is no best check. A percentage is the ratio of the two
    means, and needs a scale that `has_zero`, which scores and logarithms have not.
    """
    by_clone = means.groupby(KEY)
    rows = by_clone.agg(
        n_trials=("mean", "size"),
        n_seasons=("season", "nunique"),
        n_locations=("location", "nunique"),
        mean=("mean", "mean"),
    )
    standards = means.merge(checks[[*TRIAL, "clone"]])[[*TRIAL, "clone", "mean"]]
    pairs = means.merge(standards.rename(columns={"clone": "best_check", "mean": "check_mean"}))
    pairs = pairs[(pairs["clone"] != pairs["best_check"]) & (sign != 0)]
    pairs = pairs.assign(difference=pairs["mean"] - pairs["check_mean"])
    pairs["is_won"] = sign * pairs["difference"] > 1e-9
    duels = pairs.groupby([*KEY, "best_check"], as_index=False).agg(
        n_compared=("difference", "size"),
        n_won=("is_won", "sum"),
        check_mean=("check_mean", "mean"),
        difference=("difference", "mean"),
        difference_se=("difference", "sem"),
    )
    duels = duels.round({"difference": 9, "difference_se": 9})
    duels = duels[duels["n_compared"] >= MIN_SHARED * duels.groupby(KEY)["n_compared"].transform("max")]
    best = duels.iloc[np.argsort(sign * duels["difference"], kind="stable")].drop_duplicates(KEY)
    percent = 100 * (1 + best["difference"] / best["check_mean"])
    best = best.assign(percent_of_check=percent.where((best["check_mean"] > 0) & (percent >= 0) & has_zero))
    return rows.join(best.set_index(KEY)).reset_index()


def asked_of_a_variety(traits: pd.DataFrame, ontology_ids: Collection[str]) -> dict[str, list[str]]:
    """Each quantity that is a goal, with the site's traits that measure it. `traits` has the rows of that table."""
    goals = traits[traits["role"] == "goal"].sort_values("position")
    quantities = goals["quantity"].astype("str").fillna(goals["trait"])
    asked = {str(name): own.tolist() for name, own in goals["trait"].groupby(quantities, sort=False)}
    is_cassava = any(str(name).startswith("CO_334") for name in ontology_ids) or any(
        "cassava" in trait for trait in traits["trait"]
    )
    return ({quantity: [] for quantity in ASKED_OF_CASSAVA} if is_cassava else {}) | asked
