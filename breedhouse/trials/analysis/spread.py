"""How widely the clones' means spread in each trial, and which trials are plainly in another unit."""

from typing import NamedTuple

import numpy as np
import pandas as pd

ROUNDING = 1e-10
"""Of the largest value."""
CLIP = 5.0
"""In robust SDs. A value further from its trial's median counts as this far in the trial's SD."""
OTHER_UNIT = 6.0
"""A trial is in another unit if both its level and its spread are this many times the usual. A poor field has low
values too, so below the usual it takes the square of this."""


class Spreads(NamedTuple):
    """Each has a value per trial."""

    centre: np.ndarray
    sd: np.ndarray
    unit: np.ndarray
    """1, or for a trial in another unit, how many times the usual unit its numbers are."""


def varies_in_trial(y: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """Per value, whether those of its trial differ by more than rounding, at the size of all the values."""
    highest, lowest = (np.full(trial.max(initial=0) + 1, start) for start in (-np.inf, np.inf))
    np.fmax.at(highest, trial, y)
    np.fmin.at(lowest, trial, y)
    return (highest - lowest)[trial] > ROUNDING * np.abs(y).max(initial=0)


def without_far_values(y: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """Each value, moved to within `CLIP` of its trial's median. A small trial, or one of mostly equal values, stays."""
    median = pd.Series(y).groupby(trial).transform("median").to_numpy()
    robust = 1.4826 * pd.Series(np.abs(y - median)).groupby(trial).transform("median").to_numpy()
    has_spread = (robust > ROUNDING * np.abs(y).max(initial=0)) & (np.bincount(trial)[trial] >= 8)
    limit = np.where(has_spread, CLIP * robust, np.inf)
    return y.clip(median - limit, median + limit)


def trial_spreads(y: np.ndarray, trial: np.ndarray, *, clips: bool = True) -> Spreads:
    """`trial` numbers the trials from 0 without gaps."""
    counts = np.bincount(trial)
    median = pd.Series(y).groupby(trial).median().to_numpy()
    deviations = (without_far_values(y, trial) if clips else y) - median[trial]
    shift = np.bincount(trial, deviations) / counts
    sd = np.sqrt(np.bincount(trial, (deviations - shift[trial]) ** 2) / np.maximum(counts - 1, 1))
    size = np.hypot(median + shift, sd)
    of_size, of_sd = (own / np.quantile(own, 0.5, method="lower") for own in (size, sd))
    is_odd = (np.minimum(of_size, of_sd) > OTHER_UNIT) | (np.maximum(of_size, of_sd) < 1 / OTHER_UNIT**2)
    is_odd &= (sd > 0) & np.isfinite(of_size)
    return Spreads(median + shift, sd, np.where(is_odd, of_size, 1.0))
