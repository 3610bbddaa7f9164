"""What a REST poll of 10,000 volumes costs the collector of a running agent, spooling included."""
import contextlib
import gzip
import json
import os
import ssl
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from rig.bench import Failure, scratch, wait_until
from rig.programs import BINARY, Program

VOLUMES = 10_000
INTERVAL = 5  # seconds
POLLS = 5  # that give points; one more sets the baselines
TABLE = "/api/cluster/counter/tables/volume"

# Each default counter, with its base.
COUNTERS = {"total_read_ops": None, "total_write_ops": None, "total_other_ops": None,
            "total_ops": None, "bytes_read": None, "bytes_written": None,
            "read_latency": "total_read_ops", "write_latency": "total_write_ops",
            "other_latency": "total_other_ops", "average_latency": "total_ops"}


def row_template() -> str:
    """All that a real row has, indented as ONTAP does it, for the % operator."""
    uuid = "%(number)08x-de9a-11ed-a376-00a098d39e12"
    node, svm, name = "cluster1-node%(node)d", "svm%(svm)d", "volume_%(number)d"
    properties = {"node.name": node, "node.uuid": uuid, "svm.name": svm, "svm.uuid": uuid,
                  "parent_aggregate": f"{node}_aggr1", "name": name, "uuid": uuid}
    row_id = f"{node}:{svm}:{name}:{uuid}"
    text = json.dumps({
        "counter_table": {"name": "volume"}, "id": row_id,
        "properties": [{"name": key, "value": value} for key, value in properties.items()],
        "counters": [{"name": counter, "value": f"<%({counter})d>"} for counter in COUNTERS],
        "aggregation": {"count": 1, "complete": True},
        "_links": {"self": {"href": f"{TABLE}/rows/{row_id}"}}}, indent=2)
    return text.replace('"<', "").replace('>"', "")


ROW = row_template()


def row(number: int, poll: int) -> str:
    """Every volume is busy."""
    values = {counter: 10**12 + poll * (7919 * index + number)
              for index, counter in enumerate(COUNTERS, 1)}
    return ROW % {"number": number, "node": number % 8, "svm": number % 50, **values}


class Server(ThreadingHTTPServer):
    """Both the filer and the database."""
    polls = 0
    points = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the agent is stopped in the middle of a poll
            super().handle()

    def page(self, query: dict[str, str]) -> str:
        start = int(query.get("start.id", 0))
        end = min(start + int(query["max_records"]), VOLUMES)
        self.server.polls += start == 0
        link = {"href": f"{TABLE}/rows?{urlencode({**query, 'start.id': end})}"}
        links = json.dumps({"next": link} if end < VOLUMES else {})
        rows = ",\n".join(row(number, self.server.polls) for number in range(start, end))
        return f'{{"records": [{rows}], "num_records": {end - start}, "_links": {links}}}'

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == f"{TABLE}/rows":
            text = self.page(dict(parse_qsl(url.query)))
        elif url.path == TABLE:
            text = json.dumps({"counter_schemas": [
                {"name": name, "type": "average" if base else "rate", "denominator": {"name": base}}
                for name, base in COUNTERS.items()]})
        else:
            text = json.dumps({"name": "cluster1", "version": {"generation": 9, "major": 14}})
        self.answer(200, text.encode())

    def do_POST(self) -> None:
        lines = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"]))).splitlines()
        self.server.points += sum(line.startswith(b"volume,") and
                                  line.split()[1].count(b"=") == len(COUNTERS) + 1
                                  for line in lines)
        self.answer(204, b"")

    def answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[Server]:
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=f",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-out", folder / "crt",
                    "-keyout", folder / "key"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "crt", folder / "key")
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def collector_of(agent: Program) -> Path:
    for path in (Path(f"/proc/{pid}") for pid in agent.members()):
        if "ontap filer" in (path / "cmdline").read_text():
            return path
    raise Failure("the ONTAP collector is not running")


def measure(server: Server, agent: Program) -> tuple[float, float]:
    """CPU seconds for each poll, and the peak of resident MiB."""
    wait_until(lambda: server.points >= POLLS * VOLUMES, f"the whole points of {POLLS} polls")
    collector = collector_of(agent)
    ticks = sum(map(int, (collector / "stat").read_text().rpartition(")")[2].split()[11:13]))
    peak = int((collector / "status").read_text().partition("VmHWM:")[2].split()[0])
    # The poll that set the baselines is charged to the others.
    return ticks / os.sysconf("SC_CLK_TCK") / (server.points // VOLUMES), peak / 1024


def run() -> list[tuple[str, str, str]]:
    with scratch() as folder, serving(folder) as server:
        access = f"ca_file = {folder}/crt\nurl = https://127.0.0.1:{server.server_port}"
        (folder / "conf").write_text(
            f"[agent]\ncollectors =\nflush_interval = 1s\nstorpool_conf = {folder}/none\n"
            f"[spool]\ndir = {folder}/spool\nmin_free = 0%\n"
            f"[endpoint main]\n{access}/write?db=bench\n"
            f"[ontap filer]\n{access}\napi = rest\nobjects = volume\ninterval = {INTERVAL}s\n")
        agent = Program(folder, BINARY, "run", "-c", folder / "conf")
        with agent:
            cpu, memory = measure(server, agent)
    return [(f"ONTAP: CPU for a REST poll of {VOLUMES:,} volumes", f"{cpu:.2f} s", "under 1.5 s"),
            ("ONTAP: peak memory of that collector", f"{memory:.1f} MiB", "under 40 MiB")]


if __name__ == "__main__":
    for figures in run():
        print(*figures, sep="\t")
