"""What a predictor is trained on: the plots of all its traits, the pedigree and everyone's DNA."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.parallel import MAX_LIGHT_CLONES
from breedhouse.prediction.options import ModelOptions
from breedhouse.relationships.panels import ExternalPanel, external_panels
from breedhouse.relationships.pedigree import NO_LINKS
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns
from breedhouse.trials.cleaning.twins import without_copies

T = TypeVar("T")
MAX_REPEATED_PLOTS = 1000
"""With more, to analyse each trial again is most of a fold's cost, and the tested plots hardly move other means."""
MAX_CLONES_APART = 600
"""With more, traits gain more from sharing G and its reduction than from being fitted side by side."""
MAX_LIGHT_CALLS = 50_000_000
NO_PANEL = Genotypes.from_dosages(np.empty((0, 0)))
_FOR_MESSAGES = ["trait", "label", "file", "line"]
"""Columns that no fit needs, and that every fold would copy."""


def trait_plots(
    observations: pd.DataFrame, panel: Genotypes, min_clones: int | None, *, pooled: bool = False
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each usable trait's observations with `clone_index`, and each other trait's reason.

    A model of genotyped clones alone needs `min_clones` of them; with None, every clone counts. A `pooled` training
    set needs plots from two institutes; otherwise it would only repeat one's own model.
    """
    usable, unusable = {}, {}
    observations = without_copies(observations) if {*TRIAL} <= {*observations} else observations
    indexed = observations.assign(clone_index=panel.index.get_indexer(observations["clone"]))
    for trait, plots in indexed.groupby("trait"):
        used = plots if min_clones is None else plots[plots["clone_index"] >= 0]
        problem = text_problem(trait, plots, used)
        if min_clones is not None:
            problem = problem or _too_few_genotyped(used, min_clones, pooled=pooled)
        if problem:
            unusable[trait] = problem
        else:
            numbers = plots[plots["value"].notna()]
            usable[trait] = numbers.drop(columns=_FOR_MESSAGES, errors="ignore").reset_index(drop=True)
    return usable, unusable


def too_large(plots: Mapping[str, pd.DataFrame], panel: Genotypes, max_clones: int) -> dict[str, str]:
    """The traits that a model with dense equations would take hours over, each with the reason for users.

    Such a model has an equation for each clone or for each marker, whichever are fewer.
    """
    counts = {trait: own.loc[own["clone_index"] >= 0, "clone_index"].nunique() for trait, own in plots.items()}
    return {
        trait: f"{count:,} genotyped clones have values. The models of `gebv` and the association scan take up to "
        f"{max_clones:,}, since more may take hours. `merit` uses all of them. To run these too, raise `max_clones` "
        "under [model]."
        for trait, count in counts.items()
        if min(count, panel.n_markers) > max_clones
    }


def of_trials_in(means: pd.DataFrame, plots: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The trial means that belong to some traits' plots."""
    trials = [with_trial_columns(own[TRIAL]).drop_duplicates().assign(trait=trait) for trait, own in plots.items()]
    return means.merge(pd.concat(trials)) if trials else means[:0]


def _too_few_genotyped(typed: pd.DataFrame, min_clones: int, *, pooled: bool) -> str | None:
    if (count := typed["clone"].nunique()) < min_clones:
        return f"Only {count} genotyped clones have values; {min_clones} are needed."
    if typed["value"].nunique() == 1:
        return "Every plot has the same value."
    if pooled and typed["institute"].nunique() == 1:
        return f"Only {typed['institute'].iloc[0]} has values on genotyped clones."
    return None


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
    """Imputed, at its common markers, or `NO_PANEL`. Its frequencies are the reference for every scored clone."""
    plots: Mapping[str, pd.DataFrame]
    """By trait, with each clone's position in the panel (−1 if none) as `clone_index`."""
    environment: Sequence[str] = ("trial", "rep")
    stage_one: TrialAnalysisOptions = field(default_factory=TrialAnalysisOptions)
    ld_blocks: pd.DataFrame | None = None
    """Each marker's block."""
    trial_means: pd.DataFrame | None = None
    """`MEAN_COLUMNS` and var_error, if stage one has been done. A trait without `plots` is secondary."""
    repeat_stage_one: bool | None = None
    """Whether a fit to some of the plots analyses their trials again. By default it does for a trait with few plots."""
    other_panels: Mapping[str, Genotypes] = field(default_factory=dict)
    pedigree: pd.DataFrame = field(default_factory=NO_LINKS.copy)
    """Sound links."""
    duplicates: pd.DataFrame = field(default_factory=NO_DUPLICATES.copy)
    min_maf: float = 0.05
    """Among the reference population, for a predictor that chooses its markers there."""
    options: ModelOptions = field(default_factory=ModelOptions)

    @cached_property
    def external(self) -> tuple[list[ExternalPanel], dict[str, str]]:
        """The clones that only `other_panels` have, and by name why any of those panels cannot be used."""
        return external_panels(self.panel, self.other_panels, self.options.min_shared_markers)

    def repeats_stage_one(self, trait: str) -> bool:
        if self.repeat_stage_one is None:
            return len(self.plots[trait]) <= MAX_REPEATED_PLOTS
        return self.repeat_stage_one

    def is_light(self, max_clones: int = MAX_LIGHT_CLONES) -> bool:
        """True if a copy can be fitted on each core."""
        n_calls = self.panel.calls.size + sum(other.calls.size for other in self.other_panels.values())
        return bool(self.plots) and len(self.grown.clones) <= max_clones and n_calls <= MAX_LIGHT_CALLS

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

    def __getstate__(self) -> dict[str, Any]:
        """What is `shared` is as quick to compute again as to send to another process."""
        return {name: value for name, value in vars(self).items() if name != "_shared"}

    @cached_property
    def _shared(self) -> dict[Hashable, Any]:
        return {}

    def _own(self, positions: np.ndarray) -> Candidates:
        return Candidates(self.panel.clones[positions], np.arange(self.panel.n_markers), self.panel.calls, positions)
