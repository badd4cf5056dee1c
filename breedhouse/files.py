"""Files that are written whole or not at all, and read back safely."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

STAGING_PREFIX = ".unfinished-"
"""A refresh overlooks names that start with a dot."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path with the same name. When the block ends, what was written there replaces `path` in one step.

    It may be a file or a folder. If the block raises an error or leaves nothing there, `path` stays as it was.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent, ignore_cleanup_errors=True) as folder:
        staged = Path(folder, path.name)
        yield staged
        if staged.exists():
            for written in (*(staged.rglob("*") if staged.is_dir() else ()), staged):
                flush_to_disk(written)
            staged.replace(path)
            flush_to_disk(path.parent)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_path(path) as staged:
        staged.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_unfinished(folder: Path) -> None:
    """Delete what a killed process left of its atomic writes. The caller keeps other writers out of the folder."""
    for left in folder.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(left, ignore_errors=True)


def flush_to_disk(path: Path) -> None:
    if os.name == "posix" or path.is_file():  # Windows cannot open a folder, and flushes only what is open for writing.
        handle = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def file_sha256(path: Path) -> str | None:
    """None if the file cannot be read."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None


def read_json(path: Path) -> dict[str, Any]:
    """A private cache file; one that is absent or damaged is empty."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
