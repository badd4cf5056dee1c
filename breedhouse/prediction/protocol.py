"""A predictor is fitted on a training set, which is all of its traits, pedigree and DNA. It then gives clones values.

Fitting, ranking and cross-validation know nothing of a model but what is here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import pandas as pd

from breedhouse.parallel import Mapper
from breedhouse.prediction.training import TrainingSet

if TYPE_CHECKING:
    from breedhouse.prediction.validation.folds import Fold

MODEL = ["trait", "model", "training"]
"""The columns that name one fitted model."""
Variances = Mapping[str, float]


@dataclass(frozen=True)
class Description:
    """One trait's fitted model as rows of tables. A predictor leaves empty what it does not have."""

    summary: Mapping[str, Any] = field(default_factory=dict)
    """Columns of `models`: at least n_clones, n_observations, n_markers, mean, var_genetic and converged."""
    intercepts: pd.Series = field(default_factory=pd.Series)
    """By institute."""
    variances: pd.DataFrame = field(default_factory=pd.DataFrame)
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictors: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The parts that it combines."""
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The weight that it gives each."""
    notes: Sequence[str] = ()
    stored: bytes | None = None
    """The fit as `stored_fits` packs it, for scoring seedlings."""


def doubt_about(summary: Mapping[str, Any]) -> str | None:
    """Why a model ranks no clones, if it does not."""
    if not summary["converged"]:
        return "REML found no maximum, so the clones are not ranked. Check for copied or constant values."
    if not summary["var_genetic"]:
        return "The genetic variance is estimated at 0, so every GEBV is 0 and the clones are not ranked."
    return None


class Values(NamedTuple):
    rows: pd.DataFrame
    """A row per clone."""
    notes: Sequence[str] = ()
    """Why some clones have none."""


class FoldValues(NamedTuple):
    values: pd.Series
    """By clone. One that is absent counts as 0."""
    refits_variances: bool
    keeps_trial_means: bool


class Fitted(Protocol):
    """It can be sent to another machine. Its methods raise `NotEnoughDataError` where they cannot work."""

    @property
    def traits(self) -> Sequence[str]: ...

    @property
    def notes(self) -> Sequence[tuple[str, str]]:
        """(subject, message) for whatever could not be fitted."""

    @property
    def is_light(self) -> bool:
        """True if a copy can work on each core."""

    def describe(self, trait: str) -> Description: ...

    def values(self, trait: str) -> Values: ...

    def predict_folds(self, trait: str, folds: Sequence["Fold"]) -> FoldValues:
        """From one new fit on the plots that all of these folds train on, at least for the clones that they test."""


class Predictor(Protocol):
    @property
    def uses_ld_blocks(self) -> bool: ...

    @property
    def uses_trial_means(self) -> bool: ...

    def fit(
        self, training: TrainingSet, variances: Mapping[str, Variances] | None = None, mapper: Mapper = map
    ) -> Fitted:
        """`variances` are those of an earlier fit on the same data, by trait. They need not be estimated again."""
