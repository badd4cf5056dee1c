"""The likelihood of the `moments` solver, compiled: a programme has thousands of trials, and each fold refits them.

C = [U y]. The equations are scaled as in `equations`. A value's number is its term's place, and the residual's is last.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def likelihood(
    sizes: np.ndarray,
    n_levels: np.ndarray,
    grams: np.ndarray,
    whole: np.ndarray,
    entry_of: np.ndarray,
    absorbed: int,
    values: np.ndarray,
    freedom: int,
) -> tuple[float, float, np.ndarray, np.ndarray, np.ndarray]:
    """The log-determinants but for n·log σ²e, y′Py, and the traces, squares and information.

    `absorbed` is the number of the absorbed term's value, or −1 if the fixed factor is absorbed.
    """
    size, n_terms, residual = len(whole) - 1, len(values) - 1, values[-1]
    n_fixed = size - len(entry_of)
    traces, squares, information = np.zeros(n_terms + 1), np.zeros(n_terms + 1), np.zeros((n_terms + 1, n_terms + 1))

    # s = C′H⁻¹C. With A = Z′H⁻¹C for the absorbed factor, second = A′A and third = A′·Z′H⁻¹Z·A.
    s, second, third = np.zeros(whole.shape), np.zeros(whole.shape), np.zeros(whole.shape)
    _add(s, 1 / residual, whole)
    log_det = 0.0
    for c in range(len(sizes)):
        if absorbed < 0:
            _add(s, -1 / (sizes[c] * residual), grams[c])
            log_det += n_levels[c] * np.log(sizes[c] / residual)
        else:
            d = 1 / (residual + sizes[c] * values[absorbed])
            _add(s, -values[absorbed] * d / residual, grams[c])
            _add(second, d * d, grams[c])
            _add(third, sizes[c] * d * d * d, grams[c])
            log_det -= n_levels[c] * np.log(d * residual)
            traces[absorbed] += n_levels[c] * sizes[c] * d

    scale = np.ones(size)
    for i in range(n_fixed, size):
        scale[i] = np.sqrt(values[entry_of[i - n_fixed]])
    covariance, of_equations = _covariance(s, scale, n_fixed)
    for i in range(size):
        if i >= n_fixed:
            traces[entry_of[i - n_fixed]] += _dot(covariance[i], s[i]) / scale[i] ** 2
        if absorbed >= 0:
            traces[absorbed] -= _dot(covariance[i], second[i])
    left = np.ones(size + 1)  # Py = H⁻¹C·left.
    for i in range(size):
        left[i] = -_dot(covariance[i], s[size])
    sums = _times(s, left)

    # The variate ∂V·Py of a term that is not absorbed is C·combination. `sides` is C′H⁻¹·variate.
    combinations, sides = np.zeros((n_terms, size + 1)), np.zeros((n_terms, size + 1))
    for i in range(n_fixed, size):
        combinations[entry_of[i - n_fixed], i] = sums[i]
    for k in range(n_terms):
        side = _times(second, left) if k == absorbed else _times(s, combinations[k])
        for i in range(size + 1):
            sides[k, i] = side[i]
        squares[k] = _dot(left, side)
    for k in range(n_terms):
        effects = _times(covariance, sides[k])
        for other in range(n_terms):
            if k == absorbed and other == absorbed:
                plain = _dot(left, _times(third, left))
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
    return log_det + of_equations, sums[-1], traces, squares, information


@njit(cache=True, nogil=True, error_model="numpy")
def _covariance(s: np.ndarray, scale: np.ndarray, n_fixed: int) -> tuple[np.ndarray, float]:
    """L·(L·S·L + I)⁻¹·L by the sweep operator (Goodnight 1979), and log|L·S·L + I|, which is NaN unless it exists."""
    size = len(scale)
    matrix, log_det = np.empty((size, size)), 0.0
    for i in range(size):
        for j in range(size):
            matrix[i, j] = scale[i] * s[i, j] * scale[j] + (1.0 if i == j and i >= n_fixed else 0.0)
    row = np.empty(size)
    for k in range(size):
        pivot = matrix[k, k]
        log_det += np.log(pivot)
        matrix[k, k] = 1.0
        for j in range(size):
            row[j] = matrix[k, j] = matrix[k, j] / pivot
        for i in range(size):
            if i != k:
                ratio = matrix[i, k]
                matrix[i, k] = 0.0
                for j in range(size):
                    matrix[i, j] -= ratio * row[j]
    for i in range(size):
        for j in range(size):
            matrix[i, j] *= scale[i] * scale[j]
    return matrix, log_det


@njit(cache=True, nogil=True)
def _add(total: np.ndarray, factor: float, matrix: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            total[i, j] += factor * matrix[i, j]


@njit(cache=True, nogil=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit(cache=True, nogil=True)
def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    found = np.empty(len(matrix))
    for i in range(len(matrix)):
        found[i] = _dot(matrix[i], vector)
    return found
