"""Sums over calls, compiled, since NumPy would copy each matrix several times."""

import numpy as np
from numba import njit

from breedhouse.genotypes.ploidy import FULL


@njit(inline="always", fastmath=True)
def _code(call: np.uint8, mean: np.float32) -> np.float32:
    return (np.float32(call) - mean) * np.float32(call <= FULL)


@njit(cache=True, nogil=True, fastmath=True)
def sums_by_marker(calls: np.ndarray, centre: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ weight × (call − centre) over the clones that have a call. `centre` and `weights` are float32."""
    sums = np.empty(len(calls))
    for marker in range(len(calls)):
        row, mean = calls[marker], centre[marker]
        total = np.float32(0)
        for clone in range(len(row)):
            total += weights[clone] * (np.float32(row[clone]) - mean) * np.float32(row[clone] <= FULL)
        sums[marker] = total
    return sums


@njit(cache=True, nogil=True)
def sums_by_clone(calls: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ weight × values[call] over the markers."""
    sums = np.zeros(calls.shape[1])
    for marker in range(len(calls)):
        row, weight = calls[marker], weights[marker]
        for clone in range(len(row)):
            sums[clone] += weight * values[row[clone]]
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def weighted_codes(calls: np.ndarray, centre: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Per clone, Σ effect × (call − centre) over the markers that it has. `centre` and `effects` are float32."""
    sums, last = np.zeros(calls.shape[1], np.float32), len(calls) - 1
    for a in range(0, len(calls), 4):  # Four markers at once, since to store the sums takes longest.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        w, x, y, z = (
            effects[a],
            effects[b] * np.float32(b > a),
            effects[c] * np.float32(c > b),
            effects[d] * np.float32(d > c),
        )
        rows, means = (calls[a], calls[b], calls[c], calls[d]), (centre[a], centre[b], centre[c], centre[d])
        for clone in range(len(sums)):
            first = w * _code(rows[0][clone], means[0]) + x * _code(rows[1][clone], means[1])
            sums[clone] += first + y * _code(rows[2][clone], means[2]) + z * _code(rows[3][clone], means[3])
    return sums
