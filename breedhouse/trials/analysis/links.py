"""How trials are connected: only the clones that two trials share can tell their fields from their entries."""

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.graphs import linked_groups
from breedhouse.parallel import spans

MAX_LINKS = 100
"""Per trial: those with most shared clones."""
MIN_FOR_CORRELATION = 5
TRIALS_AT_ONCE = 256


def trial_links(means: pd.DataFrame) -> pd.DataFrame:
    """`number`, `other`, `n_shared` and the correlation of the shared clones' means, in both directions."""
    centred = (means["mean"] - means.groupby("number")["mean"].transform("mean")).to_numpy()
    has, values, squares = (_by_trial(means, cells) for cells in (np.ones(len(means)), centred, centred**2))

    def links_of(trials: slice) -> pd.DataFrame:
        def summed(own: sparse.csr_array, other: sparse.csr_array) -> np.ndarray:
            return (own[trials] @ other.T).toarray()

        shared, first, second = summed(has, has), summed(values, has), summed(has, values)
        spreads = _spread(first, summed(squares, has), shared) * _spread(second, summed(has, squares), shared)
        correlation = (summed(values, values) - first * second / np.maximum(shared, 1)) / np.sqrt(spreads)
        np.fill_diagonal(shared[:, trials], 0)
        at = np.nonzero(shared)
        links = {"number": trials.start + at[0], "other": at[1], "n_shared": shared[at], "correlation": correlation[at]}
        ordered = pd.DataFrame(links).sort_values("n_shared", ascending=False, kind="stable")
        return ordered.groupby("number").head(MAX_LINKS)

    return pd.concat(map(links_of, spans(has.shape[0], TRIALS_AT_ONCE)), ignore_index=True)


def _spread(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The sum of squared deviations; NaN where there are too few clones, or they do not differ."""
    spread = squares - sums**2 / np.maximum(counts, 1)
    return np.where((counts < MIN_FOR_CORRELATION) | (spread <= 1e-12 * squares), np.nan, spread)


def connectivity(means: pd.DataFrame) -> pd.DataFrame:
    """Per trial, its clones that grew elsewhere too, and its group of linked trials; 1 is the largest group."""
    has = _by_trial(means, np.ones(len(means)))
    (n_trials, n_clones), (trial, clone) = has.shape, has.nonzero()
    groups = linked_groups(n_trials + n_clones, trial, n_trials + clone)[:n_trials]
    by_size = np.argsort(np.argsort(-np.bincount(groups, has.sum(axis=1)), kind="stable"))
    return pd.DataFrame({"n_linking_clones": has @ (has.sum(axis=0) > 1), "linked_group": by_size[groups] + 1})


def _by_trial(means: pd.DataFrame, cells: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((cells, (means["number"].to_numpy(), means["clone"].factorize()[0])))
