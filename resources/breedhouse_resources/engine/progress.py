"""How far the present refresh has come, for whoever shows it. It means nothing while the site's lock is free."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from breedhouse.files import read_json
from breedhouse.parallel import Watcher, watching
from breedhouse_resources.site import Site


class Meter:
    """Writes a refresh's progress. `earlier` has each step of its plan, with the seconds of its last run, or 0."""

    def __init__(self, site: Site, earlier: Mapping[str, float]) -> None:
        self._file = site.private / "progress.json"
        self._length = 0
        self._lock = threading.Lock()
        self._running: dict[str, tuple[str, float, float]] = {}
        self._total = len(earlier)
        self._waiting = dict(earlier)
        self._has_run_before = 2 * sum(map(bool, earlier.values())) > len(earlier)
        with suppress(OSError):
            self._file.write_text("")
        self._write("")

    @contextmanager
    def running(self, step: str, label: str, earlier: float) -> Iterator[Watcher]:
        """While one partition of a step is built. It took `earlier` seconds the last time."""
        started = first_piece = time.time()
        self._waiting[step] = max(self._waiting[step] - earlier, 0)

        def on_piece(name: str, done: int, total: int) -> None:
            nonlocal first_piece
            now = time.time()
            first_piece = first_piece if done else now
            pieces_end = now + (now - first_piece) * (total - done) / done if done else 0
            self._show(label, (f"{label}: {name} ({done + 1} of {total})", started + earlier, pieces_end))

        self._show(label, (label, started + earlier, 0))
        try:
            with watching(on_piece):
                yield on_piece
        finally:
            self._show(label, None)

    def finish(self, step: str) -> None:
        with self._lock:
            del self._waiting[step]

    def _show(self, label: str, state: tuple[str, float, float] | None) -> None:
        """Of the steps that run side by side, the one that started first."""
        with self._lock:
            if state:
                self._running[label] = state
            else:
                del self._running[label]
            if self._running:
                self._write(*next(iter(self._running.values())))

    def _write(self, doing: str, step_ends: float = 0, pieces_end: float = 0) -> None:
        """Not atomic, since it is written often: a reader that meets half a file sees no progress for a moment.

        Spaces cover the rest of the last text. To shorten the file would make some file systems wait for the disk.
        """
        ends = max(time.time(), step_ends, pieces_end) + sum(self._waiting.values()) if self._has_run_before else 0
        state = {"done": self._total - len(self._waiting), "total": self._total, "doing": doing}
        text = json.dumps(state | {"ends": ends, "pieces_end": pieces_end})
        self._length = max(self._length, len(text))
        with suppress(OSError), self._file.open("r+") as file:
            file.write(text.ljust(self._length))


def clear_progress(site: Site) -> None:
    (site.private / "progress.json").unlink(missing_ok=True)


def read_progress(site: Site) -> dict[str, Any]:
    """The steps `done` of the `total`, what it is `doing`, and two estimated times, which are 0 where there is none.

    The step's traits or folds are done at `pieces_end`. The refresh `ends` then if every step must run again.
    """
    return read_json(site.private / "progress.json")
