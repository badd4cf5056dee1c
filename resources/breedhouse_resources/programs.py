"""Outside programs, used where the user has installed them."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from breedhouse.errors import BreedhouseError


def find_program(name: str) -> str | None:
    return shutil.which(name)


def run_program(arguments: Sequence[str | Path], *, folder: Path) -> str:
    """Run a program without a shell and return what it printed. A failure shows its last words."""
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        last = " ".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-6:])
        raise BreedhouseError(f"{Path(arguments[0]).name} ended with status {done.returncode}: {last}")
    return done.stdout
