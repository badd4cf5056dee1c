"""The ways of dividing a panel into groups: by institute, by cluster and by passport columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.diversity.options import GroupOptions
from breedhouse.diversity.origins import LATITUDE, LONGITUDE
from breedhouse.wording import folded, slug

WHOLE_PANEL = ("panel", "all")
"""The `grouped_by` and the group under which the whole panel is listed."""
RESERVED = (WHOLE_PANEL[0], "institute", "cluster")
NO_GROUPS = re.compile(r"listed|in_field|plots|sex|flowers|.*flowering.*|.*_parent_candidates")
"""Columns that say what can be done with a clone. They make groups only if the settings name them."""


@dataclass(frozen=True)
class Grouping:
    name: str
    members: dict[str, np.ndarray]
    """Per group that is large enough, a mask over the panel's clones. Empty if the grouping is skipped."""
    n_values: int = 1
    too_small: list[str] = field(default_factory=list)
    n_not_genotyped: int = 0
    skipped: str | None = None

    def summary(self) -> dict[str, Any]:
        sizes = {"n_groups": len(self.members), "n_clones": sum(int(own.sum()) for own in self.members.values())}
        left_out = {"n_too_small": len(self.too_small), "n_not_genotyped": self.n_not_genotyped}
        return {**sizes, **left_out, "n_values": self.n_values, "skipped": self.skipped}


def group_clones(name: str, labels: pd.Series, clones: np.ndarray, options: GroupOptions) -> Grouping:
    """`labels` is indexed by clone. Labels that differ only in letter case or spacing are one, spelt the usual way."""
    own = labels.reindex(clones)
    if pd.api.types.is_numeric_dtype(own):
        names = {value: str(int(value)) for value in np.unique(own.dropna())}
    else:
        spellings = own.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
        own, names = own.map(folded, na_action="ignore"), {folded(s): s for s in reversed(spellings)}
        names = dict(sorted(names.items()))
    sizes, absent = own.value_counts(), int((~labels.index.isin(clones)).sum())
    if len(names) > options.max_groups and name not in RESERVED:
        reason = f"Its {len(names):,} values are taken for free text: `groups.max_groups` is {options.max_groups}."
        return Grouping(name, {}, len(names), [], absent, reason)
    small = [shown for value, shown in names.items() if sizes[value] < options.min_clones]
    members = {shown: (own == value).to_numpy(bool) for value, shown in names.items() if shown not in small}
    if len(members) < 2:
        reason = f"It does not make two groups of {options.min_clones} or more genotyped clones."
        return Grouping(name, {}, len(names), small, absent, reason)
    return Grouping(name, members, len(names), small, absent, None)


def passport_of(passport: pd.DataFrame, clones: np.ndarray, institute: str | None) -> pd.DataFrame:
    """A row per clone and a column per attribute: all that `institute` lists, and what others say of these `clones`.

    Where institutes disagree, its own word wins. Without an institute, everything counts and the first by name wins.
    """
    is_own = (passport["institute"] == institute) | (institute is None)
    rows = pd.concat([passport[is_own], passport[~is_own & passport["clone"].isin(clones)]])
    return rows.drop_duplicates(["clone", "attribute"]).pivot(index="clone", columns="attribute", values="value")


def passport_labels(passport: pd.DataFrame, options: GroupOptions) -> Iterator[tuple[str, pd.Series]]:
    """The columns to group by. One that is called like a built-in grouping gets `passport_` in front."""
    usual = [column for column in passport if column not in (*LATITUDE, *LONGITUDE) and not NO_GROUPS.fullmatch(column)]
    for column in usual if options.columns is None else dict.fromkeys(map(slug, options.columns)):
        name = column
        while name in RESERVED or (name != column and name in passport):
            name = f"passport_{name}"
        yield name, passport.get(column, pd.Series(dtype="str")).dropna()
