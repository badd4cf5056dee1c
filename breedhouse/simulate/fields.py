"""Single fields and series of trials whose clones' true values are known."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter


def simulate_field(
    seed: int, *, n_rows: int = 25, n_cols: int = 20, n_reps: int = 2, n_checks: int = 0, sd_trend: float = 1.0
) -> pd.DataFrame:
    """A row per plot, with its clone's `truth`. Clones and errors have an SD of 1.

    Each replicate is a band of rows. With checks, each has all checks and entries of its own. The trend is smoothed
    noise, and so no spline: its patches are about a third of the field across.
    """
    rng = np.random.default_rng(seed)
    size = n_rows * n_cols // n_reps
    bands = [np.arange(size) + (np.arange(size) >= n_checks) * bool(n_checks) * size * rep for rep in range(n_reps)]
    clone = np.concatenate([rng.permutation(band) for band in bands])
    row, col = np.divmod(np.arange(len(clone)), n_cols)
    noise = rng.normal(size=(2 * n_rows, 2 * n_cols))
    trend = gaussian_filter(noise, (n_rows / 7, n_cols / 7), mode="wrap")[row, col]
    truth = rng.normal(size=clone.max() + 1)[clone]
    plots = pd.DataFrame({"rep": np.arange(len(clone)) // size + 1, "row": row + 1, "col": col + 1})
    plots["clone"] = [f"C{number:05d}" for number in clone]
    plots["truth"] = truth
    plots["value"] = 20 + truth + sd_trend * (trend - trend.mean()) / trend.std() + rng.normal(size=len(clone))
    return plots


def error_of_means(plots: pd.DataFrame, means: pd.DataFrame) -> float:
    """The variance of the differences between a field's adjusted means and the truth."""
    return float((means.set_index("clone")["mean"] - plots.groupby("clone")["truth"].first()).var())


def simulate_locations(
    seed: int, covariance: np.ndarray, *, n_clones: int = 200, n_seasons: int = 2, share_grown: float = 0.6
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Adjusted means as stage one gives them, and the true value of each clone (rows) at each location.

    A clone grows at a share of the locations. Its interaction with the season, and its error, have a variance of 0.25.
    """
    rng = np.random.default_rng(seed)
    truth = pd.DataFrame(
        rng.multivariate_normal(np.zeros(len(covariance)), covariance, n_clones, method="cholesky"),
        index=pd.Index([f"C{number:05d}" for number in range(n_clones)], name="clone"),
        columns=pd.Index([f"L{number:02d}" for number in range(len(covariance))], name="location"),
    )
    cells = truth.mask(rng.random(truth.shape) >= share_grown).stack().dropna().reset_index(name="truth")
    means = cells.merge(pd.DataFrame({"season": [str(2020 + year) for year in range(n_seasons)]}), how="cross")
    trial = means.groupby(["season", "location"]).ngroup().to_numpy()
    level = rng.normal(20, 3, trial.max() + 1)[trial]
    noise = rng.normal(0, np.sqrt(0.5), len(means))
    return means.assign(number=trial, mean=level + means["truth"] + noise, variance=0.25), truth
