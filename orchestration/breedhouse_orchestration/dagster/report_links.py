"""Links from the Dagster UI to the report. A browser follows no link from a served page to a file, so it is served."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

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


@contextmanager
def serving_report(site: Site) -> Iterator[str]:
    """Serves the report, and nothing else, on a free port of 127.0.0.1. Yields its address."""

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self) -> Any:
            is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
            if is_local and self.path == "/":
                return super().send_head()
            return self.send_error(HTTPStatus.NOT_FOUND)

        def translate_path(self, path: str) -> str:
            return str(site.report)

        def log_message(self, *_: Any) -> None:
            """Requests are no news."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
