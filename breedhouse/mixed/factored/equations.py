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

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.factored.structure import Layout
from breedhouse.mixed.linalg import Cholesky, Matrix, cross, dense, gram, product, scaled_rows
from breedhouse.mixed.solvers.base import SINGULAR
from breedhouse.parallel import spans

AT_ONCE = 2048


class ErrorRows(NamedTuple):
    """The prediction errors of some clones' values."""

    clones: np.ndarray
    rows: Matrix
    """h. Those of unrelated clones are sparse, and end before the features."""
    own: np.ndarray
    """The variance that is independent of all else."""
    of_pedigree: np.ndarray
    """The coefficient of the clone's ε, given θ."""


class Equations:
    """`variances` has one for each term and interaction, and `noise` one for each record."""

    def __init__(self, layout: Layout, variances: Mapping[str, float], noise: np.ndarray) -> None:
        self.layout = layout
        self.structure = structure = layout.structure
        self.variances = variances
        self.noise = noise
        self.n_sparse = layout.n_trials + structure.columns.shape[1]
        """The effects that come before the features."""
        cells = structure.remainder(variances)[layout.clone[layout.pairs[0]]]
        cells[layout.is_diagonal] += noise[layout.pairs[0][layout.is_diagonal]]
        for name, is_shared in layout.shares_level.items():
            cells += variances[name] * is_shared
        self._weight_blocks = [np.linalg.inv(block) for block in layout.as_blocks(cells)]
        self._weight_cells = np.concatenate([block.ravel() for block in self._weight_blocks])
        self._weights = layout.as_matrix(self._weight_cells)
        of_records = np.bincount(layout.pairs[0], self._weight_cells)
        self.clone_weights = np.bincount(layout.clone, of_records, structure.size)
        """The precision of each clone's mean, with its remainder counted as error."""
        self._in_trials = layout.by_clone_and_trial(of_records)
        try:
            self._factor = Cholesky(self._without_pedigree(self._matrix()))
        except np.linalg.LinAlgError as error:
            raise NotEnoughDataError(SINGULAR) from error

    def projected(self, columns: np.ndarray) -> np.ndarray:
        """P times some columns, with P = V⁻¹ − V⁻¹X(X′V⁻¹X)⁻¹X′V⁻¹."""
        layout, structure = self.layout, self.structure
        weighted = self._weights @ columns
        sums = layout.of_clones @ weighted
        effects = self._factor.solve(self._sides(layout.of_trials @ weighted, sums))
        values = structure.columns @ effects[layout.n_trials : self.n_sparse]
        values[layout.recorded_related] += product(layout.features, effects[self.n_sparse :].astype(np.float32))
        if structure.pedigree:
            given = self._pedigree_factor.solve(sums[structure.in_pedigree])
            values[structure.in_pedigree] += given - product(self._absorbed, effects)
        return weighted - self._weights @ (effects[layout.trial] + values[layout.clone])

    def information(self, columns: np.ndarray) -> np.ndarray:
        """columns′·P·columns."""
        layout, weighted = self.layout, self._weights @ columns
        return cross(columns, weighted) - self._explained(layout.of_trials @ weighted, layout.of_clones @ weighted)

    def information_of_clones(self, columns: np.ndarray) -> np.ndarray:
        """The same for columns with a value per clone, at a cost that does not grow with the records."""
        sums = self.clone_weights[:, None] * columns
        return cross(columns, sums) - self._explained(self._in_trials.T @ columns, sums)

    def traces(self) -> tuple[dict[str, float], np.ndarray]:
        """tr(PK) for each term and interaction, and the diagonal of P."""
        layout, structure, cells = self.layout, self.structure, self._projection_cells()
        diagonal = np.empty(len(layout.clone))
        diagonal[layout.pairs[0][layout.is_diagonal]] = cells[layout.is_diagonal]
        traces = {name: float(cells[is_shared].sum()) for name, is_shared in layout.shares_level.items()}
        by_clone = np.bincount(layout.clone[layout.pairs[0]], cells, structure.size)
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
        is_related = structure.row_of[clones] >= 0
        for group in (clones[~is_related], clones[is_related]):
            for part in (group[span] for span in spans(len(group), AT_ONCE)):
                own = remainder[part]
                known = own * self.clone_weights[part]
                columns = structure.columns[part]
                columns = columns.multiply(is_wanted[:n_columns]) - scaled_rows(known, columns)
                rows = sparse.hstack([scaled_rows(-own, self._in_trials[part]), columns], "csr")
                of_pedigree = np.zeros(len(part))
                if structure.row_of[part[0]] >= 0:
                    features = structure.features(part)
                    features *= is_wanted[n_columns:].astype(np.float32) - known[:, None].astype(np.float32)
                    rows = np.hstack([rows.astype(np.float32).toarray(), features])
                    at = self._pedigree_row(part)
                    of_pedigree = (at >= 0) * ((structure.pedigree_variance(terms) > 0) - known)
                    if structure.pedigree:
                        rows[at >= 0] -= of_pedigree[at >= 0, None] * self._absorbed[at[at >= 0]]
                yield ErrorRows(part, rows, own * (1 - known), of_pedigree)

    def times_covariance(self, rows: Matrix) -> np.ndarray:
        """h′C⁻¹, as far as the rows reach."""
        if isinstance(rows, np.ndarray):
            return product(self._single_covariance, rows.T).T
        return rows @ self._sparse_covariance

    def independent_errors(self, errors: ErrorRows) -> np.ndarray:
        """The part of each PEV that does not come from θ."""
        if not errors.of_pedigree.any():
            return errors.own
        return errors.own + errors.of_pedigree**2 * self._pedigree_errors[self._pedigree_row(errors.clones)]

    def times_pedigree_errors(self, columns: np.ndarray) -> np.ndarray:
        """The covariance of all clones' ε, given θ, times some columns."""
        products, clones = np.zeros(columns.shape), self.structure.in_pedigree
        if self.structure.pedigree:
            products[clones] = self._pedigree_factor.solve(columns[clones])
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
            explained += cross(sums, self._pedigree_factor.solve(sums))
        return explained

    def _matrix(self) -> np.ndarray:
        layout, weights = self.layout, self.clone_weights
        n_trials, related = layout.n_trials, layout.recorded_related
        trials, of_columns, features = slice(n_trials), slice(n_trials, self.n_sparse), slice(self.n_sparse, None)
        matrix = np.empty((n_trials + len(self._priors),) * 2)
        matrix[trials, trials] = np.bincount(layout.trial_pairs, self._weight_cells, n_trials**2).reshape(n_trials, -1)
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
        self._pedigree_factor = SparseFactor(precision + sparse.diags_array(weights))
        at = np.flatnonzero(weights)
        clones = structure.in_pedigree[at]
        sums = np.hstack([self._sparse_sums[clones].toarray(), structure.features(clones) * weights[at, None]])
        sides = np.zeros((len(weights), len(matrix)))
        sides[at] = sums
        self._absorbed = self._pedigree_factor.solve(sides, overwrite=True)
        """Y."""
        return matrix - product(sums.T, self._absorbed[at])

    def _projection_cells(self) -> np.ndarray:
        """P between the records of one clone: W − W·Var(trial + clone)·W."""
        layout = self.layout
        of_clone, with_trial = np.zeros(self.structure.size), np.zeros(len(layout.clone))
        for errors in self.error_rows(layout.recorded, self.variances, with_own=False):
            solved = self.times_covariance(errors.rows)
            of_clone[errors.clones] = row_products(errors.rows, solved) + self.independent_errors(errors)
            records = layout.of_clones[errors.clones].tocoo()
            with_trial[records.col] = solved[records.row, layout.trial[records.col]]
        first, second = layout.pairs
        of_trials = self.covariance[: layout.n_trials, : layout.n_trials].ravel()[layout.trial_pairs]
        errors_of_pairs = of_trials + (of_clone[layout.clone] + with_trial)[first] + with_trial[second]
        parts = zip(self._weight_blocks, layout.as_blocks(errors_of_pairs), strict=True)
        return np.concatenate([(weights - weights @ block @ weights).ravel() for weights, block in parts])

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
        return self._pedigree_factor.inverse_diagonal()

    @cached_property
    def _single_covariance(self) -> np.ndarray:
        return self.covariance.astype(np.float32)

    @cached_property
    def _sparse_covariance(self) -> np.ndarray:
        return np.ascontiguousarray(self.covariance[: self.n_sparse, : self.n_sparse])


def row_products(rows: Matrix, others: np.ndarray) -> np.ndarray:
    """The diagonal of rows·others′."""
    if isinstance(rows, np.ndarray):
        return np.einsum("ij,ij->i", rows, others).astype(float)
    cells = rows.tocoo()
    return np.bincount(cells.row, cells.data * others[cells.row, cells.col], rows.shape[0])
