"""Which clone to recommend where, and which locations repeat each other."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, plain_counts

CHOOSE = ["institute", "trait"]
MAX_FIGURES = 8
N_BEST = 10


def build(tables: Tables) -> Iterator[Block]:
    locations = tables.read("location_groups").sort_values([*CHOOSE, "location_group"], kind="stable")
    if locations.empty:
        return
    yield Text(
        "A clone's `value` at a location is its expected difference from the average clone there, from plots alone. "
        "Where it has no trials, the value comes from the locations that rank clones alike."
    )
    correlations, options = tables.read("location_correlations"), {}
    caption = (
        "Left: genetic correlations. Right: a biplot of the values. Arrows that point one way rank clones alike, and a "
        "clone far along an arrow has a high value there. The best clone of each location is named."
    )
    sizes = locations.groupby(CHOOSE).size()
    pictured = sizes.nlargest(MAX_FIGURES if sizes.max() > 2 else 1).index  # Two locations make a poor figure.
    for key, own in sorted(locations.groupby(CHOOSE), key=lambda group: group[0] not in pictured):
        where = dict(zip(CHOOSE, key, strict=True))
        pairs = correlations[correlations[CHOOSE].eq(where).all(axis=1)]
        blocks: list[Block] = [Text(_in_words(own, pairs))]
        if key in pictured:
            values = tables.read("location_values", "location", "clone", "value", "rank", **where)
            blocks.append(picture(partial(_figures, own, pairs, values), caption, size=(10.8, 4.8), ncols=2))
        options[" · ".join(key)] = blocks
    yield Heading("Locations that repeat each other")
    yield Choice("institute and trait", options)
    shown = [*CHOOSE, "location", "location_group", "n_clones", "n_seasons", "sd_genetic"]
    caption = "A location with a large `sd_genetic` tells clones apart well."
    yield Listing("location_groups", plain_counts(locations[shown]), CHOOSE, caption)
    yield Heading("The best clones at each location")
    shown = [*CHOOSE, "location", "rank", "clone", "value", "reliability", "n_trials"]
    best = tables.read("location_values", *shown, rank=list(range(1, N_BEST + 1))).sort_values(shown[:5])
    best = best.groupby([*CHOOSE, "location"]).head(N_BEST)
    yield Listing("best_by_location", plain_counts(best), CHOOSE, "`location_values` has every clone.")


def _in_words(locations: pd.DataFrame, pairs: pd.DataFrame) -> str:
    groups = locations.groupby("location_group")["location"].agg(list)
    sentences = [f"{', '.join(names[:-1])} and {names[-1]} rank clones alike." for names in groups if len(names) > 1]
    if alone := [names[0] for names in groups if len(names) == 1]:
        sentences.append(f"In no group: {', '.join(alone)}.")
    if len(known := pairs.dropna(subset="correlation").sort_values("correlation", kind="stable")):
        first, second, correlation = known[["location_a", "location_b", "correlation"]].iloc[0]
        sentences.append(f"The lowest genetic correlation is {correlation:.2f}, between {first} and {second}.")
    if len(once := locations.loc[locations["n_seasons"] == 1, "location"]):
        sentences.append(f"One season is all that is known of {', '.join(once)}.")
    return " ".join(sentences)


def _figures(locations: pd.DataFrame, pairs: pd.DataFrame, values: pd.DataFrame, axes: Any) -> None:
    """Of the first location, and those that clones link to it."""
    first = locations["location"].iloc[0]
    locations = locations[locations["location"].isin([first, *pairs.loc[pairs["location_a"] == first, "location_b"]])]
    names = locations["location"].tolist()
    values = values[values["location"].isin(names)]
    matrix = pairs.pivot(index="location_a", columns="location_b", values="correlation").loc[names, names]
    matrix = np.where(np.eye(len(names)), 1, matrix.to_numpy(float))
    shown = axes[0].imshow(matrix, cmap="BrBG", vmin=-1, vmax=1)
    axes[0].figure.colorbar(shown, ax=axes[0], shrink=0.8)
    axes[0].set_xticks(range(len(names)), names, rotation=90)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_title("genetic correlation")
    if len(names) <= 12:
        for (i, j), r in np.ndenumerate(matrix):
            axes[0].text(j, i, f"{r:.2f}", ha="center", va="center", size=7, color="white" if abs(r) > 0.6 else "black")
    _biplot(axes[1], locations, values)


def _biplot(axes: Any, locations: pd.DataFrame, values: pd.DataFrame) -> None:
    """The first two singular vectors of clones × locations, with the singular values on the locations."""
    table = values.pivot(index="clone", columns="location", values="value")[locations["location"]]
    left, sizes, right = np.linalg.svd(table.to_numpy(), full_matrices=False)
    signs = np.where(right[:2].sum(axis=1) < 0, -1, 1)
    arrows = right[:2].T * sizes[:2] * signs
    clones = left[:, :2] * signs * (sizes[:2] > 1e-3 * sizes[0])
    clones *= np.abs(arrows).max() / np.abs(clones).max()
    axes.scatter(*clones.T, 8, color=GREY, alpha=0.5, linewidths=0)
    for at in np.unique(table.index.get_indexer(values.sort_values("rank").groupby("location")["clone"].first())):
        axes.scatter(*clones[at], 12, color="black", linewidths=0)
        axes.annotate(table.index[at], clones[at], (-3, 3), textcoords="offset points", size=7, ha="right")
    # The names stand beside the figure in the order of the arrows' tips, which often lie too close for a name each.
    heights = (np.argsort(np.argsort(arrows[:, 1])) + 1) / (len(arrows) + 1)
    for name, group, tip, height in zip(table.columns, locations["location_group"], arrows, heights, strict=True):
        shade = colour(group - 1)
        axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": shade})
        leader = {"arrowstyle": "-", "color": shade, "linestyle": ":", "linewidth": 0.5, "relpos": (0, 0.5)}
        axes.annotate(name, tip, (1, height), textcoords="axes fraction", size=8, color=shade, arrowprops=leader)
    axes.update_datalim(1.1 * arrows)
    axes.set_aspect("equal", "datalim")
    shares = sizes**2 / np.sum(sizes**2)
    axes.set(title="clones and locations", xlabel=f"axis 1, {shares[0]:.0%}", ylabel=f"axis 2, {shares[1]:.0%}")
    axes.set(xticks=[], yticks=[])


PAGE = Page("places", "Locations", 19, ("location_groups", "location_correlations", "location_values"), build)
