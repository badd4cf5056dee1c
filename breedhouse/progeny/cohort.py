"""Which clones are phased together with the candidates, and what their parents say of their phase."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes, hard_calls
from breedhouse.progeny.phasing import FROM_FILE, FROM_PARENT

MAX_WHOLE = 60_000_000
"""A panel with up to this many calls is phased whole."""
MIN_COHORT = 600
MIN_RELATIVES = 200
"""Beside the candidates, however many those are."""
KINSHIP_MARKERS = 1500
MIN_FITTING = 0.8


def is_phased_whole(n_clones: int, n_markers: int) -> bool:
    """Of a larger panel, only the `cohort_of` the candidates is phased."""
    return n_clones * n_markers > 0 and (n_clones <= MIN_COHORT or n_clones * n_markers <= MAX_WHOLE)


def cohort_of(panel: Genotypes, candidates: Sequence[str], parentage: pd.DataFrame) -> np.ndarray:
    """Sorted columns of the panel: the candidates, their parents, and each one's nearest relatives in turn.

    So the cost of phasing does not grow with the panel. `parentage` has clone, role and parent.
    """
    size = max(MIN_COHORT, len(candidates) + MIN_RELATIVES)
    if panel.n_clones <= size:
        return np.arange(panel.n_clones)
    own = panel.index.get_indexer(pd.Index(candidates))
    parents = panel.index.get_indexer(pd.Index(parentage.loc[parentage["clone"].isin(candidates), "parent"]))
    centred = panel.calls[:: -(-panel.n_markers // KINSHIP_MARKERS)].astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    nearest = np.argsort(-(centred[:, own].T @ centred), axis=1, kind="stable")[:, :size]
    return np.sort(pd.unique(np.concatenate([own, parents[parents >= 0], nearest.T.ravel()]))[:size])


def phase_from_parents(panel: Genotypes, cohort: np.ndarray, parentage: pd.DataFrame) -> np.ndarray:
    """Markers × cohort, with the mother's haplotype first: a homozygous parent can have given only one allele.

    Where both parents are homozygous for the same allele, a call is wrong and nothing is concluded.
    """
    votes = np.zeros((len(cohort), panel.n_markers), np.int8)
    children = panel.index[cohort].get_indexer(pd.Index(parentage["clone"]))
    parents = panel.index.get_indexer(pd.Index(parentage["parent"]))
    is_here = (children >= 0) & (parents >= 0)
    dosages = hard_calls(panel.calls.take(parents[is_here], axis=1).T)
    for child, dosage, role in zip(children[is_here], dosages, parentage["role"][is_here], strict=True):
        votes[child] += dosage - 1 if role == "female_parent" else 1 - dosage
    return np.ascontiguousarray(np.sign(votes).T) * FROM_PARENT


def add_file_phase(known: np.ndarray, calls: np.ndarray, chromosomes: np.ndarray, signs: np.ndarray) -> None:
    """Put one sample's phase into its clone's column `known`, in place. Each array has a value per marker.

    Two samples need not list the haplotypes in the same order, so a chromosome takes its phase from the one that has
    most. A sample whose heterozygous calls are often not the clone's is mislabelled, and is not used.
    """
    fits = (signs != 0) & (hard_calls(calls) == 1)
    if fits.sum() < MIN_FITTING * np.count_nonzero(signs):
        return
    offered = np.bincount(chromosomes, weights=fits)
    held = np.bincount(chromosomes, weights=known != 0)
    is_better = (offered > held)[chromosomes]
    known[is_better] = (signs * fits)[is_better] * FROM_FILE


def with_file_phase(from_parents: np.ndarray, from_files: np.ndarray, chromosomes: np.ndarray) -> np.ndarray:
    """A file need not put the mother's haplotype first, so its phase is turned where it mostly disagrees."""
    known = from_parents.copy()
    for chromosome in np.unique(chromosomes[from_files.any(axis=1)]):
        rows = chromosomes == chromosome
        given = from_files[rows]
        agreement = (given * from_parents[rows]).sum(axis=0)
        known[rows] = np.where(given != 0, np.where(agreement < 0, -given, given), from_parents[rows])
    return known
