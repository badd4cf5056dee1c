"""Genetic trend."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, pictured_traits

MAX_TRAITS = 6


def build(tables: Tables) -> Iterator[Block]:
    """Each institute's clones under its own model, of the kind that the indices use."""
    models, terms = tables.read("models", "trait", "model", "training", "n_observations"), tables.read("index_terms")
    if models.empty:
        return
    kind = (terms if len(terms) else models[models["model"] == models["model"].max()])["model"].mode()[0]
    trend = tables.read("genetic_trend", model=kind).query("training == institute")
    trend = trend[trend.groupby(["trait", "institute"])["cohort"].transform("size") > 1]
    if trend.empty:
        return
    yield Heading("Genetic trend")
    traits, options = pictured_traits(models, most=MAX_TRAITS), {}
    caption = f"Each cohort's mean GEBV under `{kind}`, ± 2 standard errors, and its number of clones."
    for trait, own in trend[trend["trait"].isin(traits)].groupby("trait"):
        rows = -(-own["institute"].nunique() // 2)
        grid = {"nrows": rows, "ncols": 2, "squeeze": False, "sharey": True}
        options[trait] = [picture(partial(_cohorts, trend=own), caption, size=(10.8, 2.9 * rows), **grid)]
    yield Choice("trait", options)
    gain = tables.read("genetic_gain", model=kind).query("training == institute").drop(columns=["model", "training"])
    yield Listing("genetic_gain", gain.astype({"first_year": str, "last_year": str}))


def _cohorts(grid: Any, trend: pd.DataFrame) -> None:
    for axes, (institute, own) in zip(grid.flat, trend.groupby("institute"), strict=False):
        error = 2 * own["sd_gebv"].fillna(0) / own["n_clones"] ** 0.5
        axes.axhline(0, color=GREY, lw=0.8)
        axes.errorbar(range(len(own)), own["mean_gebv"], error, fmt="o", color=colour(0))
        labels = own["cohort"] + " (" + own["n_clones"].astype(str) + ")"
        axes.set_xticks(range(len(own)), labels, rotation=90 if len(own) > 5 else 0)
        axes.set(title=institute, ylabel="mean GEBV", xlim=(-0.5, len(own) - 0.5))
    for axes in grid.flat[trend["institute"].nunique() :]:
        axes.set_visible(False)


PAGE = Page("gain", "Genetic gain", 19, ("models", "index_terms", "genetic_trend", "genetic_gain"), build)
