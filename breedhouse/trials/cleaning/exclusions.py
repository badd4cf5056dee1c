"""What the `[exclusions]` of the settings leave out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from breedhouse.trials.options import ExclusionOptions
from breedhouse.wording import folded

EXCLUDED = "excluded by [exclusions."
"""How the reason of every excluded value begins."""
_COLUMNS = {
    "season": ("season", "sheet_season"),
    "trial": ("trial", "whole_trial", "sheet_trial"),
    "location": ("location",),
    "rep": ("rep",),
    "plot": ("plot", "plot_name"),
    "clone": ("clone", "name"),
}
"""Each key's columns. A trial answers to its name in the sheet and to its name in the warehouse."""


def mention(name: str) -> str:
    return f"{EXCLUDED}{name}]"


def reason_of(name: str, exclusion: ExclusionOptions) -> str:
    return f"{mention(name)}: {exclusion.reason.rstrip('. ')}"


def is_named(names: Iterable[str], patterns: Sequence[str]) -> bool:
    """Whether a pattern gives one of the names. Letter case and runs of spaces do not count, and `*` is any text."""
    plain = [folded(name) for name in names]
    # Brackets and question marks stand in real headers, so they have no meaning here.
    return any(fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", folded(each))) for each in patterns for name in plain)


def of_institute(exclusions: Mapping[str, ExclusionOptions], institute: str) -> dict[str, ExclusionOptions]:
    return {name: own for name, own in exclusions.items() if not own.institute or is_named([institute], own.institute)}


def excluded_rows(rows: pd.DataFrame, exclusion: ExclusionOptions) -> np.ndarray:
    """Which rows have the exclusion's plots. A plot that it picks out is left out of every file that has it."""
    found = np.ones(len(rows), bool)
    for key, columns in _COLUMNS.items():
        if patterns := getattr(exclusion, key):
            found &= np.any([matching(rows[column], patterns) for column in columns if column in rows], axis=0)
    if exclusion.plot or exclusion.clone or exclusion.rep or exclusion.location:
        return rows["plot_id"].isin(rows.loc[found, "plot_id"]).to_numpy()
    return found


def matching(cells: pd.Series, patterns: Sequence[str]) -> np.ndarray:
    return cells.isin([cell for cell in cells.dropna().unique() if is_named([cell], patterns)]).to_numpy()
