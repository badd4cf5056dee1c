import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from breedhouse.models.merit.errors import JointErrors
from breedhouse.selection.advancement.candidates import RuleError, chosen_trials, entries_of, stages_to_decide
from breedhouse.selection.advancement.chances import against_checks, check_shares, correlation_factor, rank_chances
from breedhouse.selection.advancement.criterion import criterion_values, with_genes
from breedhouse.selection.advancement.decisions import decide
from breedhouse.selection.advancement.options import AdvancementOptions

NO_TRIALS = pd.DataFrame(columns=["clone", "trait", "trial", "verdict"])


def clones(values, checks=(), fails=()):
    frame = pd.DataFrame({"value": pd.Series(values, dtype=float), "caution": None, "unproven": "", "has_dna": True})
    frame["genotype"] = frame.index
    frame["lacks"] = np.where(frame["value"].isna(), "hcn", "")
    return frame.assign(is_check=frame.index.isin(checks), fails=np.where(frame.index.isin(fails), "too bitter", ""))


def errors(covariance, is_check=()):
    """From the whole matrix. `is_check` has the checks' places."""
    shares = check_shares(np.isin(np.arange(len(covariance)), is_check))
    draws = np.linalg.cholesky(covariance) @ np.random.default_rng(0).standard_normal((len(covariance), 2000))
    return JointErrors(covariance.diagonal(), covariance @ shares, draws)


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
    said, came, joint = [], [], errors(inverse[2:, 2:], [0, 1])
    for truth in rng.multivariate_normal(np.zeros(n), kinship, 1500):
        values = (inverse @ design.T @ (truth[entry] + rng.normal(size=len(entry))))[2:]
        said.append(against_checks(values, joint, is_check)["p_beats_checks"].to_numpy()[2:])
        came.append(truth[2:] > truth[:2].mean())
    said, came = np.concatenate(said), np.concatenate(came)
    for level in (0.2, 0.5, 0.8, 0.95):
        near = np.abs(said - level) < 0.04
        assert came[near].mean() == pytest.approx(said[near].mean(), abs=0.025)


@given(st.lists(st.sampled_from([0, 1e-12, 0.3, 4e9]), min_size=1, max_size=5), st.floats(0.01, 100))
def test_stored_errors_come_back_to_a_small_part_of_their_sd_in_any_unit(variances, scale):
    variances = np.array(variances, float)
    sds = np.sqrt(variances)[:, None]
    draws = np.asfortranarray(sds * np.random.default_rng(0).standard_normal((len(sds), 500)), np.float32)
    packed = JointErrors(variances, variances / 2, draws).packed()
    found = JointErrors.unpacked(variances, variances / 2, packed).times(scale)
    assert packed.shape == (len(sds), 1000)
    assert (np.abs(found.draws - scale * draws) <= scale * sds / 8000).all()
    np.testing.assert_allclose([found.variances, 2 * found.with_checks], [scale**2 * variances] * 2)


def test_the_chance_of_being_the_better_of_two_is_that_of_their_difference():
    covariance = np.array([[1, 0.8], [0.8, 1.5]])
    chances = rank_chances(np.array([0.5, 0]), errors(covariance).draws, 1)
    assert chances["p_top"].tolist() == pytest.approx(norm.cdf(np.array([0.5, -0.5]) / np.sqrt(0.9)), abs=0.02)
    sure = rank_chances(np.array([0.0, 90, 30]), errors(np.eye(3)).draws, 1)
    assert sure.to_numpy().tolist() == [[0, 3, 3], [1, 1, 1], [0, 2, 2]]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_within_the_limits_advance_and_close_ones_are_retested(sign):
    values = {"bitter": 9, "best": 5, "second": 3, "close": 2.9, "far": -4, "new": np.nan, "check": 1}
    entries = clones({name: sign * value for name, value in values.items()}, ["check"], ["bitter"])
    rows = decide(entries, errors(np.eye(6), [5]), n=2, sign=sign).set_index("clone")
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
    terms = pd.DataFrame(
        {"trait": ["yield", "hcn"], "coefficient": [2, 0], "weight": [1, 0], "at_least": np.nan, "at_most": [np.nan, 4]}
    )
    merit = pd.DataFrame(
        [
            ("yield", "a", 1, 21, 1, "Validation fails."),
            ("yield", "b", 3, 23, 2, None),
            ("hcn", "b", 2, 6, 1, None),
            ("yield", "c", 0, 20, None, None),
        ],
        columns=["trait", "clone", "clone_value", "predicted", "variety_rank", "caution"],
    ).assign(has_dna=True, same_as=None)
    rows = criterion_values(
        terms.assign(model=["merit", "plot_mean"]), merit, pd.Index(["a", "b", "c", "d"]), NO_TRIALS
    )
    np.testing.assert_array_equal(rows["value"], [2, 6, np.nan, np.nan])
    assert rows["fails"].tolist() == ["", "hcn is 6, above the limit of 4", "", ""]
    assert "limit was not applied" in rows.loc["a", "caution"]
    assert "yield: Validation fails." in rows.loc["a", "caution"]


def test_the_errors_of_correlated_traits_add_up_as_in_a_simulation():
    rng = np.random.default_rng(0)
    truth, noise = (rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 100_000) for r in (0.7, 0.3))
    noise *= [0.5, 2]
    reliability = pd.Series({"a": 0.8, "b": 0.2})
    errors = (truth - reliability.to_numpy() * (truth + noise)) * [2, -1]
    correlations = pd.DataFrame([{"trait_a": "a", "trait_b": "b", "genetic": 0.7, "residual": 0.3}])
    factor = correlation_factor(np.sqrt(1 - reliability) * [2, -1], reliability, correlations)
    assert factor == pytest.approx(errors.sum(axis=1).var() / errors.var(axis=0).sum(), rel=0.02)


def test_trials_are_chosen_by_pattern_or_else_by_the_latest_harvested_season():
    rows = [
        ("a", "2019/2020", "PYT [1]"),
        ("a", "2020A", "AYT"),
        ("a", "old", "pyt 2"),
        ("b", "9", "x"),
        ("b", "10", "y"),
    ]
    trials = pd.DataFrame(rows, columns=["institute", "season", "trial"])

    harvests = trials.copy()
    trials.loc[len(trials)] = ("a", "2021", "planted")

    def chosen(**settings):
        return chosen_trials(trials, AdvancementOptions(trait="t", **settings), harvests)["trial"].tolist()

    assert chosen() == ["AYT", "y"]
    assert chosen(trials="PYT*") == ["PYT [1]", "pyt 2"]
    assert chosen(trials="PYT [1]") == chosen(trials="PYT*", seasons="2019*") == ["PYT [1]"]
    with pytest.raises(RuleError, match="No trial matches `UYT`"):
        chosen(trials=["AYT", "UYT"])


def test_a_clone_that_is_unranked_for_a_limit_neither_passes_nor_fails_on_the_traits_mean():
    """As in the index, which leaves it out."""
    terms = pd.DataFrame({"trait": ["yield", "hcn"], "coefficient": [1.0, 0.0], "weight": [1, 0], "model": "merit"})
    merit = pd.DataFrame({"trait": ["yield", "yield", "hcn", "hcn"], "clone": list("pqpq"), "has_dna": False})
    merit = merit.assign(clone_value=[1.0, 2, -1, 0], predicted=[21.0, 22, 3, 4], variety_rank=[2, 1, 1, np.nan])
    for limit in (3.5, 5):
        limits = terms.assign(at_least=np.nan, at_most=[np.nan, limit])
        values = criterion_values(limits, merit.assign(caution=None, same_as=None), pd.Index(list("pq")), NO_TRIALS)
        rows = decide(values.assign(is_check=False, genotype=values.index), errors(np.eye(2)), n=2)
        assert rows["decision"].tolist() == ["advance", "retest"]
        assert rows["reason"][1].startswith("It has no value for hcn yet.")


def test_a_clone_with_only_failed_trials_is_retested_however_good_or_bad_it_looks():
    terms = pd.DataFrame({"trait": ["yield", "dm"], "coefficient": 1.0, "weight": [2, 1], "model": "merit"})
    values = {"lucky": 9, "unlucky": -9, "retried": 2, "dry": 8, "sound": 1, "unweighed": 7}
    merit = pd.DataFrame({"clone": values.keys(), "clone_value": values.values()}).merge(terms[["trait"]], how="cross")
    merit = merit.assign(predicted=merit["clone_value"], variety_rank=1, caution=None, has_dna=False)
    verdicts = [
        *(
            (clone, trait, "flooded", "no signal")
            for clone in ("lucky", "unlucky", "retried")
            for trait in terms["trait"]
        ),
        *(("retried", "yield", "last year", "weak"), ("sound", "yield", "B", "not judged")),
        *(("dry", "yield", "C", "suspect"), ("dry", "dm", "C", "sound"), ("unweighed", "dm", "D", "no signal")),
    ]
    limits = terms.assign(at_least=[0, np.nan], at_most=np.nan)
    rows = criterion_values(limits, merit, pd.Index(values), pd.DataFrame(verdicts, columns=NO_TRIALS.columns))
    rows = decide(rows.assign(is_check=False, genotype=rows.index), None, n=1).set_index("clone")
    assert rows["decision"].to_dict() == dict.fromkeys(values, "retest") | {"retried": "advance", "sound": "drop"}
    assert "on yield is from trials that failed, such as flooded (no signal)" in rows.loc["lucky", "reason"]
    assert rows["caution"].dropna().to_dict() == {"unweighed": "yield: It has no plots of this trait."}


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 5), st.booleans()), min_size=2, max_size=12),
    st.integers(1, 5),
)
def test_one_genotype_takes_one_place_and_a_checks_duplicate_takes_none(entries, n):
    entries = pd.DataFrame(entries, [f"c{at}" for at in range(len(entries))], ["value", "genotype", "fails"])
    given_clones = clones(entries["value"], ["c0"], entries.index[entries["fails"]]).assign(
        genotype=entries["genotype"]
    )
    rows = decide(given_clones, errors(np.eye(len(entries)), [0]), n=n).join(entries["genotype"], on="clone")
    assert rows.loc[rows["decision"] != "drop", "genotype"].is_unique
    rivals = entries[~entries["fails"] & (entries["genotype"] != entries.at["c0", "genotype"])]
    best = rivals.groupby("genotype")["value"].max().nlargest(n)
    assert sorted(rows.loc[rows["decision"] == "advance", "value"]) == sorted(best)


def test_too_few_copies_of_a_gene_cull_and_a_missing_call_is_retested():
    calls = pd.DataFrame({"gene": "cmd2", "clone": ["none", "one"], "copies": [0, 1]})
    rows = decide(with_genes(clones({"none": 3, "untyped": 2, "one": 1}), {"cmd2": 1}, calls), None, n=3)
    assert rows["decision"].tolist() == ["drop", "retest", "advance"]
    assert rows["reason"][0].startswith("Culled: it has no copy of cmd2.")


def test_a_stage_of_the_season_before_waits_for_a_decision_unless_its_clones_have_gone_on():
    grown = {
        ("2020", "UYT"): "ab",
        ("2020", "AYT"): "c",
        ("2019", "UYT"): "az",
        ("2019", "PYT"): "cde",
        ("2019", "CET"): "fgh",
        ("2018", "seedling nursery"): "xy",
    }
    rows = [("a", season, stage, stage, clone) for (season, stage), names in grown.items() for clone in names]
    entries = pd.DataFrame(rows, columns=["institute", "season", "trial", "stage", "clone"])
    stages = stages_to_decide(entries.drop(columns="clone"), entries.drop(columns="stage"))
    seasons = [(stage, trials["season"].item()) for stage, trials in stages.items()]
    assert seasons == [("UYT", "2020"), ("AYT", "2020"), ("CET", "2019")]


def test_a_clone_is_a_check_of_a_rule_if_it_is_one_in_most_of_its_trials():
    plots = pd.DataFrame({"trial": list("ABC")}).merge(pd.DataFrame({"clone": ["usual", "once"]}), how="cross")
    plots = plots.assign(institute="a", season="1", plot_id=range(6), stage="UYT")
    entries = entries_of(plots.drop(columns="stage"), plots.iloc[:3], plots)
    assert entries[["is_check", "stage", "n_plots"]].to_numpy().tolist() == [[False, "UYT", 3], [True, "UYT", 3]]
