"""`breedhouse up`"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from breedhouse_orchestration.terminal.console import site_option
from breedhouse_resources.site import Site

GRACE_SECONDS = 15
_RUN_LOG = re.compile(r"\S+ (\S+) \S+ - dagster - (\w+) - \w+ - [0-9a-f-]{36} - (?:\d+ - )?(?:\w+ - )?(.*)")


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@site_option
def up(port: int, site: Site) -> None:
    """Serve the Dagster UI and the report on 127.0.0.1 and watch the site. Ctrl-C stops it."""
    from filelock import FileLock, Timeout

    from breedhouse_orchestration.dagster.instance import site_instance
    from breedhouse_orchestration.dagster.report_links import REPORT_ADDRESS, serving_report
    from breedhouse_resources.engine.session import site_lock
    from breedhouse_resources.settings import load_settings

    load_settings(site.settings_file)
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)) == 0:
            raise click.UsageError(f"Port {port} is in use. Choose another with --port.")
    waiting = site_lock(site, lambda: click.echo("Waiting for a refresh to end."))
    with waiting, site_instance(site) as instance:  # Made once here, or Dagster's processes would race to.
        home = instance.root_directory
    try:
        with FileLock(site.private / "up.lock", blocking=False), serving_report(site) as report:
            click.echo(f"Watching {site.root}. The UI starts at http://127.0.0.1:{port}. Ctrl-C stops it.")
            click.echo(f"The report is at {report}")
            raise SystemExit(_serve(home, port, {"BREEDHOUSE_SITE": str(site.root), REPORT_ADDRESS: report}))
    except Timeout:
        raise click.UsageError(f"`breedhouse up` is running on {site.root} already.") from None


def _serve(home: str, port: int, variables: dict[str, str]) -> int:
    # Handled signals are reset in a child, while ignored ones are inherited, and Dagster would then be deaf to them.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    command = [sys.executable, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workspace", str(_workspace(Path(home))), "--log-level", "warning"]
    environment = os.environ | variables | {"DAGSTER_HOME": home, "PYTHONWARNINGS": "ignore"}
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "errors": "replace"}
    server = subprocess.Popen(command, env=environment, cwd=home, start_new_session=True, **streams)
    threading.Thread(target=_relay, args=[server.stderr], daemon=True).start()
    try:
        return server.wait()
    except KeyboardInterrupt:
        click.echo("Stopping.")
        server.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            server.wait(GRACE_SECONDS)
        return 0
    finally:
        if hasattr(os, "killpg"):  # A refresh that is still going can be killed: the next one carries on.
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
        server.kill()


def _workspace(home: Path) -> Path:
    """Dagster remembers under the location's name which sensors and schedules are turned off, so that name is fixed."""
    module = {"module_name": "breedhouse_orchestration.definitions", "location_name": "orchestration.definitions"}
    path = home / "workspace.yaml"
    path.write_text(json.dumps({"load_from": [{"python_module": module}]}), encoding="utf-8")  # JSON is YAML.
    return path


def _relay(lines: Iterable[str]) -> None:
    """Show progress and problems. Every event of every run is in the UI."""
    for line in lines:
        logged = _RUN_LOG.match(click.unstyle(line))
        if not logged or logged[2] != "DEBUG":
            click.echo(f"{logged[1]}  {logged[3]}" if logged else line.rstrip(), err=True)
