"""`breedhouse forget`"""

import click

from breedhouse_orchestration.commands.refresh import refresh_aloud
from breedhouse_orchestration.terminal.console import printable, say_waiting, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("folder")
@site_option
def forget(folder: str, site: Site) -> None:
    """Discard a release or a final field plan whose folder is gone.

    FOLDER is releases/NAME or designs/NAME. The warehouse keeps the data of a lost folder, and every refresh warns
    about it. This command removes that data, and the name can then be used again.
    """
    from breedhouse_orchestration.actions.frozen import forget as give_up

    give_up(site, folder, lambda: refresh_aloud(site), say_waiting)
    click.echo(f"The warehouse no longer has {printable(folder)}.")
