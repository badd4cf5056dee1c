import gc
import os
from functools import cache

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from breedhouse.mixed.solvers import offers
from breedhouse.simulate.programme import simulate_programme
from breedhouse_resources.site import Site
from tests.demo import made_demo
from tests.sites import SMALL, copy_of_shared, refreshed, simulated_site, write

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis would also draw the constants of whichever of our modules are imported by then, which differs by worker.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has the real data and every outside program, so a skip there means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A test may not skip in CI: {report.longrepr}"
    return report


REAL_SETTINGS = '[model]\nkinds = ["gblup", "haplotype"]\n[validation]\nschemes = ["kfold"]\n'
FIRST = ("test_docs", "brapi", "formats", "test_up", "test_refresh", "test_crashes", "released", "test_dagster_truth")
"""The longest start early, so that no worker is left alone with one at the end.

While one worker makes the demo, which compiles most kernels, the other has tests that need few of those.
"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: next((n for n, name in enumerate(FIRST) if f"tests/{name}" in item.nodeid), len(FIRST)))


@pytest.fixture(scope="module", autouse=True)
def _less_to_collect():
    """The garbage collector would search every imported module and every collected test again and again."""
    if gc.get_freeze_count():
        gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def programme():
    return simulate_programme(seed=1, **SMALL)


@pytest.fixture
def site(tmp_path, programme):
    """A small simulated site with two institutes, not yet refreshed."""
    return simulated_site(tmp_path / "site", programme)


@pytest.fixture(scope="session")
def gebv_site(tmp_path_factory, programme):
    """The same, refreshed as far as `gebv`. Do not change it: work on a copy."""
    return refreshed(simulated_site(tmp_path_factory.mktemp("gebv"), programme), "gebv")


@pytest.fixture(scope="session")
def demo_site(tmp_path_factory):
    """The refreshed demo. Do not change it: work on a copy."""
    return made_demo(_of_all_workers(tmp_path_factory) / "manual")


@pytest.fixture(scope="module")
def bench(demo_site):
    """The demo's report in a browser."""
    from tests.browser import opened  # Late: most tests need no browser.

    with opened(demo_site) as bench:
        yield bench


@pytest.fixture(scope="session")
def real_site(tmp_path_factory):
    """`real_site("gebv")` builds some tables of the one copy of the real site that all workers share."""
    folder = _of_all_workers(tmp_path_factory)
    with FileLock(folder / "real.lock"):
        if not (folder / "real").exists():
            site = copy_of_shared("cassava-site", folder / "real")
            write(site, "breedhouse.toml", site.settings_file.read_text() + REAL_SETTINGS)
    site = Site.at(folder / "real")
    return cache(lambda *tables: refreshed(site, *tables))


def _of_all_workers(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(params=["absorbed environment", "absorbed genetic", "spectral"])
def each_solver(request, monkeypatch):
    """Runs a test with each solver that suits a genomic model, whatever its size."""

    def preferred(model, n_steps):
        return [offer for offer in offers(model, n_steps) if offer.name == request.param] or offers(model, n_steps)

    monkeypatch.setattr("breedhouse.mixed.solvers.offers", preferred)
