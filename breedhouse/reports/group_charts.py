"""Charts that compare groups: F_ST, the frequency spectrum and LD decay."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from breedhouse.diversity.decay import FIRST_BIN, hill_weir
from breedhouse.reports import charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import Encoding, Layer, category, number

MAX_LABELLED_EDGES = 8
N_CURVE_POINTS = 40


def fst_matrix(pairs: pd.DataFrame, groups: Sequence[str]) -> Chart:
    one_way = pairs[["group_a", "group_b", "fst"]]
    cells = pd.concat([one_way, one_way.rename(columns={"group_a": "group_b", "group_b": "group_a"})])
    slant = -90 if len(groups) > charts.MAX_PRINTED else -40 if max(map(len, groups)) > 2 else 0
    return charts.heat_map(
        "Pairwise F_ST",
        cells,
        category("group_b", groups, labelAngle=slant),
        category("group_a", groups),
        charts.shading("fst", 0, max(0.01, pairs["fst"].max())),
        "A darker cell means that the two groups differ more in their allele frequencies.",
        printed={"field": "fst", "format": ".3f"},
        wide=len(groups) > 2 * charts.MAX_PRINTED,
    )


def fst_network(pairs: pd.DataFrame, sizes: pd.Series) -> Chart:
    """The groups stand on a circle, each beside those most like it. A thicker edge is a lower F_ST."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    a, b = (sizes.index.get_indexer(pairs[side]) for side in ("group_a", "group_b"))
    matrix = np.full((len(sizes), len(sizes)), np.nan)
    matrix[a, b] = matrix[b, a] = pairs["fst"]
    distances = np.nan_to_num(np.maximum(squareform(matrix, checks=False), 0), nan=1)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    places = np.exp(2j * np.pi * (np.argsort(order) / len(order) + 0.125))
    nodes = pd.DataFrame({"group": sizes.index, "clones": sizes.to_numpy(), "_x": places.real, "_y": places.imag})
    edges = pairs[["group_a", "group_b", "fst"]].assign(
        _x=places[a].real,
        _y=places[a].imag,
        _x2=places[b].real,
        _y2=places[b].imag,
        _width=0.5 + 4 * np.exp(-pairs["fst"].clip(lower=0) / 0.05),
    )[pairs["is_network_edge"]]
    x = number("_x", domain=[-1.7, 1.7], nice=False) | {"axis": None}
    y = number("_y", domain=[-1.3, 1.3], nice=False) | {"axis": None}
    links = charts.segments(edges, x, y).also(strokeWidth=charts.pixels("_width"))
    dots = charts.points(nodes.assign(_area=40 + 400 * nodes["clones"] / sizes.max()), x, y, opacity=1)
    names = nodes.assign(_x=1.22 * nodes["_x"], _y=1.22 * nodes["_y"])
    layers = [links, dots.also(size=charts.pixels("_area")), charts.labels(names, x, y, "group", limit=110)]
    if len(edges) <= MAX_LABELLED_EDGES:
        middles = edges.assign(_x=(edges["_x"] + edges["_x2"]) / 2, _y=(edges["_y"] + edges["_y2"]) / 2)
        middles["_text"] = edges["fst"].map("{:.3f}".format)
        layers.append(charts.labels(middles, x, y, "_text", fontSize=10, dy=-7))
    caption = "Each group is joined to the groups that are most similar to it. A thicker line means a lower F_ST."
    return charts.layered("F_ST network", layers, caption, aspect=1.3 / 1.7)


def spectrum(bins: pd.DataFrame) -> Chart:
    """The whole panel's."""
    rows = bins[["maf_above", "maf_up_to"]].assign(markers=bins["n_markers"], if_neutral=bins["n_neutral"].round())
    rows["_middle"] = (rows["maf_above"] + rows["maf_up_to"]) / 2
    x = number("maf_above", "minor allele frequency", axis={"grid": False})
    encoding = {"x": x, "x2": {"field": "maf_up_to"}, "y": number("markers", "markers"), "y2": {"datum": 0}}
    bars = Layer(rows, {"type": "rect", "stroke": "white"}, encoding)
    neutral = charts.lines(rows, number("_middle"), number("if_neutral"), charts.ORANGE, strokeWidth=2)
    caption = (
        "The line is expected in a population without selection. Most sets of markers have fewer rare alleles, because "
        "rare markers were filtered out."
    )
    return charts.layered("Frequency spectrum", [bars, neutral], caption, height=220)


def decay_curves(bins: pd.DataFrame, curves: pd.DataFrame, groups: Encoding | str, caption: str) -> Iterator[Chart]:
    """A chart per unit. Its scale is of logarithms, so the first bin, which may lie at 0, is moved up to show."""
    for unit, fits in curves.groupby("unit"):
        own = bins[(bins["unit"] == unit) & bins["group_name"].isin(fits["group_name"])]
        means = pd.DataFrame({"group": own["group_name"], "distance": own["distance"], "mean_r2": own["r2"]})
        means["_x"] = np.maximum(means["distance"], FIRST_BIN[unit] / 2)
        spans = means.groupby("group")["_x"].agg(["min", "max"]).loc[fits["group_name"]]
        at = np.geomspace(spans["min"], spans["max"], N_CURVE_POINTS, axis=1)
        r2 = [hill_weir(rho * own, size) for rho, own, size in zip(fits["rho"], at, fits["sample_size"], strict=True)]
        fitted = pd.DataFrame(
            {"group": spans.index.repeat(N_CURVE_POINTS), "_x": at.ravel(), "fitted_r2": np.hstack(r2)}
        )
        powers = np.arange(np.ceil(np.log10(means["_x"].min())), np.floor(np.log10(means["_x"].max())) + 1)
        x = number("_x", "distance", type="log", nice=False, padding=8)
        layers = [
            *(charts.rule("y", level, strokeDash=[2, 3]) for level in (0.1, 0.2)),
            charts.points(means, x, number("mean_r2", "r²", zero=True), groups, size=20, opacity=0.7),
            charts.lines(fitted, x, number("fitted_r2"), groups),
        ]
        ticks = {10.0**power: _distance(10.0**power, unit) for power in powers}
        yield charts.layered(f"LD decay by {unit}", layers, caption, height=220, x_labels=ticks)


def _distance(value: float, unit: str) -> str:
    if unit == "cM" or value < 1e3:
        return f"{value:g} {unit}"
    return f"{value / 1e3:g} kb" if value < 1e6 else f"{value / 1e6:g} Mb"
