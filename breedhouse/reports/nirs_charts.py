"""The charts of the page on NIRS models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import BLUE, GREY, INK, ORANGE, Layer, category, colours, number
from breedhouse.reports.wavelengths import in_runs, wavelength_axis

ALGORITHMS = {"knn": "KNN", "pls": "PLS", "ridge": "ridge", "time": "from the time"}
STANDARD = {"classes": "classes from the predicted cooking time", "numbers": "ridge regression after SNV"}
PROTOCOLS = {"grouped": "on new clones", "published": "under the published protocol (optimistic)"}
STAGES = {"cv": "cross-validation", "holdout": "holdout"}
SCORES = {
    "new clones": (BLUE, "circle"),
    "published KNN: optimistic": (ORANGE, "triangle-up"),
    "published PLS: optimistic": (ORANGE, "square"),
    "a trial or season left out": (GREY, "diamond"),
    "chance": (INK, "M-0.15,-2H0.15V2H-0.15Z"),
}
"""Each kind of score's colour and shape."""


def protocols(models: pd.DataFrame, metrics: pd.DataFrame, left_out: pd.DataFrame) -> Chart:
    held = metrics[(metrics["protocol"] == "published") & (metrics["stage"] == "holdout")]
    parts = [
        left_out[["target", "score"]].assign(kind="a trial or season left out", left_out=left_out["name"]),
        models[["target"]].assign(score=models["chance"], kind="chance"),
        held[["target", "score"]].assign(kind=[f"published {ALGORITHMS[a]}: optimistic" for a in held["algorithm"]]),
        models[["target", "score"]].assign(kind="new clones"),
    ]
    rows = pd.concat([part for part in parts if len(part)]).dropna(subset="score")
    rows = rows[rows["target"].isin(models["target"])]
    kinds = [kind for kind in SCORES if kind in set(rows["kind"])]
    x = number("_x", "score", domain=[0, 1])
    y = category("target", models["target"])
    colour = colours("kind", kinds, on_top=True, range=[SCORES[kind][0] for kind in kinds])
    dots = charts.points(rows.assign(_x=rows["score"].clip(lower=0)), x, y, colour, size=70, opacity=1)
    dots = dots.also(shape=colours("kind", kinds, on_top=True, range=[SCORES[kind][1] for kind in kinds]))
    spans = models[["target", "score_low", "score_high"]].dropna()
    spans = spans.assign(_x=spans["score_low"].clip(lower=0), _x2=spans["score_high"].clip(lower=0))
    interval = Layer(spans, {"type": "rule", "color": BLUE, "strokeWidth": 2}, {"x": x, "x2": {"field": "_x2"}, "y": y})
    caption = "Trust the blue dots. Their lines are 90 % intervals. A negative R² is drawn at 0."
    return charts.layered("The score of each target", [interval, dots], caption, wide=True, height=32 * len(models))


def search(searched: pd.DataFrame, kind: str) -> Chart:
    names = searched["algorithm"].map(ALGORITHMS)
    candidates = names.where(searched["algorithm"] == "time", names + " " + searched["pretreatment"])
    cells = searched[["target", "score", "tuning"]].assign(candidate=candidates)
    x = category("candidate", sorted(candidates), labelAngle=-35)
    y = category("target", sorted(cells["target"]))
    frame = {"type": "rect", "filled": False, "stroke": ORANGE, "strokeWidth": 2, "width": 48, "height": 20}
    return charts.heat_map(
        f"The methods that were tried for {kind}",
        cells.assign(_shade=cells["score"].clip(lower=0)),
        x,
        y,
        charts.shading("_shade", 0, 1),
        "The score of each method on new clones. The chosen method has a frame. It is the standard method "
        f"({STANDARD[kind]}), unless another is clearly better.",
        printed={"field": "score", "format": ".2f"},
        over=[Layer(cells[searched["is_chosen"]], frame, {"x": x, "y": y})],
        wide=True,
        height=30 * cells["target"].nunique(),
        least_width=130 + 50 * candidates.nunique(),
    )


def roc_curves(roc: pd.DataFrame) -> Iterator[Chart]:
    targets = colours("target", roc["target"].unique())
    rates = np.linspace(0, 1, 101)
    for protocol, curves in roc.groupby("protocol"):
        means = []
        for target, own in curves.groupby("target"):
            found = [
                np.interp(rates, c["false_positive_rate"], c["true_positive_rate"]) for _, c in own.groupby("class")
            ]
            curve = {"false_positive_rate": [0, *rates], "sensitivity": [0, *np.mean(found, axis=0)]}
            means.append(pd.DataFrame({"target": target, **curve}))
        x, y = number("false_positive_rate", "1 − specificity"), number("sensitivity", "sensitivity")
        layers = [charts.diagonal(pd.Series([0, 1])), charts.lines(pd.concat(means), x, y, targets, order=False)]
        caption = (
            "A better model is closer to the top left corner. With more than two classes, the curve is their mean."
        )
        yield charts.layered(f"ROC curves {PROTOCOLS[protocol]}", layers, caption)


def confusion_matrix(cells: pd.DataFrame) -> Chart:
    """Of one target."""
    rows = pd.DataFrame({"measured": cells["observed_class"], "predicted": cells["predicted_class"]})
    rows["plots"] = cells["n"]
    rows["share_of_row"] = cells["n"] / cells.groupby("observed_class")["n"].transform("sum").clip(lower=1)
    classes = sorted({*rows["measured"], *rows["predicted"]})
    return charts.heat_map(
        "Measured and predicted classes",
        rows,
        category("predicted", classes, "predicted", labelAngle=0 if len(classes) <= 4 else -40),
        category("measured", classes, "measured"),
        charts.shading("share_of_row", 0, 1),
        "Numbers of plots, for new clones. The plots on the diagonal got the correct class.",
        printed={"field": "plots"},
    )


def regression(values: pd.DataFrame) -> Chart:
    """Of one target."""
    rows = values[["clone", "trial", "sample"]].assign(
        measured=values["observed_value"], prediction=values["predicted_value"], stage=values["stage"].map(STAGES)
    )
    return charts.scatter(
        "Measured and predicted values",
        rows.sort_values("stage", kind="stable"),
        number("measured", "measured"),
        number("prediction", "prediction"),
        colours("stage", STAGES.values(), range=[GREY, BLUE]),
        "Each dot is a plot, predicted by a model that had not seen its clone. A dot on the line is exactly right.",
        under=[charts.diagonal(rows["measured"])],
    )


def importance(bands: pd.DataFrame) -> Chart:
    rows, note = in_runs(bands, "target", "importance")
    rows, x = wavelength_axis(rows)
    centres = np.unique(rows["_x"])
    edges = np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
    at = np.searchsorted(centres, rows["_x"])
    encoding = {
        "x": x,
        "x2": {"field": "_x2"},
        "y": category("target", rows["target"]),
        "color": charts.shading("importance", 0, 100) | {"legend": None},
    }
    cells = Layer(rows.assign(_x=edges[at], _x2=edges[at + 1]), {"type": "rect", "x2Offset": 0.5}, encoding)
    caption = f"Darker wavelengths are more important to the chosen model.{note}"
    return charts.layered("Important wavelengths", [cells], caption, wide=True, height=26 * rows["target"].nunique())
