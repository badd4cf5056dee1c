"""A trial's entries against its checks."""

import pandas as pd

from breedhouse.reports.page import Tables
from breedhouse.reports.shards import places_in
from breedhouse.trials.analysis.stage_one import TRIAL

TABLES = ("trial_means", "observations", "check_clones")


def entries(tables: Tables, **where: list[str]) -> pd.DataFrame:
    """`trial_means` with `is_check`, and each mean's difference `over_checks` and `over_trial`.

    A trial's checks are those that its sheet marks. If it marks none, they are its institute's checks.
    """
    means = tables.read("trial_means", *TRIAL, "trait", "clone", "n_plots", "mean", "variance", **where)
    marked = tables.distinct("observations", *TRIAL, "clone", is_check=True).fillna({"location": ""})
    usual = tables.read("check_clones", "institute", "clone")
    has_marks = places_in(marked[TRIAL].drop_duplicates(), means, TRIAL) >= 0
    is_marked = places_in(marked.drop_duplicates(), means, [*TRIAL, "clone"]) >= 0
    is_usual = places_in(usual, means, ["institute", "clone"]) >= 0
    means["is_check"] = is_marked | (is_usual & ~has_marks)
    analysis = means.groupby([*TRIAL, "trait"]).ngroup()
    means["over_checks"] = means["mean"] - means["mean"].where(means["is_check"]).groupby(analysis).transform("mean")
    means["over_trial"] = means["mean"] - means["mean"].groupby(analysis).transform("mean")
    return means
