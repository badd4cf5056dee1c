"""How well GEBVs predict phenotypes: in one test set, and over several."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Z_95 = 1.959964
MEASURES = ("predictive_ability", "accuracy", "bias")


class Tested(NamedTuple):
    """Rows of `clone_means` with `gebv` and `genotype`, as arrays. Names are numbers; duplicates share a genotype."""

    institute: np.ndarray
    clone: np.ndarray
    genotype: np.ndarray
    gebv: np.ndarray
    phenotype: np.ndarray
    h2_mean: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Tested":
        names = (rows[column].factorize()[0] for column in ("institute", "clone", "genotype"))
        return cls(*names, *(rows[column].to_numpy(float) for column in ("gebv", "phenotype", "h2_mean")))

    def only(self, chosen: np.ndarray) -> "Tested":
        return Tested(*(values[chosen] for values in self))

    def measures(self) -> dict[str, float]:
        """Clones are compared within their institute only, so a gap between countries earns nothing.

        GEBVs that are all equal have an ability of 0 and no bias.
        """
        institutes, institute = np.unique(self.institute, return_inverse=True)
        gebv, phenotype = _centred(self.gebv, institute), _centred(self.phenotype, institute)
        n_distinct = len(np.unique(self.genotype))
        r = bias = np.nan
        if n_distinct > len(institutes) + 1 and phenotype.any():
            r = correlation(gebv, phenotype) if gebv.any() else 0.0
            bias = 1 - gebv @ phenotype / (gebv @ gebv) if gebv.any() else np.nan
        return {
            "n_clones": len(np.unique(self.clone)),
            "n_distinct": n_distinct,
            "predictive_ability": r,
            "accuracy": r / np.sqrt(mean_and_sd(self.h2_mean)[0]),
            "bias": bias,
            "freedom": max(n_distinct - len(institutes) - 2, 1),
        }


def ability(tested: pd.DataFrame) -> dict[str, float]:
    """The measures of one test set."""
    return Tested.of(tested).measures()


def over_folds(folds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean and SD of each measure of `ability`, and a 95 % interval of the mean ability by Fisher's z."""
    known = [fold for fold in folds if not np.isnan(fold["predictive_ability"])]
    summary: dict[str, float] = {"n_folds": len(known)}
    for name in ("n_clones", "n_distinct"):
        summary[name] = sum(fold[name] for fold in known)
    for name in MEASURES:
        summary[name], summary[f"{name}_sd"] = mean_and_sd([fold[name] for fold in folds])
    centre = np.arctanh(np.clip(summary["predictive_ability"], -0.999999, 0.999999))
    margin = Z_95 * np.sqrt(sum(1 / fold["freedom"] for fold in known)) / max(len(known), 1)
    return summary | {"ci_low": np.tanh(centre - margin), "ci_high": np.tanh(centre + margin)}


def mean_and_sd(values: ArrayLike) -> tuple[float, float]:
    """Of those that are known; NaN, and no warning, where they are too few."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    return known.mean() if len(known) else np.nan, known.std(ddof=1) if len(known) > 1 else np.nan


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
