"""A random forest (Breiman 2001, Machine Learning 45:5), for large loci and their interactions."""

from dataclasses import dataclass, replace

import numpy as np

from breedhouse.parallel import in_threads, spans
from breedhouse.relationships.markers import ForestCodes

N_TREES = 200
MAX_DRAWN = 800
"""A tree is grown on as many draws as there are clones, but no more than this or a quarter of them."""
MIN_SPLIT = 5
AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees. A clone whose code at `marker` is above `limit` goes on to `first_child` + 1."""

    marker: np.ndarray
    """−1 at a leaf."""
    limit: np.ndarray
    first_child: np.ndarray
    value: np.ndarray
    roots: np.ndarray

    def predict(self, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For some rows of clones × markers."""

        def of_part(part: slice) -> np.ndarray:
            return self.sums(codes, rows[part], np.ones((len(rows[part]), len(self.roots)), bool))

        return np.concatenate([np.empty(0), *in_threads(of_part, spans(len(rows), AT_ONCE))]) / len(self.roots)

    def sums(self, codes: np.ndarray, rows: np.ndarray, is_asked: np.ndarray) -> np.ndarray:
        """Of the predictions of the trees that are asked, which are flagged for each row."""
        from breedhouse.models.merit.forest_kernel import leaf_sums  # Late: it loads the compiler.

        return leaf_sums(codes, rows, is_asked, self.marker, self.limit, self.first_child, self.value, self.roots)

    def at_markers(self, codes: ForestCodes) -> "Forest":
        """From columns of the `codes` that it was grown on, to the markers that those came from."""
        return replace(self, marker=np.where(self.marker < 0, -1, codes.markers[self.marker % codes.n_markers]))


def grow_forest(codes: ForestCodes, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[Forest, np.ndarray]:
    """On some `rows` of `codes.wrapped`. Also predicts each of them, by the trees that did not draw it."""
    from breedhouse.models.merit.forest_kernel import grow  # Late: it loads the compiler.

    random = np.random.default_rng(0)
    n_drawn = min(len(rows), max(MAX_DRAWN, len(rows) // 4))
    cells = random.integers(len(rows), size=(N_TREES, n_drawn)) + len(rows) * np.arange(N_TREES)[:, None]
    draws = np.bincount(cells.ravel(), minlength=N_TREES * len(rows)).reshape(N_TREES, -1)
    starts = random.integers(codes.n_markers, size=2 * np.count_nonzero(draws))
    forest = Forest(*grow(codes.wrapped, rows, y, draws * weights, starts, codes.n_tried, codes.n_limits, MIN_SPLIT))
    is_out = np.ascontiguousarray(draws.T == 0)
    counts = is_out.sum(axis=1)
    sums = forest.sums(codes.wrapped, rows, is_out)
    return forest, np.divide(sums, counts, out=np.full(len(rows), y.mean()), where=counts > 0)
