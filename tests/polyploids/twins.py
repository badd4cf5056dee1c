"""Naive versions of the polyploid methods, on dosages as floats."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes


def random_panel(seed, ploidy, n_clones=30, n_markers=80, missing=0.0):
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(ploidy, rng.uniform(0.15, 0.85, n_markers), (n_clones, n_markers)).astype(float)
    dosages[rng.random(dosages.shape) < missing] = np.nan
    pos = 1000 * np.arange(1, n_markers + 1)
    markers = pd.DataFrame({"marker": [f"S1_{p}" for p in pos], "chrom": "1", "pos": pos, "ref": "A", "alt": "G"})
    return Genotypes.from_dosages(dosages, [f"c{i:03}" for i in range(n_clones)], markers, ploidy=ploidy), dosages


def relationship(dosages, ploidy):
    p = dosages.mean(axis=0) / ploidy
    centred = dosages - ploidy * p
    return centred @ centred.T / (ploidy * np.sum(p * (1 - p)))


def fst(dosages, groups, ploidy):
    """A nested analysis of variance of each marker's single copies: groups, clones within them, copies within those."""
    between = total = 0.0
    for column in dosages.T:
        is_called = ~np.isnan(column)
        copies = (np.arange(ploidy) < column[is_called, None]).astype(float)
        _, group, sizes = np.unique(groups[is_called], return_inverse=True, return_counts=True)
        n, r = len(copies), len(sizes)
        if r < 2 or n == r or not copies.std():
            continue
        of_clone = copies.mean(axis=1)
        of_group = (np.bincount(group, of_clone) / sizes)[group]
        among_groups = ploidy * np.sum((of_group - copies.mean()) ** 2) / (r - 1)
        among_clones = ploidy * np.sum((of_clone - of_group) ** 2) / (n - r)
        within_clones = np.sum((copies - of_clone[:, None]) ** 2) / (n * (ploidy - 1))
        of_groups = (among_groups - among_clones) / (ploidy * (n - np.sum(sizes**2) / n) / (r - 1))
        between += of_groups
        total += of_groups + (among_clones - within_clones) / ploidy + within_clones
    return between / total


def pedigree_relationship(parents, ploidy):
    """By the chances of identity by descent. `parents` has two earlier positions for each clone, or None."""
    half = ploidy // 2
    coancestry = np.zeros((len(parents), len(parents)))
    inbreeding = np.zeros(len(parents))
    for clone, pair in enumerate(parents):
        known = [parent for parent in pair if parent is not None]
        for other in range(clone):
            coancestry[clone, other] = coancestry[other, clone] = coancestry[known, other].sum() / 2
        across = coancestry[pair] if len(known) == 2 else 0
        identical_pairs = half * (half - 1) / 2 * inbreeding[known].sum() + half**2 * across
        inbreeding[clone] = identical_pairs / (ploidy * (ploidy - 1) / 2)
        coancestry[clone, clone] = (1 + (ploidy - 1) * inbreeding[clone]) / ploidy
    return ploidy * coancestry, inbreeding
