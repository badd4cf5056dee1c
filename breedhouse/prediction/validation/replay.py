"""The replay: each past season is predicted from the seasons before it, as the breeder would have had to.

Predictions and results are compared within trials. New and retested clones are scored apart.
"""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from breedhouse.prediction.validation.ability import Z_95, correlation
from breedhouse.prediction.validation.folds import REPLAY, Fold, season_numbers
from breedhouse.trials.analysis.spread import trial_spreads, varies_in_trial
from breedhouse.trials.analysis.stage_one import TRIAL

OWN_MEAN = "own_mean"
MEASURES = ["ability", "slope", "gain_of_best_fifth"]
BEST_SHARE = 0.2
MIN_IN_TRIAL = 3
MIN_REPLAYED = 100
"""With fewer clones, a replay is too uncertain to count against the values."""
MIN_SHARED = 0.5
"""Where every method has values for this share of a season's records, all are scored on just those."""


def replay_folds(plots: pd.DataFrame, least: int, related: Collection[str] | None = None) -> list[Fold]:
    """A fold for each season with `least` clones to test.

    A model of `gebv` is tested on the genotyped clones. `merit` is tested on the clones that have earlier plots, and on
    those that are `related` to others by DNA or pedigree.
    """
    needs_no_plots = (plots["clone_index"] >= 0 if related is None else plots["clone"].isin(related)).to_numpy()
    time = season_numbers(plots["season"])
    clone, _ = plots["clone"].factorize()
    folds = []
    for now in np.unique(time)[1:]:
        train = time < now
        is_tested = (time == now) & (needs_no_plots | (related is not None and np.isin(clone, clone[train])))
        tested = plots.loc[is_tested, ["institute", "clone"]].drop_duplicates()
        if len(tested) >= least:
            folds.append(Fold(REPLAY, plots["season"].to_numpy()[is_tested][0], train, tested))
    return folds


def replayed_values(predictions: pd.DataFrame) -> pd.DataFrame:
    """From the rows of `cross_validate`: trait, season, clone and value."""
    rows = predictions.reindex(columns=["scheme", "trait", "fold", "clone", "gebv"]).query("scheme == @REPLAY")
    rows = rows.drop(columns="scheme").rename(columns={"fold": "season", "gebv": "value"})
    return rows.drop_duplicates(["trait", "season", "clone"])


def replay(means: pd.DataFrame, predictions: pd.DataFrame, sign: float, least: int) -> pd.DataFrame:
    """One trait's rows of `replay`, from its trial means and each method's `value` by `season` and `clone`.

    `sign` is −1 where lower is better, and NaN where that is not known.
    """
    rows = []
    for (season, clones), own in paired_with_results(means, predictions).groupby(["season", "clones"]):
        methods = [
            name for name in own.columns.drop(["season", "clones", "clone", "trial", "result"]) if own[name].count()
        ]
        shared = own.dropna(subset=methods)
        for method in methods:
            scored = shared if len(shared) >= MIN_SHARED * len(own) else own.dropna(subset=method)
            if found := measures(scored, method, sign, least):
                rows.append({"season": season, "clones": clones, "method": method, **found})
    return pd.DataFrame(rows, columns=["season", "clones", "method", "n_clones", *MEASURES])


def paired_with_results(means: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per clone and trial: season, clones, clone, trial, its `result`, and a column for each method."""
    means = means.assign(trial=means.groupby(TRIAL, dropna=False).ngroup())
    means = means[varies_in_trial(means["mean"].to_numpy(float), means["trial"].to_numpy())]
    if means.empty:
        return pd.DataFrame(columns=["season", "clones", "clone", "trial", "result"])
    trial = means["trial"].factorize()[0]
    spreads = trial_spreads(means["mean"].to_numpy(), trial)
    results = means[["season", "clone", "trial"]].assign(
        result=(means["mean"] - spreads.centre[trial]) / spreads.unit[trial]
    )
    seasons = pd.concat([results[:0], *_with_own_means(results)])
    seasons["clones"] = np.where(seasons.reindex(columns=[OWN_MEAN])[OWN_MEAN].isna(), "new", "retested")
    by_method = predictions.pivot_table("value", ["season", "clone"], "method")
    return seasons.join(by_method, on=["season", "clone"]) if len(by_method) else seasons


def measures(rows: pd.DataFrame, method: str, sign: float, least: int) -> dict[str, float] | None:
    """None if too few clones can be compared within a trial."""
    rows = rows[rows.groupby("trial")["clone"].transform("size") >= MIN_IN_TRIAL]
    if rows["clone"].nunique() < least:
        return None
    predicted, result = (rows[name] - rows.groupby("trial")[name].transform("mean") for name in (method, "result"))
    ability = correlation(predicted, result)
    if np.isnan(ability):
        return None
    by_trial = (sign * predicted).groupby(rows["trial"])
    is_best = by_trial.rank(ascending=False) <= np.ceil(BEST_SHARE * by_trial.transform("size"))
    return {
        "n_clones": rows["clone"].nunique(),
        "ability": ability,
        "slope": predicted @ result / (predicted @ predicted),
        "gain_of_best_fifth": result[is_best].mean(),
    }


def over_seasons(rows: pd.DataFrame) -> pd.Series:
    """The mean of some rows of `replay`, by their numbers of clones, and the ability's standard error."""
    weights = rows["n_clones"] / rows["n_clones"].sum()
    found = rows[MEASURES].astype(float).mul(weights, axis=0).sum(min_count=1)
    of_clones = np.sum(weights**2 / np.maximum(rows["n_clones"] - 3, 1))
    of_seasons = np.sum((weights * (rows["ability"] - found["ability"])) ** 2) * len(rows) / max(len(rows) - 1, 1)
    counts = {"n_seasons": len(rows), "n_clones": rows["n_clones"].sum()}
    return pd.Series({**counts, **found, "ability_se": np.sqrt(max(of_clones, of_seasons))})


def lower_limit(found: pd.Series | pd.DataFrame) -> float | pd.Series:
    """Of the ability's 95 % interval, for results of `over_seasons`. At 0 or below, the ability may be chance."""
    return found["ability"] - Z_95 * found["ability_se"]


def _with_own_means(results: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Each later season's rows, with each clone's mean difference from its earlier trials' means."""
    time = season_numbers(results["season"])
    for now in np.unique(time)[1:]:
        own = results[time < now].groupby("clone")["result"].mean()
        yield results[time == now].join(own.rename(OWN_MEAN), on="clone")
