"""What a genomic model is fitted to: plot values, or each trial's adjusted means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Residual, Term, reml
from breedhouse.mixed.model import renumbered
from breedhouse.prediction.training import TrainingSet
from breedhouse.trials.analysis.stage_one import StageOne

MIN_COMPARISONS = 4


@dataclass(frozen=True, eq=False)
class Records:
    """All of a mixed model but its genetic terms. Each array has a value per record."""

    y: np.ndarray
    clone: np.ndarray
    institute: pd.Categorical
    fixed: np.ndarray
    environments: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The levels of each random term that is not genetic."""
    known: np.ndarray | None = None
    """For means, their error variances. What is left to estimate of their residual is the clone × trial interaction."""
    plot_error: np.ndarray | None = None
    """For means, the error variance of a plot in their trial."""

    def model(self, genetic: Sequence[Term]) -> Model:
        terms = [*genetic, *(Term(name, levels) for name, levels in self.environments.items())]
        residual = Residual("residual" if self.known is None else "interaction")
        return Model(self.y, renumbered(self.fixed), terms, self.known, residual=residual)

    @cached_property
    def unrelated_fit(self) -> Fit:
        """With I in place of G. Without replication its term `genetic` is left out."""
        return reml(self.model([Term("genetic", self.clone)]))

    def all_variances(self, estimated: Mapping[str, float]) -> dict[str, float]:
        """With the plots' residual, which for means was estimated in stage one."""
        return dict(estimated) if self.plot_error is None else {**estimated, "residual": float(self.plot_error.mean())}

    def heritability(self, estimated: Mapping[str, float], term: str = "genetic") -> float | None:
        """A term's share of the variance between plots."""
        return estimated[term] / sum(self.all_variances(estimated).values()) if term in estimated else None

    def of_clones(self, clones: np.ndarray) -> "Records":
        kept = np.isin(self.clone, clones)
        if not kept.any():
            raise NotEnoughDataError("No record is left.")
        return Records(
            self.y[kept],
            self.clone[kept],
            self.institute[kept],
            self.fixed[kept],
            {name: levels[kept] for name, levels in self.environments.items()},
            None if self.known is None else self.known[kept],
            None if self.plot_error is None else self.plot_error[kept],
        )


def plot_values(training: TrainingSet, plots: pd.DataFrame) -> Records:
    """The plots of genotyped clones, with an intercept per institute and a random environment."""
    plots = plots[plots["clone_index"] >= 0]
    if not (plots.groupby("institute")["value"].nunique() > 1).any():
        raise NotEnoughDataError("Every plot of an institute has the same value.")
    return records_of_plots(plots, plots["clone_index"].to_numpy(), training.environment)


def records_of_plots(plots: pd.DataFrame, clone: np.ndarray, environment: Sequence[str]) -> Records:
    institute = pd.Categorical(plots["institute"])
    environments = {}
    if environment:
        parts = ["institute", "season", *environment]
        if "trial" in environment and "location" in plots:
            parts.append("location")  # One trial name at two locations is two fields, as it is in the trial analysis.
        environments["environment"] = plots.groupby(list(dict.fromkeys(parts)), dropna=False).ngroup().to_numpy()
    return Records(plots["value"].to_numpy(float), clone, institute, institute.codes.astype(int), environments)


def adjusted_means(training: TrainingSet, plots: pd.DataFrame) -> Records:
    """The genotyped clones' means in each trial, with the trial fixed.

    Stage one is done on exactly these plots, so a clone that validation holds out cannot leak through it.
    """
    stage = StageOne(plots, training.stage_one)
    means = stage.means("clone_index").dropna(subset="variance")
    if means.empty:
        raise NotEnoughDataError("No trial has replicated clones, so there is no error variance to weight by.")
    means = means[means["clone_index"] >= 0]
    if len(means) - means["number"].nunique() < MIN_COMPARISONS:
        raise NotEnoughDataError("Too few genotyped clones share a trial to be compared within it.")
    trial = means["number"].to_numpy()
    return Records(
        means["mean"].to_numpy(),
        means["clone_index"].to_numpy(),
        pd.Categorical(stage.trials["institute"])[trial],
        trial,
        known=means["variance"].to_numpy(),
        plot_error=stage.var_error[trial],
    )
