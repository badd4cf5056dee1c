"""The textbook solver, which forms V and P (Searle, Casella and McCulloch 1992, chapter 6).

It takes any model, at a cost that grows with the cube of the records. The tests check every other solver against it.
"""

from collections.abc import Iterator

import numpy as np

from breedhouse.mixed.linalg import Cholesky, cross, product
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.solvers.base import Offer, Solution, Solver

MAX_RECORDS = 12_000
"""Each matrix then takes a gigabyte."""


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    n = len(model.y)
    if n <= MAX_RECORDS:
        cost = 1e7 + n**3 + 300 * len(model.components) * n**2
        yield Offer("dense", n_steps * cost, lambda: DenseSolver(model))


class DenseSolver(Solver):
    def solve(self, values: np.ndarray) -> Solution:
        return _DenseSolution(self.model, values)


class _DenseSolution(Solution):
    def __init__(self, model: Model, values: np.ndarray) -> None:
        super().__init__(model, values)
        v = np.diag(model.error_variances(values))
        for term in model.terms:
            v += term.z @ term.variance_of_effects(values[model.places[term]]) @ term.z.T
        x = np.hstack([model.fixed_term.z.toarray(), model.covariate_columns])
        of_records = Cholesky(v)
        vx = of_records.solve(x)
        of_fixed = Cholesky(cross(x, vx))
        self.log_det = of_records.log_det + of_fixed.log_det
        self._estimator = of_fixed.solve(vx.T)
        self._p = of_records.inverse() - product(vx, self._estimator)

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return product(self._p, vectors), product(self._estimator, vectors)

    def term_traces(self) -> dict[Term, np.ndarray]:
        traces = {term: term.traces(term.z.T @ self._p @ term.z) for term in self.model.terms}
        if residual := self.model.residual_term:
            traces[residual] = np.bincount(residual.strata, self._p.diagonal(), residual.n_strata)
        return traces
