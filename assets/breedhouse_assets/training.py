"""Reads what a predictor is trained on, and the variances of its stored fits."""

from collections.abc import Mapping

import pandas as pd

from breedhouse.models import predictor
from breedhouse.prediction.options import MODEL_NAMES, ModelOptions
from breedhouse.prediction.protocol import Predictor, Variances
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse_assets.panels import IMPUTED_TABLES, imputed_panel
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_resources.site import JOINT
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.ld_blocks import LD_BLOCK_MARKERS
from breedhouse_warehouse.tables.prediction import VARIANCE_COMPONENTS
from breedhouse_warehouse.tables.trials import OBSERVATIONS

PLOT_COLUMNS = (*TRIAL, *FACTORS, "trait", "value", "label", "file", "line")
TRAINING_TABLES = (OBSERVATIONS, *IMPUTED_TABLES, LD_BLOCK_MARKERS)


def chosen_predictors(work: Work) -> dict[str, Predictor]:
    return _predictors(work.options(ModelOptions, "kinds"))


def unused_by_predictors(settings: Settings) -> list[Table]:
    return [] if _any_uses_ld_blocks(_predictors(settings.options(ModelOptions))) else [LD_BLOCK_MARKERS]


def read_training_set(work: Work, predictors: Mapping[str, Predictor]) -> tuple[TrainingSet, dict[str, str]]:
    """The training set `work.key`, and the reason for each trait that cannot be modelled on it."""
    options = work.options(ModelOptions, "min_clones", "environment")
    panel = imputed_panel(work, work.key, common=True)
    observations = work.read(OBSERVATIONS, *PLOT_COLUMNS, **({} if work.key == JOINT else {"institute": work.key}))
    plots, unusable = trait_plots(observations, panel, options.min_clones, pooled=work.key == JOINT)
    stage_one = work.options(TrialAnalysisOptions, "outlier_limit", "min_residual_df")
    ld_blocks: pd.DataFrame | None = None
    if _any_uses_ld_blocks(predictors):
        ld_blocks = work.read(LD_BLOCK_MARKERS, "block", "marker", panel=work.key)
    return TrainingSet(panel, plots, options.environment, stage_one, ld_blocks), unusable


def stored_variances(work: Work, model: str) -> dict[str, Variances]:
    """By trait."""
    rows = work.read(VARIANCE_COMPONENTS, "trait", "term", "variance", model=model, training=work.key)
    return {trait: own.set_index("term")["variance"].to_dict() for trait, own in rows.groupby("trait")}


def _predictors(options: ModelOptions) -> dict[str, Predictor]:
    return {name: predictor(name) for name in MODEL_NAMES if options.kinds is None or name in options.kinds}


def _any_uses_ld_blocks(predictors: Mapping[str, Predictor]) -> bool:
    return any(one.uses_ld_blocks for one in predictors.values())
