"""Brings a database to the declared schema and the current format version."""

import hashlib
from collections.abc import Callable

from breedhouse.errors import BreedhouseError
from breedhouse_warehouse.connect import Connection, identifier, literal
from breedhouse_warehouse.declare import Column, Table, View, all_tables, all_views

MIGRATIONS: list[Callable[[Connection], None]] = []
"""Entry i turns format i + 1 into format i + 2. New tables and columns need none: they are added on opening."""


def format_version() -> int:
    return len(MIGRATIONS) + 1


def stored_format(connection: Connection) -> tuple[int, str] | None:
    """The format version and schema digest of a database, or None if it is empty. A newer format is refused."""
    if not connection.execute("FROM duckdb_tables() WHERE table_name = 'warehouse_format'").fetchall():
        return None
    [(version, digest)] = connection.execute("SELECT version, schema_digest FROM warehouse_format").fetchall()
    if version > format_version():
        raise BreedhouseError(
            f"This warehouse has format {version}, written by a newer breedhouse; this one reads up to format "
            f"{format_version()}. Nothing was changed. Upgrade breedhouse."
        )
    return version, digest


def upgrade(connection: Connection) -> None:
    """Migrate, then create what is declared and missing. The caller holds a transaction."""
    digest = hashlib.sha256(repr((all_tables(), all_views())).encode()).hexdigest()
    stored = stored_format(connection)
    if stored == (format_version(), digest):
        return
    for migration in MIGRATIONS[stored[0] - 1 :] if stored else []:
        migration(connection)
    present = set(connection.execute("SELECT table_name, column_name FROM duckdb_columns()").fetchall())
    for table in all_tables().values():
        connection.execute(_create(table, table.name))
        if any(name == table.name for name, _ in present):
            for column in table.stored_columns:
                if (table.name, column.name) not in present:
                    connection.execute(f"ALTER TABLE {table.name} ADD COLUMN {_definition(column)}")
        _comment(connection, table, table.stored_columns)
    for view in all_views().values():
        names = ", ".join(identifier(column.name) for column in view.columns)
        connection.execute(f"CREATE OR REPLACE VIEW {view.name} AS SELECT {names} FROM ({view.sql})")
        _comment(connection, view, view.columns)
    connection.execute("DELETE FROM warehouse_format")
    connection.execute("INSERT INTO warehouse_format VALUES (?, ?)", [format_version(), digest])


def rewrite(connection: Connection, table: Table) -> None:
    """Copy a table's live rows into new storage: DuckDB keeps deleted rows that share a row group with live ones."""
    connection.execute(f"CREATE TABLE rewritten AS FROM {table.name}")
    connection.execute(f"DROP TABLE {table.name}")
    connection.execute(f"ALTER TABLE rewritten RENAME TO {table.name}")
    _comment(connection, table, table.stored_columns)


def _definition(column: Column) -> str:
    return f"{identifier(column.name)} {column.type}"


def _create(table: Table, name: str) -> str:
    return f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(map(_definition, table.stored_columns))})"


def _comment(connection: Connection, source: Table | View, columns: tuple[Column, ...]) -> None:
    statements = [
        f"COMMENT ON {'VIEW' if isinstance(source, View) else 'TABLE'} {source.name} IS {literal(source.row)}"
    ]
    statements += [f"COMMENT ON COLUMN {source.name}.{identifier(c.name)} IS {literal(c.comment)}" for c in columns]
    connection.execute(";".join(statements))
