import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from breedhouse.selection.profiles.dossier import against_best_check, asked_of_a_variety
from breedhouse.selection.profiles.options import ProfileOptions, Target
from breedhouse.selection.profiles.scores import best_check, line_scores, overall_verdicts

VALUES = pd.DataFrame(
    {"predicted": [30, 25, 40, 33, 24, 45], "clone_pev": [2, 1, 9, 4, 3, 1], "n_plots": [9, 9, 0, 4, 4, 0]},
    ["high check", "low check", "unmeasured check", "good", "poor", "seedling"],
)


@pytest.mark.parametrize(
    ("text", "check"), [(">= 105 %", "high check"), ("≤ 110%", "low check"), (">= 31.5", "high check")]
)
def test_the_chance_of_meeting_a_line_is_that_of_draws_of_the_true_values(text, check):
    target = Target.read(text)
    assert best_check(VALUES, list(VALUES.index[:3]), target) == check
    scores = line_scores(VALUES, target, check, pd.Series({"good": 1.2}))
    for clone, shared in (("good", 1.2), ("poor", 0)):
        pair = VALUES.loc[[clone, check]]
        covariance = np.diag(pair["clone_pev"]) + shared * (1 - np.eye(2))
        own, other = np.random.default_rng(0).multivariate_normal(pair["predicted"], covariance, 100_000).T
        bound = other * target.number / 100 if target.is_percent else target.number
        assert scores.at[clone, "p_meets"] == pytest.approx((target.sign * (own - bound) > 0).mean(), abs=0.005)
    assert scores.at["good", "percent_of_check"] == pytest.approx(3300 / VALUES.at[check, "predicted"])
    assert scores.at["seedling", "verdict"] == "unknown"


def test_verdicts_follow_the_chances_and_only_essential_lines_decide():
    scores = line_scores(VALUES, Target.read(">= 30"), None, pd.Series(dtype=float))
    assert scores["verdict"].tolist() == ["unsure", "fails", "unknown", "meets", "fails", "unknown"]
    assert set(line_scores(VALUES, Target.read(">= 90 %"), None, pd.Series(dtype=float))["verdict"]) == {"unknown"}
    lines = pd.DataFrame({"clone": list("aaabbb"), "is_essential": [True, True, False] * 2})
    lines["verdict"] = ["meets", "meets", "fails", "meets", "unknown", "meets"]
    assert overall_verdicts(lines).to_dict() == {"a": "meets", "b": "unknown"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"essential": {"dm": "35"}}, "no target"),
        ({"essential": {"dm": ">= 3,5"}}, "no target"),
        ({"essential": {"dm": ">= 105 %"}}, "name `checks`"),
        ({"essential": {"dm": ">= 1"}, "desirable": {"dm": ">= 2"}}, "both"),
        ({}, "at least one"),
    ],
)
def test_a_profile_that_could_be_misread_is_refused(settings, said):
    with pytest.raises(ValidationError, match=said):
        ProfileOptions(**settings)


def test_a_dossier_compares_with_one_best_check_over_the_trials_that_both_stood_in():
    yields = {
        "new": [30, 20, 10, 50],
        "steady": [25, 22, 10, None],
        "erratic": [32, 5, 5, 5],
        "rare": [99] + [None] * 3,
    }
    means = pd.DataFrame(yields).rename_axis("trial").reset_index().melt("trial", var_name="clone", value_name="mean")
    means = means.dropna().assign(institute="a", season=lambda own: own["trial"] // 2, location="x")
    checks = means[means["clone"] != "new"]

    def dossier(sign, has_zero=True):
        traits = pd.DataFrame({"sign": [-sign, sign], "has_zero": [True, has_zero]}, ["other", "y"])
        both = pd.concat([means.assign(trait="y"), means[1:].assign(trait="other", mean=1.0)])
        return against_best_check(both, checks, traits).set_index(["trait", "clone"]).loc[("y", "new")]

    shown = ["n_trials", "n_seasons", "best_check", "n_compared", "n_won"]
    assert dossier(1)[shown].tolist() == [4, 2, "steady", 3, 1]
    assert dossier(1)["percent_of_check"] == pytest.approx(100 * 60 / 57)
    assert dossier(1)["difference_se"] == pytest.approx(np.std([5, -2, 0], ddof=1) / np.sqrt(3))
    assert dossier(-1)[shown].tolist() == [4, 2, "erratic", 4, 1]
    assert pd.isna(dossier(0)["best_check"])
    assert pd.isna(dossier(1, has_zero=False)["percent_of_check"])


@given(st.lists(st.sampled_from([None, 0, 1, 2, 5]), min_size=20, max_size=20), st.sampled_from([1, -1]))
def test_the_best_check_is_that_of_a_comparison_with_each_in_turn(cells, sign):
    wide = pd.DataFrame(np.array(cells, float).reshape(4, 5), columns=["a", "b", "c", "d", "e"]).fillna({"e": 1})
    means = wide.rename_axis("trial").reset_index().melt("trial", var_name="clone", value_name="mean").dropna()
    means = means.assign(institute="a", season="2020", location="x", trait="y")
    traits = pd.DataFrame({"sign": [sign], "has_zero": True}, ["y"])
    for row in against_best_check(means, means[means["clone"] < "d"], traits).itertuples():
        margins = wide[["a", "b", "c"]].drop(columns=row.clone, errors="ignore").rsub(wide[row.clone], axis=0)
        margins = margins.loc[:, margins.count() >= max(margins.count().max() / 2, 1)]
        if margins.empty:
            assert pd.isna(row.best_check)
        else:
            best = (sign * margins.mean()).round(9).idxmin()
            assert (row.best_check, row.n_won) == (best, (sign * margins[best] > 0).sum())


def test_cassava_is_asked_for_cyanide_even_if_the_site_never_measured_it():
    traits = pd.DataFrame({"trait": ["fyld", "taste"], "role": "goal", "quantity": ["yield", None], "position": [1, 2]})
    assert asked_of_a_variety(traits, []) == {"yield": ["fyld"], "taste": ["taste"]}
    assert asked_of_a_variety(traits, ["CO_334:0000013"])["cyanide"] == []
