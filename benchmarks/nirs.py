"""NIRS at the size of Sousa et al. 2024: the whole search, tuning against scikit-learn, and heritability.

Run `python -m benchmarks.nirs [search|tuning|heritability]...`.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness import BREEDHOUSE, Row, best_of, measure, show
from breedhouse.simulate.spectra import cooking_times, simulate_hardness, simulate_roots, simulate_scans
from breedhouse.spectra.heritability import band_heritability
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.pretreat import Pretreatment
from breedhouse.spectra.search import RESPONSES, Outcome, tune, tunings
from breedhouse.spectra.splits import Splitter
from breedhouse.spectra.validation import grouped, plan_splits
from breedhouse_orchestration.demo.site import landing

NM = np.arange(350.0, 2501)
N_PLOTS, N_CLONES, N_TRIALS, SCANS_PER_PLOT = 1750, 888, 17, 4


def simulated_plots() -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(3)
    entry = np.arange(N_PLOTS) // 2
    trial = entry * N_TRIALS // (entry[-1] + 1)
    plots = pd.DataFrame({"season": 2019 + trial % 3, "trial": [f"T{t}" for t in trial], "plot": range(N_PLOTS)})
    plots = plots.assign(rep=plots["plot"] % 2, clone=[f"C{c}" for c in rng.permutation(N_CLONES)[entry]])
    hardness = simulate_hardness(rng, plots["clone"])
    roots = simulate_roots(rng, plots, hardness, rng.normal(33, 3, N_PLOTS))
    return plots.assign(cooking_time=cooking_times(hardness)), roots


def search() -> list[Row]:
    """From CSV files to predictions, with the default settings."""
    plots, roots = simulated_plots()
    with tempfile.TemporaryDirectory() as name:
        site = Path(name)
        (site / "breedhouse.toml").touch()
        plots.to_csv(landing(site, "lab", "trials", "plots.csv"), index=False)
        for season, own in plots.groupby("season"):
            rows = np.repeat(own.index, SCANS_PER_PLOT)
            scans = simulate_scans(np.random.default_rng(season), roots[rows], NM, noise=0.01)
            with landing(site, "lab", "spectra", str(season), "scans.csv").open("w") as file:
                header = ",".join(["plot", *(f"{nm:.0f}" for nm in NM)])
                np.savetxt(file, np.column_stack([rows, scans]), "%.6g", ",", header=header, comments="")
        cost = measure([*BREEDHOUSE, "refresh", "--site", site, "--select", "nirs_predictions"])
        processor = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        count = "SELECT count(*) FROM nirs_metrics WHERE protocol = 'grouped' AND stage = 'cv'"
        tried = measure([*BREEDHOUSE, "sql", "--site", site, "--format", "csv", count]).output.split()[-1]
    work = f"{N_PLOTS * SCANS_PER_PLOT:,} scans × {len(NM):,} bands, {tried} searches, files to predictions"
    return [
        (work, f"{cost.seconds:.0f} s", "600 s", cost.seconds < 600 and tried == "142"),
        ("its processor time", f"{processor:.0f} s", "", None),
        ("its peak memory", f"{cost.gib:.2f} GiB", "3 GiB", cost.gib < 3),
    ]


class PlsDa(ClassifierMixin, BaseEstimator):
    def __init__(self, n_components: int = 1) -> None:
        self.n_components = n_components

    def fit(self, x: np.ndarray, y: np.ndarray) -> "PlsDa":
        self.classes_, self.pls_ = np.unique(y), PLSRegression(self.n_components, scale=False).fit(x, y)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return (self.pls_.predict(x) > 0.5).astype(int)


def tuning() -> list[Row]:
    """One target, one pretreatment and one repeat of the folds: `GridSearchCV` would need 90 times as long for all."""
    plots, roots = simulated_plots()
    rng, options = np.random.default_rng(4), NirsOptions(repeats=1)
    outcome = Outcome(plots["cooking_time"].isin(["40", "uncooked"]).to_numpy(int), ("cooked", "uncooked"), 1)
    splitter = Splitter(pd.factorize(plots["clone"])[0], outcome.truth, rng)
    protocol = grouped(plan_splits(splitter, options)[0], outcome, splitter, options)
    treated, cv = Pretreatment("snv", NM)(simulate_scans(rng, roots, NM, noise=0.005)), protocol.cv
    folds = [(np.repeat(np.arange(N_PLOTS), c.astype(int)), cv.tested[cv.split == i]) for i, c in enumerate(cv.counts)]
    peers = {"pls": (PlsDa(), "n_components"), "knn": (KNeighborsClassifier(), "n_neighbors")}
    rows: list[Row] = []
    ours_total = theirs_total = difference = 0.0
    for algorithm, (estimator, parameter) in peers.items():
        values = tunings(algorithm, treated, cv, options)
        ours = best_of(3, lambda: tune("snv", algorithm, treated, outcome, cv, options))  # noqa: B023
        started = time.perf_counter()
        peer = GridSearchCV(estimator, {parameter: values}, cv=folds, refit=False).fit(treated.values, outcome.truth)
        theirs = time.perf_counter() - started
        is_right = RESPONSES[algorithm](treated, outcome.y, cv, values).argmax(axis=2) == outcome.truth[cv.tested]
        for i in range(len(folds)):
            gaps = is_right[:, cv.split == i].mean(axis=1) - peer.cv_results_[f"split{i}_test_score"]
            difference = max(difference, np.abs(gaps).max())
        rows.append((f"tuning {algorithm}", f"{ours:.2f} s against {theirs:.1f} s: {theirs / ours:.0f} ×", "", None))
        ours_total, theirs_total = ours_total + ours, theirs_total + theirs
    ratio = theirs_total / ours_total
    rows.append(("both, against GridSearchCV", f"{ratio:.0f} ×", "10 ×", ratio >= 10))
    return [*rows, ("largest difference in a fold's accuracy", f"{difference:.1g}", "0", difference < 1e-12)]


def heritability() -> list[Row]:
    rng = np.random.default_rng(5)
    plots = pd.DataFrame({"clone": np.tile(np.arange(N_CLONES), 2), "rep": np.repeat([1, 2], N_CLONES), "trial": "T"})
    plots = plots.sample(frac=0.9, random_state=1)
    spectra = simulate_scans(rng, simulate_roots(rng, plots, np.zeros(len(plots)), np.full(len(plots), 33)), NM)
    seconds = best_of(3, lambda: band_heritability(spectra, plots["clone"].to_numpy(), plots["rep"].to_numpy()))
    return [
        (f"heritability of {len(NM):,} bands, {len(plots):,} plots", f"{seconds:.2f} s", "about 1 s", seconds < 1.5)
    ]


if __name__ == "__main__":
    parts = {"search": search, "tuning": tuning, "heritability": heritability}
    show([row for name in sys.argv[1:] or parts for row in parts[name]()])
