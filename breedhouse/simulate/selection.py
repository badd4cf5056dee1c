"""Cycles of selection and crossing with a known truth, to judge the mating plan."""

import numpy as np
import pandas as pd

from breedhouse.progeny.crosses import predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.map_positions import place_markers
from breedhouse.progeny.parents import Parents
from breedhouse.selection.crosses.criteria import cross_values, worth_of
from breedhouse.selection.crosses.mating import plan_matings
from breedhouse.selection.options import CrossOptions
from breedhouse.simulate.population import (
    CHROMOSOME_BP,
    MORGANS,
    cross,
    recombination_rates,
    simulate_founders,
    simulate_genome,
)

N_LOCI = 100
NOISE = 1.5


def recurrent_selection(
    seed: int,
    options: CrossOptions,
    *,
    cycles: int = 5,
    n_progeny: int = 300,
    n_markers: int = 1000,
    dominance: float = 0.0,
) -> pd.DataFrame:
    """Per cycle: the progeny's true mean and best clone, in founder SDs, and the share of heterozygosity that is left.

    Each cycle's clones get one record (h² 0.4 in the founders) and ridge estimates of the marker effects, and the
    plan's crosses breed the next. Phase and the map are known. A heterozygous locus adds `dominance` × the size of its
    additive effect.
    """
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_markers, 10)
    rates = recombination_rates(genome)
    places = place_markers(genome.markers, cm_per_mb=100 * MORGANS / CHROMOSOME_BP * 1e6)
    clones = simulate_founders(rng, genome, n_progeny)
    founders = clones.sum(axis=1)
    effects = np.zeros(n_markers)
    effects[rng.choice(n_markers, N_LOCI, replace=False)] = rng.normal(size=N_LOCI)

    def unscaled(dosages: np.ndarray) -> np.ndarray:
        return dosages @ effects + (dosages == 1) @ (dominance * np.abs(effects))

    def truth(dosages: np.ndarray) -> np.ndarray:
        return (unscaled(dosages) - unscaled(founders).mean()) / unscaled(founders).std()

    history = []
    for _ in range(cycles):
        dosages = clones.sum(axis=1)
        y = truth(dosages) + rng.normal(0, np.sqrt(NOISE), n_progeny)
        pairs = _planned(clones, _estimated(dosages, y, with_dominance=dominance > 0), places, options)
        clones = np.array([cross(rng, rates, *clones[pairs[i % len(pairs)]]) for i in range(n_progeny)])
        progeny = clones.sum(axis=1)
        values = truth(progeny)
        history.append((values.mean(), values.max(), _heterozygosity(progeny) / _heterozygosity(founders)))
    return pd.DataFrame(history, range(1, cycles + 1), ["gain", "best_clone", "heterozygosity"])


def _estimated(dosages: np.ndarray, y: np.ndarray, *, with_dominance: bool) -> Effects:
    """BLUPs at set variances: 1 additive, or 0.8 additive, 0.2 of dominance and a slope on homozygosity."""
    p = dosages.mean(axis=0) / 2
    z = dosages - 2 * p
    share = 0.2 if with_dominance else 0.0
    additive_prior = (1 - share) / _heterozygosity(dosages)
    w = (dosages == 1) - 2 * p * (1 - p) - (1 - 2 * p) * z
    dominance_prior = share / np.sum((2 * p * (1 - p)) ** 2)
    homozygosity = (dosages != 1).mean(axis=1)
    f = homozygosity - homozygosity.mean()
    slope_prior = 100.0 if with_dominance else 0.0
    v = additive_prior * z @ z.T + dominance_prior * w @ w.T + slope_prior * np.outer(f, f) + NOISE * np.eye(len(y))
    loads = np.linalg.solve(v, y - y.mean())
    slope = slope_prior * f @ loads
    return Effects.of(additive_prior * loads @ z, 2 * p, dominance_prior * loads @ w, slope, homozygosity.mean())


def _planned(clones: np.ndarray, effects: Effects, places: pd.DataFrame, options: CrossOptions) -> np.ndarray:
    dosages = clones.sum(axis=1)
    centred = dosages - dosages.mean(axis=0)
    gebv = centred @ effects.additive[:, 0]
    best = np.argsort(-gebv)[: options.candidates]
    worth = gebv[best]
    if options.criterion != "mean":
        first, second = clones[best].astype(np.int8).transpose(1, 2, 0)
        calls = np.ascontiguousarray(100 * dosages[best].T, np.uint8)
        parents = Parents(best, places, calls, first - second, np.ones(len(best), bool))
        found = predict_crosses(parents, effects, np.column_stack(np.triu_indices(len(best), 1)))
        values = cross_values(found.mean[:, 0], found.sd[:, 0], found.clone_mean[:, 0], found.clone_sd[:, 0])
        worth = worth_of(options.criterion, worth, values)
    g = centred[best] @ centred[best].T / _heterozygosity(dosages)
    return best[plan_matings(worth, g, options).chosen.pairs]


def _heterozygosity(dosages: np.ndarray) -> float:
    p = dosages.mean(axis=0) / 2
    return float(np.sum(2 * p * (1 - p)))
