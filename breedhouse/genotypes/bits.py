"""Rounded calls as three planes of bits, so that counting them takes one instruction for 64 calls."""

import numpy as np

from breedhouse.genotypes.matrix import FULL, row_blocks
from breedhouse.parallel import spans

CALLED, AT_LEAST_ONE, TWO = range(3)


def pack(flags: np.ndarray) -> np.ndarray:
    """The last axis as 64-bit words, padded with zeros."""
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*flags.shape[:-1], -(-packed.shape[-1] // 8) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)


def marker_planes(calls: np.ndarray) -> np.ndarray:
    """Markers × planes × words, a bit per clone."""
    planes = np.empty((len(calls), 3, -(-calls.shape[1] // 64)), np.uint64)
    for rows in row_blocks(calls, 1 << 19):
        planes[rows] = _planes(calls[rows])
    return planes


def clone_planes(calls: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """Clones × planes × words, a bit per marker."""
    order = np.arange(len(calls)) if order is None else order
    planes = np.empty((calls.shape[1], 3, -(-len(order) // 64)), np.uint64)
    for rows in spans(len(order), 512):
        block = _planes(np.ascontiguousarray(calls[order[rows]].T))
        planes[:, :, rows.start // 64 :][:, :, : block.shape[2]] = block
    return planes


def count(words: np.ndarray) -> np.ndarray:
    """The bits that are set along the last axis."""
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


def _planes(calls: np.ndarray) -> np.ndarray:
    called = pack(calls <= FULL)
    return np.stack([called, pack(calls >= FULL // 4) & called, pack(calls >= 3 * FULL // 4) & called], axis=1)
