"""Brings a database to the declared schema and the current format version."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from breedhouse.errors import BreedhouseError
from breedhouse_warehouse.connect import Connection, identifier, literal
from breedhouse_warehouse.declare import Column, Table, View, all_tables, all_views, relation
from breedhouse_warehouse.layout import ANSWERS, SCHEMAS, schema_of, stored_name
from breedhouse_warehouse.unpacking_sql import unpacking_sql


def _set_apart(connection: Connection) -> None:
    """Format 2 has schemas, and may pack calls. `upgrade` moves the tables; calls are packed when next written."""


MIGRATIONS: list[Callable[[Connection], None]] = [_set_apart]
"""Entry i turns format i + 1 into format i + 2. New tables and columns need none, nor does a change of schema."""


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
    stored = stored_format(connection)
    if stored == (format_version(), digest()):
        return
    for migration in MIGRATIONS[stored[0] - 1 :] if stored else []:
        migration(connection)
    for name in SCHEMAS:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name}")
    found_in = dict(connection.execute("SELECT table_name, schema_name FROM duckdb_tables()").fetchall())
    for name, table in all_tables().items():
        if name in found_in:
            _adapt(connection, table, found_in[name])
        else:
            connection.execute(
                f"CREATE TABLE {stored_name(table)} ({', '.join(map(_definition, table.stored_columns))})"
            )
        _comment(connection, "TABLE", stored_name(table), table.row, table.stored_columns)
    for (name,) in connection.execute("SELECT view_name FROM duckdb_views() WHERE schema_name = 'answers'").fetchall():
        connection.execute(f"DROP VIEW answers.{identifier(name)}")
    for name, view in _views().items():
        connection.execute(f"CREATE OR REPLACE VIEW {name} AS {view.sql}")
        _comment(connection, "VIEW", name, view.row, view.columns)
    connection.execute("DELETE FROM bookkeeping.warehouse_format")
    connection.execute("INSERT INTO bookkeeping.warehouse_format VALUES (?, ?)", [format_version(), digest()])


@cache
def digest() -> str:
    """Of all that `upgrade` creates."""
    return hashlib.sha256(repr((all_tables(), _views())).encode()).hexdigest()


def rewrite(connection: Connection, table: Table) -> None:
    """Copy a table's live rows into new storage: DuckDB keeps deleted rows that share a row group with live ones."""
    _move(connection, table, schema_of(table))
    _comment(connection, "TABLE", stored_name(table), table.row, table.stored_columns)


def _adapt(connection: Connection, table: Table, found_in: str) -> None:
    if found_in != schema_of(table):
        if found_in != "main":
            connection.execute(f"DROP VIEW main.{table.name}")
        _move(connection, table, found_in)
    present = {name for name, *_ in connection.execute(f"DESCRIBE {stored_name(table)}").fetchall()}
    for column in table.stored_columns:
        if column.name not in present:
            connection.execute(f"ALTER TABLE {stored_name(table)} ADD COLUMN {_definition(column)}")


def _move(connection: Connection, table: Table, found_in: str) -> None:
    connection.execute(f"CREATE TABLE {schema_of(table)}.rewritten AS FROM {found_in}.{table.name}")
    connection.execute(f"DROP TABLE {found_in}.{table.name}")
    connection.execute(f"ALTER TABLE {schema_of(table)}.rewritten RENAME TO {table.name}")


def _views() -> dict[str, View]:
    """By their full names, each after those that it reads."""
    views = {}
    for table in all_tables().values():
        if schema_of(table) != "main":
            views[f"main.{table.name}"] = _bare_name(table)
    for view in all_views().values():
        names = ", ".join(identifier(column.name) for column in view.columns)
        views[f"main.{view.name}"] = replace(view, sources=(), sql=f"SELECT {names} FROM ({view.sql})")
    for source in map(relation, ANSWERS):
        names = ", ".join(identifier(column.name) for column in source.columns)
        sql = f"SELECT {names} FROM main.{source.name}"
        views[f"answers.{source.name}"] = View(source.name, source.row, (), source.columns, sql)
    return views


def _bare_name(table: Table) -> View:
    shown = [
        f"{unpacking_sql(column)} AS {identifier(column.name)}" if column.type == "BLOB" else identifier(column.name)
        for column in table.shown_columns
    ]
    return View(table.name, table.row, (), table.shown_columns, f"SELECT {', '.join(shown)} FROM {stored_name(table)}")


def _definition(column: Column) -> str:
    return f"{identifier(column.name)} {column.type}"


def _comment(connection: Connection, kind: str, name: str, row: str, columns: tuple[Column, ...]) -> None:
    statements = [f"COMMENT ON {kind} {name} IS {literal(row)}"]
    statements += [f"COMMENT ON COLUMN {name}.{identifier(c.name)} IS {literal(c.comment)}" for c in columns]
    connection.execute(";".join(statements))
