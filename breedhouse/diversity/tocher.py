"""Tocher's optimisation method (Rao 1952), which groups the genetic clusters by their trait means."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

from breedhouse.mixed.linalg import indicators
from breedhouse.trials.analysis.spread import trial_spreads
from breedhouse.trials.analysis.stage_one import TRIAL

MIN_CLUSTERS = 3
"""Two clusters always make one group."""
RIDGE = 1e-6
"""On the clones' effects. Sets of trials that no clone links then get the same mean."""


def tocher(distances: np.ndarray) -> tuple[np.ndarray, float]:
    """Each item's group, from 0 in the order of forming, and the limit θ: the largest distance to a nearest item.

    A group starts with the closest pair left, and takes in the item at the least mean distance, up to θ.
    """
    apart = distances + np.diag(np.full(len(distances), np.inf))
    limit = float(apart.min(axis=1).max())
    within = limit * (1 + 1e-12)
    groups = np.full(len(distances), -1)
    while len(free := np.flatnonzero(groups < 0)):
        number, left = groups.max() + 1, apart[np.ix_(free, free)]
        groups[free[left.min(axis=1).argmin() if left.min() <= within else 0]] = number
        while len(free := np.flatnonzero(groups < 0)):
            means = distances[groups == number][:, free].mean(axis=0)
            if means.min() > within:
                break
            groups[free[means.argmin()]] = number
    return groups, limit


def adjusted_clone_means(means: pd.DataFrame) -> pd.DataFrame:
    """Each clone's `value` for each trait, from the trials' means: least squares for mean = trial + clone + e."""
    parts = [_across_trials(own).assign(trait=trait) for trait, own in means.groupby("trait")]
    return pd.concat(parts) if parts else pd.DataFrame(columns=["clone", "value", "trait"])


def _across_trials(means: pd.DataFrame) -> pd.DataFrame:
    trial, (clone, names) = means.groupby(TRIAL).ngroup().to_numpy(), means["clone"].factorize()
    y = means["mean"].to_numpy()
    with np.errstate(invalid="ignore", divide="ignore"):
        y = y / trial_spreads(y, trial).unit[trial]
    grown = indicators(trial, trial.max() + 1).T @ indicators(clone, len(names))
    shares, totals = 1 / (np.bincount(clone) + RIDGE), np.bincount(clone, y - y.mean())
    absorbed = sparse.diags_array(np.bincount(trial).astype(float)) - (grown * shares) @ grown.T
    levels = spsolve(sparse.csc_array(absorbed), np.bincount(trial, y - y.mean()) - grown @ (shares * totals))
    return pd.DataFrame(
        {"clone": names, "value": y.mean() + levels[trial].mean() + shares * (totals - grown.T @ levels)}
    )


def tocher_groups(clusters: pd.DataFrame, clone_means: pd.DataFrame) -> pd.DataFrame:
    """Per trait and cluster: the mean of its clones' means, and its group. `clone_means` has clone, trait and value."""
    values = clone_means.merge(clusters[["clone", "cluster"]]).groupby(["trait", "cluster"])["value"]
    means = values.agg(n_clones="size", mean="mean", sd="std").reset_index()
    rows = []
    for _, own in means.groupby("trait"):
        if len(own) >= MIN_CLUSTERS:
            groups, limit = tocher(np.abs(np.subtract.outer(*[own["mean"].to_numpy()] * 2)))
            rows.append(own.assign(tocher_group=groups + 1, distance_limit=limit))
    return pd.concat(rows) if rows else means.head(0)
