"""`breedhouse sql`"""

import click

from breedhouse_orchestration.terminal.console import format_option, print_rows, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("query")
@format_option
@site_option
def sql(query: str, style: str, site: Site) -> None:
    """Run a read-only SQL query on the warehouse."""
    from breedhouse_warehouse.published import open_published

    with open_published(site.warehouse, as_user=True) as warehouse:
        names, rows = warehouse.query(query)
    print_rows(names, rows, style)
