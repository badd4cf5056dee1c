"""Simulations with a known truth that judge the two-stage model and the mating plan."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models import predictor
from breedhouse.prediction.training import TrainingSet
from breedhouse.selection.mating import plan_matings
from breedhouse.selection.options import CrossOptions
from breedhouse.simulate.population import cross, recombination_rates, simulate_founders, simulate_genome
from breedhouse.simulate.programme import simulate_programme

N_CHECKS = 4
N_LOCI = 100


def unequal_trials(
    *, seed: int, n_clones: int = 400, n_markers: int = 1500, n_trials: int = 8
) -> tuple[Genotypes, pd.DataFrame, np.ndarray]:
    """A panel, plots, and the panel's true values. A fifth of the clones have no genotypes, and a fifth no plots.

    The genetic SD is 1 and the interaction's 0.7. The trials have one to four replicates, or only their checks
    repeated, and residual SDs from 0.5 to 2.5.
    """
    rng = np.random.default_rng(seed)
    made = simulate_programme(seed=seed, institutes=["a"], n_clones=n_clones, n_markers=n_markers, missing=0)
    truth, everyone = made.truth["root_yield"].to_numpy(), made.genotypes["a"]
    truth, order = truth / truth.std(), rng.permutation(n_clones)
    typed, tested = np.sort(order[n_clones // 5 :]), order[: -n_clones // 5]
    trials = []
    for number in range(n_trials):
        others = rng.choice(tested[N_CHECKS:], int(len(tested) * rng.uniform(0.15, 0.6)), replace=False)
        reps = number % 4 + 1
        blocks = np.array_split(others, 5) if reps == 1 else [others] * reps
        clone = np.concatenate([np.append(tested[:N_CHECKS], block) for block in blocks])
        rep = np.repeat(np.arange(len(blocks)), [N_CHECKS + len(block) for block in blocks])
        field = rng.normal(20, 2) + rng.normal(0, 0.5, len(blocks))[rep]
        value = field + (truth + rng.normal(0, 0.7, n_clones))[clone] + rng.normal(0, rng.uniform(0.5, 2.5), len(clone))
        trials.append(
            pd.DataFrame({"trial": f"t{number}", "rep": rep, "clone": everyone.clones[clone], "value": value})
        )
    panel, plots = everyone.take(clones=typed), pd.concat(trials, ignore_index=True)
    plots = plots.assign(institute="a", season="1", clone_index=panel.index.get_indexer(plots["clone"]))
    return panel, plots, truth[typed] - truth[typed].mean()


def compare_models(seed: int, **sizes: int) -> pd.DataFrame:
    """On `unequal_trials`: each model's accuracy, stated reliability and squared error over its stated PEV."""
    panel, plots, truth = unequal_trials(seed=seed, **sizes)
    training, rows = TrainingSet(panel, {"y": plots}), []
    for name in ("gblup", "two_stage"):
        fitted = predictor(name).fit(training, "y")
        for has_plots, candidates in {True: training.grown, False: training.untested}.items():
            scores, true = fitted.score(candidates), truth[candidates.columns]
            row = {
                "accuracy": np.corrcoef(scores["gebv"], true)[0, 1],
                "reliability": scores["reliability"].mean(),
                "error_over_pev": np.mean((scores["gebv"] - true) ** 2) / scores["pev"].mean(),
            }
            rows.append({"model": name, "has_plots": has_plots} | row)
    return pd.DataFrame(rows)


def recurrent_selection(
    seed: int, options: CrossOptions, *, cycles: int = 5, n_progeny: int = 300, n_markers: int = 1000
) -> np.ndarray:
    """Per cycle, the true gain in founder SDs and the share of the founders' expected heterozygosity that is left.

    Each cycle's clones get one record (h² 0.4 in the founders) and GBLUP values, and the plan's crosses breed the next.
    """
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, n_markers, 10)
    rates, clones = recombination_rates(genome), simulate_founders(rng, genome, n_progeny)
    effects, founders = np.zeros(n_markers), clones.sum(axis=1)
    effects[rng.choice(n_markers, N_LOCI, replace=False)] = rng.normal(size=N_LOCI)
    effects /= (founders @ effects).std()
    history = []
    for _ in range(cycles):
        dosages = clones.sum(axis=1)
        centred = dosages - dosages.mean(axis=0)
        g = centred @ centred.T / _heterozygosity(dosages)
        y = dosages @ effects + rng.normal(0, np.sqrt(1.5), n_progeny)
        gebv = g @ np.linalg.solve(g + 1.5 * np.eye(n_progeny), y - y.mean())
        best = np.argsort(-gebv)[: options.candidates]
        pairs = best[plan_matings(gebv[best], g[np.ix_(best, best)], options).chosen.pairs]
        clones = np.array([cross(rng, rates, *clones[pairs[i % len(pairs)]]) for i in range(n_progeny)])
        progeny = clones.sum(axis=1)
        gain = (progeny.mean(axis=0) - founders.mean(axis=0)) @ effects
        history.append((gain, _heterozygosity(progeny) / _heterozygosity(founders)))
    return np.array(history)


def _heterozygosity(dosages: np.ndarray) -> float:
    p = dosages.mean(axis=0) / 2
    return float(np.sum(2 * p * (1 - p)))
