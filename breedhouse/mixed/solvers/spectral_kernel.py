"""Tridiagonal algebra for the spectral solver. LAPACK goes a column at a time; by rows is several times faster."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def factor(
    diagonal: np.ndarray, beside: np.ndarray, genetic: float, residual: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """H = residual·I + genetic·T as LDL′: D, the cells below L's diagonal, and tr(H⁻¹T).

    The trace is the derivative of log|H| = Σ log D by `genetic`, which is carried along the recursion.
    """
    pivots, multipliers = np.empty(len(diagonal)), np.zeros(len(diagonal))
    slope = trace = 0.0
    for i in range(len(diagonal)):
        link = beside[i - 1] if i else 0.0
        if i:
            multipliers[i] = genetic * link / pivots[i - 1]
        pivots[i] = residual + genetic * (diagonal[i] - multipliers[i] * link)
        slope = diagonal[i] - 2 * multipliers[i] * link + multipliers[i] ** 2 * slope
        trace += slope / pivots[i]
    return pivots, multipliers, trace


@njit(cache=True, nogil=True, error_model="numpy")
def solve(pivots: np.ndarray, multipliers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """H⁻¹·rows."""
    solved = rows.copy()
    size, width = rows.shape
    for i in range(1, size):
        for j in range(width):
            solved[i, j] -= multipliers[i] * solved[i - 1, j]
    for i in range(size - 1, -1, -1):
        inverse = 1 / pivots[i]
        for j in range(width):
            solved[i, j] *= inverse
        if i + 1 < size:
            for j in range(width):
                solved[i, j] -= multipliers[i + 1] * solved[i + 1, j]
    return solved


@njit(cache=True, nogil=True)
def times(diagonal: np.ndarray, beside: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """T·rows."""
    size, width = rows.shape
    found = np.empty((size, width))
    for i in range(size):
        above, below = max(i - 1, 0), min(i + 1, size - 1)
        from_above = beside[above] if above < i else 0.0
        from_below = beside[i] if below > i else 0.0
        for j in range(width):
            found[i, j] = from_above * rows[above, j] + diagonal[i] * rows[i, j] + from_below * rows[below, j]
    return found
