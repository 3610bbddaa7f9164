"""An agent with a [listen] section, and a plain client for it."""
import http.client
import json
import re
import socket
import textwrap
from collections import namedtuple
from pathlib import Path

from harness import BINARY, reserve_port, wait_until
from harness.processes import WAIT_LIMIT


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def assert_peak_memory_below(pid, limit):
    """A sanitizer holds on to freed memory, so its builds are not measured."""
    if b"__asan_init" not in BINARY.read_bytes():
        assert peak_memory(pid) < limit


class Answer(namedtuple("Answer", "status headers text")):
    @property
    def error(self):
        return json.loads(self.text)["error"]


def post(connection, path, body, headers=None, method="POST"):
    connection.request(method, path, body.encode() if isinstance(body, str) else body,
                       headers or {})
    reply = connection.getresponse()
    return Answer(reply.status, reply.headers, reply.read().decode(errors="replace"))


class Relay:
    """`target` is a MockEndpoint, a Database or None. `settings` go into the [listen] section."""

    def __init__(self, agent, target, settings="", rollup_url=None, **options):
        self.agent, self.port = agent, reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        endpoint = f"[endpoint main]\nurl = {target.write_url}\n" if target else ""
        if rollup_url:
            endpoint += f"rollup_url = {rollup_url}\n"
        agent.configure(f"[agent]\ncollectors =\nself_metrics = no\n{endpoint}[listen relay]\n"
                        f"address = 127.0.0.1:{self.port}\n{textwrap.dedent(settings)}")
        agent.start(**options)
        self.wait()

    def wait(self):
        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0
        wait_until(listens, "the relay to listen")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=WAIT_LIMIT)

    def socket(self, first_bytes=b""):
        client = socket.create_connection(("127.0.0.1", self.port), WAIT_LIMIT)
        client.sendall(first_bytes)
        return client

    def request(self, path, body=None, headers=None, method="POST"):
        connection = self.connect()
        try:
            return post(connection, path, body, headers, method)
        finally:
            connection.close()

    def write(self, body, query="db=any", headers=None):
        return self.request(f"/write?{query}", body, headers)
