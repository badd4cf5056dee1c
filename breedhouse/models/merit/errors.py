"""How the errors of several clones' values go together, as those of sibs and of neighbours in a trial do."""

import numpy as np
import pandas as pd

from breedhouse.mixed.factored.errors import Errors
from breedhouse.models.merit.data import numbered_means, trait_data
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.parameters import Parameters
from breedhouse.models.merit.terms import ADDITIVE_TERMS, terms_of
from breedhouse.prediction.records import trial_means_of
from breedhouse.prediction.training import TrainingSet


class ErrorCorrelations:
    """Of one training set, from its stored variances and trial weights."""

    def __init__(self, training: TrainingSet) -> None:
        self._trials, self._means = numbered_means(trial_means_of(training))
        self._terms = terms_of(training, self._means)

    def covariance(self, trait: str, pev: pd.Series, variances: pd.Series, weights: pd.DataFrame) -> np.ndarray:
        """Between the clone values of the clones of `pev`, which is its diagonal.

        `variances` and `weights` are the trait's rows of `variance_components`, by term, and of `trial_weights`. The
        correlations are those of the model of one trait, with the large loci as a part of the additive term.
        """
        terms, clones = self._terms, self._terms.population.clones
        square = variances.filter(ADDITIVE_TERMS).sum()
        at = clones.get_indexer(pev.index)
        correlations = np.eye(len(pev))
        if square > 0 and (at >= 0).all():
            trials = self._trials.merge(weights, how="left")
            data = trait_data(self._means[self._means["trait"] == trait], self._trials, clones, has_true_extremes=False)
            data = data.where(trials["scale"].notna().to_numpy()[data.records.level])
            sizes = (variances.filter([*terms.quick.terms, *data.INTERACTIONS]) / square).to_dict() | {"additive": 1.0}
            loading, interaction = trials["scale"].to_numpy(float), trials["var_interaction"].to_numpy(float) / square
            parameters = Parameters(np.sqrt(square), sizes, loading, interaction, np.zeros(len(data.trial)))
            equations = TraitModel(data, parameters, parameters, is_split=True).equations(terms)
            covariance = Errors(equations, parameters.of(equations.structure.terms)).covariance(at)
            sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
            correlations = np.clip(covariance / np.outer(sd, sd), -1, 1)
            np.fill_diagonal(correlations, 1)
        sd = np.sqrt(pev.to_numpy(float))
        return np.outer(sd, sd) * correlations
