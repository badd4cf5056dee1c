"""Tables of scans: a row per scan, some id columns, perhaps reference values, and a column per band."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import decimal_mark, joined, numbers, present, without_percent
from breedhouse.formats.io.headers import find_roles, header_key, keys_of
from breedhouse.formats.io.sheets import HEADER_LINES, Sheet, read_sheets
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.spectra.bands import MIN_BANDS, band_columns, is_band_header
from breedhouse.formats.trials.trait_headers import name_traits
from breedhouse.identity.non_clones import SUMMARY_ROW
from breedhouse.parallel import spans
from breedhouse.spectra.grid import grid_name
from breedhouse.spectra.placing import DESIGN
from breedhouse.trials.options import ColumnOptions

IDS = {
    "instrument": "instrument device_id device_name device instrumento equipamento",
    "sample": "sample_name sample_id sample sample_number observation_unit_name unique_id amostra muestra "
    "lab_id id_lab id",
}
"""Per role, the usual headers, best first. The first that a row fills in counts."""
_KNOWN_IDS = "`sample_name`, `sample_id`, `sample`, `plot`, `plot_name` or `clone`"
_NO_TRAITS = keys_of(" ".join([*IDS.values(), "created_at time scan scan_id scan_number device_type"]))


@dataclass(frozen=True)
class ScanTable:
    """The scans of one sheet."""

    sheet: str
    unit: str
    """The unit of the headers."""
    nm: np.ndarray
    """The bands in nanometres, ascending, whatever the file's unit and order."""
    spectra: np.ndarray
    """Scans × bands; NaN where a cell is no number."""
    scans: pd.DataFrame
    """Line, instrument, sample, the design, the clone's `name`, and the `problem` of a scan with such a cell."""
    values: pd.DataFrame
    """Line, trait, value and label of each reference value."""


@dataclass(frozen=True)
class SpectraFile:
    tables: list[ScanTable]
    rows_read: int
    doubts: list[str]


def read_spectra(
    path: Path,
    *,
    season: str | None = None,
    columns: ColumnOptions | None = None,
    traits: Mapping[str, Sequence[str]] | None = None,
    unit: str = "auto",
    encoding: str = WINDOWS,
) -> SpectraFile:
    """Read scans. A season column wins over `season`; `traits` gives other headers for a trait.

    `unit` (`nm` or `cm-1`) is that of band headers which name none.
    """
    sheets = read_sheets(path, encoding)
    tables = []
    doubts: list[str] = []
    for whole in sheets:
        sheet = whole.below_header(is_band_header)
        if sheet is None:
            doubts.append(f"The sheet {whole.name!r} has no bands and was not read.")
        elif len((sheet := _without_totals(sheet, doubts)).cells):
            tables.append(_table(sheet, season, columns or ColumnOptions(), traits or {}, unit, doubts))
    if not tables and doubts:
        raise InputError(
            f"no header row has {MIN_BANDS} or more bands",
            "Give each scan a row, and each band a column. "
            "A band's header is its wavelength or wavenumber, such as 350 or X350",
            HEADER_LINES,
        )
    if not tables:
        raise InputError("it has a header and no rows", "Copy it again, or remove it")
    return SpectraFile(tables, sum(len(table.scans) for table in tables), [*sheets[0].doubts, *doubts])


def _without_totals(sheet: Sheet, doubts: list[str]) -> Sheet:
    """A row of sums or means has the shape of a scan, so no later check would find it."""
    first = sheet.cells[0]
    for column in range(1, MIN_BANDS):
        first = first.where(first != "", sheet.cells[column])
    is_total = first.str.lower().str.fullmatch(SUMMARY_ROW) & ~first.str.contains("[0-9]")  # `CV1` is a sample.
    if is_total.any():
        doubts.append(f"{is_total.sum()} rows of totals or means were not read, from {sheet.place(is_total.idxmax())}.")
    return replace(sheet, cells=sheet.cells[~is_total]) if is_total.any() else sheet


def _table(
    sheet: Sheet,
    season: str | None,
    columns: ColumnOptions,
    traits: Mapping[str, Sequence[str]],
    unit: str,
    doubts: list[str],
) -> ScanTable:
    nm, unit = band_columns(sheet, unit)
    bands = set(nm.index)
    sheet.require_headers()
    words = ["" if column in bands else header for column, header in enumerate(sheet.header)]
    named, more_doubts = name_traits(list(filter(None, words)), traits)
    doubts += more_doubts
    # A column that the settings make a trait is one, even under a header such as `variety`.
    ids = ["" if header in named and named[header].trait in traits else header for header in words]
    roles = find_roles(ids, columns)
    scans = _ids(sheet, ids, roles)
    if scans[["sample", "plot", "clone"]].isna().all(axis=None):
        doubts.append(
            "No column names a plot, clone or sample, so its scans are set aside, unless the file has their reference "
            f"values for a target in [nirs]. Give that column the header {_KNOWN_IDS}, or name it as `plot` "
            "or `clone` under [institutes.<name>.columns]."
        )
    taken = {column for found in roles.values() for column in found}
    taken |= {column for column, header in enumerate(ids) if header_key(header) in _NO_TRAITS}
    others = {column: named[h].trait for column, h in enumerate(words) if h in named and column not in taken}
    for column in others:
        if words.index(words[column]) < column:
            raise InputError("two columns have this header", "Rename or remove one", sheet.place(column=column))
    mark = decimal_mark(sheet, [*nm.index[:: max(1, len(nm) // 16)], *others])
    spectra = _spectra(sheet, list(nm.index), mark)
    is_empty = np.isnan(spectra).all(axis=0)
    if (~is_empty).sum() < MIN_BANDS:
        raise InputError("the bands hold no numbers", "Export the scans again", sheet.place(sheet.cells.index[0]))
    if is_empty.any():
        doubts.append(f"{is_empty.sum()} bands without a number in any scan were left out.")
        nm, spectra = nm[~is_empty], spectra[:, ~is_empty]
    scans["season"] = scans["season"].fillna(season) if season else scans["season"]
    scans["instrument"] = scans["instrument"].fillna(grid_name(nm.to_numpy()))
    scans["problem"] = _problems(sheet, nm.index, np.isnan(spectra))
    scans = scans.rename(columns={"clone": "name"}).rename_axis("line").reset_index()
    values = _values(sheet, others, mark)
    for trait, own in values.groupby("trait"):
        if 0 < len(text := own[own["value"].isna()]) * 2 <= len(own):
            first = f"{text['label'].iloc[0][:40]!r} ({sheet.place(text['line'].iloc[0])})"
            doubts.append(f"{len(text):,} values of {trait} are text among numbers, such as {first}.")
    return ScanTable(sheet.name, unit, nm.to_numpy(), spectra, scans, values)


def _ids(sheet: Sheet, header: Sequence[str], roles: Mapping[str, Sequence[int]]) -> pd.DataFrame:
    ids = pd.DataFrame({role: pd.Series(index=sheet.cells.index, dtype="str") for role in (*IDS, *DESIGN)})
    for role in set(roles) & set(DESIGN):
        ids[role] = joined(sheet.cells[column] for column in roles[role])
    keys = [header_key(cell) for cell in header]
    for role, usual in IDS.items():
        for key in map(header_key, usual.split()):
            if key in keys:
                ids[role] = ids[role].fillna(present(sheet.cells[keys.index(key)]))
    if not sheet.header[0]:  # Row names, as R writes them.
        ids["sample"] = ids["sample"].fillna(present(sheet.cells[0]))
    return ids.assign(rep=ids["rep"] if "rep" in roles else ids["block"])


def _spectra(sheet: Sheet, columns: Sequence[int], mark: str) -> np.ndarray:
    spectra = np.empty((len(sheet.cells), len(columns)), np.float32)
    for part in spans(len(columns), 64):
        cells = pd.concat([sheet.cells[column] for column in columns[part]], ignore_index=True)
        try:  # Millions of plain numbers need no more than a cast.
            block = pa.array(cells).cast(pa.float64()).to_numpy() if mark == "." else numbers(cells, mark)
        except pa.ArrowInvalid:
            block = numbers(cells, mark)
        is_reading = (np.abs(block) < 1e15) & (block != -999) & (block != -9999)
        spectra[:, part] = np.where(is_reading, block, np.nan).reshape(-1, len(sheet.cells)).T
    return spectra


def _problems(sheet: Sheet, columns: pd.Index, is_missing: np.ndarray) -> pd.Series:
    problems = pd.Series(index=sheet.cells.index, dtype="str")
    for row in np.flatnonzero(is_missing.any(axis=1)):
        column = columns[is_missing[row].argmax()]
        example = f"{sheet.header[column]} holds {sheet.cells[column].iloc[row][:20]!r}"
        problems.iloc[row] = f"it has no number at {is_missing[row].sum()} of its bands: {example}"
    return problems


def _values(sheet: Sheet, traits: Mapping[int, str], mark: str) -> pd.DataFrame:
    """Several columns of one trait are averaged."""
    parts = []
    for column, trait in traits.items():
        cells = without_percent(present(sheet.cells[column]).dropna())
        value = numbers(cells, mark)
        parts.append(pd.DataFrame({"trait": trait, "value": value, "label": cells.where(np.isnan(value))}))
    if not parts:
        return pd.DataFrame(columns=["line", "trait", "value", "label"])
    values = pd.concat(parts).rename_axis("line").groupby(["line", "trait"])
    return values.agg({"value": "mean", "label": "first"}).reset_index()
