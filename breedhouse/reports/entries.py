"""A trial's entries, and which of them are its checks."""

import pandas as pd

from breedhouse.reports.page import Tables
from breedhouse.reports.shards import places_in
from breedhouse.trials.analysis.stage_one import TRIAL

TABLES = ("trial_means", "trial_checks")


def entries(tables: Tables) -> pd.DataFrame:
    """`trial_means` with `is_check`."""
    means = tables.read("trial_means", *TRIAL, "trait", "clone", "n_plots", "mean", "variance")
    return means.assign(is_check=places_in(tables.read("trial_checks"), means, [*TRIAL, "clone"]) >= 0)
