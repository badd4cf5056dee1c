"""Finds a trial that has landed twice under different names or seasons, so that it counts once."""

import numpy as np
import pandas as pd

from breedhouse.graphs import linked_groups
from breedhouse.trials.cleaning.trial_names import Notes

TRIAL = ["season", "trial", "location"]
SAME = [f"same_{column}" for column in TRIAL]
MIN_DISTINCT = 5
"""A trait with fewer different values in a trial could agree with another's by chance."""
MIN_DISTINCT_ALONE = 20
"""The same, for values that are compared without their clones or plots."""
ENOUGH_TRAITS = 3
_NODE = ["institute", *TRIAL]
_DIGESTS = ("by_clone", "by_plot", "by_value")
_COLUMNS = [*_NODE, "same_institute", *SAME, "n_traits", "has_same_plots", "has_same_clones"]


def digest_trials(rows: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Of one file: per trial and trait, digests of the values with their clones, with their plots, and alone."""
    plots = rows[rows["problem"].isna()].reset_index(drop=True)
    sheets = pd.Index(rows["sheet"].unique())
    own_sheet = pd.Categorical(values["sheet"])
    lines = (sheets.get_indexer(own_sheet.categories)[own_sheet.codes] << 32) + values["line"].to_numpy()
    at = pd.Index((sheets.get_indexer(plots["sheet"]) << 32) + plots["line"].to_numpy()).get_indexer(lines)
    is_number = (at >= 0) & values["value"].notna().to_numpy()
    if (plots["line"] != plots["first_line"]).any():  # A join with another table may have doubled some rows.
        plot = plots.groupby(["sheet", "first_line"]).ngroup().to_numpy()
        is_number &= ~values[["trait", "value"]].assign(plot=plot[at]).duplicated().to_numpy()
    at, value = at[is_number], values["value"].to_numpy()[is_number]
    trait = pd.Categorical(values["trait"])[is_number]
    trial = plots.groupby(TRIAL, dropna=False).ngroup().to_numpy()
    group, keys = pd.factorize(trial[at] * len(trait.categories) + trait.codes)

    def total(weights: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(keys), weights.dtype)
        np.add.at(sums, group, weights)
        return sums

    def distinct(hashes: np.ndarray) -> np.ndarray:
        return total((~pd.Index(hashes + group.astype(np.uint64)).duplicated()).astype(int))

    # In single precision, as programs write the same number with more or fewer digits.
    of_value = pd.util.hash_array(value.astype(np.float32).view(np.uint32).astype(np.uint64))
    of_clone, of_plot = (_hashes(plots[column])[at] for column in ("name", "plot"))
    with_clone, with_plot = pd.util.hash_array(of_value ^ of_clone), pd.util.hash_array(of_value ^ of_plot)
    first = np.zeros(len(keys), int)
    first[group] = np.arange(len(group))
    found = plots[[*TRIAL, "is_trial_named", "downloaded"]].take(at[first]).reset_index(drop=True)
    n_values, n_clones = np.bincount(group, minlength=len(keys)), distinct(of_clone)
    n_distinct = distinct(of_value)
    # An entry's number or its seed weight is the same in every trial, and says nothing.
    is_of_the_entry = (distinct(with_clone) == n_clones) & (n_clones < n_values)
    return found.assign(
        trait=np.asarray(trait.take(first), object),
        n_values=n_values,
        n_distinct=n_distinct,
        median=pd.Series(value).groupby(group).median(),
        by_clone=pd.Series(total(with_clone).view(np.int64), dtype="Int64").where(n_clones > 1),
        by_plot=pd.Series(total(with_plot).view(np.int64), dtype="Int64").where(distinct(of_plot) > 1),
        by_value=pd.Series(total(of_value).view(np.int64), dtype="Int64").where(n_distinct >= MIN_DISTINCT_ALONE),
        is_telling=(n_distinct >= MIN_DISTINCT) & ~is_of_the_entry & ~_is_numbering(group, value, len(keys)),
    )


def _is_numbering(group: np.ndarray, value: np.ndarray, n_groups: int) -> np.ndarray:
    """Per group: evenly spaced values that are equally common, as are coordinates and serial numbers."""
    counts = pd.DataFrame({"group": group, "value": value}).groupby(["group", "value"], as_index=False).size()
    by_group = counts.groupby("group")
    gaps = by_group["value"].diff().dropna()
    is_least = gaps <= 1.001 * gaps.groupby(counts["group"]).transform("min")
    is_regular = (is_least.groupby(counts["group"]).mean() >= 0.75).reindex(range(n_groups), fill_value=False)
    return (is_regular & (by_group["size"].max() <= 1.5 * by_group["size"].mean())).to_numpy(bool)


def _hashes(names: pd.Series) -> np.ndarray:
    return pd.util.hash_array(names.fillna("").str.casefold().str.lstrip("0").to_numpy(object))


def find_twins(digests: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial that repeats another, from the rows of `digest_trials` with their institute.

    Two trials are one if three traits have the very same values, under whatever name, or more than share a name and
    differ.
    Within an institute the trial takes the name that a sheet gives, then a download's, then that with more values.
    """
    keys = digests[_NODE].assign(trial=digests["trial"].str.casefold(), location=digests["location"].str.casefold())
    digests = digests.assign(node=keys.groupby(_NODE, dropna=False).ngroup())
    pairs = _matching_pairs(digests)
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


def _matching_pairs(digests: pd.DataFrame) -> pd.DataFrame:
    """Both ways round."""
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
    pairs = pairs[(pairs["n_traits"] >= ENOUGH_TRAITS) | (pairs["n_traits"] > differing.to_numpy(int))]
    return pd.concat([pairs, pairs.rename(columns={"node_x": "node_y", "node_y": "node_x"})])


def gather_twins(rows: pd.DataFrame, twins: pd.DataFrame, season: str) -> tuple[pd.DataFrame, Notes]:
    """A season's rows, after each trial that repeats another has taken that one's season, name and location.

    `rows` must hold every season that `twins` brings a trial from. The trial is then a copy like any other.
    One whose plots cannot be paired with the other's is set aside whole.
    """
    rows = rows.reset_index(drop=True)
    rows = rows.assign(sheet_season=rows["season"], sheet_trial=rows["trial"], twin=0)
    folded = {column: rows[column].astype("str").str.casefold().fillna("") for column in TRIAL} if len(twins) else {}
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
