"""Merit in a programme as it really runs, and what must not move it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from breedhouse.genotypes.matrix import FULL
from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.models.merit.public import merit
from breedhouse.prediction.validation.replay import over_seasons, replay
from breedhouse.simulate.recurrent import TRAITS, simulate_history

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

YIELD = "root_yield"
VALUES = ["breeding_value", "clone_value"]


def history_of(seed, **size):
    return simulate_history(seed, traits={YIELD: TRAITS[YIELD]}, **size)


def values_of(genotypes, plots, pedigree=None):
    return merit(genotypes, plots, YIELD, pedigree=pedigree, duplicates=NO_DUPLICATES).values.set_index("clone")


@pytest.fixture(scope="module")
def small():
    history = history_of(0, n_years=4, cohort_size=40, share_typed=0.6, share_with_pedigree=0.6, n_markers=300)
    return history, values_of(history.genotypes, history.plots, history.pedigree)


def assert_unmoved(before, after):
    moved = (after.loc[before.index, VALUES] - before[VALUES]).abs().max()
    assert (moved < 0.01 * before[VALUES].std()).all()


def test_without_dna_or_pedigree_the_gain_is_found_and_the_errors_are_honest():
    history = history_of(1, institutes=["coast"], n_years=10, cohort_size=100)
    found = merit(None, history.plots, YIELD)
    values = found.values.set_index("clone")
    truth, cohort = history.clone_values.loc[values.index, YIELD], history.clones.loc[values.index, "cohort"]
    assert truth.corr(values["clone_value"]) > 0.7
    assert 0.7 < cohort.cov(values["clone_value"]) / cohort.cov(truth) < 1.3
    assert 0.7 < (values["clone_value"] - truth).var() / values["clone_pev"].mean() < 1.4
    assert (values["n_plots"][:5] > 1).all()


def test_a_typing_error_does_not_top_the_list(small):
    history, before = small
    unlucky = before.query("n_plots == 1")["clone_value"].idxmin()
    plots = history.plots.assign(**{YIELD: history.plots[YIELD].mask(history.plots["clone"] == unlucky, 350.0)})
    assert values_of(history.genotypes, plots, history.pedigree).loc[unlucky, "variety_rank"] > len(before) / 4


def test_a_trial_in_another_unit_counts_like_the_others(small):
    history, before = small
    plots = history.plots.copy()
    plots.loc[plots["trial"] == "2018-coast-PYT", YIELD] *= 1000
    after = values_of(history.genotypes, plots, history.pedigree)
    assert after["clone_value"].corr(before["clone_value"]) > 0.99
    assert after["predicted"].mean() == pytest.approx(before["predicted"].mean(), rel=0.05)


def test_names_and_order_move_nothing(small):
    history, before = small
    random, panel = np.random.default_rng(0), history.genotypes
    names = pd.Series(random.permutation(len(history.clones)), history.clones.index).map("X{}".format)
    panel = replace(panel, clones=names[panel.clones].to_numpy(object))
    panel = panel.take(clones=np.argsort(panel.clones), markers=np.arange(panel.n_markers)[::-1])
    plots = history.plots.assign(clone=history.plots["clone"].map(names)).sample(frac=1, random_state=0)
    after = values_of(panel, plots, history.pedigree.map(names.get))
    assert_unmoved(before.rename(names), after)


def test_the_counted_allele_moves_nothing(small):
    history, before = small
    calls = history.genotypes.calls.copy()
    calls[::2] = FULL - calls[::2]
    assert_unmoved(before, values_of(replace(history.genotypes, calls=calls), history.plots, history.pedigree))


def test_the_dna_of_strangers_moves_nothing(small):
    history, before = small
    panel, strangers = history.genotypes, history_of(9, n_years=1, share_typed=1, n_markers=300).genotypes
    clones, calls = np.append(panel.clones, "A" + strangers.clones), np.hstack([panel.calls, strangers.calls])
    assert_unmoved(before, values_of(replace(panel, clones=clones, calls=calls), history.plots, history.pedigree))


def test_the_replay_scores_a_season_from_what_was_known_before_it():
    """Ten clones keep their order, so their own mean is right. The method reverses it and doubles the differences."""
    clones = [f"C{number}" for number in range(10)]
    means = pd.concat(
        pd.DataFrame({"clone": clones, "mean": level + np.arange(10.0), "season": season, "trial": season})
        for season, level in (("2020", 10), ("2021", 14))
    ).assign(institute="a", location="")
    predictions = pd.DataFrame({"clone": clones, "value": -2 * np.arange(10.0), "season": "2021", "method": "merit"})
    found = replay(means.reset_index(drop=True), predictions, 1, 5).set_index("method")
    assert set(zip(found["season"], found["clones"], strict=True)) == {("2021", "retested")}
    measures = found[["ability", "slope", "gain_of_best_fifth"]]
    assert measures.loc["own_mean"].tolist() == pytest.approx([1, 1, 4])
    assert measures.loc["merit"].tolist() == pytest.approx([-1, -0.5, -4])
    assert over_seasons(found.loc[["merit"]])["ability"] == pytest.approx(-1)
