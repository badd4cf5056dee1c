"""The refresh as a Dagster job."""

import os

import dagster as dg

from orchestration.refresh import refresh
from resources.inventory import appearance
from resources.ledger import label
from resources.site import Site


def served_site() -> Site:
    return Site.at(os.environ.get("BREEDHOUSE_SITE", "."))


@dg.op(out=dg.Out(dg.Nothing))
def refresh_site(context: dg.OpExecutionContext) -> None:
    """Launches a run for each stale partition, in order, and publishes the warehouse."""
    site = served_site()
    seen = appearance(site)
    stamp = refresh(
        site,
        context.instance,
        progress=lambda entry: context.log.info(f"{label(entry.step, entry.part)}: {entry.message or 'done'}"),
        # The sensor follows its own refresh with another. A season's must be whole before it is released.
        give_way=lambda: "dagster/sensor_name" in context.run.tags and appearance(site) != seen,
    )
    for message in stamp.refused:
        context.log.warning(message)
    if stamp.failed:
        raise dg.Failure("\n".join(stamp.failed))


@dg.job(name="refresh", executor_def=dg.in_process_executor)
def refresh_job() -> None:
    """Brings the warehouse up to date, as `breedhouse refresh` does."""
    refresh_site()
