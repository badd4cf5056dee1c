"""The models' predictions for plots, and their summary per clone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from breedhouse.spectra.cooking import class_limits
from breedhouse.spectra.model import Model
from breedhouse.spectra.placing import SAMPLE
from breedhouse.spectra.scanned import Scanned


class Calls(NamedTuple):
    classes: pd.Series
    chances: pd.DataFrame
    """A column per class, in order."""

    def columns(self, positive_class: str | None) -> pd.DataFrame:
        own = self.chances.to_numpy()[np.arange(len(self.classes)), self.chances.columns.get_indexer(self.classes)]
        positive = np.nan if positive_class is None else self.chances[positive_class]
        return pd.DataFrame({"predicted_class": self.classes, "probability": own, "probability_positive": positive})


def predict_plots(
    models: Mapping[str, Model], scanned: Scanned, positive_classes: Mapping[str, str | None], outside_limit: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By target, a row per plot and per clone. Plots outside a model's range count only if the clone has no other."""
    plots, clones, plot_calls, clone_calls = {}, {}, {}, {}
    for target, model in models.items():
        predicted = model.predict(scanned.means)
        own = scanned.plots[[*SAMPLE, "plot", "clone", "n_scans"]].assign(distance=predicted["distance"])
        own["is_outside"] = (own["distance"] > outside_limit) | scanned.plots["is_outlier"]
        counted = own["clone"].where(~own["is_outside"] | own.groupby("clone")["is_outside"].transform("all"))
        plots[target] = own
        clones[target] = own.groupby("clone").agg(n_plots=("is_outside", "size"), n_outside=("is_outside", "sum"))
        if not model.classes:
            own["predicted_value"] = predicted["predicted_value"]
            clones[target]["predicted_value"] = predicted["predicted_value"].groupby(counted).mean()
            continue
        chances = predicted[list(range(len(model.classes)))].set_axis(model.classes, axis=1)
        votes = pd.get_dummies(predicted["predicted_class"]).reindex(columns=model.classes, fill_value=False)
        mean_chances = chances.groupby(counted).mean()
        # A probability is less than one vote, so it only settles ties.
        winners = (votes.groupby(counted).sum() + mean_chances / 2).idxmax(axis=1)
        plot_calls[target], clone_calls[target] = (
            Calls(predicted["predicted_class"], chances),
            Calls(winners, mean_chances),
        )
    for rows, calls in ((plots, plot_calls), (clones, clone_calls)):
        for target, called in without_contradictions(calls).items():
            rows[target] = rows[target].join(called.columns(positive_classes[target]))
    return (
        pd.concat(plots, names=["target"]).reset_index("target").reset_index(drop=True),
        pd.concat(clones, names=["target"]).reset_index(),
    )


def without_contradictions(calls: Mapping[str, Calls]) -> dict[str, Calls]:
    """Makes the cooking targets agree: what is cooked by one minute is cooked by every later one.

    Each minute's answer is taken from the target with the fewest classes. The answers are then sorted along the minutes
    (rearrangement: Chernozhukov et al. 2009). This changes nothing for plots whose classes all follow from the time.
    """
    limits = {target: class_limits(target, list(own.chances)) for target, own in calls.items()}
    cooking = sorted((target for target in calls if limits[target]), key=lambda target: len(limits[target]))
    answers: dict[int, np.ndarray] = {}
    for target in cooking:
        classes, chances = calls[target]
        for at, limit in enumerate(limits[target]):
            is_cooked, chance = chances.columns.get_indexer(classes) <= at, chances.iloc[:, : at + 1].sum(axis=1)
            answers.setdefault(limit, np.array([is_cooked, chance], float))
    minutes, agreed = sorted(answers), dict(calls)
    in_order = np.sort([answers[limit] for limit in minutes], axis=0)
    for target in cooking:
        is_cooked, chance = in_order[np.searchsorted(minutes, limits[target])].transpose(1, 2, 0)
        index, names = calls[target].chances.axes
        chances = pd.DataFrame(np.diff(chance, prepend=0, append=1).clip(0), index, names)
        agreed[target] = Calls(pd.Series(names[(is_cooked == 0).sum(axis=1)], index), chances)
    return agreed
