"""`breedhouse score`"""

from pathlib import Path

import click

from breedhouse_orchestration.startup import without_collecting
from breedhouse_orchestration.terminal.console import format_option, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("file", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--release", metavar="NAME", help="Use the fits of releases/NAME. Default: today's.")
@click.option(
    "--institute",
    metavar="NAME",
    help="The institute of the seedlings. It decides the cautions and how the file is read. Default: none.",
)
@click.option(
    "--training",
    "trainings",
    metavar="NAME",
    multiple=True,
    help="A training set to use. Default: the recommended ones.",
)
@format_option
@site_option
def score(
    file: Path, release: str | None, institute: str | None, trainings: tuple[str, ...], style: str, site: Site
) -> None:
    """Rank the seedlings in a genotype FILE. This uses the stored fits, and the site is not changed.

    The table has a line per seedling. CSV and JSON have every column of `merit`, and then the indices.
    """
    with without_collecting():
        from breedhouse_orchestration.actions.seedlings import score_file
        from breedhouse_orchestration.terminal.scores import print_scores

    print_scores(score_file(site, file, release, institute, trainings), style)
