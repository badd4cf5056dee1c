"""The methods against prospectr, R's pls, lme4 and scikit-learn."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer
from sklearn.cross_decomposition import PLSRegression
from sklearn.neighbors import KNeighborsClassifier

from breedhouse.errors import NotEnoughDataError
from breedhouse.formats.spectra.reader import read_spectra
from breedhouse.spectra.heritability import band_heritability
from breedhouse.spectra.knn import knn_responses
from breedhouse.spectra.metrics import class_scores, regression_scores
from breedhouse.spectra.model import fit_model
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.pls import pls_responses
from breedhouse.spectra.pretreat import Pretreatment, Treated, detrend, savitzky_golay, snv
from breedhouse.spectra.search import Candidate, Outcome
from breedhouse.spectra.splits import Splits
from breedhouse.spectra.survey import pca_by_range
from tests.sites import program, shared
from tests.spectra.labs import NM, lab

SEEDS = st.integers(0, 10_000)


def msc(spectra, reference):
    """Multiplicative scatter correction, as it is defined: undo each spectrum's offset and slope."""
    slopes, offsets = np.polyfit(reference, spectra.T, 1)
    return (spectra - offsets[:, None]) / slopes[:, None]


@pytest.fixture(scope="module")
def ikeogu():
    return read_spectra(shared("spectra/cassava-nir/ikeogu.2017.csv.gz")).tables[0]


def test_pretreatments_match_prospectr(ikeogu):
    five, nm = ikeogu.spectra[:5].astype(float), ikeogu.nm
    functions = {
        "snv": snv(five),
        "detrend": detrend(five, nm),
        "msc": msc(five, five.mean(axis=0)),
        "savitzky_golay_d1_p2_w11": savitzky_golay(five, 11, derivative=1)[:, 5:-5],
    }
    reference = pd.read_csv(shared("reference/pretreatments.csv.gz"))
    assert set(reference["pretreatment"]) == set(functions)
    for name, own in reference.groupby("pretreatment"):
        np.testing.assert_allclose(functions[name], own.pivot(index="sample", columns="nm", values="value"), atol=1e-6)


def test_pls_matches_r(ikeogu):
    values = ikeogu.values[ikeogu.values["trait"] == "dmc_oven"].set_index("line")["value"]
    y = ikeogu.scans["line"].map(values).to_numpy()
    known, is_calibration = ~np.isnan(y), (ikeogu.scans["trial"] == "C16Mcal").to_numpy()
    y, is_calibration = y[known], is_calibration[known]
    splits = Splits.of([(np.flatnonzero(is_calibration), np.flatnonzero(~is_calibration))], len(y))
    treated = Pretreatment("snv", ikeogu.nm, smoothing_window=1)(ikeogu.spectra[known])
    predicted = pls_responses(treated, y[:, None], splits, np.arange(1, 11))[:, :, 0]
    reference, truth = pd.read_csv(shared("reference/pls_dry_matter.csv")), y[splits.tested]
    np.testing.assert_allclose([regression_scores(truth, p)["rmse"] for p in predicted], reference["rmsep"], atol=1e-5)
    np.testing.assert_allclose([np.corrcoef(truth, p)[0, 1] ** 2 for p in predicted], reference["r2"], atol=1e-5)


def test_heritability_matches_lme4_on_an_unbalanced_trial(tmp_path):
    rng = np.random.default_rng(2)
    clone, block = rng.integers(40, size=110), rng.integers(5, size=110)
    spreads = np.array([0, 0, 0.2, 0.5, 1, 3, 10])
    bands = rng.normal(size=(40, 7))[clone] * spreads + rng.normal(size=(5, 7))[block] + rng.normal(size=(110, 7))
    pd.DataFrame(bands).add_prefix("b").assign(clone=clone, block=block).to_csv(tmp_path / "trial.csv", index=False)
    script = """d <- read.csv("trial.csv"); for (b in 0:6) {
        v <- as.data.frame(lme4::VarCorr(lme4::lmer(d[[b + 1]] ~ factor(block) + (1 | clone), d)))$vcov
        cat(v[1] / sum(v), "") }"""
    done = subprocess.run([program("Rscript"), "-e", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    np.testing.assert_allclose(band_heritability(bands, clone, block), np.array(done.stdout.split(), float), atol=2e-5)


def test_heritability_needs_replicates_and_variation():
    bands = np.column_stack([np.random.default_rng(0).normal(size=20), np.full(20, 0.3)])
    assert np.isnan(band_heritability(bands, np.arange(20) // 2, np.arange(20) % 2)).tolist() == [False, True]
    with pytest.raises(NotEnoughDataError, match="more than one plot"):
        band_heritability(bands, np.arange(20), np.zeros(20))


@pytest.mark.parametrize("name", NirsOptions().pretreatments)
def test_folds_equal_a_plain_pipeline_that_sees_only_their_training_rows(name):
    rng = np.random.default_rng(1)
    spectra = lab(n_clones=20, n_scans=1)[2].astype(float)
    outcome = Outcome(rng.integers(3, size=80), ("a", "b", "c"))
    pairs = [(rng.choice(order[:60], 90), order[60:]) for order in (rng.permutation(80) for _ in range(2))]
    splits, pretreatment = Splits.of(pairs, 80), Pretreatment(name, NM, smoothing_window=5)
    treated = pretreatment(spectra)
    for at, (train, test) in enumerate(pairs):
        x = spectra
        for step in name.split("_"):
            x = {
                "none": lambda x: x,
                "snv": snv,
                "detrend": lambda x: detrend(x, NM),
                "d1": lambda x: np.gradient(x, axis=1),
                "sg1": lambda x: savitzky_golay(x, 11, derivative=1),
                "msc": lambda x, rows=train: msc(x, x[rows].mean(axis=0)),
            }[step](x)
        x = savitzky_golay(x, 5)
        x /= x.std()
        pls = PLSRegression(4, scale=False, tol=1e-20, max_iter=5000).fit(x[train], outcome.y[train]).predict(x[test])
        votes = KNeighborsClassifier(5).fit(x[train], outcome.truth[train]).predict_proba(x[test])
        own = splits.split == at
        np.testing.assert_allclose(pls_responses(treated, outcome.y, splits, np.array([2, 4]))[1, own], pls, atol=1e-6)
        np.testing.assert_allclose(knn_responses(treated, outcome.y, splits, np.array([5, 9]))[0, own], votes)
    for candidate, expected in ((Candidate(name, "pls", 4), pls), (Candidate(name, "knn", 5), votes)):
        part = Outcome(outcome.truth[train], outcome.classes)
        model, _ = fit_model(spectra[train], part, np.ones(90), pretreatment, candidate, part.y)
        assert model.predict(spectra[test])["predicted_class"].tolist() == ["abc"[c] for c in expected.argmax(axis=1)]


def test_more_components_than_the_spectra_have_change_nothing():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30)), rng.normal(size=(40, 1))
    responses = pls_responses(Treated(x), y, Splits.of([(np.arange(30), np.arange(30, 40))], 40), np.array([2, 10]))
    np.testing.assert_allclose(responses[0], responses[1], atol=1e-8)


@given(SEEDS, st.integers(2, 5))
def test_scores_match_scikit_learn(seed, n_classes):
    rng = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=30)])
    responses = rng.integers(4, size=(len(truth), n_classes)) + np.eye(n_classes)[truth]
    called, judged = responses.argmax(axis=1), [1] if n_classes == 2 else range(n_classes)
    scores = class_scores(truth, responses, "abcde"[:n_classes], 1 if n_classes == 2 else None)
    expected = {
        "accuracy": peer.accuracy_score(truth, called),
        "balanced_accuracy": peer.balanced_accuracy_score(truth, called),
        "kappa": peer.cohen_kappa_score(truth, called),
        "sensitivity": np.mean([peer.recall_score(truth == c, called == c) for c in judged]),
        "specificity": np.mean([peer.recall_score(truth != c, called != c) for c in judged]),
        "auc": np.mean([peer.roc_auc_score(truth == c, responses[:, c]) for c in judged]),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert regression_scores(truth / 1, responses[:, 0])["r2"] == pytest.approx(peer.r2_score(truth, responses[:, 0]))


def test_pca_is_that_of_the_correlations_in_each_range():
    spectra = lab(n_clones=20)[2].astype(float)
    visible, infrared = pca_by_range(spectra, NM, [700])
    assert (visible["to_nm"][0], infrared["from_nm"][0]) == (680, 715)
    values = np.linalg.eigvalsh(np.corrcoef(spectra[:, NM > 700].T))[::-1]
    assert [infrared["pc1"].var(), infrared["pc2_share"][0]] == pytest.approx([values[0], values[1] / values.sum()])


@pytest.mark.parametrize("name", ["d1", "sg1"])
def test_derivatives_cross_neither_a_joint_nor_a_gap(name):
    nm = np.concatenate([np.arange(980.0, 1040), np.arange(1100.0, 1103)])
    steps = 5.0 * (nm > 1000) + 3 * (nm > 1050)
    assert np.abs(Pretreatment(name, nm, [1000])(steps[None]).values).max() < 1e-12
