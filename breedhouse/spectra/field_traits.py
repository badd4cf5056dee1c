"""Which traits of the trials a plot's spectrum predicts, in trials that the calibration has not seen.

Spectra and values are centred within each trial, since only differences between clones matter and a whole trial's
spectra shift with its day and its field. Ridge regression on the bands then equals a model with the spectra as a kernel
(Rincent et al. 2018). A plot is predicted without its trial and without its clone, so its prediction holds nothing of
the clone's own records, and can enter `merit` as a secondary trait.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.spectra.placing import SAMPLE
from breedhouse.spectra.pretreat import Treated, snv
from breedhouse.spectra.ridge import STEPS, ridge_responses
from breedhouse.spectra.scanned import Scanned
from breedhouse.spectra.splits import Splits
from breedhouse.spectra.validation import Pair

TRIAL = SAMPLE[:-1]
MAX_BANDS = 250
"""Beyond this, neighbouring bands are averaged."""
MIN_IN_TRIAL, MIN_CLONES = 5, 30
TRIAL_FOLDS, CLONE_FOLDS = 8, 5
USUAL_COMPONENTS, MAX_UNUSUAL = 10, 0.15
MIN_ERRORS = 3
"""Standard errors by which the correlation must exceed 0. Many traits are tried, each at its best penalty."""


@dataclass(frozen=True)
class TraitFromSpectra:
    plots: pd.DataFrame
    """`SAMPLE`, clone and `predicted_value`, in SDs of a trial's means."""
    n_trials: int
    n_clones: int
    correlation: float
    """Within trials, of each clone's mean prediction and its adjusted mean."""

    @property
    def helps(self) -> bool:
        """By Fisher's z, with a clone as one observation."""
        return self.correlation > np.tanh(MIN_ERRORS / np.sqrt(self.n_clones - 3))


class FieldSpectra:
    """One instrument's plots that have a clone, in trials with enough of them."""

    def __init__(self, scanned: Scanned) -> None:
        plots = scanned.plots.assign(group=scanned.groups)
        plots = plots[_is_credible(scanned) & plots["clone"].notna()]
        plots = plots[plots.groupby(TRIAL)["clone"].transform("nunique") >= MIN_IN_TRIAL]
        self.spectra = scanned.means[plots.index].astype(np.float64)
        self.plots = plots.reset_index(drop=True)
        self.trial = self.plots.groupby(TRIAL).ngroup().to_numpy()

    @cached_property
    def pretreated(self) -> list[Treated]:
        """As they are, since a canopy's brightness says much; and after SNV, since a root's does not."""
        n_bands = self.spectra.shape[1]
        starts = np.arange(0, n_bands, -(-n_bands // MAX_BANDS))
        binned = (pd.DataFrame(np.add.reduceat(own, starts, axis=1)) for own in (self.spectra, snv(self.spectra)))
        return [Treated((own - own.groupby(self.trial).transform("mean")).to_numpy()) for own in binned]

    def predict(self, means: pd.DataFrame) -> TraitFromSpectra:
        """From one trait's adjusted `mean` of each clone in each trial and location."""
        y = self._standardised(means)
        known = ~np.isnan(y)
        n_trials, n_clones = len(np.unique(self.trial[known])), self.plots["group"][known].nunique()
        if n_trials < 2 or n_clones < MIN_CLONES:
            raise NotEnoughDataError(f"It must be measured on {MIN_CLONES} scanned clones, in two or more trials.")
        splits = Splits.of(self._pairs(known), len(y))
        tried = np.full((len(self.pretreated), len(STEPS), len(y)), np.nan)
        for own, treated in zip(tried, self.pretreated, strict=True):
            own[:, splits.tested] = ridge_responses(treated, y[:, None], splits, STEPS)[:, :, 0]
        candidates = tried.reshape(-1, len(y))
        best = candidates[np.nansum((candidates - y) ** 2, axis=1).argmin()]
        plots = self.plots[[*SAMPLE, "clone"]].assign(predicted_value=best.clip(np.nanmin(y), np.nanmax(y)))
        both = plots.assign(y=y).dropna().groupby([*TRIAL, "clone"])[["predicted_value", "y"]].mean()
        both -= both.groupby(TRIAL).transform("mean")
        correlation = both.corr().iloc[0, 1]
        return TraitFromSpectra(plots.dropna(), n_trials, n_clones, float(np.nan_to_num(correlation)))

    def _standardised(self, means: pd.DataFrame) -> np.ndarray:
        """For each plot, its clone's mean in SDs of its trial; NaN without one."""
        centred = means["mean"] - means.groupby([*TRIAL, "location"], dropna=False)["mean"].transform("mean")
        by_clone = means.assign(y=centred).groupby([*TRIAL, "clone"], as_index=False)["y"].mean()
        y = self.plots.merge(by_clone, how="left")["y"]
        n_clones = self.plots["clone"].where(y.notna()).groupby(self.trial).transform("nunique")
        spread = y.groupby(self.trial).transform("std").where(n_clones >= MIN_IN_TRIAL)
        return ((y - y.groupby(self.trial).transform("mean")) / spread.where(spread > 1e-9)).to_numpy()

    def _pairs(self, known: np.ndarray) -> Iterator[Pair]:
        """Trials without the trait are one more fold. Clones go a fold at a time where the other trials have them."""
        clone, is_measured = self.plots["group"].to_numpy(), np.isin(self.trial, self.trial[known])
        trial_fold, clone_fold = np.full(len(known), -1), self._folds(clone, np.ones(len(known), bool), CLONE_FOLDS)
        trial_fold[is_measured] = self._folds(self.trial, is_measured, TRIAL_FOLDS)
        for fold in np.unique(trial_fold):
            tests, trains = trial_fold == fold, known & (trial_fold != fold)
            # A few shared checks are simply left out.
            is_shared = np.isin(clone[trains], clone[tests]).mean() > 1 / CLONE_FOLDS
            for own in [tests & (clone_fold == f) for f in range(CLONE_FOLDS)] if is_shared else [tests]:
                others = trains & ~np.isin(clone, clone[own])
                if own.any() and others.sum() > 1:
                    yield np.flatnonzero(others), np.flatnonzero(own)

    def _folds(self, labels: np.ndarray, rows: np.ndarray, n_folds: int) -> np.ndarray:
        """Dealt in the order of their spectra's brightness, so that no name or order of rows changes a value."""
        brightness = pd.Series(self.spectra[rows].mean(axis=1)).groupby(labels[rows]).transform("max")
        return brightness.rank(method="dense").to_numpy(int) % n_folds


def _is_credible(scanned: Scanned) -> np.ndarray:
    """By plot. An outlier counts if it is only an extreme of the usual variation, as a dying canopy is.

    Then at most `MAX_UNUSUAL` of its distance from the mean lies off the other plots' first principal components. A
    scan that went wrong has a shape of its own.
    """
    from sklearn.utils.extmath import randomized_svd  # Late: it is slow to import.

    is_usual = ~scanned.plots["is_outlier"].to_numpy(bool)
    if is_usual.all() or is_usual.sum() < MIN_CLONES:
        return is_usual
    centred = scanned.means - scanned.means[is_usual].mean(axis=0)
    axes = randomized_svd(centred[is_usual], min(USUAL_COMPONENTS, centred.shape[1] // 2), random_state=0)[2]
    unusual = np.linalg.norm(centred - centred @ axes.T @ axes, axis=1)
    return is_usual | (unusual < MAX_UNUSUAL * np.linalg.norm(centred, axis=1))
