"""The ranking."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.page import Block, Heading, Listing, Page, Tables, Text, plain_counts

MAX_ROWS = 60_000
LIST = ["trait", "training"]
AS_VARIETY = ["variety_rank", "clone", "institute", "predicted", "class", "clone_reliability"]
AS_PARENT = ["parent_rank", "breeding_value", "breeding_reliability"]


def build(tables: Tables) -> Iterator[Block]:
    yield from _merit(tables)
    yield from _gebv(tables)


def _merit(tables: Tables) -> Iterator[Block]:
    merit = tables.read("merit", *LIST, *AS_VARIETY, *AS_PARENT, "n_plots", "same_as", "caution", "is_recommended")
    if merit.empty:
        return
    yield Text(
        "`variety_rank` goes by what a clone yields itself, which is `predicted`. `parent_rank` goes by what it "
        "passes on, its `breeding_value`. Rank 1 is the best in the trait's direction. A reliability runs from 0 (the "
        "data say nothing of this clone) to 1. `same_as` names likely duplicates: choose only one of them."
    )
    merit = merit.sort_values(
        ["trait", "is_recommended", "training", "variety_rank"], ascending=[True, False, True, True]
    )
    per_list = MAX_ROWS // merit.groupby(LIST).ngroups
    best = merit[merit[["variety_rank", "parent_rank"]].min(axis=1) <= per_list // 2]
    if len(merit) <= MAX_ROWS:
        best = merit
    best = best.drop(columns="is_recommended").astype({"variety_rank": "Int64", "parent_rank": "Int64"})
    caption = "The best of each list. The table `merit` has every clone." if len(best) < len(merit) else ""
    yield Listing("merit", plain_counts(_without_empty(best)), choose=LIST, caption=caption)


def _without_empty(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns=[name for name in ("class", "same_as", "caution") if rows[name].isna().all()])


def _gebv(tables: Tables) -> Iterator[Block]:
    shown = ["rank", "clone", "institute", "gebv", "predicted", "reliability", "class", "is_phenotyped"]
    gebv = tables.read("gebv", *MODEL, *shown).sort_values([*MODEL, "rank"]).astype({"rank": "Int64"})
    if gebv.empty:
        return
    yield Heading("Under the published models")
    yield Text(
        "Each has one trait and additive markers only. `predicted` here puts `gebv` on the scale of the clone's own "
        "institute's trials."
    )
    per_model = MAX_ROWS // gebv.groupby(MODEL).ngroups
    best = gebv.groupby(MODEL).head(per_model).rename(columns={"is_phenotyped": "has_plots"})
    caption = (
        f"The best {per_model:,} of each model. The table `gebv` has every clone." if len(best) < len(gebv) else ""
    )
    yield Listing("best_clones", best, choose=MODEL, caption=caption)


PAGE = Page("best", "Best clones", 10, ("merit", "gebv"), build, section="clones")
