"""Model against model, on the clones and the markers that both have."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.prediction.validation.ability import correlation

OF_TRAIT = ["model", "training"]
"""What tells the models of one trait apart."""
Model = tuple[str, str]
PAIR = ("model_a", "training_a", "model_b", "training_b")


def compare_gebvs(gebv: pd.DataFrame, top: int, everyone: str) -> pd.DataFrame:
    """Every pair of one trait's models that rank, on each institute's clones and, as `everyone`, on all of them."""
    ranked = gebv[gebv["rank"].notna()]
    groups = list(ranked.groupby("institute"))
    if len(groups) > 1:
        groups.append((everyone, ranked))
    rows = []
    for institute, own in groups:
        values, ranks = _by_model(own, "clone", "gebv"), _by_model(own, "clone", "rank")
        for pair, a, b, both in _pairs(values):
            their_values, their_ranks = (np.column_stack([of[a][both], of[b][both]]) for of in (values, ranks))
            rows.append(pair | {"institute": institute} | _agreement(their_values, their_ranks, top))
    return pd.DataFrame(rows)


def compare_effects(effects: pd.DataFrame, shared: pd.DataFrame) -> pd.DataFrame:
    """The correlation of marker effects for every pair of one trait's models that have markers in common.

    Between training sets only the `shared` markers count: training, marker, a `position` that is the same in every
    training set, and `is_flipped` where that set counts the other allele.
    """
    within = [_by_model(own, "marker", "effect") for _, own in effects.groupby("training")]
    across = {}
    if len(within) > 1:
        oriented = effects.merge(shared, on=["training", "marker"])
        oriented["effect"] *= np.where(oriented["is_flipped"], -1, 1)
        across = _by_model(oriented, "position", "effect")
    rows = []
    for values in (*within, across):
        for pair, a, b, both in _pairs(values):
            if values is not across or pair["training_a"] != pair["training_b"]:
                pearson = correlation(values[a][both], values[b][both])
                rows.append(pair | {"n_markers": int(both.sum()), "pearson": pearson})
    return pd.DataFrame(rows)


def _by_model(rows: pd.DataFrame, label: str, column: str) -> dict[Model, np.ndarray]:
    """Each model's values of a column, with a place for every label. NaN where it has none."""
    place, labels = rows[label].factorize()
    values = rows[column].to_numpy(float)
    found = {}
    for model, at in rows.groupby(OF_TRAIT).indices.items():
        found[model] = np.full(len(labels), np.nan)
        found[model][place[at]] = values[at]
    return found


def _pairs(values: Mapping[Model, np.ndarray]) -> Iterator[tuple[dict[str, Any], Model, Model, np.ndarray]]:
    """Each pair of models with three places in common: their names as `PAIR`, their keys, and those places."""
    for a, b in combinations(sorted(values), 2):
        if (both := ~np.isnan(values[a] + values[b])).sum() >= 3:
            yield dict(zip(PAIR, (*a, *b), strict=True)), a, b, both


def _agreement(values: np.ndarray, ranks: np.ndarray, top: int) -> dict[str, float]:
    from scipy.stats import kendalltau  # Late: it is slow to import.

    n_top = min(top, len(values) // 2)
    best = np.argsort(ranks, axis=0)[:n_top]
    tied = np.round(values / np.maximum(np.abs(values).max(axis=0), 1e-300), 9)  # Duplicates tie exactly.
    return {
        "n_clones": len(values),
        "pearson": correlation(*values.T),
        "kendall": float(kendalltau(*tied.T).statistic),
        "n_top": n_top,
        "top_overlap": len(np.intersect1d(*best.T)),
        "top_overlap_by_chance": n_top**2 / len(values),
    }
