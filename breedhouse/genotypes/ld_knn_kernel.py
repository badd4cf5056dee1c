"""The compiled neighbour search of LD-kNN."""

import numpy as np
from numba import njit

from breedhouse.genotypes.matrix import FIXED_IN_FAMILY, FULL


@njit(cache=True, nogil=True)
def fill_gaps(
    calls: np.ndarray,
    filled: np.ndarray,
    means: np.ndarray,
    clones: np.ndarray,
    rows: np.ndarray,
    target: np.ndarray,
    near: np.ndarray,
    linked: np.ndarray,
    best: np.ndarray,
    k: int,
) -> None:
    """Write into `filled` where `clones` lack a call at `rows`.

    `target` and `linked` are the donors' calls at `rows` and at the markers `near` them. `best` has, for each of
    `rows`, the positions in `near` of the markers in strongest LD.
    """
    n_donors, far = target.shape[1], np.uint16(65535)
    distance = np.empty(n_donors, np.uint16)
    nearest, values = np.empty(k, np.uint16), np.empty(k, np.uint8)
    for i, row in enumerate(rows):
        for clone in clones:
            if calls[row, clone] <= FULL:
                continue
            if calls[row, clone] == FIXED_IN_FAMILY:
                filled[row, clone] = means[row]
                continue
            distance[:] = 0
            compared = 0
            for j in best[i]:
                own, theirs = calls[near[j], clone], linked[j]
                if own <= FULL:
                    compared += 1
                    for donor in range(n_donors):
                        distance[donor] += np.uint8(max(own, theirs[donor]) - min(own, theirs[donor]))
            nearest[:] = far
            worst = far
            for donor in range(n_donors if compared else 0):
                if distance[donor] < worst and target[i, donor] <= FULL:
                    at = k - 1
                    while at and nearest[at - 1] > distance[donor]:
                        nearest[at], values[at], at = nearest[at - 1], values[at - 1], at - 1
                    nearest[at], values[at] = distance[donor], target[i, donor]
                    worst = nearest[k - 1]
            total, weights = 0.0, 0.0
            for at in range(k):
                if nearest[at] < far:
                    weight = 1 / (100.0 + nearest[at])
                    total, weights = total + weight * values[at], weights + weight
            filled[row, clone] = int(total / weights + 0.5) if weights else means[row]
