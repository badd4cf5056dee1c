"""A real Dask scheduler and three workers on loopback."""

import os
import subprocess
import sys
from collections import Counter
from itertools import chain

import pytest

from breedhouse.errors import BreedhouseError
from breedhouse_assets.framework.step import Step
from breedhouse_resources.compute import Compute
from breedhouse_resources.options import ComputeOptions
from tests import heavy
from tests.manual import commands_of
from tests.processes import free_port
from tests.sites import ROOT, assert_same_tables, refreshed

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed", reason="the `cluster` extra is not installed")


@pytest.fixture(scope="module")
def _cluster(tmp_path_factory):
    """The scheduler's address and the worker processes, started as the manual says."""
    port = str(free_port())
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    scheduler, worker = ([word.replace("8786", port) for word in command] for command in commands_of("dask"))
    worker += ["--no-nanny", "--local-directory", tmp_path_factory.mktemp("dask"), "--host", "127.0.0.1"]
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [
        subprocess.Popen([*dask, *command, *quiet], cwd=ROOT, stderr=subprocess.DEVNULL)
        for command in (scheduler, worker, worker, worker)
    ]
    try:
        with distributed.Client(address, timeout=300) as client:
            client.wait_for_workers(3, timeout=300)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(_cluster):
    """With the workers that still live. A test may kill one."""
    address, workers = _cluster
    return address, [worker for worker in workers if worker.poll() is None]


def test_every_heavy_step_gives_the_same_tables_on_a_cluster_even_when_a_worker_is_killed(
    tmp_path, cluster, monkeypatch
):
    address, workers = cluster
    here = refreshed(heavy.heavy_site(tmp_path / "here"), *heavy.TABLES)
    there = heavy.heavy_site(tmp_path / "there", f'[compute]\nscheduler = "{address}"\n')
    run, spread = Step.run, Compute.map
    running = []
    batches = Counter()

    def kill_a_worker_in_the_second_batch(compute, function, items):
        items = list(items)
        batches[running[-1]] += bool(items)
        results = spread(compute, function, items)
        if items and batches.total() == 2:
            first = next(results)
            workers[0].kill()
            return chain([first], results)
        return results

    monkeypatch.setattr(Step, "run", lambda step, *arguments: running.append(step.name) or run(step, *arguments))
    monkeypatch.setattr(Compute, "map", kill_a_worker_in_the_second_batch)
    assert_same_tables(refreshed(there, *heavy.TABLES), here)
    heavy.assert_has_results(there)
    assert workers[0].wait() == -9
    assert [step for step in heavy.ON_THE_CLUSTER if not batches[step]] == []
    assert batches["fit_merit"] >= 2, "the traits, and the folds of their validation and replay"


def test_work_runs_in_the_workers_and_survives_one_that_dies_holding_it(cluster, tmp_path):
    address, workers = cluster
    victim = tmp_path / "victim"

    def job(item):
        if item == 3 and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), 9)
        return item, os.getpid()

    compute = Compute(ComputeOptions(scheduler=address))
    items, pids = zip(*compute.map(job, range(8)), strict=True)
    assert items == tuple(range(8))
    compute.close()
    by_pid = {worker.pid: worker for worker in workers}
    assert set(pids) <= set(by_pid)
    assert by_pid.pop(int(victim.read_text())).wait() == -9
    assert pids[3] in by_pid


def test_a_scheduler_that_does_not_answer_is_a_clear_failure(monkeypatch):
    monkeypatch.setattr("breedhouse_resources.compute.WAIT_SECONDS", 0.5)
    with pytest.raises(BreedhouseError, match=r"No Dask scheduler.*remove `compute.scheduler`"):
        Compute(ComputeOptions(scheduler=f"tcp://127.0.0.1:{free_port()}")).map(abs, [1])
