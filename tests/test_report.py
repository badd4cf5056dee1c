"""The demo's report in a real browser, against SQL."""

import io
import json
import re
import shutil

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from breedhouse.reports.causes import CAUSES
from breedhouse.reports.html import page_html
from breedhouse.reports.page import SECTIONS, Text
from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site
from breedhouse_warehouse.tables.landing import REPORT_PAGES
from tests.browser import n_printed_sheets, type_sizes
from tests.sites import page_of, query, value

pytestmark = pytest.mark.slow

PLAN = "index_name = 'table_cassava' and training = 'joint'"


def card(bench, title):
    rows = bench.page.locator(f'[data-title="{title}"] tbody tr')
    cell = "cell => (cell.querySelector('a') ?? cell).textContent"
    return rows.evaluate_all(f"rows => rows.map(row => [...row.cells].map({cell}))")


def as_shown(site, sql):
    rows = query(site, sql).to_numpy(object)
    return [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]


def test_it_opens_on_the_season_whose_figures_are_the_warehouses(bench, demo_site):
    bench.page.goto(bench.url)
    page = bench.drawn()
    assert page.locator("h1").inner_text() == "The season"
    expected = {
        "Best parents": f"select rank, clone, value, reliability from selection_index where {PLAN} order by 1 limit 5",
        "Best varieties": f"""
            select rank() over (order by clone_value desc), clone, clone_value, n_plots
            from selection_index join clones using (clone) where {PLAN} and variety_rank is not null
            order by 1 limit 5""",
        "Crosses to make": f"select number, female, male, mean from crossing_sheet where {PLAN} order by 1 limit 5",
        "What advances": """
            with yields as (from merit where trait = 'root_yield' and training = 'coast')
            select rank, clone, clone_value - (
                select avg(clone_value) from yields, advancement_rules where contains(checks, clone)
            ), p_beats_checks
            from advancement join yields using (clone) where decision = 'advance' order by 1 limit 5""",
        "What to plant": """
            select trial, count(distinct clone), count(*), 'draft' from field_plans group by 1 order by 1 limit 5""",
    }
    for title, sql in expected.items():
        assert [row[:4] for row in card(bench, title)] == as_shown(demo_site, sql), title
    best = card(bench, "Best varieties")[0]
    sql = f"select predicted from merit where is_recommended and trait = 'root_yield' and clone = '{best[1]}'"
    assert [best[4:5]] == as_shown(demo_site, sql)
    sql = "select season, count(distinct (institute, plot_id)) from observations group by 1 order by 1 desc limit 1"
    season, n_plots = query(demo_site, sql).iloc[0]
    printed = " ".join(" ".join(text for text, _ in type_sizes(page.pdf(format="A4"))).split())
    assert f"{n_plots:,}\nplots in {season}" in page.locator(".tiles").inner_text()
    assert re.search(r"results of \d{4}-\d\d-\d\d", printed)
    assert all(words in printed for words in ("(t/ha)", "What to plant", "the index “table_cassava”"))
    trust = """
        select trait, median(clone_reliability), any_value(ability)
        from merit join index_terms using (trait, training) join (
            select trait, training, sum(ability * n_clones) / sum(n_clones) as ability
            from replay where method = 'merit' and clones = 'new' group by all
        ) using (trait, training)
        where is_recommended and n_plots > 0 group by trait order by max(abs(weight)) desc"""
    assert [row[:3] for row in card(bench, "How far to trust each trait")[:3]] == as_shown(demo_site, trust)
    n_advancing = value(demo_site, "select count(*) from advancement where decision = 'advance'")
    assert f"{n_advancing} advance" in page.locator('[data-title="What advances"]').inner_text()
    assert n_printed_sheets(page, "A4") == n_printed_sheets(page, "Letter") == 1


def test_the_seasons_links_lead_to_the_whole_answers(bench, demo_site):
    page = bench.open("overview")
    varieties = [row[1] for row in card(bench, "Best varieties")]
    page.get_by_role("link", name="See all: Best varieties").click()
    bench.drawn()
    assert bench.listing("index_ranking").locator("td.pinned a").all_inner_texts()[:5] == varieties
    page.go_back()
    bench.drawn().get_by_role("link", name="Genotypes reject recorded parents").click()
    bench.drawn()
    message = value(demo_site, "select message from notes where check_name = 'parents_fit'")
    assert message.replace("`", "") in bench.rows("notes_names")["message"].tolist()


def test_the_menu_follows_the_six_questions(bench):
    headings = bench.open("overview").locator("#menu .question, #menu summary").all_text_contents()
    assert headings == [heading for heading in SECTIONS.values() if heading]


def test_back_and_bookmarks_keep_menus_and_figures_together(bench, demo_site):
    def assert_shows(trait, training):
        sql = (
            "select predicted from merit where trait = ? and training = ? and is_active order by variety_rank limit 20"
        )
        assert bench.rows("merit")["predicted"].astype(float).tolist() == pytest.approx(
            query(demo_site, sql, trait, training)["predicted"], abs=0.0051
        )
        assert page.locator("select[name=trait]").input_value() == trait
        unit = value(demo_site, "select unit from traits where trait = ?", trait)
        assert bench.listing("merit").locator("h3").inner_text().endswith(f"{trait} ({unit}) · {training} · active")

    page = bench.open("best")
    assert page.locator("select[name=trait] option").all_inner_texts()[:3] == ["root_yield", "hcn", "dry_matter"]
    bench.choose("trait", "hcn")
    bench.choose("training", "coast")
    assert_shows("hcn", "coast")
    page.reload()
    bench.drawn()
    assert_shows("hcn", "coast")
    for earlier in ("hcn", "root_yield"):
        page.go_back()
        bench.drawn()
        assert_shows(earlier, "joint")


def test_downloads_have_every_row(bench, demo_site):
    bench.open("best", trait="hcn")
    sql = "from merit where trait = 'hcn' and training = 'joint' and is_active = ? order by variety_rank"
    for is_active, clones in ((True, "active"), (False, "no longer grown")):
        bench.choose("clones", clones)
        expected = query(demo_site, sql, is_active)
        for rows in (bench.csv("merit"), bench.excel("merit")):
            assert set(rows["trait"]) == {"hcn"}
            assert rows["clone"].tolist() == expected["clone"].tolist()
            assert rows["breeding_value"].tolist() == pytest.approx(expected["breeding_value"], rel=1e-6)


def test_ticked_clones_gather_in_a_shortlist_that_outlasts_the_page(bench, demo_site):
    page = bench.open("overview")
    chosen = [row[1] for row in card(bench, "Best parents")[:3]]
    for clone in chosen:
        page.locator('[data-title="Best parents"]').get_by_label(f"Shortlist {clone}").check()
    bench.open("shortlist")
    bench.open("shortlist").get_by_label(f"Shortlist {chosen[1]}").click()
    assert page.locator("#n-ticked").inner_text() == "2"
    rows = bench.csv("shortlist")
    assert rows["clone"].tolist() == [chosen[0], chosen[2]]
    assert rows["rank in table_cassava"].tolist() == [1, 3]
    sql = "select predicted from merit where trait = 'hcn' and is_recommended and clone = ?"
    assert rows["predicted hcn"][0] == pytest.approx(value(demo_site, sql, chosen[0]), rel=1e-6)
    page.get_by_role("link", name="Link to this list").click()
    assert bench.drawn().locator("h1").inner_text() == "A shortlist"
    assert bench.csv("shortlist").equals(rows)


def test_the_crossing_sheet_needs_no_release(bench, demo_site):
    page = bench.open("selection")
    expected = query(demo_site, f"select female, male from crossing_sheet where {PLAN} order by number")
    content = bench.download(page.get_by_role("button", name="Crossing sheet for the field"))
    title, _, header, *rows = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()
    assert "draft" in title[0] and "flowers pollinated" in header
    assert [row[1:3] for row in rows] == expected.to_numpy().tolist()
    assert bench.rows("crossing_sheet")[["female", "male"]].equals(expected)
    assert page.locator("figure[data-state=drawn]").count() >= 1


def test_a_printed_plan_has_every_plot(bench, demo_site):
    page = bench.open("designs")
    rows = page.locator('[data-name^="field_plan_"] tbody tr')
    assert rows.count() == 20
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert rows.count() == value(demo_site, "select count(*) from field_plans where design = 'ayt_2024'") > 100
    assert "despite its blocks" in page.locator(".printed-terms").text_content()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert rows.count() == 20


def test_it_fits_a_tablet_whose_menu_opens_by_keyboard(bench, demo_site):
    page = bench.open("overview")
    page.set_viewport_size({"width": 768, "height": 1024})
    assert not page.locator("#menu").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("button", name="Menu").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert bench.drawn().locator("h1:focus").inner_text() == "Best clones"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.set_viewport_size({"width": 1440, "height": 900})


def test_advancement_shows_every_candidate(bench, demo_site):
    page = bench.open("advancement")
    expected = query(demo_site, "select clone, decision from advancement order by rank, clone")
    assert bench.csv("advancement")[["clone", "decision"]].equals(expected)
    assert "table_cassava" in page.locator("figure[data-state=drawn] h3").inner_text()


@pytest.fixture
def copy(demo_site, tmp_path):
    return Site.at(shutil.copytree(demo_site.root, tmp_path / "site", symlinks=True))


def test_stored_pages_of_another_version_are_left_out(copy):
    current = page_html([Text("today's page")])
    stored = {"overview": "<h2>old page</h2>", "best": current, "gone": current}
    with open_session(copy) as session:
        session.database.delete(REPORT_PAGES, {})
        rows = pd.DataFrame({"page": list(stored), "title": "A page", "position": 0, "html": list(stored.values())})
        session.database.insert(REPORT_PAGES, rows)
        publish(session)
    report = copy.report.read_text()
    assert "old page" not in report
    assert re.findall(r'<div hidden data-stored="(\w+)"', report) == ["best"]


def test_without_an_index_the_season_has_each_traits_best_and_the_reason_first(copy):
    settings = copy.settings_file.read_text()
    copy.settings_file.write_text(re.sub(r"(weights = \{[^}]*)root_yield", r"\1root_yeild", settings))
    with open_session(copy) as session:
        assert all_steps()["rank_by_index"].run(session, {}).state == "fresh"
    _, season = json.loads(re.search(r">([^<]*)<", page_of(copy, "overview"))[1])
    attention, _, parents, *_ = season["cards"]
    concerns, _, examples, *_ = attention["rows"]["columns"]
    assert concerns[0] == CAUSES["indices_are_sound"].title and "root_yeild" in examples[0]
    best = query(copy, "select trait, clone from merit where is_recommended and parent_rank = 1")
    assert dict(zip(*parents["rows"]["columns"][:2], strict=True)) == dict(best.to_numpy())
