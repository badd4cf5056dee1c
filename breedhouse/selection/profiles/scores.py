"""The probability that a clone truly meets each line of a product profile."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from breedhouse.selection.profiles.options import Target

SURE = 0.8
"""A clone meets a target, or fails it, with at least this probability. Between the two it is `unsure`."""
VERDICTS = ("meets", "unsure", "unknown", "fails")
"""From the best to the worst."""


def best_check(values: pd.DataFrame, checks: list[str], target: Target) -> str | None:
    """Of the checks that have plots of the trait. `values` has `predicted` and `n_plots` by clone."""
    measured = values.loc[values.index.isin(checks) & (values["n_plots"] > 0), "predicted"]
    return str((target.sign * measured).idxmax()) if len(measured) else None


def line_scores(values: pd.DataFrame, target: Target, check: str | None, covariance: pd.Series) -> pd.DataFrame:
    """By clone: target, predicted, percent_of_check, p_meets and verdict.

    `values` has `predicted`, `clone_pev` and `n_plots` by clone. Given the data, a clone's true value g is normal
    around `predicted`, with the variance `clone_pev`. A target of a share f of the check c is met if g − f·g_c is on
    the right side of 0, and that has the variance PEV + f²·PEV_c − 2f·C. `covariance` has C, the covariance of a
    clone's error with the check's; it is 0 for the clones that it lacks. A clone without plots is `unknown`.
    """
    predicted, variance = values["predicted"].astype(float), values["clone_pev"].astype(float)
    of_check = predicted[check] if check is not None and predicted[check] > 0 else np.nan
    bound = target.number
    if target.is_percent:
        share = target.number / 100
        bound = share * of_check
        if check is not None:
            shared = covariance.reindex(values.index, fill_value=0.0).mask(values.index == check, variance[check])
            variance = (variance + share**2 * variance[check] - 2 * share * shared).clip(lower=0)
    margin = target.sign * (predicted - bound)
    is_known = (values["n_plots"] > 0) & margin.notna()
    p_meets = ndtr(margin / np.sqrt(variance).where(variance > 0)).mask(variance == 0, (margin >= 0) * 1.0)
    verdict = np.select([~is_known, p_meets >= SURE, p_meets <= 1 - SURE], ["unknown", "meets", "fails"], "unsure")
    columns = {"target": bound, "predicted": predicted, "percent_of_check": 100 * predicted / of_check}
    return pd.DataFrame(columns | {"p_meets": p_meets.where(is_known), "verdict": verdict})


def overall_verdicts(scores: pd.DataFrame) -> pd.Series:
    """By clone, its worst verdict on the essential lines; on all lines, if the profile has no essential one."""
    counting = scores[scores["is_essential"]] if scores["is_essential"].any() else scores
    worst = counting["verdict"].map(VERDICTS.index).groupby(counting["clone"]).max()
    return worst.map(VERDICTS.__getitem__)
