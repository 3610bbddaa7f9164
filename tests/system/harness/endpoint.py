"""A mock HTTP server, for the replies that no real one gives on demand."""
import ssl
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from .points import parse_points
from .processes import reserve_port, wait_until


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object  # looked up in any letter case
    raw: bytes  # as sent
    body: bytes  # inflated
    connection: int  # the client's port
    time: float  # monotonic

    @property
    def lines(self):
        return [line for line in self.body.decode(errors="surrogateescape").split("\n") if line]


@dataclass
class Reply:
    status: int = 204
    body: object = ""  # text or bytes
    headers: dict = field(default_factory=dict)
    accept: list = None  # the lines that count as stored; by default all with 204, else none


DROP = Reply(-1)  # closes the connection without an answer
HANG = Reply(-2)  # gives no answer until the server stops


def _inflate_first_member(raw):
    """InfluxDB 3 reads no more than this, and reports success all the same."""
    inflater = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    body = inflater.decompress(raw)
    assert inflater.eof
    return body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except OSError:
            pass  # clients are killed, and refuse certificates, on purpose

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length or self.server.stopped.is_set():
            self.close_connection = True
            return
        url = urlsplit(self.path)
        reply = self.server.endpoint._answer(Request(
            self.command, url.path, dict(parse_qsl(url.query)), self.headers, raw, raw,
            self.client_address[1], time.monotonic()))
        if reply.status == HANG.status:
            self.server.stopped.wait()
        if reply.status < 0:
            self.close_connection = True
        else:
            self._send(reply)

    do_GET = do_POST

    def _send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class MockEndpoint:
    """`reply`, which may be changed at any time, is a status, a Reply, or a function from a
    Request to either. `requests` holds all that came, and `lines` all that was accepted.
    """

    def __init__(self, reply=204, tls=None, client_certificate=False):
        self.reply = reply
        self.requests, self.lines, self.faults = [], [], []
        self.port = reserve_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.write_url = f"{self.url}/write?db=test"
        self._server = None
        self._context = None
        if tls:
            self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.ca)
            self._context.load_cert_chain(tls.server_cert, tls.server_key)
            if client_certificate:
                self._context.verify_mode = ssl.CERT_REQUIRED

    def _answer(self, request):
        try:
            if request.headers.get("Content-Encoding") == "gzip":
                request.body = _inflate_first_member(request.raw)
            self.requests.append(request)
            reply = self.reply
            reply = reply(request) if callable(reply) else reply
        except Exception as fault:
            self.faults.append(fault)
            return Reply(500)
        reply = Reply(reply) if isinstance(reply, int) else reply
        if reply.accept is not None:
            self.lines.extend(reply.accept)
        elif reply.status == 204:
            self.lines.extend(request.lines)
        return reply

    def points(self, measurement=None):
        return [point for point in parse_points(list(self.lines))
                if measurement in (None, point.measurement)]

    def wait_for_lines(self, count):
        wait_until(lambda: len(self.lines) >= count, f"{count} accepted lines")
        return list(self.lines)

    def start(self):
        server = self._server = _Server(("127.0.0.1", self.port), _Handler)
        server.endpoint = self
        server.stopped = threading.Event()
        if self._context:
            server.socket = self._context.wrap_socket(server.socket, server_side=True,
                                                      do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        """Connections are refused until it is started again."""
        if self._server:
            self._server.stopped.set()
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def close(self):
        self.stop()
        assert not self.faults, "a damaged body came, or the reply function failed"
