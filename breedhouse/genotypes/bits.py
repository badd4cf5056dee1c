"""Rounded calls as planes of bits, so that counting them takes one instruction for 64 calls.

Plane j marks the calls with a dosage of j or more, so there is one more plane than the ploidy.
"""

import numpy as np

from breedhouse.genotypes.matrix import FULL, row_blocks
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.parallel import spans

CALLED = 0
AT_LEAST_ONE = 1
ONLY_COUNTED = -1


def pack(flags: np.ndarray) -> np.ndarray:
    """The last axis as 64-bit words, padded with zeros."""
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*flags.shape[:-1], -(-packed.shape[-1] // 8) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)


def marker_planes(calls: np.ndarray, ploidy: int = 2) -> np.ndarray:
    """Markers × planes × words, a bit per clone."""
    planes = np.empty((len(calls), ploidy + 1, -(-calls.shape[1] // 64)), np.uint64)
    for rows in row_blocks(calls, 1 << 19):
        planes[rows] = _planes(calls[rows], ploidy)
    return planes


def clone_planes(calls: np.ndarray, ploidy: int, order: np.ndarray | None = None) -> np.ndarray:
    """Clones × planes × words, a bit per marker."""
    order = np.arange(len(calls)) if order is None else order
    planes = np.empty((calls.shape[1], ploidy + 1, -(-len(order) // 64)), np.uint64)
    for rows in spans(len(order), 512):
        block = _planes(np.ascontiguousarray(calls[order[rows]].T), ploidy)
        planes[:, :, rows.start // 64 :][:, :, : block.shape[2]] = block
    return planes


def count(words: np.ndarray) -> np.ndarray:
    """The bits that are set along the last axis."""
    return np.bitwise_count(words).sum(axis=-1, dtype=np.int64)


def _planes(calls: np.ndarray, ploidy: int) -> np.ndarray:
    called = pack(calls <= FULL)
    unit = unit_of(ploidy)
    at_least = [pack(calls >= dosage * unit - unit // 2) & called for dosage in range(1, ploidy + 1)]
    return np.stack([called, *at_least], axis=1)
