"""An autopolyploid breeding population: founders and their full-sib families, with additive and digenic effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes, heterozygosity
from breedhouse.simulate.population import cross, recombination_rates, simulate_founders, simulate_genome

N_LOCI = 100


@dataclass(frozen=True)
class Polyploids:
    genotypes: Genotypes
    """Without gaps."""
    pedigree: pd.DataFrame
    """clone, female_parent and male_parent of each clone that is no founder."""

    def trait(self, rng: np.random.Generator, *, dominance: float = 0.0) -> pd.DataFrame:
        """By clone: `breeding_value` and `clone_value`. Dosages give an SD of 1, and heterozygosity one of `dominance`.

        What heterozygosity owes to the dosages is passed on, and so belongs to the breeding value.
        """
        loci = self.genotypes.take(markers=rng.choice(self.genotypes.n_markers, N_LOCI, replace=False))
        additive = loci.dosages() @ rng.normal(size=N_LOCI)
        additive /= additive.std()
        mixed = heterozygosity(loci.calls, loci.ploidy)
        effects = rng.exponential(size=N_LOCI)
        effects *= dominance / np.std(effects @ mixed)
        passed_on = loci.dosages() @ (effects * 2 * (1 - 2 * loci.frequencies()) / loci.ploidy)
        values = pd.DataFrame({"breeding_value": additive + passed_on, "clone_value": additive + effects @ mixed})
        return (values - values.mean()).set_axis(loci.index)


def simulate_polyploids(
    seed: int,
    *,
    ploidy: int = 4,
    n_founders: int = 40,
    n_families: int = 20,
    family_size: int = 12,
    n_markers: int = 1500,
    n_chromosomes: int = 12,
) -> Polyploids:
    """The ploidy must be even."""
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_markers, n_chromosomes)
    founders = simulate_founders(rng, genome, n_founders * ploidy // 2).reshape(n_founders, ploidy, n_markers)
    rates = recombination_rates(genome)
    chromosomes = genome.markers["chrom"].factorize()[0]
    names = [f"PARENT-{number + 1:02}" for number in range(n_founders)]
    dosages = list(founders.sum(axis=1))
    pedigree = []
    for family in range(n_families):
        female, male = rng.choice(n_founders, 2, replace=False)
        for number in range(family_size):
            dosages.append(offspring(rng, rates, chromosomes, founders[female], founders[male]).sum(axis=0))
            names.append(f"F{family + 1:02}-{number + 1:02}")
            pedigree.append((names[-1], names[female], names[male]))
    genotypes = Genotypes.from_dosages(np.array(dosages, float), names, genome.markers, ploidy=ploidy)
    return Polyploids(genotypes, pd.DataFrame(pedigree, columns=["clone", "female_parent", "male_parent"]))


def offspring(
    rng: np.random.Generator, rates: np.ndarray, chromosomes: np.ndarray, female: np.ndarray, male: np.ndarray
) -> np.ndarray:
    """Haplotypes × markers. Each parent's homologues form pairs at random, so there is no double reduction."""
    ploidy, n_markers = female.shape
    bivalents = []
    for parent in (female, male):
        orders = rng.random((ploidy, chromosomes.max() + 1)).argsort(axis=0)
        bivalents.append(np.take_along_axis(parent, orders[:, chromosomes], axis=0).reshape(-1, 2, n_markers))
    return np.concatenate([cross(rng, rates, *pair) for pair in zip(*bivalents, strict=True)])
