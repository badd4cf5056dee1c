"""A text file of any encoding, read in pieces of whole lines."""

import codecs
from collections.abc import Iterator
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.io.streams import chunks
from breedhouse.formats.io.text import WINDOWS, encoding_of, is_plain

MAX_LINE_BYTES = 1 << 26
MAX_LINES = 10_000_000
_PIECE_BYTES = 1 << 22


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same content, cut only after a newline. The last piece lacks one if the file does."""
    rest = b""
    for piece in pieces:
        cut = piece.rfind(b"\n") + 1
        if cut:
            yield b"".join([rest, memoryview(piece)[:cut]])
        rest = piece[cut:] if cut else rest + piece
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB", "Check that this is the right file")
    if rest:
        yield rest


class TextFile:
    """A text file in pieces of whole lines. `legacy` is its encoding if it is not Unicode."""

    def __init__(self, path: Path, *, limit: int, legacy: str = WINDOWS) -> None:
        self.path = path
        self._limit = limit
        self.legacy = legacy
        self.is_unicode = True
        """As far as it has been read."""
        self.start = ""
        """The first piece."""

    def __iter__(self) -> Iterator[str]:
        for number, piece in enumerate(self.in_utf8()):
            text = piece.decode()
            if number == 0:
                self.start = text
            yield text

    def in_utf8(self) -> Iterator[bytes]:
        """Old Macintosh line ends become newlines."""
        pieces = self._recoded()
        first = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
        line_end = b"\r" if b"\n" not in first and b"\r" in first else b"\n"
        # Counting is a hundred times faster than parsing, so a file that may have too many lines is counted first.
        line_bytes = len(first) / (first.count(line_end) + 1)
        if len(first) > _PIECE_BYTES // 4 and (line_bytes < 256 or self.path.stat().st_size > line_bytes * MAX_LINES):
            for count in accumulate(piece.count(line_end) for piece in self._pieces()):
                _check_lines(count)
        lines = 0
        for piece in _whole_lines(
            part.replace(line_end, b"\n") if line_end == b"\r" else part for part in chain([first], pieces)
        ):
            lines += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
            _check_lines(lines)
            yield piece

    def _recoded(self) -> Iterator[bytes]:
        """The encoding is chosen once, from every piece of the file that is not plain ASCII."""
        pieces = self._pieces()
        for piece in pieces:
            if is_plain(piece):
                yield piece
                continue
            encoding = encoding_of(b"".join(other for other in self._pieces() if not is_plain(other)), self.legacy)
            self.is_unicode = encoding.startswith("utf")
            yield from (text.encode() for text in codecs.iterdecode(chain([piece], pieces), encoding))

    def _pieces(self) -> Iterator[bytes]:
        return chunks(self.path, limit=self._limit, size=_PIECE_BYTES)


def _check_lines(count: int) -> None:
    if count > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines", "Split it into several files")
