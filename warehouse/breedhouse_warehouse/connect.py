"""Opens DuckDB files so that old clients can read them and nothing reaches the network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from breedhouse.parallel import allowed_cores

Connection = duckdb.DuckDBPyConnection
Where = Mapping[str, Any]
"""Column to value. A list means any of its values, and None means NULL."""


def connect(path: Path, *, read_only: bool = False, **config: Any) -> Connection:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "storage_compatibility_version": "v1.0.0",  # DBeaver and R often carry a 1.x client.
        "threads": allowed_cores(),
    }
    connection = duckdb.connect(str(path), read_only=read_only, config=settings | config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def condition_of(where: Where) -> tuple[str, list[Any]]:
    tests = (
        f"list_contains(?, {identifier(name)})" if isinstance(value, list) else f"{identifier(name)} = ?"
        for name, value in where.items()
        if value is not None
    )
    nulls = (f"{identifier(name)} IS NULL" for name, value in where.items() if value is None)
    return " AND ".join(["true", *tests, *nulls]), [value for value in where.values() if value is not None]
