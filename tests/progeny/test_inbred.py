"""The spread of the lines that are made from a cross of inbred parents."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.crosses import inbred_lines, predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.parents import parents_of

N_MARKERS = 120
PLACES = pd.DataFrame(
    {"file": None, "linkage_group": np.repeat(list("abc"), 40), "cm": np.tile(np.arange(40) * 3.0, 3)}
)


def lines(rng, n_residual=0, n_outbred=0):
    """Parents × 2 haplotypes × markers, for eight lines and some outbred clones; and the same as `Parents`."""
    haplotypes = rng.integers(2, size=(8 + n_outbred, 2, N_MARKERS), dtype=np.int8)
    haplotypes[:8, 1] = haplotypes[:8, 0]
    haplotypes[:8, 1, :n_residual] = 1 - haplotypes[:8, 0, :n_residual]
    phase = (haplotypes[:, 0] - haplotypes[:, 1]).T
    return haplotypes, parents_of(Genotypes.from_dosages(haplotypes.sum(axis=1)), PLACES, phase)


def meiosis(rng, first, second, n=20_000):
    recombination = np.where(PLACES["cm"] == 0, 0.5, (1 - np.exp(-0.06)) / 2)
    return np.where(np.cumsum(rng.random((n, N_MARKERS)) < recombination, axis=1) % 2, first, second)


@pytest.mark.parametrize("n_residual", [0, 12])
def test_the_sd_is_that_of_simulated_doubled_haploids(n_residual):
    rng = np.random.default_rng(0)
    haplotypes, parents = lines(rng, n_residual)
    additive = rng.normal(size=N_MARKERS) * np.where(np.arange(N_MARKERS) < 12, 4, 1)
    found = predict_crosses(parents, Effects.of(additive, np.ones(N_MARKERS)), [[0, 1], [2, 5]])
    for at, (female, male) in enumerate([[0, 1], [2, 5]]):
        doubled = 2 * meiosis(rng, meiosis(rng, *haplotypes[female]), meiosis(rng, *haplotypes[male]))
        assert found.sd[at, 0] == found.clone_sd[at, 0] == pytest.approx((doubled @ additive).std(), rel=0.02)


def test_with_dominance_the_variety_is_the_f1_and_an_outbred_parent_gives_an_ordinary_family():
    rng = np.random.default_rng(1)
    haplotypes, parents = lines(rng, n_outbred=1)
    additive, dominance = rng.normal(size=(2, N_MARKERS))
    found = predict_crosses(parents, Effects.of(additive, np.ones(N_MARKERS), dominance), [[0, 1], [0, 8]])
    assert inbred_lines(parents).tolist() == [True] * 8 + [False]
    assert found.sd[0, 0] > 1 and found.clone_sd[0, 0] == 0
    assert found.sd[1, 0] == pytest.approx((meiosis(rng, *haplotypes[8]) @ additive).std(), rel=0.02)


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 10_000))
def test_a_line_without_dna_gives_the_average_variance_of_the_others(seed):
    rng = np.random.default_rng(seed)
    _, parents = lines(rng, 3)
    parents = replace(parents, has_dna=np.arange(8) < 7)
    effects = Effects.of(rng.normal(size=N_MARKERS), np.ones(N_MARKERS))
    variances = predict_crosses(parents, effects, [[0, other] for other in range(8)]).sd[:, 0] ** 2
    assert variances[7] == pytest.approx(variances[:7].mean(), rel=1e-5)
