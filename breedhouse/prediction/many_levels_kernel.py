"""The compiled absorption of environment levels into the clones' equations."""

import numpy as np
from numba import njit

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The `indptr`, sorted `indices` and `data` of a compressed sparse matrix."""


@njit(cache=True, nogil=True)
def absorbed_levels(by_clone: Compressed, by_level: Compressed, shrinkage: np.ndarray) -> np.ndarray:
    """The upper triangle of N − S·diag(shrinkage)·S′, where S counts plots by clone and level, and N sums its rows."""
    (clone_starts, levels, counts), (level_starts, clones, other_counts) = by_clone, by_level
    matrix = np.zeros((len(clone_starts) - 1, len(clone_starts) - 1))
    first = level_starts[:-1].copy()  # Where each level's list has reached the clone in hand.
    for clone, row in enumerate(matrix):
        for at in range(clone_starts[clone], clone_starts[clone + 1]):
            level = levels[at]
            weight = counts[at] * shrinkage[level]
            row[clone] += counts[at]
            for other in range(first[level], level_starts[level + 1]):
                row[clones[other]] -= weight * other_counts[other]
            first[level] += 1
    return matrix
