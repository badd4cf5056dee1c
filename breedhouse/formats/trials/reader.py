"""Plot tables: a row per plot and a column per trait, or a row per value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import NAME_THE_CLONE, NoCloneColumnError, find_roles, header_key, keys_of
from breedhouse.formats.io.sheets import Sheet, read_sheets
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.parents import read_parents
from breedhouse.formats.trials.plot_columns import (
    ROLES,
    VAGUE_CLONE,
    Roles,
    check_field_book,
    check_second_columns,
    trial_roles,
    vague_clone_column,
)
from breedhouse.formats.trials.plots import describe_plots, list_synonyms
from breedhouse.formats.trials.repeats import check_repeats, doubt_shared_places, mark_second_exports
from breedhouse.formats.trials.trait_headers import TraitHeader, name_traits
from breedhouse.formats.trials.values import average_within_cells, read_values
from breedhouse.formats.trials.visits import visit_names
from breedhouse.formats.trials.worksheets import TrialFile, combine_sheets
from breedhouse.identity.germplasm import PARENTS
from breedhouse.traits.headers import split_id
from breedhouse.trials.cleaning.exclusions import is_named, reason_of
from breedhouse.trials.options import ColumnOptions, ExclusionOptions
from breedhouse.wording import first_few

MAX_TRAITS = 3000
_DOWNLOADED = re.compile(r"Date of Download:?\s*([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[_ T]([0-9:]{5,8}))?", re.IGNORECASE)
_EXTENSION = re.compile(r"(\.(csv|tsv|tab|txt|dat|xls[xmb]?|ods))?(\.b?gz)?$", re.IGNORECASE)
_FIELD_BOOK_NAME = re.compile(r"(^|/)[0-9]{4}(?:-[0-9]{2}){5}_(.+)_(?:table|database)$")
_BREEDBASE = keys_of("study_name germplasm_name observation_level")


@dataclass(frozen=True)
class _Settings:
    columns: ColumnOptions
    traits: Mapping[str, Sequence[str]]
    exclusions: Mapping[str, ExclusionOptions]

    @property
    def trait_keys(self) -> set[str]:
        return {header_key(header) for trait, own in self.traits.items() for header in (trait, *own)}


def read_trials(
    path: Path,
    *,
    season: str | None = None,
    trial: str | None = None,
    columns: ColumnOptions | None = None,
    traits: Mapping[str, Sequence[str]] | None = None,
    exclusions: Mapping[str, ExclusionOptions] | None = None,
    encoding: str = WINDOWS,
) -> TrialFile:
    """Read plot data. `traits` gives other headers for a trait, and `exclusions` the columns that are not to be read.

    `season` and `trial` serve where the file has no column for them; the trial defaults to the file's name.
    """
    settings = _Settings(columns or ColumnOptions(), traits or {}, exclusions or {})
    trial = _EXTENSION.sub("", trial or path.name)
    trial = _FIELD_BOOK_NAME.sub(r"\1\2", trial)
    sheets = read_sheets(path, encoding)
    found = [(whole, plot_table(whole, settings.columns)) for whole in sheets]
    tables = [(whole, sheet) for whole, sheet in found if sheet is not None and len(sheet.cells)]
    if not any(sheet for _, sheet in found):
        raise NoCloneColumnError
    if not tables:
        raise InputError("it has a header and no rows", "Copy it again, or remove it")
    doubts = list(sheets[0].doubts)
    doubts += [f"The sheet {whole.name!r} has no clone column and was not read." for whole, sheet in found if not sheet]
    parts = []
    for whole, sheet in tables:
        try:
            name = f"{trial} {sheet.name}" if len(tables) > 1 else trial
            parts.append(_read_sheet(sheet, season, name, _download_date(whole, sheet), settings))
        except NoTraitsError:
            if len(tables) == 1 or (sheet is tables[-1][1] and not parts):
                raise
            doubts.append(f"The sheet {sheet.name!r} has no trait column and was not read.")
    return combine_sheets(parts, doubts)


def trial_name_of(landed: str) -> str:
    """For `landing/<institute>/trials/…`: the path below the season's folder, which names a trial that has no name."""
    return landed.split("/", 4)[-1]


class NoTraitsError(InputError):
    """A sheet has clones, but no column that could be a trait."""


def plot_table(whole: Sheet, columns: ColumnOptions) -> Sheet | None:
    """Below the first row that heads a clone or a plot's name; else a plot's id; else one of `VAGUE_CLONE`."""

    def heads(row: Sequence[str], *roles: str) -> bool:
        is_tassel_types = set(row[1:]) <= {"data", "factor", "covariate", ""}
        if is_tassel_types or any(cell.endswith(":") for cell in row[:1]):  # `Clone:` is a label in a title.
            return False
        return bool(set(roles) & find_roles(row, columns, ROLES).keys())

    named = whole.below_header(lambda row: heads(row, "clone", "plot_name"))
    if named := named or whole.below_header(lambda row: heads(row, "unit_id")):
        return named
    vague = whole.below_header(lambda row: sum(map(bool, row)) > 1 and any(header_key(c) in VAGUE_CLONE for c in row))
    return vague if vague and vague_clone_column(vague, find_roles(vague.header, columns, ROLES)) is not None else None


def _read_sheet(sheet: Sheet, season: str | None, trial: str, downloaded: str | None, settings: _Settings) -> TrialFile:
    sheet, doubts = _without_excluded(sheet, settings.exclusions)
    roles = trial_roles(sheet, settings.columns, settings.trait_keys)
    if not roles.keys() & {"clone", "plot_name", "unit_id"}:
        raise InputError("an exclusion leaves out its clone column", "Take that column out of the exclusion")
    sheet.require_headers()
    check_field_book(sheet)
    if "value" in roles:
        labels = present(sheet.cells[roles["trait"][0]]).dropna().unique()[: MAX_TRAITS + 1]
        traits, about_traits = name_traits(labels, settings.traits, all_are_traits=True)
        value_columns = list(roles["value"][:1])
    else:
        traits, about_traits, value_columns = _wide_traits(sheet, roles, settings)
    if len(traits) > MAX_TRAITS:
        cause = f"it has more than the limit of {MAX_TRAITS:,} traits"
        raise InputError(cause, "Put spectra in spectra/", sheet.place())
    # A bare layout still tells other files which clone is where.
    if not traits and not doubts and not roles.keys() & {"plot_name", "unit_id"}:
        raise NoTraitsError("it has no trait column", "Add the traits, or move it to germplasm/", sheet.place())

    rows, about_plots, field_columns = describe_plots(sheet, roles, season=season, trial=trial)
    if field_columns and "value" not in roles:
        roles = {**roles, "field": sorted(field_columns)}
        traits, about_traits, value_columns = _wide_traits(sheet, roles, settings)
    parents, about_parents = read_parents(sheet, roles, rows["name"].where(rows["problem"].isna()))
    rows["downloaded"] = downloaded
    check_second_columns(sheet, roles, settings.columns, rows)
    mark_second_exports(sheet, roles, rows, value_columns)
    check_repeats(sheet, roles, rows, value_columns)
    doubts += [*about_traits, *about_plots, *about_parents, *doubt_shared_places(sheet, roles, rows)]
    if "clone" not in roles:
        doubts.append(
            "It names plots but no clones, so another file of the season must give the plots' clones. "
            f"Does it have a column for the clones? {NAME_THE_CLONE}."
        )
    elif not settings.columns.clone and header_key(header := sheet.header[roles["clone"][0]]) in VAGUE_CLONE:
        doubts.append(f"The column {header!r} was read as the clone, since no other column fits.")
    values = _with_traits(read_values(sheet, value_columns), sheet, roles, traits)
    values, by_time, about_times = _apart_in_time(values, visit_names(sheet, roles, rows, values), settings)
    if "is_barred" in values:
        values, n_averaged = average_within_cells(values)
        if n_averaged:
            doubts.append(f"{n_averaged:,} cells hold repeated measures joined by bars, which were averaged.")
    read = {*value_columns, *(column for found in roles.values() for column in found)}
    return TrialFile(
        rows.rename_axis("line").reset_index(),
        _by_line(values, rows, sheet.name),
        _trait_table(traits | by_time),
        list_synonyms(sheet, roles, rows),
        parents[parents["attribute"].isin(PARENTS)].drop_duplicates(),
        {role: " + ".join(sheet.header[column] for column in found) for role, found in roles.items()},
        doubts + about_times,
        [header for column, header in enumerate(sheet.header) if header and column not in read],
    )


def _without_excluded(sheet: Sheet, exclusions: Mapping[str, ExclusionOptions]) -> tuple[Sheet, list[str]]:
    """An excluded column becomes an empty one, so that the others keep their numbers."""
    doubts = []
    for name, exclusion in exclusions.items():
        for column, header in enumerate(sheet.header):
            words, ontology_id = split_id(header)
            if header and is_named([header, words.strip(" |."), ontology_id or header], exclusion.column):
                count = present(sheet.cells[column]).count()
                doubts.append(f"The column {header!r}, with {count:,} values, is {reason_of(name, exclusion)}.")
                cells = sheet.cells.copy(deep=False)
                cells[column] = ""
                sheet = replace(sheet, cells=cells, header=[*sheet.header[:column], "", *sheet.header[column + 1 :]])
    return sheet, doubts


def _wide_traits(
    sheet: Sheet, roles: Roles, settings: _Settings
) -> tuple[dict[str, TraitHeader], list[str], list[int]]:
    taken = {column for found in roles.values() for column in found}
    free = {column: header for column, header in enumerate(sheet.header) if header and column not in taken}
    traits, doubts = name_traits(list(free.values()), settings.traits)
    if set(map(header_key, sheet.header)) >= _BREEDBASE and any(split_id(header)[1] for header in traits):
        others = [h for h in traits if not split_id(h)[1] and header_key(h) not in settings.trait_keys]
        traits = {header: trait for header, trait in traits.items() if header not in others}
        if filled := [h for column, h in free.items() if h in others and present(sheet.cells[column]).count()]:
            doubts.append(
                f"In a Breedbase download only a header with an ontology id is a trait, so {first_few(filled, 10)} "
                "was not read. To read one, give it an entry under [traits]."
            )
    seen: dict[str, str] = {}
    for column, header in free.items():
        if header in traits:
            # Only the settings may put several columns into one trait.
            trait = traits[header].trait
            key = f"{trait} {header_key(header)}" if settings.traits.get(trait) else trait
            if key in seen:
                raise _one_trait_twice(seen[key], header, sheet.place(column=column))
            seen[key] = header
    return traits, doubts, [column for column, header in free.items() if header in traits]


def _one_trait_twice(first: str, second: str, place: str) -> InputError:
    cause = f"two columns are headed {second!r}" if first == second else f"{first!r} and {second!r} read as one trait"
    remedy = "Rename or remove one. To average them, number their headers and list both under `columns` of a trait"
    return InputError(cause, remedy, place)


def _with_traits(values: pd.DataFrame, sheet: Sheet, roles: Roles, traits: Mapping[str, TraitHeader]) -> pd.DataFrame:
    names = pd.Index(sorted({found.trait for found in traits.values()}), dtype="str")
    code = {header: names.get_loc(found.trait) for header, found in traits.items()}
    if "value" in roles:
        codes = sheet.cells[roles["trait"][0]].map(code).fillna(-1).to_numpy(int)[values["at"]]
    else:
        codes = np.array([code.get(header, -1) for header in sheet.header])[values["column_number"] - 1]
    values["trait"] = pd.Categorical.from_codes(codes, names)
    return values[codes >= 0].reset_index(drop=True) if (codes < 0).any() else values


def _apart_in_time(
    values: pd.DataFrame, visits: pd.Series, settings: _Settings
) -> tuple[pd.DataFrame, dict[str, TraitHeader], list[str]]:
    """The values under the traits of their visits, those traits, and a doubt that names them."""
    values = values.drop(columns="day", errors="ignore")
    if visits.empty:
        return values, {}, []
    headers = values.loc[visits.index, "trait"].astype("str") + "_" + visits
    traits, _ = name_traits(sorted(headers.unique()), settings.traits, all_are_traits=True)
    names = values["trait"].astype("str")
    names[visits.index] = headers.map({header: found.trait for header, found in traits.items()})
    doubt = (
        f"Plots were measured at several times, which are kept apart as {first_few(traits, 10)}. "
        "To use one as a trait, or to average several, list them under `columns` of that trait."
    )
    return values.assign(trait=pd.Categorical(names)), traits, [doubt]


def _by_line(values: pd.DataFrame, rows: pd.DataFrame, sheet: str) -> pd.DataFrame:
    seasons = pd.Categorical(rows["season"])
    # In this order the warehouse packs the values tightly, and finds a season's without a scan.
    place = np.argsort(np.argsort(seasons.codes, kind="stable"))
    values = values.take(np.argsort(place[values["at"]], kind="stable")).reset_index(drop=True)
    at = values.pop("at").to_numpy()
    return values.assign(
        line=rows.index.to_numpy()[at],
        season=seasons.take(at),
        sheet=pd.Categorical([sheet]).take(np.zeros(len(at), np.int8)),
    )


def _trait_table(traits: Mapping[str, TraitHeader]) -> pd.DataFrame:
    rows = [(header, found.trait, found.ontology_id) for header, found in traits.items()]
    table = pd.DataFrame(rows, columns=["header", "trait", "ontology_id"], dtype="str")
    return table.assign(has_id=table["ontology_id"].notna())


def _download_date(whole: Sheet, sheet: Sheet) -> str | None:
    titles = whole.cells.iloc[: len(whole.cells) - len(sheet.cells) - 1]
    found = _DOWNLOADED.search(" ".join(titles.to_numpy().ravel()))
    return " ".join(filter(None, found.groups())) if found else None
