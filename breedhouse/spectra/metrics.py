"""Scores of classifiers and regressions, by the standard formulas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

N_RESAMPLES = 400


def confusions(truth: np.ndarray, called: np.ndarray, n_classes: int, part: np.ndarray | int = 0) -> np.ndarray:
    """Parts × true class × called class."""
    cells = (part * n_classes + truth) * n_classes + called
    return np.bincount(cells, minlength=(np.max(part) + 1) * n_classes**2).reshape(-1, n_classes, n_classes)


def balanced_accuracy(confusion: np.ndarray) -> np.ndarray:
    """The mean recall of the classes that occur, for a stack of confusion matrices."""
    totals = confusion.sum(axis=-1)
    return (np.diagonal(confusion, axis1=-2, axis2=-1) / np.maximum(totals, 1)).sum(axis=-1) / (totals > 0).sum(axis=-1)


def auc(is_positive: np.ndarray, score: np.ndarray) -> float:
    """The area under the ROC curve, as the share of pairs that are in the right order. A tie counts half."""
    positives, negatives = score[is_positive], np.sort(score[~is_positive])
    below, not_above = (np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return _ratio((below + not_above) / 2, len(positives) * len(negatives))


def class_scores(
    truth: np.ndarray, responses: np.ndarray, classes: Sequence[str], positive: int | None
) -> dict[str, Any]:
    """Without a `positive` class, sensitivity, specificity and AUC are means of each class against the rest."""
    [confusion] = confusions(truth, responses.argmax(axis=1), len(classes))
    n, right, true, called = len(truth), np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    judged = np.flatnonzero(true) if positive is None else [positive]
    by_chance = true @ called / n
    return {
        "accuracy": right.sum() / n,
        "balanced_accuracy": float(balanced_accuracy(confusion)),
        "kappa": _ratio(right.sum() - by_chance, n - by_chance),
        "sensitivity": np.mean([_ratio(right[c], true[c]) for c in judged]),
        "specificity": np.mean([1 - _ratio(called[c] - right[c], n - true[c]) for c in judged]),
        "auc": np.mean([auc(truth == c, responses[:, c]) for c in judged]),
        "baseline_accuracy": true.max() / n,
        "baseline_balanced_accuracy": 1 / np.count_nonzero(true),
    }


def regression_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    """R² is the share of variance explained, not the squared correlation: a bias lowers it."""
    rmse = np.sqrt(np.mean((predicted - truth) ** 2))
    return {
        "rmse": rmse,
        "r2": 1 - _ratio(rmse**2, truth.var()),
        "correlation": _ratio(np.mean((truth - truth.mean()) * predicted), truth.std() * predicted.std()),
        "rpd": _ratio(truth.std(ddof=1), rmse) if len(truth) > 1 else np.nan,
        "bias": np.mean(predicted - truth),
        "baseline_rmse": truth.std(),
    }


def score_interval(
    truth: np.ndarray, responses: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """A 90 % interval of the balanced accuracy, or of R², from resampling whole groups."""
    _, group = np.unique(groups, return_inverse=True)
    n_groups = group.max() + 1
    draws = rng.multinomial(n_groups, np.full(n_groups, 1 / n_groups), N_RESAMPLES)
    if truth.dtype.kind == "f":
        centred, errors = truth - truth.mean(), responses[:, 0] - truth
        n, total, squares, misses = (draws @ np.bincount(group, v) for v in (None, centred, centred**2, errors**2))
        scores = 1 - misses / np.maximum(squares - total**2 / n, 1e-12)
    else:
        own = confusions(truth, responses.argmax(axis=1), responses.shape[1], group)
        scores = balanced_accuracy(np.tensordot(draws, own, 1))
    low, high = np.quantile(scores, [0.05, 0.95])
    return low, high


def _ratio(above: float, below: float) -> float:
    return above / below if below else np.nan
