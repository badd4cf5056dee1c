"""Genetic gain: one figure for each trait and institute, or the reason why there is none."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import GREY, category, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text

SHOWN = ["trait", "institute", "result", "gain_per_year", "standard_error", "percent_per_year", "years"]
SURE = 2
"""A gain within so many standard errors of 0 may be due to chance."""


def build(tables: Tables) -> Iterator[Block]:
    traits = tables.read("traits", "trait", "direction", "unit", "position")
    gains = tables.read("realised_gain").merge(traits).sort_values(["position", "institute"])
    if gains.empty:
        return
    yield Text("Are the new clones better each year? They are compared with the checks that grew in the same trials.")
    known = gains.dropna(subset="gain_per_year")
    if len(known):
        known = known.assign(
            result=[_result(gain) for gain in known.itertuples()],
            years=[f"{gain.first_year:.0f}–{gain.last_year:.0f}" for gain in known.itertuples()],
        )
        caption = f"A gain smaller than {SURE} standard errors may be due to chance."
        yield Listing("realised_gain", known[SHOWN], caption=caption, title="Genetic gain per year")
        years = tables.read("realised_trend").groupby(["trait", "institute"])
        options: dict[str, list[Block]] = {}
        for gain in known.itertuples():
            options.setdefault(gain.trait, []).append(_chart(gain, years.get_group((gain.trait, gain.institute))))
        yield Choice("trait", options)
    if len(lacking := gains[gains["gain_per_year"].isna()]):
        yield Heading("Where the data cannot tell")
        yield Listing("no_gain", lacking[["trait", "institute", "message"]], title="Traits without a figure")
    if len(checks := tables.read("check_clones")):
        yield Heading("Checks")
        caption = (
            "The checks make the years comparable. To change the list, mark checks in the sheets or name them under "
            "`[gain]`."
        )
        yield Listing("check_clones", checks, caption=caption, title="The checks")


def _result(gain: Any) -> str:
    if abs(gain.gain_per_year) <= SURE * gain.standard_error:
        return "too uncertain to tell"
    moved = "higher" if gain.gain_per_year > 0 else "lower"
    return moved if pd.isna(gain.direction) else "better" if moved == gain.direction else "worse"


def _chart(gain: Any, years: pd.DataFrame) -> Block:
    reach = SURE * years["standard_error"]
    rows = years[["year", "n_clones", "over_checks"]].assign(
        low=years["over_checks"] - reach,
        high=years["over_checks"] + reach,
        _line=years["over_checks"].mean() + gain.gain_per_year * (years["year"] - years["year"].mean()),
    )
    every_year = map(str, range(rows["year"].min(), rows["year"].max() + 1))
    rows = rows.astype({"year": str})
    title = "Year of crossing" if gain.dated_by == "crossing" else f"Year of entry at {gain.stage}"
    x = category("year", every_year, title, labelAngle=-45)
    y = number("over_checks", "difference from checks" + (f" ({gain.unit})" if pd.notna(gain.unit) else ""))
    layers = [
        charts.lines(rows, x, y | {"field": "_line"}, GREY),
        *charts.intervals(charts.points(rows, x, y, opacity=1), "y", "low", "high"),
        charts.labels(rows, x, {"value": -8}, "n_clones", fontSize=9),
    ]
    caption = (
        f"Each dot is the mean of one year's new clones at the stage {gain.stage}, ± {SURE} standard errors. The "
        "number of clones is above it. The slope of the line is the gain per year."
    )
    return charts.layered(f"Genetic gain at {gain.institute}", layers, caption, height=220, wide=len(rows) > 18)


PAGE = Page("gain", "Genetic gain", 23, ("realised_gain", "realised_trend", "check_clones", "traits"), build, "trust")
