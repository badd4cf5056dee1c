"""NIRS: how well spectra predict new clones, and what they predict."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports import nirs_charts, nirs_words
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles
from breedhouse.reports.quantities import trait_units

PREDICTED = ["predicted_value", "predicted_class", "probability", "probability_cooked"]
CANDIDATE = ["pretreatment", "algorithm", "tuning"]
CLASS_SCORES = ["accuracy", "baseline_accuracy", "balanced_accuracy", "kappa", "sensitivity", "specificity", "auc"]
VALUE_SCORES = ["rmse", "baseline_rmse", "r2", "correlation", "rpd", "bias"]
PROTOCOLS = {"published": "published (optimistic)", "grouped": "new clones"}
STAGES = {"holdout": "final test", "cv": "choosing the model"}
SCORE_TITLES = {"accuracy": "share_correct", "baseline_accuracy": "baseline_share_correct", "bias": "mean_error"}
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
    yield Text("A NIRS model predicts a target, such as dry matter or cooking time, from the scan of a sample.")
    yield Choice("instrument", panels)
    if len(compared := tables.read("nirs_instruments")):
        yield Heading("Instruments on the same plots")
        caption = (
            "For classes, the agreement is the share of plots that get the same class from both. For numbers, it "
            "is the correlation."
        )
        yield Listing("nirs_instruments", compared, caption=caption, title="Agreement between instruments")


def _time_first(targets: pd.Series) -> pd.Series:
    return targets != "cooking_time"


def _traits(traits: pd.DataFrame) -> Iterator[Block]:
    if len(traits):
        yield Heading("Which field traits can the scans predict?")
        yield nirs_words.helped_traits(traits)
        rows = traits.drop(columns="instrument").sort_values("correlation", ascending=False)
        caption = "The correlation is between the predictions and the adjusted means, for new clones in new trials."
        yield Listing("nirs_traits", rows, caption=caption, title="Traits predicted from spectra")


def _models(tables: Tables, models: pd.DataFrame) -> Iterator[Block]:
    if models.empty:
        return
    own = {"instrument": models["instrument"].iloc[0]}
    clones = tables.read("nirs_clones", **own)
    plots = tables.distinct("nirs_predictions", "institute", "season", "trial", "sample", **own)
    yield Tiles({"models": len(models), "plots predicted": len(plots), "clones predicted": clones["clone"].nunique()})
    yield Heading("What can I use it for?")
    yield from nirs_words.verdicts(models, tables.read("nirs_metrics", protocol="grouped", **own), trait_units(tables))
    samples = tables.read("nirs_predictions", clone=None, **own)
    if len(samples):
        words = (
            "Some samples have no clone name, so each was counted as a different clone. If several are from the same "
            "clone, the scores are too high."
        )
        yield Text(words, True)
    shown = models[
        ["target", "score", "score_low", "score_high", "chance", "validation", *CANDIDATE, "n_plots", "n_clones"]
    ]
    shown = shown.rename(
        columns={"score_low": "90 % interval from", "score_high": "90 % interval to", "chance": "score_by_chance"}
    )
    yield Listing("nirs_models", shown, caption=nirs_words.how_scored(models), title="The chosen model of each target")
    yield Heading("Predictions")
    yield from nirs_words.meanings(models, clones, tables.read("nirs_validation", "target", "observed_class", **own))
    yield Choice("target", {target: list(_predictions(target, clones, samples)) for target in models["target"]})
    yield Heading("How were the models tested?")
    yield from _validation(tables, models)


def _predictions(target: str, clones: pd.DataFrame, samples: pd.DataFrame) -> Iterator[Block]:
    def shown(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
        rows = rows[rows["target"] == target]
        if target.removeprefix("cooked_").isdigit():
            rows = rows.assign(probability=None, probability_cooked=1 - rows["probability_positive"])
            rows = rows.sort_values("probability_positive", kind="stable")
        elif target == "cooking_time":
            rows = rows.sort_values("predicted_value", kind="stable")
        rows = rows.filter([columns[0], *PREDICTED, *columns[1:]]).dropna(axis=1, how="all")
        return rows.rename(
            columns={"predicted_value": f"predicted {'minutes' if target == 'cooking_time' else target}"}
        )

    if len(rows := shown(clones, "clone", "n_plots", "n_outside")):
        caption = "These are predictions and not measurements. An unusual plot is unlike those that trained the model."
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
            "The scores marked “published” follow Sousa et al. 2024, and are only for comparison with that paper. They "
            "are too high, because that method tests a model on copies and repeats of the scans that trained it.",
            caution=True,
        )
    yield nirs_charts.protocols(models, metrics, left_out)
    searched = metrics[(metrics["protocol"] == "grouped") & (metrics["stage"] == "cv")]
    for is_regression, rows in searched.groupby(searched["rmse"].notna()):
        yield nirs_charts.search(rows, "numbers" if is_regression else "classes")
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
    metrics = metrics.sort_values(["stage", "target"], ascending=[False, True])
    metrics = metrics.assign(test=metrics["stage"].map(STAGES), protocol=metrics["protocol"].map(PROTOCOLS))
    for name, kind, scores, guess in (
        ("classifiers", "classes", CLASS_SCORES, "the most common class"),
        ("regressions", "numbers", VALUE_SCORES, "the mean"),
    ):
        rows = metrics.loc[metrics[scores[0]].notna(), ["test", "target", "protocol", *scores, *CANDIDATE]]
        caption = f"The baseline uses no scan: it always predicts {guess}."
        yield Listing(f"nirs_{name}", rows.rename(columns=SCORE_TITLES), ["test"], caption, title=f"Scores for {kind}")
    if left_out.empty:
        return
    rows = left_out[
        ["target", "left_out", "name", "n_tested", "score", "accuracy", "auc", "correlation", "rmse", "bias"]
    ]
    rows = rows.rename(columns=SCORE_TITLES | {"left_out": "hidden", "n_tested": "plots_tested"})
    caption = "A whole trial or season was hidden from the model, with all other plots of its clones."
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
