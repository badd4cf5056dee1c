"""A population before and after selection has raised one haplotype: the truth for the scans along the genome."""

from dataclasses import dataclass

import numpy as np

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.population import CHROMOSOME_BP, cross, recombination_rates, simulate_founders, simulate_genome

N_CLONES = 150
N_MARKERS = 900
N_CHROMOSOMES = 3


@dataclass(frozen=True)
class Sweep:
    genotypes: Genotypes
    """The founders, and then as many clones of the last generation."""
    phase: np.ndarray
    """The truth, markers × clones."""
    chrom: str
    pos: int
    """Of the selected locus."""


def simulate_sweep(
    *,
    seed: int,
    n_generations: int = 16,
    pos: int = CHROMOSOME_BP // 2,
) -> Sweep:
    """Random mating, in which each copy of one allele on the first chromosome adds 1 to a parent's fitness.

    The allele is no marker. It begins on one haplotype, which a twentieth of the founders carry.
    """
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, N_MARKERS, N_CHROMOSOMES)
    founders = simulate_founders(rng, genome, N_CLONES)
    on_first = (genome.markers["chrom"] == "1").to_numpy()
    locus = int(np.searchsorted(genome.markers["pos"][on_first], pos))
    carriers = np.arange(N_CLONES) < max(1, N_CLONES // 20)
    founders[carriers, 0, : on_first.sum()] = founders[0, 0, on_first]
    # The allele is inherited with the marker before it.
    rates = np.insert(recombination_rates(genome), locus + 1, 0)
    population = np.insert(founders, locus + 1, 0, axis=2)
    population[carriers, 0, locus + 1] = 1
    for _ in range(n_generations):
        fitness = 1 + population[:, :, locus + 1].sum(axis=1)
        pairs = rng.choice(N_CLONES, (N_CLONES, 2), p=fitness / fitness.sum())
        population = np.array([cross(rng, rates, population[female], population[male]) for female, male in pairs])
    haplotypes = np.concatenate([founders, np.delete(population, locus + 1, axis=2)]).astype(np.int8)
    genotypes = Genotypes.from_dosages(haplotypes.sum(axis=1), markers=genome.markers)
    phase = np.ascontiguousarray((haplotypes[:, 0] - haplotypes[:, 1]).T)
    return Sweep(genotypes, phase, "1", int(genome.markers["pos"][locus]))
