"""What the tables under `germplasm/` say, under the clones' own names."""

import numpy as np
import pandas as pd

from breedhouse.graphs import cycles
from breedhouse.wording import first_few

PARENTS = ("female_parent", "male_parent")
ALIAS = "alias"
LIST_OF_NAMES = r"\w\s*[,;|]\s*\w"
"""In a parent's cell, this shows several candidates."""


def names_in_germplasm(records: pd.DataFrame) -> pd.DataFrame:
    """Institute and name of every clone, parent and alias."""
    mentioned = records[records["attribute"].isin([*PARENTS, ALIAS])].assign(name=lambda rows: rows["value"])
    return pd.concat([records, mentioned])[["institute", "name"]].drop_duplicates()


def passport_and_pedigree(
    records: pd.DataFrame, names: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[tuple[str, str]]]:
    """`records` has institute, name, attribute and value, in file order; where they disagree the last wins.

    Also returns a warning for each clone whose parents differ between records, and for each loop, whose links go.
    """
    clones = names.drop_duplicates(["institute", "name"])[["institute", "name", "clone"]]
    records = records.merge(clones, on=["institute", "name"])
    passport = records[~records["attribute"].isin([*PARENTS, ALIAS])].drop(columns="name")
    parents = records[records["attribute"].isin(PARENTS)].merge(
        clones.rename(columns={"name": "value", "clone": "parent"}), on=["institute", "value"]
    )
    is_own = parents["parent"] == parents["clone"]
    warnings = [
        (clone, "It is recorded as its own parent, which is ignored.") for clone in parents["clone"][is_own].unique()
    ]
    parents = parents[~is_own].drop_duplicates(["clone", "attribute", "parent"], keep="last")
    for (clone, role), own in parents[parents.duplicated(["clone", "attribute"], keep=False)].groupby(
        ["clone", "attribute"]
    ):
        warnings.append((clone, f"Its `{role}` is given as {' and as '.join(own['parent'])}. The last is used."))
    parents = parents.drop_duplicates(["clone", "attribute"], keep="last")
    parents, loops = _without_loops(parents)
    pedigree = parents.pivot(index="clone", columns="attribute", values="parent").reindex(columns=list(PARENTS))
    return (
        passport.drop_duplicates(["institute", "clone", "attribute"], keep="last"),
        pedigree.astype("str").rename_axis(columns=None).reset_index(),
        warnings + loops,
    )


def _without_loops(parents: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """No clone is its own ancestor. Nothing shows which link of a loop is wrong, so none is used."""
    codes, names = pd.factorize(pd.concat([parents["clone"], parents["parent"]]))
    offspring, parent = np.split(codes, 2)
    loop_of = cycles(len(names), offspring, parent)
    is_in_loop = loop_of[offspring] == loop_of[parent]
    warnings = []
    for _, own in parents[is_in_loop].groupby(loop_of[offspring][is_in_loop]):
        links = first_few((f"{row.clone} from {row.parent}" for row in own.itertuples()), 10)
        remedy = "These parents are ignored. Correct the one that is wrong"
        warnings.append(
            (own["clone"].min(), f"The pedigree has a loop that makes it its own ancestor: {links}. {remedy}.")
        )
    return parents[~is_in_loop], warnings
