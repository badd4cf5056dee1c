"""Reads what a predictor is trained on, the variances of its stored fits, and the folds that all models share."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models import predictor
from breedhouse.parallel import attempts
from breedhouse.prediction.options import MODEL_NAMES, ModelOptions
from breedhouse.prediction.protocol import Fitted, Predictor, Variances
from breedhouse.prediction.records import MEAN_COLUMNS
from breedhouse.prediction.training import TrainingSet, of_trials_in, too_large, trait_plots
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import REPLAY, Fold, Splitter
from breedhouse.prediction.validation.options import Scheme, ValidationOptions
from breedhouse.prediction.validation.phenotypes import plot_heritability
from breedhouse.prediction.validation.replay import replay_folds, replayed_values
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel, institute_panels
from breedhouse_assets.framework.partitions import TRAINING_SETS, Partitions
from breedhouse_assets.trials_and_dna.stage_one import plots_for_stage_one
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.diversity import CLUSTERS, DUPLICATES
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES, PANELS
from breedhouse_warehouse.tables.ld_blocks import LD_BLOCK_MARKERS
from breedhouse_warehouse.tables.prediction import GEBV_VARIANCES
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.tables.validation import GEBV_HELD_OUT

T = TypeVar("T")
PLOT_COLUMNS = (*TRIAL, *FACTORS, "trait", "value", "label", "file", "line")
STAGE_ONE_TABLES = (TRIAL_ANALYSIS, TRIAL_MEANS)
TRAINING_TABLES = (OBSERVATIONS, TRAITS, *IMPUTED_TABLES, LD_BLOCK_MARKERS, *STAGE_ONE_TABLES)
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
    predictors = _predictors(settings.options(ModelOptions)).values()
    unused = [] if any(one.uses_ld_blocks for one in predictors) else [LD_BLOCK_MARKERS]
    return unused if any(one.uses_trial_means for one in predictors) else [*unused, *STAGE_ONE_TABLES]


def read_training_set(work: Work, predictors: Mapping[str, Predictor]) -> tuple[TrainingSet, dict[str, str]]:
    """The training set `work.key` on its own panel, and the reason for each trait that cannot be modelled on it."""
    options = work.options(ModelOptions, "min_clones", "max_clones", "environment")
    panel = imputed_panel(work, work.key, common=True)
    observations, stage_one = plots_for_stage_one(work, *PLOT_COLUMNS, **own_rows(work.key))
    if chosen := chosen_traits(work):  # Only now: stage one may take another trait as a covariate.
        observations = observations[observations["trait"].isin(chosen["trait"])]
    plots, unusable = trait_plots(observations, panel, options.min_clones, pooled=work.key == JOINT)
    unusable |= too_large(plots, panel, options.max_clones)
    plots = {trait: own for trait, own in plots.items() if trait not in unusable}
    ld_blocks = means = None
    if any(one.uses_ld_blocks for one in predictors.values()):
        ld_blocks = work.read(LD_BLOCK_MARKERS, "block", "marker", panel=work.key)
    if any(one.uses_trial_means for one in predictors.values()):
        where = {"trait": list(plots), **own_rows(work.key)}
        means = of_trials_in(work.read(TRIAL_MEANS, *MEAN_COLUMNS, **where), plots)
        means = means.merge(work.read(TRIAL_ANALYSIS, *TRIAL, "trait", "var_error", **where), how="left")
    return TrainingSet(panel, plots, options.environment, stage_one, ld_blocks, means), unusable


def with_other_panels(work: Work, training: TrainingSet) -> TrainingSet:
    """With every institute's panel that has clones which the training panel lacks."""
    others = {
        name: imputed_panel(work, name, common=False)
        for name in (institute_panels(work) if training.panel.n_markers else ())
        if not work.read(PANEL_CLONES, "clone", panel=name, left_out=None)["clone"].isin(training.panel.clones).all()
    }
    options = work.options(ModelOptions, "refit_below", "min_shared_markers")
    return replace(training, other_panels=others, options=options)


def each_trait(work: Work, model: str, function: Callable[[str], T], traits: Iterable[str]) -> Iterator[tuple[str, T]]:
    """The result for each trait. One that has none gets a note."""
    listed = list(traits)
    for trait, found in attempts(work.map, function, listed, [f"{trait}, {model}" for trait in listed]):
        if isinstance(found, NotEnoughDataError):
            work.skip(f"{trait} ({model})", str(found))
        else:
            yield trait, found


def stored_variances(work: Work, model: str) -> dict[str, Variances]:
    """By trait."""
    rows = work.read(GEBV_VARIANCES, "trait", "term", "variance", model=model, training=work.key)
    return {trait: own.set_index("term")["variance"].to_dict() for trait, own in rows.groupby("trait")}


def folds_of(
    work: Work, subject: str, plots: pd.DataFrame, schemes: Sequence[Scheme], pedigree: pd.DataFrame | None = None
) -> list[Fold]:
    """Of one trait's plots on the training set `work.key`. A scheme that has none gets a note."""
    if not schemes:
        return []
    where = {} if work.key == JOINT else {"panel": work.key}
    duplicates = work.read(DUPLICATES, "panel", "clone_a", "clone_b", **where)
    clusters = work.read(CLUSTERS, "clone", "cluster", panel=work.key).set_index("clone")["cluster"].astype("str")
    environment = work.options(ModelOptions, "environment").environment
    splitter = Splitter(plots, duplicates, clusters, environment, work.options(ValidationOptions), pedigree)
    folds = []
    for scheme in dict.fromkeys(schemes):
        with work.skipping(f"{subject} ({scheme})"):
            folds += splitter.folds(scheme)
    return folds


def with_replay(work: Work, split: Split, related: Collection[str] | None = None) -> Split:
    """With a fold for each past season, where the scheme `forward` is on. `related` is as for `replay_folds`."""
    options = work.options(ValidationOptions, "schemes", "min_test_clones")
    if "forward" not in options.schemes:
        return split
    return Split(split.plots, [*split.folds, *replay_folds(split.plots, options.min_test_clones, related)])


def validated(work: Work, model: str, fitted: Fitted, splits: Mapping[str, Split]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Runs one model's folds. Gives its held-out rows and its replayed values, as they are stored."""
    predictions, failures = cross_validate(fitted, splits, work.map)
    for trait, reason in failures:
        work.skip(f"{trait} ({model})", reason)
    held_out = predictions[predictions["scheme"] != REPLAY] if len(predictions) else predictions
    return _held_out_rows(work, model, held_out, splits), replayed_values(predictions)


def _held_out_rows(work: Work, model: str, predictions: pd.DataFrame, splits: Mapping[str, Split]) -> pd.DataFrame:
    if predictions.empty:
        return pd.DataFrame()
    environment = work.options(ModelOptions, "environment").environment
    h2 = {}
    for trait, own in predictions.groupby("trait"):
        typed = splits[trait].plots.query("clone_index >= 0")
        of_phenotypes = own.loc[own["scheme"] == "kfold", "h2_plot"]
        is_same_fit = of_phenotypes.notna().any() and typed["institute"].nunique() == 1
        h2[trait] = of_phenotypes.iloc[0] if is_same_fit else plot_heritability(typed, environment)
    rows = predictions.assign(model=model, h2_phenotypic=predictions["trait"].map(h2))
    return rows.filter([column.name for column in GEBV_HELD_OUT.columns])


def _predictors(options: ModelOptions) -> dict[str, Predictor]:
    return {name: predictor(name) for name in MODEL_NAMES if options.kinds is None or name in options.kinds}
