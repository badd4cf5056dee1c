"""Merit's model of one trait.

    adjusted mean = trial + b·F + a + d + r + clone × trial + e

`a` is additive, from markers and pedigree together, with a term of its own for large loci. `d` is dominance, `b·F` is
inbreeding depression, and `r` is the rest of a clone. The breeding value is `a`, and the clone value `a + d + b·F + r`.
Correlated traits then join the equations, and two more predictors adjust the clone values.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.merit.combination import KernelVariances, estimate_kernel_variances
from breedhouse.models.merit.covariances import ONE_TRAIT, Correlations
from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.loci import LargeLoci, find_loci
from breedhouse.models.merit.variances import Variances, estimate, estimate_again, estimate_sum, kernels_of
from breedhouse.prediction.records import Records
from breedhouse.relationships.kernels import CovarianceKernel
from breedhouse.relationships.population import Population

LEAST_POLYGENIC = 0.3
"""Where large loci take their variance from the additive term without REML, they leave it this share."""

Estimator = Callable[[Records, Population, Variances, Mapping[str, CovarianceKernel]], Variances]


@dataclass(frozen=True)
class SecondaryTraits:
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
    loci: LargeLoci | None = None
    kernel_variances: KernelVariances | None = None
    """None if the mixed model stands alone."""
    trial_effects: np.ndarray | None = None
    """Per record, from a fit on all of them."""

    def equations(self, population: Population, secondary: SecondaryTraits | None = None) -> Equations:
        secondary = secondary or SecondaryTraits()
        traits = [(self.records, self.variances), *secondary.traits.values()]
        return Equations(population, kernels_of(population, self.loci), traits, secondary.correlations)

    def fitted_again(self, population: Population, records: Records, *, refits: bool) -> tuple["TraitModel", Equations]:
        """On other records or markers. Of the variances only their sum is estimated again, if anything."""
        polygenic = self.polygenic
        if refits:
            polygenic = estimate_sum(records, population, polygenic, kernels_of(population))
        model = TraitModel(records, polygenic, polygenic, kernel_variances=self.kernel_variances)
        return _with_loci(model, population, estimate_sum if refits else None)


def fit_trait(population: Population, records: Records) -> tuple[TraitModel, Equations]:
    polygenic = estimate(records, population)
    model, equations = _with_loci(TraitModel(records, polygenic, polygenic), population, estimate_again)
    means = equations.means
    model = replace(model, trial_effects=records.y - means.centred + equations.trial_effects[means.trial])
    with suppress(NotEnoughDataError):
        model = replace(model, kernel_variances=estimate_kernel_variances(equations))
    return model, equations


def _with_loci(model: TraitModel, population: Population, estimator: Estimator | None) -> tuple[TraitModel, Equations]:
    equations = model.equations(population)
    if not (loci := find_loci(equations)):
        return model, equations
    del equations
    additive = model.polygenic.genetic["additive"]
    shares = {"large_loci": loci.variance, "additive": max(additive - loci.variance, LEAST_POLYGENIC * additive)}
    variances = replace(model.polygenic, genetic={**model.polygenic.genetic, **shares})
    if estimator:
        with suppress(NotEnoughDataError):
            variances = estimator(model.records, population, variances, kernels_of(population, loci))
    model = replace(model, variances=variances, loci=loci)
    return model, model.equations(population)
