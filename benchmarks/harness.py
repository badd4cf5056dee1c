"""What the benchmarks share: timing, peak memory, simulated sites and the table of results."""

import io
import os
import platform
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from breedhouse.cache import cache_folder
from breedhouse.parallel import cores
from breedhouse.simulate.programme import Programme, simulate_programme
from breedhouse_orchestration.terminal.console import print_table

Row = tuple[str, str, str, bool | None]
"""The work, what was measured, the goal, and whether it is met."""
RELEASED = "2f8e23a4c6bd5b41688646c56459044458a73b35"
BREEDHOUSE = [sys.executable, "-m", "breedhouse_orchestration.cli"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gib: float
    output: str


def released_command() -> list[str]:
    """The last release's `breedhouse`. Its tree stays in the user's cache, and its compiled code with it."""
    tree = cache_folder() / RELEASED
    if not tree.exists():
        archive = subprocess.run(["git", "archive", RELEASED], stdout=subprocess.PIPE, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(tree, filter="data")
    roots = ":".join(str(tree / folder) for folder in ("", "orchestration", "assets", "resources", "warehouse"))
    return ["env", "-C", str(tree), f"PYTHONPATH={roots}", *BREEDHOUSE]


def best_of(repeats: int, function: Callable[[], object]) -> float:
    """The shortest wall time in seconds."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def measure(command: Sequence[str | Path], *, aloud: bool = False) -> Cost:
    """Wall time and peak resident memory of a command, which must succeed. `aloud` shows its output as it comes."""
    # A child's peak includes its parent's size at the fork, so a small process starts the command and reports on it.
    starter = (
        "import resource, subprocess, sys, time; started = time.perf_counter(); "
        f"subprocess.run(sys.argv[1:], check=True, stdout={'sys.stderr' if aloud else None}); "
        "print('\\n', time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with subprocess.Popen([sys.executable, "-c", starter, *command], stdout=subprocess.PIPE, text=True) as process:
        together = 0
        while True:
            try:
                printed, _ = process.communicate(timeout=0.25)
                break
            except subprocess.TimeoutExpired:
                together = max(together, _memory_below(process.pid))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    output, seconds, peak = printed.rsplit(maxsplit=2) if len(printed.split()) > 2 else ("", *printed.split())
    return Cost(float(seconds), max(int(peak) * (1 if sys.platform == "darwin" else 1024), together) / 2**30, output)


def _memory_below(parent: int) -> int:
    """Of a command and its helper processes together. 0 if one of them ends meanwhile."""
    with suppress(psutil.NoSuchProcess):
        return sum(child.memory_info().rss for child in psutil.Process(parent).children(recursive=True))
    return 0


def torres_sized(*, n_clones: int = 1820, n_phenotyped: int = 1820, missing: float = 0.03) -> Programme:
    """Two institutes and three traits; by default about 13,500 plots, as in Torres et al. 2021."""
    return simulate_programme(
        seed=7,
        n_clones=n_clones // 2,
        n_phenotyped=n_phenotyped // 2,
        n_markers=14900,
        n_chromosomes=18,
        seasons=("2018", "2019", "2020", "2021"),
        n_locations=1,
        share_in_trial=0.927,
        missing=missing,
    )


def show(rows: Sequence[Row]) -> None:
    """Print the rows, with the machine that they were measured on."""
    print(f"{platform.machine()}, {cores()} cores, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}")
    verdicts = {True: "met", False: "MISSED", None: ""}
    print_table(["work", "measured", "goal", ""], [(*row[:3], verdicts[row[3]]) for row in rows])
