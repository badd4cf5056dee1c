"""Builds what is stale in a plan, on all cores, and keeps the ledger, the progress and Dagster told."""

from collections.abc import Callable, Sequence
from functools import partial

from breedhouse.errors import BreedhouseError
from breedhouse.wording import JOINT
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.agenda import Agenda
from breedhouse_orchestration.dagster.recorder import Recorder
from breedhouse_orchestration.plan import all_steps
from breedhouse_orchestration.startup import import_steps
from breedhouse_orchestration.step_in_helper import rows_from
from breedhouse_resources.crew import Task
from breedhouse_resources.engine.ledger import KEYS, Entry, Part, label
from breedhouse_resources.engine.progress import Meter
from breedhouse_resources.engine.session import Session
from breedhouse_resources.helpers import Helper, UndeliveredError
from breedhouse_warehouse.database import StorageError

Progress = Callable[[Entry], None]
Plan = Sequence[Sequence[Step]]
"""Groups of steps that need only earlier groups."""
WORTH_A_HELPER = 3.0
"""In seconds of waiting work. A helper takes half as long to start."""
NEVER_FRESH = [(["code"], "")]
"""Inputs that no version of the code matches."""


class Runner:
    def __init__(self, session: Session, dagster: Recorder | None, progress: Progress, plan: Plan) -> None:
        self.session = session
        self.ledger = session.ledger
        self.dagster = dagster
        self.progress = progress
        self.ran: list[Entry] = []
        self._done: set[str] = set()
        self._unrecorded: list[list[Step]] = []
        names = [step.name for steps in plan for step in steps]
        self._meter = Meter(session.site, {name: sum(e.seconds for e in self.ledger.entries(name)) for name in names})

    def bring_up_to_date(self, groups: Plan, should_stop: Callable[[], bool] = lambda: False) -> bool:
        """False if it gave way before the end."""
        self._unrecorded = [[step for step in steps if step.name not in self._done] for steps in groups]
        waiting = [step for steps in self._unrecorded for step in steps]
        agenda = Agenda(waiting, self._parts, self.ledger.is_fresh, self._finish)
        crew, places = self.session.compute.crew, {step.name: place for place, step in enumerate(waiting)}
        crew.prepare = import_steps

        def hand_out() -> None:
            ready = agenda.ready()
            earlier = [self.ledger.entry(step.name, part) for step, part in ready]
            if None in earlier or sum(entry.seconds for entry in earlier if entry) > WORTH_A_HELPER:
                crew.start_helpers(crew.n_heavy)
            for step, part in ready:
                # `joint` takes longest, so among several processes it starts first.
                is_later = (JOINT in part.values()) == (crew.n_heavy == 1)
                crew.add(Task((places[step.name], is_later), partial(build, step, part)))

        def build(step: Step, part: Part, helper: Helper | None) -> None:
            if not should_stop():
                self._run(step, part, helper)
                with self.session.lock:
                    agenda.finish(step, part)
                    hand_out()

        with self.session.lock:
            hand_out()
        crew.finish_tasks()
        self._tell_dagster(of_unfinished=True)
        return self._done >= set(places)

    def list_remaining(self, groups: Plan) -> None:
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

    def update_dagster(self, groups: Plan) -> None:
        """A later step may have found a partition that is empty for an earlier one."""
        if self.dagster:
            self.dagster.drop_unused_partitions()
            self.dagster.record([step for steps in groups for step in steps if step.name in self._done])

    def is_settled(self, groups: Plan) -> bool:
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

    def _finish(self, step: Step) -> None:
        self._done.add(step.name)
        self._meter.finish(step.name)
        self.session.compute.crew.add(Task((), lambda _: self._tell_dagster(), stays_here=True))

    def _tell_dagster(self, *, of_unfinished: bool = False) -> None:
        """Of each group once all of its steps are done, in the plan's order."""
        with self.session.lock:
            while self._unrecorded and (of_unfinished or all(step.name in self._done for step in self._unrecorded[0])):
                begun = self._done | {entry.step for entry in self.ran}
                if (steps := [step for step in self._unrecorded.pop(0) if step.name in begun]) and self.dagster:
                    self.dagster.record(steps, self.ran)

    def _run(self, step: Step, part: Part, helper: Helper | None) -> None:
        """The ledger keeps a step's error, unless it is the ledger that cannot be written."""
        before = self.ledger.entry(step.name, part)
        try:
            with self._meter.running(step.name, label(step.name, part), before.seconds if before else 0) as watcher:
                step.run(
                    self.session, part, partial(rows_from, helper, self.session.compute, watcher) if helper else None
                )
        except UndeliveredError:
            raise
        except Exception as error:
            if self.ledger.entry(step.name, part) in (None, before):
                raise StorageError(
                    f"{label(step.name, part)} could not be recorded. {type(error).__name__}: {error} The published "
                    "warehouse is safe, and the next refresh continues from here."
                ) from error
            if self.dagster and not isinstance(error, BreedhouseError):
                self.dagster.log_traceback()
        with self.session.lock:
            entry = self.ledger.entry(step.name, part)
            assert entry is not None
            self.ran.append(entry)
            self.progress(entry)
