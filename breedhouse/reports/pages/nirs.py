"""NIRS: how well spectra predict new clones, and what they predict."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports import nirs_charts
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles

CHOOSE = ["instrument", "target"]
CANDIDATE = ["pretreatment", "algorithm", "tuning"]
CLASS_SCORES = ["accuracy", "baseline_accuracy", "balanced_accuracy", "kappa", "sensitivity", "specificity", "auc"]
VALUE_SCORES = ["rmse", "baseline_rmse", "r2", "rpd", "bias"]
OPTIMISTIC = {"published": "published (optimistic)"}
MAX_CURVES = 10


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("nirs_models")
    if models.empty:
        return
    clones = tables.read("nirs_clones")
    plots = tables.distinct("nirs_predictions", "institute", "season", "trial", "sample")
    yield Tiles({"models": len(models), "plots predicted": len(plots), "clones predicted": clones["clone"].nunique()})
    yield Text(
        "Each model was chosen by cross-validation, and then scored once on clones that had no part in the choice. "
        "The score is balanced accuracy for classes and R² for numbers, with a 90 % interval."
    )
    for instrument, own in models[~models["beats_chance"]].groupby("instrument"):
        names = ", ".join(f"`{target}`" for target in own["target"])
        yield Text(f"On new clones, {instrument} is no better than chance for {names}. Do not select on it.", True)
    shown = models[
        ["instrument", "target", *CANDIDATE, "n_plots", "n_clones", "score", "score_low", "score_high", "chance"]
    ]
    shown = shown.rename(columns=lambda name: name.removeprefix("n_").removeprefix("score_"))
    yield Listing("nirs_models", shown, title="The chosen model of each target")
    yield Heading("Validation")
    drawn = models.groupby("instrument")["n_plots"].max().sort_values(ascending=False, kind="stable").index
    yield Choice(
        "instrument", {name: list(_validation(tables, models[models["instrument"] == name])) for name in drawn}
    )
    if len(compared := tables.read("nirs_instruments")):
        yield Heading("Instruments on the same plots")
        caption = "`agreement` is the share of plots that both put in one class, or the correlation of their values."
        yield Listing("nirs_instruments", compared, caption=caption, title="How far instruments agree, by target")
    predictions = tables.read("nirs_predictions", clone=None)
    if len(predictions):
        yield Heading("Predictions for samples without a clone")
        yield Text(
            "Each of these counted as a clone of its own. If some are of one clone, the scores are too good.", True
        )
        shown = predictions.drop(columns=["institute", "season", "plot", "n_scans", "probability_positive"])
        yield Listing("nirs_predictions", shown.dropna(axis=1, how="all"), CHOOSE, title="Predictions per sample")
    if len(clones):
        yield Heading("Predictions per clone")
        caption = (
            "These are predictions, not measurements. `probability_positive` is that of `uncooked`, or of the rarer of "
            "two classes. `n_outside` counts plots unlike those that the model was trained on."
        )
        yield Listing("nirs_clones", clones.dropna(axis=1, how="all"), CHOOSE, caption, title="Predictions per clone")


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
    yield nirs_charts.search(metrics[(metrics["protocol"] == "grouped") & (metrics["stage"] == "cv")])
    if len(bands := tables.read("nirs_importance", **own)):
        yield nirs_charts.importance(bands)
    confusion = tables.read("nirs_confusion", protocol="grouped", **own)
    if classified := list(confusion["target"].unique()[:MAX_CURVES]):
        yield from nirs_charts.roc_curves(tables.read("nirs_roc", target=classified, **own))
    fits = {target: [nirs_charts.confusion_matrix(cells)] for target, cells in confusion.groupby("target")}
    if regressed := list(metrics.loc[metrics["rmse"].notna(), "target"].unique()):
        values = tables.read("nirs_validation", target=regressed, **own)
        fits |= {target: [nirs_charts.regression(rows)] for target, rows in values.groupby("target")}
    yield Choice("target", dict(sorted(fits.items())))
    metrics = metrics.replace({"protocol": OPTIMISTIC}).sort_values(["stage", "target"], ascending=[False, True])
    for name, scores in (("classifiers", CLASS_SCORES), ("regressions", VALUE_SCORES)):
        rows = metrics.loc[metrics[scores[0]].notna(), ["stage", "target", "protocol", *CANDIDATE, *scores]]
        caption = "The baseline always gives the commonest class, or the mean."
        yield Listing(f"nirs_{name}", rows, ["stage"], caption, title=f"Scores of the {name}, by target")
    if left_out.empty:
        return
    rows = left_out[["target", "left_out", "name", "n_tested", "score", "accuracy", "auc", "rmse", "bias"]]
    caption = "One trial or season left out, together with the clones that are predicted in it."
    yield Listing("nirs_left_out", rows.dropna(axis=1, how="all"), ["target"], caption, title="Scores in new trials")


PAGE = Page(
    "nirs",
    "NIRS models",
    62,
    (
        *("nirs_models", "nirs_metrics", "nirs_left_out", "nirs_confusion", "nirs_roc", "nirs_importance"),
        *("nirs_validation", "nirs_predictions", "nirs_clones", "nirs_instruments"),
    ),
    build,
)
