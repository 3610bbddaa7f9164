"""The cost of collecting on the large node: the cases cpu, floor and memory."""
import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

from rig.arrivals import Arrivals, remote_writes, require_samples
from rig.bench import WARM_UP, Bench, scratch
from rig.largenode import CGROUP_V1, CGROUPS, DRIVES, LargeNode
from rig.pacer import each_second
from rig.programs import Program, Statspool, collectd, exporter_and_scraper, watch
from rig.report import Comparison, Remark
from rig.sink import Sink

WITH_LOOPS = "[collector diskiostat]\nexclude ="
EVERY_FILE = f"{WITH_LOOPS}\n[collector memstat]\nexclude ="  # the reader skips no cgroup either
CPUS_AND_DRIVES = f"collectors = cpustat diskiostat\n{WITH_LOOPS}"
MEMORY_SECONDS = 6  # after the warm-up, so that every child has published or sent


def check_agent(sink: Sink, node: LargeNode, window: range, **more: list[str]) -> None:
    """`more` has the series that are due besides the CPUs and drives, by measurement."""
    cpus = re.findall(r"^cpu(\d+)", Path("/proc/stat").read_text(), re.MULTILINE)
    arrivals = Arrivals(sink)
    arrivals.require({"cpustat": cpus, "diskiostat": node.drives, **more}, window)
    arrivals.require_reads(node.busy, window)


def check_collectd(sink: Sink, node: LargeNode, seconds: int) -> None:
    require_samples("collectd", sink.bodies["/collectd"], rb"disk-(loop\d+)/disk_ops ", node.drives,
                    seconds)


def side_by_side(node: LargeNode, agent: Statspool, peers: list[Program],
                 seconds: int) -> tuple[list[float], range]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(each_second(node.exercise))
        for program in (agent, *peers):
            stack.enter_context(program)
        time.sleep(WARM_UP)
        costs = watch([agent, *peers], seconds)
    return costs


def cpu(bench: Bench) -> list[Comparison | Remark]:
    node = bench.large_node()
    what = f"CPUs and {DRIVES} drives each second"
    first = Comparison(what, "CPU ms/s", "collectd", [], 1 / 4)
    second = Comparison(what, "CPU ms/s", "node_exporter + vmagent", [], 1 / 40)
    for _ in range(bench.runs):
        with scratch() as directory, Sink() as sink:
            peers = [collectd(directory, sink), *exporter_and_scraper(directory, sink)]
            (ours, collectds, *pair), window = side_by_side(
                node, Statspool(directory, sink, CPUS_AND_DRIVES), peers, bench.duration)
        check_agent(sink, node, window)
        check_collectd(sink, node, bench.duration)
        require_samples("vmagent", remote_writes(sink),
                        rb"(?s)node_disk_reads_completed_total.*?(loop\d+)", node.drives,
                        bench.duration)
        first.runs.append((ours, collectds))
        second.runs.append((ours, sum(pair)))
    return [first, second]


def reader(directory: Path) -> Program:
    """It reads diskstats once, though the agent does so twice on a node that has volumes."""
    subprocess.run(["cc", "-O2", "-o", directory / "reader", Path(__file__).with_name("reader.c")],
                   check=True)
    if CGROUP_V1.is_dir():
        slow = list(CGROUP_V1.rglob("memory.stat"))
    else:
        slow = [path for name in ("stat", "max", "swap.max", "swap.current")
                for path in CGROUP_V1.parent.rglob(f"memory.{name}")]
    fast = filter(os.path.exists,
                  ("/proc/stat", "/proc/schedstat", "/proc/diskstats", "/proc/net/dev"))
    return Program(directory, directory / "reader", *(f"1:{path}" for path in fast),
                   *(f"10:{path}" for path in slow))


def floor(bench: Bench) -> list[Comparison | Remark]:
    node = bench.large_node()
    row = Comparison(f"All five collectors, {DRIVES} drives and {CGROUPS} cgroups", "CPU ms/s",
                     "only reading the files", [], 2.5)
    for _ in range(bench.runs):
        with scratch() as directory, Sink() as sink:
            (ours, least), window = side_by_side(node, Statspool(directory, sink, EVERY_FILE),
                                                 [reader(directory)], bench.duration)
        check_agent(sink, node, window, memstat=node.cgroups, netstat=["lo"])
        row.runs.append((ours, least))
    return [row]


def peak_memory(program: Program, seconds: int) -> tuple[float, range]:
    """The highest of a reading each second, and the seconds that this covered."""
    start = int(time.time()) + 1
    readings = []
    for _ in range(seconds):
        time.sleep(1)
        readings.append(program.memory())
    return max(readings), range(start, start + seconds - 1)


def memory(bench: Bench) -> list[Comparison | Remark]:
    """One after the other: side by side, each would pay for half of the libraries they share."""
    node = bench.large_node()
    row = Comparison(f"CPUs and {DRIVES} drives each second", "PSS in MiB", "collectd", [], 1.15)
    for _ in range(bench.runs):
        readings = []
        with scratch() as directory, Sink() as sink, each_second(node.exercise):
            for program in (Statspool(directory, sink, CPUS_AND_DRIVES), collectd(directory, sink)):
                with program:
                    time.sleep(WARM_UP)
                    readings.append(peak_memory(program, MEMORY_SECONDS))
        (ours, window), (theirs, _) = readings
        check_agent(sink, node, window)
        check_collectd(sink, node, MEMORY_SECONDS)
        row.runs.append((ours, theirs))
    return [row]
