"""NIRS: how well spectra predict new clones, and what they predict."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports import nirs_charts, nirs_words
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles, plain_counts

PREDICTED = ["predicted_value", "predicted_class", "probability", "probability_cooked"]
CANDIDATE = ["pretreatment", "algorithm", "tuning"]
CLASS_SCORES = ["accuracy", "baseline_accuracy", "balanced_accuracy", "kappa", "sensitivity", "specificity", "auc"]
VALUE_SCORES = ["rmse", "baseline_rmse", "r2", "correlation", "rpd", "bias"]
OPTIMISTIC = {"published": "published (optimistic)"}
MAX_CURVES = 10


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("nirs_models").sort_values("target", key=_time_first, kind="stable")
    traits = tables.read("nirs_traits")
    sizes = pd.concat([models, traits]).groupby("instrument")["n_clones"].max()
    if sizes.empty:
        return
    names = sizes.sort_values(ascending=False, kind="stable").index
    panels = {
        name: [*_models(tables, models[models["instrument"] == name]), *_traits(traits[traits["instrument"] == name])]
        for name in names
    }
    yield Choice("instrument", panels)
    if len(compared := tables.read("nirs_instruments")):
        yield Heading("Instruments on the same plots")
        caption = "`agreement` is the share of plots that both put in one class, or the correlation of their values."
        yield Listing("nirs_instruments", compared, caption=caption, title="How far instruments agree, by target")


def _time_first(targets: pd.Series) -> pd.Series:
    return targets != "cooking_time"


def _traits(traits: pd.DataFrame) -> Iterator[Block]:
    if len(traits):
        yield Heading("Which traits of the trials do the spectra help?")
        yield nirs_words.helped_traits(traits)
        rows = traits.drop(columns="instrument").sort_values("correlation", ascending=False)
        caption = "The correlation of predictions and adjusted means, for other clones in other trials."
        yield Listing("nirs_traits", plain_counts(rows), caption=caption, title="Traits predicted from spectra")


def _models(tables: Tables, models: pd.DataFrame) -> Iterator[Block]:
    if models.empty:
        return
    own = {"instrument": models["instrument"].iloc[0]}
    clones = tables.read("nirs_clones", **own)
    plots = tables.distinct("nirs_predictions", "institute", "season", "trial", "sample", **own)
    yield Tiles({"models": len(models), "plots predicted": len(plots), "clones predicted": clones["clone"].nunique()})
    yield Heading("What can I use it for?")
    yield from nirs_words.verdicts(models, tables.read("nirs_metrics", protocol="grouped", **own))
    samples = tables.read("nirs_predictions", clone=None, **own)
    if len(samples):
        words = (
            "A sample without a clone counted as a clone of its own. If some are of one clone, the scores are too good."
        )
        yield Text(words, True)
    shown = models[
        ["target", "score", "score_low", "score_high", "chance", "validation", *CANDIDATE, "n_plots", "n_clones"]
    ]
    shown = shown.rename(columns=lambda name: name.removeprefix("n_").removeprefix("score_"))
    yield Listing("nirs_models", shown, caption=nirs_words.how_scored(models), title="The chosen model of each target")
    yield Heading("Predictions")
    yield from nirs_words.meanings(models, clones, tables.read("nirs_validation", "target", "observed_class", **own))
    yield Choice("target", {target: list(_predictions(target, clones, samples)) for target in models["target"]})
    yield Heading("Validation")
    yield from _validation(tables, models)


def _predictions(target: str, clones: pd.DataFrame, samples: pd.DataFrame) -> Iterator[Block]:
    def shown(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
        rows = rows[rows["target"] == target]
        if target.removeprefix("cooked_").isdigit():
            rows = rows.assign(probability=None, probability_cooked=1 - rows["probability_positive"])
            rows = rows.sort_values("probability_positive", kind="stable")
        elif target == "cooking_time":
            rows = rows.sort_values("predicted_value", kind="stable")
        return rows.filter([columns[0], *PREDICTED, *columns[1:]]).dropna(axis=1, how="all")

    if len(rows := shown(clones, "clone", "n_plots", "n_outside")):
        caption = "These are not measurements. `n_outside` counts plots unlike those that the model was trained on."
        yield Listing("nirs_clones", rows, caption=caption, title="Predictions per clone")
    if len(rows := shown(samples, "sample", "trial", "distance", "is_outside", "is_training")):
        yield Listing("nirs_predictions", rows, title="Predictions for samples without a clone")


def _validation(tables: Tables, models: pd.DataFrame) -> Iterator[Block]:
    own = {"instrument": models["instrument"].iloc[0]}
    metrics = tables.read("nirs_metrics", **own)
    metrics["score"] = metrics["balanced_accuracy"].fillna(metrics["r2"])
    left_out = tables.read("nirs_left_out", **own)
    left_out["score"] = left_out["balanced_accuracy"].fillna(left_out["r2"])
    if (metrics["protocol"] == "published").any():
        yield Text(
            "`published` is the protocol of Sousa et al. 2024: it oversamples and then splits scans at random, so a "
            "model is tested on copies and repeats of what it was trained on. It is optimistic, and picks nothing.",
            caution=True,
        )
    yield nirs_charts.protocols(models, metrics, left_out)
    searched = metrics[(metrics["protocol"] == "grouped") & (metrics["stage"] == "cv")]
    for is_regression, rows in searched.groupby(searched["rmse"].notna()):
        yield nirs_charts.search(rows, "regression" if is_regression else "classifier")
    if len(bands := tables.read("nirs_importance", **own)):
        yield nirs_charts.importance(bands)
    confusion = tables.read("nirs_confusion", protocol="grouped", **own)
    if classified := list(confusion["target"].unique()[:MAX_CURVES]):
        yield from nirs_charts.roc_curves(tables.read("nirs_roc", target=classified, **own))
    fits = {target: [nirs_charts.confusion_matrix(cells)] for target, cells in confusion.groupby("target")}
    if regressed := list(metrics.loc[metrics["rmse"].notna(), "target"].unique()):
        values = tables.read("nirs_validation", target=regressed, **own)
        fits |= {target: [nirs_charts.regression(rows)] for target, rows in values.groupby("target")}
    yield Choice("target", {target: fits[target] for target in models["target"] if target in fits})
    metrics = metrics.replace({"protocol": OPTIMISTIC}).sort_values(["stage", "target"], ascending=[False, True])
    for name, scores in (("classifiers", CLASS_SCORES), ("regressions", VALUE_SCORES)):
        rows = metrics.loc[metrics[scores[0]].notna(), ["stage", "target", "protocol", *CANDIDATE, *scores]]
        caption = "The baseline always gives the commonest class, or the mean."
        yield Listing(f"nirs_{name}", rows, ["stage"], caption, title=f"Scores of the {name}, by target")
    if left_out.empty:
        return
    rows = left_out[
        ["target", "left_out", "name", "n_tested", "score", "accuracy", "auc", "correlation", "rmse", "bias"]
    ]
    caption = "One trial or season left out, together with the clones that are predicted in it."
    yield Listing("nirs_left_out", rows.dropna(axis=1, how="all"), ["target"], caption, title="Scores in new trials")


PAGE = Page(
    "nirs",
    "NIRS models",
    62,
    (
        *("nirs_models", "nirs_metrics", "nirs_left_out", "nirs_confusion", "nirs_roc", "nirs_importance"),
        *("nirs_validation", "nirs_predictions", "nirs_clones", "nirs_instruments", "nirs_traits"),
    ),
    build,
)
