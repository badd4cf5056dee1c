"""Why a clone's rank has moved since a release: through which traits, and through which trials."""

import numpy as np
import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.selection.index import coefficients
from breedhouse.trials.analysis.stage_one import TRIAL

DECIMALS = 9
"""Index values that agree to so many decimals are tied."""


def moves_by_trait(
    terms: pd.DataFrame, released_terms: pd.DataFrame, now: pd.DataFrame, then: pd.DataFrame, ranking: pd.DataFrame
) -> pd.DataFrame:
    """The rows of the table for one index and training set. The terms are `index_terms`, and `now` and `then` `gebv`.

    With c = weight / genetic SD and a = a breeding value less the mean of the clones that have both indices,

        change = c a − c₀ a₀,  of which  (c − c₀) a₀  comes from the weight.

    A shift that all clones share moves no rank, nor does one factor on all weights. So both are taken out.
    """
    factors, values = _weighted(terms, now)
    released_factors, released_values = _weighted(released_terms, then)
    clones = values.index.intersection(released_values.index)
    if clones.empty:
        return pd.DataFrame()
    released_factors *= terms["weight"].abs().sum() / released_terms["weight"].abs().sum()
    traits = factors.index.union(released_factors.index)
    factors = factors.reindex(traits, fill_value=0)
    released_factors = released_factors.reindex(traits, fill_value=0)
    values = values.reindex(index=clones, columns=traits)
    released_values = released_values.reindex(index=clones, columns=traits)

    apart = (values - values.mean()).fillna(0)
    released_apart = (released_values - released_values.mean()).fillna(0)
    change = apart * factors - released_apart * released_factors
    from_weight = released_apart * (factors - released_factors)
    from_weight = from_weight.where(released_values.notna(), change)
    ranked = ranking.dropna(subset="rank").set_index("clone")["value"]
    columns = {
        "breeding_value": values,
        "released_value": released_values,
        "change": change,
        "from_weight": from_weight,
        "places": change.apply(_places, ranked=ranked),
    }
    rows = pd.MultiIndex.from_product([clones, traits], names=["clone", "trait"])
    return pd.DataFrame({name: wide.to_numpy().ravel() for name, wide in columns.items()}, rows).reset_index()


def moves_by_trial(later: pd.DataFrame, released: pd.DataFrame) -> pd.DataFrame:
    """The rows of the table for one training set.

    `later` has the adjusted means y of its new trials, and their `variance` v, clone × trial variance included.
    `released` has by trait and clone the `clone_value` g, `clone_pev` P and `breeding_pev` B of the release. A trial's
    level is the mean of y − g over its entries, weighted by 1 / (v + P), and a clone was expected at that level plus g.
    Bayes' rule for one clone on its own then moves its breeding value, for its trial t, by

        effect = B (y_t − expected_t) / v_t / (1 + P Σ 1 / v).

    That leaves out what relatives and other traits say, so it is an estimate.
    """
    rows = later.dropna(subset="variance").merge(released, on=["trait", "clone"])
    trials = [rows[column] for column in (*TRIAL, "trait")]
    weight = 1 / (rows["variance"] + rows["clone_pev"].fillna(0))
    weighted = weight * (rows["mean"] - rows["clone_value"])
    level = weighted.groupby(trials).transform("sum") / weight.groupby(trials).transform("sum")
    rows["expected"] = level + rows["clone_value"]
    precision = 1 / rows["variance"]
    in_all_trials = precision.groupby([rows["trait"], rows["clone"]]).transform("sum")
    surprise = rows["mean"] - rows["expected"]
    rows["effect"] = rows["breeding_pev"] * precision * surprise / (1 + rows["clone_pev"] * in_all_trials)
    return rows[[*TRIAL, "trait", "clone", "n_plots", "mean", "expected", "effect"]]


def _weighted(terms: pd.DataFrame, gebv: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """The coefficients, and clones × weighted traits for the clones that have them all."""
    factors = coefficients(terms.set_index("trait"))
    sources = terms.loc[terms["weight"] != 0, ["trait", "model", "model_training"]]
    own = gebv.merge(sources.rename(columns={"model_training": "training"}), on=list(MODEL))
    return factors, own.pivot(index="clone", columns="trait", values="gebv").reindex(columns=factors.index).dropna()


def _places(change: pd.Series, ranked: pd.Series) -> pd.Series:
    """How many of the other `ranked` clones each is above only through its `change`. Negative: below."""
    ordered = np.sort(ranked.round(DECIMALS))
    value = ranked.reindex(change.index)
    with_it = value.round(DECIMALS)
    without = (value - change).round(DECIMALS)
    passed = np.searchsorted(ordered, with_it, "right") - np.searchsorted(ordered, without, "right")
    itself = with_it > without
    return (passed - itself).where(value.notna())
