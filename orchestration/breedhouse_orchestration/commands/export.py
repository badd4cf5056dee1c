"""`breedhouse export`"""

import re
from pathlib import Path

import click

from breedhouse.files import atomic_path
from breedhouse_orchestration.terminal.console import printable, site_option
from breedhouse_resources.site import INPUT_FOLDERS, Site

ENDINGS = {"vcf": "vcf", "hmp": "hapmap", "hmp.txt": "hapmap", "fasta": "fasta", "fa": "fasta"}


@click.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--panel", metavar="NAME", help="An institute, or `joint`. Needed where the site has several.")
@site_option
def export(file: Path, panel: str | None, site: Site) -> None:
    """Write a panel's SNP calls, as observed, to FILE.

    The name gives the format: .vcf, .hmp.txt (HapMap), or .fasta for the tags of SNPs that were called from reads.
    Add .gz to compress it.
    """
    from breedhouse_orchestration.actions import exports
    from breedhouse_warehouse.published import open_published

    ending = re.search(rf"\.({'|'.join(map(re.escape, ENDINGS))})(\.gz)?$", file.name.lower())
    if not ending:
        raise click.UsageError(
            f"The format is not clear from the name {file.name!r}. End it with .vcf, .hmp.txt or .fasta."
        )
    if not file.parent.is_dir():
        raise click.UsageError(f"There is no folder {file.parent}. Make it first.")
    for folder in INPUT_FOLDERS:
        if file.parent.resolve().is_relative_to((site.root / folder).resolve()):
            raise click.UsageError(f"The next refresh would read a file in {folder}/. Choose another folder.")
    with open_published(site.warehouse) as warehouse, atomic_path(file) as staged:
        panels = [name for (name,) in warehouse.query("SELECT DISTINCT panel FROM markers ORDER BY panel")[1]]
        if not panels:
            raise click.ClickException(
                "The warehouse has no genotypes. Add genotypes or GBS reads to landing/, and refresh."
            )
        if (panel := panel or (panels[0] if len(panels) == 1 else "")) not in panels:
            raise click.UsageError(f"Choose a panel with --panel: {printable(', '.join(panels))}.")
        write = {"vcf": exports.to_vcf, "hapmap": exports.to_hapmap, "fasta": exports.to_fasta}[ENDINGS[ending[1]]]
        summary = write(warehouse, panel, staged)
    click.echo(printable(f"Wrote {file}: {summary}"))
