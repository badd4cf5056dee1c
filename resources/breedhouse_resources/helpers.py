"""Shares light work between this process and a helper process for each further core.

This process works through the items from the front while helpers take them from the back, so it never waits for a
helper to start. What a helper fails to deliver is done here, where an error has its traceback.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import cloudpickle

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Helpers:
    def __init__(self, count: int) -> None:
        self._helpers = [_Helper() for _ in range(count)]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Results in order."""
        job = _Job(cloudpickle.dumps(function), items, n_processes=1 + len(self._helpers))
        for helper in self._helpers:
            helper.join(job)
        results: list[Any] = []
        try:
            while job.take_first():
                results.append(function(items[len(results)]))
        finally:
            job.withdraw()
        for share, delivery in reversed(job.shares):
            results += delivery.result() or map(function, share)
        return results

    def close(self) -> None:
        for helper in self._helpers:
            helper.close()


class _Job:
    """The items of one map, and who has taken which."""

    def __init__(self, function: bytes, items: Sequence[Any], n_processes: int) -> None:
        self.function = function
        self.shares: list[tuple[Sequence[Any], Future[list[Any] | None]]] = []
        """What the helpers have taken, the last items first."""
        self._items = items
        self._n_processes = n_processes
        self._left = range(len(items))
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return bool(self._left)

    def take_first(self) -> bool:
        with self._lock:
            was_open = self.is_open
            self._left = self._left[1:]
            return was_open

    def take_last(self) -> tuple[Sequence[Any], Future[list[Any] | None]] | None:
        """Shares are small, since items differ much in cost, and shrink so that all processes finish together."""
        with self._lock:
            if not self.is_open:
                return None
            size = max(1, len(self._left) // (16 * self._n_processes))
            self.shares.append((self._items[self._left.stop - size : self._left.stop], Future()))
            self._left = self._left[:-size]
            return self.shares[-1]

    def withdraw(self) -> None:
        with self._lock:
            self._left = range(0)


class _Helper:
    """A process that runs `helper_process`, and the thread that feeds it."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "breedhouse_resources.helper_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for this process, whose end is the helper's.
        )
        self._feeder = ThreadPoolExecutor(1)

    def join(self, job: _Job) -> None:
        self._feeder.submit(self._work_on, job)

    def close(self) -> None:
        self._process.kill()
        self._feeder.shutdown(cancel_futures=True)
        self._process.communicate()

    def _work_on(self, job: _Job) -> None:
        if not (job.is_open and self._ask("load", job.function)):
            return
        while taken := job.take_last():
            share, delivery = taken
            results = None
            try:
                results = self._ask("run", cloudpickle.dumps(share))
            finally:
                delivery.set_result(results)
            if results is None:
                return
        self._ask("load", pickle.dumps(None))  # Frees the function's arrays.

    def _ask(self, request: str, content: bytes) -> Any:
        """None if the helper has died, or has met an error."""
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump((request, content), self._process.stdin)
            self._process.stdin.flush()
            return pickle.loads(pickle.load(self._process.stdout))
        return None
