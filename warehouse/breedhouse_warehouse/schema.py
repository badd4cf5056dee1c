"""Brings a database to the declared schema and the current format version."""

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from breedhouse.errors import BreedhouseError
from breedhouse_warehouse.connect import Connection, identifier, literal
from breedhouse_warehouse.declare import Column, Table, View, all_tables, all_views, relation
from breedhouse_warehouse.layout import (
    ANSWERS,
    BARE_NAMES,
    SCHEMAS,
    find_internal_tables,
    rows_sql,
    schema_of,
    stored_name,
)


def _set_apart(connection: Connection) -> None:
    """Format 2 has schemas, and may pack calls. `upgrade` moves the tables; calls are packed when next written."""


def _store_results_of_views(connection: Connection) -> None:
    """In format 3 `plan_choice` and `genetic_gain` are tables, and `main` no longer repeats every other table."""
    for name in {"plan_choice", "genetic_gain"} & {name for _, name in _stored_views(connection)}:
        connection.execute(f"CREATE TABLE rewritten AS FROM {name}; DROP VIEW {name}")
        connection.execute(f"ALTER TABLE rewritten RENAME TO {name}")


MIGRATIONS: list[Callable[[Connection], None]] = [_set_apart, _store_results_of_views]
"""Entry i turns format i + 1 into format i + 2. New tables and columns need none, nor does a change of schema."""


def format_version() -> int:
    return len(MIGRATIONS) + 1


def stored_format(connection: Connection) -> tuple[int, str] | None:
    """The format version and schema digest of a database, or None if it is empty. A newer format is refused."""
    if not connection.execute("FROM duckdb_tables() WHERE table_name = 'warehouse_format'").fetchall():
        return None
    find_internal_tables(connection)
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
    for schema, name in _stored_views(connection):
        connection.execute(f"DROP VIEW {identifier(schema)}.{identifier(name)}")
    found_in = dict(connection.execute("SELECT table_name, schema_name FROM duckdb_tables()").fetchall())
    for name, table in all_tables().items():
        if name in found_in:
            _adapt(connection, table, found_in[name])
        else:
            connection.execute(
                f"CREATE TABLE {stored_name(table)} ({', '.join(map(_definition, table.stored_columns))})"
            )
        _comment(connection, "TABLE", stored_name(table), table.row, table.stored_columns)
    for name, view in _views().items():
        connection.execute(f"CREATE VIEW {name} AS {view.sql}")
        _comment(connection, "VIEW", name, view.row, view.columns)
    connection.execute("DELETE FROM bookkeeping.warehouse_format")
    connection.execute("INSERT INTO bookkeeping.warehouse_format VALUES (?, ?)", [format_version(), digest()])


@cache
def digest() -> str:
    """Of all that `upgrade` creates."""
    return hashlib.sha256(repr(({stored_name(t): t for t in all_tables().values()}, _views())).encode()).hexdigest()


def rewrite(connection: Connection, table: Table) -> None:
    """Copy a table's live rows into new storage: DuckDB keeps deleted rows that share a row group with live ones."""
    _move(connection, table, schema_of(table))
    _comment(connection, "TABLE", stored_name(table), table.row, table.stored_columns)


def _adapt(connection: Connection, table: Table, found_in: str) -> None:
    if found_in != schema_of(table):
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
    for table in (all_tables()[name] for name in BARE_NAMES):
        names = ", ".join(identifier(column.name) for column in table.shown_columns)
        sql = f"SELECT {names} FROM {rows_sql(table)}"
        views[f"main.{table.name}"] = View(table.name, table.row, (), table.shown_columns, sql)
    for view in sorted(all_views().values(), key=lambda view: bool(_named_in(view, all_views().values()))):
        names = ", ".join(identifier(column.name) for column in view.columns)
        sql = f"{_with_schemas(view)} SELECT {names} FROM ({view.sql})"
        views[stored_name(view)] = replace(view, sources=(), sql=sql)
    for source in map(relation, ANSWERS):
        names = ", ".join(identifier(column.name) for column in source.columns)
        sql = f"SELECT {names} FROM main.{source.name}"
        views[f"answers.{source.name}"] = View(source.name, source.row, (), source.columns, sql)
    return views


def _with_schemas(view: View) -> str:
    """A WITH clause for the tables outside `main` that a view names, since a user's client does not look there."""
    apart = [table for table in _named_in(view, view.sources) if schema_of(table) != "main"]
    clauses = ", ".join(f"{table.name} AS NOT MATERIALIZED (FROM {rows_sql(table)})" for table in apart)
    return f"WITH {clauses}" if apart else ""


def _named_in(view: View, sources: Iterable[Table | View]) -> list[Table | View]:
    words = set(re.findall(r"(?<![.\w])\w+", view.sql))
    return [source for source in dict.fromkeys(sources) if source.name in words]


def _stored_views(connection: Connection) -> list[tuple[str, str]]:
    return connection.execute("SELECT schema_name, view_name FROM duckdb_views() WHERE NOT internal").fetchall()


def _definition(column: Column) -> str:
    return f"{identifier(column.name)} {column.type}"


def _comment(connection: Connection, kind: str, name: str, row: str, columns: tuple[Column, ...]) -> None:
    statements = [f"COMMENT ON {kind} {name} IS {literal(row)}"]
    statements += [f"COMMENT ON COLUMN {name}.{identifier(c.name)} IS {literal(c.comment)}" for c in columns]
    connection.execute(";".join(statements))
