"""How well GEBVs foretell phenotypes: in one test set, and over several."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Z_95 = 1.959964
MEASURES = ("predictive_ability", "accuracy", "bias")


def ability(tested: pd.DataFrame) -> dict[str, float]:
    """From rows of `clone_means` with `gebv` and `genotype`, which is the same for duplicates.

    Clones are compared within their institute only, so a gap between countries earns nothing. GEBVs that are all
    equal have an ability of 0 and no bias.
    """
    institute = tested["institute"].factorize()[0]
    gebv, phenotype = (_centred(tested[column].to_numpy(float), institute) for column in ("gebv", "phenotype"))
    n_distinct, n_institutes = tested["genotype"].nunique(), institute.max() + 1
    r = bias = np.nan
    if n_distinct > n_institutes + 1 and phenotype.any():
        r = correlation(gebv, phenotype) if gebv.any() else 0.0
        bias = 1 - gebv @ phenotype / (gebv @ gebv) if gebv.any() else np.nan
    return {
        "n_clones": tested["clone"].nunique(),
        "n_distinct": n_distinct,
        "predictive_ability": r,
        "accuracy": r / np.sqrt(tested["h2_mean"].mean()),
        "bias": bias,
        "freedom": max(n_distinct - n_institutes - 2, 1),
    }


def over_folds(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean and SD of each measure of `ability`, and a 95 % interval of the mean ability by Fisher's z."""
    rows = pd.DataFrame(folds)
    known = rows[rows["predictive_ability"].notna()]
    summary = {"n_folds": len(known), "n_clones": known["n_clones"].sum(), "n_distinct": known["n_distinct"].sum()}
    for name in MEASURES:
        summary |= {name: rows[name].mean(), f"{name}_sd": rows[name].std()}
    centre = np.arctanh(np.clip(summary["predictive_ability"], -0.999999, 0.999999))
    margin = Z_95 * np.sqrt((1 / known["freedom"]).sum()) / max(len(known), 1)
    return summary | {"ci_low": np.tanh(centre - margin), "ci_high": np.tanh(centre + margin)}


def correlation(first: ArrayLike, second: ArrayLike, *, least: int = 3) -> float:
    """Pearson's r; NaN, and no warning, where either does not vary or there are not at `least` so many pairs."""
    both = np.array([first, second], float)
    if both.shape[1] < least:
        return np.nan
    x, y = (_centred(values, np.zeros(len(values), int)) for values in both)
    return float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1)) if x.any() and y.any() else np.nan


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Less the group's mean. What is left is exactly 0 if it is only rounding error."""
    centred = values - (np.bincount(groups, values) / np.bincount(groups))[groups]
    return centred * (np.abs(centred).max() > 1e-10 * np.abs(values).max())
