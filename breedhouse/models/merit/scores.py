"""One trait's values: the mixed model's with its secondary traits, adjusted by the other predictors."""

from contextlib import suppress

import numpy as np
import pandas as pd

from breedhouse.models.merit.combination import Combination, combine
from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.model import SecondaryTraits, TraitModel
from breedhouse.models.merit.targets import Prediction, Target


class Scores:
    """The values of the `wanted` clones, from a trait's model and its `single` equations."""

    def __init__(
        self,
        model: TraitModel,
        single: Equations,
        secondary: SecondaryTraits,
        wanted: np.ndarray,
        has_duplicate: np.ndarray,
    ) -> None:
        self._model = model
        self._wanted = wanted
        self.single = single
        self.equations = model.equations(single.population, secondary) if secondary.traits else single
        self.combination: Combination | None = None
        if model.kernel_variances:
            with suppress(np.linalg.LinAlgError):
                has_records = self.equations.has_records
                self.combination = combine(single, model.kernel_variances, wanted, has_records, has_duplicate)

    def clone_values(self) -> np.ndarray:
        """As in the `table`, without the cost of the PEVs that they do not need."""
        target = Target(self.equations, is_breeding=False)
        values = target.values(self._wanted)
        if self.combination:
            values += self.combination.changes[self._wanted]
        if (has_records := self.equations.has_records[self._wanted]).any():
            values[has_records] = self._combined(target, self._wanted[has_records]).value
        return values

    def table(self) -> pd.DataFrame:
        """A row per wanted clone. One of which no record says anything has a reliability of 0."""
        population = self.equations.population
        is_informed = self.equations.has_records | (population.is_related & (len(self.equations.related) > 0))
        predictions = {
            "breeding": Target(self.equations, is_breeding=True).predict(self._wanted),
            "clone": self._combined(Target(self.equations, is_breeding=False), self._wanted),
        }
        columns = {"clone": population.clones[self._wanted]}
        for kind, found in predictions.items():
            lost = np.divide(found.pev, found.prior, out=np.ones(len(found.pev)), where=found.prior > 0)
            reliability = np.clip(1 - lost, 0, 1) * is_informed[self._wanted]
            is_unknown = self._model.variances.is_assumed & is_informed[self._wanted]
            columns |= {
                f"{kind}_value": found.value,
                f"{kind}_pev": np.where(is_unknown, np.nan, found.pev),
                f"{kind}_reliability": np.where(is_unknown, np.nan, reliability),
            }
        return pd.DataFrame(columns).assign(is_informed=is_informed[self._wanted])

    def _combined(self, target: Target, clones: np.ndarray) -> Prediction:
        """A change in what the relatives say counts by the share of their PEV that the clone's own records leave."""
        found = target.predict(clones)
        if self.combination is None:
            return found
        from_others = self.combination.pev[clones]
        share = np.divide(found.pev, from_others, out=np.ones(len(clones)), where=from_others > found.pev)
        return found._replace(value=found.value + share * self.combination.changes[clones])
