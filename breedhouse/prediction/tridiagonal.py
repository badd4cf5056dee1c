"""Evaluates log|I + rK| and A′(I + rK)⁻¹A for many r, after one reduction of K.

Tridiagonal form serves as well as eigenvectors do, at less than half the cost. SciPy's BLAS is used throughout:
NumPy's has threads of its own, and the two would compete.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack


@dataclass(frozen=True)
class Pencil:
    diagonal: np.ndarray
    beside: np.ndarray
    rotated: np.ndarray
    """A, in the basis in which K is tridiagonal."""

    def at(self, ratio: float) -> tuple[float, np.ndarray]:
        from breedhouse.prediction.tridiagonal_kernel import whiten  # Late: it loads the compiler.

        log_det, whitened = whiten(self.diagonal, self.beside, self.rotated, float(ratio))
        return log_det, gram(whitened)


class Reduction:
    """K = QTQ′. `symmetric` is overwritten."""

    def __init__(self, symmetric: np.ndarray) -> None:
        size = len(symmetric)
        matrix = symmetric.T if symmetric.flags.c_contiguous else symmetric
        packed, self._d, self._e, self._tau = np.empty((1, 1)), symmetric[0].copy(), np.empty(0), np.empty(0)
        if size > 1:
            packed, self._d, self._e, self._tau, _ = lapack.dsytrd(matrix, lower=1, lwork=64 * size, overwrite_a=1)
        self._reflectors = np.asfortranarray(packed[1:, :-1])

    def pencil(self, a: np.ndarray) -> Pencil:
        rotated = np.array(a, order="F")
        if len(a) > 1:
            work = 64 * a.shape[1] + 8192
            rotated[1:] = lapack.dormqr("L", "T", self._reflectors, self._tau, rotated[1:], work)[0]
        return Pencil(self._d, self._e, np.ascontiguousarray(rotated))


def gram(a: np.ndarray) -> np.ndarray:
    """A′A, without a copy of A in either order."""
    from breedhouse.prediction.tridiagonal_kernel import mirror

    product = blas.dsyrk(1.0, a, trans=1, lower=1) if a.flags.f_contiguous else blas.dsyrk(1.0, a.T, lower=1)
    mirror(product)
    return product
