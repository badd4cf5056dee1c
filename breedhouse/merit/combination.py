"""Combines what three predictors say of a clone from the *other* clones' records.

The mixed model's value of a clone is what its relatives say, moved towards its own mean. The combination replaces the
first part, so it counts fully for a seedling and hardly at all for a clone with many plots.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from breedhouse.merit.equations import Equations
from breedhouse.merit.forest import forest_predictions
from breedhouse.merit.gaussian import GaussianKernel

PREDICTORS = ("mixed_model", "gaussian_kernel", "random_forest")
MIN_CLONES = 50
"""With fewer that have DNA and records, the mixed model stands alone."""
WEIGHT_SD = 0.15
"""How far a weight is expected to lie from an equal share."""


@dataclass(frozen=True)
class Combination:
    weights: np.ndarray
    kernel_variances: tuple[float, float]
    changes: np.ndarray
    """Per clone of the population, the combination less the mixed model's part."""
    pev: np.ndarray
    """The mixed model's, from the other clones' records."""


def combine(
    single: Equations, wanted: np.ndarray, has_duplicate: np.ndarray, kernel_variances: tuple[float, float] | None
) -> Combination | None:
    """From one trait's equations, for the `wanted` clones that have DNA."""
    population = single.population
    is_typed = population.has_dna[single.related]
    trained = single.related[is_typed]
    if population.markers is None or len(trained) < MIN_CLONES or not single.variances.total:
        return None
    clones = np.union1d(trained, wanted[population.has_dna[wanted]])
    is_trained = np.isin(clones, trained)
    mixed, pev = np.zeros((2, len(clones)))
    mixed[is_trained], pev[is_trained] = (part[is_typed] for part in single.left_out_one_by_one())
    if not is_trained.all():
        found = single.predict(clones[~is_trained], is_breeding=False)
        mixed[~is_trained] = found.value + single.level()
        pev[~is_trained] = found.pev

    y, errors = single.adjusted_means[trained], single.means.error[trained]
    gaussian = GaussianKernel(population.additive, trained, y, errors)
    records = single.means.records
    errors_are_known = records.has_repeated_clones or bool(records.known.any())
    kernel_variances = kernel_variances or gaussian.estimate_variances(errors_are_known=errors_are_known)
    precisions = 1 / (errors + pev[is_trained].mean())
    columns = population.marker_columns
    forest = forest_predictions(population.markers.for_forest, columns(trained), y, precisions, columns(clones))
    predictions = np.column_stack([mixed, gaussian.predict(kernel_variances, clones), forest])

    is_fair = ~has_duplicate[trained]  # A duplicate is foretold by its twin, as no new clone will be.
    weights = stacking_weights(predictions[is_trained][is_fair], y[is_fair], precisions[is_fair])
    changes, pevs = np.zeros((2, population.size))
    changes[clones] = predictions @ weights - mixed
    pevs[clones] = pev
    return Combination(weights, kernel_variances, changes, pevs)


def stacking_weights(predictions: np.ndarray, y: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Weights of at least 0 that sum to 1 (Breiman 1996, Machine Learning 24:49), with a prior at equal shares."""
    n_predictors = predictions.shape[1]
    equal = np.full(n_predictors, 1 / n_predictors)
    if len(y) < 2:
        return equal
    misses = predictions - y[:, None]
    misses = (misses - np.average(misses, axis=0, weights=precisions)) * np.sqrt(precisions)[:, None]
    misses /= (misses @ equal).std() or 1.0
    summing = 1e3 * np.sqrt(len(y))
    rows = np.vstack([misses, np.eye(n_predictors) / WEIGHT_SD, np.full(n_predictors, summing)])
    weights = nnls(rows, np.concatenate([np.zeros(len(y)), equal / WEIGHT_SD, [summing]]))[0]
    return weights / weights.sum()
