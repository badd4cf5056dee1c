"""Genetic trend, and realised gain."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, pictured_traits, plain_counts
from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS

MAX_TRAITS = 6


def build(tables: Tables) -> Iterator[Block]:
    blocks = [*_genetic_trend(tables), *_realised_gain(tables)]
    yield from blocks
    if blocks and len(checks := tables.read("check_clones")):
        yield Heading("Checks")
        caption = "They belong to no cohort. To change the list, mark checks in the sheets or name them under `[gain]`."
        yield Listing("check_clones", checks, caption=caption)


def _genetic_trend(tables: Tables) -> Iterator[Block]:
    """Each institute's clones under its own `merit`, or else under the last of its other models."""
    trend = tables.read("genetic_trend").query("training == institute")
    kind = "merit" if trend["model"].eq("merit").any() else trend["model"].max()
    trend = trend[trend["model"] == kind]
    trend = trend[trend.groupby(["trait", "institute"])["cohort"].transform("size") > 1]
    if trend.empty:
        return
    yield Heading("Genetic trend")
    caption = f"Each cohort's mean breeding value under `{kind}`, ± 2 standard errors, and its number of clones."
    yield _by_trait(trend, _cohorts, caption)
    cohorts = trend[["trait", "institute", "cohort", "n_clones", "mean_gebv", "sd_gebv"]]
    yield Listing("genetic_trend", plain_counts(cohorts), choose=["trait"])
    yield Text(f"A slope is given only where {MIN_YEARS} years have {MIN_COHORT} clones each.")
    if len(gain := tables.read("genetic_gain", model=kind).query("training == institute")):
        gain = gain.drop(columns=["model", "training"]).astype({"first_year": str, "last_year": str})
        yield Listing("genetic_gain", plain_counts(gain))


def _realised_gain(tables: Tables) -> Iterator[Block]:
    years = tables.read("realised_trend")
    if years.empty:
        return
    yield Heading("Realised gain")
    caption = "Each year's new clones in their first season, less the checks, ± 2 standard errors, and their number."
    yield _by_trait(years, _over_checks, caption)
    caption = "A gain within two standard errors of 0 may well be none."
    yield Listing("realised_gain", plain_counts(tables.read("realised_gain")), caption=caption)


def _by_trait(rows: pd.DataFrame, draw: Callable[[Any, pd.DataFrame], None], caption: str) -> Choice:
    """A figure per trait, with a panel per institute."""

    def panels(own: pd.DataFrame, grid: Any) -> None:
        for axes, (institute, part) in zip(grid.flat, own.groupby("institute"), strict=False):
            axes.axhline(0, color=GREY, lw=0.8)
            axes.set_title(institute)
            draw(axes, part)
        for axes in grid.flat[own["institute"].nunique() :]:
            axes.set_visible(False)

    options = {}
    for trait in pictured_traits(rows, "n_clones", most=MAX_TRAITS):
        own = rows[rows["trait"] == trait]
        n_rows = -(-own["institute"].nunique() // 2)
        grid = {"nrows": n_rows, "ncols": 2, "squeeze": False, "sharey": True}
        options[trait] = [picture(partial(panels, own), caption, size=(10.8, 2.9 * n_rows), **grid)]
    return Choice("trait", options)


def _cohorts(axes: Any, trend: pd.DataFrame) -> None:
    error = 2 * trend["sd_gebv"].fillna(0) / trend["n_clones"] ** 0.5
    axes.errorbar(range(len(trend)), trend["mean_gebv"], error, fmt="o", color=colour(0))
    labels = trend["cohort"] + " (" + trend["n_clones"].astype(str) + ")"
    axes.set_xticks(range(len(trend)), labels, rotation=90 if len(trend) > 5 else 0)
    axes.set(ylabel="mean breeding value", xlim=(-0.5, len(trend) - 0.5))


def _over_checks(axes: Any, years: pd.DataFrame) -> None:
    colours = [colour(0) if size >= MIN_COHORT else GREY for size in years["n_clones"]]
    axes.errorbar(years["year"], years["over_checks"], 2 * years["standard_error"], fmt="none", color=GREY, zorder=0)
    axes.scatter(years["year"], years["over_checks"], color=colours)
    labels = years["year"].astype(str) + " (" + years["n_clones"].astype(str) + ")"
    axes.set_xticks(years["year"], labels, rotation=90 if len(years) > 5 else 0)
    axes.set(ylabel="over the checks", xlim=(years["year"].min() - 0.5, years["year"].max() + 0.5))


TABLES = ("genetic_trend", "genetic_gain", "realised_trend", "realised_gain", "check_clones")
PAGE = Page("gain", "Genetic gain", 20, TABLES, build)
