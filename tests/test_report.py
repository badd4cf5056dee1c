"""The report in a real browser, with hostile clone names."""

import csv
from dataclasses import replace

import pytest
from python_calamine import CalamineWorkbook

from breedhouse.reports.page import all_pages
from breedhouse_orchestration.demo.site import TRAITS
from tests.browser import browser_page
from tests.sites import GBLUP_ONLY, QUICK, program, query, refreshed, simulated_site

SETTINGS = TRAITS + GBLUP_ONLY + QUICK + "[indices.main]\nweights = { root_yield = 1 }\n"
NAMES = ["=1+1", "</script><script>document.title='hacked'</script>", "'; drop table gebv; --", "$\\frac{$ &amp; é"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, programme):
    program("chromium")
    coast = programme.genotypes["coast"]
    renamed = dict(zip(coast.clones, NAMES, strict=False))
    genotypes = programme.genotypes | {"coast": replace(coast, clones=[renamed.get(c, c) for c in coast.clones])}
    hostile = replace(programme, genotypes=genotypes, plots=programme.plots.replace({"clone": renamed}))
    return refreshed(simulated_site(tmp_path_factory.mktemp("report"), hostile, SETTINGS))


@pytest.fixture
def page(site):
    with browser_page(site.report.as_uri()) as (page, problems):
        page.goto(site.report.as_uri())
        yield page
        assert "hacked" not in page.title()
    assert problems == []


def test_every_page_opens_offline_with_its_plots(site, page):
    titles = page.locator("nav a").all_inner_texts()
    assert titles == [p.title for p in all_pages() if p.title in titles]
    assert {"Overview", "Best clones", "Models", "Genotype quality"} <= set(titles)
    for title in titles:
        page.get_by_role("link", name=title, exact=True).click()
        page.get_by_role("heading", name=title, exact=True, level=1).wait_for()
        assert page.locator("section:visible tbody tr").count()
    assert page.evaluate("document.images.length > 8 && [...document.images].every(image => image.naturalWidth > 100)")


def test_best_clones_can_be_chosen_sorted_searched_and_downloaded(site, page, tmp_path):
    page.get_by_role("link", name="Best clones").click()
    table = page.locator("[data-name=best_clones]")
    table.locator("select").nth(0).select_option("hcn")
    table.locator("select").nth(2).select_option("joint")
    expected = query(site, "select clone, gebv from gebv where trait = 'hcn' and training = 'joint' order by rank")

    def clones():
        return table.locator("tbody td:nth-child(2)").all_text_contents()

    assert clones() == expected["clone"][:15].tolist()
    for button in ("CSV", "Excel"):
        with page.expect_download() as download:
            table.get_by_role("button", name=button).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    header, *rows = CalamineWorkbook.from_path(tmp_path / "best_clones.xlsx").get_sheet_by_index(0).to_python()
    assert [row[header.index("clone")] for row in rows] == expected["clone"].tolist()
    assert [row[header.index("gebv")] for row in rows] == pytest.approx(expected["gebv"], rel=1e-6)
    rows = csv.DictReader((tmp_path / "best_clones.csv").read_text("utf-8-sig").splitlines())
    assert [row["clone"] for row in rows] == expected["clone"].replace("=1+1", "'=1+1").tolist()

    for _ in range(2):
        table.get_by_text("rank", exact=True).click()
    assert clones()[0] == expected["clone"].iloc[-1]
    for name in NAMES:
        table.get_by_placeholder("Search").fill(name.upper())
        assert clones() == [name]
