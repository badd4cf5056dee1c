"""A programme's history as its institutes keep it: their own clone numbers, passports and genotype files."""

import numpy as np
import pandas as pd

from breedhouse.simulate.programme import Programme, as_typed, clone_names, passports
from breedhouse.simulate.recurrent import History

MISSING_SHARE = 0.03
SWAPPED_SHARE = 0.1
PARENTS = ["female_parent", "male_parent"]


def as_recorded(history: History, *, seed: int) -> Programme:
    """The checks come first, and the other clones in the order in which they were bred.

    Every institute types the checks. All but the first have REF and ALT swapped at some markers.
    """
    rng = np.random.default_rng(seed)
    clones = _on_record(history.clones)
    names, regions = _numbered(clones, history.plots), _regions(rng, clones)
    genotypes, places = {}, []
    for number, (institute, own) in enumerate(clones.groupby("institute", sort=False)):
        places.append(passports(rng, names[own.index].to_numpy(), institute, number, regions[own.index].to_numpy()))
        sent = own.index.union(clones.index[clones["is_check"]])
        typed = history.genotypes.take(clones=np.isin(history.genotypes.clones, sent))
        genotypes[institute] = as_typed(
            rng, history.genome, names[typed.clones], typed.calls, MISSING_SHARE, SWAPPED_SHARE if number else 0
        )
    descent = clones[["cohort"]].join(clones[PARENTS].apply(lambda parents: parents.map(names))).rename(index=names)
    return Programme(
        history.genome,
        genotypes,
        pd.concat(places, ignore_index=True).join(descent, on="clone"),
        history.plots.assign(clone=history.plots["clone"].map(names)),
        history.breeding_values.loc[clones.index].rename(index=names),
    )


def _on_record(clones: pd.DataFrame) -> pd.DataFrame:
    """A founder belongs to the institute that first crossed it. One that no record names is left out."""
    is_founder = (clones["cohort"] == clones["cohort"].min()) & ~clones["is_check"]
    crossed_by = clones.melt("institute", PARENTS).groupby("value")["institute"].first()
    institute = clones["institute"].mask(is_founder, crossed_by.reindex(clones.index))
    return clones.assign(institute=institute).dropna(subset="institute")


def _numbered(clones: pd.DataFrame, plots: pd.DataFrame) -> pd.Series:
    """The new name of each clone. After the checks, the lowest numbers go to those that are still in trials."""
    grown = plots.groupby("clone")["season"].agg(last_season="max", n_plots="size")
    ordered = clones.join(grown).sort_values(["is_check", "last_season", "n_plots"], ascending=False)
    return pd.concat(
        pd.Series(clone_names(institute, len(own)), own.index) for institute, own in ordered.groupby("institute")
    )


def _regions(rng: np.random.Generator, clones: pd.DataFrame) -> pd.Series:
    """0 or 1. A clone has its mother's region, if she is known."""
    regions: dict[str, int] = {}
    for clone, mother in clones["female_parent"].items():
        regions[clone] = regions.get(mother, int(rng.integers(2)))
    return pd.Series(regions)
