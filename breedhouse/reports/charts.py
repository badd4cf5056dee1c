"""The common kinds of chart, and the parts that others are put together from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.chart import Chart

# Okabe and Ito's colours, which colour-blind readers can tell apart. Groups get theirs from `theme.js`.
BLUE = "#0072b2"
ORANGE = "#e69f00"
RED = "#d55e00"
GREY = "#a3aba7"
INK = "#1d2925"

MAX_POINTS = 1500
MAX_LEGEND_ROWS = 10
LEGEND_CHARACTERS = 60
"""As many as fit across half a page."""
MAX_PRINTED = 12
"""A heat map with more columns has no room for numbers."""

Encoding = dict[str, Any]


@dataclass(frozen=True)
class Layer:
    rows: pd.DataFrame
    mark: Mapping[str, Any]
    encoding: Mapping[str, Encoding]

    def also(self, **encoding: Encoding) -> "Layer":
        return replace(self, encoding={**self.encoding, **encoding})


def layered(
    title: str,
    layers: Iterable[Layer],
    caption: str = "",
    *,
    wide: bool = False,
    height: int = 260,
    aspect: float | None = None,
    least_width: int | None = None,
    x_labels: Mapping[float, str] | None = None,
    y_labels: Mapping[float, str] | None = None,
) -> Chart:
    """Layers on shared scales, the first at the bottom. `x_labels` and `y_labels` name places on an axis."""
    data: dict[str, pd.DataFrame] = {}
    ticks = {channel: names for channel, names in (("x", x_labels), ("y", y_labels)) if names is not None}
    params = [
        {"name": f"{channel}_ticks", "value": {"places": list(names), "names": list(names.values())}}
        for channel, names in ticks.items()
    ]
    spec: dict[str, Any] = {"height": height, "params": params, "layer": []}
    for layer in layers:
        if len(layer.rows):
            name = next((name for name, rows in data.items() if rows is layer.rows), f"rows_{len(data)}")
            data[name] = layer.rows
            encoding = dict(layer.encoding)
            for channel in ticks.keys() & encoding.keys():
                encoding[channel] = _with_ticks(encoding[channel], f"{channel}_ticks", list(ticks[channel]))
            spec["layer"].append({"data": {"name": name}, "mark": layer.mark, "encoding": encoding})
    if aspect:
        spec["usermeta"] = {"aspect": aspect}
    if least_width:
        spec["usermeta"] = spec.get("usermeta", {}) | {"least_width": least_width}
    return Chart(title, spec, data, caption, wide)


def _with_ticks(encoding: Encoding, param: str, places: list[float]) -> Encoding:
    """The names are looked up in a parameter, so that none is part of the expression."""
    label = f"{param}.names[indexof({param}.places, datum.value)]"
    axis = {"values": places, "tickCount": len(places) + 1, "labelExpr": label, "grid": False, "labelOverlap": "greedy"}
    return encoding | {"axis": axis | encoding.get("axis", {})}


def number(field: str, title: str | None = None, *, axis: Mapping[str, Any] | None = None, **scale: Any) -> Encoding:
    """A column of numbers on an axis. Keywords go to its scale. Among layers, one title is enough."""
    encoding: Encoding = {"field": field, "type": "quantitative"}
    if title is not None:
        encoding["title"] = title or None
    if axis:
        encoding["axis"] = dict(axis)
    if scale:
        encoding["scale"] = scale
    return encoding


def category(field: str, order: Iterable[Any], title: str | None = None, **axis: Any) -> Encoding:
    """A column of names on an axis, in the given order. Keywords go to the axis."""
    return {"field": field, "type": "nominal", "title": title, "scale": {"domain": _distinct(order)}, "axis": axis}


def colours(
    field: str, order: Iterable[Any], title: str | None = None, *, on_top: bool = False, **scale: Any
) -> Encoding:
    """A colour for each group, by its place in `order`. With that, a group keeps its colour from chart to chart.

    A legend beside the chart is cut off at the chart's height, so a low chart wants it `on_top`.
    """
    groups = _distinct(order)
    encoding = {"field": field, "type": "nominal", "title": title, "scale": {"domain": groups, **scale}}
    if on_top or len(groups) > MAX_LEGEND_ROWS:
        longest = min(max((len(str(group)) for group in groups), default=0), 24)
        encoding["legend"] = {"orient": "top", "columns": LEGEND_CHARACTERS // (longest + 4)}
    return encoding


def side_by_side(colour: Encoding) -> Encoding:
    """For `xOffset` or `yOffset`: the groups of `colours` stand beside each other within a category."""
    return {"field": colour["field"], "type": "nominal", "scale": {"domain": colour["scale"]["domain"]}}


def literal(field: str) -> Encoding:
    """A column that holds the colours themselves."""
    return {"field": field, "type": "nominal", "scale": None}


def pixels(field: str) -> Encoding:
    """A column that holds the areas or widths themselves."""
    return {"field": field, "type": "quantitative", "scale": None}


def _distinct(names: Iterable[Any]) -> list[Any]:
    return [name.item() if isinstance(name, np.generic) else name for name in dict.fromkeys(names)]


def to_scale(x: pd.Series, y: pd.Series, aspect: float = 1, least: float = 1e-9) -> tuple[Encoding, Encoding]:
    """Bare axes for two columns, on which a unit is as long across as up if the chart has that `aspect`."""
    half = 0.54 * max(np.ptp(x.to_numpy()), np.ptp(y.to_numpy()) / aspect, least)

    def around(values: pd.Series, reach: float) -> Encoding:
        middle = (values.min() + values.max()) / 2
        return number(str(values.name), domain=[middle - reach, middle + reach], nice=False) | {"axis": None}

    return around(x, half), around(y, half * aspect)


def points(rows: pd.DataFrame, x: Encoding, y: Encoding, colour: Encoding | str = BLUE, **mark: Any) -> Layer:
    """Dots, smaller where they are many. Groups differ in shape as well as in colour."""
    size = 60 if len(rows) < 60 else 30 if len(rows) < 1000 else 16
    mark = {"type": "point", "filled": True, "size": size, "opacity": 1 if len(rows) < 60 else 0.7} | mark
    if isinstance(colour, str):
        return Layer(rows, mark | {"color": colour}, {"x": x, "y": y})
    shape = colour | {"scale": {"domain": colour["scale"]["domain"]}}
    return Layer(rows, mark, {"x": x, "y": y, "color": colour, "shape": shape})


def grouped_points(rows: pd.DataFrame, x: Encoding, y: Encoding, colour: Encoding, **mark: Any) -> list[Layer]:
    """Dots by group, over those of no group in grey."""
    has_group = rows[colour["field"]].isin(colour["scale"]["domain"])
    return [points(rows[~has_group], x, y, GREY, **mark), points(rows[has_group], x, y, colour, **mark)]


def lines(rows: pd.DataFrame, x: Encoding, y: Encoding, colour: Encoding | str = BLUE, **mark: Any) -> Layer:
    """A line from left to right, or one for each group."""
    if isinstance(colour, str):
        return Layer(rows, {"type": "line", "color": colour} | mark, {"x": x, "y": y})
    return Layer(rows, {"type": "line"} | mark, {"x": x, "y": y, "color": colour})


def labels(rows: pd.DataFrame, x: Encoding, y: Encoding, field: str, **mark: Any) -> Layer:
    """The text in a column, written at each row's place."""
    return Layer(rows, {"type": "text"} | mark, {"x": x, "y": y, "text": {"field": field}})


def segments(rows: pd.DataFrame, x: Encoding, y: Encoding, **mark: Any) -> Layer:
    """A line from each row's place to its `_x2` and `_y2`."""
    encoding = {"x": x, "y": y, "x2": {"field": "_x2"}, "y2": {"field": "_y2"}}
    return Layer(rows, {"type": "rule", "color": GREY} | mark, encoding)


def intervals(dots: Layer, channel: str, low: str, high: str) -> list[Layer]:
    """A layer of `points`, over lines that run along `x` or `y` from the column `low` to the column `high`."""
    encoding = {name: value for name, value in dots.encoding.items() if name != "shape"}
    encoding |= {channel: encoding[channel] | {"field": low}, f"{channel}2": {"field": high}}
    mark = {"type": "rule", "strokeWidth": 1.5, "color": dots.mark.get("color", BLUE)}
    return [Layer(dots.rows.dropna(subset=[low, high]), mark, encoding), dots]


def rule(channel: str, value: float, **mark: Any) -> Layer:
    """A line across the chart at a value of `x` or `y`."""
    return Layer(pd.DataFrame({"_at": [value]}), {"type": "rule", "color": GREY} | mark, {channel: number("_at")})


def diagonal(values: pd.Series) -> Layer:
    """The line y = x, as far as the values reach."""
    ends = pd.DataFrame({"_at": [values.min(), values.max()]})
    return lines(ends, number("_at"), number("_at"), INK, strokeWidth=0.8)


def thinned(rows: pd.DataFrame, *extremes: str, most: int = MAX_POINTS) -> tuple[pd.DataFrame, str]:
    """At most `most` rows, and a sentence for the caption if some are left out.

    They are a random sample, so that the cloud keeps its shape, and the rows at both ends of each column in `extremes`,
    which are those that a reader will want to name.
    """
    if len(rows) <= most:
        return rows, ""
    priority = np.random.default_rng(0).random(len(rows))
    n_ends = most // 60
    for column in extremes:
        values = rows[column].reset_index(drop=True)
        priority[values.nsmallest(n_ends).index] = -1
        priority[values.nlargest(n_ends).index] = -1
    kept = np.sort(np.argsort(priority, kind="stable")[:most])
    how = f"the {n_ends} at each end of an axis, and the others at random" if extremes else "taken at random"
    return rows.iloc[kept], f" Of {len(rows):,} points, {most:,} are drawn: {how}."


def scatter(
    title: str,
    rows: pd.DataFrame,
    x: Encoding,
    y: Encoding,
    colour: Encoding | str = BLUE,
    caption: str = "",
    *,
    under: Sequence[Layer] = (),
    most: int = MAX_POINTS,
    **layout: Any,
) -> Chart:
    """A dot per row, thinned if they are many. `layout` goes to `layered`."""
    rows, note = thinned(rows.dropna(subset=[x["field"], y["field"]]), x["field"], y["field"], most=most)
    dots = [points(rows, x, y, colour)] if isinstance(colour, str) else grouped_points(rows, x, y, colour)
    return layered(title, [*under, *dots], (caption + note).strip(), **layout)


def binned(values: pd.Series, edges: np.ndarray) -> pd.DataFrame:
    """The `count` of values in each bin that has any, and its ends `from` and `to`."""
    counts = np.histogram(values.dropna().to_numpy(float), edges)[0]
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "count": counts})[counts > 0]


def histogram(
    title: str,
    values: pd.Series | Mapping[str, pd.Series],
    edges: np.ndarray,
    x_title: str,
    y_title: str,
    caption: str = "",
    *,
    palette: Sequence[str] = (BLUE, ORANGE, GREY),
    **y_scale: Any,
) -> Chart:
    """Counts in bins. Several groups of values are stacked. Keywords go to the scale of the counts."""
    encoding = {
        "x": number("from", x_title, axis={"grid": False}, domain=[float(edges[0]), float(edges[-1])], nice=False),
        "x2": {"field": "to"},
        "y": number("_top", y_title, axis={"tickMinStep": 1}, **y_scale),
        "y2": {"field": "_bottom"},
    }
    if isinstance(values, pd.Series):
        bins = binned(values, edges)
    else:
        bins = pd.concat([binned(own, edges).assign(group=name) for name, own in values.items()], ignore_index=True)
        encoding["color"] = colours("group", values, range=list(palette))
    tops = bins.groupby("from")["count"].cumsum()
    bins = bins.assign(_top=tops, _bottom=tops - bins["count"])
    mark = {"type": "rect", "color": palette[0], "stroke": "white", "strokeWidth": 0.5}
    return layered(title, [Layer(bins, mark, encoding)], caption, height=190)


def shares(title: str, rows: pd.DataFrame, bar: str, part: Encoding, caption: str = "") -> Chart:
    """A bar for each value of the column `bar`, in the rows' order, split among the groups of `part` by `percent`."""
    places = pd.Index(part["scale"]["domain"]).get_indexer(rows[part["field"]])
    y = category(bar, rows[bar])
    rows = rows.iloc[np.argsort(places, kind="stable")]
    ends = rows.groupby(bar)["percent"].cumsum()
    rows = rows.assign(_from=ends - rows["percent"], _to=ends)
    x = number("_from", "%", domain=[0, 100])
    bars = Layer(rows, {"type": "bar", "stroke": "white"}, {"x": x, "x2": {"field": "_to"}, "y": y, "color": part})
    broad = rows[rows["percent"] > 4]
    broad = broad.assign(_middle=broad["_to"] - broad["percent"] / 2, _label=broad["percent"].map("{:.0f}".format))
    is_dark = broad[part["field"]] == part["scale"]["domain"][0]
    numbers = Layer(
        broad.assign(_ink=np.where(is_dark, "white", "black")),
        {"type": "text"},
        {"x": number("_middle"), "y": y, "text": {"field": "_label"}, "fill": literal("_ink")},
    )
    return layered(title, [bars, numbers], caption, wide=True, height=24 * rows[bar].nunique())


def shading(field: str, low: float, high: float, title: str | None = None) -> Encoding:
    """Light to dark blue; or, if `low` is negative, red through white to blue."""
    scale = {"domain": [float(low), float(high)], "clamp": True, "scheme": "redblue" if low < 0 else "blues"}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale}


def heat_map(
    title: str,
    cells: pd.DataFrame,
    x: Encoding,
    y: Encoding,
    shade: Encoding,
    caption: str = "",
    *,
    printed: Encoding | None = None,
    over: Sequence[Layer] = (),
    **layout: Any,
) -> Chart:
    """`x` and `y` come from `category`, and `shade` from `shading`. `printed` is the cells' text, if there is room."""
    cells = cells.dropna(subset=shade["field"])
    n_columns, n_rows = len(x["scale"]["domain"]), len(y["scale"]["domain"])
    layers = []
    if printed and n_columns <= MAX_PRINTED * (2 if layout.get("wide") else 1):
        is_dark = cells[shade["field"]].abs() > 0.6 * shade["scale"]["domain"][1]
        cells = cells.assign(_ink=np.where(is_dark, "white", "black"))
        mark = {"type": "text", "fontSize": 11 if n_columns <= 8 else 9}
        layers.append(Layer(cells, mark, {"x": x, "y": y, "text": printed, "fill": literal("_ink")}))
        shade = shade | {"legend": None}
    layers.insert(0, Layer(cells, {"type": "rect", "stroke": "white"}, {"x": x, "y": y, "color": shade}))
    layout = {"height": int(np.clip(260, 14 * n_rows, 48 * n_rows))} | layout
    return layered(title, [*layers, *over], caption, **layout)
