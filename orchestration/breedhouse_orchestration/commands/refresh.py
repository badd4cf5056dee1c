"""`breedhouse refresh`"""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from breedhouse_orchestration.startup import import_steps, without_collecting
from breedhouse_orchestration.terminal.console import printable, say_waiting, site_option
from breedhouse_resources.site import Site

if TYPE_CHECKING:
    from breedhouse_resources.engine.stamp import Stamp


@click.command()
@click.option("--select", metavar="TABLE", multiple=True, help="Only this table and what it needs. May be repeated.")
@site_option
def refresh(select: Sequence[str], site: Site) -> None:
    """Bring the warehouse up to date.

    Exits with 1 if a file was refused or a step failed; the other results are still published.
    """
    if not refresh_aloud(site, select):
        raise SystemExit(1)


def refresh_aloud(site: Site, select: Sequence[str] = ()) -> bool:
    """Refresh with progress on the terminal. True if nothing was refused and nothing failed."""
    from breedhouse_resources.engine.stamp import current_stamp

    if select:
        from breedhouse_orchestration.selected import selected_tables

        selected_tables(select)  # Refuses a misspelt name.
    stamp = current_stamp(site, select)
    if stamp and not stamp.failed:
        click.echo(f"Nothing is new: {'the selected tables are' if select else 'the warehouse is'} up to date.")
    else:
        from breedhouse_resources.helpers import one_helper_ahead

        with nullcontext() if site.warehouse.exists() else one_helper_ahead(import_steps):
            stamp = _refresh(site, select)
    if stamp.n_warnings:
        click.secho(f"Warnings: {stamp.n_warnings}. `breedhouse status --all` lists them.", fg="yellow")
    for word, messages in (("Damaged", stamp.damaged), ("Refused", stamp.refused), ("Failed", stamp.failed)):
        for message in messages:
            click.secho(f"{word}: {printable(message)}", fg="red", err=True)
    return not (stamp.refused or stamp.failed)


def _refresh(site: Site, select: Sequence[str]) -> "Stamp":
    from breedhouse_resources.settings import load_settings

    load_settings(site.settings_file)  # Refuses bad settings before the slow imports.
    with without_collecting():
        from breedhouse_orchestration.dagster.instance import site_instance
        from breedhouse_orchestration.dagster.jobs import refresh_here
        from breedhouse_orchestration.plan import all_steps
        from breedhouse_orchestration.terminal.progress_bar import showing_progress
        from breedhouse_resources.engine.ledger import Entry, label
        from breedhouse_resources.engine.session import site_lock

        all_steps()

    def show(entry: Entry) -> None:
        outcome = {"fresh": f"{entry.seconds:.1f} s", "stale": "waits", "failed": "FAILED"}[entry.state]
        say(f"  {printable(label(entry.step, entry.part)):<48}{outcome:>9}")

    started = time.perf_counter()
    with (
        site_lock(site, say_waiting),
        site_instance(site) as instance,
        showing_progress(site) as say,
    ):
        stamp = refresh_here(site, instance, select=select, progress=show)
    click.echo(f"Published {site.warehouse} and {site.report} in {time.perf_counter() - started:.0f} s.")
    return stamp
