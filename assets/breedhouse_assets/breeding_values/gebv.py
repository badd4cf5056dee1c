"""A model per trait, predictor and training set, and from it a breeding value for every genotyped clone."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd

from breedhouse.parallel import light
from breedhouse.prediction.protocol import Description, doubt_about
from breedhouse.prediction.ranking import ranked_gebvs
from breedhouse.prediction.training import MAX_CLONES_APART
from breedhouse_assets.breeding_values.training import (
    PER_ANY_TRAINING,
    TRAINING_TABLES,
    chosen_predictors,
    each_trait,
    read_training_set,
    stored_variances,
    unused_by_predictors,
    with_other_panels,
)
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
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
        describe = light(predictor.fit(training).describe, when=training.is_light(MAX_CLONES_APART))
        for trait, model in each_trait(work, name, describe, training.plots):
            subject = f"{trait} ({name})"
            for note in model.notes:
                work.skip(subject, note)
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
    traits = trait_options(work, "classes")
    predictors = chosen_predictors(work)
    training = with_other_panels(work, read_training_set(work, predictors)[0])
    homes = work.read(CLONES, "clone", "institute", is_genotyped=True).set_index("clone")["institute"]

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
        fitted = predictor.fit(training, stored_variances(work, name))
        score = light(fitted.values, when=training.is_light(MAX_CLONES_APART))
        for trait, (scores, unscored) in each_trait(work, name, score, models.index):
            for reason in unscored:
                work.skip(f"{trait} ({name})", reason)
            levels = intercepts.loc[trait, "intercept"]
            scores = ranked_gebvs(scores, models.loc[trait], levels, homes, traits[trait])
            rows.append(scores.assign(trait=trait, model=name))
    return {t.GEBV: rows}


@table_asset(t.VARIANCE_COMPONENTS, reads=[t.GEBV_VARIANCES, MERIT_VARIANCES], per=PER_ANY_TRAINING)
def list_variances(work: Work) -> Rows:
    """Sets the variances of `merit` beside those of the other models."""
    return {t.VARIANCE_COMPONENTS: [work.read(table, **work.part) for table in (t.GEBV_VARIANCES, MERIT_VARIANCES)]}


def _as_tables(model: Description) -> dict[Table, pd.DataFrame]:
    return {
        t.MODELS: pd.DataFrame([model.summary]),
        t.GEBV_VARIANCES: model.variances,
        t.MODEL_TESTS: model.tests,
        t.MODEL_INTERCEPTS: model.intercepts.rename_axis("institute").reset_index(name="intercept"),
        t.MARKER_EFFECTS: model.effects,
    }
