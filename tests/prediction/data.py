"""Small panels and trials whose truth is known."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.simulate.programme import simulate_programme

ENVIRONMENT = ("trial", "rep")


def panel_of(seed, n_clones=60, n_markers=300):
    """Two populations, `a` and `b`, of `n_clones` each, at their common markers."""
    sizes = {"n_clones": n_clones, "n_phenotyped": n_clones, "n_markers": n_markers, "n_chromosomes": 2}
    a, b = simulate_programme(
        seed=seed, institutes="ab", seasons="1", n_locations=1, missing=0, swapped=0, **sizes
    ).genotypes.values()
    panel = Genotypes(np.concatenate([a.clones, b.clones]), a.markers, np.hstack([a.calls, b.calls]))
    return panel.take(markers=panel.maf() >= 0.05)


def centred(panel):
    """M / √Σ2pq."""
    p = panel.frequencies()
    return (panel.dosages() - 2 * p) / np.sqrt(np.sum(2 * p * (1 - p)))


def trials(panel, seed, *, sd_genetic=1.0, gap=0.0, seasons=("2020", "2021"), share=0.7):
    """Plots that follow the GBLUP model exactly, and the true values."""
    rng = np.random.default_rng(seed)
    truth = centred(panel) @ rng.normal(0, sd_genetic, panel.n_markers)
    home, parts = np.array([name[4].lower() for name in panel.clones]), []
    for institute in "ab":
        for season in seasons:
            grown = np.flatnonzero((home == institute) & (rng.random(len(home)) < share))
            for rep in "12":
                values = 10 + gap * (institute == "b") + truth[grown] + rng.normal() + rng.normal(size=len(grown))
                design = {"institute": institute, "season": season, "trial": institute + season, "rep": rep}
                parts.append(
                    pd.DataFrame(design | {"clone": panel.clones[grown], "clone_index": grown, "value": values})
                )
    unknown = dict.fromkeys(["location", "block", "plot", "row", "col", "label"])
    plots = pd.concat(parts, ignore_index=True).assign(trait="y", file="plots.csv", sheet="", **unknown)
    return plots.assign(line=plots.index + 2), truth


def pairs(*rows):
    return pd.DataFrame(rows, columns=["panel", "clone_a", "clone_b"], dtype="str")


def splitter(plots, duplicates=None, **options):
    clusters = plots.drop_duplicates("clone").set_index("clone")["clone_index"].mod(3).astype("str")
    duplicates = pairs() if duplicates is None else duplicates
    return Splitter(plots, duplicates, clusters, ENVIRONMENT, ValidationOptions(**options))


def indicators(labels):
    return pd.get_dummies(labels).to_numpy(float)
