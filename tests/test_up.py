"""`breedhouse up` with real processes and a real browser."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
from websockets.sync.client import connect

from tests.browser import browser_page
from tests.manual import commands_of
from tests.processes import free_port, wait_for, without_network
from tests.sites import QUICK, ROOT, add_a_season, cli, command_line, query, value, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="it uses POSIX signals")]


def runs(site):
    return set(query(site, "select step, part, run from steps where part not like '%*%'").itertuples(index=False))


@pytest.fixture
def environment(tmp_path):
    with without_network(tmp_path) as watched:
        yield watched


def test_dagsters_own_command_serves_a_site_from_a_checkout(site, tmp_path, environment):
    [arguments], port = commands_of("dagster"), free_port()
    write(tmp_path, "home/dagster.yaml", "telemetry:\n  enabled: false\n")
    environment |= {"BREEDHOUSE_SITE": str(site.root), "DAGSTER_HOME": str(tmp_path / "home")}
    command = [sys.executable, "-m", "dagster", *arguments, "--port", str(port)]
    server = subprocess.Popen(command, cwd=ROOT, env=environment, start_new_session=True)

    def assets():
        with suppress(httpx.TransportError):
            asked = {"query": "{repositoriesOrError{... on RepositoryConnection{nodes{assetNodes{assetKey{path}}}}}}"}
            return httpx.post(f"http://127.0.0.1:{port}/graphql", json=asked, trust_env=False).text

    try:
        wait_for(lambda: (assets() or "").count('"gebv"') == 1, 120)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_daemon_and_the_ui(site, environment):
    write(site, "breedhouse.toml", site.settings_file.read_text() + QUICK + "[sensor]\nsettle_seconds = 1\n")
    port = free_port()
    ignoring_interrupts = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]  # As a shell starts a background job.
    server = subprocess.Popen(
        [*ignoring_interrupts, *command_line("up", "--site", site.root, "--port", port)], cwd=ROOT, env=environment
    )
    try:
        wait_for(lambda: site.warehouse.exists() and value(site, "select count(*) from models"))
        before = runs(site)
        hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", hold, site.warehouse], **pipes) as analyst:
            analyst.stdout.readline()
            count = "select sum(n_observations) from models where training = 'coast'"
            plots = value(site, count)
            add_a_season(site)
            wait_for(lambda: value(site, count) > plots)
            analyst.kill()
        beside = cli("refresh", "--site", site.root)
        assert beside.returncode == 0, beside.stderr
        assert query(site, "from table_status where state != 'fresh'").empty
        again = {(step, part) for step, part, _ in runs(site) - before}
        assert ("fit_models", '{"training": "joint"}') in again
        assert not [part for step, part in again if "highland" in part and step in ("fit_models", "check_plots")]
        assert not {"build_panel", "impute_panel"} & {step for step, _ in again}

        _use_the_ui(site, f"http://127.0.0.1:{port}")
        family = psutil.Process(server.pid).children(recursive=True)
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
        alive = psutil.wait_procs(family, timeout=10)[1]
        assert not [process.cmdline() for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    finally:
        server.terminate()
        server.wait(60)


def _use_the_ui(site, address):
    last_run = "select run from steps where step = 'score_clones' and part like '%coast%'"
    before = value(site, last_run)
    with browser_page(address) as (page, _):
        page.goto(f"{address}/assets/gebv?view=lineage&lineageScope=upstream&lineageDepth=1")
        for name in ("observations", "imputed_calls"):
            page.get_by_text(name, exact=True).first.wait_for()
        page.goto(f"{address}/assets/gebv?view=partitions&partition=coast")
        for name in ("coast", "highland", "joint"):
            page.get_by_text(name, exact=True).first.wait_for()
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Launch 1 run").click()
        _watch_the_run(page, address)
        # The page's requests go through only while Playwright has the thread.
        wait_for(lambda: page.wait_for_timeout(500) or value(site, last_run) != before, 120)


def _watch_the_run(page, address):
    """Its events arrive over the websocket as they happen, from before its step starts until it has ended."""
    asked = {"query": "{runsOrError(limit:1,filter:{statuses:[QUEUED,STARTING]}){... on Runs{results{id}}}}"}
    launched = []

    def is_launched():
        page.wait_for_timeout(10)
        reply = httpx.post(f"{address}/graphql", json=asked, trust_env=False).json()
        launched.extend(reply["data"]["runsOrError"]["results"])
        return launched

    wait_for(is_launched, 60)
    events = "... on PipelineRunLogsSubscriptionSuccess{messages{__typename}}"
    subscription = f'subscription{{pipelineRunLogs(runId:"{launched[0]["id"]}"){{{events}}}}}'
    with connect(address.replace("http", "ws") + "/graphql", subprotocols=["graphql-ws"], proxy=None) as socket:
        socket.send(json.dumps({"type": "connection_init"}))
        socket.send(json.dumps({"type": "start", "id": "1", "payload": {"query": subscription}}))
        batches = []
        while not batches or "RunSuccessEvent" not in batches[-1]:
            if "pipelineRunLogs" in (message := socket.recv(timeout=90)):
                batches.append(message)
    assert "ExecutionStepStartEvent" not in batches[0]
    assert "MaterializationEvent" in "".join(batches)
