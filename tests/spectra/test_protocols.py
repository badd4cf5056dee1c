"""Scores must hold on new clones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.search import Outcome
from breedhouse.spectra.splits import Splits, Splitter
from breedhouse.spectra.training import Trainer
from breedhouse.spectra.validation import grouped, plan_splits
from tests.spectra.labs import lab, scanned, with_sample

OPTIONS = NirsOptions(repeats=2, pretreatments=("snv", "detrend_msc"), smoothing_window=1, min_holdout_clones=2)


def trained(plots, ids, spectra, classes=None, options=OPTIONS):
    classes = (
        np.where(plots["cooking_time"].isin(["15", "20", "25"]), "cooked", "uncooked") if classes is None else classes
    )
    references = with_sample(plots).assign(target="t", value=np.nan, **{"class": classes})
    references = references[["institute", "season", "trial", "sample", "target", "value", "class"]]
    return Trainer(scanned(ids, spectra), references, options).train("t")


def table(result, name):
    return pd.DataFrame(result.tables[name])


def test_spectra_that_only_identify_the_clone_score_at_chance_unless_split_as_published():
    result = trained(*lab(n_clones=300, n_scans=4, signal=0, heritability=1))
    metrics = table(result, "metrics")
    assert metrics.query("protocol == 'grouped'")["balanced_accuracy"].between(0.38, 0.62).all()
    assert table(result, "left_out")["balanced_accuracy"].between(0.4, 0.6).tolist() == [True, True]
    assert not table(result, "models")["beats_chance"].item()
    assert metrics.query("protocol == 'published' and algorithm == 'knn'")["accuracy"].min() > 0.97
    assert metrics.query("is_chosen")[["protocol", "stage"]].to_numpy().tolist() == [
        ["grouped", "cv"],
        ["grouped", "holdout"],
    ]


def test_real_signal_is_found_and_its_probabilities_hold_on_new_clones():
    plots, ids, spectra = lab(n_clones=400, n_trials=1)
    is_old, old_scans = (rows["clone"].str[1:].astype(int).to_numpy() < 200 for rows in (plots, ids))
    result = trained(plots[is_old], ids[old_scans], spectra[old_scans])
    [model] = table(result, "models").to_dict("records")
    assert model["beats_chance"] and model["score"] > 0.75 and model["positive_class"] == "uncooked"
    importance = table(result, "importance")
    assert min(abs(importance["nm"][importance["importance"].idxmax()] - peak) for peak in (1170, 1720, 2270)) < 60

    new = scanned(ids[~old_scans], spectra[~old_scans])
    is_hard = ~new.plots.merge(with_sample(plots), on="sample")["cooking_time"].isin(["15", "20", "25"])
    chance = result.model.predict(new.means)[1]
    for _, some in is_hard.groupby(pd.qcut(chance, 4)):
        assert some.mean() == pytest.approx(chance[some.index].mean(), abs=0.1)


def test_the_holdout_has_no_say_in_the_choice():
    plots, ids, spectra = lab()
    first = trained(plots, ids, spectra)
    held = table(first, "validation").query("stage == 'holdout'")["clone"]
    spectra[ids["clone"].isin(held)] = spectra[ids["clone"].isin(held)][::-1] * 2
    before, after = (table(r, "metrics").query("protocol == 'grouped'") for r in (first, trained(plots, ids, spectra)))
    pd.testing.assert_frame_equal(before.query("stage == 'cv'"), after.query("stage == 'cv'"))
    assert after.query("stage == 'holdout'")["auc"].item() < before.query("stage == 'holdout'")["auc"].item()


@given(st.integers(0, 10_000), st.integers(20, 80), st.integers(2, 4))
def test_a_clone_stays_on_one_side_and_only_training_sets_are_oversampled(seed, n_clones, n_classes):
    rng = np.random.default_rng(seed)
    groups = np.concatenate([np.arange(n_clones), rng.integers(n_clones, size=60)])
    outcome = Outcome(
        rng.integers(n_classes**2, size=len(groups)) % (n_classes + 1) % n_classes, tuple("abcd"[:n_classes])
    )
    splitter = Splitter(groups, outcome.truth, rng)
    [plan] = plan_splits(splitter, OPTIONS)
    protocol = grouped(plan, outcome, splitter, OPTIONS)
    held = protocol.holdout.tested
    assert abs(len(set(groups[held])) - 0.2 * n_clones) <= 1
    for at, counts in enumerate(protocol.cv.counts):
        assert not set(groups[counts > 0]) & set(groups[[*protocol.cv.tested[protocol.cv.split == at], *held]])
        assert len(set(np.bincount(outcome.truth, counts)) - {0}) == 1
    assert (np.bincount([*protocol.cv.tested, *held, *held]) == OPTIONS.repeats).all()


def test_a_class_too_small_to_split_is_set_aside():
    plots, ids, spectra = lab()
    classes = np.where(plots["clone"].isin(["C1", "C2"]), "rare", np.where(plots["dry_matter"] > 33, "dry", "wet"))
    result = trained(plots, ids, spectra, classes)
    assert result.model.classes == ("dry", "wet") and "'rare' (2)" in result.skipped[0]
    result = trained(plots, ids, spectra, np.where(classes == "rare", "rare", "common"))
    assert result.model is None and "two classes" in result.skipped[1]


def test_too_few_clones_are_a_skip():
    result = trained(*lab(n_clones=12))
    assert result.model is None and result.skipped == ["Only 12 scanned clones have reference values; 20 are needed."]


def test_the_published_protocol_can_run_for_every_pretreatment_or_none():
    for setting, count in (("all", 2), ("chosen", 1), ("none", 0)):
        metrics = table(
            trained(*lab(n_clones=30), options=OPTIONS.model_copy(update={"published": setting})), "metrics"
        )
        assert metrics.query("protocol == 'published'")["pretreatment"].nunique() == count


def test_copies_of_a_scan_under_other_names_stay_on_one_side():
    _, ids, spectra = lab(n_clones=20)
    twice = pd.concat(
        [ids, ids.assign(trial="again " + ids["trial"], clone="other " + ids["clone"])], ignore_index=True
    )
    found = scanned(twice, np.vstack([spectra, spectra.round(5)]))
    assert len(set(found.groups)) == 20 and "160 plots have a scan that another has too" in next(found.doubts())
    assert not list(scanned(ids, spectra).doubts())


def test_duplicates_stay_on_one_side_of_every_split_that_training_makes(monkeypatch):
    plots, ids, spectra = lab()
    # Each of the first thirty clones is one of the last thirty, by way of a third that was not scanned.
    pairs = [(f"c{number + half}", f"unscanned {number}") for number in range(30) for half in (0, 30)]
    found = replace(scanned(ids, spectra), duplicates=pd.DataFrame(pairs, columns=["clone_a", "clone_b"]))
    genotype = found.plots["clone"].str[1:].astype(int).to_numpy() % 30
    made, real = [], Splits.of
    monkeypatch.setattr(Splits, "of", lambda pairs, n: made.extend(pairs) or real(pairs, n))
    references = with_sample(plots).assign(target="t", value=plots["dry_matter"], **{"class": None})
    options = OPTIONS.model_copy(update={"published": "none"})
    result = Trainer(found, references.drop(columns="clone"), options).train("t")
    assert table(result, "models")["n_clones"].item() == 30
    assert len(made) == 2 * 5 + 1 + 2 * 5, "the search's folds, the holdout, and each trial's folds"
    for train, test in made:
        assert not set(genotype[train]) & set(genotype[test])
