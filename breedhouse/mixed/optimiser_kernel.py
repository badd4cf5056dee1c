"""The optimiser's step, compiled, since thousands of small models are fitted."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def bounded_steps(
    traces: np.ndarray, squares: np.ndarray, information: np.ndarray, room: np.ndarray, all_variances: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Per problem, a step that lowers no parameter by more than its `room`, and the fall that it promises."""
    n_problems, size = traces.shape
    steps, promise = np.zeros((n_problems, size)), np.zeros(n_problems)
    descent, scale, curvature = np.empty(size), np.ones(size), np.empty((size, size))
    for problem in range(n_problems):
        for i in range(size):
            trace, square = traces[problem, i], squares[problem, i]
            descent[i] = square - trace
            if all_variances:
                # Far from the optimum, this brings the average information near the expected, whose steps are better.
                scale[i] = np.sqrt(max(trace / (max(square, abs(trace) / 1e3) + 1e-300), 1e-3))
        for i in range(size):
            for j in range(size):
                curvature[i, j] = information[problem, i, j] * scale[i] * scale[j]
            curvature[i, i] += 1e-10 * (curvature[i, i] + traces[problem, i] ** 2) + 1e-300
        promise[problem] = _step(curvature, descent, room[problem], steps[problem])
    return steps, promise


@njit(cache=True, nogil=True, error_model="numpy")
def _step(curvature: np.ndarray, descent: np.ndarray, room: np.ndarray, step: np.ndarray) -> float:
    """Newton's step for the free parameters. The first to cross its bound is held there, and the rest solved again."""
    size = len(step)
    is_free = np.empty(size, np.bool_)
    for i in range(size):
        is_free[i] = room[i] > 0 or descent[i] > 0
    while True:
        _solve_free(curvature, descent, is_free, step)
        first = -1
        for i in range(size):
            if is_free[i] and step[i] < -room[i] and (first < 0 or room[i] / step[i] > room[first] / step[first]):
                first = i
        if first < 0:
            break
        step[first] = -room[first]
        is_free[first] = False
    promise = 0.0
    for i in range(size):
        promise += descent[i] * step[i]
    if promise > 0:
        return promise
    promise = 0.0
    for i in range(size):  # Holding some at their bounds has turned the step uphill, so each moves on its own.
        step[i] = max(descent[i] / curvature[i, i], -room[i])
        promise += descent[i] * step[i]
    return promise


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_free(curvature: np.ndarray, descent: np.ndarray, is_free: np.ndarray, step: np.ndarray) -> None:
    """Gaussian elimination, in which a held parameter's equation says that its step stays as it is."""
    size = len(step)
    matrix = curvature.copy()
    for i in range(size):
        if is_free[i]:
            step[i] = descent[i]
        else:
            for j in range(size):
                matrix[i, j] = 1.0 if i == j else 0.0
    for pivot in range(size):
        for i in range(size):
            if i != pivot and is_free[i]:
                ratio = matrix[i, pivot] / matrix[pivot, pivot]
                step[i] -= ratio * step[pivot]
                for j in range(pivot, size):
                    matrix[i, j] -= ratio * matrix[pivot, j]
    for i in range(size):
        step[i] /= matrix[i, i]
