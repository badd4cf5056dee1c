"""The steps as Dagster assets: one multi-asset for each step, with an asset for each table."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from functools import cache

import dagster as dg

from breedhouse_assets.framework.step import Step
from breedhouse_orchestration.dagster.events import (
    Contents,
    asset_key,
    check_result,
    latest_events,
    provenance,
    upstream_keys,
)
from breedhouse_orchestration.dagster.partitions import part_of, partitions_definition
from breedhouse_orchestration.dagster.report_links import page_address
from breedhouse_orchestration.dagster.stages import stage_of
from breedhouse_orchestration.plan import all_steps, writers_of
from breedhouse_orchestration.refresh import build_inputs
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.ledger import label
from breedhouse_resources.engine.session import Session
from breedhouse_resources.engine.work import HeldUpError
from breedhouse_resources.warehouse import Warehouse
from breedhouse_warehouse.declare import Table, all_tables

Event = dg.MaterializeResult | dg.AssetCheckResult


@cache
def all_assets() -> list[dg.AssetsDefinition]:
    return [_multi_asset(step) for step in all_steps().values()]


def _multi_asset(step: Step) -> dg.AssetsDefinition:
    first = asset_key(step, step.writes[0])

    @dg.multi_asset(
        name=step.name,
        description=inspect.getdoc(step.function),
        specs=[_spec(step, table) for table in step.writes],
        check_specs=[dg.AssetCheckSpec(check, asset=first, description=text) for check, text in step.checks.items()],
        can_subset=True,  # Any one table can be picked in the UI; its siblings are rebuilt and reported with it.
    )
    def compute(context: dg.AssetExecutionContext, warehouse: Warehouse) -> Iterator[Event]:
        if context.selected_asset_keys:
            yield from _materialize(all_steps()[step.name], context, warehouse.session)
        for check in context.selected_asset_check_keys:
            yield check_result(warehouse.session, step, check.name)

    return compute


def _spec(step: Step, table: Table) -> dg.AssetSpec:
    columns = [
        dg.TableColumn(c.name, c.type, c.comment, dg.TableColumnConstraints(nullable=c.nullable)) for c in table.columns
    ]
    return dg.AssetSpec(
        asset_key(step, table),
        deps=[_dependency(step, key) for key in upstream_keys(step)],
        description=f"{table.row}\n\n{inspect.getdoc(step.function)}",
        group_name=stage_of(step.name),
        partitions_def=partitions_definition(step.per.dimensions),
        code_version=code_version(*step.modules),
        kinds={"duckdb"},
        metadata={
            "report": dg.MetadataValue.url(page_address(step, table)),
            "dagster/column_schema": dg.TableSchema(columns),
            "dagster/table_name": table.name,
            "dagster/code_references": _code_reference(step.source),
        },
    )


def _dependency(step: Step, key: dg.AssetKey) -> dg.AssetDep:
    """An input that is partitioned another way may be read whole."""
    writers = writers_of(all_tables()[key.to_user_string()])
    if all(writer.per.dimensions in ((), step.per.dimensions) for writer in writers):
        return dg.AssetDep(key)
    return dg.AssetDep(key, partition_mapping=dg.AllPartitionMapping())


def _code_reference(function: Callable[..., object]) -> dg.MetadataValue:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        code = function.__code__
        place = dg.LocalFileCodeReference(file_path=code.co_filename, line_number=code.co_firstlineno)
        return dg.CodeReferencesMetadataValue(code_references=[place])


def _materialize(step: Step, context: dg.AssetExecutionContext, session: Session) -> Iterator[Event]:
    """What the step needs is brought up to date first, so that a green run always means current rows."""
    build_inputs(session, step, lambda entry: context.log.info(f"{label(entry.step, entry.part)} was needed first."))
    parts, _ = step.parts(session)
    part = part_of(step.per, context.partition_key) if step.per.dimensions else parts[0] if parts else {}
    if part not in parts:
        step.drop(session, part)
    elif (entry := step.run(session, part)).state != "fresh":
        raise dg.Failure(entry.message, allow_retries=False)
    if step.waits_for_failures and (cause := session.ledger.failure_behind(step.name, part)):
        raise dg.Failure(str(HeldUpError(cause)), allow_retries=False)
    contents = Contents(session, step)
    for table in step.writes:
        if asset_key(step, table) in context.selected_asset_keys:
            yield dg.MaterializeResult(
                asset_key=asset_key(step, table),
                metadata=contents.metadata(table, part),
                data_version=dg.DataVersion(contents.data_version(table, part)),
            )
        else:
            tags = provenance(step, latest_events(context.instance, upstream_keys(step)))
            context.log_event(contents.materialization(table, part, tags))
