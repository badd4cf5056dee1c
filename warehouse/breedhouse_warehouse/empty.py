"""A warehouse with every table and no rows. To comment on all columns takes a second, so it is made only once."""

from pathlib import Path

import duckdb

from breedhouse.cache import cache_folder
from breedhouse.files import atomic_path
from breedhouse_warehouse import schema
from breedhouse_warehouse.connect import connect


def empty_warehouse() -> Path:
    """In the user's cache, under the digest of the declarations."""
    path = cache_folder() / f"empty-{duckdb.__version__}-{schema.format_version()}-{schema.digest()[:16]}.duckdb"
    if not path.exists():
        with atomic_path(path) as staged, connect(staged) as connection:
            connection.begin()
            schema.upgrade(connection)
            connection.commit()
            connection.execute("CHECKPOINT")
    return path
