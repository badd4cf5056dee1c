"""All of a panel's comparisons, window by window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.diversity.counts import Counts
from breedhouse.diversity.genome_windows.contrasts import Contrast, Group
from breedhouse.diversity.genome_windows.frequencies import frequency_scan
from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.diversity.genome_windows.haplotypes import haplotype_scan
from breedhouse.diversity.genome_windows.sweeps import rank_sweeps
from breedhouse.parallel import Mapper


@dataclass(frozen=True)
class Phased:
    markers: pd.DataFrame
    places: pd.DataFrame
    """A row per marker, from `place_markers`."""
    haplotypes: Mapping[Group, np.ndarray]
    """Markers × haplotypes of a sample of each group that has one."""


def haplotype_means(
    grid: Grid, phased: Phased, contrasts: Sequence[Contrast], mapper: Mapper = map
) -> dict[tuple[Group, ...], np.ndarray]:
    """By window, the mean |iHS| of each group alone, and the mean XP-EHH of each pair."""
    scans: list[tuple[Group, ...]] = [(group,) for group in phased.haplotypes]
    scans += [c.groups for c in contrasts if len(c.groups) == 2 and all(g in phased.haplotypes for g in c.groups)]
    scores = mapper(partial(haplotype_scan, phased.places), [[phased.haplotypes[g] for g in scan] for scan in scans])
    window = grid.locate(phased.markers)
    return {
        scan: grid.means(window, np.abs(own) if len(scan) == 1 else own)
        for scan, own in zip(scans, scores, strict=True)
    }


def contrast_windows(
    grid: Grid,
    markers: pd.DataFrame,
    counts: Mapping[Group, Counts],
    means: Mapping[tuple[Group, ...], np.ndarray],
    min_markers: int,
    contrast: Contrast,
) -> pd.DataFrame:
    """The rows of `genome_windows` for one comparison. `means` is from `haplotype_means`, or empty."""
    rows = frequency_scan(grid, markers, [counts[group] for group in contrast.groups])
    for side, group in zip("ab", contrast.groups, strict=False):
        rows[f"ihs_{side}"] = means.get((group,), np.nan)
    if len(contrast.groups) == 2:
        first, second = contrast.groups
        rows["xpehh"] = means.get(contrast.groups, np.nan)
        rows = rows.join(rank_sweeps(rows, (first.name, second.name), min_markers))
    return rows[rows["n_markers"] > 0]
