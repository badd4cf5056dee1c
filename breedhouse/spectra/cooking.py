"""One model of the cooking time, from which every cooking class follows.

A regression predicts the time m. A plot is called cooked by minute t if m ≤ cut_t, and the chance of that is
expit(α_t − β·m): the proportional-odds model (McCullagh 1980). Cuts and intercepts rise with t, so no class can
contradict another.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

OPEN_END = 1.25
"""Where no plot has a time beyond a limit, a plot beyond it counts as this many times the limit."""
MIN_ON_EACH_SIDE = 3
FAR = 1e6


def class_limits(target: str, classes: Sequence[str]) -> list[int]:
    """The minutes that divide a cooking target's classes, which are in order. Empty for any other target."""
    if found := re.fullmatch(r"cooked_([0-9]+)", target):
        return [int(found[1])]
    if re.fullmatch(r"cooking_[0-9]+_classes", target):
        return [int(name.split()[1]) for name in classes[:-1]]
    return []


@dataclass(frozen=True)
class Times:
    """What is known of each plot's cooking time: it is over `low` minutes, and at most `high`."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, references: pd.DataFrame) -> "Times":
        """From rows of `nirs_references`."""
        exact, low, high = references.reindex(columns=["value", "over_minutes", "by_minutes"]).to_numpy(float).T
        return cls(np.fmax(exact - 1e-6, low), np.nan_to_num(np.fmin(exact, high), nan=np.inf))

    def minutes(self) -> np.ndarray:
        """A number for each plot. One with only a range gets the mean of the better-known plots in that range."""
        minutes = np.where(self.high - self.low < 1e-3, self.high, np.nan)
        ranges = set(zip(self.low[np.isnan(minutes)], self.high[np.isnan(minutes)], strict=True))
        for low, high in sorted(ranges, key=lambda ends: (ends[1] - ends[0], -ends[0])):
            inside = minutes[(minutes > low) & (minutes <= high)]
            middle = low * OPEN_END if np.isinf(high) else (low + high) / 2 if low else high / OPEN_END
            minutes[(self.low == low) & (self.high == high)] = inside.mean() if len(inside) else middle
        return minutes

    def cuts(self, predicted: np.ndarray, limits: Sequence[int], *, balanced: bool) -> pd.Series:
        """By limit, the longest predicted time that is called cooked. Plots whose prediction is NaN do not count.

        If `balanced`, a cut lies halfway between the mean predictions for cooked and for uncooked plots, which treats
        both as equally common. Otherwise it is the limit itself.
        """
        cuts = pd.Series(limits, limits, float)
        for limit in limits if balanced else ():
            sides = [predicted[side & ~np.isnan(predicted)] for side in (self.high <= limit, self.low >= limit)]
            is_known = min(map(len, sides)) >= MIN_ON_EACH_SIDE
            cuts[limit] = (sides[0].mean() + sides[1].mean()) / 2 if is_known else -FAR
        return cuts.cummax()

    def odds(self, predicted: np.ndarray, limits: Sequence[int]) -> pd.DataFrame:
        """By limit, the intercept and the slope of the log odds of being cooked, on the predicted time."""
        from sklearn.linear_model import LogisticRegression  # Late: it is slow to import.

        is_cooked, is_hard = self.high[:, None] <= limits, self.low[:, None] >= limits
        plot, limit = np.nonzero(is_cooked | is_hard)
        centre, spread = predicted.mean(), predicted.std() or 1.0
        intercepts, slope = logit((is_cooked.sum(axis=0) + 0.5) / ((is_cooked | is_hard).sum(axis=0) + 1)), 0.0
        if is_cooked.any() and is_hard.any():
            x = np.column_stack([np.eye(len(limits))[limit], (predicted[plot] - centre) / spread])
            fit = LogisticRegression(fit_intercept=False, max_iter=1000)
            [terms] = fit.fit(x, is_cooked[plot, limit], sample_weight=np.full(len(x), 10.0)).coef_
            if terms[-1] < 0:  # Otherwise the predictions say nothing, and every plot gets the classes' shares.
                intercepts, slope = terms[:-1], terms[-1] / spread
        return pd.DataFrame({"intercept": np.maximum.accumulate(intercepts) - slope * centre, "slope": slope}, limits)


def class_responses(predicted: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Plots × classes: how far a predicted time lies inside each class, on about the scale of a classifier's votes."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    return 0.5 + np.minimum(edges[1:] - predicted[:, None], predicted[:, None] - edges[:-1]) / 60
