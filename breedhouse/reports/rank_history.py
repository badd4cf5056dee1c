"""The data behind the part of a clone's page that follows its rank through the releases."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports.indices import INDEX
from breedhouse.reports.page import Data, Tables, ordered_traits
from breedhouse.reports.shards import sharded
from breedhouse.selection.index import coefficients
from breedhouse.selection.releases.causes import News

TABLES = (
    "index_history",
    "index_changes",
    "index_terms",
    "released_values",
    "merit",
    "moves_by_trait",
    "moves_by_trial",
    "plot_changes",
    "input_changes",
)
MAX_TRAITS = 8
"""So many traits are followed through every release. The others are compared with the last."""


def rank_history(tables: Tables, releases: pd.DataFrame) -> Iterator[Data]:
    """`releases` are in order of time."""
    recommended = tables.distinct("merit", "trait", "training", is_recommended=True)
    leading = list(ordered_traits(tables, recommended["trait"]))[:MAX_TRAITS]
    *earlier, last = releases["release"]
    columns = ("release", "trait", "training", "clone", "released_model", "breeding_value", "parent_rank")
    values = [tables.read("released_values", *columns, release=last)]
    if earlier and leading:
        values.append(tables.read("released_values", *columns, release=earlier, trait=leading))
    frames = {
        "indices": tables.read("index_history", "release", *INDEX, "clone", "rank", "left_out"),
        "traits": pd.concat(values).merge(recommended).drop(columns="training"),
        "newcomers": _newcomers(tables),
        "by_trait": tables.read("moves_by_trait").drop(columns="release"),
        "by_trial": tables.read("moves_by_trial").drop(columns="release"),
        "corrected": tables.read("plot_changes", "clone", "trait", "trial", "change", "released_mean", "mean"),
    }
    clones = pd.concat([rows["clone"] for rows in frames.values()]).drop_duplicates().sort_values()
    yield from sharded("ranks", clones.to_frame(), ["clone"], frames)
    terms = tables.read("index_terms", *INDEX, "trait", "model_training", "weight", "sd_genetic")
    news = News(tables.read("input_changes"), frames["corrected"], frames["by_trial"])
    settings = [(name, " ".join(news.of_settings([f"indices.{name}"]))) for name in terms["index_name"].unique()]
    context = {
        "releases": releases,
        "terms": terms.assign(coefficient=coefficients(terms)).dropna(subset="coefficient"),
        "model_changes": tables.distinct("index_changes", *INDEX, "model_change").dropna(),
        "settings": pd.DataFrame(settings, columns=["index_name", "sentence"]),
        "causes": " ".join(news.of_values()),
    }
    yield Data("rank_context", context)


def _newcomers(tables: Tables) -> pd.DataFrame:
    """For each clone with both ranks: the clones above it today that had no rank, and those above it then with none."""
    ranks = tables.read("index_changes", *INDEX, "clone", "rank", "released_rank")

    def lacking_above(order: str, other: str) -> pd.Series:
        ordered = ranks.dropna(subset=order).sort_values(order, kind="stable")
        return ordered[other].isna().groupby([ordered[column] for column in INDEX]).cumsum()

    counts = ranks.assign(n_came=lacking_above("rank", "released_rank"), n_left=lacking_above("released_rank", "rank"))
    return counts.dropna()[[*INDEX, "clone", "n_came", "n_left"]]
