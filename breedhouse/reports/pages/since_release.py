"""The part of the selection page that says what moved since the last release, and why."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.page import Block, Heading, Listing, Tables, Text

MOVERS = 30
TABLES = (
    *("releases", "input_changes", "release_comparison", "release_accuracy"),
    *("merit_changes", "gebv_changes", "index_changes"),
)


def build(tables: Tables) -> Iterator[Block]:
    releases = tables.read("releases", "release", "created_at").sort_values(["created_at", "release"])
    if releases.empty:
        yield Heading("Releases")
        yield Text("There is none yet. `breedhouse release` freezes today's results, to compare later ones with.")
        return
    last, created = releases.iloc[-1]
    yield Heading(f"Since release {last} of {created[:10]}")
    inputs = tables.read("input_changes", "kind", "name", "change", "released", "current")
    if inputs.empty:
        yield Text("No file or setting has changed.")
    else:
        inputs.loc[inputs["kind"] == "file", ["released", "current"]] = None
        yield Listing("input_changes", inputs.dropna(axis=1, how="all"), caption="The inputs that differ.")
        yield from _moves(tables, last)
    if len(accuracy := tables.read("release_accuracy")):
        yield Heading("How releases predicted later trials")
        accuracy = releases[["release"]][::-1].merge(accuracy)
        caption = "Within trials. `untested` clones had no plots in that model. A `slope` of 1 is unbiased."
        yield Listing("release_accuracy", accuracy, ["release", "trait"], caption)


def _moves(tables: Tables, last: str) -> Iterator[Block]:
    comparison = tables.read("release_comparison", release=last).drop(columns="release")
    yield from _model_changes(tables, comparison)
    yield Listing("release_comparison", comparison, caption="Each model's breeding values today against the release's.")
    shown = ["clone", "rank", "released_rank", "value", "released_value", "left_out", "released_left_out"]
    index = tables.read("index_changes", "index_name", "training", *shown)
    best = index[(index["rank"] <= MOVERS) | (index["released_rank"] <= MOVERS)]
    caption = f"The best {MOVERS} of each index, today or in the release."
    ordered = _whole_ranks(best.sort_values(["index_name", "training", "rank"]))
    yield Listing("index_changes", ordered, ["index_name", "training"], caption)
    yield _movers(tables, "merit_changes", ["trait", "training"], "breeding values of `merit`")
    yield _movers(tables, "gebv_changes", MODEL, "GEBVs of each other model")


def _model_changes(tables: Tables, comparison: pd.DataFrame) -> Iterator[Block]:
    if others := sorted(set(comparison.loc[comparison["model"] != comparison["released_model"], "released_model"])):
        yield Text(f"The release has no `merit`, so today's `merit` is compared with its `{'` or `'.join(others)}`.")
    for index, change in tables.distinct("index_changes", "index_name", "model_change").dropna().to_numpy():
        yield Text(f"The model of the index {index} has changed, from {change}. That alone moves ranks.", caution=True)


def _movers(tables: Tables, view: str, lists: list[str], what: str) -> Listing:
    changes = tables.read(view).drop(columns="release").dropna(subset="change")
    movers = changes[changes["change"].abs() > 1e-9].sort_values("change", key=abs, ascending=False, kind="stable")
    movers = movers.groupby(lists).head(MOVERS).sort_values(lists, kind="stable")
    caption = f"The {MOVERS} {what} that moved most. Without new plots, the cause is relatives, settings or model."
    return Listing(view, _whole_ranks(movers), lists, caption)


def _whole_ranks(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.astype({"rank": "Int64", "released_rank": "Int64"})
