"""Tables of dosages, with markers in rows or in columns."""

import re
from array import array
from functools import partial

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_grid import TASSEL_CORNER, Grid
from breedhouse.formats.genotypes.call_rows import (
    ONE_PLOIDY,
    SET_PLOIDY,
    Codes,
    Marker,
    marker_table,
    place_in_name,
    ploidy_of_rows,
    usual_ploidy,
)
from breedhouse.formats.genotypes.letters import complement, is_minus
from breedhouse.formats.genotypes.plink import sample_names
from breedhouse.formats.io import cells
from breedhouse.genotypes.matrix import MISSING, Genotypes, row_blocks
from breedhouse.genotypes.ploidy import MAX_PLOIDY, unit_of

_STEPS_PER_COPY = 50
"""Until the coding is known, a cell is held as steps above −1. From 0 to 1 are this many times the ploidy, so that
thirds and sixths are exact."""
_GAP = (MAX_PLOIDY + 1) * MAX_PLOIDY * _STEPS_PER_COPY + 1
_PLINK_RAW = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_COUNTED_IN_NAME = re.compile(r"(.+)_([ACGT]+|[0-9.])(?:\(/([ACGT]+|[0-9.])\))?")
_GENOTYPE = re.compile(r"[01]([/|][01])+")


def read_dosages(grid: Grid, ploidy: int | None = None) -> tuple[Genotypes, list[str]]:
    """Dosages from 0 to the ploidy, −1 to 1 or 0 to 1. The counted allele stays unknown unless the table names it.

    Calls such as `0/0/1/1` show the ploidy. Otherwise it is `ploidy`, or what the first rows prove, or 2.
    """
    doubts: list[str] = []
    ploidy = usual_ploidy(map(_n_alleles, grid.first_calls)) or ploidy or ploidy_of_rows(grid.top, grid.first, doubts)
    code = partial(_code, ploidy=ploidy)
    grid.require_header(code)
    _refuse_read_counts(grid)
    remedy = f"{SET_PLOIDY}. Write NA for a missing call, or delete a column that holds no calls"
    if any(map(_n_alleles, grid.first_calls)):
        remedy = f"Write NA for a missing call. {ONE_PLOIDY}"
    held = array("H")
    for coded in grid.coded_rows(Codes(code, f"a dosage from 0 to {ploidy} or from −1 to 1", remedy)):
        held.fromlist(coded)
    table = np.frombuffer(held, np.uint16).reshape(len(grid.labels), -1)
    if grid.header[:6] == _PLINK_RAW:
        is_additive = [not name.endswith("_HET") for name in grid.across]  # `--recode AD` adds a column for dominance.
        by_marker = table.T[is_additive]
        samples = sample_names([(family, name) for _, (family, name, *_) in grid.labels])
        markers = [_plink_marker(name) for name in grid.across if not name.endswith("_HET")]
    elif grid.has_markers_in_rows(doubts):
        by_marker = table
        samples = grid.across
        markers = [_with_alleles(marker, about) for marker, about in grid.described()]
    else:
        by_marker = table.T
        samples = grid.down
        markers = grid.markers_across()
    counts = np.sum([np.bincount(table[rows].ravel(), minlength=_GAP + 1) for rows in row_blocks(table)], axis=0)
    meaning = _meaning(counts, ploidy, doubts, is_from_tassel=grid.header[0].lower() == TASSEL_CORNER)
    calls = np.empty(by_marker.shape, np.uint8)
    for rows in row_blocks(calls):
        calls[rows] = meaning[by_marker[rows]]
    return Genotypes(np.array(samples, object), marker_table(markers), calls, ploidy), doubts


def _refuse_read_counts(grid: Grid) -> None:
    for line, row in grid.top:
        for cell in row[grid.first : grid.first + 200]:
            if re.fullmatch(r"[0-9]+\|[0-9]+", cell.strip()) and not _n_alleles(cell.strip()):
                cause = f"it holds read counts, such as {cell.strip()[:40]!r}, and not calls"
                remedy = "Use the calls of the same run instead: from UNEAK, that is HapMap.hmp.txt"
                raise InputError(cause, remedy, f"line {line}")


def _n_alleles(cell: str) -> int:
    """Of a call such as `0/1`; 0 for anything else."""
    return (len(cell) + 1) // 2 if _GENOTYPE.fullmatch(cell) else 0


def _code(cell: str, ploidy: int) -> int | None:
    if cell.lower() in (*cells.MISSING, "-9", "n") or re.fullmatch(r"\.([/|]\.)+", cell):
        return _GAP
    one = _STEPS_PER_COPY * ploidy
    if _n_alleles(cell) == ploidy:
        return (1 + cell.count("1")) * one
    text = cell.replace(",", ".").replace("\u2212", "-")
    if re.fullmatch(cells.NUMBER, text) and -1.005 < float(text) < ploidy + 0.005:
        return min(int((float(text) + 1) * one + 0.5 + 1e-9), (ploidy + 1) * one)
    return None


def _meaning(counts: np.ndarray, ploidy: int, doubts: list[str], *, is_from_tassel: bool) -> np.ndarray:
    """The call for each held value, from how often the table has each."""
    one = _STEPS_PER_COPY * ploidy
    above_one = counts[2 * one + 1 : _GAP].any()
    below_zero = counts[:one].any()
    if above_one and counts[1:one].any():
        raise InputError("it has values below 0 and above 1", f"Export dosages from 0 to {ploidy}, or from −1 to 1")
    steps = np.arange(_GAP + 1.0) - one
    n_shares = counts[one + _STEPS_PER_COPY : 2 * one : _STEPS_PER_COPY].sum()
    has_many_shares = n_shares > 0.02 * counts[:_GAP].sum()
    if above_one:
        if below_zero:
            doubts.append("−1 was read as a missing call.")
    elif below_zero:
        steps = (steps + one) * ploidy / 2
        doubts.append(f"Its calls were read as −1, 0 and 1, for dosages of 0, {ploidy / 2:g} and {ploidy}.")
    elif is_from_tassel or (has_many_shares and n_shares >= 10):
        steps *= ploidy
        done = "doubled" if ploidy == 2 else f"multiplied by {ploidy}"
        doubts.append(f"Its calls run from 0 to 1, with heterozygotes between, so they were {done}.")
    elif has_many_shares or counts.sum() > 1000:
        doubts.append(f"No dosage is above 1. If 1 stands for a homozygote, export the calls from 0 to {ploidy}.")
    is_gap = (steps < 0) | (steps > ploidy * one)
    return np.where(is_gap, MISSING, np.rint(steps * unit_of(ploidy) / one)).astype(np.uint8)


def _plink_marker(header: str) -> Marker:
    """PLINK ends each name with the counted allele, and PLINK 2 may add the other: `S1_100_G(/A)`."""
    found = _COUNTED_IN_NAME.fullmatch(header)
    name, counted, other = found.groups("") if found else (header, "", "")
    return name, *place_in_name(name), other if other.isalpha() else None, counted if counted.isalpha() else None


def _with_alleles(marker: Marker, about: dict[str, str]) -> Marker:
    """In PLINK's .traw, ALT is the allele that is not counted."""
    columns = ("alt", "counted") if "counted" in about else ("ref", "alt")
    ref, alt = (about.get(column, "").upper() for column in columns)
    if not all(re.fullmatch("[ACGT,]+", allele) for allele in (ref, alt)):
        return marker
    if is_minus(about.get("strand", "")):
        return *marker[:3], complement(ref), complement(alt)
    return *marker[:3], ref, alt
