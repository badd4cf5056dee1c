import os
import socket
import time
from contextlib import contextmanager, suppress
from itertools import count

_PORTS = count(20_000 + os.getpid() % 500 * 20)
"""Each process has its own. They lie below those that the system hands out, so no connection takes one meanwhile."""


def free_port():
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", next(_PORTS)))
            return probe.getsockname()[1]


def wait_for(condition, seconds=400):
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause := min(2 * pause, 0.25))


WATCHER = """
import os, sys

def watch(event, arguments):
    address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost", None):
            with open(os.environ["OUTSIDE_LOG"], "a") as log:
                print(event, address, file=log)
            raise OSError("no network in this test")

sys.addaudithook(watch)
open(os.environ["OUTSIDE_LOG"], "a").close()
"""


@contextmanager
def without_network(folder):
    """An environment in which no Python process gets beyond this machine. None may have tried by the end."""
    (folder / "sitecustomize.py").write_text(WATCHER)
    log, path = folder / "outside.log", os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    yield os.environ | {"PYTHONPATH": path, "OUTSIDE_LOG": str(log)}
    assert log.read_text() == ""
