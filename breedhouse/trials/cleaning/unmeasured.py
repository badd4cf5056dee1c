"""Numbers that stand for "not measured", and values outside a trait's known range.

Each function takes rows of trait and value, with the number of each row's `trial`, and says which to set aside.
"""

import numpy as np
import pandas as pd

CODES = (-99999, -9999, -999.9, -999, -99.9, -99, -9, -1, 99, 99.9, 999, 999.9, 9999, 99999)
APART = 3
"""A positive code must be so many times the largest other value."""
MIN_OTHERS = 5
MIN_ZEROS = 4
"""A replicate or a trial with fewer plots may be all 0 by chance."""
MOST_OUTSIDE = 0.25
HARVESTED = ("yield", "dry yield", "top yield", "harvest weight", "root number", "harvest index", "height")
"""Quantities that are 0 on a dead plot, but on no whole trial."""


def is_code(values: pd.DataFrame, trial: np.ndarray) -> np.ndarray:
    """-9, 999 and the like, where the other values of the trait in the trial are nowhere near."""
    value = values["value"].to_numpy()
    found = np.isin(value, CODES)
    if not found.any():
        return found
    others = pd.Series(np.where(found, np.nan, value))
    by_trial, by_trait = (
        others.groupby(key) for key in (trait_in_trial(values, trial), values["trait"].cat.codes.to_numpy())
    )
    # A trial that has hardly anything but the code is judged by the season's other trials.
    has_own = by_trial.transform("count") >= MIN_OTHERS
    least, greatest = (by_trial.transform(how).where(has_own, by_trait.transform(how)) for how in ("min", "max"))
    is_above = (value >= APART * greatest) & (greatest > 0)
    is_above &= (value > 100) | (greatest <= 10)  # 99 may be a real percentage, but is no score.
    is_below = (value < 0) & (by_trait.transform("min") >= 0) | (least < 0) & (value <= -99) & (value <= 10 * least)
    return found & (is_above | is_below).to_numpy() & (by_trait.transform("count") >= MIN_OTHERS).to_numpy()


def is_unmeasured_zero(values: pd.DataFrame, trial: np.ndarray, rep: np.ndarray, known: pd.DataFrame) -> np.ndarray:
    """Zeros that fill a replicate while the trial's other plots have hardly any, or that the trait cannot have.

    `known` has `can_be_zero` and `quantity` by trait.
    """
    value = values["value"].to_numpy()
    is_zero, is_number = value == 0, ~np.isnan(value)
    if not is_zero.any():
        return is_zero
    in_trial = trait_in_trial(values, trial)
    in_rep = pd.factorize(in_trial * (rep.max() + 2) + rep + 1)[0]

    def count(group: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.bincount(group, which)[group]

    is_blank = (count(in_rep, is_zero) == count(in_rep, is_number)) & (count(in_rep, is_zero) >= MIN_ZEROS)
    n_others, n_other_zeros = count(in_trial, is_number & ~is_blank), count(in_trial, is_zero & ~is_blank)
    stands_out = (n_others >= MIN_ZEROS) & (n_other_zeros <= 0.1 * n_others)
    is_harvested = values["trait"].isin(known.index[known["quantity"].isin(HARVESTED)]).to_numpy()
    is_impossible = values["trait"].isin(known.index[~known["can_be_zero"].astype(bool)]).to_numpy()
    return is_zero & (is_impossible | is_blank & (stands_out | is_harvested & (n_others == 0)))


def is_outside(values: pd.DataFrame, trial: np.ndarray, known: pd.DataFrame) -> np.ndarray:
    """Outside `low` and `high` of `known`. A trial with many such values is in another unit, and keeps them all."""
    trait, value = values["trait"].cat, values["value"].to_numpy()
    low, high = (known[limit].reindex(trait.categories).to_numpy(float)[trait.codes] for limit in ("low", "high"))
    found = (value < low) | (value > high)
    if not found.any():
        return found
    group = trait_in_trial(values, trial)
    return found & (np.bincount(group, found) <= MOST_OUTSIDE * np.bincount(group))[group]


def trait_in_trial(values: pd.DataFrame, trial: np.ndarray) -> np.ndarray:
    """A number for each pair of a trial and a trait."""
    return pd.factorize(trial * len(values["trait"].cat.categories) + values["trait"].cat.codes.to_numpy())[0]
