"""Light work is shared with helper processes."""

import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest
from threadpoolctl import threadpool_info

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse_resources.compute import Compute
from breedhouse_resources.helpers import Helpers
from breedhouse_resources.options import ComputeOptions
from tests.processes import wait_for


def shared(function, folder):
    """The function, but this process waits in its first item until a helper has begun one."""
    parent, mark = os.getpid(), folder / "begun"

    def wrapped(item):
        if os.getpid() != parent:
            mark.touch()
        wait_for(mark.exists)
        return function(item)

    return wrapped


def helper_processes():
    """Loky also has a process that only tracks semaphores, which starts with the first helper and stays."""
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found |= {child.pid} if "popen_loky" in " ".join(child.cmdline()) else set()
    return found


@pytest.fixture
def helpers():
    with closing(Helpers(2)) as started:
        yield started


def test_results_keep_their_order_whoever_computes_them(helpers, tmp_path):
    def job(item):
        print("noise")
        return item, os.getpid()

    items, processes = zip(*helpers.map(shared(job, tmp_path), range(200)), strict=True)
    assert items == tuple(range(200))
    assert processes[0] == os.getpid() != processes[-1]
    assert list(helpers.map(abs, [])) == []


def test_a_helpers_error_is_raised_here_and_the_next_map_is_whole(helpers, tmp_path):
    with pytest.raises(ZeroDivisionError):
        list(helpers.map(shared(lambda item: 1 / item, tmp_path), [3, 2, 1, 0]))
    assert list(helpers.map(partial(pow, 2), range(9))) == [2**power for power in range(9)]


def test_the_items_of_a_helper_that_dies_are_done_here(helpers, tmp_path):
    parent = os.getpid()

    def job(item):
        if os.getpid() != parent:
            os.kill(os.getpid(), 9)
        return item

    for _ in range(2):
        assert list(helpers.map(shared(job, tmp_path), range(50))) == list(range(50))


def test_a_helper_that_grows_keeps_its_job(tmp_path):
    """Loky looks at a worker's memory after its first task, and then once a second."""

    def job(item):
        if os.getpid() == parent:
            wait_for((tmp_path / "1").exists)
        elif item == 3:
            held.append(b"x" * 400_000_000)
            time.sleep(1.1)
        (tmp_path / str(item)).touch()
        return os.getpid()

    parent, held = os.getpid(), []
    with closing(Helpers(1)) as helpers:
        first, *others = helpers.map(job, range(4))
    assert first == parent
    assert set(others) == {others[0]} != {parent}


def test_a_busy_helper_ends_with_a_parent_that_is_killed():
    program = (
        "import os, time; from breedhouse_resources.helpers import Helpers; "
        "list(Helpers(1).map(lambda n: (n and print(os.getpid(), flush=True), time.sleep(90)), [0, 1]))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        helper = psutil.Process(int(parent.stderr.readline()))
        parent.kill()
        killed = time.monotonic()
        assert parent.stderr.read() == b""  # The pipe closes when the helper ends.
    assert time.monotonic() - killed < 60
    wait_for(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("threads", "mark", "n_helpers"), [("1", True, 0), ("", False, 0), ("2", True, 1)])
def test_only_light_work_starts_helpers_and_only_on_cores_that_are_allowed(monkeypatch, threads, mark, n_helpers):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    monkeypatch.setattr("breedhouse.parallel.cores", lambda: 4)
    parent, before = os.getpid(), helper_processes()

    def job(item):
        if os.getpid() == parent:  # Or the items could be done before a helper has started.
            wait_for(lambda: len(helper_processes() - before) >= n_helpers)
        if item:
            raise NotEnoughDataError("Too few.")
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with closing(Compute(ComputeOptions())) as compute:
        found = dict(attempts(compute.map, light(job, when=mark), [0, 1]))
        assert len(helper_processes() - before) == n_helpers
    assert helper_processes() <= before
    assert str(found[1]) == "Too few."
    assert found[0] == {1} or not mark
