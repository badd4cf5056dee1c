"""Links from the Dagster UI to the report."""

import os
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
    pages = [page for page in all_pages() if page.build is step.source]
    for page in all_pages():
        if any(table in tables_behind(relation(name)) for name in page.tables[:1]):
            pages.append(page)
    for page in sorted(all_pages(), key=lambda page: len(page.tables)):
        if any(table in tables_behind(relation(name)) for name in page.tables):
            pages.append(page)
    return f"{report}#{pages[0].name}" if pages else report
