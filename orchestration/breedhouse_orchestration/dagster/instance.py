"""Dagster's home inside a site."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
from sqlalchemy.exc import DBAPIError

from breedhouse.cache import cache_folder
from breedhouse.errors import BreedhouseError
from breedhouse.files import atomic_path, write_atomically
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.site import Site

COMMAND_TAG = "breedhouse/refresh"
"""On the runs that a command executes in its own process."""
STOPPED_TAG = "breedhouse/stopped"
"""On the runs that ended because the server did."""
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
NO_RETRY = {"dagster/max_retries": "0"}
KEPT_RUNS = 2000
KEPT_DAYS = 7


def _open(home: Path) -> dg.DagsterInstance:
    config = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "event_log_storage": {
            "module": "breedhouse_orchestration.dagster.event_log",
            "class": "EventLog",
            "config": {"base_dir": str(home / "history")},
        },
        # Everything that a run logs is in the event log; capturing its output too would start two processes a run.
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        # Writers queue on the site's lock. A limit on all runs would let one that was killed block the queue for ever.
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": {
                "max_concurrent_runs": -1,
                "dequeue_interval_seconds": 1,
                "tag_concurrency_limits": [
                    {"key": "dagster/backfill", "limit": 1, "value": {"applyLimitPerUniqueValue": True}}
                ],
            },
        },
        "run_launcher": {"module": "breedhouse_orchestration.dagster.launcher", "class": "Launcher"},
        # A run that was cut off starts again. One whose work failed does not: it would only fail in the same way.
        "run_retries": {"enabled": True, "max_retries": 5, "retry_on_asset_or_op_failure": False},
        "auto_materialize": {"enabled": False, "use_sensors": False},
        "retention": {"sensor": {"purge_after_days": 2}},
    }
    write_atomically(home / "dagster.yaml", json.dumps(config, indent=2))  # JSON is YAML.
    return dg.DagsterInstance.from_config(str(home))


def _fit_for_url(folder: Path) -> Path:
    """Dagster puts its databases' paths into URLs as they are, where `%20` and `?` mean something else.

    Such a folder is reached through a link in the user's cache. Where there are no links, Dagster's home lies there.
    """
    if not re.search(r"%[0-9A-Fa-f]{2}|\?", str(folder)):
        return folder
    folder.mkdir(exist_ok=True)
    link = cache_folder() / hashlib.sha256(bytes(folder)).hexdigest()[:32]
    with suppress(OSError):
        link.symlink_to(folder, target_is_directory=True)
    return link


def _empty_home() -> Path:
    """To create Dagster's databases takes a second, so that is done once, in the user's cache."""
    home = cache_folder() / f"dagster-{dg.__version__}"
    if not home.exists():
        # The rename fails if another process has made the folder meanwhile.
        with suppress(OSError), atomic_path(home) as staged:
            _open(staged).dispose()
    return home


@contextmanager
def site_instance(site: Site) -> Iterator[dg.DagsterInstance]:
    """Its home is made if it does not exist yet."""
    private = _fit_for_url(site.private)
    home = private / "dagster"
    try:
        if not home.exists():  # Made aside, since Dagster would trust the half-made databases of a killed process.
            with site_lock(site), atomic_path(home) as staged:
                if not home.exists():
                    shutil.copytree(_empty_home(), staged)
        with _open(home) as instance:
            yield instance
    except DBAPIError as error:
        raise BreedhouseError(
            f"{home}: Dagster cannot write its history ({error.orig}). The published warehouse is safe. Free some "
            "disk space if it is full, or delete this folder if it is damaged; then refresh again."
        ) from error


def close_launched_runs(instance: dg.DagsterInstance) -> None:
    """When the server starts or stops, no run that it launched has a process. Dagster tries a failed one again."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
        if run.status == dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        elif run.status != dg.DagsterRunStatus.QUEUED and COMMAND_TAG not in run.tags:
            instance.add_run_tags(run.run_id, {STOPPED_TAG: "true"})
            instance.report_run_failed(run, "`breedhouse up` was stopped. The work continues when it starts again.")


def tidy_runs(instance: dg.DagsterInstance, own_run: str = "") -> None:
    """Close the run of a command that was killed, and prune old ones. The caller holds the site's lock."""
    for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED, tags={COMMAND_TAG: "true"})):
        if run.run_id != own_run:
            instance.report_run_failed(run, "The refresh was interrupted. The next one continues from here.")
    if (surplus := instance.get_runs_count() - KEPT_RUNS) > 0:
        old = dg.RunsFilter(created_before=datetime.now(UTC) - timedelta(days=KEPT_DAYS))
        for record in instance.get_run_records(old, limit=min(surplus, 200), ascending=True):
            instance.delete_run(record.dagster_run.run_id)
