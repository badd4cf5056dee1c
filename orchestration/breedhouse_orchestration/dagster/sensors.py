"""The sensor that notices new, changed and removed files, and changed settings."""

import json
import time
from datetime import UTC, datetime, timedelta

import dagster as dg

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.dagster.jobs import refresh_job
from breedhouse_resources.engine.session import is_busy, site_lock
from breedhouse_resources.engine.stamp import current_stamp
from breedhouse_resources.inventory import appearance, bytes_to_hash
from breedhouse_resources.options import SensorOptions
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from breedhouse_resources.warehouse import served_site
from breedhouse_warehouse import snapshots

MAX_ATTEMPTS = 3
"""A refresh that dies this often on the same files is not started again until they change."""
MAX_HASHED_BYTES = 1 << 27
"""Dagster ends a tick after 60 s. If more than this has to be read to know what is new, a refresh reads it."""


@dg.sensor(job=refresh_job, minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
def landing_sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Starts a refresh when the site differs from what was last published, once its files have stopped changing."""
    try:
        site = served_site()
        settings = load_settings(site.settings_file)
    except BreedhouseError as error:
        return dg.SkipReason(str(error))
    # Sizes and times are compared between ticks, never with the clock: a file server's own may be wrong.
    seen = appearance(site)
    cursor = json.loads(context.cursor or "{}")
    if cursor.get("seen") != seen:
        cursor |= {"seen": seen, "since": time.time(), "attempts": 0}
    answer: dg.RunRequest | dg.SkipReason
    if time.time() - cursor["since"] < settings.options(SensorOptions).settle_seconds:
        answer = dg.SkipReason("Files have just changed. Waiting for the copy to finish.")
    elif is_busy(site) or _is_starting(context.instance):
        answer = dg.SkipReason("A refresh is under way.")
    elif snapshots.is_waiting(site.snapshots):
        answer = _publish_waiting(site)
        cursor["attempts"] = 0
    elif cursor.get("introduced") and bytes_to_hash(site) <= MAX_HASHED_BYTES and current_stamp(site):
        cursor["attempts"] = 0
        answer = dg.SkipReason("The warehouse is up to date.")
    elif cursor["attempts"] >= MAX_ATTEMPTS:
        answer = dg.SkipReason("The last refreshes did not finish. Run `breedhouse refresh` to see why.")
    else:  # The first refresh also tells a new Dagster instance which partitions there are.
        cursor |= {"attempts": cursor["attempts"] + 1, "introduced": True}
        answer = dg.RunRequest()
    context.update_cursor(json.dumps(cursor))
    return answer


def _publish_waiting(site: Site) -> dg.SkipReason:
    """A client that holds the warehouse open is waited for, however long. That uses up no attempts."""
    try:
        with site_lock(site):
            snapshots.publish_waiting(site.snapshots, site.warehouse)
    except snapshots.HeldOpenError:
        return dg.SkipReason(f"New results are waiting. Close the program that has {site.warehouse.name} open.")
    return dg.SkipReason("The results that were waiting are published.")


def _is_starting(instance: dg.DagsterInstance) -> bool:
    """A refresh that has been requested and does not hold the lock yet. One that died long ago does not count."""
    waiting = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]
    recent = datetime.now(UTC) - timedelta(minutes=1)
    return bool(instance.get_runs_count(dg.RunsFilter(job_name="refresh", statuses=waiting, updated_after=recent)))
