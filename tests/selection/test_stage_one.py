import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from breedhouse.trials.analysis.links import connectivity, trial_links
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stability import interaction_and_stability
from breedhouse.trials.analysis.stage_one import analyse_trials
from tests.sites import program, shared

pytestmark = pytest.mark.slow

KEEP_ALL = TrialAnalysisOptions(outlier_limit=1000)
NO_SURFACE = TrialAnalysisOptions(outlier_limit=1000, spatial=False)
LME4 = """
suppressMessages(library(lme4))
args <- commandArgs(TRUE)
d <- read.csv(args[1], colClasses = c(clone = "factor"))
terms <- paste0("(1|", strsplit(args[2], " + ", fixed = TRUE)[[1]], ")", collapse = "+")
tight <- lmerControl(optimizer = "bobyqa", calc.derivs = FALSE, check.conv.singular = "ignore")
random <- as.formula(paste("value ~ (1|clone) +", terms))
scaled <- residuals(lmer(random, d, control = tight), scaled = TRUE)
d <- droplevels(d[abs(scaled) <= 3.3, ])
parts <- as.data.frame(VarCorr(lmer(random, d, control = tight)))
fixed <- lmer(as.formula(paste("value ~ 0 + clone +", terms)), d, control = tight)
out <- function(what, name, value)
  write.table(data.frame(what, name, value), sep = ",", row.names = FALSE, col.names = FALSE)
out("scaled", seq_along(scaled), scaled)
out("variance", paste0("var_", tolower(parts$grp)), parts$vcov)
out("mean", levels(d$clone), fixef(fixed))
out("weight", levels(d$clone), colSums(getME(fixed, "RX")^2) / sigma(fixed)^2)
"""


def field(seed=0, clones=24, reps=3, block_size=6, trial="t"):
    """An alpha-like design, six plots to a row."""
    rng = np.random.default_rng(seed)
    clone = np.concatenate([rng.permutation(clones) for _ in range(reps)])
    at = np.arange(len(clone))
    plots = pd.DataFrame({"rep": at // clones, "block": at % clones // block_size, "row": at // 4, "col": at % 4})
    effects = rng.normal(0, 2, clones)[clone] + rng.normal(size=len(at))[at // block_size] + rng.normal(size=4)[at % 4]
    return plots.assign(trial=trial, clone=[f"c{i:02d}" for i in clone], value=50 + effects + rng.normal(size=len(at)))


def dense_reml(y, x, factors):
    """The textbook likelihood, minimised without derivatives. Returns the variances and V⁻¹."""
    parts = [*((f[:, None] == f).astype(float) for f in factors), np.eye(len(y))]

    def inverse(sds):
        return np.linalg.inv(np.tensordot(sds**2, parts, 1))

    def deviance(sds):
        w = inverse(sds)
        left = y - x @ np.linalg.solve(x.T @ w @ x, x.T @ w @ y)
        return np.linalg.slogdet(x.T @ w @ x)[1] - np.linalg.slogdet(w)[1] + left @ w @ left

    best = minimize(deviance, np.ones(len(parts)), options={"gtol": 1e-6}, jac="3-point").x
    return best**2, inverse(best)


@pytest.mark.parametrize(
    ("file", "trial", "design"),
    [
        ("iita/trials/2018", "17UYT36setBMK", "complete blocks"),
        ("embrapa/trials/2011", "Agroverde2-Cruz", "complete blocks"),
        ("embrapa/trials/2015", "BAG2-Laje", "augmented"),
    ],
)
def test_real_trials_match_lme4(tmp_path, file, trial, design):
    plots = pd.read_csv(shared("cassava-site/landing", file, "plots.csv")).rename(columns={"root_yield": "value"})
    plots = plots[plots["trial"] == trial].dropna(subset="value")
    plots.to_csv(tmp_path / "plots.csv", index=False)
    (tmp_path / "fit.R").write_text(LME4)
    ours = analyse_trials(plots, TrialAnalysisOptions(spatial=False))
    summary, means = ours.trials.iloc[0], ours.means.set_index("clone")
    command = [program("Rscript"), tmp_path / "fit.R", tmp_path / "plots.csv", summary["terms"]]
    answer = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = (
        pd.read_csv(io.StringIO(answer), header=None, dtype={1: str})
        .set_index([0, 1])[2]
        .sort_index(level=0, sort_remaining=False)
    )
    assert summary["design"] == design
    np.testing.assert_allclose(ours.plots["scaled_residual"], theirs["scaled"], atol=1e-3)
    np.testing.assert_allclose(
        summary[theirs["variance"].index].astype(float), theirs["variance"], rtol=1e-3, atol=2e-3
    )
    np.testing.assert_allclose(means["mean"], theirs["mean"][means.index], atol=1e-3)
    np.testing.assert_allclose(means["weight"], theirs["weight"][means.index], rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_incomplete_blocks_match_the_dense_likelihood(seed):
    plots = field(seed).sample(frac=0.93, random_state=seed)
    found = analyse_trials(plots, NO_SURFACE)
    summary, y = found.trials.iloc[0], plots["value"].to_numpy()
    assert (summary["design"], summary["terms"]) == ("incomplete blocks", "rep + block + row + col")
    factors = [f.to_numpy() for f in (plots["rep"], plots["rep"] * 99 + plots["block"], plots["row"], plots["col"])]
    x, ones = pd.get_dummies(plots["clone"]).to_numpy(float), np.ones((len(y), 1))

    _, w = dense_reml(y, x, factors)
    np.testing.assert_allclose(found.means["mean"], np.linalg.solve(x.T @ w @ x, x.T @ w @ y), atol=1e-3)
    np.testing.assert_allclose(found.means["weight"], np.diag(x.T @ w @ x), rtol=1e-3)

    variances, w = dense_reml(y, ones, [*factors, x.argmax(axis=1)])
    names = ["var_rep", "var_block", "var_row", "var_col", "var_clone", "var_residual"]
    np.testing.assert_allclose(summary[names].astype(float), variances, atol=2e-3)
    p = w - w @ ones @ ones.T @ w / w.sum()
    pev = variances[-2] * np.eye(x.shape[1]) - variances[-2] ** 2 * x.T @ p @ x
    differences = (pev.diagonal() + pev.diagonal()[:, None] - 2 * pev)[np.triu_indices(len(pev), 1)]
    assert summary["h2"] == pytest.approx(1 - differences.mean() / (2 * variances[-2]), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "design", "terms"),
    [
        (lambda p: p.drop(columns=["block", "row", "col"]), "complete blocks", "rep"),
        (lambda p: p.assign(block=p["rep"], row=p["row"] % 6), "complete blocks", "rep + row + col"),
        (lambda p: p.assign(block=p["rep"], row=p["row"] % 2), "complete blocks", "rep"),
        (lambda p: p.assign(row=p["row"].where(p.index > 0)), "incomplete blocks", "rep + block + row + col"),
        (lambda p: p.assign(row=p["row"].where(p.index % 2 > 0)), "incomplete blocks", "rep + block"),
        (lambda p: p[["clone", "value"]], "no blocks", ""),
        (lambda p: p[p["rep"] == 0], "unreplicated", ""),
        (
            lambda p: p.assign(clone=p["clone"].where(p["clone"] < "c04", p.index.astype(str))),
            "augmented",
            "rep + block",
        ),
    ],
)
def test_the_design_comes_from_the_plots(change, design, terms):
    assert analyse_trials(change(field())).trials.loc[0, ["design", "terms"]].tolist() == [design, terms]


def test_an_outlier_is_listed_and_counts_as_a_missing_plot():
    plots = field(clones=48)
    plots.loc[5, "value"] *= 10
    found, without = analyse_trials(plots), analyse_trials(plots.drop(index=5), KEEP_ALL)
    assert found.plots.index[found.plots["is_outlier"]].tolist() == [5]
    np.testing.assert_allclose(found.means[["mean", "weight"]], without.means[["mean", "weight"]], rtol=1e-3)


def test_trials_without_an_error_variance_borrow_or_get_no_weight():
    one = field(3, trial="c").query("rep == 0")
    copied = pd.concat([one, one.assign(rep=1)]).assign(trial="d")
    found = analyse_trials(
        pd.concat([field(1, trial="a"), field(2, reps=2, trial="b"), one, copied, one.assign(trial="e", value=1.0)])
    )
    error, messages = found.trials["var_error"], found.trials["message"]
    assert error[2] == pytest.approx((48 * error[0] + 24 * error[1]) / 72)
    np.testing.assert_allclose(found.means.query("trial in ['c', 'd']")["variance"], error[2])
    assert ("unreplicated" in messages[2], "copied" in messages[3], "same value" in messages[4]) == (True,) * 3
    assert found.means.query("trial == 'e'")["weight"].isna().all()
    assert "No other trial" in analyse_trials(one).trials.loc[0, "message"]


@given(st.integers(0, 999), st.floats(-6, 6), st.floats(-1e3, 1e3))
def test_units_and_the_order_of_lines_do_not_matter(seed, power, shift):
    plots, scale = field(seed, clones=12), 10**power
    found = analyse_trials(plots, KEEP_ALL).means
    moved = plots.sample(frac=1, random_state=seed).assign(value=lambda p: (p["value"] + shift) * scale)
    again = analyse_trials(moved, KEEP_ALL).means
    np.testing.assert_allclose(again["mean"] / scale - shift, found["mean"], atol=1e-3)
    np.testing.assert_allclose(again["variance"] / scale**2, found["variance"], rtol=1e-3)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3, st.sampled_from([0.0, 1, 1, 2, 90])), min_size=1, max_size=40))
def test_any_small_sheet_gives_finite_means_and_positive_weights(rows):
    means = analyse_trials(pd.DataFrame(rows, columns=["clone", "rep", "block", "value"])).means
    assert np.isfinite(means["mean"]).all()
    assert means["weight"].dropna().between(0, 1e9, inclusive="neither").all()


def test_links_count_and_correlate_the_shared_clones():
    island = field(3, trial="c").assign(clone=lambda p: "x" + p["clone"])
    means = analyse_trials(pd.concat([field(1, trial="a"), field(2, clones=12, trial="b"), island])).means
    wide = means.pivot(index="clone", columns="trial", values="mean")
    np.testing.assert_allclose(trial_links(means), [[0, 1, 12, r := wide["a"].corr(wide["b"])], [1, 0, 12, r]])
    assert connectivity(means).to_numpy().tolist() == [[12, 1], [12, 1], [0, 2]]


@pytest.mark.parametrize("at_once", [1, 3, 256])
def test_links_are_those_of_a_wide_table(monkeypatch, at_once):
    monkeypatch.setattr("breedhouse.trials.analysis.links.TRIALS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    wide = (
        pd.DataFrame(rng.normal(size=(30, 8)))
        .mask(rng.random((30, 8)) < 0.6)
        .rename_axis(index="clone", columns="number")
    )
    links = trial_links(wide.stack().dropna().reset_index(name="mean"))
    at, shared = (links["number"], links["other"]), wide.notna().T.astype(int) @ wide.notna()
    assert len(links) == np.count_nonzero(shared) - 8
    np.testing.assert_array_equal(links["n_shared"], shared.to_numpy()[at])
    np.testing.assert_allclose(links["correlation"], wide.corr(min_periods=5).to_numpy()[at])


@pytest.mark.parametrize("dense_cells", [0, 10**9], ids=["sparse", "dense"])
def test_stability_finds_the_interaction_the_responsive_clone_and_the_erratic_one(monkeypatch, dense_cells):
    monkeypatch.setattr("breedhouse.mixed.solvers.absorbed.MAX_DENSE_CELLS", dense_cells)
    monkeypatch.setattr("breedhouse.mixed.solvers.absorbed.MAX_FILLED", 1)
    rng, clone, trial = np.random.default_rng(0), np.repeat(np.arange(100), 20), np.tile(np.arange(20), 100)
    level = rng.normal(0, 8, 20)[trial] * np.where(clone == 0, 1.5, 1)
    noise = rng.normal(0, np.sqrt(2 + 1), 2000) * np.where(clone == 1, 4, 1)
    y = level + rng.normal(0, 2, 100)[clone] + noise
    variances, clones = interaction_and_stability(
        pd.DataFrame({"clone": clone, "number": trial, "mean": y, "variance": 1.0})
    )
    assert variances["var_interaction"] == pytest.approx(2.6, abs=0.4)
    assert clones["slope"][0] == pytest.approx(1.5, abs=0.15)
    assert (clones["instability"].idxmax(), round(clones["instability"].mean(), 1)) == (1, 1)
