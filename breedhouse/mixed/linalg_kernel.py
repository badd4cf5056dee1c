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
