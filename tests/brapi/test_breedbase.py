"""A pull from a server with Breedbase's habits gives what its downloads give."""

import csv
import gzip
import io
import logging
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.folder import as_csv
from breedhouse.brapi.journal import Journal
from breedhouse.brapi.paging import counted_pages
from breedhouse.formats.genotypes.vcf import read_vcf
from breedhouse.formats.germplasm import read_germplasm
from breedhouse.formats.trials.reader import read_trials
from breedhouse_resources.settings import SettingsError, load_settings
from tests.brapi.breedbase import CRASH, PASSWORD, SET_ID, USER, Breedbase, error
from tests.brapi.holdings import DRY_MATTER, MOSAIC, SMALL_PEDIGREE, small_download, small_vcf
from tests.brapi.pulls import GERMPLASM, TRIALS, failures, files_in, pulled, pulling_site, states
from tests.brapi.server import Reply
from tests.sites import write

pytestmark = pytest.mark.slow

VCF = f"landing/iita/genotypes/brapi/set-{SET_ID}.vcf.gz"
FERTILISER = "fertiliser|CROP_TREATMENT:0000002"


@pytest.fixture
def server():
    with Breedbase(small_download(), SMALL_PEDIGREE, small_vcf()) as serving:
        yield serving


def values_in(path):
    found = read_trials(path)
    about = ["trial", "season", "name", "plot", "plot_name", "level", "treatment", "plot_width", "plot_length"]
    rows = found.values.merge(found.rows[["line", *about]].drop(columns="season"), on="line").astype({"trait": "str"})
    return rows[[*about, "trait", "value"]].sort_values([*about, "trait", "value"], ignore_index=True)


def parents_in(site):
    records = read_germplasm(site.root / GERMPLASM)[0]
    return sorted(records[records["attribute"].str.endswith("parent")][["name", "value"]].to_numpy().tolist())


def test_zeros_repeats_plants_sizes_families_and_treatments_equal_the_download(tmp_path, monkeypatch):
    monkeypatch.setattr("breedhouse.brapi.plots.UNITS_PER_PAGE", 7)  # The last page is full.
    rows = [row for row in csv.DictReader(io.StringIO(small_download())) if row["studyDbId"] == "1"]
    rows = [row | {"plantNumber": "", FERTILISER: str(int(row["replicate"]) - 1)} for row in rows]
    rows[2]["germplasmName"] = "F_12"
    rows.append(rows[7] | {DRY_MATTER: "0", MOSAIC: ""})
    for plant in "12":
        unit = {"observationUnitDbId": f"900{plant}", "observationUnitName": f"PYT1_plot_9_plant_{plant}"}
        rows.append(rows[8] | unit | {"observationLevel": "plant", "plantNumber": plant, MOSAIC: "0"})
    download = as_csv([list(rows[0]), *(row.values() for row in rows)]).decode()
    with Breedbase(download) as server:
        server.families = {"F_12"}
        site = pulling_site(tmp_path / "site", server)
        assert states(site)["study Crossing block"] == "empty"
    found = values_in(site.root / TRIALS / "study-1.csv")
    pd.testing.assert_frame_equal(found, values_in(write(tmp_path, "download.csv", download)))
    assert (found["value"] == 0).sum() == 5
    assert set(found["treatment"]) == {"fertiliser", "untreated"}
    assert ("F_12", 2, 4) in set(found[["name", "plot_width", "plot_length"]].itertuples(index=False))


def test_breedbase_is_known_also_without_its_notes(site, server):
    pulled(site)
    server.fault = lambda request, reply: reply.body.get("metadata", {}).update(status=[])
    assert set(states(site, resume=False).values()) == {"unchanged", "empty", "skipped"}


def test_what_an_earlier_version_left_half_done_is_fetched_again(site, server, monkeypatch):
    old = write(site, f"{TRIALS}/study-1.csv", "without its zeros\n")
    with monkeypatch.context() as earlier:
        earlier.setattr("breedhouse.brapi.journal.VERSION", 1)
        Journal(site.private / "pull/iita", f"{server.url} ('iita',)").mark_done(old)
        assert states(site)["study PYT 1"] == "resumed"
        Journal(site.private / "pull/iita", f"{server.url} ('iita',)").mark_done(old)
    assert states(site)["study PYT 1"] == "written"


def test_clones_are_remembered_until_they_are_renamed_or_old(site, server, monkeypatch):
    server.clones["002"]["parents"] = server.clones["003"]["parents"] = ("TME 1", "000")

    def asked():
        server.requests.clear()
        assert not failures(site)
        return [request.path for request in server.requests if "germplasm" in request.path]

    assert sum(path.endswith("/pedigree") for path in asked()) == 3
    sibs = [[clone, parent] for clone in ("002", "003") for parent in ("000", "TME 1")]
    assert parents_in(site) == [["001", "000"], ["001", "TMS 91/02324"], *sibs, ["TMS 91/02324", "TME 1"]]
    assert "TMS 00/0072" in set(read_germplasm(site.root / GERMPLASM)[0]["value"])
    before = files_in(site.root / "landing")
    assert asked() == []
    assert files_in(site.root / "landing") == before

    server.clones["Renamed"] = server.clones.pop("003")
    for row in (rows[0] for units in server.units.values() for rows in units.values()):
        row["germplasmName"] = row["germplasmName"].replace("003", "Renamed")
    asked()
    assert ["Renamed", "TME 1"] in parents_in(site)

    server.clones["002"]["parents"] = ("004", "")
    monkeypatch.setattr("breedhouse.brapi.clones.FRESH_SECONDS", 0)
    assert sum(path.endswith("/pedigree") for path in asked()) == 1
    assert [parent for clone, parent in parents_in(site) if clone == "002"] == ["004"]


def test_a_failed_pedigree_costs_only_itself_and_is_asked_for_again(site, server):
    server.clones["002"]["parents"] = ("TME 1", "")
    server.clones["003"]["parents"] = ("TMS 91/02324", "004")
    broken = {f"germplasm/{server.clones[name]['id']}/pedigree" for name in ("002", "003")}
    server.fault = lambda request, reply: request.path in broken and CRASH
    outcome = pulled(site)["germplasm"]
    assert (outcome.state, "2 (002, 003)" in outcome.message) == ("written", True)
    from_strings = parents_in(site)
    assert len(from_strings) == 6
    server.fault = lambda request, reply: None
    assert pulled(site)["germplasm"].message == ""
    assert parents_in(site) == from_strings


def test_a_token_that_expires_is_replaced_and_no_secret_is_written(site, server, caplog):
    caplog.set_level(logging.DEBUG)
    server.requests_per_token = 7
    complaint = error(403, f"{USER} with {PASSWORD} and session-secret-0 may not")
    server.fault = lambda request, reply: request.query.get("studyDbId") == "2" and complaint
    [message] = failures(site).values()
    assert "[user] with [password] and [token] may not" in message
    assert len(server.tokens) > 3
    stored = [gzip.decompress(data) if name.endswith(".gz") else data for name, data in files_in(site.root).items()]
    written = b"".join(stored).decode() + caplog.text
    assert not [secret for secret in (USER, PASSWORD, "session-secret") if secret in written]


def test_a_token_is_replaced_before_its_time_is_up(site, server):
    server.fault = lambda request, reply: reply.body.update(expires_in=0) if request.path == "token" else None
    assert not failures(site)
    assert len(server.tokens) * 2 == len(server.requests)


def test_a_login_overrides_a_token_that_is_left_in_the_settings(tmp_path, server):
    assert not failures(pulling_site(tmp_path, server, 'token_env = "NO_LONGER_SET"'))


def test_a_wrong_password_is_tried_once(site, server, monkeypatch):
    monkeypatch.setenv("IITA_PASSWORD", "wrong")
    [message] = failures(site).values()
    assert "did not accept the user name and password" in message
    assert USER not in message
    assert len(server.requests) == 1


def test_the_password_follows_no_redirect(site, server):
    with Breedbase(small_download()) as other:
        server.fault = lambda request, reply: Reply(307, headers={"Location": other.origin + request.target})
        assert "redirects the login" in failures(site)[server.url]
        assert not other.requests


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ('username_env = "U"\npassword_env = "secret"', "in capitals"),
        ('username_env = "U"', "give both"),
    ],
)
def test_settings_for_a_login_are_checked(tmp_path, lines, said):
    with pytest.raises(SettingsError, match=said) as refusal:
        load_settings(write(tmp_path, "breedhouse.toml", f"[institutes.iita.brapi]\n{lines}\n"))
    assert "secret" not in str(refusal.value)


def test_genotypes_are_off_by_default_and_all_sets_are_listed_once_at_most(site, server):
    assert "Download its VCF" in pulled(site)["genotypes"].message
    assert not server.asked("variantsets")
    for name, listings in ((SET_ID, 0), ("gbs - apeki", 1), ("gbs - apeki", 1)):
        assert not failures(pulling_site(site.root, server, f'variant_sets = "{name}"'))
        assert sum("variantSetDbId" not in request.query for request in server.asked("variantsets")) == listings
    assert (site.root / VCF).exists()


def random_vcf(n_markers, n_clones):
    """The first clone is typed twice, with other calls."""
    names = [f"C{number:04}" for number in range(n_clones)] + ["C0000"]
    cells = np.random.default_rng(0).choice(["0/0", "0/1", "1/1", "1|0", "./."], (n_markers, len(names)))
    cells[:, 1] = "0/1"
    lines = ["\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names])]
    lines += ["\t".join([f"1\t{at}\tS1_{at}\tA\tG\t.\t.\t.\tGT", *row]) for at, row in enumerate(cells, 100)]
    return "\n".join(["##fileformat=VCFv4.2", *lines, ""])


@pytest.mark.parametrize(
    ("shape", "notation", "lists_variants"),
    [((1100, 2), "NT", True), ((2, 1100), "GT", True), *(((9, 5), notation, False) for notation in ("NT", "GT", "DS"))],
)
def test_a_named_set_equals_its_vcf(tmp_path, monkeypatch, shape, notation, lists_variants):
    monkeypatch.setattr("breedhouse.brapi.genotypes.BREEDBASE_CALLS_PER_PAGE", shape[0] * (shape[1] + 1) // 3)
    vcf = random_vcf(*shape)
    with Breedbase(small_download(), vcf=vcf) as server:
        server.notation, server.lists_variants = notation, lists_variants
        site = pulling_site(tmp_path / "site", server, f'variant_sets = "{SET_ID}"')
        assert not failures(site)
        assert len(server.asked("calls")) == 3
    expected, found = (read_vcf(path)[0] for path in (write(tmp_path, "calls.vcf", vcf), site.root / VCF))
    assert list(found.clones) == list(expected.clones)
    known = ["marker", "chrom", "pos", *["ref", "alt"] * (lists_variants or notation == "NT")]
    pd.testing.assert_frame_equal(found.markers[known], expected.markers[known])
    np.testing.assert_array_equal(found.calls, expected.calls)


@given(n_rows=st.integers(0, 40), size=st.integers(1, 50), cap=st.integers(1, 50), lost=st.integers(0, 1))
def test_counted_pages_give_every_row_or_an_error_and_ask_for_no_more(n_rows, size, cap, lost):
    def fetch(paging):
        step = min(paging["pageSize"], cap)
        assert paging["page"] * step < n_rows + lost
        return {"result": {"data": list(range(n_rows))[paging["page"] * step :][:step]}, "pagination": None}

    rows = None
    with suppress(ServerError):
        rows = [row for result in counted_pages(fetch, "rows", size, n_rows + lost) for row in result["data"]]
    assert rows == (None if lost else list(range(n_rows)))
