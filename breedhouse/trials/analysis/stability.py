"""Genotype × environment interaction from adjusted means, for clones with or without genotypes."""

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Residual, Term, reml

MIN_REPEATS = 10


def main_effects(means: pd.DataFrame) -> Fit:
    """mean = trial + clone + clone × trial + e, with the trials fixed in the order of their numbers."""
    clone, trial = (means[name].factorize(sort=True)[0] for name in ("clone", "number"))
    y, known = means["mean"].to_numpy(), means["variance"].to_numpy()
    return reml(Model(y, trial, [Term("clone", clone)], known, residual=Residual("interaction")))


def interaction_and_stability(means: pd.DataFrame, *, min_trials: int = 4) -> tuple[dict[str, float], pd.DataFrame]:
    """The variances of mean = trial + clone + clone × trial + e, and a row per clone that grew in `min_trials`.

    `slope` is Finlay and Wilkinson's. `instability` is Wricke's ecovalence with each trial weighted by its precision,
    per degree of freedom, so that an ordinary clone has about 1.
    """
    means = means.dropna(subset="variance")
    (clone, names), (trial, trials) = means["clone"].factorize(sort=True), means["number"].factorize(sort=True)
    if len(means) - len(names) - len(trials) + 1 < MIN_REPEATS:
        raise NotEnoughDataError("Too few clones grew in several weighted trials to estimate clone × trial variance.")
    y, known = means["mean"].to_numpy(), means["variance"].to_numpy()
    fit = main_effects(means)
    if fit.left_out:
        raise NotEnoughDataError(" ".join(fit.left_out.values()))
    if not fit.converged:
        raise NotEnoughDataError("REML found no maximum for the clone × trial variance.")
    of_clones, interaction = fit.variances["clone"], fit.variances["interaction"]
    weights, counts = 1 / (interaction + known), np.bincount(clone)

    def within_clones(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(clone, weights * values) / np.bincount(clone, weights))[clone]

    field, left = within_clones(fit.fixed_effects[trial]), within_clones(y - fit.fixed_effects[trial])
    leverage = np.bincount(clone, weights * field**2)
    leverage[leverage < 1e-9] = np.nan
    clones = {
        "clone": names,
        "n_trials": counts,
        "effect": fit.blup("clone"),
        "slope": 1 + np.bincount(clone, weights * field * left) / leverage,
        "slope_se": 1 / np.sqrt(leverage),
        "instability": np.bincount(clone, weights * left**2) / np.maximum(counts - 1, 1),
    }
    variances = {
        "n_trials": len(trials),
        "n_clones": len(names),
        "var_clone": of_clones,
        "var_interaction": interaction,
        "var_error": float(known.mean()),
        "genetic_correlation": of_clones / (of_clones + interaction) if of_clones + interaction else np.nan,
    }
    return variances, pd.DataFrame(clones)[counts >= min_trials]
