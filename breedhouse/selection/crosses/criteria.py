"""What a cross is worth under each criterion."""

import numpy as np
import pandas as pd

from breedhouse.progeny.crosses import usefulness
from breedhouse.selection.options import Criterion

SPREADS: dict[Criterion, str] = {"usefulness": "sd", "clone_usefulness": "clone_sd"}
"""The SD that each criterion rewards."""


def cross_values(mean: np.ndarray, sd: np.ndarray, clone_mean: np.ndarray, clone_sd: np.ndarray) -> pd.DataFrame:
    """The columns of `crosses` that describe the progeny."""
    values = {
        "mean": mean,
        "sd": sd,
        "usefulness": usefulness(mean, sd),
        "clone_mean": clone_mean,
        "clone_sd": clone_sd,
        "clone_usefulness": usefulness(clone_mean, clone_sd),
    }
    return pd.DataFrame(values)


def worth_of(criterion: Criterion, merit: np.ndarray, crosses: pd.DataFrame) -> np.ndarray:
    """As `plan_matings` takes it. `crosses` has the candidates' pairs in the order of `np.triu_indices`."""
    if criterion == "mean":
        return merit
    worth = np.zeros((len(merit), len(merit)))
    worth[np.triu_indices(len(merit), 1)] = crosses[criterion]
    worth += worth.T
    # No self is planned, but the search averages each row: give it what it would be if parents simply added up.
    rows = worth.sum(axis=1) / max(len(merit) - 1, 1)
    np.fill_diagonal(worth, 2 * rows - rows.mean())
    return worth


def is_planned(pairs: np.ndarray, n_candidates: int) -> np.ndarray:
    """For all pairs, in the order of `np.triu_indices`."""
    planned = np.zeros((n_candidates, n_candidates), bool)
    planned[pairs.min(axis=1), pairs.max(axis=1)] = True
    return planned[np.triu_indices(n_candidates, 1)]
