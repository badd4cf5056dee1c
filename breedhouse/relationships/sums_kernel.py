"""Sums over calls, compiled, since NumPy would copy each matrix several times."""

import numpy as np
from numba import njit

from breedhouse.genotypes.ploidy import FULL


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
    sums = np.zeros(calls.shape[1], np.float32)
    for marker in range(len(calls)):
        row, mean, effect = calls[marker], centre[marker], effects[marker]
        for clone in range(len(row)):
            sums[clone] += effect * (np.float32(row[clone]) - mean) * np.float32(row[clone] <= FULL)
    return sums
