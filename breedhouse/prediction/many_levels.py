"""The mixed model with the environment levels absorbed first, which leaves an equation per clone.

A programme of thousands of trials has more levels than clones with plots. The levels are independent, so they join the
residual exactly, R = I + ratio·WW′, and time and memory hardly depend on their number.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy.linalg import blas, cho_solve, lapack

from breedhouse.prediction.kinship import Kinship
from breedhouse.prediction.records import Records, Sums, indicators
from breedhouse.prediction.reml import Estimate, best_along, newton, profiled
from breedhouse.prediction.tridiagonal import gram

Likelihood = Callable[[float, float], Estimate]
"""From the genetic and the environment ratio."""


class Tallies:
    """Unweighted records, summed by clone and by level. C is [X y], and `environment` is that variance's ratio."""

    def __init__(self, records: Records) -> None:
        assert records.environment is not None and records.weights is None
        z, w, c = records.clone_columns(), indicators(records.environment), records.fixed_columns().toarray()
        self.records, self.sizes = records, np.bincount(records.environment)
        self.plots = (z.T @ w).tocsr().sorted_indices()
        self._plots_by_level = self.plots.tocsc()
        self._by_clone, self.by_level, self._total = z.T @ c, w.T @ c, gram(c)

    def shrinkage(self, environment: float) -> np.ndarray:
        """R⁻¹ = I − W·diag(shrinkage)·W′."""
        return environment / (1 + environment * self.sizes)

    def total(self, environment: float) -> tuple[float, np.ndarray]:
        """log|R| and C′R⁻¹C."""
        explained = gram(self.by_level * np.sqrt(self.shrinkage(environment))[:, None])
        return float(np.log1p(environment * self.sizes).sum()), self._total - explained

    def sums(self, environment: float) -> tuple[float, Sums]:
        """The clones' generalised least-squares means of C, and log|R| + log|Z′R⁻¹Z|."""
        from breedhouse.prediction.many_levels_kernel import absorbed_levels  # Late: it loads the compiler.

        shrinkage, (log_det, total) = self.shrinkage(environment), self.total(environment)
        by_clone, by_level = ((plots.indptr, plots.indices, plots.data) for plots in (self.plots, self._plots_by_level))
        root = lapack.dpotrf(absorbed_levels(by_clone, by_level, shrinkage).T, lower=1, clean=0, overwrite_a=1)[0]
        sides = self._by_clone - self.plots @ (shrinkage[:, None] * self.by_level)
        log_det += 2 * np.log(root.diagonal()).sum()
        means, within = cho_solve((root, True), sides, check_finite=False), total - gram(_forward(root, sides))
        noise = lapack.dpotri(root, lower=1, overwrite_c=1)[0]
        return log_det, Sums(self.records, np.ones(len(means)), means, within, noise)


@dataclass(frozen=True)
class ManyLevels:
    """A `MixedModel`."""

    tallies: Tallies
    kinship: Kinship | None
    clone_ratio: float = 0.0

    def estimate(self, *, genetic: bool = True, environment: bool = True) -> Estimate:
        at = self._likelihood()

        if not genetic:
            return best_along(partial(at, 0.0)) if environment else at(0.0, 0.0)
        if not environment:
            return _best_genetic(at, 0.0)
        return self._by_newton(at) or _on_a_boundary(at) or best_along(partial(_best_genetic, at))

    def with_clone_term(self, ratio: float) -> "ManyLevels":
        return replace(self, clone_ratio=ratio)

    def sums_at(self, estimate: Estimate) -> Sums:
        return self._sums(estimate.environment_ratio)[1]

    def nuisance(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        sums, tallies = self.sums_at(estimate), self.tallies
        scaled = cho_solve((self._root(sums, estimate.genetic_ratio)[0], True), sums.by_clone, check_finite=False)
        equations = sums.within + np.einsum("ij,ik->jk", sums.by_clone, scaled)
        fixed = np.linalg.solve(equations[:-1, :-1], equations[:-1, -1])
        residual = np.append(-fixed, 1)
        of_clones = sums.by_clone @ residual - blas.dsymv(1.0, sums.noise, scaled @ residual, lower=1)
        left = tallies.by_level @ residual - of_clones @ tallies.plots
        return tallies.shrinkage(estimate.environment_ratio) * left, fixed + tallies.records.means

    @cached_property
    def _g(self) -> np.ndarray:
        clones = self.tallies.records.clones
        return (self.kinship.block(clones, clones) if self.kinship else np.eye(len(clones))).T

    def _sums(self, environment_ratio: float) -> tuple[float, Sums]:
        log_det, sums = self.tallies.sums(environment_ratio)
        assert sums.noise is not None
        sums.noise[np.diag_indices_from(sums.noise)] += self.clone_ratio
        return log_det, sums

    def _root(self, sums: Sums, genetic_ratio: float) -> tuple[np.ndarray, int]:
        """The factor of the covariance of the clones' means, and whether it failed."""
        covariance = genetic_ratio * self._g
        covariance += sums.noise
        return lapack.dpotrf(covariance, lower=1, clean=0, overwrite_a=1)

    def _likelihood(self) -> Likelihood:
        """Changing only the genetic ratio costs a quarter as much as changing the other."""
        sums_of = lru_cache(1)(self._sums)

        def at(genetic_ratio: float, environment_ratio: float) -> Estimate:
            if genetic_ratio or self.clone_ratio:
                log_det, sums = sums_of(environment_ratio)
                root, failed = self._root(sums, genetic_ratio)
                if failed:
                    return Estimate(genetic_ratio, environment_ratio, 0.0, np.inf, False)
                log_det += 2 * np.log(root.diagonal()).sum()
                equations = sums.within + gram(_forward(root, sums.by_clone))
            else:
                log_det, equations = self.tallies.total(environment_ratio)
            deviance, variance = profiled(log_det, equations, self.tallies.records)
            return Estimate(genetic_ratio, environment_ratio, variance, deviance, bool(np.isfinite(deviance)))

        return at

    def _by_newton(self, at: Likelihood) -> Estimate | None:
        """The start has the levels' variance of a model without clones, and the genetic ratio that suits it."""
        plain = self.with_clone_term(0.0).estimate(genetic=False)
        if not plain.environment_ratio:
            return None
        rough = _best_genetic(at, plain.environment_ratio, tolerance=0.05)
        if not (rough.converged and rough.genetic_ratio):
            return None
        start = np.log([plain.environment_ratio * plain.var_residual / rough.var_residual, rough.genetic_ratio])
        return newton(lambda point: at(*np.exp(point[::-1]).tolist()), start, rough.deviance)


def _best_genetic(at: Likelihood, environment_ratio: float, tolerance: float = 1e-5) -> Estimate:
    return best_along(lambda genetic_ratio: at(genetic_ratio, environment_ratio), tolerance=tolerance)


def _on_a_boundary(at: Likelihood) -> Estimate | None:
    """The best estimate with one variance at 0, if no other value of that variance improves on it."""
    best = min(best_along(partial(at, 0.0)), _best_genetic(at, 0.0), key=lambda found: found.deviance)
    if best.genetic_ratio:
        is_peak = not best_along(partial(at, best.genetic_ratio)).environment_ratio
    else:
        is_peak = not _best_genetic(at, best.environment_ratio).genetic_ratio
    return best if is_peak and best.converged else None


def _forward(root: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return blas.dtrsm(1.0, root, sides, lower=1)
