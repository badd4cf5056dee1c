"""The report. Each page is an asset, so that only the pages whose tables changed are drawn again."""

from typing import Any

import pandas as pd

from breedhouse.reports.html import page_html
from breedhouse.reports.page import FOR_EVERY_PAGE, Page, all_pages
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import only
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import all_tables, relation
from breedhouse_warehouse.tables.landing import REPORT_PAGES


class Tables:
    """The warehouse as a page sees it: by table name."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def read(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame:
        return self._work.read(relation(table), *columns, **where)

    def distinct(self, table: str, /, *columns: str, **where: Any) -> pd.DataFrame:
        return self._work.distinct(relation(table), *columns, **where)

    def matrix(self, table: str, column: str, /, **where: Any) -> Any:
        return self._work.matrix(all_tables()[table], column, **where)


def _define(page: Page) -> None:
    @table_asset(
        REPORT_PAGES,
        reads=[relation(name) for name in dict.fromkeys([*page.tables, *FOR_EVERY_PAGE])],
        per=only("page", page.name),
        waits_for_failures=False,
        name=f"{page.name}_page",
        source=page.build,
    )
    def draw(work: Work) -> Rows:
        """Draws one page of `reports/index.html`. A page with nothing to show is left out."""
        html = page_html(list(page.build(Tables(work))))
        rows = [{"title": page.title, "position": page.position, "html": html}] if html else []
        return {REPORT_PAGES: pd.DataFrame(rows)}


for _page in all_pages():
    _define(_page)
