"""A predictor is anything that is fitted on a training set and then scores clones.

Fitting, scoring and cross-validation know nothing of a model but what is here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from breedhouse.prediction.training import Candidates, TrainingSet

MODEL = ["trait", "model", "training"]
"""The columns that name one fitted model."""
Variances = Mapping[str, float]


@dataclass(frozen=True)
class Description:
    """A fitted model as rows of tables. A predictor leaves empty what it does not have."""

    summary: Mapping[str, Any]
    """Columns of `models`: at least n_clones, n_observations, n_markers, mean, var_genetic and converged."""
    intercepts: pd.Series
    """By institute."""
    variances: pd.DataFrame = field(default_factory=pd.DataFrame)
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why each term that the data cannot support is not in the model."""


def doubt_about(summary: Mapping[str, Any]) -> str | None:
    """Why a model ranks no clones, if it does not."""
    if not summary["converged"]:
        return "REML found no maximum, so the clones are not ranked. Check for copied or constant values."
    if not summary["var_genetic"]:
        return "The genetic variance is estimated at 0, so every GEBV is 0 and the clones are not ranked."
    return None


class Fitted(Protocol):
    @property
    def converged(self) -> bool: ...

    def predict(self, candidates: Candidates) -> np.ndarray:
        """The GEBVs alone, which is all that a validation fold needs."""

    def score(self, candidates: Candidates) -> pd.DataFrame:
        """A row per candidate: `gebv` and `n_markers`, and where the predictor has them `pev` and `reliability`."""

    def describe(self) -> Description: ...


class Predictor(Protocol):
    """It and its arguments can be sent to another machine. It raises `NotEnoughDataError` where it cannot work."""

    @property
    def uses_ld_blocks(self) -> bool: ...

    def fit(
        self, training: TrainingSet, trait: str, plots: np.ndarray | None = None, variances: Variances | None = None
    ) -> Fitted:
        """Fit a trait, on all of its plots or on those that are flagged.

        `variances` are those of an earlier fit on all plots, and are not estimated again. The flags then leave out
        whole clones.
        """

    def coverage(self, training: TrainingSet, candidates: Candidates) -> float:
        """The share of the model's markers, or of what it makes of them, that the candidates have."""
