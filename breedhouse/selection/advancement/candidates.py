"""The entries of the trials that a rule names."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.wording import first_few

TRIAL = ["institute", "season", "trial"]


class RuleError(BreedhouseError):
    """The settings ask for an advancement rule that cannot be applied. Other rules do not depend on it."""


def chosen_trials(trials: pd.DataFrame, rule: AdvancementOptions) -> pd.DataFrame:
    """The rows of `trials` that a rule names. Every name must find something, so that a misspelling loses no clone."""
    for column, patterns in {"institute": rule.institutes, "season": rule.seasons, "trial": rule.trials}.items():
        if patterns:
            trials = trials[trials[column].isin(_matching(column, patterns, sorted(set(trials[column]))))]
    return trials if rule.trials or rule.seasons else latest_trials(trials)


def latest_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Those of each institute's last season. Seasons go by the numbers in their labels, and then by the letters."""

    def order(season: str) -> tuple[list[int], list[int], str]:
        numbers = [int(digits) for digits in re.findall(r"[0-9]{1,9}", season)]
        return [number for number in numbers if 1000 <= number < 3000][:1], numbers, season

    last = {institute: max(seasons, key=order) for institute, seasons in trials.groupby("institute")["season"]}
    return trials[trials["season"] == trials["institute"].map(last)]


def entries_of(plots: pd.DataFrame) -> pd.DataFrame:
    """By clone: its institute, its plots, and whether any of them is marked as a check's."""
    counts = plots.drop_duplicates(["clone", "institute", "season", "plot_id"]).groupby(["clone", "institute"]).size()
    main = counts.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("clone")
    entries = main.set_index("clone")[["institute"]].sort_index()
    marked = plots.loc[plots["is_check"].fillna(False).astype(bool), "clone"]
    return entries.assign(n_plots=counts.groupby("clone").sum(), is_marked=entries.index.isin(marked))


def _matching(kind: str, patterns: Sequence[str], names: Collection[str]) -> set[str]:
    matched: set[str] = set()
    for pattern in patterns:
        glob = pattern.casefold().replace("[", "[[]")  # Brackets in a name are brackets.
        if not (found := {name for name in names if fnmatchcase(name.casefold(), glob)}):
            raise RuleError(f"No {kind} matches `{pattern}`. It can choose from: {first_few(names, 30) or 'none'}.")
        matched |= found
    return matched
