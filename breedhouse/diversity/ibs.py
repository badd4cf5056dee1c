"""Identity by state between clones, on rounded calls, with gaps left out pair by pair."""

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import clone_planes
from breedhouse.genotypes.matrix import MIN_COMPARED, Genotypes
from breedhouse.parallel import in_threads, spans

MAX_PAIRS = 5_000_000


def likely_duplicates(genotypes: Genotypes, *, min_ibs: float = 0.95) -> pd.DataFrame:
    """The pairs (clone_a, clone_b, ibs, n_markers) at or above `min_ibs`. No clones × clones matrix is formed."""
    from breedhouse.genotypes.bits_kernel import compare_clone  # Late: it loads the compiler.

    order = np.random.default_rng(0).permutation(genotypes.n_markers)
    planes = clone_planes(genotypes.calls, genotypes.ploidy, order)
    limit = 1 - min_ibs + 1e-12

    def later_copies(clone: int) -> np.ndarray:
        distance, compared = compare_clone(planes, clone, clone + 1, limit)
        close = np.flatnonzero((distance <= limit) & (compared >= MIN_COMPARED))
        return np.column_stack([np.full(len(close), clone), clone + 1 + close, distance[close], compared[close]])

    found = [np.empty((0, 4))]
    for batch in spans(genotypes.n_clones, 512):
        found.append(np.concatenate(in_threads(later_copies, range(batch.start, batch.stop))))
        if sum(map(len, found)) > MAX_PAIRS:
            raise NotEnoughDataError(
                f"More than {MAX_PAIRS:,} pairs have IBS of {min_ibs:g} or more. Raise `qc.duplicate_ibs`."
            )
    first, second, distance, compared = np.concatenate(found).T
    a, b = genotypes.clones[first.astype(int)], genotypes.clones[second.astype(int)]
    names = {"clone_a": np.minimum(a, b), "clone_b": np.maximum(a, b)}
    return pd.DataFrame(names | {"ibs": 1 - distance, "n_markers": compared.astype(int)})


def ibs_distances(genotypes: Genotypes) -> np.ndarray:
    """The matrix of 1 − IBS. A pair without a marker in common gets the mean of the other pairs."""
    from breedhouse.genotypes.bits_kernel import compare_clone

    planes, n = clone_planes(genotypes.calls, genotypes.ploidy), genotypes.n_clones
    distances = np.zeros((n, n))
    for clone in range(n):
        distances[clone, clone + 1 :] = compare_clone(planes, clone, clone + 1, 1.0)[0]
    unknown = np.isnan(distances)
    distances[unknown] = np.nansum(distances) / max(1, n * (n - 1) // 2 - unknown.sum())
    return distances + distances.T
