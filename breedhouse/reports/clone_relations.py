"""A clone's other names, its relatives and its crosses, each as rows by `clone`."""

import pandas as pd

from breedhouse.reports.page import Tables

TABLES = (
    *("clone_names", "germplasm_records", "trial_synonyms", "pedigree", "pedigree_checks", "duplicates"),
    *("crossing_sheet", "cross_history"),
)
ROLES = {"female_parent": "mother", "male_parent": "father"}


def aliases(tables: Tables) -> pd.DataFrame:
    """Every `alias` of every clone: the spellings that files use, and those that they only declare."""
    names = tables.distinct("clone_names", "institute", "name", "clone")
    declared = tables.distinct("germplasm_records", "institute", "name", "value", attribute="alias")
    synonyms = tables.distinct("trial_synonyms", "institute", "name", "synonym")
    others = pd.concat([declared.rename(columns={"value": "alias"}), synonyms.rename(columns={"synonym": "alias"})])
    others = others.merge(names)
    others = others[~others["alias"].isin(names["name"].unique())]  # A name in use means what `clone_names` says.
    found = pd.concat([names.rename(columns={"name": "alias"}), others])[["clone", "alias"]].drop_duplicates()
    return found[found["alias"] != found["clone"]].sort_values(["clone", "alias"])


def relatives(tables: Tables) -> dict[str, pd.DataFrame]:
    """The frames `ancestors`, to the grandparents, `progeny` and `duplicates`."""
    pedigree = tables.read("pedigree")
    sides = [
        pedigree.assign(role=role, parent=pedigree[role], other_parent=pedigree[other])
        for role, other in (("female_parent", "male_parent"), ("male_parent", "female_parent"))
    ]
    checks = tables.read("pedigree_checks", "clone", "role", "status", "likelier_parent")
    links = pd.concat(sides).dropna(subset="parent").merge(checks, how="left")
    links["role"] = links["role"].map(ROLES).astype("str")
    parents = links[["clone", "role", "parent", "status", "likelier_parent"]]
    grandparents = links[["clone", "role", "parent"]].rename(columns={"role": "side", "parent": "through"})
    grandparents = grandparents.merge(parents.rename(columns={"clone": "through"})).drop(columns="through")
    progeny = links.rename(columns={"clone": "child", "parent": "clone"}).drop_duplicates(["clone", "child"])
    pairs = tables.read("duplicates", "clone_a", "clone_b", "ibs", "n_markers")
    pairs = pairs.sort_values("n_markers", kind="stable").drop_duplicates(["clone_a", "clone_b"], keep="last")
    return {
        "ancestors": pd.concat([parents, grandparents]),
        "progeny": progeny[["clone", "child", "other_parent", "status"]].sort_values("child"),
        "duplicates": _from_both_sides(pairs, "clone_a", "clone_b", "duplicate").drop(columns=["clone_a", "clone_b"]),
    }


def crosses(tables: Tables) -> pd.DataFrame:
    """The crosses that are planned today, with no `release`, and then those that releases planned."""
    columns = ["index_name", "training", "female", "male", "mean", "coancestry"]
    planned = tables.read("crossing_sheet", *columns, "is_recommended")
    planned = planned.sort_values(["is_recommended", "mean"], ascending=False, kind="stable")
    rows = pd.concat([planned, tables.read("cross_history", *columns, "release")], ignore_index=True)
    return _from_both_sides(rows, "female", "male", "mate").drop(columns="mate").sort_index(kind="stable")


def _from_both_sides(pairs: pd.DataFrame, one: str, other: str, partner: str) -> pd.DataFrame:
    return pd.concat([pairs.assign(clone=pairs[a], **{partner: pairs[b]}) for a, b in ((one, other), (other, one))])
