"""The simulated system's NFSv4, SMB2 and block protocols.

The names, types and bases are those of NetApp Harvest's metric documentation.
"""
from .workload import NAME, NODE, SVM, Instance, Table, counters, svm_record


def _nfs4(version, rest, zapi, prefix, keyperf, ops):
    rows = """
        {} rate total_ops total_ops iops_raw.total
        latency average/{} = = latency_raw.total
        throughput rate total.throughput PREFIX_throughput
        write_throughput rate total.write_throughput PREFIX_write_throughput throughput_raw.write
        open_total delta open.total =
        open_avg_latency average/open_total open.average_latency =""".replace("PREFIX", prefix)
    truth = {"ops": ops, "total_ops": ops, "latency": 700, "throughput": 9_000_000,
             "write_throughput": 2_000_000, "open_total": 3000, "open_avg_latency": 1200}
    svm_names = {"rest": rest, "zapi": zapi, "7mode": None}
    if keyperf:
        svm_names["keyperf"] = "/api/protocols/nfs/services"
    return {
        rest: Table("svm_nfs", svm_names, counters(rows.format("ops", "ops")), {**NAME, **SVM},
                    [Instance("svm1", {"svm": "svm1", "nfsv": version}, dict(truth))],
                    record=svm_record, statistics=f"statistics.{keyperf}"),
        rest.replace("svm", "node"): Table(
            "node_nfs", {"rest": f"{rest}:node", "zapi": f"{zapi}:node", "7mode": None},
            counters(rows.format("total_ops", "total_ops")), NODE,
            [Instance("n1", {"node": "n1", "nfsv": version}, dict(truth))]),
    }


def _smb2():
    return Table("smb2", {"rest": "smb2", "zapi": "smb2", "7mode": None}, counters("""
        create_ops rate = =
        create_latency average/create_ops = ="""), {**SVM, **NODE},
                 [Instance("smb2_1", {"svm": "svm1", "node": "n1"},
                           {"create_ops": 2500, "create_latency": 800}, uuid="n1:smb2_1:3")])


BLOCK_COUNTERS = """
    total_ops rate = =
    read_ops rate = =
    read_data rate = =
    write_data rate = =
    avg_read_latency average/read_ops average_read_latency ="""
BLOCK_TRUTH = {"total_ops": 9000, "read_ops": 5000, "read_data": 8_000_000,
               "write_data": 3_000_000, "avg_read_latency": 450, "avg_latency": 400}


def _interface(measurement, rest, zapi, properties, tags):
    return Table(measurement, {"rest": rest, "zapi": zapi, "7mode": None},
                 counters(BLOCK_COUNTERS + "\navg_latency average/total_ops average_latency ="),
                 {**NAME, **SVM, **NODE, **properties},
                 [Instance("lif1", {"lif": "lif1", "svm": "svm1", "node": "n1", **tags},
                           dict(BLOCK_TRUTH))])


def _iscsi():
    return Table("iscsi_lif", dict(rest="iscsi_lif", zapi="iscsi_lif"), counters("""
        cmd_transfered delta cmd_transferred =
        iscsi_read_ops rate = =
        read_data rate = =
        write_data rate = =
        avg_latency average/cmd_transfered average_latency ="""), {**NAME, **SVM, **NODE},
                 [Instance("iscsi1", {"lif": "iscsi1", "svm": "svm1", "node": "n1"},
                           {**BLOCK_TRUTH, "cmd_transfered": 7000, "iscsi_read_ops": 4000})])


def _fc_ports():
    """Over REST, the speed is a counter and not a property."""
    port = Instance("port.0c", {"port": "0c", "node": "n1", "speed": "3200000000"},
                    {**BLOCK_TRUTH, "_speed": 3_200_000_000, "nvmf_read_ops": 2000,
                     "invalid_crc": 0}, script={"_speed": [3_200_000_000]})
    return Table("fcp", {"rest": "fcp", "zapi": "fcp_port", "7mode": None},
                 counters(BLOCK_COUNTERS + """
        _speed raw link.speed link_speed
        nvmf_read_ops rate nvmf.read_ops =
        invalid_crc delta invalid.crc ="""), {**NAME, **NODE}, [port], "{node}:{name}")


def _namespaces():
    path = "/vol/vol1/ns1"
    return Table(
        "namespace", {"rest": "namespace", "zapi": "namespace", "7mode": None,
                      "keyperf": "/api/storage/namespaces"}, counters("""
        read_ops rate = = iops_raw.read
        write_ops rate = = iops_raw.write
        avg_read_latency average/read_ops average_read_latency = latency_raw.read
        avg_write_latency average/write_ops average_write_latency = latency_raw.write"""),
        {**NAME, **SVM},
        [Instance(path, {"path": path, "namespace": "ns1", "volume": "vol1", "svm": "svm1"},
                  {"read_ops": 6000, "write_ops": 3000, "avg_read_latency": 150,
                   "avg_write_latency": 90})],
        record=lambda one: {"name": one.name, "svm": {"name": one["svm"]}})


def make_protocol_tables():
    address = {"lif": ("port.id", "port_id"), "port_ip_addr": ("port_ip_addr",) * 2}
    return {
        **_nfs4("v4", "svm_nfs_v4", "nfsv4", "nfs4", "v4", 4000),
        **_nfs4("v4.1", "svm_nfs_v41", "nfsv4_1", "nfs41", "v41", 4100),
        **_nfs4("v4.2", "svm_nfs_v42", "nfsv4_2", "nfs42", None, 4200),
        "smb2": _smb2(), "iscsi_lif": _iscsi(), "fcp": _fc_ports(), "namespace": _namespaces(),
        "fcp_lif": _interface("fcp_lif", "fcp_lif", "fcp_lif",
                              {"port": ("port.id", "port_id")}, {"port": "0c"}),
        "nvme_lif": _interface("nvme_lif", "nvmf_lif", "nvmf_fc_lif",
                               {"port": ("port_id", "port_id")}, {"port": "0d"}),
        **{name: _interface(name, name, name, address, {"port_ip_addr": "192.0.2.7"})
           for name in ("nvmf_tcp_port", "nvmf_rdma_port")},
    }
