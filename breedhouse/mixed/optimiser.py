"""Average-information REML with bounds (Gilmour, Thompson and Cullis 1995, Biometrics 51:1440).

The deviance is −2 × the restricted log-likelihood:

    (n − p)·log 2π + log|V| + log|X′V⁻¹X| + y′Py

Its slope by a parameter is tr(P·∂V) − y′P·∂V·Py. For its curvature the method takes y′P·∂V·P·∂V·Py, the average of
the observed and the expected information, which needs no further trace. Each step is Newton's, held within the bounds
and halved until the deviance falls.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from breedhouse.mixed.newton import bounded_steps

MAX_EVALUATIONS = 300
TOLERANCE = 1e-8
"""The search ends when a step promises to lower the deviance by less than this."""
CONVERGED_WITHIN = 1e-3
"""A search that can go no further has converged if no more than this is promised: the rest is rounding error."""
NEAR = 1
N_SECANTS = 4
"""So many of the last steps that gained less than `NEAR` correct the curvature."""
MAX_LEAP = 1.5
"""Beyond the plain step, in the logarithm of a variance."""


class Likelihood(NamedTuple):
    """At one point, or with a leading axis for several. Where V is not positive definite the deviance is infinite."""

    deviance: np.ndarray
    traces: np.ndarray
    """tr(P·∂V), per parameter."""
    squares: np.ndarray
    """y′P·∂V·Py, per parameter."""
    information: np.ndarray
    """y′P·∂V·P·∂V·Py, per pair of parameters."""


class Optimum(NamedTuple):
    parameters: np.ndarray
    likelihood: Likelihood
    converged: np.ndarray
    steps: np.ndarray
    """Those that would have come next."""
    promise: np.ndarray
    """Twice the fall in the deviance that they are expected to bring."""


Evaluate = Callable[[np.ndarray, np.ndarray], Likelihood]
"""From a row of parameters for each of some problems, and the numbers of those problems."""


def maximise(
    evaluate: Evaluate,
    start: np.ndarray,
    floor: np.ndarray,
    *,
    all_variances: bool = True,
    tolerance: Callable[[np.ndarray], np.ndarray | float] = lambda deviance: TOLERANCE,
) -> Optimum:
    """The points of least deviance at or above `floor`. Each row of `start` is a problem of its own.

    Unless the parameters are `all_variances`, there is one problem.
    """
    parameters = np.maximum(start, floor)
    best = evaluate(parameters, np.arange(len(start)))
    length = np.ones(len(start))
    secants: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=N_SECANTS)
    before: tuple[np.ndarray, np.ndarray] | None = None
    for number in range(MAX_EVALUATIONS + 1):
        curvature = _corrected(best.information[0], secants)[None] if secants else best.information
        plain, promise = bounded_steps(*best[1:3], curvature, parameters - floor, all_variances=all_variances)
        # A variance with a positive floor nears it gradually: the likelihood is steep and ill-conditioned there.
        lowest = np.where(floor > 0, np.maximum(floor, parameters / 20), floor)
        leap = plain[0] if before is None else _leap(*before, parameters[0], plain[0], floor[0], best.information[0])
        of_leap = (best.squares[0] - best.traces[0]) @ leap
        has_leapt = before is not None and of_leap > 0
        steps, promise = (leap[None], np.maximum(promise, of_leap)) if has_leapt else (plain, promise)
        steps = np.maximum(length[:, None] * steps, lowest - parameters)
        is_active = (promise > tolerance(best.deviance)) & (length * promise > TOLERANCE) & (length > 1e-6)
        if not len(active := np.flatnonzero(is_active)) or number == MAX_EVALUATIONS:
            break
        proposed = np.maximum(parameters + steps, floor)[active]
        found = evaluate(proposed, active)
        is_better = found.deviance < best.deviance[active]
        length[active] = np.where(is_better, 1, length[active] / (1 if has_leapt else 2))
        before = (parameters[0].copy(), plain[0]) if all_variances and len(start) == 1 and is_better[0] else None
        if not all_variances and is_better[0] and found.deviance[0] > best.deviance[0] - NEAR:
            change = (found.traces - found.squares) - (best.traces - best.squares)
            secants.append((steps[0], change[0]))
        moved = active[is_better]
        parameters[moved] = proposed[is_better]
        for old, new in zip(best, found, strict=True):
            old[moved] = new[is_better]
    is_near = promise < np.maximum(CONVERGED_WITHIN, tolerance(best.deviance))
    return Optimum(parameters, best, is_near & np.isfinite(best.deviance), steps, promise)


def _leap(
    last: np.ndarray,
    last_step: np.ndarray,
    here: np.ndarray,
    step: np.ndarray,
    floor: np.ndarray,
    information: np.ndarray,
) -> np.ndarray:
    """A step to where the last two are heading, in the logarithms of the variances (Anderson 1965, J ACM 12:547).

    Where a model does not fit, each plain step goes only a part of the way. If a variance reaches or leaves its
    floor, there is no such step, and it is 0.
    """
    points = np.array([last, last + last_step, here, here + step])
    is_free = points > floor * (1 + 1e-6)
    if (is_free != is_free[0]).any():
        return np.zeros(len(step))
    logs = np.log(np.where(is_free, points, 1))
    move, change = logs[3] - logs[2], logs[3] - logs[2] - logs[1] + logs[0]
    weighted = here * (information @ (here * change))
    if not (size := weighted @ change) > 0:
        return np.zeros(len(step))
    further = (logs[1] - logs[3]) * (weighted @ move) / size
    return here * np.expm1(move + further / max(1, np.abs(further).max() / MAX_LEAP))


def _corrected(curvature: np.ndarray, secants: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """BFGS updates, from steps and the changes of slope along them.

    Where a model does not fit, as with too few factors, the average information misjudges some directions, and
    the search would zigzag or crawl for hundreds of steps.
    """
    for step, change in secants:
        expected = curvature @ step
        if step @ change > 0.01 * (step @ expected) > 0:
            curvature = curvature + np.outer(change, change) / (step @ change)
            curvature -= np.outer(expected, expected) / (step @ expected)
    return curvature
