"""The mixed model of adjusted means: mean = trial + g + clone × trial + e, where Var(e) is known.

The interaction changes the weights, so no one reduction of G serves the whole search as it does for `gblup`.
A Newton search needs only a few factorisations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, cho_factor, lapack

from breedhouse.field.design import tally
from breedhouse.field.variances import Point, maximise

Matrix = Any
"""Dense or sparse."""
Product = Callable[[Matrix], Matrix]
MAX_DENSE_CELLS = 1 << 20
"""A larger table of unrelated clones by trials is sparse: most of a programme's clones grew in few of its trials."""
FLOOR = 1e-8
"""As a share of the means' typical variance. A genetic variance that ends here is 0."""


@dataclass(frozen=True)
class Absorbed:
    """K = (N + G⁻¹/σ²g)⁻¹, where N holds each clone's sum of weights."""

    log_det: float
    """Of I + σ²g NG."""
    diagonal: np.ndarray
    times: Product


@dataclass(frozen=True)
class Relationship:
    times: Product
    """Multiplies by G."""
    absorb: Callable[[float, np.ndarray], Absorbed]
    """From σ²g and N."""
    is_diagonal: bool = False


def unrelated() -> Relationship:
    def absorb(variance: float, weights: np.ndarray) -> Absorbed:
        k = variance / (1 + variance * weights)
        return Absorbed(float(np.log1p(variance * weights).sum()), k, partial(_scaled, k))

    return Relationship(lambda a: a, absorb, is_diagonal=True)


def from_matrix(g: np.ndarray) -> Relationship:
    def absorb(variance: float, weights: np.ndarray) -> Absorbed:
        root = np.sqrt(weights)[:, None]
        scaled = g * (variance * root)
        scaled *= root.T
        log_det, half = _inverse_root(scaled.T)

        def times(a: np.ndarray) -> np.ndarray:
            solved = blas.dtrmm(1.0, half, blas.dtrmm(1.0, half, a / root, lower=1), lower=1, trans_a=1)
            return (a / root - solved) / root

        return Absorbed(log_det, (1 - np.einsum("ij,ij->j", half, half)) / weights, times)

    return Relationship(lambda a: blas.dgemm(1.0, g.T, a), absorb)


def from_factor(b: np.ndarray) -> Relationship:
    """G = B′B, with fewer rows in B than clones."""
    b = np.asfortranarray(b)

    def absorb(variance: float, weights: np.ndarray) -> Absorbed:
        log_det, half = _inverse_root(blas.dsyrk(variance, b * np.sqrt(weights), lower=1))
        factor = blas.dtrmm(np.sqrt(variance), half, b, lower=1)
        return Absorbed(log_det, np.einsum("ij,ij->j", factor, factor), partial(_through, factor))

    return Relationship(partial(_through, b), absorb)


def _through(factor: np.ndarray, a: np.ndarray) -> np.ndarray:
    return blas.dgemm(1.0, factor, blas.dgemm(1.0, factor, a), trans_a=True)


def _inverse_root(matrix: np.ndarray) -> tuple[float, np.ndarray]:
    """log|I + matrix| and L⁻¹, where LL′ = I + matrix. The matrix is overwritten."""
    matrix[np.diag_indices_from(matrix)] += 1
    root = lapack.dpotrf(matrix, lower=1, overwrite_a=1)[0]
    return 2 * float(np.log(root.diagonal()).sum()), lapack.dtrtri(root, lower=1, overwrite_c=1)[0]


@dataclass(frozen=True)
class MeanFit(Point):
    """The variances are the genetic one and the interaction's."""

    trial_effects: np.ndarray
    clone_effects: np.ndarray


class MeanModel:
    """`clone` and `trial` are numbered from 0 without gaps, and `known` is each mean's error variance."""

    def __init__(self, y: np.ndarray, known: np.ndarray, clone: np.ndarray, trial: np.ndarray) -> None:
        self._centres = np.bincount(trial, y) / np.bincount(trial)
        self._y, self._known, self._clone, self._trial = y - self._centres[trial], known, clone, trial
        self._spread = float(np.median(self._y**2 + known))  # A trial in the wrong unit must not set the scale.

    def fit(
        self, related: Relationship, *, start: np.ndarray | None = None, interaction: bool = True
    ) -> tuple[MeanFit, bool]:
        """The REML fit, and whether it converged."""
        floor = np.array([FLOOR * self._spread, 0])
        start = np.full(2, self._spread / 4) if start is None else start
        held = np.array([1.0, interaction])

        def at(variances: np.ndarray) -> MeanFit:
            point = self.at(related, variances)
            point.squares[:] *= held  # With nothing to explain, the interaction stays at 0.
            return point

        fit, converged = maximise(at, start * held, floor)
        if fit.variances[0] < 2 * floor[0]:
            fit.variances[0], fit.clone_effects[:] = 0, 0
        return fit, converged

    def deviance_without_clones(self) -> float:
        nothing = Relationship(lambda a: 0 * a, lambda _, weights: unrelated().absorb(0, weights), is_diagonal=True)
        return self.fit(nothing)[0].deviance

    def at(self, related: Relationship, variances: np.ndarray) -> MeanFit:
        genetic, clone, trial = variances[0], self._clone, self._trial
        w = 1 / (variances[1] + self._known)
        totals, squared = np.bincount(clone, w), np.bincount(clone, w * w)
        k = related.absorb(genetic, totals)
        table, table_squared = (self._table(cells, related) for cells in (w, w * w))
        taken = k.times(table)  # V⁻¹X = W(X − Z·taken).
        root = cho_factor(np.diag(table.sum(axis=0)) - _inner(table, taken), lower=True)
        covariance = lapack.dpotri(root[0], lower=1)[0]
        covariance = np.tril(covariance) + np.tril(covariance, -1).T

        def project(vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            """P·vector, and the trial and clone effects that the vector has."""
            sums = np.bincount(clone, w * vector)
            of_trial = _applied(covariance, np.bincount(trial, w * vector) - _applied(taken.T, sums))
            of_clone = k.times(sums[:, None])[:, 0] - _applied(taken, of_trial)
            return w * (vector - of_trial[trial] - of_clone[clone]), of_trial, of_clone

        py, trial_effects, clone_effects = project(self._y)
        by_clone = table - _scaled(totals, taken)
        mixed = _inner(table_squared, taken)
        by_record = np.diag(table_squared.sum(axis=0)) - mixed - mixed.T + _inner(taken, _scaled(squared, taken))
        traces = np.array(
            [
                totals @ k.diagonal / genetic - np.sum(covariance * _inner(by_clone, related.times(by_clone))),
                w.sum() - squared @ k.diagonal - np.sum(covariance * by_record),
            ]
        )
        working = np.array([related.times(np.bincount(clone, py)[:, None])[clone, 0], py])
        information = np.einsum("ik,jk->ij", working, [project(vector)[0] for vector in working])
        log_det = k.log_det - np.log(w).sum() + 2 * np.log(root[0].diagonal()).sum()
        deviance = float((len(w) - len(self._centres)) * np.log(2 * np.pi) + log_det + np.sum(self._y * py))
        squares = np.einsum("ik,k->i", working, py)
        return MeanFit(variances, deviance, traces, squares, information, trial_effects + self._centres, clone_effects)

    def _table(self, cells: np.ndarray, related: Relationship) -> Matrix:
        """Clones × trials."""
        shape = int(self._clone.max()) + 1, len(self._centres)
        if related.is_diagonal and shape[0] * shape[1] > MAX_DENSE_CELLS:
            return sparse.csr_array((cells, (self._clone, self._trial)), shape)
        return tally(self._clone, self._trial, shape, cells)


def _inner(a: Matrix, b: Matrix) -> np.ndarray:
    return (a.T @ b).toarray() if sparse.issparse(a) else blas.dgemm(1.0, a, b, trans_a=True)


def _scaled(by_row: np.ndarray, a: Matrix) -> Matrix:
    return sparse.diags_array(by_row) @ a if sparse.issparse(a) else by_row[:, None] * a


def _applied(a: Matrix, vector: np.ndarray) -> np.ndarray:
    """Not through NumPy's BLAS, whose threads would compete with SciPy's."""
    return a @ vector if sparse.issparse(a) else np.einsum("ij,j->i", a, vector)
