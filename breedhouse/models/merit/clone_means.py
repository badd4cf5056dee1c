"""One trait's records, summed by clone."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.mixed.linalg import cross, gram
from breedhouse.mixed.model import renumbered
from breedhouse.prediction.records import Records

MAX_DENSE_CELLS = 1 << 16
"""A table of clones by trials is dense up to this size, where a sparse one costs more to set up than it saves."""


class CloneMeans:
    """`weight`, `has`, `error` and `mean` have a value for every clone of the population."""

    def __init__(self, records: Records, error: float, size: int) -> None:
        self.records = records
        self.record_weights = weights = 1 / (records.known_error + error)
        self.trial = records.fixed
        self.n_trials = int(self.trial.max()) + 1
        self.centred = records.y - (np.bincount(self.trial, records.y) / np.bincount(self.trial))[self.trial]
        self.weight = np.bincount(records.clone, weights, size)
        self.has = self.weight > 0
        self.error = np.divide(1, self.weight, out=np.zeros(size), where=self.has)
        self.mean = np.bincount(records.clone, weights * self.centred, size) * self.error
        self.shares = weights * self.error[records.clone]
        """Of each record in its clone's mean."""

    def less(self, trial_effects: np.ndarray) -> np.ndarray:
        """Each clone's mean less its trials' effects."""
        return self.mean - np.bincount(self.records.clone, self.shares * trial_effects[self.trial], len(self.mean))

    @cached_property
    def within(self) -> np.ndarray:
        """The matrix of the trials' equations, from what varies within clones."""
        clone = renumbered(self.records.clone)
        shape = clone.max() + 1, self.n_trials
        halves = np.sqrt(self.record_weights * self.shares)
        if shape[0] * shape[1] <= MAX_DENSE_CELLS:
            between = gram(np.bincount(clone * shape[1] + self.trial, halves, shape[0] * shape[1]).reshape(shape))
        else:
            table = sparse.csr_array((halves, (clone, self.trial)), shape)
            between = cross(table, table)
        return np.diag(np.bincount(self.trial, self.record_weights)) - between

    @property
    def within_side(self) -> np.ndarray:
        """Their right-hand side."""
        return np.bincount(self.trial, self.record_weights * (self.centred - self.mean[self.records.clone]))

    def shared_records(self, other: "CloneMeans") -> tuple[np.ndarray, np.ndarray]:
        """Each trait's records of the clones and trials that both have."""
        theirs = other._cells.get_indexer(self._cells)
        mine = np.flatnonzero(theirs >= 0)
        return mine, theirs[mine]

    def error_overlap(self, other: "CloneMeans") -> np.ndarray:
        """Per clone, the covariance of its two means' errors, if errors within a trial had a correlation of 1."""
        mine, theirs = self.shared_records(other)
        products = np.sqrt(self.record_weights[mine] * other.record_weights[theirs])
        return np.bincount(self.records.clone[mine], products, len(self.mean)) * self.error * other.error

    @cached_property
    def _cells(self) -> pd.Index:
        return pd.Index(self.records.level * len(self.mean) + self.records.clone)
