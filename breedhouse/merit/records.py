"""What merit is fitted to: each clone's adjusted mean in each trial."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.model import renumbered
from breedhouse.trials.analysis.stage_one import TRIAL

MIN_CLONES = 5
COLUMNS = (*TRIAL, "trait", "clone", "n_plots", "mean", "variance")
"""Of a table of means. `variance` is NaN where a trial has no replicates."""


@dataclass(frozen=True, eq=False)
class Records:
    """One trait. Each array has a value per record."""

    y: np.ndarray
    clone: np.ndarray
    trial: np.ndarray
    """A number that is the same for every trait."""
    known: np.ndarray
    """The error variance from stage one; all 0 where no trial has one."""
    n_plots: np.ndarray
    is_adjusted: bool = False
    """True if the trials' effects have been taken from `y`, so that one mean serves for all."""

    def where(self, kept: np.ndarray) -> "Records":
        arrays = self.y[kept], self.clone[kept], self.trial[kept], self.known[kept], self.n_plots[kept]
        return Records(*arrays, self.is_adjusted)

    @property
    def fixed(self) -> np.ndarray:
        """Each record's level of the fixed factor, from 0 without gaps."""
        return np.zeros(len(self.y), int) if self.is_adjusted else renumbered(self.trial)

    @cached_property
    def clones(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.clone))

    @property
    def is_replicated(self) -> bool:
        """Whether anything but the relationships tells of the error."""
        return bool(self.known.any()) or self.has_repeated_clones

    @property
    def has_repeated_clones(self) -> bool:
        return len(self.clones) < len(self.clone)

    @cached_property
    def spread(self) -> float:
        """The variance within trials; 0 if they hold no comparison."""
        if not len(self.y):
            return 0.0
        trial = renumbered(self.trial)
        freedom = len(self.y) - trial.max() - 1
        deviations = self.y - (np.bincount(trial, self.y) / np.bincount(trial))[trial]
        varies = freedom and np.abs(deviations).max() > 1e-12 * np.abs(self.y).max()
        return float(deviations @ deviations / freedom) if varies else 0.0


def records_of(means: pd.DataFrame, clones: pd.Index) -> Records:
    """From one trait's means, which have their trial's `number`.

    Where only some trials have an error variance, the others take the largest that is usual. A trial in which every
    clone has the same value says nothing, and is left out.
    """
    if means["mean"].nunique() == 1:
        raise NotEnoughDataError("Every plot has the same value.")
    by_trial = means.groupby("number")["mean"]
    means = means[by_trial.transform("max") > by_trial.transform("min")]
    if (count := means["clone"].nunique()) < MIN_CLONES:
        raise NotEnoughDataError(f"Only {count} clones differ from others in their trial; {MIN_CLONES} are needed.")
    known = means["variance"].fillna(means["variance"].quantile(0.9)).fillna(0)
    return Records(
        means["mean"].to_numpy(float),
        clones.get_indexer(means["clone"]),
        means["number"].to_numpy(),
        known.to_numpy(float),
        means["n_plots"].to_numpy(),
    )
