"""Which seasons have been harvested, and which clones are still in the programme."""

from collections.abc import Collection, Iterable

import pandas as pd

from breedhouse.traits.quantities import YIELDS
from breedhouse.trials.seasons import latest_first
from breedhouse.wording import NO, YES

AT_HARVEST = (
    *YIELDS,
    *("dry matter", "harvest index", "root number", "specific gravity", "starch", "cyanide", "protein", "oil"),
)
"""Quantities of the table `traits`. Disease and vigour are scored months earlier."""
N_ACTIVE_SEASONS = 2


def harvested(measured: pd.DataFrame, traits: pd.DataFrame) -> pd.DataFrame:
    """The rows of `measured` (institute, trait and any others) that show a harvest. `traits` is that table.

    Where an institute has no trait that is known to be measured at harvest, any trait that is modelled shows one.
    """
    modelled = traits[traits["role"].isin(["goal", "unknown"])]
    rows = measured[measured["trait"].isin(modelled["trait"])]
    is_harvest = rows["trait"].isin(modelled.loc[modelled["quantity"].isin(AT_HARVEST), "trait"])
    return rows[is_harvest | ~is_harvest.groupby(rows["institute"]).transform("any").astype(bool)]


def clone_activity(
    clones: pd.Index, grown: pd.DataFrame, harvests: pd.DataFrame, ancestors: Collection[str], listed: pd.Series
) -> pd.DataFrame:
    """By clone: last_season, is_in_trials and is_active.

    `grown` has institute, season and clone, and `harvests` institute and season. A clone that was never grown is taken
    for a seedling, unless it is one of the `ancestors` that only a pedigree knows. `listed` is from `field_lists`.
    """
    ages = {season: age for age, season in enumerate(latest_first(grown["season"]))}
    oldest = {
        institute: ages[latest_first(seasons)[:N_ACTIVE_SEASONS][-1]]
        for institute, seasons in harvests.groupby("institute")["season"]
    }
    grown = grown.assign(age=grown["season"].map(ages)).sort_values("age")
    recent = grown.loc[~(grown["age"] > grown["institute"].map(oldest)), "clone"]
    rows = grown.groupby("clone")["season"].first().reindex(clones).to_frame("last_season")
    rows["is_in_trials"] = clones.isin(recent)
    is_seedling = rows["last_season"].isna() & ~clones.isin(ancestors)
    is_ruled_out = clones.isin(listed.index[~listed])
    return rows.assign(
        is_active=clones.isin(listed.index[listed]) | (rows["is_in_trials"] | is_seedling) & ~is_ruled_out
    )


def field_lists(records: pd.DataFrame, files: Collection[str]) -> pd.Series:
    """By clone, whether germplasm tables say that it is in the field. One yes outweighs any no.

    A table says so in a column `in_field`. One of the `files` that lacks this column says yes of all its clones.
    """
    answers = records[records["attribute"] == "in_field"]
    words = answers["value"].astype("str").str.casefold()
    whole = records.loc[records["file"].isin(files) & ~records["file"].isin(answers["file"]), "clone"]
    said = dict.fromkeys(answers.loc[words.isin(NO), "clone"], False)
    return pd.Series(said | dict.fromkeys([*answers.loc[words.isin(YES), "clone"], *whole], True), dtype=bool)


def files_named(ends: Collection[str], files: Iterable[str]) -> list[str]:
    """A file may be named by any end of its path, so one name can stand for every institute's list."""
    return [file for file in set(files) if any(f"/{file}".endswith(f"/{end}") for end in ends)]
