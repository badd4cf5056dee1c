"""Turns one season's rows and values into observations, and accounts for every one that does not become one.

Text is held as categories throughout: a season of a large programme has millions of values.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.trials.cleaning.copies import identify_plots, superseded_by
from breedhouse.trials.cleaning.formula import evaluate, names_in
from breedhouse.trials.cleaning.labels import give_numbers, labelled, missing_labels
from breedhouse.trials.cleaning.traits import summarise_trials
from breedhouse.trials.options import TraitOptions

ROW = ["file", "sheet", "line"]
PLOT_SIZES = ("plot_width", "plot_length")
"""A formula may use these beside the traits."""
OUTSIDE = "outside the range of"
REPEATED = "a repeated measure, averaged into the plot's first row"
_OF_PLOT = ["trial", "location", "rep", "block", "plot", "row", "col", "plot_name", "plot_id", "clone", *ROW]


@dataclass(frozen=True)
class Season:
    observations: pd.DataFrame
    set_aside: pd.DataFrame
    summary: pd.DataFrame
    """A row per trial and numeric trait."""


def to_observations(
    rows: pd.DataFrame,
    values: pd.DataFrame,
    *,
    clones: pd.Series,
    traits: Mapping[str, TraitOptions],
    renamed: Mapping[str, str] | None = None,
) -> Season:
    """`rows` and `values` are as `read_trials` gives them, with a `file`. `clones` maps each name to its clone."""
    rows = rows.reset_index(drop=True).astype({"problem": "str", "downloaded": "str"})
    rows["clone"] = rows["name"].map(clones).astype("str")
    values = _linked(rows, values, renamed or {}, list(traits))
    rows = identify_plots(rows, values)
    sieve = _Sieve(values)

    sieve.set_aside_each(rows["problem"].astype("category").array.take(sieve.values["at"].to_numpy()))
    winner = superseded_by(rows, sieve.values)
    replaced = pd.Categorical(rows["file"]).take(winner, allow_fill=True)
    sieve.set_aside_each(replaced.rename_categories(lambda file: f"superseded by {file}"))
    for trait, options in traits.items():
        _apply_labels(sieve, trait, options)
        _apply_range(sieve, trait, options)
    _average(sieve, rows["plot_id"].to_numpy())
    for trait in formula_order(traits):
        _derive(sieve, rows, trait, str(traits[trait].formula))
        _apply_range(sieve, trait, traits[trait], only_derived=True)

    compact = rows.astype(dict.fromkeys(rows.select_dtypes("str"), "category"))
    kept = sieve.values.drop(columns=["at", "column_number"])
    observations = pd.concat([compact[_OF_PLOT].take(sieve.values["at"]).reset_index(drop=True), kept], axis=1)
    return Season(observations, _listed(compact, sieve), summarise_trials(observations[["trial", "trait", "value"]]))


def formula_order(traits: Mapping[str, TraitOptions]) -> list[str]:
    """The derived traits, each after those that it uses."""
    uses = {trait: names_in(options.formula) for trait, options in traits.items() if options.formula}
    try:
        return [trait for trait in TopologicalSorter(uses).static_order() if trait in uses]
    except CycleError as error:
        circle = " → ".join(error.args[1])
        raise BreedhouseError(
            f"The formulas in the settings use each other in a circle ({circle}). Remove one."
        ) from None


class _Sieve:
    """The values that still stand, and those that were set aside with their reasons."""

    def __init__(self, values: pd.DataFrame) -> None:
        self.values = values
        self.aside = [values.iloc[:0].assign(reason=pd.Series(dtype="str"))]

    def of(self, trait: str) -> np.ndarray:
        return (self.values["trait"] == trait).to_numpy()

    def set_aside(self, found: np.ndarray, reason: str | pd.Categorical) -> None:
        if found.any():
            self.aside.append(self.values[found].assign(reason=reason))
            self.values = self.values[~found].reset_index(drop=True)

    def set_aside_each(self, reasons: pd.Categorical) -> None:
        self.set_aside(~reasons.isna(), reasons.dropna())


def _linked(rows: pd.DataFrame, values: pd.DataFrame, renamed: Mapping[str, str], declared: list[str]) -> pd.DataFrame:
    """The values with `at`, their row's position, and under their traits' common names."""
    keys = np.zeros(len(rows), np.int64), np.zeros(len(values), np.int64)
    for column in ("file", "sheet"):
        known, theirs = pd.Categorical(rows[column]), pd.Categorical(values[column])
        codes = known.codes, known.categories.get_indexer(theirs.categories)[theirs.codes]
        keys = keys[0] * len(known.categories) + codes[0], keys[1] * len(known.categories) + codes[1]
    at = pd.Index((keys[0] << 32) + rows["line"].to_numpy()).get_indexer((keys[1] << 32) + values["line"].to_numpy())
    trait = pd.Categorical(values["trait"])
    names = [renamed.get(name, name) for name in trait.categories]
    common = pd.Index(sorted({*names, *declared}), dtype="str")
    columns = {
        "at": at.astype(np.int32),
        "column_number": values["column_number"].to_numpy(np.int32),
        "trait": pd.Categorical.from_codes(common.get_indexer(names)[trait.codes], common),
        "value": values["value"].to_numpy(float, copy=True),
        "label": pd.Categorical(values["label"]),
        "is_derived": np.zeros(len(values), bool),
    }
    return pd.DataFrame(columns)


def _apply_labels(sieve: _Sieve, trait: str, options: TraitOptions) -> None:
    for label in missing_labels(options.labels):
        sieve.set_aside(labelled(sieve.values, trait, label), f"the settings call {label!r} missing")
    give_numbers(sieve.values, trait, options.labels)


def _apply_range(sieve: _Sieve, trait: str, options: TraitOptions, *, only_derived: bool = False) -> None:
    if options.range:
        (low, high), value = options.range, sieve.values["value"].to_numpy()
        found = (
            sieve.of(trait) & ((value < low) | (value > high)) & (sieve.values["is_derived"].to_numpy() == only_derived)
        )
        sieve.set_aside(found, f"{OUTSIDE} {trait}, {low:g} to {high:g}")


def _average(sieve: _Sieve, plot_id: np.ndarray) -> None:
    """One value per plot and trait: several columns, and repeated measures, are not replicates."""
    values = sieve.values
    key = plot_id[values["at"]].astype(np.int64) * len(values["trait"].cat.categories) + values["trait"].cat.codes
    if not (is_repeat := key.duplicated(keep=False)).any():
        return
    repeats = values[is_repeat].sort_values(["at", "column_number"])
    groups = repeats.groupby(key[repeats.index], sort=False)
    first = groups[["at", "label"]].transform("first").assign(value=groups["value"].transform("mean"))
    is_later = key[repeats.index].duplicated()
    leads = is_later.index[~is_later]
    # A mean that leaves out a text such as `uncooked` would mislead, so the text stands until the settings explain it.
    has_text = repeats["value"].isna().groupby(key[repeats.index]).transform("any")
    values.loc[leads, "value"] = first.loc[leads, "value"].mask(has_text[leads])
    values.loc[leads, "label"] = first.loc[leads, "label"]
    in_own_row = is_later & (repeats["at"] != first["at"])
    sieve.aside.append(repeats[in_own_row].assign(reason=REPEATED))
    sieve.values = values.drop(is_later.index[is_later]).reset_index(drop=True)


def _derive(sieve: _Sieve, rows: pd.DataFrame, trait: str, formula: str) -> None:
    """Fills the plots that have all of a formula's inputs, and no value of their own."""
    plot_id, values = rows["plot_id"].to_numpy(), sieve.values
    held = {name: values[sieve.of(name)] for name in names_in(formula)}
    held = {name: own.set_axis(plot_id[own["at"]]) for name, own in held.items()}
    sizes = [name for name in PLOT_SIZES if name in held and held[name].empty]
    source = next((own for name, own in held.items() if name not in sizes), None)
    if source is None:
        return
    inputs = {name: _plot_size(rows, name, source) if name in sizes else own["value"] for name, own in held.items()}
    known = pd.DataFrame(inputs).dropna().drop(plot_id[values["at"][sieve.of(trait)]], errors="ignore")
    result = evaluate(formula, known)
    derived = source.loc[known.index].assign(value=result, column_number=0, is_derived=True)
    derived["trait"] = pd.Categorical([trait] * len(derived), dtype=values["trait"].dtype)
    derived["label"] = pd.Categorical([None] * len(derived), dtype=values["label"].dtype)
    is_finite = np.isfinite(result)
    sieve.aside.append(derived[~is_finite].assign(value=np.nan, reason=f"the formula of {trait} has no finite value"))
    sieve.values = pd.concat([values, derived[is_finite]], ignore_index=True)


def _plot_size(rows: pd.DataFrame, size: str, source: pd.DataFrame) -> pd.Series:
    """Per plot, from the row that gave the value in `source`, else from the newest download that has it."""
    known = rows[["plot_id", "downloaded", size]].sort_values("downloaded", na_position="first", kind="stable")
    own = rows[size].take(source["at"]).set_axis(source.index).astype(float)
    return own.fillna(known.groupby("plot_id")[size].last().astype(float))


def _listed(rows: pd.DataFrame, sieve: _Sieve) -> pd.DataFrame:
    """What was set aside, with the rows that hold no value at all."""
    aside = pd.concat([part.astype({"reason": "str"}) for part in sieve.aside], ignore_index=True)
    is_stored, is_listed = np.zeros((2, len(rows)), bool)
    is_stored[sieve.values["at"]], is_listed[aside["at"]] = True, True
    bare = np.flatnonzero(~is_stored & ~is_listed)
    reason = rows["problem"].take(bare).astype("str").fillna("the row has no values").array
    aside = pd.concat([aside, pd.DataFrame({"at": bare, "column_number": 0, "reason": reason})], ignore_index=True)
    at = aside.pop("at").to_numpy(int)
    about = rows[["trial", "name", *ROW]].take(at).reset_index(drop=True)
    return pd.concat([about, aside.drop(columns="is_derived")], axis=1).assign(is_whole_row=~is_stored[at])
