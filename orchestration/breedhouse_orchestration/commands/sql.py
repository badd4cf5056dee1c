"""`breedhouse sql`"""

import csv
import json
import math
import sys
from decimal import Decimal
from typing import Any

import click

from breedhouse.formats.text import inert
from breedhouse_orchestration.console import print_table, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("query")
@click.option("--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@site_option
def sql(query: str, style: str, site: Site) -> None:
    """Run a read-only SQL query on the warehouse."""
    from breedhouse_warehouse.published import open_published

    with open_published(site.warehouse) as warehouse:
        names, rows = warehouse.query(query)
    if style == "json":
        click.echo(json.dumps([dict(zip(names, map(_plain, row), strict=True)) for row in rows], default=str))
    elif style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([map(inert, row) for row in [names, *rows]])
    else:
        print_table(names, rows)


def _plain(value: Any) -> Any:
    """JSON has no decimals, NaN or infinity."""
    if isinstance(value, Decimal):
        return float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
