"""LD-kNN imputation (Money et al. 2015, G3 5:2383).

A gap is filled from the clones that are nearest on the markers in strongest LD with it, weighted by inverse distance.
The result is their mean dosage and not their most frequent call, since the models take dosages.
"""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from breedhouse.genotypes.impute import mean_calls
from breedhouse.genotypes.matrix import FULL, MISSING, NOT_TYPED, Genotypes, row_blocks, take_columns
from breedhouse.parallel import in_threads, spans

MAX_DONORS = 1024
"""In a larger panel LD and neighbours come from a fixed sample of this many clones, so time grows linearly."""
FLANK = 256
"""Linked markers are sought among at least this many on either side."""
MAX_UNPLACED = 20000
"""For a marker without a position they are sought among this many, evenly spread."""


def fill_by_ld_knn(genotypes: Genotypes, *, neighbours: int = 5, linked_markers: int = 20) -> Genotypes:
    """Markers must be in genome order."""
    filled, means = genotypes.calls.copy(), mean_calls(genotypes)
    chrom = np.where(genotypes.markers["pos"].isna(), -1, genotypes.markers["chrom"].factorize()[0])
    neighbours = min(neighbours, MAX_DONORS)
    batches = _batches(genotypes.calls)
    for clones, typed in batches:
        # A batch is compared on the markers that it has, with clones that have the markers that it lacks.
        for wanted in (typed, ~typed):
            able = [members for members, has in batches if 2 * has[wanted].sum() >= wanted.sum()]
            donors = np.concatenate(able) if able else np.arange(genotypes.n_clones)
            donors = np.sort(np.random.default_rng(0).permutation(donors)[:MAX_DONORS])
            filler = _Filler(genotypes.calls, filled, means, chrom, clones, donors, typed, neighbours, linked_markers)
            blocks = [
                rows[block]
                for rows in (np.flatnonzero(wanted & (chrom == code)) for code in np.unique(chrom[wanted]))
                for block in spans(len(rows), FLANK)
            ]
            with threadpool_limits(1):
                in_threads(filler.fill, blocks)
    return replace(genotypes, calls=filled)


def _batches(calls: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The clones that were typed for the same markers, and those markers."""
    pattern = np.zeros(calls.shape[1])
    weights = np.random.default_rng(0).integers(1, 1 << 30, len(calls)).astype(float)
    for rows in row_blocks(calls):
        if (untyped := calls[rows] == NOT_TYPED).any():
            pattern += weights[rows] @ untyped
    groups = [np.flatnonzero(pattern == value) for value in np.unique(pattern)]
    return [(clones, calls[:, clones[0]] != NOT_TYPED) for clones in groups]


@dataclass(frozen=True)
class _Filler:
    calls: np.ndarray
    filled: np.ndarray
    means: np.ndarray
    chrom: np.ndarray
    clones: np.ndarray
    donors: np.ndarray
    typed: np.ndarray
    neighbours: int
    linked_markers: int

    def fill(self, rows: np.ndarray) -> None:
        """Fill the gaps of `clones` at some consecutive markers of one chromosome."""
        from breedhouse.genotypes.ld_knn_kernel import LANES, fill_gaps  # Late: it loads the compiler.

        rows = rows[take_columns(self.calls[rows], self.clones).max(axis=1) > FULL]
        if not len(rows):
            return
        near = self._candidates(rows)
        target, linked = (take_columns(self.calls[some], self.donors) for some in (rows, near))
        strength = np.abs(self._standardised(target, rows) @ self._standardised(linked, near).T)
        strength[rows[:, None] == near] = -1
        count = max(0, min(self.linked_markers, len(near) - 1))
        best = np.argpartition(-strength, count, axis=1)[:, :count] if count else np.empty((len(rows), 0), np.int64)
        # A donor's own gaps count as the mean, so that having many does not make it everyone's neighbour.
        linked = np.where(linked > FULL, self.means[near, None], linked)
        best = np.ascontiguousarray(best)
        padding = (0, 0), (0, -len(self.donors) % LANES)
        target, linked = (np.pad(calls, padding, constant_values=MISSING) for calls in (target, linked))
        fill_gaps(self.calls, self.filled, self.means, self.clones, rows, target, near, linked, best, self.neighbours)

    def _candidates(self, rows: np.ndarray) -> np.ndarray:
        if self.chrom[rows[0]] < 0:
            everywhere = np.flatnonzero(self.typed)
            return everywhere[:: len(everywhere) // MAX_UNPLACED + 1]
        same = np.flatnonzero(self.typed & (self.chrom == self.chrom[rows[0]]))
        first, last = np.searchsorted(same, rows[[0, -1]])
        return same[max(0, first - FLANK) : last + FLANK + 1]

    def _standardised(self, calls: np.ndarray, rows: np.ndarray) -> np.ndarray:
        centred = calls.astype(np.float32)
        centred -= self.means[rows, None].astype(np.float32)
        centred *= calls <= FULL
        centred /= np.maximum(np.sqrt(np.einsum("ij,ij->i", centred, centred)), 1e-6)[:, None]
        return centred
