"""All the clones of one analysis, and how they are related.

The additive relationship H joins markers and pedigree (Legarra et al. 2009, J Dairy Sci 92:4656). It is formed as
Fernando et al. (2014, Genet Sel Evol 46:50) write it. With 1 the clones without DNA, 2 those with, and A¹¹, A¹² blocks
of A⁻¹, the pedigree imputes the codes M₁ = −(A¹¹)⁻¹A¹²M₂, and what it cannot impute has the covariance (A¹¹)⁻¹:

    H = MM′ / scale + (A¹¹)⁻¹

That needs no inverse of G, so duplicates do no harm. The scale makes the diagonal 1 on average among clones with DNA.
Only the columns of clones with records are formed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import blas
from scipy.sparse.linalg import SuperLU, splu

from breedhouse.genotypes.matrix import row_blocks
from breedhouse.merit.markers import Markers
from breedhouse.merit.pedigree import Pedigree, families_of
from breedhouse.mixed import Kernel, SparsePrecision
from breedhouse.parallel import spans

MAX_COLUMNS = 8000
"""So many clones with records inform their relatives. Any others are informed by these, and by their own records."""
AT_ONCE = 1024


class Relationship(Kernel):
    """Its columns are those of a population's `informants`."""

    def __init__(self, columns: np.ndarray, diagonal: np.ndarray, informants: np.ndarray) -> None:
        self._columns = columns
        self._diagonal = diagonal
        self._informants = informants

    @property
    def diagonal(self) -> np.ndarray:
        return self._diagonal

    @property
    def n_levels(self) -> int:
        return len(self._diagonal)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._columns[rows].take(np.searchsorted(self._informants, columns), axis=1).astype(float)


class KernelSum(Kernel):
    """Σ weight × kernel."""

    def __init__(self, parts: Sequence[tuple[float, Kernel]]) -> None:
        self._parts = parts

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.sum([weight * kernel.diagonal for weight, kernel in self._parts], axis=0)

    @property
    def n_levels(self) -> int:
        return self._parts[0][1].n_levels

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        total = np.zeros((len(rows), len(columns)))
        for weight, kernel in self._parts:
            total += weight * kernel.block(rows, columns)
        return total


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
        self._pedigree = Pedigree(self.clones, links)
        self.is_related = self.has_dna | self._pedigree.has_relatives
        self._imputed = np.flatnonzero(self.is_related & ~self.has_dna)
        counts = n_records.reindex(self.clones, fill_value=0).to_numpy()
        recorded = np.flatnonzero(self.is_related & (counts > 0))
        self.informants = np.sort(self.most_telling(recorded, counts[recorded], MAX_COLUMNS))
        self.is_informant = np.isin(np.arange(self.size), self.informants)

    def __getstate__(self) -> dict[str, object]:
        """The sparse factor cannot be sent to another machine."""
        return {name: value for name, value in vars(self).items() if name != "_untyped_factor"}

    def most_telling(self, clones: np.ndarray, n_records: np.ndarray, most: int) -> np.ndarray:
        """Those with DNA first, and then those with most records. Ties go by lot, so that names do not count."""
        lot = np.random.default_rng(0).permutation(len(clones))
        return clones[np.lexsort([lot, -n_records, ~self.has_dna[clones]])[:most]]

    def marker_columns(self, clones: np.ndarray) -> np.ndarray:
        """Of clones with DNA."""
        return pd.Index(self.typed).get_indexer(clones)

    @property
    def additive(self) -> Relationship:
        return self._additive[0]

    @property
    def dominance(self) -> Relationship | None:
        """D from the markers. A clone without DNA has a dominance deviation of its own."""
        return self._dominance[0] if self.markers and self.markers.show_dominance else None

    @cached_property
    def unseen(self) -> Relationship:
        """(A¹¹)⁻¹: the part of H that no marker shows."""
        columns = np.zeros((self.size, len(self.informants)), np.float32)
        diagonal = np.where(self.has_dna, 0.0, 1.0)
        self._add_unseen(columns)
        if len(self._imputed):
            diagonal[self._imputed] = SparsePrecision(self._untyped_precision).diagonal
        return Relationship(columns, diagonal, self.informants)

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
        if len(self._imputed) and len(self.typed):
            every[self._imputed] = -self._untyped_factor.solve(self._links_to_typed @ codes.T)
        return every

    def additive_effects(self, weights: np.ndarray) -> np.ndarray:
        """M′·weights / scale, for a weight per clone: the effects behind the markers' part of H·weights."""
        assert self.markers is not None
        return self._sums(self.markers.additive, self.on_typed(weights)) / self._additive[1]

    def dominance_effects(self, weights: np.ndarray) -> np.ndarray:
        assert self.markers is not None
        return self._sums(self.markers.dominance, weights[self.typed]) / self._dominance[1]

    def on_typed(self, weights: np.ndarray) -> np.ndarray:
        """The transpose of `imputed`: each weight of a clone without DNA is passed on to its typed relatives."""
        if not len(self._imputed):
            return weights[self.typed]
        return weights[self.typed] - self._links_to_typed.T @ self._untyped_factor.solve(weights[self._imputed])

    def _sums(self, code: Callable[..., np.ndarray], weights: np.ndarray) -> np.ndarray:
        assert self.markers is not None
        used = np.flatnonzero(weights)
        columns = used if 2 * len(used) < len(weights) else slice(None)
        chosen = weights[columns].astype(np.float32)
        sums = [np.einsum("ij,j->i", code(rows, columns), chosen) for rows in row_blocks(self.markers.calls)]
        return np.concatenate(sums).astype(float)

    @cached_property
    def _additive(self) -> tuple[Relationship, float]:
        markers = self.markers
        if markers is None:
            return self.unseen, 1.0
        columns, diagonal, scale = self._products(lambda rows: self.imputed(markers.additive(rows)))
        self._add_unseen(columns)
        return Relationship(columns, diagonal + self.unseen.diagonal, self.informants), scale

    @cached_property
    def _dominance(self) -> tuple[Relationship, float]:
        def codes(rows: slice) -> np.ndarray:
            assert self.markers is not None
            own = self.markers.dominance(rows)
            every = np.zeros((self.size, len(own)), np.float32)
            every[self.typed] = own.T
            return every

        columns, diagonal, scale = self._products(codes)
        untyped = np.flatnonzero(~self.has_dna[self.informants])
        columns[self.informants[untyped], untyped] = 1
        return Relationship(columns, np.where(self.has_dna, diagonal, 1), self.informants), scale

    def _products(self, codes_of: Callable[[slice], np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
        """The informants' columns of MM′ / scale, its diagonal, and the scale."""
        assert self.markers is not None
        turned = np.zeros((len(self.informants), self.size), np.float32, order="F")
        diagonal = np.zeros(self.size)
        for rows in spans(len(self.markers.names), AT_ONCE):
            codes = codes_of(rows)
            diagonal += np.einsum("ij,ij->i", codes, codes)
            if len(self.informants):
                blas.sgemm(1.0, codes[self.informants].T, codes.T, 1.0, turned, trans_a=True, overwrite_c=True)
        scale = float(diagonal[self.typed].mean()) or 1.0
        turned /= scale
        return turned.T, diagonal / scale, scale

    def _add_unseen(self, columns: np.ndarray) -> None:
        untyped = np.flatnonzero(~self.has_dna[self.informants])
        for part in spans(len(untyped), AT_ONCE):
            at = untyped[part]
            units = np.equal.outer(self._imputed, self.informants[at]).astype(float)
            columns[np.ix_(self._imputed, at)] += self._untyped_factor.solve(units)

    @cached_property
    def _untyped_precision(self) -> sparse.csr_array:
        return self._pedigree.precision[self._imputed][:, self._imputed]

    @cached_property
    def _links_to_typed(self) -> sparse.csr_array:
        return self._pedigree.precision[self._imputed][:, self.typed]

    @cached_property
    def _untyped_factor(self) -> SuperLU:
        """SuperLU takes many right-hand sides at once, which imputing needs."""
        symmetric = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        return splu(self._untyped_precision.tocsc(), "MMD_AT_PLUS_A", **symmetric)
