"""What a pull remembers, so that the next can carry on where it was interrupted. Losing it loses only time."""

import gzip
import hashlib
import json
import shutil
import time
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from breedhouse.brapi.folder import land

VERSION = 2
"""Raised when the same data gives other files, so that nothing that an earlier version fetched counts as done."""
RESUME_SECONDS = 36 * 3600
"""What was fetched longer ago is fetched again. Tomorrow's scheduled pull can still carry on from today's."""


class Journal:
    def __init__(self, folder: Path, settings: str, *, resume: bool = True) -> None:
        self._folder = folder
        self._unfinished = folder / "unfinished"
        self._pages = folder / "pages"
        self._kept = folder / "kept"
        settings = f"{VERSION} {settings}"
        if not resume or _read(folder / "settings.gz") != settings:
            self.finish()
            shutil.rmtree(self._pages, ignore_errors=True)
            shutil.rmtree(self._kept, ignore_errors=True)
            _write(folder / "settings.gz", settings)

    def finish(self) -> None:
        shutil.rmtree(self._unfinished, ignore_errors=True)

    def is_done(self, path: Path) -> bool:
        """Whether an interrupted pull brought this file up to date."""
        return _is_recent(self._unfinished / f"{path.name}.done") and path.is_file()

    def mark_done(self, path: Path) -> None:
        self._unfinished.mkdir(exist_ok=True)
        (self._unfinished / f"{path.name}.done").touch()
        self.forget_pages(path)

    def page(self, path: Path, request: Any, fetch: Callable[[], Any]) -> Any:
        """One of the many replies that a file is made from: as an interrupted pull got it, else fetched and kept."""
        name = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        kept = self._pages / path.name / f"{name}.gz"
        reply = _read(kept) if _is_recent(kept) else None
        if reply is None:
            reply = fetch()
            _write(kept, reply)
        return reply

    def forget_pages(self, path: Path) -> None:
        shutil.rmtree(self._pages / path.name, ignore_errors=True)

    def keep(self, name: str, entries: dict[str, Any]) -> None:
        """For later pulls from the same server, unless they restart."""
        _write(self._kept / f"{name}.gz", entries)

    def recall(self, name: str) -> dict[str, Any]:
        return _read(self._kept / f"{name}.gz") or {}

    def note_germplasm(self, path: Path, ids: Collection[str]) -> None:
        """The clones of a file, whose germplasm is fetched last, perhaps by a later pull."""
        _write(self._folder / "germplasm" / f"{path.name}.gz", sorted(set(ids) - {""}))

    def germplasm_of(self, path: Path) -> list[str]:
        return _read(self._folder / "germplasm" / f"{path.name}.gz") or []


def _is_recent(path: Path) -> bool:
    return path.exists() and abs(time.time() - path.stat().st_mtime) < RESUME_SECONDS


def _read(path: Path) -> Any:
    try:
        return json.loads(gzip.decompress(path.read_bytes()))
    except (OSError, ValueError, EOFError, zlib.error):
        return None


def _write(path: Path, value: Any) -> None:
    land(path, [json.dumps(value).encode()])
