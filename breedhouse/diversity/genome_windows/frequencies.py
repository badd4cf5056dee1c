"""What allele frequencies say of each window. They come from counts, so the cost does not grow with the clones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.diversity.counts import Counts
from breedhouse.diversity.fst import weir_cockerham
from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import ratio

MIN_CALLED = 2


def frequency_scan(grid: Grid, markers: pd.DataFrame, groups: Sequence[Counts]) -> pd.DataFrame:
    """A row per window of the grid, for one group (`_a`) or two, at the markers that are called in every group.

    π is the chance that two alleles of a marker differ (Nei and Li 1979), as a mean over the window's markers.
    D = (Σπ − S / a₁) / √(e₁S + e₂S(S − 1)) for S segregating markers, three or more (Tajima 1989).
    F_ST = Σa / Σ(a + b + c) (Weir and Cockerham 1984), with Hudson's beside it (Bhatia et al. 2013).
    """
    import allel  # Late: it is slow to import.

    is_called = np.all([group.n >= MIN_CALLED for group in groups], axis=0)
    window = np.where(is_called, grid.locate(markers), -1)
    used = np.argsort(window, kind="stable")[np.count_nonzero(window < 0) :]
    if not len(used):
        raise NotEnoughDataError("No marker with a position has calls in every group.")
    alleles = [allele_counts(group) for group in groups]
    rows = grid.windows.assign(n_markers=np.bincount(window[used], minlength=len(grid.windows)))
    for side, counts in zip("ab", alleles, strict=False):
        rows[f"pi_{side}"] = grid.means(window, allel.mean_pairwise_difference(counts))
        # With windows' numbers for positions, one call serves all chromosomes, and a thousand scaffolds.
        bounds = np.column_stack([rows.index, rows.index])
        rows[f"tajima_d_{side}"] = allel.windowed_tajima_d(window[used], counts[used], windows=bounds)[0]
    if len(groups) == 2:
        # scikit-allel has this estimator only for diploids, and from all calls, which takes minutes on a large panel.
        rows["fst"] = ratio(*(grid.sums(window, part) for part in weir_cockerham(groups)))
        rows["fst_hudson"] = ratio(*(grid.sums(window, part) for part in allel.hudson_fst(*alleles)))
    return rows


def allele_counts(group: Counts) -> np.ndarray:
    """Markers × (REF, ALT), as scikit-allel takes them."""
    return np.column_stack([group.copies - group.alt, group.alt]).astype(np.int64)
