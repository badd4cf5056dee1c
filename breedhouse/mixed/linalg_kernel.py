"""The compiled part of `linalg`."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def weighted_gram(
    starts: np.ndarray, columns: np.ndarray, cells: np.ndarray, scale: np.ndarray, size: int
) -> np.ndarray:
    """The lower triangle of A′·diag(scale)·A, for an A in compressed rows with sorted columns."""
    # The cells column by column, so that each line of the result is finished while it is in the processor's cache.
    ends = np.zeros(size + 1, np.int64)
    for column in columns:
        ends[column + 1] += 1
    for column in range(size):
        ends[column + 1] += ends[column]
    row_of, cell_of = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    for row in range(len(scale)):
        for cell in range(starts[row], starts[row + 1]):
            place = ends[columns[cell]]
            row_of[place] = row
            cell_of[place] = cell
            ends[columns[cell]] += 1
    total = np.zeros((size, size))
    for place in range(len(cells)):
        row, cell = row_of[place], cell_of[place]
        line, factor = total[columns[cell]], scale[row] * cells[cell]
        for other in range(np.uint64(starts[row]), np.uint64(cell + 1)):  # Unsigned indices need no test for a sign.
            line[np.uint64(columns[other])] += factor * cells[other]
    return total
