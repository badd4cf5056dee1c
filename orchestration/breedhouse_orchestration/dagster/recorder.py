"""Keeps Dagster's picture of the tables the same as the ledger's, from inside a refresh's one run."""

import json
import traceback
from collections.abc import Iterable, Sequence

import dagster as dg
from dagster._core.events import AssetMaterializationPlannedData

from breedhouse_assets.framework.define import STEPS
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.dagster.event_log import one_transaction
from breedhouse_orchestration.dagster.events import asset_key, check_result, materialization, provenance
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.ledger import KEYS, Entry, Part, label, part_text
from breedhouse_resources.engine.session import Session

REPORTED = "breedhouse/reported"
UNCHANGED = "Not computed again: nothing that it reads has changed."
EMPTY = "No landed file has data for this partition."


class Recorder:
    def __init__(self, context: dg.OpExecutionContext, session: Session) -> None:
        self._context = context
        self._instance = context.instance
        self._session = session
        stored = self._instance.daemon_cursor_storage.get_cursor_values({REPORTED}).get(REPORTED, "{}")
        self._reported: dict[str, str] = json.loads(stored)
        """Per step and partition, the state that Dagster last heard of."""
        self._keys: dict[str, set[str]] = {}

    def record(self, steps: Sequence[Step], ran: Sequence[Entry] = ()) -> None:
        """Tell Dagster of the partitions that `ran`, and of those that are up to date without having run.

        Dagster takes a table for unsynced when any row upstream changes, and a partition without data for missing. The
        ledger knows which rows a step reads, and which partitions have data. The steps are in the plan's order.
        """
        before = dict(self._reported)
        with one_transaction(self._instance):
            self._add_partitions(steps)
            for step in steps:
                self._record_step(step, [entry for entry in ran if entry.step == step.name])
        if self._reported != before:
            self._instance.daemon_cursor_storage.set_cursor_values({REPORTED: json.dumps(self._reported)})

    def log_traceback(self) -> None:
        """Of the error that is being handled."""
        self._context.log.error(traceback.format_exc())

    def drop_unused_partitions(self) -> None:
        used = self._used_keys(STEPS.values())
        for name in {name for step in STEPS.values() for name in step.per.dynamic_names}:
            for key in [key for key in self._keys_of(name) if (name, key) not in used]:
                self._instance.delete_dynamic_partition(name, key)
                self._keys[name].remove(key)

    def _record_step(self, step: Step, ran: Sequence[Entry]) -> None:
        ledger = self._session.ledger
        stored = self._stored_parts(step)
        empty = [part for part in step.per.combinations(self._keys_of) if part not in stored]
        computed = {part_text(entry.part): entry for entry in ran}
        inputs = self._inputs(step)
        tags = None
        for part in (*stored, *empty):
            key = step.name + part_text(part)
            state = self._state(step, part, inputs)
            entry = computed.get(part_text(part))
            if entry and entry.state != "fresh":
                self._record_failure(step, entry)
                self._reported[key] = ""
                continue
            if entry:
                description = f"Computed in {entry.seconds:.1f} s."
            elif self._reported.get(key) != state and (part in empty or ledger.is_fresh(step.name, part)):
                description = EMPTY if part in empty else UNCHANGED
            else:
                continue
            tags = tags or provenance(self._instance, step)
            for table in step.writes:
                self._context.log_event(materialization(self._session, step, table, part, tags, description))
            self._reported[key] = state
        if any(entry.state == "fresh" for entry in ran):
            self._record_checks(step)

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
            planned = AssetMaterializationPlannedData(asset_key(step, table), step.per.dagster_key(entry.part))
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
        return {pair for step in steps for part in self._stored_parts(step) for pair in step.per.dynamic_keys(part)}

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
        dimensions = {name for entry in entries for name in STEPS[entry.step].per.dynamic_names}
        return digest_of([sorted(versions), [sorted(self._keys_of(name)) for name in sorted(dimensions)]])
