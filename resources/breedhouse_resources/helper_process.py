"""The program of a helper. It answers the requests of `helpers`, and ends the moment that its parent does."""

import os
import pickle
import threading
from queue import SimpleQueue
from typing import Any, BinaryIO

import cloudpickle


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for an answer.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, NumPy cannot be imported while a thread reads stdin.
    requests: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=[pipe, requests], daemon=True).start()
    function: Any = None
    while True:
        request, content = requests.get()
        try:
            if request == "load":
                function = pickle.loads(content)
                answer = pickle.dumps(True)
            else:
                answer = cloudpickle.dumps([function(item) for item in pickle.loads(content)])
        except Exception:  # The parent does these items itself, and raises the error there.
            answer = pickle.dumps(None)
        try:
            pickle.dump(answer, answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(0)


def _listen(pipe: BinaryIO, requests: SimpleQueue[tuple[str, bytes]]) -> None:
    """The system closes the pipe when the parent ends, even by `kill -9`."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
