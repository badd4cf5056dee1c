"""Outlier rules, covariates and verdicts."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.simulate.fields import error_of_means, simulate_field
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import analyse_trials
from breedhouse.trials.analysis.trait_rules import is_score_or_skewed_count, with_trait_rules

RNG = np.random.default_rng(0)


def field(seed=0, sd_trend=0):
    plots = simulate_field(seed, n_rows=12, n_cols=10, n_reps=3, sd_trend=sd_trend)
    return plots.assign(institute="a", season="2020", trial="t", trait="y", plot_id=plots.index)


def analysed(observations, **settings):
    options = TrialAnalysisOptions(**settings)
    return analyse_trials(with_trait_rules(observations, options).query("trait == 'y'"), options)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (RNG.choice([1, 1, 1, 1.5, 2, 4.25, 5], 300), True),
        (np.append(RNG.integers(1, 10, 300), 55), True),
        (RNG.negative_binomial(1, 0.1, 300), True),
        (np.maximum(RNG.normal(0, 30, 300), 0), True),
        (RNG.normal(5, 1, 300), False),
        (np.append(RNG.normal(200, 30, 300).round(), 20_000), False),
        (RNG.gamma(3, 8, 300), False),
    ],
    ids=["mosaic", "a score with a slip", "whiteflies", "incidence", "tonnes", "centimetres with a slip", "yield"],
)
def test_scores_and_skewed_counts_are_told_from_measurements(values, expected):
    assert is_score_or_skewed_count(values.astype(float)) == expected


def test_a_diseased_plot_counts_unless_the_settings_say_otherwise():
    plots = field().assign(value=np.random.default_rng(0).choice([1, 1, 1, 1.25], 120))
    plots.loc[plots["clone"] == "C00000", "value"] = [1, 1, 4.25]
    assert analysed(plots).means["mean"][0] == pytest.approx(6.25 / 3, abs=0.05)
    assert analysed(plots, drop_outliers={"y": True}).means["mean"][0] == pytest.approx(1, abs=0.05)


def test_a_flagged_value_can_be_kept():
    plots = field()
    plots.loc[[3, 50], "value"] += 15
    assert np.flatnonzero(analysed(plots).plots["is_outlier"]).tolist() == [3, 50]
    kept = analysed(plots, keep={"y": {"t": [plots["clone"][3]], "another": [plots["clone"][50]]}})
    assert np.flatnonzero(kept.plots["is_outlier"]).tolist() == [50]


@pytest.mark.parametrize("sd_trend", [0, 2])
def test_a_covariate_is_taken_from_the_same_plot_and_keeps_the_trials_level(sd_trend):
    plots = field(1, sd_trend)
    plants = plots.assign(trait="plants", value=np.random.default_rng(0).integers(4, 11, 120).astype(float))
    plots["value"] += 1.5 * plants["value"]
    both = pd.concat([plots, plants.sample(frac=0.99, random_state=0)])
    found, plain = analysed(both, covariates={"y": "plants"}), analysed(both)
    assert found.trials["is_spatial"][0] or not sd_trend
    assert found.trials["covariate_slope"][0] == pytest.approx(1.5, abs=0.15)
    assert error_of_means(plots, found.means) < 0.3 * error_of_means(plots, plain.means)
    assert found.means["mean"].mean() == pytest.approx(plots["value"].mean(), abs=0.2)


@pytest.mark.parametrize("sd_trend", [0, 2])
def test_a_covariate_that_only_repeats_the_clones_is_left_out(sd_trend):
    plots = field(1, sd_trend)
    found = analyse_trials(plots.assign(covariate=plots["truth"].round()))
    assert np.isnan(found.trials["covariate_slope"][0])
    assert found.trials["h2"][0] == analyse_trials(plots).trials["h2"][0]


@pytest.mark.parametrize(
    ("change", "verdict", "words"),
    [
        (lambda p: p, "sound", ""),
        (lambda p: p.assign(value=p["value"] - p.groupby("clone")["value"].transform("mean")), "no signal", "h² 0.00"),
        (lambda p: p.assign(value=p["value"] - 0.48 * p.groupby("clone")["value"].transform("mean")), "weak", "error"),
        (lambda p: p.assign(value=p["truth"]), "suspect", "copied"),
        (lambda p: p.assign(value=p["truth"] + p["value"] / 1000 + 0.01 * np.sin(p.index**2)), "suspect", "almost"),
        (lambda p: p[p["rep"] == 1], "not judged", "unreplicated"),
    ],
)
def test_every_analysis_gets_a_verdict(change, verdict, words):
    trial = analyse_trials(change(field().drop(columns=["row", "col"]))).trials.fillna({"message": ""}).iloc[0]
    assert trial["verdict"] == verdict
    assert words in trial["message"]
