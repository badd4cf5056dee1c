"""The clone means that predictions are judged against. No marker and no kind of model has a part in them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.prediction.gblup import plot_records
from breedhouse.prediction.mixed import mixed_model


def clone_means(plots: pd.DataFrame, environment: Sequence[str]) -> pd.DataFrame:
    """A row per institute and clone: its mean plot value less the `intercept` and environment effects, as `phenotype`.

    Each institute is fitted on its own, with unrelated clones, so that its phenotypes are the same in every training
    set. `h2_mean` is the heritability of that clone's mean and `h2_plot` that of one plot; both need replication.
    """
    return pd.concat([_of_institute(own, environment) for _, own in plots.groupby("institute")], ignore_index=True)


def plot_heritability(plots: pd.DataFrame, environment: Sequence[str]) -> float:
    """`h2_phenotypic`: the clones' share of the variance between plots, with I in place of G."""
    records, _ = plot_records(plots.assign(clone_index=plots["clone"].factorize()[0]), environment)
    return mixed_model(records, None).estimate().h2 if records.is_replicated else np.nan


def _of_institute(plots: pd.DataFrame, environment: Sequence[str]) -> pd.DataFrame:
    clone, names = plots["clone"].factorize(sort=True)
    records, _ = plot_records(plots.assign(clone_index=clone), environment)
    n_plots, intercept, adjusted = np.bincount(clone), records.y[0], np.zeros(len(plots))
    means = pd.DataFrame(
        {"institute": plots["institute"].iloc[0], "clone": names, "h2_mean": np.nan, "h2_plot": np.nan}
    )
    if np.ptp(records.y):
        model = mixed_model(records, None)
        best = model.estimate(genetic=records.is_replicated and len(names) > 1)
        effects, [intercept] = model.nuisance(best)
        adjusted = records.y - intercept - (0 if records.environment is None else effects[records.environment])
        if best.genetic_ratio:
            means = means.assign(h2_mean=best.genetic_ratio / (best.genetic_ratio + 1 / n_plots), h2_plot=best.h2)
    return means.assign(phenotype=np.bincount(clone, adjusted) / n_plots, intercept=intercept)
