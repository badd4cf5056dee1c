"""All the clones of one analysis, and how they are related.

The *reference population* is the clones whose DNA bears on a record: those with records of their own, and those whose
DNA the pedigree imputes to a clone with records. Allele frequencies, the choice of markers and every scale come from
it alone, so that the DNA of other clones changes no value.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from breedhouse.genotypes.matrix import FULL, is_common, row_blocks
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.relationships.core import MAX_CORE, Core, Features, choose_core
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.pedigree import Pedigree, families_of
from breedhouse.relationships.single_step import SingleStep

MIN_MAF = 0.05
LEAST_RANK = 600
"""The features of G that the equations have. A large population gets a quarter of its size, up to `MAX_CORE`."""


class Population:
    """The `recorded` clones, those with `markers`, and all that sound pedigree `links` join to either.

    Everywhere else a clone is its position in `clones`. A clone with less than the `least_coverage` of the markers has
    the others filled in. `ploidy` counts only if there are no markers.
    """

    def __init__(
        self,
        recorded: Collection[str],
        markers: Markers | None,
        links: pd.DataFrame,
        *,
        least_coverage: float = 0.5,
        min_maf: float = MIN_MAF,
        ploidy: int = 2,
    ) -> None:
        typed = [] if markers is None else list(markers.clones)
        known = {*recorded, *typed}
        links = families_of(links, known)
        self.clones = pd.Index(sorted({*known, *links["clone"], *links["parent"]}), dtype="str")
        self.size = len(self.clones)
        self.pedigree = Pedigree(self.clones, links, markers.ploidy if markers else ploidy)
        self.least_coverage = least_coverage
        self.markers: Markers | None = None
        self.core: Core | None = None
        self.features: dict[str, Features] = {}
        """Of each genomic kernel, for the clones with DNA."""
        self._divide(self.clones.get_indexer(typed))
        self.reference = self._reference(self.clones.isin(list(recorded)))
        """As columns of the markers."""
        if markers and len(self.reference):
            self.marker_rows, markers = _at_common_markers(markers, self.reference, min_maf)
        if not (markers and len(self.reference) and len(markers.names)):
            self._divide(np.empty(0, int))
            return
        self.markers = markers
        rank = int(np.clip(len(self.reference) // 4, LEAST_RANK, MAX_CORE))
        self.core, self._filled, self.features = choose_core(markers, self.reference, least_coverage, rank)

    @property
    def related(self) -> np.ndarray:
        """The clones with DNA, and then the others that have relatives."""
        return np.append(self.typed, self.untyped)

    @cached_property
    def inbreeding(self) -> np.ndarray:
        """F from the markers; for a clone without DNA from the pedigree, on the markers' base."""
        f = self.pedigree.inbreeding.copy()
        if self.markers is None or self.core is None:
            return f
        f += np.mean((self.markers.inbreeding - f[self.typed])[self.reference])
        f[self.typed] = self.markers.inbreeding
        return f if "dominance" in self.core.scales else np.zeros(self.size)

    @cached_property
    def lost_by_filling(self) -> np.ndarray:
        """Per clone with DNA, the part of its variance in G that its filled markers lack."""
        assert self.markers is not None and self.core is not None
        lost = np.zeros(len(self.typed))
        if len(sparse := np.flatnonzero(self._filled.coverage > self.markers.coverage)):
            squares = self._filled.of(sparse).additive_squares() / self.core.scales["additive"]
            lost[sparse] = np.maximum(self.features["additive"].diagonal[sparse] - squares, 0)
        return lost

    def imputed(self, of_typed: np.ndarray) -> np.ndarray:
        """From a row for each clone with DNA to a row for each of the `related`."""
        if not len(self.untyped):
            return of_typed
        return np.concatenate([of_typed, self.single_step.imputed(of_typed)], dtype=of_typed.dtype)

    def on_everyone(self, of_related: np.ndarray) -> np.ndarray:
        """With 0 for the other clones."""
        every = np.zeros((self.size, *of_related.shape[1:]))
        every[self.related] = of_related
        return every

    def additive_effects(self, weights: np.ndarray) -> np.ndarray:
        """M′T′·weights / scale: the markers' effects behind H·weights, where only clones with records have weights."""
        assert self.core is not None
        columns, markers = self._of_reference
        on_typed = weights[self.typed] + self.single_step.passed_to_typed(weights[self.untyped])
        return markers.additive_sums(on_typed[columns]) / self.core.scales["additive"]

    def additive_values(self, effects: np.ndarray, *, of_everyone: bool = True) -> np.ndarray:
        """T·M·effects, per clone. It is quicker where only the values of clones with records are needed."""
        columns, markers = (slice(None), self._filled) if of_everyone else self._of_reference
        of_typed = np.zeros(len(self.typed))
        of_typed[columns] = markers.additive_values(effects)
        return self.on_everyone(self.imputed(of_typed))

    @cached_property
    def _of_reference(self) -> tuple[slice | np.ndarray, Markers]:
        """Columns that include the reference population, and their calls. A copy pays only where they are few."""
        if 2 * len(self.reference) > len(self.typed):
            return slice(None), self._filled
        return self.reference, self._filled.of(self.reference)

    def _divide(self, typed: np.ndarray) -> None:
        self.typed = typed
        """The clone of each column of the markers."""
        self.has_dna = np.isin(np.arange(self.size), typed)
        self.is_related = self.has_dna | self.pedigree.has_relatives
        self.untyped = np.flatnonzero(self.is_related & ~self.has_dna)
        self.single_step = SingleStep(self.pedigree.precision, self.untyped, typed)

    def _reference(self, is_recorded: np.ndarray) -> np.ndarray:
        family = connected_components(self.single_step.residual.precision, directed=False)[1]
        has_records = np.isin(family, family[is_recorded[self.untyped]])
        is_linked = abs(self.single_step.links_to_typed[np.flatnonzero(has_records)]).sum(axis=0) > 0
        return np.flatnonzero(is_recorded[self.typed] | is_linked)


def _at_common_markers(markers: Markers, reference: np.ndarray, min_maf: float) -> tuple[np.ndarray, Markers]:
    """The rows that are common among the `reference` columns, and the markers at those, centred on them."""
    is_reference = np.isin(np.arange(len(markers.clones)), reference)
    centre = np.empty(len(markers.names))
    for rows in row_blocks(markers.calls):
        is_called = (markers.calls[rows] <= FULL) & is_reference
        total = (markers.calls[rows] * is_called).sum(axis=1, dtype=np.uint32)
        centre[rows] = total / np.maximum(np.count_nonzero(is_called, axis=1), 1) / unit_of(markers.ploidy)
    p = centre / markers.ploidy
    kept = np.flatnonzero(is_common(np.minimum(p, 1 - p), min_maf))
    centred = replace(markers, centre=centre)
    return kept, centred if len(kept) == len(centre) else centred.at(kept)
