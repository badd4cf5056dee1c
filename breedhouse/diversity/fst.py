"""F_ST by Weir and Cockerham (1984), as a ratio of sums over markers, with Hudson's (Bhatia et al. 2013) beside it."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from breedhouse.diversity.counts import Counts
from breedhouse.diversity.options import GroupOptions
from breedhouse.genotypes.matrix import ratio
from breedhouse.parallel import in_threads

RESAMPLES = 1000
PAIR_COLUMNS = ["group_a", "group_b", "fst", "ci_low", "ci_high", "n_markers", "fst_hudson"]


def weir_cockerham(groups: Sequence[Counts]) -> tuple[np.ndarray, np.ndarray]:
    """Per marker, the variance between groups (a) and in all (a + b + c), from the groups that have calls there.

    Both are 0 where a marker says nothing: it does not vary, or is called in one group only. At ploidy k it is the
    same analysis of variance with k copies to a clone (Ronfort et al. 1998).
    """
    k = groups[0].ploidy
    r, total = sum(g.n > 0 for g in groups), sum(g.n for g in groups)
    alt = sum(g.alt for g in groups)
    informative = (r > 1) & (total > r) & (alt > 0) & (alt < k * total)
    with np.errstate(divide="ignore", invalid="ignore"):
        n, p, h = np.divide(total, r), np.divide(alt, k * total), np.divide(sum(g.heterozygotes for g in groups), total)
        n_c = (total - sum(g.n**2 for g in groups) / total) / (r - 1)
        s2 = sum((g.alt / k - g.n * p) ** 2 / np.maximum(g.n, 1) for g in groups) / ((r - 1) * n)
        within = p * (1 - p) - (r - 1) / r * s2
        a = n / n_c * (s2 - (within - h * (k - 1) / (2 * k)) / (n - 1))
        b = n / (n - 1) * (within - (k * n - 1) / (2 * k * n) * h)
        return np.where(informative, a, 0), np.where(informative, a + b + h / 2, 0)


def hudson(first: Counts, second: Counts) -> float:
    p, q = first.p, second.p
    between = p * (1 - q) + q * (1 - p)
    return float(ratio(np.nansum(between - (first.pi + second.pi) / 2), np.nansum(between)))


class BlockBootstrap:
    """Resamples runs of neighbouring markers, because markers in LD are not independent."""

    def __init__(self, n_markers: int, n_blocks: int, seed: int) -> None:
        n_blocks = min(n_blocks, n_markers)
        self._starts = np.arange(n_blocks) * n_markers // n_blocks
        even = np.full(n_blocks, 1 / n_blocks)
        self._draws = np.random.default_rng(seed).multinomial(n_blocks, even, RESAMPLES).astype(float)

    def estimate(self, between: np.ndarray, total: np.ndarray) -> dict[str, float]:
        """fst, its 95 % interval and n_markers; just the last where no marker is informative."""
        if not (n_markers := int(np.count_nonzero(total > 0))):
            return {"n_markers": 0}
        resampled = ratio(*(self._draws @ np.add.reduceat(part, self._starts) for part in (between, total)))
        low, high = np.quantile(resampled[~np.isnan(resampled)], [0.025, 0.975])
        return {"fst": between.sum() / total.sum(), "ci_low": low, "ci_high": high, "n_markers": n_markers}


def pairwise_fst(groups: Mapping[str, Counts], bootstrap: BlockBootstrap, *, min_markers: int = 1) -> pd.DataFrame:
    """A row per pair of groups that have `min_markers` informative markers."""

    def compare(pair: tuple[str, str]) -> dict[str, object]:
        first, second = groups[pair[0]], groups[pair[1]]
        estimate = bootstrap.estimate(*weir_cockerham([first, second]))
        return {"group_a": pair[0], "group_b": pair[1], **estimate, "fst_hudson": hudson(first, second)}

    pairs = pd.DataFrame(in_threads(compare, combinations(groups, 2)), columns=PAIR_COLUMNS)
    return pairs[pairs["n_markers"] >= min_markers].reset_index(drop=True)


def network_edges(pairs: pd.DataFrame, options: GroupOptions) -> np.ndarray:
    """Which pairs the network joins: those with a low F_ST, and those of the minimum spanning tree."""
    from scipy.cluster.hierarchy import DisjointSet

    joined, is_edge = DisjointSet([*pairs["group_a"], *pairs["group_b"]]), np.zeros(len(pairs), bool)
    for row, a, b, fst in pairs.sort_values("fst", kind="stable")[["group_a", "group_b", "fst"]].itertuples():
        is_edge[row] = joined.merge(a, b) or fst < options.network_fst
    return is_edge
