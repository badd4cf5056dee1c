"""A quicker start and end for a process that imports much."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting() -> Iterator[None]:
    """Imports make a million objects that stay. The garbage collector would search them again and again."""
    atexit.register(gc.freeze)  # Python's last search, as the process ends, takes a third of a second.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def import_steps() -> None:
    """All that a helper process needs to run a step."""
    with without_collecting():
        from breedhouse_orchestration.step_in_helper import all_steps

        all_steps()
