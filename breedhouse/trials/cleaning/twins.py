"""Finds a trial that has landed twice under different names or seasons, so that it counts once."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from breedhouse.graphs import linked_groups
from breedhouse.trials.cleaning.edited_copies import edited_copies
from breedhouse.trials.cleaning.trial_names import Notes

TRIAL = ["season", "trial", "location"]
SAME = [f"same_{column}" for column in TRIAL]
ENOUGH_TRAITS = 3
_NODE = ["institute", *TRIAL]
_DIGESTS = ("by_clone", "by_plot", "by_value")
_COLUMNS = [*_NODE, "same_institute", *SAME, "n_traits", "has_same_plots", "has_same_clones"]
Plots = Callable[[str, list[str]], pd.DataFrame]
"""From an institute and some traits, rows of `TRIAL`, name, trait and value."""


def find_twins(digests: pd.DataFrame, plots: Plots) -> pd.DataFrame:
    """A row for each trial that repeats another, from the rows of `digest_trials` with their institute.

    Two trials are one if three traits have the very same values, under whatever name, or more than share a name and
    differ. They are also one if they are `edited_copies`.
    Within an institute the trial takes the name that a sheet gives, then a download's, then that with more values.
    """
    if not digests["is_telling"].any():
        return pd.DataFrame(columns=_COLUMNS)
    keys = _folded(digests)
    digests = digests.assign(node=keys.groupby(_NODE, dropna=False).ngroup())

    def values(wanted: pd.DataFrame) -> pd.DataFrame:
        traits = wanted.groupby("institute")["trait"].unique()
        rows = pd.concat(plots(str(name), sorted(own)).assign(institute=name) for name, own in traits.items())
        return _folded(rows).merge(_folded(wanted)[[*_NODE, "trait", "node"]].drop_duplicates())

    pairs = _matching_pairs(digests)
    edited = edited_copies(digests, pairs, values).assign(has_same_plots=True, has_same_clones=True)
    pairs = pd.concat([pairs, edited]) if len(edited) else pairs
    pairs = pd.concat([pairs, pairs.rename(columns={"node_x": "node_y", "node_y": "node_x"})])
    if pairs.empty:
        return pd.DataFrame(columns=_COLUMNS)
    nodes = digests.groupby("node").agg(
        **{column: (column, "first") for column in _NODE},
        is_named=("is_trial_named", "any"),
        n_dated=("downloaded", "count"),
        n_values=("n_values", "sum"),
    )
    nodes = nodes.assign(is_dated=nodes["n_dated"] > 0, is_placed=nodes["location"].notna())
    merits = ["is_named", "is_placed", "is_dated", "n_values"]
    nodes = nodes.sort_values([*merits, *_NODE], ascending=[False] * len(merits) + [True] * len(_NODE))
    groups = linked_groups(len(nodes), pairs["node_x"].to_numpy(), pairs["node_y"].to_numpy())[nodes.index]
    numbers = nodes.index.to_series()
    at_home = numbers.groupby([groups, nodes["institute"]]).transform("first")
    same = at_home.mask(at_home == numbers, numbers.groupby(groups).transform("first"))
    same = same[same != numbers]
    found = nodes.loc[same.index, _NODE].join(nodes.loc[same, _NODE].add_prefix("same_").set_axis(same.index))
    return found.join(pairs.groupby("node_x")[_COLUMNS[-3:]].max())[_COLUMNS].reset_index(drop=True)


def _folded(rows: pd.DataFrame) -> pd.DataFrame:
    """With the trial and the location in lower case."""
    rows = rows.astype(dict.fromkeys([*_NODE, "trait"], "str"))
    return rows.assign(trial=rows["trial"].str.casefold(), location=rows["location"].str.casefold())


def _matching_pairs(digests: pd.DataFrame) -> pd.DataFrame:
    own = digests.melt(["node", "trait", "is_telling"], list(_DIGESTS), "kind", "digest").dropna().drop_duplicates()
    telling = own[own["is_telling"]]
    same = telling.merge(telling, on=["kind", "digest"]).query("node_x != node_y")
    pair = ["node_x", "node_y"]
    same = same.assign(is_placed=same["kind"] != "by_value", is_named=same["kind"] == "by_clone")
    pairs = same.groupby(pair, as_index=False).agg(
        n_traits=("trait_x", "nunique"), has_same_plots=("is_placed", "any"), has_same_clones=("is_named", "any")
    )
    own = own.drop(columns="is_telling")
    named = pairs.merge(own, left_on="node_x", right_on="node").drop(columns="node")
    named = named.merge(own, left_on=["node_y", "trait", "kind"], right_on=["node", "trait", "kind"])
    agrees = (named["digest_x"] == named["digest_y"]).groupby([named[column] for column in [*pair, "trait"]]).any()
    differing = (~agrees).groupby(level=pair).sum().reindex(pd.MultiIndex.from_frame(pairs[pair]), fill_value=0)
    return pairs[(pairs["n_traits"] >= ENOUGH_TRAITS) | (pairs["n_traits"] > differing.to_numpy(int))]


def gather_twins(rows: pd.DataFrame, twins: pd.DataFrame, season: str) -> tuple[pd.DataFrame, Notes]:
    """A season's rows, after each trial that repeats another has taken that one's season, name and location.

    `rows` must hold every season that `twins` brings a trial from. The trial is then a copy like any other.
    One whose plots cannot be paired with the other's is set aside whole.
    """
    rows = rows.reset_index(drop=True)
    rows = rows.assign(sheet_season=rows["season"], sheet_trial=rows["trial"], twin=0)
    if twins.empty:
        return rows[rows["season"] == season], []
    folded = {column: rows[column].astype("str").str.casefold().fillna("") for column in TRIAL}
    notes = []
    for number, twin in enumerate(twins.astype(object).where(twins.notna(), None).to_dict("records"), 1):
        found = np.all([folded[column] == (twin[column] or "").casefold() for column in TRIAL], axis=0)
        if not twin["has_same_plots"]:
            rows.loc[found & rows["problem"].isna(), "problem"] = (
                f"the trial {twin['trial']!r} has the values of {twin['same_trial']!r} of {twin['same_season']} under "
                "other clones and plots, so only that one counts"
            )
            continue
        rows.loc[found, [*TRIAL, "twin"]] = [*(twin[column] for column in SAME), number]
        if twin["same_season"] == season:
            said = f"The trial {twin['trial']!r} of {twin['season']} has the values of {twin['same_trial']!r}"
            said += f" of {season}, so it counts once, as that trial."
            notes += [(file, said) for file in rows.loc[found, "file"].unique()]
    return rows[rows["season"] == season], notes


def without_copies(observations: pd.DataFrame) -> pd.DataFrame:
    """A trial of which two institutes have the same clones and values counts once, for the first of them by name."""
    if observations["institute"].nunique() < 2:
        return observations
    trial = observations.groupby([*_NODE, "trait"], dropna=False).ngroup().to_numpy()
    hashes = pd.util.hash_pandas_object(observations[["trait", "clone", "value"]], index=False)
    content = hashes.groupby(trial).transform("sum").to_numpy()
    institute = pd.Series(observations["institute"].factorize(sort=True)[0])
    return observations[(institute == institute.groupby(content).transform("min")).to_numpy()]
