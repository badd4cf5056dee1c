"""A few numbers for each trial and trait of a file. They show copies of a trial, and what kind of scale a trait has."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from breedhouse.traits.meaning import Vocabulary
from breedhouse.traits.quantities import YIELDS
from breedhouse.trials.cleaning.twins import TRIAL

MIN_DISTINCT = 5
"""A trait with fewer different values in a trial could agree with another's by chance."""
MIN_DISTINCT_ALONE = 20
"""The same, for values that are compared without their clones or plots."""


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
    by_group = pd.Series(value).groupby(group)
    ranks = by_group.rank().to_numpy() - (n_values[group] + 1) / 2
    return found.assign(
        trait=np.asarray(trait.take(first), object),
        n_values=n_values,
        n_distinct=n_distinct,
        median=by_group.median(),
        upper=by_group.quantile(0.95),
        with_yield=_with_yield(group, at, trait, ranks),
        by_rank=pd.Series(_sketches(group, of_clone, ranks), dtype="Int64").where(n_clones > 1),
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


def _sketches(group: np.ndarray, of_clone: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Per group, the signs of 64 random projections of the clones' ranks (Charikar 2002).

    Where two groups rank their clones alike, few of the bits differ. A clone's weights are the bits of its hash.
    """
    clone, hashes = pd.factorize(of_clone)
    signs = 2.0 * np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64) - 1
    totals = coo_array((ranks, (group, clone)), shape=(group.max(initial=-1) + 1, len(hashes))).tocsr()
    return np.packbits(totals @ signs > 0, axis=1).view(np.int64)[:, 0]


def _with_yield(group: np.ndarray, at: np.ndarray, trait: pd.Categorical, ranks: np.ndarray) -> np.ndarray:
    """Per group, the correlation of its plots' ranks with their ranks in the file's best-measured yield."""
    vocabulary, counts = Vocabulary(), pd.Series(trait).value_counts()
    quantities = ((name, vocabulary.meaning(name).quantity) for name in counts.index[counts > 0])
    is_yield = np.asarray(trait == next((name for name, own in quantities if own and own.name in YIELDS), ""))
    of_plot = np.zeros(at.max(initial=0) + 1)
    of_plot[at[is_yield]] = ranks[is_yield]
    own, yields = ranks * (of_plot[at] != 0), of_plot[at]
    spread = np.sqrt(np.bincount(group, own**2) * np.bincount(group, yields**2))
    return np.bincount(group, own * yields) / np.where(spread > 0, spread, np.nan)
