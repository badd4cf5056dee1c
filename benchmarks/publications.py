"""When a running refresh publishes each table."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from breedhouse_warehouse.published import open_published


@dataclass
class Publications:
    seconds: dict[str, float] = field(default_factory=dict)
    """By table, from the start until a published warehouse had it fresh."""

    def until(self, *tables: str) -> str:
        if not set(tables) <= set(self.seconds):
            return "–"
        return f"{max(self.seconds[table] for table in tables):.0f} s"


@contextmanager
def watching(site: Path) -> Iterator[Publications]:
    found = Publications()
    started = time.perf_counter()
    done = threading.Event()
    warehouse = site / "warehouse.duckdb"

    def watch() -> None:
        seen = warehouse.resolve()
        while not done.wait(0.1):
            if warehouse.resolve() != seen:
                seen = warehouse.resolve()
                seconds = time.perf_counter() - started
                with open_published(warehouse) as published:
                    for row in published.records("SELECT table_name FROM table_status WHERE state = 'fresh'"):
                        found.seconds.setdefault(row["table_name"], seconds)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield found
    finally:
        done.set()
        watcher.join()
