"""Stage one: every trial of one trait, each analysed on its own."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.parallel import Mapper, light
from breedhouse.trials.analysis.coordinates import positions
from breedhouse.trials.analysis.design import FACTORS, rep_may_be_a_count
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.spread import trial_spreads
from breedhouse.trials.analysis.trait_rules import is_score_or_skewed_count
from breedhouse.trials.analysis.trial import Plots, TrialFit, digest_of_trial, fit_trial
from breedhouse.trials.analysis.verdict import verdict
from breedhouse.wording import first_few

TRIAL = ["institute", "season", "trial", "location"]
"""One name at two locations is two trials."""


@dataclass(frozen=True)
class TrialAnalysis:
    trials: pd.DataFrame
    """Design, variances and heritability. A trial's number is its place here."""
    means: pd.DataFrame
    """Per trial and clone: the adjusted mean, its variance and its weight, and the BLUP."""
    plots: pd.DataFrame
    """The plots, with field effects, scaled residuals and which are outliers."""
    fits: dict[str, TrialFit]
    """By the digest of their plots and settings."""


def analyse_trials(
    plots: pd.DataFrame,
    options: TrialAnalysisOptions | None = None,
    known: Mapping[str, TrialFit] | None = None,
    mapper: Mapper = map,
) -> TrialAnalysis:
    """`plots` has one trait's `clone` and `value`, and any of the columns in `TRIAL`, rep, block, row and col.

    It may have `may_drop` and `covariate` too, as `with_trait_rules` gives them. A trial that is among the `known`
    `fits` of an earlier analysis is not fitted again.
    """
    stage = StageOne(plots, options or TrialAnalysisOptions(), known, mapper)
    labels = stage.plots.filter(["plot", "clone"])
    rows = [
        _summary(stage.arrays.only(at), fit, error, labels, at)
        for at, fit, error in zip(stage.members, stage.fits, stage.var_error, strict=True)
    ]
    trials = stage.trials.join(pd.DataFrame(rows))
    back = np.argsort(np.concatenate(stage.members))
    described = stage.plots.assign(
        field_effect=np.concatenate([fit.field_effects for fit in stage.fits])[back],
        scaled_residual=np.concatenate([fit.scaled_residuals for fit in stage.fits])[back],
        is_outlier=~np.concatenate([fit.kept for fit in stage.fits])[back],
    )
    means = stage.means().join(stage.trials, on="number").assign(weight=lambda rows: 1 / rows["variance"])
    blups = [np.full(len(fit.means), np.nan) if fit.blups is None else fit.blups for fit in stage.fits]
    means["blup"] = np.concatenate(blups)
    return TrialAnalysis(trials, means, described, stage.by_digest)


def with_trial_columns(plots: pd.DataFrame) -> pd.DataFrame:
    """With each of `TRIAL`, empty where it is unknown."""
    return plots.assign(**{name: plots[name].fillna("") if name in plots else "" for name in TRIAL})


class StageOne:
    """The fits alone, which is all that a validation fold needs."""

    def __init__(
        self,
        plots: pd.DataFrame,
        options: TrialAnalysisOptions,
        known: Mapping[str, TrialFit] | None = None,
        mapper: Mapper = map,
    ) -> None:
        plots = (plots.dropna(subset="value") if plots["value"].hasnans else plots).reset_index(drop=True)
        self.plots = with_trial_columns(plots)
        number = self.plots.groupby(TRIAL).ngroup().to_numpy()
        self.members = np.split(np.argsort(number, kind="stable"), np.cumsum(np.bincount(number))[:-1])
        self.trials = self.plots[TRIAL].iloc[[at[0] for at in self.members]].reset_index(drop=True)
        self.arrays = _as_arrays(plots)
        each = [self.arrays.only(at).on_their_own() for at in self.members]
        digests = [digest_of_trial(trial, options) for trial in each]
        self.by_digest = {digest: known[digest] for digest in digests if known and digest in known}
        new = {digest: trial for digest, trial in zip(digests, each, strict=True) if digest not in self.by_digest}
        self.by_digest |= zip(new, mapper(light(partial(fit_trial, options=options)), new.values()), strict=True)
        self.fits = [self.by_digest[digest] for digest in digests]
        self.var_error = self._error_variances()

    def means(self, label: str = "clone") -> pd.DataFrame:
        """`number` is the trial's, and `label` a column of the plots for the clone. `variance` may be NaN."""
        parts = []
        unknown_sd = np.sqrt(np.asarray(self.plots.get("unknown_variance", np.zeros(len(self.plots)))))
        for number, (at, fit) in enumerate(zip(self.members, self.fits, strict=True)):
            kept = at[fit.kept]
            _, first, clone, counts = np.unique_all(self.arrays.codes[0, kept])
            variances = fit.variances * (self.var_error[number] if fit.problem else 1)
            variances = variances + (np.bincount(clone, unknown_sd[kept]) / counts) ** 2
            parts.append((np.full(len(first), number), kept[first], counts, fit.means, variances))
        numbers, plot, n_plots, mean, variance = map(np.concatenate, zip(*parts, strict=True))
        if not np.isnan(variance).all():  # Weights that differ by more would cost all precision.
            variance = np.maximum(variance, 1e-6 * np.nanmedian(variance))
        clones = self.plots[label].array.take(plot)
        return pd.DataFrame({"number": numbers, label: clones, "n_plots": n_plots, "mean": mean, "variance": variance})

    def _error_variances(self) -> np.ndarray:
        """Each trial's own; else its institute's, pooled by degrees of freedom and put in the trial's own unit."""
        own = np.array([fit.var_error for fit in self.fits])
        if not np.isnan(own).any():
            return own
        freedom = np.array([0 if fit.problem else fit.kept.sum() - len(fit.means) for fit in self.fits])
        institute = self.trials["institute"].factorize()[0]
        trial = np.repeat(np.arange(len(own)), list(map(len, self.members)))
        with np.errstate(invalid="ignore", divide="ignore"):
            squares = trial_spreads(self.arrays.y[np.concatenate(self.members)], trial).unit ** 2
            pooled = np.bincount(institute, np.nan_to_num(own / squares) * freedom) / np.bincount(institute, freedom)
        return np.where(np.isnan(own), pooled[institute] * squares, own)


def _as_arrays(plots: pd.DataFrame) -> Plots:
    y = plots["value"].to_numpy(float)
    blank, unknown = np.full(len(y), -1), np.full(len(y), np.nan)
    return Plots(
        y,
        codes=np.array([plots[name].factorize(sort=True)[0] if name in plots else blank for name in FACTORS]),
        places=np.array([positions(plots[name]) if name in plots else unknown for name in ("row", "col")]),
        covariate=plots["covariate"].to_numpy(float) if "covariate" in plots else unknown,
        may_drop=plots["may_drop"].to_numpy(bool) if "may_drop" in plots else _by_default(y),
    )


def _by_default(y: np.ndarray) -> np.ndarray:
    return np.full(len(y), not is_score_or_skewed_count(y))


def _summary(plots: Plots, fit: TrialFit, var_error: float, labels: pd.DataFrame, at: np.ndarray) -> dict[str, object]:
    """`at` has the trial's rows among the `labels` of all plots."""
    y = plots.y
    mean, variances = y[fit.kept].mean(), fit.components
    clone, residual = variances.get("clone", np.nan), variances.get("residual", np.nan)
    word, reason = verdict(fit, len(np.unique(y)))
    sentences = [reason, _borrowing(fit, var_error), *_about_layout(plots, fit, labels, at)]
    return {
        "design": fit.design,
        "terms": " + ".join(fit.terms),
        "is_spatial": fit.is_spatial,
        "drops_outliers": bool(plots.may_drop.any()),
        "covariate_slope": fit.covariate_slope,
        "n_plots": len(y),
        "n_clones": len(fit.means),
        "n_outliers": int((~fit.kept).sum()),
        "mean": mean,
        **{f"var_{term}": variances.get(term, np.nan) for term in (*FACTORS, "residual")},
        "h2": fit.h2,
        "h2_plot": clone / (clone + residual),
        "cv_residual": 100 * np.sqrt(residual) / mean if mean > 0 else np.nan,
        "var_error": var_error,
        "verdict": word,
        "message": " ".join(filter(None, sentences)) or None,
        "values_digest": hashlib.sha256(np.sort(y).astype("<f8").tobytes()).hexdigest()[:16],
    }


def _about_layout(plots: Plots, fit: TrialFit, labels: pd.DataFrame, at: np.ndarray) -> Iterator[str | None]:
    """What the analysis did not believe of the replicates, rows and columns."""
    if "block" in fit.terms and "rep" not in fit.terms and rep_may_be_a_count(plots.codes):
        yield "Its `rep` only numbers each clone's plots, so only the blocks are used."
    yield fit.doubt
    if fit.unsound:
        unsound = labels.iloc[at[list(fit.unsound)]]
        names = "one of " + unsound["clone"].astype("str")
        names = unsound["plot"].astype("str").fillna(names) if "plot" in unsound else names
        yield (
            f"These plots share a position, lack a coordinate, or lie far outside the field: {first_few(names, 12)}. "
            "Correct their coordinates. Those of the other plots are used."
        )


def _borrowing(fit: TrialFit, var_error: float) -> str | None:
    if fit.problem is None or np.isnan(fit.variances[0]):
        return None
    if np.isnan(var_error):
        return "No other trial of its institute has an error variance to use instead, so it gets no weight."
    means = "means, adjusted through its checks," if fit.terms else "plain means"
    return f"Its {means} take the pooled error variance of its institute's other trials."
