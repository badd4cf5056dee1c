"""Stage one for one trait in one trial: outliers, variances, heritability and adjusted means.

    y = clone + b·covariate + rep + block + row + column + surface + e

The design terms and the surface are random. With clones random, the model gives the outliers, the choice of the surface
and the heritability. With clones fixed, it gives the adjusted means and their weights (Smith, Cullis and Gilmour 2001).
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Term, reml, solve
from breedhouse.mixed.model import renumbered
from breedhouse.mixed.optimiser import TOLERANCE
from breedhouse.mixed.solvers.equations import precision_of_fixed
from breedhouse.trials.analysis import surface
from breedhouse.trials.analysis.coordinates import read_field
from breedhouse.trials.analysis.design import FACTORS, Design, detect_design, rep_may_be_a_count
from breedhouse.trials.analysis.options import TrialAnalysisOptions

SURFACE_TOLERANCE = 0.02
"""In deviance. The likelihood is flat in a surface's variances, and further steps would not move a mean."""
SURFACE_EVIDENCE = 3.84
"""A surface must lower the deviance by this much, which happens in about 5 % of small fields without a trend. By AIC
alone it is 15 %. Such a surface takes up error, and the trial then gets too much weight."""
MAY_HIDE_A_TREND = 0.15
"""If outliers hold this share of the squared residuals, a surface that was turned down is tried again without them."""


class Plots(NamedTuple):
    """The last axis of each array runs over the plots."""

    y: np.ndarray
    codes: np.ndarray
    """As for `detect_design`."""
    places: np.ndarray
    """The rows and the columns as numbers; NaN where unknown."""
    covariate: np.ndarray
    """NaN where there is none."""
    may_drop: np.ndarray
    """False where a value is never an outlier."""

    def only(self, chosen: np.ndarray) -> "Plots":
        return Plots(*(values[..., chosen] for values in self))

    def on_their_own(self) -> "Plots":
        """With codes that do not depend on the other trials."""
        return self._replace(codes=np.array([np.where(row < 0, -1, renumbered(row)) for row in self.codes], np.int32))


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
    """The residual variance behind those."""
    components: dict[str, float] = field(default_factory=dict)
    """The variances with clones random, by term."""
    h2: float = np.nan
    blups: np.ndarray | None = None
    """Of the clones in that fit."""
    terms: tuple[str, ...] = ()
    """The design terms that the means are adjusted for."""
    is_spatial: bool = False
    covariate_slope: float = np.nan
    problem: str | None = None
    """Why it has no variances of its own."""
    doubt: str | None = None
    """What was not believed of its rows and columns."""
    unsound: tuple[int, ...] = ()
    """The plots whose own coordinates were not believed."""

    @property
    def is_copied(self) -> bool:
        return self.problem == _EXACT


def fit_trial(plots: Plots, options: TrialAnalysisOptions) -> TrialFit:
    """`plots` must be `on_their_own`."""
    if rep_may_be_a_count(plots.codes):
        plots = _with_likelier_blocks(plots, options.min_residual_df)
    believed = read_field(plots.codes, plots.places)
    places = believed.places if options.spatial else np.full_like(plots.places, np.nan)
    plots = plots._replace(codes=np.vstack([plots.codes[:3], believed.lines]), places=places)
    try:
        fit = _fit(plots, options.outlier_limit, options.min_residual_df)
    except _NoErrorEstimate as reason:
        fit = _without_error_variance(plots, *reason.args)
    return replace(fit, doubt=believed.doubt, unsound=tuple(np.flatnonzero(believed.is_unsound).tolist()))


def digest_of_trial(plots: Plots, options: TrialAnalysisOptions) -> str:
    """Of all that `fit_trial` depends on."""
    digest = hashlib.sha256(repr((options.spatial, options.outlier_limit, options.min_residual_df)).encode())
    for values in plots:
        digest.update(values.tobytes())
    return digest.hexdigest()[:32]


def _with_likelier_blocks(plots: Plots, min_residual_df: int) -> Plots:
    """Without `rep`, unless blocks within replicates fit better than the blocks alone."""
    without = plots._replace(codes=np.where(np.array(FACTORS)[:, None] == "rep", -1, plots.codes))
    try:
        alone, nested = (_fit_random_clones(own, min_residual_df)[1] for own in (without, plots))
    except _NoErrorEstimate:
        return without if np.mean(np.bincount(plots.codes[0]) == 1) > 0.5 else plots
    return plots if nested.aic < alone.aic - 1e-4 else without  # If `rep` has no variance, the two are equal.


def _fit(plots: Plots, outlier_limit: float, min_residual_df: int) -> TrialFit:
    design, first = _fit_random_clones(plots, min_residual_df)
    first = _with_surface(plots, first) or first
    scaled = first.residuals / np.sqrt(first.variances["residual"])
    field_effects = sum((first.fitted(term.name) for term in _field_terms(first)), np.zeros(len(plots.y)))
    kept, final = (np.abs(scaled) <= outlier_limit) | ~plots.may_drop, first
    if not kept.all():
        try:
            design, final = _fit_random_clones(plots.only(kept), min_residual_df, first.variances)
        except _NoErrorEstimate:  # Nothing varies but the outliers, as with a rare disease: they are the signal.
            kept = np.ones(len(kept), bool)
        else:
            if _has_surface(first) or np.sum(scaled[~kept] ** 2) > MAY_HIDE_A_TREND * np.sum(scaled**2):
                final = _with_surface(plots.only(kept), final, first) or final
    # The repeated plots alone can estimate the variances of a few design terms. More need the entries' plots too.
    fixed = _fit_fixed_clones(design, final, estimate_again=not (_has_surface(final) or design.for_entries))
    n_clones = fixed.model.fixed_term.size
    return TrialFit(
        design.name,
        kept,
        scaled,
        field_effects,
        means=fixed.fixed_effects[:n_clones],
        variances=1 / precision_of_fixed(fixed.model, fixed.values),
        var_error=fixed.variances["residual"],
        components=final.variances,
        # Cullis's 1 − (mean PEV of a difference) / 2σ²c comes to this (Rodríguez-Álvarez et al. 2018).
        h2=final.effective_dimension("clone") / (n_clones - 1),
        blups=final.blup("clone"),
        terms=tuple(name for name in design.terms if name in final.variances),
        is_spatial=_has_surface(final),
        covariate_slope=fixed.fixed_effects[-1] if fixed.model.covariates else np.nan,
    )


_EXACT = "Its replicates agree exactly, as if they were copied, so it has no error variance of its own."


class _NoErrorEstimate(Exception):
    """The design, and why the trial has no residual variance."""


def _fit_random_clones(
    plots: Plots, min_residual_df: int, start: Mapping[str, float] | None = None
) -> tuple[Design, Fit]:
    y, clone = plots.y, renumbered(plots.codes[0])
    design = detect_design(plots.codes, min_residual_df=min_residual_df)
    if not np.ptp(y) or not clone.any():
        raise _NoErrorEstimate(design, None)
    if design.name == "unreplicated":
        repeats = f"{min_residual_df} plots must repeat a clone, and it has {len(y) - clone.max() - 1}"
        cause = "no clone has two plots" if clone.max() + 1 == len(y) else repeats
        raise _NoErrorEstimate(design, f"It is unreplicated: {cause}.")
    if _are_copies(y, clone):
        raise _NoErrorEstimate(design, _EXACT)
    if start is None:
        shares = {"clone": 0.4, "residual": 0.5} | dict.fromkeys(design.terms, 0.05)
        start = {name: share * float(y.var()) for name, share in shares.items()}
    fit = _reml_with_error(_random_model(plots, design), start)
    if fit is None and design.for_entries:
        design = design.for_checks()
        fit = _reml_with_error(_random_model(plots, design), start)
    if fit is None:
        raise _NoErrorEstimate(design, _EXACT)
    return design, fit


def _random_model(plots: Plots, design: Design) -> Model:
    """A plot that lacks the covariate is taken to have the trial's mean of it, and so is not adjusted.

    A covariate that never differs between the plots of a clone cannot be told from the clones, and is left out.
    """
    clone, has_covariate = renumbered(plots.codes[0]), ~np.isnan(plots.covariate)
    terms = [Term(name, levels) for name, levels in {"clone": clone, **design.terms}.items()]
    covariates = {}
    if has_covariate.any() and not _are_copies(plots.covariate[has_covariate], clone[has_covariate]):
        covariates["covariate"] = np.nan_to_num(plots.covariate - np.nanmean(plots.covariate))
    return Model(plots.y, terms=terms, covariates=covariates)


def _with_surface(plots: Plots, plain: Fit, earlier: Fit | None = None) -> Fit | None:
    """The fit with a surface, if the coordinates allow one, it is significant, and AIC prefers it."""
    if len(plots.y) < surface.MIN_PLOTS or np.isnan(plots.places).all():
        return None
    parts = [Term(name, design) for name, design in surface.surface_designs(plots.places).items()]
    start = plain.variances | {part.name: 0.03 * plain.variances["residual"] for part in parts}
    if earlier and _has_surface(earlier):
        start |= earlier.variances
    fit = _reml_with_error(replace(plain.model, terms=[*plain.model.terms, *parts]), start, SURFACE_TOLERANCE)
    is_better = fit and fit.aic < plain.aic and plain.deviance - fit.deviance > SURFACE_EVIDENCE
    return fit if fit and is_better and _has_surface(fit) else None


def _has_surface(fit: Fit) -> bool:
    return any(fit.variances[term.name] > 0 for term in fit.model.terms if term.name not in FACTORS)


def _fit_fixed_clones(design: Design, random: Fit, *, estimate_again: bool) -> Fit:
    clone = random.model.terms[0].effect_of
    model = replace(random.model, fixed=clone, terms=_field_terms(random))
    if not estimate_again:
        return solve(model, {name: variance for name, variance in random.variances.items() if variance > 0})
    if fit := _reml_with_error(model, random.variances):
        return fit
    raise _NoErrorEstimate(design, _EXACT)


def _reml_with_error(model: Model, start: Mapping[str, float], tolerance: float = TOLERANCE) -> Fit | None:
    """The REML fit, if it has a residual variance above 0."""
    try:
        fit = reml(model, start=start, tolerance=tolerance)
    except NotEnoughDataError:
        return None
    return fit if fit.converged and not fit.is_exact and "clone" not in fit.left_out else None


def _field_terms(fit: Fit) -> list[Term]:
    return [term for term in fit.model.terms if term.name != "clone"]


def _are_copies(y: np.ndarray, clone: np.ndarray) -> bool:
    one_each = np.empty(clone.max() + 1)
    one_each[clone] = y
    return bool((y == one_each[clone]).all())


def _without_error_variance(plots: Plots, design: Design, problem: str | None) -> TrialFit:
    """Plain means, unless a few checks link all blocks. A trial that compares nothing gets no variances."""
    counts, unknown = np.bincount(plots.codes[0]), np.full(len(plots.y), np.nan)
    means = np.bincount(plots.codes[0], plots.y) / counts
    plain = TrialFit(design.name, np.ones(len(plots.y), bool), unknown, unknown, means, 1 / counts, problem=problem)
    if problem is None:
        cause = "It has only one clone" if len(counts) == 1 else "Every plot has the same value"
        problem = f"{cause}, so it compares nothing and gets no weight."
        return replace(plain, variances=np.full(len(counts), np.nan), problem=problem)
    if problem == _EXACT:
        return replace(plain, variances=np.ones(len(counts)))
    if not design.terms or not (random := _reml_with_error(_random_model(plots, design), {})):
        return plain
    fixed = _fit_fixed_clones(design, random, estimate_again=False)
    return replace(
        plain,
        means=fixed.fixed_effects[: len(counts)],
        variances=1 / (precision_of_fixed(fixed.model, fixed.values) * fixed.variances["residual"]),
        terms=tuple(design.terms),
        covariate_slope=fixed.fixed_effects[-1] if fixed.model.covariates else np.nan,
    )
