"""A TCP proxy on loopback that passes on only so many bytes a second."""
import contextlib
import socket
import threading
import time

from .processes import reserve_port

STEPS_PER_SECOND = 10


class NarrowLink:
    """`carried` counts the bytes that went towards the server. A `buffer` size keeps the proxy's
    kernel from acknowledging much more than that ahead of them, as a real link would."""

    def __init__(self, server_port, rate, buffer=None):
        self.server_port, self.rate, self.carried = server_port, rate, 0
        self.port = reserve_port()
        self._listener = socket.socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if buffer:
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
        self._listener.bind(("127.0.0.1", self.port))
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self.server_port))
                for arguments in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._copy, args=arguments, daemon=True).start()

    def _copy(self, source, target, narrow):
        with contextlib.suppress(OSError), source:
            while data := source.recv(self.rate // STEPS_PER_SECOND):
                target.sendall(data)
                if narrow:
                    self.carried += len(data)
                    time.sleep(len(data) / self.rate)
            target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
