"""Makes what is stored visible, as `warehouse.duckdb` and the report."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import pandas as pd

from breedhouse.cache import cache_folder
from breedhouse.files import remove_unfinished, write_atomically
from breedhouse.reports.html import whole_report
from breedhouse.reports.page import goals_first
from breedhouse.selection.options import IndexOptions
from breedhouse_resources.engine.session import Session, site_lock
from breedhouse_resources.engine.stamp import clear_stamp
from breedhouse_resources.options import ReportOptions
from breedhouse_resources.settings import SettingsError
from breedhouse_resources.site import Site
from breedhouse_warehouse import snapshots
from breedhouse_warehouse.published import open_published


def publish(session: Session) -> None:
    site, database = session.site, session.database
    with database.transaction():
        session.ledger.write_status()
    with database.whole_file() as path:
        snapshots.publish(path, site.snapshots, site.warehouse)
    remove_unfinished(site.report.parent)
    indices, notice = list(session.settings.named(IndexOptions)), session.settings.options(ReportOptions).notice
    write_atomically(site.report, _report(site, database.query, indices, notice))


def publish_invalid_settings(site: Site, error: SettingsError) -> None:
    """Say on every page of the report that nothing runs. The next refresh takes the message away."""
    problem = f"Nothing is refreshed until the settings are valid, so these results may be old. {error}"
    with site_lock(site), ExitStack() as stack:
        clear_stamp(site)
        if site.warehouse.exists():
            warehouse = stack.enter_context(open_published(site.warehouse))
            write_atomically(site.report, _report(site, lambda sql: warehouse.query(sql)[1], problem=problem))
        else:
            write_atomically(site.report, _report(site, lambda sql: [], problem=problem))


def _report(
    site: Site,
    query: Callable[[str], list[Any]],
    indices: Sequence[str] = (),
    notice: str | None = None,
    problem: str | None = None,
) -> str:
    terms = pd.DataFrame(
        query("SELECT index_name, trait, weight FROM index_terms"), columns=["index_name", "trait", "weight"]
    )
    behind = query("SELECT table_name FROM table_status WHERE state != 'fresh' ORDER BY 1")
    traits = pd.DataFrame(query("SELECT trait, position FROM traits"), columns=["trait", "position"])
    return whole_report(
        site.root.name,
        dict(query("SELECT page, html FROM report_pages")),
        cache_folder=cache_folder(),
        traits=goals_first(terms, traits),
        units=query("SELECT trait, unit FROM traits WHERE unit IS NOT NULL ORDER BY 1"),
        recommended=query("SELECT DISTINCT trait, training FROM merit WHERE is_recommended ORDER BY ALL"),
        indices=list(dict.fromkeys([*indices, *terms["index_name"]])),
        date=next((str(time)[:10] for (time,) in query("SELECT max(finished_at) FROM steps") if time), None),
        stale_tables=[name for (name,) in behind],
        notice=notice,
        problem=problem,
    )
