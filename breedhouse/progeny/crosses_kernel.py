"""The compiled pass along the chromosomes. Each loop over parents or pairs is free to use vector instructions."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def gametic_variances(phase: np.ndarray, linkage: np.ndarray, effects: np.ndarray, variances: np.ndarray) -> None:
    """Add each parent's variance to `variances`, which is traits × parents."""
    carried = np.zeros(variances.shape)
    for marker in range(len(phase)):
        link = linkage[marker]
        for trait in range(len(variances)):
            half = effects[marker, trait] / 2
            for parent in range(phase.shape[1]):
                own = half * phase[marker, parent]
                before = link * carried[trait, parent]
                variances[trait, parent] += own * (own + 2 * before)
                carried[trait, parent] = before + own


@njit(cache=True, nogil=True)
def clone_variances(
    phase: np.ndarray,
    calls: np.ndarray,
    linkage: np.ndarray,
    additive: np.ndarray,
    dominance: np.ndarray,
    females: np.ndarray,
    males: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Add each pair's variance to `variances`, which is traits × pairs."""
    n_traits, n_pairs = variances.shape
    by_egg = np.zeros((n_traits, n_pairs))
    by_pollen = np.zeros((n_traits, n_pairs))
    by_both = np.zeros((n_traits, n_pairs))
    parents = np.zeros((4, n_pairs))
    for marker in range(len(phase)):
        for pair in range(n_pairs):
            parents[0, pair] = 0.5 * phase[marker, females[pair]]
            parents[1, pair] = 0.5 * phase[marker, males[pair]]
            parents[2, pair] = 0.01 * (100.0 - calls[marker, females[pair]])
            parents[3, pair] = 0.01 * (100.0 - calls[marker, males[pair]])
        link = linkage[marker]
        for trait in range(n_traits):
            a = additive[marker, trait]
            d = dominance[marker, trait]
            for pair in range(n_pairs):
                egg = parents[0, pair] * (a + d * parents[3, pair])
                pollen = parents[1, pair] * (a + d * parents[2, pair])
                both = 2 * d * parents[0, pair] * parents[1, pair]
                egg_before = link * by_egg[trait, pair]
                pollen_before = link * by_pollen[trait, pair]
                both_before = link * link * by_both[trait, pair]
                variances[trait, pair] += (
                    egg * (egg + 2 * egg_before)
                    + pollen * (pollen + 2 * pollen_before)
                    + both * (both + 2 * both_before)
                )
                by_egg[trait, pair] = egg_before + egg
                by_pollen[trait, pair] = pollen_before + pollen
                by_both[trait, pair] = both_before + both
