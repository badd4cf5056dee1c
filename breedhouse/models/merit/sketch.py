"""The quadratic form x′Px of a PEV, from a few hundred bytes a row of P.

The links x of new clones lie close to the leading eigenvectors Q of the tested clones' own links, which a randomised
range finder gives (Halko et al. 2011, SIAM Review 53:217). With c = Q′x, e = x − Qc, and Q turned so that Q′PQ = μ is
diagonal,

    x′Px = c′μc + 2·c′(PQ − Qμ)′x + e′Pe

Only the last term is approximate. Beyond the leading directions the errors outweigh the kernels, so in units of each
row's noise it is close to a multiple of e′e. That multiple is measured on made-up progeny of the tested clones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from breedhouse.mixed.linalg import column_products, cross, product

N_PROGENY = 32


@dataclass(frozen=True, eq=False)
class Rounded:
    """A matrix as a byte per cell, and a step per column."""

    cells: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Rounded":
        steps = np.maximum(np.abs(matrix).max(axis=0, initial=0), 1e-6) / 127
        return cls(np.rint(matrix / steps).astype(np.int8), steps.astype(np.float32))

    def matrix(self) -> np.ndarray:
        return self.cells * self.steps


@dataclass(frozen=True, eq=False)
class Sketch:
    units: np.ndarray
    """The SD of each row's noise."""
    basis: Rounded
    sizes: np.ndarray
    """μ."""
    leak: Rounded
    """PQ − Qμ."""
    tails: Mapping[str, float]
    """e′Pe / e′e, for each kind of links."""

    def quadratic(self, kind: str, links: np.ndarray) -> np.ndarray:
        """x′Px for each row x / `units`."""
        leading, left = self._parts(links)
        return leading.astype(float) + self.tails[kind] * left

    def _parts(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The exact terms, and e′e."""
        basis = self.basis.matrix()
        c = links @ basis
        leading = np.einsum("ij,ij->i", c, c * self.sizes + 2 * (links @ self.leak.matrix()))
        left = links - c @ basis.T
        return leading, np.einsum("ij,ij->i", left, left)


def sketch(
    projected: Callable[[np.ndarray], np.ndarray], noise: np.ndarray, links: Mapping[str, np.ndarray], rank: int
) -> Sketch:
    """`projected` multiplies by P. `links` has, for each kind, some tested clones' x as rows."""
    random = np.random.default_rng(0)
    units = np.sqrt(noise)
    known = np.vstack(list(links.values())) / units
    if len(units) <= rank:
        basis = np.eye(len(units))
    else:
        start = cross(known, random.standard_normal((len(known), min(rank, len(known)))))
        basis = linalg.qr(cross(known, product(known, start)), mode="economic", check_finite=False)[0]
    solved = units[:, None] * projected(units[:, None] * basis)
    sizes, turn = linalg.eigh(cross(basis, solved), check_finite=False, driver="evd")
    basis = product(basis, turn)
    leak = product(solved, turn) - basis * sizes
    found = Sketch(units, Rounded.of(basis), sizes.astype(np.float32), Rounded.of(leak), {})
    tails = {}
    for kind, own in links.items():
        progeny = own[random.integers(len(own), size=(N_PROGENY, 2))].mean(axis=1)
        leading, left = found._parts(progeny / units)
        missed = np.sum(column_products(progeny.T, projected(progeny.T)) - leading)
        tails[kind] = float(np.clip(missed / max(left.sum(), 1e-30), 0, 1))
    return replace(found, tails=tails)
