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

from breedhouse.genotypes.matrix import FULL, Genotypes, heterozygosity, row_blocks
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.parallel import in_threads
from breedhouse.relationships.panels import ExternalPanel

MIN_HETEROZYGOSITY = 0.05
"""Below this the clones are inbred lines, which show no dominance."""
MAX_CALLS_AT_ONCE = 1 << 24
EVERYONE = slice(None)
EVERY_CALL = np.arange(256, dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class Markers:
    clones: np.ndarray
    names: np.ndarray
    calls: np.ndarray
    centre: np.ndarray
    """kp."""
    ploidy: int = 2

    def at(self, rows: np.ndarray) -> "Markers":
        """With only some of the markers."""
        return replace(self, names=self.names[rows], calls=self.calls[rows], centre=self.centre[rows])

    def of(self, columns: np.ndarray) -> "Markers":
        """With only some of the clones."""
        return replace(self, clones=self.clones[columns], calls=self.calls.take(columns, axis=1))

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

    def additive_squares(self) -> np.ndarray:
        """Per clone, Σ additive code²."""
        parts = (np.square(self.additive(rows)).sum(axis=0, dtype=float) for rows in row_blocks(self.calls))
        return sum(parts, np.zeros(len(self.clones)))

    def additive_sums(self, weights: np.ndarray) -> np.ndarray:
        """Per marker, Σ weight × additive code over the clones."""
        from breedhouse.relationships.sums_kernel import sums_by_marker  # Late: it loads the compiler.

        scaled = (weights * self._code_scales).astype(np.float32)
        parts = in_threads(lambda rows: sums_by_marker(self.calls[rows], self._centres[rows], scaled), self._runs)
        return np.concatenate(parts)

    def additive_values(self, effects: np.ndarray) -> np.ndarray:
        """Per clone, Σ effect × additive code over the markers."""
        from breedhouse.relationships.sums_kernel import weighted_codes  # Late: it loads the compiler.

        single = effects.astype(np.float32)
        parts = in_threads(lambda rows: weighted_codes(self.calls[rows], self._centres[rows], single[rows]), self._runs)
        return np.sum(parts, axis=0, dtype=float) * self._code_scales

    @cached_property
    def _runs(self) -> list[slice]:
        return row_blocks(self.calls, MAX_CALLS_AT_ONCE)

    @cached_property
    def _centres(self) -> np.ndarray:
        return (unit_of(self.ploidy) * self.centre).astype(np.float32)

    @cached_property
    def _code_scales(self) -> np.ndarray:
        return 1 / (unit_of(self.ploidy) * np.sqrt(np.maximum(self.coverage, 1e-9)))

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
    return Markers(clones, names, calls, centre, panel.ploidy)
