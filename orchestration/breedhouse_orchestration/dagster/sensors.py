"""The sensor that notices new, changed and removed files, and changed settings."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus

from breedhouse.errors import BreedhouseError
from breedhouse_orchestration.dagster.instance import COMMAND_TAG, STOPPED_TAG, UNFINISHED
from breedhouse_orchestration.dagster.jobs import CHANGES_TAG, refresh_job
from breedhouse_orchestration.dagster.terminal_log import TERMINAL
from breedhouse_orchestration.queries import changed_files
from breedhouse_resources.engine.session import is_busy, site_lock
from breedhouse_resources.engine.stamp import Stamp, current_stamp
from breedhouse_resources.inventory import appearance, bytes_to_hash, known_hashes, signature
from breedhouse_resources.options import SensorOptions
from breedhouse_resources.publishing import publish_invalid_settings
from breedhouse_resources.settings import SettingsError, load_settings
from breedhouse_resources.site import Site
from breedhouse_resources.warehouse import served_site
from breedhouse_warehouse import snapshots
from breedhouse_warehouse.published import open_published

MAX_ATTEMPTS = 3
"""A refresh that dies this often on the same files is not started again until they change."""
MAX_HASHED_BYTES = 1 << 27
"""A tick must be quick. If more than this has to be read to know what is new, a refresh reads it."""
GAVE_UP = (
    "The last refreshes did not finish. Their runs in Dagster say why. The next starts when a file or setting changes. "
    "If breedhouse has been upgraded, restart `breedhouse up`."
)
_BACKFILLING = BulkActionsFilter(statuses=[BulkActionStatus.REQUESTED])
Cursor = dict[str, Any]


@dg.sensor(job=refresh_job, minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
def landing_sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Starts a refresh when the site differs from what was last published, once its files have stopped changing."""
    cursor = json.loads(context.cursor or "{}")
    try:
        answer = _decide(served_site(), context.instance, cursor)
    except BreedhouseError as error:
        answer = dg.SkipReason(str(error))
    context.update_cursor(json.dumps(cursor))
    return answer


def _decide(site: Site, instance: dg.DagsterInstance, cursor: Cursor) -> dg.RunRequest | dg.SkipReason:
    # Sizes and times are compared between ticks, never with the clock: a file server's own may be wrong.
    if cursor.get("seen") != (seen := appearance(site)):
        cursor |= {"seen": seen, "since": time.time(), "attempts": 0}
    # Any other run, such as a backfill's, leaves work for a refresh. That is no sign that refreshes die.
    if cursor.get("other_runs") != (other_runs := _count_other_runs(instance)):
        cursor |= {"other_runs": other_runs, "attempts": 0}
    if is_busy(site) or _is_starting(instance):
        return dg.SkipReason("A run is in progress.")
    try:
        settings = load_settings(site.settings_file)
    except SettingsError as error:
        if cursor.get("refused") != seen:
            TERMINAL.error(f"Nothing runs until the settings are valid. {error}")
            cursor["refused"] = seen
            with suppress(BreedhouseError):  # A warehouse of an earlier version may lack what the report reads.
                publish_invalid_settings(site, error)
        raise
    if time.time() - cursor["since"] < settings.options(SensorOptions).settle_seconds:
        return dg.SkipReason("Files have just changed. Waiting for the copy to finish.")
    if snapshots.is_waiting(site.snapshots):
        cursor["attempts"] = 0
        return _publish_waiting(site)
    # The first refresh also tells a new Dagster instance which partitions there are.
    is_introduced = cursor.get("introduced") or instance.has_asset_key(dg.AssetKey("landed_files"))
    if is_introduced and bytes_to_hash(site) <= MAX_HASHED_BYTES and (stamp := current_stamp(site)):
        cursor |= {"attempts": 0, "handled": seen, "settings": signature(site.settings_file)}
        return dg.SkipReason(_verdict(stamp))
    if cursor.get("handled") == seen and instance.get_backfills(_BACKFILLING):
        return dg.SkipReason("A backfill is in progress. A refresh starts when it ends.")
    if cursor["attempts"] >= MAX_ATTEMPTS:
        if cursor["attempts"] == MAX_ATTEMPTS:
            TERMINAL.error(GAVE_UP)
            cursor["attempts"] += 1
        return dg.SkipReason(GAVE_UP)
    changes = _changes(site, cursor)
    named = ", ".join(changes[:10]) + f" and {len(changes) - 10} more" * (len(changes) > 10)
    cursor |= {"attempts": cursor["attempts"] + 1, "introduced": True}
    cursor |= {"handled": seen, "settings": signature(site.settings_file)}
    return dg.RunRequest(tags={CHANGES_TAG: named or "nothing: it finishes earlier work"})


def _verdict(stamp: Stamp) -> str:
    problems = [*(f"Failed: {text}" for text in stamp.failed), *(f"Refused: {text}" for text in stamp.refused)]
    if not problems:
        return "The warehouse is up to date."
    return "\n".join(["Some results may be old. A refresh starts when a file or a setting changes.", *problems[:20]])


def _changes(site: Site, cursor: Cursor) -> list[str]:
    """The files that differ from those of the published warehouse."""
    now = known_hashes(site)
    found = changed_files(None, now)
    with suppress(BreedhouseError), open_published(site.warehouse) as warehouse:  # It may be absent, or damaged.
        found = changed_files(warehouse, now)
    changes = [f"{file} (removed)" if change == "removed" else file for file, change in found.items()]
    are_settings_new = "settings" in cursor and cursor["settings"] != signature(site.settings_file)
    return [site.settings_file.name, *changes] if are_settings_new else changes


def _publish_waiting(site: Site) -> dg.SkipReason:
    """A client that holds the warehouse open is waited for, however long. That uses up no attempts."""
    try:
        with site_lock(site):
            snapshots.publish_waiting(site.snapshots, site.warehouse)
    except snapshots.HeldOpenError:
        return dg.SkipReason(f"New results are waiting. Close the program that has {site.warehouse.name} open.")
    return dg.SkipReason("The results that were waiting are published.")


def _count_other_runs(instance: dg.DagsterInstance) -> int:
    """All but the sensor's own attempts. One that was stopped with the server is no attempt."""
    own = instance.get_runs_count(dg.RunsFilter.for_sensor(landing_sensor))
    return instance.get_runs_count() - own + instance.get_runs_count(dg.RunsFilter(tags={STOPPED_TAG: "true"}))


def _is_starting(instance: dg.DagsterInstance) -> bool:
    """A run that has been requested and does not hold the lock yet. One that died long ago does not count."""
    recent = dg.RunsFilter(statuses=UNFINISHED, updated_after=datetime.now(UTC) - timedelta(minutes=1))
    return any(COMMAND_TAG not in run.tags and run.job_name != "pull" for run in instance.get_runs(recent, limit=20))
