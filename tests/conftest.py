import os
from functools import cache

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from breedhouse.mixed.solvers import offers
from breedhouse.simulate.programme import simulate_programme
from breedhouse_resources.site import Site
from tests.demo import made_demo
from tests.sites import SMALL, copy_of_shared, refreshed, simulated_site, write

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has the real data and every outside program, so a skip there means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A test may not skip in CI: {report.longrepr}"
    return report


REAL_SETTINGS = '[model]\nkinds = ["gblup", "haplotype"]\n[validation]\nschemes = ["kfold"]\n'
LONGEST = ("test_docs", "test_up", "test_refresh", "test_crashes")
"""These start first, so that no worker is left alone with one at the end."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(
        key=lambda item: next((n for n, name in enumerate(LONGEST) if f"tests/{name}" in item.nodeid), len(LONGEST))
    )


@pytest.fixture(scope="session")
def programme():
    return simulate_programme(seed=1, **SMALL)


@pytest.fixture
def site(tmp_path, programme):
    """A small simulated site with two institutes, not yet refreshed."""
    return simulated_site(tmp_path / "site", programme)


@pytest.fixture(scope="session")
def demo_site(tmp_path_factory):
    """The refreshed demo. Do not change it: work on a copy."""
    return made_demo(_of_all_workers(tmp_path_factory) / "manual")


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
