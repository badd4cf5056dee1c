import io
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from python_calamine import CalamineWorkbook

from breedhouse.reports.page import address
from tests.sites import program

_TEXT_WITHOUT_UNIT = "cell => cell.textContent.replace(cell.querySelector('.unit')?.textContent ?? '', '')"
_GO_TO = """target => new Promise(done => {
    const before = location.hash;
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = target;
    if (location.hash === before) done();
})"""
_RUN_AS_MODULE = """source => {
    window.hasModules = false;
    const nonce = document.querySelector("script[type=importmap]").nonce;
    document.head.append(Object.assign(document.createElement("script"), { type: "module", nonce, text: source }));
}"""


@contextmanager
def browser_page(*allowed):
    """A Chromium page that can load only addresses with an `allowed` start. Yields it and a list of what went wrong."""
    path, problems = program("chromium"), []

    def guard(route):
        if route.request.url.startswith(allowed):
            route.continue_()
        else:
            problems.append(f"asked for {route.request.url}")
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        page.route("**/*", guard)
        page.on("pageerror", lambda error: problems.append(str(error)))
        yield page, problems
        browser.close()


class Workbench:
    """A report in a browser."""

    def __init__(self, page, path, site):
        self.page = page
        self.url = path.as_uri()
        self.site = site

    def open(self, view, /, **menus):
        """Go to an address, and wait until it is drawn."""
        target = address(view, **menus)
        if not self.page.url.startswith(self.url):
            self.page.goto(self.url + target)
        elif self.page.url == self.url + target:
            self.page.reload()
        else:
            self.page.evaluate(_GO_TO, target)
        return self.drawn()

    def drawn(self):
        """Wait for what a click, a menu or Back has begun to draw."""
        self.page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done)))")
        self.page.locator("main[aria-busy=false]").wait_for()
        return self.page

    def choose(self, menu, value, within=None):
        (within or self.page).locator(f'select[name="{menu}"]').first.select_option(value)
        return self.drawn()

    def listing(self, name):
        return self.page.locator(f'.listing[data-name="{name}"]')

    def rows(self, name):
        """The text of the rows that a table has on show, under its headers. Units are left out."""
        table = self.listing(name).locator("table")
        cells = f"rows => rows.map(row => [...row.cells].map({_TEXT_WITHOUT_UNIT}))"
        header = table.locator("thead tr").first.locator("th").evaluate_all(f"all => all.map({_TEXT_WITHOUT_UNIT})")
        return pd.DataFrame(table.locator("tbody tr").evaluate_all(cells), columns=header)

    def download(self, button):
        """Click, and give the bytes that are saved."""
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path()).read_bytes()

    def csv(self, name):
        """All rows of a table, by its CSV button."""
        return pd.read_csv(io.BytesIO(self.download(self.listing(name).get_by_role("button", name="CSV"))))

    def excel(self, name):
        """All rows of a table, by its Excel button, each cell with the type that it has in the file."""
        content = self.download(self.listing(name).get_by_role("button", name="Excel"))
        header, *rows = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python()
        return pd.DataFrame(rows, columns=header)


def with_modules(page, *names):
    """Let the test's own scripts call what these modules of the report export."""
    source = "".join(f'Object.assign(window, await import("{name}"));' for name in names)
    page.evaluate(_RUN_AS_MODULE, f"{source} window.hasModules = true;")
    page.wait_for_function("() => window.hasModules")
    return page


def type_sizes(pdf):
    """The size in points of each piece of text in a PDF, by Poppler."""
    command = [program("pdftohtml"), "-xml", "-stdout", "-i", "-zoom", "3", "-", "-"]
    root = ElementTree.fromstring(subprocess.run(command, input=pdf, capture_output=True, check=True).stdout)
    sizes = {font.get("id"): float(font.get("size")) / 3 for font in root.iter("fontspec")}
    return [("".join(text.itertext()), sizes[text.get("font")]) for text in root.iter("text")]


def n_printed_sheets(page, paper):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))


@contextmanager
def opened(report):
    """A site's report, or the one at a path. Any error in the console, and any request, fails the test."""
    path, site = (report, None) if isinstance(report, Path) else (report.report, report)
    with browser_page(path.as_uri(), "blob:") as (page, problems):
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        try:
            yield Workbench(page, path, site)
        finally:
            assert problems == []


@pytest.fixture
def workbench(demo_site):
    with opened(demo_site) as bench:
        yield bench
