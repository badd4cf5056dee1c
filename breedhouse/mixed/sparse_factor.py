"""The factorisation of a sparse positive definite matrix."""

import numpy as np
import qdldl
from scipy import sparse

from breedhouse.mixed.sparse_factor_kernel import inverse_on_pattern


class SparseFactor:
    """A = (I + L)·D·(I + L)′ in an order that keeps L sparse. Raises `LinAlgError` unless A is positive definite."""

    def __init__(self, symmetric: sparse.sparray) -> None:
        try:
            self._solver = qdldl.Solver(sparse.csc_array(symmetric))
        except (RuntimeError, ValueError) as error:
            raise np.linalg.LinAlgError(str(error)) from error
        self._lower, self._pivots, self._order = self._solver.factors()
        if not (self._pivots > 0).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        self.log_det = float(np.log(self._pivots).sum())

    def solve(self, sides: np.ndarray) -> np.ndarray:
        if sides.ndim == 1:
            return self._solver.solve(sides)
        return np.column_stack([self._solver.solve(side) for side in np.ascontiguousarray(sides.T)])

    def selected_inverse(self) -> sparse.csr_array:
        """A⁻¹ at every cell where A or its factor is not 0."""
        lower = sparse.csc_array(self._lower).sorted_indices()
        below, diagonal = inverse_on_pattern(lower.indptr, lower.indices, lower.data, self._pivots)
        half = sparse.csc_array((below, lower.indices, lower.indptr), lower.shape)
        back = np.argsort(self._order)
        return (half + half.T + sparse.diags_array(diagonal)).tocsr()[back][:, back]
