"""One trait's records for merit: each clone's adjusted mean in each trial, with what is known of the trial."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.model import renumbered
from breedhouse.prediction.records import Records
from breedhouse.trials.analysis.spread import Spreads, trial_spreads, varies_in_trial
from breedhouse.trials.analysis.stage_one import TRIAL

MIN_CLONES = 5
MIN_PAIRS = 30
"""An interaction is in the model if so many records repeat a clone at one of its levels, and so many do not."""
ERROR_SHARE_SD = 0.4
"""Between trials of one kind, of the logarithm of the error's share in the variance of the means."""


@dataclass(frozen=True, eq=False)
class TraitData:
    records: Records
    """Its `level` is a row of `trials`."""
    trials: pd.DataFrame
    """Of the whole training set, with the numbers `at_institute`, `at_location` and `in_season`."""
    has_true_extremes: bool = False
    """True for a score or a skewed count, where a far value is as a rule the disease and no mistake."""

    INTERACTIONS: ClassVar = {"clone_location": "at_location", "clone_season": "in_season"}

    def levels_of(self, interaction: str) -> np.ndarray:
        """Per record."""
        return self.trials[self.INTERACTIONS[interaction]].to_numpy()[self.records.level]

    def where(self, kept: np.ndarray) -> "TraitData":
        """Also without any trial in which all clones then have the same value, since it says nothing."""
        records = self.records.where(kept)
        records = records.where(varies_in_trial(records.y, records.level))
        if (count := len(records.clones)) < MIN_CLONES:
            raise NotEnoughDataError(f"Only {count} clones differ from others in their trial; {MIN_CLONES} are needed.")
        return TraitData(records, self.trials, self.has_true_extremes)

    @cached_property
    def trial(self) -> np.ndarray:
        """Per record, from 0 without gaps."""
        return self.records.fixed

    @cached_property
    def levels(self) -> np.ndarray:
        """Each `trial`'s row of `trials`."""
        return np.unique(self.records.level)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.trial)

    @cached_property
    def spreads(self) -> Spreads:
        return trial_spreads(self.records.y, self.trial, clips=not self.has_true_extremes)

    @cached_property
    def known(self) -> np.ndarray:
        """Per record, its error variance from stage one, moderated (Smyth 2004).

        A trial's error may rest on a few plots of checks, or be borrowed from trials with another spread. So its share
        in the variance of the trial's means is shrunk towards that of its kind of trial, by its degrees of freedom.
        """
        known, stratum = self.records.known_error, self.stratum
        usual = np.bincount(self.trial, known) / self.counts
        share = np.log(np.where(usual > 0, usual, 1) / self.spreads.sd**2)
        sampling = 2 / np.maximum(np.bincount(self.trial, self.records.plot_counts - 1), 1e-3)
        of_spread = 2 / np.maximum(self.counts - 1, 1)
        weights = 1 / (sampling + of_spread + ERROR_SHARE_SD**2)
        common = (np.bincount(stratum, weights * share) / np.bincount(stratum, weights))[stratum]
        moderated = share + (common - share) * sampling * weights
        moderated = np.minimum(moderated, 3 * np.sqrt(of_spread))
        return known * np.exp(moderated - share)[self.trial]

    @cached_property
    def stratum(self) -> np.ndarray:
        """Per trial, its kind: its institute, and whether a clone has one plot there, two, or more."""
        n_plots = np.bincount(self.trial, np.minimum(self.records.plot_counts, 3)) / self.counts
        has_error = np.bincount(self.trial, self.records.known_error) > 0
        institute = self.trials["at_institute"].to_numpy()[self.levels]
        return renumbered(4 * institute + np.rint(n_plots).clip(1).astype(int) * has_error)

    @cached_property
    def interactions(self) -> dict[str, np.ndarray]:
        """The level of each record, for those that the records can tell from the clone and from clone × trial."""
        found = {}
        clone, n_clones = self.records.clone, len(self.records.clones)
        for name in self.INTERACTIONS:
            levels = self.levels_of(name)
            n_cells = len(np.unique(levels * (clone.max() + 1) + clone))
            if min(len(clone) - n_cells, n_cells - n_clones) >= MIN_PAIRS:
                found[name] = levels
        return found


def numbered_means(means: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials as `TraitData` needs them, and the means with their trial's `number`.

    A trial without a location shares none with another.
    """
    means = means.assign(number=means.groupby(TRIAL, dropna=False).ngroup())
    trials = means.drop_duplicates("number").sort_values("number", ignore_index=True)[TRIAL]
    location = trials["location"].str.casefold().factorize()[0]
    trials["at_institute"] = trials["institute"].factorize()[0]
    trials["at_location"] = np.where(trials["location"] == "", len(trials) + trials.index, location)
    trials["in_season"] = trials.groupby(["institute", "season"]).ngroup()
    return trials, means


def trait_data(means: pd.DataFrame, trials: pd.DataFrame, clones: pd.Index, *, has_true_extremes: bool) -> TraitData:
    """From one trait's `numbered_means`."""
    records = Records(
        means["mean"].to_numpy(float),
        clones.get_indexer(means["clone"]),
        means["number"].to_numpy(),
        means["variance"].fillna(0).to_numpy(float),
        means["n_plots"].to_numpy(),
    )
    return TraitData(records, trials, has_true_extremes)
