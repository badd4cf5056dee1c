"""How far the models can be trusted, how they compare, and which clones are worth asking another institute for."""

from collections import defaultdict

import pandas as pd

from breedhouse.prediction.options import ModelOptions
from breedhouse.validation.comparison import compare_effects, compare_gebvs
from breedhouse.validation.cross_validation import cross_validate, summarise
from breedhouse.validation.exchange import cross_institute_abilities, exchange_list
from breedhouse.validation.folds import Fold, Splitter
from breedhouse.validation.options import ComparisonOptions, ValidationOptions
from breedhouse.validation.phenotypes import clone_means, plot_heritability
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.training import (
    TRAINING_TABLES,
    chosen_predictors,
    read_training_set,
    stored_variances,
    unused_by_predictors,
)
from breedhouse_resources.engine.work import Work
from breedhouse_resources.site import JOINT
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import validation as t
from breedhouse_warehouse.tables.diversity import CLUSTERS, DUPLICATES
from breedhouse_warehouse.tables.genotypes import JOINT_MARKERS, MARKERS
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.prediction import GEBV, MARKER_EFFECTS, MODELS, VARIANCE_COMPONENTS
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(
    *(t.CV_SUMMARY, t.CV_INSTITUTES, t.CV_FOLDS, t.CV_PREDICTIONS),
    reads=[DUPLICATES, CLUSTERS, MODELS, VARIANCE_COMPONENTS, *TRAINING_TABLES],
    per=PER_TRAINING,
    unused=unused_by_predictors,
)
def validate_models(work: Work) -> Rows:
    """Hides some plots, fits each model again without them, and sees how well it foretells them."""
    predictors = chosen_predictors(work)
    training, _ = read_training_set(work, predictors)
    folds = {trait: own for trait, plots in training.plots.items() if (own := _folds(work, trait, plots))}
    h2_plot = {
        trait: plot_heritability(training.plots[trait].query("clone_index >= 0"), training.environment)
        for trait in folds
    }

    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, predictor in predictors.items():
        fitted = work.read(MODELS, "trait", "converged", model=name, **work.part).set_index("trait")["converged"]
        held = {trait: variances for trait, variances in stored_variances(work, name).items() if fitted[trait]}
        own_folds = {trait: own for trait, own in folds.items() if trait in fitted}
        predictions, failures = cross_validate(predictor, training, own_folds, held, work.map)
        for trait, reason in failures:
            work.skip(f"{trait} ({name})", reason)
        if len(predictions):
            kept = predictions[["trait", "scheme", "fold", "institute", "clone", "gebv", "phenotype"]]
            tables = (t.CV_PREDICTIONS, t.CV_FOLDS, t.CV_SUMMARY, t.CV_INSTITUTES)
            for table, frame in zip(tables, (kept, *summarise(predictions, h2_plot)), strict=True):
                rows[table].append(frame.assign(model=name))
    return rows


def _folds(work: Work, trait: str, plots: pd.DataFrame) -> list[Fold]:
    options = work.options(ValidationOptions)
    where = {} if work.key == JOINT else {"panel": work.key}
    duplicates = work.read(DUPLICATES, "panel", "clone_a", "clone_b", **where)
    clusters = work.read(CLUSTERS, "clone", "cluster", panel=work.key).set_index("clone")["cluster"].astype("str")
    splitter = Splitter(plots, duplicates, clusters, work.options(ModelOptions, "environment").environment, options)
    folds = []
    for scheme in dict.fromkeys(options.schemes):
        with work.skipping(f"{trait} ({scheme})"):
            folds += splitter.folds(scheme)
    return folds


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


@table_asset(t.EXCHANGE_LIST, t.CROSS_ABILITY, reads=[GEBV, OBSERVATIONS, DUPLICATES, CLONE_NAMES])
def list_exchanges(work: Work) -> Rows:
    """Ranks the other institutes' clones under each institute's own model, and tests that order on their trials."""
    environment = work.options(ModelOptions, "environment").environment
    least = work.options(ValidationOptions, "min_test_clones").min_test_clones
    size = work.options(ComparisonOptions, "exchange_clones").exchange_clones
    duplicates = work.read(DUPLICATES, "clone_a", "clone_b")
    held = work.distinct(CLONE_NAMES, "institute", "clone", source=["genotypes", "trials"])
    columns = ["trait", "model", "training", "clone", "institute", "gebv", "reliability", "rank", "is_phenotyped"]
    own_models = work.read(GEBV, *columns).loc[lambda gebv: gebv["training"] != JOINT]
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for trait, gebv in own_models.groupby("trait") if held["institute"].nunique() > 1 else ():
        plots = work.read(OBSERVATIONS, trait=trait).dropna(subset="value")
        means = clone_means(plots[plots["clone"].isin(gebv["clone"])], environment)
        abilities = cross_institute_abilities(gebv, means, duplicates, least)
        rows[t.CROSS_ABILITY].append(abilities.assign(trait=trait))
        rows[t.EXCHANGE_LIST].append(exchange_list(gebv, abilities, duplicates, held, size).assign(trait=trait))
    return rows
