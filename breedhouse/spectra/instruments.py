"""Compares two instruments on the same plots."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from breedhouse.spectra.metrics import balanced_accuracy, confusions, regression_scores
from breedhouse.spectra.placing import SAMPLE

MIN_PLOTS = 10


def compare_instruments(validation: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Per target and pair of instruments, the scores on the plots that both scanned, each from unseen clones."""
    for target, own in validation.groupby("target"):
        for (name_a, a), (name_b, b) in combinations(own.groupby("instrument"), 2):
            both = a.merge(b, on=SAMPLE, suffixes=("_a", "_b"))
            if len(both) < MIN_PLOTS:
                continue
            if both["predicted_class_a"].notna().all():
                agreement = (both["predicted_class_a"] == both["predicted_class_b"]).mean()
            else:
                agreement = both["predicted_value_a"].corr(both["predicted_value_b"])
            pair = {"target": target, "instrument_a": name_a, "instrument_b": name_b, "n_plots": len(both)}
            yield pair | {"score_a": _score(both, "a"), "score_b": _score(both, "b"), "agreement": agreement}


def _score(both: pd.DataFrame, side: str) -> float:
    if both[f"predicted_class_{side}"].isna().any():
        return regression_scores(*both[[f"observed_value_{side}", f"predicted_value_{side}"]].to_numpy().T)["r2"]
    codes, classes = pd.factorize(pd.concat([both[f"observed_class_{side}"], both[f"predicted_class_{side}"]]))
    return balanced_accuracy(confusions(codes[: len(both)], codes[len(both) :], len(classes)))[0]
