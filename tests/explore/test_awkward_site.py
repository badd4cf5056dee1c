"""A site without DNA whose names are full of markup, which was released and then got another season."""

import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest

from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.actions.release import FROZEN, release
from breedhouse_orchestration.refresh import refresh
from breedhouse_resources.site import Site
from tests.browser import opened, with_modules
from tests.explore.redrawing import redraw
from tests.sites import SMALL, query, run_steps, value, write

pytestmark = pytest.mark.slow

CLONE = "=Ọ̀gẹ̀ \"1\" <script>alert('x')</script> & #2?name=3"
ALIAS = "<img src=x onerror=alert(1)> Dédé"
TRIAL = "<b>Été</b> & #1='a'?trait=x"
INDEX = 'my "best" <i>.#&='
SETTINGS = f"""
[traits.hcn]
direction = "lower"
[indices.'{INDEX}']
weights = {{ root_yield = 2, hcn = -1 }}
[indices.wish]
desired_gains = {{ root_yield = 3, dry_matter = 1 }}
"""
PAGES = ("clone", "trials", "index", "since_release")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    site = Site.at(write(tmp_path_factory.mktemp("awkward"), "breedhouse.toml", SETTINGS).parent)
    programme = simulate_programme(seed=2, institutes=["coast"], **SMALL | {"seasons": ("2021", "2022", "2023")})
    plots = programme.plots.drop(columns="institute").replace({"SIM-COA-0001": CLONE, "2023-coast-1": TRIAL})
    plots["is_check"] = np.where(plots["clone"] == "SIM-COA-0002", "yes", "no")
    plots.loc[plots.index[plots["season"] == "2023"][20], "dry_matter"] = 59
    plots = plots.replace({"trial": {"2021-coast-1": TRIAL}})
    write(
        site,
        "landing/coast/germplasm/names.csv",
        pd.DataFrame({"clone": [CLONE], "alias": [ALIAS]}).to_csv(index=False),
    )
    for season, own in plots.groupby("season"):
        if season == "2023":
            release(site, "first", lambda: refresh(site, None, select=FROZEN))
        write(site, f"landing/coast/trials/{season}/plots.csv", own.drop(columns="season").to_csv(index=False))
    run_steps(site, "moves_by_trait", "trial_checks", "clones")
    redraw(site, pages=PAGES)
    with opened(site) as bench:
        bench.page.on("dialog", lambda dialog: pytest.fail(dialog.message))
        yield bench


def test_an_alias_finds_the_clone_and_all_names_stay_text(bench):
    page = bench.open("trials")
    page.get_by_role("combobox", name="Find a clone").fill("dede")
    assert page.get_by_role("listbox").text_content() == f"{CLONE}also called {ALIAS}"
    page.keyboard.press("Enter")
    page.get_by_role("heading", name=CLONE, exact=True).wait_for()
    assert ALIAS in bench.drawn().locator("#subtitle").text_content()
    bench.listing("means").get_by_role("link", name=TRIAL).first.click()
    assert bench.drawn().locator("h1").text_content() == TRIAL
    assert f"The plots of {CLONE} are framed" in page.locator("figcaption").first.text_content()
    assert any(name.removeprefix("'") == CLONE for name in bench.csv("entries")["clone"])
    bench.open("compare", name=[ALIAS, "SIM-COA-0002", "nobody"])
    assert page.locator(".side-by-side thead .name").all_text_contents() == [CLONE, "SIM-COA-0002"]
    assert "No clone has the name nobody" in page.locator("#view").text_content()
    assert page.locator("#view script, #view img").count() == 0
    assert "No clone has exactly this name" in bench.open("clone", name="<b>").locator("#view").text_content()


def test_an_outlier_is_given_by_plot_row_and_column_and_the_marked_check_counts(bench):
    bench.open("trial", institute="coast", name=TRIAL, trait="dry_matter")
    where = "season = '2023' and trait = 'dry_matter'"
    truth = query(bench.site, f'select plot, "row", col, value from trial_outliers where {where}').astype(float)
    assert truth["value"].tolist() == [59]
    np.testing.assert_array_equal(bench.csv("outliers")[truth.columns], truth)
    check = value(bench.site, f"select mean from trial_means where {where} and clone = 'SIM-COA-0002'")
    entries = bench.csv("entries")
    np.testing.assert_allclose(entries["adjusted_mean"] - entries["over_checks"], check, atol=2e-3)


def test_a_dot_opens_its_own_season_and_trait(bench):
    page = bench.open("clone", name=CLONE, trait="hcn")
    page.locator("figure", has_text="Trial by trial").locator(".chart-drawing").press("Home")
    page.keyboard.press("Enter")
    assert bench.drawn().locator("h1").text_content() == TRIAL
    assert "2021" in page.locator("#subtitle").text_content()
    assert page.locator("select[name=trait]").input_value() == "hcn"


def test_a_clone_lists_the_trial_in_which_it_has_only_outliers(bench):
    record = {"trial": TRIAL, "institute": "coast", "season": "2020", "location": "", "trait": "hcn", "n_outliers": 2}
    page = with_modules(bench.open("clone", name=CLONE), "clones/in_trials.js", "clones/records.js")
    draw = """async ([name, outlier]) => {
        const box = document.querySelector("#view > div");
        const [record, context] = [await cloneRecord(name), await cloneContext()];
        box.replaceChildren();
        await drawCloneTrials(box, { ...record, means: [], outliers: [outlier] }, context);
    }"""
    page.evaluate(draw, [CLONE, record])
    assert bench.rows("means")[["season", "plots", "outliers"]].to_numpy().tolist() == [["2020", "0", "2"]]
    clone = value(bench.site, "select clone from trial_outliers where season = '2023' and trait = 'dry_matter'")
    bench.open("clone", name=clone, trait="dry_matter")
    assert bench.rows("means")["outliers"].tolist().count("1") >= 1


def test_a_weight_may_be_typed_with_a_decimal_comma(bench):
    page = bench.open("index", index_name=INDEX)
    weight = page.get_by_label("Weight of hcn as a number")
    weight.clear()
    weight.press_sequentially("-4,2")
    assert "hcn = -4.2" in bench.drawn().locator(".toml").text_content()


def test_a_clone_says_why_its_rank_moved(bench):
    page = bench.open("clone", name=CLONE, ranking=f"{INDEX} (coast)")
    own = (CLONE, INDEX)
    now, then = query(
        bench.site, "select rank, released_rank from index_changes where clone = ? and index_name = ?", *own
    ).iloc[0]
    assert f"ranked {then} as a parent in release first, and ranks {now} today" in page.locator(".moved").text_content()
    drawn = page.locator("figure", has_text="Its rank in each release").evaluate("figure => figure.view.data('data_0')")
    assert [(point["release"], point["rank"]) for point in drawn] == [("first", then), ("today", now)]
    traits = query(
        bench.site, "select change, places from moves_by_trait where clone = ? and index_name = ? order by trait", *own
    )
    np.testing.assert_allclose(
        bench.csv("by_trait").sort_values("trait")[["index_change", "places_gained"]], traits, atol=1e-3
    )
    trials = query(
        bench.site,
        """select expected, effect, effect * weight / sd_genetic from moves_by_trial join index_terms using (trait)
        where clone = ? and index_name = ? order by trait""",
        *own,
    )
    shown = bench.csv("by_trial").sort_values("trait")
    assert shown["trial"].tolist() == [TRIAL] * 2
    np.testing.assert_allclose(shown[["release_predicted", "moved_it_by", "index_change"]], trials, atol=1e-3)
    bench.choose("ranking", "hcn")
    rank = value(bench.site, "select parent_rank from merit_history where clone = ? and trait = 'hcn'", CLONE)
    assert f"ranked {rank} as a parent" in page.locator(".moved").text_content()
    bench.open("since_release")
    assert bench.rows("new_trials")["trial"].tolist() == [TRIAL]


def test_pasted_lines_give_the_same_ranks_and_a_site_needs_no_index_to_begin(bench, tmp_path):
    def tried(page, name):
        lines = page.locator(".toml").text_content()
        assert list(tomllib.loads(lines)["indices"]) == [name]
        return lines, bench.csv("ranking").dropna(subset="rank")["clone"].str.removeprefix("'").tolist()

    page = bench.open("index", index_name="wish")
    assert "desired_gains = { root_yield = 3, dry_matter = 1 }" in tried(page, "wish")[0]
    page.get_by_label("Weight of hcn as a number").fill("-0.7")
    found = {"wish": tried(bench.drawn(), "wish")}
    bench.choose("index_name", INDEX)
    page.get_by_label("dry_matter at least").fill("31.5")
    page.get_by_label("Least reliability").fill("0.5")
    found[INDEX] = tried(bench.drawn(), INDEX)

    copy = Site.at(shutil.copytree(bench.site.root, tmp_path / "site", symlinks=True))
    write(copy, "breedhouse.toml", SETTINGS.split("[indices")[0])
    redraw(copy, "rank_by_index", pages=["index"])
    beside = shutil.copy(copy.report, bench.site.report.with_name("index.html.without_index.html"))
    page.goto(f"{beside.as_uri()}#index")
    found["proposed"] = tried(bench.drawn(), "proposed")
    assert "hcn = -1" in found["proposed"][0]

    write(copy, "breedhouse.toml", "".join(lines for lines, _ in found.values()))
    redraw(copy, "rank_by_index", pages=["index"])
    for name, (_, clones) in found.items():
        ranked = query(copy, "select clone from selection_index where index_name = ? and rank > 0 order by rank", name)
        assert len(clones) > 10
        assert ranked["clone"].tolist() == clones
