"""Opens a file, compressed or not, within a size limit."""

import codecs
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from breedhouse.errors import InputError

CHUNK_BYTES = 1 << 24
MAX_RATIO = 400
"""Real genotypes shrink up to about a hundredfold. Past `MAX_SWOLLEN_BYTES`, what shrank more is refused."""
MAX_SWOLLEN_BYTES = 1 << 27
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
"""The empty block with which bgzip ends a file (SAM specification, section 4.1.2)."""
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
                    cause = (
                        f"it unpacks to more than the limit of {MAX_RATIO} times its size, which real data never does"
                    )
                    raise InputError(cause, "Check that this is the right file; if so, unpack it first")
        except (EOFError, igzip.BadGzipFile, zlib.error, isal_zlib.error) as error:  # type: ignore[misc]
            cause = f"the gzip data is cut short or damaged ({error})"
            raise InputError(cause, "Copy the file again", f"after {total:,} bytes of content") from error
    yield from held
