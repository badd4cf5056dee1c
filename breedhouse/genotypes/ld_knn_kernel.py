"""The compiled neighbour search of LD-kNN."""

import numpy as np
from numba import njit

from breedhouse.genotypes.matrix import FIXED_IN_FAMILY, FULL

LANES = 128
"""The donors are padded to a multiple of this, so that the vector loops have no remainder."""
_SLOTS = 1024
_NONE = np.uint32(0xFFFF0000)


@njit(cache=True, nogil=True)
def _apart(a: np.uint8, b: np.uint8) -> np.uint8:
    return np.uint8(max(a, b) - min(a, b))


@njit(cache=True, nogil=True, error_model="numpy")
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

    A donor's key has its distance in the high half and its number in the low half. The nearest donors are then found
    by one minimum each, which needs no branch. Clones with the same calls at the linked markers have the same donors,
    so the last clone of each hash of those calls is kept, and its result is copied.
    """
    n_donors = target.shape[1]
    distance, keys = np.empty(n_donors, np.uint16), np.empty(n_donors, np.uint32)
    own, at = np.empty(best.shape[1], np.uint8), np.empty(best.shape[1], np.uint64)
    earlier = np.empty(_SLOTS, np.int64)
    for i, row in enumerate(rows):
        for slot in range(_SLOTS):
            earlier[slot] = -1
        for clone in clones:
            if calls[row, clone] <= FULL:
                continue
            filled[row, clone] = means[row]
            if calls[row, clone] == FIXED_IN_FAMILY:
                continue
            compared = mixed = 0
            for choice in range(best.shape[1]):
                j = best[i, choice]
                own[compared], at[compared] = calls[near[j], clone], j
                mixed = 31 * mixed + own[compared]
                compared += own[compared] <= FULL
            slot = (mixed ^ mixed >> 10 ^ mixed >> 20) % _SLOTS
            other, earlier[slot] = earlier[slot], clone
            is_same = other >= 0
            for choice in range(best.shape[1] if is_same else 0):
                is_same &= calls[near[best[i, choice]], clone] == calls[near[best[i, choice]], other]
            if is_same:
                filled[row, clone] = filled[row, other]
                continue
            for donor in range(n_donors):
                distance[donor] = 0
            for first in range(0, compared - 3, 4):
                a, b, c, d = own[first], own[first + 1], own[first + 2], own[first + 3]
                ja, jb, jc, jd = at[first], at[first + 1], at[first + 2], at[first + 3]
                for donor in range(n_donors):
                    pair = _apart(a, linked[ja, donor]) + _apart(b, linked[jb, donor])
                    distance[donor] += pair + _apart(c, linked[jc, donor]) + _apart(d, linked[jd, donor])
            for last in range(compared - compared % 4, compared):
                a, ja = own[last], at[last]
                for donor in range(n_donors):
                    distance[donor] += _apart(a, linked[ja, donor])
            for donor in range(n_donors):
                keys[donor] = distance[donor] << 16 | donor | (_NONE if target[i, donor] > FULL else 0)
            total, weights, least = 0.0, 0.0, np.uint32(0)
            for _ in range(k if compared else 0):
                beyond = np.uint32(_NONE - least)
                for donor in range(n_donors):  # The keys that are taken wrap round to the largest numbers.
                    beyond = min(beyond, np.uint32(keys[donor] - least))
                key = np.uint32(least + beyond)
                if key == _NONE:
                    break
                weight = 1 / (100.0 + (key >> 16))
                total, weights = total + weight * target[i, key & 0xFFFF], weights + weight
                least = np.uint32(key + 1)
            if weights:
                filled[row, clone] = int(total / weights + 0.5)
