"""The mixed model of plots, y = Xb + Zg + Wu + e, by whichever of two exact routes is shorter."""

from typing import Protocol

import numpy as np

from breedhouse.prediction.few_levels import FewLevels
from breedhouse.prediction.kinship import Kinship
from breedhouse.prediction.many_levels import ManyLevels, Tallies
from breedhouse.prediction.records import Records, Sums
from breedhouse.prediction.reml import Estimate

LEVELS_PER_CLONE = 2 / 3
"""Where the two routes take about as long."""


class MixedModel(Protocol):
    def estimate(self, *, genetic: bool = True, environment: bool = True) -> Estimate:
        """The REML estimate, with a variance held at 0 where its flag is off."""

    def with_clone_term(self, ratio: float) -> "MixedModel":
        """With one more term: an independent effect per clone, of variance `ratio`·σ²e."""

    def sums_at(self, estimate: Estimate) -> Sums:
        """What a `Posterior` needs."""

    def nuisance(self, estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
        """The environment effects and the fixed effects."""


def mixed_model(records: Records, kinship: Kinship | None) -> MixedModel:
    """Without a `kinship` the clones are unrelated: I takes the place of G."""
    if records.n_levels > LEVELS_PER_CLONE * len(records.clones):
        return ManyLevels(Tallies(records), kinship)
    return FewLevels(Sums.of(records), kinship)
