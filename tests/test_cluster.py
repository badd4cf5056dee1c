"""A real Dask scheduler and two workers on loopback."""

import os
import subprocess
import sys
import time

import pytest

from breedhouse.errors import BreedhouseError
from breedhouse_resources.compute import Compute
from breedhouse_resources.options import ComputeOptions
from tests.manual import commands_of
from tests.processes import free_port, wait_for
from tests.sites import ROOT, assert_same_tables, refreshed, simulated_site

distributed = pytest.importorskip("distributed", reason="the `cluster` extra is not installed")
TABLES = ("gebv", "cv_summary", "ancestry")
SETTINGS = '[model]\nkinds = ["gblup"]\n'


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address and the worker processes, started as the manual says."""
    port = str(free_port())
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    scheduler, worker = ([word.replace("8786", port) for word in command] for command in commands_of("dask"))
    worker += ["--no-nanny", "--local-directory", tmp_path, "--host", "127.0.0.1"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [
        subprocess.Popen([*dask, *command, *quiet], cwd=ROOT, stderr=subprocess.DEVNULL)
        for command in (scheduler, worker, worker)
    ]
    try:
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_tables_even_when_a_worker_is_killed(tmp_path, programme, cluster, monkeypatch):
    address, workers = cluster
    here = refreshed(simulated_site(tmp_path / "here", programme, SETTINGS), *TABLES)
    there = simulated_site(tmp_path / "there", programme, f'{SETTINGS}[compute]\nscheduler = "{address}"\n')
    gather, batches = distributed.Client.gather, []

    def kill_a_worker_in_the_second_batch(client, futures):
        batches.append(futures)
        if len(batches) == 2:
            wait_for(lambda: any(future.done() for future in futures))
            workers[0].kill()
        return gather(client, futures)

    monkeypatch.setattr(distributed.Client, "gather", kill_a_worker_in_the_second_batch)
    assert_same_tables(refreshed(there, *TABLES), here)
    assert workers[0].poll() == -9
    assert len(batches) > 3


def test_work_runs_in_the_workers_and_survives_one_that_dies_holding_it(cluster):
    address, workers = cluster
    doomed = workers[0].pid

    def job(item):
        time.sleep(0.1)
        if os.getpid() == doomed:
            os.kill(doomed, 9)
        return item, os.getpid()

    compute = Compute(ComputeOptions(scheduler=address))
    assert list(compute.map(job, range(8))) == [(item, workers[1].pid) for item in range(8)]
    compute.close()
    assert workers[0].wait(10) == -9


def test_a_scheduler_that_does_not_answer_is_a_clear_failure(monkeypatch):
    monkeypatch.setattr("breedhouse_resources.compute.WAIT_SECONDS", 0.5)
    with pytest.raises(BreedhouseError, match=r"No Dask scheduler.*remove `compute.scheduler`"):
        Compute(ComputeOptions(scheduler=f"tcp://127.0.0.1:{free_port()}")).map(abs, [1])
