"""Whether the reliabilities in `gebv` are the squared accuracies, where clones interact with their trials.

python -m benchmarks.reliability
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models import predictor
from breedhouse.prediction.training import TrainingSet
from breedhouse.simulate.unequal_trials import unequal_trials

SEEDS = 30


def seasons_and_locations(*, seed: int) -> tuple[Genotypes, pd.DataFrame, np.ndarray]:
    """Of 160 clones, 60 grow in three seasons and 70 in one, each time at half of three locations."""
    panel, _, truth = unequal_trials(seed=seed, n_clones=200, n_markers=800, n_trials=1)
    rng, clones, plots = np.random.default_rng(seed), np.arange(panel.n_clones), []
    by_season, by_location = rng.normal(0, 0.7, (2, 3, len(clones)))
    for season, location in np.ndindex(3, 3):
        grown = clones[(rng.random(len(clones)) < 0.5) & (clones < (60 if season else 130))]
        there = truth + by_season[season] + by_location[location] + rng.normal(0, 0.5, len(clones))
        for rep in range(3):
            labels = {"season": str(season), "location": str(location), "rep": rep, "clone": panel.clones[grown]}
            values = rng.normal(0, 2) + there[grown] + rng.normal(0, 1.5, len(grown))
            plots.append(pd.DataFrame(labels | {"clone_index": grown, "value": values}))
    return panel, pd.concat(plots, ignore_index=True).assign(institute="a", trial="t"), truth


def outcomes(seed: int) -> Iterator[dict[str, object]]:
    for simulate in (unequal_trials, seasons_and_locations):
        panel, plots, truth = simulate(seed=seed)
        training = TrainingSet(panel, {"y": plots})
        for model in ("gblup", "two_stage"):
            fitted = predictor(model).fit(training).values("y").rows.set_index("clone")
            for has_plots, own in fitted.groupby("is_phenotyped"):
                real = own["gebv"].corr(pd.Series(truth, panel.clones)) ** 2
                stated = own[["adjusted_reliability", "reliability"]].mean()
                yield {"trials": simulate.__name__, "has_plots": has_plots, "model": model, "r²": real, **stated}


if __name__ == "__main__":
    found = pd.DataFrame([row for seed in range(SEEDS) for row in outcomes(seed)])
    print(found.groupby(["trials", "has_plots", "model"]).mean().round(2).to_string())
