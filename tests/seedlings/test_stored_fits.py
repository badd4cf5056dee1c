"""A stored fit gives a clone without records what the whole analysis gives it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse import api
from breedhouse.genotypes.matrix import MISSING, hard_calls
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.lists import FEW_MARKERS, LACKS_LOCUS, UNINFORMED
from breedhouse.models.merit.stored_format import read_fit, read_reference
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.training import TrainingSet
from breedhouse.relationships.pedigree import NO_LINKS
from breedhouse.seedlings.lists import places
from breedhouse.simulate.families import simulate_families
from breedhouse.simulate.polyploid import simulate_polyploids
from breedhouse.simulate.seedlings import simulate_seedlings
from tests.merit.data import trial_means

VALUES = ["breeding_value", "clone_value", "predicted"]
RELIABILITIES = ["breeding_reliability", "clone_reliability"]


@pytest.fixture(scope="module")
def families():
    found = simulate_families(3, n_founders=40, n_offspring=200, n_markers=1000)
    return replace(found, genotypes=replace(found.genotypes, markers=found.genotypes.markers.assign(ref="A", alt="G")))


def landed_and_scored(panel, means, seedlings, links=None, others=None):
    """By trait, the seedlings' rows as an external panel of the analysis, and from its fits after they were stored."""
    training = TrainingSet(
        panel,
        dict(list(means.assign(value=means["mean"]).groupby("trait"))),
        trial_means=means,
        other_panels={**(others or {}), "seedlings": seedlings},
        pedigree=NO_LINKS if links is None else links,
        options=ModelOptions(min_shared_markers=1),
    )
    analysis = Analysis(training)
    reference = read_reference(analysis.stored_reference())
    markers = analysis.population.markers
    calls = markers.calls[:, pd.Index(markers.clones).get_indexer(seedlings.clones)]
    kinship = reference.kinship(reference.genotypes, seedlings.clones, calls, 0.5)
    found = {}
    for trait in analysis.traits:
        result = analysis.describe(trait)
        scored = read_fit(result.stored).values(kinship).set_index("clone")
        found[trait] = analysis.values(trait).rows.set_index("clone").loc[scored.index], scored, result
    return found


def assert_alike(landed, scored):
    np.testing.assert_allclose(scored[VALUES], landed[VALUES], atol=1e-4 * landed["clone_value"].std())
    np.testing.assert_allclose(scored[RELIABILITIES], landed[RELIABILITIES], atol=0.02)
    assert scored["doubt"].fillna("").tolist() == landed["doubt"].fillna("").tolist()


def test_with_a_pedigree_guests_helping_traits_and_any_units(families):
    random = np.random.default_rng(0)
    plots, typed = families.plots, families.genotypes
    close = 1e6 * (plots["clone"].map(families.truth["clone_value"]) + random.normal(size=len(plots)))
    strangers = pd.DataFrame({"clone": [f"S{n % 40}" for n in range(160)], "trial": np.repeat(list("0123"), 40)})
    strangers = strangers.assign(y=random.normal(20, 2, 160), only_theirs=random.normal(size=40).tolist() * 4)
    strangers["only_theirs"] += random.normal(size=160)
    major = plots["y"] + 5 * plots["clone"].map(pd.Series(typed.dosages()[:, 1].clip(0, 1), typed.index))
    every = pd.concat(
        [plots.assign(close=close, major=major, y=plots["y"].mask(plots["clone"].str[-1] == "0")), strangers]
    )
    means = trial_means(every, ["y", "close", "major", "only_theirs"])
    links = families.pedigree.melt("clone", value_name="parent")[["clone", "parent"]]
    is_external = np.arange(typed.n_clones) % 7 == 0
    external = typed.take(clones=is_external, markers=np.arange(1000) % 5 > 0)
    seedlings = simulate_seedlings(typed, n_families=4, family_size=5, missing=0).take(markers=np.arange(1000) % 9 > 0)
    found = landed_and_scored(typed.take(clones=~is_external), means, seedlings, links, {"external": external})
    for trait in ("y", "close", "major"):
        assert_alike(*found[trait][:2])
    predictors = found["y"][2].predictors
    assert "Helped by" in predictors["detail"][0]
    assert "Large loci: m1" in found["major"][2].predictors["detail"][0]
    assert "locus_dominance" in set(found["major"][2].variances["term"])
    landed, scored, _ = found["only_theirs"]
    assert set(scored["doubt"]) == set(landed["doubt"]) == {UNINFORMED}
    np.testing.assert_allclose(scored[VALUES + RELIABILITIES], landed[VALUES + RELIABILITIES], atol=1e-9)


def test_in_a_tetraploid(tmp_path):
    random = np.random.default_rng(0)
    crop = simulate_polyploids(1, n_families=8)
    truth = crop.trait(random, dominance=0.5)["clone_value"]
    plots = [truth.add(random.normal(size=len(truth))).rename("y").to_frame().assign(trial=trial) for trial in "ab"]
    means = trial_means(pd.concat(plots).rename_axis("clone").reset_index(), ["y"])
    panel = api.prepare(crop.genotypes)
    seedlings = simulate_seedlings(panel, n_families=3, family_size=4, missing=0)
    assert_alike(*landed_and_scored(panel, means, seedlings)["y"][:2])

    fits = api.merit(panel, pd.concat(plots).rename_axis("clone").reset_index(), "y")
    as_diploid = 1 * (seedlings.dosages() > 0) + (seedlings.dosages() == 4)
    pd.DataFrame(as_diploid.T, seedlings.markers["marker"], seedlings.clones).to_csv(tmp_path / "halved.csv")
    with pytest.raises(api.BreedhouseError, match="no dosage is above 2"), pytest.warns(UserWarning, match="above 2"):
        api.score(tmp_path / "halved.csv", fits)


def test_a_low_density_panel_comes_close_to_a_second_fit(families):
    seedlings = simulate_seedlings(families.genotypes, n_families=10, family_size=4, missing=0)
    sparse = seedlings.take(markers=np.arange(1000) % 3 == 0)
    landed, scored, _ = landed_and_scored(families.genotypes, trial_means(families.plots, ["y"]), sparse)["y"]
    assert scored["breeding_value"].corr(landed["breeding_value"]) > 0.85
    assert 0.7 < scored["breeding_value"].std() / landed["breeding_value"].std() < 1.3
    assert set(scored["doubt"]) == set(landed["doubt"]) == {FEW_MARKERS}


@pytest.mark.filterwarnings("ignore:y. Too few clones")
def test_the_library_scores_from_its_own_merit(families, monkeypatch):
    monkeypatch.setattr("breedhouse.seedlings.score.AT_ONCE", 30)
    panel = api.prepare(families.genotypes)
    fit = api.merit(panel, families.plots, "y", directions={"y": "lower"})
    untested = fit.values.query("has_dna and n_plots == 0").sort_values("clone", ignore_index=True)
    again = panel.take(clones=panel.index.get_indexer(untested["clone"]))
    scores = api.score(again, fit)
    np.testing.assert_allclose(scores.values[VALUES], untested[VALUES], atol=1e-4)
    assert (scores.values["parent_rank"] - untested["parent_rank"]).isin([0, 1]).all()
    assert scores.values["caution"].isna().all()
    assert scores.indices.empty

    again.calls[:, 0] = MISSING
    with pytest.warns(UserWarning, match=f"not scored.*{again.clones[0]}"):
        assert len(api.score(again, fit).values) == len(untested) - 1
    with pytest.raises(api.BreedhouseError, match=r"Only 150 of its .* markers match, and 200 are needed"):
        api.score(again.take(markers=np.arange(150)), fit)
    with pytest.raises(api.BreedhouseError, match="are tetraploid, and its clones are diploid"):
        api.score(replace(again, ploidy=4), fit)
    with pytest.raises(api.BreedhouseError, match="without the DNA"):
        api.score(again, api.merit(None, families.plots, "y"))


@given(st.lists(st.integers(-5, 5), max_size=8), st.lists(st.integers(-5, 5), max_size=8))
def test_a_place_counts_the_better_ones(values, stored):
    found = places(pd.Series(values, dtype=float), pd.Series(stored, dtype=float))
    assert found.tolist() == [1 + sum(other > value for other in stored) for value in values]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_family_in_letters_keeps_the_markers_at_which_it_shows_one_allele(families, tmp_path):
    fits = api.merit(families.genotypes, families.plots, "y")
    family = simulate_seedlings(families.genotypes, n_families=1, family_size=20, missing=0)
    letters = np.array(["AA", "AG", "GG"])[hard_calls(family.calls)]
    assert (letters == "GG").all(axis=1).any()
    pd.DataFrame(letters, family.markers["marker"], family.clones).to_csv(tmp_path / "family.csv")
    found = api.score(tmp_path / "family.csv", fits)
    assert found.markers["n_matched"].tolist() == [len(read_reference(fits.fitted.reference).genotypes.markers)]
    np.testing.assert_allclose(found.values[VALUES], api.score(family, fits).values[VALUES], atol=1e-5)


def test_a_large_locus_that_a_panel_lacks_is_inferred_and_named(families):
    def with_a_neighbour_in_ld(genotypes):
        calls = genotypes.calls.copy()
        calls[2] = np.where(np.arange(genotypes.n_clones) % 16 > 0, calls[1], calls[2])
        return replace(genotypes, calls=calls)

    typed = with_a_neighbour_in_ld(families.genotypes)
    effect = 3 * families.plots["clone"].map(pd.Series(typed.dosages()[:, 1], typed.index))
    means = trial_means(families.plots.assign(y=families.plots["y"] + effect), ["y"])
    seedlings = with_a_neighbour_in_ld(simulate_seedlings(typed, n_families=12, family_size=5, missing=0))
    _, whole, result = landed_and_scored(typed, means, seedlings)["y"]
    assert "Large loci: m1" in result.predictors["detail"][0]
    for rows in landed_and_scored(typed, means, seedlings.take(markers=np.arange(1000) != 1))["y"][:2]:
        assert rows["breeding_value"].corr(whole["breeding_value"]) > 0.85
        assert set(rows["doubt"]) == {LACKS_LOCUS}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_family_that_cannot_be_oriented_is_refused(families):
    fits = api.merit(families.genotypes, families.plots, "y")
    family = simulate_seedlings(families.genotypes, n_families=1, family_size=40, missing=0)
    unnamed = replace(family, markers=family.markers.assign(ref=None, alt=None).astype({"ref": "str", "alt": "str"}))
    with pytest.raises(api.BreedhouseError, match=r"counted allele is in doubt.* name their alleles"):
        api.score(unnamed, fits)
