"""Clones and all their ancestors, as a table for `germplasm/`."""

import csv
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from breedhouse.brapi.clones import Clones
from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.folder import as_csv
from breedhouse.brapi.paging import MAX_ROWS
from breedhouse.brapi.records import Germplasm, Parent
from breedhouse.identity.names import name_key

MAX_GENERATIONS = 100
_ID = "brapi_id"
_PASSPORT = {
    _ID: "id",
    "accession_number": "accession_number",
    "origin_country": "country_of_origin_code",
    "holding_institute": "institute_name",
    "species": "species",
}
_FEMALE = ("FEMALE", "SELF")
_MALE = ("MALE", "SELF")
"""A parent of the type POPULATION or CLONAL gave no gamete that can be named."""


def landed_ids(path: Path) -> set[str]:
    """The clones of the last pull. They stay, also when their study fails or their genotypes are no longer pulled."""
    if not path.is_file():
        return set()
    with path.open(encoding="utf-8", errors="replace", newline="") as table:
        return {row[_ID] for row in csv.DictReader(table) if row.get(_ID)}


def fetch_germplasm(source: Clones, ids: Collection[str]) -> bytes:
    """A row per clone, and a further one for each synonym after the first, since a synonym may hold a comma."""
    clones: dict[str, Germplasm] = {}
    parents: dict[str, list[Parent]] = {}
    asked: set[str] = set()
    wanted = set(ids)
    for _ in range(MAX_GENERATIONS):
        if not wanted or len(asked) > MAX_ROWS:
            break
        asked |= wanted
        found = source.required(wanted)
        clones |= found
        parents |= source.parents(found)
        wanted = {parent.germplasm_db_id for key in found for parent in parents.get(key, ())} - asked - {""}
    if wanted:
        raise ServerError(
            "pedigree", f"the pedigree has more than {MAX_GENERATIONS} generations or {MAX_ROWS:,} clones"
        )
    if not clones:
        raise ServerError("germplasm", "the server gave none of the clones that its studies name")

    synonyms = _own_synonyms(clones)
    names = {clone.germplasm_name for clone in clones.values()}
    # The type tells the reader when a male parent is a population.
    columns = _PASSPORT | ({"cross_type": "cross_type"} if source.is_breedbase else {})
    rows = []
    for clone in sorted(clones.values(), key=lambda clone: (clone.germplasm_name, clone.id)):
        if clone.id in parents:
            parent_names = [_parent(parents[clone.id], types, clones) for types in (_FEMALE, _MALE)]
        else:
            parent_names = _from_string(clone.pedigree, names)
        first, *others = synonyms[clone.id] or [""]
        passport = [getattr(clone, field) for field in columns.values()]
        rows.append([clone.germplasm_name, first, *parent_names, *passport])
        rows += [[clone.germplasm_name, synonym, "", "", *[""] * len(passport)] for synonym in others]
    return as_csv([["germplasmName", "synonym", "female_parent", "male_parent", *columns], *rows])


def _own_synonyms(clones: dict[str, Germplasm]) -> dict[str, list[str]]:
    """Without those that another clone has as its name or synonym: as aliases they would merge the two."""
    listed = {key: clone.other_names for key, clone in clones.items()}
    claims = Counter(
        claimed for key, own in listed.items() for claimed in set(map(name_key, {clones[key].germplasm_name, *own}))
    )
    return {
        key: sorted(synonym for synonym in own - {clones[key].germplasm_name} if claims[name_key(synonym)] == 1)
        for key, own in listed.items()
    }


def _parent(parents: Collection[Parent], types: Collection[str], clones: dict[str, Germplasm]) -> str:
    """Empty unless exactly one parent has the role."""
    names = {
        clones[parent.germplasm_db_id].germplasm_name if parent.germplasm_db_id in clones else parent.germplasm_name
        for parent in parents
        if parent.parent_type.upper() in types
    }
    return names.pop() if len(names) == 1 else ""


def _from_string(pedigree: str, known: Collection[str]) -> list[str]:
    """`female/male`. Further slashes belong to a longer pedigree, or to a name such as `TMS 00/0070`.

    Then the string serves only if exactly one of its slashes has a known clone or `NA` on both sides.
    """
    parts = pedigree.split("/")
    pairs = [["/".join(parts[:at]).strip(), "/".join(parts[at:]).strip()] for at in range(1, len(parts))]
    if len(pairs) > 1:
        pairs = [pair for pair in pairs if all(name in known or name == "NA" for name in pair)]
    return ["" if name == "NA" else name for name in pairs[0]] if len(pairs) == 1 else ["", ""]
