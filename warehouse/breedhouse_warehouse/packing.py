"""Rows of bytes in a quarter of the room, where most of them are whole diploid dosages.

A packed row has two bits for each byte, the first in the highest bits: 0, 1 and 2 stand for the bytes 0, 100 and 200,
and 3 for the next of the row's other bytes, which are kept in order. The last byte of codes is filled up with 3s.
"""

import numpy as np
import pyarrow as pa

from breedhouse_warehouse.unpacking_sql import COMMON

OTHER = 3
MAX_SHARE_OF_OTHERS = 0.5
_BYTES_OF = np.array([*COMMON, 0], np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]
_WORD_OF = np.ascontiguousarray(_BYTES_OF).view(np.uint32).ravel()


def packed(matrix: np.ndarray) -> tuple[pa.Array, pa.Array]:
    """The other bytes and the codes of each row. Rows that would not shrink keep all bytes, and have no codes."""
    n_rows, width = matrix.shape
    is_other = (matrix != COMMON[0]) & (matrix != COMMON[1]) & (matrix != COMMON[2])
    n_others = np.count_nonzero(is_other, axis=1)
    if n_others.sum() >= MAX_SHARE_OF_OTHERS * matrix.size:
        return _blobs(matrix.ravel(), np.full(n_rows, width)), pa.nulls(n_rows, pa.large_binary())
    codes = np.full((n_rows, width + -width % 4), OTHER, np.uint8)
    codes[:, :width] = matrix // np.uint8(COMMON[1]) | is_other.view(np.uint8) * np.uint8(OTHER)
    # The product gathers the low two bits of a word's four bytes in its highest byte.
    words = codes.view("<u4")
    quarters = (words * np.uint32(0x40100401) >> np.uint32(24)).astype(np.uint8)
    return _blobs(matrix[is_other], n_others), _blobs(quarters.ravel(), np.full(n_rows, quarters.shape[1]))


def unpacked(others: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The rows again, from their other bytes end to end and their matrix of codes."""
    from breedhouse_warehouse.unpacking_kernel import count_others, fill_rows  # Late: it loads the compiler.

    n_padding = (count_others(codes) - len(others)) // len(codes)
    width, words = 4 * codes.shape[1] - n_padding, np.empty(codes.shape, np.uint32)
    if not 0 <= n_padding < 4 or fill_rows(others, codes, _WORD_OF, width, words) != len(others):
        raise ValueError("the rows have several lengths")
    return words.view(np.uint8)[:, :width]


def _blobs(flat: np.ndarray, lengths: np.ndarray) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(flat))]
    return pa.Array.from_buffers(pa.large_binary(), len(lengths), buffers)
