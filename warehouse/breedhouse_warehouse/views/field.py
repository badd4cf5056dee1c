"""Plots with their residuals."""

from breedhouse_warehouse.declare import View, text
from breedhouse_warehouse.tables.common import CLONE
from breedhouse_warehouse.tables.field import TRIAL_COLUMNS, TRIAL_PLOTS
from breedhouse_warehouse.tables.trials import OBSERVATIONS, SOURCE

_PLACE = [column for column in OBSERVATIONS.columns if column.name in ("rep", "block", "plot", "row", "col", "value")]
_BOUND = text("bound", "A bound such as `uncooked` or `>40`. `value` is then the expected true value.", nullable=True)
_COLUMNS = (*TRIAL_COLUMNS, CLONE, *_PLACE, *TRIAL_PLOTS.columns[-3:], *SOURCE, _BOUND)
_PLOTS = """
    SELECT institute, season, trial, coalesce(location, '') AS location, trait, clone, rep, block, plot, "row", col,
        coalesce(value, expected_value) AS value, field_effect, scaled_residual, is_outlier, file, sheet, line,
        CASE WHEN value IS NULL THEN label END AS bound
    FROM observations JOIN trial_plots USING (institute, file, sheet, line, trait)
"""

PLOT_RESIDUALS = View(
    "plot_residuals",
    "One numeric observation with its place in the field, its field effect and its residual.",
    sources=(OBSERVATIONS, TRIAL_PLOTS),
    columns=_COLUMNS,
    sql=_PLOTS,
)

TRIAL_OUTLIERS = View(
    "trial_outliers",
    "One value that its trial's analysis, `merit` and `two_stage` leave out, with the line to check.",
    sources=(OBSERVATIONS, TRIAL_PLOTS),
    columns=_COLUMNS,
    sql=f"{_PLOTS} WHERE is_outlier",
)
