"""Population structure and diversity, a panel at a time."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd

from breedhouse.diversity.tree import Tree
from breedhouse.reports import charts, group_charts, structure_charts
from breedhouse.reports.origin_map import origin_map
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles

TABLES = (
    *("clusters", "cluster_bic", "pca_scores", "pca_axes", "dapc_scores", "dapc_axes", "ancestry", "ancestry_fits"),
    *("tree_nodes", "kinship_rows", "core_collection", "duplicates", "origins", "clone_diversity", "maf_spectrum"),
    *("groupings", "group_members", "group_diversity", "group_tests", "fst", "ld_decay", "ld_decay_curves"),
)
MAX_GROUPINGS = 6
MAX_BARS = 1000
MAX_BARS_OF_EVERY_K = 200


class Panels:
    """The tables, each read once for all panels and groupings: many small reads would be slow."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._read: dict[str, pd.DataFrame] = {}

    def rows(self, table: str, **where: str) -> pd.DataFrame:
        if table not in self._read:
            first_axes = {"axis": [1, 2]} if table.endswith(("_scores", "_axes")) else {}
            self._read[table] = self.tables.read(table, **first_axes)
        rows = self._read[table]
        is_wanted = np.logical_and.reduce([rows[column].array == value for column, value in where.items()])
        return rows.loc[is_wanted, rows.columns != "panel"].reset_index(drop=True)


class Panel:
    """One panel's rows."""

    def __init__(self, panels: Panels, name: str) -> None:
        self.tables = panels.tables
        self.name = name
        self.read = partial(panels.rows, panel=name)
        self.clusters = self.read("clusters").set_index("clone")
        self.labels = self.clusters["cluster"]
        self.colours = charts.colours("cluster", sorted(self.labels.unique()), "cluster")

    def axes(self, method: str) -> tuple[pd.DataFrame, pd.Series]:
        scores = self.read(f"{method}_scores").pivot(index="clone", columns="axis", values="score")
        return scores, self.read(f"{method}_axes").set_index("axis")["share"]

    @cached_property
    def pca(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.axes("pca")


def build(tables: Tables) -> Iterator[Block]:
    panels = tables.read("group_diversity", "panel", "n_clones", grouped_by="panel")
    if panels.empty:
        return
    names = panels.sort_values("n_clones", ascending=False, kind="stable")["panel"]
    sections = (_overview, _groups, _clusters, _ancestry, _relatives, _markers, _map, _clones)
    yield Choice(
        "panel",
        {
            panel.name: [b for section in sections for b in section(panel)]
            for panel in map(partial(Panel, Panels(tables)), names)
        },
    )


def _overview(panel: Panel) -> Iterator[Block]:
    whole = panel.read("group_diversity", grouped_by="panel").iloc[0]
    tiles = {"clones": int(whole["n_clones"]), "polymorphic markers": int(whole["n_polymorphic"])}
    measures = {"π per SNP": "pi", "heterozygosity": "het_observed", "inbreeding": "inbreeding", "Ts/Tv": "ts_tv"}
    fst = panel.read("groupings", grouped_by="institute")["fst"].dropna()
    between = {"F_ST between institutes": f"{fst.item():.3f}"} if len(fst) else {}
    yield Tiles(
        tiles | between | {label: f"{whole[name]:.3f}" for label, name in measures.items() if pd.notna(whole[name])}
    )


def _markers(panel: Panel) -> Iterator[Block]:
    yield Heading("Markers")
    bins, curves = (panel.read(table, grouped_by="panel") for table in ("ld_decay", "ld_decay_curves"))
    yield group_charts.spectrum(panel.read("maf_spectrum", grouped_by="panel"))
    caption = "Dots are mean r², and the line is Hill and Weir's curve."
    yield from group_charts.decay_curves(bins, curves, charts.BLUE, caption)


def _clusters(panel: Panel) -> Iterator[Block]:
    if panel.clusters.empty:
        return
    yield Heading("Clusters")
    bic, dapc = panel.read("cluster_bic"), panel.axes("dapc")
    caption = "Clusters come from k-means on the principal components of the markers that remain after LD pruning."
    yield structure_charts.ordination("PCA", *panel.pca, panel.labels, panel.colours, caption)
    if len(dapc[0]):
        caption = "These are the two axes that separate the clusters best."
        yield structure_charts.ordination("DAPC", *dapc, panel.labels, panel.colours, caption)
    caption = "A lower BIC is a better fit. The ring marks the number in use, which `k` under `[clusters]` can set."
    yield structure_charts.choice_curve("BIC by number of clusters", bic, "bic", "BIC", caption)
    if len(bic) > 2 and bic["bic"].argmin() == bic["is_chosen"].argmax() == len(bic) - 1:
        advice = "Families and duplicates often cause this. Look at the curve, and set `k` under `[clusters]`."
        yield Text(
            f"BIC is still falling at the last number tried, so no number of clusters is clearly best. {advice}",
            caution=True,
        )
    if n_projected := panel.clusters["is_projected"].sum():
        fitted = f"Structure is fitted on {len(panel.clusters) - n_projected:,} random clones"
        yield Text(f"{fitted}, which the tree and kinship show. The other {n_projected:,} are projected.")


def _ancestry(panel: Panel) -> Iterator[Block]:
    fits = panel.read("ancestry_fits")
    if len(fits) < 2:
        return
    yield Heading("Ancestry")
    chosen = fits.loc[fits["is_chosen"], "k"].item()
    yield from _ancestry_bars(panel, [k for k in fits["k"].tolist() if k > 1], chosen)
    caption = f"A ring marks the chosen K, which is {chosen}."
    yield structure_charts.choice_curve("Cross-validation error by K", fits, "cv_error", "error", caption)
    if fits["delta_k"].notna().any():
        yield structure_charts.choice_curve(
            "Evanno's ΔK", fits, "delta_k", "ΔK", "ΔK is highest at the K that gives the main division."
        )
    if chosen == fits["k"].max():
        cause = "Each large family gets its own component, so K is not the number of ancestral populations."
        yield Text(f"The error is still falling at the last K tried. {cause}", caution=True)
    if not fits["converged"].all():
        yield Text("Some fits did not converge: see `ancestry_fits`.", caution=True)


def _ancestry_bars(panel: Panel, ks: list[int], chosen: int) -> Iterator[Block]:
    k = max(chosen, ks[0])
    clones = panel.tables.distinct("ancestry", "clone", panel=panel.name, k=k)["clone"]
    ancestry = panel.tables.read("ancestry", panel=panel.name, k=ks, clone=list(clones[:: -(-len(clones) // MAX_BARS)]))
    order = structure_charts.bar_order(ancestry, k)

    def columns(shown: pd.Index) -> str:
        if len(shown) == len(clones):
            return f"A column for each of the {len(clones):,} clones."
        return f"A column for each of {len(shown):,} clones, taken evenly from all {len(clones):,}."

    yield structure_charts.ancestry_bars(f"Ancestry at K = {k}", ancestry[ancestry["k"] == k], order, columns(order))
    if len(ks) > 1:
        fewer = order[:: -(-len(order) // MAX_BARS_OF_EVERY_K)]
        caption = f"{columns(fewer)} A component keeps its colour as K grows."
        yield structure_charts.ancestry_bars("Ancestry at each K", ancestry, fewer, caption)


def _relatives(panel: Panel) -> Iterator[Block]:
    nodes = panel.read("tree_nodes")
    if nodes.empty:
        return
    yield Heading("Relationships")
    tree = Tree(nodes["parent"].fillna(-1).to_numpy(int), nodes["length"].to_numpy())
    labels = panel.labels.reindex(nodes["clone"].dropna())
    yield structure_charts.fan_tree(tree, labels, panel.colours)
    if len(clones := panel.read("kinship_rows")["clone"]):
        kinship = panel.tables.matrix("kinship_rows", "kinship", panel=panel.name)
        clusters = labels.reindex(clones).fillna(0).to_numpy(int)
        order = np.lexsort((pd.Series(tree.leaf_ranges()[0][: len(labels)], labels.index)[clones], clusters))
        yield structure_charts.kinship_map(kinship[np.ix_(order, order)], list(clones.iloc[order]), clusters[order])


def _groups(panel: Panel) -> Iterator[Block]:
    groupings = panel.read("groupings")
    compared = groupings[groupings["fst"].notna()]
    if not groupings["n_values"].max() > 1:
        return
    yield Heading("Groups")
    # Institutes first, then the passport columns that label most clones, with a place kept for the clusters.
    last = compared["grouped_by"].map({"institute": -1, "cluster": 1}).fillna(0)
    ranked = compared.assign(last=last).sort_values(["last", "n_clones"], ascending=[True, False], kind="stable")
    names = list(ranked["grouped_by"])
    names = names[: MAX_GROUPINGS - 1] + names[MAX_GROUPINGS - 1 :][-1:]
    yield Choice("grouped by", {name: list(_grouping(panel, name)) for name in names})
    yield Listing("groupings", groupings.drop(columns="n_values"), title="Ways to group the clones")
    if len(names) < len(compared):
        yield Text("The other groupings are in the warehouse. `columns` under `[groups]` chooses which are compared.")


def _grouping(panel: Panel, name: str) -> Iterator[Block]:
    read = partial(panel.read, grouped_by=name)
    diversity, pairs, bins, curves = map(read, ("group_diversity", "fst", "ld_decay", "ld_decay_curves"))
    if name == "cluster":
        diversity = diversity.sort_values("group_name", key=lambda numbers: numbers.astype(int))
    sizes = diversity.set_index("group_name")["n_clones"]
    colours = charts.colours("group", sizes.index)
    if len(pairs) > 1:
        yield group_charts.fst_matrix(pairs, list(sizes.index))
        yield group_charts.fst_network(pairs, sizes)
    listed = pairs.drop(columns=["grouped_by", "is_network_edge"]).sort_values("fst", ascending=False)
    caption = "Weir and Cockerham's F_ST, with its 95 % interval. 0 means that two groups do not differ."
    yield Listing("fst", listed, caption=caption, title="F_ST between groups")
    if len(panel.clusters) and name != "cluster":
        labels = read("group_members").set_index("clone")["group_name"]
        yield structure_charts.ordination(
            "PCA", *panel.pca, labels, colours, "Each dot is a clone. Grey clones belong to no group."
        )
    caption = "Small groups have no curve. In a group of n clones, chance alone gives an r² of about 1/n."
    yield from group_charts.decay_curves(bins, curves, colours, caption)
    shown = ["n_clones", "n_polymorphic", "call_rate", "maf", "pi", "het_observed", "inbreeding", "ts_tv"]
    diversity = diversity[["group_name", *shown]]
    yield Listing("group_diversity", diversity, title="Diversity within each group")
    caption = "The p-values allow for linked markers and related clones."
    tests = read("group_tests").drop(columns=["grouped_by", "t", "p_value_published"])
    yield Listing("group_tests", tests, ["measure"], caption, title="Differences between groups")


def _map(panel: Panel) -> Iterator[Block]:
    origins = panel.read("origins")
    if origins.empty:
        return
    yield Heading("Origins")
    counts = origins["placed_by"].value_counts()
    caption = (
        f"{counts.get('coordinates', 0):,} clones at their coordinates, {counts.get('country', 0):,} at the centre "
        "of their country. The outlines are a rough guide only."
    )
    yield origin_map(origins.assign(cluster=origins["clone"].map(panel.labels)), panel.colours, caption)


def _clones(panel: Panel) -> Iterator[Block]:
    core, duplicates = panel.read("core_collection"), panel.read("duplicates")
    if len(core):
        yield Heading("Core collection")
        kept, at_random = core.iloc[-1][["alleles_kept", "alleles_kept_at_random"]]
        yield Text(
            f"These {len(core):,} clones keep {kept:.1%} of the panel's alleles. The same number of random clones "
            f"would keep "
            f"{at_random:.1%}. For a smaller core, take the first rows only."
        )
        yield Listing("core_collection", core, title="The core collection")
    if len(duplicates):
        yield Heading("Likely duplicates")
        duplicates = duplicates.sort_values("ibs", ascending=False)
        yield Listing(
            "duplicates",
            duplicates,
            caption="Breedhouse keeps them as separate clones.",
            title="Pairs with nearly the same DNA",
        )
    yield Heading("Clones")
    clones = panel.read("clone_diversity")
    if len(panel.labels):
        clones = clones.join(panel.labels, on="clone")
    yield Listing("clone_diversity", clones, title="Each clone's heterozygosity and inbreeding")


PAGE = Page("diversity", "Diversity", 50, TABLES, build)
