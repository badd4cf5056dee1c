"""`breedhouse check`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breedhouse.errors import InputError
from breedhouse_orchestration.startup import without_collecting
from breedhouse_orchestration.terminal.console import print_table, printable
from breedhouse_resources.site import KINDS, Site

if TYPE_CHECKING:
    from breedhouse.formats.describe import Description
    from breedhouse.formats.preview import Sheets


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(True, dir_okay=False, path_type=Path)
)
@click.option(
    "--site",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The site whose settings are used. Default: the site that contains the file, or the current folder.",
)
@click.option("--institute", metavar="NAME", help="Use this institute's column names, for a file outside landing/.")
@click.option("--kind", type=click.Choice([*KINDS, "reference"]), help="Default: from its folder or its content.")
def check(files: Sequence[Path], site: Path | None, institute: str | None, kind: str | None) -> None:
    """Show how files would be read, and store nothing. Exits with 1 if one would be refused."""
    with without_collecting():
        from breedhouse_orchestration.actions.check import described

    refused = 0
    known: dict[tuple[Path, str], Sheets] = {}
    for number, path in enumerate(files):
        click.secho("\n" * (number > 0) + printable(path), bold=True)
        try:
            _print(described(path.absolute(), Site.at(site) if site else None, institute, kind, known, say=_note))
        except InputError as error:
            refused += 1
            click.echo(f"  Refused: {printable(error)}")
    raise SystemExit(1 if refused else 0)


def _print(found: "Description") -> None:
    facts = {"kind": f"{found.kind}: {found.form}", **found.facts}
    for name, fact in facts.items():
        click.echo(f"  {name:<{max(map(len, facts))}}  {printable(fact)}")
    if len(found.table):
        click.echo()
        print_table(
            list(found.table.columns), found.table.astype(object).where(found.table.notna(), None).to_numpy().tolist()
        )
    for doubt in found.doubts:
        _note(doubt)


def _note(message: str) -> None:
    click.echo(f"  Note: {printable(message)}")
