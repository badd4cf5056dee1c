"""Reads the values that selection goes by. Unless the settings name another model, it reads only those of `merit`."""

from collections.abc import Collection

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.index import merit_fits, sources_of_trainings
from breedhouse.selection.options import SelectionOptions
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.merit import MERIT, MERIT_VARIANCES
from breedhouse_warehouse.tables.prediction import GEBV, MARKER_EFFECTS, MODELS
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.views.models import MODEL_VALUES

VALUE_TABLES = (MODEL_VALUES, MERIT_VARIANCES, MODELS)
SCORES = (
    *("trait", "clone", "institute", "breeding_value", "breeding_reliability"),
    *("clone_value", "predicted", "caution", "fails_validation", "parent_rank"),
)


def unused_models(settings: Settings) -> Collection[Table]:
    """The decisions need not wait for a model that they do not use."""
    return (GEBV, MODELS, MARKER_EFFECTS) if settings.options(SelectionOptions).model == MERIT_MODEL else ()


def read_fits(work: Work) -> pd.DataFrame:
    """A row for each trait, training set and model that selection may use."""
    fits = merit_fits(work.read(MERIT_VARIANCES, "trait", "training", "term", "variance"))
    if _model(work) == MERIT_MODEL:
        return fits
    return pd.concat([work.read(MODELS, *fits.columns), fits], ignore_index=True)


def sources_by_training(work: Work) -> dict[str, pd.DataFrame]:
    return sources_of_trainings(read_fits(work), _model(work))


def scored_clones(work: Work) -> set[str]:
    return set(work.distinct(MERIT if _model(work) == MERIT_MODEL else MODEL_VALUES, "clone")["clone"])


def read_scores(work: Work, sources: pd.DataFrame) -> pd.DataFrame:
    """A row per trait of `sources` and clone."""
    frames = []
    for (model, training), own in sources.groupby(["model", "model_training"]):
        traits = own.index.tolist()
        if model == PLOT_MEAN:
            plots = work.read(OBSERVATIONS, "trait", "clone", "value", trait=traits)
            frames.append(plots.groupby(["trait", "clone"], as_index=False).agg(predicted=("value", "mean")))
        elif model == MERIT_MODEL:
            frames.append(work.read(MERIT, *SCORES, trait=traits, training=training))
        else:
            frames.append(work.read(MODEL_VALUES, *SCORES, trait=traits, model=model, training=training))
    return pd.concat(frames, ignore_index=True).reindex(columns=list(SCORES))


def _model(work: Work) -> str:
    return work.options(SelectionOptions, "model").model
