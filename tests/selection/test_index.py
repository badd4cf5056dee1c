import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from breedhouse.errors import NotEnoughDataError
from breedhouse.selection.index import (
    SelectionError,
    desired_weights,
    growing_clones,
    index_reliability,
    index_terms,
    merit_fits,
    not_on_offer,
    responses,
    selection_index,
    trait_sources,
    without_traits,
)
from breedhouse.selection.options import IndexOptions
from breedhouse_assets.decisions.values import SCORES
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_resources.site import Site
from tests.sites import page_of, query, refreshed, run_steps, simulated_site, value, write

pytestmark = pytest.mark.slow

SETTINGS = """
[model]
kinds = ["gblup", "two_stage"]
[validation]
schemes = []
[selection]
model = "two_stage"
[indices.main]
weights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }
[indices.listed]
weights = { root_yield = 1 }
in_field = "field.csv"
[indices.typo]
weights = { root_yeild = 1 }
[indices.lost]
weights = { root_yield = 1 }
in_field = "fields.csv"
[indices.strict]
weights = { hcn = 1 }
at_least = { dry_matter = 99 }
"""
MODELS = pd.DataFrame(
    [
        ("a", "gblup", 9.0, True),
        ("a", "two_stage", 4.0, True),
        ("b", "gblup", 1.0, True),
        ("b", "two_stage", 0.0, True),
    ],
    columns=["trait", "model", "var_genetic", "converged"],
).assign(training="x")


@pytest.fixture(scope="module")
def selected(tmp_path_factory, programme):
    site = simulated_site(tmp_path_factory.mktemp("selected"), programme, TRAITS + SETTINGS)
    for path in site.root.glob("landing/coast/trials/*/plots.csv"):
        pd.read_csv(path).drop(columns="hcn").to_csv(path, index=False)
    write(site, "landing/coast/germplasm/field.csv", "clone\nsim-coa-0001\nSIM-COA-0002\nSIM-HIG-0003\nSIM-C0A-4\n")
    write(site, "landing/coast/germplasm/passport.csv", "clone,cohort\nSIM-COA-0001,C1 2019\n")
    return refreshed(site, "crosses", "genetic_trend", "trial_analysis")


def notes(site, name):
    return " ".join(
        query(site, "select message from notes where starts_with(subject, ?)", f"[indices.{name}]")["message"]
    )


def correlated(genetic, residual):
    return pd.DataFrame([{"trait_a": "a", "trait_b": "b", "genetic": genetic, "residual": residual}])


def ranked(index, scores, in_field=None):
    terms = index_terms(index, trait_sources(MODELS, "two_stage"), "x")
    clones = pd.Index(scores["clone"].unique())
    unavailable = not_on_offer(index, clones, members=set(clones) - {"t"}, in_field=in_field)
    return selection_index(
        index, terms, scores.assign(parent_rank=1).reindex(columns=SCORES), correlated(0, 0), unavailable
    )


def test_the_index_is_in_genetic_sds_and_a_clone_that_is_left_out_says_why():
    index = IndexOptions(
        weights={"a": 2, "b": -1}, at_most={"b": 4}, at_least={"a": 10}, min_reliability=0.3, institutes="x"
    )
    assert trait_sources(MODELS, "two_stage")[["model", "sd_genetic"]].to_numpy().tolist() == [
        ["two_stage", 2],
        ["gblup", 1],
    ]
    a = {
        "clone": list("pqrstu"),
        "breeding_value": [1, 3, -1, 5, 5, 5],
        "breeding_reliability": [0.5, 0.5, 0.1, 0.5, 0.5, 0.5],
    }
    b = {"clone": list("pqrst"), "breeding_value": [0, 1, 2, 0, 0], "breeding_reliability": 1.0}
    scores = pd.concat([pd.DataFrame(a).assign(trait="a"), pd.DataFrame(b).assign(trait="b")], ignore_index=True)
    scores["predicted"] = scores["breeding_value"] + scores["trait"].map({"a": 10, "b": 3})
    found = ranked(index, scores, in_field=list("pqrtu"))
    np.testing.assert_allclose(found["value"], [1, 2, -3, 5, 5, np.nan])
    assert found["rank"].fillna(0).tolist() == [2, 1, 0, 0, 0, 0]
    reasons = ["b above 4; a below 10; reliability below 0.3", "not in the field", "not of x", "no GEBV for b"]
    assert found["left_out"][2:].tolist() == reasons


def test_a_clone_without_a_value_for_a_modelled_limit_is_left_out():
    a = {"trait": "a", "clone": list("pq"), "breeding_value": [1, 2]}
    scores = pd.concat([pd.DataFrame(a), pd.DataFrame({"trait": "b", "clone": ["p"], "predicted": [3]})])
    found = ranked(IndexOptions(weights={"a": 1}, at_most={"b": 4}), scores)
    assert found["left_out"].fillna("").tolist() == ["", "no GEBV for b"]


def test_failed_validation_counts_against_min_reliability_and_a_missing_score_does_not_cull():
    a = {"clone": list("pqr"), "breeding_value": [3, 2, 1], "fails_validation": [True, False, False]}
    a |= {"trait": "a", "breeding_reliability": 0.6, "caution": ["No better than chance.", None, None]}
    mosaic = {"trait": "mosaic", "clone": list("pq"), "predicted": [1, 4]}
    scores = pd.concat([pd.DataFrame(a), pd.DataFrame(mosaic)])
    found = ranked(IndexOptions(weights={"a": 1}, at_most={"mosaic": 2}, min_reliability=0.2), scores)
    assert found["left_out"].fillna("").tolist() == [
        "reliability below 0.2 without the traits that fail validation",
        "mosaic above 2",
        "",
    ]
    assert found["trusted_reliability"].tolist() == pytest.approx([0, 0.6, 0.6])
    assert found["caution"].fillna("").tolist() == [
        "a: No better than chance.",
        "",
        "mosaic: No value, so its limit was not applied.",
    ]


@pytest.mark.parametrize(("genetic", "residual"), [(0.7, 0.0), (-0.3, 0.2), (-0.6, 0.4), (0.0, 0.0)])
def test_the_reliability_is_that_of_simulated_clones_with_correlated_traits(genetic, residual):
    rng = np.random.default_rng(0)
    weights, h2 = pd.Series({"a": 2.0, "b": 1.0}), np.array([0.3, 0.7])
    truth, errors = (rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 200_000) for r in (genetic, residual))
    blups = h2 * (truth + errors * np.sqrt(1 / h2 - 1))
    realised = 1 - np.var((truth - blups) @ weights) / np.var(truth @ weights)
    stated = index_reliability(weights, pd.DataFrame([h2]), correlated(genetic, residual))
    assert stated == pytest.approx([max(realised, 0)], abs=0.006)


def test_desired_gains_are_what_selection_then_gives_and_other_traits_follow():
    covariance = [[9, -1.2, 1.5], [-1.2, 0.5, 0], [1.5, 0, 1]]
    values = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal([0, 0, 0], covariance, 100_000), columns=[*"abc"]
    )
    sds = pd.Series({"a": 4.0, "b": 1.0, "c": 2.0})
    weights = desired_weights(pd.Series({"a": 3, "b": 0}), values, sds)
    index = values[["a", "b"]] @ (weights / sds[["a", "b"]])
    found = responses(pd.DataFrame({"value": index, "rank": index.rank(ascending=False)}), values, sds)["response"]
    spread = np.sqrt(9 - 1.2**2 / 0.5)
    assert found.tolist() == pytest.approx([1.755 * spread, 0, 1.755 * 1.5 / spread], abs=0.04)
    with pytest.raises(NotEnoughDataError, match="do not vary independently"):
        desired_weights(pd.Series({"a": 1, "b": 1}), values.assign(b=values["a"]), sds)


def test_a_list_with_a_yes_or_no_column_is_read_as_it_is_meant():
    rows = [("a", "p", "listed", "yes"), ("b", "q", "in_field", "YES"), ("b", "r", "in_field", "no")]
    records = pd.DataFrame([*rows, ("b", "s", "notes", "dead")], columns=["file", "clone", "attribute", "value"])
    assert growing_clones(records) == {"p", "q"}
    with pytest.raises(SelectionError, match="In b, `in_field` is 'maybe' for r"):
        growing_clones(records.replace("no", "maybe"))


def test_the_setting_picks_the_model_and_a_trait_without_one_is_a_skip():
    assert trait_sources(MODELS, "gblup")["sd_genetic"].tolist() == [3, 1]
    with pytest.raises(NotEnoughDataError, match="ranks clones for a"):
        index_terms(IndexOptions(weights={"a": 1}), trait_sources(MODELS.assign(converged=False), "merit"), "x")


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"weights": {"a": 1}, "desired_gains": {"a": 1}},
        {"weights": {"a": 0}},
        {"weights": {"a": 1}, "at_least": {"a": 2}, "at_most": {"a": 1}},
    ],
)
def test_an_index_that_can_rank_nothing_is_refused(given):
    with pytest.raises(ValidationError):
        IndexOptions(**given)


def test_the_warehouse_index_follows_from_gebv_and_models(selected):
    by_hand = """
        select clone,
            sum(gebv / sqrt(var_genetic) * case trait when 'root_yield' then 2 when 'hcn' then -1.5 else 1 end) v
        from gebv join models using (trait, model, training)
        where model = 'two_stage' and training = if(trait = 'hcn', 'highland', 'joint') group by clone order by v desc
    """
    ours = query(
        selected,
        "select clone, value from selection_index where index_name = 'main' and training = 'joint' order by rank",
    )
    pd.testing.assert_frame_equal(ours, query(selected, by_hand).rename(columns={"v": "value"}))


def test_each_training_set_plans_twenty_crosses_among_all_institutes_clones(selected):
    plans = "select training, count(*), sum(is_planned::int), bool_or(is_planned and coancestry >= 0.2) from crosses"
    found = query(selected, f"{plans} where index_name = 'main' group by 1 order by 1").to_numpy().tolist()
    assert found == [["highland", 120 * 119 // 2, 20, False], ["joint", 120 * 119 // 2, 20, False]]
    sheet = query(selected, "from crossing_sheet where index_name = 'main' and training = 'joint' order by number")
    assert (sheet["female_rank"] < sheet["male_rank"]).all()
    assert sheet["mean"].mean() == pytest.approx(
        value(selected, "select mean from mating_plans where training = 'joint'")
    )


def test_bad_indices_say_what_is_wrong_and_stop_nothing_else(selected):
    assert "Did you mean `root_yield`?" in notes(selected, "typo")
    assert "Did you mean `field.csv`?" in notes(selected, "lost")
    assert "leaves out every clone" in notes(selected, "strict")
    assert "favours high hcn" in notes(selected, "strict")
    assert "ranks clones for hcn" in notes(selected, "main")


def test_the_page_has_the_crosses_and_the_warnings(selected):
    page = page_of(selected, "selection")
    assert "crossing_sheet_main_joint.xlsx" in page
    assert "Did you mean `root_yield`?" in page


def test_only_the_listed_clones_are_ranked_and_too_few_give_no_plan(selected):
    ranked = query(selected, "select distinct clone from selection_index where index_name = 'listed' and rank > 0")
    assert set(ranked["clone"]) == {"SIM-COA-0001", "SIM-COA-0002", "SIM-HIG-0003"}
    assert "SIM-C0A-4" in notes(selected, "listed")
    assert "No plan has 20 crosses: the 3 candidates allow" in notes(selected, "listed")
    assert value(selected, "select count(*) from crossing_sheet where index_name = 'listed'") == 0


def test_the_trend_goes_by_the_passports_cohort_or_the_first_season(selected, programme):
    cohort = programme.plots.groupby("clone")["season"].min()
    cohort["SIM-COA-0001"] = "C1 2019"
    where = "where trait = 'root_yield' and model = 'gblup' and training = 'coast' and institute = 'coast'"
    gebv = query(selected, f"select clone, gebv from gebv {where}").set_index("clone")["gebv"]
    gebv = gebv.drop(query(selected, "from check_clones where institute = 'coast'")["clone"])
    trend = query(selected, f"select cohort, mean_gebv from genetic_trend {where}")
    assert dict(trend.to_numpy()) == pytest.approx(
        gebv.groupby(cohort.reindex(gebv.index).fillna("untested")).mean().to_dict()
    )
    assert query(selected, f"from genetic_gain {where}").empty  # Two seasons and one old clone bear no slope.


def test_an_unreplicated_and_disconnected_trial_is_named_without_any_genotypes(tmp_path, programme):
    write(
        tmp_path,
        "landing/a/trials/2021/main.csv",
        programme.plots.query("institute == 'coast'").drop(columns="institute").to_csv(index=False),
    )
    write(tmp_path, "landing/a/trials/2022/island.csv", "clone,hcn\nx,1\ny,2\nz,3\n")
    run_steps(site := Site.at(tmp_path), "trial_analysis", "crosses")
    found = query(
        site,
        "select check_name, subject, message like '%island%' from notes where check_name like 'trials%' order by 1",
    )
    assert found.to_numpy().tolist() == [["trials_are_connected", "hcn", True], ["trials_are_replicated", "hcn", True]]
    page = page_of(site, "trials")
    assert all(part in page for part in ("disconnected_trials", "all_trials", "not judged", "gxe_variance"))
    assert "proposed, trained on a" in page_of(site, "selection")


def test_a_trait_without_heritable_differences_loses_its_weight_and_keeps_its_limit():
    variances = pd.DataFrame({"trait": list("aaabb"), "training": "x", "variance": [3.0, 1, 7, 0, 2]})
    variances["term"] = ["additive", "large_loci", "rest", "additive", "residual"]
    sources = trait_sources(merit_fits(variances), "merit")
    index = without_traits(IndexOptions(weights={"a": 1, "b": -1}, at_most={"b": 2}), {"b"})
    terms = index_terms(index, sources, "x")
    assert terms[["weight", "model"]].to_numpy().tolist() == [[1, "merit"], [0, "plot_mean"]]
    assert terms.at["a", "sd_genetic"] == 2
