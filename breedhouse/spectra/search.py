"""Tunes an algorithm on pretreated spectra by repeated cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from breedhouse.spectra.knn import knn_responses
from breedhouse.spectra.metrics import balanced_accuracy, class_scores, confusions, regression_scores
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.pls import pls_responses
from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.splits import Splits

RESPONSES = {"pls": pls_responses, "knn": knn_responses}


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


@dataclass(frozen=True)
class Candidate:
    pretreatment: str
    algorithm: str
    tuning: int
    """The number of components or of neighbours."""

    def responses(self, treated: Treated, outcome: Outcome, splits: Splits) -> np.ndarray:
        """Tests × responses."""
        return RESPONSES[self.algorithm](treated, outcome.y, splits, np.array([self.tuning]))[0]


@dataclass(frozen=True)
class Tuned:
    candidate: Candidate
    merit: float
    scores: dict[str, Any]
    """Each repeat is scored on its folds together. These are the means of the repeats."""
    first_repeat: np.ndarray
    """The responses to the tests of the first repeat."""


def tunings(algorithm: str, treated: Treated, splits: Splits, options: NirsOptions) -> np.ndarray:
    """The values to try, without those that the smallest training set cannot support."""
    smallest = int((splits.counts > 0).sum(axis=1).min())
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
    repeats = [outcome.scores(splits.tested[repeat == r], responses[best, repeat == r]) for r in np.unique(repeat)]
    candidate = Candidate(pretreatment, algorithm, int(values[best]))
    scores = {name: _mean([own[name] for own in repeats]) for name in repeats[0]}
    return Tuned(candidate, merits[best], scores, responses[best, repeat == 0])


def _mean(scores: list[float]) -> float:
    """Of those that are defined."""
    defined = [score for score in scores if not np.isnan(score)]
    return float(np.mean(defined)) if defined else np.nan
