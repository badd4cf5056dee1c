"""Figures of a panel's clones: ordinations, ancestry, the tree, kinship and the map."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.tree import Tree
from breedhouse.reports.figures import COLOURS, GREY, colour

MAX_LEGEND = 20
BAR_PIXELS = 60


def shade(index: int) -> np.ndarray:
    """RGB for up to 30 groups: the usual colours, then lighter and darker ones."""
    rgb = np.array(list(bytes.fromhex(colour(index)[1:]))) / 255
    return [rgb, 0.5 + rgb / 2, rgb / 2][index // len(COLOURS) % 3]


def dots(axes: Any, x: np.ndarray, y: np.ndarray, labels: pd.Series, groups: Sequence[Any], size: float = 5) -> None:
    """Clones coloured by group, with those of no group in grey beneath."""
    style = {"ms": size if len(x) < 1500 else size / 2, "alpha": 0.8, "mew": 0}
    rest = ~labels.isin(groups).to_numpy()
    axes.plot(x[rest], y[rest], ".", color="#ccd2cf", **style)
    for index, group in enumerate(groups):
        own = (labels == group).to_numpy()
        axes.plot(x[own], y[own], ".", color=shade(index), **style)


def legend(figure: Any, groups: Sequence[Any], title: str) -> None:
    from matplotlib.lines import Line2D

    shown = groups[:MAX_LEGEND]
    handles = [Line2D([], [], ls="", marker="o", color=tuple(shade(index))) for index in range(len(shown))]
    title = short(title) + f" (first {MAX_LEGEND})" * (len(groups) > MAX_LEGEND)
    spacing = {"ncols": 1 + (len(shown) > 12), "handletextpad": 0.1, "columnspacing": 0.4}
    figure.legend(handles, [short(group) for group in shown], title=title, loc="outside right upper", **spacing)


def short(name: Any) -> str:
    return text if len(text := str(name)) <= 22 else text[:21] + "…"


def ordination(
    axes: Any, scores: pd.DataFrame, shares: pd.Series, labels: pd.Series, groups: Sequence[Any], name: str
) -> None:
    """The first two axes. With only one, the clones are spread out upwards."""
    x = scores[1].to_numpy()
    y = scores[2].to_numpy() if 2 in scores else np.random.default_rng(0).random(len(x))
    dots(axes, x, y, labels.reindex(scores.index), groups)
    titles = [f"axis {axis} ({shares[axis]:.1%})" if axis in scores else "" for axis in (1, 2)]
    axes.set(title=name, xlabel=titles[0], ylabel=titles[1], xticks=[], yticks=[])


def choice_curve(axes: Any, k: pd.Series, values: pd.Series, is_chosen: pd.Series, title: str) -> None:
    axes.plot(k, values, ".-", color=colour(0))
    axes.plot(k[is_chosen], values[is_chosen], "o", ms=9, mfc="none", color=colour(1))
    axes.set(title=title, xticks=k[:: len(k) // 11 + 1])
    axes.locator_params(axis="y", nbins=4)


def ancestry_bars(axes: Any, ancestry: pd.DataFrame, chosen: int) -> None:
    """A band per K and a column per clone, in the order of the chosen K's components."""
    by_k = {k: own.pivot(index="clone", columns="component", values="proportion") for k, own in ancestry.groupby("k")}
    ks = [k for k in by_k if k > 1]
    order = _bar_order(by_k[max(chosen, ks[0])].to_numpy(), np.hstack(list(by_k.values())))
    heights = (np.arange(BAR_PIXELS) + 0.5) / BAR_PIXELS
    palette = np.array([shade(index) for index in range(max(ks))])
    bands = []
    for k in ks:
        tops = by_k[k].to_numpy()[order].cumsum(axis=1)[:, :-1]
        bands += [palette[(heights[::-1, None, None] > tops).sum(axis=2)], np.ones((BAR_PIXELS // 10, len(order), 3))]
    image = (255 * np.concatenate(bands)).astype(np.uint8)
    axes.imshow(image, aspect="auto", interpolation="nearest", extent=(0, 1, len(ks), 0))
    axes.set_yticks(np.arange(len(ks)) + 0.45, [f"{'▸ ' * (k == chosen)}K = {k}" for k in ks])
    _bare(axes, keep_y=True)


def _bar_order(chosen: np.ndarray, every_k: np.ndarray) -> np.ndarray:
    """Clones by their largest component, with components side by side that are one at a lower K."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    typical = chosen.T @ every_k / chosen.sum(axis=0)[:, None]
    places = np.argsort(leaves_list(linkage(typical, "average", optimal_ordering=True)))
    return np.lexsort((-chosen.max(axis=1), places[chosen.argmax(axis=1)]))


def fan_tree(axes: Any, tree: Tree, labels: pd.Series, groups: Sequence[Any]) -> None:
    """Felsenstein's equal-angle layout: each clade gets a wedge in proportion to its leaves."""
    starts, sizes = tree.leaf_ranges()
    steps = np.maximum(tree.lengths, 0) * np.exp(2j * np.pi * (starts + sizes / 2) / tree.n_leaves)
    places = np.zeros(len(steps), complex)
    for node in reversed(range(len(steps) - 1)):
        places[node] = places[tree.parents[node]] + steps[node]
    path = np.column_stack([places[:-1], places[tree.parents[:-1]], np.full(len(steps) - 1, np.nan)]).ravel()
    axes.plot(path.real, path.imag, color=GREY, lw=0.4)
    dots(axes, places[: tree.n_leaves].real, places[: tree.n_leaves].imag, labels, groups, size=6)
    axes.set(title="Neighbour-joining tree", aspect="equal")
    _bare(axes)


def kinship_map(axes: Any, kinship: np.ndarray, labels: np.ndarray) -> None:
    """Rows and columns must be sorted by their `labels`."""
    limit = max(0.05, float(np.quantile(np.abs(kinship), 0.99)))
    image = axes.imshow(kinship, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation_stage="data")
    axes.figure.colorbar(image, ax=axes, shrink=0.6, extend="both")
    names, starts, sizes = np.unique(labels, return_index=True, return_counts=True)
    wide = (sizes > len(labels) / 30) & (names > 0)
    axes.set_yticks((starts + sizes / 2)[wide], names[wide])
    axes.set_title("Kinship, by cluster")
    _bare(axes, keep_y=True)


def origin_map(axes: Any, origins: pd.DataFrame, groups: Sequence[Any]) -> None:
    """`origins` has a `group`. Clones of one group at one place make one larger dot."""
    from matplotlib.collections import PolyCollection

    axes.add_collection(PolyCollection(_outlines(), facecolors="#eef1ef", edgecolors="#c3cbc7", linewidths=0.5))
    numbers = pd.Index(groups).get_indexer(origins["group"])
    places = origins.assign(number=numbers).value_counts(["longitude", "latitude", "number"]).reset_index()
    colours = [shade(number) if number >= 0 else GREY for number in places["number"]]
    areas = 14 * places["count"] ** 0.7
    axes.scatter(places["longitude"], places["latitude"], areas, colours, alpha=0.8, edgecolors="white", linewidths=0.4)
    low, high = origins[["longitude", "latitude"]].agg(["min", "max"]).to_numpy()
    (x, y), half = (low + high) / 2, 1.1 * max(8, *(high - low) / [5, 2])
    axes.set(xlim=(x - 2.5 * half, x + 2.5 * half), ylim=(y - half, y + half), aspect="equal")
    axes.set(xlabel="longitude", ylabel="latitude")


@cache
def _outlines() -> list[np.ndarray]:
    from countryinfo import all_countries

    def rings(geometry: dict[str, Any]) -> Iterator[np.ndarray]:
        polygons = geometry["coordinates"] if geometry["type"] == "MultiPolygon" else [geometry["coordinates"]]
        return (np.array(polygon[0]) for polygon in polygons)

    features = [feature for country in all_countries() for feature in (country.geo_json() or {}).get("features", [])]
    return [ring for feature in features for ring in rings(feature["geometry"])]


def _bare(axes: Any, *, keep_y: bool = False) -> None:
    axes.set(xticks=[], frame_on=False, **({} if keep_y else {"yticks": []}))
    axes.tick_params(length=0)
