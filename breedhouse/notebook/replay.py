"""The replay of past seasons, from what `merit` returned."""

import warnings
from collections.abc import Collection, Mapping

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.gblup import PREDICTOR as GBLUP
from breedhouse.models.merit import PREDICTOR as MERIT
from breedhouse.models.merit.public import Merit
from breedhouse.prediction.options import MERIT_MODEL, ModelOptions
from breedhouse.prediction.protocol import Fitted
from breedhouse.prediction.records import trial_means_of
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.prediction.validation import replay as seasons
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.trials.options import SIGNS

LEAST_TESTED = ValidationOptions().min_test_clones
LEAST_CLONES = ModelOptions().min_clones


def replay(merit: Merit) -> pd.DataFrame:
    """Predict each season from the seasons before it, by `merit`, by `gblup` and by the clones' own earlier means.

    Gives the rows of the table `replay`. The plots that `merit` was given need a column `season`.
    """
    training = merit.training
    values = pd.concat([_by_merit(training), *_by_gblup(training)])
    if values.empty:
        raise NotEnoughDataError(
            f"No season can be replayed. That needs a column `season`, and in a later season {LEAST_TESTED} clones "
            "that have genotypes, relatives or earlier plots."
        )
    means, rows = trial_means_of(training), []
    for trait, own in values.groupby("trait"):
        sign = SIGNS[merit.directions.get(str(trait), "higher")]
        rows.append(seasons.replay(means[means["trait"] == trait], own, sign, LEAST_TESTED).assign(trait=trait))
    found = pd.concat(rows, ignore_index=True)
    return found[["trait", *found.columns.drop("trait")]]


def _by_merit(training: TrainingSet) -> pd.DataFrame:
    fitted = MERIT.fit(training)
    related = fitted.population.clones[fitted.population.is_related]
    return _replayed(fitted, training.plots, related).assign(method=MERIT_MODEL)


def _by_gblup(training: TrainingSet) -> list[pd.DataFrame]:
    observations = pd.concat(plots.assign(trait=trait) for trait, plots in training.plots.items())
    usable, _ = trait_plots(observations, training.panel, LEAST_CLONES)
    return [_replayed(GBLUP.fit(TrainingSet(training.panel, usable)), usable).assign(method="gblup")] if usable else []


def _replayed(
    fitted: Fitted, plots: Mapping[str, pd.DataFrame], related: Collection[str] | None = None
) -> pd.DataFrame:
    splits = {
        trait: Split(plots[trait], seasons.replay_folds(plots[trait], LEAST_TESTED, related)) for trait in fitted.traits
    }
    predictions, failures = cross_validate(fitted, splits)
    for trait, reason in failures:
        warnings.warn(f"{trait}: {reason}", stacklevel=4)
    return seasons.replayed_values(predictions)
