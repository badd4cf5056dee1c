"""Stage one for one trait in one trial: outliers, variances, heritability and adjusted means.

    y = clone + rep + block + row + column + e

The design terms are random. With clones random, the model gives the outliers and the heritability. With clones fixed,
it gives the adjusted means and their weights (Smith, Cullis and Gilmour 2001).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Term, reml
from breedhouse.mixed.model import renumbered
from breedhouse.mixed.solvers.equations import precision_of_fixed
from breedhouse.trials.analysis.design import FACTORS, detect_design
from breedhouse.trials.analysis.options import TrialAnalysisOptions

REMEMBERED = 8192


@dataclass(frozen=True)
class TrialFit:
    design: str
    kept: np.ndarray
    """Per plot, false for an outlier."""
    scaled_residuals: np.ndarray
    field_effects: np.ndarray
    """Per plot. Both are from the fit that looked for outliers, and NaN where there was none."""
    means: np.ndarray
    """Per clone that has a kept plot, in the order of their codes."""
    variances: np.ndarray
    """Of those means. Without `var_error`, in units of the residual variance that the trial borrows."""
    var_error: float = np.nan
    """The residual variance with clones fixed."""
    components: dict[str, float] = field(default_factory=dict)
    """The variances with clones random, by term."""
    h2: float = np.nan
    problem: str | None = None


def fit_trial(y: np.ndarray, codes: np.ndarray, options: TrialAnalysisOptions) -> TrialFit:
    """`codes` is as for `detect_design`. Training sets, refits and folds share many trials, so fits are remembered."""
    plain = np.array([np.where(row < 0, -1, renumbered(row)) for row in codes], np.int32)
    return _fit(y.astype(float).tobytes(), plain.tobytes(), options.outlier_limit, options.min_residual_df)


def forget_fits() -> None:
    _fit.cache_clear()


@lru_cache(REMEMBERED)
def _fit(values: bytes, factors: bytes, outlier_limit: float, min_residual_df: int) -> TrialFit:
    y, codes = np.frombuffer(values), np.frombuffer(factors, np.int32).reshape(len(FACTORS), -1)
    try:
        design, first = _fit_random_clones(y, codes, min_residual_df)
    except _NoErrorEstimate as reason:
        return _unadjusted(y, codes, reason)
    scaled = first.residuals / np.sqrt(first.variances["residual"])
    field_effects = sum((first.fitted(term.name) for term in _design_terms(first)), np.zeros(len(y)))
    kept, final = np.abs(scaled) <= outlier_limit, first
    if not kept.all():
        try:
            design, final = _fit_random_clones(y[kept], codes[:, kept], min_residual_df, first.variances)
        except _NoErrorEstimate:  # Nothing varies but the outliers, as with a rare disease: they are the signal.
            kept = np.ones(len(y), bool)
    try:
        fixed = _with_error(design, Model(y[kept], renumbered(codes[0, kept]), _design_terms(final)), final.variances)
    except _NoErrorEstimate as reason:
        return _unadjusted(y, codes, reason)
    means = fixed.fixed_effects
    return TrialFit(
        design,
        kept,
        scaled,
        field_effects,
        means,
        variances=1 / precision_of_fixed(fixed.model, fixed.values),
        var_error=fixed.variances["residual"],
        components=final.variances,
        # Cullis's 1 − (mean PEV of a difference) / 2σ²c comes to this (Rodríguez-Álvarez et al. 2018).
        h2=final.effective_dimension("clone") / (len(means) - 1),
    )


_EXACT = "Its replicates agree exactly, as if they were copied, so it has no error variance of its own."


class _NoErrorEstimate(Exception):
    """The design's name, and why the trial has no residual variance."""


def _fit_random_clones(
    y: np.ndarray, codes: np.ndarray, min_residual_df: int, start: Mapping[str, float] | None = None
) -> tuple[str, Fit]:
    """The design's name, and the fit."""
    clone = renumbered(codes[0])
    design = detect_design(codes, min_residual_df=min_residual_df)
    if not np.ptp(y) or not clone.any():
        raise _NoErrorEstimate(design.name, None)
    if design.name == "unreplicated":
        repeats = f"{min_residual_df} plots must repeat a clone, and it has {len(y) - clone.max() - 1}"
        cause = "no clone has two plots" if clone.max() + 1 == len(y) else repeats
        raise _NoErrorEstimate(design.name, f"It is unreplicated: {cause}.")
    if _are_copies(y, clone):
        raise _NoErrorEstimate(design.name, _EXACT)
    if start is None:
        shares = {"clone": 0.4, "residual": 0.5} | dict.fromkeys(design.terms, 0.05)
        start = {name: share * float(y.var()) for name, share in shares.items()}
    terms = [Term(name, levels) for name, levels in {"clone": clone, **design.terms}.items()]
    return design.name, _with_error(design.name, Model(y, terms=terms), start)


def _with_error(design: str, model: Model, start: Mapping[str, float]) -> Fit:
    """The REML fit, if it has a residual variance above 0."""
    try:
        fit = reml(model, start=start)
    except NotEnoughDataError as reason:
        raise _NoErrorEstimate(design, _EXACT) from reason
    if fit.is_exact or not fit.converged:
        raise _NoErrorEstimate(design, _EXACT)
    return fit


def _design_terms(fit: Fit) -> list[Term]:
    return [term for term in fit.model.terms if term.name != "clone"]


def _are_copies(y: np.ndarray, clone: np.ndarray) -> bool:
    one_each = np.empty(clone.max() + 1)
    one_each[clone] = y
    return bool((y == one_each[clone]).all())


def _unadjusted(y: np.ndarray, codes: np.ndarray, reason: _NoErrorEstimate) -> TrialFit:
    """Plain means. A trial that compares nothing gets no variances, and so no weight."""
    (design, problem), counts, unknown = reason.args, np.bincount(codes[0]), np.full(len(y), np.nan)
    variances = np.ones(len(counts)) if problem == _EXACT else 1 / counts
    if problem is None:
        cause = "It has only one clone" if len(counts) == 1 else "Every plot has the same value"
        problem, variances = f"{cause}, so it compares nothing and gets no weight.", np.full(len(counts), np.nan)
    means = np.bincount(codes[0], y) / counts
    return TrialFit(design, np.ones(len(y), bool), unknown, unknown, means, variances, problem=problem)
