"""Unpacks in SQL what `packing` has packed."""

from breedhouse_warehouse.connect import identifier
from breedhouse_warehouse.declare import Column

COMMON = (0, 100, 200)
"""The bytes that the codes 0, 1 and 2 stand for."""


def unpacking_sql(column: Column) -> str:
    """An expression that DuckDB 1.0 can run. It works on hexadecimal text, where a digit holds two codes."""
    others = identifier(column.name)
    codes = identifier(column.codes)
    text = f"hex({codes})"
    for digit in range(16):
        text = f"replace({text}, '{digit:X}', '{'wxy,'[digit >> 2]}{'wxy,'[digit & 3]}')"
    for letter, byte in zip("wxy", COMMON, strict=True):
        text = f"replace({text}, '{letter}', '{byte:02X}')"
    pairs = f"list_zip(string_split({text}, ','), regexp_extract_all(hex({others}), '..'))"
    whole = f"unhex(list_aggregate([concat(pair[1], pair[2]) FOR pair IN {pairs}], 'string_agg', ''))"
    return f"CASE WHEN {codes} IS NULL THEN {others} ELSE {whole} END"
