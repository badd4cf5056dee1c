"""One writer's hold on a site: the lock, the working database, and publishing."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from breedhouse.reports.html import whole_report
from resources.compute import Compute
from resources.ledger import Ledger
from resources.options import ComputeOptions, ReportOptions
from resources.settings import Settings, load_settings
from resources.site import Site
from resources.small_files import write_atomically
from resources.stamp import clear_stamp
from warehouse.database import Database
from warehouse.snapshots import publish


@dataclass
class Session:
    site: Site
    settings: Settings
    database: Database
    ledger: Ledger
    compute: Compute
    by_hand: bool
    """True in a run launched from the UI, which reads files again even if they have not changed."""

    def publish(self) -> None:
        """Make what is stored visible, as `warehouse.duckdb` and the report."""
        with self.database.transaction():
            self.ledger.write_status()
        with self.database.whole_file() as path:
            publish(path, self.site.private / "snapshots", self.site.warehouse)
        pages = self.database.query("SELECT page, title, html FROM report_pages ORDER BY position")
        behind = self.database.query("SELECT table_name FROM table_status WHERE state != 'fresh' ORDER BY 1")
        notice = self.settings.options(ReportOptions).notice
        report = whole_report(self.site.root.name, pages, [name for (name,) in behind], notice)
        write_atomically(self.site.report, report)


@contextmanager
def site_lock(site: Site, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """The one lock of a site. A thread may take it again; the system frees it when a process dies."""
    site.private.mkdir(exist_ok=True)
    lock = FileLock(site.private / "lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        lock.release()


def is_busy(site: Site) -> bool:
    site.private.mkdir(exist_ok=True)
    try:
        with FileLock(site.private / "lock", blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def open_session(site: Site, *, by_hand: bool = False) -> Iterator[Session]:
    with site_lock(site), ExitStack() as stack:
        settings = load_settings(site.settings_file)
        database = stack.enter_context(closing(Database(site.private / "working.duckdb")))
        compute = stack.enter_context(closing(Compute(settings.options(ComputeOptions))))
        clear_stamp(site)
        shutil.rmtree(site.scratch(), ignore_errors=True)
        yield Session(site, settings, database, Ledger(site, database, settings), compute, by_hand)
