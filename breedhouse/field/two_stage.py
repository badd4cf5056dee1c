"""The `two_stage` model: weighted GBLUP on each trial's adjusted means (Smith et al. 2001)."""

from functools import cache, partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.field.design import renumbered
from breedhouse.field.mean_model import MeanModel, Relationship, from_factor, from_matrix, unrelated
from breedhouse.field.options import TrialAnalysisOptions
from breedhouse.field.stage_one import StageOne
from breedhouse.field.variances import Point
from breedhouse.prediction.kinship import Kinship, additive
from breedhouse.prediction.model import Description, Fit, Recipe, likelihood_ratio_tests
from breedhouse.prediction.posterior import Posterior
from breedhouse.prediction.records import Records, Sums
from breedhouse.prediction.reml import Estimate

MIN_COMPARISONS = 4


def two_stage_recipe(options: TrialAnalysisOptions | None = None) -> Recipe:
    return Recipe(additive, partial(fit_two_stage, options=options or TrialAnalysisOptions()))


def fit_two_stage(kinship: Kinship, plots: pd.DataFrame, *, options: TrialAnalysisOptions) -> Fit:
    """Stage one is redone on exactly these plots, so a clone that validation holds out cannot leak through it."""
    stage = StageOne(plots, options)
    means = stage.means("clone_index")
    institutes = stage.trials["institute"].array.take(means["number"])
    return _fit_means(kinship, means.assign(institute=institutes, var_error=stage.var_error[means["number"]]))


def _fit_fewer(means: pd.DataFrame, held: Point, kinship: Kinship, plots: pd.DataFrame) -> Fit:
    """Stage one is not redone. It takes clones as fixed, so the merit of one that is left out is in no other's mean."""
    return _fit_means(kinship, means[means["clone_index"].isin(plots["clone_index"])], held)


def _fit_means(kinship: Kinship, means: pd.DataFrame, held: Point | None = None) -> Fit:
    means = _usable(means)
    y, known, position = (means[name].to_numpy() for name in ("mean", "variance", "clone_index"))
    trial = renumbered(means["number"].to_numpy())
    model = MeanModel(y, known, renumbered(position), trial)
    related = cache(lambda: _relationship(kinship, np.unique(position)))
    plain = cache(lambda: model.fit(unrelated())[0].variances)
    best, converged = (held, True) if held else model.fit(related(), start=np.maximum(plain(), plain().sum() / 20))
    genetic, interaction = map(float, best.variances)
    records = Records(y, position, trial, weights=1 / (interaction + known))
    posterior = Posterior(kinship, Sums.of(records), Estimate(genetic, 0.0, 1.0, best.deviance, converged))

    def describe() -> Description:
        additive_only, _ = model.fit(related(), start=best.variances + interaction / 4, interaction=False)
        without = {"genetic": model.deviance_without_clones(), "interaction": additive_only.deviance}
        residual, mean = float(means["var_error"].mean()), float(y.mean())
        summary = {
            "n_clones": len(records.clones),
            "n_observations": len(y),
            "n_markers": len(kinship.training.names),
            "n_environments": len(records.means),
            "mean": mean,
            "var_genetic": genetic,
            "var_interaction": interaction,
            "var_residual": residual,
            "h2": genetic / (genetic + interaction + residual),
            "h2_phenotypic": plain()[0] / (plain().sum() + residual) if records.is_replicated else None,
            "cv_residual": 100 * np.sqrt(residual) / mean if mean > 0 else None,
            "log_likelihood": -best.deviance / 2,
            "converged": converged,
        }
        intercepts = pd.Series(posterior.fixed_effects[trial]).groupby(means["institute"].to_numpy()).mean()
        return Description(summary, likelihood_ratio_tests(best.deviance, without), intercepts)

    return Fit(posterior, converged, describe, partial(_fit_fewer, means, best))


def _usable(means: pd.DataFrame) -> pd.DataFrame:
    if not (is_weighted := means["variance"].notna()).any():
        raise NotEnoughDataError("No trial has replicated clones, so there is no error variance to weight by.")
    means = means[is_weighted & (means["clone_index"] >= 0)]
    if len(means) - means["number"].nunique() < MIN_COMPARISONS:
        raise NotEnoughDataError("Too few genotyped clones share a trial to be compared within it.")
    return means


def _relationship(kinship: Kinship, clones: np.ndarray) -> Relationship:
    if kinship.has_fewer_predictors:
        return from_factor(kinship.training.centred(clones=clones) / np.sqrt(kinship.training.scale))
    return from_matrix(kinship.block(clones, clones))
