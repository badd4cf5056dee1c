"""The filled cells of a trial sheet's traits, as numbers or labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.formats.io.cells import EITHER_MARK, mark_of, numbers, present, without_percent
from breedhouse.formats.io.sheets import Sheet
from breedhouse.trials.cleaning.dates import days

_TIMESTAMP = r",\s*([0-9]{4}-[0-9]{2}-[0-9]{2})[^|]*"


def read_values(sheet: Sheet, columns: Sequence[int]) -> pd.DataFrame:
    """A row per measure: its row's position `at`, its column, its number or label, and the `day` if cells have one.

    Breedbase writes `value,timestamp`, and joins repeated measures with bars. Each spelling is parsed once.
    """
    places, cells = [np.empty(0, np.int32)], [pd.Series(dtype="str")]
    for column in columns:
        places.append(np.flatnonzero(sheet.cells[column] != "").astype(np.int32))
        cells.append(sheet.cells[column].iloc[places[-1]].reset_index(drop=True))
    number = np.repeat(np.array([0, *columns], np.int32) + 1, [len(found) for found in places])
    codes, spellings = pd.concat(cells, ignore_index=True).factorize()
    at = np.concatenate(places)
    measures = _measures(pd.Series(spellings))
    text = _bare(measures)

    def where(spelling: int) -> str:
        first = int(np.argmax(codes == spelling))
        return sheet.place(sheet.cells.index[at[first]], number[first] - 1)

    value = numbers(text.fillna(""), mark_of(text.dropna(), sheet, where))
    labels = pd.Categorical(text.where(np.isnan(value)))
    cell, measure = _measures_of_cells(codes, measures.index.to_numpy())
    filled = text.notna().to_numpy()[measure]
    cell, measure = cell[filled], measure[filled]
    found = pd.DataFrame(
        {"at": at[cell], "column_number": number[cell], "value": value[measure], "label": labels.take(measure)}
    )
    if measures.str.contains(r",\s*[0-9]{4}-[0-9]{2}-").any():
        found["day"] = days(measures.str.extract(_TIMESTAMP)[0]).to_numpy()[measure]
    if len(measures) > len(spellings):
        found["is_barred"] = measures.index.duplicated(keep=False)[measure]
    return found


def average_within_cells(values: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """One value for each cell and trait, and the number of cells whose repeats were averaged."""
    key = ["at", "column_number", "trait"]
    is_repeat = values["is_barred"] & values.duplicated(key, keep=False)
    values = values.drop(columns="is_barred")
    is_later = values.duplicated(key)
    means = values[is_repeat].groupby(key, observed=True)["value"].transform("mean")
    values = values.assign(value=values["value"].mask(is_repeat, means))
    return values[~is_later], int((is_repeat & ~is_later).sum())


def _bare(measures: pd.Series) -> pd.Series:
    return without_percent(present(measures.str.replace(_TIMESTAMP, "", regex=True).str.strip()))


def _measures(spellings: pd.Series) -> pd.Series:
    """Indexed by spelling, in order. Bars divide a cell only if all that they divide is numbers."""
    barred = spellings[spellings.str.contains("|", regex=False)]
    if barred.empty:
        return spellings
    parts = barred.str.split("|").explode().astype("str")
    text = _bare(parts)
    is_readable = text.isna() | np.isfinite(numbers(text.fillna(""), EITHER_MARK))
    parts = parts[is_readable.groupby(level=0).transform("all")]
    return pd.concat([spellings.drop(parts.index.unique()), parts]).sort_index(kind="stable")


def _measures_of_cells(codes: np.ndarray, spelling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a cell and one of its measures. `codes` has each cell's spelling, and `spelling` each measure's."""
    counts = np.bincount(spelling)
    if counts.max(initial=1) == 1:
        return np.arange(len(codes), dtype=np.int32), codes
    own = counts[codes]
    cell = np.repeat(np.arange(len(codes)), own)
    turn = np.arange(len(cell)) - (np.cumsum(own) - own)[cell]
    return cell, (np.cumsum(counts) - counts)[codes[cell]] + turn
