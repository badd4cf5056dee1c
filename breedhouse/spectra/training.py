"""For one target: choose a model, score it on clones that it has not seen, and train it on all of them."""

import zlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.spectra.metrics import confusions, score_interval
from breedhouse.spectra.model import Model, fit_model
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import SAMPLE
from breedhouse.spectra.pretreat import Pretreatment, Treated
from breedhouse.spectra.scanned import Scanned
from breedhouse.spectra.search import Candidate, Outcome, Tuned
from breedhouse.spectra.splits import Splitter
from breedhouse.spectra.targets import UNCOOKED, class_order
from breedhouse.spectra.validation import Protocol, grouped, left_out_scores, published, training_rows
from breedhouse.wording import first_few

MERIT = attrgetter("merit")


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


@dataclass(frozen=True)
class Trainer:
    scanned: Scanned
    references: pd.DataFrame
    """`SAMPLE`, target, and `value` or `class`."""
    options: NirsOptions

    def train(self, target: str) -> Trained:
        result = Trained()
        try:
            rows, outcome = self._outcome(target, result.skipped)
        except NotEnoughDataError as reason:
            result.skipped.append(str(reason))
            return result
        rng = np.random.default_rng([self.options.seed, zlib.crc32(target.encode())])
        splitter = Splitter(self.scanned.groups[rows], outcome.truth, rng)
        protocol = grouped(self.scanned.means[rows], outcome, splitter, self.options)
        searched = protocol.search([self._pretreatment(name) for name in self.options.pretreatments])
        best = max(searched, key=MERIT)
        _record_search(result, protocol, searched, best.candidate)
        self._finish(result, protocol, best, splitter, self.scanned.plots.iloc[rows])
        if self.options.published != "none":
            self._as_published(result, rows, outcome, best.candidate, rng)
        return result

    def _outcome(self, target: str, skipped: list[str]) -> tuple[np.ndarray, Outcome]:
        """The plots that can train, and what is known of them."""
        plots = self.scanned.plots.assign(row=self.scanned.plots.index, group=self.scanned.groups)
        known = plots[~plots["is_outlier"]].merge(self.references[self.references["target"] == target], on=SAMPLE)
        least = max(self.options.min_clones, 2 * self.options.folds, int(np.ceil(2 / self.options.holdout)))
        if (count := known["group"].nunique()) < least:
            raise NotEnoughDataError(f"Only {count} scanned clones have reference values; {least} are needed.")
        if known["class"].isna().all():
            if known["value"].nunique() == 1:
                raise NotEnoughDataError("Every scanned plot has the same value.")
            return known["row"].to_numpy(), Outcome(known["value"].to_numpy(float))
        if known["class"].isna().any():
            raise NotEnoughDataError("Some institutes give it as numbers and others as text. List it in `categorical`.")
        sizes = known.groupby("class")["group"].nunique()
        small = sizes[sizes < self.options.min_class_clones]
        if len(small):
            listed = first_few((f"{name!r} ({size})" for name, size in small.items()), 8)
            skipped.append(
                f"A class needs {self.options.min_class_clones} clones to be split. These have fewer, so their plots "
                f"are set aside and the class is never predicted: {listed}."
            )
        known = known[~known["class"].isin(small.index)]
        classes = class_order(known["class"])
        if len(classes) < 2 or known["group"].nunique() < least:
            raise NotEnoughDataError(
                f"A classifier needs two classes that are large enough, and {least} clones in all."
            )
        truth = pd.Index(classes).get_indexer(known["class"])
        positive = classes.index(UNCOOKED) if UNCOOKED in classes else int(np.bincount(truth).argmin())
        return known["row"].to_numpy(), Outcome(truth, tuple(classes), positive if len(classes) == 2 else None)

    def _finish(
        self, result: Trained, protocol: Protocol, best: Tuned, splitter: Splitter, plots: pd.DataFrame
    ) -> None:
        """All that follows the choice."""
        outcome, held, chosen = protocol.outcome, protocol.holdout.tested, best.candidate
        pretreatment = self._pretreatment(chosen.pretreatment)
        treated = pretreatment(protocol.spectra)
        unseen = np.empty(outcome.y.shape)
        unseen[protocol.cv.tested[: len(best.first_repeat)]] = best.first_repeat
        unseen[held] = _record_holdout(result, protocol, chosen, treated, is_chosen=True)
        _record_curves(result, protocol, chosen, unseen[held])
        stage = np.where(np.isin(np.arange(len(plots)), held), "holdout", "cv")
        named = {column: plots[column].to_numpy() for column in [*SAMPLE, "clone"]}
        result.add_columns("validation", named | {"stage": stage} | _beside(outcome, unseen))

        trials = plots["trial"] + " (" + plots["institute"] + ", " + plots["season"] + ")"
        units = {"trial": trials, "season": plots["season"]}
        scores = left_out_scores(units, chosen, treated, outcome, splitter, self.options)
        result.tables["left_out"] += scores

        counts = np.bincount(training_rows(np.arange(len(plots)), outcome, splitter, self.options))
        result.model, importance = fit_model(protocol.spectra, outcome, counts, pretreatment, chosen, unseen)
        result.add_columns("importance", {"nm": self.scanned.nm, "importance": importance})
        low, high = score_interval(outcome.truth[held], unseen[held], splitter.groups[held], splitter.rng)
        summary = asdict(chosen) | {
            "positive_class": _positive(outcome),
            "n_plots": len(plots),
            "n_clones": len(np.unique(splitter.groups)),
            "score": outcome.scores(held, unseen[held])["balanced_accuracy" if outcome.classes else "r2"],
            "score_low": low,
            "score_high": high,
        }
        chance = 1 / len(np.unique(outcome.truth[held])) if outcome.classes else 0.0
        result.tables["models"].append(summary | {"chance": chance, "beats_chance": bool(low > chance)})

    def _as_published(
        self, result: Trained, rows: np.ndarray, outcome: Outcome, chosen: Candidate, rng: np.random.Generator
    ) -> None:
        place = pd.Index(rows).get_indexer(self.scanned.plot_of)
        per_scan = replace(outcome, truth=outcome.truth[place[place >= 0]])
        protocol = published(self.scanned.spectra[place >= 0], per_scan, rng, self.options)
        names = self.options.pretreatments if self.options.published == "all" else [chosen.pretreatment]
        searched = protocol.search([self._pretreatment(name) for name in names])
        _record_search(result, protocol, searched, None)
        best = max(searched, key=MERIT).candidate
        treated = self._pretreatment(best.pretreatment)(protocol.spectra)
        for candidate in (tuned.candidate for tuned in searched if tuned.candidate.pretreatment == best.pretreatment):
            responses = _record_holdout(result, protocol, candidate, treated, is_chosen=False)
            if candidate == best:
                _record_curves(result, protocol, best, responses)

    def _pretreatment(self, name: str) -> Pretreatment:
        options = self.options
        return Pretreatment(name, self.scanned.nm, options.joints, options.derivative_window, options.smoothing_window)


def _positive(outcome: Outcome) -> str | None:
    return None if outcome.positive is None else outcome.classes[outcome.positive]


def _beside(outcome: Outcome, responses: np.ndarray) -> dict[str, np.ndarray]:
    if not outcome.classes:
        return {"observed_value": outcome.truth, "predicted_value": responses[:, 0]}
    names = np.array(outcome.classes)
    return {"observed_class": names[outcome.truth], "predicted_class": names[responses.argmax(axis=1)]}


def _record_search(result: Trained, protocol: Protocol, searched: list[Tuned], chosen: Candidate | None) -> None:
    common = {"protocol": protocol.name, "stage": "cv", "positive_class": _positive(protocol.outcome)}
    for tuned in searched:
        own = {"is_chosen": tuned.candidate == chosen, "n_tested": len(tuned.first_repeat)}
        result.tables["metrics"].append(asdict(tuned.candidate) | tuned.scores | common | own)


def _record_holdout(
    result: Trained, protocol: Protocol, candidate: Candidate, treated: Treated, *, is_chosen: bool
) -> np.ndarray:
    responses = candidate.responses(treated, protocol.outcome, protocol.holdout)
    row = asdict(candidate) | protocol.outcome.scores(protocol.holdout.tested, responses)
    row |= {"protocol": protocol.name, "stage": "holdout", "positive_class": _positive(protocol.outcome)}
    result.tables["metrics"].append(row | {"is_chosen": is_chosen, "n_tested": len(responses)})
    return responses


def _record_curves(result: Trained, protocol: Protocol, candidate: Candidate, responses: np.ndarray) -> None:
    """The holdout's confusion matrix and ROC curves."""
    from sklearn.metrics import roc_curve  # Late: it is slow to import.

    if not (classes := protocol.outcome.classes):
        return
    truth, common = protocol.outcome.truth[protocol.holdout.tested], {"protocol": protocol.name}
    common["algorithm"] = candidate.algorithm
    counts = confusions(truth, responses.argmax(axis=1), len(classes)).ravel()
    for (observed, predicted), count in zip(product(classes, classes), counts, strict=True):
        result.tables["confusion"].append(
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
            result.add_columns("roc", curve | common)
