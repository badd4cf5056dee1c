"""The rankings: by index and by trait, and apart from them those of the published models."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.indices import INDEX_TABLES, RANKS, ranked_clones, rankings
from breedhouse.reports.page import SIGN_COLUMNS, Block, Choice, Heading, Listing, Page, Tables, Text, ordered_traits

LIST = ["trait", "training"]
AS_VARIETY = ["variety_rank", "clone", "predicted", "class", "clone_reliability"]
AS_PARENT = ["parent_rank", "breeding_value", "breeding_reliability"]
ABOUT = ["n_plots", "last_season", "institute", *SIGN_COLUMNS]
MAX_ROWS = 1_000_000
"""Of all lists of one table together, which is about 25 MB of the report."""


def build(tables: Tables) -> Iterator[Block]:
    merit = tables.read("merit", *LIST, *AS_VARIETY, *AS_PARENT, *ABOUT, "is_active", "is_recommended")
    indices = rankings(tables)[["index_name", "training", "label"]].to_numpy()
    if merit.empty and not len(indices):
        return
    yield Text(
        "A good variety performs well itself. A good parent has good progeny. Each clone has a rank for both, and 1 "
        "is the best. Click a name to open the clone's page, or tick it for your shortlist."
    )
    if len(indices):
        yield Heading("By index")
        yield Choice("index", {label: [_by_index(tables, name, training)] for name, training, label in indices})
    if len(merit):
        yield Heading("By trait")
        order = [*LIST[:1], "is_recommended", "training", "is_active", "variety_rank"]
        merit = merit.astype(RANKS).sort_values(order, ascending=[True, False, True, False, True])
        best, caption = _within_limit(merit.drop(columns="is_recommended"), LIST, list(RANKS), "merit")
        caption = f"The first training set in the menu is the recommended one. {caption}".strip()
        if merit.groupby("trait")["variety_rank"].count().eq(0).any():
            caption += " A trait without a direction has no ranks."
        menus = LIST
        if not (is_active := best.pop("is_active").eq(True)).all():
            best["clones"] = is_active.map({True: "active", False: "no longer grown"})
            menus = [*LIST, "clones"]
            caption += " Some ranks are skipped, because they belong to clones that are no longer grown."
        yield Listing("merit", best, menus, caption, "Clones as varieties and as parents")


def _by_index(tables: Tables, name: str, training: str) -> Listing:
    clones = ranked_clones(tables, name, training)
    scores = tables.read("index_gebv", "clone", "trait", "predicted", index_name=name, training=training)
    predicted = scores.pivot(index="clone", columns="trait", values="predicted")
    predicted = predicted[ordered_traits(tables, predicted.columns)].add_prefix("predicted ")
    shown = clones[["parent_rank", "clone", "value", "reliability", "variety_rank", "clone_value"]]
    rows = shown.rename(columns={"value": "index_as_parent", "clone_value": "index_as_variety"})
    rows = rows.join(predicted, on="clone").join(clones[["institute", "left_out", *SIGN_COLUMNS]])
    caption = "A clone has no rank if it fails a limit or is no longer grown. The column “left out” gives the reason."
    return Listing("index_ranking", rows, caption=caption, title="Clones by index")


def build_published(tables: Tables) -> Iterator[Block]:
    shown = ["rank", "clone", "gebv", "predicted", "adjusted_reliability", "class", "is_phenotyped", "institute"]
    gebv = tables.read("gebv", *MODEL, *shown).sort_values([*MODEL, "rank"]).astype({"rank": "Int64"})
    if gebv.empty:
        return
    yield Text(
        "These values come from the simpler models of published papers, which use only markers and one trait at a "
        "time. They are here for comparison: to choose clones, use the page Best clones. The predicted value is the "
        "GEBV on the scale of the trials of the clone's own institute."
    )
    best, caption = _within_limit(gebv.rename(columns={"is_phenotyped": "has_plots"}), MODEL, ["rank"], "gebv")
    yield Listing("best_clones", best, MODEL, caption, "GEBVs")


def _within_limit(rows: pd.DataFrame, lists: list[str], ranks: list[str], table: str) -> tuple[pd.DataFrame, str]:
    """All rows; or if they are too many, the best of each list and a sentence that says so."""
    if len(rows) <= MAX_ROWS:
        return rows, ""
    n_best = MAX_ROWS // rows.groupby(lists).ngroups // len(ranks)
    is_among_best = (rows[ranks].min(axis=1) <= n_best).fillna(False)
    return rows[is_among_best], f"Only ranks up to {n_best:,} are here and in the downloads. `{table}` has every clone."


TABLES = ("merit", "selection_index", "index_gebv", *INDEX_TABLES)
PAGE = Page("best", "Best clones", 10, TABLES, build, section="clones")
PUBLISHED = Page("published", "The papers' GEBVs", 19, ("gebv",), build_published)
