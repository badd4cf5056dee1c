"""Figures that compare groups: F_ST, the frequency spectrum and LD decay."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.decay import FIRST_BIN, hill_weir
from breedhouse.reports.figures import GREY
from breedhouse.reports.structure_figures import shade, short

MAX_PRINTED = 8
"""With more groups, the matrix has no room for figures."""


def fst_matrix(axes: Any, pairs: pd.DataFrame, groups: Sequence[str]) -> None:
    matrix = _square(pairs, groups)
    top = max(0.01, np.nanmax(matrix))
    image = axes.imshow(matrix, cmap="YlGnBu", vmin=0, vmax=top)
    if len(groups) <= MAX_PRINTED:
        for row, column in np.argwhere(~np.isnan(matrix)):
            value = matrix[row, column]
            ink = "white" if value > 0.55 * top else "black"
            axes.text(column, row, f"{value:.3f}", ha="center", va="center", size=min(9, 42 / len(groups)), color=ink)
    else:
        axes.figure.colorbar(image, ax=axes, shrink=0.7)
    names, size = [short(group) for group in groups], min(8, 150 / len(groups))
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if max(map(len, names)) > 2 else {}
    axes.set_xticks(range(len(groups)), names, size=size, **slant)
    axes.set_yticks(range(len(groups)), names, size=size)
    axes.set(title="Pairwise F_ST", frame_on=False)
    axes.tick_params(length=0)


def fst_network(axes: Any, pairs: pd.DataFrame, sizes: pd.Series) -> None:
    """The groups stand on a circle, each beside those most like it. A thicker edge is a lower F_ST."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    distances = np.nan_to_num(np.maximum(squareform(_square(pairs, sizes.index), checks=False), 0), nan=1)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    places = pd.Series(np.exp(2j * np.pi * (np.argsort(order) / len(order) + 0.125)), sizes.index)
    edges = pairs[pairs["is_network_edge"]]
    for a, b, fst in edges[["group_a", "group_b", "fst"]].itertuples(index=False):
        ends = places[[a, b]].to_numpy()
        axes.plot(ends.real, ends.imag, color=GREY, lw=0.5 + 3 * np.exp(-max(fst, 0) / 0.05), zorder=1)
        if len(edges) <= MAX_PRINTED:
            label = {"size": 7, "ha": "center", "va": "center", "bbox": {"fc": "white", "ec": "none", "pad": 1}}
            axes.text(ends.mean().real, ends.mean().imag, f"{fst:.3f}", **label)
    x, y = places.to_numpy().real, places.to_numpy().imag
    axes.scatter(x, y, 20 + 200 * sizes / sizes.max(), [shade(index) for index in range(len(x))], zorder=2)
    for name, place in zip(sizes.index, 1.28 * places, strict=True):
        axes.text(place.real, place.imag, short(name), size=min(8, 240 / len(x)), ha="center", va="center")
    axes.set(title="F_ST network", xlim=(-1.6, 1.6), ylim=(-1.4, 1.4), xticks=[], yticks=[], frame_on=False)


def spectrum(axes: Any, bins: pd.DataFrame) -> None:
    """The whole panel's."""
    middles, width = (bins["maf_above"] + bins["maf_up_to"]) / 2, 0.45 / len(bins)
    axes.bar(middles, bins["n_markers"], width, color=shade(0), label="observed")
    axes.plot(middles, bins["n_neutral"], ".-", color=shade(1), label="neutral")
    axes.set(title="Frequency spectrum", xlabel="minor allele frequency", ylabel="markers")
    axes.locator_params(nbins=5)
    axes.legend()


def decay_curves(axes: Any, bins: pd.DataFrame, curves: pd.DataFrame, groups: Sequence[str], unit: str) -> None:
    """Distances are drawn on a scale of logarithms, so the first bin, which may lie at 0, is moved up to show."""
    least = FIRST_BIN[unit] / 2
    for curve in curves[curves["unit"] == unit].itertuples():
        own = bins[(bins["group_name"] == curve.group_name) & (bins["unit"] == unit)]
        colour, at = shade(list(groups).index(curve.group_name)), np.maximum(own["distance"], least)
        line = np.geomspace(at.min(), at.max(), 60)
        axes.plot(np.log10(at), own["r2"], ".", ms=4, alpha=0.6, color=colour)
        axes.plot(np.log10(line), hill_weir(curve.rho * line, curve.sample_size), lw=1.3, color=colour)
    for level in (0.1, 0.2):
        axes.axhline(level, color=GREY, lw=0.5, ls=":")
    low, high = axes.get_xlim()
    powers = range(int(np.ceil(low)), int(np.floor(high)) + 1)
    axes.set_xticks(powers, [_distance(10.0**power, unit) for power in powers], size=8)
    axes.set(title=f"LD decay by {unit}", ylabel="r²", ylim=(0, None))
    axes.locator_params(axis="y", nbins=5)


def _distance(value: float, unit: str) -> str:
    if unit == "cM" or value < 1e3:
        return f"{value:g} {unit}"
    return f"{value / 1e3:g} kb" if value < 1e6 else f"{value / 1e6:g} Mb"


def _square(pairs: pd.DataFrame, groups: Sequence[str]) -> np.ndarray:
    matrix = np.full((len(groups), len(groups)), np.nan)
    a, b = (pd.Index(groups).get_indexer(pairs[side]) for side in ("group_a", "group_b"))
    matrix[a, b] = matrix[b, a] = pairs["fst"]
    return matrix
