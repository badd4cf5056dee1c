"""Reliabilities and intervals where the plots or the clones are not independent."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.models import predictor
from breedhouse.prediction.reliability import mean_errors
from breedhouse.prediction.training import TrainingSet
from breedhouse.prediction.validation.ability import ability, over_folds
from breedhouse.prediction.validation.folds import families_of
from tests.prediction.data import centred, panel_of, trials


def plots_with_interactions(truth, rng, seasons=2):
    """Two locations and four replicates. The variances are 0.5 by season and by location, 0.25 by trial, 1 by plot."""
    shape = (len(truth), seasons, 2, 4)
    clone, season, location, rep = np.indices(shape).reshape(4, -1)
    parts = {(1, 0, 0): 0.5, (0, 1, 0): 0.5, (1, 1, 0): 0.25, (1, 1, 1): 1}
    noise = sum(rng.normal(0, variance**0.5, np.where((1, *by), shape, 1)) for by, variance in parts.items())
    labels = {"season": season.astype(str), "location": location.astype(str), "rep": rep, "clone_index": clone}
    return pd.DataFrame(labels).assign(institute="a", trial="t", value=truth[clone] + noise.ravel())


@pytest.mark.parametrize(("seasons", "expected"), [(2, 0.25 + 0.25 + 0.25 / 4 + 1 / 16), (1, 0.25 + 0.125 + 1 / 8)])
def test_the_error_of_a_clones_mean_includes_the_interactions_that_its_plots_can_show(seasons, expected):
    plots = plots_with_interactions(np.zeros(8000), np.random.default_rng(0), seasons)
    errors = mean_errors(plots, plots["value"].to_numpy(), plots["clone_index"].to_numpy(), np.ones(len(plots)))
    assert errors.real == pytest.approx(expected, rel=0.05)
    one = plots.query("season == '0' and location == '0'")
    assert mean_errors(one, one["value"].to_numpy(), one["clone_index"].to_numpy(), np.ones(len(one))) is None


@pytest.mark.parametrize("kind", ["gblup", "two_stage"])
def test_the_reliability_is_the_squared_accuracy_for_clones_with_many_plots(kind):
    panel, rows = panel_of(1), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        truth = centred(panel) @ rng.normal(size=panel.n_markers)
        plots = plots_with_interactions(truth, rng)
        training = TrainingSet(panel, {"y": plots.assign(clone=panel.clones[plots["clone_index"]])})
        rows.append(predictor(kind).fit_trait(training, "y").score(training.grown).assign(truth=truth))
    scores = pd.concat(rows)
    real = scores["gebv"].corr(scores["truth"]) ** 2
    assert scores["adjusted_reliability"].mean() == pytest.approx(real, abs=0.06)
    assert scores["reliability"].mean() > real + 0.1


def intervals(share_of_families):
    """For five families of 40, in which GEBV and phenotype correlate at 0.4 both between and within families."""
    rng, family, rows = np.random.default_rng(0), np.repeat(np.arange(5), 40), []
    tested = pd.DataFrame({"institute": "a", "clone": range(200), "genotype": range(200), "h2_mean": 1.0})
    for _ in range(60):
        between, within = (rng.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], n) for n in (5, 200))
        gebv, phenotype = (between[family] * share_of_families**0.5 + within * (1 - share_of_families) ** 0.5).T
        own = tested.assign(gebv=gebv, phenotype=phenotype, family=family)
        rows.append(over_folds([ability(own[fold::2]) for fold in range(2)]))
    return pd.DataFrame(rows)


def test_the_interval_holds_the_true_ability_with_a_few_large_families():
    found = intervals(0.5)
    assert ((found["ci_low"] < 0.4) & (found["ci_high"] > 0.4)).mean() >= 0.88


def test_families_that_do_not_differ_widen_the_interval_only_a_little():
    found = intervals(0)
    assert (found["ci_high"] - found["ci_low"]).median() < 0.35
    assert (found["ci_low"] > 0).all()


def test_a_family_is_a_cluster_or_else_a_pair_of_parents():
    pedigree = pd.DataFrame({"clone": list("aabbcc"), "parent": list("xyyxxy")})
    found = families_of(pd.Series({"c": 1}), pedigree)
    assert found.to_dict() == {"a": "x × y", "b": "x × y", "c": "cluster 1"}


def test_a_plain_ability_within_one_family_is_not_called_chance_because_another_is_small():
    rng = np.random.default_rng(0)
    gebv = rng.normal(size=80)
    tested = pd.DataFrame({"institute": "a", "clone": range(80), "genotype": range(80), "h2_mean": 1.0, "gebv": gebv})
    tested = tested.assign(
        phenotype=np.where(tested.index < 74, gebv, -gebv) + rng.normal(size=80), family=tested.index < 74
    )
    assert over_folds([ability(tested)])["ci_low"] > 0
    assert over_folds([ability(tested[fold::4]) for fold in range(4)], "kfold")["ci_low"] > 0


def test_two_stage_does_not_count_what_few_markers_miss_as_their_variance():
    panel = panel_of(2, n_clones=150, n_markers=260)
    plots, truth = trials(panel, 0, share=1)
    plots["value"] += np.random.default_rng(1).normal(0, 2, panel.n_clones)[plots["clone_index"]]
    variances = predictor("two_stage").fit_trait(TrainingSet(panel, {"y": plots}), "y").mixed.variances
    assert panel.n_markers < panel.n_clones
    assert variances["genetic"] == pytest.approx(np.var(truth), abs=0.7)
    assert variances["clone"] == pytest.approx(4, abs=1)
