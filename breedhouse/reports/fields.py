"""The data behind the page of each trial. `static/trials/` draws it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import entries
from breedhouse.reports.page import Data, Tables
from breedhouse.reports.shards import places_in, sharded
from breedhouse.trials.analysis.stage_one import TRIAL

TABLES = ("plot_residuals", "trait_sources", *entries.TABLES)
MAX_VALUES = 2_500_000
"""Beyond so many observations, the oldest seasons' trials show their outliers, but not all their plots."""
ANALYSIS = (
    *("trait", "verdict", "message", "design", "terms", "is_spatial", "covariate", "n_plots", "n_clones"),
    *("n_outliers", "mean", "h2", "cv_residual", "var_residual", "n_linking_clones", "linked_group"),
)
LINE = ["file", "sheet", "line"]
PLOT = ["clone", "rep", "block", "plot", "row", "col", *LINE]
VALUE = ["trait", "value", "bound", "field_effect", "scaled_residual", "is_outlier"]


def trial_data(tables: Tables, analyses: pd.DataFrame) -> Iterator[Data]:
    """`analyses` is `trial_analysis`. A plot travels once, and its values name it by its `number` in the trial."""
    trials = analyses[TRIAL].drop_duplicates()
    is_recent = analyses.groupby("season")["n_plots"].sum()[::-1].cumsum() <= MAX_VALUES
    is_recent.iloc[0] = True
    columns = (*TRIAL, *PLOT, *VALUE)
    values = tables.read("plot_residuals", *columns, season=is_recent.index[is_recent].tolist())
    if older := is_recent.index[~is_recent].tolist():
        values = pd.concat([values, tables.read("plot_residuals", *columns, season=older, is_outlier=True)])
    values["at"] = places_in(trials, values, TRIAL)
    line = values.groupby(["at", *LINE]).ngroup()
    values["number"] = line - line.groupby(values["at"]).transform("min")
    values["scaled_residual"] = values["scaled_residual"].round(2)
    plots = values[~line.duplicated()].sort_values(["at", "number"])
    values = values.take(np.lexsort((values["number"], values["trait"].factorize(sort=True)[0], values["at"])))
    frames = {
        "analyses": analyses[[*TRIAL, *ANALYSIS]],
        "entries": entries.entries(tables),
        "plots": plots[[*TRIAL, *PLOT]],
        "values": values[[*TRIAL, "number", *VALUE]],
    }
    yield from sharded("trials", trials.assign(has_plots=trials["season"].map(is_recent)), TRIAL, frames)
    yield Data("lower_is_better", tables.distinct("trait_sources", "trait", direction="lower")["trait"].tolist())
