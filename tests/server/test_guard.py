"""Who gets in. `test_up` tries every route of a real server."""

import sys

import pytest
from starlette.testclient import TestClient

from breedhouse_orchestration.server.secrets import site_secrets
from breedhouse_resources.site import Site
from tests.server.apps import SECRETS, app_of
from tests.sites import write

HERE = "http://127.0.0.1:3000"
PROXY = "https://breeding.example.org"


@pytest.fixture
def site(tmp_path):
    write(tmp_path, "breedhouse.toml", "")
    write(tmp_path, "reports/index.html", "<html>the report")
    return Site.at(tmp_path)


def client_of(site, address=HERE, public=None):
    return TestClient(app_of(site, public)[0], address)


@pytest.mark.skipif(sys.platform == "win32", reason="it reads POSIX permissions")
def test_the_secrets_are_private_outlive_a_restart_and_are_replaced_once_others_could_read_them(site):
    first, path = site_secrets(site), site.private / "secrets.json"
    assert (path.stat().st_mode & 0o777, site_secrets(site)) == (0o600, first)
    assert first.edit != first.read
    path.chmod(0o644)
    assert not set(site_secrets(site)) & set(first)
    path.write_text('{"edit": "", "read": ""}')
    assert (site_secrets(site).role_of(""), path.stat().st_mode & 0o777) == (None, 0o600)


def test_the_address_moves_its_secret_into_a_cookie_that_scripts_cannot_read(site):
    client = client_of(site)
    assert [client.get(f"/?token={wrong}").status_code for wrong in ("", "é", SECRETS.edit[:-1])] == [401] * 3
    first = client.get(f"{HERE}//elsewhere.example/?a=1&token={SECRETS.edit}", follow_redirects=False)
    assert (first.status_code, first.headers["location"]) == (303, "/elsewhere.example/?a=1")
    assert {"HttpOnly", "SameSite=lax"} <= set(first.headers["set-cookie"].split("; "))
    page = client.get("/")
    assert page.text.endswith("the report") and 'data-role="edit"' in page.text
    assert (page.headers["cache-control"], page.headers["x-frame-options"]) == ("no-store", "DENY")


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("POST", {"origin": HERE, "sec-fetch-site": "same-origin"}, 200),
        ("POST", {"origin": "http://localhost:8000", "host": "localhost:8000"}, 200),  # An SSH tunnel.
        ("POST", {}, 403),
        ("POST", {"origin": "null"}, 403),
        ("POST", {"origin": "http://127.0.0.1:3001"}, 403),
        ("POST", {"origin": "http://127.0.0.1.example.org", "host": "127.0.0.1.example.org"}, 403),
        ("GET", {"host": "elsewhere.example"}, 403),
        ("GET", {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"}, 403),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, 403),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),  # A link in a mail.
    ],
)
def test_the_cookie_counts_only_on_the_servers_own_pages(site, method, headers, status):
    client = client_of(site)
    client.get(f"/?token={SECRETS.edit}")
    path = "/api/refresh" if method == "POST" else "/"
    assert client.request(method, path, headers=headers, content="{}").status_code == status


def test_the_second_secret_reads_results_and_frozen_files_and_nothing_else(site):
    write(site, "releases/first/crossing_sheet.xlsx", "sheet")
    (site.root / "releases/first/link").symlink_to(site.settings_file)
    client = client_of(site)
    assert 'data-role="read"' in client.get(f"/?token={SECRETS.read}").text
    assert client.get("/api/files").json()["releases"] == [{"name": "first", "files": ["crossing_sheet.xlsx"]}]
    sheet = client.get("/files/releases/first/crossing_sheet.xlsx")
    assert (sheet.text, sheet.headers["content-disposition"].split(";")[0]) == ("sheet", "attachment")
    write(site, "designs/água/água.csv", "plots")
    assert client.get("/designs/água/água.csv", follow_redirects=True).text == "plots"
    for path in (
        "releases/first/link",
        "releases/%2E%2E/breedhouse.toml",
        "%2E/reports/index.html",
        "releases/first/*",
    ):
        assert client.get(f"/files/{path}").status_code == 404
    assert client.get("/api/site").status_code == 403


def test_behind_a_proxy_only_its_address_is_added(site):
    assert client_of(site, PROXY).get(f"/?token={SECRETS.edit}").status_code == 403
    client = client_of(site, PROXY, PROXY)
    assert "Secure" in client.get(f"/?token={SECRETS.edit}", follow_redirects=False).headers["set-cookie"]
    for headers, status in [
        ({"origin": PROXY, "authorization": "Basic the-proxys-own"}, 200),
        ({"origin": PROXY, "host": "127.0.0.1:3000"}, 200),
        ({"origin": PROXY.replace("https", "http")}, 403),
        ({"origin": "https://other.example.org", "x-forwarded-host": "other.example.org"}, 403),
    ]:
        assert client.post("/api/refresh", json={}, headers=headers).status_code == status
