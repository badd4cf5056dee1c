"""Puts blocks into the rows and columns of a field."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from breedhouse.trials.design.blocks import DesignError

SPREAD_PASSES = 20


def positions(sizes: Sequence[int], *, rows: int | None, cols: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each plot's row and column, from 0, for blocks of `sizes`. Plots run to and fro, as one walks them."""
    n_plots = sum(sizes)
    if rows and cols and rows * cols < n_plots:
        raise DesignError(
            f"The field of {rows:,} rows × {cols:,} columns holds {rows * cols:,} plots, and a trial needs "
            f"{n_plots:,}. What would fit: `rows` = {-(-n_plots // cols):,}; `cols` = {-(-n_plots // rows):,}; "
            f"or {n_plots - rows * cols:,} fewer plots, through fewer entries or replicates."
        )
    if width := cols or (rows and -(-n_plots // rows)):
        row, along = np.divmod(np.arange(n_plots), width)
    else:
        width = _squarest_width(max(sizes), len(sizes))
        places = -(-max(sizes) // width) * width
        row, along = np.divmod(np.concatenate([at * places + np.arange(size) for at, size in enumerate(sizes)]), width)
    return row, np.where(row % 2, width - 1 - along, along)


def _squarest_width(block_size: int, n_blocks: int) -> int:
    """The width at which blocks of whole rows make a field that is nearly square and has few gaps."""

    def awkwardness(width: int) -> float:
        rows = -(-block_size // width)
        return abs(math.log(rows * n_blocks / width)) + 10 * (rows * width / block_size - 1)

    return min(range(1, block_size + 1), key=awkwardness)


def spread(
    clone: np.ndarray, block: np.ndarray, row: np.ndarray, col: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The plots' clones, swapped within blocks so that a clone seldom returns to a row or a column.

    `block` is sorted. A swap is kept unless it adds to the pairs of one clone's plots that share a line.
    """
    clones = clone.tolist()
    lines = list(zip(row.tolist(), (-1 - col).tolist(), strict=True))
    counts = Counter((own, line) for own, pair in zip(clones, lines, strict=True) for line in pair)
    first = np.searchsorted(block, block, "left")
    last = np.searchsorted(block, block, "right")

    def swap(a: int, b: int) -> int:
        added = 0
        for source, target in ((a, b), (b, a)):
            for old, new in zip(lines[source], lines[target], strict=True):
                counts[clones[source], old] -= 1
                added += counts[clones[source], new] - counts[clones[source], old]
                counts[clones[source], new] += 1
        clones[a], clones[b] = clones[b], clones[a]
        return added

    for _ in range(SPREAD_PASSES):
        for plot, other in enumerate(rng.integers(first, last).tolist()):
            if any(counts[clones[plot], line] > 1 for line in lines[plot]) and swap(plot, other) > 0:
                swap(plot, other)
    return np.array(clones)
