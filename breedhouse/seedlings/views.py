"""Scores as one table: in full for a file, and in brief for a screen."""

import pandas as pd

from breedhouse.seedlings.score import Scores
from breedhouse.wording import JOINT, first_few

OF_INDEX = {
    "value": "",
    "rank": "_rank",
    "reliability": "_reliability",
    "clone_value": "_clone_value",
    "left_out": "_left_out",
}
"""What follows `index_<name>` in a column's name."""
MAX_TRAITS = 6


def with_indices(scores: Scores) -> pd.DataFrame:
    """The rows of `merit`. Each has the seedling's indices in that training set, and its copies of each gene."""
    if scores.values.empty:
        return _copies(scores).reset_index()
    rows = scores.values
    for name, own in scores.indices.groupby("index_name"):
        columns = {column: f"index_{name}{ending}" for column, ending in OF_INDEX.items()}
        rows = rows.merge(own[["training", "clone", *columns]].rename(columns=columns), "left", ["training", "clone"])
    return rows.join(_copies(scores), on="clone") if len(scores.genes) else rows


def _copies(scores: Scores) -> pd.DataFrame:
    return scores.genes.pivot(index="clone", columns="gene", values="copies").astype("Int64").add_prefix("copies_")


def overview(scores: Scores) -> tuple[pd.DataFrame, list[str]]:
    """A row per seedling, best first, and how to read it. A trait or an index comes from one training set."""
    if scores.values.empty:
        return _copies(scores).reset_index(), []
    values = _of_one_training(scores.values, "trait", scores.values["is_recommended"])
    indices = _of_one_training(scores.indices, "index_name", scores.indices["training"] == JOINT)
    is_weighed = values["trait"].isin(scores.index_traits)
    traits = list(dict.fromkeys([*values.loc[is_weighed, "trait"], *values["trait"]]))
    columns = []
    order = []
    for name, own in indices.set_index("clone").groupby("index_name"):
        columns += [own["value"].rename(name), own["rank"], own["reliability"].round(2)]
        order += [own["rank"].isna(), -own["value"]]
    for trait in traits[:MAX_TRAITS]:
        own = values[values["trait"] == trait].set_index("clone")
        columns.append(own["breeding_value"].rename(trait))
        if indices.empty:
            columns.append(own["parent_rank"].rename("rank"))
            order.append(own["parent_rank"])
    columns += [own for _, own in _copies(scores).items()]
    columns.append(values.groupby("clone")["same_as"].first())
    columns += [own["left_out"] for _, own in indices.set_index("clone").groupby("index_name")]
    best_first = pd.concat(order, axis=1, ignore_index=True).sort_values(list(range(len(order)))).index
    rows = pd.concat([column for column in columns if column.notna().any()], axis=1).loc[best_first]
    return rows.reset_index(allow_duplicates=True), _key(values, indices, len(traits))


def _of_one_training(rows: pd.DataFrame, by: str, is_preferred: pd.Series) -> pd.DataFrame:
    choices = pd.concat([rows[is_preferred], rows]).drop_duplicates(by)
    return rows.merge(choices[[by, "training"]])


def _key(values: pd.DataFrame, indices: pd.DataFrame, n_traits: int) -> list[str]:
    trainings = ", ".join(sorted({*values["training"], *indices["training"]}))
    shown = f"The first {MAX_TRAITS} of {n_traits} traits" if n_traits > MAX_TRAITS else "Traits"
    lines = [
        f"{shown} are shown as breeding values, from the training set {trainings}. `--format csv` gives every column.",
        "A rank compares a seedling with the site's clones, not with the other seedlings.",
    ]
    for caution, traits in values.groupby("caution")["trait"]:
        lines.append(f"Caution for {first_few(traits.unique())}: {caution}")
    return lines
