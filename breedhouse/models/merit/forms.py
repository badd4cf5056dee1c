"""Parts of a large matrix's inverse and products, at a fraction of the cost of the whole."""

import numpy as np
from scipy.linalg import blas, lapack

from breedhouse.mixed.linalg import Cholesky


def inverse_diagonal(factor: Cholesky) -> np.ndarray:
    if not factor.root.size:
        return np.empty(0)
    columns = lapack.dtrtri(factor.root, lower=1)[0].T
    return np.array([column[at:] @ column[at:] for at, column in enumerate(columns)])


class QuadraticForm:
    """x′Ax for many x, as 2·x′Tx with T a triangle of A, in single precision: a quarter of the cost of Ax.

    A is scaled to a diagonal of 1, so that the traits' units do not count.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self._scales = np.sqrt(np.maximum(matrix.diagonal(), 0))
        shrink = np.divide(1, self._scales, out=np.zeros(len(matrix)), where=self._scales > 0)
        self._triangle = np.asfortranarray(matrix * shrink * shrink[:, None], np.float32)
        np.fill_diagonal(self._triangle, 0.5)

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        scaled = rows * self._scales
        if not (unit := max(scaled.max(initial=0), -scaled.min(initial=0))):
            return np.zeros(len(rows))
        columns = np.divide(scaled, unit, out=np.empty(rows.shape, np.float32), casting="same_kind").T
        halves = blas.strmm(1.0, self._triangle, columns, lower=1)
        return 2 * unit**2 * np.einsum("ij,ij->j", halves, columns, dtype=float)
