"""Counts of genotypes at each marker, from which the statistics of diversity follow."""

from dataclasses import dataclass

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
    alt: np.ndarray
    """Copies of the counted allele."""

    @property
    def p(self) -> np.ndarray:
        return ratio(self.alt, 2 * self.n)

    @property
    def minor(self) -> np.ndarray:
        return np.minimum(self.alt, 2 * self.n - self.alt)

    @property
    def maf(self) -> np.ndarray:
        return ratio(self.minor, 2 * self.n)

    @property
    def het_observed(self) -> np.ndarray:
        return ratio(self.heterozygotes, self.n)

    @property
    def het_expected(self) -> np.ndarray:
        return 2 * self.p * (1 - self.p)

    @property
    def pi(self) -> np.ndarray:
        """The chance that two alleles drawn without replacement differ."""
        return self.het_expected * 2 * self.n / (2 * self.n - 1)

    def is_common(self, min_maf: float) -> np.ndarray:
        return is_common(self.maf, min_maf)


def count_group(planes: np.ndarray, members: np.ndarray) -> Counts:
    """From `marker_planes`, for the clones that a mask picks."""
    mask = pack(members)
    n, at_least_one, two = np.concatenate([count(planes[rows] & mask) for rows in spans(len(planes), 1024)]).T
    return Counts(n.copy(), at_least_one - two, at_least_one + two)
