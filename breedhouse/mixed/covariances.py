"""How a term's effects covary across strata, which are traits or places: the matrix Σ in Var(u) = Σ ⊗ K.

V is linear in the *entries* of Σ, so solvers work with those. The optimiser moves *parameters*, which keep Σ positive
semi-definite. For a diagonal Σ the two are the same.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

_below = cache(np.tril_indices)


@dataclass(frozen=True)
class Diagonal:
    """A variance per stratum, and no covariances. With one stratum, Σ is a scalar."""

    def entries(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the entries that may differ from 0. The variances come first."""
        return np.arange(size), np.arange(size)

    def start(self, sigma: np.ndarray) -> np.ndarray:
        """Parameters that give about this Σ."""
        return sigma.diagonal().copy()

    def is_variance(self, size: int) -> np.ndarray:
        """Which parameters cannot be negative."""
        return np.ones(size, bool)

    def values(self, parameters: np.ndarray, size: int) -> np.ndarray:
        """The entries at these parameters."""
        return parameters

    def jacobian(self, parameters: np.ndarray, size: int) -> np.ndarray:
        """The derivative of each entry (rows) by each parameter."""
        return np.eye(size)

    def curvature(self, slopes: np.ndarray, size: int) -> np.ndarray:
        """Σ slope × the second derivatives of its entry."""
        return np.zeros((size, size))


@dataclass(frozen=True)
class FactorAnalytic:
    """Σ = ΛΛ′ + Ψ, with `order` columns in Λ and Ψ diagonal (Smith, Cullis and Thompson 2001, Biometrics 57:1138).

    Λ is 0 above its diagonal, which fixes its rotation. The parameters are its other cells, and then Ψ.
    """

    order: int

    def entries(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = _below(size, -1, size)
        return np.append(np.arange(size), rows), np.append(np.arange(size), columns)

    def start(self, sigma: np.ndarray) -> np.ndarray:
        """From the first principal components of the correlations."""
        sd = np.sqrt(sigma.diagonal())
        sizes, axes = np.linalg.eigh(sigma / np.outer(sd, sd))
        order = min(self.order, len(sigma))
        loadings = sd[:, None] * (axes * np.sqrt(0.8 * np.maximum(sizes, 0.01)))[:, ::-1][:, :order]
        loadings = np.linalg.qr(loadings.T).R.T
        specific = np.maximum(sd**2 - (loadings**2).sum(axis=1), 0.1 * sd**2)
        return np.append(loadings[self._cells(len(sigma))], specific)

    def is_variance(self, size: int) -> np.ndarray:
        return np.repeat([False, True], [len(self._cells(size)[0]), self._n_specific(size)])

    def values(self, parameters: np.ndarray, size: int) -> np.ndarray:
        loadings = self._loadings(parameters, size)
        values = (loadings @ loadings.T)[self.entries(size)]
        values[: self._n_specific(size)] += parameters[self.is_variance(size)]
        return values

    def jacobian(self, parameters: np.ndarray, size: int) -> np.ndarray:
        """∂Σab/∂Λik = [a = i]·Λbk + [b = i]·Λak."""
        loadings = self._loadings(parameters, size)
        a, b = (strata[:, None] for strata in self.entries(size))
        i, k = self._cells(size)
        by_loading = (a == i) * loadings[b, k] + (b == i) * loadings[a, k]
        return np.hstack([by_loading, np.eye(len(a), self._n_specific(size))])

    def curvature(self, slopes: np.ndarray, size: int) -> np.ndarray:
        by_pair = np.zeros((size, size))
        by_pair[self.entries(size)] = slopes
        i, k = self._cells(size)
        by_loading = (by_pair + by_pair.T)[np.ix_(i, i)] * np.equal.outer(k, k)
        return np.pad(by_loading, (0, self._n_specific(size)))

    def _n_specific(self, size: int) -> int:
        return size

    def _cells(self, size: int) -> tuple[np.ndarray, ...]:
        return _below(size, 0, min(self.order, size))

    def _loadings(self, parameters: np.ndarray, size: int) -> np.ndarray:
        loadings = np.zeros((size, size))
        loadings[self._cells(size)] = parameters[~self.is_variance(size)]
        return loadings


@dataclass(frozen=True)
class Unstructured(FactorAnalytic):
    """Any Σ, as ΛΛ′ with a factor per stratum (Pinheiro and Bates 1996, Statistics and Computing 6:289)."""

    order: int = 1 << 30

    def start(self, sigma: np.ndarray) -> np.ndarray:
        definite = 0.99 * sigma + 0.01 * np.diag(sigma.diagonal())
        return np.linalg.cholesky(definite)[self._cells(len(sigma))]

    def _n_specific(self, size: int) -> int:
        return 0


Covariance = Diagonal | FactorAnalytic
