"""What training one target gives: its model, and the rows of the tables of scores."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any

import numpy as np

from breedhouse.spectra.metrics import confusions
from breedhouse.spectra.model import Model
from breedhouse.spectra.search import Candidate, Outcome, Tuned, mean_scores
from breedhouse.spectra.validation import Protocol


@dataclass
class Trained:
    model: Model | None = None
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    """The rows of `models`, `metrics`, `confusion`, `roc`, `validation`, `left_out` and `importance`."""
    skipped: list[str] = field(default_factory=list)
    """Why there is no model, or why some class is not in it."""

    def add_columns(self, table: str, columns: dict[str, Any]) -> None:
        """Rows from arrays of one length. A single value serves every row."""
        values = np.broadcast_arrays(*(np.asarray(column, object) for column in columns.values()))
        self.tables[table] += [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]

    def add_search(self, protocol: Protocol, searched: list[Tuned], chosen: Candidate | None) -> None:
        outcome = protocol.outcome
        common = {"protocol": protocol.name, "stage": "cv", "positive_class": outcome.positive_class}
        for tuned in searched:
            scores = mean_scores(outcome, protocol.cv.tested, tuned.responses, protocol.repeat)
            own = {"is_chosen": tuned.candidate == chosen, "n_tested": int(np.sum(protocol.repeat == 0))}
            self.tables["metrics"].append(asdict(tuned.candidate) | scores | common | own)

    def add_holdout(self, protocol: Protocol, candidate: Candidate, tested: np.ndarray, responses: np.ndarray) -> None:
        row = asdict(candidate) | protocol.outcome.scores(tested, responses)
        row |= {"protocol": protocol.name, "stage": "holdout", "positive_class": protocol.outcome.positive_class}
        self.tables["metrics"].append(row | {"is_chosen": protocol.name == "grouped", "n_tested": len(responses)})

    def add_curves(self, protocol: Protocol, candidate: Candidate, tested: np.ndarray, responses: np.ndarray) -> None:
        """The holdout's confusion matrix and ROC curves."""
        from sklearn.metrics import roc_curve  # Late: it is slow to import.

        if not (classes := protocol.outcome.classes):
            return
        truth, common = protocol.outcome.truth[tested], {"protocol": protocol.name}
        common["algorithm"] = candidate.algorithm
        counts = confusions(truth, responses.argmax(axis=1), len(classes)).ravel()
        for (observed, predicted), count in zip(product(classes, classes), counts, strict=True):
            self.tables["confusion"].append(
                {"observed_class": observed, "predicted_class": predicted, "n": count} | common
            )
        for place, name in enumerate(classes):
            if protocol.outcome.positive in (None, place) and 0 < (truth == place).sum() < len(truth):
                false, true, _ = roc_curve(truth == place, responses[:, place])
                curve = {
                    "class": name,
                    "point": np.arange(len(true)),
                    "false_positive_rate": false,
                    "true_positive_rate": true,
                }
                self.add_columns("roc", curve | common)


def observed_and_predicted(outcome: Outcome, responses: np.ndarray) -> dict[str, np.ndarray]:
    if not outcome.classes:
        return {"observed_value": outcome.truth, "predicted_value": responses[:, 0]}
    names = np.array(outcome.classes)
    return {"observed_class": names[outcome.truth], "predicted_class": names[responses.argmax(axis=1)]}
