"""The factorisation of a sparse positive definite matrix."""

import numpy as np
import qdldl
from scipy import sparse

from breedhouse.mixed.sparse_factor_kernel import inverse_on_pattern, solve_in_place


class SparseFactor:
    """A = (I + L)·D·(I + L)′ in an order that keeps L sparse. Raises `LinAlgError` unless A is positive definite."""

    def __init__(self, symmetric: sparse.sparray) -> None:
        try:
            lower, self._pivots, self._order = qdldl.Solver(sparse.csc_array(symmetric)).factors()
        except (RuntimeError, ValueError) as error:
            raise np.linalg.LinAlgError(str(error)) from error
        if not (self._pivots > 0).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        self._lower = sparse.csc_array(lower).sorted_indices()
        self.log_det = float(np.log(self._pivots).sum())

    def solve(self, sides: np.ndarray, *, overwrite: bool = False) -> np.ndarray:
        solved = np.array(sides, float, order="C", copy=None if overwrite else True)
        lower = self._lower
        columns = solved.reshape(len(solved), solved.size // len(solved))
        solve_in_place(lower.indptr, lower.indices, lower.data, self._pivots, self._order, columns)
        return solved

    def factors(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """(I + L)′, D, and the row of A that each of their rows stands for."""
        return sparse.csr_array(self._lower.T + sparse.eye_array(len(self._pivots))), self._pivots, self._order

    def selected_inverse(self) -> sparse.csr_array:
        """A⁻¹ at every cell where A or its factor is not 0."""
        lower = self._lower
        below, diagonal = inverse_on_pattern(lower.indptr, lower.indices, lower.data, self._pivots)
        half = sparse.csc_array((below, lower.indices, lower.indptr), lower.shape)
        back = np.argsort(self._order)
        return (half + half.T + sparse.diags_array(diagonal)).tocsr()[back][:, back]

    def inverse_diagonal(self) -> np.ndarray:
        lower = self._lower
        return inverse_on_pattern(lower.indptr, lower.indices, lower.data, self._pivots)[1][np.argsort(self._order)]
