"""Opens a file, compressed or not, within a size limit."""

import codecs
import io
import zlib
from collections.abc import Iterator
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from breedhouse.errors import InputError
from breedhouse.formats.io.text import WINDOWS, encoding_of, is_plain

CHUNK_BYTES = 1 << 24
MAX_LINE_BYTES = 1 << 26
MAX_LINES = 10_000_000
MAX_RATIO = 400
"""Real genotypes shrink up to about a hundredfold. Past `MAX_SWOLLEN_BYTES`, what shrank more is refused."""
MAX_SWOLLEN_BYTES = 1 << 27
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
"""The empty block with which bgzip ends a file (SAM specification, section 4.1.2)."""
_PIECE_BYTES = 1 << 22
_OTHER_PACKERS = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
    b"(\xb5/\xfd": "zstd",
}


class _SmallReads(io.FileIO):
    """Gives the decompressor little at a time, so that `tell` says how much it has used."""

    def readinto(self, buffer: Any) -> int | None:
        return super().readinto(memoryview(buffer)[: 1 << 14])


def first_bytes(path: Path, *, limit: int) -> bytes:
    """The start of the content, without a byte order mark. Empty if the file cannot be read."""
    try:
        return next(chunks(path, limit=limit, size=4096), b"").removeprefix(codecs.BOM_UTF8)
    except (InputError, OSError):
        return b""


def chunks(path: Path, *, limit: int, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """The content in pieces. Gzip and bgzip are known by their first bytes, not by the name."""
    too_large = InputError(f"it holds more than the limit of {limit >> 20:,} MiB", "Split it into several files")
    if path.stat().st_size > limit:
        raise too_large
    with path.open("rb") as raw:
        start = raw.peek(16)[:16]
        if start[:4] == _BGZF_END[:4] and start[12:14] == b"BC":
            _check_bgzf_end(path)
        for magic, packer in _OTHER_PACKERS.items():
            if start.startswith(magic):
                raise InputError(f"it is packed with {packer}", "Unpack it, or pack it with gzip")
        total = 0
        for piece in _unzipped(path, size) if start[:2] == b"\x1f\x8b" else iter(lambda: raw.read(size), b""):
            total += len(piece)
            if total > limit:
                raise too_large
            yield piece


def _check_bgzf_end(path: Path) -> None:
    """Each block is whole gzip, so a copy that stopped between two would unpack without an error."""
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - len(_BGZF_END)))
        if raw.read() != _BGZF_END:
            cause = "it is cut short: the block with which bgzip ends every file is missing"
            raise InputError(cause, "Copy the file again")


def _unzipped(path: Path, size: int) -> Iterator[bytes]:
    """Content that shrank suspiciously is held back, so that no time goes into parsing what will be refused."""
    total, held = 0, []
    with _SmallReads(path) as raw, igzip.IGzipFile(fileobj=raw) as stream:
        try:
            while piece := stream.read(size):
                total += len(piece)
                held.append(piece)
                if total <= MAX_RATIO * raw.tell():
                    yield from held
                    held = []
                elif total > MAX_SWOLLEN_BYTES:
                    cause = f"it unpacks to more than the limit of {MAX_RATIO} times its size, as real data does not"
                    raise InputError(cause, "Check that this is the right file; if so, unpack it first")
        except (EOFError, igzip.BadGzipFile, zlib.error, isal_zlib.error) as error:  # type: ignore[misc]
            cause = f"the gzip data is cut short or damaged ({error})"
            raise InputError(cause, "Copy the file again", f"after {total:,} bytes of content") from error
    yield from held


def whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same content, cut only after a newline. The last piece lacks one if the file does."""
    rest = b""
    for piece in pieces:
        cut = piece.rfind(b"\n") + 1
        if cut:
            yield rest + piece[:cut]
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
        for piece in whole_lines(
            part.replace(line_end, b"\n") if line_end == b"\r" else part for part in chain([first], pieces)
        ):
            lines += piece.count(b"\n")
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
