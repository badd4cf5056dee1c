"""CIMMYT's wheat on its published folds: `merit` with and without the canopy spectra. It needs ../shared.

python -m benchmarks.spectra_in_merit [FOLD]...
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from breedhouse_orchestration.demo.site import landing
from breedhouse_resources.site import Site
from tests.sites import query, run_steps, shared

ENVIRONMENTS = ["E1", "E2", "E3", "E4"]


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(shared("programmes", "wheat-hyperspectral", name), index_col=0).rename_axis("clone")


def two_kernels(y: np.ndarray, is_hidden: np.ndarray, *features: pd.DataFrame) -> np.ndarray:
    """BLUP with a kernel each for markers and spectra, at the variances of maximum likelihood."""
    standard = [((own - own.mean()) / own.std()).fillna(0).to_numpy() for own in features]
    kernels = np.array([*(own @ own.T / own.shape[1] for own in standard), np.eye(len(y))])[:, :, ~is_hidden]
    known, y = kernels[:, ~is_hidden], y[~is_hidden] - y[~is_hidden].mean()

    def deviance(logs: np.ndarray) -> float:
        v = np.tensordot(np.exp(logs), known, 1)
        return np.linalg.slogdet(v)[1] + y @ np.linalg.solve(v, y)

    variances = np.exp(minimize(deviance, np.log(np.full(3, y.var() / 3)), tol=1e-4, method="L-BFGS-B").x)
    return np.tensordot(variances, kernels[:, is_hidden], 1) @ np.linalg.solve(np.tensordot(variances, known, 1), y)


def merit(folder: Path) -> pd.DataFrame:
    run_steps(site := Site.at(folder), "merit_estimates")
    values = query(site, "SELECT upper(trait) AS trait, clone::INT AS clone, clone_value FROM merit_estimates")
    return values.pivot(index="clone", columns="trait", values="clone_value")


def abilities(predicted: pd.DataFrame, truth: pd.DataFrame, trials: pd.Series) -> pd.Series:
    both = [predicted.loc[truth.index], truth]
    within = [own - own.groupby(trials).transform("mean") for own in both]
    return pd.concat({"all lines": both[0].corrwith(truth), "within trials": within[0].corrwith(within[1])})


def main(folds: list[int]) -> None:
    """A fold's trials lose their yields in all four environments, and keep their markers and spectra."""
    lines, markers, spectra = table("Y.csv"), table("M.csv.gz"), table("X_E1.csv.gz")
    trials, found = "T" + lines["trial"].astype(int).astype(str), {}
    for fold in folds:
        is_hidden = (lines["CV"] == fold).to_numpy()
        truth = lines.loc[is_hidden, ENVIRONMENTS]
        with tempfile.TemporaryDirectory() as name:
            site = Path(name)
            (site / "breedhouse.toml").write_text("[validation]\nschemes = []\n")
            (markers + 1).round(2).add_prefix("m").to_csv(landing(site, "cimmyt", "genotypes", "markers.csv"))
            plots = lines[ENVIRONMENTS].join(trials)[~is_hidden]
            plots.to_csv(landing(site, "cimmyt", "trials", "2014", "yields.csv"))
            found["without spectra", fold] = abilities(merit(site), truth, trials)
            spectra.join(trials).to_csv(landing(site, "cimmyt", "spectra", "2014", "canopy.csv"))
            found["with spectra", fold] = abilities(merit(site), truth, trials)
        predicted = two_kernels(lines["E1"].to_numpy(), is_hidden, markers, spectra)
        found["two kernels", fold] = abilities(pd.DataFrame({"E1": predicted}, truth.index), truth, trials)
    scores = pd.DataFrame(found).T.sort_index()
    print(scores.round(3).to_string(), scores.groupby(level=0).mean().round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main([int(fold) for fold in sys.argv[1:]] or [1, 2, 3, 4])
