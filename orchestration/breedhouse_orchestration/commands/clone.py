"""`breedhouse clone`"""

import click

from breedhouse_orchestration.terminal.console import site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("name")
@site_option
def clone(name: str, site: Site) -> None:
    """Print what is known of a clone. NAME may be any spelling or alias in the site's files."""
    from breedhouse_orchestration.terminal.clone_card import print_card
    from breedhouse_orchestration.terminal.clone_search import clones_named
    from breedhouse_warehouse.published import open_published

    with open_published(site.warehouse) as warehouse:
        for number, found in enumerate(clones_named(warehouse, name)):
            if number:
                click.echo()
            print_card(warehouse, found)
