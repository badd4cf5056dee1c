"""The DNA of every institute's clones at one panel's markers, and its additive and dominance codes.

With x a dosage, h = 1 − |x − 1| and p the panel's frequency, the codes are (Vitezica et al. 2013, Genetics 195:1223)

    additive: x − 2p        dominance: h − 2pq − (1 − 2p)(x − 2p)

A marker that a clone's own panel lacks counts as the mean, and its other codes are scaled up to keep its variance.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import FULL, MISSING, Genotypes, row_blocks
from breedhouse.merit.forest import ForestCodes
from breedhouse.prediction.scoring import shared_markers

MIN_HETEROZYGOSITY = 0.05
"""Below this the clones are inbred lines, which show no dominance."""
MAX_FOREST_MARKERS = 16_384
EVERYONE = slice(None)


@dataclass(frozen=True, eq=False)
class Guests:
    """The clones that only another panel has."""

    panel: str
    clones: np.ndarray
    shared: np.ndarray
    """The markers that they have."""


@dataclass(frozen=True, eq=False)
class Markers:
    clones: np.ndarray
    names: np.ndarray
    calls: np.ndarray
    centre: np.ndarray
    """2p."""
    guests: tuple[Guests, ...] = ()

    def at(self, rows: np.ndarray) -> "Markers":
        """With only some of the markers."""
        return replace(self, names=self.names[rows], calls=self.calls[rows], centre=self.centre[rows], guests=())

    @property
    def expected_heterozygosity(self) -> np.ndarray:
        return self.centre * (1 - self.centre / 2)

    @cached_property
    def coverage(self) -> np.ndarray:
        """Per clone, the share of the markers that it has."""
        counts = [(self.calls[rows] <= FULL).sum(axis=0) for rows in row_blocks(self.calls)]
        return np.sum(counts, axis=0) / len(self.names)

    @cached_property
    def inbreeding(self) -> np.ndarray:
        """F = 1 − a clone's heterozygous markers / those to be expected (Xiang et al. 2016)."""
        observed = np.zeros(len(self.clones))
        expected = np.zeros(len(self.clones))
        for rows in row_blocks(self.calls):
            calls = self.calls[rows]
            is_called = calls <= FULL
            observed += (np.minimum(calls, FULL - calls) * is_called).sum(axis=0) / 100
            expected += np.einsum("i,ij->j", self.expected_heterozygosity[rows], is_called)
        return 1 - observed / np.maximum(expected, 1e-9)

    @property
    def show_dominance(self) -> bool:
        return bool((1 - self.inbreeding.mean()) * self.expected_heterozygosity.mean() >= MIN_HETEROZYGOSITY)

    def additive(self, rows: slice | np.ndarray, clones: slice | np.ndarray = EVERYONE) -> np.ndarray:
        """Markers × clones, as float32."""
        calls = self.calls[rows][:, clones]
        codes = calls * np.float32(0.01)
        codes -= self.centre[rows, None].astype(np.float32)
        return self._without_gaps(codes, calls, clones)

    def dominance(self, rows: slice | np.ndarray, clones: slice | np.ndarray = EVERYONE) -> np.ndarray:
        calls = self.calls[rows][:, clones]
        centre = self.centre[rows, None].astype(np.float32)
        codes = np.minimum(calls, FULL - calls) * np.float32(0.01)
        codes -= centre * (1 - centre / 2) + (1 - centre) * (calls * np.float32(0.01) - centre)
        return self._without_gaps(codes, calls, clones)

    @cached_property
    def for_forest(self) -> ForestCodes:
        """With the markers in a random order, so that any run of them is a random sample."""
        rows = np.random.default_rng(0).permutation(len(self.names))[:MAX_FOREST_MARKERS]
        calls = self.calls[rows]
        np.copyto(calls, np.rint(100 * self.centre[rows, None]).astype(np.uint8), where=calls > FULL)
        return ForestCodes(((calls + 50) // 100).T)

    def _without_gaps(self, codes: np.ndarray, calls: np.ndarray, clones: slice | np.ndarray) -> np.ndarray:
        coverage = self.coverage[clones]
        if (coverage < 1).any():
            codes *= calls <= FULL
            codes /= np.sqrt(np.maximum(coverage, 1e-9)).astype(np.float32)
        return codes


def pool_markers(panel: Genotypes, others: Mapping[str, Genotypes], min_shared: int) -> tuple[Markers, list[str]]:
    """The panel's clones and those that only `others` have, with the reason for each panel whose DNA is not used."""
    matched, unused = [], []
    for name, other in others.items():
        try:
            matched.append((name, other, shared_markers(panel, other, min_shared)))
        except NotEnoughDataError as reason:
            unused.append(f"The DNA of {name}'s clones is not used. {reason}")
    clones, parts, guests = panel.clones, [panel.calls], []
    # A clone that two other panels hold is taken from the one that shares more markers.
    for name, other, match in sorted(matched, key=lambda found: -len(found[2].in_a)):
        new = other.take(clones=~other.index.isin(clones))
        calls = np.full((panel.n_markers, new.n_clones), MISSING, np.uint8)
        calls[match.in_a] = match.oriented(new)
        clones = np.append(clones, new.clones)
        parts.append(calls)
        guests.append(Guests(name, new.clones, match.in_a))
    calls = np.hstack(parts) if guests else panel.calls
    names = panel.markers["marker"].to_numpy(object)
    return Markers(clones, names, calls, 2 * panel.frequencies(), tuple(guests)), unused
