"""What Dagster is told of a stored table: its key, its rows, its version, and what it was made from."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import dagster as dg
from dagster._core.storage.event_log.base import AssetEntry

from breedhouse_assets.framework.define import READABLE
from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.dagster.partitions import partition_key
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.ledger import Part
from breedhouse_resources.engine.session import Session
from breedhouse_warehouse.declare import Table, all_tables
from breedhouse_warehouse.tables.bookkeeping import BOOKKEEPING

PREVIEW_ROWS = 5
NO_DATA = "empty"
"""The data version of a partition for which nothing has landed."""
DATA_VERSION = "dagster/data_version"


def asset_key(step: Step, table: Table) -> dg.AssetKey:
    """The table's name. Where steps share a table, as the report's pages do, each has a key below it."""
    is_shared = not step.per.dimensions and step.per.columns
    return dg.AssetKey([table.name, step.name] if is_shared else table.name)


def upstream_keys(step: Step) -> list[dg.AssetKey]:
    return [dg.AssetKey(table.name) for table in step.upstream if table not in (*step.writes, *BOOKKEEPING)]


class Contents:
    """What Dagster shows of a step's tables, once the step has ended. A table is counted once for all partitions."""

    def __init__(self, session: Session, step: Step) -> None:
        self._session = session
        self._step = step
        self._n_rows = cache(lambda name: session.database.count(all_tables()[name], {}))

    def data_version(self, table: Table, part: Part) -> str:
        """The ledger's digest of the rows, so that the same rows have the same version."""
        entry = self._session.ledger.entry(self._step.name, part)
        return entry.outputs[table.name] if entry else NO_DATA

    def metadata(self, table: Table, part: Part) -> dict[str, Any]:
        database, n_rows = self._session.database, self._n_rows(table.name)
        has_rows = n_rows and self._session.ledger.entry(self._step.name, part)
        first = database.head(table, part, PREVIEW_ROWS) if has_rows else []
        counts = {"dagster/row_count": n_rows}
        if part:
            is_whole = len(first) < PREVIEW_ROWS
            counts["dagster/partition_row_count"] = len(first) if is_whole else database.count(table, part)
        names = [column.name for column in table.columns if not column.is_array]
        return counts | {"preview": markdown(names, first, width=60)}

    def materialization(
        self, table: Table, part: Part, tags: Mapping[str, str], description: str | None = None
    ) -> dg.AssetMaterialization:
        """For a table that is no output of an op."""
        version = {DATA_VERSION: self.data_version(table, part), f"{DATA_VERSION}_is_user_provided": "true"}
        return dg.AssetMaterialization(
            asset_key(self._step, table),
            description=description,
            metadata=self.metadata(table, part),
            partition=partition_key(self._step.per, part),
            tags={**tags, **version},
        )


def latest_events(instance: dg.DagsterInstance, keys: Sequence[dg.AssetKey]) -> dict[dg.AssetKey, AssetEntry]:
    """For those of the assets that have any."""
    records = instance.get_asset_records(keys) if keys else []
    return {record.asset_entry.asset_key: record.asset_entry for record in records}


def provenance(step: Step, events: Mapping[dg.AssetKey, AssetEntry]) -> dict[str, str]:
    """The tags by which Dagster knows which code and inputs a table reflects. A run sets its outputs' own."""
    tags = {"dagster/code_version": code_version(*step.modules)}
    for key in upstream_keys(step):
        latest = events[key].last_materialization_record if key in events else None
        event = latest.asset_materialization if latest else None
        version = (event.tags or {}).get(DATA_VERSION) if event else None
        tags[f"dagster/input_data_version/{key.to_user_string()}"] = version or "INITIAL"
        tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = str(latest.storage_id) if latest else "NULL"
    return tags


def check_result(session: Session, step: Step, name: str) -> dg.AssetCheckResult:
    """A check speaks for all partitions, so that one institute's clean run does not hide another's refused file."""
    query = "SELECT subject, message FROM notes WHERE step = ? AND check_name = ? ORDER BY part, number"
    found = session.database.query(query, [step.name, name])
    return dg.AssetCheckResult(
        passed=not found,
        asset_key=asset_key(step, step.writes[0]),
        check_name=name,
        severity=dg.AssetCheckSeverity.ERROR if name == READABLE else dg.AssetCheckSeverity.WARN,
        metadata={"findings": markdown(["subject", "message"], found[:50])} if found else None,
    )


def markdown(names: Sequence[str], rows: Sequence[Sequence[Any]], width: int = 1000) -> dg.MetadataValue:
    def cell(value: Any) -> str:
        if value is None:
            return ""
        shown = f"{value:.5g}" if isinstance(value, float) else str(value)[:width]
        return re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", " ".join(shown.split()))

    lines = [names, ["---"] * len(names), *([cell(value) for value in row] for row in rows)]
    return dg.MetadataValue.md("\n".join(f"| {' | '.join(line)} |" for line in lines))
