"""Draws from the joint distribution of some clones' prediction errors, without a clones × clones matrix."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve_triangular

from breedhouse.mixed.factored.errors import Errors
from breedhouse.mixed.linalg import product


class ErrorSampler(Errors):
    """A clone's error is h′θ + f·ε + its own part, less the mean of these over the clones with records.

    θ, ε and the own parts are independent of each other (see `mixed.factored.equations`), so each is drawn alone.
    """

    def sample(self, clones: np.ndarray, weights: np.ndarray, seed: int, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """For some distinct clones: their errors' covariance times `weights`, and draws of the errors."""
        equations = self._equations
        rows = np.tile(-self.mean_row.astype(np.float32), (len(clones), 1))
        own, of_pedigree = np.zeros((2, len(clones)))
        order = np.argsort(clones)
        for errors in equations.error_rows(clones, self._terms):
            at = order[np.searchsorted(clones[order], errors.clones)]
            rows[at] += errors.as_dense(len(self.mean_row))
            own[at], of_pedigree[at] = np.maximum(errors.own, 0), errors.of_pedigree

        sides = np.bincount(clones, of_pedigree * weights, equations.structure.size)[:, None]
        with_mean = self._of_own[clones] + of_pedigree * self._of_pedigree[clones]
        products = rows @ (equations.covariance @ (weights.astype(np.float32) @ rows)).astype(np.float32)
        products = products + own * weights + of_pedigree * equations.times_pedigree_errors(sides)[clones, 0]
        products += (self.of_own_mean - with_mean) * weights.sum() - with_mean @ weights
        if not n_draws:
            return products, np.empty((len(clones), 0), np.float32)

        rng = np.random.default_rng(seed)
        effects = normal_draws(rng, self._signs, n_draws)
        draws = product(product(rows, self._root), effects)
        own_draws = normal_draws(rng, np.sqrt(own), n_draws)
        shares = np.isin(clones, equations.layout.recorded) / len(equations.layout.recorded)
        mean, explained = shares.astype(np.float32) @ own_draws, shares**2 @ own
        if len(linked := np.flatnonzero(of_pedigree)):
            found, in_mean, variance = self._pedigree_draws(clones[linked], rng, n_draws)
            own_draws[linked] += of_pedigree[linked, None] * found
            mean, explained = mean + in_mean, explained + variance
        own_draws -= mean + np.sqrt(np.maximum(self.of_own_mean - explained, 0)) * rng.standard_normal(n_draws)
        return products, np.add(own_draws, draws, out=own_draws)

    def _pedigree_draws(
        self, clones: np.ndarray, rng: np.random.Generator, n_draws: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The ε of some clones, the part of the mean that is drawn with them, and the variance of that part.

        With the precision U′DU, ε = U⁻¹z/√D (Rue 2001). Only the rows of U that these clones reach are needed.
        """
        upper, pivots, members = self._pedigree_factor
        wanted = pd.Index(members).get_indexer(clones)
        reached = np.flatnonzero(np.isfinite(dijkstra(abs(upper), indices=wanted, unweighted=True, min_only=True)))
        noise = normal_draws(rng, pivots[reached] ** -0.5, n_draws)
        loads = (pivots * (upper @ self._of_pedigree[members]))[reached]
        found = spsolve_triangular(
            upper[reached][:, reached].astype(np.float32), noise, lower=False, unit_diagonal=True
        )
        in_mean = loads.astype(np.float32) @ noise
        return found[np.searchsorted(reached, wanted)], in_mean, float(loads**2 @ (1 / pivots[reached]))

    @cached_property
    def _pedigree_factor(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """U, D, and the clone of each of their rows."""
        upper, pivots, order = self._equations.pedigree_factor.factors()
        return upper, pivots, self._equations.structure.in_pedigree[order]

    @cached_property
    def _root(self) -> np.ndarray:
        return linalg.cholesky(self._equations.covariance, lower=True, check_finite=False).astype(np.float32)

    @cached_property
    def _signs(self) -> np.ndarray:
        """A feature's sign is arbitrary and may differ between machines. The draws must not."""
        features = self._equations.layout.features
        sums = np.random.default_rng(0).standard_normal(len(features), np.float32) @ features
        return np.append(np.ones(self._equations.n_sparse), np.where(sums < 0, -1, 1))


def normal_draws(rng: np.random.Generator, sds: np.ndarray, n_draws: int) -> np.ndarray:
    draws = rng.standard_normal((len(sds), n_draws), np.float32)
    draws *= sds[:, None].astype(np.float32)
    return draws
