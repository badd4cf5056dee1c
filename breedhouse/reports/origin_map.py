"""The map of where a panel's clones come from."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import Encoding, Layer
from breedhouse.wording import first_few

ASPECT = 0.45
LEAST_DEGREES = 40
MAX_SINGLE_DOTS = 3000


def origin_map(origins: pd.DataFrame, clusters: Encoding, caption: str) -> Chart:
    """`origins` has each clone's `cluster`. Clones of one cluster at one place make one larger dot."""
    clones = origins.groupby(["longitude", "latitude", "cluster"], dropna=False)["clone"]
    places = clones.agg(clone="first", count="size", clones=first_few).reset_index()
    is_alone = places["count"] == 1
    alone, note = charts.thinned(places[is_alone].drop(columns="clones"), "longitude", "latitude", most=MAX_SINGLE_DOTS)
    places = pd.concat([places[~is_alone].drop(columns="clone"), alone])
    places["_area"] = np.minimum(40 * places["count"] ** 0.7, 2500)
    places = places.sort_values("count", ascending=False, kind="stable")
    x, y = charts.to_scale(places["longitude"], places["latitude"], ASPECT, LEAST_DEGREES)
    dots = charts.grouped_points(places, x, y, clusters, stroke="white", strokeWidth=0.5)
    layers = [_countries(x, y), *(layer.also(size=charts.pixels("_area")) for layer in dots)]
    return charts.layered("Where the clones come from", layers, caption + note, wide=True, aspect=ASPECT)


def _countries(x: Encoding, y: Encoding) -> Layer:
    """The outlines that reach into the map."""
    low, high = np.array([x["scale"]["domain"], y["scale"]["domain"]]).T
    rings = [ring for ring in _outlines() if (ring.max(axis=0) > low).all() and (ring.min(axis=0) < high).all()]
    corners = pd.DataFrame(np.concatenate([np.empty((0, 2)), *rings]).round(2), columns=["_x", "_y"])
    corners["_ring"] = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    mark = {"type": "line", "fill": "#eef1ef", "stroke": "#c3cbc7", "strokeWidth": 0.6, "clip": True, "order": False}
    return Layer(corners, mark, {"x": x | {"field": "_x"}, "y": y | {"field": "_y"}, "detail": {"field": "_ring"}})


@cache
def _outlines() -> list[np.ndarray]:
    from countryinfo import all_countries

    def rings(geometry: dict[str, Any]) -> Iterator[np.ndarray]:
        polygons = geometry["coordinates"] if geometry["type"] == "MultiPolygon" else [geometry["coordinates"]]
        return (np.array(polygon[0]) for polygon in polygons)

    features = [feature for country in all_countries() for feature in (country.geo_json() or {}).get("features", [])]
    return [ring for feature in features for ring in rings(feature["geometry"])]
