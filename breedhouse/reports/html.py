"""Renders blocks as a page, and pages as one file that needs no network."""

import base64
import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from breedhouse.reports.page import Block, Listing

MAX_ROWS = 60_000
"""Per table in the report. The warehouse has them all."""


def page_html(blocks: Sequence[Block]) -> str:
    return templates().get_template("page.html").render(blocks=blocks, max_rows=MAX_ROWS).strip()


def whole_report(
    site: str, pages: Sequence[tuple[str, str, str]], stale_tables: Sequence[str], notice: str | None = None
) -> str:
    """`pages` holds each one's name, title and HTML."""
    template = templates().get_template("report.html")
    return template.render(site=site, pages=pages, stale_tables=stale_tables, notice=notice)


@cache
def templates() -> Environment:
    loader = PackageLoader("breedhouse.reports", "static")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda data: base64.b64encode(data).decode(),
        "coded": lambda text: Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text)))),
        "data": _data,
    }
    return environment


def _data(listing: Listing) -> dict[str, Any]:
    rows = listing.rows.head(MAX_ROWS)
    columns = [
        [float(f"{v:.7g}") if v == v else None for v in values]
        if values.dtype.kind == "f" and values.dtype.name.islower()
        else json.loads(values.to_json(orient="values"))
        for _, values in rows.items()
    ]
    return {"name": listing.name, "names": list(map(str, rows.columns)), "columns": columns, "choose": listing.choose}
