"""Reads the values that selection goes by, from `merit` or from a model of `gebv`, in one shape."""

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.index import PLOT_MEAN, trait_sources
from breedhouse.selection.options import SelectionOptions
from breedhouse.wording import JOINT
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.merit import MERIT, MERIT_VARIANCES
from breedhouse_warehouse.tables.prediction import GEBV, MODELS
from breedhouse_warehouse.tables.trials import OBSERVATIONS

VALUE_TABLES = (MERIT, MERIT_VARIANCES, GEBV, MODELS)
SCORES = (
    *("trait", "clone", "institute", "breeding_value", "breeding_reliability"),
    *("clone_value", "predicted", "caution", "fails_validation", "parent_rank"),
)
ADDITIVE_TERMS = ["additive", "large_loci"]


def sources_by_training(work: Work) -> dict[str, pd.DataFrame]:
    """Where each trait's values come from. A trait that only one institute measures has no joint model of its own."""
    variances = work.read(MERIT_VARIANCES, "trait", "training", "variance", term=ADDITIVE_TERMS)
    merit = work.distinct(MERIT, "trait", "training").merge(
        variances.groupby(["trait", "training"], as_index=False).sum()
    )
    merit = merit.rename(columns={"variance": "var_genetic"}).assign(model=MERIT_MODEL, converged=True)
    genomic = work.read(MODELS, "trait", "model", "training", "var_genetic", "converged")
    models = pd.concat([genomic, merit], ignore_index=True)
    is_alone = models.groupby(["trait", models["model"] == MERIT_MODEL])["training"].transform("nunique") == 1
    preferred = work.options(SelectionOptions, "model").model
    sources = {}
    for training in sorted(models["training"].unique()):
        own = models[models["training"] == training]
        borrowed = models[is_alone & (training == JOINT)]
        sources[training] = trait_sources(pd.concat([own, borrowed]), preferred)
    return sources


def read_scores(work: Work, sources: pd.DataFrame) -> pd.DataFrame:
    """A row per trait of `sources` and clone. A model of `gebv` has one value, which serves as both."""
    frames = []
    for (model, training), own in sources.groupby(["model", "model_training"]):
        traits = own.index.tolist()
        if model == MERIT_MODEL:
            frames.append(work.read(MERIT, *SCORES, trait=traits, training=training))
        elif model == PLOT_MEAN:
            plots = work.read(OBSERVATIONS, "trait", "clone", "value", trait=traits)
            frames.append(plots.groupby(["trait", "clone"], as_index=False).agg(predicted=("value", "mean")))
        else:
            columns = ("trait", "clone", "institute", "gebv", "predicted", "reliability", "rank")
            gebv = work.read(GEBV, *columns, trait=traits, model=model, training=training)
            renamed = gebv.rename(
                columns={"gebv": "breeding_value", "reliability": "breeding_reliability", "rank": "parent_rank"}
            )
            frames.append(renamed.assign(clone_value=gebv["gebv"]))
    return pd.concat(frames, ignore_index=True).reindex(columns=list(SCORES))
