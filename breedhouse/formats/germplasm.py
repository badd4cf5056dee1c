"""Tables about clones: passport data, pedigrees, aliases and plain lists."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import joined, present
from breedhouse.formats.io.headers import USUAL, find_roles
from breedhouse.formats.io.sheets import HEADER_WITHIN, Sheet, read_sheets
from breedhouse.formats.io.text import WINDOWS
from breedhouse.identity.germplasm import ALIAS, LIST_OF_NAMES, PARENTS
from breedhouse.trials.options import ColumnOptions
from breedhouse.wording import counted, slug

_ROLES = {
    "alias_of": "",
    "clone": f"{USUAL['clone']} progeny_name progeny name nome nombre nom",
    "female_parent": "female_parent female_parent_accession female mother dam parent1 mae madre mere",
    "male_parent": "male_parent male_parent_accession male father sire parent2 pai padre pere",
    "alias": "alias aliases synonym sinonimo synonyme sample_name sample_id sample dna_name",
    "synonyms": "synonyms germplasm_synonyms synonym(s) sinonimos synonymes",
}
_UNKNOWN_PARENT = ("0", "unknown", "none", "op", "open", "open pollinated", "open-pollinated", "bulk", "polycross")
_OF_MANY_FATHERS = "(?i)poly.?cross|bulk.*"
"""The types of cross whose male parent is, in Breedbase, a population."""
_CANDIDATES = {role: f"{role}_candidates" for role in PARENTS}


def read_germplasm(
    path: Path, *, columns: ColumnOptions | None = None, encoding: str = WINDOWS
) -> tuple[pd.DataFrame, int, list[str]]:
    """A row per filled cell (sheet, line, name, attribute, value), the number of rows read, and any doubts."""
    columns = columns or ColumnOptions()
    parts: list[pd.DataFrame] = []
    rows_read = 0
    sheets = read_sheets(path, encoding)
    for whole in sheets:
        if sheet := whole.below_header(
            lambda row: bool({"clone", "alias_of"} & find_roles(row, columns, _ROLES).keys())
        ):
            parts += _records(sheet, columns)
            rows_read += len(sheet.cells)
    if not parts:
        remedy = "Head that column `clone`, or name it in the settings under [institutes.<name>.columns]"
        raise InputError("no header row has a column for the clone", remedy, f"the first {HEADER_WITHIN} lines")
    records = pd.concat(parts).rename_axis("line").reset_index()
    return records.drop_duplicates(ignore_index=True), rows_read, [*sheets[0].doubts, *_about_candidates(records)]


def _about_candidates(records: pd.DataFrame) -> list[str]:
    doubts = []
    for role, attribute in _CANDIDATES.items():
        if len(names := records.loc[records["attribute"] == attribute, "name"]):
            cause = f"Clones whose `{role}` is a list of candidates or a population: {counted(names)}"
            doubts.append(f"{cause}. That parent is taken for unknown, and `passport` keeps the cell.")
    return doubts


def _are_several(parents: pd.Series, role: str, sheet: Sheet, clones: pd.Series) -> pd.Series:
    """Whether each cell stands for several possible parents. The name of a clone in the table may have a comma."""
    are_several = parents.str.contains(LIST_OF_NAMES) & ~parents.isin(clones.dropna())
    for column, header in enumerate(sheet.header):
        if role == "male_parent" and slug(header) in ("type", "cross_type"):
            are_several |= sheet.cells[column].str.fullmatch(_OF_MANY_FATHERS) & ~parents.isin(clones.dropna())
    return are_several


def _records(sheet: Sheet, columns: ColumnOptions) -> Iterator[pd.DataFrame]:
    roles = find_roles(sheet.header, columns, _ROLES)
    first, *others = (sheet.cells[column] for column in roles.get("alias_of") or roles["clone"])
    names = joined([first, *others])
    rows = pd.DataFrame({"name": names.mask(first == sheet.header[first.name]), "sheet": sheet.name})
    role_of = {column: role for role, found in roles.items() for column in found}
    about = [
        (role_of.get(column), slug(header), present(sheet.cells[column]))
        for column, header in enumerate(sheet.header)
        if slug(header) and column not in (roles.get("alias_of") or roles["clone"])
    ]
    is_bare = pd.Series(True, rows.index)
    for role, attribute, values in about:
        if role in PARENTS:
            attribute, values = role, values.mask(values.str.lower().isin(_UNKNOWN_PARENT))
            are_several = _are_several(values, role, sheet, names)
            yield rows.assign(value=values[are_several], attribute=_CANDIDATES[role]).dropna()
            values = values.mask(are_several)
        elif role == "synonyms":
            values = present(values.dropna().str.split(r"[,;]").explode().astype("str").str.strip())
        attribute = ALIAS if role in ("alias", "synonyms") else attribute
        is_bare &= ~rows.index.isin(values.dropna().index)
        yield rows.join(values.rename("value"), how="inner").assign(attribute=attribute).dropna()
    yield rows[is_bare].assign(value="yes", attribute="listed").dropna()
