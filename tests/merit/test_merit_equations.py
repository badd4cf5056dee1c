"""Merit's algebra against the same model written out as dense matrices."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from breedhouse.mixed import Model, Term, reml
from breedhouse.mixed.factored.equations import Equations
from breedhouse.mixed.factored.sampling import ErrorSampler
from breedhouse.mixed.factored.structure import FactoredTerm, Layout, Structure
from breedhouse.mixed.kernels import SparsePrecision
from breedhouse.mixed.solvers.dense import DenseSolver
from breedhouse.mixed.solvers.kronecker import KroneckerSolver
from breedhouse.models.merit import terms as terms_module
from breedhouse.models.merit.correlations import several_traits
from breedhouse.models.merit.errors import ErrorCorrelations
from breedhouse.models.merit.public import training_set
from breedhouse.models.merit.solution import SecondaryTraits, Solution
from breedhouse.relationships.single_step import single_step_relationship
from tests.merit.data import analysed, links_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def projection(v, trial):
    """P = V⁻¹ − V⁻¹X(X′V⁻¹X)⁻¹X′V⁻¹, with the trials as X."""
    inverse, x = np.linalg.inv(v), np.eye(trial.max() + 1)[trial]
    return inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)


def centring(size, clone):
    return np.eye(size) - np.isin(np.arange(size), clone) / len(set(clone))


def kernel_of(terms, structure, name):
    return np.column_stack([terms.times(structure, name, unit, of_everyone=True) for unit in np.eye(structure.size)])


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


def covariance_of(errors, n_clones):
    return np.array([errors.sample(np.arange(n_clones), unit, 0, 0)[0] for unit in np.eye(n_clones)])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(0, 8), st.integers(0, 8), st.integers(0, 4))
def test_the_factored_equations_are_the_textbook_ones(seed, n_typed, n_in_pedigree, max_small):
    random, size = np.random.default_rng(seed), 20
    related = random.permutation(size)[: n_typed + n_in_pedigree]
    root = np.eye(n_in_pedigree) + np.tril(random.random((n_in_pedigree,) * 2) < 0.3, -1) / -2
    features, columns = random.normal(size=(len(related), 3)).astype(np.float32), random.integers(2, size=(size, 2))
    left = random.random(size)
    terms = {
        "additive": FactoredTerm(None, features if len(related) else None, has_pedigree=True, remainder=left),
        "group": FactoredTerm(sparse.csr_array(columns.astype(float))),
        "rest": FactoredTerm(remainder=np.ones(size)),
    }
    kernels = {"additive": np.diag(left), "group": columns @ columns.T, "rest": np.eye(size)}
    kernels["additive"][np.ix_(related, related)] += features @ features.T
    kernels["additive"][np.ix_(related[n_typed:], related[n_typed:])] += np.linalg.inv(root.T @ root)
    pedigree = SparsePrecision(sparse.csc_array(root.T @ root)) if n_in_pedigree else None
    clone, trial = np.nonzero((random.random((size, 4)) < 0.4) | np.eye(size, 4, dtype=bool))
    layout = Layout(Structure(size, related, terms, pedigree), clone, trial, {"by_place": trial // 2})
    variances = dict(zip([*terms, "by_place"], random.uniform(0.1, 2, 4), strict=True))
    noise = random.uniform(0.2, 2, len(clone))
    of_records = {name: kernel[np.ix_(clone, clone)] for name, kernel in kernels.items()}
    of_records["by_place"] = np.equal.outer(clone, clone) & np.equal.outer(trial // 2, trial // 2)
    p = projection(sum(variances[name] * kernel for name, kernel in of_records.items()) + np.diag(noise), trial)

    with mock.patch("breedhouse.mixed.factored.structure.MAX_SMALL", max_small):
        equations = Equations(layout, variances, noise)
    assert equations.projected(np.eye(len(clone))) == pytest.approx(p, abs=1e-3)
    assert equations.information(np.eye(len(clone))) == pytest.approx(p, abs=1e-3)
    z = np.eye(size)[clone]
    assert equations.information_of_clones(np.eye(size)) == pytest.approx(z.T @ p @ z, abs=2e-3)
    of_terms = np.column_stack([variances[name] * of_records[name] @ noise for name in variances])
    assert layout.times_each(variances, noise) == pytest.approx(of_terms, rel=1e-4, abs=1e-3)
    traces, diagonal = equations.traces()
    assert diagonal == pytest.approx(p.diagonal(), abs=1e-3)
    for name, kernel in of_records.items():
        assert traces[name] == pytest.approx(np.sum(p * kernel), rel=2e-3, abs=1e-3)
        assert layout.times({name: 1.0}, np.eye(len(clone))) == pytest.approx(1.0 * kernel, abs=1e-4)
    for names in (["additive", "group"], list(terms)):
        prior, centre = sum(variances[name] * kernels[name] for name in names), centring(size, clone)
        expected = centre @ (prior - prior[:, clone] @ p @ prior[clone]) @ centre.T
        errors = ErrorSampler(equations, {name: variances[name] for name in names})
        assert errors.variances(np.arange(size)) == pytest.approx(expected.diagonal(), rel=2e-3, abs=2e-3)
        assert covariance_of(errors, size) == pytest.approx(expected, rel=2e-3, abs=2e-3)
        some, shares = np.arange(size)[::-2], np.linspace(1, 0, -(-size // 2))
        among, sd = expected[np.ix_(some, some)], np.sqrt(expected.diagonal()[some].clip(0))
        products, draws = errors.sample(some, shares, 0, 20_000)
        assert products == pytest.approx(among @ shares, rel=2e-3, abs=2e-3 * shares.sum())
        assert (np.abs(draws @ draws.T / 20_000 - among) <= 0.05 * np.outer(sd, sd) + 2e-3).all()


@pytest.fixture(scope="module")
def analysis(families):
    random, plots = np.random.default_rng(0), families.plots
    cheap = plots["clone"].map(families.truth["clone_value"]) + random.normal(size=len(plots))
    plots = plots.assign(cheap=cheap, y=plots["y"].mask(plots["clone"].str[-1] < "3"))
    return analysed(families.genotypes, plots, ["y", "cheap"], families.pedigree)


def test_h_is_that_of_legarra(families, analysis):
    population, terms = analysis.population, analysis.terms
    a = single_step_relationship(links_of(families.pedigree), population.clones)
    dosages = families.genotypes.dosages()[:, population.marker_rows]
    codes = dosages - dosages[population.reference].mean(axis=0)
    g = codes @ codes.T / (codes[population.reference] ** 2).sum(axis=1).mean()
    a22 = a[np.ix_(population.typed, population.typed)]
    b = a[:, population.typed] @ np.linalg.inv(a22)
    recorded = analysis.models["y"].data.records.clones
    found = kernel_of(terms, terms.full, "additive")
    assert np.abs(found - (a + b @ (g - a22) @ b.T))[:, recorded].max() < 1e-3


def test_two_traits_get_the_values_of_the_whole_covariance_even_from_few_features(families, analysis, monkeypatch):
    terms, models = analysis.terms, [analysis.models["y"], analysis.secondary("y")["cheap"]]
    correlations = np.array([[1, 0.7], [0.7, 1]])
    clone = np.concatenate([model.data.records.clone for model in models])
    trait = np.repeat([0, 1], [len(model.data.trial) for model in models])
    covariance = np.zeros((analysis.population.size, len(clone)))
    v = np.diag(np.concatenate([model.parameters.noise(model.data) for model in models]))
    for name in terms.full.terms:
        sds = np.sqrt([model.parameters.variances.get(name, 0) for model in models])
        between = np.outer(sds, sds) * (correlations if name in terms_module.WITHIN_GROUPS else np.eye(2))
        kernel = kernel_of(terms, terms.full, name)[:, clone]
        v += between[np.ix_(trait, trait)] * kernel[clone]
        covariance += between[0, trait] * kernel
    trial = np.concatenate([models[0].data.trial, models[1].data.trial + len(models[0].data.counts)])
    y = np.concatenate([model.parameters.scaled_records(model.data) for model in models])
    expected = centring(len(covariance), clone[trait == 0]) @ covariance @ projection(v, trial) @ y

    monkeypatch.setitem(terms.__dict__, "quick", terms._structure(dict.fromkeys(terms_module.RANKS, 5)))
    secondary = SecondaryTraits(models[1:], correlations, correlations)
    solved = Solution(terms, models[0], models[0].equations(terms), secondary)
    assert solved.values(solved.names)[0] / models[0].parameters.unit == pytest.approx(expected, abs=1e-3)


def test_the_variances_are_those_of_reml_where_the_priors_are_flat(families, monkeypatch):
    monkeypatch.setattr("breedhouse.models.merit.estimation.NOISE_RATIO_SD", 1e3)
    monkeypatch.setattr("breedhouse.models.merit.estimation.OUTLIER", 1e3)
    monkeypatch.setattr("breedhouse.models.merit.model.TOLERANCE", 1e-8)
    monkeypatch.setattr("breedhouse.models.merit.model._tells_clones_apart", lambda _, name, __: name == "additive")
    plots = families.plots.groupby("clone", as_index=False)["y"].mean()
    found = analysed(None, plots, ["y"], families.pedigree)
    model, terms = found.models["y"], found.terms
    records, parameters = model.data.records, model.parameters
    assert set(parameters.variances) == {"additive"}
    kernels = [Term(name, records.clone, kernel_of(terms, terms.full, name)) for name in ["additive"]]
    expected = reml(Model(records.y, terms=kernels), solver=DenseSolver).values
    ours = parameters.unit**2 * np.array([parameters.variances["additive"], parameters.interaction[0]])
    assert ours == pytest.approx(expected, rel=0.01)


def test_the_correlation_of_two_traits_is_that_of_the_dense_solver(families):
    random, codes = np.random.default_rng(1), families.genotypes.dosages()
    codes = codes - codes.mean(axis=0)
    genetic = families.truth.loc[families.genotypes.clones, "breeding_value"].to_numpy()
    means = genetic[:, None] + random.normal(size=(len(codes), 2)) @ [[1, 0.4], [0, 1]]
    fit = several_traits(means, codes @ codes.T / (codes**2).sum(axis=1).mean())
    dense = reml(fit.model, solver=DenseSolver)
    assert reml(fit.model, solver=KroneckerSolver).values == pytest.approx(dense.values, abs=1e-4)
    assert fit.values == pytest.approx(dense.values, abs=5e-3)


def test_errors_are_correlated_as_in_the_whole_model_without_large_loci(families, monkeypatch):
    monkeypatch.setattr("breedhouse.models.merit.model.find_loci", lambda *_: None)
    arguments = families.genotypes, families.plots, ["y"], families.pedigree
    analysis = analysed(*arguments)
    model, described = analysis.models["y"], analysis.describe("y")
    pev = analysis.values("y").rows.set_index("clone")["clone_pev"][:40]
    variances = described.variances.set_index("term")["variance"]
    errors = ErrorCorrelations(training_set(*arguments)[0]).of_trait("y", variances, described.trials)
    found = np.column_stack([errors.among(pev, shares, n_draws=0).with_checks for shares in np.eye(40)])
    solved = Solution(analysis.terms, model, model.equations(analysis.terms, is_full=True))
    expected = model.parameters.unit**2 * covariance_of(
        ErrorSampler(solved.equations, model.parameters.of(solved.names)), 40
    )
    assert found == pytest.approx(expected, abs=0.03 * pev.mean())
