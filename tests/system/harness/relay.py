"""An agent with a [listen] section, and a plain client for it."""
import http.client
import json
import re
import socket
import textwrap
from collections import namedtuple
from pathlib import Path

from harness import BINARY, SOURCE, reserve_port, wait_until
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
        wait_for_port(self.port)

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


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def start_example_relay(agent, write_url, settings=""):
    """Runs etc/examples/relay.conf on free ports, and returns those for HTTP and UDP."""
    port, udp_port = reserve_port(), free_udp_port()
    example = (SOURCE / "etc/examples/relay.conf").read_text()
    agent.configure("[agent]\ncollectors =\nself_metrics = no\n"
                    f"[endpoint main]\nurl = {write_url}\n"
                    + example.replace("8186", str(port)).replace("8089", str(udp_port)) + settings)
    agent.start()
    wait_for_port(port)
    return port, udp_port


def wait_for_port(port):
    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0
    wait_until(listens, f"a server on port {port}")
