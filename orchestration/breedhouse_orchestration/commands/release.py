"""`breedhouse release`"""

import click

from breedhouse_orchestration.commands.refresh import refresh_aloud
from breedhouse_orchestration.terminal.console import printable, say_waiting, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("name", required=False)
@site_option
def release(name: str | None, site: Site) -> None:
    """Refresh, then save the results as releases/NAME. The default name is today's date.

    A release never changes, and its name cannot be used again.
    """
    from breedhouse.formats.frozen.mating_plan import UPLOAD, WISH_LIST
    from breedhouse.formats.frozen.release import MANIFEST, read_manifest
    from breedhouse.formats.io.uploads import formula_warnings
    from breedhouse_orchestration.actions.release import WORKBOOK
    from breedhouse_orchestration.actions.release import release as freeze

    folder = freeze(site, name, lambda: refresh_aloud(site), say_waiting)
    click.echo(f"Released {folder}.")
    if (folder / WORKBOOK).exists():
        click.echo(f"The crossing sheet is {folder / WORKBOOK}.")
        click.echo(f"Each plan is also there for Intercross (*{WISH_LIST}) and for Breedbase (*{UPLOAD}).")
        for warning in formula_warnings(folder.glob(f"*{WISH_LIST}")):
            click.secho(printable(warning), fg="yellow", err=True)
    else:
        click.echo("It has no crossing sheet, since no index has a mating plan. The report's Crosses page says why.")
    for path in read_manifest(folder / MANIFEST).refused:
        click.secho(
            f"The file {printable(path)} is refused, so the release does not use its newest content.",
            fg="red",
            err=True,
        )
