"""MM′, the product of marker codes that every genomic relationship is made of."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from breedhouse.mixed.linalg import mirrored
from breedhouse.parallel import spans

EXACT_ROWS = 1600
"""Whole codes within ±100 have products that sum exactly in float32 over this many markers."""
CLONE_BLOCK = 4096

Codes = Callable[[slice], np.ndarray]
"""From a run of markers to their codes, as markers × clones."""


def marker_products(n_markers: int, first: Codes, second: Codes | None = None, *, dtype: type = float) -> np.ndarray:
    """Σ over markers of first′·second, a run of markers at a time. Without `second` it is symmetric, at half the cost.

    Each run is multiplied in the precision of its codes, and the runs are summed in `dtype`.
    """
    total: np.ndarray | None = None
    for rows in spans(n_markers, EXACT_ROWS) or [slice(0)]:
        codes = first(rows)
        others = codes if second is None else second(rows)
        if total is None:
            total = np.zeros((codes.shape[1], others.shape[1]), dtype)
        if not (total.size and len(codes)):
            continue
        syrk, gemm = blas.get_blas_funcs(("syrk", "gemm"), (codes,))
        if second is None:
            total += syrk(1.0, codes.T, lower=1).T
            continue
        for part in spans(len(total), CLONE_BLOCK):
            total[part] += gemm(1.0, others.T, codes[:, part].T, trans_b=True).T
    assert total is not None
    return mirrored(total.T).T if second is None and total.size else total
