"""Merit as a user meets it: against a simulated truth, and on faulty input."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from breedhouse import api
from breedhouse.errors import BreedhouseError
from breedhouse.models.merit import correlations as correlations_module
from breedhouse.models.merit.correlations import several_traits
from breedhouse.models.merit.public import merit
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.relationships.pedigree import sound_links
from breedhouse.simulate.families import simulate_families
from breedhouse.trials.analysis.spread import trial_spreads, varies_in_trial
from tests.merit.data import analysed, links_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def test_clones_that_do_not_differ_have_no_genetic_variance(families):
    clones = families.genotypes.clones
    errors = np.random.default_rng(0).normal(size=len(clones))
    plots = pd.concat(pd.DataFrame({"clone": clones, "trial": sign, "y": sign * errors}) for sign in (1, -1))
    values = merit(families.genotypes, plots, "y").values
    assert (values["clone_value"] == 0).all()
    assert values["variety_rank"].isna().all()


def test_many_traits_have_every_correlation_but_few_costly_ones(families, monkeypatch):
    random, plots = np.random.default_rng(0), families.plots
    truth = plots["clone"].map(families.truth["clone_value"])
    plots = plots.assign(**{name: truth + random.normal(size=len(plots)) for name in "abcde"})
    fits = []
    monkeypatch.setattr(correlations_module, "MAX_PARTNERS", 1)
    monkeypatch.setattr(correlations_module, "several_traits", lambda *given: fits.append(1) or several_traits(*given))
    found = analysed(None, plots, list("abcde"), families.pedigree).correlations()
    assert len(found) == 10
    assert (found["genetic"] > 0.85).all()
    assert 3 <= len(fits) <= 5


def test_marker_effects_add_up_to_the_breeding_values(families):
    panel = families.genotypes
    analysis = analysed(panel, families.plots, ["y"], families.pedigree)
    result = analysis.describe("y")
    values = analysis.values("y").rows.set_index("clone").loc[panel.clones, "breeding_value"]
    dosages = panel.dosages()[:, analysis.population.marker_rows]
    assert np.ptp(dosages @ result.effects["additive"].to_numpy() - values) < 1e-3 * values.std()


def test_every_kind_of_clone_is_scored_with_an_honest_error():
    families = simulate_families(0, n_offspring=300, n_markers=500)
    values = merit(families.genotypes, families.plots, "y", pedigree=families.pedigree).values.set_index("clone")
    truth = families.truth.loc[values.index]
    truth -= truth[values["n_plots"] > 0].mean()
    kinds = values.groupby(["has_dna", values["n_plots"] > 0])
    assert kinds.ngroups == 4
    for _, own in kinds:
        assert own["clone_value"].corr(truth["clone_value"]) > 0.3
        assert 0.6 < ((own["clone_value"] - truth["clone_value"]) ** 2).mean() / own["clone_pev"].mean() < 1.6


def test_a_cheap_trait_predicts_a_dear_one_without_any_dna(families):
    random, plots = np.random.default_rng(0), families.plots
    truth = families.truth["clone_value"]
    plots = plots.assign(cheap=plots["clone"].map(truth) + random.normal(0, 0.7, len(plots)))
    lacking = plots["clone"].unique()[::3]
    found = merit(None, plots.assign(y=plots["y"].mask(plots["clone"].isin(lacking))), ["y", "cheap"])
    values = found.values.query("trait == 'y'").set_index("clone").loc[lacking]
    assert found.correlations["genetic"].item() > 0.7
    assert values["clone_value"].corr(truth) > 0.7
    assert (values["n_plots"] == 0).all()


def test_one_value_a_clone_and_nothing_else_gives_an_order_but_no_reliability():
    values = merit(None, pd.DataFrame({"clone": list("abcdef"), "y": [3, 1, 4, 9, 5, 2]}), "y").values
    assert "".join(values["clone"]) == "decafb"
    assert values["clone_reliability"].isna().all()
    assert values["caution"].notna().all()


def test_faults_get_a_note_and_all_else_is_built(families):
    wrong = [("A", "B", "A"), ("B", "C", None), ("C", "A", None), ("D", "E", "F"), ("D", "G", "F")]
    pedigree = pd.concat([families.pedigree, pd.DataFrame(wrong, columns=families.pedigree.columns)])
    plots = families.plots.assign(constant=1.0, twice=2 * families.plots["y"])
    plots = pd.concat([plots, plots[:40].assign(trial="apart", clone="X" + plots["clone"][:40])])
    with pytest.warns(UserWarning, match=".") as caught:
        values = merit(None, plots, ["y", "constant", "twice"], pedigree=pedigree).values
    notes = " ".join(str(note.message) for note in caught)
    for words in ("a loop", "its own parent", "3 parents", "same value", "a copy of the other", "share no clone"):
        assert words in notes
    assert set(values["trait"]) == {"y", "twice"}
    assert values.loc[values["clone"].str.startswith("X"), "caution"].str.contains("share no clone").all()
    assert len(sound_links(links_of(families.pedigree))[0]) == 2 * len(families.pedigree)


@pytest.mark.parametrize("scheme", ["leave_institute_out", "forward"])
def test_what_a_fold_hides_reaches_it_through_no_relative_and_no_other_trait(families, scheme):
    panel, random = families.genotypes, np.random.default_rng(0)
    plots = families.plots.assign(location="", clone_index=panel.index.get_indexer(families.plots["clone"]))
    plots["institute"] = np.where(plots["clone"].str[-1] < "5", "a", "b")
    plots["season"] = np.where(plots["trial"] < "2", "2020", "2021")
    cheap = plots.assign(trial="lab" + plots["trial"], cheap=plots["y"] + random.normal(size=len(plots)), y=np.nan)
    analysis = analysed(panel, pd.concat([plots, cheap], ignore_index=True), ["y", "cheap"], families.pedigree)
    assert analysis.secondary("y")
    pairs = pd.DataFrame({"panel": [], "clone_a": [], "clone_b": []}, dtype="str")
    plots["value"] = plots["y"]
    fold = Splitter(plots, pairs, pd.Series(), ("trial",), ValidationOptions()).folds(scheme)[0]
    before = cross_validate(analysis, {"y": Split(plots, [fold])})[0]["gebv"]
    for trait, model in analysis.models.items():
        hidden = model.data.trials.query("season == '2021'" if scheme == "forward" else "institute == 'a'").index
        records = model.data.records
        records = replace(records, y=np.where(np.isin(records.level, hidden), -records.y, records.y))
        analysis.models[trait] = replace(model, data=replace(model.data, records=records))
    assert cross_validate(analysis, {"y": Split(plots, [fold])})[0]["gebv"].equals(before)


def test_a_missing_column_is_named(families):
    with pytest.raises(BreedhouseError, match="no column `yield`"):
        merit(None, families.plots, "yield")


def test_one_value_a_clone_never_makes_a_reliability_1():
    panel = api.prepare(simulate_families(1, n_founders=30, n_offspring=150, n_markers=400).genotypes)
    exact = panel.dosages() @ np.random.default_rng(0).normal(size=panel.n_markers)
    with pytest.warns(UserWarning, match="With one value per clone"):
        found = api.merit(panel, pd.DataFrame({"clone": panel.clones, "y": exact}), "y")
    assert found.values["clone_reliability"].between(0.8, 0.9999).all()


def test_a_core_that_is_smaller_than_the_population_changes_little(families, monkeypatch):
    arguments = families.genotypes, families.plots, "y"
    full = merit(*arguments, pedigree=families.pedigree).values.set_index("clone")["clone_value"]
    monkeypatch.setattr("breedhouse.relationships.core.MAX_CORE", 40)
    assert merit(*arguments, pedigree=families.pedigree).values.set_index("clone")["clone_value"].corr(full) > 0.96


def test_a_trial_with_its_names_shuffled_counts_for_little(families):
    random, truth = np.random.default_rng(0), families.truth["clone_value"][:60]
    order = {"shuffled": random.permutation(60), **dict.fromkeys("abcd", np.arange(60))}
    plots = pd.concat(
        pd.DataFrame({"clone": truth.index[own], "trial": trial, "rep": rep, "y": truth.array + random.normal(size=60)})
        for trial, own in order.items()
        for rep in (1, 2)
    )
    found = merit(None, plots, "y")
    correlations = found.trial_weights.set_index("trial")["genetic_correlation"]
    assert correlations["shuffled"] < 0.5 < 0.85 < correlations.drop("shuffled").min()
    without = merit(None, plots.query("trial != 'shuffled'"), "y").values.set_index("clone")["clone_value"]
    assert found.values.set_index("clone")["clone_value"].corr(without) > 0.995


def test_hybrids_are_predicted_from_their_parents_dna_as_well_as_by_ridge_regression():
    random, lines = np.random.default_rng(0), [f"L{number}" for number in range(40)]
    dosages = 2.0 * (random.random((40, 8)) @ random.random((8, 200)) > 2)
    genotypes = api.prepare(api.Genotypes.from_dosages(dosages, lines, [f"m{number}" for number in range(200)]))
    parents = np.column_stack(np.divmod(random.permutation(400)[:160], 20)) + np.array([0, 20])
    pedigree = pd.DataFrame(np.array(lines)[parents], columns=["female_parent", "male_parent"])
    pedigree["clone"] = pedigree["female_parent"] + "x" + pedigree["male_parent"]
    codes = (dosages - dosages.mean(axis=0))[parents].mean(axis=1)
    truth = codes @ random.normal(size=200)
    y = truth[:80] + random.normal(0, 0.5 * truth.std(), (2, 80))
    plots = pd.DataFrame({"clone": np.tile(pedigree["clone"][:80], 2), "rep": np.repeat([1, 2], 80), "y": y.ravel()})
    values = merit(genotypes, plots, "y", pedigree=pedigree).values.set_index("clone").loc[pedigree["clone"][80:]]
    kernel = codes @ codes[:80].T
    ridge = kernel[80:] @ np.linalg.solve(kernel[:80] + truth.var() / 8 * np.eye(80), y.mean(axis=0) - y.mean())
    assert np.corrcoef(values["clone_value"], truth[80:])[0, 1] > np.corrcoef(ridge, truth[80:])[0, 1] - 0.02
    assert values["clone_value"].std() == pytest.approx(ridge.std(), rel=0.15)


@pytest.mark.parametrize(("depression", "is_carried_on"), [(0, False), (30, True)])
def test_inbreeding_moves_an_untested_clone_only_if_its_effect_is_sure(families, depression, is_carried_on):
    panel = families.genotypes
    selfed = np.where(panel.calls[:, :1] == 100, 200 * (np.arange(panel.n_markers)[:, None] % 2), panel.calls[:, :1])
    panel = replace(panel, clones=np.append(panel.clones, "Z"), calls=np.hstack([panel.calls, selfed.astype(np.uint8)]))
    plots = families.plots[families.plots["clone"].isin(panel.clones)]
    population = analysed(panel, plots, ["y"]).population
    f = pd.Series(population.inbreeding, population.clones)
    values = merit(panel, plots.assign(y=plots["y"] - depression * plots["clone"].map(f)), "y").values.set_index(
        "clone"
    )
    beyond = values["clone_value"] - values["breeding_value"]
    assert (beyond["Z"] < -depression / 2) if is_carried_on else (abs(beyond["Z"]) < beyond.drop("Z").abs().max())


def test_a_trial_that_two_institutes_have_counts_once(families):
    plots = families.plots.assign(institute="a")
    copy = plots[plots["trial"] == plots["trial"].iloc[0]].assign(institute="b", trial="theirs")
    pd.testing.assert_frame_equal(merit(None, pd.concat([plots, copy]), "y").values, merit(None, plots, "y").values)


def test_the_few_diseased_clones_of_an_incidence_are_its_genetic_variance(families):
    random, clones = np.random.default_rng(0), families.truth.index[:200]
    level = np.where(np.arange(200) % 12 == 0, 0.8, 0)
    plots = pd.concat(
        pd.DataFrame(
            {"clone": clones, "trial": np.arange(200) // 100, "rep": rep, "y": level * random.uniform(0.6, 1.2, 200)}
        )
        for rep in (1, 2)
    )
    values = merit(None, plots, "y", pedigree=families.pedigree).values.set_index("clone").loc[clones]
    assert values["predicted"].to_numpy() == pytest.approx(0.9 * level, abs=0.25)


def test_rounding_is_no_spread():
    """A trial's adjusted means are not exactly 0 where all plots of a clone are."""
    rounding = 1e-99 * np.arange(10.0)
    y, trial = np.concatenate([np.arange(10.0), rounding[:8], [5, 5], rounding]), np.repeat([0, 1, 2], 10)
    assert varies_in_trial(y, trial)[::10].tolist() == [True, True, False]
    spreads = trial_spreads(y[:20], trial[:20])
    assert spreads.unit.tolist() == [1, 1]
    assert spreads.sd[1] == pytest.approx(y[10:20].std(ddof=1))
