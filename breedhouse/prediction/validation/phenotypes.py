"""The clone means that predictions are judged against. No marker and no kind of model has a part in them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.prediction.records import records_of_plots


def clone_means(plots: pd.DataFrame, environment: Sequence[str]) -> pd.DataFrame:
    """A row per institute and clone: its mean plot value less the `intercept` and environment effects, as `phenotype`.

    Each institute is fitted on its own, with unrelated clones, so that its phenotypes are the same in every training
    set. `h2_mean` is the heritability of that clone's mean and `h2_plot` that of one plot; both need replication.
    """
    return pd.concat([_of_institute(own, environment) for _, own in plots.groupby("institute")], ignore_index=True)


def plot_heritability(plots: pd.DataFrame, environment: Sequence[str]) -> float:
    """`h2_phenotypic`: the clones' share of the variance between plots, with I in place of G."""
    records = records_of_plots(plots, plots["clone"].factorize()[0], environment)
    try:
        h2 = records.heritability(records.unrelated_variances)
    except NotEnoughDataError:
        return np.nan
    return np.nan if h2 is None else h2


def _of_institute(plots: pd.DataFrame, environment: Sequence[str]) -> pd.DataFrame:
    clone, names = plots["clone"].factorize(sort=True)
    records = records_of_plots(plots, clone, environment)
    n_plots = np.bincount(clone)
    means = pd.DataFrame({"institute": plots["institute"].iloc[0], "clone": names})
    try:
        fit = records.unrelated_fit()
    except NotEnoughDataError:
        return means.assign(h2_mean=np.nan, h2_plot=np.nan, phenotype=0.0, intercept=records.y[0])
    [intercept] = fit.fixed_effects
    adjusted = records.y - intercept
    if "environment" in fit.variances:
        adjusted -= fit.fitted("environment")
    genetic = fit.variances.get("genetic") or np.nan
    return means.assign(
        h2_mean=genetic / (genetic + fit.variances["residual"] / n_plots),
        h2_plot=records.heritability(fit.variances) or np.nan,
        phenotype=np.bincount(clone, adjusted) / n_plots,
        intercept=intercept,
    )
