"""What misled readers of the tables and the search, on pages made for the purpose."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from breedhouse.cache import cache_folder
from breedhouse.reports.charts import category, colours, layered, number, points
from breedhouse.reports.crossing_sheet import SHOWN, Sheet, crossing_workbook
from breedhouse.reports.html import page_html, whole_report
from breedhouse.reports.page import Choice, Data, Listing, Text
from breedhouse.reports.season import Card, Cards
from tests.browser import opened, type_sizes, with_modules
from tests.sites import program, write

pytestmark = pytest.mark.slow

CLONES = [*(f"BGM{number:04}" for number in range(400, 500)), "IITA-TMS-TMEB419", "TME4190", "Olho Verde"]
LONG_NAMES = [f"IITA-TMS-IBA-2019-UBIAJA-CROSS-0042-{number}" for number in range(5)]
REASON = "Its plots differ more within clones than between them, so check the field book for shifted rows."
LONG_TRAITS = [f"cassava_bacterial_blight_disease_severity_{month}_month_evaluation" for month in (3, 6)]
MODELS = ["gblup", "haplotype", "merit", "two_stage"]
INDICES = ["zebra", "apple"]


def pages():
    scales = {"trait": ["yield", "yield", "index", "index", "tiny"], "mean": [15234.2, 800.5, 0.48, 0.55, 0.0042]}
    plots = pd.DataFrame({"clone": CLONES[:90], "state": ["cooked", "uncooked"] * 45, "minutes": np.arange(90) / 2})
    figures = {f"expected trait_{number}": 1234.5 + number for number in range(25)}
    wide = pd.DataFrame({"clone": LONG_NAMES, **figures, "message": REASON})
    by_training = pd.DataFrame({"trait": "yield", "training": ["coast", "joint", "west"], "n": 1})
    labels = [f"{name}, trained on {training}" for name in sorted(INDICES) for training in ("joint", "coast")]
    card = Card("Best", "", "#best", pd.DataFrame({"female": LONG_NAMES, "male": LONG_NAMES, "index": 1.5}))
    by_trait = pd.DataFrame({"trait": [*LONG_TRAITS, "yield"], "n_clones": 7, "h2": 0.5, "p_value": [0, 0.2, 1e-9]})
    tested = pd.DataFrame({"trait": LONG_TRAITS * 2, "model": MODELS, "r": [0.1, 0.2, 0.3, 0.4]})
    names = category("trait", LONG_TRAITS, style="wrapped")
    return {
        "overview": [Choice("index", {name: [Cards([card])] for name in sorted(INDICES)})],
        "best": [Choice("index", {label: [Text(label)] for label in labels}), Listing("plots", plots)],
        "files": [
            Listing("scales", pd.DataFrame(scales)),
            Listing("mixed", pd.DataFrame({"value": [15234.2, 0.48, 0.55, 12.26], "predicted yield": 1.5})),
            Listing("sets", by_training, ["trait", "training"]),
        ],
        "merit": [Listing("by_trait", by_trait)],
        "trust": [layered("Models", [points(tested, number("r"), names, colours("model", MODELS, on_top=True))])],
        "trials": [Listing("wide", wide)],
        "clone": [Data("clones", pd.DataFrame({"clone": CLONES}))],
    }


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    stored = {name: page_html(blocks) for name, blocks in pages().items()}
    facts = {"units": [("yield", "kg/ha")], "recommended": [("yield", "west")], "indices": INDICES, "traits": ["yield"]}
    report = whole_report("site", stored, cache_folder=cache_folder(), **facts)
    with opened(write(tmp_path_factory.mktemp("tables"), "index.html", report)) as bench:
        yield bench


@pytest.fixture
def at_width(bench):
    yield lambda width: bench.page.set_viewport_size({"width": width, "height": 800})
    bench.page.set_viewport_size({"width": 1440, "height": 900})


def test_a_small_value_keeps_its_digits_beside_a_large_one_and_traits_have_units(bench):
    bench.open("files")
    assert bench.rows("scales")["mean"].tolist() == ["15,234", "801", "0.480", "0.550", "0.0042"]
    assert bench.rows("mixed")["value"].tolist() == ["15,234", "0.48", "0.55", "12.3"]
    assert bench.listing("scales").locator("td").first.inner_text() == "yield (kg/ha)"
    assert bench.listing("mixed").locator("th").last.inner_text() == "predicted yield (kg/ha)"
    assert bench.listing("sets").locator("h3").inner_text() == "Sets · yield (kg/ha) · west"


def test_a_category_is_matched_whole_and_ticks_and_downloads_take_all_its_rows(bench):
    page = bench.open("best")
    table = bench.listing("plots")
    table.get_by_placeholder("Filter rows").fill("Cooked")
    assert bench.csv("plots")["state"].tolist() == ["cooked"] * 45
    table.get_by_role("button", name="Tick all 45").click()
    assert page.locator("#n-ticked").inner_text() == "45"
    table.get_by_placeholder("Filter rows").fill("cook 041")
    assert bench.rows("plots")["clone"].tolist() == CLONES[10:20]
    table.get_by_placeholder("Filter rows").fill("")
    table.get_by_role("button", name="By column").click()
    table.get_by_label("Filter by state").select_option("cooked")
    table.get_by_label("Filter by minutes").fill("< 4,2")
    page.reload()
    bench.drawn()
    assert bench.rows("plots")["clone"].tolist() == CLONES[:10:2]


def test_a_typed_number_may_have_a_decimal_comma_but_is_never_guessed(bench):
    page = with_modules(bench.open("files"), "frame/dom.js")
    typed = {"4,2": 4.2, "-0,125": -0.125, " 4.2": 4.2, "1e3": 1000, "1,250": None, "1,2,3": None, "4 2": None}
    read = "texts => texts.map(typedNumber).map(value => Number.isNaN(value) ? null : value)"
    assert page.evaluate(read, list(typed)) == list(typed.values())


def test_back_returns_to_the_tables_page(bench):
    page = bench.open("best", index="apple")
    bench.listing("plots").get_by_label("Next").click()
    shown = bench.rows("plots")["clone"].tolist()
    bench.open("files")
    page.go_back()
    bench.drawn()
    assert bench.rows("plots")["clone"].tolist() == shown == CLONES[20:40]


def test_pages_open_on_the_first_index_of_the_settings_or_on_the_chosen_one(bench):
    page = bench.open("overview")
    assert page.locator("select[name=index]").input_value() == "zebra"
    bench.choose("index", "apple")
    page.locator("#menu a[data-to=best]").click()
    assert bench.drawn().locator("select[name=index]").input_value() == "apple, trained on joint"


def test_the_search_forgives_zeros_and_slips_and_says_how_many_it_found(bench):
    page = bench.open("files")
    box, options = page.get_by_role("combobox", name="Find a clone"), page.get_by_role("listbox").locator("b")
    for typed, found in {"BGM-447": ["BGM0447"], "TME419": CLONES[-2:-4:-1], "olho vrede": ["Olho Verde"]}.items():
        box.fill(typed)
        options.get_by_text(found[0], exact=True).wait_for()
        assert options.all_inner_texts() == found
    box.fill("bgm")
    options.get_by_text("Show all 100 results").click()
    bench.drawn()
    assert bench.csv("clones")["clone"].tolist() == CLONES[:100]


@pytest.mark.parametrize("width", [1280, 360])
def test_explanations_are_in_sight_and_names_keep_their_ends(bench, at_width, width):
    at_width(width)
    is_whole = """element => {
        const range = document.createRange();
        range.selectNodeContents(element);
        const [text, cell] = [range, element.closest("td")].map(own => own.getBoundingClientRect());
        return text.right <= Math.min(cell.right + 1, innerWidth) && text.bottom <= cell.bottom + 1;
    }"""
    assert bench.open("trials").get_by_text(REASON).first.evaluate(is_whole)
    for view in ("trials", "overview"):
        page = bench.open(view)
        assert all(name.evaluate(is_whole) for name in page.get_by_role("link", name=LONG_NAMES[0]).all())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_table_has_plain_headers_and_the_main_trait_first_and_downloads_keep_the_columns_names(bench):
    bench.open("merit")
    shown = bench.rows("by_trait")
    assert shown.columns.tolist() == ["trait", "clones", "heritability", "p value"]
    assert shown["trait"].tolist() == ["yield", *LONG_TRAITS]
    assert shown["p value"].tolist() == ["1.0e-9", "< 1e-300", "0.200"]
    assert bench.csv("by_trait").columns.tolist() == ["trait", "n_clones", "h2", "p_value"]


def test_on_a_phone_long_traits_and_legends_lose_no_letter(bench, at_width):
    at_width(390)
    cell = bench.open("merit").locator("td", has_text=LONG_TRAITS[0])
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth && cell.clientWidth < innerWidth / 2")
    in_sight = """svg => {
        const { left, right } = svg.getBoundingClientRect();
        const fits = (box) => box.left >= left - 1 && box.right <= right + 1;
        return [...svg.querySelectorAll("text")].filter(text => fits(text.getBoundingClientRect()))
            .map(text => text.textContent);
    }"""
    assert {*LONG_TRAITS, *MODELS} <= set(bench.open("trust").locator(".chart svg").evaluate(in_sight))


def test_a_wide_table_is_printed_in_parts_and_not_in_small_type(bench):
    texts = type_sizes(bench.open("trials").pdf(format="A4", prefer_css_page_size=True))
    assert min(size for _, size in texts) >= 7.9
    printed = " ".join(text for text, _ in texts)
    assert all(printed.count(f"{1234.5 + number + 0.01:,.0f}") == len(LONG_NAMES) for number in range(25))
    assert bench.listing("wide").locator("table").count() == 1


def test_the_crossing_sheet_prints_in_type_that_can_be_read_in_the_field(tmp_path):
    figures = dict.fromkeys([*SHOWN.values(), *(f"expected trait_{number}" for number in range(12))], 1.5)
    crosses = pd.DataFrame(figures | {"cross": range(5), "female": LONG_NAMES, "male": "short", "why": REASON * 3})
    crosses["caution"] = REASON
    path = write(tmp_path, "sheet.xlsx", crossing_workbook({("main", "joint"): Sheet(crosses, REASON * 3)}, "2024A"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run([program("soffice"), profile, "--convert-to", "pdf", path.name], cwd=tmp_path, check=True)
    texts = type_sizes(path.with_suffix(".pdf").read_bytes())
    assert min(size for _, size in texts) >= 9
    printed = "".join(text for text, _ in texts).replace(" ", "")
    assert all(words in printed for words in (*LONG_NAMES, "pollinated", "notes"))
    lines = subprocess.check_output([program("pdftotext"), "-layout", path.with_suffix(".pdf"), "-"], text=True)
    assert "short" not in next(line for line in lines.splitlines() if "pollinated" in line)  # The header has room.
