"""Checks, and the gain that they measure."""

from collections import defaultdict

import pandas as pd

from breedhouse.trials.analysis.checks import find_checks
from breedhouse.trials.analysis.gain import cohorts_over_checks, realised_gain
from breedhouse.trials.analysis.options import GainOptions
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.gain import CHECK_CLONES, REALISED_GAIN, REALISED_TREND
from breedhouse_warehouse.tables.identity import PASSPORT
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(
    *(CHECK_CLONES, REALISED_TREND, REALISED_GAIN),
    reads=[OBSERVATIONS, TRIAL_MEANS, PASSPORT],
    per=per_institute("trials"),
    checks={"named_checks_exist": "Every check under [gain] is a clone of some trial."},
)
def measure_gain(work: Work) -> Rows:
    """Finds the checks, and compares each year's new clones with them."""
    plots = work.distinct(OBSERVATIONS, *TRIAL, "rep", "block", "plot_id", "clone", "is_check", **work.part)
    checks = find_checks(plots, _named_checks(work))
    given = work.read(PASSPORT, "clone", "value", attribute="cohort").groupby("clone")["value"].min()
    cohorts = given.combine_first(plots.sort_values("season").groupby("clone")["season"].first())
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list, {CHECK_CLONES: [checks]})
    if cohorts.nunique() < 2:
        return rows
    for trait, means in work.read(TRIAL_MEANS, *TRIAL, "trait", "clone", "mean", "variance", **work.part).groupby(
        "trait"
    ):
        with work.skipping(f"{trait} (realised gain)"):
            years = cohorts_over_checks(means.assign(number=means.groupby(TRIAL).ngroup()), checks["clone"], cohorts)
            rows[REALISED_TREND].append(years.assign(trait=trait))
            rows[REALISED_GAIN].append(pd.DataFrame([realised_gain(years)]).assign(trait=trait))
    return rows


def _named_checks(work: Work) -> tuple[str, ...]:
    named = work.options(GainOptions).checks
    grown = set(work.distinct(OBSERVATIONS, "clone", clone=list(named))["clone"]) if named else set()
    for clone in sorted(set(named) - grown):
        work.warn("named_checks_exist", clone, "No trial has this check. Under [gain], write it as `clones` has it.")
    return named
