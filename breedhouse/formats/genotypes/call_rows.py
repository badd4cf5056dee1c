"""What the readers of genotype tables share: turning cells into calls, a row at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.delimited import Row
from breedhouse.formats.io.text import plain_digits
from breedhouse.genotypes.matrix import MARKER_COLUMNS, MARKER_TYPES, Genotypes, chromosome_name
from breedhouse.genotypes.ploidy import MAX_PLOIDY, ploidy_name

Marker = tuple[str, str | None, int | None, str | None, str | None]
"""The values of `MARKER_COLUMNS`."""
MAX_BYTES = 200 << 30
MAX_CALLS = 6_000_000_000
SETTING = "`ploidy` under [institutes.<name>]"
SET_PLOIDY = f"For a polyploid, set {SETTING}, such as `ploidy = 4`"
ONE_PLOIDY = "A file has one ploidy: put the samples of each ploidy in a separate institute folder"
CUT_SHORT = "The file may be cut short: copy or export it again"
SHOWING_ROWS = 50
"""A file's ploidy is judged from this many first rows."""
_REMEMBERED = 100_000
_PLACE = re.compile(
    r"(?:(?i:S|(?:S[TL][0-9.]+)?ch|chr|chromosome)?([0-9]{1,2}(?i:[ABD])?)|(?:BARC_[0-9.]+_)?([A-Z][a-z][0-9]{2}))"
    r"[_:]0*([1-9][0-9]{0,11})(?:[_:][ACGTacgt]+){0,2}"
)
MIN_CALLS_FOR_PLOIDY = 200


class Codes(dict[str, int]):
    """A code for each spelling of a call. Each spelling is worked out once; `meaning` gives None for a bad one."""

    def __init__(self, meaning: Callable[[str], int | None], expected: str, remedy: str) -> None:
        self.meaning, self.expected, self.remedy = meaning, expected, remedy

    def __missing__(self, cell: str) -> int:
        if (code := self.meaning(plain_digits(cell).strip())) is None:
            raise KeyError(cell)
        if len(self) < _REMEMBERED:
            self[cell] = code
        return code

    def of(self, row: Row, header: Sequence[str], first: int) -> list[int]:
        """The codes of a row's cells from column `first` on."""
        line, cells = row
        if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
            cause = f"the line has {len(cells):,} cells and the header has {len(header):,}"
            raise InputError(cause, CUT_SHORT, f"line {line}")
        try:
            return list(map(self.__getitem__, cells[first : len(header)]))
        except KeyError as error:
            place = f"line {line}, column {header[cells.index(error.args[0], first)]!r}"
            raise InputError(f"{error.args[0][:40]!r} is not {self.expected}", self.remedy, place) from None


def column_names(row: Row, first: int) -> list[str]:
    """A header without its empty tail. Every column from `first` on must have a name."""
    line, cells = row
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    if len(header) <= first or not all(header[first:]):
        raise InputError("the header lacks the name of a column of calls", "Name every column", f"line {line}")
    return header


def usual_ploidy(n_alleles: Iterable[int]) -> int | None:
    """From the number of alleles in each of some calls. None if no call shows a ploidy."""
    counts = Counter(count for count in n_alleles if 2 <= count <= MAX_PLOIDY)
    return max(counts, key=counts.__getitem__, default=None)


def ploidy_of_rows(rows: Sequence[Row], first: int, doubts: list[str]) -> int:
    """As `ploidy_of_dosages`, from a table's first rows. Their calls start in the column `first`."""
    cells = np.array(list(zip_longest(*(row[first : first + 500] for _, row in rows), fillvalue="")), object, ndmin=2).T
    ploidy = ploidy_of_dosages(pd.to_numeric(cells.ravel(), errors="coerce").astype(float).reshape(cells.shape))
    if ploidy > 2:
        doubts.append(f"Its dosages run from 0 to {ploidy}, so it was read as {ploidy_name(ploidy)}.")
    return ploidy


def ploidy_of_dosages(dosages: np.ndarray) -> int:
    """The even ploidy that some rows of dosages prove, or else 2.

    Every dosage up to it must be common, and several must stand side by side in a row. That rules out a diploid's code
    for a missing call, such as 3 or 9, read counts, and the bases written as 1 to 4.
    """
    dosages = dosages.round()
    called = dosages[(dosages >= 0) & (dosages < np.inf)]
    if len(called) < MIN_CALLS_FOR_PLOIDY or (ploidy := int(called.max())) not in range(4, MAX_PLOIDY + 1, 2):
        return 2
    are_common = np.bincount(called.astype(int)).min() >= 0.005 * len(called)
    n_classes = sum((dosages == dosage).any(axis=1) for dosage in range(1, ploidy + 1))
    return ploidy if are_common and np.mean(n_classes > 2) > 0.2 else 2


def check_size(n_calls: int) -> None:
    if n_calls > MAX_CALLS:
        raise InputError(f"it has more than the limit of {MAX_CALLS:,} calls", "Export it with fewer markers")


def place_in_name(name: str) -> tuple[str | None, int | None]:
    """The chromosome and position in a name such as `S1_84637`, `1_84637_G_A` or `Gm01_3321482_T_C`."""
    found = _PLACE.fullmatch(name)
    chrom = chromosome_name(found[1] or found[2]) if found else None
    return (chrom, int(found[3])) if found and chrom else (None, None)


def located(chrom: str, pos: str, line: int) -> tuple[str | None, int | None]:
    """A chromosome and a position. Zero and the like mean unknown."""
    digits = pos.strip().removesuffix(".0")
    if digits.lower() in ("", ".", "-", "na", "-1", "-9"):
        digits = "0"
    if not (digits.isascii() and digits.isdigit() and len(digits) < 16):
        remedy = "Export the file again, with positions written in full"
        raise InputError(f"the position {pos[:40]!r} is not a whole number", remedy, f"line {line}")
    place = chromosome_name(chrom)
    return place, int(digits) if place and int(digits) else None


def marker_table(markers: Sequence[Marker]) -> pd.DataFrame:
    if not markers:
        raise InputError("it has a header and no markers", "Export the file again")
    return pd.DataFrame(markers, columns=list(MARKER_COLUMNS), dtype=object).astype(MARKER_TYPES)


def assembled(samples: Sequence[str], markers: Sequence[Marker], calls: bytearray, ploidy: int = 2) -> Genotypes:
    """`calls` holds one marker after another."""
    table = marker_table(markers)
    matrix = np.frombuffer(calls, np.uint8).reshape(len(table), -1)
    return Genotypes(np.array(samples, object), table, matrix, ploidy)
