"""The likelihood of the `moments` solver, compiled: a programme has thousands of trials.

C = [U y]. A value's number is its term's place, and the residual's is last.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def equations(
    within: np.ndarray, grams: np.ndarray, weights: np.ndarray, entry_of: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """S, and Henderson's matrix S + G⁻¹ without y. Cholesky's method does not mind the scale of a variance near 0."""
    size = len(within) - 1
    s = np.zeros(within.shape)
    _add(s, 1 / values[-1], within)
    for group in range(len(grams)):
        if weights[group]:
            _add(s, weights[group], grams[group])
    matrix = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            matrix[i, j] = s[i, j]
    n_fixed = size - len(entry_of)
    for i in range(n_fixed, size):
        matrix[i, i] += 1 / values[entry_of[i - n_fixed]]
    return s, matrix


@njit(cache=True, nogil=True, error_model="numpy")
def slopes(
    s: np.ndarray,
    covariance: np.ndarray,
    sizes: np.ndarray,
    n_levels: np.ndarray,
    grams: np.ndarray,
    d: np.ndarray,
    entry_of: np.ndarray,
    absorbed: int,
    values: np.ndarray,
    freedom: int,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """y′Py, and the traces, squares and information. `covariance` is the inverse of Henderson's matrix.

    `absorbed` is the number of the absorbed term's value, or −1 if the fixed factor is absorbed.
    """
    size, n_terms, residual = len(covariance), len(values) - 1, values[-1]
    n_fixed = size - len(entry_of)
    traces, squares, information = np.zeros(n_terms + 1), np.zeros(n_terms + 1), np.zeros((n_terms + 1, n_terms + 1))
    left = np.ones(size + 1)  # Py = H⁻¹C·left.
    for i in range(size):
        left[i] = -_dot(covariance[i], s[size])
    sums = np.empty(size + 1)
    for i in range(size + 1):
        sums[i] = _dot(s[i], left)

    # The variate ∂V·Py of a term that is not absorbed is C·combination. `sides` is C′H⁻¹·variate.
    combinations, sides = np.zeros((n_terms, size + 1)), np.zeros((n_terms, size + 1))
    for i in range(n_fixed, size):
        term = entry_of[i - n_fixed]
        traces[term] += _dot(covariance[i], s[i]) / values[term]
        combinations[term, i] = sums[i]
        for j in range(size + 1):
            sides[term, j] += sums[i] * s[i, j]
    of_absorbed = 0.0
    if absorbed >= 0:
        for group in range(len(grams)):
            squared = d[group] * d[group]
            traces[absorbed] += n_levels[group] * sizes[group] * d[group]
            for i in range(size + 1):
                side = squared * _dot(grams[group, i], left)
                sides[absorbed, i] += side
                of_absorbed += sizes[group] * d[group] * left[i] * side
                if i < size:
                    traces[absorbed] -= squared * _dot(covariance[i], grams[group, i])
    effects = np.empty(size)
    for k in range(n_terms):
        squares[k] = _dot(left, sides[k])
        for i in range(size):
            effects[i] = _dot(covariance[i], sides[k])
        for other in range(n_terms):
            if k == absorbed and other == absorbed:
                plain = of_absorbed
            elif k == absorbed:
                plain = _dot(combinations[other], sides[k])
            else:
                plain = _dot(combinations[k], sides[other])
            information[k, other] = plain - _dot(effects, sides[other])

    # V = Σ value·∂V and PVP = P, so all that concerns the residual follows from the terms.
    traces[-1] = (freedom - _dot(values, traces)) / residual
    squares[-1] = (sums[-1] - _dot(values, squares)) / residual
    for k in range(n_terms + 1):
        information[k, -1] = information[-1, k] = (squares[k] - _dot(values, information[k])) / residual
    return sums[-1], traces, squares, information


@njit(cache=True, nogil=True)
def _add(total: np.ndarray, factor: float, matrix: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            total[i, j] += factor * matrix[i, j]


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
