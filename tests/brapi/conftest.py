from functools import partial

import httpx
import pytest

from breedhouse.brapi.client import Client
from tests.brapi.breedbase import PASSWORD, USER
from tests.brapi.holdings import SMALL_PEDIGREE, holdings, small_download, small_vcf
from tests.brapi.pulls import TOKEN, pulling_site
from tests.brapi.server import Server

TLS = httpx.create_ssl_context()
"""Loading the certificates for each client would take longer than most pulls here."""


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds for which the client would have slept."""
    slept = []
    monkeypatch.setattr("breedhouse_orchestration.actions.pulling.Client", partial(Client, sleep=slept.append))
    monkeypatch.setattr("httpx.Client", partial(httpx.Client, verify=TLS))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("IITA_BRAPI_TOKEN", TOKEN)
    monkeypatch.setenv("IITA_USER", USER)
    monkeypatch.setenv("IITA_PASSWORD", PASSWORD)
    return slept


@pytest.fixture
def server():
    with Server(holdings(small_download(), SMALL_PEDIGREE, small_vcf())) as serving:
        serving.token = TOKEN
        yield serving


@pytest.fixture
def site(tmp_path, server):
    return pulling_site(tmp_path / "site", server)
