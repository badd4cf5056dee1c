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
from breedhouse.formats.io.delimited import Row, regular_blocks, text_rows
from breedhouse.formats.io.text import WINDOWS, plain_digits
from breedhouse.formats.io.text_file import TextFile
from breedhouse.formats.io.workbook import is_workbook, workbook_rows
from breedhouse.wording import first_few

MAX_BYTES = 2 << 30
MAX_COLUMNS = 20_000
MAX_CELLS = 300_000_000
HEADER_WITHIN = 50
"""The header must be among this many non-empty rows."""
HEADER_LINES = f"the first {HEADER_WITHIN} lines"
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
    doubts: Sequence[str] = ()
    """On a file's first sheet: what a reader should say of the whole file, such as that a sheet is hidden."""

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
                remedy = (
                    "If the other headers are above the right columns, give this column a header. "
                    "If the first column holds row names, start the header with an empty cell. "
                    "If a comma split a cell, put the cell in quotes"
                )
                raise InputError(f"column {column + 1} has a value but no header", remedy, self.place(filled.idxmax()))


def read_sheets(path: Path, encoding: str = WINDOWS) -> list[Sheet]:
    """Every visible sheet that has a cell. The format comes from the content; `encoding` serves for old text."""
    doubts: list[str] = []
    if is_workbook(path):
        by_sheet = groupby(workbook_rows(path, doubts), key=lambda found: found[0])
        sheets = [Sheet(name, _grid(row for _, row in rows)) for name, rows in by_sheet]
    else:
        sheets = [_text_sheet(TextFile(path, limit=MAX_BYTES, legacy=encoding), doubts)]
    if not (filled := [sheet for sheet in sheets if len(sheet.cells)]):
        raise InputError("it is empty", " ".join(doubts).removesuffix(".") or "Copy it again, or remove it")
    return [replace(filled[0], doubts=doubts), *filled[1:]]


def _text_sheet(text: TextFile, doubts: list[str]) -> Sheet:
    regular = regular_blocks(text, max_cells=MAX_CELLS) if text.path.stat().st_size > 1 << 20 else None
    delimiter, rows, blocks = regular or (*text_rows(text), [])
    widths: list[int] = []
    cells = _grid(_noting_widths(rows, widths))
    if blocks:
        cells = _extended(cells, blocks)
    if not text.is_unicode:
        odd = chain.from_iterable(own[own.str.contains(r"[^\x00-\x7f]")].unique() for _, own in cells.items())
        doubts.append(encoding_doubt(text.legacy, odd))
    if _has_row_names(cells, widths, delimiter, text.start):
        cells.iloc[0] = ["", *cells.iloc[0, :-1]]
        doubts.append("The header is one cell shorter than every row, so the first column is read as R's row names.")
    return Sheet("", cells, delimiter)


def encoding_doubt(encoding: str, odd: Iterable[str]) -> str:
    return (
        f"It is not Unicode and was read as {encoding}, which gives {first_few(dict.fromkeys(odd))}. "
        "If that looks wrong, set `encoding` under [institutes.<name>]."
    )


def _noting_widths(rows: Iterable[Row], widths: list[int]) -> Iterator[Row]:
    for row in rows:
        widths.append(len(row[1]))
        yield row


def _has_row_names(cells: pd.DataFrame, widths: list[int], delimiter: str, start: str) -> bool:
    """R's `write.table` gives them no header. A decimal comma also adds a cell, so with commas R's quotes must show."""
    if len(cells) < 2 or widths[0] < 2 or set(widths[1:]) != {widths[0] + 1}:
        return False
    names, last = cells.iloc[1:, 0], cells.iloc[1:, -1]
    is_quoted = all(line.startswith('"') for line in start.split("\n", 2)[:2])
    is_plain = names.is_unique and (names != "").all() and (last != "").any()
    return bool(is_plain and (delimiter != "," or is_quoted))


def stream_rows(path: Path, *, limit: int, encoding: str = WINDOWS, doubts: list[str] | None = None) -> Iterator[Row]:
    """The rows of one table that is too large to hold as text, such as genotypes. Cells keep their outer spaces."""
    if not is_workbook(path):
        _, rows = text_rows(TextFile(path, limit=limit, legacy=encoding), spaces=True)
        yield from (row for row in rows if any(map(str.strip, row[1])))
        return
    first, width = None, 0
    for name, (line, cells) in workbook_rows(path, doubts):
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
    """Without outer spaces, and with one way of writing each accent, space and number."""
    if len(odd := np.flatnonzero(~pc.string_is_ascii(cells).to_numpy(zero_copy_only=False))):
        spellings = cells.take(odd).dictionary_encode()
        tidy = [
            plain_digits(unicodedata.normalize("NFC", text).translate(_UNSEEN))
            for text in spellings.dictionary.to_pylist()
        ]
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
