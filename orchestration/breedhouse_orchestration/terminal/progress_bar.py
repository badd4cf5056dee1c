"""Shows a refresh's progress: as a bar on a terminal, and as plain lines in a pipe or a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import click
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from breedhouse_orchestration.terminal.console import printable
from breedhouse_resources.engine.progress import read_progress
from breedhouse_resources.site import Site

Say = Callable[[str], None]
SECONDS_BETWEEN_LINES = 30.0


def showing_progress(site: Site) -> AbstractContextManager[Say]:
    """Gives the function by which to print a line meanwhile."""
    return _bar(site) if sys.stdout.isatty() else _lines(site)


def in_words(progress: Mapping[str, Any], now: float) -> str:
    if not progress.get("doing"):
        return ""
    words = f"Step {progress['done'] + 1} of {progress['total']}, {printable(progress['doing'])}."
    if (left := progress.get("pieces_end", 0) - now) >= 1:
        words += f" About {_duration(left)} left in this step."
    if (left := progress.get("ends", 0) - now) >= 1:
        words += f" At most about {_duration(left)} left in total."
    return words


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@contextmanager
def _bar(site: Site) -> Iterator[Say]:
    progress: dict[str, Any] = {"done": 0, "total": 1}

    def draw() -> Group:
        progress.update(read_progress(site))
        bar = ProgressBar(progress["total"], progress["done"], width=59)
        return Group(bar, Text(), Text(in_words(progress, time.time())))

    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=False)
    with Live(console=console, get_renderable=draw, transient=True, refresh_per_second=2):
        yield console.print


@contextmanager
def _lines(site: Site) -> Iterator[Say]:
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.wait(SECONDS_BETWEEN_LINES):
            if words := in_words(read_progress(site), time.time()):
                click.echo(words)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield click.echo
    finally:
        has_ended.set()
        thread.join()
