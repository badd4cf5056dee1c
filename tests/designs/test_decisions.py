import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from breedhouse.selection.advancement.candidates import RuleError, chosen_trials
from breedhouse.selection.advancement.chances import against_checks, correlation_factor, rank_chances
from breedhouse.selection.advancement.criterion import criterion_values
from breedhouse.selection.advancement.decisions import decide
from breedhouse.selection.advancement.options import AdvancementOptions


def clones(values, checks=(), fails=()):
    frame = pd.DataFrame({"value": pd.Series(values, dtype=float), "remarks": ""})
    frame["lacks"] = np.where(frame["value"].isna(), "hcn", "")
    return frame.assign(is_check=frame.index.isin(checks), fails=np.where(frame.index.isin(fails), "too bitter", ""))


def test_probabilities_come_true_as_often_as_they_say():
    """Families in two trials with unknown means, solved by the textbook equations."""
    rng = np.random.default_rng(1)
    n = 40
    family = np.arange(n) // 8
    kinship = 0.5 * (family[:, None] == family) + 0.5 * np.eye(n)
    is_check = np.arange(n) < 2
    entry = np.concatenate([np.arange(20), [0, 1], np.arange(20, n)])
    design = np.hstack([np.eye(2)[(np.arange(len(entry)) >= 20).astype(int)], np.eye(n)[entry]])
    equations = design.T @ design
    equations[2:, 2:] += np.linalg.inv(kinship)
    inverse = np.linalg.inv(equations)
    said, came = [], []
    for truth in rng.multivariate_normal(np.zeros(n), kinship, 1500):
        values = (inverse @ design.T @ (truth[entry] + rng.normal(size=len(entry))))[2:]
        said.append(against_checks(values, inverse[2:, 2:], is_check)["p_beats_checks"].to_numpy()[2:])
        came.append(truth[2:] > truth[:2].mean())
    said, came = np.concatenate(said), np.concatenate(came)
    for level in (0.2, 0.5, 0.8, 0.95):
        near = np.abs(said - level) < 0.04
        assert came[near].mean() == pytest.approx(said[near].mean(), abs=0.025)


def test_the_chance_of_being_the_better_of_two_is_that_of_their_difference():
    covariance = np.array([[1, 0.8], [0.8, 1.5]])
    chances = rank_chances(np.array([0.5, 0]), covariance, 1)
    assert chances["p_top"].tolist() == pytest.approx(norm.cdf(np.array([0.5, -0.5]) / np.sqrt(0.9)), abs=0.02)
    assert rank_chances(np.array([0.5, 0]), covariance.diagonal(), 1)["p_top"][0] == pytest.approx(0.624, abs=0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_within_the_limits_advance_and_close_ones_are_retested(sign):
    values = {"bitter": 9, "best": 5, "second": 3, "close": 2.9, "far": -4, "new": np.nan, "check": 1}
    given = clones({name: sign * value for name, value in values.items()}, ["check"], ["bitter"])
    rows = decide(given, np.eye(6), n=2, sign=sign).set_index("clone")
    assert rows["decision"].tolist() == ["drop", "advance", "advance", "retest", "drop", "retest"]
    assert rows.loc["best", "over_checks"] == 4 * sign
    assert rows.loc["second", "p_beats_checks"] == pytest.approx(norm.cdf(2 / np.sqrt(2)))
    assert rows["p_top"].sum() == pytest.approx(2)
    assert rows.loc["bitter", "reason"].startswith("Culled: too bitter.")
    assert rows.loc["new", "reason"] == "It has no value for hcn yet."


def test_without_checks_or_errors_the_clones_are_still_ranked_and_ties_go_by_name():
    rows = decide(clones({"b": 1, "a": 1, "c": 0}), None, n=1).set_index("clone")
    assert rows["decision"].to_dict() == {"b": "drop", "a": "advance", "c": "drop"}
    assert rows[["over_checks", "p_beats_checks"]].isna().all(axis=None)


def test_an_index_culls_on_predicted_values_and_carries_cautions():
    terms = pd.DataFrame({"trait": ["yield", "hcn"], "coefficient": [2, 0], "at_least": np.nan, "at_most": [np.nan, 4]})
    merit = pd.DataFrame(
        [
            ("yield", "a", 1, 21, 1, "Validation fails."),
            ("yield", "b", 3, 23, 2, None),
            ("hcn", "b", 2, 6, 1, None),
            ("yield", "c", 0, 20, None, None),
        ],
        columns=["trait", "clone", "clone_value", "predicted", "variety_rank", "caution"],
    ).assign(has_dna=True, same_as=None)
    rows = criterion_values(terms.assign(model=["merit", "plot_mean"]), merit, pd.Index(["a", "b", "c", "d"]))
    np.testing.assert_array_equal(rows["value"], [2, 6, np.nan, np.nan])
    assert rows["fails"].tolist() == ["", "hcn is 6, above the limit of 4", "", ""]
    assert "limit was not applied" in rows.loc["a", "remarks"]
    assert "Caution for yield: Validation fails." in rows.loc["a", "remarks"]


def test_the_errors_of_correlated_traits_add_up_as_in_a_simulation():
    rng = np.random.default_rng(0)
    truth, noise = (rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 100_000) for r in (0.7, 0.3))
    noise *= [0.5, 2]
    reliability = pd.Series({"a": 0.8, "b": 0.2})
    errors = (truth - reliability.to_numpy() * (truth + noise)) * [2, -1]
    correlations = pd.DataFrame([{"trait_a": "a", "trait_b": "b", "genetic": 0.7, "residual": 0.3}])
    factor = correlation_factor(np.sqrt(1 - reliability) * [2, -1], reliability, correlations)
    assert factor == pytest.approx(errors.sum(axis=1).var() / errors.var(axis=0).sum(), rel=0.02)


def test_trials_are_chosen_by_pattern_or_else_by_the_latest_season():
    rows = [
        ("a", "2019/2020", "PYT [1]"),
        ("a", "2020A", "AYT"),
        ("a", "old", "pyt 2"),
        ("b", "9", "x"),
        ("b", "10", "y"),
    ]
    trials = pd.DataFrame(rows, columns=["institute", "season", "trial"])

    def chosen(**settings):
        return chosen_trials(trials, AdvancementOptions(trait="t", **settings))["trial"].tolist()

    assert chosen() == ["AYT", "y"]
    assert chosen(trials="PYT*") == ["PYT [1]", "pyt 2"]
    assert chosen(trials="PYT [1]") == chosen(trials="PYT*", seasons="2019*") == ["PYT [1]"]
    with pytest.raises(RuleError, match="No trial matches `UYT`"):
        chosen(trials=["AYT", "UYT"])


def test_a_clone_that_is_unranked_for_a_limit_neither_passes_nor_fails_on_the_traits_mean():
    """As in the index, which leaves it out."""
    terms = pd.DataFrame({"trait": ["yield", "hcn"], "coefficient": [1.0, 0.0], "model": "merit"})
    merit = pd.DataFrame({"trait": ["yield", "yield", "hcn", "hcn"], "clone": list("pqpq"), "has_dna": False})
    merit = merit.assign(clone_value=[1.0, 2, -1, 0], predicted=[21.0, 22, 3, 4], variety_rank=[2, 1, 1, np.nan])
    for limit in (3.5, 5):
        limits = terms.assign(at_least=np.nan, at_most=[np.nan, limit])
        values = criterion_values(limits, merit.assign(caution=None, same_as=None), pd.Index(list("pq")))
        rows = decide(values.assign(is_check=False), np.eye(2), n=2)
        assert rows["decision"].tolist() == ["advance", "retest"]
        assert rows["reason"][1].startswith("It has no value for hcn yet.")
