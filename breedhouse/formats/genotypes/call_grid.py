"""The layout of a plain table of calls: its header, the columns that come before the calls, and which way it lies."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import Codes, Marker, check_size, column_names, located, place_in_name
from breedhouse.formats.io.delimited import Row
from breedhouse.formats.io.headers import USUAL, header_key, keys_of, usual_columns
from breedhouse.formats.io.sheets import HEADER_WITHIN

TASSEL_CORNER = "<marker>"
"""TASSEL's first cell. It names the header, not the column below it."""
_MARKER_NAMES = "marker markers marker_name marker_id snp snps snp_id snp_name rs rs_id locus marcador marqueur"
_CLONE_NAMES = (
    f"designation {USUAL['clone']} sample_name sample_id sample samples subject_id dna_assay individual iid line gid"
)
_ABOUT_MARKER = {
    "chrom": "chrom chr chromosome",
    "pos": "pos position bp",
    "ref": "ref",
    "alt": "alt",
    "alleles": "alleles",
    "strand": "strand",
    "cm": "cm",
    "counted": "counted",
}
_OF_MARKERS = keys_of(" ".join([_MARKER_NAMES, *_ABOUT_MARKER.values(), "maf call_rate"]))
_OF_SAMPLES = keys_of(
    f"{_CLONE_NAMES} plate plate_id plate_name master_plate well well_id master_well fid pat mat sex phenotype"
)
_NOTES = keys_of("notes note comments comment remarks")
_MAY_COME_LAST = _NOTES | keys_of("subject_id sample_id sample_name")
_LIKE_A_MARKER = re.compile(r"(?i)(S|chr\D*)[0-9]{1,2}[ABD]?[_:][0-9]+.*|.*_[ACGT]_[ACGT]|(snp|rs|marker|AX-).*")
_LIKE_A_PLACE = re.compile(r"(?i)(S|scaffold_?|contig_?)[0-9]+[_:][0-9]+|[0-9]{1,2}[_:][0-9]{4,}")
"""Clones can be named like this too, so the first cell counts for more."""


@dataclass
class Grid:
    header: list[str]
    first: int
    """The first column of calls."""
    name_column: int
    about: dict[str, int]
    """The columns that describe a marker. A table that has any has its markers in rows."""
    top: list[Row]
    """The first rows below the header."""
    rest: Iterator[Row]
    line: int
    lacks_corner: bool
    labels: list[Row] = field(default_factory=list)
    """Of each row that has been read, the cells before the calls."""

    @property
    def across(self) -> list[str]:
        return self.header[self.first :]

    @property
    def down(self) -> list[str]:
        return [cells[self.name_column] for _, cells in self.labels]

    @property
    def first_calls(self) -> list[str]:
        """A corner of the table, to tell how its calls are written."""
        return [cell.strip() for _, row in self.top for cell in row[self.first : self.first + 200]]

    def require_header(self, meaning: Callable[[str], int | None]) -> None:
        """Refuses a table whose first row is calls. `meaning` gives None for a cell that is not a call."""
        if len(set(self.across)) < len(self.across) and all(meaning(cell) is not None for cell in self.across):
            raise InputError("it has no header of names", "Export it with its names", f"line {self.line}")

    def markers_across(self) -> list[Marker]:
        """Each column as a marker without alleles."""
        return [(name, *place_in_name(name), None, None) for name in self.across]

    def coded_rows(self, codes: Codes) -> Iterator[list[int]]:
        """Reads the rows, once."""
        for line, cells in chain(self.top, self.rest):
            coded = codes.of((line, cells), self.header, self.first)
            label = [cell.strip() for cell in cells[: self.first]]
            if not label[self.name_column]:
                raise InputError("the row has no name", "Name its marker or clone, or delete it", f"line {line}")
            self.labels.append((line, label))
            check_size(len(self.labels) * len(coded))
            yield coded
        if not self.labels:
            raise InputError("it has a header and no rows", "Export the file again")

    def described(self) -> Iterator[tuple[Marker, dict[str, str]]]:
        """Each row as a marker without alleles, and its cells in the columns of `about`."""
        for line, cells in self.labels:
            name = cells[self.name_column]
            about = {role: cells[column] for role, column in self.about.items()}
            place = located(about["chrom"], about.get("pos", ""), line) if "chrom" in about else place_in_name(name)
            yield (name, *place, None, None), about

    def has_markers_in_rows(self, doubts: list[str]) -> bool:
        """From the names, the first cell or the shape, in that order."""
        corner = self.header[self.name_column]
        if self.about or corner.lower() == TASSEL_CORNER:
            return bool(self.about)
        if (by_name := self._named_down(_LIKE_A_MARKER)) is not None:
            return by_name
        if header_key(corner) in keys_of(f"{_MARKER_NAMES} {_CLONE_NAMES}"):
            return header_key(corner) in keys_of(_MARKER_NAMES)
        if (by_name := self._named_down(_LIKE_A_PLACE)) is not None:
            return by_name
        where = "in a new cell at the start of the header" if self.lacks_corner else "in its first cell"
        remedy = f"Write what the rows are, `marker` or `clone`, {where}"
        shorter, longer = sorted([len(self.labels), len(self.across)])
        if longer < 3 * shorter:
            raise InputError("it is unclear whether its rows are markers or clones", remedy, "the header")
        in_rows = len(self.labels) == longer
        taken = f"Its {'rows' if in_rows else 'columns'} were read as markers, as there are more of them."
        doubts.append(f"{taken} {remedy}.")
        return in_rows

    def _named_down(self, pattern: re.Pattern[str]) -> bool | None:
        """Whether it is the rows' names that fit; None if both or neither do."""
        down, across = (
            np.mean([bool(pattern.fullmatch(name)) for name in names[:200]]) > 0.5 for names in (self.down, self.across)
        )
        return None if down == across else bool(down)


def find_grid(rows: Iterator[Row]) -> Grid:
    """The header is the first row that is about as full as any."""
    start = list(islice(rows, HEADER_WITHIN))
    filled = [sum(map(bool, row)) for _, row in start]
    if max(filled) < 2:
        raise InputError("it is not VCF, HapMap, DArT, PLINK or a table of calls", "Check that it holds genotypes")
    at = next(at for at, count in enumerate(filled) if count >= max(filled) - 1 and len(start[at][1]) > 1)
    line, header = start[at]
    below = start[at + 1 :]
    # R writes no header over its row names.
    lacks_corner = bool(below and header[-1]) and all(len(row) == len(header) + 1 and row[-1] for _, row in below)
    if lacks_corner:
        header = ["", *header]
    if header_key(header[-1]) in _MAY_COME_LAST:
        at = int(header_key(header[-1]) in _NOTES)
        move = partial(_last_cell_moved, width=len(header), to=at)
        (_, header), below, rows = move((line, header)), list(map(move, below)), map(move, rows)
    descriptions = _OF_MARKERS if header_key(header[0]) in _OF_MARKERS else _OF_MARKERS | _OF_SAMPLES
    first = 1
    while first < len(header) - 1 and header_key(header[first]) in descriptions | _NOTES:
        first += 1
    about = usual_columns(["", *header[1:first]], _ABOUT_MARKER)
    names = usual_columns(header[:first], {"marker": _MARKER_NAMES, "clone": _CLONE_NAMES})
    if header_key(header[0]) in keys_of(_ABOUT_MARKER["chrom"]) and "marker" in names:
        about["chrom"] = 0
    name_column = names.get("marker", 0) if about else names.get("clone", names.get("marker", 0))
    return Grid(column_names((line, header), first), first, name_column, about, below, rows, line, lacks_corner)


def _last_cell_moved(row: Row, *, width: int, to: int) -> Row:
    """A row of another width is not changed, and is refused later."""
    line, cells = row
    return (line, [*cells[:to], cells[-1], *cells[to:-1]]) if len(cells) == width else row
