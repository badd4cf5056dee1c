"""Links from the Dagster UI to the report."""

import os
from functools import cache
from pathlib import Path

from breedhouse.reports.page import all_pages
from breedhouse_assets.framework.step import Step
from breedhouse_resources.site import Site
from breedhouse_warehouse.declare import Table, relation, tables_behind

REPORT_ADDRESS = "BREEDHOUSE_REPORT_ADDRESS"
"""The variable by which `breedhouse up` tells Dagster's processes where it serves the report."""


def page_address(step: Step, table: Table) -> str:
    """The page that a step draws, or the one that is most about a table: that on which it has the fewest others."""
    site = Site(Path(os.environ.get("BREEDHOUSE_SITE", ".")).resolve())
    report = os.environ.get(REPORT_ADDRESS) or site.report.as_uri()
    drawn = (page.name for page in _pages() if page.build is step.source)
    name = next(drawn, _pages_by_table().get(table.name))
    return f"{report}#{name}" if name else report


_pages = cache(all_pages)


@cache
def _pages_by_table() -> dict[str, str]:
    """A page that begins with a table comes before one that only reads it."""
    begun = [(page, page.tables[:1]) for page in _pages()]
    read = [(page, page.tables) for page in sorted(_pages(), key=lambda page: len(page.tables))]
    found: dict[str, str] = {}
    for page, names in (*begun, *read):
        for table in (table for name in names for table in tables_behind(relation(name))):
            found.setdefault(table.name, page.name)
    return found
