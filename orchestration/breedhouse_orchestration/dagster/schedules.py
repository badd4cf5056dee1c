"""The jobs beside the refresh, and their schedules: the seasonal release, a final design and the pull over BrAPI."""

from collections.abc import Callable, Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg
from dagster._core.storage.tags import SCHEDULED_EXECUTION_TIME_TAG
from pydantic import Field

from breedhouse.errors import BreedhouseError
from breedhouse.formats.frozen.folders import names_in
from breedhouse.formats.frozen.release import check_name, free_name
from breedhouse_orchestration.actions.design import write_design
from breedhouse_orchestration.actions.pulling import described, pull_site, servers, summary
from breedhouse_orchestration.actions.release import release
from breedhouse_orchestration.dagster.jobs import as_failure
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.options import ScheduleOptions
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from breedhouse_resources.warehouse import served_site

RELEASE_TAG = "release"
"""The name of the release that a run makes. A run that is tried again inherits it, and so makes no second release."""


class ReleaseConfig(dg.Config):
    name: str | None = Field(default=None, description="By default the date, in the time zone of the schedule.")


class DesignConfig(dg.Config):
    name: str = Field(description="The NAME of [designs.NAME] in the settings.")


def _refresher(site: Site, context: dg.OpExecutionContext) -> Callable[[], None]:
    def refresh_site() -> None:
        stamp = refresh(site, context)
        for message in (*stamp.refused, *stamp.failed):
            context.log.warning(message)

    return refresh_site


def _release_date(site: Site, tags: Mapping[str, str]) -> str:
    """The day for which the run was scheduled, even if it starts later."""
    zone = ZoneInfo(load_settings(site.settings_file).options(ScheduleOptions).timezone)
    scheduled = tags.get(SCHEDULED_EXECUTION_TIME_TAG)
    return (datetime.fromisoformat(scheduled).astimezone(zone) if scheduled else datetime.now(zone)).date().isoformat()


@dg.op(out=dg.Out(dg.Nothing))
def refresh_and_release(context: dg.OpExecutionContext, config: ReleaseConfig) -> None:
    """Holds the site's lock throughout. A failed step stops the release only if the results depend on it."""
    site, run = served_site(), context.run
    releases = site.root / "releases"
    with as_failure(context), site_lock(site):
        begun = run.tags.get(RELEASE_TAG) if run.parent_run_id else None
        if begun in names_in(releases).values():
            _refresher(site, context)()
            context.log.info(f"The release {begun} was made before this run was tried again.")
            return
        name = begun or config.name or free_name(releases, _release_date(site, run.tags))
        check_name(releases, name)
        context.instance.add_run_tags(run.run_id, {RELEASE_TAG: name})
        context.log.info(f"Released {release(site, name, _refresher(site, context))}.")


@dg.job(name="season", executor_def=dg.in_process_executor)
def season_job() -> None:
    """Closes a season: refreshes, then freezes the results, as `breedhouse release` does."""
    refresh_and_release()


@dg.op(out=dg.Out(dg.Nothing))
def refresh_and_write_design(context: dg.OpExecutionContext, config: DesignConfig) -> None:
    """A plan that is final already only gets lost files back."""
    site = served_site()
    with as_failure(context):
        written = write_design(site, config.name, _refresher(site, context))
    for note in written.notes:
        context.log.warning(note)
    context.log.info(f"The plan is final, in {written.folder}.")


@dg.job(name="design", executor_def=dg.in_process_executor)
def design_job() -> None:
    """Makes a field plan final, as `breedhouse design` does."""
    refresh_and_write_design()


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
    with as_failure(context):
        for outcome in pull_site(site, servers(site)):
            outcomes.append(outcome)
            if outcome.state == "written" or (outcome.message and outcome.state != "failed"):
                context.log.info(described(site, outcome))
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
