"""A NIRS calibration's predictions, as a trait that helps the others."""

import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL

SAMPLE = ["institute", "season", "trial", "sample"]


def nirs_trait(target: str) -> str:
    return f"{target} (NIRS)"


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
