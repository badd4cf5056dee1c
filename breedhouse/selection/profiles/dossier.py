"""What a release committee asks of a clone: its trials against the best check, and what was never measured."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from breedhouse.trials.analysis.stage_one import TRIAL

MIN_SHARED = 0.5
"""A check can be a clone's best check if it shares this part of the trials that its most frequent check shares."""
ASKED_OF_CASSAVA = ("yield", "dry matter", "mosaic", "cyanide")
"""A committee asks for these quantities, even where the programme has never measured them."""
KEY = ["trait", "institute", "clone"]


def against_best_check(means: pd.DataFrame, checks: pd.DataFrame, traits: pd.DataFrame) -> pd.DataFrame:
    """The rows of `dossiers`, from those of `trial_means` and `trial_checks`. `traits` has `sign` and `has_zero`.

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
    ).reset_index()
    sign, has_zero = (rows["trait"].map(traits[column]).to_numpy() for column in ("sign", "has_zero"))
    means = means.assign(row=by_clone.ngroup(), analysis=means.groupby([*TRIAL, "trait"]).ngroup())
    entries = ["analysis", "row", "mean"]
    standards = means.merge(checks[[*TRIAL, "clone"]])[entries]
    pairs = means[entries].merge(_best_checks(means, standards, sign))
    pairs = pairs.merge(standards.set_axis(["analysis", "check", "check_mean"], axis=1))
    pairs["difference"] = pairs["mean"] - pairs["check_mean"]
    pairs["is_won"] = sign[pairs["row"]] * pairs["difference"] > 1e-9
    best = pairs.groupby("row").agg(
        check=("check", "first"),
        n_compared=("difference", "size"),
        n_won=("is_won", "sum"),
        check_mean=("check_mean", "mean"),
        difference=("difference", "mean"),
        difference_se=("difference", "sem"),
    )
    best = best.round({"difference": 9, "difference_se": 9})
    percent = 100 * (1 + best["difference"] / best["check_mean"])
    best["percent_of_check"] = percent.where((best["check_mean"] > 0) & (percent >= 0) & has_zero[best.index])
    best["best_check"] = rows["clone"].array.take(best.pop("check"))
    return rows.join(best)


def _best_checks(means: pd.DataFrame, standards: pd.DataFrame, sign: np.ndarray) -> pd.DataFrame:
    """Each `row` with the row of its best `check`. Products of rows × analyses sum over the trials that two share."""

    def table(own: pd.DataFrame, cells: ArrayLike) -> csr_array:
        return csr_array((cells, (own["row"], own["analysis"])), (len(sign), means["analysis"].max() + 1))

    grown, as_check = table(means, np.ones(len(means))), table(standards, np.ones(len(standards))).T
    # The counts are the real part, so that a sum of 0 keeps its place.
    sums = (grown + 1j * table(means, means["mean"])) @ as_check - 1j * (grown @ table(standards, standards["mean"]).T)
    sums = sums.tocoo()
    duels = pd.DataFrame({"row": sums.row, "check": sums.col, "n": sums.data.real})
    duels["margin"] = sign[sums.row] * (sums.data.imag / sums.data.real).round(9)
    duels = duels[(sums.row != sums.col) & (sign[sums.row] != 0)]
    duels = duels[duels["n"] >= MIN_SHARED * duels.groupby("row")["n"].transform("max")]
    worst = duels[duels["margin"] == duels.groupby("row")["margin"].transform("min")]
    return worst.groupby("row", as_index=False)["check"].min()


def asked_of_a_variety(traits: pd.DataFrame, ontology_ids: Collection[str]) -> dict[str, list[str]]:
    """Each quantity that is a goal, with the site's traits that measure it. `traits` has the rows of that table."""
    goals = traits[traits["role"] == "goal"].sort_values("position")
    quantities = goals["quantity"].astype("str").fillna(goals["trait"])
    asked = {str(name): own.tolist() for name, own in goals["trait"].groupby(quantities, sort=False)}
    is_cassava = any(str(name).startswith("CO_334") for name in ontology_ids) or any(
        "cassava" in trait for trait in traits["trait"]
    )
    return ({quantity: [] for quantity in ASKED_OF_CASSAVA} if is_cassava else {}) | asked
