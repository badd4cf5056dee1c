"""The one refresh, shared by the command, the sensor and the schedule.

It walks the graph a generation at a time and asks the ledger what is stale just before it would run. So a step whose
inputs came out the same is not run, and partitions that an earlier step discovers are built in the same refresh.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_assets.framework.define import INTACT, READABLE
from breedhouse_assets.framework.step import SUCCEEDS, Step
from breedhouse_orchestration.dagster.instance import tidy_runs
from breedhouse_orchestration.dagster.recorder import Recorder
from breedhouse_orchestration.plan import all_steps, generations
from breedhouse_orchestration.selected import selected_tables
from breedhouse_resources.engine.ledger import KEYS, Entry, Part, label
from breedhouse_resources.engine.progress import Meter
from breedhouse_resources.engine.session import Session, open_session
from breedhouse_resources.engine.stamp import Stamp, fingerprint, write_stamp
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site
from breedhouse_warehouse.database import StorageError
from breedhouse_warehouse.snapshots import HeldOpenError

Progress = Callable[[Entry], None]
DECISIONS = ["crosses", "advancement", "field_plans"]
NEVER_FRESH = [(["code"], "")]
"""Inputs that no version of the code matches."""


def refresh(
    site: Site,
    context: dg.OpExecutionContext | None,
    *,
    select: Sequence[str] = (),
    progress: Progress = lambda entry: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Stamp:
    """Bring the warehouse up to date and publish it. Without the context of a run, Dagster hears nothing of it.

    Once `merit` is published, `should_stop` may end the refresh early, so that new files need not wait for the rest.
    """
    tables = selected_tables(select)
    with open_session(site) as session:
        if context:
            tidy_runs(context.instance, context.run.run_id)
        everything = generations(tables, session.settings)
        runner = _Runner(session, Recorder(context, session) if context else None, progress, everything)
        runner.forget_unknown_steps()
        is_whole = bool(select) or runner.publish_early(everything, should_stop)
        is_whole = is_whole and runner.bring_up_to_date(everything, should_stop)
        if not is_whole:
            runner.list_remaining(everything)
        runner.update_dagster(everything)
        publish(session)
        stamp = _stamp(session)
        if is_whole and runner.is_settled(everything):
            write_stamp(site, replace(stamp, select=list(select)))
        return stamp


def build_inputs(session: Session, step: Step, progress: Progress) -> None:
    """Bring all that one step needs up to date, and publish nothing."""
    needed = [table for table in step.upstream if table not in (*step.writes, *step.unused(session.settings))]
    groups = generations(needed, session.settings)
    _Runner(session, None, progress, groups).bring_up_to_date(groups)


class _Runner:
    def __init__(
        self, session: Session, dagster: Recorder | None, progress: Progress, plan: Sequence[Sequence[Step]]
    ) -> None:
        self.session = session
        self.ledger = session.ledger
        self.dagster = dagster
        self.progress = progress
        self.ran: list[Entry] = []
        self._done: set[str] = set()
        names = [step.name for steps in plan for step in steps]
        self._meter = Meter(session.site, {name: sum(e.seconds for e in self.ledger.entries(name)) for name in names})

    def publish_early(self, everything: Sequence[Sequence[Step]], should_stop: Callable[[], bool]) -> bool:
        """The breeding values, and then the season's decisions, before all that only describes. False if it stopped."""
        for names, stops in ((["merit"], lambda: False), (DECISIONS, should_stop)):
            n_before = len(self.ran)
            if not self.bring_up_to_date(generations(selected_tables(names), self.session.settings), stops):
                return False
            if any(set(names) & set(entry.writes) for entry in self.ran[n_before:]):
                self.list_remaining(everything)
                with suppress(HeldOpenError):  # The rest is still worth computing, and is offered again at the end.
                    publish(self.session)
        return True

    def bring_up_to_date(
        self, groups: Sequence[Sequence[Step]], should_stop: Callable[[], bool] = lambda: False
    ) -> bool:
        """False if it gave way before the end."""
        for steps in groups:
            waiting = [step for step in steps if step.name not in self._done]
            n_before = len(self.ran)
            is_whole = all(self._build(step, should_stop) for step in waiting)
            if self.dagster and waiting:
                self.dagster.record(waiting, self.ran[n_before:])
            if not is_whole:
                return False
        return True

    def list_remaining(self, groups: Sequence[Sequence[Step]]) -> None:
        """Nothing that is still to come may pass for fresh in the early snapshot."""
        marks = []
        for step in (step for steps in groups for step in steps if step.name not in self._done):
            listing = self.ledger.entry(step.name, KEYS)
            if not (listing and listing.inputs == NEVER_FRESH):
                parts, _ = step.parts(self.session)
                if any(self.ledger.entry(step.name, part) is None for part in parts):
                    marks.append(Entry(step.name, KEYS, [table.name for table in step.writes], NEVER_FRESH))
        self._record_keys(*marks)

    def forget_unknown_steps(self) -> None:
        """An upgrade may have renamed a step."""
        with self.session.database.transaction():
            for entry in self.ledger.entries():
                if entry.step not in all_steps():
                    self.ledger.forget(entry.step, entry.part, ())

    def update_dagster(self, groups: Sequence[Sequence[Step]]) -> None:
        """A later step may have found a partition that is empty for an earlier one."""
        if self.dagster:
            self.dagster.drop_unused_partitions()
            self.dagster.record([step for steps in groups for step in steps if step.name in self._done])

    def is_settled(self, groups: Sequence[Sequence[Step]]) -> bool:
        """False if a file changed under the refresh, so that another must follow."""
        entries = (entry for steps in groups for step in steps for entry in self.ledger.entries(step.name))
        return all(self.ledger.is_fresh(entry.step, entry.part) for entry in entries if entry.state == "fresh")

    def _parts(self, step: Step) -> list[Part]:
        parts, listing = step.parts(self.session)
        for entry in self.ledger.entries(step.name):
            if entry.part != KEYS and entry.part not in parts:
                step.drop(self.session, entry.part)
        if not self.ledger.is_fresh(step.name, KEYS):
            self._record_keys(listing)
        return parts

    def _record_keys(self, *entries: Entry) -> None:
        with self.session.database.transaction():
            for entry in entries:
                self.ledger.record(entry)

    def _build(self, step: Step, should_stop: Callable[[], bool]) -> bool:
        for part in self._parts(step):
            if not self.ledger.is_fresh(step.name, part):
                if should_stop():
                    return False
                self._run(step, part)
        self._done.add(step.name)
        self._meter.finish(step.name)
        return True

    def _run(self, step: Step, part: Part) -> None:
        """The ledger keeps a step's error, unless it is the ledger that cannot be written."""
        before = self.ledger.entry(step.name, part)
        try:
            with self._meter.running(step.name, label(step.name, part), before.seconds if before else 0):
                step.run(self.session, part)
        except Exception as error:
            if self.ledger.entry(step.name, part) in (None, before):
                raise StorageError(
                    f"{label(step.name, part)} could not be recorded. {type(error).__name__}: {error} The published "
                    "warehouse is safe, and the next refresh continues from here."
                ) from error
            if self.dagster and not isinstance(error, BreedhouseError):
                self.dagster.log_traceback()
        entry = self.ledger.entry(step.name, part)
        assert entry is not None
        self.ran.append(entry)
        self.progress(entry)


def _stamp(session: Session) -> Stamp:
    refused = session.database.query("SELECT message FROM files WHERE status = 'refused' ORDER BY path")
    failed = [f"{label(e.step, e.part)}: {e.message}" for e in session.ledger.entries() if e.state == "failed"]
    listed = session.database.query("SELECT file, sha256 FROM landed_files")
    [(n_warnings,)] = session.database.query(
        "SELECT count(*) FROM notes WHERE check_name NOT IN (?, ?)", [READABLE, SUCCEEDS]
    )
    programs = {i[1]: seen for entry in session.ledger.entries() for i, seen in entry.inputs if i[0] == "program"}
    made_from = fingerprint(listed, session.settings_digest)
    notes = session.database.query("SELECT subject, message FROM notes WHERE check_name = ? ORDER BY 1", [INTACT])
    damaged = [": ".join(note) for note in notes]
    return Stamp(made_from, [text for (text,) in refused], failed, n_warnings, programs, damaged=damaged)
