"""Products of dense or sparse matrices.

Large dense ones go through SciPy's BLAS, as the factorisations do: NumPy's has threads of its own, which would compete.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from breedhouse.parallel import spans

Matrix = Any
"""A NumPy array or a SciPy sparse array."""
SMALL = 4096
"""NumPy multiplies matrices of up to this many cells on one thread, and with less overhead."""
LARGE = 2500
"""With more rows, a factorisation takes long enough that a little precision is given up for speed."""
TILE = 128
"""A square of so many rows fits the processor's cache."""
_ABOVE_DIAGONAL = ~np.tri(TILE, dtype=bool)


def product(a: Matrix, b: Matrix) -> Matrix:
    """AB, without a copy of either. B may be a vector."""
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return a @ b
    if max(a.size, b.size) <= SMALL or not (a.size and b.size):
        return a @ b
    left, turn_left = _in_fortran_order(a)
    if b.ndim == 1:
        return blas.get_blas_funcs("gemv", (a, b))(1.0, left, b, trans=turn_left)
    right, turn_right = _in_fortran_order(b)
    return blas.get_blas_funcs("gemm", (a, b))(1.0, left, right, trans_a=turn_left, trans_b=turn_right)


def cross(a: Matrix, b: Matrix) -> np.ndarray:
    """A′B, dense."""
    return dense(product(a.T, b))


def gram(a: np.ndarray) -> np.ndarray:
    """A′A, at half the cost of `cross`."""
    if a.size <= SMALL:
        return a.T @ a
    matrix, is_turned = _in_fortran_order(a)
    return mirrored(blas.get_blas_funcs("syrk", (a,))(1.0, matrix, trans=not is_turned, lower=1))


def scaled_gram(scale: np.ndarray, a: Matrix) -> np.ndarray:
    """A′·diag(scale)·A, dense."""
    if isinstance(a, np.ndarray):
        return gram(scaled_rows(np.sqrt(scale), a)) if (scale >= 0).all() else cross(a, scaled_rows(scale, a))
    from breedhouse.mixed.linalg_kernel import weighted_gram  # Late: it loads the compiler.

    rows = a.tocsr()
    rows.sum_duplicates()
    starts, columns = (indices.astype(np.int64, copy=False) for indices in (rows.indptr, rows.indices))
    return mirrored(weighted_gram(starts, columns, rows.data, scale, rows.shape[1]))


def dense(a: Matrix) -> np.ndarray:
    return a if isinstance(a, np.ndarray) else a.toarray()


def scaled_rows(scale: np.ndarray, a: Matrix) -> Matrix:
    """diag(scale)·A. A may be a vector."""
    if isinstance(a, np.ndarray):
        return (a.T * scale).T
    rows = a.tocsr()
    return sparse.csr_array((rows.data * np.repeat(scale, np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape)


def column_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The diagonal of A′B."""
    return np.einsum("ij,ij->j", a, b)


def symmetric_forms(symmetric: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The diagonal of X′AX. Only a triangle of A is multiplied, at half the cost."""
    if symmetric.size <= SMALL or not columns.size:
        return column_products(columns, symmetric @ columns)
    lower = blas.get_blas_funcs("trmm", (symmetric, columns))(1.0, _in_fortran_order(symmetric)[0], columns, lower=1)
    return 2 * column_products(columns, lower) - np.einsum("i,ij,ij->j", symmetric.diagonal(), columns, columns)


def trace_of_product(a: np.ndarray, b: np.ndarray) -> float:
    """tr(A′B)."""
    return float(np.einsum("ij,ij->", a, b))


def indicators(levels: np.ndarray, n_levels: int) -> sparse.csr_array:
    """A row per record, with a 1 in the column of its level."""
    return sparse.csr_array((np.ones(len(levels)), levels, np.arange(len(levels) + 1)), (len(levels), n_levels))


def mirrored(lower: np.ndarray) -> np.ndarray:
    """The symmetric matrix that has this lower triangle, in place."""
    for part in spans(len(lower), TILE):
        corner = lower[part, part]
        np.copyto(corner, corner.T, where=_ABOVE_DIAGONAL[: len(corner), : len(corner)])
        lower[part, part.stop :] = lower[part.stop :, part].T
    return lower


def in_c_order(symmetric: np.ndarray) -> np.ndarray:
    """Without a copy. Cell by cell, large matrices are several times as fast to combine if they have one order."""
    return symmetric if symmetric.flags.c_contiguous else symmetric.T


class Cholesky:
    """A = LL′ for a symmetric A, which is overwritten. Raises `LinAlgError` unless A is positive definite.

    It computes in A's precision.
    """

    def __init__(self, symmetric: np.ndarray) -> None:
        factorise = lapack.get_lapack_funcs("potrf", (symmetric,))
        self.root, failed = factorise(_in_fortran_order(symmetric)[0], lower=1, clean=0, overwrite_a=1)
        if failed:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        self.log_det = 2 * float(np.log(self.root.diagonal(), dtype=float).sum())

    def whiten(self, sides: Matrix) -> np.ndarray:
        """L⁻¹·sides."""
        if not isinstance(sides, np.ndarray):
            return (sides.T.astype(self.root.dtype) @ self.inverse_root.T).T
        return blas.get_blas_funcs("trsm", (self.root,))(1.0, self.root, sides, lower=1) if sides.size else sides

    def from_whitened(self, whitened: np.ndarray) -> np.ndarray:
        """A⁻¹·sides, from L⁻¹·sides."""
        return blas.get_blas_funcs("trsm", (self.root,))(1.0, self.root, whitened, lower=1, trans_a=1)

    def solve(self, sides: np.ndarray) -> np.ndarray:
        """A⁻¹·sides."""
        if sides.size == len(sides) > LARGE:  # For one column, LAPACK would first copy L.
            by_vector = blas.get_blas_funcs("trsv", (self.root,))
            return by_vector(self.root, by_vector(self.root, sides.ravel(), lower=1), lower=1, trans=1).reshape(
                sides.shape
            )
        return lapack.get_lapack_funcs("potrs", (self.root,))(self.root, sides, lower=1)[0] if sides.size else sides

    @cached_property
    def inverse_root(self) -> np.ndarray:
        """L⁻¹, with zeros above the diagonal."""
        inverse = lapack.get_lapack_funcs("trtri", (self.root,))(self.root, lower=1)[0]
        for part in spans(len(inverse), TILE):
            inverse[: part.start, part] = 0
            inverse[part, part] = np.tril(inverse[part, part])
        return inverse

    def inverse_diagonal(self) -> np.ndarray:
        blocks = (self.inverse_root[part.start :, part] for part in spans(len(self.root), TILE))
        return np.concatenate([column_products(block, block) for block in blocks], dtype=float)

    def inverse(self) -> np.ndarray:
        if self.root.size <= SMALL:  # LAPACK's own routine wakes every thread, whatever the size.
            half = self.whiten(np.eye(len(self.root)))
            return half.T @ half
        return mirrored(lapack.get_lapack_funcs("potri", (self.root,))(self.root, lower=1)[0])


def _in_fortran_order(a: np.ndarray) -> tuple[np.ndarray, bool]:
    """The matrix or its transpose, and whether it is the transpose."""
    return (a, False) if a.flags.f_contiguous else (a.T, True)


LEAST_EIGENVALUE = 0.05
"""Of a bent correlation matrix. For two traits it limits the correlation to about 0.95."""


def bent(correlations: np.ndarray) -> np.ndarray:
    """Correlations that were estimated pair by pair, changed just enough that they can all hold at once.

    Small eigenvalues are raised to a floor, and the diagonal is scaled back to 1 (Hayes and Hill 1981).
    """
    sizes, axes = np.linalg.eigh(correlations)
    raised = (axes * np.maximum(sizes, LEAST_EIGENVALUE)) @ axes.T
    return raised / np.sqrt(np.outer(raised.diagonal(), raised.diagonal()))
