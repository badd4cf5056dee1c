"""Runs one asset's function on one partition, and stores all of its tables in one transaction."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.parallel import on_threads
from breedhouse_assets.framework.partitions import Partitions
from breedhouse_resources.engine.ledger import KEYS, Entry, Part, label
from breedhouse_resources.engine.memory import SIZE_TABLES, memory_of_a_step
from breedhouse_resources.engine.session import Session
from breedhouse_resources.engine.work import HeldUpError, Work
from breedhouse_resources.helpers import UndeliveredError
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table

SUCCEEDS = "steps_succeed"
UNEXPECTED = (
    "(Check that the machine has free memory and disk space, and refresh. If it fails again, report this as a bug.)"
)
Frames: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]
"""A list is checked as one. Any other iterable is consumed a frame at a time while it is stored, to bound memory."""


def frames_of(given: Frames) -> Iterable[pd.DataFrame]:
    return [given] if isinstance(given, pd.DataFrame) else given


@dataclass(frozen=True)
class Partial:
    """New rows for some files, while the stored rows of the files in `kept` stay."""

    rows: Frames
    kept: Sequence[str]


Rows = Mapping[Table, Frames | Partial]
"""What an asset returns. A table that it leaves out becomes empty for that partition."""


@dataclass(frozen=True)
class Step:
    name: str
    function: Callable[[Work], Rows]
    source: Callable[..., object]
    """The function that does the work. Mostly it is `function` itself."""
    writes: tuple[Table, ...]
    reads: tuple[Table, ...]
    per: Partitions
    checks: Mapping[str, str]
    unused: Callable[[Settings], Collection[Table]]
    waits_for_failures: bool

    @property
    def modules(self) -> tuple[str, ...]:
        """Its code is these and all that they import."""
        return tuple(dict.fromkeys([self.function.__module__, self.source.__module__, __name__]))

    @property
    def upstream(self) -> tuple[Table, ...]:
        return tuple(dict.fromkeys((*self.per.reads, *self.reads)))

    def parts(self, session: Session) -> tuple[list[Part], Entry]:
        """The partitions that have data, and the ledger entry that records where that list came from."""
        work = Work(session, self.name, KEYS, may_read=self.per.reads, waits_for_failures=False, modules=self.modules)
        parts = self.per.parts(work)
        return parts, self._entry(work)

    @property
    def reads_itself(self) -> bool:
        """True if its partition `joint` is made from its other partitions."""
        return not set(self.reads).isdisjoint(self.writes)

    def rows(self, work: Work, *, at_once: bool) -> Rows:
        """`at_once` also makes the frames that would otherwise be made while they are stored."""
        rows: Rows = {}
        with work.skipping(" ".join(work.part.values()) or self.name):
            rows = self.function(work)
        return {table: _all_made(given) for table, given in rows.items()} if at_once else rows

    def run(self, session: Session, part: Part, elsewhere: Callable[[Work], Rows] | None = None) -> Entry:
        """Compute, here or `elsewhere`, and store. On an error the old rows stay, and the ledger says why."""
        work = Work(
            session,
            self.name,
            part,
            may_read=self.upstream,
            waits_for_failures=self.waits_for_failures,
            modules=self.modules,
        )
        started, compute = time.perf_counter(), session.compute
        # Beside other steps, all rows are made first: while a step stores them, no other can read.
        here = on_threads(partial(self.rows, at_once=compute.crew.n_heavy > 1), compute.n_threads)
        try:
            with session.database.interruptible():
                rows = (elsewhere or here)(work)
            with session.lock, session.database.interruptible(), session.database.transaction():
                self._store(session, part, rows, work)
                outputs = {table.name: _digest(session, table, part) for table in self.writes}
                entry = replace(self._entry(work), seconds=time.perf_counter() - started, outputs=outputs)
                session.ledger.record(entry, work.notes)
                if SIZE_TABLES & set(outputs):
                    compute.expect(memory_of_a_step(session.database))
        except UndeliveredError:
            raise
        except Exception as error:
            message = str(error) if isinstance(error, BreedhouseError) else f"{type(error).__name__}: {error}"
            entry = self._entry(work, state="stale" if isinstance(error, HeldUpError) else "failed", message=message)
            with session.lock, session.database.transaction():
                session.ledger.record(entry, [_failure_note(entry, error)] if entry.state == "failed" else ())
            if entry.state == "failed":
                raise
        finally:
            with session.lock:
                work.until_stored.close()
        return entry

    def drop(self, session: Session, part: Part) -> None:
        """Remove a partition whose data has gone."""
        with session.database.transaction():
            for table in self.writes:
                session.database.delete(table, part)
            session.ledger.forget(self.name, part, [table.name for table in self.writes])

    def _entry(self, work: Work, *, state: str = "fresh", message: str | None = None) -> Entry:
        return Entry(self.name, work.part, [table.name for table in self.writes], work.inputs, state, message)

    def _store(self, session: Session, part: Part, rows: Rows, work: Work) -> None:
        stray = {table.name for table in rows if table not in self.writes}
        stray |= {note["check_name"] for note in work.notes if "check_name" in note} - set(self.checks)
        if stray:
            raise LookupError(f"{self.name} does not declare {sorted(stray)}")
        for table in self.writes:
            given = rows.get(table, [])
            kept, given = (given.kept, given.rows) if isinstance(given, Partial) else ((), given)
            frames = frames_of(given)
            if isinstance(frames, list) and not any(column.is_array for column in table.columns):
                filled = [frame for frame in frames if len(frame)]
                frames = [pd.concat(filled, ignore_index=True)] if len(filled) > 1 else filled
            session.database.delete(table, part, except_files=kept)
            for frame in frames:
                session.database.insert(table, frame.assign(**part))


def _all_made(given: Frames | Partial) -> Frames | Partial:
    if isinstance(given, Partial):
        return replace(given, rows=tuple(frames_of(given.rows)))
    return given if isinstance(given, pd.DataFrame | list) else tuple(given)


def _failure_note(entry: Entry, error: Exception) -> dict[str, str]:
    """It puts the failure under Needs attention. An error of our own names its remedy itself."""
    remedy = "" if isinstance(error, BreedhouseError) else f" {UNEXPECTED}"
    subject = label(entry.step, entry.part)
    return {"level": "warning", "check_name": SUCCEEDS, "subject": subject, "message": f"{entry.message}{remedy}"}


def _digest(session: Session, table: Table, part: Part) -> str:
    return session.database.digest(table, [column.name for column in table.columns], part, distinct=False)
