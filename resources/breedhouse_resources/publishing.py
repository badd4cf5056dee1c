"""Makes what is stored visible, as `warehouse.duckdb` and the report."""

import pandas as pd

from breedhouse.files import cache_folder, remove_unfinished, write_atomically
from breedhouse.reports.html import whole_report
from breedhouse.reports.page import goals_first
from breedhouse_resources.engine.session import Session
from breedhouse_resources.options import ReportOptions
from breedhouse_warehouse import snapshots


def publish(session: Session) -> None:
    site, database = session.site, session.database
    with database.transaction():
        session.ledger.write_status()
    with database.whole_file() as path:
        snapshots.publish(path, site.snapshots, site.warehouse)
    remove_unfinished(site.report.parent)
    write_atomically(site.report, _report(session))


def _report(session: Session) -> str:
    database = session.database
    terms = pd.DataFrame(
        database.query("SELECT index_name, trait, weight FROM index_terms"), columns=["index_name", "trait", "weight"]
    )
    behind = database.query("SELECT table_name FROM table_status WHERE state != 'fresh' ORDER BY 1")
    traits = pd.DataFrame(database.query("SELECT trait, position FROM traits"), columns=["trait", "position"])
    return whole_report(
        session.site.root.name,
        dict(database.query("SELECT page, html FROM report_pages")),
        cache_folder=cache_folder(),
        traits=goals_first(terms, traits),
        stale_tables=[name for (name,) in behind],
        notice=session.settings.options(ReportOptions).notice,
    )
