"""What a REST poll of 10,000 volumes costs the collector of a running agent, spooling included.

STATSPOOL_BASELINE names the program of release 1.0.0, which is then measured in the same run.
STATSPOOL_ONTAP_VOLUMES replaces the 10,000, for a quick trial.
"""
import contextlib
import gzip
import json
import os
import ssl
import subprocess
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from rig.bench import Failure, scratch, wait_until
from rig.programs import BINARY, Program, process_clock

VOLUMES = int(os.environ.get("STATSPOOL_ONTAP_VOLUMES", 10_000))
BASELINE = os.environ.get("STATSPOOL_BASELINE")
SCALE = 10  # the large system has this many times as many
VOLUMES_PER_SECOND = 4000  # sets the interval, so that the simulator keeps up
POLLS = 5  # that give points; one more sets the baselines
RUNS = 3  # of the counters of 10,000 volumes, on which the ratios rest
TABLE = "/api/cluster/counter/tables/volume"
LISTING = "/api/storage/volumes"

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


def capacity_record(number: int) -> str:
    return json.dumps({
        "uuid": f"{number:08x}-de9a-11ed-a376-00a098d39e12", "name": f"volume_{number}",
        "svm": {"name": f"svm{number % 50}"}, "style": "flexvol", "state": "online",
        "aggregates": [{"name": f"cluster1-node{number % 8}_aggr1"}],
        "files": {"maximum": 21_251_126, "used": 7919 + number},
        "space": {"size": 2**40, "afs_total": 2**40 - 2**35, "used": 2**38 + 4096 * number,
                  "available": 2**39 - 4096 * number, "percent_used": 25}}, indent=2)


class Server(ThreadingHTTPServer):
    """Both the filer and the database."""
    volumes = 0
    polls = 0
    points = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the agent is stopped in the middle of a poll
            super().handle()

    def page(self, path: str, query: dict[str, str]) -> str:
        start = int(query.get("start.id", 0))
        end = min(start + int(query["max_records"]), self.server.volumes)
        link = {"href": f"{path}?{urlencode({**query, 'start.id': end})}"}
        links = json.dumps({"next": link} if end < self.server.volumes else {})
        if path == LISTING:
            rows = ",\n".join(map(capacity_record, range(start, end)))
        else:
            self.server.polls += start == 0
            rows = ",\n".join(row(number, self.server.polls) for number in range(start, end))
        return f'{{"records": [{rows}], "num_records": {end - start}, "_links": {links}}}'

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path in (f"{TABLE}/rows", LISTING):
            text = self.page(url.path, dict(parse_qsl(url.query)))
        elif url.path == "/api/storage/aggregates":
            text = json.dumps({"records": []})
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
                                  line.split()[1].count(b"=") > len(COUNTERS)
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
def serving(directory: Path) -> Iterator[Server]:
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=f",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-out", directory / "crt",
                    "-keyout", directory / "key"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "crt", directory / "key")
    with Server(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Cost(NamedTuple):
    cpu: float  # seconds for each poll
    memory: float  # the peak of resident MiB


def collector_of(agent: Program) -> int:
    for pid in agent.processes():
        if "ontap filer" in Path(f"/proc/{pid}/cmdline").read_text():
            return pid
    raise Failure("the ONTAP collector is not running")


def watch(server: Server, agent: Program) -> Cost:
    """A poll's points arrive before the next begins. The first poll is charged to the others."""
    for polls in range(1, POLLS + 1):
        wait_until(lambda: server.points >= polls * server.volumes, f"all points of poll {polls}")
    collector = collector_of(agent)
    cpu = time.clock_gettime(process_clock(collector))
    peak = Path(f"/proc/{collector}/status").read_text().partition("VmHWM:")[2].split()[0]
    if server.points < (server.polls - 2) * server.volumes:
        raise Failure("points were lost, or the database fell behind")
    return Cost(cpu / (server.points // server.volumes), int(peak) / 1024)


def measure(binary: str, volumes: int, definitions: str = "") -> Cost:
    with scratch() as directory, serving(directory) as server:
        server.volumes = volumes
        access = f"ca_file = {directory}/crt\nurl = https://127.0.0.1:{server.server_port}"
        (directory / "objects").write_text(definitions)
        (directory / "conf").write_text(
            f"[agent]\ncollectors =\nflush_interval = 1s\nstorpool_conf = {directory}/none\n"
            f"[spool]\ndir = {directory}/spool\nmin_free = 0%\n"
            f"[endpoint main]\n{access}/write?db=bench\n"
            f"[ontap filer]\n{access}\napi = rest\nobjects = volume\n"
            f"interval = {3 + volumes // VOLUMES_PER_SECOND}s\ndefinitions = {directory}/objects\n")
        agent = Program(directory, binary, "run", "-c", directory / "conf")
        with agent:
            return watch(server, agent)


def median_cost(costs: list[Cost]) -> Cost:
    return Cost(median(cost.cpu for cost in costs), median(cost.memory for cost in costs))


def run() -> list[tuple[str, str, str]]:
    """CPU is compared for the counters, which is all that release 1.0.0 reads."""
    counters_only = "[object volume_capacity]\nenabled = no\n"
    runs = [(measure(BINARY, VOLUMES, counters_only),
             measure(BASELINE, VOLUMES) if BASELINE is not None else None) for _ in range(RUNS)]
    ours = median_cost([cost for cost, _ in runs])
    rows = [(f"ONTAP: CPU for a REST poll of {VOLUMES:,} volumes", f"{ours.cpu:.2f} s", ""),
            ("ONTAP: peak memory of that collector", f"{ours.memory:.1f} MiB", "at most 22 MiB")]
    if BASELINE is None:
        rows.append(("ONTAP: that CPU against 1.0.0's", "STATSPOOL_BASELINE is not set", ""))
    else:
        old = median_cost([cost for _, cost in runs if cost is not None])
        rows.append((f"ONTAP: that CPU against 1.0.0's ({old.cpu:.2f} s, {old.memory:.1f} MiB)",
                     f"{ours.cpu / old.cpu:.3f} times", "at most 0.25 times"))
    both = measure(BINARY, VOLUMES)
    large = measure(BINARY, SCALE * VOLUMES, counters_only)
    return rows + [
        ("ONTAP: CPU with capacity and state, listed once in these polls", f"{both.cpu:.2f} s", ""),
        ("ONTAP: peak memory with capacity and state", f"{both.memory:.1f} MiB", "at most 22 MiB"),
        (f"ONTAP: CPU for {SCALE} times as many volumes", f"{large.cpu / ours.cpu:.1f} times",
         "at most 11 times"),
        (f"ONTAP: memory for {SCALE} times as many volumes",
         f"{large.memory / ours.memory:.1f} times", "at most 11 times")]


if __name__ == "__main__":
    for cells in run():
        print(*cells, sep="\t")
