"""All the clones of one analysis, and how they are related.

The additive relationship is the single-step H, with G scaled to a mean diagonal of 1. Only the columns of the
reference population, the related clones with records, are formed.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.mixed import SparsePrecision
from breedhouse.parallel import MAX_LIGHT_CLONES, spans
from breedhouse.relationships.kernels import Relationship
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.pedigree import Pedigree, families_of
from breedhouse.relationships.products import marker_products
from breedhouse.relationships.single_step import SingleStep

MAX_COLUMNS = 8000
"""So many clones with records inform their relatives. Any others are informed by these, and by their own records."""
MAX_DOMINANCE_MARKERS = 16_384
"""Evenly spaced. More would hardly change D, and cost as much as the additive relationship."""
MAX_LIGHT_BYTES = 200_000_000
AT_ONCE = 1024


class Population:
    """The clones with records, those with `markers`, and all that sound pedigree `links` join to either.

    `n_records` counts each clone's records. Everywhere else a clone is its position in `clones`.
    """

    def __init__(self, n_records: pd.Series, markers: Markers | None, links: pd.DataFrame) -> None:
        self.markers = markers
        typed = [] if markers is None else list(markers.clones)
        known = {*n_records.index, *typed}
        links = families_of(links, known)
        self.clones = pd.Index(sorted({*known, *links["clone"], *links["parent"]}), dtype="str")
        self.size = len(self.clones)
        self.typed = self.clones.get_indexer(typed)
        """The clone of each column of the markers."""
        self.has_dna = np.isin(np.arange(self.size), self.typed)
        self._pedigree = Pedigree(self.clones, links, markers.ploidy if markers else 2)
        self.is_related = self.has_dna | self._pedigree.has_relatives
        self.untyped = np.flatnonzero(self.is_related & ~self.has_dna)
        """The clones whose codes the pedigree imputes."""
        counts = n_records.reindex(self.clones, fill_value=0).to_numpy()
        recorded = np.flatnonzero(self.is_related & (counts > 0))
        self.reference_clones = np.sort(self.most_informative(recorded, counts[recorded], MAX_COLUMNS))
        self.is_reference = np.isin(np.arange(self.size), self.reference_clones)
        self.rest = Relationship.independent(self.size)
        self._column_of = np.zeros(self.size, int)
        self._column_of[self.typed] = np.arange(len(self.typed))

    @property
    def is_light(self) -> bool:
        """True if it is small enough to be worked on once per core."""
        n_bytes = 12 * self.size * len(self.reference_clones) + (2 * self.markers.calls.size if self.markers else 0)
        return len(self.reference_clones) <= MAX_LIGHT_CLONES and n_bytes <= MAX_LIGHT_BYTES

    def prepared(self) -> "Population":
        """With all that traits and folds share worked out, so that no copy in another process repeats it."""
        _ = self.additive, self.dominance, self.inbreeding, self.share_of_dna
        if self.markers and len(self.reference_clones):
            _ = self.markers.for_forest, self._reference_markers
        return self

    def most_informative(self, clones: np.ndarray, n_records: np.ndarray, most: int) -> np.ndarray:
        """Those with DNA first, and then those with most records. Ties go by lot, so that names do not count."""
        lot = np.random.default_rng(0).permutation(len(clones))
        return clones[np.lexsort([lot, -n_records, ~self.has_dna[clones]])[:most]]

    def marker_columns(self, clones: np.ndarray) -> np.ndarray:
        """Of clones with DNA."""
        return self._column_of[clones]

    @property
    def additive(self) -> Relationship:
        return self._additive[0]

    @property
    def additive_scale(self) -> float:
        return self._additive[1]

    @property
    def dominance_scale(self) -> float:
        return self._dominance[1]

    @cached_property
    def dominance_rows(self) -> np.ndarray:
        """The markers that D rests on."""
        n_markers = len(self.markers.names) if self.markers else 0
        n_used = min(n_markers, MAX_DOMINANCE_MARKERS)
        return np.arange(n_used) * n_markers // max(n_used, 1)

    @property
    def dominance(self) -> Relationship | None:
        """D from the markers. A clone without DNA has a dominance deviation of its own."""
        return self._dominance[0] if self.markers and self.markers.show_dominance else None

    @cached_property
    def imputation_residual(self) -> Relationship:
        """(A¹¹)⁻¹: the part of H that no marker shows."""
        columns = self.reference_clones[~self.has_dna[self.reference_clones]]
        matrix = np.empty((len(self.untyped), len(columns)), np.float32)
        for part in spans(len(columns), AT_ONCE):
            matrix[:, part] = self.single_step.residual_times(np.equal.outer(self.untyped, columns[part]).astype(float))
        return Relationship(matrix, self.untyped, columns, self._residual_diagonal)

    @cached_property
    def inbreeding(self) -> np.ndarray:
        """F from the markers; for a clone without DNA from the pedigree, on the markers' base."""
        f = self._pedigree.inbreeding.copy()
        if self.markers is None:
            return f
        f += np.mean(self.markers.inbreeding - f[self.typed])
        f[self.typed] = self.markers.inbreeding
        return f if self.markers.show_dominance else np.zeros(self.size)

    @cached_property
    def share_of_dna(self) -> np.ndarray:
        """1 for a clone with DNA, and imputed for the rest. Its effect is the gap between the two kinds' bases."""
        return self.imputed(np.ones((1, len(self.typed)), np.float32))[:, 0].astype(float)

    def imputed(self, codes: np.ndarray) -> np.ndarray:
        """From markers × clones with DNA to all clones × markers."""
        every = np.zeros((self.size, len(codes)), np.float32)
        every[self.typed] = codes.T
        if len(self.untyped) and len(self.typed):
            every[self.untyped] = self.single_step.imputed(codes.T)
        return every

    def additive_effects(self, weights: np.ndarray) -> np.ndarray:
        """M′·weights / scale, for weights that are 0 but at reference clones: the markers' effects behind H·weights."""
        columns, markers = self._reference_markers
        return markers.additive_sums(self.on_typed(weights)[columns]) / self.additive_scale

    def dominance_effects(self, weights: np.ndarray) -> np.ndarray:
        columns, markers = self._reference_markers
        effects = np.zeros(len(markers.names))
        for part in spans(len(self.dominance_rows), AT_ONCE):
            rows = self.dominance_rows[part]
            effects[rows] = np.einsum("ij,j->i", markers.dominance(rows), weights[self.typed[columns]])
        return effects / self.dominance_scale

    def on_typed(self, weights: np.ndarray) -> np.ndarray:
        """The transpose of `imputed`: each weight of a clone without DNA is passed on to its typed relatives."""
        if not len(self.untyped):
            return weights[self.typed]
        return weights[self.typed] - self.single_step.links_to_typed.T @ self.single_step.residual_times(
            weights[self.untyped]
        )

    @cached_property
    def _reference_markers(self) -> tuple[np.ndarray, Markers]:
        """The columns of the markers that `on_typed` can give a reference clone's weight to, and their calls."""
        assert self.markers is not None
        columns = np.union1d(np.flatnonzero(self.is_reference[self.typed]), self.single_step.links_to_typed.indices)
        if 2 * len(columns) > len(self.typed):
            return np.arange(len(self.typed)), self.markers
        return columns, self.markers.of(columns)

    @cached_property
    def _additive(self) -> tuple[Relationship, float]:
        """Only the typed clones' rows are products of markers. The others follow from them through the pedigree."""
        markers = self.markers
        if markers is None:
            return self.imputation_residual, 1.0
        clones = np.append(self.typed, self.untyped)
        row_of = np.zeros(self.size, int)
        row_of[clones] = np.arange(len(clones))

        is_worth_it = len(self.untyped) > len(self.typed) and 4 * len(self.typed) < min(len(markers.names), 8192)
        fewer = _fewer_codes(markers) if is_worth_it else None

        def codes_of(rows: slice) -> np.ndarray:
            codes = markers.additive(rows) if fewer is None else fewer[rows]
            return (
                np.hstack([codes, self.single_step.imputed(codes.T).T], dtype=np.float32)
                if len(self.untyped)
                else codes
            )

        matrix = np.zeros((len(clones), len(self.reference_clones)), np.float32)
        of_typed, of_untyped = np.split(matrix, [len(self.typed)])
        n_codes = len(markers.names if fewer is None else fewer)
        squares, scale = _add_products(of_typed, codes_of, n_codes, row_of[self.reference_clones])
        for part in spans(len(self.reference_clones) if len(self.untyped) else 0, AT_ONCE):
            units = np.equal.outer(self.untyped, self.reference_clones[part])
            of_untyped[:, part] = self.single_step.residual_times(
                units - self.single_step.links_to_typed @ of_typed[:, part]
            )
        diagonal = self._residual_diagonal.copy()
        diagonal[clones] += squares
        return Relationship(matrix, clones, self.reference_clones, diagonal), scale

    @cached_property
    def _dominance(self) -> tuple[Relationship, float]:
        markers, rows = self.markers, self.dominance_rows
        assert markers is not None
        columns = self.reference_clones[self.has_dna[self.reference_clones]]
        matrix = np.zeros((len(self.typed), len(columns)), np.float32)
        diagonal = np.ones(self.size)
        diagonal[self.typed], scale = _add_products(
            matrix, lambda part: markers.dominance(rows[part]), len(rows), self.marker_columns(columns)
        )
        return Relationship(matrix, self.typed, columns, diagonal), scale

    @cached_property
    def _residual_diagonal(self) -> np.ndarray:
        diagonal = np.where(self.has_dna, 0.0, 1.0)
        if len(self.untyped):
            diagonal[self.untyped] = SparsePrecision(self.single_step.untyped_precision).diagonal
        return diagonal

    @cached_property
    def single_step(self) -> SingleStep:
        return SingleStep(self._pedigree.precision, self.untyped, self.typed)


def _fewer_codes(markers: Markers) -> np.ndarray:
    """Only as many rows as clones, with the products of the additive codes. They are cheaper to impute."""
    products = marker_products(len(markers.names), markers.additive)
    values, vectors = np.linalg.eigh(products)
    return (vectors * np.sqrt(values.clip(0))).T.astype(np.float32, order="C")


def _add_products(
    matrix: np.ndarray, codes_of: Callable[[slice], np.ndarray], n_markers: int, columns: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fills `matrix` with MM′ / scale between the first clones and those at `columns`.

    `codes_of` gives some rows of markers × clones. Returns the diagonal of all clones, and the scale.
    """
    squares = np.zeros(1)
    last = np.empty((0, 0), np.float32)

    def of_rows(rows: slice) -> np.ndarray:
        nonlocal squares, last
        last = codes_of(rows)
        squares = squares + np.einsum("ij,ij->j", last, last)
        return last[:, : len(matrix)]

    matrix[:] = marker_products(n_markers, of_rows, lambda _: last.take(columns, axis=1), dtype=np.float32)
    scale = float(squares[: len(matrix)].mean()) or 1.0
    matrix /= scale
    return squares / scale, scale
