"""The one place where independent pieces of work are run: here, or on a Dask cluster. Workers never write."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from breedhouse.errors import BreedhouseError
from breedhouse.parallel import Light, allowed_cores
from breedhouse_resources.options import ComputeOptions

WAIT_SECONDS = 30
MAX_PROCESSES = 6
"""Each needs its own copy of the libraries and of the data."""


class Compute:
    def __init__(self, options: ComputeOptions) -> None:
        self._address = options.scheduler
        self._client: Any = None
        self._helpers: Any = None

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Results in order."""
        if self._address is None:
            return self._map_here(function, list(items)) if isinstance(function, Light) else map(function, items)
        client = self._connected()
        # As a task and not scattered data, the function and the arrays it holds survive the loss of a worker.
        shared = client.submit(_held, _Holder(function), pure=False)
        futures = [client.submit(_call, shared, _Holder(item), pure=False) for item in items]
        return (future.result() for future in futures)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        if self._helpers is not None:
            self._helpers.close()
            self._helpers = None

    def _map_here(self, function: Light[Any, Any], items: list[Any]) -> Iterator[Any]:
        """Light items run side by side. Others run one at a time, since each uses every core through BLAS."""
        if len(items) < 2 or _n_processes() < 2:
            return map(function, items)
        if self._helpers is None:
            from breedhouse_resources.helpers import Helpers  # Late: loky takes time to import.

            self._helpers = Helpers(_n_processes() - 1)
        return self._helpers.map(function, items)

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
                self.close()
                self._client = None
                raise BreedhouseError(
                    f"No Dask scheduler with a worker answers at {self._address}: {error}. "
                    "Start them, or remove `compute.scheduler` from the settings."
                ) from error
        return self._client


def _n_processes() -> int:
    return min(allowed_cores(), MAX_PROCESSES)


class _Holder:
    """Keeps Dask from looking inside a value for tasks of its own."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _held(holder: _Holder) -> _Holder:
    return holder


def _call(function: _Holder, item: _Holder) -> Any:
    return function.value(item.value)
