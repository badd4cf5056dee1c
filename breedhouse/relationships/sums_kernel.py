"""Sums over calls and over cells of a relationship, compiled, since NumPy would copy each matrix several times."""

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


@njit(cache=True, nogil=True)
def add_cells(out: np.ndarray, matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, scales: np.ndarray) -> None:
    """Adds matrix[rows, columns] × scales, with a scale for each column. A row of −1 is left out."""
    for place in range(len(rows)):
        if rows[place] >= 0:
            source, target = matrix[rows[place]], out[place]
            for column in range(len(columns)):
                target[column] += scales[column] * source[np.uint64(columns[column])]
