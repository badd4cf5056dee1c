"""Genetic trend, and realised gain."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import BLUE, GREY, Encoding, category, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, plain_counts
from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS


def build(tables: Tables) -> Iterator[Block]:
    blocks = [*_genetic_trend(tables), *_realised_gain(tables)]
    yield from blocks
    if blocks and len(checks := tables.read("check_clones")):
        yield Heading("Checks")
        caption = "They belong to no cohort. To change the list, mark checks in the sheets or name them under `[gain]`."
        yield Listing("check_clones", checks, caption=caption, title="The checks")


def _genetic_trend(tables: Tables) -> Iterator[Block]:
    """Each institute's clones under its own `merit`, or else under the last of its other models."""
    trend = tables.read("genetic_trend").query("training == institute")
    kind = "merit" if trend["model"].eq("merit").any() else trend["model"].max()
    trend = trend[trend["model"] == kind]
    trend = trend[trend.groupby(["trait", "institute"])["cohort"].transform("size") > 1]
    if trend.empty:
        return
    yield Heading("Genetic trend")
    caption = f"Each cohort's mean breeding value under `{kind}`, ± 2 standard errors."
    means = trend[["trait", "institute", "cohort", "n_clones", "mean_gebv"]]
    errors = trend["sd_gebv"].fillna(0) / trend["n_clones"] ** 0.5
    yield _by_trait("Genetic trend", means, number("mean_gebv", "mean breeding value"), errors, caption)
    cohorts = trend[["trait", "institute", "cohort", "n_clones", "mean_gebv", "sd_gebv"]]
    yield Listing("genetic_trend", plain_counts(cohorts), choose=["trait"], title="The cohorts")
    yield Text(f"A slope is given only where {MIN_YEARS} years have {MIN_COHORT} clones each.")
    if len(gain := tables.read("genetic_gain", model=kind).query("training == institute")):
        gain = gain.drop(columns=["model", "training"]).astype({"first_year": str, "last_year": str})
        yield Listing("genetic_gain", plain_counts(gain), title="Genetic gain per year, by trait")


def _realised_gain(tables: Tables) -> Iterator[Block]:
    years = tables.read("realised_trend")
    if years.empty:
        return
    yield Heading("Realised gain")
    caption = "Each year's new clones in their first season, less the checks, ± 2 standard errors."
    means = years[["trait", "institute", "year", "n_clones", "over_checks"]]
    yield _by_trait("Realised gain", means, number("over_checks", "over the checks"), years["standard_error"], caption)
    caption = "A gain within two standard errors of 0 may well be none."
    gain = plain_counts(tables.read("realised_gain"))
    yield Listing("realised_gain", gain, caption=caption, title="Realised gain per year, by trait")


def _by_trait(title: str, means: pd.DataFrame, y: Encoding, errors: pd.Series, caption: str) -> Choice:
    """For each trait a chart per institute, on one scale. `means` has a `cohort` or a `year`."""
    rows = plain_counts(means).assign(low=means[y["field"]] - 2 * errors, high=means[y["field"]] + 2 * errors)
    rows["_colour"] = np.where(rows["clones"] >= MIN_COHORT, BLUE, GREY)
    caption += f" The numbers count the clones; under {MIN_COHORT}, the dot is grey."
    options: dict[str, list[Block]] = {}
    for trait, of_trait in rows.groupby("trait"):
        reach = of_trait[["low", y["field"], "high"]].to_numpy(float)
        shared = y | {"scale": {"domain": [min(0, np.nanmin(reach)), max(0, np.nanmax(reach))], "nice": True}}
        options[trait] = [
            _means(f"{title} at {institute}", own.drop(columns=["trait", "institute"]), shared, caption)
            for institute, own in of_trait.groupby("institute")
        ]
    return Choice("trait", options)


def _means(title: str, rows: pd.DataFrame, y: Encoding, caption: str) -> Block:
    if "year" in rows:
        years = map(str, range(rows["year"].min(), rows["year"].max() + 1))
        rows = rows.astype({"year": str})
        x = category("year", years, labelAngle=-45)
    else:
        x = category("cohort", rows["cohort"], labelAngle=-45)
    dots = charts.points(rows, x, y, opacity=1).also(color=charts.literal("_colour"))
    counts = charts.labels(rows, x, {"value": -8}, "clones", fontSize=9)
    layers = [charts.rule("y", 0), *charts.intervals(dots, "y", "low", "high"), counts]
    return charts.layered(title, layers, caption, height=220, wide=len(x["scale"]["domain"]) > 18)


TABLES = ("genetic_trend", "genetic_gain", "realised_trend", "realised_gain", "check_clones")
PAGE = Page("gain", "Genetic gain", 23, TABLES, build, section="trust")
