"""The dashboards of the Linux collectors."""
from .influxql import Source, chosen, containing
from .model import (TOP, Column, Json, any_of, chart, dashboard, line, listed, one_of, table,
                    text_box, top_table)

HOST = chosen("hostname", "host")
CPUS = Source("cpustat").where(HOST)
DRIVES = Source("diskiostat").where(HOST)
VOLUMES = Source("iostat").where(HOST)
CGROUPS = Source("memstat").where(HOST)
NETWORK = Source("netstat").where(HOST, "\"service\" = 'kernel'", "\"network\" != 'lo'")
HOSTS = Source("cpustat").tag_values("hostname")

OPERATIONS = Column("Operations", "iops", "mean(reads) + mean(writes)")
THROUGHPUT = Column("Throughput", "binBps", "mean(read_bytes) + mean(write_bytes)")
UTILIZATION = Column("Utilization", "percent", "mean(utilization)")
WORST_WAIT = Column("Worst latency", "ms", "max(wait)")
CPU_BUSY = "100 - mean(idle) - mean(iowait)"
STACKED_DEVICES = "I/O through a device that lies on others, such as md, counts on each of them."


def _directions(source: Source, read: str, write: str, by: str = "",
                across: str = "") -> list[Json]:
    return [line(source, f"mean({read})", by, "read", across),
            line(source, f"mean({write})", by, "write", across)]


def fleet() -> Json:
    def by_node(source: Source, value: str, across: str = "") -> Json:
        return line(source, value, "hostname", across=across)

    return dashboard("fleet", "Fleet overview", "30m", [any_of("host", "Host", HOSTS), TOP], [
        [table("Nodes", CPUS, "hostname", Column("CPU busy", "percent", CPU_BUSY),
               Column("I/O wait", "percent", "mean(iowait)"), opens="node"),
         top_table("Busiest drives", DRIVES, "hostname device", UTILIZATION, opens="drives"),
         top_table("Busiest volumes", VOLUMES, "hostname volume", OPERATIONS, opens="drives")],
        "Drives",
        [chart("Operations", "iops", by_node(DRIVES, OPERATIONS.value, "sum"),
               about=STACKED_DEVICES, stacked=True),
         chart("Throughput", "binBps", by_node(DRIVES, THROUGHPUT.value, "sum"),
               about=STACKED_DEVICES, stacked=True)],
        [chart("Utilization of the busiest drive", "percent",
               by_node(DRIVES, UTILIZATION.value, "max")),
         chart("Latency of the slowest drive", "ms", by_node(DRIVES, "mean(wait)", "max"))],
        "CPU and network",
        [chart("CPU busy", "percent", by_node(CPUS, CPU_BUSY, "mean")),
         chart("Traffic of the busiest interface", "binBps",
               by_node(NETWORK, "mean(rxBytes) + mean(txBytes)", "max"))],
    ])


def node() -> Json:
    children = CGROUPS.where("\"cgroup\" != '/'")
    variables = [
        one_of("host", "Host", HOSTS), TOP,
        any_of("device", "Drive", DRIVES.tag_values("device")),
        listed("cpu", "Busiest CPUs", CPUS.leaders(CPU_BUSY, "cpu")),
        listed("cgroup", "Largest cgroups", children.leaders("mean(total_rss)", "cgroup")),
        listed("network", "Busiest interfaces",
               NETWORK.leaders("mean(rxBytes) + mean(txBytes)", "network"))]
    disks, cgroups = DRIVES.where(chosen("device")), CGROUPS.where(chosen("cgroup"))
    interfaces = NETWORK.where(chosen("network"))
    states = "user nice system irq softirq guest guest_nice steal iowait".split()

    def both_ways(field: str, name: str = "") -> list[Json]:
        return [line(interfaces, f"mean({way}{field})", "network", f"{way} {name}")
                for way in ("rx", "tx")]

    return dashboard("node", "Node", "30m", variables, [
        "CPU",
        [chart("CPU time", "percent", *(line(CPUS, f"mean({state})", name=state)
                                        for state in states), stacked=True),
         chart("Busiest CPUs", "percent",
               line(CPUS.where(chosen("cpu")), CPU_BUSY, "cpu labels", across="mean")),
         chart("Tasks waiting for a CPU", "percent", line(CPUS, "mean(wait)", name="mean"),
               line(CPUS, "max(wait)", name="worst CPU"),
               about="100% is one task waiting all the time. It needs /proc/schedstat.")],
        "Drives",
        [chart("Operations", "iops", *_directions(disks, "reads", "writes", across="sum"),
               about=STACKED_DEVICES),
         chart("Throughput", "binBps",
               *_directions(disks, "read_bytes", "write_bytes", across="sum"),
               about=STACKED_DEVICES),
         chart("Utilization", "percent", line(disks, UTILIZATION.value, "device"))],
        "Memory",
        [chart("Anonymous memory", "bytes", line(cgroups, "mean(total_rss)", "cgroup"),
               about="A cgroup includes those below it."),
         chart("Page cache", "bytes", line(cgroups, "mean(total_cache)", "cgroup"))],
        "Network",
        [chart("Traffic", "binBps", *both_ways("Bytes")),
         chart("Packets", "pps", *both_ways("Packets")),
         chart("Errors and drops", "pps", *both_ways("Errors", "errors"),
               *both_ways("Dropped", "drops"))],
    ])


def _block_rows(source: Source, tag: str) -> list[list[Json]]:
    return [
        [chart("Operations", "iops", *_directions(source, "reads", "writes", tag)),
         chart("Throughput", "binBps", *_directions(source, "read_bytes", "write_bytes", tag)),
         chart("Queue depth", "short", line(source, "mean(queue_depth)", tag))],
        [chart("Latency", "ms", *_directions(source, "r_wait", "w_wait", tag),
               about="The mean of the samples, of which an idle one counts as 0."),
         chart("Worst latency", "ms", line(source, WORST_WAIT.value, tag),
               about="The mean latency of the slowest sample."),
         chart("Utilization", "percent", line(source, UTILIZATION.value, tag),
               about="A device that serves requests in parallel may have room left at 100%.")]]


def drives() -> Json:
    disks, found = DRIVES.where(chosen("device")), VOLUMES.where(containing("volume", "search"))
    variables = [
        one_of("host", "Host", Source("diskiostat").tag_values("hostname")),
        any_of("device", "Drive", DRIVES.tag_values("device")),
        text_box("search", "Volume name has"), TOP,
        listed("volume", "Busiest volumes", found.leaders(OPERATIONS.value, "volume"))]
    return dashboard("drives", "Drives and volumes", "15m", variables, [
        "Drives",
        [table("Drives", disks, "device sp_id ssd", UTILIZATION, OPERATIONS, THROUGHPUT,
               WORST_WAIT)],
        *_block_rows(disks, "device"),
        "Volumes",
        [table("Volumes", found, "volume", OPERATIONS, THROUGHPUT, UTILIZATION, WORST_WAIT,
               about="The charts below show only the busiest. Search by name to see another.")],
        *_block_rows(VOLUMES.where(chosen("volume")), "volume"),
    ])
