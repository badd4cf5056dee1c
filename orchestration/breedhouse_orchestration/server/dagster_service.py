"""Dagster's UI and daemons, inside this process. `dagster dev` would open sockets that have no guard."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster._daemon.auto_run_reexecution.event_log_consumer import EventLogConsumerDaemon
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster_webserver.webserver import DagsterWebserver
from starlette.routing import Mount, Route

from breedhouse_orchestration.dagster.instance import close_launched_runs

PREFIX = "/dagster"
LOCATION = "orchestration.definitions"
"""Dagster remembers under this name which sensors and schedules are turned off, so it never changes."""


class _Workspace(WorkspaceProcessContext):
    """Code that is loaded in this process cannot be loaded again. Dagster would lose it at "Reload definitions"."""

    def reload_workspace(self) -> None:
        self.refresh_workspace()

    def reload_code_location(self, name: str) -> None:
        self.refresh_workspace()


class Dagster:
    def __init__(self, workspace: WorkspaceProcessContext) -> None:
        self.instance = workspace.instance
        self._workspace = workspace

    def ui(self) -> Mount:
        """Without the viewer of notebooks, which reads any on the machine. A mere link cannot send GraphQL."""
        webserver: DagsterWebserver[Any, Any] = DagsterWebserver(self._workspace, PREFIX)
        routes = [route for route in webserver.build_routes()[0].routes if not route.path.endswith("/notebook")]
        for route in routes:
            if isinstance(route, Route) and route.path == "/graphql":
                route.methods = {"POST"}
        return Mount(PREFIX, routes=routes, middleware=webserver.build_middleware())

    def launch(self, job: str, config: Mapping[str, Any] | None = None, tags: Mapping[str, str] | None = None) -> str:
        """Starts a run, and gives its id. It skips the queue, which is looked at only once a second."""
        from breedhouse_orchestration.definitions import defs

        context = self._workspace.create_request_context()
        [repository] = context.get_code_location(LOCATION).get_repositories().values()
        remote = repository.get_full_job(job)
        run = self.instance.create_run_for_job(
            defs.resolve_job_def(job),
            run_config=config,
            tags={**remote.run_tags, **(tags or {})},
            remote_job_origin=remote.get_remote_origin(),
            job_code_origin=remote.get_python_origin(),
        )
        return self.instance.launch_run(run.run_id, context).run_id

    @contextmanager
    def daemons(self) -> Iterator[None]:
        """The sensor, the schedules and the queue. Runs that are cut off are closed, and tried again at a restart."""
        with ExitStack() as stack:
            # The daemon that retries runs overlooks all that failed before it first looked.
            list(EventLogConsumerDaemon().run_iteration(self._workspace))
            close_launched_runs(self.instance)
            stack.callback(close_launched_runs, self.instance)
            stack.enter_context(self.instance.run_launcher.working())  # type: ignore[attr-defined]
            daemons = [stack.enter_context(daemon) for daemon in create_daemons_from_instance(self.instance)]
            stack.enter_context(DagsterDaemonController(self._workspace, daemons))
            yield


@contextmanager
def loaded_dagster(instance: dg.DagsterInstance) -> Iterator[Dagster]:
    target = LoadableTargetOrigin(executable_path=sys.executable, module_name="breedhouse_orchestration.definitions")
    origin = InProcessCodeLocationOrigin(target, location_name=LOCATION)
    with _Workspace(instance, InProcessWorkspaceLoadTarget(origin), dg.__version__) as workspace:
        yield Dagster(workspace)
