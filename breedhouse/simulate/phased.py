"""Families whose true haplotypes are kept, and progeny drawn by meiosis: the truth for phase and for crosses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.map_positions import place_markers
from breedhouse.progeny.phasing import linked_groups
from breedhouse.simulate.population import (
    CHROMOSOME_BP,
    MORGANS,
    breed_families,
    crossovers,
    recombination_rates,
    simulate_founders,
    simulate_genome,
)


@dataclass(frozen=True)
class PhasedFamilies:
    genotypes: Genotypes
    """As typed, with any errors."""
    phase: np.ndarray
    """The truth, markers × clones. An offspring has its mother's haplotype first."""
    places: pd.DataFrame
    parentage: pd.DataFrame
    """Clone, role and parent."""


def simulate_phased(
    *,
    seed: int,
    n_founders: int = 60,
    n_families: int = 24,
    n_markers: int = 2400,
    n_chromosomes: int = 3,
    error: float = 0.0,
) -> PhasedFamilies:
    """Founders, then full-sib families of ten. A share `error` of the calls is off by one allele."""
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_markers, n_chromosomes)
    founders = simulate_founders(rng, genome, n_founders)
    rates = recombination_rates(genome)

    def draw_crossovers(n: int) -> np.ndarray:
        return np.array([crossovers(rng, rates) for _ in range(n)])

    haplotypes, pairs = breed_families(
        rng, founders.astype(np.int8), draw_crossovers, n_families=n_families, family_size=10
    )
    dosages = haplotypes.sum(axis=1)
    mistaken = np.where(dosages == 1, 2 * rng.integers(2, size=dosages.shape), 1)
    typed = np.where(rng.random(dosages.shape) < error, mistaken, dosages)
    genotypes = Genotypes.from_dosages(typed, markers=genome.markers)
    parents = pd.DataFrame(genotypes.clones[pairs], columns=["female_parent", "male_parent"])
    parentage = parents.assign(clone=genotypes.clones[n_founders:]).melt("clone", var_name="role", value_name="parent")
    places = place_markers(genome.markers, cm_per_mb=1e8 * MORGANS / CHROMOSOME_BP)
    return PhasedFamilies(genotypes, np.ascontiguousarray((haplotypes[:, 0] - haplotypes[:, 1]).T), places, parentage)


def switch_error(phase: np.ndarray, truth: np.ndarray, places: pd.DataFrame) -> float:
    """The share of successive heterozygous markers, over all clones, whose relative phase is wrong."""
    n_switches = 0
    n_links = 0
    for rows, _ in linked_groups(places):
        for agreement in (phase[rows] * truth[rows]).T:
            turns = np.diff(agreement[agreement != 0])
            n_switches += int(np.count_nonzero(turns))
            n_links += len(turns)
    return n_switches / n_links


def gametes(
    rng: np.random.Generator, dosages: np.ndarray, phase: np.ndarray, places: pd.DataFrame, n: int
) -> np.ndarray:
    """n × markers of one parent's alleles. Crossovers fall at random along each linkage group, one to a Morgan."""
    strands = rng.integers(2, size=(n, len(phase)), dtype=np.int8)
    for rows, morgans in linked_groups(places):
        n_crossovers = rng.poisson(np.diff(morgans, prepend=0), size=(n, len(rows))).cumsum(axis=1)
        strands[:, rows] = (strands[:, rows[:1]] + n_crossovers) % 2
    return (dosages.astype(np.int8) + phase * (2 * strands - 1)) // 2
