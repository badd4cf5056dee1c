"""Many folds from one factorisation, where each fold leaves out whole clones and keeps the variances.

The weighted means of the clones' records have the covariance Vm, as in `solvers.dense_means`. Call its inverse H.
Without the clones S, the inverse is exactly

    H − H[:, S]·H[S, S]⁻¹·H[S, :]

So a fold only needs equations for the fixed effects and the environments, and none for the clones.
"""

from collections.abc import Mapping

import numpy as np

from breedhouse.mixed.linalg import Cholesky, gram, product, scaled_gram
from breedhouse.mixed.model import Model
from breedhouse.mixed.solvers import offers
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver, by_factor
from breedhouse.mixed.solvers.base import singular_as_no_data
from breedhouse.mixed.solvers.dense_means import DenseMeans
from breedhouse.mixed.solvers.equations import Equations

MAX_LEVELS = 10_000
"""The factor and its inverse then take 0.8 GB."""
USUAL_FOLDS = 10


def is_worthwhile(model: Model) -> bool:
    """Whether this is faster than to solve each fold."""
    on_clones = by_factor(model.terms)[0]
    n_others = model.n_fixed + sum(term.size for term in model.terms if term not in on_clones)
    cost = DenseMeans.cost(on_clones, on_clones[0].size, n_others) + USUAL_FOLDS * n_others**3 / 3
    return on_clones[0].size <= MAX_LEVELS and all(cost < USUAL_FOLDS * offer.cost for offer in offers(model, 1))


class WithoutLevels:
    """The model's first term is on the clones, and has a kernel."""

    def __init__(self, model: Model, variances: Mapping[str, float]) -> None:
        self._model = model = model.without(*(term.name for term in model.terms[1:] if term.name not in variances))
        self._values = model.values_of(variances)
        solver = AbsorbedSolver(model, by_factor(model.terms)[0])
        self._clones, self._columns = solver.factor, solver.columns
        self._weights = 1 / model.error_variances(self._values)
        self._table = solver.table(self._weights)
        with singular_as_no_data():
            self._means = DenseMeans({term: self._values[model.places[term]] for term in solver.terms}, self._table)

    def weights(self, is_kept: np.ndarray) -> np.ndarray:
        """Z′Py of the model on the kept clones, which is 0 for the others. Both have a value per clone with records."""
        clones, means, out = self._clones, self._means, np.flatnonzero(~is_kept)
        weights, y = self._weights * clones.spread(is_kept), self._model.centred
        s = scaled_gram(weights, self._columns.design) - self._table.gram(is_kept / self._table.weights)
        s += means.between
        if len(out):
            block = Cholesky(gram(means.factor.inverse_root[:, out]).astype(float))
            s -= gram(block.whiten(means.solved[out])).T

        def times_inverse(vector: np.ndarray) -> np.ndarray:
            whole = means.solve(vector := vector * is_kept)
            if len(out):
                vector[out] = -block.solve(whole[out])
                whole = means.solve(vector)
            return whole * is_kept

        of_clones = clones.sums(weights * y) / self._table.weights
        sides = product(self._columns.transposed, weights * (y - clones.spread(of_clones)))
        sides += product(means.design.T, times_inverse(of_clones))
        unused = np.flatnonzero(product(self._columns.transposed, weights) == 0)
        s[unused] = s[:, unused] = 0
        s[unused, unused] = 1
        with singular_as_no_data():
            effects = Equations(self._columns, self._values, s).solve(sides[:, None])[:, 0]
        return times_inverse(of_clones - product(means.design, effects))
