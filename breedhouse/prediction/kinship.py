"""The genomic relationship G = MM′ / Σ2pq (VanRaden 2008), computed only where it is needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes, row_blocks
from breedhouse.parallel import spans
from breedhouse.prediction.tridiagonal import Reduction

EXACT_ROWS = 1600
"""Calls less 100 lie within ±100, so this many products sum exactly in float32, which is twice as fast as float64."""
CLONE_BLOCK = 4096


def _unchanged(markers: np.ndarray, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return markers, calls


@dataclass(frozen=True)
class Predictors:
    """The columns of M, stored as rows of calls without gaps: markers, or anything coded like them."""

    names: np.ndarray
    calls: np.ndarray
    centre: np.ndarray
    """The training panel's mean of each, as a dosage."""
    scale: float
    recode: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] = _unchanged
    """From another panel's calls at some rows of the training genotypes, to the predictors it has and their calls."""

    def centred(self, rows: slice = slice(None), clones: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Part of M′, as floats."""
        return self.calls[rows][:, clones] / 100 - self.centre[rows, None]


def additive(genotypes: Genotypes) -> Predictors:
    """Dosages, centred on the panel's own frequencies."""
    p = genotypes.calls.sum(axis=1, dtype=np.uint32) / (200 * max(1, genotypes.n_clones))
    if not (scale := float(2 * np.sum(p * (1 - p)))):
        raise NotEnoughDataError("No marker that varies passed quality control.")
    return Predictors(genotypes.markers["marker"].to_numpy(object), genotypes.calls, 2 * p, scale)


class Kinship:
    """G between candidates and the `trained` clones of a panel. It is never formed between all candidates.

    The candidates are the panel's own clones, unless the object came from `of_others`.
    """

    def __init__(self, training: Predictors, trained: np.ndarray) -> None:
        self.training, self.trained = training, np.unique(trained)
        self.candidates, self.rows = training, np.arange(len(training.names))
        self.last_reduction: tuple[bytes, Reduction] | None = None
        """Kept for the next trait, whose plots are often the same."""

    def of_others(self, rows: np.ndarray, calls: np.ndarray) -> "Kinship":
        """For clones that have `calls` at some `rows` of the predictors. The rest count as the training mean."""
        other = Kinship(self.training, self.trained)
        names, centre = self.training.names[rows], self.training.centre[rows]
        other.candidates, other.rows = replace(self.training, names=names, calls=calls, centre=centre), rows
        return other

    @property
    def n_candidates(self) -> int:
        return self.candidates.calls.shape[1]

    @property
    def has_fewer_predictors(self) -> bool:
        """Than trained clones, so that equations are smaller in terms of the predictors."""
        return len(self.trained) > len(self.training.names)

    def block(self, candidates: np.ndarray | slice, clones: np.ndarray) -> np.ndarray:
        """A copy of G[candidates, clones], for some of the trained clones."""
        return self._cross[candidates].take(np.searchsorted(self.trained, clones), axis=1)

    @property
    def diagonal(self) -> np.ndarray:
        """Each candidate's Gii."""
        squares, shifts = self._moments
        return np.maximum(squares - 2 * shifts + self._offset @ self._offset, 0) / (1e4 * self.training.scale)

    @cached_property
    def _offset(self) -> np.ndarray:
        return 100 * self.candidates.centre - 100

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Per candidate, Σx² and Σx·offset, where x is a call less 100."""
        from breedhouse.prediction.kinship_kernel import moments  # Late: it loads the compiler.

        return moments(self.candidates.calls, self._offset)

    @cached_property
    def _cross(self) -> np.ndarray:
        is_own = self.candidates is self.training
        others = np.setdiff1d(np.arange(self.n_candidates), self.trained) if is_own else np.arange(self.n_candidates)
        n = len(self.trained)
        cross, among = np.zeros((self.n_candidates, n)), np.zeros((n, n) if is_own else (0, 0), order="F")
        trained_shifts = self._moments[1][self.trained] if is_own else np.zeros(n)
        for rows in spans(len(self.rows), EXACT_ROWS):
            trained = _shifted(self.training.calls[rows if is_own else self.rows[rows]], self.trained)
            if is_own:
                among += blas.ssyrk(1.0, trained.T)
            else:
                trained_shifts += self._offset[rows] @ trained
            for part in spans(len(others), CLONE_BLOCK):
                candidates = _shifted(self.candidates.calls[rows], others[part])
                _add_rows(cross, others[part], blas.sgemm(1.0, trained.T, candidates.T, trans_b=True).T)
        if is_own:
            among += np.triu(among, 1).T
            cross[self.trained] = among.T
        cross -= self._moments[1][:, None]
        cross -= trained_shifts - self._offset @ self._offset
        cross /= 1e4 * self.training.scale
        return cross


def marker_effects(training: Predictors, clones: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """M′·weights / Σ2pq: the effects that give G·weights."""
    spread = np.zeros(training.calls.shape[1])
    spread[clones] = weights
    sums = np.concatenate([np.einsum("ij,j->i", training.calls[rows], spread) for rows in row_blocks(training.calls)])
    return (sums / 100 - training.centre * weights.sum()) / training.scale


def _shifted(calls: np.ndarray, clones: np.ndarray) -> np.ndarray:
    is_run = clones[-1] - clones[0] + 1 == len(clones)
    part = calls[:, clones[0] : clones[-1] + 1] if is_run else calls.take(clones, axis=1)
    return np.subtract(part, np.float32(100), dtype=np.float32)


def _add_rows(total: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for row, value in zip(rows, values, strict=True):
        total[row] += value
