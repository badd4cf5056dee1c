"""The one place where independent pieces of work are run: here, or on a Dask cluster. Workers never write."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from breedhouse.errors import BreedhouseError
from breedhouse.parallel import allowed_cores, on_threads
from breedhouse_resources.crew import Crew
from breedhouse_resources.options import ComputeOptions
from breedhouse_resources.sharing import Board, shared_map

WAIT_SECONDS = 30
MAX_PROCESSES = 6
"""Each needs its own copy of the libraries and of the data."""
SHARED_MEMORY = 6 << 30
"""Steps run side by side only as far as they are expected to fit into this together."""


class Compute:
    def __init__(self, options: ComputeOptions) -> None:
        self._address = options.scheduler
        self._client: Any = None
        self.crew = Crew(min(allowed_cores(), MAX_PROCESSES))

    @property
    def n_threads(self) -> int:
        """For each process's linear algebra. It is the same in all, so that no result depends on which one had it."""
        return allowed_cores() // self.crew.n_heavy

    def expect(self, n_bytes: int) -> None:
        """Divides the cores among as many processes as fit, if one step may need so much memory."""
        self.crew.n_heavy = 1 if self._address else max(1, min(self.crew.size, SHARED_MEMORY // n_bytes))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Results in order."""
        if self._address is None:
            return map_on_one_machine(self.crew, self.n_threads, function, items)
        client = self._connected()
        # As a task and not scattered data, the function and the arrays it holds survive the loss of a worker.
        shared = client.submit(_held, _Holder(function), pure=False)
        futures = [client.submit(_call, shared, _Holder(item), pure=False) for item in items]
        return (future.result() for future in futures)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self.crew.close()

    def _connected(self) -> Any:
        if self._client is None:
            try:
                from distributed import Client
            except ImportError as error:
                raise BreedhouseError(
                    "The settings name a Dask scheduler, but Dask is not installed. "
                    "Install breedhouse with its `cluster` extra, or remove `compute.scheduler`."
                ) from error
            try:
                self._client = Client(self._address, timeout=WAIT_SECONDS, set_as_default=False)
                self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
            except (OSError, ValueError) as error:
                if self._client is not None:
                    self._client.close()
                self._client = None
                raise BreedhouseError(
                    f"No Dask scheduler with a worker answers at {self._address}: {error}. "
                    "Start them, or remove `compute.scheduler` from the settings."
                ) from error
        return self._client


def map_on_one_machine(
    board: Board, n_threads: int, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    return shared_map(board, on_threads(function, n_threads), list(items))


class _Holder:
    """Keeps Dask from looking inside a value for tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _held(holder: _Holder) -> _Holder:
    return holder


def _call(function: _Holder, item: _Holder) -> Any:
    return function.value(item.value)
