"""How the errors of several clones' values go together, as those of sibs and of neighbours in a trial do.

No clones × clones matrix is formed, so the work grows only in proportion to the clones.
"""

import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from breedhouse.mixed.factored.sampling import ErrorSampler, normal_draws
from breedhouse.models.merit.data import numbered_means, trait_data
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.parameters import Parameters
from breedhouse.models.merit.terms import ADDITIVE_TERMS, terms_of
from breedhouse.prediction.records import trial_means_of
from breedhouse.prediction.training import TrainingSet

N_DRAWS = 2000
STEPS_PER_SD = 4096
"""A stored draw is a whole number of such steps, in two bytes. It reaches 8 standard deviations."""


class JointErrors(NamedTuple):
    """The prediction errors of some clones' values. Each array has a row per clone."""

    variances: np.ndarray
    with_checks: np.ndarray
    """The covariance with the error of the checks' mean."""
    draws: np.ndarray
    """Seeded draws from the errors' joint distribution, in single precision."""

    def times(self, factor: float) -> "JointErrors":
        return JointErrors(self.variances * factor**2, self.with_checks * factor**2, self.draws * np.float32(factor))

    def packed(self) -> np.ndarray:
        """The draws as bytes."""
        steps = np.rint(self.draws / _step(self.variances))
        return steps.clip(-32767, 32767, out=steps).astype("<i2", order="C").view(np.uint8)

    @classmethod
    def unpacked(cls, variances: np.ndarray, with_checks: np.ndarray, packed: np.ndarray) -> "JointErrors":
        return cls(variances, with_checks, packed.view("<i2") * _step(variances))


def _step(variances: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(variances) / STEPS_PER_SD, 1e-37).astype(np.float32)[:, None]


class ErrorCorrelations:
    """Of one training set, from its stored variances and trial weights."""

    def __init__(self, training: TrainingSet) -> None:
        self._trials, self._means = numbered_means(trial_means_of(training))
        self._terms = terms_of(training, self._means)

    def of_trait(self, trait: str, variances: pd.Series, weights: pd.DataFrame) -> "TraitErrors":
        """`variances` and `weights` are the trait's rows of `variance_components`, by term, and of `trial_weights`.

        The correlations are those of the model of one trait, with the large loci as a part of the additive term.
        """
        terms, clones = self._terms, self._terms.population.clones
        square = variances.filter(ADDITIVE_TERMS).sum()
        if not square > 0:
            return TraitErrors(trait, clones, None)
        trials = self._trials.merge(weights, how="left")
        data = trait_data(self._means[self._means["trait"] == trait], self._trials, clones, has_true_extremes=False)
        data = data.where(trials["scale"].notna().to_numpy()[data.records.level])
        sizes = (variances.filter([*terms.quick.terms, *data.INTERACTIONS]) / square).to_dict() | {"additive": 1.0}
        loading, interaction = trials["scale"].to_numpy(float), trials["var_interaction"].to_numpy(float) / square
        parameters = Parameters(np.sqrt(square), sizes, loading, interaction, np.zeros(len(data.trial)))
        equations = TraitModel(data, parameters, parameters, is_split=True).equations(terms)
        return TraitErrors(trait, clones, ErrorSampler(equations, parameters.of(equations.structure.terms)))


class TraitErrors(NamedTuple):
    trait: str
    clones: pd.Index
    sampler: ErrorSampler | None
    """None where the clones share no genetic variance, so that their errors are independent."""

    def among(self, pev: pd.Series, shares: np.ndarray, n_draws: int = N_DRAWS) -> JointErrors:
        """Of the clones of `pev`, scaled to those variances. `shares` has each clone's share in the checks' mean."""
        seed = zlib.crc32(self.trait.encode())
        at, variances = self.clones.get_indexer(pev.index), pev.to_numpy(float)
        if self.sampler is None or (at < 0).any():
            draws = normal_draws(np.random.default_rng(seed), np.sqrt(variances), n_draws)
            return JointErrors(variances, variances * shares, draws)
        own = self.sampler.variances(at)
        scale = np.sqrt(np.divide(variances, own, out=np.zeros(len(at)), where=own > 0))
        with_checks, draws = self.sampler.sample(at, scale * shares, seed, n_draws)
        draws *= scale[:, None].astype(np.float32)
        return JointErrors(variances, scale * with_checks, draws)
