"""Several traits on the same levels, without gaps: V = Σg ⊗ K + Σe ⊗ I (Thompson and Shaw 1990, Biometrics 46:399).

With K = QΛQ′, the rotated records of one eigenvector have the covariance λ·Σg + Σe, and are independent of the others.
After one eigendecomposition a step is therefore as cheap as a product with Q.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from breedhouse.mixed.linalg import Cholesky, cross, product
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.solvers.base import Offer, Solution, Solver


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    if model.known is not None or not model.terms:
        return
    first = model.terms[0]
    if first.n_strata == 1 or first.size != len(model.y) or first.size != first.n_strata * len(set(first.levels)):
        return
    if sum(term.kernel is not None for term in model.terms) > 1:
        return
    if not all(_same(term, first, "levels") and _same(term, first, "strata") for term in model.terms):
        return
    if model.residual_term and not _same(model.residual_term, first, "strata"):
        return
    n_levels = first.size // first.n_strata
    cost = 10 * n_levels**3 + n_steps * (1e7 + 100 * first.size**2)
    yield Offer("kronecker", cost, lambda: KroneckerSolver(model))


def _same(term: Term, other: Term, part: str) -> bool:
    """True if every record has the same level, or stratum, in both."""
    if term.effect_of is None or other.effect_of is None:
        return False
    return np.array_equal(getattr(term, part)[term.effect_of], getattr(other, part)[other.effect_of])


class KroneckerSolver(Solver):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        first = model.terms[0]
        assert first.effect_of is not None
        self.n_traits = first.n_strata
        self.record_of = np.argsort(first.effect_of)
        levels = first.levels[:: self.n_traits]
        self.sizes = {term: np.ones(len(levels)) for term in model.components}
        """Each term's eigenvalues."""
        self.axes: np.ndarray | None = None
        for term in model.terms:
            if term.kernel is not None:
                sizes, self.axes = eigh(term.kernel.block(levels, levels), overwrite_a=True, driver="evd")
                self.sizes[term] = np.maximum(sizes, 0)

    @cached_property
    def design(self) -> np.ndarray:
        return self.rotated(np.hstack([self.model.fixed_term.z.toarray(), self.model.covariate_columns]))

    def rotated(self, vectors: np.ndarray) -> np.ndarray:
        """From records × columns to eigenvectors × traits × columns."""
        by_level = vectors[self.record_of].reshape(len(vectors) // self.n_traits, -1)
        rows = by_level if self.axes is None else cross(self.axes, by_level)
        return rows.reshape(len(rows), self.n_traits, -1)

    def restored(self, rotated: np.ndarray) -> np.ndarray:
        rows = rotated.reshape(len(rotated), -1)
        by_level = rows if self.axes is None else product(self.axes, rows)
        return by_level.reshape(len(self.record_of), -1)[np.argsort(self.record_of)]

    def solve(self, values: np.ndarray) -> Solution:
        return _KroneckerSolution(self, values)


class _KroneckerSolution(Solution):
    def __init__(self, solver: KroneckerSolver, values: np.ndarray) -> None:
        super().__init__(solver.model, values)
        self._solver = solver
        places = solver.model.places
        blocks = np.sum(
            [sizes[:, None, None] * t.sigma(values[places[t]]) for t, sizes in solver.sizes.items()], axis=0
        )
        roots = np.linalg.cholesky(blocks)
        self._inverses = np.linalg.inv(blocks)
        self._solved_design = self._inverses @ solver.design
        self._fixed = Cholesky(np.einsum("itp,itq->pq", solver.design, self._solved_design))
        self.log_det = 2 * float(np.log(roots.diagonal(axis1=1, axis2=2)).sum()) + self._fixed.log_det

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rotated = self._solver.rotated(vectors)
        fixed = self._fixed.solve(np.tensordot(self._solved_design, rotated, ([0, 1], [0, 1])))
        return self._solver.restored(self._inverses @ rotated - self._solved_design @ fixed), fixed

    def term_traces(self) -> dict[Term, np.ndarray]:
        blocks = self._inverses - self._solved_design @ self._fixed.inverse() @ self._solved_design.transpose(0, 2, 1)
        traces = {}
        for term, sizes in self._solver.sizes.items():
            traces[term] = term.by_entry(np.einsum("i,iab->ab", sizes, blocks))
        return traces
