"""A core collection: few clones that keep most of a panel's diversity."""

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import AT_LEAST_ONE, CALLED, ONLY_COUNTED, clone_planes, count, marker_planes
from breedhouse.genotypes.matrix import Genotypes, hard_calls
from breedhouse.identity.duplicates import NO_DUPLICATES, genotypes_of

RARE = 0.05
"""An allele that a larger share of the clones carry is never taken for an error."""
MIN_CONTRADICTED = 10
"""Fewer calls that a duplicate contradicts say too little about the others."""


def core_collection(
    genotypes: Genotypes, size: int | None = None, duplicates: pd.DataFrame = NO_DUPLICATES
) -> pd.DataFrame:
    """Clones in the order in which they are taken, so that the first n rows are the core of size n.

    Each is the clone that adds most alleles. Once all are kept, it is the one least like any taken so far.
    Alleles so rare that the `duplicates` show most of them to be genotyping errors are not counted.
    """
    n = genotypes.n_clones
    size = min(n, size or int(np.clip(n // 10, 10, 300)))
    at_least = count(marker_planes(genotypes.calls, genotypes.ploidy))
    carriers = np.stack([at_least[:, AT_LEAST_ONE], at_least[:, CALLED] - at_least[:, ONLY_COUNTED]])
    varies = np.flatnonzero((carriers > _carriers_by_error(genotypes, carriers, duplicates)).all(axis=0))
    carriers = carriers[:, varies]
    if not len(varies):
        raise NotEnoughDataError("No marker varies.")
    planes = clone_planes(genotypes.calls, genotypes.ploidy, varies)
    chosen, gains = _cover(np.hstack([planes[:, AT_LEAST_ONE], planes[:, CALLED] & ~planes[:, ONLY_COUNTED]]), size)
    chosen = _spread(planes, chosen, size)
    gains += [0] * (size - len(gains))
    return pd.DataFrame(
        {
            "rank": np.arange(1, size + 1),
            "clone": genotypes.clones[chosen],
            "new_alleles": gains,
            "alleles_kept": np.cumsum(gains) / carriers.size,
            "alleles_kept_at_random": _kept_at_random(carriers.ravel(), n, size),
        }
    )


def _carriers_by_error(genotypes: Genotypes, carriers: np.ndarray, duplicates: pd.DataFrame) -> int:
    """The largest number of carriers at which duplicates contradict more calls of an allele than they confirm, or 0.

    A true allele is in every sample of a clone, and an error in only one. A set of duplicates counts as one carrier.
    """
    most = max(1, int(RARE * genotypes.n_clones))
    allele, marker = np.nonzero((carriers > 0) & (carriers <= most + 1))
    names = pd.Series(genotypes.clones)
    contradicted, confirmed = np.zeros((2, most + 2))
    for columns in names.groupby(np.asarray(genotypes_of(names, duplicates))).indices.values():
        if len(columns) > 1:
            dosages = hard_calls(genotypes.calls[np.ix_(marker, columns)], genotypes.ploidy)
            is_called = dosages >= 0
            own = (is_called & (dosages != allele[:, None] * genotypes.ploidy)).sum(axis=1)
            is_tested = (own > 0) & (is_called.sum(axis=1) > 1)
            level, own = (carriers[allele, marker] - own + 1)[is_tested], own[is_tested]
            contradicted += np.bincount(level, own == 1, most + 2)
            confirmed += np.bincount(level, own * (own > 1), most + 2)
    is_mostly_wrong = (contradicted >= MIN_CONTRADICTED) & (contradicted > confirmed)
    return int(np.flatnonzero(is_mostly_wrong[: most + 1]).max(initial=0))


def _cover(carried: np.ndarray, size: int) -> tuple[list[int], list[int]]:
    """Greedy maximum coverage. A clone's gain can only fall, so only the leader's is counted again."""
    lacking, bounds = ~np.zeros(carried.shape[1], np.uint64), count(carried)
    chosen: list[int] = []
    gains = []
    while len(chosen) < size and bounds[best := int(bounds.argmax())]:
        gain = int(count(carried[best] & lacking))
        if gain == bounds[best]:
            chosen.append(best)
            gains.append(gain)
            lacking &= ~carried[best]
            gain = 0
        bounds[best] = gain
    return chosen, gains


def _spread(planes: np.ndarray, first: list[int], size: int) -> list[int]:
    from breedhouse.genotypes.bits_kernel import compare_clone  # Late: it loads the compiler.

    chosen, nearest = list(first), np.ones(len(planes))
    for at in range(size - 1) if len(chosen) < size else ():
        nearest = np.fmin(nearest, np.nan_to_num(compare_clone(planes, chosen[at], 0, 1.0)[0]))
        nearest[chosen] = -1
        if at == len(chosen) - 1:
            chosen.append(int(nearest.argmax()))
    return chosen


def _kept_at_random(carriers: np.ndarray, n: int, size: int) -> np.ndarray:
    """The expected share of alleles among 1, 2, … clones drawn without replacement."""
    distinct, n_alleles = np.unique(carriers, return_counts=True)
    missed, kept = np.ones(len(distinct)), []
    for drawn in range(size):
        missed *= np.maximum(0, 1 - distinct / (n - drawn))
        kept.append(1 - np.average(missed, weights=n_alleles))
    return np.array(kept)
