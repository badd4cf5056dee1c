"""The replay: each past season is predicted from the seasons before it, as the breeder would have had to.

Predictions and results are compared within trials. New and retested clones are scored apart.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from breedhouse.mixed.model import renumbered
from breedhouse.prediction.validation.ability import Z_95, centred_within, correlation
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
    place = plots["clone_index"].to_numpy() if related is None else pd.Index(related).get_indexer(plots["clone"])
    needs_no_plots = place >= 0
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
    paired, rows = _paired_with_results(means, predictions), []
    methods = paired.columns.drop(["season", "clones", "clone", "trial", "result"])
    clone, trial, result = (
        paired["clone"].factorize()[0],
        paired["trial"].to_numpy(int),
        paired["result"].to_numpy(float),
    )
    values = paired[methods].to_numpy(float)
    for (season, clones), at in sorted(paired.groupby(["season", "clones"]).indices.items()):
        has_value = ~np.isnan(values[at])
        present = np.flatnonzero(has_value.any(axis=0))
        is_shared = has_value[:, present].all(axis=1)
        for column in present:
            own = at[is_shared if is_shared.mean() >= MIN_SHARED else has_value[:, column]]
            own = own[np.bincount(trial[own])[trial[own]] >= MIN_IN_TRIAL]
            n_clones = len(np.unique(clone[own]))
            if n_clones >= least and (found := _measures(values[own, column], result[own], trial[own], sign)):
                rows.append(
                    {"season": season, "clones": clones, "method": methods[column], "n_clones": n_clones, **found}
                )
    return pd.DataFrame(rows, columns=["season", "clones", "method", "n_clones", *MEASURES])


def _paired_with_results(means: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per clone and later trial: season, clones, clone, trial, its `result`, and a column for each method."""
    trial, y = means.groupby(TRIAL, dropna=False).ngroup().to_numpy(), means["mean"].to_numpy(float)
    varies = varies_in_trial(y, trial)
    if not varies.any():
        return pd.DataFrame(columns=["season", "clones", "clone", "trial", "result"])
    rows, trial, y = means.loc[varies, ["season", "clone"]], renumbered(trial[varies]), y[varies]
    spreads = trial_spreads(y, trial)
    result, time = (y - spreads.centre[trial]) / spreads.unit[trial], season_numbers(rows["season"])
    own_mean = _earlier_means(result, rows["clone"].factorize()[0], time)
    clones = np.where(np.isnan(own_mean), "new", "retested")
    rows = rows.assign(clones=clones, trial=trial, result=result, **{OWN_MEAN: own_mean})[time > 0]
    by_method = predictions.pivot_table("value", ["season", "clone"], "method")
    return rows.join(by_method, on=["season", "clone"]) if len(by_method) else rows


def _earlier_means(result: np.ndarray, clone: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Per row, its clone's mean result in the earlier seasons; NaN if it has none."""
    sums, counts = np.zeros((2, time.max() + 2, clone.max() + 1))
    np.add.at(sums, (time + 1, clone), result)
    np.add.at(counts, (time + 1, clone), 1)
    sums, counts = (own.cumsum(axis=0)[time, clone] for own in (sums, counts))
    return sums / np.where(counts > 0, counts, np.nan)


def _measures(predicted: np.ndarray, result: np.ndarray, trial: np.ndarray, sign: float) -> dict[str, float] | None:
    """Within trials. None if the predictions or the results do not vary."""
    trial = renumbered(trial)
    sizes = np.bincount(trial)
    predicted, result = (centred_within(values, trial) for values in (predicted, result))
    ability = correlation(predicted, result)
    if np.isnan(ability):
        return None
    rank = pd.Series(sign * predicted).groupby(trial).rank(ascending=False).to_numpy()
    best = result[rank <= np.ceil(BEST_SHARE * sizes[trial])]
    slope = predicted @ result / (predicted @ predicted)
    return {"ability": ability, "slope": slope, "gain_of_best_fifth": best.mean() if len(best) else np.nan}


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
