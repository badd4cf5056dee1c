"""Opens DuckDB files so that old clients can read them and nothing reaches the network."""

from pathlib import Path
from typing import Any

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect(path: Path, *, read_only: bool = False, **config: Any) -> Connection:
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "storage_compatibility_version": "v1.0.0",  # DBeaver and R often carry a 1.x client.
    }
    connection = duckdb.connect(str(path), read_only=read_only, config=settings | config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
