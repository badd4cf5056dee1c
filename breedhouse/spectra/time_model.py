"""The trained model of the cooking time, as a candidate for each cooking class."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from breedhouse.spectra.cooking import class_responses
from breedhouse.spectra.model import Model
from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.search import TIME, Candidate, Outcome, Tuned
from breedhouse.spectra.splits import Splits
from breedhouse.spectra.validation import Plan, Protocol


@dataclass(frozen=True)
class TimeChoice:
    """The regression that one plan chose."""

    candidate: Candidate
    predicted: np.ndarray
    """Repeats × plots: the minutes predicted in cross-validation, and NaN for the plots outside it."""
    cuts: pd.Series
    """By limit. They too come from that cross-validation alone."""


@dataclass(frozen=True)
class TimeModel:
    """Arrays have a value for each of `rows`, the scanned plots with a cooking time."""

    rows: np.ndarray
    minutes: np.ndarray
    plans: list[Plan]
    choices: list[TimeChoice]
    unseen: np.ndarray
    """The minutes that a model without the plot's clone predicts."""
    cuts: pd.Series
    odds: pd.DataFrame
    model: Model
    importance: np.ndarray
    beats_chance: bool

    def for_classes(self, rows: np.ndarray, limits: list[int]) -> "TimeClasses":
        return TimeClasses(self, pd.Index(self.rows).get_indexer(rows), limits)


@dataclass(frozen=True)
class TimeClasses:
    """One cooking target, as the time predicts it. It is split by the time's plans, so the two compete fairly."""

    time: TimeModel
    places: np.ndarray
    """Of the target's plots among those of the time."""
    limits: list[int]

    def tuned(self, plan: int, protocol: Protocol) -> Tuned:
        choice, tested = self.time.choices[plan], protocol.cv.tested
        responses = self._responses(choice.predicted[protocol.repeat, self.places[tested]], choice.cuts)
        merit = protocol.outcome.merit(tested, responses, protocol.repeat)
        return Tuned(replace(choice.candidate, algorithm=TIME), merit, responses)

    def held_out(self, plan: int, tested: np.ndarray) -> np.ndarray:
        return self._responses(self.time.unseen[self.places[tested]], self.time.choices[plan].cuts)

    def refitted(self, treated: Treated, splits: Splits) -> np.ndarray:
        """The responses in other splits of the target's plots."""
        once = replace(splits, counts=splits.counts.clip(max=1))
        minutes = self.time.choices[-1].candidate.responses(treated, Outcome(self.time.minutes[self.places]), once)
        return self._responses(minutes[:, 0], self.time.cuts)

    def model(self, classes: tuple[str, ...]) -> Model:
        model = replace(self.time.model, algorithm=TIME, classes=classes)
        return model.with_parts(cuts=self.time.cuts[self.limits], odds=self.time.odds.loc[self.limits])

    def _responses(self, minutes: np.ndarray, cuts: pd.Series) -> np.ndarray:
        return class_responses(minutes, cuts[self.limits].to_numpy())
