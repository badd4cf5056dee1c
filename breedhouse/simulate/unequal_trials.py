"""Trials that differ in their replicates and their errors, with the true values of the clones."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.programme import simulate_programme

N_CHECKS = 4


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
