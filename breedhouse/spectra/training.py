"""For each target: choose a model, score it on clones that it has not seen, and train it on all of them."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.spectra.cooking import Times, class_limits
from breedhouse.spectra.metrics import score_interval
from breedhouse.spectra.model import fit_model
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import SAMPLE
from breedhouse.spectra.pretreat import Pretreatment, Treated
from breedhouse.spectra.records import Trained, observed_and_predicted
from breedhouse.spectra.scanned import Scanned
from breedhouse.spectra.search import TIME, Outcome, Tuned, choose
from breedhouse.spectra.splits import Splitter
from breedhouse.spectra.targets import COOKING_TIME, UNCOOKED, class_order
from breedhouse.spectra.time_model import TimeChoice, TimeClasses, TimeModel
from breedhouse.spectra.validation import (
    Plan,
    Protocol,
    grouped,
    left_out_scores,
    plan_splits,
    published,
    training_rows,
)
from breedhouse.wording import first_few


@dataclass(frozen=True)
class Search:
    """One target's search, under each of its plans. The last one chooses the model in use."""

    plans: list[Plan]
    protocols: list[Protocol]
    candidates: list[Tuned]
    """Those of the last plan."""
    chosen: list[Tuned]
    held: np.ndarray
    """The plots that had no part in the choice of the model that predicts them: the holdout, or all if nested."""
    unseen: np.ndarray
    """Plots × responses, each from a model without the plot's clone."""


@dataclass(frozen=True)
class Trainer:
    scanned: Scanned
    references: pd.DataFrame
    """As in `nirs_references`."""
    options: NirsOptions

    def train_all(self, mapper: Callable[..., Iterable[Trained]] = map) -> dict[str, Trained]:
        """By target. The cooking time comes first, since its model competes for the cooking classes."""
        targets = list(self.references["target"].unique())
        first, time = {}, None
        if COOKING_TIME in targets:
            targets.remove(COOKING_TIME)
            first[COOKING_TIME], time = self._train(COOKING_TIME, None)
        return first | dict(zip(targets, mapper(partial(self.train, time=time), targets), strict=True))

    def train(self, target: str, time: TimeModel | None = None) -> Trained:
        return self._train(target, time if TIME in self.options.algorithms else None)[0]

    def _train(self, target: str, time: TimeModel | None) -> tuple[Trained, TimeModel | None]:
        result = Trained()
        try:
            known, outcome = self._outcome(target, result.skipped)
        except NotEnoughDataError as reason:
            result.skipped.append(str(reason))
            return result, None
        rows = known["row"].to_numpy()
        rng = np.random.default_rng([self.options.seed, zlib.crc32(target.encode())])
        splitter = Splitter(self.scanned.groups[rows], outcome.truth, rng)
        by_time = None
        if time and (limits := class_limits(target, outcome.classes)):
            by_time = time.for_classes(rows, limits)
        search = self._search(rows, outcome, splitter, by_time)
        importance = self._finish(result, rows, search, splitter, by_time)
        if self.options.published != "none":
            self._as_published(result, rows, outcome, search.chosen[-1].candidate.pretreatment, rng)
        is_time = target == COOKING_TIME and not outcome.classes
        return result, self._time_model(result, known, search, importance) if is_time else None

    def _outcome(self, target: str, skipped: list[str]) -> tuple[pd.DataFrame, Outcome]:
        """The plots that can train, and what is known of them."""
        plots = self.scanned.plots.assign(row=self.scanned.plots.index, group=self.scanned.groups)
        known = plots[~plots["is_outlier"]].merge(self.references[self.references["target"] == target], on=SAMPLE)
        least = max(self.options.min_clones, 2 * self.options.folds, int(np.ceil(2 / self.options.holdout)))
        if (count := known["group"].nunique()) < least:
            raise NotEnoughDataError(f"Only {count} scanned clones have reference values; {least} are needed.")
        if target == COOKING_TIME and known["class"].isna().all():
            minutes = Times.of(known).minutes()
            if len(np.unique(minutes)) < 3:
                raise NotEnoughDataError("A model of the time needs at least three different cooking times.")
            return known, Outcome(minutes)
        if known["class"].isna().all():
            if known["value"].nunique() == 1:
                raise NotEnoughDataError("Every scanned plot has the same value.")
            return known, Outcome(known["value"].to_numpy(float))
        if known["class"].isna().any():
            raise NotEnoughDataError("Some institutes give it as numbers and others as text. List it in `categorical`.")
        sizes = known.groupby("class")["group"].nunique()
        small = sizes[sizes < self.options.min_class_clones]
        if len(small):
            listed = first_few((f"{name!r} ({size})" for name, size in small.items()), 8)
            skipped.append(
                f"A class needs {self.options.min_class_clones} clones for training and testing. These classes have "
                f"fewer, so they are never predicted and their plots are set aside: {listed}."
            )
        known = known[~known["class"].isin(small.index)]
        classes = class_order(known["class"])
        if len(classes) < 2 or known["group"].nunique() < least:
            raise NotEnoughDataError(
                f"A classifier needs two classes that are large enough, and {least} clones in all."
            )
        truth = pd.Index(classes).get_indexer(known["class"])
        positive = classes.index(UNCOOKED) if UNCOOKED in classes else int(np.bincount(truth).argmin())
        return known, Outcome(truth, tuple(classes), positive if len(classes) == 2 else None)

    def _search(self, rows: np.ndarray, outcome: Outcome, splitter: Splitter, by_time: TimeClasses | None) -> Search:
        if by_time:
            *outer, last = (plan.among(by_time.places) for plan in by_time.time.plans)
            plans = [*(plan.once() for plan in outer), last]  # Only a clear win counts here, and one repeat shows it.
        else:
            plans = plan_splits(splitter, self.options)
        protocols = [grouped(plan, outcome, splitter, self.options) for plan in plans]
        searched = [[by_time.tuned(at, protocol)] if by_time else [] for at, protocol in enumerate(protocols)]

        @lru_cache(maxsize=1)
        def treated(name: str) -> Treated:
            return self._pretreatment(name)(self.scanned.means[rows])

        for name in () if by_time and self.options.algorithms == (TIME,) else self.options.pretreatments:
            for protocol, found in zip(protocols, searched, strict=True):
                found += protocol.search(name, treated(name))
        chosen = [
            choose(own, outcome, p.cv.tested, splitter.groups) for own, p in zip(searched, protocols, strict=True)
        ]

        unseen, is_held = _first_repeat(protocols[-1], chosen[-1]), np.zeros(len(rows), bool)
        for at, protocol in enumerate(protocols):
            if test := protocol.holdout:
                candidate, is_held[test.tested] = chosen[at].candidate, True
                if by_time and candidate.algorithm == TIME:
                    unseen[test.tested] = by_time.held_out(at, test.tested)
                else:
                    unseen[test.tested] = candidate.responses(treated(candidate.pretreatment), outcome, test)
        return Search(plans, protocols, searched[-1], chosen, np.flatnonzero(is_held), unseen)

    def _finish(
        self, result: Trained, rows: np.ndarray, search: Search, splitter: Splitter, by_time: TimeClasses | None
    ) -> np.ndarray:
        """All that follows the choice. Returns each band's importance."""
        protocol, chosen, held, unseen = search.protocols[-1], search.chosen[-1].candidate, search.held, search.unseen
        outcome, plots, spectra = protocol.outcome, self.scanned.plots.iloc[rows], self.scanned.means[rows]
        result.add_search(protocol, search.candidates, chosen)
        result.add_holdout(protocol, chosen, held, unseen[held])
        result.add_curves(protocol, chosen, held, unseen[held])
        stage = np.where(np.isin(np.arange(len(plots)), held), "holdout", "cv")
        named = {column: plots[column].to_numpy() for column in [*SAMPLE, "clone"]}
        result.add_columns("validation", named | {"stage": stage} | observed_and_predicted(outcome, unseen))

        pretreatment = self._pretreatment(chosen.pretreatment)
        if by_time and chosen.algorithm == TIME:
            result.model, importance = by_time.model(outcome.classes), by_time.time.importance
            respond, has_basis = partial(by_time.refitted, pretreatment(spectra)), by_time.time.beats_chance
        else:
            counts = np.bincount(training_rows(np.arange(len(plots)), outcome, splitter, self.options))
            # The outer folds may have chosen other algorithms, whose responses cannot calibrate this one.
            own = unseen if protocol.holdout else _first_repeat(protocol, search.chosen[-1])
            result.model, importance = fit_model(spectra, outcome, counts, pretreatment, chosen, own)
            respond, has_basis = partial(chosen.responses, pretreatment(spectra), outcome), True
        result.add_columns("importance", {"nm": self.scanned.nm, "importance": importance})
        trials = plots["trial"] + " (" + plots["institute"] + ", " + plots["season"] + ")"
        units = {"trial": trials, "season": plots["season"]}
        result.tables["left_out"] += left_out_scores(units, respond, outcome, splitter, self.options)

        low, high = score_interval(outcome.truth[held], unseen[held], splitter.groups[held], splitter.rng)
        chance = 1 / len(np.unique(outcome.truth[held])) if outcome.classes else 0.0
        summary = asdict(chosen) | {
            "positive_class": outcome.positive_class,
            "n_plots": len(plots),
            "n_clones": len(np.unique(splitter.groups)),
            "validation": "holdout" if protocol.holdout else "nested",
            "score": outcome.scores(held, unseen[held])["balanced_accuracy" if outcome.classes else "r2"],
            "score_low": low,
            "score_high": high,
        }
        result.tables["models"].append(summary | {"chance": chance, "beats_chance": bool(low > chance and has_basis)})
        return importance

    def _time_model(self, result: Trained, known: pd.DataFrame, search: Search, importance: np.ndarray) -> TimeModel:
        times, minutes, unseen = Times.of(known), search.protocols[-1].outcome.truth, search.unseen[:, 0]
        limits = sorted({*self.options.cooking_minutes, *self.options.coarse_minutes})
        cuts = partial(times.cuts, limits=limits, balanced=self.options.oversample)
        choices = []
        for protocol, tuned in zip(search.protocols, search.chosen, strict=True):
            predicted = np.full((protocol.repeat.max() + 1, len(known)), np.nan)
            predicted[protocol.repeat, protocol.cv.tested] = tuned.responses[:, 0]
            choices.append(TimeChoice(tuned.candidate, predicted, cuts(predicted[0])))
        assert result.model is not None
        result.model = result.model.with_parts(shortest=minutes.min())
        return TimeModel(
            rows=known["row"].to_numpy(),
            minutes=minutes,
            plans=search.plans,
            choices=choices,
            unseen=unseen,
            cuts=cuts(unseen),
            odds=times.odds(unseen, limits),
            model=result.model,
            importance=importance,
            beats_chance=result.tables["models"][0]["beats_chance"],
        )

    def _as_published(
        self, result: Trained, rows: np.ndarray, outcome: Outcome, chosen: str, rng: np.random.Generator
    ) -> None:
        place = pd.Index(rows).get_indexer(self.scanned.plot_of)
        scans = self.scanned.spectra[place >= 0]
        protocol = published(replace(outcome, truth=outcome.truth[place[place >= 0]]), rng, self.options)
        names: Sequence[str] = self.options.pretreatments if self.options.published == "all" else [chosen]
        searched = [tuned for name in names for tuned in protocol.search(name, self._pretreatment(name)(scans))]
        result.add_search(protocol, searched, None)
        best, test = max(searched, key=lambda tuned: tuned.merit).candidate, protocol.holdout
        assert test is not None
        treated = self._pretreatment(best.pretreatment)(scans)
        for candidate in (tuned.candidate for tuned in searched if tuned.candidate.pretreatment == best.pretreatment):
            responses = candidate.responses(treated, protocol.outcome, test)
            result.add_holdout(protocol, candidate, test.tested, responses)
            if candidate == best:
                result.add_curves(protocol, best, test.tested, responses)

    def _pretreatment(self, name: str) -> Pretreatment:
        options = self.options
        return Pretreatment(name, self.scanned.nm, options.joints, options.derivative_window, options.smoothing_window)


def _first_repeat(protocol: Protocol, tuned: Tuned) -> np.ndarray:
    """Plots × responses, from the first repeat of the cross-validation. NaN for the plots outside it."""
    responses = np.full(protocol.outcome.y.shape, np.nan)
    responses[protocol.cv.tested[protocol.repeat == 0]] = tuned.responses[protocol.repeat == 0]
    return responses
