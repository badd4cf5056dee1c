"""Makes what is stored visible, as `warehouse.duckdb` and the report."""

from breedhouse.reports.html import whole_report
from breedhouse_resources.engine.session import Session
from breedhouse_resources.options import ReportOptions
from breedhouse_resources.small_files import write_atomically
from breedhouse_warehouse import snapshots


def publish(session: Session) -> None:
    site, database = session.site, session.database
    with database.transaction():
        session.ledger.write_status()
    with database.whole_file() as path:
        snapshots.publish(path, site.snapshots, site.warehouse)
    pages = database.query("SELECT page, title, html FROM report_pages ORDER BY position, page")
    behind = database.query("SELECT table_name FROM table_status WHERE state != 'fresh' ORDER BY 1")
    notice = session.settings.options(ReportOptions).notice
    write_atomically(site.report, whole_report(site.root.name, pages, [name for (name,) in behind], notice))
