"""Py for a covariance that is known only as a product, by conjugate gradients."""

from collections.abc import Callable

import numpy as np

MAX_STEPS = 200

Operator = Callable[[np.ndarray], np.ndarray]


def conjugate_gradients(times_v: Operator, projected: Operator, y: np.ndarray, tolerance: float) -> np.ndarray:
    """`projected` multiplies by the P of a simpler model with the same fixed effects (Gould et al. 2001).

    Every step then keeps X′x = 0. The nearer the two models are, the fewer steps it takes.
    """
    x, residual = np.zeros(len(y)), y.copy()
    direction = projected(residual)
    size = first = np.sum(residual * direction)
    for _ in range(MAX_STEPS):
        if not size > tolerance**2 * first:
            break
        image = times_v(direction)
        step = size / np.sum(direction * image)
        x += step * direction
        residual -= step * image
        improved = projected(residual)
        size, before = np.sum(residual * improved), size
        direction = improved + size / before * direction
    return x
