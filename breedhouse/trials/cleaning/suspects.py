"""Probable mistakes: text among numbers, numbers far too large, and values that a formula contradicts."""

import numpy as np
import pandas as pd

from breedhouse.trials.cleaning.unmeasured import trait_in_trial

DOUBTFUL = 20
UNMEANT = 1000
"""How many times the trial's large values a value must be to get a doubt, and to be set aside."""
MIN_VALUES = 5
AGREEMENT = 0.05
"""A recorded value and its formula agree within this share."""


def stray_text(values: pd.DataFrame, file: np.ndarray) -> np.ndarray:
    """Which values are text in a trait that is mostly numbers, in their file or in the season.

    Text with a digit in it, such as `3O.1` or a number that a spreadsheet shows as a date, needs only half.
    """
    is_text = values["value"].isna().to_numpy()
    if not is_text.any():
        return is_text
    trait = values["trait"].cat.codes.to_numpy(int)
    numbers = np.zeros(len(values))
    for group in (trait, pd.factorize(trait * (file.max() + 1) + file)[0]):
        numbers = np.maximum(numbers, (np.bincount(group, ~is_text) / np.maximum(np.bincount(group), 1))[group])
    spellings, label = values["label"].cat.categories.astype("str"), values["label"].cat.codes
    has_digit = np.asarray(spellings.str.contains("[0-9]"))[label]
    is_early_date = np.asarray(spellings.str.match(r"(1899|190[0-9])-[0-9]{2}-"))[label]
    return is_text & ((numbers > 0.5) | (has_digit & (numbers == 0.5)) | is_early_date)


def excess(values: pd.DataFrame, trial: np.ndarray) -> np.ndarray:
    """Each value's size over the ninth decile of its trait in its trial, zeros apart; 0 where none stands out."""
    size = np.abs(np.nan_to_num(values["value"].to_numpy()))
    group = trait_in_trial(values, trial)
    greatest = np.zeros(group.max(initial=-1) + 1)
    np.maximum.at(greatest, group, size)
    n_values = np.bincount(group, size > 0)
    n_large = np.bincount(group, size * DOUBTFUL > greatest[group])
    is_looked_at = ((n_values >= MIN_VALUES) & (n_large <= 0.1 * n_values + 1))[group] & (size > 0)
    own = pd.Series(size[is_looked_at])
    deciles = own.groupby(group[is_looked_at]).quantile(0.9, interpolation="lower")
    ratio = np.zeros(len(values))
    ratio[is_looked_at] = own / deciles[group[is_looked_at]].to_numpy()
    return ratio


def disagreements(both: pd.DataFrame) -> pd.DataFrame:
    """Per trial in which some differ, from rows of file, trial, trait, the `recorded` value and the `formula`'s."""
    both = both[np.isfinite(both["formula"]) & both["recorded"].notna()]
    usual = both["recorded"].abs().groupby(both["trial"]).transform("mean")
    # The second limit allows for the rounding of small values.
    limit = np.maximum(AGREEMENT * both[["recorded", "formula"]].abs().max(axis=1), 0.01 * usual)
    both = both.assign(n_plots=both.groupby("trial")["trial"].transform("size"))
    differ = both[(both["recorded"] - both["formula"]).abs() > limit]
    differ = differ.assign(ratio=differ["recorded"] / differ["formula"].where(differ["formula"] != 0))
    return differ.groupby(["trial", "trait"], as_index=False).agg(
        file=("file", "first"), n_plots=("n_plots", "first"), n_differing=("ratio", "size"), ratio=("ratio", "median")
    )
