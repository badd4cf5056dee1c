"""A reverse proxy on loopback. It passes on what the browser sends, Host and WebSockets included."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


def _copy(source, target):
    with suppress(OSError):
        while content := source.recv(1 << 16):
            target.sendall(content)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


@contextmanager
def proxy(port, server_port):
    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", server_port)) as server:
                threading.Thread(target=_copy, args=[self.request, server], daemon=True).start()
                _copy(server, self.request)

    with ThreadingTCPServer(("127.0.0.1", port), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            listener.shutdown()
