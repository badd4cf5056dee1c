"""Text tables: which separator they use, and their rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv as arrow_csv

from breedhouse.errors import InputError
from breedhouse.formats.io.text_file import MAX_LINE_BYTES, TextFile

Row = tuple[int, list[str]]
"""A line number and its cells."""
_R_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+ ?\r?\n')
_BETWEEN_QUOTED = '","'


def text_rows(text: TextFile, *, spaces: bool = False) -> tuple[str, Iterator[Row]]:
    """The separator, and the rows that have a cell. With `spaces`, those may separate cells if nothing else does."""
    pieces = iter(text)
    first = next(pieces, "")
    delimiter = _delimiter(first) or (" " if spaces or _is_spaced(first) else ",")
    return delimiter, _rows(chain([first], pieces), delimiter)


def regular_blocks(text: TextFile, *, max_cells: int) -> tuple[str, Iterator[Row], list[pa.Table]] | None:
    """A large table several times faster: its separator, its first rows, and the rest as text parsed by Arrow.

    None if the file is small or too large, or if any line after the first piece is not one plain row of the same width.
    """
    pieces = iter(text)
    first = next(pieces, "")
    blocks = []
    if len(first) < 1 << 20 or not (delimiter := _delimiter(first)) or first.count("\r") != first.count("\r\n"):
        return None
    try:
        rows = list(_rows(iter([first]), delimiter))
        names = [str(at) for at in range(len(rows[-1][1]))]
        reading = arrow_csv.ReadOptions(column_names=names, block_size=MAX_LINE_BYTES, use_threads=False)
        parsing = arrow_csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False)
        as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False)
        line = first.count("\n") + 1
        for piece in pieces if len(names) <= 500 else ():
            block = arrow_csv.read_csv(pa.py_buffer(piece.encode()), reading, parsing, as_text)
            if (
                len(block) != piece.count("\n") + (piece[-1] != "\n")
                or f'{delimiter} "' in piece
                or piece.count('"') % 2
            ):
                return None
            blocks.append(block.append_column("line", pa.array(range(line, line + len(block)))))
            line += len(block)
            if line * len(names) > max_cells:
                return None
    except (InputError, pa.ArrowInvalid, IndexError):
        return None
    return (delimiter, iter(rows), blocks) if blocks else None


def _delimiter(sample: str) -> str | None:
    """The separator that gives the most rows one and the same number of cells."""
    if _R_HEADER.match(sample):
        return " "
    lines = _first_lines(sample)

    def agreement(delimiter: str) -> tuple[int, bool]:
        widths: Counter[int] = Counter()
        try:
            widths.update(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1 and any(row))
        except csv.Error:
            return 0, False
        # Commas are also decimal marks, so they lose a tie. Bars are also in trait headers and DArT's marker names.
        return max(widths.values(), default=0), delimiter in "\t;"

    scores = {delimiter: agreement(delimiter) for delimiter in "\t;,|" if any(delimiter in line for line in lines)}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best][0] else None


def _first_lines(sample: str) -> list[str]:
    return list(islice(filter(str.strip, io.StringIO(sample[: 1 << 22], newline="")), 200))


def _is_spaced(sample: str) -> bool:
    """Whether spaces make a table of three columns or more. With fewer, they may be those of a list of names."""
    header, *widths = [len(line.split()) for line in _first_lines(sample)] or [0]
    return header >= 3 and set(widths) in ({header}, {header + 1})


def _with_quotes_doubled(lines: list[str], width: int) -> Iterator[str]:
    """Breedbase puts every cell in quotation marks and does not double those within, as in `roots 6" deep`."""
    for line, following in zip(lines, [*lines[1:], '"'], strict=False):
        bare = line.rstrip("\r\n")
        is_whole_row = bare[:1] == bare[-1:] == following[0] == '"' and bare.count(_BETWEEN_QUOTED) == width - 1
        if is_whole_row and bare.count('"') > 2 * width:
            cells = bare[1:-1].split(_BETWEEN_QUOTED)
            cells = [cell.replace('"', '""') if '"' in cell.replace('""', "") else cell for cell in cells]
            yield f'"{_BETWEEN_QUOTED.join(cells)}"{line[len(bare) :]}'
        else:
            yield line


def _quoted_width(sample: str) -> int:
    """The cells of the widest early line in which each is quoted; 0 if there is none."""
    lines = [line.strip() for line in _first_lines(sample)[:5]]
    widths = [line.count(_BETWEEN_QUOTED) + 1 for line in lines]
    return max((n for line, n in zip(lines, widths, strict=True) if n > 2 and line.count('"') == 2 * n), default=0)


def _rows(pieces: Iterator[str], delimiter: str) -> Iterator[Row]:
    ends_line = True
    quoted_width = None

    def lines(piece: str) -> Iterator[str]:
        nonlocal ends_line, quoted_width
        ends_line = piece.endswith(("\n", "\r"))
        if quoted_width is None:
            quoted_width = _quoted_width(piece) if delimiter == "," else 0
        found = io.StringIO(piece, newline="")
        return _with_quotes_doubled(list(found), quoted_width) if quoted_width else found

    reader = csv.reader(
        chain.from_iterable(map(lines, pieces)), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line, width, alike = 1, 0, 0
    try:
        for row in reader:
            if any(row):
                if not ends_line and alike > 2 and 1 < len(row) < width and row[0]:
                    cause = f"the file ends in the middle of a row, after {len(row)} of {width} cells"
                    raise InputError(
                        cause, "Copy it again. If it is complete, add a line break at its end", f"line {line}"
                    )
                width, alike = len(row), alike + 1 if len(row) == width else 1
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Close the quotation mark that opens here, or double it"
        raise InputError(f"a cell is malformed ({error})", remedy, f"line {line}") from error
