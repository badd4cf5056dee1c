"""Turns a function that returns tables into a Dagster multi-asset with one asset per table."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import dagster as dg

from breedhouse_assets.framework.events import (
    asset_key,
    data_version,
    markdown,
    materialization,
    metadata,
    provenance,
    upstream_keys,
)
from breedhouse_assets.framework.partitions import WHOLE, Partitions
from breedhouse_assets.framework.step import Rows, Step
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.session import Session
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_resources.warehouse import Warehouse
from breedhouse_warehouse.declare import Table, View, tables_behind

STEPS: dict[str, Step] = {}
"""Every step defined so far, by the name of its op."""
ASSETS: dict[str, dg.AssetsDefinition] = {}
READABLE = "files_are_readable"
Event = dg.MaterializeResult | dg.AssetCheckResult


def table_asset(
    *writes: Table,
    reads: Sequence[Table | View] = (),
    per: Partitions = WHOLE,
    checks: Mapping[str, str] | None = None,
    unused: Callable[[Settings], Collection[Table]] = lambda settings: (),
    waits_for_failures: bool = True,
    name: str | None = None,
    source: Callable[..., object] | None = None,
) -> Callable[[Callable[[Work], Rows]], dg.AssetsDefinition]:
    """The asset group is the module's name, and by default the step's name is the function's.

    `checks` maps a name to what it asserts; `work.warn` fails one. `unused` names the tables among `reads` that some
    settings make needless, so that the plan need not wait for them. With `waits_for_failures`, the asset is held up
    while something that it reads has failed. `source` is the function that does the work, where that is not imported.
    """

    def define(function: Callable[[Work], Rows]) -> dg.AssetsDefinition:
        tables = tuple(table for relation in reads for table in tables_behind(relation))
        modules = tuple(dict.fromkeys([function.__module__, (source or function).__module__, Step.__module__]))
        step = Step(
            name or function.__name__, function, writes, tables, per, checks or {}, unused, waits_for_failures, modules
        )
        first = asset_key(step, writes[0])

        @dg.multi_asset(
            name=step.name,
            description=inspect.getdoc(function),
            specs=[_spec(step, table, source or function) for table in writes],
            check_specs=[
                dg.AssetCheckSpec(check, asset=first, description=text) for check, text in step.checks.items()
            ],
            can_subset=True,  # Any one table can be picked in the UI; its siblings are rebuilt and reported with it.
        )
        def compute(context: dg.AssetExecutionContext, warehouse: Warehouse) -> Iterator[Event]:
            if context.selected_asset_keys:
                yield from _materialize(STEPS[step.name], context, warehouse.session)
            for check in context.selected_asset_check_keys:
                yield _check(step, check, warehouse.session)

        STEPS[step.name] = step
        ASSETS[step.name] = compute
        return compute

    return define


def _spec(step: Step, table: Table, source: Callable[..., object]) -> dg.AssetSpec:
    columns = [
        dg.TableColumn(c.name, c.type, c.comment, dg.TableColumnConstraints(nullable=c.nullable)) for c in table.columns
    ]
    return dg.AssetSpec(
        asset_key(step, table),
        deps=upstream_keys(step),
        description=f"{table.row}\n\n{inspect.getdoc(step.function)}",
        group_name=step.function.__module__.split(".")[1],
        partitions_def=step.per.definition,
        code_version=code_version(*step.modules),
        kinds={"duckdb"},
        metadata={
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/table_name": table.name,
            "dagster/code_references": _code_reference(source),
        },
    )


def _code_reference(function: Callable[..., object]) -> dg.MetadataValue:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        code = function.__code__
        place = dg.LocalFileCodeReference(file_path=code.co_filename, line_number=code.co_firstlineno)
        return dg.CodeReferencesMetadataValue(code_references=[place])


def _materialize(step: Step, context: dg.AssetExecutionContext, session: Session) -> Iterator[Event]:
    parts, _ = step.parts(session)
    part = step.per.part_of(context.partition_key) if step.per.definition else parts[0]
    if part not in parts:
        step.drop(session, part)
    elif (entry := step.run(session, part)).state != "fresh":
        raise dg.Failure(entry.message, allow_retries=False)
    for table in step.writes:
        if asset_key(step, table) in context.selected_asset_keys:
            yield dg.MaterializeResult(
                asset_key=asset_key(step, table),
                metadata=metadata(session, table, part),
                data_version=dg.DataVersion(data_version(session, step, table, part)),
            )
        else:
            context.log_event(materialization(session, step, table, part, provenance(context.instance, step)))


def _check(step: Step, check: dg.AssetCheckKey, session: Session) -> dg.AssetCheckResult:
    """A check speaks for all partitions, so that one institute's clean run does not hide another's refused file."""
    query = "SELECT subject, message FROM notes WHERE step = ? AND check_name = ? ORDER BY part, number"
    found = session.database.query(query, [step.name, check.name])
    return dg.AssetCheckResult(
        passed=not found,
        asset_key=check.asset_key,
        check_name=check.name,
        severity=dg.AssetCheckSeverity.ERROR if check.name == READABLE else dg.AssetCheckSeverity.WARN,
        metadata={"findings": markdown(["subject", "message"], found[:50])} if found else None,
    )
