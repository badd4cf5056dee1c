"""Exact REML for a genetic, an environment and a residual variance: the likelihood, and the searches for its peak.

The residual variance is profiled out, which leaves the two ratios to it. Newton's method finds them where the peak is
plain. Elsewhere each is found by a one-dimensional search, one inside the other, and each may be exactly 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize_scalar

from breedhouse.prediction.records import Records

GRID = np.array([-18.0, -7, -4, -2, 0, 2, 5, 14])
"""Log ratios. A search starts from the best of these, in case the likelihood has two peaks."""
_NEWTON_STEPS, _NUDGE = 10, 1e-3


@dataclass(frozen=True)
class Estimate:
    genetic_ratio: float
    environment_ratio: float
    var_residual: float
    deviance: float
    converged: bool

    @property
    def h2(self) -> float:
        return self.genetic_ratio / (self.genetic_ratio + self.environment_ratio + 1)


def profiled(log_det: float, equations: np.ndarray, records: Records) -> tuple[float, float]:
    """The deviance and the residual variance, from the equations still to be absorbed, with y last. Overwrites them."""
    root, failed = lapack.dpotrf(equations, lower=1, clean=0, overwrite_a=1)
    if failed:
        return np.inf, 0.0
    freedom = len(records.y) - len(records.means)
    variance = float(root[-1, -1] ** 2 / freedom)
    log_det += 2 * np.log(root.diagonal()[:-1]).sum()
    return float(log_det + freedom * (1 + np.log(2 * np.pi * variance))), variance


def newton(at: Callable[[np.ndarray], Estimate], start: np.ndarray, ceiling: float) -> Estimate | None:
    """From two log ratios, the costlier to change first. None unless it settles on a well-curved peak.

    The deviance there must not be above `ceiling`, the least that is known from elsewhere.
    """
    point = start
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(lambda near: at(near).deviance, point)
        if step is None or np.abs(point + step).max() > GRID[-2] + 3:
            return None
        point = point + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 2 * _NUDGE:
            return found if (found := at(point)).deviance <= ceiling else None
    return None


def _newton_step(function: Callable[[np.ndarray], float], point: np.ndarray) -> np.ndarray | None:
    """By differences over three values of the first coordinate, which is the costly one. None where it is flat."""
    nudges = [(0, 0), (0, 1), (0, -1), (1, 0), (1, 1), (-1, 0)]
    values = np.array([function(point + _NUDGE * np.array(nudge)) for nudge in nudges])
    if not np.isfinite(values).all():
        return None
    up, down, right, both, left = values[1:] - values[0]
    curvature = np.array([[right + left, both - right - up], [both - right - up, up + down]]) / _NUDGE**2
    if np.linalg.eigvalsh(curvature)[0] < 0.1:
        return None
    return -np.linalg.solve(curvature, np.array([right - left, up - down]) / (2 * _NUDGE))


def best_along(at: Callable[[float], Estimate], *, tolerance: float = 1e-5) -> Estimate:
    """The estimate with the least deviance over one ratio ≥ 0. It has converged if that is a true minimum."""
    at = cache(at)
    ratio, converged = _minimise_ratio(lambda value: at(value).deviance, tolerance)
    return replace(at(ratio), converged=converged and at(ratio).converged)


def _minimise_ratio(deviance: Callable[[float], float], tolerance: float) -> tuple[float, bool]:
    ratios = [0.0, *map(float, np.exp(GRID[1:]))]
    values = np.array([deviance(ratio) for ratio in ratios])
    best = int(np.argmin(values))
    if not np.isfinite(values[best]):
        return 0.0, False
    if best == len(GRID) - 1 and (slope := deviance(ratios[-1] / 2) - values[best]) >= 0:
        return ratios[-1], bool(slope < 0.01)  # Flat: the residual variance is 0. Still falling: there is no maximum.
    if best == 0 and deviance(1e-7) >= values[0]:
        return 0.0, True
    bounds = GRID[max(best - 1, 0)], GRID[min(best + 1, len(GRID) - 1)]
    with np.errstate(invalid="ignore"):
        found = minimize_scalar(lambda t: deviance(float(np.exp(t))), bounds=bounds, options={"xatol": tolerance})
    if found.fun > values[best] - 1e-9 * (best == 0):
        return ratios[best], True
    return float(np.exp(found.x)), bool(found.success)
