"""What every kind of model provides, so that scoring and validation serve them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd
from scipy.special import chdtrc

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.kinship import Kinship, Predictors
from breedhouse.prediction.posterior import Posterior

MODEL = ["trait", "model", "training"]
"""The columns that name one fitted model."""


@dataclass(frozen=True)
class Description:
    summary: Mapping[str, float | int | bool | None]
    """The columns of `models`."""
    tests: pd.DataFrame
    intercepts: pd.Series
    """By institute."""

    @property
    def doubt(self) -> str | None:
        """Why the model ranks no clones, if it does not."""
        if not self.summary["converged"]:
            return "REML found no maximum, so the clones are not ranked. Check for copied or constant values."
        if not self.summary["var_genetic"]:
            return "The genetic variance is estimated at 0, so every GEBV is 0 and the clones are not ranked."
        return None


@dataclass(frozen=True)
class Fit:
    posterior: Posterior
    converged: bool
    describe: Callable[[], Description]
    """Fits the reduced models too, which a validation fold can do without."""
    on_fewer_clones: "Fitter"
    """Fits the plots of only some of these clones, without estimating the variances again."""


Fitter = Callable[[Kinship, pd.DataFrame], Fit]
"""From one trait's observations, with each clone's position in the panel (−1 if none) as `clone_index`."""


@dataclass(frozen=True)
class Recipe:
    """Both parts raise `NotEnoughDataError` where they cannot work, and can be sent to another machine."""

    code: Callable[[Genotypes], Predictors]
    """From imputed common markers, perhaps only some of them, to the model's predictors."""
    fit: Fitter


def likelihood_ratio_tests(deviance: float, without: Mapping[str, float]) -> pd.DataFrame:
    """`without` has the deviance of the model less each term. The null is on the boundary, so p is halved."""
    tests = pd.DataFrame({"term": list(without), "lrt": [max(0.0, other - deviance) for other in without.values()]})
    p = chdtrc(1, tests["lrt"].to_numpy(float))
    return tests.assign(p_value=p / 2, p_value_published=p)
