"""Plot tables: a row per plot and a column per trait, or a row per value."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.cells import mark_of, numbers, present
from breedhouse.formats.headers import find_roles, header_key
from breedhouse.formats.plots import (
    ROLES,
    Roles,
    check_second_columns,
    describe_plots,
    list_synonyms,
    with_second_columns,
)
from breedhouse.formats.sheets import HEADER_WITHIN, Sheet, read_sheets
from breedhouse.formats.trait_headers import TraitHeader, name_traits
from breedhouse.formats.trial_sheets import TrialFile, combine_sheets
from breedhouse.trials.options import ColumnOptions

MAX_TRAITS = 3000
_TIMESTAMP = r",\s*[0-9]{4}-[0-9]{2}-[0-9]{2}[ T_0-9:.+Z-]*"
_DOWNLOADED = re.compile(r"Date of Download:?\s*([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[_ T]([0-9:]{5,8}))?", re.IGNORECASE)
_EXTENSION = re.compile(r"(\.(csv|tsv|tab|txt|dat|xls[xmb]?|ods))?(\.b?gz)?$", re.IGNORECASE)
_FIELD_BOOK_NAME = re.compile(r"(^|/)[0-9]{4}(?:-[0-9]{2}){5}_(.+)_(?:table|database)$")


def read_trials(
    path: Path,
    *,
    season: str | None = None,
    trial: str | None = None,
    columns: ColumnOptions | None = None,
    traits: Mapping[str, Sequence[str]] | None = None,
) -> TrialFile:
    """Read plot data. `traits` gives other headers for a trait.

    `season` and `trial` serve where the file has no column for them; the trial defaults to the file's name.
    """
    columns = columns or ColumnOptions()
    trial = _EXTENSION.sub("", trial or path.name)
    trial = _FIELD_BOOK_NAME.sub(r"\1\2", trial)
    found = [(whole, whole.below_header(lambda row: _is_header(row, columns))) for whole in read_sheets(path)]
    tables = [(whole, sheet) for whole, sheet in found if sheet is not None and len(sheet.cells)]
    if not any(sheet for _, sheet in found):
        remedy = "Head that column `clone`, or name it in the settings under [institutes.<name>.columns]"
        raise InputError("no header row has a column for the clone", remedy, f"the first {HEADER_WITHIN} lines")
    if not tables:
        raise InputError("it has a header and no rows", "Copy it again, or remove it")
    doubts = [f"The sheet {whole.name!r} has no clone column and was not read." for whole, sheet in found if not sheet]
    parts = []
    for whole, sheet in tables:
        try:
            name = f"{trial} {sheet.name}" if len(tables) > 1 else trial
            parts.append(_read_sheet(whole, sheet, season, name, columns, traits or {}))
        except _NoTraitsError:
            if len(tables) == 1 or (sheet is tables[-1][1] and not parts):
                raise
            doubts.append(f"The sheet {sheet.name!r} has no trait column and was not read.")
    return combine_sheets(parts, doubts)


class _NoTraitsError(InputError):
    pass


def _is_header(row: Sequence[str], columns: ColumnOptions) -> bool:
    is_tassel_types = set(row[1:]) <= {"data", "factor", "covariate", ""}
    if is_tassel_types or any(cell.endswith(":") for cell in row[:1]):  # `Clone:` is a label in a title.
        return False
    return bool({"clone", "plot_name"} & find_roles(row, columns, ROLES).keys())


def _read_sheet(
    whole: Sheet,
    sheet: Sheet,
    season: str | None,
    trial: str,
    columns: ColumnOptions,
    named: Mapping[str, Sequence[str]],
) -> TrialFile:
    roles = with_second_columns(sheet, find_roles(sheet.header, columns, ROLES), columns)
    is_long = "trait" in roles and "value" in roles
    roles = {role: found for role, found in roles.items() if is_long or role not in ("trait", "value")}
    sheet.require_headers()
    if is_long:
        labels = present(sheet.cells[roles["trait"][0]])
        traits, doubts = name_traits(labels.dropna().unique()[: MAX_TRAITS + 1], named, all_are_traits=True)
        value_columns = list(roles["value"][:1])
    else:
        traits, doubts, value_columns = _wide_traits(sheet, roles, named)
    if len(traits) > MAX_TRAITS:
        raise InputError(
            f"it has more than the limit of {MAX_TRAITS:,} traits", "Put spectra in spectra/", sheet.place()
        )
    if not traits and "plot_name" not in roles:  # A bare layout still tells other files which clone is where.
        raise _NoTraitsError("it has no trait column", "Add the traits, or move it to germplasm/", sheet.place())

    rows, about_plots = describe_plots(sheet, roles, season=season, trial=trial)
    check_second_columns(sheet, roles, columns, rows)
    rows["downloaded"] = _download_date(whole, sheet)
    values = _values(sheet, value_columns)
    names = pd.Index(sorted({found.trait for found in traits.values()}), dtype="str")
    code = {header: names.get_loc(found.trait) for header, found in traits.items()}
    seasons = pd.Categorical(rows["season"])
    # In this order the warehouse packs the values tightly, and finds a season's without a scan.
    place = np.argsort(np.argsort(seasons.codes, kind="stable"))
    values = values.take(np.argsort(place[values["at"]], kind="stable")).reset_index(drop=True)
    at = values.pop("at").to_numpy()
    if is_long:
        codes = labels.map(code).fillna(-1).to_numpy(int)[at]
    else:
        codes = np.array([code.get(header, -1) for header in sheet.header])[values["column_number"] - 1]
    values = values.assign(
        trait=pd.Categorical.from_codes(codes, names),
        line=rows.index.to_numpy()[at],
        season=seasons.take(at),
        sheet=pd.Categorical([sheet.name]).take(np.zeros(len(at), np.int8)),
    )
    if "clone" not in roles:
        doubts.append("It names plots but no clones, so another file of the season must give the plots' clones.")
    return TrialFile(
        rows.rename_axis("line").reset_index(),
        values[codes >= 0] if (codes < 0).any() else values,
        _trait_table(traits),
        list_synonyms(sheet, roles, rows),
        {role: " + ".join(sheet.header[column] for column in found) for role, found in roles.items()},
        doubts + about_plots,
    )


def _wide_traits(
    sheet: Sheet, roles: Roles, named: Mapping[str, Sequence[str]]
) -> tuple[dict[str, TraitHeader], list[str], list[int]]:
    taken = {column for found in roles.values() for column in found}
    free = {column: header for column, header in enumerate(sheet.header) if header and column not in taken}
    traits, doubts = name_traits(list(free.values()), named)
    seen: dict[str, str] = {}
    for column, header in free.items():
        if header in traits:
            # Only the settings may put several columns into one trait.
            trait = traits[header].trait
            key = f"{trait} {header_key(header)}" if named.get(trait) else trait
            if key in seen:
                cause = (
                    f"two columns are headed {header!r}"
                    if seen[key] == header
                    else f"{seen[key]!r} and {header!r} read as one trait"
                )
                remedy = "Rename or remove one, or list both under `columns` of a trait to average them"
                raise InputError(cause, remedy, sheet.place(column=column))
            seen[key] = header
    return traits, doubts, [column for column, header in free.items() if header in traits]


def _trait_table(traits: Mapping[str, TraitHeader]) -> pd.DataFrame:
    rows = [(header, found.trait, found.ontology_id) for header, found in traits.items()]
    table = pd.DataFrame(rows, columns=["header", "trait", "ontology_id"], dtype="str")
    return table.assign(has_id=table["ontology_id"].notna())


def _download_date(whole: Sheet, sheet: Sheet) -> str | None:
    titles = whole.cells.iloc[: len(whole.cells) - len(sheet.cells) - 1]
    found = _DOWNLOADED.search(" ".join(titles.to_numpy().ravel()))
    return " ".join(filter(None, found.groups())) if found else None


def _values(sheet: Sheet, columns: Sequence[int]) -> pd.DataFrame:
    """The filled cells: their row's position `at`, column, and number or label. Each spelling is parsed once."""
    places, cells = [np.empty(0, np.int32)], [pd.Series(dtype="str")]
    for column in columns:
        places.append(np.flatnonzero(sheet.cells[column] != "").astype(np.int32))
        cells.append(sheet.cells[column].iloc[places[-1]].reset_index(drop=True))
    number = np.repeat(np.array([0, *columns], np.int32) + 1, [len(found) for found in places])
    codes, spellings = pd.concat(cells, ignore_index=True).factorize()
    at, text = np.concatenate(places), pd.Series(spellings)

    # With timestamps Breedbase writes `value,timestamp`, and joins repeated measures with bars.
    if (is_stamped := text.str.contains(_TIMESTAMP)).any():
        bare = text.mask(is_stamped, text.str.replace(rf"{_TIMESTAMP}[^|]*", "", regex=True))
        repeats = bare[is_stamped & bare.str.contains("|", regex=False)].str.split("|").explode().astype("str")
        means = pd.Series(numbers(repeats.str.strip()), repeats.index).groupby(level=0).mean().dropna()
        text = bare.mask(bare.index.isin(means.index), means.map("{:.15g}".format).astype("str"))
    text = present(text)

    def where(spelling: int) -> str:
        first = int(np.argmax(codes == spelling))
        return sheet.place(sheet.cells.index[at[first]], number[first] - 1)

    value = numbers(text.fillna(""), mark_of(text.dropna(), sheet, where))
    labels = pd.Categorical(text.where(np.isnan(value)))
    filled = text.notna().to_numpy()[codes]
    codes = codes[filled]
    return pd.DataFrame(
        {"at": at[filled], "column_number": number[filled], "value": value[codes], "label": labels.take(codes)}
    )
