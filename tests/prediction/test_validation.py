from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import NotEnoughDataError
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.linkage.blocks import ld_blocks
from breedhouse.mixed import Model, Term, reml
from breedhouse.mixed.solvers.dense import DenseSolver
from breedhouse.models import predictor
from breedhouse.prediction.records import records_of_plots
from breedhouse.prediction.training import TrainingSet
from breedhouse.prediction.validation.ability import ability, over_folds
from breedhouse.prediction.validation.cross_validation import Split, cross_validate, summarise
from breedhouse.prediction.validation.options import Scheme
from breedhouse.prediction.validation.phenotypes import clone_means
from breedhouse.prediction.validation.verdict import verdict
from tests.prediction.data import ENVIRONMENT, centred, indicators, pairs, panel_of, splitter, trials

pytestmark = pytest.mark.slow

PANEL = panel_of(1)
PLOTS, _ = trials(PANEL, 1)
KINDS = ("gblup", "haplotype")
BLOCKS = ld_blocks(PANEL)


def training_set(plots, panel=PANEL):
    return TrainingSet(panel, {"y": plots}, ld_blocks=BLOCKS)


def scores_of(plots, kind="gblup"):
    return predictor(kind).fit(training_set(plots)).values("y").rows


def predictions(plots, folds, kind="gblup", panel=PANEL):
    training, held = training_set(plots, panel), None
    if not all(fold.refits_variances for fold in folds):
        held = {"y": predictor(kind).fit_trait(training, "y").mixed.variances}
    predicted, failures = cross_validate(predictor(kind).fit(training, held), {"y": Split(training.plots["y"], folds)})
    assert not failures
    return predicted


@pytest.mark.parametrize("kind", [*KINDS, "two_stage"])
@pytest.mark.parametrize("scheme", get_args(Scheme))
def test_held_out_plots_do_not_reach_their_predictions(scheme, kind):
    fold = splitter(PLOTS).folds(scheme)[0]
    hidden = PLOTS["season"].eq("2021") if scheme == "forward" else PLOTS["clone"].isin(fold.tested["clone"])
    changed = PLOTS.assign(value=PLOTS["value"] + hidden * np.random.default_rng(0).normal(5, 9, len(PLOTS)))
    before, after = predictions(PLOTS, [fold], kind), predictions(changed, splitter(changed).folds(scheme)[:1], kind)
    assert before["gebv"].std() > 0
    assert before[["clone", "gebv", "predicted"]].equals(after[["clone", "gebv", "predicted"]])
    assert not np.allclose(before["phenotype"], after["phenotype"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_fold_is_the_full_model_on_the_other_plots(kind):
    fold = splitter(PLOTS).folds("kfold")[3]
    scores = scores_of(PLOTS[fold.train], kind)
    both = predictions(PLOTS, [fold], kind).merge(scores, on="clone")
    assert both["gebv_x"].to_numpy() == pytest.approx(both["gebv_y"], abs=1e-5)


@pytest.mark.usefixtures("each_solver")
def test_a_fold_can_take_the_variances_of_the_whole_fit():
    fold = splitter(PLOTS, refit_variances=False).folds("kfold")[3]
    whole = predictor("gblup").fit_trait(training_set(PLOTS), "y").describe().summary
    plots, m = PLOTS[fold.train], centred(PANEL)
    zm, w, x = m[plots["clone_index"]], indicators(plots["trial"] + plots["rep"]), indicators(plots["institute"])
    v = whole["var_genetic"] * zm @ zm.T + whole["var_environment"] * w @ w.T + whole["var_residual"] * np.eye(len(w))
    inverse, y = np.linalg.inv(v), plots["value"].to_numpy()
    left = y - x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse @ y)
    found = predictions(PLOTS, [fold])
    expected = whole["var_genetic"] * m[PANEL.index.get_indexer(found["clone"])] @ zm.T @ inverse @ left
    assert found["gebv"].to_numpy() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("limit", ["MAX_REFIT_CLONES", "MAX_REFIT_PLOTS"])
@pytest.mark.parametrize(("setting", "held"), [(None, {"kfold", "leave_cluster_out"}), (True, set())])
def test_only_a_large_set_holds_its_variances_and_the_summary_says_so(monkeypatch, limit, setting, held):
    monkeypatch.setattr(f"breedhouse.prediction.validation.folds.{limit}", 100)
    split = splitter(PLOTS, refit_variances=setting, folds=3)
    folds = [fold for scheme in get_args(Scheme) for fold in split.folds(scheme)]
    summary = summarise(predictions(PLOTS, folds), {"y": 0.5})[1]
    assert len(summary) == 5
    assert set(summary["scheme"][~summary["refits_variances"]]) == held


@pytest.mark.parametrize(("setting", "n_folds"), [(None, 2), (True, 3)])
def test_a_large_set_leaves_out_its_largest_clusters_only(monkeypatch, setting, n_folds):
    every = sorted((len(fold.tested) for fold in splitter(PLOTS).folds("leave_cluster_out")), reverse=True)
    monkeypatch.setattr("breedhouse.prediction.validation.folds.MAX_REFIT_PLOTS", 100)
    monkeypatch.setattr("breedhouse.prediction.validation.folds.MAX_CLUSTERS_OF_LARGE", 2)
    folds = splitter(PLOTS, refit_variances=setting).folds("leave_cluster_out")
    assert sorted((len(fold.tested) for fold in folds), reverse=True) == every[:n_folds]
    assert len(every) == 3


@pytest.mark.slow
def test_a_gap_between_countries_is_no_predictive_ability():
    panel, found = panel_of(2, n_clones=100), []
    for seed in range(6):
        plots, _ = trials(panel, seed, sd_genetic=0, gap=8)
        found.append(summarise(predictions(plots, splitter(plots).folds("kfold"), panel=panel), {"y": 0})[1])
    summary = pd.concat(found)
    assert abs(summary["predictive_ability"].mean()) < 0.08
    assert (summary["ci_low"] < 0).all()
    assert (summary["predictive_ability_pooled"] > 0.9).all()


@pytest.mark.slow
def test_reliabilities_are_calibrated_on_simulated_truth():
    rows = []
    for seed in range(60):
        plots, truth = trials(PANEL, seed, share=0.4)
        scores = scores_of(plots).set_index("clone").loc[PANEL.clones]
        rows.append(scores.assign(truth=truth, error=(truth - scores["gebv"]) ** 2))
    for _, own in pd.concat(rows).groupby("is_phenotyped"):
        assert own["error"].mean() / own["pev"].mean() == pytest.approx(1, abs=0.1)
        assert own["gebv"].corr(own["truth"]) ** 2 == pytest.approx(own["reliability"].mean(), abs=0.05)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 119), st.integers(0, 119)), max_size=25), st.integers(0, 9))
def test_no_clone_is_tested_against_its_duplicate(links, seed):
    duplicates = pairs(*(("joint", PANEL.clones[a], PANEL.clones[b]) for a, b in links))
    split = splitter(PLOTS, duplicates, seed=seed)
    assert sorted(pd.concat(fold.tested["clone"] for fold in split.folds("kfold"))) == sorted(set(PLOTS["clone"]))
    for fold in (*split.folds("kfold"), *split.folds("leave_cluster_out"), *split.folds("leave_institute_out")):
        trained, tested = set(PLOTS["clone"][fold.train]), set(fold.tested["clone"])
        assert not trained & tested
        for a, b in zip(duplicates["clone_a"], duplicates["clone_b"], strict=True):
            assert not ({a, b} & trained and {a, b} & tested)


def test_duplicates_chain_through_a_clone_without_plots():
    assert genotypes_of(pd.Series(list("dca")), pairs(("p", "a", "b"), ("p", "b", "c"))).tolist() == list("daa")


def test_a_clone_has_the_same_fold_and_phenotype_at_home_and_in_joint():
    duplicates = pairs(("b", *PANEL.clones[[61, 70]]))
    home, joint = (
        pd.concat(fold.tested.assign(fold=fold.name) for fold in splitter(plots, duplicates).folds("kfold"))
        for plots in (PLOTS[PLOTS["institute"] == "b"], PLOTS)
    )
    assert len(home.merge(joint)) == len(home) > 40


def test_too_few_genotypes_for_ten_folds_is_said():
    few = PLOTS[PLOTS["clone"].isin(PLOTS["clone"].unique()[:30])]
    twins = pairs(("a", *few["clone"].unique()[:2]))
    with pytest.raises(NotEnoughDataError, match=r"10 folds need 30 distinct genotypes .* there are 29"):
        splitter(few, twins).folds("kfold")
    assert len(splitter(few, twins, keep_duplicates_together=False).folds("kfold")) == 10


@pytest.mark.parametrize(
    "seasons", [("2019B", "2020A"), ("2019/2020", "2020/2021"), ("wet 2019", "dry 2020"), ("9", "10")]
)
def test_forward_trains_on_the_earlier_season(seasons):
    plots, _ = trials(PANEL, 0, seasons=seasons)
    [fold], [new] = (splitter(plots).folds(scheme) for scheme in ("forward", "forward_new"))
    earlier, later = (set(plots["clone"][plots["season"] == season]) for season in seasons)
    assert set(plots["season"][fold.train]) == {seasons[0]}
    assert (set(fold.tested["clone"]), set(new.tested["clone"])) == (later, later - earlier)


def test_one_season_cannot_be_tested_forward():
    with pytest.raises(NotEnoughDataError, match="latest season"):
        splitter(PLOTS[PLOTS["season"] == "2020"]).folds("forward")


@pytest.mark.usefixtures("each_solver")
def test_phenotypes_match_the_dense_equations():
    plots = PLOTS[PLOTS["institute"] == "a"]
    y, z, w = plots["value"].to_numpy(), indicators(plots["clone"]), indicators(plots["trial"] + plots["rep"])
    terms = [Term("genetic", z.argmax(axis=1)), Term("environment", w.argmax(axis=1))]
    start = records_of_plots(plots, z.argmax(axis=1), ENVIRONMENT).rough_variances()  # So that both stop at one point.
    *ratios, residual = reml(Model(y, terms=terms), start=start, solver=DenseSolver).variances.values()
    genetic_ratio, environment_ratio = np.array(ratios) / residual
    inverse = np.linalg.inv(np.eye(len(y)) + genetic_ratio * z @ z.T + environment_ratio * w @ w.T)
    centred = y - inverse.sum(axis=0) @ y / inverse.sum()
    adjusted = centred - environment_ratio * w @ w.T @ inverse @ centred
    means = clone_means(plots, ENVIRONMENT)
    assert means["phenotype"].to_numpy() == pytest.approx(adjusted @ z / z.sum(axis=0))
    assert means["h2_mean"].to_numpy() == pytest.approx(genetic_ratio / (genetic_ratio + 1 / z.sum(axis=0)))


@pytest.mark.parametrize("rows", [slice(1), slice(2), slice(30)])
@pytest.mark.parametrize("value", [None, 3.0])
def test_phenotypes_of_tiny_or_constant_trials_have_no_heritability(rows, value):
    means = clone_means(PLOTS[rows] if value is None else PLOTS[rows].assign(value=value), ENVIRONMENT)
    assert means["phenotype"].sum() == pytest.approx(0, abs=1e-9)
    assert means["h2_mean"].isna().all()


def test_the_measures_follow_their_definitions():
    gebv, phenotype = np.array([1.0, 2, 4, 5, 7]), np.array([2.0, 1, 5, 4, 9])
    tested = pd.DataFrame({"institute": "a", "gebv": gebv, "phenotype": phenotype, "h2_mean": 0.81})
    tested = tested.assign(clone=list("vwxyz"), genotype=list("vvxyz"))
    found, r = ability(tested), np.corrcoef(gebv, phenotype)[0, 1]
    assert [found[name] for name in ("predictive_ability", "accuracy", "bias", "n_distinct")] == pytest.approx(
        [r, r / 0.9, 1 - np.polyfit(gebv, phenotype, 1)[0], 4]
    )
    flat = ability(tested.assign(gebv=0.3))
    assert (flat["predictive_ability"], np.isnan(flat["bias"])) == (0, True)
    assert over_folds([found, flat, ability(tested[:2])])["predictive_ability"] == pytest.approx(r / 2)


@given(st.integers(0, 1000), st.sampled_from([0.3, 1, 4]))
@pytest.mark.slow
def test_the_spectral_search_ends_where_the_dense_one_does(seed, sd_genetic):
    found = predictor("gblup").fit_trait(training_set(trials(PANEL, seed, sd_genetic=sd_genetic)[0]), "y").mixed
    expected = reml(found.model, solver=DenseSolver)
    assert found.converged
    assert found.deviance == pytest.approx(expected.deviance, abs=1e-7)
    assert found.variances == pytest.approx(expected.variances, rel=1e-4, abs=1e-4)


def test_a_fold_that_cannot_be_fitted_is_left_out_alone():
    folds = splitter(PLOTS).folds("kfold")[:3]
    folds[1] = replace(folds[1], train=(PLOTS["clone"] == PLOTS["clone"][0]).to_numpy())
    for kind in (*KINDS, "two_stage"):
        predicted, [(_, reason)] = cross_validate(predictor(kind).fit(training_set(PLOTS)), {"y": Split(PLOTS, folds)})
        assert reason.startswith("Fold 2 of kfold is left out.")
        assert set(predicted["fold"]) == {"1", "3"}


def test_the_verdict_says_what_was_measured():
    plots = PLOTS[PLOTS["institute"] == "a"]
    own = predictions(plots, splitter(plots).folds("kfold")).assign(training="a")
    summary = summarise(own, {"y": 0.5})[2].assign(training="a")
    better = pd.concat([own.assign(gebv=-own["gebv"]), own.assign(training="joint", gebv=own["phenotype"])])
    assert "at a (r = 0.60" in verdict(summary.assign(predictive_ability=0.6, ci_low=0.4), own)
    assert "no better than chance at a" in verdict(summary.assign(ci_low=-0.1), own)
    assert "raises r by" in verdict(summary, better)
    assert "no clear difference" in verdict(summary, pd.concat([own, own.assign(training="joint")]))
    assert "could not be cross-validated" in verdict(summary[:0], own[:0])


@pytest.mark.parametrize("kind", [*KINDS, "two_stage"])
def test_folds_from_one_inverse_equal_those_that_are_solved_apart(monkeypatch, kind):
    monkeypatch.setattr("breedhouse.prediction.genomic.is_worthwhile", lambda _: True)
    model, training = predictor(kind), replace(training_set(PLOTS), repeat_stage_one=False)
    held, split = model.fit_trait(training, "y").mixed.variances, splitter(PLOTS)
    nobody = np.ones(len(PLOTS), bool)
    for train in (nobody, split.folds("kfold")[0].train, split.folds("leave_institute_out")[0].train):
        expected = model.fit_trait(training, "y", train, held).predict(training.grown)
        assert model.predict_without(training, "y", train, held) == pytest.approx(expected, abs=1e-8)
