"""LD blocks by the confidence bounds of D′ (Gabriel et al. 2002), as Haploview and PLINK 1.9 read that definition."""

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import AT_LEAST_ONE, CALLED, ONLY_COUNTED, count, marker_planes
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.linkage.options import BlockOptions
from breedhouse.parallel import in_threads


def ld_blocks(genotypes: Genotypes, options: BlockOptions | None = None) -> pd.DataFrame:
    """A row per marker that lies in a block: block (from 1, along the genome), marker, chrom and pos.

    Dosages are rounded. A pair of markers is judged on the clones that have both calls.
    """
    require_diploid(genotypes.ploidy, "Gabriel's test for LD blocks")
    from breedhouse.linkage.blocks_kernel import STEPS, candidate_runs  # Late: it loads the compiler.

    options = options or BlockOptions()
    markers = genotypes.markers[["marker", "chrom", "pos"]].reset_index(drop=True).dropna()
    if markers.empty:
        raise NotEnoughDataError("No marker has a chromosome and a position, so there are no LD blocks.")
    low, high = round(STEPS * options.strong_low), round(STEPS * options.strong_high)
    recombined, max_bp = round(STEPS * options.recombination_high), round(1000 * options.max_kb)

    def blocks_of(chromosome: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        rows, pos = chromosome
        planes = _by_dosage(marker_planes(genotypes.calls[rows]))
        common = _is_common(planes, options.min_maf)
        rows, pos = rows[common], pos[common]
        runs = candidate_runs(planes[common], pos, max_bp, low, high, recombined, options.strong_share)
        return [rows[first : last + 1] for first, last in _longest_first(runs, pos)]

    blocks = [block for found in in_threads(blocks_of, _chromosomes(markers)) for block in found]
    if not blocks:
        raise NotEnoughDataError("No neighbouring markers are in strong LD, so there are no LD blocks.")
    numbers = np.repeat(np.arange(len(blocks)) + 1, [len(block) for block in blocks])
    return markers.loc[np.concatenate(blocks)].reset_index(drop=True).assign(block=numbers)


def block_bounds(members: pd.DataFrame) -> pd.DataFrame:
    """A row per block, from the rows of `ld_blocks`."""
    return members.groupby("block", as_index=False).agg(
        chrom=("chrom", "first"), start_bp=("pos", "min"), end_bp=("pos", "max"), n_markers=("pos", "size")
    )


def _chromosomes(markers: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each chromosome's rows and their positions, in the order of position."""
    chromosome, pos = markers["chrom"].factorize()[0], markers["pos"].to_numpy(np.int64)
    order = np.lexsort((pos, chromosome))
    parts = np.split(order, np.flatnonzero(np.diff(chromosome[order])) + 1)
    return [(markers.index.to_numpy()[part], pos[part]) for part in parts]


def _by_dosage(planes: np.ndarray) -> np.ndarray:
    """From `marker_planes` to a plane each for the dosages 0, 1 and 2."""
    called, at_least_one, two = planes[:, CALLED], planes[:, AT_LEAST_ONE], planes[:, ONLY_COUNTED]
    return np.stack([called ^ at_least_one, at_least_one ^ two, two], axis=1)


def _is_common(planes: np.ndarray, min_maf: float) -> np.ndarray:
    none, one, two = count(planes).T
    minor = one + 2 * np.minimum(none, two)
    return (minor > 0) & (minor >= 2 * (none + one + two) * min_maf - 1e-9)


def _longest_first(runs: np.ndarray, pos: np.ndarray) -> list[list[int]]:
    """The runs that are left when each, from the longest in base pairs down, displaces those that it overlaps."""
    from breedhouse.linkage.blocks_kernel import free_runs

    order = np.lexsort((runs[:, 1], runs[:, 0], pos[runs[:, 1]] - pos[runs[:, 0]]))[::-1]
    return sorted(runs[order[free_runs(runs[order], len(pos))]].tolist())
