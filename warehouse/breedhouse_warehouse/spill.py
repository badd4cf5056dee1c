"""A temporary DuckDB file for tag counts that outgrow memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import duckdb
import numpy as np
import pyarrow as pa

from breedhouse_warehouse.connect import Connection, connect
from breedhouse_warehouse.database import StorageError

_WORDS = ("first", "second", "third")
_SCHEMA = pa.schema([("bucket", pa.uint8()), *((word, pa.uint64()) for word in _WORDS)])


class DuckSpill:
    """Buckets of rows of three 64-bit words. The file is open only while it is used, and goes once it has been read."""

    def __init__(self, folder: Path) -> None:
        self._path, self._n_buckets = folder / f"spill-{uuid4().hex}.duckdb", 0

    def write(self, buckets: Sequence[np.ndarray]) -> None:
        batches = (
            pa.record_batch([np.full(len(rows), bucket, np.uint8), *np.ascontiguousarray(rows.T)], _SCHEMA)
            for bucket, rows in enumerate(buckets)
        )
        self._n_buckets = len(buckets)
        with self._open() as connection:
            connection.execute("SET force_compression = 'uncompressed'")  # Hashed rows hardly shrink.
            connection.register("incoming", pa.RecordBatchReader.from_batches(_SCHEMA, batches))
            connection.execute(
                f"CREATE TABLE IF NOT EXISTS spilled (bucket UTINYINT, {' UBIGINT, '.join(_WORDS)} UBIGINT)"
            )
            connection.execute("INSERT INTO spilled FROM incoming")

    def read(self) -> Iterator[np.ndarray]:
        with self._open() as connection:
            for bucket in range(self._n_buckets):
                words = connection.execute(
                    f"SELECT {', '.join(_WORDS)} FROM spilled WHERE bucket = {bucket}"
                ).fetchnumpy()
                yield np.column_stack([words[word] for word in _WORDS])
        self.discard()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    @contextmanager
    def _open(self) -> Iterator[Connection]:
        try:
            with connect(self._path, memory_limit="256MB", threads=1) as connection:
                yield connection
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise StorageError(f"Tag counts cannot be spilled ({error}). Free some disk space.") from error
