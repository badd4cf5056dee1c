"""Merit's model of one trait.

    adjusted mean = trial + b·F + a + d + r + clone × trial + e

`a` is additive, from markers and pedigree together, with a term of its own for large loci. `d` is dominance, `b·F` is
inbreeding depression, and `r` is the rest of a clone. The breeding value is `a`, and the clone value `a + d + b·F + r`.
Correlated traits then join the equations, and two more predictors adjust the clone values.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.merit.combination import Combination, combine
from breedhouse.merit.correlations import TraitSummary
from breedhouse.merit.equations import ONE_TRAIT, Correlations, Equations, Prediction
from breedhouse.merit.loci import LargeLoci, find_loci
from breedhouse.merit.population import Population
from breedhouse.merit.records import Records
from breedhouse.merit.variances import Variances, estimate, estimate_again, estimate_sum, kernels_of

LEAST_POLYGENIC = 0.3
"""Where large loci take their variance from the additive term without REML, they leave it this share."""


@dataclass(frozen=True)
class Helpers:
    """Other traits, whose records inform this one."""

    traits: Mapping[str, tuple[Records, Variances]] = field(default_factory=dict)
    correlations: Correlations = ONE_TRAIT


@dataclass(frozen=True)
class TraitModel:
    """Everything that is estimated of one trait before any clone is scored. It is small."""

    records: Records
    polygenic: Variances
    """Before large loci were looked for. Folds start from these, and look for the loci again."""
    variances: Variances
    loci: LargeLoci | None

    def equations(self, population: Population, helpers: Helpers | None = None) -> Equations:
        helpers = helpers or Helpers()
        traits = [(self.records, self.variances), *helpers.traits.values()]
        return Equations(population, kernels_of(population, self.loci), traits, helpers.correlations)


def fit_trait(
    population: Population, records: Records, held: Variances | None = None, refit: Literal["sum", "nothing"] = "sum"
) -> tuple[TraitModel, Equations]:
    """With the `held` variances of an earlier fit, only their sum is estimated again, or nothing."""
    if held is None:
        polygenic = estimate(records, population)
    else:
        polygenic = estimate_sum(records, population, held, kernels_of(population)) if refit == "sum" else held
    model = TraitModel(records, polygenic, polygenic, None)
    equations = model.equations(population)
    if not (loci := find_loci(equations)):
        return model, equations
    del equations
    additive = polygenic.genetic["additive"]
    shares = {"large_loci": loci.variance, "additive": max(additive - loci.variance, LEAST_POLYGENIC * additive)}
    variances = replace(polygenic, genetic={**polygenic.genetic, **shares})
    with suppress(NotEnoughDataError):
        if held is None:
            variances = estimate_again(records, population, variances, kernels_of(population, loci))
        elif refit == "sum":
            variances = estimate_sum(records, population, variances, kernels_of(population, loci))
    model = TraitModel(records, polygenic, variances, loci)
    return model, model.equations(population)


def summary_of(equations: Equations) -> TraitSummary:
    return TraitSummary(equations.variances, equations.means, equations.adjusted_means, equations.trial_effects)


class Scores:
    """The values of the `wanted` clones, from a trait's model and its `single` equations."""

    def __init__(
        self,
        model: TraitModel,
        single: Equations,
        helpers: Helpers,
        wanted: np.ndarray,
        has_duplicate: np.ndarray,
        kernel_variances: tuple[float, float] | None = None,
    ) -> None:
        self._model = model
        self._wanted = wanted
        self.combination: Combination | None = None
        with suppress(NotEnoughDataError, np.linalg.LinAlgError):
            self.combination = combine(single, wanted, has_duplicate, kernel_variances)
        self.equations = model.equations(single.population, helpers) if helpers.traits else single

    @cached_property
    def breeding(self) -> Prediction:
        return self.equations.predict(self._wanted, is_breeding=True)

    @cached_property
    def clone(self) -> Prediction:
        """A change in what the relatives say counts by the share of their PEV that the clone's own records leave."""
        found = self.equations.predict(self._wanted, is_breeding=False)
        if self.combination is None:
            return found
        from_others = self.combination.pev[self._wanted]
        share = np.divide(found.pev, from_others, out=np.ones(len(from_others)), where=from_others > found.pev)
        return found._replace(value=found.value + share * self.combination.changes[self._wanted])

    def table(self) -> pd.DataFrame:
        """A row per wanted clone. One of which no record says anything has a reliability of 0."""
        population = self.equations.population
        is_informed = self.equations.has_records | (population.is_related & (len(self.equations.related) > 0))
        columns = {"clone": population.clones[self._wanted]}
        for kind, found in (("breeding", self.breeding), ("clone", self.clone)):
            lost = np.divide(found.pev, found.prior, out=np.ones(len(found.pev)), where=found.prior > 0)
            reliability = np.clip(1 - lost, 0, 1) * is_informed[self._wanted]
            is_unknown = self._model.variances.is_assumed & is_informed[self._wanted]
            columns |= {
                f"{kind}_value": found.value,
                f"{kind}_pev": np.where(is_unknown, np.nan, found.pev),
                f"{kind}_reliability": np.where(is_unknown, np.nan, reliability),
            }
        return pd.DataFrame(columns).assign(is_informed=is_informed[self._wanted])
