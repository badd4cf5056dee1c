"""Sparse testing (Jarquín et al. 2020): which entries go to which locations when plots or planting material are short.

Every entry keeps its replicates within a trial, and goes to fewer locations. The checks and a few common entries grow
everywhere, so that the locations can be compared. Each family is spread over the locations, so that an entry has
relatives where it does not grow itself. Entries are numbers, as in `blocks`.
"""

from collections.abc import Callable

import numpy as np

from breedhouse.graphs import linked_groups
from breedhouse.trials.design.blocks import DesignError

COMMON_SHARE = 0.05
MIN_COMMON = 2
MIN_ENTRIES = 4
"""At each location."""


def sparse_allocation(
    most_locations: np.ndarray,
    family: np.ndarray,
    n_locations: int,
    plots_for: Callable[[int], int],
    max_plots: int | None,
    rng: np.random.Generator,
    *,
    has_checks: bool,
) -> np.ndarray:
    """Entries × locations: True where an entry is planted. The locations' numbers of entries differ by at most one.

    `most_locations` is how many locations each entry has material for, and `plots_for` gives the plots of a trial with
    so many entries, checks included.
    """
    n_places = _places_within_budget(most_locations, n_locations, plots_for, max_plots)
    counts = _location_counts(most_locations, family, n_locations, n_places, rng)
    is_planted = _assigned(counts, family, n_locations, rng)
    entry, location = is_planted.nonzero()
    groups = linked_groups(n_locations + len(counts), location, n_locations + entry)
    if not has_checks and len(set(groups[:n_locations])) > 1:
        raise DesignError(
            "No clone would link all the locations, so their entries could not be compared. "
            "Name `checks`, or allow more plots."
        )
    return is_planted


def _places_within_budget(
    most_locations: np.ndarray, n_locations: int, plots_for: Callable[[int], int], max_plots: int | None
) -> int:
    """The most pairs of an entry and a location that the material and the budget allow."""

    def plots(n_places: int) -> int:
        each, n_larger = divmod(n_places, n_locations)
        return (n_locations - n_larger) * plots_for(each) + n_larger * plots_for(each + 1)

    n_entries = len(most_locations)
    most = int(most_locations.sum())
    fewest = max(n_entries, min(MIN_ENTRIES, n_entries) * n_locations)
    if most < fewest:
        raise DesignError(
            f"There is too little material to plant {min(MIN_ENTRIES, n_entries)} entries at each of {n_locations} "
            "locations. Name fewer `locations`, or use fewer `reps`."
        )
    if max_plots is None:
        return most
    for n_places in range(min(most, max_plots), fewest - 1, -1):
        if plots(n_places) <= max_plots:
            return n_places
    raise DesignError(
        f"`max_plots` = {max_plots:,} is too few for {n_entries:,} entries and their checks, even if each entry goes "
        f"to as few locations as possible. What would fit: `max_plots` = {plots(fewest):,}; or fewer entries, `reps` "
        "or `locations`."
    )


def _location_counts(
    most_locations: np.ndarray, family: np.ndarray, n_locations: int, n_places: int, rng: np.random.Generator
) -> np.ndarray:
    """Each entry gets one location, the common entries get all, and the places that remain are shared equally."""
    n_entries = len(family)
    turns = _families_in_turn(family, rng)
    counts = np.ones(n_entries, int)
    affordable = (n_places - n_entries) // max(n_locations - 1, 1)
    n_common = min(max(MIN_COMMON, round(COMMON_SHARE * n_entries)), affordable)
    counts[turns[most_locations[turns] == n_locations][:n_common]] = n_locations
    while left := n_places - counts.sum():
        counts[turns[counts[turns] < most_locations[turns]][:left]] += 1
    return counts


def _families_in_turn(family: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The entries in a random order in which each family has one before any has a second."""
    order = rng.permutation(len(family))
    by_family = np.argsort(family[order], kind="stable")
    sorted_families = family[order][by_family]
    turn = np.empty(len(family), int)
    turn[by_family] = np.arange(len(family)) - np.searchsorted(sorted_families, sorted_families)
    return order[np.argsort(turn, kind="stable")]


def _assigned(counts: np.ndarray, family: np.ndarray, n_locations: int, rng: np.random.Generator) -> np.ndarray:
    """Family by family, each entry takes the emptiest locations.

    Among equally empty ones, it takes those with the fewest of its family, and then those that share the fewest entries
    with the locations that it has already.
    """
    is_planted = np.zeros((len(counts), n_locations), bool)
    shared = np.zeros((n_locations, n_locations), int)
    relatives = np.zeros((family.max() + 1, n_locations), int)
    family_order = rng.permutation(family.max() + 1)
    for entry in np.lexsort((rng.random(len(counts)), family_order[family])):
        own = is_planted[entry]
        for _ in range(counts[entry]):
            keys = (rng.random(n_locations), shared[own].sum(axis=0), relatives[family[entry]], shared.diagonal(), own)
            own[np.lexsort(keys)[0]] = True
        shared += np.outer(own, own)
        relatives[family[entry]] += own
    return is_planted
