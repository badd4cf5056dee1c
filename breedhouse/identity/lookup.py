"""Finds the clones that the settings name, and the spelling by which an institute knows a clone."""

from collections.abc import Collection, Iterable

import pandas as pd

from breedhouse.identity.names import name_key


def find_clones(asked: Iterable[str], names: pd.DataFrame, institutes: Collection[str]) -> dict[str, str | None]:
    """The clone of each name or alias, or None. `names` is `clone_names`; of namesakes, those of `institutes` win."""
    ordered = names.sort_values("institute", key=lambda own: own.isin(institutes), kind="stable")
    by_key = dict(zip(ordered["clone"].map(name_key), ordered["clone"], strict=True))
    by_key.update(zip(ordered["name"].map(name_key), ordered["clone"], strict=True))
    return {name: by_key.get(name_key(name)) for name in asked}


def field_spellings(names: pd.DataFrame, institute: str) -> dict[str, str]:
    """Each clone as the institute's latest trial spells it. A DNA sample's name would mean nothing in the field."""
    own = names[(names["institute"] == institute) & (names["source"] == "trials")].sort_values(["season", "name"])
    return dict(zip(own["clone"], own["name"], strict=True))


def spelt_like(name: str, clone: str | None) -> str:
    """A name from the settings, in the letter case of its clone unless it is an alias."""
    return clone if clone and name_key(clone) == name_key(name) else name.strip()
