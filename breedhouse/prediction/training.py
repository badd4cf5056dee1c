"""What a predictor is trained on: a panel, and the plots of the traits that can be modelled on it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.parallel import MAX_LIGHT_CLONES
from breedhouse.trials.analysis.options import TrialAnalysisOptions

T = TypeVar("T")
MAX_REPEATED_PLOTS = 1000
"""With more, to analyse each trial again is most of a fold's cost, and the tested plots hardly move other means."""
MAX_CLONES_APART = 600
"""With more, traits gain more from sharing G and its reduction than from being fitted side by side."""
MAX_LIGHT_CALLS = 50_000_000
_FOR_MESSAGES = ["trait", "label", "file", "line"]
"""Columns that no fit needs, and that every fold would copy."""


def trait_plots(
    observations: pd.DataFrame, panel: Genotypes, min_clones: int, *, pooled: bool = False
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each usable trait's observations with `clone_index`, and each other trait's reason.

    A `pooled` training set needs plots from two institutes; otherwise it would only repeat one's own model.
    """
    usable, unusable = {}, {}
    indexed = observations.assign(clone_index=panel.index.get_indexer(observations["clone"]))
    for trait, plots in indexed.groupby("trait"):
        typed = plots[plots["clone_index"] >= 0]
        if problem := text_problem(trait, plots, typed):
            unusable[trait] = problem
        elif (count := typed["clone"].nunique()) < min_clones:
            unusable[trait] = f"Only {count} genotyped clones have values; {min_clones} are needed."
        elif typed["value"].nunique() == 1:
            unusable[trait] = "Every plot has the same value."
        elif pooled and typed["institute"].nunique() == 1:
            unusable[trait] = f"Only {typed['institute'].iloc[0]} has values on genotyped clones."
        else:
            usable[trait] = (
                plots[plots["value"].notna()].drop(columns=_FOR_MESSAGES, errors="ignore").reset_index(drop=True)
            )
    return usable, unusable


def text_problem(trait: str, plots: pd.DataFrame, used: pd.DataFrame) -> str | None:
    """Why a trait's `plots` cannot be modelled as numbers, if those that would be `used` hold text."""
    if plots["value"].isna().all():
        return "Its values are text, not numbers."
    if len(labels := used[used["value"].isna()]):
        first = labels.iloc[0]
        return (
            f"It mixes numbers with text, such as {first['label']!r} in {first['file']}, line {first['line']}. "
            f'Correct the file, or give that text a number or "missing" in `labels` under [traits.{trait}].'
        )
    return None


@dataclass(frozen=True, eq=False)
class Candidates:
    """Clones to be scored: some `columns` of `calls`, whose rows are the training panel's `markers`, oriented alike."""

    clones: np.ndarray
    markers: np.ndarray
    calls: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True, eq=False)
class TrainingSet:
    panel: Genotypes
    """Imputed, at its common markers. Its frequencies are the reference for every clone that is scored."""
    plots: Mapping[str, pd.DataFrame]
    """By trait, with each clone's position in the panel (−1 if none) as `clone_index`."""
    environment: Sequence[str] = ("trial", "rep")
    stage_one: TrialAnalysisOptions = field(default_factory=TrialAnalysisOptions)
    ld_blocks: pd.DataFrame | None = None
    """Each marker's block."""
    trial_means: Mapping[str, pd.DataFrame] | None = None
    """By trait, if stage one has been done: the trial's columns, clone_index, mean, variance and var_error."""
    repeat_stage_one: bool | None = None
    """Whether a fit to some of the plots analyses their trials again. By default it does for a trait with few plots."""

    def repeats_stage_one(self, trait: str) -> bool:
        if self.repeat_stage_one is None:
            return len(self.plots[trait]) <= MAX_REPEATED_PLOTS
        return self.repeat_stage_one

    def is_light(self, max_clones: int = MAX_LIGHT_CLONES) -> bool:
        """True if a copy can be fitted on each core."""
        return bool(self.plots) and len(self.grown.clones) <= max_clones and self.panel.calls.size <= MAX_LIGHT_CALLS

    @cached_property
    def grown(self) -> Candidates:
        """The panel's clones that have plots of any trait."""
        positions = np.unique(np.concatenate([rows["clone_index"].to_numpy() for rows in self.plots.values()]))
        return self._own(positions[positions >= 0])

    @cached_property
    def untested(self) -> Candidates:
        """The panel's other clones."""
        return self._own(np.setdiff1d(np.arange(self.panel.n_clones), self.grown.columns))

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What a predictor computes once for all traits and folds, such as G."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    @cached_property
    def _shared(self) -> dict[Hashable, Any]:
        return {}

    def _own(self, positions: np.ndarray) -> Candidates:
        return Candidates(self.panel.clones[positions], np.arange(self.panel.n_markers), self.panel.calls, positions)
