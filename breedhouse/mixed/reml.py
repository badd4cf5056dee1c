"""Fits a model: by REML, or at variances that are given."""

from contextlib import suppress

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.estimable import estimable_part
from breedhouse.mixed.fit import Fit
from breedhouse.mixed.linalg import LARGE
from breedhouse.mixed.model import Model
from breedhouse.mixed.optimiser import TOLERANCE, Likelihood, maximise
from breedhouse.mixed.parameters import Parameters, Variances
from breedhouse.mixed.solvers import ChooseSolver, cheapest_solver
from breedhouse.mixed.solvers.base import SINGULAR, Solver

ROUGH = 1.0
"""A search with this tolerance takes its last step without checking it, and so ends within about a tenth of a standard
error. One with a `LARGE` kernel is always rough, and finds a likelihood ratio to about 0.1 %."""
CEILING = 1e12
"""No variance is so many times the largest square of the records."""
STILL_FALLING = 0.01
"""If the deviance falls faster than this with the log of a residual variance at its floor, it has no minimum."""


def reml(
    model: Model,
    *,
    start: Variances | None = None,
    solver: ChooseSolver = cheapest_solver,
    tolerance: float = TOLERANCE,
    against: float | None = None,
) -> Fit:
    """Estimate the variances (Patterson and Thompson 1971, Biometrika 58:545). Any may come out as exactly 0.

    A term that the records cannot support is left out, and `Fit.left_out` says why. Raises `NotEnoughDataError` where
    nothing can be estimated. The search ends when a step promises to lower the deviance by less than `tolerance`.
    `against` is the deviance of a fuller model, where only the difference from that is wanted.
    """
    model, left_out = estimable_part(model)
    chosen, parameters = solver(model), Parameters(model)
    ceiling = CEILING * np.abs(model.centred).max() ** 2 + (0 if model.known is None else model.known.max())

    def evaluate(rows: np.ndarray, _: np.ndarray) -> Likelihood:
        found = _likelihood(chosen, parameters, rows[0].copy(), ceiling)
        return Likelihood(*(np.array([part]) for part in found))

    first = parameters.start(start or {})
    if is_large := any(term.kernel and term.size > LARGE for term in model.terms):
        tolerance = max(tolerance, ROUGH)

    def enough(deviance: np.ndarray) -> np.ndarray | float:
        return np.maximum(tolerance, (deviance - against) / 100) if is_large and against is not None else tolerance

    optimum = maximise(
        evaluate, first[None], parameters.floor[None], all_variances=parameters.all_variances, tolerance=enough
    )
    best, likelihood = optimum.parameters[0], Likelihood(*(part[0] for part in optimum.likelihood))
    deviance = float(likelihood.deviance)
    if tolerance >= ROUGH and optimum.converged[0]:
        best, deviance = np.maximum(best + optimum.steps[0], parameters.floor), deviance - optimum.promise[0] / 2
    if not np.isfinite(likelihood.deviance):
        raise NotEnoughDataError(SINGULAR)
    at_floor = (parameters.floor > 0) & (best < 2 * parameters.floor)
    is_unbounded = ((likelihood.traces - likelihood.squares)[at_floor] * best[at_floor] > STILL_FALLING).any()
    return Fit(
        chosen,
        parameters.values(best),
        left_out,
        converged=bool(optimum.converged[0] and not is_unbounded),
        is_exact=bool(at_floor.any()),
        sampling_covariance=lambda: _sampling_covariance(parameters, best, likelihood.information),
        deviance=deviance,
        n_parameters=int(np.sum(best > parameters.floor)),
    )


def solve(model: Model, variances: Variances, *, solver: ChooseSolver | None = None) -> Fit:
    """The effects at given variances. A term that has none given is left out."""
    absent = [term.name for term in model.components if term.name not in variances]
    model = model.without(*absent)
    chosen = solver(model) if solver else cheapest_solver(model, n_steps=1)
    left_out = {name: f"No variance is given for `{name}`." for name in absent}
    return Fit(chosen, model.values_of(variances), left_out)


def _likelihood(solver: Solver, parameters: Parameters, point: np.ndarray, ceiling: float) -> Likelihood:
    """With an infinite deviance where rounding would decide it, so that the optimiser steps back."""
    if (values := parameters.values(point)).max(initial=0) <= ceiling:
        with suppress(np.linalg.LinAlgError):
            found = parameters.likelihood(solver, values, point)
            if np.isfinite(found.deviance + found.traces.sum() + found.information.sum()):
                return found
    return Likelihood(np.array(np.inf), np.zeros(len(point)), np.zeros(len(point)), np.eye(len(point)))


def _sampling_covariance(parameters: Parameters, best: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Of the values: twice the inverse information of the parameters that are off their bounds, by the delta method."""
    free = best > 2 * parameters.floor
    unit = np.sqrt(np.abs(information.diagonal()[free])) + 1e-150
    jacobian = parameters.jacobian(best)[:, free] / unit
    scaled = information[np.ix_(free, free)] / np.outer(unit, unit)
    return 2 * jacobian @ np.linalg.solve(scaled + 1e-12 * np.eye(len(unit)), jacobian.T)
