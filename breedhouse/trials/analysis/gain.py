"""Realised gain: how each year's new clones compare with the checks. It uses no markers and shrinks nothing.

    a check's mean = trial + check + e

puts the trials on one scale, as far as shared checks link them. A new clone's `over_checks` is its mean less the
trial's effect in its first season, before it was selected on any of these trials. The gain is the slope of the cohorts'
means on their years. Its error is the larger of two: that from their scatter, and that from the sampling of each year's
clones and checks. The first alone can be small by chance, with few years.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

from breedhouse.errors import NotEnoughDataError
from breedhouse.graphs import linked_groups
from breedhouse.mixed.linalg import indicators
from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS, YEAR


def cohorts_over_checks(means: pd.DataFrame, checks: Collection[str], cohorts: pd.Series) -> pd.DataFrame:
    """A row per `year`. `means` is one trait's in one institute, and `cohorts` names each clone's cohort."""
    means = means.dropna(subset="variance")
    is_check = means["clone"].isin(checks)
    if not is_check.any():
        raise NotEnoughDataError("No check has a weighted mean. Mark the checks in the sheets, or under [gain].")
    levels = _trial_levels(means[is_check])
    entries = means[~is_check]
    season = entries["season"].factorize(sort=True)[0]
    entries = entries[season == pd.Series(season).groupby(entries["clone"].to_numpy()).transform("min").to_numpy()]
    entries = entries.assign(
        over_checks=entries["mean"] - entries["number"].map(levels["level"]),
        year=pd.to_numeric(entries["clone"].map(cohorts).astype(str).str.extract(f"({YEAR})")[0]),
    ).dropna(subset=["over_checks", "year"])
    clones = entries.groupby(["year", "clone"])["over_checks"].mean()
    years = clones.groupby("year").agg(n_clones="size", over_checks="mean")
    trials = entries[["year", "number"]].value_counts().reset_index()
    share = trials["count"] / trials.groupby("year")["count"].transform("sum")
    of_checks = (share**2 * trials["number"].map(levels["variance"])).groupby(trials["year"]).sum()
    of_clones = (clones - clones.groupby("year").transform("mean")).pow(2).sum() / max(len(clones) - len(years), 1)
    years["n_trials"] = trials.groupby("year").size()
    years["standard_error"] = np.sqrt(of_checks + of_clones / years["n_clones"])
    return years.reset_index().astype({"year": int})


def realised_gain(years: pd.DataFrame) -> dict[str, object]:
    """The slope and its error, or a message that says why there is none. Each year counts once."""
    years = years[years["n_clones"] >= MIN_COHORT]
    x, y = years["year"].to_numpy(float), years["over_checks"].to_numpy()
    found = {"n_years": len(x), "n_clones": int(years["n_clones"].sum())}
    if len(x) < MIN_YEARS:
        message = f"A slope needs {MIN_YEARS} years with {MIN_COHORT} new clones each, in trials that checks link."
        return found | {"gain_per_year": np.nan, "standard_error": np.nan, "message": message}
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    by_scatter = np.sum((y - slope * x) ** 2) / (len(x) - 2) / (x @ x)
    by_sampling = np.sum((x * years["standard_error"]) ** 2) / (x @ x) ** 2
    error = np.sqrt(max(by_scatter, by_sampling))
    return found | {"gain_per_year": slope, "standard_error": error, "message": None}


def genetic_gain(clones: pd.DataFrame) -> dict[str, float] | None:
    """The regression of clones' `gebv` on the year in the name of their `cohort`; None if the years are too few."""
    codes, cohorts = clones["cohort"].factorize()
    year = pd.to_numeric(cohorts.str.extract(f"({YEAR})")[0]).to_numpy(float)[codes]
    is_used = pd.Series(year).groupby(year).transform("size").to_numpy() >= MIN_COHORT
    x, y = year[is_used], clones["gebv"].to_numpy()[is_used]
    if len(np.unique(x)) < MIN_YEARS:
        return None
    slope = np.mean((x - x.mean()) * y) / x.var()
    error = np.sqrt(max(y.var() / x.var() - slope**2, 0) / (len(x) - 2))
    years = {"n_clones": len(x), "first_year": int(x.min()), "last_year": int(x.max())}
    return years | {"gain_per_year": slope, "standard_error": error}


def _trial_levels(checks: pd.DataFrame) -> pd.DataFrame:
    """By trial, the `level` that the average check would have given, by least squares, and its `variance`.

    Of several groups of trials that no check links, the one with most seasons is taken.
    """
    trial, clone = checks["number"].factorize()[0], checks["clone"].factorize()[0]
    group = linked_groups(trial.max() + clone.max() + 2, trial, trial.max() + 1 + clone)[trial]
    checks = checks[group == checks["season"].groupby(group).nunique().idxmax()]
    (trial, numbers), (clone, names) = checks["number"].factorize(), checks["clone"].factorize()
    design = sparse.hstack([indicators(trial, len(numbers)), indicators(clone, len(names))[:, 1:]], format="csc")
    effects = spsolve(sparse.csc_array(design.T @ design), design.T @ checks["mean"].to_numpy())
    average_check = np.append(0, effects[len(numbers) :])[clone].mean()
    freedom = max(design.shape[0] - design.shape[1], 1)
    scatter = max(np.sum((checks["mean"] - design @ effects) ** 2) / freedom, checks["variance"].mean())
    levels = {"level": effects[: len(numbers)] + average_check, "variance": scatter / np.bincount(trial)}
    return pd.DataFrame(levels, numbers)
