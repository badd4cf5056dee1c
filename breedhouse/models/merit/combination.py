"""Combines what three predictors say of a clone from the *other* clones' records.

The mixed model's value of a clone is what its relatives say, moved towards its own mean. The combination replaces the
first part, so it counts fully for a seedling and hardly at all for a clone with many plots.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.forest import Forest, grow_forest
from breedhouse.models.merit.gaussian import Gaussian, GaussianKernel
from breedhouse.models.merit.targets import Target

PREDICTORS = ("mixed_model", "gaussian_kernel", "random_forest")
MIN_CLONES = 50
"""With fewer that have DNA and records, the mixed model stands alone."""
WEIGHT_SD = 0.15
"""How far a weight is expected to lie from an equal share."""

KernelVariances = tuple[float, float]


@dataclass(frozen=True)
class Combination:
    """Of adjusted means: `constant` + `weights`·(the three predictions)."""

    weights: np.ndarray
    constant: float
    gaussian: Gaussian
    forest: Forest
    """Its markers are rows of the population's."""
    changes: np.ndarray
    """Per clone of the population, the combination less the mixed model's part."""
    pev: np.ndarray
    """Per clone with records of any trait, the mixed model's from the other clones' records."""


def estimate_kernel_variances(single: Equations) -> KernelVariances | None:
    """Of the Gaussian kernel. None if the mixed model stands alone."""
    if not len(trained := _trained(single)):
        return None
    return _gaussian_kernel(single, trained).estimate_variances(errors_are_known=single.means.records.is_replicated)


def combine(
    single: Equations,
    kernel_variances: KernelVariances,
    wanted: np.ndarray,
    has_records: np.ndarray,
    has_duplicate: np.ndarray,
) -> Combination | None:
    """From one trait's equations, for the `wanted` clones that have DNA. The flags are per clone of the population."""
    population = single.population
    if population.markers is None or not len(trained := _trained(single)):
        return None
    y, errors = single.adjusted_means[trained], single.means.error[trained]
    changes, pev = np.zeros((2, population.size))
    mixed, pev[trained] = (part[population.has_dna[single.related]] for part in single.leave_one_out())
    gaussian, of_gaussian = _gaussian_kernel(single, trained).fit(kernel_variances)
    precisions = 1 / (errors + pev[trained].mean())
    codes = population.markers.for_forest
    forest, of_forest = grow_forest(codes, population.marker_columns(trained), y, precisions)
    predictions = np.column_stack([mixed, of_gaussian, of_forest])

    is_fair = ~has_duplicate[trained]  # A duplicate is predicted by its twin, as no new clone will be.
    weights = stacking_weights(predictions[is_fair], y[is_fair], precisions[is_fair])
    constant = float((1 - weights.sum()) * y.mean())
    changes[trained] = constant + predictions @ weights - mixed
    if len(others := np.setdiff1d(wanted[population.has_dna[wanted]], trained)):
        target = Target(single, is_breeding=False)
        mixed = target.values(others) + target.level
        of_forest = forest.predict(codes.wrapped, population.marker_columns(others))
        predictions = np.column_stack([mixed, gaussian.predict(population.additive, others), of_forest])
        changes[others] = constant + predictions @ weights - mixed
        if len(recorded := others[has_records[others]]):
            pev[recorded] = target.errors(recorded)[0]
    return Combination(weights, constant, gaussian, forest.at_markers(codes), changes, pev)


def stacking_weights(predictions: np.ndarray, y: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Weights of at least 0 (Breiman 1996, Machine Learning 24:49), with a prior at equal shares.

    Their sum is free. A mean of predictors that each see a part of the signal varies too little, and a forest that sees
    none varies too much.
    """
    n_predictors = predictions.shape[1]
    equal = np.full(n_predictors, 1 / n_predictors)
    if len(y) < 2:
        return equal
    table = np.column_stack([predictions, y])
    table = (table - np.average(table, axis=0, weights=precisions)) * np.sqrt(precisions)[:, None]
    table /= (table[:, -1] - table[:, :-1] @ equal).std() or 1.0
    rows = np.vstack([table, np.column_stack([np.eye(n_predictors), equal]) / WEIGHT_SD])
    weights = nnls(rows[:, :-1], rows[:, -1])[0]
    return weights if weights.any() else equal


def _trained(single: Equations) -> np.ndarray:
    """The clones with DNA and records; none if they are too few or do not differ."""
    clones = single.related[single.population.has_dna[single.related]]
    return clones if len(clones) >= MIN_CLONES and single.variances.total else clones[:0]


def _gaussian_kernel(single: Equations, clones: np.ndarray) -> GaussianKernel:
    return GaussianKernel(single.population.additive, clones, single.adjusted_means[clones], single.means.error[clones])
