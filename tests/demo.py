"""The demo, made as the README says, once for all of the tests."""

import os
import shlex
import subprocess

from filelock import FileLock

from breedhouse_resources.site import Site
from tests.processes import without_network
from tests.sites import ROOT, command_line, program, write


def shim(folder):
    """A folder with the `breedhouse` under test. `up` would not end, so its arguments are only parsed."""
    script = f'#!/bin/sh\n[ "$1" = up ] && set -- "$@" --help\nexec {shlex.join(command_line())} "$@"\n'
    write(folder, "bin/breedhouse", script).chmod(0o755)
    return folder / "bin"


def made_demo(folder):
    """The demo in a folder that all test processes share. BREEDHOUSE_TEST_DEMO may name one that is ready."""
    if ready := os.environ.get("BREEDHOUSE_TEST_DEMO"):
        return Site.at(ready)
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "made").exists():
            _make_demo(folder)
            (folder / "made").touch()
    return Site.at(folder / "demo")


def _make_demo(folder):
    make = [program("make"), "-f", ROOT / "Makefile", "--assume-old=.venv/installed", f"BIN={shim(folder)}", "demo"]
    with without_network(folder) as environment:
        made = subprocess.run(make, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert made.returncode == 0, made.stdout + made.stderr
    assert "simulated" in made.stdout
    assert "SIM-" in made.stdout
