"""Admin sockets that play back captures from a real cluster, and a probe in the background."""
import json
import os
import signal
import socketserver
import struct
import subprocess
import tempfile
import threading
from datetime import datetime, timedelta, timezone

from harness import BINARY, DATA, SOURCE, assert_no_sanitizer_report, wait_until
from harness.processes import WAIT_LIMIT, environment

CAPTURES = DATA / "ceph"
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%f%z"
RAISED = {"osd_op_history_size": "100000", "osd_op_history_duration": "5"}
RBD_TOP = ("SELECT read_bytes, write_bytes, ops WHERE pool=rbd GROUP BY rbd_image "
           "SORT BY movingAverage(ops) LIMIT 100")


def captured(name):
    return [json.loads(line) for line in (CAPTURES / f"{name}-ops.jsonl").read_text().splitlines()]


def alert_rules():
    """{title: rule}, of the Ceph rules for Grafana."""
    path = SOURCE / "contrib/grafana/provisioning/alerting/ceph.json"
    return {rule["title"]: rule for rule in json.loads(path.read_text())["groups"][0]["rules"]}


def osd_op(number, name, steps="write 0~4096", pool=1, seconds=0.001):
    return {"description": f"osd_op(client.7.0:{number} {pool}.0 {pool}:00000000:::{name}:head "
                           f"[{steps}] snapc 0=[] ondisk e1)",
            "initiated_at": "2020-01-01T00:00:00.000000+0000", "duration": seconds}


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        text = b""
        while not text.endswith(b"\0"):
            if not (piece := self.request.recv(4096)):
                return
            text += piece
        daemon, request = self.server.daemon, json.loads(text[:-1])
        if request["prefix"] == daemon.hang_at:
            daemon.hang_at = None
            daemon.running.clear()
        daemon.running.wait()
        with daemon.lock:
            reply = daemon.replies.get(request["prefix"]) or daemon.answer(request)
            daemon.requests.append(request["prefix"])
        body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        try:
            self.request.sendall(struct.pack(">I", len(body)) + body)
        except OSError:
            pass  # a probe that stops hangs up


class MockDaemon:
    """Like a real daemon, it serves one caller at a time, and queues a few more.

    `replies` maps a command to the reply that it gets in place of the usual one. While `running`
    is clear it hangs, as after SIGSTOP; `hang_at` names the command that clears it.
    """

    def __init__(self, directory, name):
        self.kind = name.split(".")[0]
        self.path = directory / f"ceph-{name}.asok"
        self.log_path = directory / f"{name[:50]}.log"
        self.log_path.touch()
        self.defaults = {f"{self.kind}_op_history_size": "20",
                         f"{self.kind}_op_history_duration": "600",
                         "debug_ms": "0/0", "log_file": str(self.log_path)}
        self.lock = threading.Lock()
        self.running, self.hang_at = threading.Event(), None
        self.running.set()
        self.replies, self.inodes, self.in_flight = {}, {}, []
        self.start()

    def start(self):
        """Starts it as new: with no history, counts or changed settings."""
        self.changed, self.ops, self.requests, self.count, self.grants = {}, [], [], 0, 0
        # A daemon in a container binds a short path, which the host may see as a long one.
        with tempfile.TemporaryDirectory() as short:
            self.server = socketserver.UnixStreamServer(f"{short}/socket", _Handler)
            os.rename(f"{short}/socket", self.path)
        self.server.daemon = self
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        """Leaves its socket behind, as a daemon that is killed does."""
        self.running.set()
        self.server.shutdown()
        self.server.server_close()

    def setting(self, name):
        return self.changed.get(name, self.defaults[name])

    def answer(self, request):
        name = request.get("var")
        match request["prefix"]:
            case "perf dump":
                return self._counters()
            case "dump_historic_ops":
                size = int(self.setting(f"{self.kind}_op_history_size"))
                self.ops = sorted(self.ops, key=lambda op: -op["duration"])[:size]
                return {"size": size, "duration": 600, "ops": self.ops}
            case "dump_ops_in_flight":
                return {"ops": self.in_flight, "num_ops": len(self.in_flight)}
            case "config get":
                return {name: self.setting(name)}
            case "config set":
                self.changed[name] = request["val"][0]
                return {"success": ""}
            case "config unset":
                self.changed.pop(name, None)
                return {}
            case "dump inode":
                path = self.inodes.get(request["number"])
                return {"path": path} if path else b""
            case "session ls":
                return (CAPTURES / "mds-sessions.json").read_bytes()
        return b"ERROR: (22) Invalid argument\nunknown command prefix\n"

    def _counters(self):
        if self.kind != "osd":
            return {self.kind: {"request": self.count, "ceph_cap_op_grant": self.grants}}
        counters = json.loads((CAPTURES / "osd-perf-dump.json").read_text())
        counters["osd"]["op"] = self.count
        return counters

    def play(self, ops, behind=timedelta()):
        """Has the ops start now, by a clock that is `behind` the real one."""
        with self.lock:
            now = datetime.now(timezone.utc) - behind
            for op in json.loads(json.dumps(ops)):
                shift = now - datetime.strptime(op["initiated_at"], TIME_FORMAT)
                events = op.get("type_data", {}).get("events", [])
                for owner, key in [(op, "initiated_at"), *((event, "time") for event in events)]:
                    shifted = datetime.strptime(owner[key], TIME_FORMAT) + shift
                    owner[key] = shifted.strftime(TIME_FORMAT)
                self.ops.append(op)
                self.count += not op["description"].startswith("osd_repop")

    def play_log(self, name):
        """Logs the messages of a capture, if debug_ms is on."""
        text = (CAPTURES / f"{name}.log").read_text()
        with self.lock, self.log_path.open("a") as log:
            self.grants += text.count("client_caps(grant")
            log.write(text if self.setting("debug_ms") != "0/0" else "")

    def wait_for_polls(self, count=1):
        goal = self.requests.count("dump_historic_ops") + count
        wait_until(lambda: self.requests.count("dump_historic_ops") >= goal, "a poll")


class Site:
    """Settings for the daemons whose sockets are in a directory, and probes that use them."""

    def __init__(self, agent, cleanup, sockets, conf, env=None):
        self.agent, self.cleanup, self.env = agent, cleanup, env
        self.section = f"[ceph]\nsockets = {sockets}/*.asok\nconf = {conf}\n"
        self.configure()

    def configure(self, tune="yes", more=""):
        self.agent.configure(f"{self.section}tune_history = {tune}\n{more}")

    def launch(self, query, *flags):
        process = subprocess.Popen(
            [BINARY, "probe", "run", "--json", *flags, "-c", self.agent.config_path, query],
            text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment(self.env))
        self.cleanup.callback(process.communicate)
        self.cleanup.callback(process.kill)
        return process


def result_of(process, interrupt=True):
    if interrupt:
        process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=WAIT_LIMIT)
    assert_no_sanitizer_report(errors)
    assert process.returncode == 0, errors
    return json.loads(output)


def table(result):
    """The rows as tuples."""
    return [tuple(row.values()) for row in result["rows"]]


class MockSite(Site):
    """It has stand-ins for Ceph's programs, which record their arguments in `calls`."""

    def __init__(self, agent, cleanup, directory):
        self.directory, self.calls, self.daemons = directory, directory / "calls", []
        self.program("ceph", f"cat '{CAPTURES}/pools.json'")
        self.program("rados", f"cat '{CAPTURES}/rbd-directory.txt'")
        super().__init__(agent, cleanup, directory, directory / "ceph.conf",
                         {"PATH": f"{directory}:{os.environ['PATH']}"})

    def program(self, name, script):
        path = self.directory / name
        new = path.with_suffix(".new")  # the agent may be running the old one
        new.write_text(f"#!/bin/sh\necho {name} \"$@\" >>'{self.calls}'\n{script}\n")
        new.chmod(0o755)
        new.rename(path)

    def cluster_is(self, state, before=""):
        """Has `ceph` print the reports of a captured state, after running the commands `before`."""
        self.program("ceph", f"""{before}
            name=$(echo "$@" | sed 's/--[^ ]* *//g; s/ *$//; s/ /-/g')
            cat '{CAPTURES / state}'/$name.json""")

    def daemon(self, name, directory=None):
        daemon = MockDaemon(directory or self.directory, name)
        self.cleanup.callback(daemon.stop)
        self.daemons.append(daemon)
        return daemon

    def override_files(self):
        return list(self.directory.glob("*.statspool"))

    def probe(self, query, *daemons, flags=()):
        """Starts a probe, and waits until it polls these daemons. No other may be running."""
        before = [daemon.requests.count("dump_historic_ops") for daemon in daemons]
        process = self.launch(query, *flags)
        for daemon, count in zip(daemons, before):
            wait_until(lambda: daemon.requests.count("dump_historic_ops") > count
                       or process.poll() is not None, "the probe to start")
        return process

    def run(self, query, daemon, ops):
        """The result of a probe during which `daemon` serves `ops`."""
        process = self.probe(query, daemon)
        daemon.play(ops)
        return result_of(process)
