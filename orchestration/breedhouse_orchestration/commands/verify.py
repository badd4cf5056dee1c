"""`breedhouse verify`"""

import click

from breedhouse_orchestration.terminal.console import printable, site_option
from breedhouse_resources.site import Site


@click.command()
@site_option
def verify(site: Site) -> None:
    """Check that no release or final field plan has changed.

    Exits with 1 if a file or a folder is missing or has changed.
    """
    from breedhouse_orchestration.actions.frozen import verify as check

    folders = check(site)
    if not folders:
        click.echo("The site has no release and no final field plan.")
    for checked in folders:
        if checked.faults:
            click.secho(printable(f"{checked.folder}: {checked.message}"), fg="red")
        else:
            click.echo(f"{printable(checked.folder)}: unchanged.")
    if any(checked.faults for checked in folders):
        raise SystemExit(1)
