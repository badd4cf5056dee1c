"""Genetic maps: a table with a marker, its linkage group and its position in centimorgans."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.cells import decimal_mark, numbers, present
from breedhouse.formats.fasta import is_fasta
from breedhouse.formats.headers import header_key, usual_columns
from breedhouse.formats.sheets import Sheet, read_sheets

MAP_HEADERS = {
    "marker": "marker markername markerid snp snpid snpname locus rs id name",
    "linkage_group": "linkagegroup lg group chrom chr chromosome",
    "cm": "cm positioncm poscm cmposition distancecm geneticposition geneticpositioncm mapposition centimorgans",
}
MAX_CM = 10_000
MAX_BYTES = 1 << 28
"""A larger file is taken for something else, unread."""
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".map", ".xlsx", ".xls", ".ods"}
_TAG = r"[ACGTRYSWKMBDHVN/\[\]]{20,}"


def read_genetic_map(path: Path) -> tuple[pd.DataFrame, int, list[str]] | None:
    """The places (marker, linkage_group, cm), the rows read and any doubts; None if the file is something else."""
    if is_fasta(path) or path.stat().st_size > MAX_BYTES:
        return None
    try:
        sheets = [sheet for whole in read_sheets(path) if (sheet := whole.below_header(_is_header))]
    except InputError:
        if _TABLE_SUFFIXES.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:]):
            return None  # Such as the index of a genome.
        raise
    if not sheets or any(_has_tags(sheet) for sheet in sheets):
        return None
    listed = pd.concat([_places(sheet) for sheet in sheets], ignore_index=True)
    placed = listed.dropna()
    distinct = placed.drop_duplicates()
    twice = distinct.duplicated("marker", keep=False)
    if distinct[~twice].empty:
        raise InputError("it gives no marker one place", "Give each marker one linkage group and one position")
    doubts = []
    if len(placed) < len(listed):
        doubts.append(f"Rows left out for want of a marker, linkage group or position: {len(listed) - len(placed):,}.")
    if len(names := distinct.loc[twice, "marker"].unique()):
        doubts.append(f"Markers left out because they have several places: {len(names):,}, such as {names[0]!r}.")
    return distinct[~twice], len(listed), doubts


def _columns(header: Sequence[str]) -> dict[str, int]:
    # Beside a chromosome, a bare position is more likely in base pairs.
    has_groups = not {"linkagegroup", "lg"}.isdisjoint(map(header_key, header))
    return usual_columns(header, MAP_HEADERS | {"cm": MAP_HEADERS["cm"] + " position pos" * has_groups})


def _is_header(row: Sequence[str]) -> bool:
    columns = _columns(row)
    return "cm" in columns and len(columns) > 1


def _has_tags(sheet: Sheet) -> bool:
    return any(cells.str.fullmatch(_TAG, case=False).any() for _, cells in sheet.cells.head(1000).items())


def _places(sheet: Sheet) -> pd.DataFrame:
    columns = _columns(sheet.header)
    for role in sorted(MAP_HEADERS.keys() - columns.keys()):
        place = ", ".join(filter(None, [sheet.place(), "the header"]))
        raise InputError(f"it has positions in cM but no column `{role}`", f"Head that column `{role}`", place)
    cells = sheet.cells[sheet.cells[columns["cm"]] != sheet.header[columns["cm"]]]  # Joined files repeat the header.
    marker, group, written = (present(cells[columns[role]]) for role in MAP_HEADERS)
    cm = numbers(written.fillna(""), decimal_mark(sheet, [columns["cm"]]))
    for line in written.index[written.notna() & ~(np.abs(cm) <= MAX_CM)]:
        cause = f"{written[line]!r} is not a position in centimorgans"
        raise InputError(cause, f"Write a number up to {MAX_CM:,}, or leave it empty", sheet.place(line, columns["cm"]))
    return pd.DataFrame({"marker": marker, "linkage_group": group, "cm": cm})
