"""`breedhouse check`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breedhouse.errors import InputError
from breedhouse_orchestration.terminal.console import print_table, printable
from breedhouse_resources.site import KINDS, TABLE_KINDS, Site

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
    help="Whose settings apply. Default: the site that the file lies in, else the current folder.",
)
@click.option("--institute", metavar="NAME", help="Whose column names apply, for a file that is not landed yet.")
@click.option("--kind", type=click.Choice([*KINDS, "reference"]), help="Default: from its folder, else its content.")
def check(files: Sequence[Path], site: Path | None, institute: str | None, kind: str | None) -> None:
    """Say how files would be read, storing nothing. Exits with 1 if one would be refused."""
    refused = 0
    known: dict[tuple[Path, str], Sheets] = {}
    for number, path in enumerate(files):
        click.secho("\n" * (number > 0) + printable(path), bold=True)
        try:
            _print(_described(path.absolute(), Site.at(site) if site else None, institute, kind, known))
        except InputError as error:
            refused += 1
            click.echo(f"  Refused: {printable(error)}")
    raise SystemExit(1 if refused else 0)


def _described(
    path: Path, site: Site | None, institute: str | None, kind: str | None, known: dict[tuple[Path, str], "Sheets"]
) -> "Description":
    """`known` keeps each institute's sheets, so that they are read once for all files."""
    from breedhouse.formats.describe import Context, Description, describe
    from breedhouse.formats.unused_columns import unused_columns
    from breedhouse.genotypes.options import QcOptions
    from breedhouse_orchestration.actions.setup import sheets_of
    from breedhouse_resources.inventory import classify, files_of
    from breedhouse_resources.settings import load_settings

    home = _home(path)
    site = site or home or Site(Path.cwd())
    settings = load_settings(site.settings_file)
    context = Context(keep_filtered=settings.options(QcOptions).keep_filtered)
    if home:
        landed = path.relative_to(home.root).as_posix()
        about = classify(landed)
        if about["ignored"]:
            return Description("ignored", about["ignored"], {})
        context = replace(context, landed=landed, season=about["folder"])
        institute = institute or about["institute"]
        kind = kind or about["kind"]
    key = ((home or site).root, institute or "")
    if key not in known:
        known[key] = sheets_of(home or site, institute or "", settings)
        tables = [p for kind in TABLE_KINDS for p in files_of(home or site, institute or "", kind).values()]
        for unused in unused_columns(institute or "", known[key].institute, [path, *tables]):
            click.echo(f"  Note: {printable(unused.message)}")
    return describe(path, kind, replace(context, sheets=known[key]))


def _home(path: Path) -> Site | None:
    """The site that a file lies in."""
    for folder in path.parents:
        below = path.relative_to(folder).parts[:-1]
        is_landed = folder.name == "landing" and len(below) > 1 and below[1].lower() in KINDS
        if is_landed or (folder.name == "reference" and Site(folder.parent).settings_file.is_file()):
            return Site(folder.parent)
    return None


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
        click.echo(f"  Note: {printable(doubt)}")
