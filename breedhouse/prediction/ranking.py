"""From any model's values to ranks and classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.prediction.protocol import doubt_about
from breedhouse.trials.options import SIGNS, TraitOptions


def ranked(
    rows: pd.DataFrame, ranks: Mapping[str, str], is_known: pd.Series | bool, trait: TraitOptions, digits: int = 9
) -> pd.DataFrame:
    """One trait's rows by clone, with `class`, and with each of the `ranks` from the column that it names.

    Rank 1 is the best, and only the clones that are known get one, if the trait has a direction. Values that
    agree to `digits` tie, as those of duplicates do, and then go by name.
    """
    is_known = pd.Series(is_known, rows.index)
    rows = rows.sort_values("clone")
    known = rows[is_known[rows.index]]
    sign = SIGNS.get(trait.direction or "", np.nan)
    for rank, column in ranks.items():
        scaled = known[column] / (known[column].abs().max() or np.nan)
        rows[rank] = (sign * scaled.round(digits)).rank(method="first", ascending=False)
    if trait.classes:
        rows["class"] = pd.Series(classes(known["predicted"], trait.classes), known.index, dtype="str")
    return rows.reset_index(drop=True)


def ranked_gebvs(
    scores: pd.DataFrame, summary: Mapping[str, Any], intercepts: pd.Series, homes: pd.Series, trait: TraitOptions
) -> pd.DataFrame:
    """The rows of `gebv`. `homes` maps a clone to its institute, whose intercept `predicted` adds."""
    scores = scores.assign(institute=scores["clone"].map(homes))
    scores["predicted"] = scores["gebv"] + scores["institute"].map(intercepts).fillna(intercepts.mean())
    return ranked(scores, {} if doubt_about(summary) else {"rank": "gebv"}, True, trait)


def classes(predicted: pd.Series, upper_limits: Mapping[str, float]) -> np.ndarray:
    names, limits = zip(*sorted(upper_limits.items(), key=lambda item: item[1]), strict=True)
    return np.array(names)[np.searchsorted(limits[:-1], predicted)]
