"""The model of the cooking time, nested cross-validation, and classes that agree."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from breedhouse.spectra.cooking import Times
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.predictions import Calls, predict_plots, without_contradictions
from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.ridge import ridge_responses
from breedhouse.spectra.scanned import Scanned
from breedhouse.spectra.splits import Splits, Splitter
from breedhouse.spectra.targets import to_targets
from breedhouse.spectra.training import Trainer
from breedhouse.spectra.validation import plan_splits
from tests.sites import shared
from tests.spectra.labs import lab, scanned, with_sample

OPTIONS = NirsOptions(repeats=1, folds=3, pretreatments=("snv",), smoothing_window=1, published="none")
MINUTES = OPTIONS.cooking_minutes


def references(plots, times, options=OPTIONS):
    values = pd.to_numeric(pd.Series(times, plots.index), errors="coerce")
    labels = pd.Series(times, plots.index).astype("str").where(values.isna())
    rows = plots.assign(trait="cooking_time", value=values, label=labels)
    return to_targets(rows, options)[0].assign(institute="lab")


def summaries(trained):
    return pd.DataFrame({target: own.tables["models"][0] for target, own in trained.items() if own.model}).T


@pytest.fixture(scope="module")
def small_lab():
    plots, ids, spectra = lab(n_clones=60, n_trials=1)
    found = scanned(ids, spectra)
    return found, Trainer(found, references(with_sample(plots), plots["cooking_time"]), OPTIONS).train_all()


def test_a_small_set_scores_every_clone_and_its_classes_follow_from_the_time(small_lab):
    found, trained = small_lab
    models = summaries(trained)
    assert set(models["validation"]) == {"nested"} and models["beats_chance"].all()
    assert (models["algorithm"].drop("cooking_time") == "time").all() and len(models) == 8
    assert {row["stage"] for row in trained["cooked_30"].tables["validation"]} == {"holdout"}
    assert {row["algorithm"] for row in trained["cooked_30"].tables["metrics"]} == {"time", "pls", "knn"}

    plots, _ = predict_plots({t: own.model for t, own in trained.items()}, found, models["positive_class"], 2)
    times = plots[plots["target"] == "cooking_time"].sort_values("predicted_value")["sample"]
    wide = plots.pivot(index="sample", columns="target").loc[times[times.index[10:]]]
    chances = wide["probability_positive"][[f"cooked_{t}" for t in MINUTES]].to_numpy(float)
    assert (np.diff(chances, axis=1) <= 0).all() and plots["predicted_value"].min() >= 15
    n_hard = (wide["predicted_class"][[f"cooked_{t}" for t in MINUTES]] == "uncooked").sum(axis=1)
    assert (wide["predicted_class"]["cooking_6_classes"] == "uncooked").equals(n_hard == 5)
    assert n_hard[wide["predicted_value"]["cooking_time"] > 15].is_monotonic_increasing


def test_shuffled_times_beat_chance_for_no_target():
    plots, ids, spectra = lab(n_clones=60, n_trials=1)
    times = np.random.default_rng(0).permutation(plots["cooking_time"])
    trained = Trainer(scanned(ids, spectra), references(with_sample(plots), times), OPTIONS).train_all()
    assert not summaries(trained)["beats_chance"].any()


def test_a_classifier_wins_where_the_time_is_no_linear_function_of_the_spectrum():
    plots, ids, spectra = lab(n_clones=80, n_trials=1, n_scans=1, signal=0)
    place = np.random.default_rng(0).uniform(-1, 1, len(plots))
    spectra[:, 20:30] += place[:, None]
    options = OPTIONS.model_copy(update={"cooking_minutes": (30,), "coarse_minutes": (30,), "pretreatments": ("none",)})
    known = references(with_sample(plots), 15 + 30 * np.abs(place), options)
    models = summaries(Trainer(scanned(ids, spectra), known, options).train_all())
    assert models.loc["cooked_30", "algorithm"] == "knn" and models.loc["cooked_30", "score"] > 0.85
    assert not models.loc["cooking_time", "beats_chance"]


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(20, 124))
def test_nested_plans_test_each_clone_once_and_choose_without_it(seed, n_clones):
    rng = np.random.default_rng(seed)
    groups = np.concatenate([np.arange(n_clones), rng.integers(n_clones, size=60)])
    *outer, last = plan_splits(Splitter(groups, rng.normal(size=len(groups)), rng), NirsOptions())
    assert sorted(np.concatenate([plan.test[1] for plan in outer])) == list(range(len(groups))) and last.test is None
    for plan in outer:
        for train, test in plan.folds:
            assert not set(groups[train]) & set(groups[test])
            assert not set(groups[[*train, *test, *plan.test[0]]]) & set(groups[plan.test[1]])


@pytest.mark.parametrize("n_bands", [10, 60])
def test_ridge_matches_scikit_learn(n_bands):
    rng = np.random.default_rng(0)
    x, y = rng.normal(5, rng.uniform(0.1, 9, n_bands), (40, n_bands)), rng.normal(size=(40, 1))
    found = ridge_responses(Treated(x), y, Splits.of([(np.arange(30), np.arange(30, 40))], 40), np.array([4, 12]))
    for own, penalty in zip(found, (n_bands, n_bands / 100), strict=True):
        peer = make_pipeline(StandardScaler(), Ridge(penalty)).fit(x[:30], y[:30, 0])
        np.testing.assert_allclose(own[:, 0], peer.predict(x[30:]), atol=1e-9)


def test_a_plot_that_never_cooked_counts_as_slower_than_every_other():
    plots = pd.DataFrame({"season": "2021", "trial": "T", "sample": list("abcde")})
    known = references(plots, ["20", "36", "60", ">30", "uncooked"]).query("target == 'cooking_time'")
    assert Times.of(known).minutes().tolist() == [20, 36, 60, (36 + 60 + 75) / 3, 75]


def test_the_odds_recover_a_proportional_odds_model():
    rng = np.random.default_rng(0)
    predicted = rng.normal(30, 8, 5000)
    times = predicted + rng.logistic(0, 4, 5000)
    odds = Times(np.minimum(times - 1e-6, 40), np.where(times > 40, np.inf, times)).odds(predicted, [20, 30, 40])
    np.testing.assert_allclose(expit(odds["intercept"] + 28 * odds["slope"]), expit([-2, 0.5, 3]), atol=0.02)


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_classifiers_of_neighbouring_times_are_made_to_agree(seed):
    rng = np.random.default_rng(seed)
    classes = {f"cooked_{t}": ["cooked", "uncooked"] for t in (20, 25, 40)}
    classes |= {"cooking_4_classes": ["by 20 min", "by 30 min", "by 40 min", "uncooked"], "colour": ["red", "white"]}
    given_calls = {
        target: Calls(pd.Series(rng.choice(own, 30)), pd.DataFrame(rng.dirichlet([1] * len(own), 30), columns=own))
        for target, own in classes.items()
    }
    calls = without_contradictions(given_calls)
    is_cooked = np.array([calls[f"cooked_{t}"].classes == "cooked" for t in (20, 25, 40)], int)
    assert (np.diff(is_cooked, axis=0) >= 0).all() and calls["colour"] is given_calls["colour"]
    assert (np.diff([calls[f"cooked_{t}"].chances["cooked"] for t in (20, 25, 40)], axis=0) >= 0).all()
    four = calls["cooking_4_classes"]
    assert ((four.classes == "by 20 min") == is_cooked[0]).all() and (
        (four.classes != "uncooked") == is_cooked[2]
    ).all()
    np.testing.assert_allclose(four.chances["uncooked"], calls["cooked_40"].chances["uncooked"])
    for target, again in without_contradictions(calls).items():
        assert again.classes.equals(calls[target].classes)


@pytest.mark.slow
def test_ciats_roots_predict_the_cooking_time_of_unseen_clones():
    roots = pd.read_csv(shared("programmes/cassava-ciat/Data_raw.csv.gz"), sep=";")
    ids = with_sample(pd.DataFrame({"plot": roots["ID_lab"], "clone": roots["Genotype"], "trial": "T", "rep": 1}))
    bands = roots.loc[:, "400":]
    found = Scanned.of(ids.assign(block=None, is_outlier=False), bands.to_numpy(), bands.columns.to_numpy(float))
    options = NirsOptions(pretreatments=("snv",), published="none")
    trained = Trainer(found, references(ids, roots["OCT"]), options).train("cooking_time")
    validation = pd.DataFrame(trained.tables["validation"])
    assert len(validation) == 179 and validation["observed_value"].corr(validation["predicted_value"]) >= 0.52
