"""Principal components of the centred marker matrix. A gap counts as the marker's mean."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import FULL, Genotypes, row_blocks


@dataclass(frozen=True)
class Pca:
    genotypes: Genotypes
    sample: np.ndarray
    """The positions of the clones that it is fitted on."""
    centre: np.ndarray
    values: np.ndarray
    """The sum of squares along each axis, largest first."""
    vectors: np.ndarray
    """Sample × axes, each of length 1."""

    @property
    def shares(self) -> np.ndarray:
        return self.values / self.values.sum()

    def axes_holding(self, share: float) -> int:
        return min(int(np.searchsorted(self.shares.cumsum(), share - 1e-9)) + 1, len(self.values))

    def scores(self, n_axes: int = 10) -> np.ndarray:
        """Every clone on the first axes."""
        return self.combine(np.diag(np.sqrt(self.values[:n_axes])))

    def kinship_scores(self, n_axes: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Scores and all variance shares of a PCA of G's rows. G has the same axes, with the eigenvalues squared."""
        scale = np.sum(self.centre * (1 - self.centre / self.genotypes.ploidy), dtype=float)
        return self.combine(np.diag(self.values[:n_axes] / scale)), self.values**2 / np.sum(self.values**2)

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """`vectors @ weights` for every clone. Those outside the sample are projected through the markers' loadings."""
        vectors, values = self.vectors[:, : len(weights)], self.values[: len(weights)]
        combined = np.zeros((self.genotypes.n_clones, weights.shape[1]))
        if len(self.sample) < self.genotypes.n_clones:
            through = (vectors / values @ weights).astype(np.float32)
            for block in centred_blocks(self.genotypes.calls, self.centre, self.genotypes.unit):
                combined += block.T @ (block[:, self.sample] @ through)
        combined[self.sample] = vectors @ weights
        return combined


def principal_components(genotypes: Genotypes, sample: np.ndarray | None = None) -> Pca:
    """Fitted on the clones at the positions `sample`, or on all."""
    sample = np.arange(genotypes.n_clones) if sample is None else sample
    fitted = genotypes.take(clones=sample)
    centre = np.nan_to_num(fitted.ploidy * fitted.frequencies()).astype(np.float32)
    products = np.zeros((len(sample), len(sample)))
    for block in centred_blocks(fitted.calls, centre, fitted.unit):
        products += block.T @ block
    values, vectors = np.linalg.eigh(products)
    real = np.flatnonzero(values > max(values[-1], 1) * 1e-6)[::-1]
    if not len(real):
        raise NotEnoughDataError("The clones do not differ at any marker.")
    vectors = vectors[:, real]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(real))])  # The same on every machine.
    return Pca(genotypes, sample, centre, values[real], vectors)


def centred_blocks(calls: np.ndarray, centre: np.ndarray, unit: int = 100) -> Iterator[np.ndarray]:
    """Dosages less each marker's `centre`, 0 in the gaps, a few markers at a time."""
    for rows in row_blocks(calls, 1 << 23):
        block = np.multiply(calls[rows], np.float32(1 / unit), dtype=np.result_type(centre, np.float32))
        block -= centre[rows, None]
        block *= calls[rows] <= FULL
        yield block
