"""Shares the items of a map with the processes that have nothing else to do.

The owner works through the items from the front while the others take them from the back, so it never waits for one
of them to start. What they fail to deliver, it does itself.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

import cloudpickle

from breedhouse.parallel import Light
from breedhouse_resources.helpers import UndeliveredError

Delivery = list[Any] | None
"""The results of a share, or None if it failed."""


class Board(Protocol):
    """Where a job is offered to others."""

    def has_idle_process(self, *, is_light: bool) -> bool: ...
    def post(self, function: bytes, items: Sequence[Any], *, is_light: bool) -> int: ...
    def take_first(self, job: int) -> bool: ...
    def collect(self, job: int) -> list[tuple[range, Delivery]]: ...


def shared_map(board: Board, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """Results in order. The function may hold large arrays, so it is not copied until someone is free to take it."""
    for done, item in enumerate(items):
        if done + 1 < len(items) and board.has_idle_process(is_light=isinstance(function, Light)):
            yield from _from_both_ends(board, function, items[done:])
            return
        yield function(item)


def _from_both_ends(board: Board, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    job = board.post(cloudpickle.dumps(function), items[1:], is_light=isinstance(function, Light))
    for item in items:
        yield function(item)
        if not board.take_first(job):
            break
    for share, results in board.collect(job):
        yield from results or (function(items[1 + at]) for at in share)


class Job:
    """The items of one map, and who has taken which."""

    def __init__(self, function: bytes, items: Sequence[Any], n_processes: int) -> None:
        self.n_processes = n_processes
        """Only the processes with a lower number may join."""
        self.joined: set[int] = set()
        self.owner = threading.current_thread()
        self._function = function
        self._items = items
        self._shares: list[tuple[range, Future[Delivery]]] = []
        self._left = range(len(items))
        self._lock = threading.Lock()

    def is_open_to(self, process: int) -> bool:
        return bool(self._left) and process < self.n_processes and process not in self.joined

    def take_first(self) -> bool:
        with self._lock:
            was_open, self._left = bool(self._left), self._left[1:]
            return was_open

    def withdraw(self) -> None:
        with self._lock:
            self._left = range(0)

    def deliveries(self) -> list[tuple[range, Delivery]]:
        """In the order of the items."""
        return [(share, delivery.result()) for share, delivery in reversed(self._shares)]

    def work_on(self, call: Callable[..., Any]) -> None:
        """`call` runs a function in one process. An error, or the death of that process, ends its part in the job."""
        with suppress(UndeliveredError):
            try:
                call(_load, self._function)
                while taken := self._take_last():
                    share, delivery = taken
                    results = None
                    try:
                        results = call(_run, self._items[share.start : share.stop])
                    finally:
                        delivery.set_result(results)
            finally:
                call(_loaded_no_more)

    def _take_last(self) -> tuple[range, Future[Delivery]] | None:
        """Shares are small, since items differ much in cost, and shrink so that all processes finish together."""
        with self._lock:
            if not self._left:
                return None
            size = max(1, len(self._left) // (16 * self.n_processes))
            self._shares.append((self._left[-size:], Future()))
            self._left = self._left[:-size]
            return self._shares[-1]


_loaded: list[Callable[[Any], Any]] = []
"""The function of the job that this process has joined. It is sent once."""


def _load(function: bytes) -> None:
    _loaded[:] = [cloudpickle.loads(function)]


def _loaded_no_more() -> None:
    _loaded.clear()


def _run(share: Sequence[Any]) -> list[Any]:
    return list(map(_loaded[0], share))
