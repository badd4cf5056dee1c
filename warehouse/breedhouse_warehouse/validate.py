"""Checks rows against their declaration before they are stored: DuckDB would round and fill in silence."""

import zlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from breedhouse_warehouse.declare import Column, Table

_TYPES = {
    "VARCHAR": pa.large_string(),
    "BOOLEAN": pa.bool_(),
    "UTINYINT": pa.uint8(),
    "USMALLINT": pa.uint16(),
    "UINTEGER": pa.uint32(),
    "UBIGINT": pa.uint64(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
}


class SchemaError(ValueError):
    """Rows do not fit their table: a fault in the code that made them."""


def arrow_type(column: Column) -> pa.DataType:
    return _TYPES[column.element or column.type]


def matrix_column(matrix: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """The rows of a matrix as a DataFrame column, without a copy."""
    offsets = np.arange(len(matrix) + 1, dtype=np.int64) * matrix.shape[1]
    return pd.arrays.ArrowExtensionArray(pa.LargeListArray.from_arrays(offsets, pa.array(matrix.ravel())))


def validated(table: Table, rows: pd.DataFrame) -> pa.Table:
    """The rows in the table's stored form. A nullable column may be absent; NaN becomes NULL."""
    if unknown := set(rows.columns) - {column.name for column in table.columns}:
        raise SchemaError(f"{table.name} has no column {sorted(unknown)}")
    columns = {column.name: _checked(table, column, rows) for column in table.columns}
    for column in table.columns:
        if column.is_array:
            columns[f"{column.name}_crc"] = _checksums(columns[column.name])
        if column.type == "BLOB":
            columns[column.name] = _as_blobs(columns[column.name])
    result = pa.table(columns)
    if table.key and _count_distinct([columns[name] for name in table.key]) < result.num_rows:
        twice = rows.loc[rows.duplicated([k for k in table.key if k in rows])].iloc[0]
        raise SchemaError(f"{table.name} has the key {[twice.get(k) for k in table.key]} more than once")
    return result


def _count_distinct(columns: list[pa.Array]) -> int:
    """By sorting one number a row, made of the columns' codes."""
    key, n_keys = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        encoded = pc.dictionary_encode(column)
        n_values = len(encoded.dictionary) + 1
        if n_keys * n_values >= 2**63:
            key, n_keys = pd.factorize(key)[0], len(key)
        key = key * n_values + encoded.indices.cast(pa.int64()).fill_null(n_values - 1).to_numpy()
        n_keys *= n_values
    key.sort()
    return len(key) - int(np.count_nonzero(key[1:] == key[:-1]))


def _checked(table: Table, column: Column, rows: pd.DataFrame) -> pa.Array:
    where = f"{table.name}.{column.name}"
    wanted = pa.large_list(arrow_type(column)) if column.is_array else arrow_type(column)
    values = pa.array(rows[column.name], from_pandas=True) if column.name in rows else pa.nulls(len(rows))
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        if values.type.value_type == wanted == pa.large_string() and not column.values and not values.null_count:
            return values  # DuckDB takes it as it is.
        values = values.dictionary_decode()
    if values.null_count and not column.nullable:
        raise SchemaError(f"{where} is missing in {values.null_count} rows")
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    if is_text != (column.type == "VARCHAR"):
        raise SchemaError(f"{where} is {column.type}, not {values.type}")
    try:
        values = values.cast(wanted)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise SchemaError(f"{where}: {error}") from error
    if column.type == "DOUBLE" and pc.any(pc.is_inf(values)).as_py():
        raise SchemaError(f"{where} holds an infinite value")
    if column.values and (stray := set(values.drop_null().unique().to_pylist()) - set(column.values)):
        raise SchemaError(f"{where} does not allow {sorted(stray)}")
    return values


def _checksums(lists: pa.Array) -> pa.Array:
    flat, offsets = lists.values.to_numpy(zero_copy_only=False), lists.offsets.to_numpy()
    return pa.array([zlib.crc32(flat[offsets[i] : offsets[i + 1]]) for i in range(len(lists))], pa.int64())


def _as_blobs(lists: pa.Array) -> pa.Array:
    flat = pa.py_buffer(lists.values.to_numpy(zero_copy_only=False))
    return pa.Array.from_buffers(pa.large_binary(), len(lists), [None, pa.py_buffer(lists.offsets.to_numpy()), flat])
