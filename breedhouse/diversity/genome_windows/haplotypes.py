"""Scans for haplotypes that are too long for their frequency, as those are that selection has lately raised.

EHH is the chance that two haplotypes are the same from a marker up to some distance, and iHH its integral over the
genetic map, both ways, until it falls to 0.05 or the chromosome ends.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import hard_calls
from breedhouse.parallel import in_threads
from breedhouse.progeny.phasing import linked_groups

FREQUENCY_BINS = 10
SCAN = {"include_edges": True, "gap_scale": None, "max_gap": None, "use_threads": False}
"""scikit-allel's defaults suit whole sequences: on a marker panel, nearly every gap would end a haplotype."""


def haplotypes_of(calls: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Markers × haplotypes of 0 and 1, from diploid calls without gaps and their phase."""
    dosages = hard_calls(calls)
    return np.hstack([dosages + phase > 1, dosages - phase > 1]).astype(np.int8)


def haplotype_scan(places: pd.DataFrame, groups: Sequence[np.ndarray]) -> np.ndarray:
    """By marker, iHS of one group's haplotypes, or XP-EHH of two groups'."""
    return ihs(groups[0], places) if len(groups) == 1 else xpehh(groups[0], groups[1], places)


def ihs(haplotypes: np.ndarray, places: pd.DataFrame) -> np.ndarray:
    """ln(iHH of the minor allele / iHH of the major), standardised within bins of frequency (Voight et al. 2006).

    The paper sets the derived allele against the ancestral one, which a breeder's files do not name. So only the
    size of a score is read. It is NaN below a minor allele frequency of 0.05.
    """
    import allel  # Late: it is slow to import.

    half = haplotypes.shape[1] / 2
    # At a frequency of one half, the first haplotype decides, so that REF and ALT play no part.
    is_major = haplotypes.sum(axis=1) + haplotypes[:, 0] / 2 > half
    minor = haplotypes ^ is_major[:, None].astype(np.int8)
    scores = _along_the_map(allel.ihs, places, minor)
    if np.isnan(scores).all():
        return scores
    bins = np.linspace(0, half + 1, FREQUENCY_BINS + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _finite(allel.standardize_by_allele_count(scores, minor.sum(axis=1), bins, diagnostics=False)[0])


def xpehh(first: np.ndarray, second: np.ndarray, places: pd.DataFrame) -> np.ndarray:
    """ln(iHH of the first group / iHH of the second), standardised over the genome (Sabeti et al. 2007)."""
    import allel  # Late: it is slow to import.

    scores = _along_the_map(allel.xpehh, places, first, second)
    with np.errstate(divide="ignore", invalid="ignore"):
        return scores if np.isnan(scores).all() else _finite(allel.standardize(scores))


def _along_the_map(scan: Callable[..., np.ndarray], places: pd.DataFrame, *groups: np.ndarray) -> np.ndarray:
    """One of scikit-allel's scans, a linkage group at a time."""
    scores = np.full(len(places), np.nan)

    def scan_one(linked: tuple[np.ndarray, np.ndarray]) -> None:
        rows, morgans = linked
        with np.errstate(divide="ignore", invalid="ignore"):
            scores[rows] = scan(*(haplotypes[rows] for haplotypes in groups), morgans, **SCAN)

    in_threads(scan_one, linked_groups(places))
    return _finite(scores)


def _finite(scores: np.ndarray) -> np.ndarray:
    """Where the map stands still, an integral is 0."""
    return np.where(np.isfinite(scores), scores, np.nan)
