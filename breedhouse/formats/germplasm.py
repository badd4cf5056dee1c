"""Tables about clones: passport data, pedigrees, aliases and plain lists."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from breedhouse.formats.io.cells import joined, present
from breedhouse.formats.io.headers import USUAL, NoCloneColumnError, find_roles, usual_columns
from breedhouse.formats.io.sheets import Sheet, read_sheets
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.parents import PARENT_ROLES, read_parents
from breedhouse.identity.germplasm import ALIAS, PARENTS
from breedhouse.identity.non_clones import NO_ENTRY, UNKNOWN_PARENT
from breedhouse.trials.options import ColumnOptions
from breedhouse.wording import counted, slug

ROLES = {
    "alias_of": "",
    "clone": f"{USUAL['clone']} progeny_name progeny name nome nombre nom",
    **PARENT_ROLES,
    "alias": "alias aliases synonym sinonimo synonyme sample_name sample_id sample dna_name",
    "synonyms": "synonyms germplasm_synonyms synonym(s) sinonimos synonymes",
}
_VAGUE = {"clone": "line hybrid individual ind offspring child id gid"}
"""These head the clone in a table that has none of the usual headers."""


def read_germplasm(
    path: Path, *, columns: ColumnOptions | None = None, encoding: str = WINDOWS
) -> tuple[pd.DataFrame, int, list[str]]:
    """A row per filled cell (sheet, line, name, attribute, value), the number of rows read, and any doubts."""
    sheets = read_sheets(path, encoding)
    doubts = list(sheets[0].doubts)
    tables = [table for whole in sheets if (table := clone_table(whole, columns or ColumnOptions()))]
    if not tables:
        raise NoCloneColumnError
    records = pd.concat(part for sheet, roles in tables for part in _records(sheet, roles, doubts))
    records = records.rename_axis("line").reset_index().drop_duplicates(ignore_index=True)
    return records, sum(len(sheet.cells) for sheet, _ in tables), doubts


def clone_table(whole: Sheet, columns: ColumnOptions) -> tuple[Sheet, dict[str, list[int]]] | None:
    """The rows below the header, and the columns of each role. None if no column names the clones."""
    if sheet := whole.below_header(lambda row: bool({"clone", "alias_of"} & find_roles(row, columns, ROLES).keys())):
        return sheet, find_roles(sheet.header, columns, ROLES)
    if sheet := whole.below_header(lambda row: bool(usual_columns(row, _VAGUE))):
        roles, column = find_roles(sheet.header, columns, ROLES), usual_columns(sheet.header, _VAGUE)["clone"]
        # Bare numbers may only count the rows, unless the parents are given in the same way.
        parents = [present(sheet.cells[roles[role][0]]).dropna() for role in PARENTS if role in roles]
        is_referred_to = any(own.isin(sheet.cells[column]).any() for own in parents)
        if is_referred_to or not sheet.cells[column].str.fullmatch("[0-9]{0,4}").all():
            return sheet, roles | {"clone": [column]}
    return None


def _records(sheet: Sheet, roles: dict[str, list[int]], doubts: list[str]) -> Iterator[pd.DataFrame]:
    own_columns = roles.get("alias_of") or roles["clone"]
    rows = pd.DataFrame({"name": _names(sheet, own_columns, roles, doubts), "sheet": sheet.name})
    role_of = {column: role for role, found in roles.items() for column in found}
    parents, about_parents = read_parents(sheet, roles, rows["name"])
    doubts += about_parents
    yield parents.assign(sheet=sheet.name)[["name", "sheet", "value", "attribute"]]
    is_bare = ~rows.index.isin(parents.index)
    for column, header in enumerate(sheet.header):
        role = role_of.get(column)
        if not slug(header) or column in own_columns or role in PARENTS:
            continue
        values = present(sheet.cells[column])
        if role == "synonyms":
            values = present(values.dropna().str.split(r"[,;]").explode().astype("str").str.strip())
        attribute = ALIAS if role in ("alias", "synonyms") else slug(header)
        is_bare &= ~rows.index.isin(values.dropna().index)
        yield rows.join(values.rename("value"), how="inner").assign(attribute=attribute).dropna()
    yield rows[is_bare].assign(value="yes", attribute="listed").dropna()


def _names(sheet: Sheet, columns: Sequence[int], roles: dict[str, list[int]], doubts: list[str]) -> pd.Series:
    """NaN in a repeated header, a total, a filler, and the row that some programs need for the unknown parent."""
    names = joined(sheet.cells[column] for column in columns).mask(sheet.cells[columns[0]] == sheet.header[columns[0]])
    is_no_clone = names.str.lower().str.fullmatch(NO_ENTRY)
    for role in set(PARENTS) & roles.keys():
        is_no_clone |= names.str.lower().str.fullmatch(UNKNOWN_PARENT) & names.isin(sheet.cells[roles[role][0]])
    if is_no_clone.any():
        doubts.append(f"Rows with a total or a code in place of a clone were not read: {counted(names[is_no_clone])}.")
    return names.mask(is_no_clone)
