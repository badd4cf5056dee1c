"""A linkage map whose markers come with their sequences."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.genetic_map import MAP_HEADERS, MAX_CM
from breedhouse.formats.io.cells import decimal_mark, numbers, present
from breedhouse.formats.io.headers import usual_columns
from breedhouse.formats.io.sheets import Sheet, read_sheets
from breedhouse.formats.io.streams import chunks
from breedhouse.formats.io.workbook import is_workbook
from breedhouse.gbs.enzymes import IUPAC
from breedhouse.gbs.options import MIN_TAG_LENGTH

HEADERS = {
    "sequence": "sequence tagsequence tagseq seq markersequence allelesequence querysequence tag",
    "linkage_group": MAP_HEADERS["linkage_group"],
    "cm": MAP_HEADERS["cm"] + " position pos",
    "tag": "marker markername tagname tagid name id snp locus rs tag",
}
"""Per role, the headers that it goes by, best first."""
MAX_TAGS = 500_000
_CODES = {frozenset(bases): code for code, bases in IUPAC.items()}
_SEQUENCE = f"[{''.join(IUPAC)}]{{{MIN_TAG_LENGTH},1000}}"


def read_mapped_tags(path: Path) -> tuple[pd.DataFrame, list[str]] | None:
    """A row per placed tag (tag, sequence, linkage_group, cm) and any doubts; None for a table of another kind."""
    if not _may_hold_tags(path):
        return None
    found = [sheet.below_header(_is_header) for sheet in read_sheets(path)]
    parts = [tags for sheet in found if sheet and (tags := _tags(sheet)) is not None]
    if not parts:
        return None
    tags = pd.concat(parts, ignore_index=True)
    placed = tags.dropna().drop_duplicates(["sequence", "linkage_group", "cm"]).reset_index(drop=True)
    left_out = len(tags) - len(placed)
    return placed, [f"{left_out:,} rows repeat another, or lack a sequence or a position."] * bool(left_out)


def _may_hold_tags(path: Path) -> bool:
    """From the start alone: what else lies beside a genome (annotations, indexes) may be huge, or no text at all."""
    if is_workbook(path) and path.suffix.lower() != ".zip":
        return True
    start = next(chunks(path, limit=1 << 62, size=1 << 18), b"").replace(b"\0", b"").lower()
    return bool(re.search(rb"seq|tag", start) and re.search(rb"[acgt]{%d}" % MIN_TAG_LENGTH, start))


def _is_header(row: Sequence[str]) -> bool:
    roles = usual_columns(row, HEADERS)
    return "sequence" in roles and len(roles) > 1


def _tags(sheet: Sheet) -> pd.DataFrame | None:
    roles = usual_columns(sheet.header, HEADERS)
    if len(sheet.cells) > MAX_TAGS:
        raise InputError(f"it has more than {MAX_TAGS:,} tags", "Export the map with fewer tags", sheet.place())
    cells = {role: present(sheet.cells[column]) for role, column in roles.items()}
    sequences = cells["sequence"].str.upper().str.replace(r"\[[ACGT]/[ACGT]\]", _one_code, regex=True)
    is_dna = sequences.str.fullmatch(_SEQUENCE)
    if not is_dna.any():
        return None
    if not {"linkage_group", "cm"} <= roles.keys():
        raise InputError("it has sequences but no map positions", "Add `linkage_group` and `cM`", sheet.place())
    cm = pd.Series(numbers(cells["cm"].fillna(""), decimal_mark(sheet, [roles["cm"]])), sheet.cells.index)
    for role, wrong, cause, remedy in (
        (
            "sequence",
            ~is_dna,
            "is not a tag sequence",
            f"Write {MIN_TAG_LENGTH} to 1,000 bases, a SNP as `R` or `[A/G]`",
        ),
        (
            "cm",
            ~(np.abs(cm) <= MAX_CM),
            "is not a position in centimorgans",
            "Give the genetic position, not base pairs",
        ),
    ):
        if len(lines := sheet.cells.index[wrong & cells[role].notna()]):
            raise InputError(f"{cells[role][lines[0]][:80]!r} {cause}", remedy, sheet.place(lines[0], roles[role]))
    names = cells.get("tag", sequences).fillna(sequences)
    return pd.DataFrame({"tag": names, "sequence": sequences, "linkage_group": cells["linkage_group"], "cm": cm})


def _one_code(alleles: re.Match[str]) -> str:
    return _CODES[frozenset(alleles[0][1::2])]
