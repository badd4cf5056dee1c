"""A model per trait, predictor and training set, and from it a breeding value for every genotyped clone."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.protocol import Description, Predictor, doubt_about
from breedhouse.prediction.scoring import Scorer, ranked
from breedhouse.prediction.training import MAX_CLONES_APART, MAX_LIGHT_CALLS, TrainingSet
from breedhouse.trials.options import TraitOptions
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.training import (
    PER_ANY_TRAINING,
    TRAINING_TABLES,
    chosen_predictors,
    panels_with_other_clones,
    read_training_set,
    stored_variances,
    unused_by_predictors,
)
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import prediction as t
from breedhouse_warehouse.tables.identity import CLONES
from breedhouse_warehouse.tables.merit import MERIT_VARIANCES


@table_asset(
    *(t.MODELS, t.GEBV_VARIANCES, t.MARKER_EFFECTS, t.MODEL_TESTS, t.MODEL_INTERCEPTS),
    reads=TRAINING_TABLES,
    per=PER_TRAINING,
    checks={"models_rank_clones": "Every fit converged and found genetic variance."},
    unused=unused_by_predictors,
)
def fit_models(work: Work) -> Rows:
    """Fits each predictor to each trait on one training set."""
    predictors = chosen_predictors(work)
    training, unusable = read_training_set(work, predictors)
    for trait, reason in unusable.items():
        work.skip(trait, reason)

    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, predictor in predictors.items():
        fit = light(partial(_fit, predictor, training), when=training.is_light(MAX_CLONES_APART))
        for trait, model in attempts(work.map, fit, training.plots):
            subject = f"{trait} ({name})"
            if isinstance(model, NotEnoughDataError):
                work.skip(subject, str(model))
                continue
            for term, reason in model.left_out.items():
                work.skip(subject, f"The term `{term}` is left out. {reason}")
            if doubt := doubt_about(model.summary):
                work.warn("models_rank_clones", subject, doubt)
            for table, frame in _as_tables(model).items():
                rows[table].append(frame.assign(trait=trait, model=name))
    return rows


@table_asset(
    t.GEBV,
    reads=[t.MODELS, t.GEBV_VARIANCES, t.MODEL_INTERCEPTS, CLONES, *TRAINING_TABLES],
    per=PER_TRAINING,
    unused=unused_by_predictors,
)
def score_clones(work: Work) -> Rows:
    """Scores the genotyped clones of every institute at a fit's variances and reference frequencies, and ranks them."""
    options = work.options(ModelOptions, "refit_below", "min_shared_markers")
    traits = work.named_options(TraitOptions, "direction", "classes")
    predictors = chosen_predictors(work)
    training, _ = read_training_set(work, predictors)
    others = panels_with_other_clones(work, training.panel.clones)
    homes = work.read(CLONES, "clone", "institute", is_genotyped=True).set_index("clone")["institute"]
    is_light = training.is_light(MAX_CLONES_APART) and sum(p.calls.size for p in others.values()) <= MAX_LIGHT_CALLS

    rows = []
    uses_ld_blocks = False
    for name, predictor in sorted(predictors.items(), key=lambda item: item[1].uses_ld_blocks):
        if predictor.uses_ld_blocks != uses_ld_blocks:
            uses_ld_blocks = True
            training = replace(training)  # Predictors on markers share G. A copy frees it for those on blocks.
        models = work.read(t.MODELS, "trait", "var_genetic", "converged", model=name, **work.part).set_index("trait")
        models = models[models.index.isin(list(training.plots))]
        if models.empty:
            continue
        intercepts = work.read(t.MODEL_INTERCEPTS, model=name, **work.part).set_index(["trait", "institute"])
        scorer = Scorer(predictor, training, others, options)
        score = light(partial(scorer.scores_at, variances=stored_variances(work, name)), when=is_light)
        for trait, result in attempts(work.map, score, models.index):
            if isinstance(result, NotEnoughDataError):
                work.skip(f"{trait} ({name})", str(result))
                continue
            scores, unscored = result
            for reason in unscored:
                work.skip(f"{trait} ({name})", reason)
            levels = intercepts.loc[trait, "intercept"]
            scores = ranked(scores, models.loc[trait], levels, homes, traits.get(trait) or TraitOptions())
            rows.append(scores.assign(trait=trait, model=name))
    return {t.GEBV: rows}


@table_asset(t.VARIANCE_COMPONENTS, reads=[t.GEBV_VARIANCES, MERIT_VARIANCES], per=PER_ANY_TRAINING)
def list_variances(work: Work) -> Rows:
    """Sets the variances of `merit` beside those of the other models."""
    return {t.VARIANCE_COMPONENTS: [work.read(table, **work.part) for table in (t.GEBV_VARIANCES, MERIT_VARIANCES)]}


def _fit(predictor: Predictor, training: TrainingSet, trait: str) -> Description:
    return predictor.fit(training, trait).describe()


def _as_tables(model: Description) -> dict[Table, pd.DataFrame]:
    return {
        t.MODELS: pd.DataFrame([model.summary]),
        t.GEBV_VARIANCES: model.variances,
        t.MODEL_TESTS: model.tests,
        t.MODEL_INTERCEPTS: model.intercepts.rename_axis("institute").reset_index(name="intercept"),
        t.MARKER_EFFECTS: model.effects,
    }
