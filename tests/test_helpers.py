"""Work is shared with helper processes."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial

import psutil
import pytest
from threadpoolctl import threadpool_info

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse_resources.compute import Compute
from breedhouse_resources.crew import Crew, Task
from breedhouse_resources.helpers import Helper, InParent, UndeliveredError
from breedhouse_resources.options import ComputeOptions
from breedhouse_resources.sharing import shared_map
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
    """Two of them, for functions of any kind."""
    with closing(Crew(3)) as crew:
        crew.n_heavy = 3
        yield crew


def in_helper(crew, folder, function):
    """Runs a task in a helper, while a first task keeps this process busy until that has begun."""
    found, mark = [], folder / "task"

    def run(helper):
        mark.touch()
        found.append(helper.call(function, crew=crew, numbers=[1, 2]) if helper else "here")

    crew.start_helpers(2)
    crew.add(Task((0,), lambda _: wait_for(mark.exists), stays_here=True))
    crew.add(Task((1,), run))
    crew.finish_tasks()
    return found


def test_results_keep_their_order_whoever_computes_them(helpers, tmp_path):
    def job(item):
        print("noise")
        return item, os.getpid()

    items, processes = zip(*shared_map(helpers, shared(job, tmp_path), range(200)), strict=True)
    assert items == tuple(range(200))
    assert processes[0] == os.getpid() != processes[-1]
    assert list(shared_map(helpers, abs, [])) == []


def test_a_helpers_error_is_raised_here_and_the_next_map_is_whole(helpers, tmp_path):
    with pytest.raises(ZeroDivisionError):
        list(shared_map(helpers, shared(lambda item: 1 / item, tmp_path), [3, 2, 1, 0]))
    assert list(shared_map(helpers, partial(pow, 2), range(9))) == [2**power for power in range(9)]


def test_the_items_of_a_helper_that_dies_are_done_here(helpers, tmp_path):
    parent = os.getpid()

    def job(item):
        if os.getpid() != parent:
            os.kill(os.getpid(), 9)
        return item

    for _ in range(2):
        assert list(shared_map(helpers, shared(job, tmp_path), range(50))) == list(range(50))


def test_a_task_in_a_helper_calls_its_parent_and_shares_its_map_with_it(helpers, tmp_path):
    helpers.n_heavy = 2

    def task():
        board = InParent("crew")
        wait_for(lambda: board.has_idle_process(is_light=False))
        processes = list(shared_map(board, shared(lambda _: os.getpid(), tmp_path), range(20)))
        return InParent("numbers").index(2), os.getpid(), processes

    [(index, helper, processes)] = in_helper(helpers, tmp_path, task)
    assert (index, processes[0], processes[-1]) == (1, helper, os.getpid())
    assert helper != os.getpid()


def swallows_errors():
    with suppress(Exception):
        InParent("numbers").index(3)


@pytest.mark.parametrize("task", [lambda: 1 / 0, lambda: os.kill(os.getpid(), 9), swallows_errors, threading.Lock])
def test_a_task_that_a_helper_does_not_deliver_is_done_here(helpers, tmp_path, task):
    """It fails, dies, meets an error of the parent's, or has a result that cannot be sent."""
    assert in_helper(helpers, tmp_path, task) == ["here"]


def test_an_error_on_a_helpers_thread_is_raised_here(helpers, tmp_path):
    def run(_):
        (tmp_path / "begun").touch()
        raise OSError("The disk is full.")

    helpers.start_helpers(2)
    helpers.add(Task((0,), lambda _: wait_for((tmp_path / "begun").exists), stays_here=True))
    helpers.add(Task((1,), run))
    with pytest.raises(OSError, match="disk is full"):
        helpers.finish_tasks()


@pytest.mark.parametrize(("gib", "n_processes", "n_threads"), [(0.5, 6, 1), (2.5, 2, 4), (9, 1, 8)])
def test_the_more_memory_a_step_needs_the_fewer_run_at_once(monkeypatch, gib, n_processes, n_threads):
    monkeypatch.setenv("OMP_NUM_THREADS", "")
    monkeypatch.setattr("breedhouse.parallel.cores", lambda: 8)
    (compute := Compute(ComputeOptions())).expect(int(gib * 2**30))
    assert (compute.crew.n_heavy, compute.n_threads) == (n_processes, n_threads)


def test_a_busy_helper_ends_with_a_parent_that_is_killed():
    program = (
        "import os, time; from breedhouse_resources.helpers import Helper; "
        "Helper(tuple).call(lambda: (print(os.getpid(), flush=True), time.sleep(90)))"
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


def test_a_helper_whose_question_cannot_be_answered_is_not_used_again():
    with closing(Helper(tuple)) as helper:
        with pytest.raises(UndeliveredError):
            helper.call(lambda: InParent("module").Lock(), module=threading)
        assert not helper.is_alive
