"""Tunes an algorithm on pretreated spectra by repeated cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from breedhouse.spectra.knn import knn_responses
from breedhouse.spectra.metrics import balanced_accuracy, class_scores, confusions, regression_scores
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.pls import pls_responses
from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.ridge import STEPS, ridge_responses
from breedhouse.spectra.splits import Splits

RESPONSES = {"pls": pls_responses, "knn": knn_responses, "ridge": ridge_responses}
TIME = "time"
"""The algorithm of a cooking class that follows from the predicted time."""
CLEARLY = {"ridge": 2, TIME: 3}
"""Standard errors by which a candidate must beat the standard one. The best of many is often best by luck, and each of
the seven cooking targets gives luck another try."""


@dataclass(frozen=True)
class Outcome:
    """What a model is to predict for each spectrum."""

    truth: np.ndarray
    """A place in `classes`, or a value."""
    classes: tuple[str, ...] = ()
    """Empty for a regression."""
    positive: int | None = None
    """The positive one of two classes."""

    @property
    def y(self) -> np.ndarray:
        """Spectra × responses: an indicator per class, or the value."""
        return np.eye(len(self.classes))[self.truth] if self.classes else self.truth[:, None]

    @property
    def positive_class(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    def scores(self, rows: np.ndarray, responses: np.ndarray) -> dict[str, Any]:
        if self.classes:
            return class_scores(self.truth[rows], responses, self.classes, self.positive)
        return regression_scores(self.truth[rows], responses[:, 0])

    def merit(self, rows: np.ndarray, responses: np.ndarray, repeat: np.ndarray) -> float:
        """What the search maximises: balanced accuracy, or minus the RMSE, as a mean of the repeats."""
        if self.classes:
            called = responses.argmax(axis=1)
            return balanced_accuracy(confusions(self.truth[rows], called, len(self.classes), repeat)).mean()
        return -np.sqrt(np.bincount(repeat, (responses[:, 0] - self.truth[rows]) ** 2) / np.bincount(repeat)).mean()

    def losses(self, rows: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Each test's part in that: its squared error, or for a wrong class one over the size of the true one."""
        truth = self.truth[rows]
        if self.classes:
            return (responses.argmax(axis=1) != truth) / np.bincount(truth)[truth]
        return (responses[:, 0] - truth) ** 2


@dataclass(frozen=True)
class Candidate:
    pretreatment: str
    algorithm: str
    tuning: int
    """The number of components or of neighbours, or the step of the ridge penalty."""

    def responses(self, treated: Treated, outcome: Outcome, splits: Splits) -> np.ndarray:
        """Tests × responses."""
        return RESPONSES[self.algorithm](treated, outcome.y, splits, np.array([self.tuning]))[0]


@dataclass(frozen=True)
class Tuned:
    candidate: Candidate
    merit: float
    responses: np.ndarray
    """Tests × responses, of every repeat."""


def tunings(algorithm: str, treated: Treated, splits: Splits, options: NirsOptions) -> np.ndarray:
    """The values to try, without those that the smallest training set cannot support."""
    smallest = int((splits.counts > 0).sum(axis=1).min())
    if algorithm == "ridge":
        return STEPS
    if algorithm == "knn":
        return np.unique(np.minimum(options.neighbours, smallest))
    return np.arange(1, max(1, min(options.max_components, smallest - 2, treated.values.shape[1])) + 1)


def tune(
    pretreatment: str, algorithm: str, treated: Treated, outcome: Outcome, splits: Splits, options: NirsOptions
) -> Tuned:
    """The best number of components or neighbours; the smallest where several are as good."""
    values, repeat = tunings(algorithm, treated, splits, options), splits.split // options.folds
    responses = RESPONSES[algorithm](treated, outcome.y, splits, values)
    merits = [outcome.merit(splits.tested, own, repeat) for own in responses]
    best = int(np.argmax(merits))
    return Tuned(Candidate(pretreatment, algorithm, int(values[best])), merits[best], responses[best].copy())


def choose(searched: Sequence[Tuned], outcome: Outcome, tested: np.ndarray, groups: np.ndarray) -> Tuned:
    """The standard candidate, unless the best one is clearly better on the same clones.

    For classes the standard is the model of the time, and for numbers it is ridge regression after SNV.
    """
    best = max(searched, key=lambda tuned: tuned.merit)
    for tuned in searched:
        own = tuned.candidate
        if own.algorithm == TIME or (own.pretreatment, own.algorithm) == ("snv", "ridge"):
            gains = outcome.losses(tested, tuned.responses) - outcome.losses(tested, best.responses)
            by_clone = np.bincount(np.unique(groups[tested], return_inverse=True)[1], gains)
            error = by_clone.std() / np.sqrt(len(by_clone))
            return best if by_clone.mean() > CLEARLY[own.algorithm] * error else tuned
    return best


def mean_scores(outcome: Outcome, tested: np.ndarray, responses: np.ndarray, repeat: np.ndarray) -> dict[str, float]:
    """Each repeat is scored on its folds together. These are the means of the repeats."""
    repeats = [outcome.scores(tested[repeat == r], responses[repeat == r]) for r in np.unique(repeat)]
    return {name: _mean([own[name] for own in repeats]) for name in repeats[0]}


def _mean(scores: list[float]) -> float:
    """Of those that are defined."""
    defined = [score for score in scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
