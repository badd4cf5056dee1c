"""Every change that the browser makes to a file, with the version before it, so that it can be undone.

The list is in `.breedhouse/changes/`. An earlier version of a landed file goes to `landing/.replaced/`, which is backed
up with the rest, and which a refresh does not read.
"""

import hashlib
import shutil
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from breedhouse.errors import BreedhouseError
from breedhouse.files import atomic_path, file_sha256, write_atomically
from breedhouse.setup.editing import Edit
from breedhouse_resources.site import Site

SHOWN = 200


class ConflictError(BreedhouseError):
    """Someone else has changed the same thing since the user saw it."""


class Change(BaseModel):
    id: str
    time: datetime
    title: str
    file: str
    """Its path from the site."""
    before: str | None
    """The file's hash before the change. None if there was no file."""
    after: str | None
    edits: list[Edit] = []
    """The settings that were written, unless the whole text was."""
    undoes: str | None = None


class History:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._folder = site.private / "changes"
        self.lock = threading.RLock()
        """Held from reading a file until it is replaced. A site has one server, so a thread's lock is enough."""

    def latest(self) -> list[Change]:
        return [self.change(path.stem) for path in sorted(self._folder.glob("*.json"), reverse=True)[:SHOWN]]

    def change(self, number: str) -> Change:
        if not (number.isdecimal() and len(number) < 30 and (path := self._folder / f"{number}.json").exists()):
            raise BreedhouseError("There is no such change. Reload the page.")
        return Change.model_validate_json(path.read_bytes())

    def kept(self, change: Change) -> Path:
        """Where the version before the change is."""
        top, _, below = change.file.partition("/")
        return self._site.root / top / ".replaced" / change.id / below if below else self._folder / change.id / top

    def write(
        self, file: str, new: Path | bytes | None, title: str, edits: Sequence[Edit] = (), undoes: str | None = None
    ) -> Change:
        """Replace a file in one step, or with None remove it. A path is moved into its place."""
        path = self._site.root / file
        after = hashlib.sha256(new).hexdigest() if isinstance(new, bytes) else file_sha256(new) if new else None
        with self.lock:
            facts = {"title": title[:300], "file": file, "edits": edits, "undoes": undoes, "after": after}
            change = Change.model_validate(
                {"id": f"{time.time_ns():020d}", "time": datetime.now(UTC), "before": file_sha256(path), **facts}
            )
            if path.exists():  # One that cannot be read cannot be kept, and so is not replaced.
                with atomic_path(self.kept(change)) as copy:
                    shutil.copy(path, copy)
            write_atomically(entry := self._folder / f"{change.id}.json", change.model_dump_json())
            try:
                _replace(path.resolve() if path == self._site.settings_file else path, new)
            except OSError:
                entry.unlink()
                raise
        return change

    def undo(self, change: Change) -> Change:
        """Only if the file is as that change left it. An undo is a change too, so it loses nothing."""
        with self.lock:
            if file_sha256(self._site.root / change.file) != change.after:
                raise ConflictError(f"{change.file} has changed again since then. Undo the later change first.")
            kept, title = self.kept(change), f"Undo: {change.title}"
            if not change.before:
                return self.write(change.file, None, title, undoes=change.id)
            if file_sha256(kept) != change.before:
                raise BreedhouseError(f"The earlier version of {change.file} is no longer kept, so nothing was undone.")
            with atomic_path(kept) as staged:  # A temporary place: the copy is moved away from it.
                return self.write(change.file, Path(shutil.copy(kept, staged)), title, undoes=change.id)


def _replace(path: Path, new: Path | bytes | None) -> None:
    if new is None:
        path.unlink()
        return
    with atomic_path(path) as staged:
        if isinstance(new, bytes):
            staged.write_bytes(new)
        else:
            shutil.move(new, staged)
        if path.is_file():
            shutil.copymode(path, staged)
