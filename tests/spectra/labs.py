"""Small simulated quality labs."""

import numpy as np
import pandas as pd

from breedhouse.simulate.spectra import cooking_times, simulate_hardness, simulate_roots, simulate_scans
from breedhouse.spectra.scanned import Scanned

NM = np.arange(400.0, 2501, 35)
QUICK = """[nirs]
repeats = 1
min_holdout_clones = 2
pretreatments = ["d1_msc", "snv"]
cooking_minutes = [30]
coarse_minutes = [30]
"""


def lab(seed=0, *, n_clones=60, n_trials=2, n_scans=2, signal=1, heritability=0.75):
    """Plots with cooking times, a row per scan that says which plot it is of, and the scans."""
    rng = np.random.default_rng(seed)
    trial, rep, clone = np.indices((n_trials, 2, n_clones)).reshape(3, -1)
    plots = pd.DataFrame({"trial": [f"T{t}" for t in trial], "rep": rep + 1, "plot": rep * n_clones + clone + 1})
    plots = plots.assign(clone=[f"C{c}" for c in clone], dry_matter=rng.normal(33, 3, len(plots)).round(2))
    hardness = simulate_hardness(rng, plots["clone"], heritability)
    roots = simulate_roots(rng, plots, hardness, plots["dry_matter"].to_numpy(), signal=signal)
    rows = np.repeat(plots.index, n_scans)
    ids = plots.loc[rows].reset_index(drop=True)
    return plots.assign(cooking_time=cooking_times(hardness)), ids, simulate_scans(rng, roots[rows], NM)


def as_csv(ids, spectra, headers=NM):
    bands = pd.DataFrame(spectra, columns=[h if isinstance(h, str) else f"{h:g}" for h in headers])
    return pd.concat([pd.DataFrame(ids).reset_index(drop=True), bands], axis=1).to_csv(index=False)


def with_sample(rows):
    return rows.assign(institute="lab", season="2021", sample=rows["plot"].astype(str))


def scanned(ids, spectra):
    return Scanned.of(with_sample(ids).assign(block=None, is_outlier=False), spectra, NM)
