"""The parents that a table gives, in columns of their own or in one string, in trial sheets and `germplasm/`."""

from collections.abc import Mapping, Sequence

import pandas as pd

from breedhouse.formats.io.cells import joined, present
from breedhouse.formats.io.headers import header_key, keys_of
from breedhouse.formats.io.sheets import Sheet
from breedhouse.identity.germplasm import LIST_OF_NAMES, PARENTS
from breedhouse.identity.non_clones import SELFED, UNKNOWN_PARENT
from breedhouse.identity.purdy import parse_pedigree
from breedhouse.wording import counted, first_few


def _with_endings(headers: str) -> str:
    return " ".join(f"{header}_{end}" for end in ("name", "", "accession", "id", "gid") for header in headers.split())


PARENT_ROLES = {
    "female_parent": _with_endings(
        "female_parent female mother dam parent1 par1 p1 parent_a mum mom seed_parent maternal_parent maternal mae "
        "madre mere genitor_feminino parental_feminino progenitor_femenino parent_femelle femelle hembra"
    ),
    "male_parent": _with_endings(
        "male_parent male father sire parent2 par2 p2 parent_b dad pollen_parent pollen_donor paternal_parent paternal "
        "pai padre pere genitor_masculino parental_masculino progenitor_masculino parent_male macho"
    ),
    "pedigree": "pedigree parentage purdy pedigree_string genealogia genealogie cross cruzamento cruce croisement",
}
"""Per role, the usual headers, best first."""
CANDIDATES = {role: f"{role}_candidates" for role in PARENTS}
_MAY_BE_A_NUMBER = keys_of("cross cruzamento cruce croisement")
_OF_MANY_FATHERS = "(?i)poly.?cross|bulk.*"
"""The types of cross whose male parent is, in Breedbase, a population."""


def read_parents(sheet: Sheet, roles: Mapping[str, Sequence[int]], names: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Rows of name, attribute and value, indexed by line, and any doubts. `names` has each line's clone, or NaN.

    The attribute is one of `PARENTS`, or of `CANDIDATES` where a cell stands for several possible parents.
    """
    names, doubts = names.dropna(), list[str]()
    if roles.keys().isdisjoint(PARENT_ROLES):
        return pd.DataFrame(columns=["name", "attribute", "value"], index=names.index[:0], dtype="str"), doubts
    given = pd.DataFrame({"name": names})
    for role in PARENTS:
        given[role] = joined(sheet.cells[column] for column in roles[role]) if role in roles else None
    given = _with_ids_as_names(given.astype("str"), sheet)
    kinds = next((sheet.cells[at] for at, h in enumerate(sheet.header) if header_key(h) in ("type", "crosstype")), "")
    given["kind"] = pd.Series(kinds, sheet.cells.index, dtype="str")
    if "pedigree" in roles:
        given = _with_strings(given, sheet, roles["pedigree"][0], doubts)
    given = _without_codes(given.drop_duplicates(), doubts)
    parts = []
    for role in PARENTS:
        are_several = given[role].str.contains(LIST_OF_NAMES)
        if role == "male_parent":
            are_several |= given["kind"].str.fullmatch(_OF_MANY_FATHERS) & given[role].notna()
        are_several &= ~given[role].isin(names)  # The name of a clone in the table may have a comma.
        attribute = are_several.map({True: CANDIDATES[role], False: role})
        parts.append(given[["name"]].assign(attribute=attribute, value=given[role]).astype("str").dropna())
        if are_several.any():
            cause = f"Clones whose `{role}` is a list of candidates or a population: {counted(given.name[are_several])}"
            doubts.append(f"{cause}. That parent is read as unknown.")
    return pd.concat(parts), doubts


def _with_ids_as_names(given: pd.DataFrame, sheet: Sheet) -> pd.DataFrame:
    """A database's table names each clone, but refers to its parents by the ids of their rows."""
    parents = pd.concat([given[role] for role in PARENTS]).dropna()
    parents = parents[~parents.str.lower().str.fullmatch(UNKNOWN_PARENT)]
    for column, header in enumerate(sheet.header):
        ids = sheet.cells[column][given.index] if header_key(header) in ("id", "gid") else parents.iloc[:0]
        if parents.isin(ids).sum() > max(parents.isin(given["name"]).sum(), len(parents) / 2) and ids.is_unique:
            name_of = given["name"].set_axis(ids)
            return given.assign(**{role: given[role].map(name_of).fillna(given[role]) for role in PARENTS})
    return given


def _with_strings(given: pd.DataFrame, sheet: Sheet, column: int, doubts: list[str]) -> pd.DataFrame:
    """Fills the rows that have no parent from their strings, and adds a row for each intermediate cross."""
    is_open = given[list(PARENTS)].isna().all(axis=1)
    strings = present(sheet.cells[column])[given.index[is_open]].dropna()
    strings = strings[~strings.str.lower().str.fullmatch(UNKNOWN_PARENT) | strings.str.contains("/| [xX×] ")]
    known = set(given["name"].str.lower())
    parsed = {text: parse_pedigree(text, known) for text in strings.unique()}
    read = {text: found for text, found in parsed.items() if found}
    header = sheet.header[column]
    if len(unread := strings[~strings.isin(read)]) and (read or header_key(header) not in _MAY_BE_A_NUMBER):
        doubts.append(
            f"The column {header!r} gives no parents for cells without a clear cross: {counted(unread, 3)}, from "
            f"{sheet.place(unread.index[0])}. Give those parents in the columns `female_parent` and `male_parent`."
        )
    strings = strings[strings.isin(read)]
    if strings.empty:
        return given
    given.loc[strings.index, list(PARENTS)] = [read[text][0] for text in strings]
    lines = {text: line for line, text in strings.drop_duplicates().items()}
    earlier = [(lines[text], name, *own) for text, (_, crosses) in read.items() for name, own in crosses.items()]
    crosses = pd.DataFrame(earlier, columns=["line", "name", *PARENTS]).set_index("line").rename_axis(None)
    given = pd.concat([given, crosses.astype("str")] if earlier else [given])
    female, male = read[strings.iloc[0]][0]
    doubts.append(f"Parents were read from the column {header!r}: {strings.iloc[0]!r} is {female!r} × {male!r}.")
    return given.assign(**{role: present(given[role]) for role in PARENTS})


def _without_codes(given: pd.DataFrame, doubts: list[str]) -> pd.DataFrame:
    """A code for an unknown parent becomes NaN, and one for selfing becomes the other parent."""
    cells = given[list(PARENTS)]
    is_unknown, is_selfed = (
        pd.DataFrame({role: cells[role].str.lower().str.fullmatch(pattern) for role in PARENTS})
        for pattern in (UNKNOWN_PARENT, SELFED)
    )
    if codes := [code for code in dict.fromkeys(cells.to_numpy()[is_unknown.to_numpy(bool)]) if code != "0"]:
        doubts.append(f"These parents were read as unknown, and not as clones: {first_few(map(repr, codes), 12)}.")
    if words := dict.fromkeys(cells.to_numpy()[is_selfed.to_numpy(bool)]):
        doubts.append(f"These were read as selfing, so that both parents are one clone: {first_few(map(repr, words))}.")
    female, male = (cells[role].mask(is_unknown[role] | is_selfed[role]) for role in PARENTS)
    is_self = is_selfed.any(axis=1) | given["kind"].str.lower().str.fullmatch(SELFED)
    either = female.where(female.notna(), male).where(is_self)
    return given.assign(
        female_parent=female.where(female.notna(), either), male_parent=male.where(male.notna(), either)
    )
