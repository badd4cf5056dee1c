"""Charts of a panel's clones: ordinations, ancestry, the tree and kinship."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.tree import Tree
from breedhouse.reports import charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import Encoding, Layer, number

MAX_CLONES = 5000
MAX_KINSHIP_ROWS = 80
LEAST_ANCESTRY = 0.005
"""A smaller share is thinner than a pixel."""


def ordination(
    title: str, scores: pd.DataFrame, shares: pd.Series, labels: pd.Series, groups: Encoding, caption: str = ""
) -> Chart:
    """The first two axes. With only one, the clones are spread out upwards."""
    rows = pd.DataFrame({"clone": scores.index, groups["field"]: labels.reindex(scores.index).to_numpy()})
    rows["_x"] = scores[1].to_numpy()
    rows["_y"] = scores[2].to_numpy() if 2 in scores else np.random.default_rng(0).random(len(rows))
    titles = [f"axis {axis} ({shares[axis]:.1%})" if axis in scores else "spread at random" for axis in (1, 2)]
    bare = {"labels": False, "ticks": False, "grid": False}
    x = number("_x", titles[0], axis=bare, nice=False, padding=8)
    y = number("_y", titles[1], axis=bare, nice=False, padding=8)
    return charts.scatter(title, rows, x, y, groups, caption, most=MAX_CLONES, height=320)


def choice_curve(title: str, fits: pd.DataFrame, measure: str, name: str, caption: str = "") -> Chart:
    """A measure for each `k`, with a ring around the row that `is_chosen`."""
    rows = fits[["k", measure]].dropna()
    x = number("k", "K", axis={"tickMinStep": 1}, nice=False, padding=12)
    y = number(measure, name, padding=12)
    ring = charts.points(rows[fits["is_chosen"][rows.index]], x, y, charts.RED, filled=False, size=220)
    return charts.layered(title, [charts.lines(rows, x, y), charts.points(rows, x, y), ring], caption, height=180)


def ancestry_bars(title: str, ancestry: pd.DataFrame, clones: pd.Index, caption: str) -> Chart:
    """A band for each K of `ancestry`, and a column for each of `clones`."""
    ks = np.unique(ancestry["k"])
    rows = ancestry[ancestry["clone"].isin(clones)].sort_values("component", kind="stable")
    floors = len(ks) - 1 - np.searchsorted(ks, rows["k"])
    tops = rows.groupby(["k", "clone"])["proportion"].cumsum()
    places = clones.get_indexer(rows["clone"])
    rows = rows[["clone", "k", "component", "proportion"]].assign(
        _x=places, _x2=places + 1, _y=floors + 0.9 * (tops - rows["proportion"]), _y2=floors + 0.9 * tops
    )
    encoding: dict[str, Encoding] = {
        "x": number("_x", domain=[0, len(clones)], nice=False) | {"axis": None},
        "x2": {"field": "_x2"},
        "y": number("_y", "", axis={"ticks": False, "domain": False}, domain=[0, len(ks) - 0.1], nice=False),
        "y2": {"field": "_y2"},
        "color": charts.colours("component", np.unique(rows["component"]), "component"),
    }
    rows = rows[rows["proportion"] >= LEAST_ANCESTRY].round(3).sort_values(["k", "_x"], kind="stable")
    bars = Layer(rows, {"type": "rect", "x2Offset": 0.6}, encoding)
    names = {len(ks) - at - 0.55: f"K = {k}" for at, k in enumerate(ks)}
    return charts.layered(title, [bars], caption, wide=True, height=max(170, 40 * len(ks)), y_labels=names)


def bar_order(ancestry: pd.DataFrame, chosen: int) -> pd.Index:
    """Clones by their largest component at the chosen K, with components side by side that are one at a lower K."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    every_k = ancestry.pivot(index="clone", columns=["k", "component"], values="proportion")
    own = every_k[chosen].to_numpy()
    typical = own.T @ every_k.to_numpy() / own.sum(axis=0)[:, None]
    places = np.argsort(leaves_list(linkage(typical, "average", optimal_ordering=True)))
    return every_k.index[np.lexsort((-own.max(axis=1), places[own.argmax(axis=1)]))]


def fan_tree(tree: Tree, labels: pd.Series, clusters: Encoding) -> Chart:
    """Felsenstein's equal-angle layout: each clade gets a wedge in proportion to its leaves."""
    starts, sizes = tree.leaf_ranges()
    steps = np.maximum(tree.lengths, 0) * np.exp(2j * np.pi * (starts + sizes / 2) / tree.n_leaves)
    places = np.zeros(len(steps), complex)
    for node in reversed(range(len(steps) - 1)):
        places[node] = places[tree.parents[node]] + steps[node]
    places = np.round(1000 * places / (np.abs(places).max() or 1))
    ends = places[tree.parents[:-1]]
    branches = pd.DataFrame({"_x": places[:-1].real, "_y": places[:-1].imag, "_x2": ends.real, "_y2": ends.imag})
    leaves = branches[["_x", "_y"]].head(tree.n_leaves).assign(clone=labels.index, cluster=labels.to_numpy())
    x, y = charts.to_scale(branches["_x"], branches["_y"])
    layers = [charts.segments(branches, x, y, strokeWidth=0.5), *charts.grouped_points(leaves, x, y, clusters)]
    caption = "Each dot is a clone. The distance is 1 − IBS. To export the tree, run `breedhouse newick`."
    return charts.layered("Neighbour-joining tree", layers, caption, aspect=1)


def kinship_map(kinship: np.ndarray, clones: Sequence[str], clusters: np.ndarray) -> Chart:
    """Rows and columns must be sorted by their `clusters`. Many clones are averaged in runs of neighbours."""
    n_runs = min(len(clones), MAX_KINSHIP_ROWS)
    edges = np.linspace(0, len(clones), n_runs + 1).round().astype(int)
    starts, sizes = edges[:-1], np.diff(edges)
    sums = np.add.reduceat(np.add.reduceat(kinship, starts, axis=0, dtype=float), starts, axis=1)
    means = sums / np.outer(sizes, sizes)
    names = np.array([_run_name(clones[start], size) for start, size in zip(starts, sizes, strict=True)])
    row, column = np.indices(means.shape).reshape(2, -1)
    cells = pd.DataFrame({"row": names[row], "column": names[column], "relationship": means.ravel().round(3)})
    cells = cells.assign(_x=edges[column], _x2=edges[column + 1], _y=edges[row], _y2=edges[row + 1])
    limit = max(0.05, float(np.quantile(np.abs(means), 0.99)))
    extent: dict[str, Any] = {"domain": [0, len(clones)], "nice": False}
    encoding: dict[str, Encoding] = {
        "x": number("_x", **extent) | {"axis": None},
        "x2": {"field": "_x2"},
        "y": number("_y", "cluster", axis={"ticks": False, "domain": False}, reverse=True, **extent),
        "y2": {"field": "_y2"},
        "color": charts.shading("relationship", -limit, limit),
    }
    numbers, firsts, counts = np.unique(clusters, return_index=True, return_counts=True)
    is_named = (counts > len(clones) / 30) & (numbers > 0)
    labels = dict(zip((firsts + counts / 2)[is_named], map(str, numbers[is_named]), strict=True))
    caption = (
        "Blue pairs of clones are more related than the average pair, and red pairs less. The clones are sorted by "
        "cluster."
    )
    if n_runs < len(clones):
        caption += f" Each row and column is the mean of up to {sizes.max()} clones."
    layer = Layer(cells, {"type": "rect", "x2Offset": 0.5, "y2Offset": 0.5}, encoding)
    return charts.layered("Kinship", [layer], caption, aspect=1, y_labels=labels)


def _run_name(first: str, size: int) -> str:
    return first if size == 1 else f"{first} and {size - 1} more"
