import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models.gblup import PREDICTOR as GBLUP
from breedhouse.models.two_stage import PREDICTOR as TWO_STAGE
from breedhouse.prediction.protocol import doubt_about
from breedhouse.prediction.training import TrainingSet
from breedhouse.simulate.unequal_trials import unequal_trials
from breedhouse.trials.analysis.stage_one import analyse_trials


def fitted(panel, plots):
    return TWO_STAGE.fit_trait(TrainingSet(panel, {"y": plots}), "y")


def scores(fit):
    """Of every clone, in the panel's order."""
    own = [one for one in (fit.training.grown, fit.training.untested) if len(one.clones)]
    return pd.concat(fit.score(one).set_axis(one.columns) for one in own).sort_index()


@pytest.mark.parametrize("n_markers", [300, 20], ids=["clone space", "marker space"])
@pytest.mark.parametrize("dense_cells", [0, 10**9], ids=["sparse", "dense"])
def test_the_second_stage_matches_a_dense_solve(monkeypatch, n_markers, dense_cells):
    monkeypatch.setattr("breedhouse.mixed.solvers.absorbed.MAX_DENSE_CELLS", dense_cells)
    monkeypatch.setattr("breedhouse.mixed.solvers.absorbed.MAX_FILLED", 1)
    panel, plots, _ = unequal_trials(seed=1, n_clones=60, n_markers=n_markers, n_trials=5)
    fit = fitted(panel, plots)
    described = fit.describe()

    means = analyse_trials(plots).means.assign(at=lambda rows: panel.index.get_indexer(rows["clone"])).query("at >= 0")
    centred, p = panel.dosages() - 2 * panel.frequencies(), panel.frequencies()
    g = centred @ centred.T / np.sum(2 * p * (1 - p))
    y, x, links = means["mean"].to_numpy(), pd.get_dummies(means["number"]).to_numpy(float), g[:, means["at"]]

    same_clone = np.eye(panel.n_clones)[np.ix_(means["at"], means["at"])]
    is_fitted = np.array([1, panel.n_clones > n_markers, 1])  # The term `clone` needs more clones than markers.

    def solved(genetic, clone, interaction):
        w = np.linalg.inv(genetic * links[means["at"]] + clone * same_clone + np.diag(interaction + means["variance"]))
        projection = w - w @ x @ np.linalg.solve(x.T @ w @ x, x.T @ w)
        return np.linalg.slogdet(x.T @ w @ x)[1] - np.linalg.slogdet(w)[1] + y @ projection @ y, projection

    def best(mask):
        return minimize(lambda sds: solved(*(sds * mask) ** 2)[0], 1.0 * mask, jac="3-point")

    full = best(is_fitted)
    by_term = described.variances.set_index("term")["variance"]
    variances = described.summary["var_genetic"], by_term.get("clone", 0), described.summary["var_interaction"]
    np.testing.assert_allclose(variances, full.x**2, rtol=1e-3, atol=1e-8)
    ratios = [best(is_fitted - term).fun - full.fun for term in np.eye(3)[is_fitted == 1]]
    np.testing.assert_allclose(described.tests["lrt"], ratios, atol=1e-3)
    (gebv, pev), genetic, projection = scores(fit)[["gebv", "pev"]].to_numpy().T, variances[0], solved(*variances)[1]
    np.testing.assert_allclose(gebv, genetic * links @ projection @ y, atol=1e-8)
    np.testing.assert_allclose(pev, np.diag(genetic * g - genetic**2 * links @ projection @ links.T), atol=1e-8)


def compare_models(seed):
    """On `unequal_trials`: each model's accuracy, stated reliability and squared error over its stated PEV."""
    panel, plots, truth = unequal_trials(seed=seed, n_clones=200, n_markers=400)
    training, rows = TrainingSet(panel, {"y": plots}), []
    for name, model in {"gblup": GBLUP, "two_stage": TWO_STAGE}.items():
        fitted = model.fit_trait(training, "y")
        for has_plots, candidates in {True: training.grown, False: training.untested}.items():
            scores, true = fitted.score(candidates), truth[candidates.columns]
            row = {
                "accuracy": np.corrcoef(scores["gebv"], true)[0, 1],
                "reliability": scores["reliability"].mean(),
                "error_over_pev": np.mean((scores["gebv"] - true) ** 2) / scores["pev"].mean(),
            }
            rows.append({"model": name, "has_plots": has_plots} | row)
    return pd.DataFrame(rows)


def test_it_beats_gblup_on_unequal_trials_and_its_errors_are_as_large_as_it_says():
    compared = pd.concat(compare_models(seed) for seed in range(6))
    tested = compared[compared["has_plots"]].groupby("model").mean()
    assert tested.loc["two_stage", "accuracy"] > tested.loc["gblup", "accuracy"]
    assert 0.85 < tested.loc["two_stage", "error_over_pev"] < 1.15 < tested.loc["gblup", "error_over_pev"]


def test_held_out_plots_leave_no_trace_and_ungenotyped_ones_count():
    panel, plots, _ = unequal_trials(seed=2, n_clones=80, n_markers=200, n_trials=4)
    held = plots["clone_index"].between(5, 15)

    def gebv(rows):
        fit = fitted(panel, rows)
        return scores(fit)["gebv"]

    first = gebv(plots[~held])
    gebv(plots.assign(value=plots["value"] + 100 * held))
    np.testing.assert_array_equal(gebv(plots[~held]), first)
    assert np.abs(gebv(plots[~held & (plots["clone_index"] >= 0)]) - first).max() > 1e-3


def test_fewer_clones_can_be_fitted_at_the_same_variances():
    panel, plots, _ = unequal_trials(seed=2, n_clones=80, n_markers=200, n_trials=4)
    fit = fitted(panel, plots)
    training, kept = fit.training, (plots["clone_index"] > 15).to_numpy()
    same = TWO_STAGE.fit_trait(training, "y", np.ones(len(plots), bool), fit.mixed.variances)
    pd.testing.assert_frame_equal(scores(same), scores(fit))
    fewer, anew = (
        TWO_STAGE.fit_trait(training, "y", kept, fit.mixed.variances),
        TWO_STAGE.fit_trait(training, "y", kept),
    )
    assert fewer.mixed.variances == fit.mixed.variances != anew.mixed.variances
    assert scores(fewer)["gebv"].corr(scores(anew)["gebv"]) > 0.95
    assert (scores(fewer)["pev"] > scores(fit)["pev"])[training.grown.columns[:5]].all()


def test_a_large_set_keeps_its_trials_means_but_none_of_a_hidden_clone(monkeypatch):
    panel, plots, _ = unequal_trials(seed=2, n_clones=80, n_markers=200, n_trials=4)
    kept = ~plots["clone_index"].between(5, 15).to_numpy()

    def fold(rows, **options):
        return TWO_STAGE.fit_trait(TrainingSet(panel, {"y": rows}, **options), "y", kept)

    monkeypatch.setattr("breedhouse.prediction.training.MAX_REPEATED_PLOTS", 10)
    quick, anew = fold(plots), fold(plots, repeat_stage_one=True)
    means = analyse_trials(plots).means.assign(at=lambda rows: panel.index.get_indexer(rows["clone"]))
    np.testing.assert_array_equal(quick.records.y, means.query("at >= 0 and not 5 <= at <= 15")["mean"])
    np.testing.assert_array_equal(anew.records.y, fitted(panel, plots[kept]).records.y)
    assert 0.99 < scores(quick)["gebv"].corr(scores(anew)["gebv"]) < 1

    better = fold(plots.assign(value=plots["value"] + plots["value"].std() * ~kept))
    assert scores(better)["gebv"].corr(scores(quick)["gebv"]) > 0.999


@pytest.mark.parametrize("factor", [1e-9, 1e6])
def test_one_trial_in_a_wrong_unit_does_not_break_the_fit(factor):
    panel, plots, truth = unequal_trials(seed=1, n_clones=60, n_markers=200, n_trials=5)
    plots.loc[plots["trial"] == "t1", "value"] *= factor
    fit = fitted(panel, plots)
    assert doubt_about(fit.describe().summary) is None
    assert np.corrcoef(scores(fit)["gebv"], truth)[0, 1] > 0.3


def test_without_replication_it_is_skipped_with_the_reason():
    panel, plots, _ = unequal_trials(seed=3, n_clones=60, n_markers=100, n_trials=3)
    with pytest.raises(NotEnoughDataError, match="No trial has replicated clones"):
        fitted(panel, plots.drop_duplicates(["trial", "clone"]))


def test_clones_that_do_not_differ_give_variances_of_zero():
    rng = np.random.default_rng(0)
    panel = Genotypes.from_dosages(rng.integers(3, size=(40, 200)).astype(float))
    noise = rng.normal(size=40)
    plots = pd.DataFrame({"clone_index": np.tile(np.arange(40), 2), "value": np.append(noise, -0.9 * noise)})
    described = fitted(panel, plots.assign(clone=panel.clones[plots["clone_index"]])).describe()
    assert (described.summary["var_genetic"], described.summary["var_interaction"]) == (0, 0)
    assert "variance is estimated at 0" in doubt_about(described.summary)
