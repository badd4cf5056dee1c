"""Every solver against the dense one, and the dense one against the definitions."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime, minimize

from breedhouse.mixed import FactorAnalytic, Model, Term, Unstructured, reml, solve
from breedhouse.mixed.parameters import Parameters
from breedhouse.mixed.solvers import cheapest_solver, dense_means, offers
from breedhouse.mixed.solvers.absorbed import AbsorbedSolver
from breedhouse.mixed.solvers.batched import reml_of_columns
from breedhouse.mixed.solvers.dense import DenseSolver
from tests.mixed.random_models import ERRORS, SHAPES, FactorKernel, covariance_of, deviance_of, pedigree, random_model

pytestmark = pytest.mark.slow

SEEDS = st.integers(0, 9999)


def covariances_of(model, values):
    return {term.name: term.sigma(values[at]) for term, at in model.places.items()}


def close(ours, theirs, name=""):
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-8, err_msg=name)


@settings(max_examples=20)
@given(SEEDS, st.integers(10, 30), st.booleans())
def test_a_kernel_is_inverted_unless_it_has_duplicates_and_either_way_is_exact(seed, n_grown, has_duplicate):
    rng = np.random.default_rng(seed)
    markers = rng.normal(size=(30, 200))
    grown = np.sort(rng.choice(30, n_grown, replace=False))
    if has_duplicate:
        markers[grown[0]] = markers[grown[1]]
    markers -= markers.mean(axis=0)
    clone = np.tile(grown, 3)
    genetic = Term("genetic", clone, markers @ markers.T / 200)
    model = Model(rng.normal(size=len(clone)), terms=[genetic, Term("block", rng.integers(6, size=len(clone)))])
    [solver] = (offer.build() for offer in offers(model) if offer.name == "absorbed block")
    assert (genetic in solver.columns.inverses) != has_duplicate
    values = np.array([0.7, 0.3, 1.1])
    for ours, theirs in zip(solver.likelihood(values), DenseSolver(model).likelihood(values), strict=True):
        close(ours, theirs)
    fit, expected = (solve(model, covariances_of(model, values), solver=one) for one in (lambda _: solver, DenseSolver))
    close(fit.fixed_effects, expected.fixed_effects)
    close(fit.pev("genetic"), expected.pev("genetic"))


def test_a_large_model_stops_early_but_near_its_estimates_and_its_likelihood_ratio(monkeypatch):
    rng = np.random.default_rng(0)
    markers, clone, block = rng.normal(size=(80, 200)), np.tile(np.arange(80), 3), rng.integers(12, size=240)
    y = (markers @ rng.normal(0, 0.1, 200))[clone] + rng.normal(size=12)[block] + rng.normal(size=240)
    model = Model(y, terms=[Term("genetic", clone, markers @ markers.T / 200), Term("block", block)])
    exact, reduced = reml(model), reml(model.without("block"))
    for module in (sys.modules[reml.__module__], dense_means):
        monkeypatch.setattr(module, "LARGE", 50)
    early = reml(model, solver=lambda model: AbsorbedSolver(model, model.terms[:1]))
    assert early.pev("genetic") == pytest.approx(
        solve(model, early.variances, solver=DenseSolver).pev("genetic"), rel=1e-4
    )
    for name, variance in exact.variances.items():
        assert early.variances[name] == pytest.approx(variance, abs=exact.standard_errors[name].item() / 10)
    ratio = reml(model.without("block"), against=early.deviance).deviance - early.deviance
    assert ratio == pytest.approx(reduced.deviance - exact.deviance, rel=1e-3)


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([1e-9, 0.1, 1, 10]), st.booleans())
def test_single_precision_serves_a_large_model_only_where_it_gives_the_same_answers(seed, residual, is_sparse):
    """Two clones are duplicates, so that a tiny residual makes the means' covariance nearly singular."""
    rng = np.random.default_rng(seed)
    markers, clone, block = rng.normal(size=(80, 200)), np.tile(np.arange(80), 3), rng.integers(12, size=240)
    markers[1] = markers[0]
    y = (markers @ rng.normal(0, 0.1, 200))[clone] + rng.normal(size=12)[block] + rng.normal(0, residual**0.5, 240)
    model = Model(y, terms=[Term("genetic", clone, markers @ markers.T / 200), Term("block", block)])
    variances, columns = {"genetic": 2.0, "block": 1.0, "residual": residual}, np.column_stack([markers, np.ones(80)])
    expected = solve(model, variances, solver=lambda model: AbsorbedSolver(model, model.terms[:1]))
    assert np.isfinite(expected.deviance)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_means, "LARGE", 50)
        patch.setattr("breedhouse.mixed.solvers.absorbed.MAX_FILLED", 1)
        for module in ("absorbed", "equations"):
            patch.setattr(f"breedhouse.mixed.solvers.{module}.MAX_DENSE_CELLS", 0 if is_sparse else 10**9)
        solver = AbsorbedSolver(model, model.terms[:1])
        fit = solve(model, variances, solver=lambda _: solver)
        assert solver.solution(fit.values).is_rounded == (residual > 1e-9)
    assert fit.deviance == pytest.approx(expected.deviance, abs=1e-3)
    assert fit.blup("genetic") == pytest.approx(expected.blup("genetic"), abs=1e-5)
    assert fit.pev("genetic") == pytest.approx(expected.pev("genetic"), rel=1e-3)
    ours, theirs = (one.added_effects("genetic", columns)[1] for one in (fit, expected))
    assert ours[:-1] == pytest.approx(theirs[:-1], rel=1e-3)
    assert ours[-1] == (0 if residual > 1e-9 else theirs[-1])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dense_cells", [0, 10**9], ids=["sparse tables", "dense tables"])
@settings(max_examples=8)
@given(SEEDS, st.sampled_from(ERRORS), st.booleans(), st.booleans())
def test_every_solver_gives_what_the_dense_one_does(shape, dense_cells, seed, errors, with_covariate, one_is_zero):
    model, truth = random_model(seed, SHAPES[shape], errors, with_covariate=with_covariate)
    if one_is_zero and model.terms:
        truth[model.terms[seed % len(model.terms)].name] *= 0
    expected = solve(model, truth, solver=DenseSolver)
    likelihood = DenseSolver(model).likelihood(model.values_of(truth))
    assert len(offers(model)) > 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("breedhouse.mixed.solvers.absorbed.MAX_FILLED", 1)
        for module in ("absorbed", "equations"):
            patch.setattr(f"breedhouse.mixed.solvers.{module}.MAX_DENSE_CELLS", dense_cells)
        for offer in offers(expected.model):
            solver = offer.build()
            for ours, theirs in zip(solver.likelihood(model.values_of(truth)), likelihood, strict=True):
                close(ours, theirs, offer.name)
            fit = solve(model, truth, solver=lambda _, solver=solver: solver)
            close(fit.fixed_effects, expected.fixed_effects, offer.name)
            for term in model.terms:
                close(fit.blup(term.name), expected.blup(term.name), offer.name)
                close(fit.pev(term.name), expected.pev(term.name), offer.name)


@pytest.mark.parametrize("names", [*SHAPES.values(), ["unstructured", "plot"]], ids=[*SHAPES, "correlated errors"])
def test_the_dense_solver_follows_the_definitions(names):
    model, truth = random_model(1, names, "none" if "plot" in names else "known", with_covariate=True)
    values = model.values_of(truth)
    found, fit = DenseSolver(model).likelihood(values), solve(model, truth, solver=DenseSolver)
    assert found.deviance == pytest.approx(deviance_of(model, truth))
    slopes = approx_fprime(values, lambda near: deviance_of(model, covariances_of(model, near)), 1e-7)
    np.testing.assert_allclose(found.traces - found.squares, slopes, atol=1e-4)

    inverse = np.linalg.inv(covariance_of(model, truth))
    x = np.hstack([np.eye(3)[model.fixed], model.covariate_columns])
    estimator = np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    p = inverse - inverse @ x @ estimator
    close(fit.fixed_effects, estimator @ model.y)
    for term in model.terms:
        n = len(fit.blup(term.name))
        k = np.eye(n) if term.kernel is None else term.kernel.block(np.arange(n), np.arange(n))
        prior = np.kron(k, truth[term.name])
        with_records = prior[:, term.levels * term.n_strata + term.strata] @ term.z.T
        close(fit.blup(term.name).ravel(), with_records @ p @ model.y)
        close(fit.pev(term.name).ravel(), np.diag(prior - with_records @ p @ with_records.T))
    close(x @ fit.fixed_effects + sum(fit.fitted(term.name) for term in model.terms) + fit.residuals, model.y)


@pytest.mark.parametrize("names", [*SHAPES.values(), ["unstructured", "plot"]], ids=[*SHAPES, "correlated errors"])
@settings(max_examples=4)
@given(SEEDS, st.sampled_from(["equal", "known"]))
def test_a_general_optimiser_finds_no_better_point(names, seed, errors):
    model, _ = random_model(seed, names, "none" if "plot" in names else errors)
    fit, parameters, dense = reml(model), Parameters(model), DenseSolver(model)
    assert fit.converged
    assert fit.deviance == pytest.approx(deviance_of(model, fit.covariances))

    def deviance(point):
        found = dense.likelihood(parameters.values(point.copy()))
        return found.deviance, (found.traces - found.squares) @ parameters.jacobian(point)

    near = parameters.start({name: sigma + 1e-3 * np.eye(len(sigma)) for name, sigma in fit.covariances.items()})
    other = minimize(deviance, near, jac=True, bounds=[(floor, None) for floor in parameters.floor])
    assert fit.deviance <= other.fun + 1e-5


def test_a_balanced_design_gives_the_analysis_of_variance_and_its_standard_errors():
    rng, clone = np.random.default_rng(0), np.repeat(np.arange(80), 4)
    y = rng.normal(size=80)[clone] + rng.normal(size=320)
    fit, by_clone = reml(Model(y, terms=[Term("clone", clone)])), y.reshape(80, 4)
    between, within = 4 * by_clone.mean(axis=1).var(ddof=1), by_clone.var(axis=1, ddof=1).mean()
    assert fit.variances == pytest.approx({"clone": (between - within) / 4, "residual": within}, rel=1e-4)
    expected = [np.sqrt(2 * between**2 / 79 + 2 * within**2 / 240) / 4, within * np.sqrt(2 / 240)]
    assert [errors.item() for errors in fit.standard_errors.values()] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("covariance", [Unstructured(), FactorAnalytic(1)], ids=repr)
def test_a_covariance_between_places_is_recovered(covariance):
    rng = np.random.default_rng(0)
    loadings = np.array([1.0, 2, -1, 0.5])
    truth = np.outer(loadings, loadings) + np.diag([0.5, 0.5, 1, 1])
    clone, place = np.divmod(np.repeat(np.arange(600), 2), 4)
    y = rng.multivariate_normal(np.zeros(4), truth, 150)[clone, place] + rng.normal(size=len(clone))
    fit = reml(Model(y, place, [Term("clone", clone, across=place, covariance=covariance)]))
    assert fit.converged
    assert (np.abs(fit.covariances["clone"] - truth) < 3 * fit.standard_errors["clone"]).all()
    assert fit.standard_errors["clone"].max() < 0.7


@given(SEEDS, st.sampled_from([0, 0.3, 3]))
def test_many_responses_at_once_are_each_as_the_dense_solver_has_it(seed, sd):
    rng = np.random.default_rng(seed)
    clone, block = Term("clone", rng.integers(15, size=60)), np.arange(60) % 3
    responses = sd * clone.spread(rng.normal(size=(clone.size, 3))) + rng.normal(size=(60, 3)) * [1, 0, 1e-3] + 5
    found = reml_of_columns(np.column_stack([responses[:, ::2], block]), block, clone)
    for variances, y in zip(found, responses.T[::2], strict=False):
        expected = reml(Model(y, block, [clone]), solver=DenseSolver).variances
        np.testing.assert_allclose(variances, list(expected.values()), atol=1e-4 * y.var())
    assert np.isnan(found[-1]).all()


@pytest.mark.parametrize("with_clone", [False, True])
@pytest.mark.parametrize("variance", [0, 0.7])
@settings(max_examples=5)
@given(SEEDS)
def test_an_equation_per_marker_gives_the_dense_solvers_values_and_scan(with_clone, variance, seed):
    rng = np.random.default_rng(seed)
    clone = rng.integers(40, size=300)
    genetic = Term("genetic", clone, FactorKernel(rng.normal(size=(12, 45)) / 3))
    terms = [genetic, Term("block", rng.integers(25, size=300)), Term("clone", clone)][: 2 + with_clone]
    model = Model(rng.normal(size=300), np.arange(300) % 2, terms, covariates={"stand": rng.normal(size=300)})
    values, columns = np.array([variance, 0.4, 0.2, 1.3][: 3 + with_clone]), rng.normal(size=(genetic.size, 5))
    variances = covariances_of(model, values)
    expected = solve(model, variances, solver=DenseSolver)
    solvers = [offer.build() for offer in offers(model) if offer.name.startswith("markers")]
    assert len(solvers) == 2 + with_clone
    for solver in solvers:
        for ours, theirs in zip(solver.likelihood(values), DenseSolver(model).likelihood(values), strict=True):
            close(ours, theirs)
        fit = solve(model, variances, solver=lambda _, solver=solver: solver)
        close(fit.added_effects("genetic", columns), expected.added_effects("genetic", columns))
        for term in terms:
            close(fit.blup(term.name), expected.blup(term.name))
            close(fit.pev(term.name), expected.pev(term.name))


def test_a_search_that_crawls_is_corrected_and_ends_at_the_same_point(monkeypatch):
    """The clones differ in more than their few linked markers show, so the model does not fit."""
    rng, clone = np.random.default_rng(1), np.repeat(np.arange(300), 10)
    markers = rng.normal(size=(100, 300)) * 0.9 ** np.arange(100)[:, None]
    y = rng.normal(size=300)[clone] + rng.normal(size=3000)
    model, tried = Model(y, terms=[Term("genetic", clone, FactorKernel(markers))]), []

    def counting(model):
        solver = cheapest_solver(model)
        likelihood = solver.likelihood
        solver.likelihood = lambda values: tried.append(values) or likelihood(values)
        return solver

    corrected, n_corrected = reml(model, solver=counting), len(tried)
    monkeypatch.setattr("breedhouse.mixed.optimiser._leap", lambda last, *_: 0 * last)
    plain = reml(model, solver=counting)
    assert corrected.variances == pytest.approx(plain.variances, rel=1e-3)
    assert corrected.deviance <= plain.deviance + 1e-8
    assert n_corrected < 0.7 * (len(tried) - n_corrected)


def chosen(model):
    return min(offers(model), key=lambda offer: offer.cost).name


def test_the_solver_is_chosen_by_shape():
    rng, y = np.random.default_rng(0), np.zeros(40_000)
    clone, few, many = (rng.integers(size, size=len(y)) for size in (1000, 30, 5000))
    additive, blocks = Term("additive", clone, FactorKernel(np.ones((1200, 1000)))), Term("block", few)
    assert chosen(Model(y, terms=[additive, blocks])) == "spectral"
    assert chosen(Model(y, terms=[additive, blocks], known=y + 1)) == "absorbed additive"
    assert chosen(Model(y, terms=[additive, Term("dominance", clone, np.eye(1000)), blocks])) == "absorbed additive"
    assert chosen(Model(y, terms=[additive, Term("block", many)])) == "absorbed block"
    on_few_markers = Term("additive", many, FactorKernel(np.ones((1400, 5000))))
    assert chosen(Model(y, terms=[on_few_markers, Term("block", clone)])) == "markers block"
    assert chosen(Model(y, fixed=clone, terms=[blocks])) == "moments"
    assert chosen(Model(y, terms=[Term("clone", many), Term("surface", np.zeros((len(y), 200)))])) == "moments"
    assert chosen(Model(y, fixed=many, terms=[Term("clone", clone)])) == "absorbed fixed"
    assert chosen(Model(y, terms=[Term("pedigree", many, pedigree(rng, 5000)), blocks])) == "sparse"
