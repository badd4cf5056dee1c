"""What the shortlist shows of each clone, and the signs that follow a name into every table."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.indices import INDEX_TABLES, rankings
from breedhouse.reports.page import SIGN_COLUMNS, Block, Data, Page, Tables, most_measured, ordered_traits
from breedhouse.selection.index import joined_cautions

MOST_TRAITS = 12


def build(tables: Tables) -> Iterator[Block]:
    clones = tables.read("clones", "clone", "institute", "n_plots").rename(columns={"n_plots": "plots"})
    if clones.empty:
        return
    cautions = pd.Series(dtype="str")
    for name, training in rankings(tables).query("is_first")[["index_name", "training"]].to_numpy():
        ranks = tables.read("selection_index", "clone", "rank", "caution", index_name=name, training=training)
        cautions = cautions.combine_first(ranks.set_index("clone")["caution"])
        clones = clones.merge(ranks.drop(columns="caution").rename(columns={"rank": f"rank in {name}"}), how="left")
    merit = tables.read("merit", "clone", "trait", "predicted", "caution", is_recommended=True)
    traits = ordered_traits(tables, most_measured(tables))[:MOST_TRAITS]
    predicted = merit.pivot(index="clone", columns="trait", values="predicted")[traits].add_prefix("predicted ")
    if cautions.empty:
        by_trait = merit.pivot(index="clone", columns="trait", values="caution")[traits]
        cautions = pd.Series(joined_cautions(by_trait), by_trait.index, dtype="str")
    status = tables.read("clone_status", "clone", "last_season", *SIGN_COLUMNS)
    yield Data("clone_signs", status.drop(columns="last_season").dropna(thresh=2))
    status["caution"] = status["clone"].map(cautions).astype("str").fillna(status["caution"])
    yield Data("shortlist", clones.join(predicted, on="clone").merge(status, how="left").dropna(axis=1, how="all"))


TABLES = ("clones", "clone_status", "merit", "selection_index", *INDEX_TABLES)
PAGE = Page("shortlist", "Shortlist", 90, TABLES, build, section=None)
