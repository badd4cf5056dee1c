"""The two protocols, and validation on a trial or a season that was left out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.ridge import MAX_RANK
from breedhouse.spectra.search import TIME, Outcome, Tuned, tune
from breedhouse.spectra.splits import Splits, Splitter

MAX_LEFT_OUT = 30
"""The largest trials, and seasons, that are each left out."""
MIN_TESTED = 10


Pair = tuple[np.ndarray, np.ndarray]
"""The rows that train, and those that are tested."""


@dataclass(frozen=True)
class Plan:
    """The folds that choose one model, and the split on which that choice is then scored."""

    folds: list[Pair]
    n_folds: int
    """Of one repeat."""
    test: Pair | None

    def once(self) -> "Plan":
        """With the first repeat alone."""
        return replace(self, folds=self.folds[: self.n_folds])

    def among(self, rows: np.ndarray) -> "Plan":
        """For some of the rows, numbered anew."""

        def kept(pair: Pair) -> Pair:
            return np.flatnonzero(np.isin(rows, pair[0])), np.flatnonzero(np.isin(rows, pair[1]))

        return Plan([kept(pair) for pair in self.folds], self.n_folds, self.test and kept(self.test))


def plan_splits(splitter: Splitter, options: NirsOptions) -> list[Plan]:
    """One holdout; or, where that would be too small to mean anything, nested cross-validation (Varma and Simon 2006).

    There, the whole search is repeated without each fold of clones, and scored on that fold. The folds are twice as
    many, so that a model lacks few of the clones. In either case the last plan chooses the model in use.
    """

    def plan(train: np.ndarray, test: np.ndarray | None, n_folds: int, repeats: int) -> Plan:
        folds = [pair for _ in range(repeats) for pair in splitter.folds(train, n_folds)]
        return Plan(folds, n_folds, None if test is None else (train, test))

    everything, n_folds = np.arange(len(splitter.groups)), 2 * options.folds
    if len(np.unique(splitter.groups)) * options.holdout >= options.min_holdout_clones:
        return [plan(*splitter.holdout(everything, options.holdout), options.folds, options.repeats)]
    outer = [plan(*pair, n_folds, -(-options.repeats // 4)) for pair in splitter.folds(everything, n_folds)]
    return [*outer, plan(everything, None, n_folds, -(-options.repeats // 2))]


@dataclass(frozen=True)
class Protocol:
    """What is known of some spectra, and how they are split."""

    name: str
    outcome: Outcome
    cv: Splits
    holdout: Splits | None
    options: NirsOptions

    @property
    def repeat(self) -> np.ndarray:
        """That of each test of `cv`."""
        return self.cv.split // self.options.folds

    def search(self, name: str, treated: Treated) -> list[Tuned]:
        """One pretreatment with every algorithm, each at its best tuning. The holdout takes no part."""
        algorithms = ["pls"]
        if self.outcome.classes:
            algorithms = [own for own in self.options.algorithms if own != TIME] or algorithms
        elif self.name == "grouped" and min(treated.values.shape) <= MAX_RANK:
            algorithms = ["pls", "ridge"]
        return [tune(name, algorithm, treated, self.outcome, self.cv, self.options) for algorithm in algorithms]


def grouped(plan: Plan, outcome: Outcome, splitter: Splitter, options: NirsOptions) -> Protocol:
    """A spectrum per plot. A clone stays on one side, and only training sets are oversampled."""
    cv = _balanced(plan.folds, outcome, splitter, options)
    holdout = _balanced([plan.test], outcome, splitter, options) if plan.test and len(plan.test[1]) else None
    return Protocol("grouped", outcome, cv, holdout, options.model_copy(update={"folds": plan.n_folds}))


def published(outcome: Outcome, rng: np.random.Generator, options: NirsOptions) -> Protocol:
    """As Sousa et al. 2024: oversample the scans, then split them at random, copies and all."""
    scans = np.arange(len(outcome.truth))
    rows = training_rows(scans, outcome, Splitter(scans, outcome.truth, rng), options)
    splitter = Splitter(np.arange(len(rows)), outcome.truth[rows], rng)
    train, held = splitter.holdout(np.arange(len(rows)), options.holdout)
    folds = [pair for _ in range(options.repeats) for pair in splitter.folds(train, options.folds)]
    cv, holdout = (Splits.of([(rows[a], rows[b]) for a, b in pairs], len(scans)) for pairs in (folds, [(train, held)]))
    return Protocol("published", outcome, cv, holdout, options)


def training_rows(rows: np.ndarray, outcome: Outcome, splitter: Splitter, options: NirsOptions) -> np.ndarray:
    return splitter.oversampled(rows) if outcome.classes and options.oversample else rows


def left_out_scores(
    units: Mapping[str, pd.Series],
    respond: Callable[[Splits], np.ndarray],
    outcome: Outcome,
    splitter: Splitter,
    options: NirsOptions,
) -> Iterator[dict[str, Any]]:
    """Scores on each trial or season, from models that saw neither it nor the clone that they predict.

    Trials share most of their clones, so leaving all of those out would leave nothing. They go a fold at a time.
    """
    everything = np.arange(len(outcome.truth))
    folds = splitter.folds(everything, options.folds)
    for kind, labels in units.items():
        for name in labels.value_counts().loc[lambda size: size >= MIN_TESTED].index[:MAX_LEFT_OUT]:
            inside = (labels == name).to_numpy()
            if np.isin(splitter.groups[inside], splitter.groups[~inside]).any():
                pairs = [(train[~inside[train]], test[inside[test]]) for train, test in folds if inside[test].any()]
            else:
                pairs = [(everything[~inside], everything[inside])]
            if all(len(train) >= MIN_TESTED and np.ptp(outcome.truth[train]) for train, _ in pairs):
                splits = _balanced(pairs, outcome, splitter, options)
                scores = outcome.scores(splits.tested, respond(splits))
                yield {"left_out": kind, "name": name, "n_tested": len(splits.tested)} | scores


def _balanced(pairs: Sequence[Pair], outcome: Outcome, splitter: Splitter, options: NirsOptions) -> Splits:
    return Splits.of([(training_rows(a, outcome, splitter, options), b) for a, b in pairs], len(outcome.truth))
