"""Merit's parts against textbook formulas and the dense solver, and the whole against a simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.ensemble import RandomForestRegressor

from benchmarks.accuracy import read_wheat
from breedhouse import api
from breedhouse.errors import BreedhouseError
from breedhouse.mixed import Model, Term, Unstructured, reml, solve
from breedhouse.mixed.solvers import offers
from breedhouse.mixed.solvers.dense import DenseSolver
from breedhouse.mixed.solvers.kronecker import KroneckerSolver
from breedhouse.models.merit import correlations as correlations_module
from breedhouse.models.merit import folds as validation_module
from breedhouse.models.merit.combination import stacking_weights
from breedhouse.models.merit.correlations import several_traits
from breedhouse.models.merit.covariances import Correlations
from breedhouse.models.merit.equations import COVARIATE_SDS, Equations
from breedhouse.models.merit.errors import ErrorCorrelations
from breedhouse.models.merit.forest import ForestCodes, grow_forest
from breedhouse.models.merit.public import merit
from breedhouse.models.merit.shares import WithPrior
from breedhouse.models.merit.targets import Target
from breedhouse.models.merit.variances import Variances, estimate, kernels_of
from breedhouse.prediction.records import Records, records_of
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.relationships import population as population_module
from breedhouse.relationships.markers import pool_markers
from breedhouse.relationships.pedigree import sound_links
from breedhouse.relationships.population import Population
from breedhouse.relationships.single_step import single_step_relationship
from breedhouse.simulate.families import simulate_families
from tests.merit.data import analysed, trial_means

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


def links_of(pedigree):
    return pedigree.melt("clone", value_name="parent")[["clone", "parent"]]


@pytest.fixture(scope="module")
def families():
    return simulate_families(3, n_founders=20, n_offspring=120, n_markers=300)


@pytest.fixture(scope="module")
def population(families):
    """With ten more clones that have no relatives. Every clone has records."""
    counts = pd.Series(1, [*families.truth.index, *(f"U{number}" for number in range(10))])
    return Population(counts, pool_markers(families.genotypes), links_of(families.pedigree))


def whole(population, kernel):
    matrix = np.zeros((population.size, population.size))
    matrix[:, population.reference_clones] = kernel.block(np.arange(population.size), population.reference_clones)
    np.fill_diagonal(matrix, kernel.diagonal)
    return matrix


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_pedigree_relationship_is_that_of_the_tabular_method(seed):
    random = np.random.default_rng(seed)
    names, a, links = random.permutation(12).astype(str), np.eye(12), []
    for clone in range(2, 12):
        parents = random.integers(clone, size=random.integers(3))
        links += [(names[clone], names[parent]) for parent in parents]
        a[clone, :clone] = a[:clone, clone] = a[parents, :clone].sum(axis=0) / 2
        a[clone, clone] += a[parents[0], parents[1]] / 2 if len(parents) == 2 else 0
    assert single_step_relationship(pd.DataFrame(links, columns=["clone", "parent"]), names) == pytest.approx(a)


def test_h_is_that_of_legarra(families, population):
    a = single_step_relationship(links_of(families.pedigree), population.clones)
    codes = families.genotypes.dosages() - families.genotypes.dosages().mean(axis=0)
    g = codes @ codes.T / (codes**2).sum(axis=1).mean()
    a22 = a[np.ix_(population.typed, population.typed)]
    b = a[:, population.typed] @ np.linalg.inv(a22)
    assert np.abs(whole(population, population.additive) - (a + b @ (g - a22) @ b.T)).max() < 1e-4


def test_values_and_errors_are_those_of_the_textbook(population):
    random, size = np.random.default_rng(0), population.size
    clone, trial = np.nonzero(random.random((size, 3)) < 0.4)
    records = Records(random.normal(size=len(clone)) + trial, clone, trial, random.uniform(0.2, 1, len(clone)), trial)
    variances = Variances({"additive": 1.0, "dominance": 0.4, "rest": 0.2}, 0.3)
    equations = Equations(population, kernels_of(population), [(records, variances)])
    centring = np.eye(size) - np.isin(np.arange(size), clone) / len(set(clone))
    of_dna, inbreeding = (
        COVARIATE_SDS[name] ** 2 * variances.total * np.outer(*[centring @ getattr(population, name)] * 2)
        for name in ("share_of_dna", "inbreeding")
    )
    breeding = whole(population, population.additive) + of_dna
    total = breeding + 0.4 * whole(population, population.dominance) + 0.2 * np.eye(size) + inbreeding
    inverse, x = np.linalg.inv(total[np.ix_(clone, clone)] + np.diag(records.known_error + 0.3)), np.eye(3)[trial]
    p = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    for is_breeding, prior in ((True, breeding), (False, total)):
        errors = centring @ (prior - prior[:, clone] @ p @ prior[clone]) @ centring.T
        found = Target(equations, is_breeding=is_breeding).predict(np.arange(size))
        assert found.value == pytest.approx(centring @ prior[:, clone] @ p @ records.y, abs=1e-4)
        assert found.pev == pytest.approx(errors.diagonal(), abs=1e-4)
        assert (
            np.abs(Target(equations, is_breeding=is_breeding).error_covariance(np.arange(size)) - errors).max() < 1e-4
        )


def assert_several_traits_equal_the_dense_solver(population, means):
    """In their variances, and with three in ten values hidden, in every trait's BLUPs."""
    clones, n_traits = np.arange(population.size), means.shape[1]
    fit = several_traits(means, clones, population.additive)
    assert "kronecker" in [offer.name for offer in offers(fit.model)]
    dense = reml(fit.model, solver=DenseSolver)
    assert reml(fit.model, solver=KroneckerSolver).values == pytest.approx(dense.values, abs=1e-4)
    assert fit.values == pytest.approx(dense.values, abs=5e-3)

    a, own = fit.covariances["additive"], fit.covariances["own"]
    clone, trait = np.nonzero(np.random.default_rng(0).random(means.shape) < 0.7)
    terms = [
        Term("additive", clone, population.additive, across=trait, covariance=Unstructured()),
        Term("own", clone, across=trait, covariance=Unstructured()),
    ]
    expected = solve(Model(means[clone, trait], trait, terms, residual=None), fit.covariances, solver=DenseSolver)
    additive, error = (sigma / np.sqrt(np.outer(sigma.diagonal(), sigma.diagonal())) for sigma in (a, own))
    for first in range(n_traits):
        order, traits = np.roll(np.arange(n_traits), -first), []
        for t in order:
            has = clone[trait == t]
            records = Records(means[has, t], has, 0 * has, 0.0 * has, has)
            traits.append((records, Variances({"additive": a[t, t]}, own[t, t])))
        correlations = Correlations(additive[order][:, order], np.eye(n_traits), error[order][:, order])
        equations = Equations(population, kernels_of(population), traits, correlations)
        blup = expected.blup("additive")[:, first]
        found = Target(equations, is_breeding=True).predict(clones).value
        assert found == pytest.approx(blup - blup[clone[trait == first]].mean(), abs=1e-4)


def test_several_traits_equal_the_dense_solver(families):
    random, panel = np.random.default_rng(1), families.genotypes
    population = Population(pd.Series(1, panel.clones), pool_markers(panel), links_of(families.pedigree[:0]))
    population.inbreeding[:] = 0
    genetic = families.truth.loc[population.clones, "breeding_value"].to_numpy()
    means = genetic[:, None] + random.normal(size=(population.size, 2)) @ [[1, 0.4], [0, 1]]
    assert_several_traits_equal_the_dense_solver(population, means)


def test_wheat_in_four_environments_equals_the_dense_solver(families):
    genotypes, yields = read_wheat()
    panel = genotypes.take(clones=np.arange(0, genotypes.n_clones, 5))
    population = Population(pd.Series(1, panel.clones), pool_markers(panel), links_of(families.pedigree[:0]))
    means = yields.set_index("clone").loc[population.clones].to_numpy()
    assert means.shape == (120, 4)
    assert_several_traits_equal_the_dense_solver(population, means)
    clones = np.arange(population.size)
    for y in means.T:
        found = estimate(Records(y, clones, 0 * clones, 0.0 * clones, 0 * clones + 1), population)
        dense = reml(Model(y, terms=[Term("additive", clones, population.additive)]), solver=DenseSolver)
        assert [found.total, found.error] == pytest.approx(dense.values, abs=5e-3)


def test_the_variances_maximise_the_likelihood_with_the_prior_on_their_shares(families, population):
    records = records_of(trial_means(families.plots, ["y"]), population.clones)
    records = records.where(np.isin(records.clone, records.clones[:60]))
    terms = [Term(name, records.clone, kernel) for name, kernel in kernels_of(population).items()]
    model = Model(records.y, records.fixed, terms, records.known_error)
    dense = DenseSolver(model)

    def penalised(logs):
        values = np.exp(logs)
        return dense.solve(values).deviance - 2 * np.log(values[:3] / values[:3].sum()) @ [2, 1, 1]

    expected = np.exp(minimize(penalised, np.zeros(4)).x)
    assert reml(model, solver=WithPrior).values == pytest.approx(expected, abs=2e-3)
    assert expected[:3].min() > 0.02


def test_clones_that_do_not_differ_have_no_genetic_variance(families):
    clones = families.genotypes.clones
    errors = np.random.default_rng(0).normal(size=len(clones))
    plots = pd.concat(pd.DataFrame({"clone": clones, "trial": sign, "y": sign * errors}) for sign in (1, -1))
    values = merit(families.genotypes, plots, "y").values
    assert (values["clone_value"] == 0).all()
    assert values["variety_rank"].isna().all()


def test_predictors_that_each_see_a_part_of_the_signal_are_not_shrunk_by_their_mean():
    parts = np.random.default_rng(0).normal(size=(2000, 4))
    weights = stacking_weights(parts[:, :3] + 50, parts.sum(axis=1) + 50, np.ones(2000))
    assert weights == pytest.approx(np.ones(3), abs=0.12)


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


def test_folds_that_hold_the_trials_effects_predict_the_same(families, monkeypatch):
    panel = families.genotypes
    plots = families.plots.assign(institute="", season="", location="", value=families.plots["y"])
    plots["clone_index"] = panel.index.get_indexer(plots["clone"])
    analysis = analysed(panel, plots, ["y"], families.pedigree)
    pairs = pd.DataFrame({"panel": [], "clone_a": [], "clone_b": []}, dtype="str")
    folds = Splitter(plots, pairs, pd.Series(), ("trial",), ValidationOptions(refit_variances=False)).folds("kfold")
    exact = cross_validate(analysis, {"y": Split(plots, folds[:3])})[0]["gebv"]
    monkeypatch.setattr(validation_module, "MAX_REFIT_TRIALS", 0)
    held = cross_validate(analysis, {"y": Split(plots, folds[:3])})[0]["gebv"]
    assert 0 < (held - exact).std() < 0.15 * exact.std()


def test_the_forest_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(300, 60), dtype=np.uint8)
    y = 2.0 * (codes[:, 0] > 0) * (codes[:, 25] > 0) + codes[:, 40] + random.normal(0, 0.5, 300)
    grown_on = ForestCodes(codes)
    forest = grow_forest(grown_on, np.arange(200), y[:200], np.ones(200))[0]
    ours = forest.at_markers(grown_on).predict(codes, np.arange(200, 300))
    theirs = RandomForestRegressor(100, max_features=1 / 3, random_state=0).fit(codes[:200], y[:200])
    assert np.corrcoef(ours, theirs.predict(codes[200:]))[0, 1] > 0.9


def test_marker_effects_add_up_to_the_breeding_values(families):
    panel = families.genotypes
    analysis = analysed(panel, families.plots, ["y"], families.pedigree)
    result = analysis.describe("y")
    values = analysis.values("y").rows.set_index("clone").loc[panel.clones, "breeding_value"]
    assert np.ptp(panel.dosages() @ result.effects["additive"].to_numpy() - values) < 1e-3 * values.std()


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


def test_past_the_limit_of_size_a_clone_still_has_its_own_records(families, monkeypatch):
    arguments = families.genotypes, families.plots, "y"
    full = merit(*arguments, pedigree=families.pedigree).values.set_index("clone")["clone_value"]
    monkeypatch.setattr(population_module, "MAX_COLUMNS", 100)
    assert merit(*arguments, pedigree=families.pedigree).values.set_index("clone")["clone_value"].corr(full) > 0.93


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
    assert analysis.secondary("y").traits
    pairs = pd.DataFrame({"panel": [], "clone_a": [], "clone_b": []}, dtype="str")
    plots["value"] = plots["y"]
    fold = Splitter(plots, pairs, pd.Series(), ("trial",), ValidationOptions()).folds(scheme)[0]
    before = cross_validate(analysis, {"y": Split(plots, [fold])})[0]["gebv"]
    hidden = analysis.trials.query("season == '2021'" if scheme == "forward" else "institute == 'a'")["number"]
    for trait, model in analysis.models.items():
        y = np.where(np.isin(model.records.level, hidden), -model.records.y, model.records.y)
        analysis.models[trait] = replace(model, records=replace(model.records, y=y))
    assert cross_validate(analysis, {"y": Split(plots, [fold])})[0]["gebv"].equals(before)


def test_a_missing_column_is_named(families):
    with pytest.raises(BreedhouseError, match="no column `yield`"):
        merit(None, families.plots, "yield")


def test_one_value_a_clone_never_makes_a_reliability_1():
    panel = api.prepare(simulate_families(1, n_founders=30, n_offspring=150, n_markers=400).genotypes)
    exact = panel.dosages() @ np.random.default_rng(0).normal(size=panel.n_markers)
    with pytest.warns(UserWarning, match="With one value a clone"):
        found = api.merit(panel, pd.DataFrame({"clone": panel.clones, "y": exact}), "y")
    assert found.values["clone_reliability"].between(0.8, 0.9999).all()


@pytest.mark.parametrize("noise", [1e-13, 2e-12, 1e-11, 1e-9])
def test_a_forest_ends_where_values_differ_by_rounding_unrelated(noise):
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(200, 30), dtype=np.uint8)
    codes[:, ::2] = 2
    y = 1 + codes[:, 1] + noise * random.normal(size=200)
    forest, held_out = grow_forest(ForestCodes(codes), np.arange(200), y, random.uniform(0.1, 1, 200))
    assert np.isfinite(forest.value).all()
    assert np.corrcoef(held_out, y)[0, 1] > 0.9


def test_few_clones_with_dna_give_the_same_relationships_from_fewer_codes(families, monkeypatch):
    few = families.genotypes.take(clones=np.arange(20))
    arguments = families.plots["clone"].value_counts(), pool_markers(few), links_of(families.pedigree)
    quick = Population(*arguments).prepared()
    asked = []
    monkeypatch.setattr(population_module, "_fewer_codes", asked.append)
    plain = Population(*arguments).prepared()
    assert asked
    cells = np.arange(plain.size), plain.reference_clones
    np.testing.assert_allclose(quick.additive.block(*cells), plain.additive.block(*cells), atol=1e-5)
    np.testing.assert_allclose(quick.additive.diagonal, plain.additive.diagonal, atol=1e-5)


def test_errors_are_correlated_as_in_the_whole_population(families):
    means = trial_means(families.plots, ["y"])
    markers, links = pool_markers(families.genotypes), links_of(families.pedigree)
    clones, genetic = list(means["clone"].unique()[:40]), {"additive": 1.0, "dominance": 0.3, "rest": 0.2}
    found = ErrorCorrelations(means["clone"].value_counts(), markers, links).among(
        clones, means, genetic | {"interaction": 0.5}
    )
    whole = Population(means["clone"].value_counts(), markers, links)
    records = records_of(means.assign(number=means["trial"].factorize()[0]), whole.clones)
    equations = Equations(whole, kernels_of(whole), [(records, Variances(genetic, 0.5))])
    covariance = Target(equations, is_breeding=False).error_covariance(whole.clones.get_indexer(clones))
    sd = np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(found, covariance / np.outer(sd, sd), atol=0.05)
