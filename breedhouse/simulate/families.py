"""Families with known breeding and clone values: dominance, a major locus, and clones without DNA or plots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.population import breed_families

N_CHROMOSOMES = 10
N_LOCI = 200


@dataclass(frozen=True)
class Families:
    genotypes: Genotypes
    """Of half of the clones."""
    pedigree: pd.DataFrame
    plots: pd.DataFrame
    """Of six in ten clones, with the trait `y`."""
    truth: pd.DataFrame
    """By clone: `breeding_value` and `clone_value`."""


def simulate_families(seed: int, *, n_founders: int = 60, n_offspring: int = 400, n_markers: int = 1000) -> Families:
    """Two generations of `n_offspring` in families of ten, each clone with plots in two of four trials.

    The additive variance is 1, of which one locus has a quarter. Dominance, partly directional, adds about 0.3, and
    the clones' rest 0.15. The interaction's variance is 0.3 and a plot's error variance 1.5.
    """
    random = np.random.default_rng(seed)
    p = random.uniform(0.15, 0.85, n_markers)
    founders = random.random((n_founders, 2, n_markers)) < p

    def draw_crossovers(n: int) -> np.ndarray:
        """On chromosomes of one Morgan, with evenly spaced markers."""
        changes = random.random((n, 2, n_markers)) < N_CHROMOSOMES / n_markers
        changes[:, :, :: n_markers // N_CHROMOSOMES] = random.random((n, 2, N_CHROMOSOMES)) < 0.5
        return changes

    haplotypes, parents = breed_families(
        random, founders, draw_crossovers, n_families=n_offspring // 10, family_size=10, n_generations=2
    )
    dosages = haplotypes.sum(axis=1)
    size = len(dosages)
    names = np.array([f"C{number:05}" for number in range(size)], object)

    loci = random.choice(n_markers, N_LOCI, replace=False)
    additive = dosages[:, loci] - dosages[:, loci].mean(axis=0)
    heterozygous = (dosages[:, loci] == 1) - (1 - dosages[:, loci].mean(axis=0)) * additive
    breeding = _scaled(additive[:, 0], 0.25) + _scaled(additive[:, 1:] @ random.normal(size=N_LOCI - 1), 0.75)
    clone = breeding + _scaled(heterozygous @ random.normal(0.5, 1, N_LOCI), 0.3) + random.normal(0, 0.15**0.5, size)

    grown = np.flatnonzero(random.random(size) < 0.6)
    trial = random.random((len(grown), 4)).argsort(axis=1)[:, :2].ravel()
    entry = np.repeat(grown, 2)
    expected = 20 + 3 * trial + clone[entry] + random.normal(0, 0.3**0.5, len(entry))
    entries = pd.DataFrame({"clone": names[entry], "trial": trial.astype(str)})
    plots = [entries.assign(rep=rep, y=expected + random.normal(0, 1.5**0.5, len(entry))) for rep in ("1", "2")]
    is_typed = random.random(size) < 0.5
    mothers, fathers = names[parents].T
    return Families(
        Genotypes.from_dosages(dosages[is_typed].astype(float), names[is_typed]),
        pd.DataFrame({"clone": names[n_founders:], "female_parent": mothers, "male_parent": fathers}),
        pd.concat(plots, ignore_index=True),
        pd.DataFrame({"breeding_value": breeding, "clone_value": clone}, pd.Index(names, name="clone")),
    )


def _scaled(values: np.ndarray, variance: float) -> np.ndarray:
    return (values - values.mean()) * np.sqrt(variance / values.var())
