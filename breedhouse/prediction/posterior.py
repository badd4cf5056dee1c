"""Solves the mixed model at given variances: effects, and any clone's GEBV and prediction error variance."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, cholesky, solve_triangular

from breedhouse.parallel import spans
from breedhouse.prediction.few_levels import in_marker_space, marker_sums, nuisance_effects, weighted_kinship
from breedhouse.prediction.kinship import Kinship, marker_effects
from breedhouse.prediction.records import Sums
from breedhouse.prediction.reml import Estimate
from breedhouse.prediction.tridiagonal import gram

BLOCK = 2048


class Posterior:
    """G is never inverted, so it may be singular. The PEV allows for the estimated fixed effects."""

    def __init__(self, kinship: Kinship, sums: Sums, estimate: Estimate) -> None:
        self.clones, self.var_genetic = sums.records.clones, estimate.genetic_ratio * estimate.var_residual
        self._training, self._root, self._ratio = kinship.training, sums.root, estimate.genetic_ratio
        self._sums, self._var_residual = sums, estimate.var_residual
        self._by_markers = in_marker_space(kinship, sums)
        if self._by_markers:
            matrix, sides = marker_sums(kinship, sums)
        else:
            matrix, sides = weighted_kinship(kinship, sums).T, sums.by_clone
        matrix *= self._ratio
        if sums.noise is None:
            matrix[np.diag_indices_from(matrix)] += 1
        else:
            matrix += sums.noise
        self._factor = cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
        whitened = self._forward(sides)
        absorbed = sums.total - self._ratio * gram(whitened) if self._by_markers else sums.within + gram(whitened)

        solution, nuisance, scale = nuisance_effects(absorbed, sums, estimate.environment_ratio)
        self.fixed_effects = solution[sums.n_levels :] + sums.records.means
        self._for_errors = nuisance, whitened[:, :-1], scale
        left = whitened[:, -1] - np.einsum("ij,j->i", whitened[:, :-1], solution)
        self._residual = solve_triangular(self._factor, left, lower=True, trans="T", check_finite=False)
        self._weights = self._ratio * self._residual

    @cached_property
    def effects(self) -> np.ndarray:
        """One per predictor, such that M·effects is the GEBV."""
        if self._by_markers:
            return self._weights / np.sqrt(self._training.scale)
        return marker_effects(self._training, self.clones, self._root * self._weights)

    def gebv(self, kinship: Kinship, candidates: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.einsum("ij,i->j", self._links(kinship, candidates), self._weights)

    def score(self, kinship: Kinship) -> tuple[np.ndarray, np.ndarray]:
        """The GEBV and PEV of every candidate."""
        gebv, share = np.empty((2, kinship.n_candidates))
        diagonal = kinship.diagonal
        for part in spans(kinship.n_candidates, BLOCK):
            links = self._links(kinship, part)
            gebv[part] = np.einsum("ij,i->j", links, self._weights)
            whitened = self._forward(links)
            known, lost = _squares(whitened), _squares(blas.dgemm(1.0, self._nuisance, whitened, trans_a=True))
            if self._by_markers:
                share[part] = known + self._ratio * lost
            else:
                share[part] = diagonal[part] - self._ratio * (known - lost)
        return gebv, self.var_genetic * np.clip(share, 0, diagonal)

    def marker_tests(self, kinship: Kinship) -> tuple[np.ndarray, np.ndarray]:
        """Each predictor's estimate and standard error, were it alone added as a fixed effect at these variances.

        Both are NaN where the other fixed effects leave nothing of it. `kinship` is the one that was fitted.
        """
        size = len(self._training.names)
        score, known, lost = np.empty((3, size))
        products = marker_sums(kinship, self._sums)[0] if self._by_markers else np.empty((0, 0))
        products += np.tril(products, -1).T
        for part in spans(size, BLOCK):
            if self._by_markers:
                whitened = self._forward(np.eye(size, part.stop - part.start, -part.start))
                known[part] = np.einsum("ij,ij->j", whitened, self._forward(products[:, part]))
                score[part] = self._residual[part]
            else:
                columns = (self._training.centred(part, self.clones) * (self._root / np.sqrt(self._training.scale))).T
                whitened = self._forward(columns)
                known[part], score[part] = _squares(whitened), np.einsum("ij,i->j", columns, self._residual)
            lost[part] = _squares(blas.dgemm(1.0, self._nuisance, whitened, trans_a=True))
        information = np.where(known - lost > 1e-8 * known.max(), known - lost, np.nan)
        unit = np.sqrt(self._training.scale)
        return score / information / unit, np.sqrt(self._var_residual / information) / unit

    @cached_property
    def _nuisance(self) -> np.ndarray:
        """What estimating the other effects costs the whitened equations. GEBVs alone do not need it."""
        factor, whitened, scale = self._for_errors
        return solve_triangular(factor, (whitened * scale).T, lower=True).T

    def _links(self, kinship: Kinship, candidates: np.ndarray | slice) -> np.ndarray:
        """A column per candidate: its centred predictors, or its weighted relationship to the trained clones."""
        if not self._by_markers:
            links = kinship.block(candidates, self.clones)
            links *= self._root
            return links.T
        centred = kinship.candidates.centred(clones=candidates)
        links = np.zeros((len(self._weights), centred.shape[1]), order="F")
        links[kinship.rows] = centred / np.sqrt(self._training.scale)
        return links

    def _forward(self, sides: np.ndarray) -> np.ndarray:
        return blas.dtrsm(1.0, self._factor, sides, lower=1)


def _squares(a: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, a)
