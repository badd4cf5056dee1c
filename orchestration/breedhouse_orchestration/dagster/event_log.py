"""Dagster's event log, for many events at once."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path

import dagster as dg
import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage

from breedhouse_resources.engine.stamp import clear_stamp
from breedhouse_resources.site import Site

_HELD: ContextVar[sqlalchemy.Connection | None] = ContextVar("connection", default=None)


class EventLog(ConsolidatedSqliteEventLogStorage):
    """One SQLite file for all runs, through one engine. It fills in only what every SQL storage of Dagster's provides.

    Dagster's own makes a database per run, or an engine per query; either costs more than most steps do. The format
    is unchanged. After a power cut the log may lack its last events, which nothing in the warehouse depends on.
    """

    _tables: Collection[str] = ()

    @cached_property
    def engine(self) -> sqlalchemy.Engine:
        """Without a pool: the live log watches the main file, which SQLite writes when its last connection closes."""
        address = sqlalchemy.URL.create("sqlite", database=self.get_db_path())
        engine = sqlalchemy.create_engine(address, connect_args={"timeout": 60}, poolclass=sqlalchemy.NullPool)
        sqlalchemy.event.listen(engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous = NORMAL"))
        return engine

    def run_connection(self, run_id: str | None) -> AbstractContextManager[sqlalchemy.Connection]:
        return self.index_connection()

    def index_connection(self) -> AbstractContextManager[sqlalchemy.Connection]:
        held = _HELD.get()
        return nullcontext(held) if held else self.engine.begin()

    def wipe_asset(self, asset_key: dg.AssetKey) -> None:
        """The site's stamp says that a refresh has nothing to do. Now one has to report this asset again."""
        super().wipe_asset(asset_key)
        clear_stamp(Site(Path(self.get_db_path()).resolve().parents[3]))

    def has_table(self, table_name: str) -> bool:
        """Dagster asks at every event. No table is ever dropped, so only an absent one is looked for again."""
        if table_name not in self._tables:
            self._tables = sqlalchemy.inspect(self.engine).get_table_names()
        return table_name in self._tables


@contextmanager
def one_transaction(instance: dg.DagsterInstance) -> Iterator[None]:
    """Events that this thread logs meanwhile share a connection, where the instance has such an event log."""
    if not isinstance(storage := instance.event_log_storage, EventLog):
        yield
        return
    with storage.engine.begin() as connection:
        token = _HELD.set(connection)
        try:
            yield
        finally:
            _HELD.reset(token)
