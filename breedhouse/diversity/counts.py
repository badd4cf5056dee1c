"""Counts of genotypes at each marker, from which the statistics of diversity follow."""

from dataclasses import dataclass
from math import comb

import numpy as np

from breedhouse.genotypes.bits import count, pack
from breedhouse.genotypes.matrix import is_common, ratio
from breedhouse.parallel import spans


@dataclass(frozen=True)
class Counts:
    """Of one group's rounded calls, per marker. A statistic is NaN where the group has no call."""

    n: np.ndarray
    """Clones with a call."""
    heterozygotes: np.ndarray
    """A polyploid counts in part: by the chance that two of its copies differ."""
    alt: np.ndarray
    """Copies of the counted allele."""
    ploidy: int = 2

    @property
    def copies(self) -> np.ndarray:
        """Of either allele."""
        return self.ploidy * self.n

    @property
    def p(self) -> np.ndarray:
        return ratio(self.alt, self.copies)

    @property
    def minor(self) -> np.ndarray:
        return np.minimum(self.alt, self.copies - self.alt)

    @property
    def maf(self) -> np.ndarray:
        return ratio(self.minor, self.copies)

    @property
    def het_observed(self) -> np.ndarray:
        return ratio(self.heterozygotes, self.n)

    @property
    def het_expected(self) -> np.ndarray:
        return 2 * self.p * (1 - self.p)

    @property
    def pi(self) -> np.ndarray:
        """The chance that two alleles drawn without replacement differ."""
        return self.het_expected * self.copies / (self.copies - 1)

    def is_common(self, min_maf: float) -> np.ndarray:
        return is_common(self.maf, min_maf)


def count_group(planes: np.ndarray, members: np.ndarray) -> Counts:
    """From `marker_planes`, for the clones that a mask picks."""
    mask = pack(members)
    ploidy = planes.shape[1] - 1
    n, *at_least = np.concatenate([count(planes[rows] & mask) for rows in spans(len(planes), 1024)]).T
    # Of a clone's pairs of copies, x(k − x) differ. That grows by k + 1 − 2x from the dosage x − 1 to x.
    differing = (ploidy + 1 - 2 * np.arange(1, ploidy + 1)) @ np.array(at_least)
    return Counts(n.copy(), differing / comb(ploidy, 2), np.sum(at_least, axis=0), ploidy)
