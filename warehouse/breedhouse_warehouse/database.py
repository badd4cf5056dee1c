"""The working database: reads, digests and transactional writes of declared tables."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.files import atomic_path
from breedhouse_warehouse import schema
from breedhouse_warehouse.connect import Connection, Where, condition_of, connect, identifier
from breedhouse_warehouse.declare import Table, View, all_tables
from breedhouse_warehouse.empty import empty_warehouse
from breedhouse_warehouse.layout import find_internal_tables, rows_sql, stored_name
from breedhouse_warehouse.matrices import packed_batches, read_matrix
from breedhouse_warehouse.validate import validated

CHECKPOINT_AT = "256MiB"
"""A checkpoint rewrites whole row groups, so one after every matrix would write the earlier ones again and again."""
MEMORY_LIMIT = "2GiB"
"""By itself DuckDB would keep all that it has read or written, up to 80 % of the memory that the analyses need."""


class StorageError(BreedhouseError):
    """The disk would not take or give the data."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._storage():
            if path.exists():
                with connect(path, read_only=True) as untouched:
                    schema.stored_format(untouched)
            else:  # Made aside, so that a killed process leaves no file with half a header.
                path.with_name(path.name + ".wal").unlink(missing_ok=True)
                with atomic_path(path) as staged:
                    shutil.copyfile(empty_warehouse(), staged)
            self._connection = self._connected()
        with self.transaction():
            schema.upgrade(self._connection)
        find_internal_tables(self._connection)

    def close(self) -> None:
        with suppress(duckdb.Error):  # What was committed is in the write-ahead log, whatever happens here.
            self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._storage():
            self._connection.begin()
            try:
                yield
            except BaseException:
                with suppress(duckdb.Error):
                    self._connection.rollback()
                raise
            self._connection.commit()

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """DuckDB turns Ctrl-C into an ordinary error, and leaves the query running."""
        try:
            yield
        except RuntimeError as error:
            if str(error) != "Query interrupted":
                raise
            self._connection.interrupt()
            raise KeyboardInterrupt from None

    @contextmanager
    def within_memory(self, mib: int) -> Iterator[None]:
        """Beyond this, DuckDB moves uncommitted rows to disk."""
        [(before,)] = self.query("SELECT current_setting('memory_limit')")
        self._connection.execute(f"SET memory_limit = '{mib:d}MiB'")
        try:
            yield
        finally:
            with suppress(duckdb.Error):  # A full disk ends the connection.
                self._connection.execute(f"SET memory_limit = '{before}'")

    @contextmanager
    def whole_file(self) -> Iterator[Path]:
        """The database as one closed file, to be copied."""
        self._compact()
        with self._storage():
            self._connection.execute("CHECKPOINT")
            self._connection.close()
            try:
                yield self.path
            finally:
                self._connection = self._connected()

    def read(self, source: Table | View, columns: Sequence[str], where: Where, *, distinct: bool) -> pd.DataFrame:
        """Rows in the order of the key, so that no result depends on the order in which files landed."""
        condition, values = condition_of(where)
        key = source.key if isinstance(source, Table) and not distinct else ()
        order = ", ".join(identifier(name) for name in key if name not in where or isinstance(where[name], list))
        select = (
            f"SELECT {'DISTINCT' if distinct else ''} {', '.join(map(identifier, columns))} FROM {rows_sql(source)}"
        )
        result = self._connection.sql(f"{select} WHERE {condition} ORDER BY {order or 'ALL'}", params=values)
        return result.to_arrow_table().to_pandas()

    def read_matrix(self, table: Table, column: str, where: Where) -> np.ndarray:
        """An array column as a matrix whose rows are in the order of the key. The arrays must be equally long."""
        return read_matrix(self._connection, table, column, where)

    def digest(self, source: Table | View, columns: Sequence[str], where: Where, *, distinct: bool) -> str:
        """A digest of what `read` would return."""
        condition, values = condition_of(where)
        arrays = {column.name for column in source.columns if column.is_array}
        ordering = source.key if isinstance(source, Table) and not distinct else ()
        names = ", ".join(identifier(f"{c}_crc" if c in arrays else c) for c in dict.fromkeys([*ordering, *columns]))
        rows = f"SELECT {'DISTINCT' if distinct else ''} {names} FROM {stored_name(source)} WHERE {condition}"
        [(count, total)] = self.query(f"SELECT count(*), sum(hash(hash({names}))) FROM ({rows})", values)
        return f"{count}:{total}"

    def count(self, table: Table, where: Where) -> int:
        condition, values = condition_of(where)
        return self.query(f"SELECT count(*) FROM {stored_name(table)} WHERE {condition}", values)[0][0]

    def head(self, table: Table, where: Where, limit: int) -> list[tuple[Any, ...]]:
        """The first rows, without their arrays."""
        condition, values = condition_of(where)
        names = ", ".join(identifier(column.name) for column in table.columns if not column.is_array)
        return self.query(f"SELECT {names} FROM {stored_name(table)} WHERE {condition} LIMIT {limit}", values)

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, values).fetchall()

    def delete(self, table: Table, where: Where, *, except_files: Sequence[str] = ()) -> None:
        condition, values = condition_of(where)
        if except_files:
            condition, values = f"{condition} AND NOT list_contains(?, file)", [*values, list(except_files)]
        self._connection.execute(f"DELETE FROM {stored_name(table)} WHERE {condition}", values)

    def insert(self, table: Table, rows: pd.DataFrame) -> None:
        if len(rows):
            checked = validated(table, rows)
            has_arrays = any(column.is_array for column in table.columns)
            batches = packed_batches(table, checked) if has_arrays else checked.to_reader(122_880)
            self._connection.register("incoming", batches)
            self._connection.execute(f"INSERT INTO {stored_name(table)} BY NAME FROM incoming")
            self._connection.unregister("incoming")

    def insert_row(self, table: Table, row: Mapping[str, Any]) -> None:
        """One row of plain values, unchecked."""
        names = ", ".join(map(identifier, row))
        marks = ", ".join("?" for _ in row)
        self._connection.execute(f"INSERT INTO {stored_name(table)} ({names}) VALUES ({marks})", list(row.values()))

    def _connected(self) -> Connection:
        connection = connect(self.path, checkpoint_threshold=CHECKPOINT_AT, memory_limit=MEMORY_LIMIT)
        find_internal_tables(connection)
        return connection

    def _compact(self) -> None:
        for name, stored in self.query("SELECT table_name, estimated_size FROM duckdb_tables()"):
            table = all_tables().get(name)
            if table and stored > 100 and stored > 2 * self.count(table, {}):
                with self.transaction():
                    schema.rewrite(self._connection, table)

    @contextmanager
    def _storage(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise StorageError(
                f"{self.path}: {error}. The published warehouse is safe. Free some disk space if it is full, "
                "or delete this file if it is damaged; then refresh again."
            ) from error
