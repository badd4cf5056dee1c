"""The GEBVs of many folds from one inverse, where each fold leaves out whole clones and keeps the variances.

The weighted means of the clones' records have the covariance K + N⁻¹, where K is that of all genetic terms and N holds
the sums of the weights. Call its inverse H. Without the clones S, the inverse is exactly

    H − H[:, S]·H[S, S]⁻¹·H[S, :]

So a fold only needs equations for the fixed effects and the environments, and none for the clones.
"""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Model, Term
from breedhouse.mixed.linalg import Cholesky, gram, product, scaled_gram, scaled_rows
from breedhouse.mixed.solvers import offers
from breedhouse.mixed.solvers.base import SINGULAR

MAX_CLONES = 10_000
"""H then takes 0.8 GB."""
USUAL_FOLDS = 10


def is_worthwhile(model: Model) -> bool:
    """Whether this is faster than to solve each fold. The model's first term is on the clones."""
    n_clones = model.terms[0].size
    n_others = model.n_fixed + sum(term.size for term in model.terms[1:] if term.kernel is None)
    cost = n_clones**3 + n_clones * n_others**2 + USUAL_FOLDS * n_others**3 / 3
    return n_clones <= MAX_CLONES and all(cost < USUAL_FOLDS * offer.cost for offer in offers(model, 1))


class WithoutClones:
    """The first `n_genetic` terms of the model are on the clones, and the others are independent."""

    def __init__(self, model: Model, n_genetic: int, variances: Mapping[str, float]) -> None:
        assert model.residual is not None
        genetic, self._clones = model.terms[:n_genetic], model.terms[0]
        others = [term for term in model.terms[n_genetic:] if variances.get(term.name)]
        self._y = model.y
        self._weights = 1 / (np.full(len(model.y), variances[model.residual.name]) + _known(model))
        self._totals = self._clones.sums(self._weights)
        self._design = sparse.hstack([term.z for term in (model.fixed_term, *others)], format="csr")
        self._priors = np.concatenate(
            [np.zeros(model.n_fixed), *(np.full(term.size, 1 / variances[term.name]) for term in others)]
        )
        sums = sparse.csr_array(self._clones.z.T @ scaled_rows(self._weights, self._design))
        self._shares = sparse.csr_array(scaled_rows(1 / self._totals, sums))
        """B, the design of the clones' means."""
        covariance = np.diag(1 / self._totals)
        for term in genetic:
            covariance += variances.get(term.name, 0) * _relationship(term)
        self._inverse = _factored(covariance).inverse()
        self._solved = np.ascontiguousarray((self._shares.T @ self._inverse).T)
        """HB."""
        self._between = self._shares.T @ self._solved

    def weights(self, is_kept: np.ndarray) -> np.ndarray:
        """Z′Py of the model on the kept clones, which is 0 for the others. Both have a value per clone with records."""
        clones, out = self._clones, np.flatnonzero(~is_kept)
        weights = self._weights * clones.spread(is_kept)
        y = self._y - np.average(self._y, weights=weights)
        means = clones.sums(weights * y) / self._totals
        rows = self._inverse[out]
        block = _factored(rows[:, out]) if len(out) else None

        def times_inverse(vector: np.ndarray) -> np.ndarray:
            whole = product(self._inverse, vector)
            return (whole - block.solve(whole[out]) @ rows) * is_kept if block else whole

        within = scaled_gram(weights, self._design) - scaled_gram(self._totals * is_kept, self._shares)
        equations = within + self._between + np.diag(self._priors)
        if block:
            equations -= gram(block.whiten(self._solved[out]))
        sides = self._design.T @ (weights * (y - clones.spread(means))) + self._shares.T @ times_inverse(means)
        used, effects = np.flatnonzero(self._design.T @ weights), np.zeros(len(sides))
        effects[used] = _factored(equations[np.ix_(used, used)]).solve(sides[used])
        return times_inverse((means - self._shares @ effects) * is_kept)


def _known(model: Model) -> np.ndarray | float:
    return 0 if model.known is None else model.known


def _relationship(term: Term) -> np.ndarray:
    return np.eye(term.size) if term.kernel is None else term.kernel.block(term.levels, term.levels)


def _factored(symmetric: np.ndarray) -> Cholesky:
    try:
        return Cholesky(symmetric)
    except np.linalg.LinAlgError as error:
        raise NotEnoughDataError(SINGULAR) from error
