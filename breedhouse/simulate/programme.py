"""A whole simulated breeding programme: institutes, families, genotypes with gaps, trials and the true values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MISSING, Genotypes, row_blocks
from breedhouse.simulate.population import Genome, cross, recombination_rates, simulate_founders, simulate_genome


@dataclass(frozen=True)
class Trait:
    mean: float
    sd_genetic: float
    sd_trial: float
    sd_interaction: float
    sd_residual: float
    limits: tuple[float, float]


TRAITS = {
    "hcn": Trait(5.0, 1.0, 0.4, 0.25, 0.9, (1, 9)),
    "dry_matter": Trait(33.0, 2.2, 2.0, 0.9, 2.2, (5, 60)),
    "root_yield": Trait(30.0, 5.0, 5.0, 3.0, 7.0, (0, 120)),
}
N_QTL = 120
N_CHECKS = 3


@dataclass(frozen=True)
class Programme:
    genome: Genome
    genotypes: dict[str, Genotypes]
    """By institute, as its genotype file has them."""
    clones: pd.DataFrame
    """Clone, institute, parents and passport data."""
    plots: pd.DataFrame
    """A row per plot, a column per trait."""
    truth: pd.DataFrame
    """True breeding values, indexed by clone."""


def simulate_programme(
    *,
    seed: int,
    institutes: Sequence[str] = ("highland", "coast"),
    n_clones: int = 240,
    n_phenotyped: int = 180,
    n_markers: int = 2400,
    n_chromosomes: int = 6,
    seasons: Sequence[str] = ("2021", "2022", "2023"),
    n_locations: int = 2,
    n_reps: int = 2,
    share_in_trial: float = 0.5,
    missing: float = 0.03,
    swapped: float = 0.1,
) -> Programme:
    """Clone counts are per institute; the clones beyond `n_phenotyped` are seedlings without plots.

    Every institute but the first has REF and ALT `swapped` at some markers, as files from two laboratories do.
    """
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_markers, n_chromosomes)
    loci = {trait: rng.choice(n_markers, min(N_QTL, n_markers), replace=False) for trait in TRAITS}
    effects = {trait: rng.laplace(size=len(at)) for trait, at in loci.items()}
    effects["hcn"][0] = 6  # One large locus, as real cassava has.
    genotypes, families, values = {}, [], []
    for number, institute in enumerate(institutes):
        clones, calls = _germplasm(rng, genome, institute, number, n_clones)
        values.append(pd.DataFrame({t: effects[t] @ calls[loci[t]] for t in TRAITS}, index=clones["clone"]))
        genotypes[institute] = as_typed(rng, genome, clones["clone"], calls, missing, swapped if number else 0)
        families.append(clones)
    truth = pd.concat(values)
    spread = np.mean([own.std() for own in values], axis=0)
    truth = (truth - truth.mean()) / spread * [trait.sd_genetic for trait in TRAITS.values()]
    plots = [
        _trial(rng, truth.loc[clones["clone"][:n_phenotyped]], share_in_trial, n_reps).assign(
            institute=institute, season=season, trial=f"{season}-{institute}-{site}", location=f"{institute} {site}"
        )
        for institute, clones in zip(institutes, families, strict=True)
        for season in seasons
        for site in range(1, n_locations + 1)
    ]
    order = ["institute", "season", "trial", "location", "rep", "plot", "row", "col", "clone", *TRAITS]
    return Programme(
        genome, genotypes, pd.concat(families, ignore_index=True), pd.concat(plots, ignore_index=True)[order], truth
    )


def _germplasm(
    rng: np.random.Generator, genome: Genome, institute: str, number: int, n_clones: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Founders from two regions, then full-sib families of about ten."""
    per_region = min(60, max(2, n_clones // 8))
    founders = np.concatenate([simulate_founders(rng, genome, per_region, drift=0.06) for _ in range(2)])
    n_offspring = n_clones - len(founders)
    pairs = np.array([rng.choice(len(founders), 2, replace=False) for _ in range(n_offspring // 10 + 1)])
    parents = pairs[rng.integers(len(pairs), size=n_offspring)]
    calls, rates = np.empty((n_clones, len(genome.markers)), np.uint8), recombination_rates(genome)
    calls[: len(founders)] = founders.sum(axis=1, dtype=np.uint8) * 100
    for row, (female, male) in enumerate(parents, len(founders)):
        calls[row] = cross(rng, rates, founders[female], founders[male]).sum(axis=0, dtype=np.uint8) * 100
    names = clone_names(institute, n_clones)
    region = np.concatenate([np.arange(len(founders)), parents[:, 0]]) // per_region
    clones = passports(rng, names, institute, number, region)
    clones.loc[len(founders) :, ["female_parent", "male_parent"]] = names[parents]
    return clones, np.ascontiguousarray(calls.T)


def clone_names(institute: str, count: int) -> np.ndarray:
    return np.array([f"SIM-{institute[:3].upper()}-{i + 1:04d}" for i in range(count)], object)


def passports(
    rng: np.random.Generator, names: np.ndarray, institute: str, number: int, region: np.ndarray
) -> pd.DataFrame:
    """`number` is the institute's place among the institutes. Each clone's `region` is 0 for north, or 1 for south."""
    clones = pd.DataFrame({"clone": names, "institute": institute, "country": f"simulated {institute}"})
    clones["region"] = np.array([f"{institute} north", f"{institute} south"])[region]
    clones["latitude"] = (-8 + 16 * (number % 2) - 5 * region + rng.normal(0, 1, len(names))).round(3)
    clones["longitude"] = (-46 + 52 * (number % 2) + rng.normal(0, 2, len(names))).round(3)
    return clones


def as_typed(
    rng: np.random.Generator, genome: Genome, names: pd.Series, calls: np.ndarray, missing: float, swapped: float
) -> Genotypes:
    """The true `calls` as a laboratory reports them. They are changed in place."""
    markers, swap = genome.markers.copy(), rng.random(len(calls)) < swapped
    markers.loc[swap, ["ref", "alt"]] = markers.loc[swap, ["alt", "ref"]].to_numpy()
    calls[swap] = 200 - calls[swap]
    for rows in row_blocks(calls):
        calls[rows][rng.random(calls[rows].shape, np.float32) < missing] = MISSING
    return Genotypes(names.to_numpy(object), markers, calls)


def _trial(rng: np.random.Generator, truth: pd.DataFrame, share: float, n_reps: int) -> pd.DataFrame:
    """Complete blocks of the checks and a random share of the other clones."""
    entries = np.flatnonzero((rng.random(len(truth)) < share) | (np.arange(len(truth)) < N_CHECKS))
    entry = np.concatenate([rng.permutation(len(entries)) for _ in range(n_reps)])
    at, rep = np.arange(len(entry)), np.arange(len(entry)) // len(entries)
    plots = pd.DataFrame({"rep": rep + 1, "plot": at + 1, "row": at // 15 + 1, "col": at % 15 + 1})
    plots["clone"] = truth.index[entries[entry]]
    for name, trait in TRAITS.items():
        genetic = truth[name].to_numpy()[entries] + rng.normal(0, trait.sd_interaction, len(entries))
        field = rng.normal(0, trait.sd_trial) + rng.normal(0, trait.sd_trial / 3, n_reps)[rep]
        noise = rng.normal(0, trait.sd_residual * rng.uniform(0.7, 1.3), len(entry))
        plots[name] = np.clip(trait.mean + genetic[entry] + field + noise, *trait.limits).round(2)
    return plots
