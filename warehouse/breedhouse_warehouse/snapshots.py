"""Publishes the working database as `warehouse.duckdb`.

Any open DuckDB session blocks a writer, so readers get a copy. Each copy has its own name behind a symbolic link that
is swapped atomically: an open session keeps its copy, and a write-ahead log that a client leaves stays with it.
"""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from breedhouse.errors import BreedhouseError
from breedhouse.files import flush_to_disk

RETRY_SECONDS = 30.0


class HeldOpenError(BreedhouseError):
    """On Windows, a file that a program has open cannot be replaced."""


def publish(database: Path, snapshots: Path, published: Path) -> None:
    snapshots.mkdir(parents=True, exist_ok=True)
    _prune(snapshots, published)
    snapshot = snapshots / f"{time.time_ns():020d}" / published.name
    snapshot.parent.mkdir()
    try:
        shutil.copyfile(database, snapshot)
        flush_to_disk(snapshot)
    except OSError:
        shutil.rmtree(snapshot.parent, ignore_errors=True)
        raise
    staged = snapshots / "next"
    try:
        staged.symlink_to(os.path.relpath(snapshot, published.parent))
    except OSError:  # Windows without developer mode, FAT and some network drives have no symbolic links.
        snapshot.replace(staged)
    _swap(staged, published, RETRY_SECONDS)
    _prune(snapshots, published)


def is_waiting(snapshots: Path) -> bool:
    """Whether a whole snapshot has yet to take the published one's place."""
    return os.path.lexists(snapshots / "next")


def publish_waiting(snapshots: Path, published: Path) -> None:
    """One more try at that. The caller holds the site's lock."""
    if is_waiting(snapshots):
        _swap(snapshots / "next", published, 0)


def _swap(staged: Path, published: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            # A log under the published name belongs to the outgoing file, and would corrupt the new one.
            published.with_name(published.name + ".wal").unlink(missing_ok=True)
            staged.replace(published)
            return
        except PermissionError as error:
            if time.monotonic() >= deadline:
                raise HeldOpenError(
                    f"{published}: another program holds it open, so the new results cannot take its place. "
                    "Close that program and refresh again; nothing has to be recomputed."
                ) from error
            time.sleep(0.5)


def _prune(snapshots: Path, published: Path) -> None:
    """Leave only the published copy. A session that has another open reads on: the system keeps its data for it."""
    (snapshots / "next").unlink(missing_ok=True)
    for folder in snapshots.iterdir():
        if folder.resolve() != published.resolve().parent:
            with suppress(OSError):  # Still open on Windows: the next publication tries again.
                shutil.rmtree(folder)
