"""Blocks as JSON. What is large is gzipped into a chunk of its own, which the browser unpacks when it is needed."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from isal import igzip
from pydantic_core import to_json

from breedhouse.reports.page import DIGITS, Block, Data

LARGEST_UNPACKED = 100_000
"""Bytes of one block's JSON."""


def packed(content: bytes) -> str:
    return base64.b64encode(igzip.compress(content, compresslevel=3, mtime=0)).decode()


def json_bytes(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=str)


@dataclass(frozen=True)
class Columns:
    """A frame as plain lists. They are much quicker to cut into many pieces than the frame is."""

    names: list[str]
    values: list[list[Any]]

    @classmethod
    def of(cls, frame: pd.DataFrame, digits: int | None) -> "Columns":
        return cls(list(map(str, frame.columns)), [_column(column, digits) for _, column in frame.items()])

    def rows(self, start: int, stop: int) -> "Columns":
        return Columns(self.names, [column[start:stop] for column in self.values])

    def plain(self) -> dict[str, Any]:
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"A table of the report has two columns of one name: {self.names}")
        return {"$frame": self.names, "columns": self.values}


class Packer:
    """Turns the blocks of one page into plain values, and collects the chunks that those refer to."""

    def __init__(self) -> None:
        self.named: dict[str, str] = {}
        """What `Data` blocks hold."""
        self.numbered: list[str] = []
        """Large blocks. `{"$block": kind, "$chunk": number}` stands in for each."""

    def plain(self, value: Any, digits: int | None = DIGITS) -> Any:
        match value:
            case str() | int() | float() | None:
                return value
            case Data():
                self.named[value.name] = packed(json_bytes(self.plain(value.value, value.digits)))
                return {"$block": "Data"}
            case Block():
                return self._block(value)
            case pd.DataFrame():
                return Columns.of(value, digits).plain()
            case Columns():
                return value.plain()
            case pd.Series() | pd.Index() | np.ndarray() if value.ndim == 1:
                return _column(pd.Series(value), digits)
            case bytes():
                return base64.b64encode(value).decode()
            case np.generic():
                return value.item()
            case Mapping():
                return {str(key): self.plain(item, digits) for key, item in value.items()}
            case Iterable():
                return [self.plain(item, digits) for item in value]
        return None if pd.isna(value) else value

    def _block(self, block: Block) -> dict[str, Any]:
        kind = {"$block": type(block).__name__}
        fields = kind | self.plain(block.payload())
        content = json_bytes(fields)
        if len(content) <= LARGEST_UNPACKED:
            return fields
        self.numbered.append(packed(content))
        return kind | {"$chunk": len(self.numbered) - 1}


def _column(values: pd.Series, digits: int | None) -> list[Any]:
    if values.dtype.kind == "f":
        numbers = values.to_numpy(float, na_value=np.nan)
        return (numbers if digits is None else _rounded(numbers, digits)).tolist()
    items = values.to_numpy(object, na_value=None).tolist()
    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        return [item.tolist() if isinstance(item, np.generic | np.ndarray) else item for item in items]
    return items


def _rounded(numbers: np.ndarray, digits: int) -> np.ndarray:
    """To significant digits, but never to tens: a count or a position stays what it is."""
    with np.errstate(all="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(numbers)))
        scale = 10.0 ** np.clip(decimals, 0, 300)
        return np.where(decimals > 300, numbers, np.round(numbers * scale) / scale)
