"""Each method at several ploidies, against a naive twin or a simulation."""

from dataclasses import replace
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse import api
from breedhouse.diversity.core import core_collection
from breedhouse.diversity.counts import count_group
from breedhouse.diversity.fst import weir_cockerham
from breedhouse.diversity.ibs import ibs_distances
from breedhouse.diversity.pca import principal_components
from breedhouse.diversity.summaries import clone_diversity
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import marker_planes, pack
from breedhouse.genotypes.bits_kernel import pair_r2
from breedhouse.genotypes.impute import impute
from breedhouse.genotypes.joint import join_panels
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.matrix import MISSING, Genotypes, flip
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.qc import quality_control
from breedhouse.relationships.across_panels import relationship_among
from breedhouse.relationships.genomic import CrossKinship, Kinship, additive
from breedhouse.relationships.markers import pool_markers
from breedhouse.relationships.panels import external_panels
from breedhouse.relationships.pedigree import Pedigree
from breedhouse.relationships.single_step import single_step_relationship
from breedhouse.simulate.polyploid import simulate_polyploids
from tests.polyploids import twins
from tests.polyploids.twins import random_panel

SEEDS = st.integers(0, 1000)
PLOIDIES = st.sampled_from([2, 3, 4, 6, 8])
FEW = settings(max_examples=12)


@pytest.fixture(scope="module")
def potato():
    return simulate_polyploids(1, n_founders=20, n_families=10, family_size=20, n_markers=900, n_chromosomes=4)


@FEW
@given(SEEDS, PLOIDIES)
def test_kinship_and_its_axes(seed, ploidy):
    panel, dosages = random_panel(seed, ploidy)
    g = twins.relationship(dosages, ploidy)
    covariates = additive(panel)
    rows, columns = np.arange(panel.n_markers), np.arange(panel.n_clones)
    assert Kinship(covariates).matrix == pytest.approx(g, abs=1e-9)
    assert Kinship(covariates).diagonal == pytest.approx(g.diagonal())
    assert CrossKinship(covariates, rows, panel.calls, columns).matrix == pytest.approx(g, abs=1e-9)
    assert relationship_among(panel.clones, panel) == pytest.approx(g, abs=1e-9)
    scores, _ = principal_components(panel).kinship_scores(3)
    assert np.linalg.norm(scores, axis=0) == pytest.approx(np.linalg.eigvalsh(g)[::-1][:3], rel=1e-4)


@FEW
@given(SEEDS, PLOIDIES)
def test_counts_of_bits(seed, ploidy):
    panel, dosages = random_panel(seed, ploidy, n_clones=70, missing=0.1)
    planes = marker_planes(panel.calls, ploidy)
    everyone = np.ones(panel.n_clones, bool)
    assert ibs_distances(panel) == pytest.approx(np.nanmean(np.abs(dosages[:, None] - dosages), axis=2) / ploidy)
    r2, _ = pair_r2(planes, np.zeros(10, int), np.arange(10), pack(everyone))
    assert r2 == pytest.approx(pd.DataFrame(dosages[:, :10]).corr()[0].to_numpy() ** 2)
    mixed = dosages * (ploidy - dosages) / comb(ploidy, 2)
    counts = count_group(planes, everyone)
    assert counts.p == pytest.approx(np.nanmean(dosages, axis=0) / ploidy)
    assert counts.het_observed == pytest.approx(np.nanmean(mixed, axis=0))
    assert clone_diversity(panel, counts)["het_observed"].to_numpy() == pytest.approx(np.nanmean(mixed, axis=1))
    groups = np.arange(panel.n_clones) % 5 % 3
    between, total = weir_cockerham([count_group(planes, groups == group) for group in range(3)])
    assert between.sum() / total.sum() == pytest.approx(twins.fst(dosages, groups, ploidy))


def test_one_copy_of_an_allele_counts_for_the_core():
    panel = Genotypes.from_dosages(np.array([[4.0, 0], [3, 1], [4, 0]]), ploidy=4)
    assert core_collection(panel, 1)[["clone", "alleles_kept"]].to_numpy().tolist() == [["c1", 1.0]]


@pytest.mark.parametrize("ploidy", [3, 4, 6])
@pytest.mark.parametrize("names_alleles", [True, False])
def test_a_file_that_counts_the_other_allele_is_turned(ploidy, names_alleles):
    panel, dosages = random_panel(4, ploidy, n_clones=80)
    other = panel.take(clones=np.arange(20, 80))
    is_turned = np.arange(panel.n_markers) % 2 == 0
    flip(other.calls, is_turned, ploidy)
    alleles = {"ref": np.where(is_turned, "G", "A"), "alt": np.where(is_turned, "A", "G")}
    other = replace(other, markers=other.markers.assign(**(alleles if names_alleles else dict.fromkeys(alleles))))
    merged = merge_files({"a": panel.take(clones=np.arange(70)), "b": other}, QcOptions())
    assert not merged.warnings
    np.testing.assert_array_equal(merged.genotypes.dosages(), dosages)


def test_a_panel_has_one_ploidy():
    def checked(ploidy, n_clones):
        panel = random_panel(n_clones, ploidy, n_clones)[0]
        markers = quality_control(panel, QcOptions())[1].assign(position=np.arange(panel.n_markers))
        return replace(panel, clones=f"{n_clones}" + panel.clones, markers=markers)

    panels = {"a": checked(2, 40), "b": checked(4, 30), "c": checked(4, 20)}
    for merged in (merge_files(panels, QcOptions()), join_panels(panels)):
        [(subject, message)] = merged.warnings
        assert (merged.genotypes.ploidy, merged.genotypes.n_clones, subject) == (4, 50, "a")
        assert "diploid" in message
    with pytest.raises(NotEnoughDataError, match="a is diploid, b is tetraploid"):
        join_panels({name: panels[name] for name in "ab"})
    external, reasons = external_panels(panels["b"], {name: panels[name] for name in "ac"}, 10)
    assert len(pool_markers(panels["b"], external).clones) == 50
    assert list(reasons) == ["a"]
    assert "They are diploid" in reasons["a"]


def test_imputation_gives_dosages_and_beats_the_mean(potato):
    whole = potato.genotypes
    is_hidden = np.random.default_rng(0).random(whole.calls.shape) < 0.05
    filled, accuracy = impute(replace(whole, calls=np.where(is_hidden, np.uint8(MISSING), whole.calls)), fill_by_ld_knn)
    guess, truth = filled.dosages().T[is_hidden], whole.dosages().T[is_hidden]
    assert guess.mean() == pytest.approx(truth.mean(), abs=0.03)
    assert accuracy.concordance == pytest.approx(np.mean(np.rint(guess) == truth), abs=0.04)
    assert accuracy.concordance > accuracy.concordance_of_mean + 0.1


def test_a_miscalled_copy_is_a_duplicate_and_a_sib_is_not(potato):
    dosages = potato.genotypes.dosages()
    errors = np.random.default_rng(0).choice([-1, 0, 1], dosages.shape[1], p=[0.05, 0.9, 0.05])
    dosages[-1] = np.clip(dosages[0] + errors, 0, 4)
    found = api.duplicates(Genotypes.from_dosages(dosages, potato.genotypes.clones, ploidy=4))
    assert found[["clone_a", "clone_b"]].to_numpy().tolist() == [["F10-20", "PARENT-01"]]


@FEW
@given(SEEDS, st.sampled_from([2, 4, 6]))
def test_the_pedigrees_relationship(seed, ploidy):
    rng = np.random.default_rng(seed)
    parents = [(None, None)] * 2
    parents += [tuple(int(rng.integers(n)) if rng.random() < 0.85 else None for _ in "fm") for n in range(2, 14)]
    named = [(f"{clone:02}", f"{one:02}") for clone, pair in enumerate(parents) for one in pair if one is not None]
    links = pd.DataFrame(named, columns=["clone", "parent"])
    clones = pd.Index([f"{clone:02}" for clone in range(len(parents))])
    a, inbreeding = twins.pedigree_relationship(parents, ploidy=ploidy)
    assert single_step_relationship(links, clones, ploidy=ploidy) == pytest.approx(a)
    assert Pedigree(clones, links, ploidy).inbreeding == pytest.approx(inbreeding)


@pytest.mark.parametrize("ploidy", [3, 4, 6])
def test_dominance_is_digenic(ploidy):
    """Endelman et al.'s Q, up to a constant."""
    panel, x = random_panel(5, ploidy)
    p = x.mean(axis=0) / ploidy
    q = 2 * comb(ploidy, 2) * p**2 - 2 * (ploidy - 1) * p * x + x * (x - 1)
    markers = pool_markers(panel)
    assert markers.dominance(slice(None)) == pytest.approx(-q.T / comb(ploidy, 2), abs=1e-5)
    assert markers.additive(slice(None)) == pytest.approx((x - ploidy * p).T, abs=1e-5)


@pytest.mark.parametrize("ploidy", [4, 6])
def test_a_familys_means_are_those_of_all_its_possible_offspring(ploidy):
    panel, dosages = random_panel(6, ploidy, n_clones=4, n_markers=12)
    a, d = np.random.default_rng(0).normal(size=(2, 12))
    zeros = {"mean_dosage": 0, "mean_heterozygosity": 0}
    effects = panel.markers[["marker"]].assign(additive=a, clone_additive=2 * a, dominance=d, **zeros)

    def gametes(dosage):
        return [sum(copies) for copies in combinations(np.arange(ploidy) < dosage, ploidy // 2)]

    x = np.array([[f + m for f, m in product(gametes(one), gametes(other))] for one, other in dosages[:2].T])
    [found] = api.crosses(panel, effects, [("c000", "c001")]).to_dict("records")
    assert found["mean"] == pytest.approx(np.mean(a @ x))
    assert found["clone_mean"] == pytest.approx(np.mean(2 * a @ x + d @ (x * (ploidy - x)) / comb(ploidy, 2)), abs=1e-5)
    assert np.isnan(found["sd"])


def test_merit_finds_breeding_values_and_dominance(potato):
    rng = np.random.default_rng(0)
    truth = potato.trait(rng, dominance=1)
    grown = truth.sample(170, random_state=0)
    plots = pd.concat(
        {rep: grown["clone_value"] + rng.normal(0, 0.7, len(grown)) for rep in "12"}, names=["rep", "clone"]
    )
    found = api.merit(api.prepare(potato.genotypes), plots.reset_index(name="y"), "y", pedigree=potato.pedigree)
    seedlings = found.values.set_index("clone").drop(grown.index)
    assert seedlings["breeding_value"].corr(truth["breeding_value"]) > 0.6
    assert seedlings["clone_value"].corr(truth["clone_value"]) > seedlings["breeding_value"].corr(truth["clone_value"])


def test_ld_blocks_are_refused_with_the_reason(potato):
    with pytest.raises(NotEnoughDataError, match="only for diploids, and these clones are tetraploid"):
        api.ld_blocks(potato.genotypes)
