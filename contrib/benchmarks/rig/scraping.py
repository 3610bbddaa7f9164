"""The cost of scraping node_exporter on the large node and spooling the result: the case scrape."""
import contextlib
import time
from pathlib import Path

from rig.arrivals import lines_of, remote_writes, require_samples
from rig.bench import WARM_UP, Bench, scratch, wait_until
from rig.largenode import DRIVES, LargeNode
from rig.pacer import each_second
from rig.programs import EXPORTER_CPUS_AND_DRIVES, Statspool, node_exporter, scraping_vmagent, watch
from rig.report import Comparison, Remark
from rig.sink import HOST, Sink, free_port, is_listening

MEMORY_READINGS = 4  # one each second


def measure(directory: Path, sink: Sink, node: LargeNode,
            seconds: int) -> tuple[list[float], list[float]]:
    """The CPU and the peak memory of statspool and vmagent. Neither pays for the exporter."""
    port = free_port()
    settings = (f"collectors =\n[prometheus node]\nurl = http://{HOST}:{port}/metrics\n"
                "interval = 1s")
    scrapers = [Statspool(directory, sink, settings),
                scraping_vmagent(directory, sink, port, EXPORTER_CPUS_AND_DRIVES)]
    with contextlib.ExitStack() as stack:
        stack.enter_context(each_second(node.exercise))
        stack.enter_context(node_exporter(directory, port, EXPORTER_CPUS_AND_DRIVES))
        wait_until(lambda: is_listening(port), "node_exporter")
        for scraper in scrapers:
            stack.enter_context(scraper)
        time.sleep(WARM_UP)
        cpu, _ = watch(scrapers, seconds)
        readings = []
        for _ in range(MEMORY_READINGS):
            time.sleep(1)
            readings.append([scraper.memory() for scraper in scrapers])
    return cpu, [max(column) for column in zip(*readings)]


def scrape(bench: Bench) -> list[Comparison | Remark]:
    node = bench.large_node()
    what = f"Scraping node_exporter each second, with {DRIVES} drives"
    cpu = Comparison(what, "CPU ms/s", "vmagent", [], 1 / 2)
    memory = Comparison(what, "PSS in MiB", "vmagent", [], 1 / 3)
    # Each must have taken nearly every scrape, so that neither is cheap by skipping some.
    least = bench.duration + MEMORY_READINGS
    for _ in range(bench.runs):
        with scratch() as directory, Sink() as sink:
            costs, peaks = measure(directory, sink, node, bench.duration)
        require_samples("statspool", lines_of(sink),
                        rb"^node_disk_reads_completed_total,device=(loop\d+)", node.drives, least)
        require_samples("vmagent", remote_writes(sink),
                        rb"(?s)node_disk_reads_completed_total.*?(loop\d+)", node.drives, least)
        cpu.runs.append((costs[0], costs[1]))
        memory.runs.append((peaks[0], peaks[1]))
    return [cpu, memory]
