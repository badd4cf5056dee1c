"""Which groups of clones are compared, and which clones stand for a group in the haplotype scans."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.diversity.genome_windows.options import WindowOptions
from breedhouse.errors import NotEnoughDataError
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.wording import YEAR

WHOLE = "all"
COHORTS = "early vs late"


@dataclass(frozen=True)
class Group:
    name: str
    institute: str
    """Whose files hold its calls."""
    clones: tuple[str, ...]


@dataclass(frozen=True)
class Contrast:
    name: str
    groups: tuple[Group, ...]
    """Two, or one where a panel is only described."""


def whole_panel(institute: str, clones: Sequence[str], options: WindowOptions) -> Contrast:
    if len(clones) < options.min_clones:
        raise NotEnoughDataError(f"The panel has {len(clones)} clones; this needs {options.min_clones}.")
    return Contrast(WHOLE, (Group(WHOLE, institute, tuple(clones)),))


def between_institutes(first: Group, second: Group, options: WindowOptions) -> Contrast:
    for group in (first, second):
        if len(group.clones) < options.min_clones:
            raise NotEnoughDataError(f"{group.name} has {len(group.clones)} clones; this needs {options.min_clones}.")
    return Contrast(f"{first.name} vs {second.name}", (first, second))


def between_cohorts(institute: str, cohorts: pd.Series, options: WindowOptions) -> Contrast:
    """`cohorts` is by clone. A clone whose cohort names no year, such as an untested seedling, is in neither group."""
    years = pd.to_numeric(cohorts.astype("str").str.extract(f"({YEAR})")[0]).dropna().astype(int)
    if years.nunique() < 2:
        raise NotEnoughDataError(
            "The genotyped clones are not of two years or more. A clone's year is that of its first trial, "
            "or of a column `cohort` under `germplasm/`."
        )
    late_from = options.late_from or min(np.unique(years)[1:], key=lambda year: abs((years < year).mean() - 0.5))
    early = Group(f"before {late_from}", institute, tuple(years.index[years < late_from]))
    late = Group(f"from {late_from}", institute, tuple(years.index[years >= late_from]))
    if min(len(early.clones), len(late.clones)) < options.min_clones:
        raise NotEnoughDataError(
            f"{len(early.clones)} genotyped clones are from before {late_from}, and {len(late.clones)} are later. "
            f"Each side needs {options.min_clones}."
        )
    return Contrast(COHORTS, (early, late))


def haplotype_sample(group: Group, duplicates: pd.DataFrame, size: int, seed: int) -> list[str]:
    """A random sample with one clone of each set of duplicates, whose shared haplotypes would pass for a sweep.

    A clone's turn comes from its name. So groups that overlap share their samples, and a new clone moves few others.
    """
    queue = pd.Series(sorted(group.clones, key=lambda clone: hashlib.sha256(f"{seed} {clone}".encode()).digest()))
    return list(queue[~genotypes_of(queue, duplicates).duplicated()][:size])
