"""The compiled part of `ErrorRows`."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True)
def chosen_products(
    starts: np.ndarray,
    columns: np.ndarray,
    cells: np.ndarray,
    last: np.ndarray,
    symmetric: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The cells (`rows`, `wanted`) of two products with a symmetric matrix.

    The first is of a sparse matrix in compressed rows. The second is of `last`, which meets only the last columns.
    """
    of_first, of_last = np.empty(len(rows)), np.empty(len(rows))
    skipped = len(symmetric) - last.shape[1]
    for at in range(len(rows)):
        row, line = rows[at], symmetric[wanted[at]]
        total = 0.0
        for cell in range(starts[row], starts[row + 1]):
            total += cells[cell] * line[columns[cell]]
        own, end, single = last[row], line[skipped:], np.float32(0)
        for column in range(len(own)):
            single += own[column] * end[column]
        of_first[at], of_last[at] = total, single
    return of_first, of_last
