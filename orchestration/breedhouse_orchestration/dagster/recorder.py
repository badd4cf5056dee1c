"""Keeps Dagster's picture of the tables the same as the ledger's, from inside a refresh's one run.

To report every partition at every refresh would take longer than most refreshes do, so the recorder remembers what it
has said. It trusts that memory only for steps whose latest events in Dagster are still its own. A wipe, a run from the
UI or a deleted run changes those, and the step and its readers are then reported afresh.
"""

import json
import traceback
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData

from breedhouse_assets.framework.define import STEPS
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.dagster.event_log import one_transaction
from breedhouse_orchestration.dagster.events import Contents, asset_key, check_result, latest_events, provenance
from breedhouse_orchestration.dagster.partitions import dynamic_keys, expected_parts, partition_key
from breedhouse_orchestration.plan import writers_of
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.ledger import KEYS, Entry, Part, label, part_text
from breedhouse_resources.engine.session import Session

REPORTED = "breedhouse/reported_steps"
UNCHANGED = "Not computed again: nothing that it reads has changed."
EMPTY = "No file has data for this partition."


@dataclass
class _Said:
    """What the recorder has told Dagster of one step."""

    parts: dict[str, str] = field(default_factory=dict)
    """The state of each partition."""
    events: str = ""
    """A digest of the step's latest events in Dagster, once those were said."""
    epoch: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    """New whenever the memory is dropped."""


def _asset_keys(step: Step) -> list[dg.AssetKey]:
    return [asset_key(step, table) for table in step.writes]


class Recorder:
    def __init__(self, context: dg.OpExecutionContext, session: Session) -> None:
        self._context = context
        self._instance = context.instance
        self._session = session
        self._keys: dict[str, set[str]] = {}
        self._stored = self._instance.daemon_cursor_storage.get_cursor_values({REPORTED}).get(REPORTED, "{}")
        remembered = {name: _Said(**said) for name, said in json.loads(self._stored).items()}
        with one_transaction(self._instance):
            self._events = latest_events(self._instance, [key for step in STEPS.values() for key in _asset_keys(step)])
            now = {name: self._digest_of_events(step) for name, step in STEPS.items()}
        self._said = {
            name: said if (said := remembered.get(name)) and said.events == events else _Said(events=events)
            for name, events in now.items()
        }

    def record(self, steps: Sequence[Step], ran: Sequence[Entry] = ()) -> None:
        """Tell Dagster of the partitions that `ran`, and of those that are up to date without having run.

        Dagster takes a table for unsynced when any row upstream changes, and a partition without data for missing. The
        ledger knows which rows a step reads, and which partitions have data. The steps are in the plan's order.
        """
        with one_transaction(self._instance):
            self._add_partitions(steps)
            for step in steps:
                if self._record_step(step, [entry for entry in ran if entry.step == step.name]):
                    self._events |= latest_events(self._instance, _asset_keys(step))
                    self._said[step.name].events = self._digest_of_events(step)
        if (said := json.dumps(self._said, default=vars)) != self._stored:
            self._instance.daemon_cursor_storage.set_cursor_values({REPORTED: said})
            self._stored = said

    def log_traceback(self) -> None:
        """Of the error that is being handled."""
        self._context.log.error(traceback.format_exc())

    def drop_unused_partitions(self) -> None:
        used = self._used_keys(STEPS.values())
        for name in {name for step in STEPS.values() for name in step.per.dimensions}:
            for key in [key for key in self._keys_of(name) if (name, key) not in used]:
                self._instance.delete_dynamic_partition(name, key)
                self._keys[name].remove(key)

    def _digest_of_events(self, step: Step) -> str:
        keys = _asset_keys(step)
        entries = [self._events[key] for key in keys if key in self._events]
        latest = {e.asset_key.to_user_string(): [e.last_materialization_storage_id, e.last_run_id] for e in entries}
        partitions = self._instance.get_materialized_partitions(keys[0]) if entries and step.per.dimensions else ()
        return digest_of([sorted(latest.items()), sorted(partitions)])

    def _record_step(self, step: Step, ran: Sequence[Entry]) -> bool:
        """False if there was nothing to say."""
        ledger, said = self._session.ledger, self._said[step.name].parts
        stored = self._stored_parts(step)
        empty = [part for part in expected_parts(step.per, self._keys_of) if part not in stored]
        computed = {part_text(entry.part): entry for entry in ran}
        inputs = self._inputs(step)
        contents = Contents(self._session, step)
        tags = None
        for part in (*stored, *empty):
            key = part_text(part)
            state = self._state(step, part, inputs)
            entry = computed.get(key)
            if entry and entry.state != "fresh":
                self._record_failure(step, entry)
                said[key] = ""
                continue
            if entry:
                description = f"Computed in {entry.seconds:.1f} s."
            elif said.get(key) != state and (part in empty or ledger.is_fresh(step.name, part)):
                description = EMPTY if part in empty else UNCHANGED
            else:
                continue
            tags = tags or provenance(step, self._events)
            for table in step.writes:
                self._context.log_event(contents.materialization(table, part, tags, description))
            said[key] = state
        if tags:  # Dagster shows a check as not evaluated if any partition's materialization is newer.
            self._record_checks(step)
        return bool(tags or ran)

    def _record_checks(self, step: Step) -> None:
        for name in step.checks:
            result = check_result(self._session, step, name)
            evaluation = dg.AssetCheckEvaluation(
                asset_key(step, step.writes[0]), name, result.passed, result.metadata, severity=result.severity
            )
            self._report(dg.DagsterEventType.ASSET_CHECK_EVALUATION, evaluation)

    def _record_failure(self, step: Step, entry: Entry) -> None:
        """Dagster shows a partition as failed if a run that planned it fails without it."""
        self._context.log.error(f"{label(entry.step, entry.part)}: {entry.message}")
        for table in step.writes:
            planned = AssetMaterializationPlannedData(asset_key(step, table), partition_key(step.per, entry.part))
            self._report(dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED, planned)

    def _report(
        self, kind: dg.DagsterEventType, data: dg.AssetCheckEvaluation | AssetMaterializationPlannedData
    ) -> None:
        run = self._context.run
        event = dg.DagsterEvent(kind.value, run.job_name, event_specific_data=data, step_key=self._context.op.name)
        self._instance.report_dagster_event(event, run.run_id)

    def _add_partitions(self, steps: Iterable[Step]) -> None:
        for name, key in sorted(self._used_keys(steps)):
            if key not in self._keys_of(name):
                self._instance.add_dynamic_partitions(name, [key])
                self._keys[name].add(key)

    def _used_keys(self, steps: Iterable[Step]) -> set[tuple[str, str]]:
        return {pair for step in steps for part in self._stored_parts(step) for pair in dynamic_keys(step.per, part)}

    def _stored_parts(self, step: Step) -> list[Part]:
        return [entry.part for entry in self._session.ledger.entries(step.name) if entry.part != KEYS]

    def _keys_of(self, name: str) -> set[str]:
        if name not in self._keys:
            self._keys[name] = set(self._instance.get_dynamic_partitions(name))
        return self._keys[name]

    def _state(self, step: Step, part: Part, inputs: str) -> str:
        entry = self._session.ledger.entry(step.name, part)
        return digest_of([code_version(*step.modules), entry and entry.outputs, inputs])

    def _inputs(self, step: Step) -> str:
        """A digest of the versions of every partition upstream, the empty ones included."""
        names = {table.name for table in step.upstream if table not in step.writes}
        entries = [entry for entry in self._session.ledger.entries() if not names.isdisjoint(entry.writes)]
        versions = [(name, part_text(e.part), e.outputs[name]) for e in entries for name in names & set(e.outputs)]
        dimensions = {name for entry in entries for name in STEPS[entry.step].per.dimensions}
        epochs = [self._said[writer.name].epoch for table in step.upstream for writer in writers_of(table)]
        return digest_of([sorted(versions), epochs, [sorted(self._keys_of(name)) for name in sorted(dimensions)]])
