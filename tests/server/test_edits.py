"""What the browser may do to `breedhouse.toml` and `landing/`."""

import re
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

from breedhouse.errors import BreedhouseError
from breedhouse.setup.editing import Edit
from breedhouse_orchestration.server.history import History
from breedhouse_orchestration.server.settings_editor import SettingsEditor
from breedhouse_orchestration.server.uploads import Place, Uploads
from breedhouse_resources.inventory import scan
from breedhouse_resources.site import Site
from tests.server.apps import SECRETS, app_of
from tests.sites import write

SETTINGS = '# Agreed in May.\n[traits.hcn]\ndirection = "lower"  # Bitter.\n'
SHEET = "clone,rep,root_yield\nA,1,10\nB,1,12\nA,2,11\nB,2,14\n"
PLACE = {"institute": "coast", "kind": "trials", "season": "2024"}
FILE = "landing/coast/trials/2024/plots.csv"


@pytest.fixture
def site(tmp_path):
    write(tmp_path, "site/breedhouse.toml", SETTINGS)
    return Site.at(tmp_path / "site")


@pytest.fixture
def client(site):
    return TestClient(app_of(site)[0], "http://127.0.0.1", headers={"authorization": f"Bearer {SECRETS.edit}"})


class Person:
    """A page of the workbench, with the version of the settings that it was served with."""

    def __init__(self, client):
        self.client = client
        self.version = re.search(r'data-settings="(\w+)"', client.get("/").text)[1]

    def sets(self, key, value, **more):
        edits = [[key.split("."), value]]
        answer = self.client.post("/api/settings", json={"title": key, "version": self.version, "edits": edits, **more})
        self.version = answer.json().get("version", self.version)
        return answer


def undo(client, answer):
    return client.post(f"/api/changes/{answer.json()['change']['id']}/undo")


def upload(client, content, name="plots.csv"):
    return f"/api/uploads/{client.post('/api/uploads', params={'name': name}, content=content).json()['upload']}"


def test_an_edit_keeps_the_comments_and_its_undo_restores_every_byte(site, client):
    site.settings_file.chmod(0o640)
    edit = Person(client).sets("traits.hcn.direction", "higher")
    assert site.settings_file.read_text() == SETTINGS.replace("lower", "higher")
    assert undo(client, edit).status_code == 200
    assert (site.settings_file.read_text(), site.settings_file.stat().st_mode & 0o777) == (SETTINGS, 0o640)
    assert [c["title"] for c in client.get("/api/site").json()["changes"]] == [
        *("Undo: traits.hcn.direction", "traits.hcn.direction")
    ]


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("traits.hcn.direction", "sideways", "cannot be 'sideways'"),
        ("traits.hcn.directon", "lower", "Did you mean `direction`?"),
        ("traits.hcn.range", [1, None], "does not understand"),
        ("compute.scheduler", "tcp://127.0.0.1:1", "the browser cannot change them"),
        ("institutes.coast.brapi", {"url": "https://breedbase.example.org"}, "the browser cannot change them"),
    ],
)
def test_an_edit_that_is_not_valid_or_not_the_browsers_to_make_writes_nothing(site, client, key, value, said):
    answer = Person(client).sets(key, value)
    assert (answer.status_code, site.settings_file.read_text()) == (400, SETTINGS)
    assert said in answer.json()["error"]


def test_two_people_keep_each_others_edits(site, client):
    ada, bem = Person(client), Person(client)
    first = ada.sets("indices.main.weights", {"hcn": -1}, is_new=True)
    assert bem.sets("traits.hcn.range", [1, 9]).status_code == 200
    refused = bem.sets("indices.main.weights", {"hcn": -2})
    assert (refused.status_code, "`indices.main.weights`" in refused.json()["error"]) == (409, True)
    assert Person(client).sets("indices.main.weights", {"hcn": -2}, is_new=True).status_code == 409
    assert client.put("/api/settings", json={"text": "", "version": ada.version}).status_code == 409

    second = ada.sets("indices.main.weights", {"hcn": -3})
    assert undo(client, first).status_code == 409
    assert bem.sets("traits.hcn.range", [1, 8]).status_code == 200
    assert [undo(client, edit).status_code for edit in (second, first)] == [200, 200]
    assert tomllib.loads(site.settings_file.read_text())["traits"] == {"hcn": {"direction": "lower", "range": [1, 8]}}
    assert "main" not in site.settings_file.read_text()


def test_an_edit_by_hand_counts_as_someone_elses(site, client):
    ada = Person(client)
    write(site, "breedhouse.toml", SETTINGS.replace("lower", "higher"))
    assert ada.sets("traits.hcn.direction", None).status_code == 409


def test_settings_that_are_not_toml_can_be_mended_as_text(site, client):
    write(site, "breedhouse.toml", "[traits")
    version = client.get("/api/site").json()["settings"]["version"]
    assert client.put("/api/settings", json={"text": "[traits.", "version": version}).status_code == 400
    assert client.put("/api/settings", json={"text": SETTINGS, "version": version}).status_code == 200
    assert site.settings_file.read_text() == SETTINGS


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["higher", "lower"])), max_size=4), st.randoms())
def test_undoing_in_any_order_that_is_allowed_gives_the_first_settings(tmp_path_factory, edits, random):
    site = Site.at(write(tmp_path_factory.mktemp("site"), "breedhouse.toml", SETTINGS).parent)
    editor = SettingsEditor(site, History(site))
    made = [
        editor.edit([Edit(("traits", trait, "direction"), way)], editor.version(editor.text()), "")[0]
        for trait, way in edits
    ]
    for trait in random.sample("abc", 3):
        for change in reversed([change for change in made if change.edits[0].keys[1] == trait]):
            editor.undo(change, "")
    assert tomllib.loads(editor.text()) == tomllib.loads(SETTINGS)
    assert "# Agreed in May." in editor.text()


def test_an_upload_is_unseen_until_it_is_added_and_what_it_replaces_is_kept(site, client):
    waiting = upload(client, SHEET)
    found = client.post(f"{waiting}/preview", json=PLACE | {"kind": None}).json()
    assert (found["file"], found["replaces"], found["rows"][0]["trait"], scan(site)) == (FILE, None, "root_yield", [])
    added = client.post(f"{waiting}/land", json=PLACE)
    assert [row["file"] for row in scan(site)] == [FILE]

    corrected = SHEET.replace("14", "13")
    waiting = upload(client, corrected)
    assert client.post(f"{waiting}/land", json=PLACE).status_code == 409
    replaces = client.post(f"{waiting}/preview", json=PLACE).json()["replaces"]
    replaced = client.post(f"{waiting}/land", json=PLACE | {"replaces": replaces})
    assert (site.root / FILE).read_text() == corrected
    assert [undo(client, answer).status_code for answer in (added, replaced)] == [409, 200]
    assert (site.root / FILE).read_text() == SHEET
    assert (undo(client, added).status_code, scan(site)) == (200, [])
    assert {path.read_text() for path in site.root.glob("landing/.replaced/**/plots.csv")} == {SHEET, corrected}


def test_a_file_that_would_be_refused_is_added_only_on_purpose(site, client):
    waiting = upload(client, "what,ever\n1,2\n")
    assert "clone" in client.post(f"{waiting}/land", json=PLACE).json()["error"]
    assert scan(site) == []
    assert client.post(f"{waiting}/land", json=PLACE | {"even_if_refused": True}).status_code == 200


@pytest.mark.parametrize("name", ["", "..", "../a.csv", "a\\b.csv", "C:a.csv", ".a.csv", "a.tmp", "a\0", "a" * 201])
def test_no_name_leaves_its_folder(site, client, name):
    assert client.post("/api/uploads", params={"name": name}, content=SHEET).status_code == 400
    waiting = upload(client, SHEET)
    for part in ("institute", "kind", "season")[: 3 if name else 2]:
        assert client.post(f"{waiting}/land", json=PLACE | {part: name}).status_code == 400
    assert scan(site) == []


def test_a_link_does_not_lead_an_upload_out_of_landing(site, client, tmp_path):
    (tmp_path / "outside").mkdir()
    waiting = upload(client, SHEET)
    (site.root / "landing/coast").symlink_to(tmp_path / "outside")
    assert client.post(f"{waiting}/land", json=PLACE).status_code == 400
    assert not list((tmp_path / "outside").iterdir())


@given(st.text(max_size=4), st.text("./\\a ", max_size=4))
def test_any_place_that_is_taken_lies_in_its_institutes_folder(tmp_path_factory, institute, season):
    site = Site(tmp_path_factory.getbasetemp())
    with suppress(BreedhouseError):
        file = Uploads(site, History(site))._file(Place(institute=institute, kind="trials", season=season), "a.csv")
        assert (site.root / file).resolve().relative_to(site.root / "landing").parts[1] == "trials"


@pytest.mark.parametrize("content", [lambda: b"x" * 101, lambda: iter([b"x" * 60] * 2)], ids=["stated", "streamed"])
def test_a_file_past_the_limit_is_refused_and_leaves_nothing(site, client, monkeypatch, content):
    monkeypatch.setattr("breedhouse_orchestration.server.uploads.MAX_BYTES", 100)
    answer = client.post("/api/uploads?name=a.csv", content=content())
    assert (answer.status_code, "up to 1 GiB" in answer.json()["error"]) == (413, True)
    assert not list(site.root.glob("landing/.incoming/*"))


def test_accepted_aliases_gather_in_one_table(site, client):
    def accept(alias, clone):
        return client.post("/api/aliases", json={"institute": "coast", "alias": alias, "clone": clone}).status_code

    assert [accept("TME-3:7", "TME3"), accept('Ọ̀ṣun, "red"', "OSUN"), accept("TME-3:7", "TME4")] == [200, 200, 409]
    table = (site.root / "landing/coast/germplasm/accepted_aliases.csv").read_text(encoding="utf-8")
    assert table == 'alias,clone\nTME-3:7,TME3\n"Ọ̀ṣun, ""red""",OSUN\n'


def test_a_release_with_a_name_that_cannot_be_used_is_refused_before_anything_runs(site):
    write(site, "releases/first/manifest.json", "")
    app, dagster = app_of(site)
    client = TestClient(app, "http://127.0.0.1", headers={"authorization": f"Bearer {SECRETS.edit}"})
    assert [client.post("/api/releases", json={"name": name}).status_code for name in ("../a", "FIRST")] == [400, 400]
    dagster.launch.assert_not_called()
