"""The demo's programme, before any of it is analysed."""

import numpy as np
import pytest

from breedhouse import api
from breedhouse.genotypes.matrix import MISSING
from breedhouse.simulate.records import as_recorded
from breedhouse.simulate.recurrent import simulate_history
from breedhouse.trials.analysis.options import STAGES
from breedhouse.trials.analysis.stages import stage_in
from breedhouse_orchestration.demo.cassava import MISLABELLED, demo_programme

CHECKS = ["SIM-COA-0001", "SIM-COA-0002", "SIM-COA-0003"]


@pytest.fixture(scope="module")
def demo():
    return demo_programme()


def test_it_has_four_stages_and_the_same_checks_in_every_trial(demo):
    latest = demo.plots[demo.plots["season"] == "2023"]
    assert set(map(stage_in, latest["trial"])) == set(STAGES[1:])
    marked = demo.plots[demo.plots["check"] == 1].groupby("trial")["clone"].agg(lambda clones: sorted(set(clones)))
    assert marked.tolist() == [CHECKS] * demo.plots["trial"].nunique()
    assert all(set(CHECKS) <= set(genotypes.clones) for genotypes in demo.genotypes.values())


def test_its_mislabelled_trial_is_found_in_every_trait(demo):
    plots = demo.plots[demo.plots["trial"] == MISLABELLED]
    found = api.analyse_trials(plots, ["root_yield", "dry_matter", "hcn"]).trials
    assert found["verdict"].tolist() == ["no signal"] * 3


def test_each_cohort_comes_from_older_clones_and_the_last_is_untested_and_better(demo):
    clones = demo.clones.set_index("clone")
    for parent in ("female_parent", "male_parent"):
        known = clones.dropna(subset=parent)
        assert (known[parent].map(clones["cohort"]) < known["cohort"]).all()
    assert not demo.plots["clone"].map(clones["cohort"]).eq(2024).any()
    means = demo.truth["root_yield"].groupby(clones["cohort"]).mean()
    assert means[2024] > means[2019] + 3


def test_under_its_new_name_a_clone_keeps_its_plots_parents_and_dna():
    history = simulate_history(1, n_years=3, cohort_size=20, n_markers=100, share_typed=0.7, share_with_pedigree=0.7)
    recorded = as_recorded(history, seed=1)
    by_value = history.breeding_values.reset_index().set_index("root_yield")["clone"]
    old = recorded.truth["root_yield"].map(by_value)
    assert recorded.plots["clone"].map(old).equals(history.plots["clone"])
    pedigree = recorded.clones[history.pedigree.columns].dropna().apply(lambda names: names.map(old))
    assert sorted(pedigree.to_numpy().tolist()) == sorted(history.pedigree.to_numpy().tolist())
    column = {clone: at for at, clone in enumerate(history.genotypes.clones)}
    for genotypes in recorded.genotypes.values():
        true = history.genotypes.calls[:, old[genotypes.clones].map(column)]
        is_swapped = (genotypes.markers["ref"] != history.genome.markers["ref"]).to_numpy()[:, None]
        is_called = genotypes.calls != MISSING
        assert is_called.mean() > 0.9
        np.testing.assert_array_equal(genotypes.calls[is_called], np.where(is_swapped, 200 - true, true)[is_called])
