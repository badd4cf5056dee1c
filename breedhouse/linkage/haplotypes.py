"""The haplotype matrix of Torres et al. 2021: per LD block, 1 if a clone carries any minor allele, and 0 if none."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes, row_blocks
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.relationships.genomic import Covariates


def haplotypes(genotypes: Genotypes, members: pd.DataFrame) -> Covariates:
    """H, for a panel without gaps. A block is coded from those of its markers that the panel has."""
    require_diploid(genotypes.ploidy, "The model of LD blocks")
    if members.empty:
        is_unplaced = genotypes.markers.reindex(columns=["chrom", "pos"]).dropna().empty
        cause = "its markers have no positions" if is_unplaced else "no neighbouring markers are in strong LD"
        raise NotEnoughDataError(f"The panel has no LD blocks: {cause}.")
    rows = pd.Index(genotypes.markers["marker"]).get_indexer(members["marker"])
    block, numbers = members["block"][rows >= 0].factorize(sort=True)
    if not len(numbers):
        raise NotEnoughDataError("No marker lies in an LD block.")
    rows = rows[rows >= 0]
    coding = _Coding(rows, block, _counts_major(genotypes.calls)[rows])
    _, calls = coding(np.arange(genotypes.n_markers), genotypes.calls)
    p = calls.sum(axis=1, dtype=np.uint32) / (100 * genotypes.n_clones)
    if not (scale := float(np.sum(p * (1 - p)))):
        raise NotEnoughDataError("Every clone carries a minor allele in every LD block.")
    return Covariates(np.array([f"block {number}" for number in numbers], object), calls, p, scale, coding)


@dataclass(frozen=True)
class _Coding:
    """Per marker in a block: its row in the training panel, the block, and whether the minor allele is uncounted."""

    rows: np.ndarray
    block: np.ndarray
    counts_major: np.ndarray

    def __call__(self, rows: np.ndarray, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Only whole blocks: with a marker missing, a carrier could pass for a clone that has none."""
        found = pd.Index(rows).get_indexer(self.rows)
        whole = np.setdiff1d(self.block, self.block[found < 0])
        used = np.isin(self.block, whole)
        carries = np.zeros((len(whole), calls.shape[1]), bool)
        places = np.searchsorted(whole, self.block[used])
        for place, row, counts_major in zip(places, found[used], self.counts_major[used], strict=True):
            carries[place] |= calls[row] <= 150 if counts_major else calls[row] >= 50
        return whole, carries * np.uint8(100)


def _counts_major(calls: np.ndarray) -> np.ndarray:
    """Where the alleles are equally common the first homozygote decides, so that no file's choice of ALT does."""
    totals = np.concatenate([calls[rows].sum(axis=1, dtype=np.int64) for rows in row_blocks(calls)])
    major = totals > 100 * calls.shape[1]
    for row in np.flatnonzero(totals == 100 * calls.shape[1]):
        major[row] = calls[row, np.argmax(calls[row] != 100)] > 100
    return major
