"""The recommended answer: a breeding value and a clone value for every clone, and how far each is to be trusted."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.models.merit import PREDICTOR
from breedhouse.models.merit.lists import CloneFacts, Evidence, merit_lists
from breedhouse.models.merit.nirs import SAMPLE, nirs_means
from breedhouse.parallel import light
from breedhouse.prediction.options import MERIT_MODEL, ModelOptions
from breedhouse.prediction.protocol import Description, Fitted, Values
from breedhouse.prediction.records import MEAN_COLUMNS, trial_means_of
from breedhouse.prediction.training import NO_PANEL, TrainingSet, of_trials_in, trait_plots
from breedhouse.prediction.validation.cross_validation import Split
from breedhouse.prediction.validation.folds import tested_plots
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.prediction.validation.replay import replay
from breedhouse.relationships.population import Population
from breedhouse.trials.analysis.censoring import with_expected_values
from breedhouse.wording import JOINT
from breedhouse_assets.breeding_values.merit_inputs import INPUT_TABLES, with_relationships
from breedhouse_assets.breeding_values.training import (
    FOLD_TABLES,
    PER_ANY_TRAINING,
    PLOT_COLUMNS,
    chosen_traits,
    each_trait,
    folds_of,
    own_rows,
    validated,
    with_replay,
)
from breedhouse_assets.checked_data.traits import modelled_traits, trait_options
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import merit as t
from breedhouse_warehouse.tables.clone_status import CLONE_STATUS
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import CLONE_NAMES, CLONES
from breedhouse_warehouse.tables.merit_fits import MERIT_FITS, MERIT_REFERENCES
from breedhouse_warehouse.tables.nirs import NIRS_MODELS, NIRS_PREDICTIONS, NIRS_TRAIT_PLOTS, NIRS_VALIDATION
from breedhouse_warehouse.tables.replay import MERIT_REPLAY, MERIT_REPLAYED
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.tables.validation import MERIT_HELD_OUT
from breedhouse_warehouse.validate import matrix_column


@table_asset(
    *(t.MERIT_ESTIMATES, t.MERIT_VARIANCES, t.TRAIT_CORRELATIONS, t.MERIT_PREDICTORS, t.MERIT_EFFECTS, MERIT_HELD_OUT),
    *(t.TRIAL_WEIGHTS, MERIT_REFERENCES, MERIT_FITS, MERIT_REPLAYED, MERIT_REPLAY),
    reads=[
        OBSERVATIONS,
        TRAITS,
        NIRS_MODELS,
        NIRS_PREDICTIONS,
        NIRS_TRAIT_PLOTS,
        NIRS_VALIDATION,
        *INPUT_TABLES,
        *FOLD_TABLES,
    ],
    per=PER_ANY_TRAINING,
)
def fit_merit(work: Work) -> Rows:
    """Fits every trait on one training set's trials, scores every clone, and validates the whole procedure."""
    panel, training = _read_training_set(work)
    if training is None:
        return {}
    fitted = PREDICTOR.fit(training, mapper=work.map)
    for subject, message in fitted.notes:
        work.skip(f"{subject} (merit)", message)

    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    if reference := fitted.stored_reference():
        rows[MERIT_REFERENCES].append(_packed_row(reference, panel=panel))
    splits = {}
    solve = light(partial(_described_and_scored, fitted), when=fitted.is_light)
    for trait, (model, values) in each_trait(work, MERIT_MODEL, solve, fitted.traits):
        splits[trait] = _split(work, fitted.population, trait, training)
        for note in model.notes:
            work.skip(f"{trait} (merit)", note)
        rows[t.MERIT_ESTIMATES].append(values.rows.assign(trait=trait))
        rows[t.MERIT_VARIANCES].append(model.variances.assign(trait=trait, model=MERIT_MODEL))
        rows[t.MERIT_PREDICTORS].append(model.predictors.assign(trait=trait))
        rows[t.MERIT_EFFECTS].append(model.effects.assign(trait=trait, panel=panel))
        rows[t.TRIAL_WEIGHTS].append(model.trials.assign(trait=trait))
        if reference and model.stored:
            rows[MERIT_FITS].append(_packed_row(model.stored, trait=trait))
    held_out, replayed = validated(work, MERIT_MODEL, fitted, splits)
    means, least = trial_means_of(training), work.options(ValidationOptions, "min_test_clones").min_test_clones
    for trait, own in replayed.groupby("trait"):
        found = replay(means[means["trait"] == trait], own.assign(method=MERIT_MODEL), np.nan, least)
        rows[MERIT_REPLAY].append(found[found["method"] == MERIT_MODEL].assign(trait=trait))
    return {**rows, t.TRAIT_CORRELATIONS: fitted.correlations(), MERIT_HELD_OUT: held_out, MERIT_REPLAYED: replayed}


def _described_and_scored(fitted: Fitted, trait: str) -> tuple[Description, Values]:
    return fitted.describe(trait), fitted.values(trait)


def _packed_row(content: bytes, **columns: str | None) -> pd.DataFrame:
    return pd.DataFrame({**columns, "content": matrix_column(np.frombuffer(content, np.uint8)[None])})


def _read_training_set(work: Work) -> tuple[str | None, TrainingSet | None]:
    """Also the name of its panel. In `joint`, a trait of one institute alone is only a secondary trait."""
    for trait in chosen_traits(work).get("trait", []):
        if work.distinct(OBSERVATIONS, "trait", trait=trait).empty:
            work.skip(trait, "No trial has this trait. Correct its name in `traits` under [model].")
    traits = modelled_traits(work, **own_rows(work.key), **chosen_traits(work))
    observations = work.read(OBSERVATIONS, *dict.fromkeys(PLOT_COLUMNS), **own_rows(work.key), trait=traits)
    plots, unusable = trait_plots(with_expected_values(observations), NO_PANEL, None)
    for trait, reason in unusable.items():
        work.skip(f"{trait} (merit)", reason)
    means = of_trials_in(work.read(TRIAL_MEANS, *MEAN_COLUMNS, **own_rows(work.key)), plots)
    plots = {trait: own for trait, own in plots.items() if work.key != JOINT or own["institute"].nunique() > 1}
    if not plots or means.empty:
        return None, None
    if len(of_spectra := _nirs_means(work, means)):
        means = pd.concat([means, of_spectra], ignore_index=True)
    name, training = with_relationships(work, work.key, plots, means)
    training = replace(training, repeat_stage_one=work.options(ValidationOptions, "refit_variances").refit_variances)
    for other, reason in training.external[1].items():
        work.skip(work.key, f"The DNA of {other}'s clones is not used. {reason}")
    return name, training


def _nirs_means(work: Work, means: pd.DataFrame) -> pd.DataFrame:
    """For the targets of regressions that beat chance, and for any other trait that spectra help in other trials."""
    columns = ["instrument", "target", *SAMPLE, "clone", "predicted_value"]
    new = work.read(NIRS_PREDICTIONS, *columns, is_training=False, is_outside=False, **own_rows(work.key))
    tested = work.read(NIRS_VALIDATION, *columns, **own_rows(work.key))
    useful = work.read(NIRS_MODELS, "instrument", "target", beats_chance=True)
    helped = work.read(NIRS_TRAIT_PLOTS, **own_rows(work.key)).rename(columns={"trait": "target"})
    calibrated = pd.concat([new, tested]).merge(useful)
    helped = helped[helped["target"].isin(set(means["trait"].unique()) - set(calibrated["target"].unique()))]
    return nirs_means(pd.concat([calibrated, helped]), means)


def _split(work: Work, population: Population, trait: str, training: TrainingSet) -> Split:
    """The panel's clones are tested, as by the other models. Where they are too few, all with DNA or relatives are."""
    typed = work.read(PANEL_CLONES, "clone", panel=work.key, left_out=None)["clone"]
    least = work.options(ModelOptions, "min_clones").min_clones
    groups = [typed, population.clones[population.is_related]]
    plots, schemes = tested_plots(training.plots[trait], groups, least, work.options(ValidationOptions).schemes)
    split = Split(plots, folds_of(work, f"merit of {trait}", plots, schemes, training.pedigree))
    return with_replay(work, split, groups[1])


@table_asset(
    t.MERIT,
    t.CLONE_INSTITUTES,
    reads=[
        *(t.MERIT_ESTIMATES, MERIT_HELD_OUT, MERIT_REPLAY, TRIAL_MEANS, CLONE_STATUS),
        *(CLONES, CLONE_NAMES, TRAITS),
    ],
)
def rank_merit(work: Work) -> Rows:
    """Ranks the clones as parents and as varieties, and marks duplicates and what validation speaks against."""
    options = trait_options(work, "classes")
    institutes = _clone_institutes(work)
    homes = work.read(CLONES, "clone", "institute").set_index("clone")["institute"]
    facts = CloneFacts(
        homes=homes.combine_first(institutes.groupby("clone")["institute"].first()),
        members={institute: pd.Index(own) for institute, own in institutes.groupby("institute")["clone"]},
        status=work.read(CLONE_STATUS).set_index("clone"),
    )
    trained_on = work.distinct(TRIAL_MEANS, "trait", "institute").groupby("trait")["institute"].agg(set)
    lists: list[pd.DataFrame] = []
    for trait, estimates in work.read(t.MERIT_ESTIMATES).groupby("trait"):
        evidence = Evidence(work.read(MERIT_HELD_OUT, trait=trait), JOINT, work.read(MERIT_REPLAY, trait=trait))
        lists += merit_lists(estimates, options[trait], evidence, trained_on[trait], facts)
    return {t.MERIT: lists, t.CLONE_INSTITUTES: institutes}


def _clone_institutes(work: Work) -> pd.DataFrame:
    named = work.distinct(CLONE_NAMES, "clone", "institute", "source")
    is_held = named["source"] != "germplasm"
    return named.loc[is_held | ~named["clone"].isin(named["clone"][is_held]), ["clone", "institute"]].drop_duplicates()
