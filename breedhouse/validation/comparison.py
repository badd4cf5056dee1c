"""Model against model, on the clones and the markers that both have."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.validation.ability import correlation

OF_TRAIT = ["model", "training"]
"""What tells the models of one trait apart."""
PAIR = ("model_a", "training_a", "model_b", "training_b")


def compare_gebvs(gebv: pd.DataFrame, top: int, everyone: str) -> pd.DataFrame:
    """Every pair of one trait's models that rank, on each institute's clones and, as `everyone`, on all of them."""
    ranked = gebv[gebv["rank"].notna()]
    groups = [*ranked.groupby("institute"), *[(everyone, ranked)] * (ranked["institute"].nunique() > 1)]
    rows = []
    for institute, own in groups:
        values, ranks = (own.pivot(index="clone", columns=OF_TRAIT, values=column) for column in ("gebv", "rank"))
        for pair, a, b, both in _pairs(values):
            agreement = _agreement(values[[a, b]].to_numpy(float)[both], ranks[[a, b]].to_numpy(float)[both], top)
            rows.append(pair | {"institute": institute} | agreement)
    return pd.DataFrame(rows)


def compare_effects(effects: pd.DataFrame, shared: pd.DataFrame) -> pd.DataFrame:
    """The correlation of marker effects for every pair of one trait's models that have markers in common.

    Between training sets only the `shared` markers count: training, marker, a `position` that is the same in every
    training set, and `is_flipped` where that set counts the other allele.
    """
    oriented = effects.merge(shared, on=["training", "marker"])
    oriented["effect"] *= np.where(oriented["is_flipped"], -1, 1)
    wide = [own.pivot(index="marker", columns=OF_TRAIT, values="effect") for _, own in effects.groupby("training")]
    across = oriented.pivot(index="position", columns=OF_TRAIT, values="effect")
    rows = []
    for values in (*wide, across):
        for pair, a, b, both in _pairs(values):
            if values is not across or pair["training_a"] != pair["training_b"]:
                first, second = values[[a, b]].to_numpy(float)[both].T
                rows.append(pair | {"n_markers": len(first), "pearson": correlation(first, second)})
    return pd.DataFrame(rows)


def _pairs(values: pd.DataFrame) -> Iterator[tuple[dict[str, Any], Any, Any, np.ndarray]]:
    """Each pair of columns with three rows in common: their names as `PAIR`, their labels, and those rows."""
    known = {model: values[model].notna().to_numpy() for model in sorted(values.columns)}
    for a, b in combinations(known, 2):
        if (both := known[a] & known[b]).sum() >= 3:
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
