"""How library functions spread work: over a caller's `Mapper`, or over this machine's threads."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

from breedhouse.errors import NotEnoughDataError

T = TypeVar("T")
R = TypeVar("R")

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like the built-in `map`, results in order. It may run on other machines: the function must have no side effects."""

Watcher = Callable[[str, int, int], None]
"""Is told the name of the piece of work that comes next, how many are done, and how many there are."""
_WATCHER: ContextVar[Watcher | None] = ContextVar("watcher", default=None)

MAX_LIGHT_CLONES = 2000
"""A dense model of more clones needs too much memory to run once per core."""


@dataclass(frozen=True)
class _OnThreads(Generic[T, R]):
    function: Callable[[T], R]
    n_threads: int = 1

    def __call__(self, item: T) -> R:
        with blas_threads(self.n_threads):
            return self.function(item)


class Light(_OnThreads[T, R]):
    """A function whose matrices are small. It runs on one BLAS thread, so a mapper may run it once per core."""


def on_threads(function: Callable[[T], R], n_threads: int) -> Callable[[T], R]:
    """With at most so many BLAS threads, in whichever process it runs."""
    return function if isinstance(function, Light) else _OnThreads(function, n_threads)


def light(function: Callable[[T], R], *, when: bool = True) -> Callable[[T], R]:
    """`when` must follow from the data alone, so that no result depends on the machine."""
    return Light(function) if when else function


def attempts(
    mapper: Mapper, function: Callable[[T], R], items: Iterable[T], names: Iterable[str] = ()
) -> Iterator[tuple[T, R | NotEnoughDataError]]:
    """Each item with its result, or with the reason why the data cannot give one. That stops none of the others.

    Items with `names`, such as traits or folds, show in the progress of a refresh.
    """
    listed = list(items)
    attempt = light(partial(_attempt, function), when=isinstance(function, Light))
    return zip(listed, _announced(iter(mapper(attempt, listed)), list(names)), strict=True)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    token = _WATCHER.set(watcher)
    try:
        yield
    finally:
        _WATCHER.reset(token)


def _announced(results: Iterator[R], names: Sequence[str]) -> Iterator[R]:
    if watcher := _WATCHER.get():
        for done, name in enumerate(names):
            watcher(name, done, len(names))
            with watching(None):  # The pieces of a piece would restart the count.
                result = next(results)
            yield result
    yield from results


def _attempt(function: Callable[[T], R], item: T) -> R | NotEnoughDataError:
    try:
        return function(item)
    except NotEnoughDataError as reason:
        return NotEnoughDataError(str(reason))  # Without the traceback, which would keep its matrices alive.


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allowed_cores() -> int:
    """`OMP_NUM_THREADS` is the usual way to keep a numerical program off some cores."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores(), max(int(allowed), 1)) if allowed.isdecimal() else cores()


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a function that releases the GIL over all cores."""
    listed = list(items)
    if min(len(listed), n_threads := allowed_cores()) < 2:
        return list(map(function, listed))
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, listed))


def blas_threads(most: int) -> AbstractContextManager[object]:
    """It never adds threads. With many small matrices, to wake a second one costs more than it saves."""
    pools = _thread_pools()
    now = max((pool.num_threads for pool in pools.lib_controllers), default=1)
    return pools.limit(limits=most) if most < now else nullcontext()


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # Its BLAS must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
