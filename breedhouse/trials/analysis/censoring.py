"""Values of which only a bound is known, such as roots that were still hard when the cooking test ended.

The true value is taken to be trial + clone + e, all normal. Each bound is replaced by the value that is expected beyond
it, given the clone's other plots (Tobin 1958, Econometrica 26:24). The variances are found by EM, and the clones'
posteriors by expectation propagation (Minka 2001, Proc UAI 17:362).
"""

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from breedhouse.trials.cleaning.labels import bounds_of

ROUNDS = 60


def with_expected_values(observations: pd.DataFrame) -> pd.DataFrame:
    """Gives each plot with a bound as its `label` a `value`, and adds `unknown_variance`, which is 0 for the others."""
    value, variance = observations["value"].to_numpy(float, copy=True), np.zeros(len(observations))
    if "label" in observations and (is_text := np.isnan(value)).any():
        with_text = observations["trait"].isin(observations["trait"][is_text].unique()).to_numpy()
        rows = observations.assign(at=np.arange(len(value)))[with_text]
        for _, own in rows.groupby(["institute", "trait"], observed=True):
            side, limit = _bounds(own)
            is_known = ~np.isnan(limit)
            if side[is_known].any() and len(np.unique(limit[side == 0])) > 1:
                own, side, limit = own[is_known], side[is_known], limit[is_known]
                trial = own.groupby(list(own.columns.intersection(["season", "trial", "location"])), dropna=False)
                found = expected_beyond(limit, side, trial.ngroup().to_numpy(), own["clone"].factorize()[0])
                value[own["at"]], variance[own["at"]] = found
    return observations.assign(value=value, unknown_variance=variance)


def _bounds(plots: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Per plot of one trait: +1 for at least, −1 for at most or 0 for a number; and the bound or the number.

    Roots that never cooked outlasted the longest time of their season.
    """
    side, limit = bounds_of(plots["trait"], plots["label"].where(plots["value"].isna()))
    longest = plots.groupby("season")["value"].transform("max").fillna(plots["value"].max())
    # In a column of 0 and 1, `uncooked` is an answer and no time.
    return side, np.where(side == 0, plots["value"], np.where(np.isnan(limit), longest.where(longest > 1), limit))


def expected_beyond(
    limit: np.ndarray, side: np.ndarray, trial: np.ndarray, clone: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each plot's expected value and its variance. Trials and clones are numbered from 0 without gaps."""
    total = limit.var()
    var_clone = var_error = total / 2
    level, n_plots = np.full(trial.max() + 1, limit.mean()), np.bincount(trial)
    # What each plot says of its clone, as a normal likelihood: its precision, and that times its mean.
    precision, weighted = np.zeros((2, len(limit)))
    for _ in range(ROUNDS):
        of_others = 1 / (1 / var_clone + np.bincount(clone, precision)[clone] - precision)
        from_others = of_others * (np.bincount(clone, weighted)[clone] - weighted)
        centre, spread = level[trial] + from_others, of_others + var_error
        z = side * (centre - limit) / np.sqrt(spread)
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        expected = np.where(side == 0, limit, centre + side * np.sqrt(spread) * hazard)
        variance = np.abs(side) * spread * (1 - hazard * (z + hazard)).clip(0, 1)

        slope, curvature = (expected - centre) / spread, (spread - variance) / spread**2
        clone_mean, clone_variance = from_others + of_others * slope, of_others * (1 - of_others * curvature)
        precision += (1 / clone_variance - 1 / of_others - precision) / 2
        weighted += (clone_mean / clone_variance - from_others / of_others - weighted) / 2
        # A trial in which no plot has a number would move without end, so each is drawn a little to the common mean.
        pull = var_error / total
        level = (np.bincount(trial, level[trial] + var_error * slope) + pull * level.mean()) / (n_plots + pull)
        var_error = max(var_error + var_error**2 * np.mean(slope**2 - curvature), 0.01 * total)
        var_clone = np.mean(np.bincount(clone, clone_mean**2 + clone_variance) / np.bincount(clone))
    return expected, variance
