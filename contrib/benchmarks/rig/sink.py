"""
A receiver on loopback that accepts every POST, and a client to match. Python's own HTTP modules
are slow enough to set the drain rate, and would share OpenSSL's pages with the agent.
"""
import contextlib
import socket
import threading
import time
from collections import defaultdict
from io import BufferedIOBase

from rig.bench import Failure

HOST = "127.0.0.1"
REMOTE_WRITE_PATH = "/api/v1/write"
PIECE = 256 * 1024


def free_port() -> int:
    with socket.create_server((HOST, 0)) as holder:
        return int(holder.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def read_headers(stream: BufferedIOBase) -> dict[bytes, bytes]:
    headers = {}
    while row := stream.readline().strip().lower():
        name, _, value = row.partition(b":")
        headers[name] = value.strip()
    return headers


def post(port: int, bodies: list[bytes]) -> None:
    """Writes line protocol, one request at a time."""
    with socket.create_connection((HOST, port)) as peer, peer.makefile("rb") as replies:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for body in bodies:
            peer.sendall(f"POST /write HTTP/1.1\r\nHost: {HOST}\r\n"
                         f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
            status = replies.readline()
            read_headers(replies)
            if b" 204 " not in status:
                raise Failure(f"a write was answered with {status!r}")


def get(port: int, path: str) -> bytes:
    """The whole reply, with its headers."""
    with socket.create_connection((HOST, port)) as peer, peer.makefile("rb") as reply:
        peer.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        return reply.read()


class Sink:
    """Keeps the bodies by path, to be checked once the clock has stopped; or only counts bytes."""

    def __init__(self, keep: bool = True, up: bool = True) -> None:
        self.keep = keep
        self.up = up  # while it is not, connections are cut
        self.bodies: dict[str, list[bytes]] = defaultdict(list)
        self.requests: list[tuple[float, float, int]] = []  # start, end and size
        self.listener = socket.create_server((HOST, 0))
        self.port: int = self.listener.getsockname()[1]
        self.url = f"http://{HOST}:{self.port}"

    @property
    def size(self) -> int:
        return sum(size for _, _, size in self.requests)

    @property
    def busy_time(self) -> float:
        """From the first byte to the last."""
        starts, ends, _ = zip(*self.requests)
        return float(max(ends) - min(starts))

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[peer], daemon=True).start()

    def serve(self, peer: socket.socket) -> None:
        room = memoryview(bytearray(PIECE))
        with peer, peer.makefile("rb") as stream, contextlib.suppress(ConnectionError):
            while (request := stream.readline()) and self.up:
                start = time.monotonic()
                headers = read_headers(stream)
                if b"expect" in headers:
                    peer.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                size = int(headers.get(b"content-length", 0))
                body = self.read_body(stream, size, room)
                self.bodies[request.split()[1].decode().partition("?")[0]].append(body)
                self.requests.append((start, time.monotonic(), size))
                peer.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")

    def read_body(self, stream: BufferedIOBase, size: int, room: memoryview) -> bytes:
        pieces = []
        while size > 0:
            count = stream.readinto(room[:size])
            if count == 0:
                raise ConnectionError("the body is cut short")
            if self.keep:
                pieces.append(bytes(room[:count]))
            size -= count
        return b"".join(pieces)

    def __enter__(self) -> "Sink":
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
