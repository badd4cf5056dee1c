"""Where pulled files go. Each appears whole or not at all, and is left alone if it would not change."""

import csv
import filecmp
import hashlib
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from breedhouse.files import atomic_path, remove_unfinished
from breedhouse.formats.io.writing import opened


def safe_name(server_id: str) -> str:
    """A part of a file's name that is an id's alone, on any file system, whatever the id holds."""
    if re.fullmatch(r"[0-9a-z]{1,40}", server_id):
        return server_id
    readable = re.sub(r"[^0-9a-z]+", "_", server_id.lower())[:40]
    return f"{readable}-{hashlib.sha256(server_id.encode(errors='replace')).hexdigest()[:12]}"


def as_csv(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return text.getvalue().replace("\0", "").encode(errors="replace")


def land(path: Path, pieces: Iterable[bytes]) -> bool:
    """True if the file is new or has changed. A name that ends in `.gz` is compressed."""
    remove_unfinished(path.parent)  # One pull runs at a time.
    with atomic_path(path) as staged:
        with opened(staged) as out:
            for piece in pieces:
                out.write(piece)
        if is_same := path.is_file() and filecmp.cmp(staged, path, shallow=False):
            staged.unlink()
    return not is_same


def land_download(path: Path, table: bytes) -> bool:
    """The same for a trial, under Breedbase's dated title, by which the newest copy of a trial is known.

    The date is local, as that of a download by hand from a server nearby would be.
    """
    if path.is_file() and path.read_bytes().partition(b"\n")[2] == table:
        return False
    return land(path, [as_csv([[f"Date of Download: {datetime.now():%Y-%m-%d_%H:%M:%S}"]]), table])
