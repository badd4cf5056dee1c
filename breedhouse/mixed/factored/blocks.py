"""W = R⁻¹, where R holds what a clone shares with no other clone. It has one block for each clone's records."""

from collections.abc import Iterator, Mapping

import numpy as np

from breedhouse.mixed.factored.structure import Layout
from breedhouse.mixed.linalg import Cholesky, gram, product

MAX_SMALL = 100
"""A clone with more records, such as a check that is in every trial, has its block inverted by Woodbury's identity."""


class Weights:
    """R = diag(`noise`) + each interaction's variance within its levels + the clone's `remainder`."""

    def __init__(
        self, layout: Layout, variances: Mapping[str, float], remainder: np.ndarray, noise: np.ndarray
    ) -> None:
        self._layout = layout
        self._blocks = [
            (_SmallBlocks if records.shape[1] <= MAX_SMALL else _LargeBlocks)(
                noise[records],
                remainder[layout.clone[records[:, 0]]],
                [(variances[name], levels[records]) for name, levels in layout.interactions.items()],
            )
            for records in layout.blocks
        ]
        self.cells = np.concatenate([blocks.weights.ravel() for blocks in self._blocks])
        """Of the layout's `pairs`."""

    def less_explained(self, errors: np.ndarray) -> np.ndarray:
        """The cells of W − W·E·W, from the cells of E."""
        parts = zip(self._blocks, self._layout.as_blocks(errors), strict=True)
        return np.concatenate([(blocks.weights - blocks.on_both_sides(own)).ravel() for blocks, own in parts])


Interactions = list[tuple[float, np.ndarray]]
"""Each one's variance, and its levels as clones × records."""


class _SmallBlocks:
    """Of the clones that have equally many records."""

    def __init__(self, noise: np.ndarray, remainder: np.ndarray, interactions: Interactions) -> None:
        covariance = noise[:, :, None] * np.eye(noise.shape[1]) + remainder[:, None, None]
        for variance, levels in interactions:
            covariance += variance * (levels[:, :, None] == levels[:, None, :])
        self.weights = np.linalg.inv(covariance)

    def on_both_sides(self, blocks: np.ndarray) -> np.ndarray:
        return self.weights @ blocks @ self.weights


class _LargeBlocks:
    """R = D + UU′ with few columns in U, so W = D⁻¹ − A′A with A = (I + U′D⁻¹U)^−½·U′D⁻¹."""

    def __init__(self, noise: np.ndarray, remainder: np.ndarray, interactions: Interactions) -> None:
        self._noise = noise
        self._roots = []
        for clone, own in enumerate(noise):
            columns = np.column_stack([np.full(len(own), np.sqrt(remainder[clone])), *_designs(interactions, clone)])
            core = Cholesky(gram(columns / np.sqrt(own)[:, None]) + np.eye(columns.shape[1]))
            self._roots.append(core.whiten(columns.T / own))
        self.weights = np.array([np.diag(1 / own) - gram(root) for own, root in zip(noise, self._roots, strict=True)])

    def on_both_sides(self, blocks: np.ndarray) -> np.ndarray:
        return np.array([self._times(clone, self._times(clone, block).T) for clone, block in enumerate(blocks)])

    def _times(self, clone: int, matrix: np.ndarray) -> np.ndarray:
        root = self._roots[clone]
        return matrix / self._noise[clone][:, None] - product(root.T, product(root, matrix))


def _designs(interactions: Interactions, clone: int) -> Iterator[np.ndarray]:
    for variance, levels in interactions:
        yield np.sqrt(variance) * np.equal.outer(levels[clone], np.unique(levels[clone]))
