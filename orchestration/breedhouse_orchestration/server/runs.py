"""Starts refreshes, releases and final designs for the browser, and says how they are doing. Each is a Dagster run."""

from typing import Any

import dagster as dg

from breedhouse.formats.frozen.release import check_name
from breedhouse_orchestration.dagster.instance import COMMAND_TAG, UNFINISHED
from breedhouse_orchestration.dagster.jobs import CHANGES_TAG, READING_TAG
from breedhouse_orchestration.dagster.schedules import refresh_and_release, refresh_and_write_design
from breedhouse_orchestration.server.dagster_service import Dagster
from breedhouse_resources.engine.progress import read_progress
from breedhouse_resources.engine.session import is_busy
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site

_BY_THE_BROWSER = {"user": "the workbench"}
_CUT_OFF = "It was stopped before it ended."


class Runs:
    def __init__(self, site: Site, dagster: Dagster) -> None:
        self._site = site
        self._dagster = dagster

    def refresh(self, changed: str) -> None:
        """A refresh that is waiting reads the site when its turn comes, so no second one need wait."""
        load_settings(self._site.settings_file)
        if not any(run.job_name == "refresh" and READING_TAG not in run.tags for run in self._unfinished()):
            self._dagster.launch("refresh", tags=_BY_THE_BROWSER | {CHANGES_TAG: changed[:1000] or "nothing"})

    def release(self, name: str | None) -> str:
        if name is not None:
            check_name(self._site.root / "releases", name)
        return self._launch("season", refresh_and_release, name)

    def design(self, name: str) -> str:
        return self._launch("design", refresh_and_write_design, name)

    def state(self, run_id: str | None) -> dict[str, Any]:
        """`failure` says why the given run failed, or else why the latest run did."""
        unfinished, is_locked = self._unfinished(), is_busy(self._site)
        instance = self._dagster.instance
        own = instance.get_run_by_id(run_id) if run_id else None
        ended = own if own and own.is_failure_or_canceled else next(iter(instance.get_runs(limit=1)), None)
        return {
            "is_busy": is_locked or bool(unfinished),
            "progress": read_progress(self._site) if is_locked else {},
            "failure": self._why(ended) if ended and ended.is_failure_or_canceled else None,
        }

    def _launch(self, job: str, op: dg.OpDefinition, name: str | None) -> str:
        load_settings(self._site.settings_file)
        return self._dagster.launch(job, {"ops": {op.name: {"config": {"name": name}}}}, _BY_THE_BROWSER)

    def _unfinished(self) -> list[dg.DagsterRun]:
        """A command's run shows by the site's lock. If it was killed, it stays open until the next refresh."""
        runs = self._dagster.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED), limit=50)
        return [run for run in runs if COMMAND_TAG not in run.tags]

    def _why(self, run: dg.DagsterRun) -> dict[str, str]:
        failures = self._dagster.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
        data = failures[0].get_dagster_event().step_failure_data if failures else None
        said = data and (data.user_failure_data.description if data.user_failure_data else data.error_display_string)
        return {"job": run.job_name, "run": run.run_id, "message": said or _CUT_OFF}
