"""Dagster's event log, for many short runs."""

from contextlib import AbstractContextManager
from functools import cached_property

import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage


class EventLog(ConsolidatedSqliteEventLogStorage):
    """One SQLite file for all runs, through one engine. It fills in only what every SQL storage of Dagster's provides.

    Dagster's own makes a database per run, or an engine per query; either costs more than most steps do. The format
    is unchanged. After a power cut the log may lack its last events, which nothing in the warehouse depends on.
    """

    @cached_property
    def engine(self) -> sqlalchemy.Engine:
        """Without a pool: the live log watches the main file, which SQLite writes when its last connection closes."""
        address = sqlalchemy.URL.create("sqlite", database=self.get_db_path())
        engine = sqlalchemy.create_engine(address, connect_args={"timeout": 60}, poolclass=sqlalchemy.NullPool)
        sqlalchemy.event.listen(engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous = NORMAL"))
        return engine

    def run_connection(self, run_id: str | None) -> AbstractContextManager[sqlalchemy.Connection]:
        return self.engine.begin()

    def index_connection(self) -> AbstractContextManager[sqlalchemy.Connection]:
        return self.engine.begin()

    def has_table(self, table_name: str) -> bool:
        return sqlalchemy.inspect(self.engine).has_table(table_name)
