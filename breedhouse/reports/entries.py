"""A trial's entries, and which of them are its checks."""

import pandas as pd

from breedhouse.reports.page import Tables
from breedhouse.reports.shards import places_in
from breedhouse.trials.analysis.stage_one import TRIAL

TABLES = ("trial_means", "observations", "check_clones")


def entries(tables: Tables) -> pd.DataFrame:
    """`trial_means` with `is_check`.

    A trial's checks are those that its sheet marks. If it marks none, they are its institute's checks.
    """
    means = tables.read("trial_means", *TRIAL, "trait", "clone", "n_plots", "mean", "variance")
    marked = tables.distinct("observations", *TRIAL, "clone", is_check=True).fillna({"location": ""})
    usual = tables.read("check_clones", "institute", "clone")
    has_marks = places_in(marked[TRIAL].drop_duplicates(), means, TRIAL) >= 0
    is_marked = places_in(marked.drop_duplicates(), means, [*TRIAL, "clone"]) >= 0
    is_usual = places_in(usual, means, ["institute", "clone"]) >= 0
    means["is_check"] = is_marked | (is_usual & ~has_marks)
    return means
