"""A random forest (Breiman 2001, Machine Learning 45:5), for large loci and their interactions."""

import numpy as np

N_TREES = 200
MAX_TRIED = 768
"""A node tries a third of the markers, but no more than this."""
MAX_DRAWN = 800
"""A tree is grown on as many draws as there are clones, but no more than this or a quarter of them."""
MIN_SPLIT = 5


class ForestCodes:
    """Clones × markers as 0, 1 or 2. A node tries a run of markers, so the first ones are repeated after the last."""

    def __init__(self, codes: np.ndarray) -> None:
        self.n_markers = codes.shape[1]
        self.n_tried = min(-(-self.n_markers // 3), MAX_TRIED)
        self.wrapped = np.ascontiguousarray(np.hstack([codes, codes[:, : self.n_tried]]))


def forest_predictions(
    codes: ForestCodes, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """For the `wanted` rows of `codes`. One of the training `rows` is predicted by the trees that did not draw it."""
    from breedhouse.merit.forest_kernel import tree_predictions  # Late: it loads the compiler.

    random = np.random.default_rng(0)
    n_drawn = min(len(rows), max(MAX_DRAWN, len(rows) // 4))
    centre, sd = y.mean(), y.std() or 1.0
    standardised = (y - centre) / sd
    sums = np.zeros(len(wanted))
    counts = np.zeros(len(wanted))
    draws = np.zeros(len(codes.wrapped), int)
    for _ in range(N_TREES):
        draws[rows] = np.bincount(random.integers(len(rows), size=n_drawn), minlength=len(rows))
        drawn = np.flatnonzero(draws[rows])
        starts = random.integers(codes.n_markers, size=2 * len(drawn) + 1)
        is_out = draws[wanted] == 0
        own_weights = (weights * draws[rows])[drawn]
        sums[is_out] += tree_predictions(
            codes.wrapped,
            rows[drawn],
            standardised[drawn],
            own_weights,
            starts,
            codes.n_tried,
            MIN_SPLIT,
            wanted[is_out],
        )
        counts += is_out
    return centre + sd * sums / np.maximum(counts, 1)
