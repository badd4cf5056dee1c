"""The schedules: the seasonal release, and the pull from BrAPI servers."""

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.actions.pulling import described, pull_site, servers, summary
from breedhouse_orchestration.actions.release import release
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.warehouse import served_site


@dg.op(out=dg.Out(dg.Nothing))
def refresh_and_release(context: dg.OpExecutionContext) -> None:
    """Holds the site's lock throughout. A failed step stops the release only if the results depend on it."""
    site = served_site()

    def refresh_site() -> None:
        stamp = refresh(site, context)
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


@dg.op(out=dg.Out(dg.Nothing))
def pull_servers(context: dg.OpExecutionContext) -> None:
    """Lands what has changed. The sensor then starts a refresh."""
    site = served_site()
    outcomes = []
    try:
        for outcome in pull_site(site, servers(site)):
            outcomes.append(outcome)
            if outcome.state == "written" or (outcome.message and outcome.state != "failed"):
                context.log.info(described(site, outcome))
    except BreedhouseError as error:
        raise dg.Failure(str(error)) from None
    context.log.info(summary(outcomes) if outcomes else "No institute has a server.")
    if failures := [described(site, outcome) for outcome in outcomes if outcome.state == "failed"]:
        raise dg.Failure("\n".join(failures))


@dg.job(name="pull", executor_def=dg.in_process_executor)
def pull_job() -> None:
    """Fetches the institutes' data from their BrAPI servers, as `breedhouse pull` does."""
    pull_servers()


def _pull_if_set() -> dg.RunRequest | dg.SkipReason:
    try:
        has_servers = bool(servers(served_site()))
    except BreedhouseError as error:
        return dg.SkipReason(str(error))
    return dg.RunRequest() if has_servers else dg.SkipReason("No institute has a BrAPI server in breedhouse.toml.")


def pull_schedule(options: ScheduleOptions) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="pulls",
        job=pull_job,
        cron_schedule=options.pull_cron,
        execution_timezone=options.timezone,
        execution_fn=lambda context: _pull_if_set(),
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Set by [schedule] in breedhouse.toml. It does nothing unless an institute has a BrAPI server.",
    )
