"""The report with 23,000 clones, 500,000 plots and 40 traits: `python -m benchmarks.workbench [FOLDER]`.

A folder keeps the site, so that a second run only draws the pages and opens them. It needs Chromium on the PATH.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Row, show
from benchmarks.workbench_site import CLONES, N_CHECKS, large_site
from breedhouse.reports.page import address, all_pages
from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published

DRAWN = """async () => {
    const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    do await frame(); while (document.querySelector("main")?.ariaBusy !== "false");
}"""
OPEN_CLONE = """target => new Promise((done) => {
    new MutationObserver(() => done()).observe(document.body, { subtree: true, attributeFilter: ["data-opened"] });
    location.hash = target;
})"""
"""Until the clone's ranks, cautions and values are drawn, with their chart. The sections further down follow."""
Timing = tuple[float, float]
"""Seconds on the clock, and of the page's own thread: the second hardly depends on what else the machine does."""


def drawing(site: Site) -> Iterator[Row]:
    seconds = {}
    with open_session(site) as session:
        for page in all_pages():
            started = time.process_time()
            all_steps()[f"{page.name}_page"].run(session, {"page": page.name})
            seconds[page.name] = time.process_time() - started
        publish(session)
        sizes = dict(session.database.query("SELECT page, length(html) FROM report_pages"))
    for name, spent in seconds.items():
        if spent > 1:
            yield f"Building the page `{name}`", f"{spent:.1f} s of CPU, {sizes.get(name, 0) / 1e6:.0f} MB", "", None
    yield "Building all pages", f"{sum(seconds.values()):.0f} s of CPU", "", None


def timer(page: Page) -> Callable[..., Timing]:
    """Times an action, until `until` has run in the page: by default, until all is drawn and painted."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def timed(action: Callable[[], object], until: str = DRAWN) -> Timing:
        before = busy()
        started = time.perf_counter()
        action()
        page.evaluate(until)
        return time.perf_counter() - started, busy() - before

    return timed


def row(work: str, timings: list[Timing], goal: float | None = None) -> Row:
    clock, thread = (median(own) for own in zip(*timings, strict=True))
    measured = f"{clock:.2f} s ({thread:.2f} s of its thread)"
    return work, measured, f"under {goal:g} s" if goal else "", clock < goal if goal else None


def browsing(site: Site, page: Page) -> Iterator[Row]:
    timed = timer(page)

    def go(view: str, /, **menus: str | list[str]) -> Timing:
        return timed(lambda: page.evaluate("target => { location.hash = target; }", address(view, **menus)))

    def clones(work: str, names: Iterable[str]) -> Iterator[Row]:
        opening, rest = [], []
        for name in names:
            opening.append(timed(partial(page.evaluate, OPEN_CLONE, address("clone", name=name)), until="0"))
            rest.append(timed(lambda: None))
        yield row(work, opening, 0.5)
        yield row("  then the sections further down", rest)

    def slide(weight: float) -> Timing:
        move = "(slider, weight) => { slider.value = weight; slider.dispatchEvent(new Event('input')); }"
        slider = page.get_by_role("slider", name="Weight of root_yield").element_handle()
        return timed(lambda: slider.evaluate(move, weight))

    yield "The file", f"{site.report.stat().st_size / 1e6:.0f} MB", "", None
    yield row("The first page", [timed(lambda: page.goto(site.report.as_uri(), wait_until="commit"))], 2)
    yield row("Reading the rest of the file", [timed(page.wait_for_load_state)])
    yield from clones("The first clone, with the libraries", CLONES[2000:2001])
    yield from clones("A clone", CLONES[3000::4000])
    yield from clones("A check that grew in 2,500 trials", CLONES[2:N_CHECKS])
    yield row("A trial", [go("trial", name=f"2020-PYT-{number}") for number in (1, 50, 100)])
    yield row("Opening the sliders", [go("index")])
    yield row("A slider", [slide(weight) for weight in (0.5, 1, 1.5, 2.5, 3, -1, 2)], 0.2)
    page.get_by_role("button", name="List every clone").click()
    page.evaluate(DRAWN)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    ranked = pd.read_csv(download.value.path()).dropna(subset="rank")["clone"]
    with open_published(site.warehouse) as warehouse:
        _, truth = warehouse.query("SELECT clone FROM selection_index WHERE rank IS NOT NULL ORDER BY rank")
    n_same = sum(ours == theirs for ours, (theirs,) in zip(ranked, truth, strict=True))
    yield "Ranks that equal the warehouse's", f"{n_same:,} of {len(truth):,}", "all", n_same == len(truth)


def opened(site: Site) -> list[Row]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        return list(browsing(site, page))


def main(folder: Path) -> None:
    site = Site.at(folder) if (folder / "breedhouse.toml").exists() else large_site(folder)
    show([*drawing(site), *opened(site)])


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
