"""The process of one run. It is given Dagster's home as its argument, and later the run's id on its standard input."""

import os
import signal
import sys
import threading

from breedhouse_orchestration.startup import without_collecting


def _end_with_the_server(server: int) -> None:
    """The pipe closes when the server ends, even by `kill -9`."""
    os.read(server, 1)
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main(home: str) -> None:
    server = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Outside programs must not wait on the pipe.
    with without_collecting():
        import dagster as dg
        from dagster._core.execution.api import execute_run
        from dagster._utils.hosted_user_process import recon_job_from_origin
        from dagster._utils.interrupts import capture_interrupts

        from breedhouse_orchestration.definitions import defs

        defs.get_repository_def()
    if not (run_id := os.read(server, 100).decode()):
        return
    threading.Thread(target=_end_with_the_server, args=[server], daemon=True).start()
    with capture_interrupts(), dg.DagsterInstance.from_config(home) as instance:
        run = instance.get_run_by_id(run_id)
        assert run is not None and run.job_code_origin is not None
        job = recon_job_from_origin(run.job_code_origin)
        config = {"loggers": {"console": {}}, **run.run_config}  # Else Dagster prints every event.
        execute_run(job, run._replace(run_config=config), instance)


if __name__ == "__main__":
    main(sys.argv[1])
