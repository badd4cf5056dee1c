"""The figures of the page on NIRS models."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.figures import GREY, colour

Panel = Callable[[Any, pd.DataFrame], None]
ALGORITHMS = {"knn": "KNN", "pls": "PLS"}
PROTOCOLS = {"grouped": "grouped: new clones", "published": "published: optimistic"}
MAX_CLASSES = 12
"""A larger confusion matrix is drawn without its numbers."""


def protocols(axes: Any, models: pd.DataFrame, metrics: pd.DataFrame, left_out: pd.DataFrame) -> None:
    place = pd.Series(range(len(models)), models["target"])
    axes.plot(models["chance"], place, "|", ms=16, mew=2, color="#444444", label="chance")
    if len(left_out):
        y = left_out["target"].map(place) + 0.25
        axes.plot(left_out["score"].clip(lower=0), y, ".", color=GREY, label="a trial or season left out")
    axes.hlines(place, models["score_low"].clip(lower=0), models["score_high"].clip(lower=0), color=colour(0))
    axes.plot(models["score"].clip(lower=0), place, "o", ms=7, color=colour(0), label=PROTOCOLS["grouped"])
    held = metrics[(metrics["protocol"] == "published") & (metrics["stage"] == "holdout")]
    for algorithm, own in held.groupby("algorithm"):
        label, marker = f"published {ALGORITHMS[algorithm]}: optimistic", "^" if algorithm == "knn" else "s"
        axes.plot(own["score"].clip(lower=0), own["target"].map(place), marker, mfc="none", c=colour(1), label=label)
    axes.set(xlim=(-0.01, 1.01), ylim=(len(place) - 0.4, -0.6), xlabel="balanced accuracy, or R² (0 if negative)")
    axes.set_yticks(place, place.index)
    axes.grid(axis="x")
    axes.figure.legend(loc="outside upper right", ncols=5)


def search(axes: Any, searched: pd.DataFrame) -> None:
    from matplotlib.patches import Rectangle

    scores = searched.pivot(index="target", columns=["algorithm", "pretreatment"], values="score").sort_index(axis=1)
    values = scores.to_numpy(float)
    axes.imshow(values, cmap="Greens", vmin=0.2, vmax=1.5, aspect="auto")
    for row, column in np.argwhere(~np.isnan(values)):
        axes.text(column, row, f"{values[row, column]:.2f}", ha="center", va="center", size=8, in_layout=False)
    for chosen in searched[searched["is_chosen"]].itertuples():
        corner = scores.columns.get_loc((chosen.algorithm, chosen.pretreatment)), scores.index.get_loc(chosen.target)
        axes.add_patch(Rectangle((corner[0] - 0.48, corner[1] - 0.46), 0.96, 0.92, fill=False, lw=1.5))
    labels = [f"{ALGORITHMS[algorithm]} {pretreatment}" for algorithm, pretreatment in scores.columns]
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(scores)), scores.index)


def roc_curves(grid: Any, roc: pd.DataFrame) -> None:
    shades = {target: colour(index) for index, target in enumerate(roc["target"].unique())}
    rates = np.linspace(0, 1, 201)
    for axes, (protocol, curves) in zip(grid[0], roc.groupby("protocol"), strict=False):
        for target, own in curves.groupby("target"):
            found = [
                np.interp(rates, c["false_positive_rate"], c["true_positive_rate"]) for _, c in own.groupby("class")
            ]
            axes.plot([0, *rates], [0, *np.mean(found, axis=0)], color=shades[target], lw=1.3, label=target)
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.set(title=PROTOCOLS[protocol], xlabel="1 − specificity", ylabel="sensitivity")
    grid[0, 0].figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center")


def per_target(grid: Any, panel: Panel, rows: pd.DataFrame) -> None:
    for axes in grid.flat[rows["target"].nunique() :]:
        axes.remove()
    for axes, (target, own) in zip(grid.flat, rows.groupby("target"), strict=False):
        panel(axes, own)
        axes.set_title(target)


def confusions(axes: Any, cells: pd.DataFrame) -> None:
    counts = cells.pivot(index="observed_class", columns="predicted_class", values="n")
    values, names = counts.to_numpy(), [name.removesuffix(" min")[:14] for name in counts.index]
    axes.imshow(
        values / np.maximum(values.sum(axis=1, keepdims=True), 1), cmap="Greens", vmin=0, vmax=1.6, aspect="auto"
    )
    if len(values) <= MAX_CLASSES:
        for (row, column), count in np.ndenumerate(values):
            axes.text(column, row, count, ha="center", va="center", in_layout=False)
        axes.set_xticks(range(len(names)), names, size=8, rotation=90 * (len(names) > 3))
        axes.set_yticks(range(len(names)), names, size=8)
    axes.set(xlabel="predicted", ylabel="measured")


def regressions(axes: Any, values: pd.DataFrame) -> None:
    for stage, shade in (("cv", GREY), ("holdout", colour(0))):
        own = values[values["stage"] == stage]
        axes.plot(own["observed_value"], own["predicted_value"], ".", ms=4, color=shade, label=stage)
    middle = values["observed_value"].mean()
    axes.axline((middle, middle), slope=1, color="#444444", lw=0.8)
    axes.set(xlabel="measured", ylabel="predicted")
    axes.legend(loc="upper left", handletextpad=0)


def importance(axes: Any, bands: pd.DataFrame) -> None:
    table = bands.pivot(index="target", columns="nm", values="importance")
    x = wavelength_axis(axes, table.columns.to_numpy())
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    axes.pcolormesh(edges, np.arange(len(table) + 1) - 0.5, table.to_numpy(), cmap="Greens", vmin=0, vmax=100)
    axes.set_yticks(range(len(table)), table.index)
    axes.invert_yaxis()


def wavelength_axis(axes: Any, nm: np.ndarray) -> np.ndarray:
    """Label the axis, and give the bands' places on it. The mid-infrared is drawn in wavenumbers, as is usual."""
    if nm.max() <= 3300:
        axes.set(xlim=(nm.min(), nm.max()), xlabel="wavelength (nm)")
        return nm
    axes.set(xlim=(1e7 / nm.min(), 1e7 / nm.max()), xlabel="wavenumber (1/cm)")
    return 1e7 / nm
