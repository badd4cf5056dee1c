"""What the shortlist shows of each clone. The browser knows which clones are on it."""

from collections.abc import Iterator

from breedhouse.reports.indices import INDEX_TABLES, rankings
from breedhouse.reports.page import Block, Data, Page, Tables, most_measured, ordered_traits

MOST_TRAITS = 12


def build(tables: Tables) -> Iterator[Block]:
    clones = tables.read("clones", "clone", "institute", "n_plots").rename(columns={"n_plots": "plots"})
    if clones.empty:
        return
    for name, training in rankings(tables).query("is_first")[["index_name", "training"]].to_numpy():
        ranks = tables.read("selection_index", "clone", "rank", index_name=name, training=training)
        clones = clones.merge(ranks.rename(columns={"rank": f"rank in {name}"}), how="left")
    merit = tables.read("merit", "clone", "trait", "predicted", "same_as", is_recommended=True)
    traits = ordered_traits(tables, most_measured(tables))[:MOST_TRAITS]
    predicted = merit.pivot(index="clone", columns="trait", values="predicted")[traits].add_prefix("predicted ")
    clones = clones.join(predicted, on="clone").join(merit.groupby("clone")["same_as"].first(), on="clone")
    yield Data("shortlist", clones.dropna(axis=1, how="all"))


PAGE = Page("shortlist", "Shortlist", 90, ("clones", "merit", "selection_index", *INDEX_TABLES), build, section=None)
