"""Read-only access to the published warehouse."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from breedhouse.errors import BreedhouseError
from breedhouse_warehouse.connect import Connection, connect
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.schema import stored_format

if TYPE_CHECKING:
    import numpy as np


class Published:
    """One snapshot: every query sees the same version."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def query(self, sql: str, *values: Any) -> tuple[list[str], list[tuple[Any, ...]]]:
        """Column names and rows."""
        try:
            result = self._connection.execute(sql, values or None)
            if result is None:
                raise BreedhouseError("The query is empty.")
            return [column[0] for column in result.description or []], result.fetchall()
        except duckdb.Error as error:
            raise BreedhouseError(str(error)) from error

    def matrix(self, table: Table, column: str, **where: Any) -> "np.ndarray":
        """An array column, its rows in the order of the key. The warehouse must have today's format."""
        from breedhouse_warehouse.matrices import read_matrix  # Late: a query needs no pandas.

        return read_matrix(self._connection, table, column, where)

    def records(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        names, rows = self.query(sql, *values)
        return [dict(zip(names, row, strict=True)) for row in rows]


@contextmanager
def open_published(path: Path, *, as_user: bool = False) -> Iterator[Published]:
    """Queries can neither change the warehouse nor touch other files.

    `as_user` makes them find tables as any DuckDB client does: those outside `main` need their schema.
    """
    if not path.exists():
        raise BreedhouseError(f"{path} does not exist yet. Run `breedhouse refresh` first.")
    with ExitStack() as stack:
        try:
            connection = _open(path.resolve())
        except duckdb.IOException:  # A client that opened it for writing locks out every other: read a copy.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / path.name
            try:
                connection = _open(Path(shutil.copyfile(path, copy)))
            except duckdb.Error as error:
                raise BreedhouseError(f"{path} cannot be opened: {error}. Delete it and refresh.") from error
        stack.enter_context(connection)
        stored_format(connection)
        if as_user:
            connection.execute("RESET search_path")
        yield Published(connection)


def _open(path: Path) -> Connection:
    return connect(path, read_only=True, enable_external_access=False)
