"""The `moments` solver for a trial with hundreds of effects beside its clones, such as a spline's coefficients.

With C = [U y], and A = Z′C the sums of the absorbed factor's levels, which have n records each:

    S = C′H⁻¹C = (C′C − A′·diag(1/n)·A) / σ²e + A′·diag(d/n)·A,    d = 1 / (σ²e + n·σ²u), or 0 if the factor is fixed

The first part is formed once. So is A′A for the levels that have the commonest numbers of records. A step then costs
one Cholesky factor and its inverse, and never touches the records.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from breedhouse.mixed.linalg import Cholesky, gram, product, scaled_rows
from breedhouse.mixed.model import Model
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver
from breedhouse.mixed.solvers.base import Offer, deviance
from breedhouse.mixed.solvers.equations import LEAST_VARIANCE
from breedhouse.mixed.solvers.moments import is_a_trial, largest_factor

MAX_COLUMNS = 250
"""Unless a design is dense anyway. Beyond this, the table of levels by other effects is better kept sparse."""
MIN_TO_SUM = 30
"""So many levels with equally many records get one matrix of cross-products. Fewer are cheaper one by one."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    if n_steps > 1 and is_a_trial(model):
        absorbed, n_columns = largest_factor(model)
        if n_columns <= MAX_COLUMNS or any(isinstance(term.matrix, np.ndarray) for term in model.terms):
            yield Offer("wide", n_steps * 0.8 * n_columns**3, lambda: WideSolver(model, absorbed))


class _Moments(NamedTuple):
    sums: np.ndarray
    """A."""
    within: np.ndarray
    """The cross-products of C within levels."""
    grams: list[tuple[int, np.ndarray]]
    """For each common number of records, one of its levels, and A′A over all of them."""
    rare: np.ndarray
    """The other levels."""


class WideSolver(AbsorbedSolver):
    @cached_property
    def _moments(self) -> _Moments:
        sums, whole = self.sums_with_y()
        counts = self.unweighted_table.weights
        sizes, first, n_levels = np.unique(counts, return_index=True, return_counts=True)
        common = first[n_levels >= MIN_TO_SUM]
        grams = [(level, np.asfortranarray(gram(sums[counts == counts[level]]))) for level in common]
        rare = np.flatnonzero(np.isin(counts, sizes[n_levels < MIN_TO_SUM]))
        within = whole - gram(scaled_rows(counts[rare] ** -0.5, sums[rare]))
        for level, own in grams:
            within -= own / counts[level]
        return _Moments(sums, np.asfortranarray(within), grams, rare)

    def likelihood(self, values: np.ndarray) -> Likelihood:
        model, columns, sums = self.model, self.columns, self._moments.sums
        values = np.maximum(values, LEAST_VARIANCE)
        residual, counts = values[-1], self.unweighted_table.weights
        log_det = (len(model.y) - len(counts)) * np.log(residual)
        if self.terms:
            absorbed = model.places[self.factor].start
            d = 1 / (residual + counts * values[absorbed])
            log_det -= np.log(d).sum()
        else:
            d = np.zeros(len(counts))
            log_det += np.log(counts).sum()
        s = self._between(d / counts, self._moments.within / residual)
        covariance, of_equations = self._covariance(s, values)
        left = np.append(-product(covariance, s[:-1, -1]), 1)  # Py = H⁻¹C·left.
        of_py = product(s, left)

        # The variate ∂V·Py of a term that is not absorbed is C·combination. `sides` is C′H⁻¹·variate.
        random = slice(columns.n_fixed, columns.size)
        dimensions = np.einsum("ij,ij->j", covariance[:, random], s[:-1, random])
        traces = np.bincount(columns.entry_of, dimensions, len(values)) / values
        combinations = columns.by_entry(of_py, len(values))
        sides = product(s, combinations)
        information = combinations.T @ sides
        if self.terms:
            weights = d * product(sums, left)  # Z′Py.
            sides[:, absorbed] = product(sums.T, d * weights)
            information[absorbed] = information[:, absorbed] = combinations.T @ sides[:, absorbed]
            information[absorbed, absorbed] = np.sum(counts * d * weights**2)
            traces[absorbed] = np.sum(counts * d) - self._trace_between(d**2, covariance)
        information -= sides[:-1].T @ product(covariance, sides[:-1])
        squares = left @ sides

        # V = Σ value·∂V and PVP = P, so all that concerns the residual follows from the terms.
        traces[-1] = (len(model.y) - model.n_fixed - values @ traces) / residual
        squares[-1] = (of_py[-1] - values @ squares) / residual
        information[-1, :-1] = information[:-1, -1] = (squares - information @ values)[:-1] / residual
        information[-1, -1] = (squares[-1] - information[-1] @ values) / residual
        return Likelihood(np.array(deviance(model, log_det + of_equations, of_py[-1])), traces, squares, information)

    def _between(self, weights: np.ndarray, total: np.ndarray) -> np.ndarray:
        """total + A′·diag(weights)·A, in place."""
        if not weights.any():
            return total
        sums, _, grams, rare = self._moments
        for level, own in grams:
            blas.daxpy(own.ravel("F"), total.ravel("F"), a=weights[level])
        if not len(rare):
            return total
        rows = sums[rare].T
        return blas.dgemm(1.0, rows * weights[rare], rows, 1.0, total, trans_b=True, overwrite_c=True)

    def _trace_between(self, weights: np.ndarray, covariance: np.ndarray) -> float:
        """tr(covariance·A′·diag(weights)·A), without y's column."""
        sums, _, grams, rare = self._moments
        rows = sums[rare, :-1]
        trace = np.einsum("i,ij,ij->", weights[rare], product(rows, covariance), rows)
        return trace + sum(weights[level] * np.einsum("ij,ij->", covariance, own[:-1, :-1]) for level, own in grams)

    def _covariance(self, s: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
        """(S + G⁻¹)⁻¹ and log|S + G⁻¹| + log|G|. Cholesky's method does not mind the scale of a variance near 0."""
        variances = self.columns.variances(values)
        matrix = np.array(s[:-1, :-1], order="F")
        random = np.arange(self.columns.n_fixed, self.columns.size)
        matrix[random, random] += 1 / variances
        factor = Cholesky(matrix)
        return factor.inverse(), factor.log_det + float(np.log(variances).sum())
