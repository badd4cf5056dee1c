"""Turns one season's rows and values into observations, and accounts for every one that does not become one.

Text is held as categories throughout: a season of a large programme has millions of values.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.trials.cleaning import reasons, suspects, unmeasured
from breedhouse.trials.cleaning.copies import identify_plots
from breedhouse.trials.cleaning.dates import MAX_DAYS, dates_among, days
from breedhouse.trials.cleaning.derived import derive, formula_order
from breedhouse.trials.cleaning.exclusions import excluded_rows, matching, reason_of
from breedhouse.trials.cleaning.labels import bounds_of, give_numbers, labelled, missing_labels
from breedhouse.trials.cleaning.notes import by_file, cells_in_words, disagreement_notes, set_aside_notes
from breedhouse.trials.cleaning.sieve import Sieve
from breedhouse.trials.cleaning.superseded import superseded_by
from breedhouse.trials.cleaning.traits import summarise_trials
from breedhouse.trials.cleaning.trial_names import Notes, complete_locations, join_spellings, split_by_treatment
from breedhouse.trials.cleaning.twins import gather_twins
from breedhouse.trials.options import ExclusionOptions, TraitOptions

ROW = ["file", "sheet", "line"]
KNOWN = ("trait", "low", "high", "can_be_zero", "quantity")
"""The columns of `traits` that the checks use."""
FACTS = ["is_check", "trial_type", "treatment", "planting_date", "harvest_date"]
_OF_PLOT = ["trial", "location", "rep", "block", "plot", "row", "col", "plot_name", "plot_id", "clone", *FACTS, *ROW]
_MAYBE_EMPTY = ("problem", "downloaded", "unit_id", "level", *FACTS[1:])


@dataclass(frozen=True)
class Season:
    observations: pd.DataFrame
    set_aside: pd.DataFrame
    summary: pd.DataFrame
    """A row per trial and numeric trait."""
    disagreements: pd.DataFrame
    """A row per trial and trait whose recorded values differ from the formula's."""
    notes: pd.DataFrame
    """A message for each file of which there is something to say."""
    warnings: Notes
    """Those of the sentences that are about probable mistakes."""


def to_observations(
    rows: pd.DataFrame,
    values: pd.DataFrame,
    *,
    clones: pd.Series,
    traits: Mapping[str, TraitOptions],
    known: pd.DataFrame | None = None,
    renamed: Mapping[str, str] | None = None,
    exclusions: Mapping[str, ExclusionOptions] | None = None,
    keeps_text: Collection[str] = (),
    twins: tuple[str, pd.DataFrame] | None = None,
) -> Season:
    """`rows` and `values` are as `read_trials` gives them, with a `file`. `clones` maps each name to its clone.

    `known` has the `KNOWN` columns.
    In the traits of `keeps_text`, text among numbers has a meaning. `twins` gives the season and the trials that
    repeat others; the rows must then include the seasons from which such trials come.
    """
    rows = rows.assign(**{name: rows[name].astype("str") for name in _MAYBE_EMPTY})
    rows["is_check"] = rows["is_check"].astype("boolean")
    rows, notes = gather_twins(rows, twins[1], twins[0]) if twins else (rows.assign(twin=0), [])
    rows = rows.reset_index(drop=True)
    rows["clone"] = rows["name"].map(clones).astype("str")
    values = _linked(rows, values, renamed or {}, list(traits))
    notes += join_spellings(rows)
    rows = identify_plots(rows, values)
    complete_locations(rows)
    if not rows["plot_id"].is_unique:
        rows[FACTS] = rows[FACTS].fillna(rows.groupby("plot_id")[FACTS].transform("first"))
    notes += split_by_treatment(rows)
    used = rows[[*_OF_PLOT, "name", "problem"]].items()
    compact = pd.DataFrame({name: own.astype("category") if own.dtype == "str" else own for name, own in used})
    compact["trial_number"] = rows.groupby(["trial", "location"], dropna=False).ngroup()
    of_plots = {name: own for name, own in (exclusions or {}).items() if not own.column}
    sieve = Sieve(values)

    sieve.set_aside_each(compact["problem"].array.take(sieve.at))
    _exclude(sieve, rows, of_plots)
    _prefer_whole_plots(sieve, rows)
    replaced = compact["file"].array.take(superseded_by(rows, sieve.values), allow_fill=True)
    sieve.set_aside_each(replaced.rename_categories(lambda file: f"superseded by {file}"))
    known = (pd.DataFrame(columns=list(KNOWN)) if known is None else known).set_index("trait")
    notes += _count_days(sieve, compact, known["quantity"])
    _set_codes_aside(sieve, compact, traits, known)
    for trait, options in traits.items():
        _apply_labels(sieve, trait, options)
        _apply_range(sieve, trait, options)
    _apply_known_ranges(
        sieve, compact, known.drop([name for name, own in traits.items() if own.range], errors="ignore")
    )
    doubts = _check_values(sieve, compact, [trait for trait, own in traits.items() if own.range], keeps_text)
    _average(sieve, rows["plot_id"].to_numpy())
    compared = [pd.DataFrame(columns=["trial", "trait", "file", "n_plots", "n_differing", "ratio"])]
    for trait in formula_order(traits):
        compared += derive(sieve, rows, trait, str(traits[trait].formula))
        _exclude(sieve, rows, of_plots)
        _apply_range(sieve, trait, traits[trait], only_derived=True)

    kept = sieve.values.drop(columns=["at", "column_number"])
    observations = pd.concat([compact[_OF_PLOT].take(sieve.at).reset_index(drop=True), kept], axis=1)
    aside = _listed(compact, sieve)
    differing = pd.concat(compared[1:] or compared, ignore_index=True)
    suspect = aside[
        aside["reason"].str.startswith((reasons.TEXT, reasons.UNMEANT, reasons.NOT_MEASURED, reasons.UNTIMELY))
    ]
    return Season(
        observations,
        aside,
        summarise_trials(observations[["trial", "trait", "value"]]),
        differing,
        by_file([*notes, *set_aside_notes(aside), *doubts, *disagreement_notes(differing)]),
        [*set_aside_notes(suspect), *doubts],
    )


def _linked(rows: pd.DataFrame, values: pd.DataFrame, renamed: Mapping[str, str], declared: list[str]) -> pd.DataFrame:
    """The values with `at`, their row's position, and under their traits' common names. Those of no row go."""
    keys = np.zeros(len(rows), np.int64), np.zeros(len(values), np.int64)
    for column in ("file", "sheet"):
        known, theirs = pd.Categorical(rows[column]), pd.Categorical(values[column])
        codes = known.codes, known.categories.get_indexer(theirs.categories)[theirs.codes]
        base = len(known.categories) + 1
        keys = keys[0] * base + codes[0] + 1, keys[1] * base + codes[1] + 1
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
    linked = pd.DataFrame(columns)
    return linked[at >= 0].reset_index(drop=True) if (at < 0).any() else linked


def _exclude(sieve: Sieve, rows: pd.DataFrame, exclusions: Mapping[str, ExclusionOptions]) -> None:
    for name, exclusion in exclusions.items():
        found = excluded_rows(rows, exclusion)[sieve.at]
        if exclusion.trait:
            found &= matching(sieve.values["trait"], exclusion.trait)
        sieve.set_aside(found, reason_of(name, exclusion))


def _prefer_whole_plots(sieve: Sieve, rows: pd.DataFrame) -> None:
    """Values on subplots or plants count only where the plot has none of its own."""
    if rows["level"].notna().any():
        depth = pd.Series(pd.Index(reasons.LEVELS).get_indexer(rows["level"])[sieve.at])
        largest = depth.groupby([rows["plot_id"].to_numpy()[sieve.at], sieve.values["trait"].cat.codes]).transform(
            "min"
        )
        sieve.set_aside((depth > largest).to_numpy(), reasons.BELOW_PLOT)


def _trial_numbers(rows: pd.DataFrame) -> np.ndarray:
    return rows["trial_number"].to_numpy()


def _count_days(sieve: Sieve, rows: pd.DataFrame, quantities: pd.Series) -> Notes:
    """Turns dates into days after planting. A trial without a date of planting counts from its own first date."""
    values, trial = sieve.values, _trial_numbers(rows)
    planted = days(rows["planting_date"].astype("str"))
    planted = planted.fillna(planted.groupby(trial).transform("first")).take(sieve.at).reset_index(drop=True)
    dates = dates_among(values, rows["file"].cat.codes.to_numpy()[sieve.at], planted, quantities)
    if not (is_date := dates.notna()).any():
        return []
    first = dates.groupby([values["trait"].cat.codes, trial[sieve.at]]).transform("min")
    elapsed = (dates - planted.fillna(first)).dt.days
    is_timely = elapsed.between(0, MAX_DAYS)
    values.loc[is_timely, "value"] = elapsed[is_timely].astype(float)
    values.loc[is_timely, "label"] = None
    unplanted = _located(rows, values[is_date & planted.isna()])[["file", "trait"]].drop_duplicates()
    sieve.set_aside_by_trait((is_date & ~is_timely).to_numpy(), reasons.UNTIMELY)
    remedy = "Add a column `planting_date` to get days after planting."
    return [
        (file, f"{trait} is counted in days from its earliest date in each trial. {remedy}")
        for file, trait in unplanted.to_numpy()
    ]


def _set_codes_aside(sieve: Sieve, rows: pd.DataFrame, traits: Mapping[str, TraitOptions], known: pd.DataFrame) -> None:
    """A number that `labels` names is left to them, and so is any code but 0 to a `range`."""
    values, trial = sieve.values, _trial_numbers(rows)[sieve.at]
    found = unmeasured.is_code(values, trial) & ~values["trait"].isin([name for name in traits if traits[name].range])
    found |= unmeasured.is_unmeasured_zero(values, trial, rows["rep"].factorize()[0][sieve.at], known)
    for trait, options in traits.items():
        for label in options.labels:
            found &= ~labelled(values, trait, label)
    sieve.set_aside_by_trait(found.to_numpy(), reasons.NOT_MEASURED)


def _apply_known_ranges(sieve: Sieve, rows: pd.DataFrame, known: pd.DataFrame) -> None:
    found = unmeasured.is_outside(sieve.values, _trial_numbers(rows)[sieve.at], known)
    traits = sieve.values["trait"].array[found].remove_unused_categories()
    sieve.set_aside(found, traits.rename_categories(lambda name: _outside(name, *known.loc[name, ["low", "high"]])))


def _outside(trait: str, low: float, high: float) -> str:
    return f"{reasons.OUTSIDE} {trait}, {low:g} to {high:g}"


def _check_values(sieve: Sieve, rows: pd.DataFrame, ranged: Collection[str], keeps_text: Collection[str]) -> Notes:
    """Sets aside stray text and numbers that are far too large, and warns of large ones. A `range` overrules this."""
    is_stray = suspects.stray_text(sieve.values, rows["file"].cat.codes.to_numpy(int)[sieve.at])
    if is_stray.any():
        is_stray &= bounds_of(sieve.values["trait"], sieve.values["label"])[0] == 0
    sieve.set_aside_by_trait(is_stray & ~sieve.values["trait"].isin(keeps_text).to_numpy(), reasons.TEXT)
    trial = _trial_numbers(rows)
    excess = np.where(sieve.values["trait"].isin(ranged), 0, suspects.excess(sieve.values, trial[sieve.at]))
    large = sieve.values[(excess > suspects.DOUBTFUL) & (excess <= suspects.UNMEANT)]
    sieve.set_aside_by_trait(excess > suspects.UNMEANT, reasons.UNMEANT)
    return [
        (
            str(file),
            f"{len(own):,} used, but over {suspects.DOUBTFUL} times as large as most values of {trait} in the "
            f"trial ({cells_in_words(own)}). Correct the cells, or give the trait a `range`.",
        )
        for (file, trait), own in _located(rows, large).groupby(["file", "trait"], observed=True)
    ]


def _apply_labels(sieve: Sieve, trait: str, options: TraitOptions) -> None:
    for label in missing_labels(options.labels):
        sieve.set_aside(labelled(sieve.values, trait, label), f"the settings call {label!r} missing")
    give_numbers(sieve.values, trait, options.labels)


def _apply_range(sieve: Sieve, trait: str, options: TraitOptions, *, only_derived: bool = False) -> None:
    if options.range:
        (low, high), value = options.range, sieve.values["value"].to_numpy()
        found = (
            sieve.of(trait) & ((value < low) | (value > high)) & (sieve.values["is_derived"].to_numpy() == only_derived)
        )
        sieve.set_aside(found, _outside(trait, low, high))


def _average(sieve: Sieve, plot_id: np.ndarray) -> None:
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
    sieve.aside.append(repeats[in_own_row].assign(reason=reasons.REPEATED))
    sieve.values = values.drop(is_later.index[is_later]).reset_index(drop=True)


def _listed(rows: pd.DataFrame, sieve: Sieve) -> pd.DataFrame:
    """What was set aside, with the rows that hold no value at all."""
    aside = pd.concat([part.astype({"reason": "str"}) for part in sieve.aside], ignore_index=True)
    is_stored, is_listed = np.zeros((2, len(rows)), bool)
    is_stored[sieve.values["at"]], is_listed[aside["at"]] = True, True
    bare = np.flatnonzero(~is_stored & ~is_listed)
    reason = rows["problem"].take(bare).astype("str").fillna(reasons.NO_VALUES).array
    aside = pd.concat([aside, pd.DataFrame({"at": bare, "column_number": 0, "reason": reason})], ignore_index=True)
    is_whole_row = ~is_stored[aside["at"].to_numpy(int)]
    return _located(rows, aside).assign(is_whole_row=is_whole_row)


def _located(rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    about = rows[["trial", "plot", "name", *ROW]].take(values["at"].to_numpy(int)).reset_index(drop=True)
    return pd.concat([about, values.drop(columns=["at", "is_derived"]).reset_index(drop=True)], axis=1)
