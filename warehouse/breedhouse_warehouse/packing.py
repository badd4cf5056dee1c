"""Rows of bytes in a quarter of the room, where most of them are whole diploid dosages.

A packed row has two bits for each byte, the first in the highest bits: 0, 1 and 2 stand for the bytes 0, 100 and 200,
and 3 for the next of the row's other bytes, which are kept in order. The last byte of codes is filled up with 3s.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from breedhouse.parallel import spans
from breedhouse_warehouse.unpacking_sql import COMMON
from breedhouse_warehouse.validate import SchemaError

OTHER = 3
MAX_SHARE_OF_OTHERS = 0.5
_AT_ONCE = 1 << 19
"""So many bytes are worked on at a time, so that they stay in the processor's cache."""
_OPEN = 1
"""Stands for an other byte until that is put in. It is not one of the common ones."""
_BYTES_OF = np.array([*COMMON, _OPEN], np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]
_WORD_OF = np.ascontiguousarray(_BYTES_OF).view(np.uint32).ravel()


class UnevenError(SchemaError):
    def __init__(self, message: str = "the arrays that were asked for as one matrix have several lengths") -> None:
        super().__init__(message)


def packed(matrix: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """The other bytes and the codes of each row. Rows that would not shrink keep all bytes, and have no codes."""
    n_rows, width = matrix.shape
    quarters, n_others = np.empty((n_rows, -(-width // 4)), np.uint8), np.empty(n_rows, np.int64)
    others = []
    for rows in _spans(n_rows, width):
        block = matrix[rows]
        is_other = (block != COMMON[0]) & (block != COMMON[1]) & (block != COMMON[2])
        at = np.flatnonzero(is_other)
        others.append(block.take(at))
        n_others[rows] = np.diff(np.searchsorted(at, width * np.arange(len(block) + 1)))
        codes = np.full((len(block), 4 * quarters.shape[1]), OTHER, np.uint8)
        codes[:, :width] = block // np.uint8(COMMON[1]) | is_other.view(np.uint8) * np.uint8(OTHER)
        # The product gathers the low two bits of a word's four bytes in its highest byte.
        quarters[rows] = codes.view("<u4") * np.uint32(0x40100401) >> np.uint32(24)
    if n_others.sum() >= MAX_SHARE_OF_OTHERS * matrix.size:
        return _blobs(matrix.ravel(), np.full(n_rows, width)), pa.nulls(n_rows, pa.large_binary())
    return _blobs(np.concatenate(others), n_others), _blobs(quarters.ravel(), np.full(n_rows, quarters.shape[1]))


def unpacked(others: np.ndarray, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The rows again, a few at a time, from their other bytes end to end and their matrix of codes."""
    n_threes = int(np.bitwise_count(codes & codes >> 1 & 0x55).sum())
    n_padding, n_left = divmod(n_threes - len(others), len(codes))
    width = 4 * codes.shape[1] - n_padding
    if n_left or not 0 <= n_padding < 4:
        raise UnevenError
    for rows in _spans(len(codes), width):
        block = _WORD_OF.take(codes[rows], mode="wrap").view(np.uint8)
        if (block[:, width:] != _OPEN).any():
            raise UnevenError
        if len(others):
            block[:, width:] = 0
            at = np.flatnonzero(block == _OPEN)
            block.ravel()[at], others = others[: len(at)], others[len(at) :]
        yield rows, block[:, :width]


def _spans(n_rows: int, width: int) -> list[slice]:
    return spans(n_rows, 1 + _AT_ONCE // max(width, 1))


def _blobs(flat: np.ndarray, lengths: np.ndarray) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(flat))]
    return pa.Array.from_buffers(pa.large_binary(), len(lengths), buffers)
