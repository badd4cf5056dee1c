"""Each trial's values in brief, and a watch on their unit."""

import numpy as np
import pandas as pd


def summarise_trials(values: pd.DataFrame) -> pd.DataFrame:
    """A row per trial and trait, from rows of trial, trait and value."""
    numeric = values.dropna(subset="value").groupby(["trial", "trait"], observed=True)["value"]
    summary = numeric.agg(n_values="size", mean="mean", median="median", least="min", greatest="max")
    return summary.reset_index().astype({"trial": "str", "trait": "str"})


def odd_units(summary: pd.DataFrame, *, factor: float) -> pd.DataFrame:
    """The trials whose median is `factor` times their trait's usual one, or that much smaller, and apart from it.

    The usual median is that of all trials' medians. With two trials, each is the other's standard.
    """
    found = []
    for _, own in summary[(summary["median"] > 0) & (summary["n_values"] >= 3)].groupby("trait"):
        medians = own["median"].to_numpy()
        usual = medians[::-1] if len(own) == 2 else np.full(len(own), np.sort(medians)[len(own) // 2])
        ratio = medians / usual
        # Scores such as incidence are rightly near zero in some trials; their worst plots still reach the usual level.
        is_apart = (own["greatest"] < usual / 2) | (own["least"] > usual * 2) | (ratio > factor**2)
        found.append(own.assign(usual_median=usual, ratio=ratio)[is_apart & (np.maximum(ratio, 1 / ratio) >= factor)])
    columns = ["institute", "season", "trial", "trait", "median", "usual_median", "ratio"]
    return pd.concat(found)[columns] if found else pd.DataFrame(columns=columns)
