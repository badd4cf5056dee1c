"""The seasonal schedule."""

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.refresh import refresh
from breedhouse_orchestration.release import release
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.warehouse import served_site


@dg.op(out=dg.Out(dg.Nothing))
def refresh_and_release(context: dg.OpExecutionContext) -> None:
    """Holds the site's lock throughout. A failed step stops the release only if the results depend on it."""
    site = served_site()

    def refresh_site() -> None:
        stamp = refresh(site, context.instance, asked_by=context.run)
        for message in (*stamp.refused, *stamp.failed):
            context.log.warning(message)

    try:
        context.log.info(f"Released {release(site, None, refresh_site)}.")
    except BreedhouseError as error:
        raise dg.Failure(str(error)) from error


@dg.job(name="season", executor_def=dg.in_process_executor)
def season_job() -> None:
    """Closes a season: refreshes, then freezes the results under today's date, as `breedhouse release` does."""
    refresh_and_release()


def seasonal_schedule(options: ScheduleOptions) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="seasonal",
        job=season_job,
        cron_schedule=options.cron,
        execution_timezone=options.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Set by [schedule] in breedhouse.toml.",
    )
