"""What is kept of a fit to score seedlings. A clone that has only DNA gets the values that the whole model gives it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MARKER_COLUMNS, MARKER_TYPES, Genotypes
from breedhouse.models.merit.lists import FEW_MARKERS, LACKS_LOCUS, UNINFORMED
from breedhouse.models.merit.loci import codes_at_loci
from breedhouse.models.merit.terms import ADDITIVE_TERMS, LOCUS_TERMS, NON_ADDITIVE_KERNELS
from breedhouse.relationships.core import Core, Features
from breedhouse.relationships.low_density import with_sparse_clones_filled
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.population import Population

KINDS = ("breeding", "clone")
MAX_OTHER_MARKERS = 3000


class Seedlings(NamedTuple):
    core: Core
    markers: Markers
    filled: Markers
    features: Mapping[str, Features]
    is_sparse: bool
    """True if they were typed for few of the markers."""


@dataclass(frozen=True, eq=False)
class MarkerTable:
    columns: Mapping[str, list[Any]]


@dataclass(frozen=True, eq=False)
class Reference:
    """The core of a training set's reference population. Of its other clones, enough is kept to find duplicates."""

    core: Core
    markers: MarkerTable
    other_clones: np.ndarray
    other_rows: np.ndarray
    other_calls: np.ndarray

    @classmethod
    def of(cls, population: Population, panel: pd.DataFrame) -> "Reference | None":
        """`panel` describes the markers that the population was given. None if it uses no DNA."""
        if population.core is None or (markers := population.markers) is None:
            return None
        described = panel.iloc[population.marker_rows].filter([*MARKER_COLUMNS, "is_tag_place"]).astype(object)
        table = MarkerTable(described.where(described.notna(), None).to_dict("list"))
        others = population.reference[~np.isin(markers.clones[population.reference], population.core.markers.clones)]
        rows = np.arange(0, len(markers.names), -(-len(markers.names) // MAX_OTHER_MARKERS))
        return cls(population.core, table, markers.clones[others], rows, markers.calls[np.ix_(rows, others)])

    @property
    def clones(self) -> np.ndarray:
        return np.append(self.core.markers.clones, self.other_clones)

    @property
    def ploidy(self) -> int:
        return self.core.markers.ploidy

    @cached_property
    def genotypes(self) -> Genotypes:
        """Of the core."""
        core = self.core.markers
        markers = pd.DataFrame(self.markers.columns).reindex(columns=[*{*MARKER_COLUMNS, *self.markers.columns}])
        return Genotypes(core.clones.astype(object), markers.astype(MARKER_TYPES), core.calls, core.ploidy)

    def kinship(self, known: Genotypes, names: np.ndarray, calls: np.ndarray, least_coverage: float) -> Seedlings:
        """`calls` are the seedlings' at the markers of the `known` genotypes."""
        markers = replace(self.core.markers, clones=names, calls=calls)
        filled = with_sparse_clones_filled(self.core.markers, markers, least_coverage)
        is_sparse = bool(markers.coverage[0] < least_coverage)
        return Seedlings(self.core, markers, filled, self.core.features(markers, filled), is_sparse)


@dataclass(frozen=True, eq=False)
class Fit:
    """Effects are in the trait's unit, and variances in units of `unit`."""

    marker_effects: np.ndarray
    loci: np.ndarray
    locus_sds: Mapping[str, np.ndarray]
    locus_effects: Mapping[str, np.ndarray]
    feature_effects: Mapping[str, np.ndarray]
    inbreeding_effect: float
    inbreeding_limits: np.ndarray
    levels: Mapping[str, float]
    """What is taken from each kind of value, to make it a difference from the clones with records."""
    mean: float
    unit: float
    variances: Mapping[str, float]
    ranks: Mapping[str, int]
    """The features of each kernel that `errors` has."""
    errors: np.ndarray
    """A PEV is z′·errors·z, with z = (1 for a breeding value, 1 for a clone value, F, the loci, the features)."""
    other_errors: Mapping[str, float]
    other_variances: Mapping[str, float]
    """What joins each kind of value's PEV, and its variance before any data, in every seedling."""
    has_reliabilities: bool
    doubt: str | None
    """What holds for every clone."""
    institutes: np.ndarray
    """Those whose plots it rests on."""

    def values(self, seedlings: Seedlings) -> pd.DataFrame:
        """As the rows of `merit_estimates`."""
        markers, features = seedlings.markers, seedlings.features
        codes = codes_at_loci(seedlings.core.markers, markers, self.loci)
        loci = {term: codes[term] * self.locus_sds[term] for term in LOCUS_TERMS if term in self.locus_sds}
        of_loci = {term: own @ self.locus_effects[term] for term, own in loci.items()}
        inbreeding = markers.inbreeding * ("dominance" in features)
        breeding = seedlings.filled.additive_values(self.marker_effects) + of_loci.get("large_loci", 0)
        beyond = sum(features[term].matrix @ effects for term, effects in self.feature_effects.items())
        beyond += of_loci.get("locus_dominance", 0)
        beyond += self.inbreeding_effect * inbreeding.clip(*self.inbreeding_limits)
        values = {"breeding": breeding, "clone": breeding + beyond}
        columns = {"clone": pd.array(markers.clones, dtype="str")}
        for kind in KINDS:
            pev, prior = self._errors(kind, features, loci, inbreeding)
            is_known = (prior > 0) & (self.doubt != UNINFORMED)
            reliability = 1 - np.divide(pev, prior, out=np.ones(len(pev)), where=is_known)
            columns[f"{kind}_value"] = values[kind] - self.levels[kind]
            columns[f"{kind}_pev"] = self.unit**2 * pev if self.has_reliabilities else np.nan
            columns[f"{kind}_reliability"] = reliability.clip(0, 1) if self.has_reliabilities else np.nan
        rows = pd.DataFrame(columns)
        doubt = self.doubt or (FEW_MARKERS if seedlings.is_sparse else None)
        if not doubt and markers.lacks(self.loci).any():
            doubt = LACKS_LOCUS
        return rows.assign(predicted=self.mean + rows["clone_value"], doubt=pd.Series(doubt, rows.index, dtype="str"))

    def _errors(
        self, kind: str, features: Mapping[str, Features], loci: Mapping[str, np.ndarray], inbreeding: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The PEVs, and the variances before any data."""
        is_clone, size = kind == "clone", len(inbreeding)
        parts = [np.tile([not is_clone, is_clone], (size, 1)), is_clone * inbreeding[:, None]]
        own = np.full(size, is_clone * self.variances.get("rest", 0.0))
        explained = np.zeros(size)
        for term, codes in loci.items():
            parts.append((is_clone or term in ADDITIVE_TERMS) * codes)
            explained += self.variances[term] * np.sum(parts[-1] ** 2, axis=1)
        for term, rank in self.ranks.items():
            is_part = term in ADDITIVE_TERMS or (is_clone and term in NON_ADDITIVE_KERNELS)
            parts.append(is_part * features[term].matrix[:, :rank])
            squares = np.einsum("ij,ij->i", parts[-1], parts[-1])
            own += is_part * self.variances[term] * np.maximum(features[term].diagonal - squares, 0)
            explained += self.variances[term] * squares
        z = np.hstack(parts, dtype=np.float32)
        pev = np.einsum("ij,ij->i", z @ self.errors, z) + own + self.other_errors[kind]
        return np.maximum(pev, 0), explained + own + self.other_variances[kind]
