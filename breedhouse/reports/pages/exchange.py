"""One institute's model on another's clones, and model against model."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, pictured_traits
from breedhouse.reports.pages.trust import MAX_PANELS

MAX_PAIRS = 8


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("models", *MODEL, "n_observations")
    if models.empty:
        return
    if len(exchange := tables.read("exchange_list")):
        yield from _exchange(exchange, tables.read("cross_ability"))
    options = {trait: blocks for trait in pictured_traits(models) if (blocks := list(_pictures(tables, trait)))}
    if options:
        yield Heading("Model against model")
        yield Choice("trait", options)
    if len(pairs := _named(tables.read("model_comparisons"))):
        names = {"institute": "clones_of", "n_clones": "clones", "n_top": "top", "top_overlap": "in_both"}
        rows = pairs.rename(columns=names | {"top_overlap_by_chance": "by_chance"})
        caption = "`in_both` counts the clones that are among the `top` best of both models."
        yield Listing("model_comparisons", rows, choose=["trait", "clones_of"], caption=caption)
    if len(effects := _named(tables.read("effect_comparisons"))):
        yield Heading("Marker effects")
        yield Listing("effect_comparisons", effects, choose=["trait"])
    if len(counts := tables.read("class_counts")):
        yield Heading("Clones per class")
        rows = counts.pivot(index=[*MODEL, "institute"], columns="class", values="n_clones").fillna(0).astype(int)
        yield Listing("class_counts", rows.add_suffix(" clones").reset_index(), choose=["trait"])


def _exchange(exchange: pd.DataFrame, abilities: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Clones to ask for")
    yield Text(
        "The other institutes' best clones under the asking institute's own model, less those that it already has "
        "under any name. `cross_ability` is how well that model foretold the other institute's own trials."
    )
    first_kind = exchange[exchange["model"] == exchange.groupby("trait")["model"].transform("min")]
    for warning, rows in first_kind.groupby("warning"):
        yield Text(f"{', '.join(rows['trait'].unique())}. {warning}", caution=True)
    rows = exchange.assign(warning=exchange["warning"].str.replace(":.*", "", regex=True).str.lower())
    names = {"training": "asking", "institute": "from"}
    yield Listing("exchange_list", rows.rename(columns=names), choose=["trait", "model", "asking"])
    if len(abilities):
        yield Heading("Prediction across institutes")
        shown = abilities[[*MODEL, "institute", "n_distinct", "predictive_ability", "ci_low", "ci_high", "bias"]]
        yield Listing("cross_ability", shown.rename(columns={"institute": "tested_at", "n_distinct": "genotypes"}))


def _named(pairs: pd.DataFrame) -> pd.DataFrame:
    """With each model and its training set in one column."""
    for place, (name, side) in enumerate({"first": "a", "second": "b"}.items(), 1):
        pairs.insert(place, name, pairs.pop(f"model_{side}") + ", " + pairs.pop(f"training_{side}"))
    return pairs


def _pictures(tables: Tables, trait: str) -> Iterator[Block]:
    gebv = tables.read("gebv", "model", "training", "clone", "institute", "gebv", "predicted", "class", trait=trait)
    kind, largest = gebv["model"].min(), gebv["training"].max() if "joint" not in set(gebv["training"]) else "joint"
    values = gebv.pivot(index=["institute", "clone"], columns=["model", "training"], values="gebv")
    pairs = [(a, b) for a, b in combinations(values, 2) if a[0] == b[0] == kind][: MAX_PAIRS - 2]
    pairs += [(a, b) for a, b in combinations(values, 2) if a == (kind, largest) and b[1] == largest]
    if pairs:
        rows = -(-len(pairs) // 3)
        yield picture(
            partial(_scatters, values=values, pairs=pairs),
            "Each clone's GEBV under two models. On the line they agree.",
            size=(3.6 * min(len(pairs), 3), 3.1 * rows),
            nrows=rows,
            ncols=min(len(pairs), 3),
            squeeze=False,
        )
    if len(classed := gebv[(gebv["model"] == kind) & gebv["class"].notna()]):
        yield picture(
            partial(_boxes, gebv=classed),
            f"Predicted values by class under `{kind}`, and the number of clones in each.",
            size=(10.8, 3.4),
            ncols=min(classed["institute"].nunique(), MAX_PANELS),
            sharey=True,
            squeeze=False,
        )


def _scatters(grid: Any, values: pd.DataFrame, pairs: list[tuple[Any, Any]]) -> None:
    for axes, (a, b) in zip(grid.flat, pairs, strict=False):
        for index, (institute, own) in enumerate(values.groupby("institute")):
            axes.plot(own[a], own[b], ".", ms=3.5, alpha=0.5, color=colour(index), label=institute)
        axes.axline((0, 0), slope=1, color=GREY, lw=1)
        axes.set(xlabel=", ".join(a), ylabel=", ".join(b))
    for axes in grid.flat[len(pairs) :]:
        axes.set_visible(False)
    legend = grid[0, 0].get_legend_handles_labels()
    grid[0, 0].figure.legend(*legend, loc="outside upper right", ncols=MAX_PANELS, markerscale=3)


def _boxes(grid: Any, gebv: pd.DataFrame) -> None:
    classes = list(gebv.groupby("class")["predicted"].min().sort_values().index)
    trainings, width, handles = sorted(set(gebv["training"])), 0.8 / len(classes), {}
    for axes, (institute, own) in zip(grid.flat, gebv.groupby("institute"), strict=False):
        for (training, name), rows in own.groupby(["training", "class"]):
            index = classes.index(name)
            x = trainings.index(training) + width * (index - (len(classes) - 1) / 2)
            style = {"boxprops": {"facecolor": colour(index)}, "medianprops": {"color": "white"}, "sym": "."}
            box = axes.boxplot(rows["predicted"], positions=[x], widths=0.8 * width, patch_artist=True, **style)
            handles[name] = box["boxes"][0]
            top = (x, rows["predicted"].max())
            axes.annotate(f"{len(rows):,}", top, (0, 4), textcoords="offset points", ha="center", fontsize=8)
        axes.set_xticks(range(len(trainings)), [f"trained on {training}" for training in trainings])
        axes.set(title=f"clones of {institute}", xlim=(-0.5, len(trainings) - 0.5), ymargin=0.1)
    grid[0, 0].set_ylabel("predicted")
    grid[0, 0].figure.legend(
        [handles[n] for n in classes if n in handles],
        [n for n in classes if n in handles],
        loc="outside upper right",
        ncols=len(classes),
    )


TABLES = ("models", "gebv", "exchange_list", "cross_ability", "model_comparisons", "effect_comparisons", "class_counts")
PAGE = Page("exchange", "Across institutes", 24, TABLES, build)
