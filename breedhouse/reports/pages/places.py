"""Which clone to recommend where, and which locations repeat each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.charts import GREY, INK, category, colours
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text

CHOOSE = ["trait", "institute"]
VALUES = ["location", "rank", "clone", "value", "reliability", "n_trials"]
N_BEST = 10
BIPLOT_ASPECT = 0.6


def build(tables: Tables) -> Iterator[Block]:
    locations = tables.read("location_groups").sort_values([*CHOOSE, "location_group"], kind="stable")
    if locations.empty:
        return
    yield Text(
        "Which clone is best at which location? A clone's value at a location is its expected difference from the "
        "average clone there. If it has not grown there, the value comes from the other locations."
    )
    correlations = tables.read("location_correlations")
    options: dict[str, dict[str, list[Block]]] = {}
    for (trait, institute), own in locations.groupby(CHOOSE):
        pairs = correlations[(correlations["trait"] == trait) & (correlations["institute"] == institute)]
        values = tables.read("location_values", *VALUES, trait=trait, institute=institute)
        options.setdefault(trait, {})[institute] = list(_blocks(own, pairs, values))
    yield Choice("trait", {trait: [Choice("institute", own)] for trait, own in options.items()})


def _blocks(locations: pd.DataFrame, pairs: pd.DataFrame, values: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Locations that give the same ranking")
    yield Text(_in_words(locations, pairs))
    yield from _charts(locations, pairs, values)
    shown = locations[["location", "location_group", "n_clones", "n_seasons", "sd_genetic"]]
    caption = "Where the genetic SD is large, the clones differ clearly."
    yield Listing("location_groups", shown, caption=caption, title="Groups of locations")
    if len(best := values[values["rank"] <= N_BEST].sort_values(["location", "rank", "clone"])):
        yield Heading("The best clones at each location")
        best = best.astype({"rank": int}).groupby("location").head(N_BEST)
        caption = "The table `location_values` in the warehouse has every clone."
        yield Listing("best_by_location", best, caption=caption, title=f"The {N_BEST} best at each location")


def _in_words(locations: pd.DataFrame, pairs: pd.DataFrame) -> str:
    groups = locations.groupby("location_group")["location"].agg(list)
    sentences = [f"{', '.join(names[:-1])} and {names[-1]} rank clones alike." for names in groups if len(names) > 1]
    if alone := [names[0] for names in groups if len(names) == 1]:
        sentences.append(f"No other location ranks clones like {' or '.join(alone)}.")
    if len(known := pairs.dropna(subset="correlation").sort_values("correlation", kind="stable")):
        first, second, correlation = known[["location_a", "location_b", "correlation"]].iloc[0]
        sentences.append(f"The lowest genetic correlation is {correlation:.2f}, between {first} and {second}.")
    if len(once := locations.loc[locations["n_seasons"] == 1, "location"]):
        sentences.append(f"There is data from only one season for {', '.join(once)}.")
    return " ".join(sentences)


def _charts(locations: pd.DataFrame, pairs: pd.DataFrame, values: pd.DataFrame) -> Iterator[Block]:
    """Of the first location, and those that clones link to it."""
    first = locations["location"].iloc[0]
    locations = locations[locations["location"].isin([first, *pairs.loc[pairs["location_a"] == first, "location_b"]])]
    names = locations["location"].tolist()
    if len(names) < 2:
        return
    cells = pairs.loc[pairs["location_a"].isin(names), ["location_a", "location_b", "correlation", "n_shared"]]
    yield charts.heat_map(
        "Genetic correlations between locations",
        cells.rename(columns={"n_shared": "shared_clones"}),
        category("location_b", names, labelAngle=-40),
        category("location_a", names),
        charts.shading("correlation", -1, 1),
        "A value near 1 means that two locations rank clones in the same order.",
        printed={"field": "correlation", "format": ".2f"},
        wide=len(names) > charts.MAX_PRINTED,
        least_width=100 + 28 * min(len(names), 2 * charts.MAX_PRINTED),
    )
    values = values[values["location"].isin(names)]
    if values["clone"].nunique() > 2 and values["value"].any():
        yield _biplot(locations, values)


def _biplot(locations: pd.DataFrame, values: pd.DataFrame) -> Block:
    """The first two singular vectors of clones × locations, with the singular values on the locations."""
    table = values.pivot(index="clone", columns="location", values="value")[locations["location"]]
    left, sizes, right = np.linalg.svd(table.to_numpy(), full_matrices=False)
    signs = np.where(right[:2].sum(axis=1) < 0, -1, 1)
    arrows = right[:2].T * sizes[:2] * signs
    arrows /= np.abs(arrows).max()
    scores = left[:, :2] * signs * (sizes[:2] > 1e-3 * sizes[0])
    scores /= np.abs(scores).max()
    clones = pd.DataFrame({"clone": table.index, "_x": scores[:, 0], "_y": scores[:, 1]})
    best = clones[clones["clone"].isin(values.sort_values("rank").groupby("location")["clone"].first())]
    tips = pd.DataFrame({"location": table.columns, "group": locations["location_group"].to_numpy()})
    tips = tips.assign(_x=arrows[:, 0], _y=arrows[:, 1])
    everything = pd.concat([clones, tips])
    x, y = charts.to_scale(everything["_x"], everything["_y"], BIPLOT_ASPECT)
    named = _beside(best, x["scale"]["domain"][0], y["scale"]["domain"])
    leaders = _beside(tips, x["scale"]["domain"][1], y["scale"]["domain"])
    groups = colours("group", sorted(tips["group"])) | {"legend": None}
    drawn, note = charts.thinned(clones, "_x", "_y")
    layers = [
        charts.points(drawn, x, y, GREY, size=16, opacity=0.6),
        charts.segments(tips.assign(_x2=0, _y2=0), x, y, strokeWidth=2).also(color=groups),
        charts.segments(leaders, x, y, strokeWidth=0.6, strokeDash=[1, 3]).also(color=groups),
        charts.points(tips, x, y).also(color=groups),
        charts.labels(leaders, x, y, "location", align="left", dx=3, limit=110),
        charts.points(best, x, y, INK, size=24),
        charts.segments(named, x, y, strokeWidth=0.6, strokeDash=[1, 3], color=INK),
        charts.labels(named, x, y, "clone", align="right", dx=-3, limit=130),
    ]
    shares = sizes**2 / np.sum(sizes**2)
    caption = (
        "Each solid line is a location, and each dot is a clone. Locations with the same direction rank clones alike. "
        "A clone far along a line has a high value there. The best clone of each location is named. The horizontal "
        f"axis shows {shares[0]:.0%} of the variation, and the vertical axis {shares[1]:.0%}.{note}"
    )
    return charts.layered(
        "Biplot of clones and locations", layers, caption, wide=True, aspect=BIPLOT_ASPECT, least_width=640
    )


def _beside(points: pd.DataFrame, edge: float, heights: list[float]) -> pd.DataFrame:
    """Lines from the chart's edge to points that lie too close for a name each, in the order of their heights."""
    places = np.linspace(heights[0], heights[1], len(points) + 2)[1:-1]
    return points.assign(
        _x=edge, _y=places[np.argsort(np.argsort(points["_y"].to_numpy()))], _x2=points["_x"], _y2=points["_y"]
    )


PAGE = Page(
    "places", "Locations", 19, ("location_groups", "location_correlations", "location_values"), build, section="clones"
)
