"""Predicted means and SDs, against simulated progeny and a dense twin."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.crosses import predict_crosses, usefulness
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.parents import parents_of
from breedhouse.simulate.phased import gametes, simulate_phased

N_PROGENY = 20_000


def random_case(seed, n_markers, n_parents=4):
    """Markers in no order, some at one place and some at none."""
    rng = np.random.default_rng(seed)
    first, second = rng.integers(2, size=(2, n_markers, n_parents), dtype=np.int8)
    places = pd.DataFrame({"file": None, "linkage_group": rng.choice(["1", "2", "3"], n_markers)})
    places["cm"] = 10.0 * rng.integers(12, size=n_markers)
    places.loc[1::4, ["linkage_group", "cm"]] = None
    parents = parents_of(Genotypes.from_dosages((first + second).T), places, first - second)
    additive, dominance = rng.normal(size=(2, n_markers, 2))
    model = additive, rng.uniform(0.1, 1.9, n_markers), dominance, rng.normal(0, 5, 2), 0.6
    return parents, model


def values(dosages, additive, centre, dominance, inbreeding_b, mean_homozygosity):
    """Breeding and clone values, with dominance coded as in the table of Vitezica et al."""
    p = centre / 2
    q = 1 - p
    coded = np.select([dosages == 0, dosages == 1], [-2 * p**2, 2 * p * q], -2 * q**2)
    breeding = (dosages - centre) @ additive
    homozygosity = (dosages != 1).mean(axis=1, keepdims=True)
    return breeding, breeding + coded @ dominance + inbreeding_b * (homozygosity - mean_homozygosity)


def dense_moments(parents, model, female, male):
    """From each two markers' joint distribution over the strands of both parents."""
    cm = parents.positions["cm"].to_numpy()
    group = parents.positions["linkage_group"].factorize()[0]
    recombination = (1 - np.exp(-2 * np.abs(cm[:, None] - cm) / 100)) / 2
    recombination[(group[:, None] != group) | np.isnan(recombination)] = 0.5
    np.fill_diagonal(recombination, 0)
    strands = [(a, b) for a in (1, -1) for b in (1, -1)]
    total = (parents.calls[:, female] / 100 + parents.calls[:, male] / 100) / 2
    dosages = [total + (a * parents.phase[:, female] + b * parents.phase[:, male]) / 2 for a, b in strands]
    # A marker's part of the value: that of a clone which has only this marker's dosage, less that of one without it.
    nothing = np.array(values(np.zeros((1, len(cm))), *model))
    parts = np.array([values(np.diag(one), *model) - nothing for one in dosages])
    centred = parts - parts.mean(axis=0)
    variance = 0
    for i, (a, b) in enumerate(strands):
        for j, (c, d) in enumerate(strands):
            joint = (
                np.where(a == c, 1 - recombination, recombination)
                * np.where(b == d, 1 - recombination, recombination)
                / 4
            )
            variance += np.einsum("kit,ij,kjt->kt", centred[i], joint, centred[j])
    return nothing[:, 0] + parts.mean(axis=0).sum(axis=1), variance


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 60))
def test_one_pass_equals_the_dense_twin(seed, n_markers):
    parents, model = random_case(seed, n_markers)
    pairs = [(0, 1), (3, 1), (2, 2)]
    found = predict_crosses(parents, Effects.of(*model), pairs)
    for row, pair in enumerate(pairs):
        mean, variance = dense_moments(parents, model, *pair)
        np.testing.assert_allclose([found.mean[row], found.clone_mean[row]], mean, rtol=0, atol=1e-8)
        np.testing.assert_allclose([found.sd[row], found.clone_sd[row]], np.sqrt(variance), rtol=0, atol=1e-8)


@pytest.mark.parametrize("pair", [(0, 1), (7, 8), (3, 3)], ids=["unrelated", "full sibs", "self"])
def test_means_and_sds_are_those_of_simulated_progeny(pair):
    made = simulate_phased(seed=4, n_founders=6, n_families=1, n_markers=150)
    rng = np.random.default_rng(5)
    additive, dominance = rng.normal(size=(2, 150, 2))
    model = additive, 2 * made.genotypes.frequencies(), dominance, np.array([-60.0, 0]), 0.6
    found = predict_crosses(parents_of(made.genotypes, made.places, made.phase), Effects.of(*model), [pair])
    dosages = made.genotypes.calls // 100
    progeny = sum(gametes(rng, dosages[:, one], made.phase[:, one], made.places, N_PROGENY) for one in pair)
    predicted = [(found.mean, found.sd), (found.clone_mean, found.clone_sd)]
    for drawn, (mean, sd) in zip(values(progeny, *model), predicted, strict=True):
        squares = (drawn - drawn.mean(axis=0)) ** 2
        assert (np.abs(drawn.mean(axis=0) - mean) < 3.5 * drawn.std(axis=0) / N_PROGENY**0.5).all()
        assert (np.abs(squares.mean(axis=0) - sd**2) < 3.5 * squares.std(axis=0) / N_PROGENY**0.5).all()


def test_usefulness_is_the_mean_of_the_best_twentieth():
    drawn = np.sort(np.random.default_rng(0).normal(3, 2, 400_000))
    assert usefulness(3, 2) == pytest.approx(drawn[-20_000:].mean(), abs=0.02)


def test_an_index_allows_for_the_traits_covariance():
    parents, (additive, centre, dominance, *_) = random_case(1, 40)
    effects = Effects.of(additive[:, [0, 0]], centre, dominance[:, [0, 0]], -3.0, 0.5)
    single = predict_crosses(parents, effects, [(0, 1)])
    index = predict_crosses(parents, effects.weighted(np.array([1, -3])), [(0, 1)])
    assert index.sd[0, 0] == pytest.approx(2 * single.sd[0, 0])
    assert index.clone_sd[0, 0] == pytest.approx(2 * single.clone_sd[0, 0])
    assert index.clone_mean[0, 0] == pytest.approx(-2 * single.clone_mean[0, 0])


def test_a_cross_does_not_depend_on_the_others_that_are_asked_for():
    parents, model = random_case(2, 30, n_parents=80)
    pairs = np.column_stack(np.triu_indices(80, 1))
    every = predict_crosses(parents, Effects.of(*model), pairs)
    some = np.flatnonzero((pairs[:, 0] % 2 == 0) & (pairs[:, 1] == pairs[:, 0] + 1))
    few = predict_crosses(parents, Effects.of(*model), pairs[some, ::-1])
    for name, found in vars(few).items():
        np.testing.assert_allclose(found, getattr(every, name)[some])
    assert predict_crosses(parents, Effects.of(*model), []).clone_sd.shape == (0, 2)


def test_without_places_the_means_are_still_given():
    parents, model = random_case(3, 30)
    placed = predict_crosses(parents, Effects.of(*model), [(0, 1)])
    found = predict_crosses(
        replace(parents, positions=parents.positions.assign(cm=np.nan)), Effects.of(*model), [(0, 1)]
    )
    np.testing.assert_array_equal([found.mean, found.clone_mean], [placed.mean, placed.clone_mean])
    assert np.isnan([found.sd, found.clone_sd]).all()


def test_a_parent_without_dna_varies_as_the_others_do_on_average():
    parents, model = random_case(4, 30)
    parents = replace(parents, has_dna=np.array([True, True, True, False]))
    found = predict_crosses(parents, Effects.of(*model), [(0, 0), (0, 1), (0, 2), (0, 3)])
    np.testing.assert_allclose(found.sd[3] ** 2, (found.sd[:3] ** 2).mean(axis=0))


@pytest.mark.parametrize("is_inbred", [False, True])
def test_parents_from_a_panel_with_a_fifth_of_the_markers_get_spreads_of_the_right_size(is_inbred):
    made = simulate_phased(seed=3, n_founders=60, n_families=2, n_markers=600, n_chromosomes=6)
    rng = np.random.default_rng(0)
    whole = parents_of(made.genotypes, made.places, made.phase)
    if is_inbred:
        whole = replace(
            whole, calls=(whole.calls + 100 * whole.phase.astype(int)).astype(np.uint8), phase=0 * whole.phase
        )
    centred = whole.calls / 100 - whole.calls.mean(axis=1, keepdims=True) / 100
    effects = Effects.of(centred @ rng.normal(size=(80, 3)), np.ones(600))
    lacks = np.outer(np.arange(600) % 5 > 0, np.arange(80) % 2 > 0)
    calls = np.where(lacks, whole.calls.mean(axis=1, keepdims=True).round(), whole.calls).astype(np.uint8)
    seen = replace(whole, calls=calls, phase=whole.phase * ~lacks, lacks=lacks)
    pairs = np.column_stack(np.triu_indices(80, 1))
    true, found = (predict_crosses(parents, effects, pairs).sd for parents in (whole, seen))
    n_lacking = (pairs % 2).sum(axis=1)
    np.testing.assert_allclose(found[n_lacking == 0], true[n_lacking == 0], rtol=1e-4)
    for number in (1, 2):
        assert found[n_lacking == number].mean() == pytest.approx(true[n_lacking == number].mean(), rel=0.12)
