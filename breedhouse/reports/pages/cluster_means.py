"""The clusters' trait means. They have a page of their own so that a new season does not redraw the diversity page."""

from collections.abc import Iterator

from breedhouse.reports.page import Block, Listing, Page, Tables, Text


def build(tables: Tables) -> Iterator[Block]:
    groups = tables.read("tocher_groups")
    if groups.empty:
        return
    yield Text(
        "Each genetic cluster's mean of its clones' mean plot values. Tocher's method puts clusters with like means "
        "in one group."
    )
    yield Text("The means are not adjusted for trials: clusters grown in different places differ by that too.", True)
    rows = groups.sort_values(["panel", "trait", "mean"])
    yield Listing("tocher_groups", rows, choose=["panel", "trait"], title="The clusters' means")


PAGE = Page("cluster_means", "Cluster means", 51, ("tocher_groups",), build)
