"""The genomic kernels of any number of clones, as features that come from their relationship with a core of clones.

With c the core, the features F = K·c·Kcc^−½ give K ≈ FF′, and what they leave of a clone's variance is its own. This is
the algorithm for proven and young of Misztal et al. (2014, J Dairy Sci 97:3943). Up to `MAX_CORE` clones, the core is
the whole reference population and nothing is lost. The features are turned so that the leading ones explain most.

Each kernel has a mean diagonal of 1 in the core. G and D are products of the markers' codes. Epistasis is the Gaussian
kernel exp(−d²/2) (de los Campos et al. 2010, Genet Res 92:295) without its constant and its linear part, which G has:

    E = exp(−(Gii + Gjj)/2) · (exp(Gij) − 1 − Gij)
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from breedhouse.genotypes.matrix import FULL, row_blocks
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.mixed.linalg import gram, product
from breedhouse.relationships.low_density import with_sparse_clones_filled
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.products import marker_products

MAX_CORE = 2000
MAX_NON_ADDITIVE_CORE = 1000
"""Of the core, the clones that dominance and epistasis rest on."""
MAX_DOMINANCE_MARKERS = 16_384
"""Evenly spaced. More would hardly change D, and cost as much as G."""
LEAST_PIVOT = 1e-4
"""A clone that the others explain but for this share, such as a duplicate, adds no feature."""


class Features(NamedTuple):
    """Of one kernel, for some clones."""

    matrix: np.ndarray
    """Clones × features, in single precision."""
    diagonal: np.ndarray
    """Of the kernel itself."""


@dataclass(frozen=True, eq=False)
class Core:
    markers: Markers
    scales: Mapping[str, float]
    """What each kernel is divided by."""
    diagonal: np.ndarray
    """Of G, before that."""
    transforms: Mapping[str, np.ndarray]
    """From each kernel with the first clones of the core to its features."""

    @property
    def dominance_rows(self) -> np.ndarray:
        n_markers = len(self.markers.names)
        n_used = min(n_markers, MAX_DOMINANCE_MARKERS)
        return np.arange(n_used) * n_markers // n_used

    def features(self, clones: Markers, filled: Markers) -> dict[str, Features]:
        """`filled` has the same clones, perhaps with some of the markers that they lack filled in."""
        kernels = self._kernels(clones, filled)
        return {term: _turned(kernels.pop(term), transform) for term, transform in self.transforms.items()}

    def dominance_effects(self, effects: np.ndarray) -> np.ndarray:
        """From the effects of the features to those of the markers' dominance codes."""
        weights = self.transforms["dominance"] @ effects.astype(np.float32)
        found, rows = np.zeros(len(self.markers.names)), self.dominance_rows
        for part in row_blocks(self.markers.calls[: len(rows)]):
            found[rows[part]] = np.einsum("ij,j", self.markers.dominance(rows[part], slice(len(weights))), weights)
        return found / self.scales["dominance"]

    def _kernels(self, clones: Markers, filled: Markers) -> dict[str, Features]:
        """With the core's clones, and with themselves."""
        core, first = self.markers, slice(MAX_NON_ADDITIVE_CORE)
        n_markers, rows = len(core.names), self.dominance_rows
        squares = {"additive": np.zeros(len(clones.clones)), "dominance": np.zeros(len(clones.clones))}

        def counted(term: str, codes: np.ndarray) -> np.ndarray:
            squares[term] += np.einsum("ij,ij->j", codes, codes)
            return codes

        def additive(part: slice) -> np.ndarray:
            codes = counted("additive", clones.additive(part))
            return codes if filled is clones else filled.additive(part)

        g = marker_products(n_markers, additive, core.additive, dtype=np.float32)
        g /= self.scales["additive"]
        own = squares["additive"] / self.scales["additive"]
        halves = np.add.outer(own, self.diagonal[first] / self.scales["additive"], dtype=np.float32) / 2
        epistasis = np.exp(np.minimum(g[:, first] - halves, 0)) - np.exp(-halves) * (1 + g[:, first])
        kernels = {"additive": Features(g, own), "epistasis": Features(epistasis, _epistatic_diagonal(own))}
        if "dominance" in self.scales:
            d = marker_products(
                len(rows),
                lambda part: counted("dominance", clones.dominance(rows[part])),
                lambda part: core.dominance(rows[part], first),
                dtype=np.float32,
            )
            kernels["dominance"] = Features(d, squares["dominance"])
        for term in kernels.keys() - {"additive"}:
            for part in kernels[term]:
                part /= self.scales[term]
        return kernels


def choose_core(
    clones: Markers, reference: np.ndarray, least_coverage: float, max_additive: int
) -> tuple[Core, Markers, dict[str, Features]]:
    """The core among the `reference` columns; the clones with the sparse ones filled in; and all clones' features."""
    chosen = reference[canonical_order(clones, reference)[:MAX_CORE]]
    markers = clones.of(chosen)
    diagonal = markers.additive_squares()
    scales = {"additive": float(np.mean(diagonal)) or 1.0}
    scales["epistasis"] = float(np.mean(_epistatic_diagonal(diagonal / scales["additive"]))) or 1.0
    core = Core(markers, scales, diagonal, {})
    if markers.show_dominance:
        rows = core.dominance_rows
        parts = (markers.dominance(rows[part]) for part in row_blocks(markers.calls[: len(rows)]))
        scales["dominance"] = float(sum(np.square(part).sum(dtype=float) for part in parts)) / len(chosen) or 1.0
    filled = with_sparse_clones_filled(markers, clones, least_coverage)
    kernels = core._kernels(clones, filled)
    among_core = None if (clones.coverage[chosen] >= least_coverage).all() else core._kernels(markers, markers)
    transforms, features = {}, {}
    for term in list(kernels):
        kernel = kernels.pop(term)
        width = kernel.matrix.shape[1]
        among = among_core[term].matrix[:width] if among_core else kernel.matrix[chosen[:width]]
        transform = _transform(among, kernel.matrix[reference])
        transforms[term] = np.ascontiguousarray(transform[:, : max_additive if term == "additive" else None])
        features[term] = _turned(kernel, transforms[term])
    return replace(core, transforms=transforms), filled, features


def canonical_order(clones: Markers, columns: np.ndarray) -> np.ndarray:
    """An order of some columns that is as good as random, but the same whatever their names, order or counted alleles.

    Clones with all of the markers come first. Each is then placed by a hash of its copies of the minor alleles.
    """
    middle = unit_of(clones.ploidy) * clones.centre
    half = unit_of(clones.ploidy) * clones.ploidy / 2
    signs = np.sign(np.round(half - middle, 6)).astype(np.int64)
    keys = signs * np.rint(1000 * np.abs(half - middle)).astype(np.int64)
    sums = np.zeros(len(columns), np.int64)
    sample = np.flatnonzero(keys % 7 == 0) if len(keys) > 4096 else np.arange(len(keys))
    for marker in sample:
        calls = clones.calls[marker, columns].astype(np.int64)
        sums += keys[marker] * np.where(calls <= FULL, 2 * calls - int(2 * half), 0)
    return np.lexsort([sums * 2_654_435_761 % 1_000_003, -clones.coverage[columns]])


def _epistatic_diagonal(of_g: np.ndarray) -> np.ndarray:
    return 1 - np.exp(-of_g) * (1 + of_g)


def _transform(among_core: np.ndarray, of_reference: np.ndarray) -> np.ndarray:
    """Kcc^−½ by Cholesky's method with pivoting, and then the axes of the reference population's features."""
    root, pivots, rank, _ = linalg.lapack.dpstrf(among_core.astype(float), tol=LEAST_PIVOT, lower=1)
    whitening = np.zeros((len(among_core), rank), np.float32)
    if rank:
        whitening[pivots[:rank] - 1] = linalg.lapack.dtrtri(np.tril(root[:rank, :rank]), lower=1)[0].T
        axes = linalg.eigh(gram(product(of_reference, whitening)), driver="evd", check_finite=False)[1]
        whitening = product(whitening, np.ascontiguousarray(axes[:, ::-1]))
    return whitening


def _turned(kernel: Features, transform: np.ndarray) -> Features:
    return Features(product(transform.T, kernel.matrix.T).T, kernel.diagonal)
