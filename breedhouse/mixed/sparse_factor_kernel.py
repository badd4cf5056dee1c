"""The compiled part of `SparseFactor`."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def inverse_on_pattern(
    starts: np.ndarray, rows: np.ndarray, lower: np.ndarray, pivots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Z = A⁻¹ on the pattern of L, and on the diagonal, from the last column back (Takahashi, Fagan and Chin 1973):

    Zij = −Σk Zik·Lkj for i > j, and Zjj = 1/Dj − Σk Zkj·Lkj, over the rows k of L's column j.
    """
    below, diagonal = np.zeros(len(lower)), 1 / pivots
    place = np.full(len(pivots), -1)
    for j in range(len(pivots) - 1, -1, -1):
        column = range(starts[j], starts[j + 1])
        for at in column:
            place[rows[at]] = at
        for at in column:
            k = rows[at]
            below[at] -= diagonal[k] * lower[at]
            for known in range(starts[k], starts[k + 1]):
                other = place[rows[known]]
                if other >= 0:
                    below[other] -= below[known] * lower[at]
                    below[at] -= below[known] * lower[other]
        for at in column:
            diagonal[j] -= below[at] * lower[at]
            place[rows[at]] = -1
    return below, diagonal


@njit(cache=True, nogil=True, fastmath=True)
def solve_in_place(
    starts: np.ndarray, rows: np.ndarray, lower: np.ndarray, pivots: np.ndarray, order: np.ndarray, sides: np.ndarray
) -> None:
    """Forward and back substitution for many right-hand sides, which lie along the rows."""
    width = sides.shape[1]
    for j in range(len(pivots)):
        source = sides[order[j]]
        for at in range(starts[j], starts[j + 1]):
            target, factor = sides[order[rows[at]]], lower[at]
            for column in range(width):
                target[column] -= factor * source[column]
    for j in range(len(pivots) - 1, -1, -1):
        target = sides[order[j]]
        for column in range(width):
            target[column] /= pivots[j]
        for at in range(starts[j], starts[j + 1]):
            source, factor = sides[order[rows[at]]], lower[at]
            for column in range(width):
                target[column] -= factor * source[column]
