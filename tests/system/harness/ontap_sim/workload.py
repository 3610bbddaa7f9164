"""The objects of the simulated system, and the truth about each instance.

It is written from ONTAP's names, and shares nothing with the agent's object files.
"""
import itertools
from dataclasses import dataclass, field

_serials = itertools.count(1)


@dataclass
class Counter:
    name: str  # the field that it should become; with "_" before it, a mere base
    type: str
    base: str
    names: dict  # by interface
    unit: str = "none"
    extra: dict = field(default_factory=dict)  # further elements of its ZAPI schema


def counters(text):
    """Reads lines of FIELD TYPE[/BASE] REST ZAPI KEYPERF. "=" is the field's name, "-" none."""
    found = {}
    for line in text.strip().splitlines() + ["_poll raw poll poll poll"]:
        name, kind, *names = line.split()
        kind, _, base = kind.partition("/")
        names = {api: name.lstrip("_") if given == "=" else given
                 for api, given in zip(("rest", "zapi", "keyperf"), names) if given != "-"}
        unit = {"average": "microsec", "rate": "per_sec", "percent": "percent"}.get(kind, "none")
        found[name] = Counter(name, kind, base, names, unit)
    return found


@dataclass
class Instance:
    name: str
    tags: dict  # that its points should have
    truth: dict  # by field: a rate, a mean, a percentage, a level, or a dict of them by label
    properties: dict = field(default_factory=dict)  # besides the tags
    uuid: str = field(default_factory=lambda: f"{next(_serials):08x}-de9a-11ed-a376-00a098d39e12")
    born: float = -100_000  # when its counters were 0
    partial: bool = False
    status: str = None  # KeyPerf's, if not "ok" or "partial_no_response"
    script: dict = field(default_factory=dict)  # by field: a raw sample for each poll

    def __getitem__(self, key):
        return {**self.tags, **self.properties}.get(key)


@dataclass
class Table:
    measurement: str
    names: dict  # by interface, and for "7mode"
    counters: dict
    properties: dict  # by key of an instance: its REST and its ZAPI name
    instances: list
    row_id: str = "{name}"
    record: object = None  # makes an instance's KeyPerf record, without the statistics
    statistics: str = "statistics"  # the member of that record that holds them
    polls: int = 0
    first_listed: str = None  # a ZAPI poll begins with a request for this instance

    def sample(self, instance, name, now):
        """A counter's raw value, or a dict of them by label."""
        counter = self.counters[name]
        if name == "_poll":
            return self.polls
        if name in instance.script:
            script = instance.script[name]
            return script[min(self.polls, len(script)) - 1]
        if counter.type == "raw" and not name.startswith("_"):
            factor = 1
        elif counter.base:
            factor = self.sample(instance, counter.base, now)
            factor /= 100 if counter.type == "percent" else 1
        else:
            factor = now - instance.born
        truth = instance.truth[name]
        if isinstance(truth, dict):
            return {label: round(value * factor) for label, value in truth.items()}
        return round(truth * factor)


NODE = {"node": ("node.name", "node_name")}
SVM = {"svm": ("svm.name", "vserver_name")}
NAME = {"name": ("name", "instance_name")}
MICROSECONDS = 1_000_000


def volume(name, ops=10_000, latency=500, node="n1", aggr="aggr1", svm="svm1",
           style="flexvol", **properties):
    truth = {"read_ops": ops * 6 // 10, "write_ops": ops * 3 // 10, "other_ops": ops // 10,
             "total_ops": ops, "read_data": ops * 4096, "write_data": ops * 1024,
             "read_latency": latency + 50, "write_latency": latency - 50,
             "other_latency": latency - 150, "avg_latency": latency}
    tags = {"volume": name, "svm": svm, "node": node, "aggr": aggr, "style": style}
    return Instance(name, tags, truth, properties)


def _volumes():
    return Table("volume", dict(rest="volume", zapi="volume", keyperf="/api/storage/volumes"),
                 counters("""
        read_ops rate total_read_ops = iops_raw.read
        write_ops rate total_write_ops = iops_raw.write
        other_ops rate total_other_ops = iops_raw.other
        total_ops rate = = iops_raw.total
        read_data rate bytes_read = throughput_raw.read
        write_data rate bytes_written = throughput_raw.write
        read_latency average/read_ops = = latency_raw.read
        write_latency average/write_ops = = latency_raw.write
        other_latency average/other_ops = = latency_raw.other
        avg_latency average/total_ops average_latency = latency_raw.total"""),
                 {**NAME, **NODE, **SVM, "aggr": ("parent_aggregate", "parent_aggr"),
                  "uuid": ("uuid", "instance_uuid")},
                 [volume("vol1"), volume("vol2", 40_000, 2000, "n2", "aggr2"),
                  volume("idle", 0)],
                 "{node}:{svm}:{name}:{uuid}",
                 lambda v: {"name": v.name, "svm": {"name": v["svm"]}, "style": v["style"],
                            "aggregates": [{"name": name} for name in v["aggr"].split()]})


def _aggregates():
    return Table("aggr", dict(zapi="aggregate", keyperf="/api/storage/aggregates"), counters("""
        total_transfers rate - = -
        user_read_blocks rate - = -
        total_ops rate - - iops_raw.total
        total_latency average/total_ops - - latency_raw.total"""), NODE,
                 [Instance(f"aggr{n}", {"aggr": f"aggr{n}", "node": f"n{n}"},
                           {"total_transfers": 900, "user_read_blocks": 5000, "total_ops": 9000,
                            "total_latency": 400}) for n in (1, 2)],
                 record=lambda a: {"name": a.name, "node": {"name": a["node"]}})


def _disks():
    def disk(name, aggr, transfers, busy):
        return Instance(
            name, {"disk": name, "partition": name, "node": "n1", "aggr": aggr, "plex": "plex0",
                   "raid": "rg0"},
            {"busy": busy, "_base": MICROSECONDS, "total_transfers": transfers,
             "user_read_blocks": transfers * 8, "user_write_blocks": transfers * 2,
             "user_read_latency": 100}, {"group": f"/{aggr}/plex0/rg0"})
    return Table("disk", {"rest": "disk:constituent", "zapi": "disk:constituent", "7mode": "disk"},
                 counters("""
        busy percent/_base disk_busy_percent disk_busy
        _base delta base_for_disk_busy base_for_disk_busy
        total_transfers rate total_transfer_count =
        user_read_blocks rate user_read_block_count =
        user_write_blocks rate user_write_block_count =
        user_read_latency average/user_read_blocks = ="""),
                 {**NAME, **NODE, "disk": ("physical_disk_name",) * 2,
                  "group": ("raid_group",) * 2},
                 [disk("1.0.0", "aggr1", 5000, 60), disk("1.0.1", "aggr1", 7000, 80),
                  disk("1.0.2", "aggr2", 100, 10)])


def _luns():
    def lun(path, latency, queue_full):
        return Instance(path, {"lun": path.split("/")[-1], "volume": "vol1", "svm": "svm1"},
                        {"read_ops": 4000, "write_ops": 2000, "read_data": 8_000_000,
                         "avg_read_latency": latency, "avg_write_latency": 300,
                         "queue_full": queue_full, "read_align_histo": {"0": 75, "1": 25},
                         "_sent": MICROSECONDS, "unmap_reqs": 3000})
    return Table("lun", dict(rest="lun", zapi="lun", keyperf="/api/storage/luns"), counters("""
        read_ops rate = = iops_raw.read
        write_ops rate = = iops_raw.write
        read_data rate = = throughput_raw.read
        avg_read_latency average/read_ops average_read_latency = latency_raw.read
        avg_write_latency average/write_ops average_write_latency = latency_raw.write
        queue_full rate = =
        read_align_histo percent/_sent read_align_histogram =
        _sent delta read_ops_sent read_ops_sent
        unmap_reqs delta unmap_requests ="""), SVM,
                 [lun("/vol/vol1/fast", 700, 0), lun("/vol/vol1/qtree/slow", 45_000, 2000)],
                 "{svm}:{name}:{uuid}",
                 lambda one: {"name": one.name, "svm": {"name": one["svm"]}})


def svm_record(svm):
    return {"svm": {"name": svm.name, "uuid": svm.uuid}}


def _protocols():
    nfs = """
        {} rate ops nfsv3_ops iops_raw.total
        _total delta total_ops total_ops
        read_ops rate = nfsv3_read_ops iops_raw.read
        latency average/_total = = latency_raw.total
        read_total delta read.total =
        read_avg_latency average/read_total read.average_latency = latency_raw.read"""
    cifs = """
        ops rate total_ops cifs_ops iops_raw.total
        _base delta latency_base cifs_latency_base
        latency average/_base = cifs_latency latency_raw.total
        op_count delta = cifs_op_count
        connections raw = ="""
    nfs_truth = {"ops": 8000, "total_ops": 8000, "_total": 8000, "read_ops": 5000,
                 "read_total": 5000, "latency": 900, "read_avg_latency": 30_000}
    cifs_truth = {"ops": 6000, "_base": 6000, "latency": 1500, "connections": 12,
                  "op_count": {"Get Attr": 2000, "Read-X": 4000}}
    return {
        "svm_nfs": Table(
            "svm_nfs", dict(rest="svm_nfs_v3", zapi="nfsv3", keyperf="/api/protocols/nfs/services"),
            counters(nfs.format("ops")), NAME,
            [Instance("svm1", {"svm": "svm1", "nfsv": "v3"}, dict(nfs_truth))], record=svm_record,
            statistics="statistics.v3"),
        "node_nfs": Table(
            "node_nfs", {"rest": "svm_nfs_v3:node", "zapi": "nfsv3:node", "7mode": None},
            counters(nfs.format("total_ops")), NODE,
            [Instance("n1", {"node": "n1", "nfsv": "v3"}, dict(nfs_truth))]),
        "svm_cifs": Table(
            "svm_cifs", {"rest": "svm_cifs", "zapi": "cifs:vserver", "7mode": None,
                         "keyperf": "/api/protocols/cifs/services"},
            counters(cifs), SVM, [Instance("svm1", {"svm": "svm1"}, dict(cifs_truth))],
            record=svm_record),
        "node_cifs": Table(
            "node_cifs", {"rest": "svm_cifs:node", "zapi": "cifs:node", "7mode": "cifs"},
            counters(cifs), NODE, [Instance("n1", {"node": "n1"}, dict(cifs_truth))]),
        "ontaps3_svm": Table(
            "ontaps3_svm", {"rest": "object_store_server", "zapi": "object_store_server",
                            "7mode": None}, counters("""
                get_object_rate rate = =
                _base delta get_object_latency_base get_object_latency_base
                get_object_latency average/_base = =
                put_object_rate rate = =
                _put_base delta put_object_latency_base put_object_latency_base
                put_object_latency average/_put_base = =
                head_object_rate rate = =
                _head_base delta head_object_latency_base head_object_latency_base
                head_object_latency average/_head_base = =
                delete_object_rate rate = =
                _delete_base delta delete_object_latency_base delete_object_latency_base
                delete_object_latency average/_delete_base = ="""), {**SVM, **NODE},
            [Instance("s3", {"svm": "svm1", "node": "n1"},
                      {"get_object_rate": 3000, "_base": 3000, "get_object_latency": 8000,
                       "put_object_rate": 2000, "_put_base": 2000, "put_object_latency": 25_000,
                       "head_object_rate": 4000, "_head_base": 4000, "head_object_latency": 500,
                       "delete_object_rate": 1000, "_delete_base": 1000,
                       "delete_object_latency": 3000})]),
    }


def _nodes():
    def node(name, busy, kahuna):
        return Instance(name, {"node": name}, {
            "cpu_busy": busy, "avg_processor_busy": busy, "_elapsed": MICROSECONDS,
            "cpu_domain_busy": {"idle": 150, "kahuna": kahuna, "wafl_exempt": 140},
            "total_ops": 50_000, "total_latency": 250})
    return {
        "node": Table(
            "node", {"rest": "system:node", "zapi": "system:node", "7mode": "system",
                     "keyperf": "/api/cluster/nodes"}, counters("""
        cpu_busy percent/_elapsed = =
        avg_processor_busy percent/_elapsed average_processor_busy_percent = \
            processor_utilization_raw
        cpu_domain_busy percent/_elapsed domain_busy domain_busy
        _elapsed delta cpu_elapsed_time cpu_elapsed_time processor_utilization_base
        total_ops rate = =
        total_latency average/total_ops = ="""), NODE, [node("n1", 40, 10), node("n2", 95, 97)],
            "{name}:{uuid}", lambda one: {"name": one.name}),
        "processor": Table(
            "processor", dict(rest="processor", zapi="processor"), counters("""
                processor_busy percent/_elapsed busy_percent =
                _elapsed delta elapsed_time processor_elapsed_time
                domain_busy percent/_elapsed domain_busy_percent ="""), NODE,
            [Instance(f"processor{n}", {"processor": f"processor{n}", "node": "n1"},
                      {"processor_busy": 70, "_elapsed": MICROSECONDS,
                       "domain_busy": {"idle": 30, "kahuna": 48}}) for n in (0, 1)]),
    }


def _network():
    return {
        "nic": Table("nic", dict(rest="nic_common", zapi="nic_common"), counters("""
            rx_bytes rate receive_bytes =
            tx_bytes rate transmit_bytes ="""), {**NODE, "speed": ("link_speed",) * 2},
                     [Instance("e0a", {"nic": "e0a", "node": "n1"},
                               {"rx_bytes": 9_000_000, "tx_bytes": 7_000_000},
                               {"speed": "10000M"})], "{node}:{name}"),
        "lif": Table(
            "lif", {"rest": "lif", "zapi": "lif", "keyperf": "/api/network/ip/interfaces",
                    "7mode": None}, counters("""
                recv_data rate received_data = throughput_raw.write
                sent_data rate = = throughput_raw.read"""),
            {**NAME, **NODE, **SVM, "port": ("current_port",) * 2},
            [Instance("data1", {"lif": "data1", "node": "n1", "port": "e0a", "svm": "svm1"},
                      {"recv_data": 5_000_000, "sent_data": 3_000_000})],
            record=lambda lif: {"name": lif.name, "svm": {"name": lif["svm"]}, "location": {
                "node": {"name": lif["node"]}, "port": {"name": lif["port"]}}}),
    }


def _workloads(rest, zapi, name, wid, kind):
    """A table of one workload, and the table of its time at each resource."""
    workload = Instance(
        name, {"workload": name, "wid": wid, "svm": "svm1", "volume": "vol1",
               "policy_group": "gold"},
        {"ops": 7000, "latency": 600, "sequential_reads": 35, "_sequential": MICROSECONDS,
         "read_io_type": {"cache": 80, "disk": 20}, "_io": MICROSECONDS}, {"class": kind})
    details = [Instance(f"{name}.{resource}", {}, {"_visits": 14_000, "service_time": service,
                                                   "wait_time": wait}, {"node": node})
               for node, resource, service, wait in [("n1", "CPU_dblade", 40, 10),
                                                     ("n2", "CPU_dblade", 20, 5),
                                                     ("n1", "DELAY_CENTER_DISK_IO", 0, 225)]]
    return {
        rest: Table("qos", {"rest": rest, "zapi": zapi, "7mode": None}, counters("""
            ops rate = =
            latency average/ops = =
            sequential_reads percent/_sequential sequential_reads_percent =
            _sequential raw sequential_reads_base sequential_reads_base
            read_io_type percent/_io read_io_type_percent =
            _io raw read_io_type_base read_io_type_base"""),
                    {**NAME, "uuid": ("uuid", "instance_uuid")}, [workload], "{name}:{uuid}"),
        rest.replace("qos", "qos_detail"): Table(
            "qos_detail", {"rest": rest.replace("qos", "qos_detail"), "7mode": None,
                           "zapi": zapi.replace("workload", "workload_detail")}, counters("""
                _visits rate = =
                service_time average/_visits = =
                wait_time average/_visits = ="""), {}, details, "{node}:{name}"),
    }


def make_tables():
    return {"volume": _volumes(), "aggregate": _aggregates(), "disk": _disks(), "lun": _luns(),
            **_protocols(), **_nodes(), **_network(),
            **_workloads("qos", "workload", "db.1-wid7", "7", "user_defined"),
            **_workloads("qos_volume", "workload_volume", "vol1-wid9", "9", "autovolume")}
