"""The demo's charts in a real browser, against SQL."""

import struct
import xml.etree.ElementTree as ET

import pytest

from breedhouse.reports.page import address
from tests.charts import CHARTS, hover
from tests.sites import query, value

pytestmark = pytest.mark.slow

MENUS = {"diversity": {"grouped_by": "cluster"}, "exchange": {"trait": "hcn"}, "nirs": {"target": "dry_matter"}}
"""These choices show kinds of chart that the first ones do not."""
LEAST_CHARTS = {"diversity": 16, "trust": 6, "exchange": 7, "associations": 4, "models": 4, "gain": 2, "places": 2}
LEAST_CHARTS |= {"nirs": 6, "spectra": 7, "genotypes": 3, "identity": 1}


def figure_of(bench, title):
    return bench.page.locator(".chart figure").filter(has=bench.page.get_by_role("heading", name=title))


def test_every_chart_of_every_page_is_drawn_without_a_warning(bench):
    warnings = []
    page = bench.open("overview")
    page.on("console", lambda message: message.type == "warning" and warnings.append(message.text))
    names = page.locator("#menu a[data-to]").evaluate_all("links => links.map(link => link.dataset.to)")
    assert set(LEAST_CHARTS) <= set(names)
    for name in names:
        drawn = bench.open(name, **MENUS.get(name, {})).evaluate(CHARTS)
        assert len(drawn) >= LEAST_CHARTS.get(name, 0), name
        assert len({chart["title"] for chart in drawn}) == len(drawn), name
        for chart in drawn:
            assert chart["is_drawn"] and chart["n_marks"] and not chart["n_misplaced"], (name, chart)
        assert page.locator("main img").count() == 0
        assert warnings == [], name


def test_a_menu_draws_one_trait_and_titles_name_it(bench):
    titles = [chart["title"] for chart in bench.open("associations", trait="hcn").evaluate(CHARTS)]
    assert len(titles) == value(bench.site, "SELECT count(*) + 1 FROM association_scans WHERE trait = 'hcn'")
    assert all(title.endswith("· hcn (score 1–9)") for title in titles)
    sql = "SELECT min(p_value) FROM associations WHERE trait = 'hcn' AND training = 'joint'"
    drawn = figure_of(bench, "on joint").evaluate("figure => figure.view.data('rows_0').map(row => row.p_value)")
    assert min(drawn) == pytest.approx(value(bench.site, sql))


def test_a_dot_names_its_clone_and_leads_to_its_page(bench):
    page = bench.open("models", trait="dry_matter")
    said = hover(figure_of(bench, "trained on joint"), 17)
    sql = "FROM gebv WHERE trait = 'dry_matter' AND model = 'gblup' AND training = 'joint' AND clone = ?"
    row = query(bench.site, sql, said["clone"]).iloc[0]
    assert float(said["GEBV"]) == pytest.approx(row["gebv"], abs=0.006)
    assert float(said["reliability"]) == pytest.approx(row["adjusted_reliability"], abs=0.006)
    page.mouse.down()
    page.mouse.up()
    assert page.evaluate("location.hash") == address("clone", name=said["clone"], trait="dry_matter")
    assert bench.drawn().locator("h1").text_content() == said["clone"]
    assert page.locator("#chart-tip").count() == 0


def test_a_chart_is_saved_as_svg_and_png(bench):
    bench.open("models", trait="hcn")
    figure = figure_of(bench, "trained on joint")
    svg = ET.fromstring(bench.download(figure.get_by_role("button", name="Save as SVG")))
    assert "Breeding values when trained on joint · hcn (score 1–9)" in svg.itertext()
    [dots] = [group for group in svg.iter() if "mark-symbol role-mark" in group.get("class", "")]
    sql = "SELECT count(DISTINCT clone) FROM gebv WHERE trait = 'hcn' AND model = 'gblup' AND training = 'joint'"
    assert len(dots) == value(bench.site, sql)
    png = bench.download(figure.get_by_role("button", name="Save as PNG"))
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">I", png[16:20]) == (3 * int(svg.get("width")),)


def test_charts_fit_a_tablet_and_a_sheet(bench):
    page = bench.open("associations")
    size = page.viewport_size
    page.set_viewport_size({"width": 768, "height": 1024})
    assert all(chart["is_drawn"] and chart["overflow"] <= 1 for chart in bench.drawn().evaluate(CHARTS))
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    page.set_viewport_size(size)
    bench.drawn().emulate_media(media="print")
    assert all(chart["is_drawn"] and chart["overflow"] <= 1 for chart in bench.drawn().evaluate(CHARTS))
    assert not page.get_by_role("button", name="Save as SVG").count()
    page.emulate_media(media="screen")
