import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.genotypes.impute import fill_by_mean, impute, mean_calls
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.matrix import FULL, MISSING, NOT_TYPED, Genotypes, hard_calls
from breedhouse.simulate.programme import simulate_programme
from tests.sites import program, query, refreshed, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def complete():
    return simulate_programme(seed=4, institutes=["a"], n_clones=200, n_markers=900, missing=0).genotypes["a"]


def with_gaps(genotypes, gaps, code=MISSING):
    return Genotypes(genotypes.clones, genotypes.markers, np.where(gaps, code, genotypes.calls).astype(np.uint8))


def right(filled, truth, gaps):
    return np.mean(hard_calls(filled.calls[gaps]) == hard_calls(truth.calls[gaps]))


def naive_ld_knn(dosages, k, n_linked):
    means = mean_calls(Genotypes.from_dosages(dosages)) / 100
    assert np.allclose(means, np.nanmean(dosages, axis=0), atol=0.0051)
    plugged, filled = np.where(np.isnan(dosages), means, dosages), dosages.copy()
    unit = (plugged - means) / np.linalg.norm(plugged - means, axis=0)
    strength = np.abs(unit.T @ unit) - 2 * np.eye(len(means))
    for clone, marker in np.argwhere(np.isnan(dosages)):
        linked = np.argsort(-strength[marker])[:n_linked]
        donors = np.flatnonzero(~np.isnan(dosages[:, marker]))
        distance = np.nansum(np.abs(plugged[donors][:, linked] - dosages[clone, linked]), axis=1).round(6)
        nearest = np.argsort(distance, kind="stable")[:k]
        filled[clone, marker] = np.average(dosages[donors[nearest], marker], weights=1 / (1 + distance[nearest]))
    return filled


@given(st.integers(0, 999), st.integers(1, 6))
def test_ld_knn_matches_its_naive_twin(seed, k):
    rng = np.random.default_rng(seed)
    dosages = np.where(rng.random((25, 30)) < 0.1, np.nan, rng.uniform(0, 2, (25, 30)).round(2))
    ours = fill_by_ld_knn(Genotypes.from_dosages(dosages), neighbours=k, linked_markers=8)
    assert np.allclose(ours.dosages(), naive_ld_knn(dosages, k, 8), atol=0.0051)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 12), st.sampled_from([fill_by_mean, fill_by_ld_knn]))
def test_gaps_are_filled_and_observed_calls_never_change(seed, n_clones, n_markers, imputer):
    rng = np.random.default_rng(seed)
    given = Genotypes.from_dosages(rng.choice([0, 0.37, 1, 2, np.nan], (n_clones, n_markers)))
    before = given.calls.copy()
    filled, accuracy = impute(given, imputer)
    assert (given.calls == before).all()
    assert (filled.calls <= FULL).all()
    assert (filled.calls == before)[before <= FULL].all()
    assert accuracy.n_imputed == (before > FULL).sum()


def test_the_reported_accuracy_is_that_of_the_real_gaps(complete):
    gaps = np.random.default_rng(0).random(complete.calls.shape) < 0.1
    filled, accuracy = impute(with_gaps(complete, gaps), fill_by_ld_knn)
    assert accuracy.concordance == pytest.approx(right(filled, complete, gaps), abs=0.03)
    assert accuracy.concordance > accuracy.concordance_of_mean + 0.2


def test_a_low_density_batch_is_filled_from_the_markers_that_it_has(complete):
    gaps = np.zeros(complete.calls.shape, bool)
    gaps[np.arange(complete.n_markers) % 4 > 0, -50:] = True
    sparse = with_gaps(complete, gaps, NOT_TYPED)
    assert right(fill_by_ld_knn(sparse), complete, gaps) > right(fill_by_mean(sparse), complete, gaps) + 0.15


def test_beagle_imputes_a_site(site):
    program("beagle")
    write(site, "breedhouse.toml", '[imputation]\nmethod = "beagle"\n')
    scores = query(refreshed(site, "imputation"), "from imputation")
    assert scores["method"].tolist() == ["beagle", "beagle"]
    assert (scores["concordance"] > scores["concordance_of_mean"] + 0.1).all()
    assert query(site, "select distinct panel from imputed_calls order by 1")["panel"].tolist() == [
        "coast",
        "highland",
        "joint",
    ]
