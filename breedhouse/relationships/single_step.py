"""The single-step relationship H, which joins markers and pedigree (Legarra et al. 2009, J Dairy Sci 92:4656).

It is formed as Fernando et al. (2014, Genet Sel Evol 46:50) write it. Let 1 be the clones without DNA, 2 those with
DNA, and A¹¹ and A¹² blocks of A⁻¹. The pedigree imputes any value x₂ of the clones with DNA as x₁ = −(A¹¹)⁻¹A¹²x₂,
and what it cannot impute has the covariance (A¹¹)⁻¹. With T the matrix of that imputation,

    H = T·G·T′ + (A¹¹)⁻¹

This needs no inverse of G, so duplicates do no harm.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.mixed import SparsePrecision
from breedhouse.relationships.pedigree import Pedigree


class SingleStep:
    """From A⁻¹, and the rows in it of the clones without DNA and with DNA."""

    def __init__(self, precision: sparse.csr_array, untyped: np.ndarray, typed: np.ndarray) -> None:
        self.residual = SparsePrecision(precision[untyped][:, untyped])
        """(A¹¹)⁻¹."""
        self.links_to_typed = precision[untyped][:, typed]
        """A¹²."""

    def imputed(self, of_typed: np.ndarray) -> np.ndarray:
        """For each column of values of the clones with DNA, those of the clones without."""
        return self.residual_times(-self.links_to_typed @ of_typed)

    def passed_to_typed(self, of_untyped: np.ndarray) -> np.ndarray:
        """The transpose of `imputed`."""
        return -self.links_to_typed.T @ self.residual_times(of_untyped)

    def residual_times(self, columns: np.ndarray) -> np.ndarray:
        """(A¹¹)⁻¹ times some columns."""
        return self.residual.factored.solve(columns) if len(columns) else columns


def single_step_relationship(
    links: pd.DataFrame, clones: Sequence[str], g: pd.DataFrame | None = None, ploidy: int = 2
) -> np.ndarray:
    """H among a few clones, from sound pedigree `links` and the G of some clones by name. Without `g` it is A."""
    g = pd.DataFrame() if g is None else g
    everyone = pd.Index(sorted({*clones, *links["clone"], *links["parent"], *g.index}))
    typed, untyped = everyone.get_indexer(g.index), np.flatnonzero(~everyone.isin(g.index))
    step = SingleStep(Pedigree(everyone, links, ploidy).precision, untyped, typed)
    wanted = everyone.get_indexer(list(clones))
    is_wanted = np.equal.outer(untyped, wanted).astype(float)
    residual = step.residual_times(is_wanted)
    imputation = np.equal.outer(typed, wanted) - step.links_to_typed.T @ residual
    h = imputation.T @ g.to_numpy(float) @ imputation + is_wanted.T @ residual
    return (h + h.T) / 2
