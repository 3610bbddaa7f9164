"""What latencystat and processstat cost, beside `biolatency -D` from Debian's libbpf-tools.

The time that each adds to an operation is the kernel's own account of its BPF programs. All are
attached at once, so that they see the same operations, and a busy machine slows them alike.
"""
import contextlib
import ctypes
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rig import interrupts
from rig.largenode import DRIVES, LargeNode

BINARY = os.environ.get("STATSPOOL", "build/statspool")
COLLECTORS = ("latencystat", "processstat")
PEER = ["/usr/sbin/biolatency", "-D"]
BPF_STATS_RUN_TIME = 0
ROUNDS = 6
ROUND_SECONDS = 3
SETTLE_SECONDS = 12  # until each has taken its second sample
CPU_SECONDS = 60
ATTACH_SECONDS = 2

Row = tuple[str, str, str]


def descriptor_sum(pid: int, kind: str, key: str) -> int:
    """The sum of a line in the kernel's description of a process's programs or maps."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()]
    found = {re.findall(rf"^{kind}_id:\s+(\d+)", text, re.MULTILINE)[0]: int(match[1])
             for text in texts if f"{kind}_type:" in text
             if (match := re.search(rf"^{key}:\s+(\d+)", text, re.MULTILINE))}
    return sum(found.values())


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(ATTACH_SECONDS)
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} has ended")
            yield process.pid
        finally:
            process.terminate()


@contextlib.contextmanager
def collectors(devices: list[str]) -> Iterator[list[int]]:
    """Runs the agent, and yields the pids of COLLECTORS."""
    with tempfile.TemporaryDirectory(prefix="statspool-bench-", dir="/var/tmp") as directory:
        settings = Path(directory) / "statspool.conf"
        settings.write_text(
            f"[agent]\ncollectors = {' '.join(COLLECTORS)}\n"
            f"[spool]\ndir = {directory}/spool\nmin_free = 0%\n"
            + "".join(f"[collector {name}]\nexclude =\n" for name in COLLECTORS))
        with running([BINARY, "run", "-c", str(settings)]):
            status = subprocess.check_output([BINARY, "status", "--json", "-c", settings])
            pids = {child["name"]: child["pid"] for child in json.loads(status)["children"]}
            yield [pids[f"collector {name}"] for name in COLLECTORS]
        history = subprocess.check_output(
            [BINARY, "history", "-c", settings, "--lines", "latencystat"],
            text=True) if devices else ""
        busy = set(re.findall(r"^latencystat,device=(\w+).* reads=(?!0,)", history, re.MULTILINE))
        if not busy >= set(devices):
            raise RuntimeError("latencystat has not reported the reads of every device")


@contextlib.contextmanager
def bpf_statistics() -> Iterator[None]:
    """The kernel times all BPF programs for as long as this descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if descriptor < 0:
        raise OSError(-descriptor, "cannot have the kernel time BPF programs")
    try:
        yield
    finally:
        os.close(descriptor)


def read_at_random(device: str, seconds: int) -> int:
    """Returns the number of reads."""
    report = subprocess.check_output([
        "fio", "--name=load", f"--filename=/dev/{device}", "--direct=1", "--rw=randread",
        "--bs=4k", "--ioengine=libaio", "--iodepth=16", "--time_based", f"--runtime={seconds}",
        "--output-format=json"])
    return int(json.loads(report)["jobs"][0]["read"]["total_ios"])


def added_time(device: str, peer_first: bool) -> list[float]:
    """Nanoseconds for each operation: the peer's, and then those of COLLECTORS."""
    with contextlib.ExitStack() as stack:
        # The first to be attached runs first, and pays for bringing the request into the cache.
        pids = [stack.enter_context(running(PEER))] if peer_first else []
        pids += stack.enter_context(collectors([]))
        if not peer_first:
            pids.insert(0, stack.enter_context(running(PEER)))
        with bpf_statistics():
            reads = read_at_random(device, ROUND_SECONDS)
        times = [descriptor_sum(pid, "prog", "run_time_ns") / reads for pid in pids]
    return times


def ratio_row(what: str, ours: list[float], peer: list[float], limit: float) -> Row:
    ratios = sorted(own / theirs for own, theirs in zip(ours, peer))
    return (f"Time that {what} to a read, against biolatency -D",
            f"{statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f}; "
            f"{statistics.median(ours):.0f} ns against {statistics.median(peer):.0f})",
            f"at most {limit:g} times")


def time_rows() -> list[Row]:
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as image:
        image.truncate(64 << 20)
        device = subprocess.check_output(["losetup", "-f", "--show", image.name], text=True).strip()
        try:
            rounds = [added_time(Path(device).name, number % 2 == 0) for number in range(ROUNDS)]
        finally:
            subprocess.check_call(["losetup", "--detach", device])
    peer = [each[0] for each in rounds]
    return [ratio_row("latencystat adds", [each[1] for each in rounds], peer, 1),
            ratio_row("latencystat and processstat add", [sum(each[1:]) for each in rounds], peer,
                      1.5)]


def large_node_rows() -> list[Row]:
    node = LargeNode()
    try:
        node.make()
        with collectors(node.drives) as pids:
            time.sleep(SETTLE_SECONDS)
            before, began, reads = sum(map(cpu_seconds, pids)), time.monotonic(), 0
            while time.monotonic() - began < CPU_SECONDS:
                node.exercise(every=1)
                reads += read_at_random(node.drives[0], 2)
            seconds = time.monotonic() - began
            share = (sum(map(cpu_seconds, pids)) - before) / seconds
            memory = [descriptor_sum(pid, "map", "memlock") / 2**20 for pid in pids]
    finally:
        with interrupts.held():
            node.remove()
    return [(f"latencystat and processstat, {DRIVES} busy drives: their processes",
             f"{share:.3%} of a core, at {reads / seconds / 1000:.0f} kIOPS",
             "at most 0.1 % of a core"),
            ("Their tables in the kernel then", f"{memory[0]:.1f} and {memory[1]:.1f} MiB", "")]


def run() -> list[Row]:
    if os.geteuid() != 0:
        return [("latencystat and processstat", "not measured: it needs root", "")]
    return time_rows() + large_node_rows()
