"""Joins what the files and the parents say of a cohort's phase, and has the rest phased."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from breedhouse.genotypes.match import Match, match_markers
from breedhouse.genotypes.matrix import Genotypes, hard_calls
from breedhouse.progeny.cohort import add_file_phase, with_file_phase
from breedhouse.progeny.map_positions import on_main_chromosome


class PhasedFile(NamedTuple):
    markers: pd.DataFrame
    clones: pd.Series
    """The clone of each sample."""
    signs: np.ndarray
    """Markers × samples."""


def phase_from_files(cohort: Genotypes, files: Iterable[PhasedFile], positions: pd.DataFrame) -> np.ndarray:
    """At the cohort's markers. A marker that the map puts on another chromosome than its file does has none."""
    chromosomes = _chromosomes(cohort)
    known = np.zeros(cohort.calls.shape, np.int8, order="F")
    for markers, clones, own in files:
        is_named = markers[["ref", "alt"]].notna().all(axis=1).to_numpy()  # Nothing else says which allele is counted.
        described = Genotypes(np.empty(0, object), markers, np.empty((len(markers), 0), np.uint8))
        match = match_markers(cohort, described.take(markers=is_named))
        signs = np.zeros((cohort.n_markers, len(clones)), np.int8, order="F")
        signs[match.in_a] = oriented_phase(own[is_named], match)
        for sample, column in enumerate(cohort.index.get_indexer(clones)):
            add_file_phase(known[:, column], cohort.calls[:, column], chromosomes, signs[:, sample])
    known[~on_main_chromosome(positions, chromosomes)] = 0
    return np.ascontiguousarray(known)


def phase_cohort(
    cohort: Genotypes,
    wanted: np.ndarray,
    from_files: np.ndarray,
    from_parents: np.ndarray,
    phaser: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The phase of the `wanted` columns, and the part of it that was known.

    The `phaser` takes the calls and the known phase. It is not needed where the files phase every wanted call.
    """
    is_heterozygous = hard_calls(cohort.calls) == 1
    known = with_file_phase(from_parents, from_files, _chromosomes(cohort))
    known *= is_heterozygous
    is_complete = np.array_equal(from_files[:, wanted] != 0, is_heterozygous[:, wanted])
    phase = np.sign(known) if is_complete else phaser(cohort.calls, known)
    return phase[:, wanted], known[:, wanted]


def oriented_phase(phase: np.ndarray, match: Match) -> np.ndarray:
    return np.where(match.flipped[:, None], -phase[match.in_b], phase[match.in_b])


def _chromosomes(cohort: Genotypes) -> np.ndarray:
    return cohort.markers["chrom"].factorize(use_na_sentinel=False)[0]
