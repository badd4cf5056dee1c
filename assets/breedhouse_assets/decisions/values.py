"""Reads the values that selection goes by."""

import pandas as pd

from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.index import sources_of_trainings
from breedhouse.selection.options import SelectionOptions
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.views.models import MODEL_FITS, MODEL_VALUES

VALUE_TABLES = (MODEL_VALUES, MODEL_FITS)
SCORES = (
    *("trait", "clone", "institute", "breeding_value", "breeding_reliability"),
    *("clone_value", "predicted", "caution", "fails_validation", "parent_rank"),
)


def sources_by_training(work: Work) -> dict[str, pd.DataFrame]:
    return sources_of_trainings(work.read(MODEL_FITS), work.options(SelectionOptions, "model").model)


def read_scores(work: Work, sources: pd.DataFrame) -> pd.DataFrame:
    """A row per trait of `sources` and clone."""
    frames = []
    for (model, training), own in sources.groupby(["model", "model_training"]):
        traits = own.index.tolist()
        if model == PLOT_MEAN:
            plots = work.read(OBSERVATIONS, "trait", "clone", "value", trait=traits)
            frames.append(plots.groupby(["trait", "clone"], as_index=False).agg(predicted=("value", "mean")))
        else:
            frames.append(work.read(MODEL_VALUES, *SCORES, trait=traits, model=model, training=training))
    return pd.concat(frames, ignore_index=True).reindex(columns=list(SCORES))
