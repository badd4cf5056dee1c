"""How well GEBVs predict phenotypes: in one test set, and over several."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

Z_95 = 1.959964
MEASURES = ("predictive_ability", "accuracy", "bias")
OF_KNOWN_FAMILIES = ("kfold", "forward")
"""The schemes in which the tested families are also trained on."""
MAX_SHARE = 2 / 3
"""A family with more of the clones is not left out, since the rest would be too few to compare with."""
LEAST_FREEDOM = 4
"""Of the jackknife. With fewer, Student's t would hide even a plain result."""


class Tested(NamedTuple):
    """Rows of `clone_means` with `gebv` and `genotype`, as arrays. Names are numbers; duplicates share a genotype."""

    institute: np.ndarray
    clone: np.ndarray
    genotype: np.ndarray
    gebv: np.ndarray
    phenotype: np.ndarray
    h2_mean: np.ndarray
    family: np.ndarray
    """Its name, which is the same in every fold; missing where it is not known."""

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Tested":
        names = (rows[column].factorize()[0] for column in ("institute", "clone", "genotype"))
        values = (rows[column].to_numpy(float) for column in ("gebv", "phenotype", "h2_mean"))
        return cls._make(
            [*names, *values, rows["family"].to_numpy(object) if "family" in rows else np.full(len(rows), None)]
        )

    def only(self, chosen: np.ndarray) -> "Tested":
        return Tested(*(values[chosen] for values in self))

    def measures(self) -> dict[str, Any]:
        """Clones are compared within their institute only, so a gap between countries earns nothing.

        GEBVs that are all equal have an ability of 0 and no bias.
        """
        institutes, institute = np.unique(self.institute, return_inverse=True)
        gebv, phenotype = centred_within(self.gebv, institute), centred_within(self.phenotype, institute)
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
            "without_family": _without_each_family(gebv, phenotype, self.family),
        }


def _without_each_family(x: np.ndarray, y: np.ndarray, family: np.ndarray) -> dict[str, tuple[int, float]]:
    """By family: its number of clones, and the correlation of the other clones, which is NaN if they are too few."""
    codes, names = pd.factorize(family)
    parts = (np.ones(len(x)), x, y, x * x, y * y, x * y)
    left, sum_x, sum_y, xx, yy, xy = (part.sum() - np.bincount(codes + 1, part, len(names) + 1)[1:] for part in parts)
    n = np.where(left < 3, np.nan, left)
    xx, yy, xy = xx - sum_x**2 / n, yy - sum_y**2 / n, xy - sum_x * sum_y / n
    varies = (xx > 1e-10 * (x @ x)) & (yy > 1e-10 * (y @ y))
    return dict(
        zip(names, zip(len(x) - left, xy / np.sqrt(np.where(varies, xx * yy, np.inf)), strict=True), strict=True)
    )


def ability(tested: pd.DataFrame) -> dict[str, Any]:
    """The measures of one test set."""
    return Tested.of(tested).measures()


def over_folds(folds: Sequence[Mapping[str, Any]], scheme: str | None = None) -> dict[str, float]:
    """The mean and SD of each measure of `ability`, and a 95 % interval of the mean ability on Fisher's z scale.

    Fisher's variance holds for independent clones. Relatives are not independent, so each family is also left out in
    turn (a jackknife). The wider of the two intervals is given. Where the families are also trained on, their
    differences change the size of an ability but not its sign, so the lower end is taken on the log scale.
    """
    known = [fold for fold in folds if not np.isnan(fold["predictive_ability"])]
    summary: dict[str, float] = {"n_folds": len(known)}
    for name in ("n_clones", "n_distinct"):
        summary[name] = sum(fold[name] for fold in known)
    for name in MEASURES:
        summary[name], summary[f"{name}_sd"] = mean_and_sd([fold[name] for fold in folds])
    centre = _fisher_z(summary["predictive_ability"])
    margin = Z_95 * np.sqrt(sum(1 / fold["freedom"] for fold in known)) / max(len(known), 1)
    low, of_families = centre - margin, _margin_over_families(known, centre)
    if scheme in OF_KNOWN_FAMILIES and low > 0:
        low = min(low, centre * np.exp(-of_families / centre))
    else:
        low = min(low, centre - of_families)
    return summary | {"ci_low": np.tanh(low), "ci_high": np.tanh(centre + max(margin, of_families))}


def _margin_over_families(folds: Sequence[Mapping[str, Any]], centre: float) -> float:
    """Half of the interval, by the jackknife for groups of unequal size (Busing et al. 1999); 0 for one family."""
    families = dict.fromkeys(name for fold in folds for name in fold["without_family"])
    cells = [[fold["without_family"].get(name, (0, fold["predictive_ability"])) for fold in folds] for name in families]
    n_clones = sum(fold["n_clones"] for fold in folds)
    cells = [own for own in cells if sum(n for n, _ in own) <= MAX_SHARE * n_clones]
    cells = [own for own in cells if any(not np.isnan(r) for _, r in own)]
    if len(cells) < 2:
        return 0
    sizes, r = np.moveaxis(np.array(cells), 2, 0)
    others_over_own = n_clones / sizes.sum(axis=1) - 1
    variance = np.mean(others_over_own * (_fisher_z(np.nanmean(r, axis=1)) - centre) ** 2)
    return stdtrit(max(len(cells) - 1, LEAST_FREEDOM), 0.975) * np.sqrt(variance)


def _fisher_z(r: Any) -> Any:
    return np.arctanh(np.clip(r, -0.999999, 0.999999))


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
    x, y = (centred_within(values, np.zeros(len(values), int)) for values in both)
    return float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1)) if x.any() and y.any() else np.nan


def centred_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Less the group's mean. What is left is exactly 0 if it is only rounding error."""
    centred = values - (np.bincount(groups, values) / np.bincount(groups))[groups]
    return centred * (np.abs(centred).max() > 1e-10 * np.abs(values).max())
