"""A solved model: variances, effects and their errors. Whatever is costly is computed when it is asked for."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from breedhouse.mixed.kernels import ROWS, Identity, Kernel
from breedhouse.mixed.linalg import cross, symmetric_forms
from breedhouse.mixed.model import Term
from breedhouse.mixed.solvers.base import Solution, Solver, singular_as_no_data
from breedhouse.parallel import spans


class Fit:
    def __init__(
        self,
        solver: Solver,
        values: np.ndarray,
        left_out: Mapping[str, str],
        *,
        converged: bool = True,
        is_exact: bool = False,
        sampling_covariance: Callable[[], np.ndarray] | None = None,
        deviance: float | None = None,
        n_parameters: int = 0,
    ) -> None:
        self.model = solver.model
        """As it was fitted: without what is `left_out`."""
        self.left_out = left_out
        """The reason, by name."""
        self.converged = converged
        self.is_exact = is_exact
        """True if the terms explain the records without any residual."""
        self._solver = solver
        self.values = values
        """The entries of every Σ, as a solver takes them."""
        self._sampling_covariance = sampling_covariance
        self._deviance = deviance
        self._n_parameters = n_parameters
        self._terms = {term.name: term for term in self.model.components}
        self._factor_precisions: dict[str, np.ndarray] = {}

    @property
    def deviance(self) -> float:
        """−2 × the restricted log-likelihood."""
        return self._solution.deviance if self._deviance is None else self._deviance

    @property
    def aic(self) -> float:
        """The deviance plus twice the parameters that are off their bounds. It compares equal fixed effects only."""
        return self.deviance + 2 * self._n_parameters

    @cached_property
    def covariances(self) -> dict[str, np.ndarray]:
        """Σ of each term, and of the residual."""
        return {term.name: term.sigma(self.values[at]) for term, at in self.model.places.items()}

    @cached_property
    def variances(self) -> dict[str, float]:
        """Of the terms that have no strata."""
        return {term.name: float(self.values[at][0]) for term, at in self.model.places.items() if term.n_strata == 1}

    @cached_property
    def sampling_covariance(self) -> np.ndarray:
        """Of `values`. It is 0 for a variance on its bound, and where the variances were given."""
        return self._sampling_covariance() if self._sampling_covariance else np.zeros((len(self.values),) * 2)

    @cached_property
    def standard_errors(self) -> dict[str, np.ndarray]:
        """Of each entry of `covariances`. NaN for a variance on its bound, and where the variances were given."""
        squared = self.sampling_covariance.diagonal()
        errors = np.sqrt(np.where(squared > 0, squared, np.nan))
        return {term.name: term.sigma(errors[at]) for term, at in self.model.places.items()}

    @property
    def information(self) -> np.ndarray:
        """The average information of `values`. Twice its inverse is their sampling covariance, bounds aside."""
        return self._solver.likelihood(self.values).information

    @property
    def fixed_effects(self) -> np.ndarray:
        """b = (X′V⁻¹X)⁻¹X′V⁻¹y: the fixed factor's levels, then the covariates."""
        means = self.model.fixed_means(self.model.y)
        return self._solution.fixed_effects + np.append(means, np.zeros(len(self.model.covariates)))

    @property
    def residuals(self) -> np.ndarray:
        """The BLUP of e: Var(e)·Py."""
        return self.model.error_variances(self.values) * self._solution.py

    def weights(self, name: str) -> np.ndarray:
        """Z′Py, per effect of a term. Anything's BLUP is its covariance with those effects times these."""
        return self._terms[name].sums(self._solution.py)

    def fitted(self, name: str) -> np.ndarray:
        """A term's BLUP at each record."""
        term = self._terms[name]
        return self.values[self.model.places[term]] @ term.derivatives_times(self._solution.py)

    def effective_dimension(self, name: str) -> float:
        """σ²·tr(P·∂V): how many of a term's effects the records pin down (Rodríguez-Álvarez et al. 2018)."""
        at = self.model.places[self._terms[name]]
        return float(self.values[at] @ self._solution.traces[at])

    def blup(self, name: str, kernel: Kernel | None = None) -> np.ndarray:
        """û = Cov(u, y)·Py (Henderson 1975, Biometrics 31:423) for every level, with or without records.

        With strata there is a column for each. Another `kernel` relates other individuals to the term's levels.
        """
        term, sigma = self._terms[name], self.covariances[name]
        weights = self.weights(name)[:, None] * sigma[term.strata]
        return _flat((kernel or term.kernel or Identity(int(term.levels.max()) + 1)).times(weights, term.levels))

    def pev(self, name: str, kernel: Kernel | None = None) -> np.ndarray:
        """Var(u − û) = Var(u) − Cov(u, y)·P·Cov(y, u), shaped as `blup`. It allows for the estimated fixed effects."""
        term, sigma = self._terms[name], self.covariances[name]
        if kernel is None and (known := self._solution.error_variances(term)) is not None:
            return known
        kernel = kernel or term.kernel or Identity(int(term.levels.max()) + 1)
        prior = np.outer(kernel.diagonal, sigma.diagonal())
        explained = np.empty_like(prior)
        others = np.arange(kernel.n_levels)
        if kernel is term.kernel and (own := self._solution.explained_variances(term)) is not None:
            explained[term.levels, 0], others = own, np.setdiff1d(others, term.levels)
        for levels in (others[part] for part in spans(len(others), ROWS)):
            explained[levels] = np.column_stack(list(self._explained(term, kernel, levels)))
        return _flat(np.clip(prior - explained, 0, prior))

    def added_effects(self, name: str, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x′Py and x′Px for each column x, which has a value per effect of a term.

        Were x alone added as a fixed effect at these variances, its estimate would be their ratio, with a variance of
        1 / x′Px.
        """
        return cross(columns, self.weights(name)), self._solution.quadratic_forms(self._terms[name], columns)

    @cached_property
    def _solution(self) -> Solution:
        with singular_as_no_data():
            return self._solver.solution(self.values)

    def _explained(self, term: Term, kernel: Kernel, levels: np.ndarray) -> Iterator[np.ndarray]:
        """Var(û) of some levels, for each stratum."""
        sigma = self.covariances[term.name]
        if self._solution.uses_factor(term):
            if term.name not in self._factor_precisions:
                self._factor_precisions[term.name] = self._solution.factor_precision(term)
            yield sigma[0, 0] ** 2 * symmetric_forms(self._factor_precisions[term.name], kernel.factor(levels))
            return
        links = kernel.block(levels, term.levels).T
        if term.n_strata == 1:
            yield sigma[0, 0] ** 2 * self._solution.quadratic_forms(term, links)
        else:
            for covariances in sigma:
                yield self._solution.quadratic_forms(term, links * covariances[term.strata, None])


def _flat(by_stratum: np.ndarray) -> np.ndarray:
    return by_stratum[:, 0] if by_stratum.shape[1] == 1 else by_stratum
