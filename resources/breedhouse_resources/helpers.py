"""A helper process, which runs one function at a time and may meanwhile call objects in its parent."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import cloudpickle

from breedhouse.parallel import allowed_cores

_QUIET_TRACKER = "ignore:resource_tracker"
"""After a `kill -9`, loky's own process tidies up. It need not say so."""
_ASKS, _RETURNS, _FAILS = range(3)


class UndeliveredError(Exception):
    """A helper met an error, or died. Its work is then done again elsewhere, where an error has its traceback."""


class Helper:
    """It calls `prepare` as soon as it has started."""

    def __init__(self, prepare: Callable[[], object]) -> None:
        from joblib.externals.loky.backend import get_context  # Late: loky takes time to import.

        if _QUIET_TRACKER not in sys.warnoptions:
            sys.warnoptions.append(_QUIET_TRACKER)
        self._line, theirs = socket.socketpair()
        with theirs:
            self._process = get_context("loky").Process(target=_serve, args=(theirs, os.getpid(), prepare), daemon=True)
            self._process.start()
        self.is_alive = True

    def call(self, function: Callable[..., Any], /, *arguments: Any, **offered: Any) -> Any:
        """The function can reach each `offered` object as `InParent(name)`."""
        try:
            _send(self._line, (function, arguments))
            while (message := _receive(self._line))[0] == _ASKS:
                _send(self._line, _outcome(partial(_answer, offered, *message[1])))
        except Exception:  # The line is broken, or the helper waits for an answer that could not be sent.
            self.kill()
            raise UndeliveredError from None
        if message[0] == _FAILS:
            raise UndeliveredError
        return message[1]

    def kill(self) -> None:
        self.is_alive = False
        self._process.terminate()
        with suppress(OSError):  # A program that it started may still hold the other end.
            self._line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._process.join()
        self._line.close()


_ahead: list[Helper] = []


@contextmanager
def one_helper_ahead(prepare: Callable[[], object]) -> Iterator[None]:
    """Starts the first helper before it is asked for, so that it imports while its parent does."""
    _ahead.extend([Helper(prepare)] if allowed_cores() > 1 else [])
    try:
        yield
    finally:
        while _ahead:
            (unused := _ahead.pop()).kill()
            unused.close()


def new_helper(prepare: Callable[[], object]) -> Helper:
    return _ahead.pop() if _ahead else Helper(prepare)


class InParent:
    """In a helper, stands for an object that the parent offers. Its methods run there."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(_ask, self._name, method)


class ForTheParent(BaseException):
    """Makes a helper give its work back. It is no `Exception`, so that no handler takes it for a fault in the data."""


_line_to_parent: list[socket.socket] = []
_asking = threading.Lock()


def _ask(name: str, method: str, /, *arguments: Any, **keywords: Any) -> Any:
    [line] = _line_to_parent
    with _asking:
        _send(line, (_ASKS, (name, method, arguments, keywords)))
        kind, value = _receive(line)
    if kind == _FAILS:
        raise ForTheParent
    return value


def _answer(offered: dict[str, Any], name: str, method: str, arguments: tuple[Any], keywords: dict[str, Any]) -> Any:
    return getattr(offered[name], method)(*arguments, **keywords)


def _outcome(function: Callable[[], Any]) -> tuple[int, Any]:
    try:
        return _RETURNS, function()
    except (Exception, ForTheParent):
        return _FAILS, None


def _serve(line: socket.socket, parent: int, prepare: Callable[[], object]) -> None:
    """Ctrl-C is for the parent. A helper ends when its parent does, even by `kill -9`."""
    signal.signal(signal.SIGINT, lambda *_: None)
    os.dup2(2, 1)  # What a library prints must not mix with a command's output.
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _line_to_parent.append(line)
    try:
        prepare()
        while True:
            function, arguments = _receive(line)
            _send(line, _outcome(partial(function, *arguments)))
    finally:
        os._exit(0)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def _send(line: socket.socket, message: Any) -> None:
    content = cloudpickle.dumps(message)
    line.sendall(len(content).to_bytes(8))
    line.sendall(content)


def _receive(line: socket.socket) -> Any:
    return cloudpickle.loads(_bytes(line, int.from_bytes(_bytes(line, 8))))


def _bytes(line: socket.socket, count: int) -> bytearray:
    """In one call as a rule. A pipe gives small pieces, and after each this thread would wait for Python's lock."""
    left = memoryview(content := bytearray(count))
    while left:
        if not (received := line.recv_into(left, 0, socket.MSG_WAITALL)):
            raise EOFError
        left = left[received:]
    return content
