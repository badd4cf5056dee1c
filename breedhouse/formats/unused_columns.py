"""Settings that name a column which no file has. Such a setting does nothing, so it is as a rule misspelt."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from breedhouse.errors import InputError
from breedhouse.formats.io.headers import header_key
from breedhouse.formats.io.sheets import HEADER_WITHIN, MAX_BYTES, read_sheets, stream_rows
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.io.workbook import is_workbook
from breedhouse.traits.headers import split_id
from breedhouse.trials.options import InstituteOptions


@dataclass(frozen=True)
class UnusedColumn:
    keys: tuple[str, ...]
    """Of the setting."""
    headers: tuple[str, ...]
    """Its value."""
    column: str
    nearest: str | None
    """The most similar header in the files."""

    @property
    def corrected(self) -> list[str] | None:
        return [self.nearest if own == self.column else own for own in self.headers] if self.nearest else None

    @property
    def message(self) -> str:
        remedy = f"Did you mean {self.nearest!r}?" if self.nearest else "Correct it, or remove it."
        return f"`{'.'.join(self.keys)}` names the column {self.column!r}, which no file has. {remedy}"


def unused_columns(institute: str, options: InstituteOptions, tables: Iterable[Path]) -> list[UnusedColumn]:
    """Of `[institutes.<name>.columns]`, against that institute's trial sheets, germplasm tables and scans."""
    settings = {("institutes", institute, "columns", role): own for role, own in options.columns if own}
    return _unused(settings, _top_cells(tables, options.encoding)) if settings else []


def unused_trait_columns(
    columns: Mapping[str, Sequence[str]], headers: Iterable[str], spectra: Iterable[Path] = ()
) -> list[UnusedColumn]:
    """Of each trait's `columns`, against the headers that were read as traits, and those of tables of scans.

    A trait may list spare headers and ids for files to come. So a header counts only if a file has one that is nearly
    the same, or if the trait has no column at all.
    """
    if not (settings := {("traits", trait, "columns"): own for trait, own in columns.items() if own}):
        return []
    parts = {header: split_id(header) for header in chain(headers, _top_cells(spectra, WINDOWS))}
    cells = [own for header, (words, found) in parts.items() for own in (header, words.strip(" |.\t"), found) if own]
    known = set(map(header_key, cells))
    return [
        unused
        for unused in _unused(settings, cells)
        if not split_id(unused.column)[1]
        and (unused.nearest or known.isdisjoint(map(header_key, [unused.keys[1], *unused.headers])))
    ]


def _unused(settings: Mapping[Any, Sequence[str]], cells: Iterable[str]) -> list[UnusedColumn]:
    by_key = {header_key(cell): cell for cell in cells if cell}
    found = []
    for keys, headers in settings.items() if by_key else ():
        others = by_key.keys() - set(map(header_key, headers))
        for header in headers:
            if header_key(header) not in by_key:
                nearest = difflib.get_close_matches(header_key(header), others, 1, 0.8)
                found.append(UnusedColumn(keys, tuple(headers), header, by_key[nearest[0]] if nearest else None))
    return found


def _top_cells(tables: Iterable[Path], encoding: str) -> Iterator[str]:
    """Of the rows in which a header may stand. A refused file has a message of its own."""
    for path in tables:
        with suppress(InputError, OSError):
            if is_workbook(path):
                for sheet in read_sheets(path):
                    yield from sheet.cells.head(HEADER_WITHIN).to_numpy().ravel()
            else:
                for _, cells in islice(stream_rows(path, limit=MAX_BYTES, encoding=encoding), HEADER_WITHIN):
                    yield from map(str.strip, cells)
