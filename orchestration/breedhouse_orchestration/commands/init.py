"""`breedhouse init`"""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", required=False, type=click.Path(path_type=Path, file_okay=False))
@click.option("--site", metavar="DIR", type=click.Path(path_type=Path, file_okay=False), help="The same as DIR.")
def init(folder: Path | None, site: Path | None) -> None:
    """Make an empty site, with commented settings."""
    from breedhouse_orchestration.manual.settings import settings_template

    folder = folder or site
    if folder is None:
        raise click.UsageError("Name the site's folder: breedhouse init DIR")
    settings = folder / "breedhouse.toml"
    if settings.exists():
        raise click.UsageError(f"{settings} exists, so this is a site already. Nothing was changed.")
    for name in ("landing", "reference"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    settings.write_text(settings_template(), encoding="utf-8")
    click.echo(
        f"Made the site {folder}. The settings are in {settings}.\n"
        "Go into that folder and run `breedhouse up`. Then open the address that it prints, and add your files there.\n"
        "Or copy your files into these folders, and run `breedhouse setup` and `breedhouse refresh`:\n"
        f"  {folder / 'landing'}/<institute>/trials/<season>/   plot data\n"
        f"  {folder / 'landing'}/<institute>/genotypes/         genotypes"
    )
