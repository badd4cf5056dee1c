"""GBLUP on plot values (Torres et al. 2021): y = institute + g + environment + e."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.prediction.kinship import Kinship, additive
from breedhouse.prediction.mixed import mixed_model
from breedhouse.prediction.model import Description, Fit, Recipe, likelihood_ratio_tests
from breedhouse.prediction.posterior import Posterior
from breedhouse.prediction.records import Records
from breedhouse.prediction.reml import Estimate


def gblup_recipe(environment: Sequence[str] = ("trial", "rep")) -> Recipe:
    return Recipe(additive, partial(fit_plots, environment=environment))


def plot_records(plots: pd.DataFrame, environment: Sequence[str]) -> tuple[Records, pd.Index]:
    """The records of plots on genotyped clones, and the institutes in the order of the fixed effects."""
    fixed, institutes = plots["institute"].factorize(sort=True)
    # One trial name at two locations is two fields, as it is in the trial analysis.
    parts = ["institute", "season", *environment, *["location"] * ("trial" in environment and "location" in plots)]
    levels = plots.groupby(list(dict.fromkeys(parts)), dropna=False).ngroup().to_numpy()
    # With a level per institute, or per plot, the term could not be told from the intercepts or the residual.
    has_term = bool(environment) and len(institutes) < levels.max() + 1 < len(plots)
    y, clones = plots["value"].to_numpy(float), plots["clone_index"].to_numpy()
    return Records(y, clones, fixed, levels if has_term else None), institutes


def fit_plots(
    kinship: Kinship, plots: pd.DataFrame, *, environment: Sequence[str], held: Estimate | None = None
) -> Fit:
    plots = plots[plots["clone_index"] >= 0]
    if not (plots.groupby("institute")["value"].nunique() > 1).any():
        raise NotEnoughDataError("Every plot of an institute has the same value.")
    records, institutes = plot_records(plots, environment)
    model = mixed_model(records, kinship)
    best = held or model.estimate()
    if not np.isfinite(best.deviance):
        raise NotEnoughDataError("The values leave no variation to estimate variances from.")
    posterior = Posterior(kinship, model.sums_at(best), best)

    def describe() -> Description:
        without = {"genetic": model.estimate(genetic=False).deviance}
        if records.n_levels:
            without["environment"] = model.estimate(environment=False).deviance
        mean = float(records.y.mean())
        summary = {
            "n_clones": len(records.clones),
            "n_observations": len(records.y),
            "n_markers": len(kinship.training.names),
            "n_environments": records.n_levels,
            "mean": mean,
            "var_genetic": posterior.var_genetic,
            "var_environment": best.environment_ratio * best.var_residual if records.n_levels else None,
            "var_residual": best.var_residual,
            "h2": best.h2,
            "h2_phenotypic": mixed_model(records, None).estimate().h2 if records.is_replicated else None,
            "cv_residual": 100 * np.sqrt(best.var_residual) / mean if mean > 0 else None,
            "log_likelihood": -best.deviance / 2,
            "converged": best.converged,
        }
        intercepts = pd.Series(posterior.fixed_effects, institutes)
        return Description(summary, likelihood_ratio_tests(best.deviance, without), intercepts)

    return Fit(posterior, best.converged, describe, partial(fit_plots, environment=environment, held=best))
