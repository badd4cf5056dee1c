"""One name for a quantity that several files head differently."""

from collections.abc import Collection
from itertools import combinations

import pandas as pd

from breedhouse.wording import slug

ALIKE = 2
ALIKE_IN_ONE_UNIT = 4
"""Medians within this factor can be in one unit. Where ids or abbreviations imply it, they may differ more."""


def common_names(headers: pd.DataFrame, in_settings: Collection[str]) -> dict[str, str]:
    """For traits that an ontology id or a known synonym makes one, the name that they all take.

    `headers` is from `with_meanings`. A name that the settings use wins, and is never changed. Otherwise the shortest
    name in words does.
    """
    by_id = _by_id(headers, in_settings)
    by_synonym = _by_synonym(
        headers.assign(trait=headers["trait"].map(lambda name: by_id.get(name, name))), in_settings
    )
    return {name: by_synonym.get(common, common) for name, common in by_id.items()} | by_synonym


def stated_units(headers: pd.DataFrame) -> set[str]:
    return {meaning.unit for meaning in headers["meaning"] if meaning.stated_unit or meaning.is_log}


def median_of(headers: pd.DataFrame) -> float:
    """Of the header with most values."""
    return float(headers["median"].iloc[headers["n_values"].to_numpy().argmax()])


def are_alike(one: float, other: float, *, has_units: bool = False) -> bool:
    factor = ALIKE_IN_ONE_UNIT if has_units else ALIKE
    return one == other or (one * other > 0 and 1 / factor <= one / other <= factor)


def _by_id(headers: pd.DataFrame, in_settings: Collection[str]) -> dict[str, str]:
    named = headers.dropna(subset="ontology_id").astype({"ontology_id": "str"})
    # Each Breedbase server numbers its composed traits for itself.
    named = named.assign(owner=named["institute"].where(named["ontology_id"].str.startswith("COMP:"), ""))
    named = named[named.groupby(["trait", "owner"])["ontology_id"].transform("nunique") == 1]
    renamed: dict[str, str] = {}
    for (ontology_id, _), own in named.groupby(["ontology_id", "owner"]):
        if own["trait"].nunique() == 1:
            continue
        if len(stated_units(own)) > 1:
            units = [meaning.unit or "" for meaning in own["meaning"]]
            groups = [same for _, same in own.groupby(pd.Series(units, own.index))]
        else:
            groups = [own]
        bare = slug(str(ontology_id))
        for same in groups:
            best = min(same["trait"], key=lambda name: (name not in in_settings, name == bare, len(name), name))
            renamed |= {name: best for name in same["trait"] if name != best and name not in in_settings}
    return renamed


def _by_synonym(headers: pd.DataFrame, in_settings: Collection[str]) -> dict[str, str]:
    """A descriptor is left alone: its codes differ from one programme to the next."""
    candidates: dict[str, dict[str, pd.DataFrame]] = {}
    for trait, own in headers[headers["n_values"] > 0].groupby("trait"):
        words = {one.words if one.quantity and one.quantity.role != "descriptor" else None for one in own["meaning"]}
        if len(words) == 1 and None not in words:
            candidates.setdefault(str(words.pop()), {})[str(trait)] = own
    renamed = {}
    for same in candidates.values():

        def preference(name: str, same: dict[str, pd.DataFrame] = same) -> tuple[bool, bool, int, str]:
            is_cryptic = all(
                row.meaning.is_abbreviated or name == slug(str(row.ontology_id)) for row in same[name].itertuples()
            )
            return name not in in_settings, is_cryptic, len(name), name

        groups: list[list[str]] = []
        for name in sorted(same, key=preference):
            fitting = (own for own in groups if all(_can_join(same[name], same[other]) for other in own))
            if name not in in_settings and (group := next(fitting, None)):
                group.append(name)
                renamed[name] = group[0]
            else:
                groups.append([name])
    return renamed


def _can_join(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Two columns that one trial fills are two things. So are two ids, and two units."""
    both = pd.concat([one, other])
    ids = both["ontology_id"].dropna().astype("str")
    is_beside = frozenset().union(*one["trials"]) & frozenset().union(*other["trials"])
    if is_beside or ids[~ids.str.startswith("COMP:")].nunique() > 1:
        return False
    units = {meaning.unit for meaning in both["meaning"]} - {None}
    if len(units) > 1 or any(a.is_log != b.is_log for a, b in combinations(both["meaning"], 2)):
        return False
    if stated_units(one) and stated_units(other):
        return True
    return are_alike(median_of(one), median_of(other), has_units=all(meaning.unit for meaning in both["meaning"]))
