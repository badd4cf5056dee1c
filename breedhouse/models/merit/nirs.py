"""A NIRS calibration's predictions, as a trait that helps the others."""

from dataclasses import replace

import numpy as np
import pandas as pd

from breedhouse.models.merit.model import TraitModel, fit_trait
from breedhouse.models.merit.solution import Solution
from breedhouse.models.merit.terms import Terms
from breedhouse.trials.analysis.stage_one import TRIAL

SAMPLE = ["institute", "season", "trial", "sample"]


def nirs_trait(target: str) -> str:
    return f"{target} (NIRS)"


def values_with_spectra(terms: Terms, model: TraitModel, spectra: TraitModel) -> np.ndarray:
    """Clone values for a trait with one value a clone, in its unit; NaN for the clones without spectra.

    Without replication, what markers and relatives miss of a clone lies in the residual, so no term carries it from a
    secondary trait. Here the clone's prediction s from its spectra is a covariate, y = trial + β·s + g + e, and its
    value is β·s + g. That is what a second kernel, of the spectra, would give (Krause et al. 2019). β is the
    plain regression within trials, so the markers model only what the spectra leave.
    """
    size, records, scans = terms.population.size, model.data.records, spectra.data.records
    counts = np.bincount(scans.clone, scans.plot_counts, size)
    s = np.bincount(scans.clone, scans.plot_counts * scans.y, size) / np.maximum(counts, 1)
    covariate = s[records.clone] / (model.parameters.unit * model.parameters.loading[records.level])
    covariate -= (np.bincount(model.data.trial, covariate) / model.data.counts)[model.data.trial]
    if not covariate.any():
        return np.full(size, np.nan)
    slope = covariate @ model.parameters.scaled_records(model.data) / (covariate @ covariate)
    rest = fit_trait(terms, replace(model.data, records=replace(records, y=records.y - slope * s[records.clone])))
    solution = Solution(terms, rest, rest.equations(terms))
    values = solution.values(solution.names)[0] + slope * (s - s[records.clone].mean())
    return np.where(counts > 0, values, np.nan)


def nirs_means(predicted: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Each clone's mean prediction in each trial, with the columns of a table of means.

    `predicted` has only predictions by a calibration that had not seen the plot. Each instrument's are centred within
    the trial, so that a bias between instruments does no harm. `trials` gives the location of those that have one.
    """
    plots = predicted.dropna(subset=["clone", "predicted_value"])
    levels = plots.groupby(["instrument", "target", *SAMPLE[:-1]])["predicted_value"].transform("mean")
    plots = plots.assign(value=plots["predicted_value"] - levels)
    by_clone = plots.groupby(["target", *SAMPLE[:-1], "clone"], as_index=False)
    means = by_clone.agg(mean=("value", "mean"), n_plots=("sample", "nunique"))
    located = trials[TRIAL].drop_duplicates().drop_duplicates(SAMPLE[:-1], keep=False)
    means = means.merge(located, how="left").fillna({"location": ""})
    return means.assign(trait=means["target"].map(nirs_trait), variance=float("nan")).drop(columns="target")
