"""The genotype matrix: a byte per call, a row per marker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from breedhouse.genotypes.ploidy import FULL, MAX_PLOIDY, unit_of
from breedhouse.parallel import spans

FIXED_IN_FAMILY = 253
"""The marker was removed from the whole family of the clone. This code is never stored."""
NOT_TYPED = 254
"""None of the clone's files has this marker."""
MISSING = 255
MARKER_TYPES = {"marker": "str", "chrom": "str", "pos": "Int64", "ref": "str", "alt": "str"}
MARKER_COLUMNS = tuple(MARKER_TYPES)
QUALITY_TYPES = {"depth": "float", "score": "float", "filter": "str"}
"""What some files say of a marker's calls."""
MIN_COMPARED = 50
"""Two samples with fewer calls in common are not judged to be the same or different."""
_LONG_RUN = 64


@dataclass(frozen=True)
class Genotypes:
    clones: np.ndarray
    markers: pd.DataFrame
    """`MARKER_COLUMNS`, of which only the name is always known, and any others."""
    calls: np.ndarray
    """uint8, markers × clones: the dosage times `unit`. Anything above `FULL` is a gap."""
    ploidy: int = 2
    """Of every clone. A dosage runs from 0 to this."""

    @classmethod
    def from_dosages(
        cls,
        dosages: np.ndarray,
        clones: object = None,
        markers: pd.DataFrame | Sequence[str] | None = None,
        *,
        ploidy: int = 2,
    ) -> "Genotypes":
        """From a clones × markers array of dosages from 0 to `ploidy`, with NaN for gaps. `markers` may be names."""
        if not 2 <= ploidy <= MAX_PLOIDY:
            raise ValueError(f"ploidy must lie between 2 and {MAX_PLOIDY}")
        if np.any((dosages < 0) | (dosages > ploidy)):
            raise ValueError(f"dosages must lie between 0 and {ploidy}, or `ploidy` must be higher")
        scaled = np.rint(dosages.T * float(unit_of(ploidy)))
        calls = np.ascontiguousarray(np.nan_to_num(scaled, nan=MISSING), np.uint8)
        names = [f"c{i}" for i in range(len(dosages))] if clones is None else clones
        markers = [f"m{i}" for i in range(len(calls))] if markers is None else markers
        described = markers if isinstance(markers, pd.DataFrame) else pd.DataFrame({"marker": list(markers)})
        described = described.reindex(columns=list(dict.fromkeys([*MARKER_COLUMNS, *described.columns])))
        return cls(np.array(names, object), described.astype(MARKER_TYPES).reset_index(drop=True), calls, ploidy)

    @property
    def unit(self) -> int:
        """The call that stands for a dosage of 1."""
        return unit_of(self.ploidy)

    @property
    def n_clones(self) -> int:
        return len(self.clones)

    @property
    def n_markers(self) -> int:
        return len(self.markers)

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(self.clones)

    def take(self, *, markers: np.ndarray | None = None, clones: np.ndarray | None = None) -> "Genotypes":
        """Some markers and clones, by mask or position. What is taken whole is not copied."""
        names, described, calls = self.clones, self.markers, self.calls
        if markers is not None and (rows := _positions(markers, self.n_markers)) is not None:
            described, calls = described.iloc[rows].reset_index(drop=True), calls[rows]
        if clones is not None and (columns := _positions(clones, self.n_clones)) is not None:
            names, calls = names[columns], take_columns(calls, columns)
        return replace(self, clones=names, markers=described, calls=calls)

    def dosages(self) -> np.ndarray:
        """Clones × markers as floats, NaN for gaps. Eight times the memory: for small panels or slices."""
        return np.where(self.calls > FULL, np.nan, self.calls / self.unit).T

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Per marker, the number of calls and the sum of their dosages."""
        called, total = np.empty(self.n_markers, np.int64), np.empty(self.n_markers)
        for rows in row_blocks(self.calls):
            seen = self.calls[rows] <= FULL
            called[rows] = seen.view(np.uint8).sum(axis=1, dtype=np.uint32)
            total[rows] = (self.calls[rows] * seen).sum(axis=1, dtype=np.uint32) / self.unit
        return called, total

    def frequencies(self) -> np.ndarray:
        """Of the counted allele; NaN for a marker without calls."""
        called, total = self.counts()
        return ratio(total, self.ploidy * called)

    def maf(self) -> np.ndarray:
        p = self.frequencies()
        return np.minimum(p, 1 - p)


def looks_diploid(genotypes: Genotypes) -> bool:
    """Whether a polyploid's calls have no dosage above 2."""
    blocks = (genotypes.calls[rows] for rows in row_blocks(genotypes.calls))
    return genotypes.ploidy > 2 and not any(((block > 2 * genotypes.unit) & (block <= FULL)).any() for block in blocks)


def coded_as_diploids(genotypes: Genotypes) -> np.ndarray:
    """Whether each sample of a polyploid's calls runs from 0 to 2 only, at markers where the others often pass 2.

    A sample that mostly has 0 there is left alone: it may be a polyploid that is like the reference genome.
    """
    if genotypes.ploidy <= 2:
        return np.zeros(genotypes.n_clones, bool)
    above, expected, at_two = np.zeros((3, genotypes.n_clones))
    for rows in row_blocks(genotypes.calls):
        calls = genotypes.calls[rows]
        is_called = calls <= FULL
        is_above = is_called & (calls > 2.25 * genotypes.unit)
        share = np.nan_to_num(ratio(is_above.sum(axis=1), is_called.sum(axis=1)))
        above += is_above.sum(axis=0)
        expected += share @ is_called
        at_two += share @ (is_called & (calls > 1.5 * genotypes.unit))
    return (expected >= 15) & (above <= 0.01 * expected) & (at_two > 0.2 * expected)


def stored_ploidy(rows: pd.DataFrame) -> int:
    """Of stored rows of one file's samples or one panel's clones. Those from before it was stored are diploid."""
    return int(max(rows["ploidy"].dropna(), default=2)) if "ploidy" in rows else 2


def row_blocks(calls: np.ndarray, cells: int = 1 << 21) -> list[slice]:
    """Slices of rows, small enough that temporaries stay in the cache."""
    return spans(len(calls), max(1, cells // max(1, calls.shape[1])))


def take_columns(calls: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A copy. Long runs of neighbouring columns, as are left when a few clones are dropped, are copied whole."""
    starts = np.flatnonzero(np.diff(columns, prepend=-2) != 1)
    if len(starts) * _LONG_RUN >= len(columns) or columns.min() < 0:
        return calls.take(columns, axis=1)
    runs = [calls[:, run[0] : run[-1] + 1] for run in np.split(columns, starts[1:])]
    return np.concatenate(runs, axis=1, out=np.empty((len(calls), len(columns)), calls.dtype))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the denominator is not positive."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def is_common(maf: np.ndarray, min_maf: float) -> np.ndarray:
    """Whether each marker varies and reaches a minor allele frequency. One that lies exactly on it does."""
    return (maf >= min_maf - 1e-12) & (maf > 0)


def hard_calls(calls: np.ndarray, ploidy: int = 2) -> np.ndarray:
    """Dosages rounded to whole numbers, as int8, with −1 for gaps."""
    unit = unit_of(ploidy)
    rounded = calls + np.uint8(unit // 2)
    rounded //= np.uint8(unit)
    rounded = rounded.astype(np.uint8, copy=False).view(np.int8)
    rounded |= -(calls > FULL).view(np.int8)
    return rounded


def heterozygosity(calls: np.ndarray, ploidy: int) -> np.ndarray:
    """The chance that two of a clone's k copies differ, x(k − x) / C(k, 2), as float32. At a gap it means nothing.

    It is linear between whole dosages. Under random mating its mean is 2pq at any ploidy.
    """
    if ploidy == 2:  # The same as below, several times faster.
        return np.minimum(calls, FULL - calls) * np.float32(0.01)
    whole = np.arange(ploidy + 1)
    of_whole = 2 * whole * (ploidy - whole) / (ploidy * (ploidy - 1))
    return np.interp(np.arange(256), whole * unit_of(ploidy), of_whole).astype(np.float32)[calls]


def flip(calls: np.ndarray, rows: np.ndarray, ploidy: int = 2) -> None:
    """Count the other allele in some rows, in place."""
    for row in np.flatnonzero(rows):
        np.subtract(ploidy * unit_of(ploidy), calls[row], out=calls[row], where=calls[row] <= FULL)


def identity_by_state(first: np.ndarray, second: np.ndarray, ploidy: int) -> tuple[float, int]:
    """IBS of two samples, 1 − mean |x − x′| / ploidy, and the number of markers called in both."""
    both = (first <= FULL) & (second <= FULL)
    distance = np.abs(first[both].astype(np.int16) - second[both])
    return (1 - float(distance.mean()) / (ploidy * unit_of(ploidy)) if both.any() else float("nan")), int(both.sum())


@lru_cache(4096)
def chromosome_name(text: str) -> str | None:
    """`1`, `01`, `chr1`, `Chromosome01` and soybean's `Gm01` are one chromosome; `0` and the like are none."""
    name = re.sub(r"(?i)^((chromosome|chrom|chr)[_ ]?(?=\w)|(gm|pv|vu|sb|os|zm)(?=[0-9]+$))", "", text.strip())
    if re.fullmatch(r"[0-9]+(\.0)?", name):
        name = name.removesuffix(".0").lstrip("0")
    return None if name.lower() in ("", ".", "na", "un", "unknown") else name


def genome_order(markers: pd.DataFrame) -> np.ndarray:
    """Positions that sort markers by chromosome (2 before 10), position and name, unplaced ones last."""
    keys = markers[["chrom", "pos", "marker"]].reset_index(drop=True)
    codes, names = keys["chrom"].factorize(use_na_sentinel=False)
    keys.insert(0, "number", pd.to_numeric(names, errors="coerce").to_numpy(float)[codes])
    return keys.sort_values(list(keys.columns), kind="stable").index.to_numpy()


def _positions(chosen: np.ndarray, length: int) -> np.ndarray | None:
    positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return None if len(positions) == length and (positions == np.arange(length)).all() else positions
