"""Gives each run of `breedhouse up` a process of its own, and closes the run if that process dies.

Dagster's own launcher needs a code server, which listens on a socket, and it forgets a run when it is restarted.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

from dagster._core.launcher import LaunchRunContext, RunLauncher
from dagster._serdes import ConfigurableClass, ConfigurableClassData

Process = subprocess.Popen[bytes]


class Launcher(RunLauncher[Any], ConfigurableClass):
    def __init__(self, inst_data: ConfigurableClassData | None = None) -> None:
        super().__init__()
        self._inst_data = inst_data
        self._lock = threading.Lock()
        self._running: dict[str, Process] = {}
        self._next: Process | None = None
        """It imports the code while it waits, so that a run starts at once."""

    @property
    def inst_data(self) -> ConfigurableClassData | None:
        return self._inst_data

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> Self:
        return cls(inst_data)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Runs that are still going at the end are killed: the next refresh carries on from the last finished step."""
        self._next = self._start()
        try:
            yield
        finally:
            with self._lock:
                processes, self._running = [self._next, *self._running.values()], {}
            for process in processes:
                _kill(process)

    def launch_run(self, context: LaunchRunContext) -> None:
        run_id = context.dagster_run.run_id
        with self._lock:
            process = self._next if self._next and self._next.poll() is None else self._start()
            self._running[run_id], self._next = process, self._start()
        threading.Thread(target=self._watch, args=[run_id, process], daemon=True).start()
        assert process.stdin is not None
        process.stdin.write(run_id.encode())

    def terminate(self, run_id: str) -> bool:
        """False for the run of a command, which Ctrl-C ends in its own terminal."""
        with self._lock:
            process = self._running.pop(run_id, None)
        if process is None:
            return False
        _kill(process)
        if (run := self._instance.get_run_by_id(run_id)) and not run.is_finished:
            self._instance.report_run_canceled(run, "Terminated. The steps that had finished are kept.")
        return True

    def _start(self) -> Process:
        command = [sys.executable, "-P", "-m", "breedhouse_orchestration.dagster.worker", self._instance.root_directory]
        return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, start_new_session=True)

    def _watch(self, run_id: str, process: Process) -> None:
        code = process.wait()
        with self._lock:
            is_ours_to_close = self._running.pop(run_id, None)
        if is_ours_to_close:
            _kill(process)
            if (run := self._instance.get_run_by_id(run_id)) and not run.is_finished:
                self._instance.report_run_failed(run, f"Its process ended with code {code}. Perhaps memory ran out.")


def _kill(process: Process) -> None:
    """With the programs that it has started."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.communicate()
