"""The clones that a training set's fits rest on, and how new clones are related to them."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.parallel import in_threads
from breedhouse.relationships.low_density import filled_by_regression
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.products import marker_products


@dataclass(frozen=True, eq=False)
class Kinship:
    """Of new clones, as rows, with the population's reference clones."""

    markers: Markers
    """The new clones' own."""
    tested: Markers
    kernels: dict[str, np.ndarray]
    diagonals: dict[str, np.ndarray]
    distances: np.ndarray
    """Squared, by the additive kernel."""
    inbreeding: np.ndarray
    is_sparse: bool
    """True if they were typed for few of the markers."""


@dataclass(frozen=True, eq=False)
class Reference:
    """The calls of its own panel are stored already, so they are only named here."""

    clones: np.ndarray
    """The reference clones with DNA, and those whose DNA is imputed to the rest. The panel's come first."""
    external_calls: np.ndarray
    """The calls of those that the panel lacks."""
    checksum: int
    """Of all their calls."""
    centre: np.ndarray
    ploidy: int
    markers: dict[str, np.ndarray]
    """The rows that each kernel is formed from."""
    scales: dict[str, float]
    """What MM′ is divided by, for each kernel."""
    diagonal: np.ndarray
    """Of the additive kernel, for the reference clones."""
    pedigree: np.ndarray
    """The row, column and value of each cell of [A¹² A¹¹], for the clones without DNA that matter."""
    reference_clones: np.ndarray
    """Each one's column there: a place among the `clones`, or after them."""

    @property
    def of_panel(self) -> np.ndarray:
        """The `clones` whose calls are in the panel."""
        return self.clones[: len(self.clones) - self.external_calls.shape[1]]

    def completed(self, own: Genotypes) -> Genotypes:
        """All of the `clones`, from those `of_panel`."""
        calls = np.hstack([own.calls, self.external_calls]) if self.external_calls.size else own.calls
        return replace(own, clones=self.clones.astype(object), calls=calls)

    def rests_on(self, own: Genotypes) -> bool:
        """Whether these are still the calls of the clones `of_panel`."""
        return own.n_markers == len(self.centre) and _checksum(self.completed(own).calls) == self.checksum

    def kinship(self, known: Genotypes, names: np.ndarray, calls: np.ndarray, least_coverage: float) -> Kinship:
        """`known` is `completed`, and `calls` are the new clones' at its markers.

        Below the `least_coverage`, the markers that they lack are filled in for all that rests on additive codes.
        """
        old = Markers(known.clones, known.markers["marker"].to_numpy(object), known.calls, self.centre, self.ploidy)
        new = replace(old, clones=names, calls=calls)
        is_sparse = bool(new.coverage[0] < least_coverage)
        filled = filled_by_regression(old, new) if is_sparse else new

        def relate(term: str) -> tuple[np.ndarray, np.ndarray]:
            rows = self.markers[term]
            squares = np.zeros(len(names))

            def of_new(part: slice) -> np.ndarray:
                codes = getattr(new, term)(rows[part])
                squares[:] += np.einsum("ij,ij->j", codes, codes)
                return filled.additive(rows[part]) if is_sparse and term == "additive" else codes

            with_old = marker_products(len(rows), of_new, lambda part: getattr(old, term)(rows[part]), dtype=np.float32)
            return with_old / np.float32(self.scales[term]), squares / self.scales[term]

        related = dict(zip(self.scales, in_threads(relate, self.scales), strict=True))
        products = {term: with_old for term, (with_old, _) in related.items()}
        diagonals = {term: squares for term, (_, squares) in related.items()}
        imputed = self._imputed(products["additive"])
        kernels = {
            term: np.hstack([own, imputed if term == "additive" else np.zeros_like(imputed)]).take(
                self.reference_clones, 1
            )
            for term, own in products.items()
        }
        squares = np.add.outer(diagonals["additive"], self.diagonal, dtype=np.float32)
        distances = np.maximum(squares - 2 * kernels["additive"], 0)
        inbreeding = new.inbreeding if "dominance" in self.scales else np.zeros(len(names))
        return Kinship(filled, old, kernels, diagonals, distances, inbreeding, is_sparse)

    def _imputed(self, with_typed: np.ndarray) -> np.ndarray:
        """The relationship with the clones without DNA, −(A¹¹)⁻¹A¹² times that with the others."""
        if not self.pedigree.size:
            return with_typed[:, :0]
        rows, columns, values = self.pedigree
        blocks = sparse.csc_array((values, (rows.astype(int), columns.astype(int))))
        n_typed = len(self.clones)
        return -splu(blocks[:, n_typed:]).solve(blocks[:, :n_typed] @ with_typed.T).T.astype(np.float32)


def _checksum(calls: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(calls).data)
