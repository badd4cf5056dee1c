"""Shares light work between this process and a helper process for each further core.

This process works through the items from the front while helpers take them from the back, so it never waits for a
helper to start. What a helper fails to deliver is done here, where an error has its traceback.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cloudpickle
from joblib.externals.loky import ProcessPoolExecutor, process_executor

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_QUIET_TRACKER = "ignore:resource_tracker"
"""After a `kill -9`, loky's own process frees the semaphores. It need not say so."""


class Helpers:
    def __init__(self, count: int) -> None:
        if _QUIET_TRACKER not in sys.warnoptions:
            sys.warnoptions.append(_QUIET_TRACKER)
        self._helpers = [_Helper() for _ in range(count)]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Results in order, as they come."""
        job = _Job(cloudpickle.dumps(function), items, n_processes=1 + len(self._helpers))
        for helper in self._helpers:
            helper.join(job)
        try:
            for item in items:
                if not job.take_first():
                    break
                yield function(item)
        finally:
            job.withdraw()
        for share, delivery in reversed(job.shares):
            yield from delivery.result() or map(function, share)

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
    """One of loky's worker processes, and the thread that feeds it."""

    def __init__(self) -> None:
        self._process = ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=ONE_THREAD)
        self._feeder = ThreadPoolExecutor(1)

    def join(self, job: _Job) -> None:
        self._feeder.submit(self._work_on, job)

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)
        self._feeder.shutdown(cancel_futures=True)

    def _work_on(self, job: _Job) -> None:
        """An error, or the death of the process, ends this helper's part in the job."""
        if not job.is_open:
            return
        self._process.submit(_load, job.function).result()
        while taken := job.take_last():
            share, delivery = taken
            results = None
            try:
                results = self._process.submit(_run, share).result()
            finally:
                delivery.set_result(results)
        self._process.submit(_load, None)  # Frees the function's arrays.


_loaded: list[Callable[[Any], Any]] = []
"""In a helper, the function of the present job. It is sent once, since it may hold large arrays."""


def _load(function: bytes | None) -> None:
    _loaded[:] = [cloudpickle.loads(function)] if function else []


def _run(share: Sequence[Any]) -> list[Any]:
    return list(map(_loaded[0], share))


def _start(parent: int) -> None:
    """Ctrl-C is for the parent. A helper ends when its parent does, even by `kill -9`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Loky takes a worker that grows by 300 MB for a leak and replaces it, which would lose the job's function.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    os.dup2(2, 1)  # What a library prints must not mix with a command's output.

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
