"""One institute's model on another's clones, and model against model."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports import charts
from breedhouse.reports.charts import Layer, category, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text
from breedhouse.wording import first_few

MAX_PAIRS = 8
MAX_CLONES = 1000
CORRELATIONS = {"pearson": "correlation", "kendall": "rank_correlation"}


def build(tables: Tables) -> Iterator[Block]:
    models = tables.distinct("models", "trait")
    if models.empty:
        return
    if len(exchange := tables.read("exchange_list")):
        yield from _exchange(exchange, tables.read("cross_ability"))
    options = {trait: blocks for trait in models["trait"] if (blocks := list(_charts(tables, trait)))}
    if options:
        yield Heading("Model against model")
        yield Choice("trait", options)
    if len(pairs := _named(tables.read("model_comparisons"))):
        names = {"institute": "clones_of", "n_top": "best_clones_compared", "top_overlap": "best_in_both"}
        rows = pairs.rename(columns=names | CORRELATIONS | {"top_overlap_by_chance": "in_both_by_chance"})
        caption = "The correlations are between the GEBVs of the two models."
        yield Listing(
            "model_comparisons", rows, choose=["trait", "clones_of"], caption=caption, title="How far models agree"
        )
    if len(effects := _named(tables.read("effect_comparisons"))):
        yield Heading("Marker effects")
        yield Listing(
            "effect_comparisons",
            effects.rename(columns=CORRELATIONS),
            choose=["trait"],
            title="How far marker effects agree",
        )
    if len(counts := tables.read("class_counts")):
        yield Heading("Clones per class")
        rows = counts.pivot(index=[*MODEL, "institute"], columns="class", values="n_clones").fillna(0).astype(int)
        yield Listing(
            "class_counts", rows.add_suffix(" clones").reset_index(), choose=["trait"], title="Clones per class"
        )


def _exchange(exchange: pd.DataFrame, abilities: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Clones to ask for")
    yield Text(
        "The best clones of other institutes, ranked by the model of the institute that asks. Clones that it already "
        "has are left out. The predictive ability says how well that model predicted the other institute's trials."
    )
    first_kind = exchange[exchange["model"] == exchange.groupby("trait")["model"].transform("min")]
    for warning, rows in first_kind.groupby("warning"):
        yield Text(f"{warning} This applies to {first_few(rows['trait'].unique(), 4)}.", caution=True)
    rows = exchange.assign(warning=exchange["warning"].str.replace(":.*", "", regex=True).str.lower())
    names = {"training": "asking", "institute": "from", "cross_ability": "predictive_ability"}
    yield Listing(
        "exchange_list", rows.rename(columns=names), choose=["trait", "model", "asking"], title="Clones to ask for"
    )
    if len(abilities):
        yield Heading("Prediction across institutes")
        shown = abilities[[*MODEL, "institute", "n_distinct", "predictive_ability", "ci_low", "ci_high", "bias"]]
        shown = shown.rename(columns={"institute": "tested_at", "n_distinct": "genotypes"})
        yield Listing("cross_ability", shown, choose=["trait"], title="Predictive ability at another institute")


def _named(pairs: pd.DataFrame) -> pd.DataFrame:
    """With each model and its training set in one column."""
    for place, (name, side) in enumerate({"first_model": "a", "second_model": "b"}.items(), 1):
        pairs.insert(place, name, pairs.pop(f"model_{side}") + ", " + pairs.pop(f"training_{side}"))
    return pairs


def _charts(tables: Tables, trait: str) -> Iterator[Block]:
    gebv = tables.read("gebv", "model", "training", "clone", "institute", "gebv", "predicted", "class", trait=trait)
    kind, largest = gebv["model"].min(), gebv["training"].max() if "joint" not in set(gebv["training"]) else "joint"
    values = gebv.pivot(index=["institute", "clone"], columns=["model", "training"], values="gebv")
    pairs = [(a, b) for a, b in combinations(values, 2) if a[0] == b[0] == kind][: MAX_PAIRS - 2]
    pairs += [(a, b) for a, b in combinations(values, 2) if a == (kind, largest) and b[1] == largest]
    institutes = colours("institute", sorted(gebv["institute"].unique()))
    for a, b in pairs:
        rows = pd.DataFrame({"first": values[a], "second": values[b]}).dropna().reset_index()
        if len(rows):
            names = [f"{model} on {training}" for model, training in (a, b)]
            x, y = number("first", f"GEBV under {names[0]}"), number("second", f"GEBV under {names[1]}")
            caption = "Each dot is a clone. On the line, the two models agree."
            line = charts.diagonal(rows["first"])
            yield charts.scatter(
                " against ".join(names), rows, x, y, institutes, caption, under=[line], most=MAX_CLONES
            )
    if len(classed := gebv[(gebv["model"] == kind) & gebv["class"].notna()]):
        yield from _boxes(classed, kind)


def _boxes(gebv: pd.DataFrame, kind: str) -> Iterator[Block]:
    classes = colours("class", gebv.groupby("class")["predicted"].min().sort_values().index, on_top=True)
    predicted = gebv.groupby(["institute", "training", "class"])["predicted"]
    boxes = predicted.quantile([0, 0.25, 0.5, 0.75, 1]).unstack()
    boxes = boxes.set_axis(["lowest", "lower_quartile", "median", "upper_quartile", "highest"], axis=1)
    boxes = boxes.assign(clones=predicted.size()).reset_index()
    x = number("lowest", "predicted value", domain=[boxes["lowest"].min(), boxes["highest"].max()], nice=True)
    place = {
        "y": category("training", sorted(boxes["training"]), "trained on"),
        "yOffset": charts.side_by_side(classes),
    }
    box = {"x": number("lower_quartile"), "x2": {"field": "upper_quartile"}, "color": classes}
    caption = f"Under `{kind}`. A box holds the middle half of a class. The number beside it counts the clones."
    height = boxes["training"].nunique() * (12 + 16 * boxes["class"].nunique())
    for institute, rows in boxes.groupby("institute"):
        layers = [
            Layer(rows, {"type": "rule"}, {"x": x, "x2": {"field": "highest"}, "color": classes, **place}),
            Layer(rows, {"type": "bar"}, box | place),
            Layer(rows, {"type": "tick", "color": "white", "opacity": 1}, {"x": number("median"), **place}),
            Layer(
                rows,
                {"type": "text", "align": "left", "dx": 4},
                {"x": number("highest"), "text": {"field": "clones"}, **place},
            ),
        ]
        yield charts.layered(f"Classes of the clones of {institute}", layers, caption, height=height)


TABLES = ("models", "gebv", "exchange_list", "cross_ability", "model_comparisons", "effect_comparisons", "class_counts")
PAGE = Page("exchange", "Across institutes", 24, TABLES, build)
