"""Population structure and diversity, a panel at a time."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.tree import Tree
from breedhouse.reports import group_figures, structure_figures
from breedhouse.reports.figures import picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles, plain_counts

TABLES = (
    *("clusters", "cluster_bic", "pca_scores", "pca_axes", "dapc_scores", "dapc_axes", "ancestry", "ancestry_fits"),
    *("tree_nodes", "kinship_rows", "core_collection", "duplicates", "origins", "clone_diversity", "maf_spectrum"),
    *("groupings", "group_members", "group_diversity", "group_tests", "fst", "ld_decay", "ld_decay_curves"),
)
MAX_GROUPINGS = 6
MAX_BARS = 1500
WIDE = 10.8


class Panel:
    """One panel's rows."""

    def __init__(self, tables: Tables, name: str) -> None:
        self.tables, self.name = tables, name
        self.clusters = self.read("clusters").set_index("clone")
        self.labels = self.clusters["cluster"]
        self.numbers = sorted(self.labels.unique())

    def read(self, table: str, **where: Any) -> pd.DataFrame:
        return self.tables.read(table, panel=self.name, **where).drop(columns="panel")

    def axes(self, method: str) -> tuple[pd.DataFrame, pd.Series]:
        scores = self.read(f"{method}_scores", axis=[1, 2]).pivot(index="clone", columns="axis", values="score")
        return scores, self.read(f"{method}_axes", axis=[1, 2]).set_index("axis")["share"]

    @cached_property
    def pca(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.axes("pca")


def build(tables: Tables) -> Iterator[Block]:
    panels = tables.read("group_diversity", "panel", "n_clones", grouped_by="panel")
    if panels.empty:
        return
    names = panels.sort_values("n_clones", ascending=False, kind="stable")["panel"]
    sections = (_overview, _clusters, _ancestry, _relatives, _groups, _map, _clones)
    yield Choice(
        "panel",
        {
            panel.name: [b for section in sections for b in section(panel)]
            for panel in map(partial(Panel, tables), names)
        },
    )


def _overview(panel: Panel) -> Iterator[Block]:
    whole = panel.read("group_diversity", grouped_by="panel").iloc[0]
    tiles = {"clones": int(whole["n_clones"]), "polymorphic markers": int(whole["n_polymorphic"])}
    measures = {"π per SNP": "pi", "heterozygosity": "het_observed", "inbreeding": "inbreeding", "Ts/Tv": "ts_tv"}
    yield Tiles(tiles | {label: f"{whole[name]:.3f}" for label, name in measures.items() if pd.notna(whole[name])})
    bins, curves = (panel.read(table, grouped_by="panel") for table in ("ld_decay", "ld_decay_curves"))

    def draw(grid: Any) -> None:
        group_figures.spectrum(grid[0, 0], panel.read("maf_spectrum", grouped_by="panel"))
        for axes, unit in zip(grid[0, 1:], curves["unit"], strict=True):
            group_figures.decay_curves(axes, bins, curves, ["all"], unit)

    caption = "Markers that were filtered for MAF, or found in few clones, lack the rare alleles of the neutral curve."
    caption += " Dots are mean r², and the line is Hill and Weir's curve." * (len(curves) > 0)
    yield picture(draw, caption, size=(WIDE, 2.8), ncols=1 + len(curves), squeeze=False)


def _clusters(panel: Panel) -> Iterator[Block]:
    if panel.clusters.empty:
        return
    yield Heading("Clusters")
    bic, dapc = panel.read("cluster_bic"), panel.axes("dapc")
    ordinations = {"PCA": panel.pca} | ({"DAPC": dapc} if len(dapc[0]) else {})

    def draw(row: Any) -> None:
        for axes, (name, (scores, shares)) in zip(row, ordinations.items(), strict=False):
            structure_figures.ordination(axes, scores, shares, panel.labels, panel.numbers, name)
        structure_figures.choice_curve(row[-1], bic["k"], bic["bic"], bic["is_chosen"], "BIC by number of clusters")
        structure_figures.legend(row[0].figure, panel.numbers, "cluster")

    caption = "Clusters come from k-means on the principal components of the markers that remain after LD pruning."
    yield picture(draw, caption, size=(WIDE, 3.2), ncols=len(ordinations) + 1)
    if len(bic) > 2 and bic["bic"].argmin() == bic["is_chosen"].argmax() == len(bic) - 1:
        advice = "Families and duplicates do this. Read the curve, and set `k` under `[clusters]`."
        yield Text(f"BIC is still falling at the last number tried, so no number stands out. {advice}", caution=True)
    if n_projected := panel.clusters["is_projected"].sum():
        fitted = f"Structure is fitted on {len(panel.clusters) - n_projected:,} random clones"
        yield Text(f"{fitted}, which the tree and kinship show. The other {n_projected:,} are projected.")


def _ancestry(panel: Panel) -> Iterator[Block]:
    fits = panel.read("ancestry_fits")
    if len(fits) < 2:
        return
    yield Heading("Ancestry")
    chosen = fits.loc[fits["is_chosen"], "k"].item()
    ancestry = panel.read("ancestry")
    clones = ancestry["clone"].drop_duplicates()
    shown = clones[:: -(-len(clones) // MAX_BARS)]
    draw_bars = partial(
        structure_figures.ancestry_bars, ancestry=ancestry[ancestry["clone"].isin(shown)], chosen=chosen
    )
    caption = f"A column for each of {len(shown):,} clones. A component keeps its colour as K grows."
    yield picture(draw_bars, caption, size=(7.6, 4))

    def draw(column: Any) -> None:
        structure_figures.choice_curve(
            column[0], fits["k"], fits["cv_error"], fits["is_chosen"], "Cross-validation error"
        )
        structure_figures.choice_curve(column[1], fits["k"], fits["delta_k"], fits["is_chosen"], "Evanno's ΔK")

    yield picture(draw, f"K = {chosen} is chosen. ΔK finds the coarsest split.", size=(2.9, 4), nrows=2)
    if chosen == fits["k"].max():
        cause = "Families and duplicates each earn a component, so this is no count of ancestral populations."
        yield Text(f"The error is still falling at the last K tried. {cause}", caution=True)
    if not fits["converged"].all():
        yield Text("Some fits ran out of steps: see `ancestry_fits`.", caution=True)


def _relatives(panel: Panel) -> Iterator[Block]:
    nodes = panel.read("tree_nodes")
    if nodes.empty:
        return
    yield Heading("Relationships")
    tree = Tree(nodes["parent"].fillna(-1).to_numpy(int), nodes["length"].to_numpy())
    labels = panel.labels.reindex(nodes["clone"].dropna())
    draw = partial(structure_figures.fan_tree, tree=tree, labels=labels, groups=panel.numbers)
    yield picture(draw, "On 1 − IBS, coloured by cluster. `breedhouse newick` exports it.", size=(5.2, 4.6))
    if len(clones := panel.read("kinship_rows")["clone"]):
        kinship = panel.tables.matrix("kinship_rows", "kinship", panel=panel.name)
        clusters = labels.reindex(clones).fillna(0).to_numpy(int)
        order = np.lexsort((pd.Series(tree.leaf_ranges()[0][: len(labels)], labels.index)[clones], clusters))
        draw = partial(structure_figures.kinship_map, kinship=kinship[np.ix_(order, order)], labels=clusters[order])
        yield picture(draw, "The genomic relationship G that the models use.", size=(5.2, 4.6))


def _groups(panel: Panel) -> Iterator[Block]:
    groupings = panel.read("groupings")
    compared = groupings[groupings["fst"].notna()]
    if groupings["n_values"].max() > 1:
        yield Heading("Groups")
        yield Listing("groupings", plain_counts(groupings).drop(columns="values"))
    # Institutes first, then the passport columns that label most clones, with a place kept for the clusters.
    last = compared["grouped_by"].map({"institute": -1, "cluster": 1}).fillna(0)
    ranked = compared.assign(last=last).sort_values(["last", "n_clones"], ascending=[True, False], kind="stable")
    names = list(ranked["grouped_by"])
    names = names[: MAX_GROUPINGS - 1] + names[MAX_GROUPINGS - 1 :][-1:]
    yield Choice("grouped by", {name: list(_grouping(panel, name)) for name in names})
    if len(names) < len(compared):
        yield Text("The other groupings are in the warehouse. `columns` under `[groups]` chooses which are compared.")


def _grouping(panel: Panel, name: str) -> Iterator[Block]:
    read = partial(panel.read, grouped_by=name)
    diversity, pairs, bins, curves = map(read, ("group_diversity", "fst", "ld_decay", "ld_decay_curves"))
    if name == "cluster":
        diversity = diversity.sort_values("group_name", key=lambda numbers: numbers.astype(int))
    sizes = diversity.set_index("group_name")["n_clones"]
    groups, labels = list(sizes.index), read("group_members").set_index("clone")["group_name"]
    units, has_pca = sorted(curves["unit"].unique()), len(panel.clusters) > 0 and name != "cluster"

    def differences(row: Any) -> None:
        group_figures.fst_matrix(row[0], pairs, groups)
        group_figures.fst_network(row[1], pairs, sizes)

    def patterns(grid: Any) -> None:
        if has_pca:
            structure_figures.ordination(grid[0, 0], *panel.pca, labels, groups, "PCA")
        for axes, unit in zip(grid[0, ::-1], units[::-1], strict=False):
            group_figures.decay_curves(axes, bins, curves, groups, unit)
        structure_figures.legend(grid[0, 0].figure, groups, name)

    if len(pairs) > 1:
        caption = "The network joins each group to those from which it differs least; a thicker line is a lower F_ST."
        yield picture(differences, caption, size=(WIDE, min(6, 2.8 + len(groups) / 8)), ncols=2)
    if n_plots := len(units) + has_pca:
        caption = "Small groups have no decay curve. In the others, chance alone gives r² of 1 / clones."
        yield picture(patterns, caption if units else "", size=(WIDE, 3.2), ncols=n_plots, squeeze=False)
    shown = ["n_clones", "n_polymorphic", "call_rate", "maf", "pi", "het_observed", "inbreeding", "ts_tv"]
    diversity = plain_counts(diversity[["group_name", *shown]])
    yield Listing("group_diversity", diversity, caption="Diversity within each group.")
    pairs = pairs.drop(columns=["grouped_by", "is_network_edge"]).sort_values("fst", ascending=False)
    yield Listing("fst", pairs, caption="Weir and Cockerham's F_ST, with its 95 % interval.")
    caption = "Welch's tests take linked markers and related clones as independent, so their p-values are too small."
    yield Listing("group_tests", read("group_tests").drop(columns="grouped_by"), ["measure"], caption)


def _map(panel: Panel) -> Iterator[Block]:
    origins = panel.read("origins")
    if origins.empty:
        return
    yield Heading("Origins")

    def draw(axes: Any) -> None:
        structure_figures.origin_map(axes, origins.assign(group=origins["clone"].map(panel.labels)), panel.numbers)
        if panel.numbers:
            structure_figures.legend(axes.figure, panel.numbers, "cluster")

    counts = origins["placed_by"].value_counts()
    caption = (
        f"{counts.get('coordinates', 0):,} clones at their coordinates, {counts.get('country', 0):,} at the centre"
    )
    yield picture(draw, f"{caption} of their country. The outlines are a rough guide only.", size=(WIDE, 4.2))


def _clones(panel: Panel) -> Iterator[Block]:
    core, duplicates = panel.read("core_collection"), panel.read("duplicates")
    if len(core):
        yield Heading("Core collection")
        kept, at_random = core.iloc[-1][["alleles_kept", "alleles_kept_at_random"]]
        yield Text(
            f"These {len(core):,} clones keep {kept:.1%} of the panel's alleles; as many drawn at random would keep "
            f"{at_random:.1%}. For a smaller core, stop at any rank."
        )
        yield Listing("core_collection", core)
    if len(duplicates):
        yield Heading("Likely duplicates")
        yield Listing("duplicates", duplicates.sort_values("ibs", ascending=False), caption="They are not merged.")
    yield Heading("Clones")
    clones = panel.read("clone_diversity")
    yield Listing("clone_diversity", clones.join(panel.labels, on="clone") if panel.numbers else clones)


PAGE = Page("diversity", "Diversity", 50, TABLES, build)
