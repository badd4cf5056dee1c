"""One writer's hold on a site: the lock, the working database and the ledger."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from breedhouse_resources.compute import Compute
from breedhouse_resources.engine.ledger import Ledger
from breedhouse_resources.engine.memory import memory_of_a_step
from breedhouse_resources.engine.progress import clear_progress
from breedhouse_resources.engine.stamp import clear_stamp, settings_digest
from breedhouse_resources.options import ComputeOptions
from breedhouse_resources.settings import Settings, load_settings
from breedhouse_resources.site import Site
from breedhouse_warehouse.database import Database


@dataclass
class Session:
    site: Site
    settings: Settings
    settings_digest: str
    database: Database
    ledger: Ledger
    compute: Compute
    rereads_files: bool
    """True in a run launched from the UI, which reads files again even if they have not changed."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held by whoever uses the database or the ledger while steps run side by side."""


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
        if lock.lock_counter == 1:
            clear_progress(site)  # It is that of an earlier refresh.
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
def open_session(site: Site, *, rereads_files: bool = False) -> Iterator[Session]:
    with site_lock(site), ExitStack() as stack:
        digest = settings_digest(site)  # Before they are read, so that an edit in between is not missed.
        settings = load_settings(site.settings_file)
        database = stack.enter_context(closing(Database(site.private / "working.duckdb")))
        stack.enter_context(database.interruptible())
        compute = stack.enter_context(closing(Compute(settings.options(ComputeOptions))))
        compute.expect(memory_of_a_step(database))
        clear_stamp(site)
        shutil.rmtree(site.scratch(), ignore_errors=True)
        yield Session(site, settings, digest, database, Ledger(site, database, settings), compute, rereads_files)
