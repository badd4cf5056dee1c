"""One step of the search: Newton's, held within the bounds. The arrays have a leading axis for several problems."""

import numpy as np


def bounded_steps(
    traces: np.ndarray, squares: np.ndarray, information: np.ndarray, room: np.ndarray, *, all_variances: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Per problem, a step that lowers no parameter by more than its `room`, and the fall that it promises."""
    descent, curvature = squares - traces, information.copy()
    if all_variances:
        # Far from the optimum, this brings the average information near the expected, whose steps are better.
        scale = np.sqrt(np.maximum(traces / (np.maximum(squares, np.abs(traces) / 1e3) + 1e-300), 1e-3))
        curvature *= scale[:, :, None] * scale[:, None, :]
    diagonal = np.einsum("pii->pi", curvature)
    diagonal[:] = (1 + 1e-10) * np.abs(diagonal) + 1e-10 * traces**2 + 1e-300
    steps = _within_bounds(curvature, descent, room)
    promise = np.einsum("pi,pi->p", descent, steps)
    if (promise > 0).all():
        return steps, promise
    # Holding some at their bounds has turned the step uphill, so each moves on its own.
    steps = np.where(promise[:, None] > 0, steps, np.maximum(descent / diagonal, -room))
    return steps, np.einsum("pi,pi->p", descent, steps)


def _within_bounds(curvature: np.ndarray, descent: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The first parameter to cross its bound is held there, and the rest are solved again.

    A held parameter's equation says that its step stays as it is. Each row is scaled to a diagonal of 1.
    """
    is_free, steps = (room > 0) | (descent > 0), np.zeros_like(descent)
    unit = np.einsum("pii->pi", curvature)
    rows, sides, identity = curvature / unit[:, :, None], descent / unit, np.eye(descent.shape[1])
    while True:
        found = np.linalg.solve(
            np.where(is_free[:, :, None], rows, identity), np.where(is_free, sides, steps)[..., None]
        )
        steps = np.where(is_free, found[..., 0], steps)
        if not (crosses := steps < -room).any():
            return steps
        reach = np.divide(room, -steps, out=np.full(steps.shape, np.inf), where=crosses)
        is_first = crosses & (np.arange(len(identity)) == reach.argmin(axis=1)[:, None])
        steps, is_free = np.where(is_first, -room, steps), is_free & ~is_first
