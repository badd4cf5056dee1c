"""The server's routes without Dagster's daemons."""

import re
from functools import cache
from unittest.mock import Mock

from starlette.routing import Mount, WebSocketRoute

from breedhouse_orchestration.server.app import application
from breedhouse_orchestration.server.dagster_service import Dagster
from breedhouse_orchestration.server.secrets import Secrets

SECRETS = Secrets("e" * 48, "r" * 48)


@cache
def _ui():
    return Dagster(Mock()).ui()


def app_of(site, public=None):
    """With the mock that stands for Dagster, which records what is launched."""
    dagster = Mock(ui=_ui)
    dagster.instance.get_runs.return_value = []
    dagster.launch.return_value = "run"
    return application(site, SECRETS, dagster, public), dagster


def every_route(site):
    """Pairs of a method, or `WEBSOCKET`, and a path."""

    def walk(routes, prefix):
        for route in routes:
            path = prefix + re.sub(r"{.*?}", "x", route.path)
            if isinstance(route, Mount):
                yield from walk(route.routes, path) if route.routes else [("GET", f"{path}/x")]
            else:
                yield from (
                    (method, path) for method in ({"WEBSOCKET"} if isinstance(route, WebSocketRoute) else route.methods)
                )

    return sorted(set(walk(app_of(site)[0]._app.routes, "")))
