"""`breedhouse check`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breedhouse.errors import InputError
from breedhouse_orchestration.console import print_table, printable
from breedhouse_resources.site import KINDS, Site

if TYPE_CHECKING:
    from breedhouse.formats.describe import Description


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
    for number, path in enumerate(files):
        click.secho("\n" * (number > 0) + printable(path), bold=True)
        try:
            _print(_described(path.absolute(), Site.at(site) if site else None, institute, kind))
        except InputError as error:
            refused += 1
            click.echo(f"  Refused: {printable(error)}")
    raise SystemExit(1 if refused else 0)


def _described(path: Path, site: Site | None, institute: str | None, kind: str | None) -> "Description":
    from breedhouse.formats.describe import Context, describe
    from breedhouse.spectra.options import NirsOptions
    from breedhouse.trials.options import InstituteOptions, TraitOptions
    from breedhouse_resources.settings import load_settings

    home, folders = _home(path)
    settings = load_settings((site or home or Site(Path.cwd())).settings_file)
    landed_in, landed_as, season = [*folders, None, None, None][:3]
    own = settings.named(InstituteOptions).get(institute or landed_in or "") or InstituteOptions()
    context = Context(season, own.columns, settings.named(TraitOptions), {"unit": settings.options(NirsOptions).unit})
    return describe(path, kind or (landed_as and landed_as.lower()), context)


def _home(path: Path) -> tuple[Site | None, Sequence[str]]:
    """The site that a file lies in, and its institute, kind and season folder as far as the path gives them."""
    for folder in path.parents:
        below = path.relative_to(folder).parts[:-1]
        if folder.name == "landing" and len(below) > 1 and below[1].lower() in KINDS:
            return Site(folder.parent), below
        if folder.name == "reference" and Site(folder.parent).settings_file.is_file():
            return Site(folder.parent), ("", "reference")
    return None, ()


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
