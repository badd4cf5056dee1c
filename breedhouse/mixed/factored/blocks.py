"""W = R⁻¹, where R holds what a clone shares with no other clone. It has one block for each clone's records."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from breedhouse.mixed.factored.structure import Layout
from breedhouse.mixed.linalg import Cholesky, column_products, gram, product, scaled_rows


class Projection(NamedTuple):
    """Sums of the cells of P that lie within a clone's block."""

    diagonal: np.ndarray
    by_clone: np.ndarray
    by_interaction: dict[str, float]
    """Of the cells whose two records share an effect."""


class Weights:
    """R = diag(`noise`) + each interaction's variance within its levels + the clone's `remainder`."""

    def __init__(
        self, layout: Layout, variances: Mapping[str, float], remainder: np.ndarray, noise: np.ndarray
    ) -> None:
        self._layout = layout
        first, _ = layout.pairs
        cells = layout.is_diagonal * noise[first] + remainder[layout.clone[first]]
        for name, is_shared in layout.shares_level.items():
            cells += variances[name] * is_shared
        self._small = [np.linalg.inv(blocks) for blocks in layout.as_blocks(cells)]
        self._cells = _joined(self._small)
        self._matrix = layout.as_matrix(self._cells)
        self._large = [_LargeBlock(layout, records, variances, remainder, noise) for records in layout.large_blocks]

    def times(self, columns: np.ndarray) -> np.ndarray:
        found = self._matrix @ columns
        for block in self._large:
            found[block.records] = block.times(columns[block.records])
        return found

    def between_trials(self) -> np.ndarray:
        """X′WX."""
        layout = self._layout
        found = np.bincount(layout.trial_pairs, self._cells, layout.n_trials**2).astype(float, copy=False)
        found = found.reshape(layout.n_trials, -1)
        ends = np.cumsum([0, *(len(block.root) for block in self._large)])
        roots = np.zeros((ends[-1], layout.n_trials))
        for start, block in zip(ends, self._large, strict=False):
            roots[start : start + len(block.root), block.trials] = block.root
            found[block.trials, block.trials] += block.precision
        return found - gram(roots).T if self._large else found

    def projection(self, of_trials: np.ndarray, of_clones: np.ndarray, between: np.ndarray) -> Projection:
        """P = W − W·E·W within each block, where E is the covariance of the errors of trial + clone.

        It comes as that of the trials, the variance of each clone, and the covariance `between` the two per record.
        """
        layout, (first, second) = self._layout, self._layout.pairs
        own = between + of_clones[layout.clone] / 2
        errors = of_trials[layout.trial[first], layout.trial[second]] + own[first] + own[second]
        cells = _joined([w - w @ e @ w for w, e in zip(self._small, layout.as_blocks(errors), strict=True)])
        diagonal, by_clone = np.empty(len(own)), np.zeros(len(of_clones))
        diagonal[first[layout.is_diagonal]] = cells[layout.is_diagonal]
        by_clone += np.bincount(layout.clone[first], cells, len(of_clones))
        by_interaction = {name: float(cells[is_shared].sum()) for name, is_shared in layout.shares_level.items()}
        for block in self._large:
            errors = of_trials[block.trials].take(block.trials, axis=1) + own[block.records] + own[block.records, None]
            diagonal[block.records], sums = block.projection(errors)
            by_clone[block.clone] = sums[0]
            for name in by_interaction:
                by_interaction[name] += sums[block.names == name].sum()
        return Projection(diagonal, by_clone, by_interaction)


class _LargeBlock:
    """R = D + UU′ with few columns in U, so W = D⁻¹ − A′A with A = (I + U′D⁻¹U)^−½·U′D⁻¹ (Woodbury's identity)."""

    def __init__(
        self,
        layout: Layout,
        records: np.ndarray,
        variances: Mapping[str, float],
        remainder: np.ndarray,
        noise: np.ndarray,
    ) -> None:
        self.records, self.trials, self.clone = records, layout.trial[records], layout.clone[records[0]]
        self.precision = 1 / noise[records]
        designs = {
            name: np.equal.outer(own[records], np.unique(own[records])) for name, own in layout.interactions.items()
        }
        self._design = np.column_stack([np.ones(len(records)), *designs.values()])
        """A column for the clone itself, and one for each level of each interaction."""
        self.names = np.repeat(["", *designs], [1, *(design.shape[1] for design in designs.values())])
        columns = self._design * np.sqrt([remainder[self.clone], *(variances[name] for name in self.names[1:])])
        core = Cholesky(gram(scaled_rows(np.sqrt(self.precision), columns)) + np.eye(len(self.names)))
        self.root = core.whiten(columns.T * self.precision)
        """A."""

    def times(self, columns: np.ndarray) -> np.ndarray:
        return scaled_rows(self.precision, columns) - product(self.root.T, product(self.root, columns))

    def projection(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of P = W − W·`errors`·W: its diagonal, and u′Pu for each column u of the design."""
        precision, root = self.precision, self.root
        with_root = product(root, errors)
        left = product(product(with_root, root.T), root) + root - 2 * with_root * precision
        weighted = self.times(self._design)
        return (
            precision - precision**2 * errors.diagonal() - column_products(root, left),
            column_products(weighted, self._design - product(errors, weighted)),
        )


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *(own.ravel() for own in blocks)])
