"""Henderson's equations of a factored model, at given variances.

What a clone shares with no other clone (its remainder, its interactions and the noise) forms one small block of R, and
is absorbed with W = R⁻¹. The pedigree's effects ε are absorbed with a sparse factor. What is left is a dense matrix C
for the effects θ of the trials, the columns and the features:

    C = D′WD + prior⁻¹ − B′Y        B = Zε′WD        Y = (Zε′WZε + Q⁻¹/σ²)⁻¹B

Any value is a row h times θ, plus parts that are independent of θ. Its PEV is h′C⁻¹h plus the variances of those parts
(Henderson 1975, Biometrics 31:423).
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from breedhouse.mixed.factored.blocks import Projection, Weights
from breedhouse.mixed.factored.structure import Layout
from breedhouse.mixed.linalg import Cholesky, cross, dense, gram, in_c_order, product, scaled_rows, symmetric_forms
from breedhouse.mixed.solvers.base import singular_as_no_data
from breedhouse.parallel import spans

AT_ONCE = 2048
UNRELATED, WITH_DNA, IN_PEDIGREE = range(3)


class ErrorRows(NamedTuple):
    """The prediction errors of some clones' values. A clone's row h is the sum of a sparse and a dense part."""

    clones: np.ndarray
    first: sparse.csr_array
    """For the effects that come before the features."""
    last: np.ndarray
    """For the last effects: none for unrelated clones, the features for those with DNA, and all for the others."""
    own: np.ndarray
    """The variance that is independent of all else."""
    of_pedigree: np.ndarray
    """The coefficient of the clone's ε, given θ."""

    def times(self, vector: np.ndarray) -> np.ndarray:
        """h′·vector."""
        of_last = np.einsum("ij,j->i", self.last, vector[len(vector) - self.last.shape[1] :])
        return self.first @ vector[: self.first.shape[1]] + of_last

    def products_at(
        self, symmetric: np.ndarray, rows: np.ndarray, effects: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some cells of h′·symmetric, for each of the two parts of h. A clone is in few of the trials."""
        from breedhouse.mixed.factored.rows_kernel import chosen_products  # Late: it loads the compiler.

        starts, columns, rows, effects = (
            own.astype(np.int64) for own in (self.first.indptr, self.first.indices, rows, effects)
        )
        return chosen_products(
            starts, columns, self.first.data, np.ascontiguousarray(self.last), symmetric, rows, effects
        )

    def as_dense(self, n_effects: int) -> np.ndarray:
        rows = np.zeros((len(self.clones), n_effects), np.float32)
        rows[:, : self.first.shape[1]] = self.first.toarray()
        rows[:, n_effects - self.last.shape[1] :] += self.last
        return rows


class Equations:
    """`variances` has one for each term and interaction, and `noise` one for each record."""

    def __init__(self, layout: Layout, variances: Mapping[str, float], noise: np.ndarray) -> None:
        self.layout = layout
        self.structure = structure = layout.structure
        self.variances = variances
        self.noise = noise
        self.n_sparse = layout.n_trials + structure.columns.shape[1]
        """The effects that come before the features."""
        self._weights = Weights(layout, variances, structure.remainder(variances), noise)
        of_records = self._weights.times(np.ones(len(noise)))
        self.clone_weights = np.bincount(layout.clone, of_records, structure.size)
        """The precision of each clone's mean, with its remainder counted as error."""
        self._in_trials = layout.by_clone_and_trial(of_records)
        with singular_as_no_data():
            self._factor = Cholesky(self._without_pedigree(self._matrix()))

    def projected(self, columns: np.ndarray) -> np.ndarray:
        """P times some columns, with P = V⁻¹ − V⁻¹X(X′V⁻¹X)⁻¹X′V⁻¹."""
        layout, structure = self.layout, self.structure
        weighted = self._weights.times(columns)
        sums = layout.of_clones @ weighted
        effects = self._factor.solve(self._sides(layout.of_trials @ weighted, sums))
        values = structure.columns @ effects[layout.n_trials : self.n_sparse]
        values[layout.recorded_related] += product(layout.features, effects[self.n_sparse :].astype(np.float32))
        if structure.pedigree:
            given = self.pedigree_factor.solve(sums[structure.in_pedigree])
            values[structure.in_pedigree] += given - product(self._absorbed, effects)
        return weighted - self._weights.times(effects[layout.trial] + values[layout.clone])

    def information(self, columns: np.ndarray) -> np.ndarray:
        """columns′·P·columns."""
        layout, weighted = self.layout, self._weights.times(columns)
        return cross(columns, weighted) - self._explained(layout.of_trials @ weighted, layout.of_clones @ weighted)

    def information_of_clones(self, columns: np.ndarray) -> np.ndarray:
        """The same for columns with a value per clone, at a cost that does not grow with the records."""
        sums = self.clone_weights[:, None] * columns
        return cross(columns, sums) - self._explained(self._in_trials.T @ columns, sums)

    def traces(self) -> tuple[dict[str, float], np.ndarray]:
        """tr(PK) for each term and interaction, and the diagonal of P."""
        layout, structure = self.layout, self.structure
        diagonal, by_clone, traces = self._projection()
        of_effects = (1 - self.covariance.diagonal()[layout.n_trials :] / self._priors) / self._priors
        for name, term in structure.terms.items():
            traces[name] = float(of_effects[structure.term_of_effect == name].sum())
            traces[name] += 0 if term.remainder is None else float(np.sum(term.remainder * by_clone))
        if structure.pedigree:
            # tr(PV) is the records less the trials, and the pedigree has what the other parts leave of it.
            left = len(diagonal) - layout.n_trials - np.sum(diagonal * self.noise)
            left -= sum(self.variances[name] * trace for name, trace in traces.items())
            for name, term in structure.terms.items():
                traces[name] += term.has_pedigree * left / structure.pedigree_variance(self.variances)
        return traces, diagonal

    @cached_property
    def covariance(self) -> np.ndarray:
        """C⁻¹."""
        return self._factor.inverse()

    def error_rows(
        self, clones: np.ndarray, terms: Mapping[str, float], *, with_own: bool = True
    ) -> Iterator[ErrorRows]:
        """Of the sum of some `terms`, which come with their variances, for a group of the clones at a time."""
        structure = self.structure
        is_wanted = np.isin(structure.term_of_effect, list(terms))
        n_columns = structure.columns.shape[1]
        remainder = structure.remainder(terms) * with_own
        kinds = (structure.row_of[clones] >= 0).astype(int) + (self._pedigree_row(clones) >= 0)
        for kind, group in ((kind, clones[kinds == kind]) for kind in np.unique(kinds)):
            for part in (group[span] for span in spans(len(group), AT_ONCE)):
                own = remainder[part]
                known = own * self.clone_weights[part]
                columns = structure.columns[part]
                data = columns.data * (is_wanted[columns.indices] - np.repeat(known, np.diff(columns.indptr)))
                cells = data.astype(np.float32), columns.indices + self.layout.n_trials, columns.indptr
                first = sparse.csr_array(cells, (len(part), self.n_sparse))
                if own.any():
                    in_trials = scaled_rows(own, self._in_trials[part]).astype(np.float32)
                    first -= sparse.csr_array((in_trials.data, in_trials.indices, in_trials.indptr), first.shape)
                last, of_pedigree = np.empty((len(part), 0), np.float32), np.zeros(len(part))
                if kind != UNRELATED:
                    last = structure.features(part)
                    last *= is_wanted[n_columns:].astype(np.float32) - known[:, None].astype(np.float32)
                if kind == IN_PEDIGREE:
                    of_pedigree = (structure.pedigree_variance(terms) > 0) - known
                    last = np.pad(last, ((0, 0), (self.n_sparse, 0)))
                    last -= of_pedigree[:, None] * self._absorbed[self._pedigree_row(part)]
                yield ErrorRows(part, first, last, own * (1 - known), of_pedigree)

    def error_variances(self, errors: ErrorRows) -> np.ndarray:
        """h′C⁻¹h, and the part of each PEV that does not come from θ."""
        cells, covariance = errors.first.tocoo(), self._single_covariance
        of_first, of_last = errors.products_at(covariance, cells.row, cells.col)
        found = errors.own + np.bincount(cells.row, cells.data * (of_first + 2 * of_last), len(errors.clones))
        if width := errors.last.shape[1]:
            found += symmetric_forms(np.ascontiguousarray(covariance[-width:, -width:]), errors.last.T)
        if errors.of_pedigree.any():
            found += errors.of_pedigree**2 * self._pedigree_errors[self._pedigree_row(errors.clones)]
        return found

    def times_pedigree_errors(self, columns: np.ndarray) -> np.ndarray:
        """The covariance of all clones' ε, given θ, times some columns."""
        products, clones = np.zeros(columns.shape), self.structure.in_pedigree
        if self.structure.pedigree:
            products[clones] = self.pedigree_factor.solve(columns[clones])
        return products

    def _sides(self, of_trials: np.ndarray, of_clones: np.ndarray) -> np.ndarray:
        """The right-hand sides of C, from the sums of some weighted columns by trial and by clone."""
        layout, structure = self.layout, self.structure
        of_features = product(layout.features.T, of_clones[layout.recorded_related].astype(np.float32))
        sides = np.vstack([of_trials, structure.transposed_columns @ of_clones, of_features])
        if structure.pedigree:
            sides -= product(self._absorbed.T, of_clones[structure.in_pedigree])
        return sides

    def _explained(self, of_trials: np.ndarray, of_clones: np.ndarray) -> np.ndarray:
        """columns′·(W − P)·columns, from the same sums."""
        explained = gram(self._factor.whiten(self._sides(of_trials, of_clones)))
        if self.structure.pedigree:
            sums = of_clones[self.structure.in_pedigree]
            explained += cross(sums, self.pedigree_factor.solve(sums))
        return explained

    def _matrix(self) -> np.ndarray:
        layout, weights = self.layout, self.clone_weights
        n_trials, related = layout.n_trials, layout.recorded_related
        trials, of_columns, features = slice(n_trials), slice(n_trials, self.n_sparse), slice(self.n_sparse, None)
        matrix = np.empty((n_trials + len(self._priors),) * 2)
        matrix[trials, trials] = self._weights.between_trials()
        matrix[of_columns, : self.n_sparse] = dense(self.structure.transposed_columns @ self._sparse_sums)
        matrix[trials, of_columns] = matrix[of_columns, trials].T
        matrix[: self.n_sparse, features] = self._sparse_sums[related].T.astype(np.float32) @ layout.features
        matrix[features, : self.n_sparse] = matrix[: self.n_sparse, features].T
        matrix[features, features] = gram(layout.features * np.sqrt(weights[related, None], dtype=np.float32))
        matrix[np.arange(n_trials, len(matrix)), np.arange(n_trials, len(matrix))] += 1 / self._priors
        return matrix

    def _without_pedigree(self, matrix: np.ndarray) -> np.ndarray:
        structure = self.structure
        if structure.pedigree is None:
            return matrix
        from breedhouse.mixed.sparse_factor import SparseFactor  # Late: it loads the compiler.

        weights = self.clone_weights[structure.in_pedigree]
        precision = structure.pedigree.precision / structure.pedigree_variance(self.variances)
        self.pedigree_factor = SparseFactor(precision + sparse.diags_array(weights))
        at = np.flatnonzero(weights)
        clones = structure.in_pedigree[at]
        sums = np.hstack([self._sparse_sums[clones].toarray(), structure.features(clones) * weights[at, None]])
        sides = np.zeros((len(weights), len(matrix)))
        sides[at] = sums
        self._absorbed = self.pedigree_factor.solve(sides, overwrite=True)
        """Y."""
        return matrix - product(sums.T, self._absorbed[at])

    def _projection(self) -> Projection:
        layout = self.layout
        of_clone, with_trial = np.zeros(self.structure.size), np.zeros(len(layout.clone))
        for errors in self.error_rows(layout.recorded, self.variances, with_own=False):
            of_clone[errors.clones] = self.error_variances(errors)
            records = layout.of_clones[errors.clones].tocoo()
            parts = errors.products_at(self._single_covariance, records.row, layout.trial[records.col])
            with_trial[records.col] = np.add(*parts)
        of_trials = in_c_order(self.covariance)[: layout.n_trials, : layout.n_trials]
        return self._weights.projection(of_trials, of_clone, with_trial)

    def _pedigree_row(self, clones: np.ndarray) -> np.ndarray:
        """−1 for a clone that has no ε."""
        structure = self.structure
        return np.maximum(structure.row_of[clones] - len(structure.related) + len(structure.in_pedigree), -1)

    @cached_property
    def _sparse_sums(self) -> sparse.csr_array:
        """Z′WD for the trials and the columns."""
        return sparse.hstack([self._in_trials, scaled_rows(self.clone_weights, self.structure.columns)], "csr")

    @cached_property
    def _priors(self) -> np.ndarray:
        return self.structure.of_effects(self.variances)

    @cached_property
    def _pedigree_errors(self) -> np.ndarray:
        return self.pedigree_factor.inverse_diagonal()

    @cached_property
    def _single_covariance(self) -> np.ndarray:
        return in_c_order(self.covariance).astype(np.float32)
