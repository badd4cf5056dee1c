"""What is estimated of one trait, where the search starts, and what is expected before any data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from breedhouse.models.merit.data import TraitData
from breedhouse.models.merit.terms import WITHIN_GROUPS

PRIORS = {
    "dominance": (0.3, 1.2),
    "epistasis": (0.3, 1.2),
    "rest": (0.3, 1.2),
    "large_loci": (0.3, 3.0),
    "locus_dominance": (0.1, 3.0),
    "segregation": (0.3, 2.0),
    "inbreeding": (16.0, 0.7),
    "dna_gap": (1.0, 1.0),
    "institute": (1.0, 1.0),
    "cohort_trend": (0.15, 1.0),
    "cohort_step": (0.05, 1.5),
    "cohort": (0.1, 1.5),
    "clone_location": (0.15, 1.5),
    "clone_season": (0.15, 1.5),
}
"""Each variance over the additive one is log-normal, with this median and this SD of its logarithm. With few
clones this keeps a term from being estimated at 0 (Chung et al. 2013, Psychometrika 78:685). Many outweigh it."""
LEAST_SPREAD = 0.3
"""Of the usual. A trial that spreads less, such as one without any disease, is not scaled up further."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """In units of `unit`, which is the SD of the means in the usual trial."""

    unit: float
    variances: Mapping[str, float]
    """Of each genetic term, and of each interaction with a location or a season."""
    loading: np.ndarray
    """λ, per trial of the training set."""
    interaction: np.ndarray
    """ψ, per trial of the training set. Where a trial's error is not known, it includes that."""
    outlying: np.ndarray
    """Per record, the further variance of one that lies far from what all others predict."""
    standard_errors: Mapping[str, float] = field(default_factory=dict)
    has_interaction: bool = True
    has_variance: bool = True
    """False if REML puts the genetic variance at 0."""

    @property
    def genetic_variance(self) -> float:
        return sum(self.variances.get(term, 0) for term in WITHIN_GROUPS)

    def of(self, terms: Collection[str]) -> dict[str, float]:
        return {term: size for term, size in self.variances.items() if term in terms}

    def scaled_records(self, data: TraitData) -> np.ndarray:
        """Each record's difference from its trial's mean, on the scale of the clones' values."""
        return (data.records.y - data.spreads.centre[data.trial]) / (self.unit * self.loading[data.records.level])

    def noise(self, data: TraitData) -> np.ndarray:
        """Per record, on that scale."""
        level = data.records.level
        return (data.known / self.unit**2 + self.interaction[level]) / self.loading[level] ** 2 + self.outlying

    def for_records(self, is_kept: np.ndarray) -> "Parameters":
        return replace(self, outlying=self.outlying[is_kept])


@dataclass(frozen=True, eq=False)
class TrialSizes:
    """What each trial's spread suggests of its loading and its interaction, as logarithms."""

    unit: float
    of_unit: np.ndarray
    """0, but for a trial in another unit."""
    of_stratum: np.ndarray
    """The usual spread of its kind of trial."""
    own: np.ndarray
    """Its own departure from that, shrunk by the sampling error of an SD."""
    level: np.ndarray
    """Its mean over that of its kind of trial; 0 where the trait's zero is no natural origin."""

    @classmethod
    def of(cls, data: TraitData) -> "TrialSizes":
        spreads, stratum = data.spreads, data.stratum
        logs = np.log(spreads.sd / spreads.unit)
        sampling = 0.5 / np.maximum(data.counts - 1, 1)
        usual = float(np.average(logs, weights=1 / (sampling + 0.05)))
        logs = np.maximum(logs - usual, np.log(LEAST_SPREAD))
        weights = 1 / (sampling + 0.05)
        of_stratum = (np.bincount(stratum, weights * logs) / np.bincount(stratum, weights))[stratum]
        between = max(float(np.average((logs - of_stratum) ** 2 - sampling, weights=weights**2)), 0.0)
        own = (logs - of_stratum) * between / (between + sampling)
        level = np.zeros(len(own))
        if (spreads.centre > 0).all() and np.median(spreads.centre / spreads.sd) > 1:
            level = np.log(spreads.centre / spreads.unit)
            level = (level - (np.bincount(stratum, weights * level) / np.bincount(stratum, weights))[stratum]).clip(
                -1, 1
            )
        return cls(float(np.exp(usual)), np.log(spreads.unit), of_stratum, own, level)
