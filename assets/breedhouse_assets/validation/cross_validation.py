"""How far the models can be trusted, how they compare, and which clones are worth asking another institute for."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.validation.comparison import compare_effects, compare_gebvs
from breedhouse.prediction.validation.cross_validation import Split, summarise
from breedhouse.prediction.validation.exchange import cross_institute_abilities, exchange_list
from breedhouse.prediction.validation.options import ComparisonOptions, ValidationOptions
from breedhouse.prediction.validation.phenotypes import clone_means
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import JOINT
from breedhouse_assets.breeding_values.training import (
    FOLD_TABLES,
    PER_ANY_TRAINING,
    TRAINING_TABLES,
    chosen_predictors,
    folds_of,
    read_training_set,
    stored_variances,
    unused_by_predictors,
    validated,
    with_replay,
)
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import validation as t
from breedhouse_warehouse.tables.diversity import CLUSTERS, DUPLICATES
from breedhouse_warehouse.tables.genotypes import JOINT_MARKERS, MARKERS
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.prediction import GEBV, GEBV_VARIANCES, MARKER_EFFECTS, MODELS
from breedhouse_warehouse.tables.replay import GBLUP_REPLAYED
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.views.models import HELD_OUT


@table_asset(
    *(t.GEBV_HELD_OUT, GBLUP_REPLAYED),
    reads=[MODELS, GEBV_VARIANCES, *FOLD_TABLES, *TRAINING_TABLES],
    per=PER_TRAINING,
    unused=unused_by_predictors,
)
def validate_models(work: Work) -> Rows:
    """Hides some plots, fits each model of `gebv` again without them, and predicts them."""
    predictors = chosen_predictors(work)
    training, _ = read_training_set(work, predictors)
    options = work.options(ValidationOptions)
    schemes = options.schemes
    training = replace(training, repeat_stage_one=options.refit_variances)
    folds = {trait: own for trait, plots in training.plots.items() if (own := folds_of(work, trait, plots, schemes))}

    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, predictor in predictors.items():
        converged = work.read(MODELS, "trait", "converged", model=name, **work.part).set_index("trait")["converged"]
        held = {trait: variances for trait, variances in stored_variances(work, name).items() if converged[trait]}
        splits = {trait: Split(training.plots[trait], own) for trait, own in folds.items() if trait in converged}
        for trait in converged.index if name == "gblup" else ():
            splits[trait] = with_replay(work, splits.get(trait) or Split(training.plots[trait], []))
        held_out, replayed = validated(work, name, predictor.fit(training, held), splits)
        rows[t.GEBV_HELD_OUT].append(held_out)
        rows[GBLUP_REPLAYED].append(replayed)
    return rows


@table_asset(
    *(t.CV_SUMMARY, t.CV_INSTITUTES, t.CV_FOLDS, t.CV_PREDICTIONS),
    reads=[HELD_OUT],
    per=PER_ANY_TRAINING,
)
def summarise_validation(work: Work) -> Rows:
    """Measures how well each model, `merit` among them, predicted the hidden plots."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, predictions in work.read(HELD_OUT, **work.part).groupby("model"):
        h2_plot = predictions.groupby("trait")["h2_phenotypic"].first().to_dict()
        folds, schemes, institutes = summarise(predictions, h2_plot)
        keeps = predictions.groupby("trait")["keeps_trial_means"].any()
        rows[t.CV_PREDICTIONS].append(predictions[[column.name for column in t.CV_PREDICTIONS.columns]])
        rows[t.CV_FOLDS].append(folds.assign(model=name))
        rows[t.CV_SUMMARY].append(schemes.assign(model=name, keeps_trial_means=schemes["trait"].map(keeps)))
        rows[t.CV_INSTITUTES].append(institutes.assign(model=name))
    return rows


@table_asset(t.MODEL_COMPARISONS, t.EFFECT_COMPARISONS, reads=[GEBV, MARKER_EFFECTS, MARKERS, JOINT_MARKERS])
def compare_models(work: Work) -> Rows:
    """Sets every two models of a trait side by side: their GEBVs, their best clones and their marker effects."""
    top, shared = work.options(ComparisonOptions, "top").top, _shared_markers(work)
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for trait in work.distinct(GEBV, "trait")["trait"]:
        gebv = work.read(GEBV, "model", "training", "clone", "institute", "gebv", "rank", trait=trait)
        effects = work.read(MARKER_EFFECTS, "model", "training", "marker", "effect", trait=trait)
        rows[t.MODEL_COMPARISONS].append(compare_gebvs(gebv, top, JOINT).assign(trait=trait))
        rows[t.EFFECT_COMPARISONS].append(compare_effects(effects, shared).assign(trait=trait))
    return rows


def _shared_markers(work: Work) -> pd.DataFrame:
    """Each marker of the joint panel under its name in every training set, and whether that counts the other allele."""
    names = work.read(MARKERS, "panel", "marker", "position").set_axis(
        ["training", "marker", "source_position"], axis=1
    )
    sources = work.read(JOINT_MARKERS).rename(columns={"institute": "training"}).merge(names)
    joint = names[names["training"] == JOINT].rename(columns={"source_position": "position"}).assign(is_flipped=False)
    return pd.concat([sources[joint.columns], joint])


@table_asset(t.EXCHANGE_LIST, t.CROSS_ABILITY, reads=[GEBV, OBSERVATIONS, *FOLD_TABLES, CLONE_NAMES])
def list_exchanges(work: Work) -> Rows:
    """Ranks the other institutes' clones under each institute's own model, and tests that order on their trials."""
    environment = work.options(ModelOptions, "environment").environment
    least = work.options(ValidationOptions, "min_test_clones").min_test_clones
    size = work.options(ComparisonOptions, "exchange_clones").exchange_clones
    duplicates = work.read(DUPLICATES, "clone_a", "clone_b")
    held = work.distinct(CLONE_NAMES, "institute", "clone", source=["genotypes", "trials"])
    columns = ["trait", "model", "training", "clone", "institute", "gebv", "rank", "is_phenotyped"]
    if held["institute"].nunique() < 2:
        return {}
    clusters = work.read(CLUSTERS, "panel", "clone", "cluster").set_axis(["institute", "clone", "family"], axis=1)
    scores = work.read(GEBV, *columns, "adjusted_reliability").rename(columns={"adjusted_reliability": "reliability"})
    own_models = scores[scores["training"] != JOINT]
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for trait, gebv in own_models.groupby("trait"):
        plots = work.read(OBSERVATIONS, *TRIAL, "rep", "block", "clone", "value", trait=trait).dropna(subset="value")
        is_scored = pd.Index(gebv["clone"].unique()).get_indexer(plots["clone"]) >= 0
        means = clone_means(plots[is_scored], environment).merge(clusters, how="left")
        abilities = cross_institute_abilities(gebv, means, duplicates, least)
        rows[t.CROSS_ABILITY].append(abilities.assign(trait=trait))
        rows[t.EXCHANGE_LIST].append(exchange_list(gebv, abilities, duplicates, held, size).assign(trait=trait))
    return rows
