"""What differs between traits in stage one: whether outliers are left out, and the covariate."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.trials.analysis.censoring import with_expected_values
from breedhouse.trials.analysis.options import TrialAnalysisOptions

PLOT = ["institute", "season", "plot_id"]
HIGHEST_SCORE = 10
MIN_SKEW = 0.25
"""Of (q95 + q5 − 2·median) / (q95 − q5), which a slip of the pen cannot move. An exponential has 0.56."""


def is_score_or_skewed_count(values: np.ndarray) -> bool:
    """In such a trait a far value is as a rule the disease, and no mistake.

    A score lies from 0 to 10 and is mostly whole: the rest are means of several scorings. A skewed count is whole, or
    like an incidence has a quarter of its values at 0.
    """
    values = values[~np.isnan(values)]
    if not len(values):
        return False
    low, quartile, median, high, top = np.quantile(values, [0.05, 0.25, 0.5, 0.95, 0.99], method="lower")
    whole = np.mean(values == values.round())
    is_score = top <= HIGHEST_SCORE and whole >= 0.5
    is_skewed = high + low - 2 * median >= MIN_SKEW * (high - low)
    return bool(low >= 0 and (is_score or (is_skewed and (whole >= 0.9 or quartile == 0))))


def with_trait_rules(observations: pd.DataFrame, options: TrialAnalysisOptions) -> pd.DataFrame:
    """Adds `may_drop`, which is false where a value is never an outlier, and `covariate`, which may be NaN.

    A plot with a bound gets its expected `value` and an `unknown_variance`, and is never an outlier.
    A trait's kind is judged within each institute, so that a trial is analysed alike in every training set.
    """
    numbers = observations["value"].to_numpy(float)
    observations = with_expected_values(observations)
    values = observations["value"].to_numpy(float)
    may_drop = np.ones(len(values), bool)
    covariate = np.full(len(values), np.nan)
    rows_of = observations.groupby(["institute", "trait"]).indices
    for (institute, trait), at in rows_of.items():
        may_drop[at] = options.drop_outliers.get(trait, not is_score_or_skewed_count(numbers[at]))
        for trial, clones in options.keep.get(trait, {}).items():
            may_drop[at] &= ~_is_named(observations.iloc[at], trial, clones)
        other = rows_of.get((institute, options.covariates.get(trait)))
        if other is not None and options.covariates[trait] != trait:
            by_plot = observations.iloc[other].groupby(PLOT)["value"].mean()
            covariate[at] = by_plot.reindex(pd.MultiIndex.from_frame(observations.iloc[at][PLOT]))
    return observations.assign(may_drop=may_drop & (observations["unknown_variance"] == 0), covariate=covariate)


def rules_without_effect(observations: pd.DataFrame, options: TrialAnalysisOptions) -> Iterator[tuple[str, str]]:
    """A trait and a message for each setting that names what these observations, from `with_trait_rules`, lack."""
    named = observations[observations["trait"].isin([*options.covariates, *options.keep])]
    for trait, plots in named.groupby("trait"):
        if trait in options.covariates and plots["covariate"].isna().all():
            cause = f"None of its plots has a number for another trait called {options.covariates[trait]!r}"
            yield trait, f"{cause}, so it is not adjusted. Correct `covariates` under [trial_analysis]."
        for trial, clones in options.keep.get(trait, {}).items():
            grown = set(plots.loc[plots["trial"] == trial, "clone"])
            if grown and (absent := [clone for clone in clones if clone not in grown]):
                cause = f"{trial} has no value for {', '.join(absent)}"
                yield trait, f"{cause}. Under [trial_analysis.keep], write names as `trial_outliers` has them."


def _is_named(plots: pd.DataFrame, trial: str, clones: tuple[str, ...]) -> np.ndarray:
    return ((plots["trial"] == trial) & plots["clone"].isin(clones)).to_numpy(bool)
