"""Reads what a predictor is trained on, the variances of its stored fits, and the folds that all models share."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models import predictor
from breedhouse.prediction.genomic import GenomicModel
from breedhouse.prediction.options import MODEL_NAMES, ModelOptions
from breedhouse.prediction.protocol import Predictor, Variances
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.validation.folds import Fold, Splitter
from breedhouse.validation.options import Scheme, ValidationOptions
from breedhouse.validation.phenotypes import plot_heritability
from breedhouse.wording import JOINT
from breedhouse_assets.framework.partitions import TRAINING_SETS, Partitions
from breedhouse_assets.panels import IMPUTED_TABLES, imputed_panel, institute_panels
from breedhouse_assets.stage_one import plots_for_stage_one
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.diversity import CLUSTERS, DUPLICATES
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES, PANELS
from breedhouse_warehouse.tables.ld_blocks import LD_BLOCK_MARKERS
from breedhouse_warehouse.tables.prediction import GEBV_VARIANCES
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.tables.validation import GEBV_HELD_OUT

PLOT_COLUMNS = (*TRIAL, *FACTORS, "trait", "value", "label", "file", "line")
STAGE_ONE_TABLES = (TRIAL_ANALYSIS, TRIAL_MEANS)
TRAINING_TABLES = (OBSERVATIONS, *IMPUTED_TABLES, LD_BLOCK_MARKERS, *STAGE_ONE_TABLES)
FOLD_TABLES = (DUPLICATES, CLUSTERS)


def _any_training_sets(work: Work) -> list[tuple[str, ...]]:
    institutes = set(work.distinct(OBSERVATIONS, "institute")["institute"])
    names = {*institutes, *work.distinct(PANELS, "panel")["panel"]}
    if len(institutes) > 1:
        names.add(JOINT)
    return [(name,) for name in sorted(names, key=lambda name: (name == JOINT, name))]


PER_ANY_TRAINING = Partitions(TRAINING_SETS, ("training",), (PANELS, OBSERVATIONS), _any_training_sets)
"""Also the training sets that have plots and no DNA."""


def own_rows(training: str) -> dict[str, str]:
    """The filter for a training set's plots."""
    return {} if training == JOINT else {"institute": training}


def chosen_traits(work: Work) -> dict[str, list[str]]:
    """The filter for `traits` under [model]."""
    traits = work.options(ModelOptions, "traits").traits
    return {"trait": list(traits)} if traits else {}


def chosen_predictors(work: Work) -> dict[str, Predictor]:
    return _predictors(work.options(ModelOptions, "kinds"))


def unused_by_predictors(settings: Settings) -> list[Table]:
    predictors = _predictors(settings.options(ModelOptions))
    unused = [] if _any_uses_ld_blocks(predictors) else [LD_BLOCK_MARKERS]
    return unused if any(map(uses_trial_means, predictors.values())) else [*unused, *STAGE_ONE_TABLES]


def uses_trial_means(one: Predictor) -> bool:
    return isinstance(one, GenomicModel) and one.uses_trial_means


def read_training_set(work: Work, predictors: Mapping[str, Predictor]) -> tuple[TrainingSet, dict[str, str]]:
    """The training set `work.key`, and the reason for each trait that cannot be modelled on it."""
    options = work.options(ModelOptions, "min_clones", "environment")
    panel = imputed_panel(work, work.key, common=True)
    observations, stage_one = plots_for_stage_one(work, *PLOT_COLUMNS, **own_rows(work.key))
    if chosen := chosen_traits(work):  # Only now: stage one may take another trait as a covariate.
        observations = observations[observations["trait"].isin(chosen["trait"])]
    plots, unusable = trait_plots(observations, panel, options.min_clones, pooled=work.key == JOINT)
    ld_blocks: pd.DataFrame | None = None
    if _any_uses_ld_blocks(predictors):
        ld_blocks = work.read(LD_BLOCK_MARKERS, "block", "marker", panel=work.key)
    means = _trial_means(work, panel, list(plots)) if any(map(uses_trial_means, predictors.values())) else None
    return TrainingSet(panel, plots, options.environment, stage_one, ld_blocks, means), unusable


def _trial_means(work: Work, panel: Genotypes, traits: list[str]) -> dict[str, pd.DataFrame]:
    where = {"trait": traits, **own_rows(work.key)}
    means = work.read(TRIAL_MEANS, *TRIAL, "trait", "clone", "mean", "variance", **where)
    means = means.merge(work.read(TRIAL_ANALYSIS, *TRIAL, "trait", "var_error", **where), how="left")
    means["clone_index"] = panel.index.get_indexer(means.pop("clone"))
    return {trait: means[means["trait"] == trait] for trait in traits}


def stored_variances(work: Work, model: str) -> dict[str, Variances]:
    """By trait."""
    rows = work.read(GEBV_VARIANCES, "trait", "term", "variance", model=model, training=work.key)
    return {trait: own.set_index("term")["variance"].to_dict() for trait, own in rows.groupby("trait")}


def panels_with_other_clones(work: Work, known: np.ndarray) -> dict[str, Genotypes]:
    return {
        name: imputed_panel(work, name, common=False)
        for name in institute_panels(work)
        if not work.read(PANEL_CLONES, "clone", panel=name, left_out=None)["clone"].isin(known).all()
    }


def folds_of(work: Work, subject: str, plots: pd.DataFrame, schemes: Sequence[Scheme]) -> list[Fold]:
    """Of one trait's plots on the training set `work.key`. A scheme that has none gets a note."""
    if not schemes:
        return []
    where = {} if work.key == JOINT else {"panel": work.key}
    duplicates = work.read(DUPLICATES, "panel", "clone_a", "clone_b", **where)
    clusters = work.read(CLUSTERS, "clone", "cluster", panel=work.key).set_index("clone")["cluster"].astype("str")
    environment = work.options(ModelOptions, "environment").environment
    splitter = Splitter(plots, duplicates, clusters, environment, work.options(ValidationOptions))
    folds = []
    for scheme in dict.fromkeys(schemes):
        with work.skipping(f"{subject} ({scheme})"):
            folds += splitter.folds(scheme)
    return folds


def held_out_table(work: Work, predictions: pd.DataFrame, plots: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Held-out rows as they are stored, from each trait's plots."""
    if predictions.empty:
        return predictions
    environment = work.options(ModelOptions, "environment").environment
    h2 = {}
    for trait, own in predictions.groupby("trait"):
        typed = plots[trait][plots[trait]["clone_index"] >= 0]
        of_phenotypes = own.loc[own["scheme"] == "kfold", "h2_plot"]
        is_same_fit = of_phenotypes.notna().any() and typed["institute"].nunique() == 1
        h2[trait] = of_phenotypes.iloc[0] if is_same_fit else plot_heritability(typed, environment)
    rows = predictions.assign(h2_phenotypic=predictions["trait"].map(h2))
    return rows.filter([column.name for column in GEBV_HELD_OUT.columns])


def _predictors(options: ModelOptions) -> dict[str, Predictor]:
    return {name: predictor(name) for name in MODEL_NAMES if options.kinds is None or name in options.kinds}


def _any_uses_ld_blocks(predictors: Mapping[str, Predictor]) -> bool:
    return any(one.uses_ld_blocks for one in predictors.values())
