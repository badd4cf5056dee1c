"""The fast statistics against scikit-allel, SciPy and naive twins."""

from itertools import combinations

import allel
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from breedhouse.diversity.core import core_collection
from breedhouse.diversity.counts import count_group
from breedhouse.diversity.decay import best_map, draw_pairs, fit_hill_weir, hill_weir, ld_decay
from breedhouse.diversity.differences import group_tests, welch_tests
from breedhouse.diversity.fst import BlockBootstrap, hudson, network_edges, weir_cockerham
from breedhouse.diversity.groups import Grouping
from breedhouse.diversity.ibs import ibs_distances, likely_duplicates
from breedhouse.diversity.options import ClusterOptions, GroupOptions
from breedhouse.diversity.pruning import ld_prune
from breedhouse.diversity.summaries import clone_diversity, folded_spectrum, substitutions
from breedhouse.diversity.tocher import adjusted_clone_means
from breedhouse.genotypes.bits import marker_planes
from breedhouse.genotypes.matrix import Genotypes, flip, hard_calls
from breedhouse.simulate.admixed import simulate_admixed
from breedhouse.simulate.population import cross, recombination_rates, simulate_founders, simulate_genome

seeds = st.integers(0, 10**6)


def noisy(seed, n_clones=70, n_markers=130):
    """Fractional dosages with gaps."""
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, rng.random(n_markers), (n_clones, n_markers)) + rng.normal(0, 0.2, (n_clones, n_markers))
    return Genotypes.from_dosages(np.where(rng.random(dosages.shape) < 0.2, np.nan, dosages.clip(0, 2)))


def rounded(panel):
    calls = hard_calls(panel.calls)
    return np.where(calls < 0, np.nan, calls)


def counts_of(panel, labels):
    return [count_group(marker_planes(panel.calls), labels == label) for label in np.unique(labels)]


@given(seeds, st.integers(2, 4))
def test_fst_matches_scikit_allel(seed, n_groups):
    panel, labels = noisy(seed), np.sort(np.arange(70) % 5 % n_groups)
    calls = allel.GenotypeArray(np.array([[0, 0], [0, 1], [1, 1], [-1, -1]], "i1")[hard_calls(panel.calls)])
    members = [np.flatnonzero(labels == label) for label in range(n_groups)]
    a, b, c = allel.weir_cockerham_fst(calls, members, max_allele=1)
    counts = counts_of(panel, labels)
    np.testing.assert_allclose(weir_cockerham(counts), [a[:, 1], (a + b + c)[:, 1]], atol=1e-12)
    top, bottom = allel.hudson_fst(*(calls.count_alleles(1, subpop=own) for own in members[:2]))
    assert hudson(*counts[:2]) == pytest.approx(top.sum() / bottom.sum())


@given(seeds)
def test_fst_does_not_depend_on_the_counted_allele(seed):
    panel, labels = simulate_admixed(seed=seed, k=2, n_clones=30, n_markers=50, missing=0.3)[0], np.arange(30) % 2
    before = weir_cockerham(counts_of(panel, labels))
    flip(panel.calls, np.arange(50) % 3 == 0)
    np.testing.assert_allclose(weir_cockerham(counts_of(panel, labels)), before, atol=1e-12)


def test_a_group_without_calls_at_a_marker_does_not_count_there():
    panel, labels = noisy(1), np.arange(70) % 3
    panel.calls[:40, labels == 2] = 255
    counts = counts_of(panel, labels)
    np.testing.assert_allclose(np.array(weir_cockerham(counts))[:, :40], np.array(weir_cockerham(counts[:2]))[:, :40])
    assert not np.array(weir_cockerham(counts[1:]))[:, :40].any()


def test_the_interval_covers_the_true_fst():
    covered = []
    for seed in range(100):
        panel, _ = simulate_admixed(seed=seed, k=2, n_clones=40, n_markers=500, fst=0.1, admixed=0)
        found = BlockBootstrap(500, 100, seed).estimate(*weir_cockerham(counts_of(panel, np.arange(40) % 2)))
        covered.append(found["ci_low"] < 0.1 < found["ci_high"])
    assert 88 <= sum(covered) <= 99


def test_the_network_is_connected_and_has_every_low_pair():
    pairs = pd.DataFrame(combinations("abcd", 2), columns=["group_a", "group_b"])
    pairs["fst"] = [-0.01, 0.02, 0.4, 0.03, 0.3, 0.5]
    assert list(network_edges(pairs, GroupOptions())) == [True, True, False, True, True, False]


@given(seeds)
def test_the_spectrum_matches_a_sum_over_markers(seed):
    [counts] = counts_of(noisy(seed, n_clones=25), np.zeros(25))
    observed, neutral = np.zeros((2, 20))
    for minor, n in zip(counts.minor, 2 * counts.n, strict=True):
        if minor:
            observed[np.ceil(round(40 * minor / n, 9)).astype(int) - 1] += 1
            i = np.arange(1, n)
            np.add.at(neutral, np.ceil((40 * np.minimum(i, n - i) / n).round(9)).astype(int) - 1, 1 / i / sum(1 / i))
    found = folded_spectrum(counts)
    np.testing.assert_allclose(found[["n_markers", "n_neutral"]].T, [observed, neutral], atol=1e-9)


def test_substitutions():
    markers = pd.DataFrame({"ref": ["A", "T", "A", "G", None], "alt": ["G", "C", "T", "C", None]})
    np.testing.assert_array_equal(substitutions(markers), [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]])


def test_welch_tests_match_scipy_and_pass_over_groups_that_allow_none():
    a, b = [1, 2, 4, np.nan], [3, 9, 5, 6, 7]
    [found] = welch_tests({"a": np.array(a), "b": np.array(b), "one": np.array([2, np.nan])}).to_dict("records")
    assert (found["t"], found["p_value_published"]) == pytest.approx(tuple(stats.ttest_ind(a[:3], b, equal_var=False)))


@given(seeds)
def test_ibs_matches_a_naive_twin(seed):
    panel = noisy(seed, n_clones=9, n_markers=700)
    x = rounded(panel)
    np.testing.assert_allclose(ibs_distances(panel), np.nanmean(np.abs(x[:, :, None] - x[:, None]), axis=0) / 2)


@given(seeds, st.sampled_from([0.8, 0.95, 1]))
def test_giving_pairs_up_early_loses_no_duplicate(seed, limit):
    panel, rng = noisy(seed, n_clones=12, n_markers=5000), np.random.default_rng(seed)
    for clone, own in enumerate([0, 300, 600, 700, 800, 2900], 1):  # The differences all lie at one end.
        panel.calls[own:, clone] = panel.calls[own:, 0]
    panel.calls[rng.permutation(5000)[:4000], 2] = 255
    ibs = 1 - ibs_distances(panel)
    wanted = {tuple(sorted(panel.clones[[a, b]])) for a, b in combinations(range(12), 2) if ibs[a, b] >= limit - 1e-12}
    found = likely_duplicates(panel, min_ibs=limit)
    assert set(zip(found["clone_a"], found["clone_b"], strict=True)) == wanted != set()


def test_pruning_matches_a_naive_twin(programme):
    panel = programme.genotypes["coast"]
    r, markers, kept = pd.DataFrame(rounded(panel).T).corr().abs().to_numpy(), panel.markers.to_dict("records"), []
    for row, marker in enumerate(markers):
        near = [
            k for k in kept[-5:] if markers[k]["chrom"] == marker["chrom"] and marker["pos"] - markers[k]["pos"] <= 3e6
        ]
        if not (r[row, near] > 0.3).any():
            kept.append(row)
    found = ld_prune(panel, ClusterOptions(prune_r=0.3, prune_bp=3_000_000, prune_markers=5))
    assert list(found.markers["marker"]) == list(panel.markers["marker"][kept])
    assert len(kept) < 0.7 * panel.n_markers


def test_ld_decay_measures_each_pair_in_reach_once(programme):
    panel = programme.genotypes["coast"]
    places = panel.markers[["chrom", "pos"]].set_axis(["group", "position"], axis=1)
    pairs, members = draw_pairs(places, "bp", 5e6, seed=1), np.arange(panel.n_clones) % 4 > 0
    rows = places.to_numpy()
    wanted = [
        (a, b) for a, b in combinations(places.index, 2) if rows[a, 0] == rows[b, 0] and rows[b, 1] - rows[a, 1] <= 5e6
    ]
    assert sorted(zip(pairs.rows["a"], pairs.rows["b"], strict=True)) == wanted
    r2 = pd.DataFrame(rounded(panel).T[members]).corr().to_numpy() ** 2
    by_bin = pd.Series(r2[pairs.rows["a"], pairs.rows["b"]]).groupby(pairs.rows["bin"])
    bins, curve = ld_decay(marker_planes(panel.calls), pairs, members, np.ones(panel.n_markers, bool))
    np.testing.assert_allclose(bins["r2"], by_bin.mean()[by_bin.count() >= 10])
    assert hill_weir(curve["rho"] * curve["distance_r2_02"], curve["sample_size"]) == pytest.approx(0.2)
    assert curve["distance_r2_02"] < curve["distance_r2_01"]


@pytest.mark.parametrize("rho", [1e-6, 3e-4, 0.02])
def test_the_curve_recovers_its_rate(rho):
    distance = np.geomspace(50, 1e7, 25)
    assert fit_hill_weir(distance, hill_weir(rho * distance, 80), 80, np.ones(25)) == pytest.approx(rho, rel=1e-3)
    assert hill_weir(0, 1e12) == pytest.approx(10 / 22)


def test_maps_are_never_mixed():
    small = pd.DataFrame({"marker": ["a"], "linkage_group": "1", "cm": 9.0})
    large = pd.DataFrame({"marker": ["b", "c", "d", "d", "x"], "linkage_group": "1", "cm": [1.0, 2, 3, 4, 5]})
    places = best_map([small, large], pd.Series(list("abcd"), [10, 11, 12, 13]))
    assert places["position"].to_dict() == {11: 1, 12: 2}


@given(seeds)
def test_the_core_is_greedy_and_counts_its_alleles(seed):
    panel = noisy(seed, n_clones=12)
    x = rounded(panel)
    carried = np.vstack([x > 0, x < 2])[np.tile((x > 0).any(axis=1) & (x < 2).any(axis=1), 2)]
    core, held = core_collection(panel, 12), np.zeros(len(carried), bool)
    assert core["clone"].is_unique
    for row in core.itertuples():
        assert row.new_alleles == carried[~held].sum(axis=0).max()
        held |= carried[:, panel.index.get_loc(row.clone)]
        assert row.alleles_kept == pytest.approx(held.mean())
    pairs = [carried[:, pair].any(axis=1).mean() for pair in combinations(range(12), 2)]
    assert core["alleles_kept_at_random"][1] == pytest.approx(np.mean(pairs))


def test_the_core_ignores_rare_alleles_only_where_duplicates_show_them_to_be_errors():
    rng = np.random.default_rng(0)
    x = np.hstack([rng.binomial(2, 0.3, (60, 200)), np.zeros((60, 1500))])
    duplicates = pd.DataFrame({"clone_a": ["c0", "c1", "c2"], "clone_b": ["c57", "c58", "c59"]})
    private = x.copy()
    private[rng.integers(57, size=1500), np.arange(200, 1700)] = 1
    x[57:], private[57:] = x[:3], private[:3]
    wrong = x.copy()
    wrong[rng.integers(60, size=1500), np.arange(200, 1700)] = 1
    clean, private, wrong = map(Genotypes.from_dosages, (x, private, wrong))
    assert core_collection(wrong, 10, duplicates).equals(core_collection(clean, 10))
    assert not core_collection(wrong, 10).equals(core_collection(clean, 10))
    assert core_collection(private, 10, duplicates).equals(core_collection(private, 10))


def test_the_core_takes_a_duplicate_last():
    panel = noisy(3, n_clones=30)
    panel.calls[:, 1] = panel.calls[:, 0]
    assert core_collection(panel, 30)["clone"].iloc[-1] in ("c0", "c1")


def compared_families(n_families, seed=0, *, selfs_first=False):
    """The tests between families of 40, whose parents are unrelated clones of one population."""
    rng = np.random.default_rng(seed)
    genome = simulate_genome(rng, 2000, 18)
    parents, rates = simulate_founders(rng, genome, 2 * n_families), recombination_rates(genome)
    parents[1] = parents[0 if selfs_first else 1]
    family = np.repeat(np.arange(n_families), 40)
    dosages = np.array([cross(rng, rates, *parents[2 * k : 2 * k + 2]).sum(axis=0) for k in family])
    panel = Genotypes.from_dosages(dosages.astype(float))
    planes, members = marker_planes(panel.calls, 2), {str(k): family == k for k in range(n_families)}
    counts = {name: count_group(planes, own) for name, own in members.items()}
    clones = clone_diversity(panel, count_group(planes, family >= 0))
    return pd.concat(group_tests(Grouping("cluster", members), counts, clones))


def test_families_of_one_population_differ_no_more_often_than_chance():
    tests = pd.concat([compared_families(10, seed) for seed in range(6)], ignore_index=True)
    assert (tests["p_value_published"] < 0.05).mean() > 0.25
    assert (tests["p_value"] < 0.05).groupby(tests["measure"]).mean().max() < 0.1


def test_a_selfed_family_is_found_to_be_less_diverse():
    assert (compared_families(2, selfs_first=True)["p_value"] < 0.001).all()


def test_the_means_for_tocher_are_free_of_trials_and_their_units():
    truth = {"check": 10, "a": 12, "b": 7, "c": 11, "far": 3, "off": 5}
    grown = {"poor": (0, "check a"), "rich": (6, "check b c"), "mean": (3, "a b"), "apart": (9, "far off")}
    rows = [(trial, clone, truth[clone] + level) for trial, (level, own) in grown.items() for clone in own.split()]
    means = pd.DataFrame(rows, columns=["trial", "clone", "mean"]).assign(
        institute="i", season="", location="", trait="t"
    )
    found = adjusted_clone_means(means).set_index("clone")["value"]
    assert (found[["a", "b", "c"]] - found["check"]).tolist() == pytest.approx([2, -3, 1], abs=1e-3)
    assert found[["far", "off"]].mean() == pytest.approx(found[["check", "a", "b", "c"]].mean(), abs=1e-3)
    in_kilos = means.assign(mean=means["mean"] * np.where(means["trial"] == "rich", 1000, 1))
    assert adjusted_clone_means(in_kilos)["value"].to_numpy() == pytest.approx(found, abs=1.5)
