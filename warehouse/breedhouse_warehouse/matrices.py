"""Array columns between their stored form and matrices."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from breedhouse_warehouse.connect import Connection, Where, condition_of, identifier
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.layout import stored_name
from breedhouse_warehouse.packing import UnevenError, packed, unpacked
from breedhouse_warehouse.validate import arrow_type

BATCH_ROWS = 2048


def packed_batches(table: Table, rows: pa.Table) -> pa.RecordBatchReader:
    """Checked rows as they are stored."""
    columns = [column for column in table.columns if column.type == "BLOB"]
    schema = pa.schema([*rows.schema, *((column.codes, pa.large_binary()) for column in columns)])

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows.to_batches(BATCH_ROWS):
            arrays = dict(zip(batch.column_names, batch.columns, strict=True))
            for column in columns:
                arrays[column.name], arrays[column.codes] = _packed(arrays[column.name])
            yield pa.record_batch(arrays, schema)

    return pa.RecordBatchReader.from_batches(schema, batches())


def read_matrix(connection: Connection, table: Table, name: str, where: Where) -> np.ndarray:
    """An array column as a matrix whose rows are in the order of the key. The arrays must be equally long."""
    column = next(column for column in table.columns if column.name == name)
    condition, values = condition_of(where)
    rows = f"FROM {stored_name(table)} WHERE {condition}"
    order = ", ".join(map(identifier, table.key))
    wanted = pd.Index(connection.execute(f"SELECT rowid {rows} ORDER BY {order}", values).fetchnumpy()["rowid"])
    codes = identifier(column.codes) if column.type == "BLOB" else "NULL"
    matrix = np.empty((0, 0), arrow_type(column).to_pandas_dtype())
    result = connection.sql(f"SELECT rowid AS id, {identifier(name)} AS array, {codes} AS codes {rows}", params=values)
    for batch in result.to_arrow_reader(BATCH_ROWS):
        for places, block in _blocks(batch, wanted):
            if not len(matrix):
                matrix = np.empty((len(wanted), block.shape[1]), matrix.dtype)
            if block.shape[1] != matrix.shape[1]:
                raise UnevenError
            matrix[places] = block
    return matrix


def _blocks(batch: pa.RecordBatch, wanted: pd.Index) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The plain rows of a batch, and the packed ones, with their places among the `wanted` ids."""
    parts = [batch]
    if 0 < batch["codes"].null_count < len(batch):
        parts = [batch.filter(batch["codes"].is_null()), batch.filter(batch["codes"].is_valid())]
    for part in parts:
        places = wanted.get_indexer(part["id"].to_numpy())
        if part["codes"].null_count:
            yield places, _as_matrix(*_flat(part["array"]))
            continue
        others, _ = _flat(part["array"])
        for rows, block in unpacked(others, _as_matrix(*_flat(part["codes"]))):
            yield places[rows], block


def _packed(blobs: pa.Array) -> tuple[pa.Array, pa.Array]:
    flat, lengths = _flat(blobs)
    if np.ptp(lengths):
        return blobs, pa.nulls(len(blobs), pa.large_binary())
    return packed(_as_matrix(flat, lengths))


def _flat(rows: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Arrays end to end, and their lengths."""
    if not (pa.types.is_binary(rows.type) or pa.types.is_large_binary(rows.type)):
        return rows.flatten().to_numpy(zero_copy_only=False), rows.value_lengths().to_numpy()
    rows = rows.cast(pa.large_binary())
    offsets = np.frombuffer(rows.buffers()[1], np.int64)[rows.offset : rows.offset + len(rows) + 1]
    return np.frombuffer(rows.buffers()[2], np.uint8)[offsets[0] : offsets[-1]], np.diff(offsets)


def _as_matrix(flat: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    if np.ptp(lengths):
        raise UnevenError
    return flat.reshape(len(lengths), lengths[0])
