"""Of copies of one trial that put its values on different clones, keeps the one with the right names."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from breedhouse.trials.cleaning.exclusions import excluded_rows, of_institute
from breedhouse.trials.cleaning.twins import SAME, TRIAL, Plots
from breedhouse.trials.options import ExclusionOptions

MAX_TRAITS = 3
MIN_CLONES = 5
MARGIN = 0.1
"""A copy must be better by this much to replace the one that its name and date would choose."""


def keep_sound_copies(
    twins: pd.DataFrame, digests: pd.DataFrame, plots: Plots, exclusions: Mapping[str, ExclusionOptions]
) -> pd.DataFrame:
    """`twins` from `find_twins`, with each group's copies pointing to the one that agrees with itself and with others.

    A copy that the settings exclude leaves its group, so that it takes no other with it.
    """
    at_home = twins["institute"] == twins["same_institute"]
    parts = [twins[~at_home]]
    for (institute, *kept), own in twins[at_home].groupby(["institute", *SAME], dropna=False):
        if own["has_same_clones"].all():
            parts.append(own)
            continue
        first = own.head(1).assign(**dict(zip(TRIAL, kept, strict=True)), has_same_clones=True, has_same_plots=True)
        copies = pd.concat([first, own], ignore_index=True).astype(dict.fromkeys(TRIAL, "str"))
        others = _keys(copies)
        copies = copies[~_is_excluded(copies, of_institute(exclusions, str(institute)))].reset_index(drop=True)
        if len(copies) < 2:
            continue
        telling = digests[(digests["institute"] == institute) & digests["is_telling"] & _keys(digests).isin(others)]
        counts = telling.groupby("trait")["n_values"].agg(["size", "sum"]).sort_values(["size", "sum"], ascending=False)
        values = plots(str(institute), sorted(counts.index[:MAX_TRAITS])).dropna(subset=["name", "value"])
        best = copies.loc[
            _best(_keys(copies), values.assign(key=_keys(values), name=values["name"].str.casefold()), others)
        ]
        rest = copies.drop(best.name).assign(**{same: best[column] for same, column in zip(SAME, TRIAL, strict=True)})
        for flag in ("has_same_clones", "has_same_plots"):
            rest[flag] &= best[flag]
        parts.append(rest)
    return pd.concat(parts, ignore_index=True)


def repeatability(plots: pd.DataFrame) -> float:
    """The correlation between two plots of one clone, by one-way analysis of variance (Lessells and Boag 1987)."""
    by_clone = plots.groupby("name")["value"]
    sizes, n = by_clone.size(), len(plots)
    if n - len(sizes) < MIN_CLONES or len(sizes) < 2 or plots["value"].nunique() < 2:
        return np.nan
    within = ((plots["value"] - by_clone.transform("mean")) ** 2).sum() / (n - len(sizes))
    between = (sizes * (by_clone.mean() - plots["value"].mean()) ** 2).sum() / (len(sizes) - 1)
    size = (n - (sizes**2).sum() / n) / (len(sizes) - 1)
    return float((between - within) / (between + (size - 1) * within))


def _best(copies: pd.Series, values: pd.DataFrame, group: pd.Series) -> int:
    """By repeatability, and by the correlation of its clones' means with their means in other trials."""
    by_trial = values.groupby(["key", "trait"])["value"]
    values = values.assign(value=(values["value"] - by_trial.transform("mean")) / by_trial.transform("std")).dropna(
        subset="value"
    )
    elsewhere = values[~values["key"].isin(group)].groupby(["trait", "name"])["value"].mean()
    scores = []
    for key in copies:
        own = values[values["key"] == key]
        both = pd.concat([own.groupby(["trait", "name"])["value"].mean(), elsewhere], axis=1, join="inner")
        itself = pd.Series([repeatability(plots) for _, plots in own.groupby("trait")], dtype=float).mean()
        scores.append((itself, both.corr(min_periods=MIN_CLONES).iloc[0, 1]))
    # What can be known of one copy only does not count: another spelling of the names is no fault.
    total = pd.DataFrame(scores).dropna(axis=1).sum(axis=1)
    return int(total.idxmax()) if total.max() > total[0] + MARGIN else 0


def _keys(rows: pd.DataFrame) -> pd.Series:
    season, trial, location = (rows[column].astype("str").fillna("").str.casefold() for column in TRIAL)
    return season + "\n" + trial + "\n" + location


def _is_excluded(trials: pd.DataFrame, exclusions: Mapping[str, ExclusionOptions]) -> np.ndarray:
    found = np.zeros(len(trials), bool)
    for one in exclusions.values():
        if not (one.column or one.trait or one.plot or one.clone or one.rep):
            found |= excluded_rows(trials.assign(plot_id=trials.index), one)
    return found
