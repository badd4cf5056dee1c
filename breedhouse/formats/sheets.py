"""The one way in for every table: CSV, TSV or a workbook becomes a grid of text with its line numbers."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from breedhouse.errors import InputError
from breedhouse.formats.delimited import Row, delimited_rows, regular_blocks
from breedhouse.formats.workbook import is_workbook, workbook_rows

MAX_BYTES = 2 << 30
MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
HEADER_WITHIN = 50
"""The header must be among this many non-empty rows."""
_BATCH_CELLS = 1 << 20
_UNSEEN = str.maketrans("\u00a0\u2009\u202f", "   ", "\u200b\u200e\u200f\u2060\ufeff")


@dataclass(frozen=True)
class Sheet:
    name: str
    """The worksheet; empty for a text file."""
    cells: pd.DataFrame
    """Text without outer spaces, indexed by line number, with columns numbered from 0. Empty rows are left out."""
    delimiter: str = ""
    header: Sequence[str] = ()
    """Filled in by `below_header`."""

    def place(self, line: int | None = None, column: int | None = None) -> str:
        parts = [f"sheet {self.name!r}"] * bool(self.name)
        parts += [f"{'row' if self.name else 'line'} {line}"] * (line is not None)
        if column is not None:
            parts.append(f"column {self.header[column]!r}" if self.header else f"column {column + 1}")
        return ", ".join(parts)

    def below_header(self, is_header: Callable[[Sequence[str]], bool]) -> "Sheet | None":
        """The rows under the first that `is_header` accepts; title rows above it are dropped."""
        for at, row in enumerate(self.cells.head(HEADER_WITHIN).to_numpy().tolist()):
            if is_header(row):
                return replace(self, cells=self.cells.iloc[at + 1 :], header=row)
        return None

    def require_headers(self) -> None:
        """Only the first column may have values and no header, as R writes row names."""
        for column, header in enumerate(self.header):
            if column > 0 and not header and (filled := self.cells[column] != "").any():
                remedy = "Give the column a header; if a comma split a cell, put the cell in quotes"
                raise InputError(f"column {column + 1} has a value but no header", remedy, self.place(filled.idxmax()))


def read_sheets(path: Path) -> list[Sheet]:
    """Every sheet that has a cell. The format comes from the content."""
    if is_workbook(path):
        by_sheet = groupby(workbook_rows(path), key=lambda found: found[0])
        sheets = [Sheet(name, _grid(row for _, row in rows)) for name, rows in by_sheet]
    elif path.stat().st_size > 1 << 20 and (regular := regular_blocks(path, limit=MAX_BYTES, max_cells=MAX_CELLS)):
        delimiter, rows, blocks = regular
        sheets = [Sheet("", _extended(_grid(rows), blocks), delimiter)]
    else:
        delimiter, rows = delimited_rows(path, limit=MAX_BYTES)
        sheets = [Sheet("", _grid(rows), delimiter)]
    if not (filled := [sheet for sheet in sheets if len(sheet.cells)]):
        raise InputError("it is empty", "Copy it again, or remove it")
    return filled


def stream_rows(path: Path, *, limit: int) -> Iterator[Row]:
    """The rows of one table that is too large to hold as text, such as genotypes. Cells keep their outer spaces."""
    if not is_workbook(path):
        yield from (row for row in delimited_rows(path, limit=limit, spaces=True)[1] if any(map(str.strip, row[1])))
        return
    first, width = None, 0
    for name, (line, cells) in workbook_rows(path):
        if name != (first := first or name):
            raise InputError("it has several sheets", "Save each table of calls as a file", f"sheet {name!r}")
        width = max(width, len(cells))
        yield line, cells + [""] * (width - len(cells))


def _grid(rows: Iterable[Row]) -> pd.DataFrame:
    parts, lines = [], []
    for batch, width in _batches(rows):
        padded = chain.from_iterable(row + [""] * (width - len(row)) for _, row in batch)
        flat = _tidied(pa.array(list(padded), pa.large_string()))
        filled = pc.binary_length(flat).to_numpy().reshape(len(batch), width).any(axis=1)
        by_column = flat.take((np.flatnonzero(filled) * width + np.arange(width)[:, None]).ravel())
        parts.append((by_column, int(filled.sum()), width))
        lines.append(np.array([line for line, _ in batch])[filled])
    if not parts:
        return pd.DataFrame()

    def column(at: int) -> pd.api.extensions.ExtensionArray:
        blank = pa.scalar("", pa.large_string())
        pieces = [cells.slice(at * n, n) if at < width else pa.repeat(blank, n) for cells, n, width in parts]
        return pd.array(pa.chunked_array(pieces), dtype="str")

    return pd.DataFrame({at: column(at) for at in range(parts[-1][2])}, index=np.concatenate(lines), copy=False)


def _extended(grid: pd.DataFrame, blocks: list[pa.Table]) -> pd.DataFrame:
    """A grid with the rows of `regular_blocks` below it. The blocks are used up, to free their memory."""
    parts = [grid]
    while blocks:
        *columns, lines = (column.combine_chunks() for column in blocks.pop(0).columns)
        columns = [_tidied(column) for column in columns]
        filled = np.any([pc.binary_length(column).to_numpy() for column in columns], axis=0)
        columns += [pa.repeat(pa.scalar("", pa.large_string()), len(lines))] * (grid.shape[1] - len(columns))
        part = pd.DataFrame({at: pd.array(cells, dtype="str") for at, cells in enumerate(columns)}, lines.to_numpy())
        parts.append(part if filled.all() else part[filled])
    return pd.concat(parts)


def _tidied(cells: pa.Array) -> pa.Array:
    """Without outer spaces, and with one way of writing each accent and each space."""
    if len(odd := np.flatnonzero(~pc.string_is_ascii(cells).to_numpy(zero_copy_only=False))):
        spellings = cells.take(odd).dictionary_encode()
        tidy = [unicodedata.normalize("NFC", text).translate(_UNSEEN) for text in spellings.dictionary.to_pylist()]
        order = np.arange(len(cells))
        order[odd] = len(cells) + spellings.indices.to_numpy()
        cells = pa.concat_arrays([cells, pa.array(tidy, cells.type)]).take(order)
    return pc.utf8_trim_whitespace(cells)


def _batches(rows: Iterable[Row]) -> Iterator[tuple[list[Row], int]]:
    """Rows, and the width of the widest so far."""
    batch: list[Row] = []
    width = 0
    for count, (line, cells) in enumerate(rows, 1):
        if len(cells) > width:
            while not cells[-1] and len(cells) > max(width, 1000):
                cells.pop()
            if batch and len(cells) * len(batch) > _BATCH_CELLS:
                yield batch, width
                batch = []
            width = len(cells)
        if width > MAX_COLUMNS or count * width > MAX_CELLS:
            cause = f"it has more than the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
            raise InputError(cause, "Split it, or delete stray cells far from the table", f"line {line}")
        batch.append((line, cells))
        if len(batch) * width >= _BATCH_CELLS:
            yield batch, width
            batch = []
    if batch:
        yield batch, width
