"""The clusters' trait means. They have a page of their own so that a new season does not redraw the diversity page."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Listing, Page, Tables, Text


def build(tables: Tables) -> Iterator[Block]:
    groups = tables.read("tocher_groups")
    if groups.empty:
        return
    yield Text(
        "The mean of the clones in each genetic cluster, adjusted for their trials. "
        "Tocher's method puts clusters with similar means in one group."
    )
    rows = groups.sort_values(["panel", "trait", "mean"])
    yield Listing("tocher_groups", rows, choose=["panel", "trait"], title="The clusters' means")


PAGE = Page("cluster_means", "Cluster means", 51, ("tocher_groups",), build)
