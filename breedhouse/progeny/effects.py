"""Marker effects in the form that the prediction of crosses needs."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Effects:
    """For dosages x, and the heterozygosity h (1 in a heterozygous diploid), with a column per trait:

    breeding value = Σ additive · (x − centre)
    clone value = breeding value + Σ (dominance · h + slope · x) + offset
    """

    additive: np.ndarray
    """Markers × traits, as are `dominance` and `slope`."""
    dominance: np.ndarray
    slope: np.ndarray
    origin: np.ndarray
    """Σ additive · centre, for each trait."""
    offset: np.ndarray

    @classmethod
    def of(
        cls,
        additive: np.ndarray,
        centre: np.ndarray,
        dominance: np.ndarray | None = None,
        inbreeding_b: np.ndarray | float = 0.0,
        mean_homozygosity: np.ndarray | float = 0.0,
    ) -> "Effects":
        """For diploids, from substitution effects, dominance deviations and a regression on homozygosity.

        With `centre` = 2p, a `dominance` effect multiplies h − 2pq − (q − p)(x − 2p) (Vitezica et al. 2013).
        `inbreeding_b` multiplies the share of homozygous markers less `mean_homozygosity` (Xiang et al. 2016).
        """
        additive = _columns(additive)
        deviations = np.zeros_like(additive) if dominance is None else _columns(dominance)
        p = _columns(centre) / 2
        return cls(
            additive=additive,
            dominance=deviations - inbreeding_b / len(additive),
            slope=deviations * (2 * p - 1),
            origin=(additive * 2 * p).sum(axis=0),
            offset=-(deviations * 2 * p**2).sum(axis=0) + inbreeding_b * (1 - mean_homozygosity),
        )

    def weighted(self, weights: np.ndarray) -> "Effects":
        """The effects on weighted sums of the traits. `weights` is traits × sums, or a vector for one sum."""
        weights = _columns(weights)
        return Effects(
            self.additive @ weights,
            self.dominance @ weights,
            self.slope @ weights,
            self.origin @ weights,
            self.offset @ weights,
        )


def _columns(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, float).reshape(len(values), -1)
