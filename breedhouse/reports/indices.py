"""What the pages share about selection indices."""

import pandas as pd

from breedhouse.reports.crossing_sheet import INDEX
from breedhouse.reports.page import Tables

INDEX_TABLES = ("index_terms", "plan_choice")
RANKS = {"parent_rank": "Int64", "variety_rank": "Int64"}


def rankings(tables: Tables) -> pd.DataFrame:
    """A row for each index and training set, with its `label` in menus. The first of each index `is_first`.

    That is the recommended plan's, or without a plan the joint one.
    """
    choices = tables.read("plan_choice", *INDEX, "is_recommended")
    rows = tables.distinct("index_terms", *INDEX).merge(choices, how="left")
    rows["is_recommended"] = rows["is_recommended"].eq(True).fillna(False)
    rows["is_joint"] = rows["training"] == "joint"
    rows = rows.sort_values(["index_name", "is_recommended", "is_joint"], ascending=[True, False, False], kind="stable")
    rows["is_first"] = ~rows["index_name"].duplicated()
    rows["label"] = [f"{name}, trained on {training}" for name, training in rows[INDEX].to_numpy()]
    return rows.sort_values("is_first", ascending=False, kind="stable")


def ranked_clones(tables: Tables, name: str, training: str) -> pd.DataFrame:
    """One ranking, best parent first."""
    clones = tables.read("selection_index", index_name=name, training=training).rename(columns={"rank": "parent_rank"})
    return clones.astype(RANKS).sort_values(["parent_rank", "value"], ascending=[True, False])
