"""One kernel and equal errors: one reduction of the kernel serves every step (Kang et al. 2008, Genetics 178:1709).

With N the records per level, N^½·K·N^½ = QTQ′. Rotated by Q′N^-½Z′, the records become a row per level, with the
covariance H = σ²e·I + σ²g·T; what is left of them varies within levels only, with the covariance σ²e·I. A tridiagonal T
serves as well as eigenvalues do, at less than half the cost. Each step is then linear in the number of levels.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import eigh, eigvalsh_tridiagonal, lapack, solveh_banded

from breedhouse.mixed.kernels import Kernel
from breedhouse.mixed.linalg import cross, gram, product, trace_of_product
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.optimiser import Likelihood
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver
from breedhouse.mixed.solvers.base import Offer, all_traces, deviance
from breedhouse.mixed.solvers.equations import Equations


def offers(model: Model, n_steps: int) -> Iterator[Offer]:
    related = [term for term in model.terms if not term.is_independent]
    if n_steps == 1 or not model.has_equal_errors or len(related) != 1:
        return
    [term] = related
    if term.kernel is None or term.n_strata > 1 or term.effect_of is None:
        return
    size = _size(term)
    n_columns = model.n_fixed + sum(other.size for other in model.terms if other is not term)
    cost = 2 * term.size * size * (size + n_columns) + n_steps * n_columns**2 * (3 * size + n_columns)
    yield Offer("spectral", cost, lambda: SpectralSolver(model, term))


def _size(term: Term) -> int:
    """Of the reduced kernel. Eigenvectors cost more than a tridiagonal form, so they pay only for a far lower rank."""
    rank = term.kernel and term.kernel.rank
    return rank if rank and rank < 0.7 * term.size else term.size


class _Reduction:
    bands: np.ndarray
    """T's diagonal, and the cells below it with a 0 at the end."""
    eigenvalues: np.ndarray

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def times(self, rows: np.ndarray) -> np.ndarray:
        """T·rows."""
        found, beside = self.bands[0, :, None] * rows, self.bands[1, :-1, None]
        found[1:] += beside * rows[:-1]
        found[:-1] += beside * rows[1:]
        return found


class _Tridiagonal(_Reduction):
    """Householder's reduction of N^½·K·N^½."""

    def __init__(self, term: Term, root: np.ndarray) -> None:
        matrix = term.relationship * root
        matrix *= root[:, None]
        diagonal, beside = matrix[0].copy(), np.empty(0)
        if len(root) > 1:
            reduced = lapack.dsytrd(matrix.T, lower=1, lwork=64 * len(root), overwrite_a=1)
            packed, diagonal, beside, self._scales, _ = reduced
            self._reflectors = np.asfortranarray(packed[1:, :-1])
        self.bands = np.array([diagonal, np.append(beside, 0)])
        self.eigenvalues = eigvalsh_tridiagonal(diagonal, beside, lapack_driver="sterf")

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        rotated = np.array(rows, order="F")
        if len(rows) > 1:
            work = 64 * rows.shape[1] + 8192
            rotated[1:] = lapack.dormqr("L", "T", self._reflectors, self._scales, rotated[1:], work)[0]
        return rotated


class _Eigen(_Reduction):
    """For K = Φ′Φ of low rank: the eigenvalues of ΦNΦ′ are those of N^½·K·N^½ that are not 0."""

    def __init__(self, term: Term, root: np.ndarray) -> None:
        self._weighted = term.factor * root
        sizes, axes = eigh(gram(self._weighted.T), overwrite_a=True, check_finite=False, driver="evd")
        kept = sizes > 1e-11 * sizes[-1]
        self.eigenvalues = sizes[kept]
        self.bands = np.array([self.eigenvalues, np.zeros(len(self.eigenvalues))])
        self._axes = axes[:, kept] / np.sqrt(self.eigenvalues)

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        return cross(self._axes, product(self._weighted, rows))


_LAST_REDUCTION: WeakKeyDictionary[Kernel, tuple[bytes, _Reduction]] = WeakKeyDictionary()
"""Kept for the next trait or reduced model, whose records are often the same."""


def _reduction(term: Term, root: np.ndarray) -> _Reduction:
    assert term.kernel is not None
    records = term.levels.tobytes() + root.tobytes()
    last = _LAST_REDUCTION.get(term.kernel)
    if last is None or last[0] != records:
        last = records, (_Eigen if _size(term) < term.size else _Tridiagonal)(term, root)
        _LAST_REDUCTION[term.kernel] = last
    return last[1]


class SpectralSolver(AbsorbedSolver):
    """Only the search is spectral. The effects at its end take one factorisation in clone space."""

    def __init__(self, model: Model, term: Term) -> None:
        super().__init__(model, [term])

    @cached_property
    def _rotated(self) -> tuple[_Reduction, np.ndarray, np.ndarray]:
        """T, the rotated rows of [U y], and the cross-products of what is left within levels."""
        sums, whole = self.sums_with_y()
        root = np.sqrt(self.unweighted_table.weights)
        reduction = _reduction(self.factor, root)
        rows = reduction.rotate(sums / root[:, None])
        return reduction, rows, whole - gram(rows)

    def likelihood(self, values: np.ndarray) -> Likelihood:
        model, columns = self.model, self.columns
        reduction, rows, within = self._rotated
        genetic, residual = values[model.places[self.factor]][0], values[-1]
        bands, spectrum = genetic * reduction.bands, genetic * reduction.eigenvalues + residual
        bands[0] += residual
        solve = partial(solveh_banded, bands[: len(rows)], lower=True, check_finite=False)
        solved = solve(rows)
        s = within / residual + cross(rows, solved)
        equations = Equations(columns, values, s[:-1, :-1])
        left = np.append(-equations.solve(s[:-1, -1:]), 1)
        py, sums = product(solved, left), product(s, left)
        log_det = np.log(spectrum).sum() + (len(model.y) - len(rows)) * np.log(residual) + equations.log_det

        traces = equations.traces()
        related = cross(solved, reduction.times(solved))
        plain_trace = np.sum(reduction.eigenvalues / spectrum)
        traces[self.factor] = np.array([plain_trace - trace_of_product(equations.covariance, related[:-1, :-1])])

        # Each variate ∂V·Py has rotated rows, and within levels is a combination of the columns of [U y].
        combinations = columns.by_entry(sums, len(values))
        variates = product(rows, combinations)
        variates[:, model.places[self.factor]] = reduction.times(py[:, None])
        variates[:, -1] = py
        combinations[:, -1] = left / residual
        of_within = product(within, combinations) / residual
        sides = cross(solved, variates) + of_within
        information = cross(variates, solve(variates)) + combinations.T @ of_within
        information -= gram(equations.whiten(sides[:-1]))
        found = deviance(model, log_det, sums[-1])
        return Likelihood(np.array(found), all_traces(model, values, traces), left @ sides, information)
