"""Charts made for the purpose: odd names, and more data than can be drawn."""

import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.cache import cache_folder
from breedhouse.reports import charts, structure_charts
from breedhouse.reports.chart import Chart
from breedhouse.reports.charts import category, colours, number
from breedhouse.reports.html import page_html, whole_report
from breedhouse.reports.page import Choice, address
from breedhouse.reports.pages.associations import manhattan
from breedhouse.reports.wavelengths import MAX_BANDS, in_runs
from tests.browser import opened
from tests.charts import CHARTS, hover, tip

pytestmark = pytest.mark.slow

NAMES = ["a.b[0]", 'say "x"', "it's", "back\\slash", "<img src=x>", "toString", "constructor", "007", "{{datum}} é"]


def odd_charts():
    rows = pd.DataFrame({"clone": NAMES, "at": range(len(NAMES)), "percent": 100})
    title = " ".join(NAMES)
    groups = colours("clone", NAMES, title)
    ticks = dict(enumerate(NAMES))
    return [
        charts.scatter("Dots", rows, number("at", title), number("at", title), groups),
        charts.layered("Ticks", [charts.points(rows, number("at"), number("at"))], y_labels=ticks),
        charts.shares("Bars", rows, "clone", groups),
        charts.heat_map(
            "Cells", rows, category("clone", NAMES), category("clone", NAMES), charts.shading("at", 0, 9, title)
        ),
    ]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    stored = {"diversity": page_html([Choice("trait", {name: odd_charts() for name in NAMES[:2]})])}
    path = tmp_path_factory.mktemp("charts") / "index.html"
    path.write_text(whole_report("site", stored, cache_folder=cache_folder()), encoding="utf-8")
    with opened(path) as bench:
        yield bench


def test_names_stay_text_in_charts_and_in_their_files(bench):
    page = bench.open("diversity", trait=NAMES[1])
    figures = page.locator("figure").all()
    assert [chart["title"] for chart in page.evaluate(CHARTS)] == [
        f"{kind} · {NAMES[1]}" for kind in ("Dots", "Ticks", "Bars", "Cells")
    ]
    for figure in figures:
        assert set(NAMES) <= set(figure.locator("svg text").all_text_contents())
    saved = ET.fromstring(bench.download(figures[0].get_by_role("button", name="Save as SVG")))
    assert {*NAMES, f"Dots · {NAMES[1]}"} <= set(saved.itertext())
    for at, name in enumerate(NAMES):
        assert hover(figures[0], at)["clone"] == name
    assert page.locator("main img").count() == 0


def test_the_keyboard_names_marks_and_follows_their_links(bench):
    page = bench.open("diversity")
    page.locator(".chart-drawing").first.scroll_into_view_if_needed()
    page.locator(".chart-drawing").first.focus()
    page.keyboard.press("End")
    assert tip(page)["clone"] == NAMES[-1]
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    assert tip(page) == {"clone": NAMES[1], "at": "1", "percent": "100"}
    page.keyboard.press("Enter")
    assert page.evaluate("location.hash") == address("clone", name=NAMES[1], trait="a.b[0]")


def test_a_name_cannot_be_a_column():
    with pytest.raises(ValueError, match="Put names in the rows"):
        Chart("Title", {}, pd.DataFrame({"a.b": [1]}))


@given(st.integers(0, 3000), st.integers(0, 99))
def test_thinning_keeps_the_extremes_and_says_so(n, seed):
    rows = pd.DataFrame(np.random.default_rng(seed).normal(size=(n, 2)), np.zeros(n), ["x", "y"])
    kept, note = charts.thinned(rows, "x", "y", most=600)
    assert len(kept) == len(kept.drop_duplicates()) == min(n, 600)
    assert (f"Of {n:,} points, 600 are drawn" in note) == (n > 600)
    for column in rows:
        assert {*rows[column].nlargest(10), *rows[column].nsmallest(10)} <= set(kept[column])


@given(st.lists(st.floats(0, 1), min_size=1), st.lists(st.floats(0, 1)))
def test_a_stacked_histogram_counts_every_value_once(first, second):
    groups = {"first": pd.Series(first), "second": pd.Series(second, dtype=float)}
    [bins] = charts.histogram("Title", groups, np.linspace(0, 1, 11), "x", "y").data.values()
    assert bins.loc[bins["group"] == "first", "count"].sum() == len(first)
    assert bins.groupby("from")["_top"].max().sum() == len(first) + len(second)


def test_a_thinned_manhattan_plot_keeps_every_peak():
    n = 61_000
    p_values = np.random.default_rng(0).random(n)
    p_values[::1000] = 10.0 ** -np.linspace(7, 30, 61)
    tests = pd.DataFrame({"marker": [f"m{i}" for i in range(n)], "chrom": (np.arange(n) * 18 // n + 1).astype(str)})
    tests = tests.assign(pos=np.arange(n) * 1000, effect=0.0, p_value=p_values, is_significant=p_values < 0.05 / n)
    chart = manhattan(tests, "joint", 0.05 / n)
    drawn = chart.data["rows_0"]
    assert set(tests.nsmallest(300, "p_value")["marker"]) <= set(drawn["marker"])
    assert len(drawn) < 3000
    assert f"Of 61,000 markers, {len(drawn):,} are drawn" in chart.caption
    assert drawn["chrom"].unique().tolist() == [str(chrom) for chrom in range(1, 19)]
    assert drawn["_x"].is_monotonic_increasing


@pytest.mark.parametrize("n", [5, 203])
def test_a_cell_of_the_kinship_map_is_the_mean_of_its_clones(n):
    kinship = np.random.default_rng(0).normal(size=(n, n))
    chart = structure_charts.kinship_map(kinship, [f"c{i}" for i in range(n)], np.ones(n, int))
    [cells] = chart.data.values()
    means = [kinship[top:bottom, left:right].mean() for left, right, top, bottom in cells.iloc[:, 3:].to_numpy()]
    assert np.allclose(cells["relationship"], means, atol=0.001)
    assert ((cells["_x2"] - cells["_x"]) * (cells["_y2"] - cells["_y"])).sum() == n * n
    assert ("is the mean of" in chart.caption) == (n > structure_charts.MAX_KINSHIP_ROWS)


def test_many_bands_are_averaged():
    nm = np.arange(3.0 * MAX_BANDS)
    rows, note = in_runs(pd.DataFrame({"trial": "t", "nm": nm, "h2": 2 * nm}), "trial", "h2")
    assert rows["h2"].tolist() == (2 * nm[1::3]).tolist()
    assert "the mean of 3 neighbouring bands" in note
