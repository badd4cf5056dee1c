"""The DNA of every institute's clones at one panel's markers, and its additive and dominance codes.

With x a dosage, k the ploidy, h = x(k − x) / C(k, 2) and p the panel's frequency, the codes are

    additive: x − kp        dominance: h − 2pq − 2(1 − 2p)(x − kp) / k

These are Vitezica et al.'s (2013, Genetics 195:1223), and in a polyploid digenic (Endelman et al. 2018).
A marker that a clone's own panel lacks counts as the mean, and its other codes are scaled up to keep its variance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from breedhouse.genotypes.matrix import FULL, Genotypes, hard_calls, heterozygosity
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.relationships.panels import ExternalPanel

MIN_HETEROZYGOSITY = 0.05
"""Below this the clones are inbred lines, which show no dominance."""
MAX_FOREST_MARKERS = 16_384
MAX_TRIED = 768
"""A node tries a third of the markers, but no more than this."""
EVERYONE = slice(None)
EVERY_CALL = np.arange(256, dtype=np.uint8)


class ForestCodes:
    """Clones × markers as whole dosages. A node tries a run of markers, so the first are repeated after the last.

    `markers` says where each column came from.
    """

    def __init__(self, codes: np.ndarray, markers: np.ndarray | None = None) -> None:
        self.n_markers = codes.shape[1]
        self.n_tried = min(-(-self.n_markers // 3), MAX_TRIED)
        self.n_limits = max(1, int(codes.max(initial=0)))
        self.wrapped = np.ascontiguousarray(np.hstack([codes, codes[:, : self.n_tried]]))
        self.markers = np.arange(self.n_markers) if markers is None else markers


@dataclass(frozen=True, eq=False)
class Markers:
    clones: np.ndarray
    names: np.ndarray
    calls: np.ndarray
    centre: np.ndarray
    """kp."""
    external_panels: tuple[ExternalPanel, ...] = ()
    ploidy: int = 2

    def at(self, rows: np.ndarray) -> "Markers":
        """With only some of the markers."""
        return replace(
            self, names=self.names[rows], calls=self.calls[rows], centre=self.centre[rows], external_panels=()
        )

    def of(self, columns: np.ndarray) -> "Markers":
        """With only some of the clones."""
        return replace(self, clones=self.clones[columns], calls=self.calls.take(columns, axis=1), external_panels=())

    @cached_property
    def expected_heterozygosity(self) -> np.ndarray:
        p = self.centre / self.ploidy
        return 2 * p * (1 - p)

    @cached_property
    def heterozygosity_slope(self) -> np.ndarray:
        """The regression of h on the dosage under random mating."""
        return 2 * (1 - 2 * self.centre / self.ploidy) / self.ploidy

    @cached_property
    def coverage(self) -> np.ndarray:
        """Per clone, the share of the markers that it has."""
        if self.calls.max(initial=0) <= FULL:
            return np.ones(len(self.clones))
        return self._sums_by_clone(np.ones(256), np.ones(len(self.names))) / len(self.names)

    @cached_property
    def inbreeding(self) -> np.ndarray:
        """F = 1 − a clone's heterozygous markers / those to be expected (Xiang et al. 2016)."""
        observed = self._sums_by_clone(heterozygosity(EVERY_CALL, self.ploidy), np.ones(len(self.names)))
        expected = self.expected_heterozygosity.sum()
        if (self.coverage < 1).any():
            expected = self._sums_by_clone(np.ones(256), self.expected_heterozygosity)
        return 1 - observed / np.maximum(expected, 1e-9)

    @property
    def show_dominance(self) -> bool:
        return bool((1 - self.inbreeding.mean()) * self.expected_heterozygosity.mean() >= MIN_HETEROZYGOSITY)

    def lacks(self, rows: np.ndarray) -> np.ndarray:
        """Per clone, whether it lacks any of these markers."""
        return (self.calls[rows] > FULL).any(axis=0)

    def additive(self, rows: slice | np.ndarray, clones: slice | np.ndarray = EVERYONE) -> np.ndarray:
        """Markers × clones, as float32."""
        calls = self.calls[rows][:, clones]
        codes = self._dosages(calls)
        codes -= self.centre[rows, None].astype(np.float32)
        return self._without_gaps(codes, calls, clones)

    def dominance(self, rows: slice | np.ndarray, clones: slice | np.ndarray = EVERYONE) -> np.ndarray:
        calls = self.calls[rows][:, clones]
        centre = self.centre[rows, None].astype(np.float32)
        expected = self.expected_heterozygosity[rows, None].astype(np.float32)
        slope = self.heterozygosity_slope[rows, None].astype(np.float32)
        codes = heterozygosity(calls, self.ploidy)
        codes -= expected + slope * (self._dosages(calls) - centre)
        return self._without_gaps(codes, calls, clones)

    @cached_property
    def for_forest(self) -> ForestCodes:
        """With the markers in a random order, so that any run of them is a random sample."""
        rows = np.random.default_rng(0).permutation(len(self.names))[:MAX_FOREST_MARKERS]
        calls = self.calls[rows]
        means = np.rint(unit_of(self.ploidy) * self.centre[rows, None]).astype(np.uint8)
        np.copyto(calls, means, where=calls > FULL)
        return ForestCodes(hard_calls(calls, self.ploidy).view(np.uint8).T, rows)

    def additive_sums(self, weights: np.ndarray) -> np.ndarray:
        """Per marker, Σ weight × additive code over the clones."""
        from breedhouse.relationships.sums_kernel import sums_by_marker  # Late: it loads the compiler.

        unit, largest = unit_of(self.ploidy), np.abs(weights).max(initial=0) or 1.0
        scaled = weights / largest / np.sqrt(np.maximum(self.coverage, 1e-9))
        sums = sums_by_marker(self.calls, (unit * self.centre).astype(np.float32), scaled.astype(np.float32))
        return sums * (largest / unit)

    def _sums_by_clone(self, of_call: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Over the markers that the clone has."""
        from breedhouse.relationships.sums_kernel import sums_by_clone  # Late: it loads the compiler.

        return sums_by_clone(self.calls, np.where(EVERY_CALL <= FULL, of_call.astype(float), 0), weights)

    def _dosages(self, calls: np.ndarray) -> np.ndarray:
        return calls * np.float32(1 / unit_of(self.ploidy))

    def _without_gaps(self, codes: np.ndarray, calls: np.ndarray, clones: slice | np.ndarray) -> np.ndarray:
        coverage = self.coverage[clones]
        if (coverage < 1).any():
            codes *= calls <= FULL
            codes /= np.sqrt(np.maximum(coverage, 1e-9)).astype(np.float32)
        return codes


def pool_markers(panel: Genotypes, external: Sequence[ExternalPanel] = ()) -> Markers:
    """The panel's clones, and after them the `external` ones."""
    clones = np.concatenate([panel.clones, *(other.clones for other in external)])
    calls = panel.calls
    if external:
        calls = np.hstack([calls, *(other.at_all_markers(panel.n_markers) for other in external)])
    names, centre = panel.markers["marker"].to_numpy(object), panel.ploidy * panel.frequencies()
    return Markers(clones, names, calls, centre, tuple(external), panel.ploidy)
