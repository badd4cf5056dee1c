import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from breedhouse.errors import NotEnoughDataError
from breedhouse.field.stage_one import analyse_trials
from breedhouse.field.two_stage import two_stage_recipe
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.kinship import Kinship
from breedhouse.simulate.selection import compare_models, unequal_trials

RECIPE = two_stage_recipe()


def fitted(panel, plots):
    kinship = Kinship(RECIPE.code(panel), plots.loc[plots["clone_index"] >= 0, "clone_index"].to_numpy())
    return RECIPE.fit(kinship, plots), kinship


@pytest.mark.parametrize("n_markers", [300, 20], ids=["clone space", "marker space"])
@pytest.mark.parametrize("dense_cells", [0, 10**9], ids=["sparse", "dense"])
def test_the_second_stage_matches_a_dense_solve(monkeypatch, n_markers, dense_cells):
    monkeypatch.setattr("breedhouse.field.mean_model.MAX_DENSE_CELLS", dense_cells)
    panel, plots, _ = unequal_trials(seed=1, n_clones=60, n_markers=n_markers, n_trials=5)
    fit, kinship = fitted(panel, plots)
    described = fit.describe()

    means = analyse_trials(plots).means.assign(at=lambda rows: panel.index.get_indexer(rows["clone"])).query("at >= 0")
    centred, p = panel.dosages() - 2 * panel.frequencies(), panel.frequencies()
    g = centred @ centred.T / np.sum(2 * p * (1 - p))
    y, x, links = means["mean"].to_numpy(), pd.get_dummies(means["number"]).to_numpy(float), g[:, means["at"]]

    def solved(genetic, interaction):
        w = np.linalg.inv(genetic * links[means["at"]] + np.diag(interaction + means["variance"]))
        projection = w - w @ x @ np.linalg.solve(x.T @ w @ x, x.T @ w)
        return np.linalg.slogdet(x.T @ w @ x)[1] - np.linalg.slogdet(w)[1] + y @ projection @ y, projection

    def best(mask):
        return minimize(lambda sds: solved(*(sds * mask) ** 2)[0], [1.0, 1.0], jac="3-point")

    full = best([1, 1])
    variances = described.summary["var_genetic"], described.summary["var_interaction"]
    np.testing.assert_allclose(variances, full.x**2, rtol=1e-3)
    np.testing.assert_allclose(
        described.tests["lrt"], [best([0, 1]).fun - full.fun, best([1, 0]).fun - full.fun], atol=1e-3
    )
    (gebv, pev), genetic, projection = fit.posterior.score(kinship), variances[0], solved(*variances)[1]
    np.testing.assert_allclose(gebv, genetic * links @ projection @ y, atol=1e-8)
    np.testing.assert_allclose(pev, np.diag(genetic * g - genetic**2 * links @ projection @ links.T), atol=1e-8)


def test_it_beats_gblup_on_unequal_trials_and_its_errors_are_as_large_as_it_says():
    scores = pd.concat(compare_models(seed, n_clones=200, n_markers=400) for seed in range(6))
    tested = scores[scores["has_plots"]].groupby("model").mean()
    assert tested.loc["two_stage", "accuracy"] > tested.loc["gblup", "accuracy"]
    assert 0.85 < tested.loc["two_stage", "error_over_pev"] < 1.15 < tested.loc["gblup", "error_over_pev"]


def test_held_out_plots_leave_no_trace_and_ungenotyped_ones_count():
    panel, plots, _ = unequal_trials(seed=2, n_clones=80, n_markers=200, n_trials=4)
    held = plots["clone_index"].between(5, 15)

    def gebv(rows):
        fit, kinship = fitted(panel, rows)
        return fit.posterior.gebv(kinship)

    first = gebv(plots[~held])
    gebv(plots.assign(value=plots["value"] + 100 * held))
    np.testing.assert_array_equal(gebv(plots[~held]), first)
    assert np.abs(gebv(plots[~held & (plots["clone_index"] >= 0)]) - first).max() > 1e-3


def test_fewer_clones_can_be_fitted_at_the_same_variances():
    panel, plots, _ = unequal_trials(seed=2, n_clones=80, n_markers=200, n_trials=4)
    fit, kinship = fitted(panel, plots)
    np.testing.assert_allclose(
        fit.on_fewer_clones(kinship, plots).posterior.score(kinship), fit.posterior.score(kinship)
    )
    fewer = fit.on_fewer_clones(kinship, plots[plots["clone_index"] > 15]).posterior
    assert fewer.var_genetic == fit.posterior.var_genetic
    anew = RECIPE.fit(kinship, plots[plots["clone_index"] > 15]).posterior
    assert np.corrcoef(fewer.gebv(kinship), anew.gebv(kinship))[0, 1] > 0.95
    assert (fewer.score(kinship)[1] > fit.posterior.score(kinship)[1])[fit.posterior.clones[:5]].all()


@pytest.mark.parametrize("factor", [1e-9, 1e6])
def test_one_trial_in_a_wrong_unit_does_not_break_the_fit(factor):
    panel, plots, truth = unequal_trials(seed=1, n_clones=60, n_markers=200, n_trials=5)
    plots.loc[plots["trial"] == "t1", "value"] *= factor
    fit, kinship = fitted(panel, plots)
    assert fit.describe().doubt is None
    assert np.corrcoef(fit.posterior.gebv(kinship), truth)[0, 1] > 0.3


def test_without_replication_it_is_skipped_with_the_reason():
    panel, plots, _ = unequal_trials(seed=3, n_clones=60, n_markers=100, n_trials=3)
    with pytest.raises(NotEnoughDataError, match="No trial has replicated clones"):
        fitted(panel, plots.drop_duplicates(["trial", "clone"]))


def test_clones_that_do_not_differ_give_variances_of_zero():
    rng = np.random.default_rng(0)
    panel = Genotypes.from_dosages(rng.integers(3, size=(40, 200)).astype(float))
    noise = rng.normal(size=40)
    plots = pd.DataFrame({"clone_index": np.tile(np.arange(40), 2), "value": np.append(noise, -0.9 * noise)})
    described = fitted(panel, plots.assign(clone=panel.clones[plots["clone_index"]]))[0].describe()
    assert (described.summary["var_genetic"], described.summary["var_interaction"]) == (0, 0)
    assert "variance is estimated at 0" in described.doubt
