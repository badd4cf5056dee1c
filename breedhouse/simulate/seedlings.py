"""Seedlings of genotyped clones, as a laboratory would send them."""

from dataclasses import replace

import numpy as np

from breedhouse.genotypes.impute import fill_by_mean
from breedhouse.genotypes.matrix import MISSING, Genotypes, hard_calls

SEGMENT = 60
"""The markers that are passed on together."""


def simulate_seedlings(
    parents: Genotypes, *, n_families: int, family_size: int, missing: float = 0.02, seed: int = 0
) -> Genotypes:
    """Full-sib families of random pairs, at any even ploidy.

    The parents have no known phase, so each is given a random one. A gamete takes half of the copies of each segment.
    """
    random = np.random.default_rng(seed)
    ploidy, n_markers = parents.ploidy, parents.n_markers
    segment = np.arange(n_markers) // SEGMENT
    copies = np.tile(np.arange(ploidy), (n_markers, 1))
    whole = hard_calls(fill_by_mean(parents).calls, ploidy)
    dosages = np.zeros((n_markers, n_families, family_size), np.uint8)
    for family in range(n_families):
        for parent in random.choice(parents.n_clones, 2, replace=False):
            haplotypes = random.permuted(copies, axis=1) < whole[:, [parent]]
            for seedling in range(family_size):
                passed = random.permuted(copies[: segment[-1] + 1], axis=1)[segment] < ploidy // 2
                dosages[:, family, seedling] += (haplotypes & passed).sum(axis=1, dtype=np.uint8)
    calls = dosages.reshape(n_markers, -1) * np.uint8(parents.unit)
    calls[random.random(calls.shape, np.float32) < missing] = MISSING
    names = [f"SEED-{family + 1:02d}-{n + 1:02d}" for family in range(n_families) for n in range(family_size)]
    return replace(parents, clones=np.array(names, object), calls=calls)
