"""Genetic gain: how each year's new clones compare with the checks. It uses no markers and shrinks nothing.

    a check's mean = trial + check + check × season + e

puts the trials on one scale, as far as shared checks link them. A clone counts in its first season at one stage, the
same for all years, so it was not selected on any value that is used (Rutkoski 2019 compares such methods). The gain is
the slope of the cohorts' means on their years.

The cohorts' means are linear in the trials' means, so their whole covariance C is known: that of the clones, and that
of the checks, which carries over from year to year where the checks change. With a the slope's coefficients,

    variance of the gain = a′Ca + s² a′a,

where s² is the scatter of the cohorts about their line beyond what C explains.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu

from breedhouse.errors import NotEnoughDataError
from breedhouse.graphs import linked_groups
from breedhouse.mixed.linalg import indicators
from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS, STAGES
from breedhouse.trials.analysis.spread import without_far_values
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import YEAR

YEAR_COLUMNS = ("cohort", "year_of_crossing", "crossing_year", "cross_year", "year")
"""The columns of a germplasm table that may give a clone's year of crossing. The first that it has counts."""
MIN_DATED = 0.5
"""Years of crossing are used if this share of the clones has one. They are never mixed with years of entry."""
NEEDS = f"A figure needs {MIN_YEARS} years with {MIN_COHORT} new clones each, at one stage"


@dataclass(frozen=True)
class Gain:
    years: pd.DataFrame
    """The rows of `realised_trend`."""
    summary: dict[str, object]
    """The row of `realised_gain`."""


def crossing_years(passport: pd.DataFrame) -> pd.Series:
    """By clone, from `clone`, `attribute` and `value`."""
    order = passport["attribute"].map({name: place for place, name in enumerate(YEAR_COLUMNS)})
    dated = passport.assign(order=order, year=_year_in(passport["value"])).dropna(subset=["order", "year"])
    return dated.sort_values(["order", "year"]).groupby("clone")["year"].first()


def realised_gain(means: pd.DataFrame, crossed: pd.Series) -> Gain:
    """One trait in one institute. `means` has `TRIAL`, `stage`, `clone`, `is_check`, `mean` and `variance`.

    Of the stages, the one with most cohorts is used, and of two such the earlier. A trial whose `verdict` is `suspect`
    may have wrong names, and is not used. A typing error on a clone's only plot is never an outlier, so far values
    count less, unless `drops_outliers` is false.
    """
    means = means.assign(number=means.groupby(TRIAL).ngroup(), season_year=_year_in(means["season"]))
    entries, dated_by = _dated(_new_at_their_stage(means[~means["is_check"]]), crossed)
    entries = _in_large_cohorts(entries)
    if entries["year"].nunique() < MIN_YEARS:
        raise NotEnoughDataError(f"{NEEDS}. Years with enough new clones: {entries['year'].nunique()}.")
    if _of_best_stage(entries)["year"].nunique() < MIN_YEARS:
        raise NotEnoughDataError(
            f"{NEEDS}. These cohorts enter at different stages: {_entry_stages(entries)}. "
            "Clones at a later stage were already selected, so their difference is not gain."
        )
    checks = _linked(means[means["is_check"] & (means["verdict"] != "suspect")].dropna(subset="variance"))
    entries = _of_best_stage(_in_large_cohorts(entries[entries["number"].isin(checks["number"])]))
    if entries["year"].nunique() < MIN_YEARS:
        raise NotEnoughDataError(
            f"{NEEDS}, in trials that shared checks link. The checks link only {entries['year'].nunique()} such years, "
            "so gain and season effects cannot be separated. If other clones were checks, name them under [gain]."
        )
    near = without_far_values(entries["mean"].to_numpy(float), entries["number"].to_numpy())
    entries = entries.assign(mean=np.where(entries.get("drops_outliers", True), near, entries["mean"]))
    years, covariance = _cohort_means(entries, checks)
    slope, error = _slope(years["year"].to_numpy(float), years["over_checks"].to_numpy(), covariance)
    mean = entries.groupby("year")["mean"].mean().mean()
    summary = {
        "stage": entries["stage"].iloc[0],
        "dated_by": dated_by,
        "first_year": years["year"].min(),
        "last_year": years["year"].max(),
        "n_years": len(years),
        "n_clones": years["n_clones"].sum(),
        "gain_per_year": slope,
        "standard_error": error,
        "percent_per_year": 100 * slope / mean if mean > 0 else np.nan,
        "percent_error": 100 * error / mean if mean > 0 else np.nan,
    }
    return Gain(years, summary)


def _year_in(labels: pd.Series) -> pd.Series:
    codes, distinct = labels.astype(str).factorize()
    return pd.Series(pd.to_numeric(distinct.str.extract(f"({YEAR})")[0]).to_numpy(float)[codes], labels.index)


def _new_at_their_stage(entries: pd.DataFrame) -> pd.DataFrame:
    """The means of clones that had never grown at that stage or a later one before that season."""
    season = entries["season"].factorize(sort=True)[0]
    stage = entries["stage"].map(STAGES.index).to_numpy(int)
    first = np.full((entries["clone"].nunique(), len(STAGES)), len(season))
    clone = entries["clone"].factorize()[0]
    np.minimum.at(first, (clone, stage), season)
    first_here_or_later = np.minimum.accumulate(first[:, ::-1], axis=1)[:, ::-1]
    return entries[season == first_here_or_later[clone, stage]]


def _dated(entries: pd.DataFrame, crossed: pd.Series) -> tuple[pd.DataFrame, str]:
    """With each clone's `year`. A year after the clone first grew cannot be that of its crossing."""
    first_grown = entries.groupby("clone")["season_year"].min()
    crossed = crossed.reindex(first_grown.index).mask(lambda year: year > first_grown)
    if crossed.notna().mean() >= MIN_DATED and crossed.nunique() > 1:
        return entries.assign(year=entries["clone"].map(crossed)).dropna(subset="year"), "crossing"
    return entries.assign(year=entries["season_year"]).dropna(subset="year"), "entry"


def _in_large_cohorts(entries: pd.DataFrame) -> pd.DataFrame:
    """A year with a few clones would otherwise decide the slope."""
    return entries[entries.groupby(["stage", "year"])["clone"].transform("nunique") >= MIN_COHORT]


def _of_best_stage(entries: pd.DataFrame) -> pd.DataFrame:
    n_years = entries.groupby("stage")["year"].nunique().reindex(STAGES, fill_value=0)
    return entries[entries["stage"] == n_years.idxmax()]


def _entry_stages(entries: pd.DataFrame) -> str:
    counts = entries.groupby(["year", "stage"])["clone"].nunique()
    largest = counts[counts.groupby("year").idxmax()].tail(8)
    return "; ".join(f"{n_clones:,} in {year:.0f} at {stage}" for (year, stage), n_clones in largest.items())


def _linked(checks: pd.DataFrame) -> pd.DataFrame:
    """Of several groups of trials that no check links, the one with most seasons."""
    if checks.empty:
        return checks
    trial, clone = checks["number"].factorize()[0], checks["clone"].factorize()[0]
    group = linked_groups(trial.max() + clone.max() + 2, trial, trial.max() + 1 + clone)[trial]
    return checks[group == checks["season"].groupby(group).nunique().idxmax()]


def _cohort_means(entries: pd.DataFrame, checks: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Each year's mean over the average check, and the covariance of these means about their average."""
    trial, numbers = checks["number"].factorize()
    clone, names = checks["clone"].factorize()
    design = sparse.hstack([indicators(trial, len(numbers)), indicators(clone, len(names))[:, 1:]], format="csc")
    solve = splu(sparse.csc_array(design.T @ design)).solve
    effects = solve(design.T @ checks["mean"].to_numpy())
    levels = pd.Series(effects[: len(numbers)] + np.append(0, effects[len(numbers) :])[clone].mean(), numbers)

    entries = entries.assign(over_checks=entries["mean"] - entries["number"].map(levels))
    clones = entries.groupby(["year", "clone"])["over_checks"].mean()
    years = clones.groupby("year").agg(n_clones="size", over_checks="mean")
    years["n_trials"] = entries.groupby("year")["number"].nunique()
    among_clones = (clones - clones.groupby("year").transform("mean")).pow(2).sum() / (len(clones) - len(years))

    year = years.index.get_indexer(entries["year"])
    share = 1 / entries.groupby(["year", "clone"])["mean"].transform("size") / entries["year"].map(years["n_clones"])
    of_trials = np.zeros((design.shape[1], len(years)))
    np.add.at(of_trials, (numbers.get_indexer(entries["number"]), year), share.to_numpy())
    centring = np.eye(len(years)) - 1 / len(years)
    weights = design @ solve(of_trials @ centring)
    freedom = design.shape[0] - design.shape[1]
    scatter = np.sum((checks["mean"] - design @ effects) ** 2) / freedom if freedom else 0
    covariance = _error_of_links(weights, checks, scatter, among_clones)
    covariance += centring @ np.diag(among_clones / years["n_clones"]) @ centring
    years["standard_error"] = np.sqrt(covariance.diagonal())
    return years.reset_index().astype({"year": int}), covariance


def _error_of_links(weights: np.ndarray, checks: pd.DataFrame, scatter: float, among_clones: float) -> np.ndarray:
    """The covariance of sums of the checks' means. `weights` is means × sums.

    What the checks `scatter` by beyond their own errors is interaction. A check has the same interaction in all trials
    of one season, which is the cautious assumption. Checks that seldom meet in two seasons cannot show it. So with d
    degrees of freedom for it, the interaction is at least half the variance `among_clones`, divided by 1 + d.
    """
    errors = checks["variance"].to_numpy()
    by_season = pd.DataFrame(weights).groupby(checks.groupby(["clone", "season"]).ngroup().to_numpy()).sum().to_numpy()
    freedom = len(by_season) - checks["clone"].nunique() - checks["season"].nunique() + 1
    interaction = max(scatter - errors.mean(), among_clones / 2 / (1 + freedom))
    return weights.T @ (errors[:, None] * weights) + interaction * by_season.T @ by_season


def _slope(years: np.ndarray, means: np.ndarray, covariance: np.ndarray) -> tuple[float, float]:
    """Each year counts once."""
    apart = years - years.mean()
    coefficients = apart / (apart @ apart)
    off_the_line = np.eye(len(years)) - 1 / len(years) - np.outer(apart, coefficients)
    unexplained = max(means @ off_the_line @ means - np.trace(off_the_line @ covariance), 0) / (len(years) - 2)
    variance = coefficients @ covariance @ coefficients + unexplained * coefficients @ coefficients
    return float(coefficients @ means), float(np.sqrt(variance))
