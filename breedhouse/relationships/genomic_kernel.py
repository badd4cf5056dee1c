"""The compiled pass over the calls that centres G."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def moments(calls: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares, shifts = np.zeros(calls.shape[1]), np.zeros(calls.shape[1])
    for row in range(len(calls)):
        line, weight = calls[row], offset[row]
        for clone in range(len(line)):
            x = line[clone] - 100.0
            squares[clone] += x * x
            shifts[clone] += x * weight
    return squares, shifts
