"""Simulated populations come back, and PCA, DAPC, the tree and Tocher agree with independent implementations."""

from itertools import combinations

import numpy as np
import pytest
from biotite.sequence import phylo
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score

from benchmarks.admixture import fit_admixture
from breedhouse.diversity.admixture import Likelihood
from breedhouse.diversity.ancestry import delta_k, estimate_ancestry
from breedhouse.diversity.dapc import dapc
from breedhouse.diversity.kinship import kinship_matrix
from breedhouse.diversity.options import AncestryOptions, ClusterOptions, DiversityOptions
from breedhouse.diversity.pca import principal_components
from breedhouse.diversity.tocher import tocher
from breedhouse.diversity.tree import neighbour_joining
from breedhouse.simulate.admixed import simulate_admixed

seeds = st.integers(0, 10**6)


def error(found, truth):
    """The root mean square error, with components matched."""
    _, order = linear_sum_assignment(truth.T @ found, maximize=True)
    return np.sqrt(np.mean((found[:, order] - truth) ** 2))


@pytest.mark.parametrize(("k", "missing"), [(1, 0), (2, 0), (3, 0.5), (5, 0.05)])
def test_ancestry_finds_k_and_the_proportions(k, missing):
    panel, truth = simulate_admixed(seed=k, k=k, n_clones=125, n_markers=1500, missing=missing)
    found = estimate_ancestry(panel, AncestryOptions(max_k=k + 2), DiversityOptions())
    assert found.chosen.proportions.shape[1] == k
    assert error(found.chosen.proportions, truth) < (0.05 if missing == 0.5 else 0.035)
    assert found.summary["converged"].all()
    assert found.summary["log_likelihood"].is_monotonic_increasing
    if k > 1:
        assert found.summary["delta_k"].idxmax() + 1 == k
        overlap = found.chosen.proportions.T @ found.fits[k].proportions[:, :k]
        assert list(overlap.argmax(axis=0)) == list(range(k)), "a component keeps its number"


def test_the_solver_ends_at_a_maximum_that_plain_em_cannot_better():
    panel, _ = simulate_admixed(seed=5, k=5, n_clones=70, n_markers=2100, missing=0.2)
    fit, g = fit_admixture(panel, 5), panel.dosages()
    alt, ref, q, f = (
        np.nan_to_num(g),
        np.nan_to_num(2 - g),
        fit.proportions.astype(float),
        fit.frequencies.astype(float),
    )
    values = []
    for _ in range(40):
        h = np.clip(q @ f.T, 1e-9, 1 - 1e-9)
        values.append(np.sum(alt * np.log(h) + ref * np.log(1 - h)))
        a, b = alt / h, ref / (1 - h)
        ones, zeros, q = f * (a.T @ q), (1 - f) * (b.T @ q), q * (a @ f + b @ (1 - f))
        f, q = ones / (ones + zeros), q / q.sum(axis=1, keepdims=True)
    assert fit.log_likelihood == pytest.approx(values[0], rel=1e-6) == Likelihood(panel).at(fit)
    assert values[-1] == pytest.approx(values[0], rel=1e-5)


def test_a_clone_without_calls_gets_equal_shares():
    panel, _ = simulate_admixed(seed=1, k=2, n_clones=30, n_markers=200)
    panel.calls[:, 0] = panel.calls[5] = 255
    np.testing.assert_allclose(fit_admixture(panel, 2).proportions[0], 0.5, atol=0.01)


def test_delta_k():
    found = delta_k(np.array([-1000.0, -800, -780, -770]), np.array([1, 2.0, 5, 1]))
    np.testing.assert_allclose(found, [np.nan, 90, 2, np.nan])


def test_clones_beyond_the_sample_are_projected():
    panel, truth = simulate_admixed(seed=2, k=3, n_clones=300, n_markers=1200, missing=0.1)
    found = estimate_ancestry(panel, AncestryOptions(max_k=3, runs=1), DiversityOptions(max_clones=200))
    assert error(found.chosen.proportions, truth) < 0.05
    clusters = dapc(principal_components(panel, np.arange(60)), ClusterOptions(k=3, max_k=3)).clusters
    assert adjusted_rand_score(clusters[:225], truth[:225].argmax(axis=1)) == 1


def test_pca_matches_scikit_learn_for_markers_and_for_kinship():
    panel, _ = simulate_admixed(seed=1, k=4, n_clones=60, n_markers=400, missing=0.1)
    x = panel.dosages()
    peer = PCA(3, svd_solver="full").fit(np.nan_to_num(x - np.nanmean(x[:50], axis=0))[:50])
    found = principal_components(panel, np.arange(50))
    wanted = peer.transform(np.nan_to_num(x - np.nanmean(x[:50], axis=0)))
    np.testing.assert_allclose(np.abs(found.scores(3)), np.abs(wanted), atol=1e-3)
    np.testing.assert_allclose(found.shares[:3], peer.explained_variance_ratio_, atol=1e-6)

    panel, _ = simulate_admixed(seed=1, k=4, n_clones=60, n_markers=400)
    centred, p = panel.dosages() - 2 * panel.frequencies(), panel.frequencies()
    kinship = centred @ centred.T / np.sum(2 * p * (1 - p))
    np.testing.assert_allclose(kinship_matrix(panel, np.arange(20), min_markers=1), kinship[:20, :20], atol=1e-9)
    scores, shares = principal_components(panel).kinship_scores(3)
    np.testing.assert_allclose(np.abs(scores), np.abs(peer.fit_transform(kinship)), atol=1e-4)
    np.testing.assert_allclose(shares[:3], peer.explained_variance_ratio_, atol=1e-6)


@pytest.mark.parametrize("k", [1, 2, 4, 6])
def test_bic_finds_the_populations(k):
    panel, truth = simulate_admixed(seed=k, k=k, n_clones=180, n_markers=800, admixed=0, missing=0.1)
    found = dapc(principal_components(panel), ClusterOptions(max_k=8))
    assert found.bic.loc[found.bic["is_chosen"], "k"].item() == k
    assert adjusted_rand_score(found.clusters, truth.argmax(axis=1)) == 1


def test_discriminants_match_scikit_learn():
    pca = principal_components(simulate_admixed(seed=1, k=3, n_clones=90, n_markers=200, admixed=0.8)[0])
    found, points = dapc(pca, ClusterOptions(k=3, max_k=1, variance=0.2)), pca.scores(pca.axes_holding(0.2))
    peer = LinearDiscriminantAnalysis().fit(points, found.clusters)
    np.testing.assert_allclose(found.shares, peer.explained_variance_ratio_, atol=1e-6)
    assert np.abs(np.corrcoef(found.scores.T, peer.transform(points).T)[[0, 1], [2, 3]]) == pytest.approx(1)
    np.testing.assert_allclose(found.memberships, peer.predict_proba(points), atol=0.02)


@given(seeds, st.integers(4, 30))
def test_the_tree_matches_biotite(seed, n):
    distances = squareform(pdist(np.random.default_rng(seed).random((n, 6))))
    names = [f"c{i}" for i in range(n)]
    found = phylo.Tree.from_newick(neighbour_joining(distances).newick(names), names)
    peer = phylo.neighbor_joining(distances)
    for a, b in combinations(range(n), 2):
        assert found.get_distance(a, b) == pytest.approx(peer.get_distance(a, b), abs=1e-4)


def test_newick_quotes_awkward_names():
    tree = neighbour_joining(squareform([3, 4, 5]))
    assert tree.newick(["A-1", "O'Neil (2); x", "a_b"]) == "(A-1:1.0000000,'O''Neil (2); x':2.0000000,'a_b':3.0000000);"


def rao_s_tocher(distances):
    """As textbooks state it: an item joins if the rise in the group's sum of distances, over its size, is within θ."""
    left, groups = set(range(len(distances))), []
    limit = max(min(distances[a, b] for b in left - {a}) for a in left)

    def total(items):
        return sum(distances[pair] for pair in combinations(items, 2))

    while len(left) > 1 and total(group := set(min(combinations(left, 2), key=total))) <= limit:
        while rises := {item: (total(group | {item}) - total(group)) / len(group) for item in left - group}:
            if min(rises.values()) > limit + 1e-12:
                break
            group.add(min(rises, key=rises.get))
        groups.append(group)
        left -= group
    return groups + [{item} for item in sorted(left)], limit


@given(seeds, st.integers(2, 15), st.integers(1, 3))
def test_tocher_matches_a_naive_twin(seed, n, dimensions):
    distances = squareform(pdist(np.random.default_rng(seed).random((n, dimensions))))
    groups, limit = tocher(distances)
    assert ([set(np.flatnonzero(groups == group)) for group in range(groups.max() + 1)], limit) == rao_s_tocher(
        distances
    )
