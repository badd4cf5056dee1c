"""Says of each file what became of its values, in the words that `files.message` and `breedhouse check` share."""

from typing import Any

import pandas as pd

from breedhouse.trials.cleaning import reasons
from breedhouse.trials.cleaning.trial_names import Notes

_SHOWN = 5
_REMEDIES = {
    reasons.NOT_MEASURED: 'If they were measured, keep them with the trait\'s `labels`, as in `{ "0" = 0 }`.',
    reasons.UNTIMELY: "Correct the cells, or the date of planting.",
    reasons.TEXT: 'Correct the cells, or give the text a number or "missing" in the trait\'s `labels`.',
    reasons.UNMEANT: "Correct the cells, or give the trait a `range` that holds them.",
}


def set_aside_notes(aside: pd.DataFrame) -> Notes:
    """A sentence for each file and reason. Where the user must act, it names the first few cells."""
    notes = []
    for (file, reason), own in aside[aside["reason"] != reasons.NO_VALUES].groupby(["file", "reason"], observed=True):
        remedy = next((text for start, text in _REMEDIES.items() if str(reason).startswith(start)), "")
        in_order = own.sort_values(["sheet", "line", "column_number"])
        where = cells_in_words(in_order) if remedy else f"from {_place(next(in_order.itertuples()))}"
        notes.append((str(file), f"{len(own):,} set aside: {reason} ({where}). {remedy}".strip()))
    return notes


def disagreement_notes(found: pd.DataFrame) -> Notes:
    notes = []
    for (file, trait), own in found.groupby(["file", "trait"]):
        worst = own.loc[own["n_differing"].idxmax()]
        times = f", where it is {worst['ratio']:.3g} times as large" if pd.notna(worst["ratio"]) else ""
        said = (
            f"On {own['n_differing'].sum():,} plots the recorded {trait} differs from its formula, most often in "
            f"{worst['trial']!r}{times}. The recorded values are used: see `formula_disagreements`."
        )
        notes.append((str(file), said))
    return notes


def cells_in_words(values: pd.DataFrame) -> str:
    """The first few of some values, each with its clone and place."""
    named = []
    for row in values.head(_SHOWN).itertuples():
        shown = repr(row.label[:40]) if pd.isna(row.value) else f"{row.value:g}"
        plot = f" on plot {row.plot}" if pd.notna(row.plot) else ""
        named.append(f"{shown} for {row.name}{plot}, {_place(row)}")
    return "; ".join([*named, "…"] if len(values) > _SHOWN else named)


def by_file(notes: Notes) -> pd.DataFrame:
    sentences = pd.DataFrame(notes, columns=["file", "message"], dtype="str").drop_duplicates()
    return sentences.groupby("file", as_index=False)["message"].agg(" ".join)


def _place(row: Any) -> str:
    if not row.column_number:
        return f"sheet {row.sheet!r}, row {row.line}" if row.sheet else f"line {row.line}"
    if row.sheet:
        return f"sheet {row.sheet!r}, cell {_letters(int(row.column_number))}{row.line}"
    return f"line {row.line}, column {row.column_number}"


def _letters(column: int) -> str:
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + last)
