"""A refresh's steps as Dagster runs, and Dagster's picture of the tables kept the same as the ledger's."""

import json
from collections.abc import Iterable, Sequence

import dagster as dg

from breedhouse_assets.framework.define import STEPS
from breedhouse_assets.framework.events import materialization, provenance
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.instance import STEP_RUN_TAG
from breedhouse_orchestration.plan import all_assets
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.ledger import KEYS, Part, part_text
from breedhouse_resources.engine.session import Session
from breedhouse_resources.warehouse import Warehouse

ASKER_TAGS = ("dagster/sensor_name", "dagster/schedule_name", "user")
"""The UI shows one of these under "Launched by"."""
REPORTED = "breedhouse/reported"
UNCHANGED = "Not computed again: nothing that it reads has changed."
EMPTY = "No landed file has data for this partition."


class DagsterRuns:
    def __init__(self, instance: dg.DagsterInstance, session: Session, asked_by: dg.DagsterRun | None) -> None:
        self._instance = instance
        self._session = session
        self._tags = {STEP_RUN_TAG: "true"} | _asker(asked_by)
        stored = instance.daemon_cursor_storage.get_cursor_values({REPORTED}).get(REPORTED, "{}")
        self._reported: dict[str, str] = json.loads(stored)
        """Per step and partition, the state that Dagster last heard of."""
        self._keys: dict[str, set[str]] = {}

    def add_partitions(self, step: Step, parts: Iterable[Part]) -> None:
        for name, key in dict.fromkeys(pair for part in parts for pair in step.per.dynamic_keys(part)):
            if key not in self._keys_of(name):
                self._instance.add_dynamic_partitions(name, [key])
                self._keys[name].add(key)

    def drop_unused_partitions(self) -> None:
        entries = [entry for entry in self._session.ledger.entries() if entry.part != KEYS]
        used = {pair for entry in entries for pair in STEPS[entry.step].per.dynamic_keys(entry.part)}
        for name in {name for step in STEPS.values() for name in step.per.dynamic_names}:
            for key in [key for key in self._keys_of(name) if (name, key) not in used]:
                self._instance.delete_dynamic_partition(name, key)
                self._keys[name].remove(key)

    def run(self, members: Sequence[tuple[Step, Part]]) -> str | None:
        """One run of steps that share a partition. Returns its first error, if it has one."""
        definitions = dg.Definitions(
            [all_assets()[step.name] for step, _ in members], resources={"warehouse": Warehouse()}
        )
        first, part = members[0]
        # Under the implicit job's name, the UI lists a run by the assets that it builds.
        result = definitions.resolve_implicit_global_asset_job_def().execute_in_process(
            instance=self._instance,
            partition_key=first.per.dagster_key(part),
            asset_selection=[key for step, _ in members for key in all_assets()[step.name].keys],
            run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            tags=self._tags | {"breedhouse/steps": ", ".join(step.name for step, _ in members)},
            raise_on_error=False,
        )
        for step, part in members:
            entry = self._session.ledger.entry(step.name, part)
            is_stored = entry is not None and entry.state == "fresh"
            self._reported[step.name + part_text(part)] = (
                self._state(step, part, self._inputs(step)) if is_stored else ""
            )
        failures = [event for event in result.all_events if event.is_step_failure or event.is_run_failure]
        errors = [event.event_specific_data.error for event in failures]  # type: ignore[union-attr]
        return next(((error.cause or error).message.strip() for error in errors if error), None)

    def confirm(self, steps: Iterable[Step]) -> None:
        """Tell Dagster of the partitions that are up to date without having run. The steps are in the plan's order.

        Dagster takes a table for unsynced when any row upstream changes, and a partition without data for missing. The
        ledger knows which rows a step reads, and which partitions have data.
        """
        ledger = self._session.ledger
        for step in steps:
            stored = [entry.part for entry in ledger.entries(step.name) if entry.part != KEYS]
            empty = [part for part in step.per.combinations(self._keys_of) if part not in stored]
            inputs, tags = self._inputs(step), None
            for part in (*stored, *empty):
                key, state = step.name + part_text(part), self._state(step, part, inputs)
                if self._reported.get(key) != state and (part in empty or ledger.is_fresh(step.name, part)):
                    tags = tags or provenance(self._instance, step)
                    for table in step.writes:
                        why = EMPTY if part in empty else UNCHANGED
                        self._instance.report_runless_asset_event(
                            materialization(self._session, step, table, part, tags, why)
                        )
                    self._reported[key] = state
        self._instance.daemon_cursor_storage.set_cursor_values({REPORTED: json.dumps(self._reported)})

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
        entries = [entry for entry in self._session.ledger.entries() if names & set(entry.writes)]
        versions = [(name, part_text(e.part), e.outputs[name]) for e in entries for name in names & set(e.outputs)]
        dimensions = {name for entry in entries for name in STEPS[entry.step].per.dynamic_names}
        return digest_of([sorted(versions), [sorted(self._keys_of(name)) for name in sorted(dimensions)]])


def _asker(run: dg.DagsterRun | None) -> dict[str, str]:
    """A refresh's runs are launched by whatever launched the refresh."""
    if run is None:
        return {"user": "breedhouse refresh"}
    own = {tag: run.tags[tag] for tag in ASKER_TAGS if tag in run.tags}
    return (own or {"user": f"{run.job_name} job"}) | {"breedhouse/asked_by_run": run.run_id}
