"""`breedhouse forget`"""

import click

from breedhouse_orchestration.commands.refresh import refresh_aloud
from breedhouse_orchestration.terminal.console import printable, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("folder")
@site_option
def forget(folder: str, site: Site) -> None:
    """Discard a release or a final field plan whose folder is gone.

    FOLDER is releases/NAME or designs/NAME. Until this command, the warehouse keeps what the folder held, and every
    refresh warns. After it, the name can be used again.
    """
    from breedhouse_orchestration.actions.frozen import forget as give_up

    give_up(site, folder, lambda: refresh_aloud(site), lambda: click.echo("Waiting for a refresh to end."))
    click.echo(f"The warehouse no longer has {printable(folder)}.")
