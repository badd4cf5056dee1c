"""The compiled part of `linalg`."""

import numpy as np
from numba import njit

TILE = 64


@njit(cache=True, nogil=True)
def mirror(matrix: np.ndarray) -> None:
    """Copy the lower triangle to the upper, in tiles that fit the processor's cache."""
    size = len(matrix)
    for top in range(0, size, TILE):
        for left in range(0, top + 1, TILE):
            for i in range(top, min(top + TILE, size)):
                for j in range(left, min(left + TILE, i)):
                    matrix[j, i] = matrix[i, j]


@njit(cache=True, nogil=True)
def weighted_gram(
    starts: np.ndarray, columns: np.ndarray, cells: np.ndarray, scale: np.ndarray, size: int
) -> np.ndarray:
    """The lower triangle of A′·diag(scale)·A, for an A in compressed rows with sorted columns."""
    total = np.zeros((size, size))
    for row in range(len(scale)):
        for first in range(starts[row], starts[row + 1]):
            line, factor = total[columns[first]], scale[row] * cells[first]
            for second in range(starts[row], first + 1):
                line[columns[second]] += factor * cells[second]
    return total
