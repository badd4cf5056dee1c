"""Checks, and the gain that they measure."""

from collections import defaultdict

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.trials.analysis.checks import find_checks, serves_as_check
from breedhouse.trials.analysis.gain import YEAR_COLUMNS, crossing_years, realised_gain
from breedhouse.trials.analysis.options import GainOptions
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_KEY, TRIAL_MEANS
from breedhouse_warehouse.tables.gain import CHECK_CLONES, GENETIC_GAIN, REALISED_GAIN, REALISED_TREND
from breedhouse_warehouse.tables.identity import PASSPORT
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(
    CHECK_CLONES,
    reads=[OBSERVATIONS],
    per=per_institute("trials"),
    checks={"named_checks_exist": "Every check under [gain] is a clone of some trial."},
)
def list_checks(work: Work) -> Rows:
    """Finds the clones that an institute grows as checks."""
    plots = work.distinct(OBSERVATIONS, *TRIAL, "rep", "block", "plot_id", "clone", "is_check", **work.part)
    return {CHECK_CLONES: find_checks(plots, _named_checks(work))}


@table_asset(
    *(REALISED_GAIN, REALISED_TREND, GENETIC_GAIN),
    reads=[OBSERVATIONS, CHECK_CLONES, TRIAL_ANALYSIS, TRIAL_MEANS, PASSPORT],
    per=per_institute("trials"),
)
def measure_gain(work: Work) -> Rows:
    """Compares each year's new clones with the checks, and gives the gain per year or the reason why there is none."""
    trials = work.read(TRIAL_ANALYSIS, *TRIAL_KEY, "stage", "verdict", "drops_outliers", **work.part)
    means = work.read(TRIAL_MEANS, *TRIAL_KEY, "clone", "mean", "variance", **work.part).merge(trials)
    marked = work.distinct(OBSERVATIONS, "clone", "season", is_check=True, **work.part)
    checks = work.read(CHECK_CLONES, **work.part)
    means["is_check"] = serves_as_check(means, checks, marked.groupby("clone")["season"].min())
    crossed = crossing_years(work.read(PASSPORT, "clone", "attribute", "value", attribute=list(YEAR_COLUMNS)))
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for trait, own in means.groupby("trait"):
        try:
            gain = realised_gain(own, crossed)
        except NotEnoughDataError as reason:
            lacking = {"trait": trait, "n_years": 0, "n_clones": 0, "message": str(reason)}
            rows[REALISED_GAIN].append(pd.DataFrame([lacking]))
            continue
        summary = pd.DataFrame([gain.summary]).assign(trait=trait)
        rows[REALISED_GAIN].append(summary)
        rows[REALISED_TREND].append(gain.years.assign(trait=trait))
        older_form = summary.assign(model=MERIT_MODEL, training=work.key)
        rows[GENETIC_GAIN].append(older_form.filter([column.name for column in GENETIC_GAIN.columns]))
    return rows


def _named_checks(work: Work) -> tuple[str, ...]:
    named = work.options(GainOptions).checks
    grown = set(work.distinct(OBSERVATIONS, "clone", clone=list(named))["clone"]) if named else set()
    for clone in sorted(set(named) - grown):
        work.warn("named_checks_exist", clone, "No trial has this check. Under [gain], write it as `clones` has it.")
    return named
