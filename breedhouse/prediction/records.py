"""What a model is fitted to: plot values, or each trial's adjusted means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Residual, Term, reml
from breedhouse.mixed.model import renumbered
from breedhouse.mixed.optimiser import TOLERANCE
from breedhouse.prediction.training import TrainingSet
from breedhouse.trials.analysis.stage_one import TRIAL, StageOne, with_trial_columns

MIN_COMPARISONS = 4
SWEEPS = 4
MEAN_COLUMNS = (*TRIAL, "trait", "clone", "n_plots", "mean", "variance")
"""Of a table of trial means. `variance` is NaN where a trial has no replicates."""
_ARRAYS = ("y", "clone", "level", "known", "n_plots", "institute", "plot_error")


@dataclass(frozen=True, eq=False)
class Records:
    """One trait's data: all of a mixed model but its genetic terms. Each array has a value per record."""

    y: np.ndarray
    clone: np.ndarray
    level: np.ndarray
    """Of the fixed factor: for means the trial, with the same number in every trait, and for plots the institute."""
    known: np.ndarray | None = None
    """For means, their error variances. What is left to estimate of their residual is the clone × trial interaction."""
    n_plots: np.ndarray | None = None
    institute: pd.Categorical | None = None
    environments: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The levels of each random term that is not genetic."""
    plot_error: np.ndarray | None = None
    """For means, the error variance of a plot in their trial."""
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The codes of each column of `TRIAL` that is known."""

    @property
    def fixed(self) -> np.ndarray:
        """Each record's level of the fixed factor, from 0 without gaps."""
        return renumbered(self.level)

    @property
    def known_error(self) -> np.ndarray:
        """0 where none is known."""
        return np.zeros(len(self.y)) if self.known is None else self.known

    @property
    def plot_counts(self) -> np.ndarray:
        return np.ones(len(self.y), int) if self.n_plots is None else self.n_plots

    @cached_property
    def clones(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.clone))

    @property
    def is_replicated(self) -> bool:
        """Whether anything but the relationships tells of the error."""
        return bool(self.known_error.any()) or self.has_repeated_clones

    @property
    def has_repeated_clones(self) -> bool:
        return len(self.clones) < len(self.clone)

    def model(self, genetic: Sequence[Term]) -> Model:
        if not len(self.y):
            raise NotEnoughDataError("No record is left.")
        terms = [*genetic, *(Term(name, levels) for name, levels in self.environments.items())]
        residual = Residual("residual" if self.known is None else "interaction")
        return Model(self.y, self.fixed, terms, self.known, residual=residual)

    def unrelated_fit(self, tolerance: float = TOLERANCE) -> Fit:
        """With I in place of G. Without replication its term `genetic` is left out."""
        start = self.rough_variances() if self.known is None else None
        return reml(self.model([Term("genetic", self.clone)]), start=start, tolerance=tolerance)

    @cached_property
    def unrelated_variances(self) -> dict[str, float]:
        return self.unrelated_fit().variances

    def rough_variances(self) -> dict[str, float]:
        """A start for plot values with unrelated clones, from effects that are found by alternating means."""
        factors = {name: renumbered(levels) for name, levels in {**self.environments, "genetic": self.clone}.items()}
        counts = {name: np.bincount(levels) for name, levels in factors.items()}
        effects = {name: np.zeros(len(own)) for name, own in counts.items()}
        left = self.model([]).centred
        least = float(left.var()) / 100
        for _ in range(SWEEPS):
            for name, levels in factors.items():
                change = np.bincount(levels, left) / counts[name]
                effects[name] += change
                left = left - change[levels]
        freedom = len(left) - sum(map(len, counts.values()))
        if freedom < MIN_COMPARISONS:
            return {}
        residual = max(float(np.sum(left**2)) / freedom, least)
        spreads = {
            name: np.average(own**2 - residual / counts[name], weights=np.sqrt(counts[name]))
            for name, own in effects.items()
        }
        return {name: max(float(spread), least) for name, spread in spreads.items()} | {"residual": residual}

    def all_variances(self, estimated: Mapping[str, float]) -> dict[str, float]:
        """With the plots' residual, which for means was estimated in stage one."""
        return dict(estimated) if self.plot_error is None else {**estimated, "residual": float(self.plot_error.mean())}

    def heritability(self, estimated: Mapping[str, float], term: str = "genetic") -> float | None:
        """A term's share of the variance between plots."""
        return estimated[term] / sum(self.all_variances(estimated).values()) if term in estimated else None

    def where(self, kept: np.ndarray) -> "Records":
        arrays = {name: own[kept] for name in _ARRAYS if (own := getattr(self, name)) is not None}
        environments, labels = (
            {name: own[kept] for name, own in of.items()} for of in (self.environments, self.labels)
        )
        return replace(self, **arrays, environments=environments, labels=labels)


def plot_values(training: TrainingSet, trait: str, flags: np.ndarray | None = None) -> Records:
    """The plots of genotyped clones, or those of them that are flagged, with an intercept per institute."""
    plots = training.plots[trait]
    clone = plots["clone_index"].to_numpy()
    is_typed = clone >= 0

    def gather() -> Records:
        records = records_of_plots(plots[is_typed], clone[is_typed], training.environment)
        return replace(records, labels={name: codes[is_typed] for name, codes in _labels(plots).items()})

    records = training.shared((plot_values, trait), gather)
    if flags is not None:
        records = records.where(flags[is_typed])
    if not len(records.y):
        raise NotEnoughDataError("No record is left.")
    if not any(np.ptp(records.y[records.level == institute]) for institute in np.unique(records.level)):
        raise NotEnoughDataError("Every plot of an institute has the same value.")
    return records


def records_of_plots(plots: pd.DataFrame, clone: np.ndarray, environment: Sequence[str]) -> Records:
    institute = pd.Categorical(plots["institute"])
    environments = {}
    if environment:
        parts = ["institute", "season", *environment]
        if "trial" in environment and "location" in plots:
            parts.append("location")  # One trial name at two locations is two fields, as it is in the trial analysis.
        environments["environment"] = plots.groupby(list(dict.fromkeys(parts)), dropna=False).ngroup().to_numpy()
    return Records(
        plots["value"].to_numpy(float),
        clone,
        institute.codes.astype(int),
        institute=institute,
        environments=environments,
    )


def adjusted_means(training: TrainingSet, trait: str, flags: np.ndarray | None = None) -> Records:
    """The genotyped clones' means in each trial, with the trial fixed.

    Where the training set `repeats_stage_one`, that is done on exactly the flagged plots. Elsewhere the other clones'
    means are only left out. Stage one takes clones as fixed, so the merit of one clone is in no other's mean.
    """
    if flags is None:
        records = _all_means(training, trait)[0]
    elif training.repeats_stage_one(trait):
        stage = StageOne(training.plots[trait][flags], training.stage_one, stage_one_of(training, trait).by_digest)
        records = _records_of_means(_usable(_means_of(stage)))
    else:
        whole, mean_of_plot = _all_means(training, trait)
        records = whole.where(np.isin(np.arange(len(whole.y)), mean_of_plot[flags]))
    if len(records.y) - len(np.unique(records.level)) < MIN_COMPARISONS:
        raise NotEnoughDataError("Too few genotyped clones share a trial to be compared within it.")
    return records


def trial_means_of(training: TrainingSet) -> pd.DataFrame:
    """The `MEAN_COLUMNS` of all traits and clones: those that were given, or else from stage one."""
    if training.trial_means is not None:
        return training.trial_means
    stages = {trait: stage_one_of(training, trait) for trait in training.plots}
    parts = [stage.means().join(stage.trials, on="number").assign(trait=trait) for trait, stage in stages.items()]
    return pd.concat(parts, ignore_index=True)


def _all_means(training: TrainingSet, trait: str) -> tuple[Records, np.ndarray]:
    """With each plot's record, or −1."""

    def gather() -> tuple[Records, np.ndarray]:
        if (given := training.trial_means) is None:
            means = _usable(_means_of(stage_one_of(training, trait)))
        else:
            own = given[given["trait"] == trait]
            means = _usable(own.assign(clone_index=training.panel.index.get_indexer(own["clone"])))
        cell = [*TRIAL, "clone_index"]
        plots = pd.MultiIndex.from_frame(with_trial_columns(training.plots[trait])[cell])
        return _records_of_means(means), pd.MultiIndex.from_frame(means[cell]).get_indexer(plots)

    return training.shared((adjusted_means, trait), gather)


def stage_one_of(training: TrainingSet, trait: str) -> StageOne:
    return training.shared((StageOne, trait), lambda: StageOne(training.plots[trait], training.stage_one))


def _means_of(stage: StageOne) -> pd.DataFrame:
    return stage.means("clone_index").join(stage.trials.assign(var_error=stage.var_error), on="number")


def _usable(means: pd.DataFrame) -> pd.DataFrame:
    if means["variance"].isna().all():
        raise NotEnoughDataError("No trial has replicated clones, so there is no error variance to weight by.")
    return means[means["variance"].notna() & (means["clone_index"] >= 0)]


def _records_of_means(means: pd.DataFrame) -> Records:
    return Records(
        means["mean"].to_numpy(),
        means["clone_index"].to_numpy(),
        means.groupby(TRIAL).ngroup().to_numpy(),
        institute=pd.Categorical(means["institute"]),
        known=means["variance"].to_numpy(),
        plot_error=means["var_error"].to_numpy(),
        labels=_labels(means),
    )


def _labels(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    return {name: rows[name].factorize()[0] for name in TRIAL if name in rows}
