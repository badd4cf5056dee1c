"""`breedhouse up`"""

import logging
import os
import re
import signal
import socket
import warnings
from contextlib import ExitStack, suppress

import click

from breedhouse_orchestration.startup import without_collecting
from breedhouse_orchestration.terminal.console import site_option
from breedhouse_resources.site import Site

_ORIGIN = re.compile(r"https?://[a-z0-9.-]+(:\d{1,5})?")


def _public_origin(context: click.Context, parameter: click.Parameter, url: str | None) -> str | None:
    """As a browser writes it: in lower case, and without the default port."""
    if url is None:
        return None
    if not _ORIGIN.fullmatch(origin := url.lower().removesuffix("/")):
        raise click.BadParameter("Write an address with no path, such as https://breeding.example.org.")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@click.option("--url", metavar="ADDRESS", callback=_public_origin, help="The address of a proxy that users open.")
@site_option
def up(port: int, url: str | None, site: Site) -> None:
    """Serve the site to your browser, and keep it up to date. It listens on 127.0.0.1, and Ctrl-C stops it."""
    from filelock import FileLock, Timeout

    from breedhouse_resources.settings import load_settings

    load_settings(site.settings_file)
    site.private.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(site.private / "up.lock", blocking=False))
        except Timeout:
            raise click.UsageError(f"`breedhouse up` is running on {site.root} already.") from None
        try:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError:
            raise click.UsageError(f"Port {port} is in use, or is not allowed. Choose another with --port.") from None
        # A shell starts a background job with Ctrl-C ignored, and a service manager sends the other signals.
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN):
                signal.signal(getattr(signal, name), signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _serve(site, listener, url)
        click.echo("Stopped.")


def _serve(site: Site, listener: socket.socket, url: str | None) -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("dagster.daemon").setLevel(logging.ERROR)
    # Dagster's definitions read these as they are imported, here and in the process of each run.
    os.environ.update(BREEDHOUSE_SITE=str(site.root), BREEDHOUSE_REPORT_ADDRESS="/", PYTHONWARNINGS="ignore")
    with without_collecting():
        import uvicorn

        import breedhouse_orchestration.definitions  # noqa: F401  # Dagster loads it in a moment.
        from breedhouse_orchestration.dagster.instance import site_instance
        from breedhouse_orchestration.server.app import application
        from breedhouse_orchestration.server.dagster_service import PREFIX, loaded_dagster
        from breedhouse_orchestration.server.secrets import site_secrets

    secrets = site_secrets(site)
    with site_instance(site) as instance, loaded_dagster(instance) as dagster, dagster.daemons():
        app = application(site, secrets, dagster, url)
        address = url or f"http://127.0.0.1:{listener.getsockname()[1]}"
        click.echo(f"Watching {site.root}. Open this address:\n\n    {address}/?token={secrets.edit}\n")
        click.echo("Anyone with this address can change the site. The page Changes and settings has a read-only link.")
        click.echo(f"Dagster's UI is under {PREFIX}. Ctrl-C stops the server.")
        config = uvicorn.Config(app, lifespan="off", log_level="critical", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])
