"""The mixed model with the clones absorbed first, which leaves an equation per environment level.

One reduction of G serves every genetic ratio, and every trait with the same plots.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky

from breedhouse.parallel import spans
from breedhouse.prediction.kinship import Kinship
from breedhouse.prediction.records import Sums
from breedhouse.prediction.reml import GRID, Estimate, best_along, newton, profiled
from breedhouse.prediction.tridiagonal import Pencil, Reduction

Absorb = Callable[[float], tuple[float, np.ndarray]]
"""From the genetic ratio to log|H| and C′H⁻¹C, where H = I + ratio·ZGZ′ and C = [W X y]."""


@dataclass(frozen=True)
class FewLevels:
    """A `MixedModel`."""

    sums: Sums
    kinship: Kinship | None
    offset: float = 0.0
    """What a clone term adds to the deviance."""

    def estimate(self, *, genetic: bool = True, environment: bool = True) -> Estimate:
        environment = environment and self.sums.n_levels > 0
        if not genetic:
            return self._at_genetic(0.0, environment=environment)
        found = self._by_newton() if environment else None
        return found or best_along(lambda ratio: self._at_genetic(ratio, environment=environment))

    def with_clone_term(self, ratio: float) -> "FewLevels":
        sums, offset = self.sums.with_clone_term(ratio)
        return replace(self, sums=sums, offset=offset)

    def sums_at(self, estimate: Estimate) -> Sums:
        return self.sums

    def nuisance(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        effects, *_ = nuisance_effects(self._absorb(estimate.genetic_ratio)[1], self.sums, estimate.environment_ratio)
        return effects[: self.sums.n_levels], effects[self.sums.n_levels :] + self.sums.records.means

    @cached_property
    def _absorb(self) -> Absorb:
        sums, kinship, offset = self.sums, self.kinship, self.offset
        if by_markers := kinship is not None and in_marker_space(kinship, sums):
            products, projected = marker_sums(kinship, sums)
            pencil = Reduction(products).pencil(projected)
        elif kinship is not None:
            pencil = _reduction(kinship, sums).pencil(sums.by_clone)
        else:
            pencil = Pencil(sums.root**2, np.empty(0), sums.by_clone)

        def absorb(ratio: float) -> tuple[float, np.ndarray]:
            log_det, part = pencil.at(ratio)
            return log_det + offset, sums.total - ratio * part if by_markers else sums.within + part

        return absorb

    def _at_genetic(self, ratio: float, *, environment: bool) -> Estimate:
        """The best estimate that has this genetic ratio."""
        levels, (log_det, c) = self.sums.n_levels, self._absorb(ratio)
        pencil = Reduction(c[:levels, :levels].copy()).pencil(c[:levels, levels:]) if environment else None

        def at(of_levels: float) -> Estimate:
            more, explained = pencil.at(of_levels) if pencil else (0.0, np.zeros(1))
            deviance, variance = profiled(
                log_det + more, c[levels:, levels:] - of_levels * explained, self.sums.records
            )
            return Estimate(ratio, of_levels, variance, deviance, bool(np.isfinite(deviance)))

        return best_along(at) if pencil else at(0.0)

    def _by_newton(self) -> Estimate | None:
        absorb, levels = lru_cache(3)(self._absorb), np.arange(self.sums.n_levels)

        def at(point: np.ndarray) -> Estimate:
            genetic, of_levels = np.exp(point).tolist()
            log_det, c = absorb(genetic)
            equations = np.array(c, order="F")
            equations[levels, levels] += 1 / of_levels
            deviance, variance = profiled(log_det + len(levels) * point[1], equations, self.sums.records)
            return Estimate(genetic, of_levels, variance, deviance, True)

        if not (of_levels := self._at_genetic(1.0, environment=True).environment_ratio):
            return None
        starts = [np.array([genetic, np.log(of_levels)]) for genetic in GRID[:0:-1]]
        deviances = [at(start).deviance for start in starts]
        return newton(at, starts[np.argmin(deviances)], min(deviances))


def in_marker_space(kinship: Kinship, sums: Sums) -> bool:
    return kinship.has_fewer_predictors and sums.noise is None


def marker_sums(kinship: Kinship, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """B′B and B′A, where B = N^½ M / √Σ2pq and A is `sums.by_clone`."""
    size = len(kinship.training.names)
    products, projected = np.zeros((size, size), order="F"), np.zeros((size, sums.by_clone.shape[1]))
    for part in spans(len(sums.root), 1024):
        b = kinship.training.centred(clones=sums.records.clones[part]) * (
            sums.root[part] / np.sqrt(kinship.training.scale)
        )
        products = blas.dsyrk(1.0, b, beta=1.0, c=products, lower=1, overwrite_c=1)
        projected += blas.dgemm(1.0, b, sums.by_clone[part])
    return products, projected


def weighted_kinship(kinship: Kinship, sums: Sums) -> np.ndarray:
    """N^½ G N^½."""
    matrix = kinship.block(sums.records.clones, sums.records.clones)
    matrix *= sums.root
    matrix *= sums.root[:, None]
    return matrix


def _reduction(kinship: Kinship, sums: Sums) -> Reduction:
    plots = sums.records.clones.tobytes() + sums.root.tobytes()
    last = kinship.last_reduction
    if last is None or last[0] != plots:
        last = kinship.last_reduction = plots, Reduction(weighted_kinship(kinship, sums))
    return last[1]


def nuisance_effects(absorbed: np.ndarray, sums: Sums, ratio: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The environment and then the fixed effects, from C′H⁻¹C; the factor of their equations; and their units there.

    Environment effects are carried in units of their own SD, so that a `ratio` of 0 needs no special case.
    """
    is_random = np.arange(len(absorbed) - 1) < sums.n_levels
    scale = np.where(is_random, np.sqrt(ratio), 1.0)
    factor = cholesky(absorbed[:-1, :-1] * np.outer(scale, scale) + np.diag(is_random), lower=True)
    return scale * cho_solve((factor, True), scale * absorbed[:-1, -1]), factor, scale
