"""A linear mixed model as a value.

    y = Xb + Σ Z·u + e,    Var(u) = Σ ⊗ K for each term,    Var(e) = residual variance + known variance

In the notation of Searle, Casella and McCulloch (1992), V = Var(y) and P = V⁻¹ − V⁻¹X(X′V⁻¹X)⁻¹X′V⁻¹.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from breedhouse.mixed.covariances import Covariance, Diagonal
from breedhouse.mixed.kernels import DenseKernel, Kernel, SparsePrecision
from breedhouse.mixed.linalg import Matrix, indicators, product


def renumbered(codes: np.ndarray) -> np.ndarray:
    """Codes from −1 up as levels from 0 without gaps, in the same order. Counting beats sorting for small codes."""
    if codes.max() > 20 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return (np.cumsum(np.bincount(codes + 1) > 0) - 1)[codes + 1]


class Term:
    """A random term.

    `design` gives each record's level, from 0 up, or is the matrix Z itself, as for a spline. With a `kernel`, a level
    is a row of it; without, the levels are independent. `across` gives each record's stratum (its trait or place), from
    0 up, and `covariance` is the form of Σ between strata.

    The term's *effects* are the pairs of level and stratum that have records. They are the columns of Z.
    """

    def __init__(
        self,
        name: str,
        design: Matrix,
        kernel: Kernel | np.ndarray | None = None,
        *,
        across: np.ndarray | None = None,
        covariance: Covariance | None = None,
    ) -> None:
        self.name = name
        self.kernel = DenseKernel(kernel) if isinstance(kernel, np.ndarray) else kernel
        self.n_strata = 1 if across is None else int(across.max()) + 1
        self.covariance = covariance if covariance and self.n_strata > 1 else Diagonal()
        self.entries = self.covariance.entries(self.n_strata)
        self.effect_of: np.ndarray | None = None
        """Per record; None where the design is a matrix."""
        self.matrix: Matrix = None
        """The design where it is a matrix, dense or sparse as it was given."""
        if design.ndim == 1:
            cells = design if across is None else design.astype(np.int64) * self.n_strata + across
            self.effect_of = renumbered(cells)
            used = np.empty(self.effect_of.max() + 1, np.int64)
            used[self.effect_of] = cells
        elif across is None:
            self.matrix = design if isinstance(design, np.ndarray) else sparse.csr_array(design, dtype=float)
            used = np.arange(design.shape[1])
        else:
            raise ValueError("A term with strata needs a level per record, not a matrix.")
        self.levels, self.strata = np.divmod(used, self.n_strata)
        """Per effect."""
        self.size = len(used)

    @cached_property
    def z(self) -> sparse.csr_array:
        if self.effect_of is None:
            return sparse.csr_array(self.matrix, dtype=float)
        return indicators(self.effect_of, self.size)

    @property
    def is_independent(self) -> bool:
        """True if no two of its effects are correlated."""
        return self.kernel is None and isinstance(self.covariance, Diagonal)

    @property
    def has_low_rank(self) -> bool:
        """True if its equations are fewer in terms of the kernel's factor, as with more clones than markers."""
        return self.kernel is not None and self.n_strata == 1 and (self.kernel.rank or self.size) < self.size

    @cached_property
    def relationship(self) -> np.ndarray:
        """K between the effects' levels."""
        if self.kernel is None:
            return np.equal.outer(self.levels, self.levels).astype(float)
        return self.kernel.among(self.levels)

    @cached_property
    def factor(self) -> np.ndarray:
        """Φ, with `relationship` = Φ′Φ, for a term that `has_low_rank`."""
        assert self.kernel is not None
        return self.kernel.factor(self.levels)

    def sigma(self, values: np.ndarray) -> np.ndarray:
        """Σ, from the values of its entries. For several columns of values, it has a third axis."""
        sigma = np.zeros((self.n_strata, self.n_strata, *values.shape[1:]))
        sigma[self.entries] = sigma[self.entries[::-1]] = values
        return sigma

    def variance_of_effects(self, values: np.ndarray, dtype: type = float) -> np.ndarray:
        """Var(u), dense."""
        sigma = values[0] if self.n_strata == 1 else self.sigma(values)[np.ix_(self.strata, self.strata)]
        return np.multiply(sigma, self.relationship, out=np.empty((self.size, self.size), dtype))

    def traces(self, precision: np.ndarray) -> np.ndarray:
        """tr(P·∂V) for each entry of Σ, from Z′PZ."""
        if self.n_strata == 1:
            return np.einsum("ij,ij->", precision, self.relationship)[None]
        strata = indicators(self.strata, self.n_strata)
        return self.by_entry((strata.T @ (precision * self.relationship)) @ strata)

    def sums(self, records: Matrix) -> Matrix:
        """Z′·records."""
        if self.effect_of is not None and records.ndim == 1:
            return np.bincount(self.effect_of, records)
        return product(self._transposed, records)

    @cached_property
    def _transposed(self) -> Matrix:
        if self.effect_of is None:
            return self.matrix.T
        n = len(self.effect_of)
        return sparse.csc_array((np.ones(n), self.effect_of, np.arange(n + 1)), (self.size, n))

    def spread(self, effects: np.ndarray) -> np.ndarray:
        """Z·effects."""
        return product(self.matrix, effects) if self.effect_of is None else effects.take(self.effect_of, axis=0)

    def related(self, effects: np.ndarray) -> np.ndarray:
        """K·effects."""
        if self.kernel is None:
            return effects if self.n_strata == 1 else np.bincount(self.levels, effects)[self.levels]
        if isinstance(self.kernel, SparsePrecision):
            return self.kernel.times(effects, self.levels)[self.levels]
        if self.has_low_rank and 2 * (self.kernel.rank or 0) < self.size:
            return product(self.factor.T, product(self.factor, effects))
        return product(self.relationship, effects)

    def derivatives_times(self, vector: np.ndarray, jacobian: np.ndarray | None = None) -> np.ndarray:
        """∂V·vector, a row for each entry of Σ. With the entries' `jacobian`, a row for each parameter."""
        sums = self.sums(vector)
        if self.n_strata == 1:
            return self.spread(self.related(sums))[None]
        related = self._related_by_stratum(sums)
        changes = self.sigma(np.eye(len(self.entries[0])) if jacobian is None else jacobian)
        found = np.empty((self.size, changes.shape[2]))
        for own, change in zip(self._in_strata, changes, strict=True):
            found[own] = product(related[own], change)
        return self.spread(found).T

    def squares(self, vector: np.ndarray) -> np.ndarray:
        """vector′·∂V·vector for each entry of Σ."""
        sums = self.sums(vector)
        return self.by_entry((self._in_strata * sums) @ self._related_by_stratum(sums))

    def _related_by_stratum(self, effects: np.ndarray) -> np.ndarray:
        return np.column_stack([self.related(effects * own) for own in self._in_strata])

    def by_entry(self, by_pair: np.ndarray) -> np.ndarray:
        """From a sum for each pair of strata. A covariance stands in two cells of Σ."""
        return (by_pair + by_pair.T - np.diag(by_pair.diagonal()))[self.entries]

    @cached_property
    def _in_strata(self) -> np.ndarray:
        return np.equal.outer(np.arange(self.n_strata), self.strata)


@dataclass(frozen=True, eq=False)
class Residual:
    """An independent error per record, with a variance for each stratum of `across`."""

    name: str = "residual"
    across: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """`fixed` gives each record's level of the one fixed factor, from 0 without gaps; by default there is one mean.

    `covariates` are further fixed effects, and `known` is each record's known error variance. Errors that are
    correlated, as those of two traits on one plot, are a term on the plots in place of the `residual`.
    """

    y: np.ndarray
    fixed: np.ndarray | None = None
    terms: Sequence[Term] = ()
    known: np.ndarray | None = None
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    residual: Residual | None = Residual()

    def without(self, *names: str) -> "Model":
        """The model less some terms or covariates, or its residual."""
        return replace(
            self,
            terms=[term for term in self.terms if term.name not in names],
            covariates={name: values for name, values in self.covariates.items() if name not in names},
            residual=None if self.residual and self.residual.name in names else self.residual,
        )

    @cached_property
    def fixed_term(self) -> Term:
        """The fixed factor's design."""
        return Term("fixed", np.zeros(len(self.y), int) if self.fixed is None else self.fixed)

    @cached_property
    def residual_term(self) -> Term | None:
        if self.residual is None:
            return None
        return Term(self.residual.name, np.arange(len(self.y)), across=self.residual.across)

    @cached_property
    def components(self) -> list[Term]:
        """Everything that has a variance: the terms, then the residual."""
        return [*self.terms, self.residual_term] if self.residual_term else list(self.terms)

    @cached_property
    def places(self) -> dict[Term, slice]:
        """Where each component's entries stand in a vector of *values*, which is what a solver takes."""
        places, start = {}, 0
        for term in self.components:
            places[term] = slice(start, start + len(term.entries[0]))
            start = places[term].stop
        return places

    @property
    def n_fixed(self) -> int:
        return self.fixed_term.size + len(self.covariates)

    @cached_property
    def _fixed_counts(self) -> np.ndarray:
        return self.fixed_term.sums(np.ones(len(self.y)))

    def fixed_means(self, vector: np.ndarray) -> np.ndarray:
        return self.fixed_term.sums(vector) / self._fixed_counts

    def within_fixed(self, vector: np.ndarray) -> np.ndarray:
        """Less the mean of its fixed level."""
        return vector - self.fixed_term.spread(self.fixed_means(vector))

    @cached_property
    def centred(self) -> np.ndarray:
        """What solvers take for y. Centring changes no variance, and keeps a large mean from costing precision."""
        return self.within_fixed(self.y)

    @cached_property
    def covariate_columns(self) -> np.ndarray:
        return np.array(list(self.covariates.values()), float).reshape(-1, len(self.y)).T

    @property
    def has_equal_errors(self) -> bool:
        """True if Var(e) is σ²e·I."""
        return self.known is None and self.residual_term is not None and self.residual_term.n_strata == 1

    @property
    def has_independent_errors(self) -> bool:
        return self.residual is not None or self.known is not None

    def values_of(self, variances: Mapping[str, float | np.ndarray]) -> np.ndarray:
        """From each component's variance or Σ, by name."""
        return np.concatenate([[], *(np.atleast_2d(variances[term.name])[term.entries] for term in self.components)])

    def variance_times(self, values: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """V·vector."""
        parts = np.vstack([term.derivatives_times(vector) for term in self.components])
        return np.einsum("i,ij->j", values, parts) + (0 if self.known is None else self.known * vector)

    def error_variances(self, values: np.ndarray) -> np.ndarray:
        """Var(e) of each record."""
        errors = np.zeros(len(self.y)) if self.known is None else self.known
        if self.residual_term is None:
            return errors
        return errors + values[self.places[self.residual_term]][self.residual_term.strata]
