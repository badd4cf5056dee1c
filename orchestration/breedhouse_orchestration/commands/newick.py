"""`breedhouse newick`"""

import click

from breedhouse_orchestration.terminal.console import site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("panel")
@site_option
def newick(panel: str, site: Site) -> None:
    """Print the tree of an institute, or of `joint`, as Newick."""
    from breedhouse_warehouse.published import open_published

    with open_published(site.warehouse) as warehouse:
        trees = dict(warehouse.query("SELECT panel, newick FROM trees ORDER BY panel")[1])
    if panel not in trees:
        known = f"These have one: {', '.join(trees)}." if trees else "`breedhouse status --all` says why."
        raise click.UsageError(f"The panel {panel!r} has no tree. {known}")
    click.echo(trees[panel])
