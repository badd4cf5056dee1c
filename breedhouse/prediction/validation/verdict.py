"""Cross-validation in a few sentences."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from breedhouse.prediction.validation.ability import correlation

GRADES = {0.5: "well enough to select on", 0.3: "well enough to discard the worst", -1.0: "only weakly"}
"""The least predictive ability for each wording."""


def verdict(summary: pd.DataFrame, predictions: pd.DataFrame) -> str:
    """From one trait's and one kind's `kfold` rows of `cv_institutes` and `cv_predictions`.

    An institute is judged by its own model where it has one: to pick the better of two would flatter it.
    """
    summary = summary.dropna(subset="predictive_ability")
    if summary.empty:
        return "This trait could not be cross-validated. It is not known how well clones without plots are predicted."
    is_own = summary["training"] == summary["institute"]
    judged = pd.concat([summary[is_own], summary[~is_own]]).drop_duplicates("institute").sort_values("institute")
    grades = [
        f"Clones without plots are ranked {_grade(row.predictive_ability, row.ci_low)} at {row.institute} "
        f"(r = {row.predictive_ability:.2f}, 95 % interval {row.ci_low:.2f} to {row.ci_high:.2f})."
        for row in judged.itertuples()
    ]
    changes: dict[str, list[str]] = {}
    for institute, own in predictions.groupby("institute"):
        if own["training"].nunique() == 2:
            changes.setdefault(_change_from_pooling(own), []).append(institute)
    pooling = [f"Using the data of all institutes {change} {' and '.join(names)}." for change, names in changes.items()]
    return " ".join([*grades, *pooling])


def _grade(ability: float, ci_low: float) -> str:
    return "no better than chance" if ci_low <= 0 else next(text for least, text in GRADES.items() if ability >= least)


def _change_from_pooling(predictions: pd.DataFrame) -> str:
    """A paired t-test over the folds, which are the same at home and in the joint training set.

    Folds share most of their training clones, which the variance allows for as in Nadeau and Bengio (2003).
    """
    is_own = predictions["training"] == predictions["institute"]
    both = predictions[is_own].merge(predictions.loc[~is_own, ["clone", "gebv"]], on="clone", suffixes=("", "_joint"))
    abilities = [
        [correlation(fold[column].to_numpy(), fold["phenotype"].to_numpy()) for column in ("gebv", "gebv_joint")]
        for _, fold in both.groupby("fold")
    ]
    gains = np.diff(np.nan_to_num(abilities).reshape(-1, 2))
    k = len(gains)
    if k > 1 and abs(gains.mean()) > stdtrit(k - 1, 0.975) * gains.std(ddof=1) * np.sqrt(1 / k + 1 / (k - 1)):
        return f"{'raises' if gains.mean() > 0 else 'lowers'} r by {abs(gains.mean()):.2f} for"
    return "makes no clear difference for"
