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

MAX_EVALUATIONS = 300
TOLERANCE = 1e-8
"""The search ends when a step promises to lower the deviance by less than this."""
CONVERGED_WITHIN = 1e-3
"""A search that can go no further has converged if no more than this is promised: the rest is rounding error."""
NEAR = 1
N_SECANTS = 4
"""So many of the last steps that gained less than `NEAR` correct the curvature."""
PLAIN_STEPS = 4
"""Variances alone are as a rule found in so many steps, which go uncorrected."""
SHORT = 0.2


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
    from breedhouse.mixed.optimiser_kernel import bounded_steps  # Late: it loads the compiler.

    parameters = np.maximum(start, floor)
    best = evaluate(parameters, np.arange(len(start)))
    steps, promise = bounded_steps(*best[1:], parameters - floor, all_variances)
    length = np.ones(len(start))
    secants: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=N_SECANTS)
    for number in range(MAX_EVALUATIONS):
        active = np.flatnonzero((promise > tolerance(best.deviance)) & (length * promise > TOLERANCE) & (length > 1e-6))
        if not len(active):
            break
        here, bound = parameters[active], floor[active]
        # A variance with a positive floor nears it gradually: the likelihood is steep and ill-conditioned there.
        lowest = np.where(bound > 0, np.maximum(bound, here / 20), bound)
        proposed = np.maximum(here + length[active, None] * steps[active], lowest)
        found = evaluate(proposed, active)
        is_better = found.deviance < best.deviance[active]
        length[active] = np.where(is_better, 1, length[active] / 2)
        moved = active[is_better]
        is_corrected = not all_variances or (len(start) == 1 and number >= PLAIN_STEPS and _is_short(here, proposed))
        if is_corrected and is_better[0] and found.deviance[0] > best.deviance[0] - NEAR:
            change = (found.traces - found.squares) - (best.traces - best.squares)
            secants.append(((proposed - here)[0], change[0]))
        elif all_variances:
            secants.clear()  # A step that is long, fails or gains much shows that the search is not crawling.
        parameters[moved] = proposed[is_better]
        for old, new in zip(best, found, strict=True):
            old[moved] = new[is_better]
        curvature = _corrected(best.information[0], secants)[None] if secants else best.information
        steps, promise = bounded_steps(best.traces, best.squares, curvature, parameters - floor, all_variances)
    is_near = promise < np.maximum(CONVERGED_WITHIN, tolerance(best.deviance))
    return Optimum(parameters, best, is_near & np.isfinite(best.deviance))


def _is_short(variances: np.ndarray, proposed: np.ndarray) -> bool:
    """Over a longer step the curvature changes too much to be measured by it."""
    return bool((np.abs(proposed - variances) <= SHORT * variances).all())


def _corrected(curvature: np.ndarray, secants: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """BFGS updates, from steps and the changes of slope along them.

    Where a model does not fit, as with too few factors or too few markers, the average information misjudges some
    directions, and the search would zigzag or crawl for hundreds of steps.
    """
    for step, change in secants:
        expected = curvature @ step
        if step @ change > 0.01 * (step @ expected) > 0:
            curvature = curvature + np.outer(change, change) / (step @ change)
            curvature -= np.outer(expected, expected) / (step @ expected)
    return curvature
