"""FASTQ files, plain or gzip, as a stream of whole records."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.io.streams import chunks, first_bytes

MAX_BYTES = 2 << 40
CHUNK_BYTES = 1 << 22
_NAME = re.compile(r"(?i)[._](fastq|fq|sequence)(\.txt)?(\.\w+)?$")
_START = re.compile(rb"@[^\n]*\n[A-Za-z.]*\r?\n\+")


def is_fastq(path: Path) -> bool:
    """By its first record, or else by its name, so that a damaged FASTQ file is refused as one."""
    return bool(_START.match(first_bytes(path, limit=MAX_BYTES)) or _NAME.search(path.name))


def read_fastq(path: Path, *, size: int = CHUNK_BYTES) -> Iterator[np.ndarray]:
    """The text in pieces of about `size` bytes. Each ends with a newline and has four lines to a record."""
    pieces = chunks(path, limit=MAX_BYTES, size=size)
    first, rest = next(pieces, b"").removeprefix(codecs.BOM_UTF8), b""
    if not first.strip():
        raise InputError("it is empty", "Copy it again, or remove it")
    if not first.startswith(b"@"):
        raise InputError("it does not start with `@`, as FASTQ does", "Save it as plain or gzip FASTQ", "line 1")
    for piece in chain([first], pieces):
        data = rest + piece
        cut = _after_last_record(data)
        if cut:
            yield np.frombuffer(data, np.uint8, cut)
        rest = data[cut:]
        if len(rest) > CHUNK_BYTES:
            raise InputError(f"a record is longer than {CHUNK_BYTES >> 20} MiB", "Check that these are short reads")
    if last := rest.rstrip():
        yield np.frombuffer(last + b"\n" * (4 - last.count(b"\n") % 4), np.uint8)


def _after_last_record(data: bytes) -> int:
    """Empty lines at the end are not counted yet: the file may end with them."""
    tail = data[-4096:]
    end = len(data) - len(tail) + len(tail.rstrip())
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord("\n")))
    if lines < 4:
        return 0
    for _ in range(lines % 4 + 1):
        end = data.rfind(b"\n", 0, end)
    return end + 1
