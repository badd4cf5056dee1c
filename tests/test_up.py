"""`breedhouse up` on a site made by `init`, with real processes and a real browser. The tests share it, in order."""

import base64
import json
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager, suppress
from io import BytesIO

import httpx
import psutil
import pytest
from python_calamine import CalamineWorkbook
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from breedhouse_orchestration.demo.site import write_programme
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.engine.stamp import current_stamp
from breedhouse_resources.site import Site
from tests.browser import Workbench, browser_page
from tests.processes import free_port, wait_for, without_network
from tests.server.apps import every_route
from tests.server.proxy import proxy
from tests.sites import GBLUP_ONLY, ROOT, cli, command_line, query, value, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals")]

SETTINGS = f"""{GBLUP_ONLY}
[validation]
schemes = []
[ancestry]
max_k = 2
runs = 1
[sensor]
settle_seconds = 0
[advancement.pyt]
trait = "root_yield"
trials = ["2022-coast-*"]
n = 8
[designs.ayt]
entries = "pyt"
season = "2023"
"""
DROP = """files => {
    const dataTransfer = new DataTransfer();
    const bytes = content => Uint8Array.from(atob(content), c => c.charCodeAt(0));
    for (const [name, content] of files) dataTransfer.items.add(new File([bytes(content)], name));
    document.querySelector("main").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
GO_WITHOUT_LOADING = (
    "to => { history.pushState({}, '', to); dispatchEvent(new PopStateEvent('popstate', { state: {} })); }"
)


class Server:
    def __init__(self, site, environment):
        self.site, self._environment = site, environment
        self.port, self.proxy_port = free_port(), free_port()
        self.address, self.public = f"http://127.0.0.1:{self.port}", f"http://breeding.localhost:{self.proxy_port}"
        self.log = site.root.parent / "terminal.log"

    def start(self):
        ignoring_interrupts = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # As a shell starts a background job.
        command = command_line("up", "--site", self.site.root, "--port", self.port, "--url", self.public)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*ignoring_interrupts, *command], cwd=ROOT, env=self._environment, stdout=log, stderr=log
            )
        wait_for(lambda: "token=" in self.log.read_text() or self.process.poll() is not None)
        [(self.printed, self.token)] = re.findall(r"(http://\S+token=(\w+))", self.log.read_text())

    def client(self, **headers):
        return httpx.Client(base_url=self.address, headers=headers, trust_env=False, timeout=120)

    def graphql(self, text, **variables):
        with self.client(authorization=f"Bearer {self.token}") as client:
            return client.post("/dagster/graphql", json={"query": text, "variables": variables}).json()["data"]

    def runs(self, job):
        """The latest first."""
        runs = self.graphql("{runsOrError{... on Runs{results{id jobName status tags{key value}}}}}")["runsOrError"]
        return [run for run in runs["results"] if run["jobName"] == job]

    def is_at_rest(self):
        """The sensor has nothing to start, and no refresh is under way."""
        return current_stamp(self.site) and all(run["status"] in ("SUCCESS", "FAILURE") for run in self.runs("refresh"))

    def family(self):
        return [own := psutil.Process(self.process.pid), *own.children(recursive=True)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    assert cli("init", folder / "site").returncode == 0
    with without_network(folder) as environment:
        server = Server(Site.at(folder / "site"), environment)
        server.start()
        try:
            with proxy(server.proxy_port, server.port):
                yield server
        finally:
            server.process.terminate()
            server.process.wait(300)
            print(server.log.read_text())


@pytest.fixture(scope="module")
def bench(server):
    """The browser goes through the proxy."""
    with browser_page(server.public, "blob:") as (page, problems):
        page.goto(server.printed)
        bench = Workbench(page, server.site.report, server.site)
        bench.url = f"{server.public}/"
        yield bench
        assert problems == []


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def listening(processes):
    """The process of a run may end meanwhile."""
    connections = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            connections += process.net_connections("all")
    return [connection.laddr for connection in connections if connection.status == psutil.CONN_LISTEN]


def until_idle(page):
    page.locator("#running[data-state=idle]").wait_for(state="attached", timeout=400_000)


@contextmanager
def in_one_refresh(bench):
    """While the site is locked, refreshes wait and the page does not load new results."""
    until_idle(bench.page)
    with site_lock(bench.site):
        yield
        bench.page.locator("#running progress").wait_for()
    until_idle(bench.page)


def answer(page, button, action="Save", **fields):
    button.click()
    dialog = page.get_by_role("dialog")
    for name, given in fields.items():
        control = dialog.locator(f"[name={name}]")
        control.select_option(given) if control.evaluate("c => c.tagName") == "SELECT" else control.fill(given)
    dialog.get_by_role("button", name=action, exact=True).click()
    dialog.wait_for(state="detached")


def test_every_route_refuses_strangers_other_origins_and_other_hosts(server):
    routes = every_route(server.site)
    assert {("POST", "/dagster/graphql"), ("WEBSOCKET", "/dagster/graphql"), ("POST", "/api/releases")} < set(routes)
    owner = {"authorization": f"Bearer {server.token}"}
    with server.client(**owner) as client:
        reader = {"authorization": f"Bearer {client.get('/api/site').json()['reading_token']}"}
        assert "Dagster" in client.get("/dagster/graphql", params={"query": "{version}"}).text  # A page, and no answer.
    strangers = [({}, 401), ({"authorization": "Bearer wrong"}, 401), (owner | {"host": "elsewhere.example"}, 403)]
    strangers += [(owner | {"origin": origin}, 403) for origin in ("https://elsewhere.example", "http://127.0.0.1:1")]
    with server.client() as client:
        for method, path in routes:
            is_for_readers = method in ("GET", "HEAD") and re.fullmatch(
                "/|/api/state|/api/files|/(files|designs)/.*", path
            )
            for headers, status in strangers + [(reader, 403)] * (not is_for_readers):
                if method != "WEBSOCKET":
                    assert client.request(method, path, headers=headers).status_code == status, (method, path, headers)
                    continue
                upgrade = {"connection": "upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
                upgrade["sec-websocket-key"] = base64.b64encode(bytes(16)).decode()
                assert client.get(path, headers=headers | upgrade).status_code == 403
    address = f"ws://127.0.0.1:{server.port}/dagster/graphql"
    with connect(address, subprotocols=["graphql-ws"], additional_headers=owner, proxy=None) as socket:
        socket.send(json.dumps({"type": "connection_init"}))
        assert "connection_ack" in socket.recv(timeout=60)
    with pytest.raises(InvalidStatus):
        connect(address, subprotocols=["graphql-ws"], proxy=None)


def test_from_an_empty_site_to_a_released_crossing_sheet(server, bench, programme, tmp_path):
    page, site = bench.page, server.site
    write_programme(tmp_path, programme)
    aliased = programme.plots.loc[programme.plots["institute"] == "coast", "clone"].iloc[-1]
    assert page.url == f"{server.public}/#add_files"
    wait_for(server.is_at_rest)
    until_idle(page)
    page.locator("input[name=institute]:focus").wait_for()
    with page.expect_event("load"):  # The cursor waits in an empty field, which must not hold new results back.
        site.report.touch()
    with in_one_refresh(bench):
        text = bench.open("changes").get_by_label("breedhouse.toml")
        text.fill(text.input_value() + SETTINGS)
        page.get_by_role("button", name="Save the settings").click()
        page.get_by_role("cell", name="Edit the settings as text").wait_for()
        for institute, kinds in {"coast": "*", "highland": "trials"}.items():
            bench.open("add_files").get_by_label("The institute").fill(institute)
            page.get_by_label("The institute").blur()
            for path in sorted(tmp_path.glob(f"landing/{institute}/{kinds}/**/*.*")):
                content = path.read_bytes()
                if path.suffix == ".csv":
                    content = content.replace(f"{aliased},".encode(), f"{aliased}:250253643,".encode())
                    content = content.replace(b"hcn", b"bite")
                page.evaluate(DROP, [[path.name, base64.b64encode(content).decode()]])
                card = page.get_by_role("region", name=path.name)
                if path.suffix == ".csv":
                    card.get_by_label("Season").fill(path.parent.name)
                    card.get_by_label("Season").blur()
                card.get_by_text(path.relative_to(tmp_path).as_posix()).wait_for()
                card.get_by_role("button", name="Add", exact=True).click()
                card.wait_for(state="detached")
    assert value(site, "select count(*) from files where status = 'loaded'") == 5
    assert sum("the workbench" in str(run["tags"]) for run in server.runs("refresh")) == 1

    trial, season = query(site, "select trial, season from trial_analysis where institute = 'coast' order by 1").iloc[0]
    with in_one_refresh(bench):
        bench.open("overview").get_by_role("link", name="Answer now").click()
        page.get_by_role("region", name="Which end of bite").get_by_role("button", name="Lower is better").click()
        page.get_by_text("Saved. Which end of bite").wait_for()
        bench.open("best", trait="dry_matter")
        answer(page, page.get_by_role("button", name="Which end is better?"), direction="lower")
        bench.open("index", index_name="(a new index)", **{"weight.root_yield": "2", "weight.bite": "-1"})
        answer(page, page.get_by_role("button", name="Save this index"), name="table")
        bench.open("identity")
        answer(page, bench.listing("aliases").get_by_role("button", name="Accept").first, "Accept")
        bench.open("trial", name=trial, season=season, trait="dry_matter")
        answer(page, page.get_by_role("button", name="Exclude this trial"), "Exclude", reason="A mistake")
        page.get_by_role("button", name="Undo").click()
        page.get_by_text("Saved. Undo: Exclude").wait_for()
        plot = bench.listing("plots").get_by_role("button", name="Exclude").first
        answer(page, plot, "Exclude", reason='Goats "ate" it')
        bench.open("advancement", rule="pyt")
        best = bench.rows("advancement")["clone"][0]
        answer(page, bench.listing("advancement").get_by_role("button", name="Override").first, reason="Too tall")
        assert not bench.open("clone", name=best).get_by_role("button", name="Override").count()
    settings = tomllib.loads(site.settings_file.read_text())
    assert settings["indices"]["table"]["weights"].items() >= {"root_yield": 2, "bite": -1}.items()
    assert settings["traits"] == {"bite": {"direction": "lower"}, "dry_matter": {"direction": "lower"}}
    assert "## Settings of a breedhouse site." in site.settings_file.read_text()
    assert value(site, "select corr(variety_rank, predicted) from merit where trait = 'bite' and is_recommended") > 0.8
    assert value(site, "select count(*) from set_aside where reason like '%Goats \"ate\" it%'") == 1
    assert value(site, "select count(*) from set_aside where reason like '%A mistake%'") == 0
    overridden = query(site, "select clone, decision, proposed from advancement where override = 'Too tall'")
    assert [(clone in best, *rest) for clone, *rest in overridden.to_numpy()] == [(True, "drop", "advance")]
    assert value(site, "select count(*) from clones where clone like ?", f"{aliased}%") == 1

    # The server dies while both runs wait for their turn. The next one closes them and does their work.
    with in_one_refresh(bench):
        bench.open("designs")
        answer(page, page.get_by_role("button", name="Make this plan final"), "Make it final")
        bench.open("selection")
        answer(page, page.get_by_role("button", name="Make a release"), "Release", name="2022A")
        wait_for(lambda: server.runs("season")[0]["status"] == "STARTED")
        family, printed = server.family(), server.printed
        server.process.kill()
        server.process.wait()
        wait_for(lambda: not living(family))
        server.start()
        assert server.printed == printed
        wait_for(lambda: len(server.runs("season")) == len(server.runs("design")) == 2)
    assert [[run["status"] for run in server.runs(job)] for job in ("design", "season")] == [["SUCCESS", "FAILURE"]] * 2
    assert bench.download(page.get_by_role("link", name="ayt.csv")) == (site.root / "designs/ayt/ayt.csv").read_bytes()
    content = bench.download(page.get_by_role("region", name="2022A").get_by_role("link", name="crossing_sheet.xlsx"))
    cells = {
        cell
        for row in CalamineWorkbook.from_filelike(BytesIO(content)).get_sheet_by_index(0).to_python()
        for cell in row
    }
    parents = query(site, "select female, male from crossing_sheet where is_recommended and index_name = 'table'")
    assert len(parents) and set(parents.stack()) <= cells


def test_dagster_shows_the_site_as_it_is_and_the_sensor_sees_a_file(server):
    wait_for(server.is_at_rest)
    server.graphql("mutation{reloadWorkspace{__typename}}")
    nodes = server.graphql("{assetNodes{assetKey{path} staleStatus}}")["assetNodes"]
    assert len(nodes) > 100 and [node for node in nodes if node["staleStatus"] != "FRESH"] == []
    before = len(server.runs("refresh"))
    write(server.site, "landing/plots of 2023.csv", "clone,root_yield\nA,1\n")
    wait_for(lambda: any("plots of 2023.csv" in str(run["tags"]) for run in server.runs("refresh")[:-before]))


def test_a_run_can_be_launched_watched_and_terminated_and_one_port_is_open(server, bench):
    page = bench.page
    page.goto(f"{server.public}/dagster/assets/mapped_tags")
    with site_lock(server.site), server.client(authorization=f"Bearer {server.token}") as client:
        run = client.post("/api/releases", json={"name": "unwanted"}).json()["run"]
        page.get_by_role("button", name="Materialize").first.click()
        wait_for(lambda: page.wait_for_timeout(100) or server.runs("__ASSET_JOB"))
        page.evaluate(GO_WITHOUT_LOADING, f"/dagster/runs/{server.runs('__ASSET_JOB')[0]['id']}")
        page.get_by_text("RUN_START", exact=True).first.wait_for()
        wait_for(lambda: server.runs("season")[0]["status"] == "STARTED")
        assert listening(server.family()) == [("127.0.0.1", server.port)]
        server.graphql("mutation($run: String!){terminateRun(runId: $run){__typename}}", run=run)
        assert server.runs("season")[0]["status"] == "CANCELED"
    page.get_by_text("RUN_SUCCESS", exact=True).first.wait_for()  # It came over the WebSocket, through the proxy.


def test_ctrl_c_ends_every_process(server):
    family = server.family()
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(300) == 0
    wait_for(lambda: not living(family), 60)
    assert "Traceback" not in server.log.read_text()
