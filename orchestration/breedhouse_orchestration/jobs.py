"""The refresh as a Dagster job."""

import dagster as dg

from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.ledger import label
from breedhouse_resources.inventory import appearance
from breedhouse_resources.warehouse import served_site


@dg.op(out=dg.Out(dg.Nothing))
def refresh_site(context: dg.OpExecutionContext) -> None:
    """Launches a run for each stale partition, in order, and publishes the warehouse."""
    site = served_site()
    seen = appearance(site)
    stamp = refresh(
        site,
        context.instance,
        asked_by=context.run,
        progress=lambda entry: context.log.info(f"{label(entry.step, entry.part)}: {entry.message or 'done'}"),
        # The sensor follows its own refresh with another. A season's must be whole before it is released.
        should_stop=lambda: "dagster/sensor_name" in context.run.tags and appearance(site) != seen,
    )
    for message in stamp.refused:
        context.log.warning(message)
    if stamp.failed:
        raise dg.Failure("\n".join(stamp.failed))


@dg.job(name="refresh", executor_def=dg.in_process_executor)
def refresh_job() -> None:
    """Brings the warehouse up to date, as `breedhouse refresh` does."""
    refresh_site()
