"""Which markers and clones an analysis uses."""

import numpy as np

from breedhouse.diversity.options import DiversityOptions
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes, genome_order, is_common

MIN_CLONES = 10
"""Fewer clones show no structure."""


def usable_markers(genotypes: Genotypes, options: DiversityOptions, *, common: bool, min_clones: int = 2) -> Genotypes:
    """The markers with enough calls, or just the `common` ones among them. Unplaced markers come last, unsorted."""
    if genotypes.n_clones < min_clones:
        raise NotEnoughDataError(f"The panel has {genotypes.n_clones} clones; this needs {min_clones}.")
    called, total = genotypes.counts()
    kept = (called > 0) & (1 - called / genotypes.n_clones <= options.max_missing + 1e-12)
    rule = f"at most {options.max_missing:.0%} of calls missing"
    if common:
        copies = genotypes.ploidy * called
        maf = np.minimum(total, copies - total) / np.maximum(copies, 1)
        kept &= is_common(maf, options.min_maf)
        rule += f" and MAF of {options.min_maf:g} or more"
    if kept.sum() < options.min_markers:
        raise NotEnoughDataError(f"{kept.sum()} markers have {rule}; this needs {options.min_markers}.")
    placed = is_placed(genotypes)
    order = genome_order(genotypes.markers)
    order = np.concatenate([order[placed[order]], np.flatnonzero(~placed)])
    return genotypes.take(markers=order[kept[order]])


def is_placed(genotypes: Genotypes) -> np.ndarray:
    return genotypes.markers[["chrom", "pos"]].notna().all(axis=1).to_numpy()


def sample_of(n_clones: int, options: DiversityOptions) -> np.ndarray:
    """The sorted positions of the clones that heavy analyses are fitted on: all, up to `max_clones`."""
    return np.sort(np.random.default_rng(options.seed).permutation(n_clones)[: options.max_clones])
