"""The rows of `traits`: from the settings first, then from ontology ids, then from the words of the headers."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd

from breedhouse.traits.headers import scale_of
from breedhouse.traits.meaning import SOURCES, Meaning, Vocabulary, are_opposed
from breedhouse.traits.names import common_names
from breedhouse.traits.quantities import FIRST, QUANTITIES, Direction
from breedhouse.traits.scores import may_rise_with_health
from breedhouse.trials.cleaning.formula import names_in
from breedhouse.trials.options import TraitOptions

T = TypeVar("T")
ROLES = ("goal", "unknown", "descriptor", "bookkeeping")
MODELLED = ("goal", "unknown")
COLUMNS = (
    *("trait", "role", "direction", "unit", "low", "high", "source", "quantity"),
    *("is_health", "can_be_zero", "n_values", "position"),
)
MIN_EQUAL_VALUES = 5
"""Fewer values of a trial may be equal by chance."""
_ORDER = list(
    dict.fromkeys([*FIRST, *(one.name for one in QUANTITIES if one.is_health), "dry yield", "harvest weight"])
)


@dataclass(frozen=True)
class TraitSettings:
    """All that the settings say of traits."""

    traits: Mapping[str, TraitOptions] = field(default_factory=dict)
    weights: Collection[Mapping[str, float]] = ()
    """Each index's weights or desired gains."""
    to_model: Collection[str] = ()
    """Traits whose values some setting needs."""
    mentioned: Collection[str] = ()
    """Other traits that some setting names."""

    @property
    def names(self) -> set[str]:
        in_formulas = (name for own in self.traits.values() if own.formula for name in names_in(own.formula))
        return {*self.traits, *self.to_model, *self.mentioned, *in_formulas}

    def direction_by_indices(self, trait: str) -> Direction | None:
        signs = {own[trait] > 0 for own in self.weights if own.get(trait)}
        return None if len(signs) != 1 else "higher" if signs.pop() else "lower"


@dataclass(frozen=True)
class Traits:
    table: pd.DataFrame
    """The rows of `traits`, goals first."""
    renamed: dict[str, str]
    """The name of each trait that is joined to another."""
    headers: pd.DataFrame
    """As from `with_meanings`, under the common names."""
    derived: Collection[str] = ()
    """The traits that have a formula, and those that a formula uses."""


def describe_traits(
    headers: pd.DataFrame, digests: pd.DataFrame, settings: TraitSettings, dictionary: pd.DataFrame | None = None
) -> Traits:
    """From the rows of `trait_headers`, `trial_digests` and `trait_dictionary`."""
    vocabulary = Vocabulary(dictionary, headers["header"].unique())
    headers = with_meanings(headers, digests, vocabulary)
    renamed = common_names(headers, settings.names)
    headers["trait"] = headers["trait"].map(lambda name: renamed.get(name, name))
    meanings = {str(trait): list(own) for trait, own in headers.groupby("trait")["meaning"]}
    for trait, options in settings.traits.items():
        if trait in meanings or options.formula:
            own = vocabulary.meaning(trait)
            # The name that the user chose says more than the headers that were put under it.
            is_renamed = trait not in meanings or (options.columns and own.quantity)
            meanings[trait] = [own] if is_renamed else meanings[trait]
    counts = headers.drop_duplicates(["file", "trait"]).groupby("trait")["n_values"].sum()
    trials = digests.groupby(digests["trait"].astype(object).replace(renamed)).indices
    rows = [
        _row(trait, own, settings, digests.iloc[trials.get(trait, [])]) | {"n_values": counts.get(trait, 0)}
        for trait, own in meanings.items()
    ]
    table = pd.DataFrame(rows, columns=[*COLUMNS[:-1], "is_indirect"])
    of_trials = table["trait"].isin(_of_whole_trials(digests, renamed) - {*settings.to_model, *settings.traits})
    table.loc[of_trials & (table["role"] == "unknown"), ["role", "source"]] = ["bookkeeping", "values"]
    derived = {
        name for trait, own in settings.traits.items() if own.formula for name in (trait, *names_in(own.formula))
    }
    return Traits(_goals_first(table)[list(COLUMNS)], renamed, headers, derived)


def _of_whole_trials(digests: pd.DataFrame, renamed: Mapping[str, str]) -> set[str]:
    """A column with one value in each trial, such as a latitude or the rainfall, says nothing of any clone."""
    counts = digests[["n_values", "n_distinct"]].astype(float).groupby(digests["trait"].replace(renamed)).max()
    return set(counts.index[(counts["n_distinct"] == 1) & (counts["n_values"] >= MIN_EQUAL_VALUES)])


def with_meanings(headers: pd.DataFrame, digests: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """Each row of `trait_headers`, with its `meaning`, and the trait's `n_values`, `median` and `trials` there."""
    digests = digests.astype({"file": object, "trait": object})  # Pandas cannot join on Arrow's text if it is empty.
    digests = digests.assign(number=digests.groupby(["file", "season", "trial"]).ngroup())
    sizes = digests.groupby(["file", "trait"]).agg(
        n_values=("n_values", "sum"), median=("median", "median"), trials=("number", frozenset)
    )
    rows = headers.astype({"file": object, "trait": object}).join(sizes, on=["file", "trait"]).reset_index(drop=True)
    rows = rows.astype({"n_values": float, "median": float}).fillna({"n_values": 0}).astype({"n_values": int})
    keys = list(zip(rows["header"], rows["ontology_id"].astype("str").fillna(""), strict=True))
    medians = rows["median"].groupby(rows["header"]).median()
    known = {key: vocabulary.meaning(*key, medians[key[0]]) for key in set(keys)}
    return rows.assign(meaning=pd.Series([known[key] for key in keys], dtype=object))


def _row(trait: str, meanings: list[Meaning], settings: TraitSettings, trials: pd.DataFrame) -> dict[str, object]:
    options = settings.traits.get(trait) or TraitOptions()
    best = min(meanings, key=lambda one: (SOURCES.index(one.source), one.stated_unit is None, one.words))
    quantity, source = best.quantity, best.source
    if are_opposed(*meanings):
        quantity, source = None, "none"
    role, direction = (quantity.role, quantity.direction) if quantity else ("unknown", None)
    if all(one.is_bare_score for one in meanings) and may_rise_with_health(scale_of(best.unit), trials):
        role, direction, source = "unknown", None, "values"
    if options.direction:
        role, direction, source = "goal", options.direction, "settings"
    elif direction is None and (direction := settings.direction_by_indices(trait)):
        role, source = "goal", "index"
    elif role not in MODELLED and (trait in settings.to_model or options.classes):
        role, source = "unknown", "settings"
    if options.role:
        role, source = options.role, "settings"
        direction = direction if role == "goal" else None
    ranges = [one.range for one in meanings]
    low, high = options.range or (all(ranges) and _only(ranges)) or (np.nan, np.nan)
    return {
        "trait": trait,
        "role": role,
        "direction": direction,
        "unit": options.unit
        or _only(one.unit for one in meanings if one.stated_unit)
        or _only(one.unit for one in meanings),
        "low": low,
        "high": high,
        "source": source,
        "quantity": quantity.name if quantity else None,
        "is_health": bool(quantity and quantity.is_health),
        "can_be_zero": quantity is None or quantity.can_be_zero or best.is_log,
        "is_indirect": best.is_log or "incidence" in best.words,
    }


def _only(values: Iterable[T | None]) -> T | None:
    """The one value that is given; None if there are none, or several."""
    given = set(values) - {None}
    return given.pop() if len(given) == 1 else None


def _goals_first(table: pd.DataFrame) -> pd.DataFrame:
    """The best-measured trait of each quantity comes before the second of any."""
    table = table.assign(is_empty=table["n_values"] == 0)
    table = table.sort_values(["is_empty", "is_indirect", "n_values", "trait"], ascending=[True, True, False, True])
    table = table.assign(
        by_role=table["role"].map(ROLES.index),
        is_repeat=(table["role"] == "goal") & table["quantity"].notna() & table.duplicated(["role", "quantity"]),
        by_quantity=[_ORDER.index(name) if name in _ORDER else len(_ORDER) for name in table["quantity"]],
    )
    table = table.sort_values(["by_role", "is_repeat", "by_quantity"], kind="stable", ignore_index=True)
    return table.assign(position=np.arange(1, len(table) + 1))
