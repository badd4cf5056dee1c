"""One site through an advancement meeting: default rules, an override, a profile, and a gene from a KASP file."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.cli import main
from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_resources.site import Site
from tests.browser import opened
from tests.explore.redrawing import redraw
from tests.sites import GBLUP_ONLY, SMALL, page_of, query, refreshed, simulated_site, write

pytestmark = pytest.mark.slow

CHECK, BORROWED, OLD = "SIM-COA-0001", "SIM-COA-0002", "SIM-COA-0030"
SETTINGS = """
[validation]
schemes = []
[crosses]
n = 4
candidates = 12
[genes.cmd2]
marker = "snpME21"
allele = "G"
[genes.typo]
marker = "snpME12"
allele = "G"
[indices.main]
weights = { root_yield = 2, hcn = -1 }
genes = { cmd2 = 1 }
[profiles.table]
checks = ["sim-coa-0001"]
essential = { root_yield = ">= 105 %", mosaic = "<= 2" }
desirable = { hcn = "<= 5" }
[overrides.yellow]
rule = "coast latest: main, UYT"
clone = "sim-coa-0004"
decision = "advance"
reason = "It is yellow"
"""


def kasp(clones):
    """The fourth of every four clones has no G."""
    calls = {"snpME21": np.resize(["G:T", "G:G", "?", "T:T"], len(clones))}
    calls |= {
        "snpME22": np.resize(["A:C", "C:C"], len(clones)),
        "snpME23": np.resize(["A:A", "A:G", "G:G"], len(clones)),
    }
    return pd.DataFrame({"clone": clones, **calls}).to_csv(index=False)


@pytest.fixture(scope="module")
def coast():
    sizes = SMALL | {"n_markers": 240, "seasons": ("2020", "2021", "2022"), "share_in_trial": 1}
    return simulate_programme(seed=4, institutes=["coast"], **sizes)


@pytest.fixture(scope="module")
def site(coast, tmp_path_factory):
    """In 2022 the first 20 clones are in a UYT and the rest in a PYT. 2023 is planted, and not yet harvested."""
    plots = coast.plots[(coast.plots["clone"] != OLD) | (coast.plots["season"] == "2020")].drop(columns=["row", "col"])
    is_last, is_late = plots["season"] == "2022", plots["clone"] <= "SIM-COA-0020"
    checks = plots[is_last & plots["clone"].isin([CHECK, BORROWED])].assign(trial="PYT", check=1, plot=range(901, 905))
    last = plots[is_last].assign(trial=np.where(is_late[is_last], "UYT", "PYT"))
    last["check"] = ((last["clone"] == CHECK) * 1).astype(int)
    twice = last[last["clone"] == "SIM-COA-0006"].assign(trial="PYT", plot=[905, 906])
    planted = (
        plots[is_last & is_late].drop(columns=["hcn", "dry_matter", "root_yield"]).assign(season="2023", plot_width=4)
    )
    plots = pd.concat([plots[~is_last], last, checks, twice, planted])
    site = simulated_site(
        tmp_path_factory.mktemp("meeting") / "site", replace(coast, plots=plots), TRAITS + GBLUP_ONLY + SETTINGS
    )
    write(site, "landing/coast/genotypes/kasp.csv", kasp(coast.clones["clone"]))
    return refreshed(site, "advancement", "profile_scores", "dossiers", "crossing_sheet", "stability", "clones")


def test_each_stage_of_the_last_harvest_has_a_rule_with_the_checks_of_its_own_trial(site):
    rules = query(site, "select rule, checks, seasons from advancement_rules order by 1").to_numpy().tolist()
    assert rules == [
        ["coast latest: main, PYT", f"{CHECK}, {BORROWED}", "2022"],
        ["coast latest: main, UYT", CHECK, "2022"],
    ]
    assert query(site, "select stage from advancement where clone = ?", BORROWED)["stage"].tolist() == ["UYT"]
    assert query(site, "select stage from advancement where clone = 'SIM-COA-0006'")["stage"].tolist() == ["UYT"]


def test_a_gene_culls_parents_and_candidates_but_the_breeder_has_the_last_word(site, coast):
    calls = query(site, "from gene_calls").set_index("clone")
    expected = pd.Series(np.resize([1, 2, np.nan, 0], 60), coast.clones["clone"]).dropna()
    assert calls["copies"].to_dict() == expected.to_dict()
    ranked = query(site, "select clone from selection_index where rank is not null")["clone"]
    assert set(ranked) == set(expected.index[expected > 0]) - {OLD}
    rows = query(site, "from advancement left join gene_calls using (clone)")
    assert set(rows.loc[rows["copies"] == 0, "proposed"]) == {"drop"}
    assert set(rows.loc[rows["copies"].isna(), "proposed"]) == {"retest"}
    changed = rows.loc[rows["decision"] != rows["proposed"], ["clone", "decision", "override"]]
    assert changed.to_numpy().tolist() == [["SIM-COA-0004", "advance", "It is yellow"]]
    for cross in query(site, "from crossing_sheet").itertuples():
        assert cross.carriers == ("cmd2 75 %" if expected[[cross.female, cross.male]].max() == 1 else "cmd2 100 %")
    assert "No genotype file has the marker snpME12" in page_of(site, "genes")


def test_a_clone_that_is_no_longer_grown_keeps_its_merit_but_is_neither_parent_nor_variety(site):
    old = query(site, "select distinct clone, last_season from merit where not is_active and parent_rank is not null")
    assert old.to_numpy().tolist() == [[OLD, "2020"]]
    row = query(site, "select left_out, variety_rank from selection_index where clone = ?", OLD)
    assert row.to_numpy().tolist() == [["not active", None]]


def test_a_line_that_the_site_cannot_judge_stays_in_the_profile_as_unknown(site):
    scores = query(site, "from profile_scores")
    assert set(scores.loc[scores["trait"] == "mosaic", "verdict"]) == {"unknown"}
    own = scores[scores["trait"] == "root_yield"].set_index("clone")
    merit = query(site, "from merit where trait = 'root_yield'").set_index("clone").loc[own.index]
    np.testing.assert_allclose(own["percent_of_check"], 100 * merit["predicted"] / merit.at[CHECK, "predicted"])
    assert ((own["verdict"] == "unknown") == (merit["n_plots"] == 0)).all()
    assert ((own["p_meets"] > 0.5) == (own["percent_of_check"] > 105))[merit["n_plots"] > 0].all()
    assert "the trait `mosaic`" in page_of(site, "scorecards")


def test_score_culls_on_a_gene_and_a_kasp_file_alone_gives_the_copies(site, coast, tmp_path):
    def scored(file):
        done = CliRunner().invoke(
            main, ["score", str(file), "--site", str(site.root), "--format", "csv"], catch_exceptions=False
        )
        return pd.read_csv(io.StringIO(done.stdout)).drop_duplicates("clone")

    rows = scored(write(tmp_path, "kasp.csv", kasp([f"N{at:02}" for at in range(12)])))
    assert rows["copies_cmd2"].tolist() == [1, 2, 0] * 3
    plate = coast.genotypes["coast"].take(clones=np.arange(54, 60))
    markers = plate.markers.copy()
    markers.loc[0, ["marker", "ref", "alt"]] = ["snpME21", "T", "G"]
    plate.calls[0] = [0, 100, 200, 0, 100, 255]
    write_vcf(tmp_path / "plate.vcf.gz", replace(plate, markers=markers))
    left_out = scored(tmp_path / "plate.vcf.gz")["index_main_left_out"].fillna("").tolist()
    assert left_out == ["no copy of cmd2", "", "", "no copy of cmd2", "", "no call for cmd2"]


def test_the_report_has_the_dossier_the_scorecard_and_sliders_that_cull_as_the_warehouse(site):
    redraw(site, pages=["clone", "scorecards", "index", "shortlist"])
    clone = "SIM-COA-0005"
    means = query(site, "from trial_means where trait = 'root_yield'")
    means = means.pivot(index=["season", "trial"], columns="clone", values="mean")[[clone, CHECK]].dropna()
    with opened(site) as bench:
        page = bench.open("clone", name=clone)
        line = bench.csv("dossier").set_index("trait").loc["root_yield"]
        assert line["percent_of_check"] == pytest.approx(100 * means[clone].sum() / means[CHECK].sum(), rel=1e-3)
        assert line["trials_won"] == f"{(means[clone] > means[CHECK]).sum()} of {len(means)}"
        grid = page.get_by_role("table", name="root_yield (t/ha) by location and season")
        assert grid.locator("td").last.text_content().endswith(f"({line['percent_of_check']:.0f} %)")
        assert "Known genes: cmd2, 1 copy." in page.locator("#view").text_content()

        bench.open("scorecards", rule="coast latest: main, UYT")
        assert set(bench.csv("scorecard")["verdict"]) == {"unknown", "fails"}

        page = bench.open("index")
        truth = query(site, "from selection_index order by rank nulls last, clone")
        assert bench.csv("ranking")["left_out"].fillna("").tolist() == truth["left_out"].fillna("").tolist()
        assert "genes = { cmd2 = 1 }" in page.locator(".toml").text_content()


def test_trials_that_weighed_roots_but_have_no_yield_are_still_judged_on_dry_matter(tmp_path):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(
        {"clone": [f"c{n}" for n in range(40)], "size": rng.normal(size=40), "dry": rng.normal(size=40)}
    )
    truth.loc[0, ["size", "dry"]] = 1.5, -3.5
    plots = truth.merge(pd.DataFrame({"rep": [1, 2, 3]}), how="cross")
    for season, stage, trait in (("2020", "PYT", "fresh root yield"), ("2021", "AYT", "root weight")):
        size, dry = (plots[["size", "dry"]] + rng.normal(0, 0.2, (len(plots), 2))).to_numpy().T
        sheet = plots[["clone", "rep"]].assign(trial=stage, **{trait: 20 + 3 * size, "dry matter": 33 + 2 * dry})
        write(tmp_path, f"landing/a/trials/{season}/plots.csv", sheet.to_csv(index=False))
    site = refreshed(Site.at(tmp_path), "advancement")
    [rule] = query(site, "from advancement_rules").itertuples()
    assert (rule.rule, rule.index_name) == ("a latest: proposed", "2 × root_weight + 1 × dry_matter")
    assert truth["size"].rank(ascending=False)[0] <= rule.n
    assert query(site, "select decision from advancement where clone = 'c0'")["decision"].item() == "drop"
