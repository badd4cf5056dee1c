"""Servers that misbehave: a pull gives the right files or says why not, and keeps its token."""

import logging
from collections import Counter
from itertools import count
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.brapi.client import MAX_ATTEMPTS, MAX_POLLS
from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.folder import land, safe_name
from breedhouse.brapi.paging import pages
from breedhouse_orchestration.actions.pulling import pull_site, servers
from breedhouse_resources.settings import SettingsError, load_settings
from tests.brapi.pulls import TOKEN, TRIALS, VCF, failures, files_in, pulled, pulling_site, states
from tests.brapi.server import Reply, Server
from tests.sites import write

pytestmark = pytest.mark.slow

LOGIN_PAGE = b"<!DOCTYPE html><title>Please log in</title>"


def pagination(reply):
    return reply.body["metadata"].get("pagination", {})


def growing_total(request, reply):
    if pagination(reply):
        pagination(reply)["totalCount"] += 10 * (pagination(reply)["currentPage"] + 1)


def total_so_far(request, reply):
    if pagination(reply):
        pagination(reply).update(totalCount=pagination(reply)["currentPage"] * 10 + pagination(reply)["pageSize"])


def null_pagination(request, reply):
    reply.body["metadata"]["pagination"] = None


def zero_pagination(request, reply):
    pagination(reply).update(currentPage=0, pageSize=0, totalCount=0, totalPages=0)


def refusing_pages_beyond_the_last(request, reply):
    return Reply(400) if pagination(reply).get("pageSize") == 0 else None


def saved_searches_with_200(request, reply):
    reply.status = 200


def every_third(spoil):
    turns = count()
    return lambda request, reply: spoil(reply) if next(turns) % 3 == 0 else None


MISBEHAVIOUR = {
    "pages of 10": {},
    "a growing total": {"fault": growing_total},
    "a total of the rows so far": {"fault": total_so_far},
    "null pagination": {"fault": null_pagination},
    "zero pagination": {"fault": zero_pagination},
    "400 beyond the last page": {"fault": refusing_pages_beyond_the_last},
    "202": {"polls": 3},
    "a saved search with 200": {"polls": 1, "fault": saved_searches_with_200},
    "429": {"fault": every_third(lambda reply: Reply(429, headers={"Retry-After": "3"}))},
    "500": {"fault": every_third(lambda reply: Reply(500))},
    "a cut connection": {"fault": every_third(lambda reply: Reply(200, reply.body, is_cut=True))},
    "HTML for JSON": {"fault": every_third(lambda reply: Reply(200, LOGIN_PAGE))},
}


@pytest.mark.parametrize("name", MISBEHAVIOUR)
def test_passing_faults_change_no_file(site, server, name):
    assert set(states(site).values()) == {"written"}
    vars(server).update(page_size=10, **MISBEHAVIOUR[name])
    assert list(states(site).values()) == ["unchanged"] * 6


def test_pages_by_token(site, server):
    pulled(site)
    server.absent = {"allelematrix"}

    def by_token(request, reply):
        if request.path == "calls":
            start = int(request.query.get("pageToken", 0))
            reply.body["result"]["data"] = server.held["calls"][start : start + 50]
            pagination(reply)["nextPageToken"] = str(start + 50) if start < 100 else None

    server.fault = by_token
    assert states(site)["genotypes GBS"] == "unchanged"
    assert len(server.asked("calls")) == 3


def complaint(message):
    return {"metadata": {"status": [{"messageType": "ERROR", "message": message}]}, "result": {"data": []}}


def with_rows(reply, rows):
    return Reply(200, reply.body | {"result": {"data": rows}})


LASTING = {
    "500 Internal Server Error, in each of 6": lambda reply, rows: Reply(500),
    "has not expired": lambda reply, rows: Reply(401, complaint(f"Bad token {TOKEN}")),
    "connection broke": lambda reply, rows: Reply(200, reply.body, is_cut=True),
    "a web page": lambda reply, rows: Reply(200, LOGIN_PAGE + TOKEN.encode()),
    "said 'No such view'": lambda reply, rows: Reply(200, complaint("No such view")),
    "announced 24 rows and sent 10": lambda reply, rows: with_rows(reply, rows[:10]),
    "pages overlap": lambda reply, rows: with_rows(reply, rows[5 * pagination(reply)["currentPage"] :][:10]),
    "not as BrAPI 2 describes": lambda reply, rows: with_rows(reply, [{"value": "1"}]),
    "contains the token": lambda reply, rows: with_rows(reply, [rows[0] | {"value": TOKEN}]),
    f"after {MAX_POLLS} requests": lambda reply, rows: Reply(202),
    "redirects more than": lambda reply, rows: Reply(302, headers={"Location": "?studyDbId=2"}),
}


@pytest.mark.parametrize("cause", LASTING)
def test_a_study_that_fails_keeps_its_file_and_stops_no_other(tmp_path, server, caplog, cause):
    site = pulling_site(tmp_path, server, "variant_sets = []")
    caplog.set_level(logging.DEBUG)
    pulled(site)
    before = files_in(site.root / "landing")
    for row in server.held["observations"]:
        row["value"] = "7"
    rows = [row for row in server.held["observations"] if row["studyDbId"] == "2"]
    server.page_size = 10
    server.fault = lambda request, reply: request.query.get("studyDbId") == "2" and LASTING[cause](reply, rows)
    [(subject, message)] = failures(site).items()
    assert subject == "study PYT 2"
    assert cause in message
    after = files_in(site.root / "landing")
    assert {PurePosixPath(name).name for name in after if after[name] != before[name]} == {"study-1.csv", "study-3.csv"}
    assert TOKEN not in message + caplog.text


def test_waits_grow_and_honour_retry_after(site, server, waits):
    dated = {"Date": "Wed, 21 Oct 2015 07:28:00 GMT", "Retry-After": "Wed, 21 Oct 2015 07:30:00 GMT"}
    replies = iter([Reply(429, headers={"Retry-After": "45"}), Reply(503, headers=dated), *[Reply(500)] * 3])
    server.fault = lambda request, reply: next(replies, None)
    assert not failures(site)
    assert waits[:2] == [45, 120]
    assert [int(wait) for wait in waits[2:]] == [4, 8, 16]


def test_a_long_retry_after_ends_the_pull_and_the_next_carries_on(site, server, waits):
    go_away = Reply(429, headers={"Retry-After": "7200"})
    server.fault = lambda request, reply: request.query.get("studyDbId") == "2" and go_away
    assert "a wait of 120 minutes" in failures(site)[server.url]
    assert (server.requests[-1].query["studyDbId"], waits) == ("2", [])
    server.fault = lambda request, reply: None
    assert states(site)["study PYT 1"] == "resumed"
    assert (site.root / TRIALS / "study-3.csv").exists()


@pytest.mark.parametrize(("resume", "state"), [(True, "resumed"), (False, "unchanged")])
def test_an_interrupted_pull_is_resumed(site, server, resume, state):
    pull = pull_site(site, servers(site))
    next(outcome for outcome in pull if outcome.subject.endswith("PYT 2"))
    pull.close()
    server.requests.clear()
    assert Counter(states(site, resume=resume).values()) == Counter([state] * 2 + ["unchanged"] + ["written"] * 3)
    assert bool(server.asked("observations", studyDbId="1")) != resume
    assert set(states(site).values()) == {"unchanged"}


def test_genotypes_are_resumed_at_the_page_that_failed(site, server):
    server.page_size = 10
    server.fault = lambda request, reply: request.query.get("dimensionVariantPage") == "1" and Reply(500)
    assert list(failures(site)) == ["genotypes GBS"]
    assert not (site.root / VCF).exists()
    server.fault = lambda request, reply: None
    server.requests.clear()
    assert states(site)["genotypes GBS"] == "written"
    assert [request.query["dimensionVariantPage"] for request in server.asked("allelematrix")] == ["1", "1"]
    assert states(site)["genotypes GBS"] == "unchanged"
    assert len(server.asked("allelematrix")) == 6


def test_a_server_that_is_down_does_not_stop_another_institute(tmp_path, server, waits):
    with Server({}) as stopped:
        pass
    site = pulling_site(tmp_path, server, f'[institutes.ciat.brapi]\nurl = "{stopped.url}"\n')
    [message] = failures(site).values()
    assert "127.0.0.1 cannot be reached" in message
    assert len(waits) == MAX_ATTEMPTS - 1
    assert (site.root / VCF).exists()


@pytest.mark.parametrize(
    ("token", "cause"), [("", "is not set"), ("expired-secret", "401"), ("two\nline-secret", "has spaces")]
)
def test_a_bad_token_is_told_at_once_and_not_shown(site, server, monkeypatch, token, cause):
    monkeypatch.setenv("IITA_BRAPI_TOKEN", token)
    [message] = failures(site).values()
    assert cause in message
    assert "secret" not in message
    assert len(server.requests) <= 1


@pytest.mark.parametrize(
    "line",
    [
        'url = "https://me:secret@example.org/brapi/v2"',
        'url = "https://example.org/brapi/v2?access_token=secret"',
        'token_env = "secret"',
        'token = "secret"',
    ],
)
def test_settings_that_hold_a_secret_are_refused_without_repeating_it(tmp_path, line):
    with pytest.raises(SettingsError, match=r"institutes\.iita\.brapi") as refusal:
        load_settings(write(tmp_path, "breedhouse.toml", f"[institutes.iita.brapi]\n{line}\n"))
    assert "secret" not in str(refusal.value)


def test_the_token_follows_no_redirect_to_another_host(site, server):
    with Server(server.held) as other:
        cookie = {"Set-Cookie": f"sgn_session_id={TOKEN}; Path=/"}
        server.fault = lambda request, reply: Reply(307, headers={"Location": other.origin + request.target, **cookie})
        assert set(states(site).values()) == {"written"}
        other.token = TOKEN
        assert "the token is not sent there" in failures(site)[server.url]
        server.fault = lambda request, reply: Reply(302, headers={"Location": f"{other.url}/programs?token={TOKEN}"})
        assert "an address that contains the token" in failures(site)[server.url]
        assert len(other.requests) > 10
        assert TOKEN not in repr(other.requests)


def test_ids_from_the_server_stay_in_the_folder(site, server):
    for row in (row for entity in ("studies", "observationunits", "observations") for row in server.held[entity]):
        row["studyDbId"] = {"1": "../../../../../up", "2": "..\\..\\A", "3": "..\\..\\a"}.get(row["studyDbId"], "4")
    server.held["studies"][0]["studyName"] = "../../name"
    server.held["seasons"][0]["seasonName"] = "/../../season"
    assert not failures(site)
    landed = {name for name in files_in(site.root.parent) if ".breedhouse/pull" not in name}
    assert len({name.lower() for name in landed if PurePosixPath(name).parent == PurePosixPath("site", TRIALS)}) == 4
    assert [name for name in landed if not name.startswith("site/landing/iita/")] == ["site/breedhouse.toml"]


ids = st.text("aA1./\\:_- é\0")


@given(ids, ids)
def test_each_id_has_a_plain_name_of_its_own(one, other):
    name = safe_name(one)
    assert PureWindowsPath(name).parts == (name,)
    assert name.isascii()
    assert "." not in name
    assert (name.lower() == safe_name(other).lower()) == (one == other)


def test_a_write_that_is_interrupted_leaves_the_old_file(tmp_path):
    def pieces():
        yield b"new"
        raise KeyboardInterrupt

    path = write(tmp_path, "file.csv", "old")
    with pytest.raises(KeyboardInterrupt):
        land(path, pieces())
    assert files_in(tmp_path) == {"file.csv": b"old"}


@given(n_rows=st.integers(0, 60), cap=st.integers(1, 70), growth=st.integers(0, 9), offset_as_asked=st.booleans())
def test_paging_gives_each_row_once(n_rows, cap, growth, offset_as_asked):
    def fetch(paging):
        size = min(paging["pageSize"], cap)
        start = paging["page"] * (paging["pageSize"] if offset_as_asked else size)
        total = n_rows + growth * paging["page"]
        return {"result": {"data": list(range(n_rows))[start : start + size]}, "pagination": {"totalCount": total}}

    assert [row for result in pages(fetch, "rows", limit=60) for row in result["data"]] == list(range(n_rows))


def test_an_endless_listing_ends():
    with pytest.raises(ServerError, match="longer than the limit of 50 rows"):
        list(pages(lambda paging: {"result": {"data": [paging["page"]]}, "pagination": None}, "rows", limit=50))
