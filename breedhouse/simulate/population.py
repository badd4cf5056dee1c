"""Genomes with LD, population structure and families."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

CHROMOSOME_BP = 30_000_000
MORGANS = 1.2


@dataclass(frozen=True)
class Genome:
    markers: pd.DataFrame
    locus: np.ndarray
    """Markers come in tight groups, as GBS tags do. This is each marker's group."""
    variants: np.ndarray
    """The few haplotypes that each locus has: variants × markers."""


def simulate_genome(rng: np.random.Generator, n_markers: int, n_chromosomes: int) -> Genome:
    locus = np.cumsum((rng.random(n_markers) < 0.35) & (np.arange(n_markers) > 0), dtype=np.int64)
    n_loci = locus[-1] + 1
    along = (np.arange(n_loci) + rng.uniform(0, 0.5, n_loci)) * n_chromosomes / n_loci
    within = np.arange(n_markers) - np.searchsorted(locus, locus)
    chrom, pos = along[locus].astype(int) + 1, (along[locus] % 1 * CHROMOSOME_BP).astype(int) + 1 + 7 * within
    ref = rng.integers(4, size=n_markers)
    alt = (ref + rng.choice([1, 2, 3], n_markers, p=[0.2, 0.6, 0.2])) % 4  # Transitions are the commoner.
    bases = np.array(list("ACGT"))
    names = [f"S{c}_{p}" for c, p in zip(chrom, pos, strict=True)]
    markers = pd.DataFrame(
        {"marker": names, "chrom": chrom.astype(str), "pos": pos, "ref": bases[ref], "alt": bases[alt]}
    )
    variants = (np.arange(4)[:, None] < rng.choice([1, 2, 3], n_markers, p=[0.25, 0.5, 0.25])) ^ (
        rng.random(n_markers) < 0.5
    )
    return Genome(markers, locus, variants.astype(np.uint8))


def simulate_founders(rng: np.random.Generator, genome: Genome, n: int, *, drift: float = 0.1) -> np.ndarray:
    """One population's haplotypes, n × 2 × markers: mosaics of a few ancestors. `drift` is roughly its F_ST."""
    n_loci, n_markers = genome.locus[-1] + 1, len(genome.locus)
    shares = rng.dirichlet(np.full(4, (1 - drift) / drift / 4), n_loci).cumsum(axis=1)
    carried = (rng.random((24, n_loci, 1)) > shares[:, :3]).sum(axis=2)
    ancestors = genome.variants[carried[:, genome.locus], np.arange(n_markers)]
    switch = np.minimum(1, np.abs(np.diff(genome.markers["pos"].to_numpy(), prepend=0)) / 2e6)
    founders = np.empty((2 * n, n_markers), np.uint8)
    for haplotype in founders:
        segment = np.cumsum(rng.random(n_markers) < switch)
        haplotype[:] = ancestors[rng.integers(len(ancestors), size=segment[-1] + 1)[segment], np.arange(n_markers)]
    return founders.reshape(n, 2, n_markers)


def recombination_rates(genome: Genome) -> np.ndarray:
    """The chance of a crossover before each marker; a half at the start of a chromosome."""
    gaps = np.diff(genome.markers["pos"].to_numpy(), prepend=0) * MORGANS / CHROMOSOME_BP
    return np.where(genome.markers["chrom"] != genome.markers["chrom"].shift(), 0.5, gaps).astype(np.float32)


def crossovers(rng: np.random.Generator, rates: np.ndarray) -> np.ndarray:
    """Of the two meioses behind one offspring, 2 × markers: whether the strand changes before each marker."""
    return rng.random((2, len(rates)), np.float32) < rates


def inherit(parents: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """A gamete of each parent. `parents` is … × 2 × markers, and `changes` is … × markers, as from `crossovers`."""
    return np.where(np.logical_xor.accumulate(changes, axis=-1), parents[..., 0, :], parents[..., 1, :])


def cross(rng: np.random.Generator, rates: np.ndarray, female: np.ndarray, male: np.ndarray) -> np.ndarray:
    """One offspring's two haplotypes."""
    return inherit(np.stack([female, male]), crossovers(rng, rates))


def breed_families(
    rng: np.random.Generator,
    founders: np.ndarray,
    draw_crossovers: Callable[[int], np.ndarray],
    *,
    n_families: int,
    family_size: int,
    n_generations: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Generations of full-sib families, each from random pairs of the one before.

    `draw_crossovers` gives the `crossovers` of so many offspring. The result is the haplotypes of the founders and
    then of all offspring, the mother's first, and each offspring's mother and father as rows of those.
    """
    haplotypes = founders
    parents = []
    candidates = np.arange(len(founders))
    for _ in range(n_generations):
        pairs = np.repeat([rng.choice(candidates, 2, replace=False) for _ in range(n_families)], family_size, axis=0)
        candidates = len(haplotypes) + np.arange(len(pairs))
        haplotypes = np.concatenate([haplotypes, inherit(haplotypes[pairs], draw_crossovers(len(pairs)))])
        parents.append(pairs)
    return haplotypes, np.concatenate(parents)
