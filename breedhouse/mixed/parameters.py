"""The parameters of a model's covariances: their start, their bounds, and the chain rule from a solver's values."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from breedhouse.mixed.covariances import Diagonal
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers.base import Solver

Variances = Mapping[str, float | np.ndarray]
"""By term: its variance, or with strata the matrix Σ."""
RESIDUAL_FLOOR = 1e-6
"""As a share of the records' variance. Without known errors, V would be singular at 0."""


class Parameters:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.all_variances = all(isinstance(term.covariance, Diagonal) for term in model.components)
        floors = [self._floor(term) for term in model.components]
        self.floor = np.concatenate([np.empty(0), *floors])
        self._ends = np.cumsum([len(floor) for floor in floors[:-1]], dtype=int)

    def start(self, given: Variances) -> np.ndarray:
        """Where nothing is given, the last component has half of the variance, and the others share the rest."""
        components, parts = self._model.components, [np.empty(0)]
        for term in components:
            if term.name in given:
                sigma = np.atleast_2d(given[term.name])
            else:
                share = 0.5 if term is components[-1] else 0.5 / (len(components) - 1)
                sd = np.sqrt(share * self._spread(term))
                sigma = np.outer(sd, sd) * (0.3 + 0.7 * np.eye(len(sd)))
            parts.append(term.covariance.start(sigma))
        return np.concatenate(parts)

    def values(self, parameters: np.ndarray) -> np.ndarray:
        if self.all_variances:
            return parameters
        return np.concatenate([term.covariance.values(own, term.n_strata) for term, own in self._by_term(parameters)])

    def jacobian(self, parameters: np.ndarray) -> np.ndarray:
        return block_diag(*self._jacobians(parameters))

    def likelihood(self, solver: Solver, values: np.ndarray, parameters: np.ndarray) -> Likelihood:
        """With J the Jacobian, the slopes are J′·slopes, and the curvature is J′·information·J plus Σ's own.

        Without the second part a search would crawl as Σ nears singularity. With it the curvature may be negative in
        some direction, where its absolute value is taken.
        """
        if self.all_variances:
            return solver.likelihood(values)
        solution, jacobians = solver.solution(values), self._jacobians(parameters)
        deviance, by_entry, squares, curvature = solution.likelihood(jacobians)
        traces, start = np.empty(len(parameters)), 0
        for (term, entries), jacobian in zip(self._model.places.items(), jacobians, strict=True):
            own = slice(start, start := start + jacobian.shape[1])
            traces[own] = by_entry[entries] @ jacobian
            curvature[own, own] += term.covariance.curvature(
                by_entry[entries] - term.squares(solution.py), term.n_strata
            )
        is_held = (parameters <= self.floor) & (traces > squares)
        curvature *= np.outer(~is_held, ~is_held) | np.eye(len(is_held), dtype=bool)
        unit = np.sqrt(np.abs(curvature.diagonal())) + 1e-150
        sizes, axes = np.linalg.eigh(curvature / np.outer(unit, unit))
        curvature = (axes * np.maximum(np.abs(sizes), 1e-6)) @ axes.T * np.outer(unit, unit)
        return Likelihood(deviance, traces, squares, curvature)

    def _jacobians(self, parameters: np.ndarray) -> list[np.ndarray]:
        return [term.covariance.jacobian(own, term.n_strata) for term, own in self._by_term(parameters)]

    def _by_term(self, parameters: np.ndarray) -> list[tuple[Term, np.ndarray]]:
        return list(zip(self._model.components, np.split(parameters, self._ends), strict=False))

    def _floor(self, term: Term) -> np.ndarray:
        if term is self._model.residual_term and self._model.known is None:
            return RESIDUAL_FLOOR * self._spread(term)
        return np.where(term.covariance.is_variance(term.n_strata), 0, -np.inf)

    def _spread(self, term: Term) -> np.ndarray:
        """The records' variance in each of a term's strata."""
        squares, known = self._model.centred**2, self._model.known
        strata = term.spread(term.strata) if term.n_strata > 1 else None
        spreads = []
        for stratum in range(term.n_strata):
            own = slice(None) if strata is None or stratum not in term.strata else strata == stratum
            # With known errors, the median: one trial in the wrong unit must not set the scale.
            spread = squares[own].mean() if known is None else np.median(squares[own] + known[own])
            spreads.append(spread or squares.mean())
        return np.array(spreads)
