"""The report's frame, on pages made for the purpose: odd names, long tables and many traits."""

import base64
import gzip
import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse import reports
from breedhouse.cache import cache_folder
from breedhouse.reports.attention import CONCERNS, grouped_notes
from breedhouse.reports.causes import CAUSES
from breedhouse.reports.html import page_html, whole_report
from breedhouse.reports.packing import Packer, json_bytes
from breedhouse.reports.page import SECTIONS, Choice, Data, Listing, Text, Tiles, all_pages
from breedhouse.reports.season import MOST_ROWS, Card, Cards, changes
from breedhouse_assets.framework.step import SUCCEEDS
from breedhouse_orchestration.plan import all_steps
from tests.browser import n_printed_sheets, opened, type_sizes

pytestmark = pytest.mark.slow

NAMES = [
    *("=1+1", "+A1", "-2+3", "@SUM(A1)", "1E5", "007", "2019-01-01", "50%"),
    *("</script><script>document.title='hacked'</script>", "<img src=x onerror=alert(1)> &amp; é", "<!--"),
    *('a "b", c?d=e&f#g', "__proto__"),
]
TRAITS = [f"trait_{number}" for number in range(40)]
N_CLONES = 600


@pytest.fixture(scope="module")
def values():
    rows = pd.MultiIndex.from_product([TRAITS, [f"c{n}" for n in range(N_CLONES)]], names=["trait", "clone"])
    rows = rows.to_frame(index=False)
    rows["gebv"] = np.random.default_rng(0).normal(size=len(rows)).round(5)
    rows.loc[rows["clone"] == "c7", "gebv"] = np.nan
    return rows


def fullest_season():
    long = "A name far longer than any breeder would give to anything " * 3
    rows = pd.DataFrame({"rank": range(MOST_ROWS), "clone": long, "index": 1.5, "predictive_ability": 0.5})
    cards = [Card(f"Card {number}", long * 3, "#best", rows, is_wide=number < 2) for number in range(8)]
    return [Tiles({"trials": 2000, "plots": 500_000}), Choice("index", {"one": [Cards(cards)]})]


@pytest.fixture(scope="module")
def bench(tmp_path_factory, values):
    odd = pd.DataFrame({"clone": NAMES, NAMES[9]: np.arange(len(NAMES)) - 1.5})
    pages = {
        "overview": fullest_season(),
        "best": [Listing("values", values, ["trait"]), Choice("trait", {trait: [Text(trait)] for trait in TRAITS})],
        "files": [Choice("name", {name: [Text(name)] for name in NAMES}), Listing("odd", odd, title=NAMES[8])],
    }
    stored = {name: page_html(blocks) for name, blocks in pages.items()}
    path = tmp_path_factory.mktemp("frame") / "index.html"
    report = whole_report(NAMES[8], stored, cache_folder=cache_folder(), traits=TRAITS[:-3:-1], notice=NAMES[9])
    path.write_text(report, encoding="utf-8")
    with opened(path) as bench:
        yield bench


def test_names_stay_text_on_the_page_in_addresses_and_in_downloads(bench):
    page = bench.open("files")
    assert bench.rows("odd")["clone"].tolist() == NAMES
    assert bench.rows("odd").columns[1] == page.locator(".notice").inner_text() == NAMES[9]
    links = "links => links.map(link => new URLSearchParams(link.hash.replace('#clone', '')).get('name'))"
    assert bench.listing("odd").locator("tbody a").evaluate_all(links) == NAMES
    assert bench.excel("odd").to_dict("list") == {"clone": NAMES, NAMES[9]: [n - 1.5 for n in range(len(NAMES))]}
    assert bench.csv("odd")["clone"].tolist() == [f"'{name}" for name in NAMES[:4]] + NAMES[4:]
    for name in NAMES[8:11]:
        bench.listing("odd").get_by_placeholder("Filter rows").fill(name.upper())
        assert bench.rows("odd")["clone"].tolist() == [name]
    bench.choose("name", NAMES[11])
    page.reload()
    assert bench.drawn().locator("[data-chosen] p").inner_text() == NAMES[11]
    assert page.locator("main img").count() == 0
    assert page.title() == f"Files · {NAMES[8]}"


def test_the_indices_traits_lead_and_menus_of_one_name_move_together(bench):
    page = bench.open("best")
    first, second = page.locator("select[name=trait]").all()
    assert first.locator("option").all_inner_texts() == [*TRAITS[:-3:-1], *TRAITS[:-2]]
    bench.choose("trait", "trait_5")
    assert second.input_value() == "trait_5"
    assert bench.listing("values").locator("h3").inner_text() == "Values · trait_5"


def test_order_and_filters_are_in_the_address_and_in_the_downloads(bench, values):
    page = bench.open("best", trait="trait_3")
    own = values[values["trait"] == "trait_3"]
    table = bench.listing("values")
    for is_ascending in (True, False):
        table.locator("th", has_text="gebv").get_by_role("button").press("Enter")
        page.wait_for_url(re.compile(f"values.sort={'' if is_ascending else '-'}gebv"))
        expected = own.sort_values("gebv", ascending=is_ascending, kind="stable")
        np.testing.assert_array_equal(bench.csv("values")["gebv"], expected["gebv"])
    table.get_by_role("button", name="By column").click()
    for condition, passes in {"-1..-0.5": own["gebv"].between(-1, -0.5), "<= 0.25": own["gebv"] <= 0.25}.items():
        table.get_by_label("Filter by gebv").fill(condition)
        assert f"of {passes.sum()} rows" in table.inner_text()
    table.get_by_placeholder("Filter rows").fill("c1")
    page.reload()
    bench.drawn()
    expected = expected[(expected["gebv"] <= 0.25) & expected["clone"].str.startswith("c1")]
    assert bench.csv("values")["clone"].tolist() == expected["clone"].tolist()


def test_a_term_explains_itself_to_pointer_and_keyboard(bench):
    page = bench.open("best")
    header = bench.listing("values").locator("th", has_text="gebv")
    for reach in (header.hover, header.get_by_role("button").focus):
        reach()
        assert "expected to pass on" in page.get_by_role("tooltip").inner_text()
        page.keyboard.press("Escape")
        assert not page.get_by_role("tooltip").is_visible()


def test_the_fullest_season_prints_on_one_sheet(bench):
    page = bench.open("overview")
    assert min(size for _, size in type_sizes(page.pdf(format="A4"))) >= 7.9
    assert n_printed_sheets(page, "A4") == n_printed_sheets(page, "Letter") == 1


def test_an_unknown_address_says_so(bench):
    assert bench.open("constructor").locator("h1").inner_text() == "No such page"


def test_only_the_chosen_list_of_a_long_table_needs_unpacking():
    rows = pd.DataFrame({"trait": np.repeat(["a", "b"], 70_000), "n": np.arange(140_000)})
    packer = Packer()
    listing = packer.plain(Listing("long", rows, ["trait"]))
    assert len(json_bytes(listing)) < 500
    second = packer.numbered[listing["lists"][1]["content"]["$chunk"]]
    assert json.loads(gzip.decompress(base64.b64decode(second)))["rows"]["columns"] == [list(range(70_000, 140_000))]


@given(st.lists(st.floats(), min_size=1), st.text())
def test_any_numbers_and_text_survive_the_page(numbers, text):
    frame = pd.DataFrame({"number": numbers, "text": text})
    blocks, chunk = re.findall(r">([^<]*)</script>", page_html([Listing("any", frame), Data(text, frame, None)]))
    finite = [number if np.isfinite(number) else None for number in numbers]
    rounded, texts = json.loads(blocks)[0]["lists"][0]["content"]["rows"]["columns"]
    np.testing.assert_allclose(np.array(rounded, float), np.array(finite, float), rtol=5.1e-7)
    assert texts == [text] * len(numbers)
    assert json.loads(gzip.decompress(base64.b64decode(chunk)))["columns"][0] == finite


def test_the_index_that_was_not_built_comes_before_fifty_other_warnings():
    notes = [("warning", "s", "trials_are_replicated", '{"institute": "a"}', trait, "Weak.") for trait in TRAITS]
    notes += [("warning", "s", "trials_are_replicated", '{"institute": "b"}', trait, "Weak.") for trait in TRAITS[:10]]
    notes += [("skipped", "s", None, "{}", "x", "Too few."), ("warning", "s", "a_new_check", "{}", "y", "Odd.")]
    notes += [("warning", "s", "indices_are_sound", "{}", "[indices.main]", "No such trait.")]
    groups = grouped_notes(notes, ["trait_30", "trait_3"])
    assert [group.concern.name for group in groups] == ["decisions", "layouts", "others", "skipped"]
    assert len(groups[1].lines) == len(TRAITS)
    assert [line[:2] for line in groups[1].lines[:3]] == [("trait_30", "a"), ("trait_3", "a, b"), ("trait_0", "a, b")]


def test_the_season_compares_the_recommended_decisions_with_the_latest_release():
    compared = [("parents", "main", "joint", 20, 20, 7), ("parents", "main", "coast", 20, 20, 1)]
    compared = pd.DataFrame(
        [*compared, ("advancement", "pyt", "coast", 30, 30, 30)],
        columns=["kind", "name", "training", "n_released", "n_today", "n_kept"],
    )
    plans = pd.DataFrame({"index_name": "main", "training": ["coast", "joint"], "is_recommended": [False, True]})
    frames = {
        "releases": pd.DataFrame({"release": ["new", "old"], "created_at": ["2025-03-01T10:00", "2024-03-01T10:00"]}),
        "input_changes": pd.DataFrame({"kind": ["file", "file", "setting"]}),
        "decision_comparison": compared,
        "plan_choice": plans,
        "index_terms": plans,
    }

    def read(table, *columns):
        return frames[table][list(columns or frames[table])]

    card = changes(SimpleNamespace(read=read, distinct=read))
    assert card.text == "2 files and 1 other input changed since the release “new” of 2025-03-01."
    assert card.rows.to_numpy().tolist() == [["Best parents of main", 20, 7, 13], ["Advancing under pyt", 30, 30, 0]]


def test_concerns_and_pages_name_only_what_exists():
    checks = {check for step in all_steps().values() for check in step.checks} | {SUCCEEDS}
    assert {check for concern in CONCERNS for check in concern.checks} <= checks
    assert set(CAUSES) <= checks
    assert {concern.page for concern in CONCERNS} <= {None, *(page.name for page in all_pages())}
    assert {page.section for page in all_pages()} <= {None, *SECTIONS}


def test_every_module_is_imported_by_another():
    """One that is not would silently add none of its views or blocks."""
    paths = list(Path(reports.__file__).parent.rglob("*.js"))
    imports = [(path, name) for path in paths for name in re.findall(r'(?m)^import .*"(.+)";$', path.read_text())]
    assert [path.name for path in set(paths) - {(path.parent / name).resolve() for path, name in imports}] == [
        "main.js"
    ]
