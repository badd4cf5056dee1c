"""Processes of their own that need not import everything again: each is a fork of one server that already has."""

import gc
import multiprocessing
import os
import signal
import sys
from importlib import import_module
from unittest.mock import patch

from breedhouse_orchestration.cli import main
from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine.ledger import KEYS, Ledger

LATE_IMPORTS = ("allel", "scipy.stats", "sklearn.cluster", "breedhouse_orchestration.dagster.jobs")


def warm_up():
    """What every refresh does before its first step, and at its first compiled function. It opens no site."""
    import numba

    for name in LATE_IMPORTS:
        import_module(name)
    all_steps()
    numba.njit(lambda: 0)()
    gc.freeze()


class Forked:
    """`breedhouse` with some arguments, after `prepare()`. It has what the tests need of a `Popen`."""

    def __init__(self, *arguments, prepare=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.forks_server"])
        reader, writer = context.Pipe(duplex=False)
        self._process = context.Process(target=_command, args=(writer, [*map(str, arguments)], prepare))
        self._process.start()
        writer.close()
        self.stdout = os.fdopen(os.dup(reader.fileno()))
        reader.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.wait()
        self.stdout.close()

    def kill(self):
        self._process.kill()

    def wait(self):
        self._process.join()
        return self._process.exitcode

    def finish(self):
        """The exit code, and all that it printed."""
        with self:
            output = self.stdout.read()
            return self.wait(), output


def _command(output, arguments, prepare):
    sys.stdout = sys.stderr = os.fdopen(os.dup(output.fileno()), "w", buffering=1)
    if prepare:
        prepare()
    main(arguments)


def _die(*arguments, **keywords):
    os.kill(os.getpid(), signal.SIGKILL)


def die_on_calling(target):
    """From the first step on: setting up a site calls some of the same functions as publishing it."""
    record = Ledger.record

    def record_and_arm(*arguments):
        Ledger.record = record
        patch(target, _die).start()
        record(*arguments)

    Ledger.record = record_and_arm


def hang_after(n_steps):
    """So that a refresh gets no further than this, however late it is killed."""
    record, done = Ledger.record, []

    def record_or_hang(ledger, entry, *notes):
        record(ledger, entry, *notes)
        done.extend([entry] * (entry.part != KEYS))
        if len(done) > n_steps:
            signal.pause()

    Ledger.record = record_or_hang


def die_before_committing(step):
    """The step's old rows are deleted by then, and its new ones and its entry in the ledger are written."""
    os.environ["OMP_NUM_THREADS"] = "1"  # So that the steps come in a fixed order.
    record = Ledger.record

    def record_and_die(ledger, entry, *notes):
        record(ledger, entry, *notes)
        if entry.step == step and entry.part != KEYS:
            _die()

    Ledger.record = record_and_die
