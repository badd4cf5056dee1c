"""The terms of a factored model, and where its records lie among them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from breedhouse.mixed.kernels import SparsePrecision
from breedhouse.mixed.linalg import indicators, product

MAX_SMALL = 60
"""A clone with more records, such as a check that is in every trial, has a large block, whose cells are not listed."""


@dataclass(frozen=True, eq=False)
class FactoredTerm:
    """The covariance between clones is the term's variance times SS′ + FF′ + Q + diag(`remainder`)."""

    columns: sparse.csr_array | None = None
    """S, with a row for every clone."""
    features: np.ndarray | None = None
    """F in single precision, with a row for each related clone. Its leading columns explain most."""
    has_pedigree: bool = False
    """Whether it has Q, which is the structure's `pedigree`."""
    remainder: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Structure:
    """Everywhere a clone is its number, from 0 to `size`."""

    size: int
    related: np.ndarray
    """The clones that have features. Those of the `pedigree` come last."""
    terms: Mapping[str, FactoredTerm]
    pedigree: SparsePrecision | None = None

    @cached_property
    def in_pedigree(self) -> np.ndarray:
        return self.related[len(self.related) - (self.pedigree.n_levels if self.pedigree else 0) :]

    @cached_property
    def row_of(self) -> np.ndarray:
        """Each clone's row among the `related`, or −1."""
        rows = np.full(self.size, -1)
        rows[self.related] = np.arange(len(self.related))
        return rows

    @cached_property
    def columns(self) -> sparse.csr_array:
        """Of all terms."""
        parts = [term.columns for term in self.terms.values() if term.columns is not None]
        return sparse.csr_array(sparse.hstack([sparse.csr_array((self.size, 0)), *parts]))

    @cached_property
    def transposed_columns(self) -> sparse.csr_array:
        return sparse.csr_array(self.columns.T)

    @cached_property
    def term_of_effect(self) -> np.ndarray:
        """The term of each column, and then of each feature."""
        return np.array([name for name, width in self._widths for _ in range(width)], str)

    def features(self, clones: np.ndarray) -> np.ndarray:
        """Of all terms, for some related clones."""
        parts = [term.features[self.row_of[clones]] for term in self.terms.values() if term.features is not None]
        return np.hstack([np.empty((len(clones), 0), np.float32), *parts])

    def of_effects(self, variances: Mapping[str, float]) -> np.ndarray:
        """The variance of each column and feature; 0 for those of other terms."""
        return np.concatenate(
            [np.empty(0), *(np.full(width, variances.get(name, 0.0)) for name, width in self._widths)]
        )

    def remainder(self, variances: Mapping[str, float]) -> np.ndarray:
        """Per clone, the variance of those terms that it shares with no other clone."""
        parts = (size * own for name, size in variances.items() if (own := self._term(name).remainder) is not None)
        return sum(parts, np.zeros(self.size))

    def pedigree_variance(self, variances: Mapping[str, float]) -> float:
        return sum(size for name, size in variances.items() if self._term(name).has_pedigree)

    def only(self, names: Collection[str]) -> "Structure":
        return replace(self, terms={name: term for name, term in self.terms.items() if name in names})

    @cached_property
    def _widths(self) -> list[tuple[str, int]]:
        terms = self.terms.items()
        widths = [(name, term.columns.shape[1]) for name, term in terms if term.columns is not None]
        return widths + [(name, term.features.shape[1]) for name, term in terms if term.features is not None]

    def _term(self, name: str) -> FactoredTerm:
        return self.terms.get(name) or FactoredTerm()


@dataclass(frozen=True, eq=False)
class Layout:
    """Some records. Trials are numbered from 0 without gaps, and a clone has at most one record in each."""

    structure: Structure
    clone: np.ndarray
    trial: np.ndarray
    interactions: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each, the level of every record. Records of one clone at one level share an effect."""

    @cached_property
    def n_trials(self) -> int:
        return int(self.trial.max()) + 1

    @cached_property
    def of_clones(self) -> sparse.csr_array:
        """Z′: it sums each clone's records."""
        return sparse.csr_array(indicators(self.clone, self.structure.size).T)

    @cached_property
    def of_trials(self) -> sparse.csr_array:
        return sparse.csr_array(indicators(self.trial, self.n_trials).T)

    @cached_property
    def recorded(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.clone))

    @cached_property
    def recorded_related(self) -> np.ndarray:
        return self.recorded[self.structure.row_of[self.recorded] >= 0]

    @cached_property
    def features(self) -> np.ndarray:
        """Of the `recorded_related` clones."""
        return self.structure.features(self.recorded_related)

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        """For each number of records up to `MAX_SMALL` that a clone has, those clones × their records."""
        return [block for block in self._all_blocks if block.shape[1] <= MAX_SMALL]

    @cached_property
    def large_blocks(self) -> list[np.ndarray]:
        """The records of each other clone."""
        return [records for block in self._all_blocks if block.shape[1] > MAX_SMALL for records in block]

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The two records of every cell of the `blocks`."""
        first = [np.repeat(block, block.shape[1], axis=1).ravel() for block in self.blocks]
        second = [np.tile(block, block.shape[1]).ravel() for block in self.blocks]
        return np.concatenate([np.empty(0, int), *first]), np.concatenate([np.empty(0, int), *second])

    @cached_property
    def shares_level(self) -> dict[str, np.ndarray]:
        """For each interaction, which of the `pairs` share an effect."""
        first, second = self.pairs
        return {name: levels[first] == levels[second] for name, levels in self.interactions.items()}

    @cached_property
    def is_diagonal(self) -> np.ndarray:
        return np.equal(*self.pairs)

    @cached_property
    def trial_pairs(self) -> np.ndarray:
        """Each pair's cell in a matrix of trials × trials."""
        return self.trial[self.pairs[0]] * self.n_trials + self.trial[self.pairs[1]]

    def as_blocks(self, cells: np.ndarray) -> list[np.ndarray]:
        """From a value for each of the `pairs`."""
        ends = np.cumsum([block.size * block.shape[1] for block in self.blocks], dtype=int)
        parts = zip(np.split(cells, ends)[:-1], self.blocks, strict=True)
        return [part.reshape(*block.shape, -1) for part, block in parts]

    def as_matrix(self, cells: np.ndarray) -> sparse.csr_array:
        """Records × records, from a value for each of the `pairs`."""
        return _filled(self._pair_numbers, cells)

    def by_clone_and_trial(self, of_records: np.ndarray) -> sparse.csr_array:
        return _filled(self._record_numbers, of_records)

    def times(self, variances: Mapping[str, float], weights: np.ndarray) -> np.ndarray:
        """The covariance between the records that some terms and interactions give, times some columns."""
        return self._times([variances], weights)[0]

    def times_each(self, variances: Mapping[str, float], weights: np.ndarray) -> np.ndarray:
        """Records × terms: each one's own covariance times one column."""
        return np.hstack(self._times([{name: size} for name, size in variances.items()], weights[:, None]))

    def interaction_times(self, name: str, weights: np.ndarray) -> np.ndarray:
        """At a variance of 1."""
        cells, transposed = self._cells[name]
        return cells @ (transposed @ weights)

    def _times(self, groups: Sequence[Mapping[str, float]], weights: np.ndarray) -> list[np.ndarray]:
        structure, sums = self.structure, self.of_clones @ weights
        of_features = product(self.features.T, sums[self.recorded_related].astype(np.float32))
        effects = np.vstack([structure.transposed_columns @ sums, of_features])
        effects = np.hstack([structure.of_effects(group)[:, None] * effects for group in groups])
        n_columns = structure.columns.shape[1]
        values = structure.columns @ effects[:n_columns]
        values[self.recorded_related] += product(self.features, effects[n_columns:].astype(np.float32))
        of_pedigree = sums[structure.in_pedigree]
        if structure.pedigree:
            of_pedigree = structure.pedigree.factored.solve(of_pedigree)
        images = []
        for group, own in zip(groups, np.split(values, len(groups), axis=1), strict=True):
            own += structure.remainder(group)[:, None] * sums
            own[structure.in_pedigree] += structure.pedigree_variance(group) * of_pedigree
            shared = (
                size * self.interaction_times(name, weights) for name, size in group.items() if name in self._cells
            )
            images.append(sum(shared, own[self.clone]))
        return images

    @cached_property
    def _all_blocks(self) -> list[np.ndarray]:
        counts = np.bincount(self.clone)[self.clone]
        order = np.lexsort([self.clone, counts])
        sizes, starts = np.unique(counts[order], return_index=True)
        return [part.reshape(-1, size) for part, size in zip(np.split(order, starts[1:]), sizes, strict=True)]

    @cached_property
    def _pair_numbers(self) -> sparse.csr_array:
        return sparse.csr_array((np.arange(len(self.pairs[0])), self.pairs), (len(self.clone), len(self.clone)))

    @cached_property
    def _record_numbers(self) -> sparse.csr_array:
        shape = self.structure.size, self.n_trials
        return sparse.csr_array((np.arange(len(self.clone)), (self.clone, self.trial)), shape)

    @cached_property
    def _cells(self) -> dict[str, tuple[sparse.csr_array, sparse.csc_array]]:
        """For each interaction its design, and the transpose of that."""
        cells = {}
        for name, levels in self.interactions.items():
            distinct, cell = np.unique(levels * self.structure.size + self.clone, return_inverse=True)
            design = indicators(cell, len(distinct))
            cells[name] = design, design.T
        return cells


def _filled(numbers: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Each stored cell holds the number of its value. That spares sorting the cells for every set of values."""
    return sparse.csr_array((values[numbers.data], numbers.indices, numbers.indptr), numbers.shape)
