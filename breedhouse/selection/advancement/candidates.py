"""The entries of the trials that a rule names."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.trials.analysis.options import STAGES
from breedhouse.trials.seasons import latest_first
from breedhouse.wording import first_few

TRIAL = ["institute", "season", "trial"]
GONE_ON = 0.05
"""A stage has been decided if this share of its entries stood in a later trial."""


class RuleError(BreedhouseError):
    """The settings ask for an advancement rule that cannot be applied. Other rules do not depend on it."""


def chosen_trials(trials: pd.DataFrame, rule: AdvancementOptions, harvests: pd.DataFrame) -> pd.DataFrame:
    """The rows of `trials` that a rule names. Every name must find something, so that a misspelling loses no clone.

    A rule that names no trial and no season gets each institute's latest season in `harvests`.
    """
    for column, patterns in {"institute": rule.institutes, "season": rule.seasons, "trial": rule.trials}.items():
        if patterns:
            trials = trials[trials[column].isin(_matching(column, patterns, sorted(set(trials[column]))))]
    if rule.trials or rule.seasons:
        return trials
    last = {institute: latest_first(seasons)[0] for institute, seasons in harvests.groupby("institute")["season"]}
    return trials[trials["season"] == trials["institute"].map(last)]


def stages_to_decide(harvests: pd.DataFrame, entries: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By stage, one institute's trials whose entries wait for a decision, the most advanced stage first.

    `harvests` has its harvested trials with their `stage`, and `entries` their clones without the checks. These are
    the stages of the latest season. A stage that the latest season lacks is taken from the season before, unless its
    clones have gone on since: one series may be named after the year of planting, and another after that of harvest.
    """
    latest, *earlier = latest_first(harvests["season"])
    gone_on = entries.loc[entries["season"] == latest, "clone"]
    found = {}
    for stage in reversed(STAGES):
        own = harvests[harvests["stage"] == stage]
        trials = own.loc[own["season"] == latest, TRIAL]
        if trials.empty and len(before := own.loc[own["season"].isin(earlier[:1]), TRIAL]):
            clones = entries.merge(before)["clone"].drop_duplicates()
            trials = before if clones.isin(gone_on).mean() < GONE_ON else trials
        if len(trials):
            found[stage] = trials.drop_duplicates()
    return found


def entries_of(plots: pd.DataFrame, checks: pd.DataFrame, stages: pd.DataFrame) -> pd.DataFrame:
    """By clone: its institute, its plots, its usual stage, and whether it is a check in most of its trials.

    `checks` has a row for each check of each trial, and `stages` the stage of each trial.
    """
    plots = plots.drop_duplicates(["clone", "institute", "season", "plot_id"])
    grown = plots[[*TRIAL, "clone"]].drop_duplicates()
    as_check = grown.merge(checks[[*TRIAL, "clone"]].drop_duplicates()).groupby("clone").size()
    entries = plots.groupby("clone").size().to_frame("n_plots")
    return entries.assign(
        institute=_commonest(plots, "institute"),
        stage=_commonest(grown.merge(stages[[*TRIAL, "stage"]].drop_duplicates()), "stage"),
        is_check=2 * as_check.reindex(entries.index, fill_value=0) > grown.groupby("clone").size(),
    )


def _commonest(rows: pd.DataFrame, column: str) -> pd.Series:
    """By clone."""
    counts = rows.groupby(["clone", column]).size().sort_values(ascending=False, kind="stable")
    return counts.index.to_frame(index=False).drop_duplicates("clone").set_index("clone")[column]


def _matching(kind: str, patterns: Sequence[str], names: Collection[str]) -> set[str]:
    matched: set[str] = set()
    for pattern in patterns:
        glob = pattern.casefold().replace("[", "[[]")  # Brackets in a name are brackets.
        if not (found := {name for name in names if fnmatchcase(name.casefold(), glob)}):
            raise RuleError(f"No {kind} matches `{pattern}`. It can choose from: {first_few(names, 30) or 'none'}.")
        matched |= found
    return matched
