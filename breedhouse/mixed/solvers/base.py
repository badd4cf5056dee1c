"""What every solver gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.linalg import column_products, cross, product
from breedhouse.mixed.model import Model, Term
from breedhouse.mixed.optimiser import Likelihood

SINGULAR = "The equations are singular: the values are copies of each other, or differ by many orders of magnitude."


@contextmanager
def singular_as_no_data() -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise NotEnoughDataError(SINGULAR) from error


class Solution:
    """A model solved at one set of values. A subclass sets `log_det` and fills in the first three members."""

    log_det: float
    """log|V| + log|X′V⁻¹X|."""
    is_rounded = False
    """True if `project` has only single precision. Py is then refined once, which squares its error."""

    def __init__(self, model: Model, values: np.ndarray) -> None:
        self.model = model
        self.values = values

    def project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """P·vectors, and the fixed effects that each column has."""
        raise NotImplementedError

    def term_traces(self) -> dict[Term, np.ndarray]:
        """tr(P·∂V) for the entries of each component. With equal errors the residual's may be left out."""
        raise NotImplementedError

    def precision_times(self, term: Term, columns: np.ndarray) -> np.ndarray:
        """Z′PZ·columns."""
        return term.z.T @ self.project(term.z @ columns)[0]

    def factor_precision(self, term: Term) -> np.ndarray:
        """Φ·Z′PZ·Φ′, for a term that `has_low_rank`."""
        return product(term.factor, self.precision_times(term, term.factor.T))

    def quadratic_forms(self, term: Term, columns: np.ndarray) -> np.ndarray:
        """The diagonal of columns′·Z′PZ·columns."""
        return column_products(columns, self.precision_times(term, columns))

    def error_variances(self, term: Term) -> np.ndarray | None:
        """The PEV of each level of a term, where the solver has it at hand."""
        return None

    def explained_variances(self, term: Term) -> np.ndarray | None:
        """Var(û) of each effect of a term, where the solver has a shorter way to it than `quadratic_forms`."""
        return None

    def uses_factor(self, term: Term) -> bool:
        """True if the term's errors are found more quickly through its kernel's factor."""
        return term.has_low_rank

    @cached_property
    def _projected(self) -> tuple[np.ndarray, np.ndarray]:
        model = self.model
        py, fixed = self.project(model.centred[:, None])
        if not self.is_rounded:
            return py, fixed
        x = model.within_fixed(py[:, 0])
        change, fixed = self.project((model.centred - model.variance_times(self.values, x))[:, None])
        return x[:, None] + change, fixed

    @property
    def py(self) -> np.ndarray:
        return self._projected[0][:, 0]

    @property
    def fixed_effects(self) -> np.ndarray:
        """Of the centred records."""
        return self._projected[1][:, 0]

    @property
    def deviance(self) -> float:
        return deviance(self.model, self.log_det, float(np.einsum("i,i->", self.model.centred, self.py)))

    @cached_property
    def traces(self) -> np.ndarray:
        return all_traces(self.model, self.values, self.term_traces())

    def likelihood(self, jacobians: Sequence[np.ndarray] = ()) -> Likelihood:
        """With each component's Jacobian, the squares and the information are those of the parameters.

        A few factors have far fewer parameters than Σ has entries.
        """
        working = (term.derivatives_times(self.py, own) for term, own in zip_longest(self.model.components, jacobians))
        variates = np.vstack([np.empty((0, len(self.py))), *working]).T
        information = cross(variates, self.project(variates)[0])
        return Likelihood(np.array(self.deviance), self.traces, cross(variates, self.py), information)


class Solver:
    """Holds what does not depend on the variances. Raises `LinAlgError` at values that make V singular."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._last: Solution | None = None

    def solve(self, values: np.ndarray) -> Solution:
        raise NotImplementedError

    def solution(self, values: np.ndarray) -> Solution:
        """The optimiser's last point is as a rule its best, and is not solved again."""
        if self._last is None or (self._last.values != values).any():
            self._last = None  # Freed before the next is made.
            self._last = self.solve(values)
        return self._last

    def likelihood(self, values: np.ndarray) -> Likelihood:
        return self.solution(values).likelihood()


class Offer(NamedTuple):
    name: str
    cost: float
    """Roughly, in floating-point operations."""
    build: Callable[[], Solver]


def deviance(model: Model, log_det: float, ypy: float) -> float:
    return float((len(model.y) - model.n_fixed) * np.log(2 * np.pi) + log_det + ypy)


def unequal_error_traces(model: Model, of_records: Callable[[np.ndarray], float]) -> dict[Term, np.ndarray]:
    """The residual's, from a function that sums P's diagonal over some records. Equal errors need none."""
    residual = model.residual_term
    if residual is None or model.has_equal_errors:
        return {}
    return {residual: np.array([of_records(residual.strata == stratum) for stratum in range(residual.n_strata)])}


def all_traces(model: Model, values: np.ndarray, by_term: dict[Term, np.ndarray]) -> np.ndarray:
    """As one vector. A residual's that is not given follows from tr(PV) = n − p."""
    traces = np.zeros(len(values))
    for term, own in by_term.items():
        traces[model.places[term]] = own
    if model.residual_term and model.residual_term not in by_term:
        traces[-1] = (len(model.y) - model.n_fixed - values @ traces) / values[-1]
    return traces
