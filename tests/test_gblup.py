"""The GBLUP engine against a naive twin that forms the full covariance of the plots."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import chi2

from breedhouse.genotypes.matrix import Genotypes, flip
from breedhouse.models.gblup import PREDICTOR as GBLUP
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.ranking import ranked_gebvs
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.trials.options import TraitOptions

pytestmark = pytest.mark.slow


def make(seed, n_clones=30, n_markers=60, sd_genetic=1.0, sd_environment=1.0, levels=4):
    """A panel with fractional dosages and a duplicate, and unbalanced plots on most of its clones."""
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, rng.uniform(0.2, 0.8, n_markers), (n_clones, n_markers)).astype(float)
    dosages = np.where(rng.random(dosages.shape) < 0.1, rng.uniform(0, 2, dosages.shape).round(2), dosages)
    dosages[1] = dosages[0]
    markers = pd.DataFrame({"marker": [f"m{i}" for i in range(n_markers)], "ref": "A", "alt": "G"})
    panel = Genotypes.from_dosages(dosages, markers=markers)
    truth = (dosages - dosages.mean(0)) @ rng.normal(0, sd_genetic / np.sqrt(n_markers / 2), n_markers)
    clone, level = rng.integers(n_clones - 5, size=3 * n_clones), rng.integers(2 * levels, size=3 * n_clones)
    y = (
        20
        + 3 * (level % 2)
        + truth[clone]
        + rng.normal(0, sd_environment, 2 * levels)[level]
        + rng.normal(size=len(clone))
    )
    columns = {"institute": np.array(["a", "b"])[level % 2], "trial": level.astype(str), "clone": panel.clones[clone]}
    return panel, pd.DataFrame(columns).assign(season="1", rep="1", trait="t", value=y, label=None)


def fit(panel, plots, others=None, **options):
    """As the two assets do it: a fit, and then scores at its variances."""
    training = TrainingSet(
        panel,
        trait_plots(plots, panel, 5)[0],
        other_panels=others or {},
        options=ModelOptions(min_shared_markers=5, **options),
    )
    model = GBLUP.fit_trait(training, "t").describe()
    scores, skipped = GBLUP.fit(training, {"t": model.variances.set_index("term")["variance"].to_dict()}).values("t")
    return SimpleNamespace(model=model, scores=scores, skipped=skipped), scores.set_index("clone")


class Twin:
    def __init__(self, panel, plots):
        self.centre = panel.dosages().mean(0)
        self.m, self.scale = panel.dosages() - self.centre, np.sum(self.centre * (1 - self.centre / 2))
        self.zm, self.y = self.m[panel.index.get_indexer(plots["clone"])], plots["value"].to_numpy()
        self.x, self.w = (pd.get_dummies(plots[c]).to_numpy(float) for c in ("institute", "trial"))

    def projection(self, genetic, environment, residual):
        v = (
            genetic * self.zm @ self.zm.T / self.scale
            + environment * self.w @ self.w.T
            + residual * np.eye(len(self.y))
        )
        vx = np.linalg.solve(v, self.x)
        p = np.linalg.inv(v) - vx @ np.linalg.solve(self.x.T @ vx, vx.T)
        constant = (len(self.y) - self.x.shape[1]) * np.log(2 * np.pi)
        deviance = np.linalg.slogdet(v)[1] + np.linalg.slogdet(self.x.T @ vx)[1] + self.y @ p @ self.y + constant
        return p, deviance, np.linalg.solve(self.x.T @ vx, vx.T @ self.y)

    def least_deviance(self, top=(None, None)):
        bounds = [(0, top[0]), (0, top[1]), (1e-3, None)]
        return minimize(lambda v: self.projection(*v)[1], [1, 1, 1], bounds=bounds, options={"ftol": 1e-13}).fun

    def score(self, rows, variances):
        p, link = self.projection(*variances)[0], variances[0] * rows @ self.zm.T / self.scale
        return link @ p @ self.y, variances[0] * (rows**2).sum(1) / self.scale - ((link @ p) * link).sum(1)


def variances(result):
    return [result.model.summary[f"var_{name}"] for name in ("genetic", "environment", "residual")]


@pytest.mark.usefixtures("each_solver")
@given(st.integers(0, 999), st.sampled_from([12, 60]), st.sampled_from([0, 1, 3]), st.sampled_from([0, 1]))
def test_it_finds_the_twins_optimum_and_solution(seed, n_markers, sd_genetic, sd_environment):
    """With 12 markers the engine works in marker space, with 60 in clone space. Either variance may be 0."""
    panel, plots = make(seed, n_markers=n_markers, sd_genetic=sd_genetic, sd_environment=sd_environment)
    (result, scores), twin = fit(panel, plots), Twin(panel, plots)
    _, deviance, intercepts = twin.projection(*variances(result))
    assert result.model.summary["converged"]
    assert -2 * result.model.summary["log_likelihood"] == pytest.approx(deviance, abs=1e-6)
    assert deviance <= twin.least_deviance() + 1e-6
    gebv, pev = twin.score(twin.m, variances(result))
    assert np.allclose(scores.loc[panel.clones, "gebv"], gebv, atol=1e-7)
    assert np.allclose(scores.loc[panel.clones, "pev"], pev, atol=1e-7)
    assert np.allclose(result.model.intercepts, intercepts)
    assert np.allclose(twin.m @ result.model.effects["effect"], gebv, atol=1e-7)


@pytest.mark.usefixtures("each_solver")
def test_likelihood_ratio_tests_halve_the_p_value():
    panel, plots = make(3)
    (result, _), twin = fit(panel, plots), Twin(panel, plots)
    expected = np.array([twin.least_deviance(top) for top in ((0, None), (None, 0))]) - twin.least_deviance()
    tests = result.model.tests.set_index("term").loc[["genetic", "environment"]]
    assert np.allclose(tests["lrt"], expected, atol=1e-4)
    assert np.allclose(tests["p_value"], chi2.sf(expected, 1) / 2, rtol=1e-3, atol=0)
    assert np.allclose(tests["p_value_published"], 2 * tests["p_value"])


def strangers(n_markers, shared):
    """Another panel on some of the markers, half of them with REF and ALT swapped; and its true dosages."""
    other = make(99, n_clones=8, n_markers=n_markers)[0].take(markers=shared)
    calls, swap = other.calls.copy(), np.arange(len(shared)) % 2 == 0
    flip(calls, swap)
    markers = other.markers.assign(ref=np.where(swap, "G", "A"), alt=np.where(swap, "A", "G"))
    return Genotypes("x" + other.clones, markers, calls), other.dosages()


@pytest.mark.usefixtures("each_solver")
@pytest.mark.parametrize("n_markers", [12, 60])
def test_a_marker_that_another_panel_lacks_counts_as_the_training_mean(n_markers):
    panel, plots = make(1, n_markers=n_markers)
    shared = np.arange(n_markers * 2 // 3)
    other, dosages = strangers(n_markers, shared)
    (result, scores), twin = fit(panel, plots, {"other": other}), Twin(panel, plots)
    rows = np.zeros((8, n_markers))
    rows[:, shared] = dosages - twin.centre[shared]
    assert np.allclose(scores.loc[other.clones, ["gebv", "pev"]].T.astype(float), twin.score(rows, variances(result)))
    assert not scores["is_refitted"].any()


def test_a_panel_with_under_half_of_the_markers_gets_a_fit_of_its_own():
    panel, plots = make(1)
    other, _ = strangers(60, np.arange(25))
    _, scores = fit(panel, plots, {"other": other})
    _, narrow = fit(panel.take(markers=np.arange(25)), plots, {"other": other})
    assert np.allclose(scores.loc[other.clones, "gebv"], narrow.loc[other.clones, "gebv"])
    assert scores.groupby("is_refitted")["n_markers"].max().to_dict() == {False: 60, True: 25}


def test_a_panel_with_too_few_markers_is_not_scored_and_the_reason_is_kept():
    result, scores = fit(*make(1), {"other": strangers(60, np.arange(3))[0]})
    assert len(scores) == 30
    assert "share 3 of the model's markers" in result.skipped[0]


@pytest.mark.usefixtures("each_solver")
@given(st.integers(0, 999), st.sampled_from([1e-4, 1, 1e5]), st.sampled_from([0, 1e6]))
def test_units_row_order_and_the_counted_allele_do_not_matter(seed, unit, shift):
    panel, plots = make(seed)
    changed = plots.sample(frac=1, random_state=seed).assign(value=lambda rows: (rows["value"] + shift) * unit)
    flipped = replace(panel, calls=200 - panel.calls)
    assert np.allclose(fit(flipped, changed)[1]["gebv"] / unit, fit(panel, plots)[1]["gebv"], atol=1e-4)


def test_one_trial_name_at_several_locations_is_several_environments():
    panel, plots = make(2, sd_environment=5)
    one_name = plots.assign(location=plots["trial"], trial="PYT")
    assert np.allclose(fit(panel, one_name)[1]["gebv"], fit(panel, plots)[1]["gebv"])


def test_a_single_environment_leaves_the_term_out():
    result, _ = fit(*make(1, levels=1))
    assert result.model.summary["var_environment"] is None
    assert result.model.tests["term"].tolist() == ["genetic"]


@pytest.mark.parametrize("levels", [1, 4, 20])
def test_copied_values_do_not_converge_and_are_not_ranked(levels):
    panel, plots = make(1, levels=levels)
    plots["value"] = panel.dosages()[panel.index.get_indexer(plots["clone"]), :9].sum(1)
    result, _ = fit(panel, plots)
    assert not result.model.summary["converged"]
    assert "rank" not in ranked_gebvs(
        result.scores, result.model.summary, result.model.intercepts, pd.Series("a", panel.clones), TraitOptions()
    )


def test_rank_goes_by_gebv_and_class_by_predicted():
    result, _ = fit(*make(1))
    intercepts = pd.Series({"a": 4.0, "b": 6.0})
    scores = pd.DataFrame({"clone": list("pqrst"), "gebv": [0.0, -1.0, 0.5, -0.5, 7.0]})
    trait = TraitOptions(direction="lower", classes={"bitter": 9, "sweet": 4, "intermediate": 5})
    rows = ranked_gebvs(scores, result.model.summary, intercepts, pd.Series(list("abacb"), list("pqrst")), trait)
    assert rows["predicted"].tolist() == [4, 5, 4.5, 4.5, 13]
    assert rows["rank"].tolist() == [3, 1, 4, 2, 5]
    assert rows["class"].tolist() == ["sweet", "intermediate", "intermediate", "intermediate", "bitter"]
