"""Stage one: every trial of one trait, each analysed on its own."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.parallel import one_blas_thread
from breedhouse.trials.analysis.design import FACTORS, TERMS
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.trial import TrialFit, fit_trial

TRIAL = ["institute", "season", "trial", "location"]
"""One name at two locations is two trials."""


@dataclass(frozen=True)
class TrialAnalysis:
    trials: pd.DataFrame
    """Design, variances and heritability. A trial's number is its place here."""
    means: pd.DataFrame
    """Per trial and clone: the adjusted mean, its variance and its weight."""
    plots: pd.DataFrame
    """The plots, with field effects, scaled residuals and which are outliers."""


def analyse_trials(plots: pd.DataFrame, options: TrialAnalysisOptions | None = None) -> TrialAnalysis:
    """`plots` has one trait's `clone` and `value`, and any of the columns in `TRIAL`, rep, block, row and col."""
    stage = StageOne(plots, options or TrialAnalysisOptions())
    rows = [_summary(stage.plots.iloc[at], fit) for at, fit in zip(stage.members, stage.fits, strict=True)]
    trials = stage.trials.join(pd.DataFrame(rows)).assign(var_error=stage.var_error)
    trials["message"] = [_message(fit, error) for fit, error in zip(stage.fits, stage.var_error, strict=True)]
    back = np.argsort(np.concatenate(stage.members))
    described = stage.plots.assign(
        field_effect=np.concatenate([fit.field_effects for fit in stage.fits])[back],
        scaled_residual=np.concatenate([fit.scaled_residuals for fit in stage.fits])[back],
        is_outlier=~np.concatenate([fit.kept for fit in stage.fits])[back],
    )
    means = stage.means().join(stage.trials, on="number").assign(weight=lambda rows: 1 / rows["variance"])
    return TrialAnalysis(trials, means, described)


class StageOne:
    """The fits alone, which is all that a validation fold needs."""

    def __init__(self, plots: pd.DataFrame, options: TrialAnalysisOptions) -> None:
        plots = (plots.dropna(subset="value") if plots["value"].hasnans else plots).reset_index(drop=True)
        self.plots = plots.assign(**{name: plots[name].fillna("") if name in plots else "" for name in TRIAL})
        number = self.plots.groupby(TRIAL).ngroup().to_numpy()
        self.members = np.split(np.argsort(number, kind="stable"), np.cumsum(np.bincount(number))[:-1])
        self.trials = self.plots[TRIAL].iloc[[at[0] for at in self.members]].reset_index(drop=True)
        blank = np.full(len(plots), -1)
        self._codes = np.array([plots[name].factorize(sort=True)[0] if name in plots else blank for name in FACTORS])
        y = plots["value"].to_numpy(float)
        with one_blas_thread():
            self.fits = [fit_trial(y[at], self._codes[:, at], options) for at in self.members]
        self.var_error = self._error_variances()

    def means(self, label: str = "clone") -> pd.DataFrame:
        """`number` is the trial's, and `label` a column of the plots for the clone. `variance` may be NaN."""
        parts = []
        for number, (at, fit) in enumerate(zip(self.members, self.fits, strict=True)):
            _, first, counts = np.unique(self._codes[0, at[fit.kept]], return_index=True, return_counts=True)
            variances = fit.variances * (self.var_error[number] if fit.problem else 1)
            parts.append((np.full(len(first), number), at[fit.kept][first], counts, fit.means, variances))
        numbers, plot, n_plots, mean, variance = map(np.concatenate, zip(*parts, strict=True))
        if not np.isnan(variance).all():  # Weights that differ by more would cost all precision.
            variance = np.maximum(variance, 1e-6 * np.nanmedian(variance))
        clones = self.plots[label].array.take(plot)
        return pd.DataFrame({"number": numbers, label: clones, "n_plots": n_plots, "mean": mean, "variance": variance})

    def _error_variances(self) -> np.ndarray:
        """Each trial's own; else its institute's, pooled by degrees of freedom."""
        own = np.array([fit.var_error for fit in self.fits])
        freedom = np.array([0 if fit.problem else fit.kept.sum() - len(fit.means) for fit in self.fits])
        institute = self.trials["institute"].factorize()[0]
        with np.errstate(invalid="ignore"):
            pooled = np.bincount(institute, np.nan_to_num(own) * freedom) / np.bincount(institute, freedom)
        return np.where(np.isnan(own), pooled[institute], own)


def _summary(plots: pd.DataFrame, fit: TrialFit) -> dict[str, object]:
    y = plots["value"].to_numpy(float)
    mean, variances = y[fit.kept].mean(), fit.components
    clone, residual = variances.get("clone", np.nan), variances.get("residual", np.nan)
    return {
        "design": fit.design,
        "terms": " + ".join(term for term in TERMS if term in variances),
        "n_plots": len(y),
        "n_clones": len(fit.means),
        "n_outliers": int((~fit.kept).sum()),
        "mean": mean,
        **{f"var_{term}": variances.get(term, np.nan) for term in (*FACTORS, "residual")},
        "h2": fit.h2,
        "h2_plot": clone / (clone + residual),
        "cv_residual": 100 * np.sqrt(residual) / mean if mean > 0 else np.nan,
        "values_digest": hashlib.sha256(np.sort(y).astype("<f8").tobytes()).hexdigest()[:16],
    }


def _message(fit: TrialFit, var_error: float) -> str | None:
    if fit.problem is None or np.isnan(fit.variances[0]):
        return fit.problem
    if np.isnan(var_error):
        return f"{fit.problem} No other trial of its institute has an error variance to lend, so it gets no weight."
    return f"{fit.problem} Its plain means take the pooled error variance of its institute's other trials."
