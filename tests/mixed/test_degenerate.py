"""What cannot be estimated is left out with the reason, and nothing ends in an error of linear algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Model, Term, reml

CLONE, TRIAL = np.divmod(np.arange(60), 3)
Y = np.random.default_rng(0).normal(size=20)[CLONE] + np.random.default_rng(1).normal(size=60)


@pytest.mark.parametrize("known", [None, np.full(60, 0.1)], ids=["plots", "means"])
@pytest.mark.parametrize(
    ("term", "reason"),
    [
        (Term("x", CLONE, np.zeros((20, 20))), "do not differ in `x`"),
        (Term("x", CLONE, np.full((20, 20), 1.3)), "do not differ in `x`"),
        (Term("x", TRIAL), "do not differ in `x`"),
        (Term("x", np.arange(60)), "cannot separate `x` from `residual`"),
        (Term("x", CLONE, 2 * np.eye(20) + 1), "cannot separate `x` from `residual` and `clone`"),
    ],
)
def test_a_term_without_information_is_left_out_and_changes_nothing(term, reason, known):
    clones = Term("clone", CLONE)
    fit, without = (reml(Model(Y, TRIAL, terms, known)) for terms in ([clones, term], [clones]))
    assert reason in fit.left_out["x"]
    assert fit.variances == without.variances


def test_a_covariate_that_repeats_the_fixed_effects_is_left_out():
    plants = np.arange(60.0) ** 2
    fit = reml(Model(Y, TRIAL, covariates={"plants": plants, "area": 2.5 * TRIAL, "density": plants / 3 + TRIAL}))
    assert (list(fit.left_out), len(fit.fixed_effects)) == (["area", "density"], 4)


@pytest.mark.parametrize(
    ("y", "reason"), [(0.1 * TRIAL + 7, "no variation"), (np.where(CLONE == 3, np.inf, Y), "missing or infinite")]
)
def test_values_that_say_nothing_are_refused(y, reason):
    with pytest.raises(NotEnoughDataError, match=reason):
        reml(Model(y, TRIAL, [Term("clone", CLONE)]))


def test_copied_replicates_have_no_maximum():
    fit = reml(Model(np.sin(CLONE), TRIAL, [Term("clone", CLONE)]))
    assert (fit.converged, fit.is_exact) == (False, True)


def test_a_variance_can_be_exactly_zero_and_then_has_no_standard_error():
    fit = reml(Model(Y - np.bincount(CLONE, Y)[CLONE] / 3, TRIAL, [Term("clone", CLONE)]))
    assert (fit.converged, fit.variances["clone"], fit.blup("clone").any()) == (True, 0, False)
    assert np.isnan(fit.standard_errors["clone"]).all()


@settings(max_examples=150)
@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.sampled_from([0.0, 1, 1, 2, 1e-9, 1e15])), min_size=1, max_size=12),
    st.sampled_from([None, 1e-12, 1.0]),
    st.integers(1, 4),
)
def test_any_tiny_model_is_fitted_or_refused_with_a_reason(rows, known, rank):
    clone, block, trial, y = map(np.array, zip(*rows, strict=True))
    factor = np.random.default_rng(rank).integers(-1, 2, size=(rank, 4)).astype(float)
    terms = [Term("additive", clone, factor.T @ factor), Term("block", block)]
    try:
        fit = reml(Model(y, trial % 2, terms, known and np.full(len(y), known)))
        effects = [fit.blup(term.name) + fit.pev(term.name) for term in fit.model.terms]
    except NotEnoughDataError:
        return
    assert all(variance >= 0 for variance in fit.variances.values())
    assert all(np.isfinite(values).all() for values in [fit.fixed_effects, *effects])
