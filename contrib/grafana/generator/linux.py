"""The dashboards of the Linux collectors."""
from .influxql import NOT_STACKED, Query, Source, chosen, containing
from .model import (TOP, Column, Json, any_of, chart, dashboard, line, listed, one_of,
                    stat, table, text_box, top_table, with_drive_links)

HOST = chosen("hostname", "host")
CPUS = Source("cpustat").where(HOST)
DRIVES = Source("diskiostat").where(HOST)
PHYSICAL_DRIVES = DRIVES.where(NOT_STACKED)
VOLUMES = Source("iostat").where(HOST)
CGROUPS = Source("memstat").where(HOST)
NETWORK = Source("netstat").where(HOST, "\"service\" = 'kernel'", "\"network\" != 'lo'")
NODE = Source("hoststat").where(HOST)
FILE_SYSTEMS = Source("fsstat").where(HOST)
WORKLOADS = Source("cgroupstat").where(HOST, "\"cgroup\" != '/'")
LINKS = Source("linkstat").where(HOST)
ARRAYS = Source("mdstat").where(HOST)
MAPPED_DEVICES = Source("dmstat").where(HOST)
IDENTITIES = Source("drivestat").where(HOST)
SMART = Source("smartstat").where(HOST)
ZFS = Source("zfsstat").where(HOST)
NFS = Source("nfsstat").where(HOST)
TARGETS = Source("targetstat").where(HOST)
HOSTS = Source("cpustat").tag_values("hostname")

OPERATIONS = Column("Operations", "mean(reads) + mean(writes)", unit="iops")
THROUGHPUT = Column("Throughput", "mean(read_bytes) + mean(write_bytes)")
UTILIZATION = Column("Utilization", "mean(utilization)")
WORST_WAIT = Column("Worst latency", "max(wait)")
CPU_BUSY = "100 - mean(idle) - mean(iowait)"
TOTALS = "Physical drives only: I/O through md or device-mapper is not counted a second time."
NEEDS_DMSTAT = "It needs the collector dmstat."


def _directions(source: Source, read: str, write: str, by: str = "",
                across: str = "") -> list[Json]:
    return [line(source, f"mean({read})", by, "read", across),
            line(source, f"mean({write})", by, "write", across)]


def fleet() -> Json:
    def by_node(source: Source, value: str, across: str = "") -> Json:
        return line(source, value, "hostname", across=across)

    return dashboard("fleet", "Fleet overview", "30m", [any_of("host", "Host", HOSTS), TOP], [
        [table("Nodes", CPUS, "hostname", Column("CPU busy", CPU_BUSY),
               Column("I/O wait", "mean(iowait)"), opens="node"),
         with_drive_links(top_table("Busiest drives", PHYSICAL_DRIVES, "hostname device",
                                    UTILIZATION, opens="drives"),
                          "var-host=${__data.fields.hostname}"),
         top_table("Busiest volumes", VOLUMES, "hostname volume", OPERATIONS, opens="drives")],
        "Drives",
        [chart("Operations", by_node(PHYSICAL_DRIVES, OPERATIONS.value, "sum"),
               about=TOTALS, stacked=True, unit="iops"),
         chart("Throughput", by_node(PHYSICAL_DRIVES, THROUGHPUT.value, "sum"),
               about=TOTALS, stacked=True)],
        [chart("Utilization of the busiest drive",
               by_node(DRIVES, UTILIZATION.value, "max")),
         chart("Latency of the slowest drive", by_node(DRIVES, "mean(wait)", "max"))],
        "CPU and network",
        [chart("CPU busy", by_node(CPUS, CPU_BUSY, "mean")),
         chart("Traffic of the busiest interface",
               by_node(NETWORK, "mean(rxBytes) + mean(txBytes)", "max"))],
    ])


def _health_rows() -> list[list[Json]]:
    def total(source: Source, field: str) -> Query:
        return source.overall("sum", f"last({field})")

    def missing(source: Source, field: str) -> Query:
        return source.overall("sum", f"last({field}) - last({field}_up)")

    oom_kills = NODE.series("non_negative_difference(max(oom_kills))", "")
    return [
        [stat("Fullest file system", FILE_SYSTEMS.overall("max", "last(used_percent)"),
              90),
         stat("Read-only file systems", total(FILE_SYSTEMS, "read_only"), unit="none"),
         stat("Unresponsive mounts", total(FILE_SYSTEMS, "unresponsive"), unit="none"),
         stat("Fullest thin pool", MAPPED_DEVICES.overall("max", "last(data_percent)"),
              80, NEEDS_DMSTAT),
         stat("OOM kills", oom_kills, about="In the time range."),
         stat("Uptime", total(NODE, "uptime"), None, absent="no data")],
        [stat("Failing drives", SMART.overall("sum", "1 - last(healthy)"),
              about="It needs the collector smartstat.", unit="none"),
         stat("Offline drives", IDENTITIES.overall("sum", "1 - last(online)"), unit="none"),
         stat("Array members missing", total(ARRAYS, "degraded")),
         stat("Worst ZFS pool state", ZFS.overall("max", "last(state)"),
              about="0 is online, 1 is degraded, and higher is worse."),
         stat("Multipath paths down", missing(MAPPED_DEVICES, "paths"), about=NEEDS_DMSTAT),
         stat("Bond members down", missing(LINKS, "members"))]]


def _file_system_rows() -> list[list[Json]]:
    return [
        [table("File systems", FILE_SYSTEMS, "mountpoint device fstype",
               Column("Used", "last(used_percent)"),
               Column("Available", "last(available_bytes)"),
               Column("Size", "last(total_bytes)"),
               Column("Read-only", "last(read_only)"),
               Column("Unresponsive", "last(unresponsive)"))],
        [table("Arrays", ARRAYS, "device level", Column("Missing", "last(degraded)"),
               Column("Members", "last(disks)"),
               Column("Syncing", "last(syncing)")),
         table("ZFS pools", ZFS, "pool", Column("State", "last(state)")),
         chart("Thin pools",
               line(MAPPED_DEVICES, "max(data_percent)", "volume", "data"),
               line(MAPPED_DEVICES, "max(metadata_percent)", "volume", "metadata"),
               about=NEEDS_DMSTAT)]]


def _workload_rows() -> list[list[Json]]:
    busiest = WORKLOADS.where(chosen("cgroup", "workload"))
    writers = WORKLOADS.where(chosen("cgroup", "io_workload"))
    return [
        [chart("Pressure",
               *(line(NODE, f"mean(pressure_{each}_some)", name=each)
                 for each in ("cpu", "io", "memory")),
               about="The share of the time in which some task waited for the resource."),
         chart("CPU, by cgroup", line(busiest, "mean(cpu)", "cgroup"),
               about="100% is one CPU. A cgroup includes those below it."),
         chart("Throughput, by cgroup",
               *_directions(writers, "read_bytes", "write_bytes", "cgroup")),
         top_table("OOM kills, by cgroup", WORKLOADS, "cgroup",
                   Column("Since it was created", "last(oom_kills)"))]]


def _service_rows() -> list[list[Json]]:
    server, clients = (NFS.where(f"\"role\" = '{role}'") for role in ("server", "client"))
    return [
        [chart("NFS server", *_directions(server, "read_bytes", "write_bytes")),
         chart("NFS latency, by mount", line(clients, "mean(latency)", "mountpoint")),
         chart("LIO backstores",
               *_directions(TARGETS, "read_bytes", "write_bytes", across="sum")),
         chart("ZFS ARC hit rate", line(ZFS, "mean(arc_hit_percent)", name="hits"))]]


def node() -> Json:
    children = CGROUPS.where("\"cgroup\" != '/'")
    variables = [
        one_of("host", "Host", HOSTS), TOP,
        any_of("device", "Drive", DRIVES.tag_values("device")),
        listed("cpu", "Busiest CPUs", CPUS.leaders(CPU_BUSY, "cpu")),
        listed("cgroup", "Largest cgroups", children.leaders("mean(total_rss)", "cgroup")),
        listed("workload", "Busiest cgroups", WORKLOADS.leaders("mean(cpu)", "cgroup")),
        listed("io_workload", "Cgroups by I/O", WORKLOADS.leaders(THROUGHPUT.value, "cgroup")),
        listed("network", "Busiest interfaces",
               NETWORK.leaders("mean(rxBytes) + mean(txBytes)", "network"))]
    disks, cgroups = DRIVES.where(chosen("device")), CGROUPS.where(chosen("cgroup"))
    physical = disks.where(NOT_STACKED)
    interfaces = NETWORK.where(chosen("network"))
    states = "user nice system irq softirq guest guest_nice steal iowait".split()

    def both_ways(field: str, name: str = "") -> list[Json]:
        return [line(interfaces, f"mean({way}{field})", "network", f"{way} {name}")
                for way in ("rx", "tx")]

    return dashboard("node", "Node", "30m", variables, [
        "Is this node healthy?",
        *_health_rows(),
        "File systems, arrays and pools",
        *_file_system_rows(),
        "Pressure and workloads",
        *_workload_rows(),
        "CPU",
        [chart("CPU time", *(line(CPUS, f"mean({state})", name=state)
                             for state in states), stacked=True),
         chart("Busiest CPUs",
               line(CPUS.where(chosen("cpu")), CPU_BUSY, "cpu labels", across="mean")),
         chart("Tasks waiting for a CPU", line(CPUS, "mean(wait)", name="mean"),
               line(CPUS, "max(wait)", name="worst CPU"),
               about="100% is one task waiting all the time. It needs /proc/schedstat.")],
        "Drives",
        [chart("Operations", *_directions(physical, "reads", "writes", across="sum"),
               about=TOTALS, unit="iops"),
         chart("Throughput",
               *_directions(physical, "read_bytes", "write_bytes", across="sum"),
               about=TOTALS),
         chart("Utilization", line(disks, UTILIZATION.value, "device"))],
        "Memory",
        [chart("Memory", *(line(NODE, f"mean({field})", name=field) for field in (
            "mem_total", "mem_available", "dirty", "swap_used"))),
         chart("Anonymous memory", line(cgroups, "mean(total_rss)", "cgroup"),
               about="A cgroup includes those below it."),
         chart("Page cache", line(cgroups, "mean(total_cache)", "cgroup"))],
        "Network",
        [chart("Traffic", *both_ways("Bytes")),
         chart("Packets", *both_ways("Packets"), unit="pps"),
         chart("Errors and drops", *both_ways("Errors", "errors"),
               *both_ways("Dropped", "drops"), unit="pps")],
        [table("Links", LINKS, "network bond",
               Column("Carrier changes", "last(carrier_changes)"),
               Column("Up", "last(up)"))],
        "NFS, SCSI targets and ZFS",
        *_service_rows(),
    ])


def _block_rows(source: Source, tag: str) -> list[list[Json]]:
    return [
        [chart("Operations", *_directions(source, "reads", "writes", tag), unit="iops"),
         chart("Throughput", *_directions(source, "read_bytes", "write_bytes", tag)),
         chart("Queue depth", line(source, "mean(queue_depth)", tag))],
        [chart("Latency", *_directions(source, "r_wait", "w_wait", tag),
               about="The mean of the samples, of which an idle one counts as 0."),
         chart("Worst latency", line(source, WORST_WAIT.value, tag),
               about="The mean latency of the slowest sample."),
         chart("Utilization", line(source, UTILIZATION.value, tag),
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
        [with_drive_links(table("Drives", disks, "device sp_id ssd stacked", UTILIZATION,
                                OPERATIONS, THROUGHPUT, WORST_WAIT))],
        *_block_rows(disks, "device"),
        "Volumes",
        [table("Volumes", found, "volume", OPERATIONS, THROUGHPUT, UTILIZATION, WORST_WAIT,
               about="The charts below show only the busiest. Search by name to see another.")],
        *_block_rows(VOLUMES.where(chosen("volume")), "volume"),
    ])
