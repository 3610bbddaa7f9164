"""The dashboard of [ontap NAME]. ONTAP gives latencies in microseconds."""
from .influxql import Source, chosen, containing
from .model import (TOP, Column, Json, any_of, chart, dashboard, line, listed, one_of, table,
                    text_box)


def _objects(measurement: str, *tags: str) -> Source:
    return Source(measurement).where(*map(chosen, ("cluster", *tags)))


def cluster() -> Json:
    nodes, luns = _objects("node", "node"), _objects("lun", "svm")
    found = _objects("volume", "svm").where(containing("volume", "search"))
    variables = [
        one_of("cluster", "Cluster", Source("node").tag_values("cluster")),
        any_of("node", "Node", _objects("node").tag_values("node")),
        any_of("svm", "SVM", _objects("volume").tag_values("svm")),
        text_box("search", "Volume name has"), TOP,
        listed("volume", "Busiest volumes", found.leaders("sum(total_ops)", "volume")),
        listed("lun", "Busiest LUNs", luns.leaders("sum(read_ops) + sum(write_ops)", "lun"))]
    volumes, busy_luns = _objects("volume", "svm", "volume"), luns.where(chosen("lun"))
    nfs, smb = _objects("svm_nfs", "svm"), _objects("svm_cifs", "svm")
    interfaces = _objects("lif", "node", "svm")

    def directions(source: Source, field: str, by: str) -> list[Json]:
        return [line(source, f"mean({field.format(way)})", by, way) for way in ("read", "write")]

    return dashboard("ontap", "ONTAP", "3h", variables, [
        "Nodes",
        [chart("Processors busy", "percent", line(nodes, "mean(avg_processor_busy)", "node")),
         chart("Operations", "iops", line(nodes, "mean(total_ops)", "node")),
         chart("Latency", "µs", line(nodes, "mean(total_latency)", "node"))],
        [chart("Busiest disk, by aggregate", "percent",
               line(_objects("disk", "node"), "mean(busy)", "aggr", across="max")),
         chart("Traffic of the logical interfaces", "binBps",
               line(interfaces, "mean(recv_data)", "node", "in", "sum"),
               line(interfaces, "mean(sent_data)", "node", "out", "sum"))],
        "Volumes",
        [table("Volumes", found, "svm volume", Column("Operations", "iops", "mean(total_ops)"),
               Column("Throughput", "binBps", "mean(read_data) + mean(write_data)"),
               Column("Latency", "µs", "mean(avg_latency)"),
               Column("Worst latency", "µs", "max(avg_latency)"),
               about="The charts below show only the busiest. Search by name to see another.")],
        [chart("Operations", "iops", line(volumes, "mean(total_ops)", "svm volume")),
         chart("Throughput", "binBps", *directions(volumes, "{}_data", "svm volume")),
         chart("Latency", "µs", *directions(volumes, "{}_latency", "svm volume"))],
        "LUNs",
        [chart("Operations", "iops", *directions(busy_luns, "{}_ops", "svm volume lun")),
         chart("Latency", "µs", *directions(busy_luns, "avg_{}_latency", "svm volume lun"))],
        "NFS and SMB",
        [chart("Operations", "iops", line(nfs, "mean(ops)", "svm nfsv", "NFS"),
               line(smb, "mean(ops)", "svm", "SMB")),
         chart("Latency", "µs", line(nfs, "mean(latency)", "svm nfsv", "NFS"),
               line(smb, "mean(latency)", "svm", "SMB"))],
    ])
