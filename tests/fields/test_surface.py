"""Surfaces, checks and coordinates in stage one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.simulate.fields import error_of_means, simulate_field
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import StageOne, analyse_trials
from breedhouse.trials.analysis.surface import surface_designs
from tests.sites import shared

FLAT = TrialAnalysisOptions(spatial=False)
SMALL = {"n_rows": 12, "n_cols": 10, "n_reps": 3}


def real_field(name):
    names = {"gen": "clone", "yield": "value", "tsw": "value", "bed": "col"}
    return pd.read_csv(shared("fields", f"{name}.tsv"), sep="\t").rename(columns=names)


@pytest.mark.parametrize("name", ["gilmour.serpentine", "durban.rowcol", "stroup.nin", "burgueno.unreplicated"])
def test_real_fields_match_spats(name):
    found = analyse_trials(real_field(name))
    theirs = pd.read_csv(shared("reference/spatial_clones.csv")).set_index(["field", "clone"]).loc[name, "blup"]
    assert found.means.set_index("clone")["blup"].corr(theirs) > 0.995
    assert found.trials["h2"][0] == pytest.approx(
        pd.read_csv(shared("reference/spatial.csv"), index_col="field")["h2"][name], abs=0.015
    )
    assert found.trials["is_spatial"][0] == (name != "burgueno.unreplicated")  # Its columns explain all of its field.


def test_an_augmented_trial_matches_lme4():
    means = analyse_trials(real_field("kling.augmented")).means.set_index("clone")["mean"]
    theirs = pd.read_csv(shared("reference/augmented.csv"), index_col="clone")["mean"]
    np.testing.assert_allclose(means[theirs.index], theirs, atol=1e-5)


def errors(fields, options=None):
    return sum(error_of_means(plots, analyse_trials(plots, options).means) for plots in fields)


@pytest.mark.parametrize("layout", [SMALL, {"n_rows": 16, "n_cols": 15, "n_reps": 8, "n_checks": 4}], ids=str)
def test_a_surface_gains_where_there_is_a_trend_and_costs_little_elsewhere(layout):
    with_trend = [simulate_field(seed, **layout) for seed in range(5)]
    without = [simulate_field(seed, sd_trend=0, **layout) for seed in range(15)]
    assert errors(with_trend) < 0.9 * errors(with_trend, FLAT)
    assert errors(without) < 1.01 * errors(without, FLAT)


def test_means_and_weights_under_a_surface_are_generalised_least_squares():
    plots = simulate_field(1, **SMALL)
    [fit] = StageOne(plots, TrialAnalysisOptions(outlier_limit=99)).fits
    designs = surface_designs(plots[["row", "col"]].to_numpy(float).T)
    designs |= {name: pd.get_dummies(plots[name]).to_numpy(float) for name in fit.terms}
    v = sum(fit.components[name] * z @ z.T for name, z in designs.items()) + fit.var_error * np.eye(len(plots))
    x = pd.get_dummies(plots["clone"]).to_numpy(float)
    vx = np.linalg.solve(v, x)
    assert fit.is_spatial
    np.testing.assert_allclose(fit.means, np.linalg.solve(x.T @ vx, vx.T @ plots["value"]))
    np.testing.assert_allclose(1 / fit.variances, np.diag(x.T @ vx))


def test_leaving_out_the_roughest_eigenvectors_changes_next_to_nothing(monkeypatch):
    plots = simulate_field(0, n_rows=40, n_cols=16)
    cut = analyse_trials(plots).means["mean"]
    for name in ("MAX_CURVES", "LEAST_PATCHES", "MOST_PATCHES"):
        monkeypatch.setattr(f"breedhouse.trials.analysis.surface.{name}", 10**4)
    whole = analyse_trials(plots).means["mean"]
    assert 0 < (cut - whole).std() < 0.03 * whole.std()


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.assign(row=p["row"].astype(str)),
        lambda p: p.assign(row="R" + p["row"].astype(str), col=[chr(64 + col) for col in p["col"]]),
        lambda p: p.assign(row=2.5 * p["row"] + 100),
        lambda p: p.assign(row=p["col"], col=13 - p["row"]).sample(frac=1, random_state=0),
    ],
)
def test_the_way_coordinates_are_written_does_not_matter(change):
    plots = simulate_field(1, **SMALL)
    found = analyse_trials(change(plots))
    assert found.trials["is_spatial"][0]
    np.testing.assert_allclose(found.means["mean"], analyse_trials(plots).means["mean"], atol=0.01)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda p: p.assign(row=p["row"] % 4), "start again in each replicate"),
        (lambda p: p.assign(row=p["row"] % 2, col=p["col"] % 2), "120 plots lie on 4 distinct pairs"),
        (lambda p: p.assign(col=p["col"].where(p.index > 19)), "20 of 120 plots lack"),
        (lambda p: p.assign(row=p["row"].where(p["row"] > 1, 999)), "12 rows are numbered from 2 to 999"),
        (lambda p: p.assign(row=p.index, col=p.index), "scattered over 120 rows"),
        (lambda p: p.assign(col=p["col"].astype(str).replace("3", "by the road")), "columns give no order"),
    ],
)
def test_coordinates_that_lie_give_no_surface_and_a_reason(change, why):
    trial = analyse_trials(change(simulate_field(1, **SMALL))).trials.iloc[0]
    assert not trial["is_spatial"]
    assert why in trial["message"]


@pytest.mark.parametrize(("n_blocks", "n_checks", "design"), [(4, 2, "augmented"), (4, 1, "unreplicated")])
def test_a_few_checks_adjust_the_blocks(n_blocks, n_checks, design):
    rng, adjusted, plain = np.random.default_rng(0), 0, 0
    for seed in range(10):
        plots = simulate_field(seed, n_rows=n_blocks, n_reps=n_blocks, n_checks=n_checks, sd_trend=0)
        plots = plots.drop(columns=["row", "col"])
        plots["value"] += rng.normal(0, 3, n_blocks)[plots["rep"] - 1]
        found = analyse_trials(plots)
        adjusted += error_of_means(plots, found.means)
        plain += error_of_means(plots, plots.groupby("clone")["value"].mean().reset_index(name="mean"))
        assert found.trials["design"][0] == design
    assert adjusted < 0.5 * plain


@settings(max_examples=40)
@given(st.integers(0, 9999), st.sampled_from([1, 2, 3, 5, 40]), st.integers(2, 45), st.sampled_from([0, 1, 5]))
def test_any_grid_gives_finite_means_and_positive_weights(seed, n_rows, n_clones, n_digits):
    rng = np.random.default_rng(seed)
    row, col = np.divmod(np.arange(40), 40 // n_rows)
    value = (np.sin(col / 3) + row / n_rows + rng.normal(0, rng.choice([0, 0.3]), 40)).round(n_digits)
    plots = pd.DataFrame({"row": row, "col": col, "clone": rng.integers(n_clones, size=40), "value": value})
    means = analyse_trials(plots.assign(covariate=rng.integers(2, size=40) * (seed % 2))).means
    assert np.isfinite(means["mean"]).all()
    assert (means["weight"].dropna() > 0).all()


def test_small_fields_without_a_trend_seldom_get_a_surface():
    fields = [simulate_field(seed, n_rows=3, n_cols=12, sd_trend=0).assign(trial=str(seed)) for seed in range(50)]
    assert sum(fit.is_spatial for fit in StageOne(pd.concat(fields), TrialAnalysisOptions()).fits) <= 4
