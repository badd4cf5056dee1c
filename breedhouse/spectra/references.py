"""The measured values that belong to each scanned sample."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from breedhouse.spectra.placing import SAMPLE
from breedhouse.trials.cleaning.labels import give_numbers, labelled, missing_labels
from breedhouse.trials.cleaning.observations import ROW
from breedhouse.trials.options import TraitOptions


def reference_values(placed: pd.DataFrame, own: pd.DataFrame, observations: pd.DataFrame) -> pd.DataFrame:
    """Rows of season, trial, sample, trait, value and label. A scan's `own` columns win over the trial sheets.

    Where either side has no plot number, the values of the clone in that trial and replicate count.
    """
    sample, usable = SAMPLE[1:], placed[placed["problem"].isna()]
    carried = usable.merge(own, on=ROW).assign(rank=0)
    entries = usable.loc[usable["is_matched"], [*sample, "clone", "plot", "rep"]].drop_duplicates()
    observed = entries.merge(observations, on=["season", "trial", "clone"], suffixes=("", "_observed"))
    same_plot, same_rep = (observed[role] == observed[f"{role}_observed"] for role in ("plot", "rep"))
    no_plot, no_rep = (observed[[role, f"{role}_observed"]].isna().any(axis=1) for role in ("plot", "rep"))
    observed = observed.assign(rank=np.where(same_plot, 1, 2))[same_plot | (no_plot & (same_rep | no_rep))]
    both = pd.concat([carried, observed], ignore_index=True)
    best = both["rank"] == both.groupby([*sample, "trait"])["rank"].transform("min")
    return both.loc[best, [*sample, "trait", "value", "label"]]


def checked_values(
    values: pd.DataFrame, traits: Mapping[str, TraitOptions]
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Apply each trait's `labels` and `range` to the values in files of scans, as they are applied to trial sheets."""
    values, doubts = values.copy(), []
    for trait, options in traits.items():
        for label in missing_labels(options.labels):
            values = values[~labelled(values, trait, label)]
        give_numbers(values, trait, options.labels)
        low, high = options.range or (-np.inf, np.inf)
        outside = values[(values["trait"] == trait) & ((values["value"] < low) | (values["value"] > high))]
        if len(outside):
            first = f"such as {outside['value'].iloc[0]:g} in {outside['file'].iloc[0]}, line {outside['line'].iloc[0]}"
            doubts.append((trait, f"{len(outside)} values are outside the range {low:g} to {high:g}, {first}."))
            values = values.drop(outside.index)
    return values, doubts
