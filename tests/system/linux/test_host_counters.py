"""hoststat, cgroupstat, linkstat, zfsstat, nfsstat and targetstat on synthetic kernel files, in
the formats that Linux 6.1 and OpenZFS 2.1 print."""
import os
import shutil

import pytest

from harness import wait_until
from harness.host_files import (backstore, block_device, bond, dataset, fill_node, interface,
                                io_stat, mountinfo, nfs_mount, pressure)

PAGE = os.sysconf("SC_PAGE_SIZE")
MIB = 2**20
COLLECTORS = "hoststat cgroupstat linkstat zfsstat nfsstat targetstat fsstat".split()


@pytest.fixture
def filled(root, snapshots):
    for step in (1, 2):
        fill_node(root, step)
        snapshots.take(10 * step)
    return snapshots


def own_tags(point):
    return tuple(value for key, value in sorted(point.tags.items()) if key != "hostname")


def last_fields(snapshots, measurement):
    """{the values of the tags, in the order of their keys: fields}"""
    return {own_tags(point): point.fields for point in snapshots.points(measurement)}


PRESSURE = {"pressure_cpu_some": 20, "pressure_cpu_full": 1, "pressure_io_some": 40,
            "pressure_io_full": 2, "pressure_memory_some": 60, "pressure_memory_full": 3}


# hoststat

def test_every_field_of_the_host(filled):
    assert last_fields(filled, "hoststat") == {(): {
        "mem_total": 16000 * 1024, "mem_available": 9000 * 1024, "mem_cached": 5000 * 1024,
        "dirty": 300 * 1024, "writeback": 40 * 1024, "swap_total": 2000 * 1024,
        "swap_used": 500 * 1024, "swap_in": PAGE, "swap_out": 3 * PAGE, "oom_kills": 2,
        "load1": 1.25, "load5": 0.5, "load15": 0.07, "tcp_retransmits": 5, "uptime": 1020,
        "memory_errors_corrected": 7, "memory_errors_uncorrected": 1, "procs_running": 1,
        "procs_blocked": 2, "context_switches": 0, **PRESSURE}}


def test_an_old_kernel_has_fewer_fields(root, snapshots):
    root.write("proc/vmstat", "pswpin 0\npswpout 0\n").write("proc/loadavg", "0 0 0 1/1 1\n")
    root.write("proc/pressure/cpu", pressure(5, 0).splitlines(True)[0])
    assert set(last_fields(snapshots.take_two(), "hoststat")[()]) == {
        "swap_in", "swap_out", "pressure_cpu_some", "uptime", "procs_running", "procs_blocked",
        "context_switches", "load1", "load5", "load15"}


# cgroupstat

def test_every_field_of_a_cgroup(filled):
    assert last_fields(filled, "cgroupstat") == {("/db",): {
        "cpu": 150, "cpu_throttled": 20, "reads": 1, "read_bytes": 4096, "writes": 2,
        "write_bytes": 16384, "oom_kills": 4, **PRESSURE}}


def test_cgroup_v1_with_pressure_from_the_unified_tree(root, snapshots):
    def blkio(read, write):
        return f"8:0 Read {read}\n8:0 Write {write}\n8:0 Total 9\nTotal 9"

    for step in (1, 2):
        root.cgroup("cpuacct/a", {"cpuacct.usage": 5 * 10**9 * step})
        root.cgroup("cpu/a", {"cpu.stat": {"nr_periods": 1, "throttled_time": 10**9 * step}})
        root.cgroup("blkio/a", {
            "blkio.throttle.io_serviced_recursive": blkio(10 * step, 20 * step),
            "blkio.throttle.io_service_bytes_recursive": blkio(300 * step, 400 * step)})
        root.cgroup("memory/a", {"memory.oom_control": {"oom_kill_disable": 0, "oom_kill": 3}})
        for group in ("a", "b", "run-1.scope"):
            root.cgroup(f"unified/{group}", {"cpu.stat": {"usage_usec": 10**6 * step}})
        root.write("sys/fs/cgroup/unified/a/io.pressure", pressure(10**6 * step, 0))
        snapshots.take(10 * step)
    assert last_fields(snapshots, "cgroupstat") == {("/b",): {"cpu": 10}, ("/a",): {
        "cpu": 50, "cpu_throttled": 10, "reads": 1, "writes": 2, "read_bytes": 30,
        "write_bytes": 40, "oom_kills": 3, "pressure_io_some": 10, "pressure_io_full": 0}}


@pytest.mark.parametrize("writes, expected", [
    ({"254:0": (500, 8000), "9:0": (500, 8000), "8:0": (500, 8000), "8:16": (500, 8000)},
     (500, 8000)),
    ({"254:0": (500, 8000), "8:0": (500, 8000), "8:16": (500, 8000)}, (500, 8000)),
    ({"254:0": (500, 8000)}, (500, 8000)),
    ({"254:0": (10, 8000), "9:0": (40, 8000), "8:0": (40, 8000)}, (10, 8000)),
    ({"9:0": (500, 8000), "8:0": (507, 8100), "8:16": (500, 8000)}, (507, 8100)),
    ({"8:0": (3, 100), "8:16": (4, 200)}, (7, 300)),
], ids=["LVM on a mirror", "a layer without counts", "passed down by a kernel thread", "split",
        "another partition too", "two drives"])
def test_a_cgroups_io_counts_once(root, snapshots, writes, expected):
    block_device(root, "sda", "8:0")
    block_device(root, "sdb", "8:16")
    block_device(root, "md0", "9:0", ["sda/sda2", "sdb"])
    block_device(root, "dm-0", "254:0", ["md0"])
    root.cgroup("", {"cgroup.controllers": "io"})
    root.write("sys/fs/cgroup/a/io.stat", io_stat({"8:32": (9, 9, 9, 9), "254:3": None}))
    snapshots.take(0)
    root.write("sys/fs/cgroup/a/io.stat",
               io_stat({"254:3": None, **{key: (0, 0, *each) for key, each in writes.items()}}))
    snapshots.take(1)
    assert last_fields(snapshots, "cgroupstat")[("/a",)] == {
        "reads": 0, "read_bytes": 0, "writes": expected[0], "write_bytes": expected[1]}


def test_a_cgroup_that_is_made_again_gives_no_negative_rate(root, snapshots):
    root.cgroup("", {"cgroup.controllers": "cpu"})
    for second, usage in enumerate([9_000_000, 100, 500_100]):
        root.cgroup("a", {"cpu.stat": {"usage_usec": usage}})
        snapshots.take(second)
    assert snapshots.series("cgroupstat", "cgroup", "cpu") == [(2, "/a", 50)]


# linkstat

def test_a_bond_with_a_member_down(root, filled):
    assert last_fields(filled, "linkstat") == {
        ("bond0",): {"up": 1, "speed": 10**9, "carrier_changes": 2, "members": 2, "members_up": 1},
        ("bond0", "eth0"): {"up": 1, "speed": 10**9, "carrier_changes": 2},
        ("bond0", "eth1"): {"up": 0, "carrier_changes": 2}}


def test_states_and_speeds_of_interfaces(root, snapshots):
    interface(root, "tun0", "unknown", speed=-1)
    interface(root, "old0", speed=4294967295)
    interface(root, "eth0.7", "lowerlayerdown")
    bond(root, "bond0", {"arp0": "down"})
    interface(root, "arp0", "up")
    for excluded in ("lo", "veth1"):
        interface(root, excluded)
    links = snapshots.take_two().by("linkstat", "network")
    assert {name: (fields["up"], fields.get("speed")) for name, fields in links.items()} == {
        "tun0": (1, None), "old0": (1, None), "eth0.7": (0, None), "arp0": (0, None),
        "bond0": (1, 10**9)}


def test_rdma_ports(root, snapshots):
    for step in (1, 2):
        ports = {
            "mlx5_0/ports/1": {
                "state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)", "counters/link_downed": 3,
                "counters/port_rcv_data": 1000 * step, "counters/port_xmit_data": 2000 * step,
                "counters/port_rcv_packets": 10 * step, "counters/port_xmit_packets": 20 * step,
                "counters/symbol_error": 10 * step, "counters/port_rcv_errors": "N/A (no PMA)",
                "hw_counters/out_of_buffer": 20 * step},
            "mlx5_0/ports/2": {"state": "1: DOWN", "rate": "10 Gb/sec (4X SDR)"},
            "rxe0/ports/1": {
                "state": "4: ACTIVE", "rate": "2.5 Gb/sec (1X SDR)", "hw_counters/link_downed": 0,
                "hw_counters/rcvd_pkts": 50 * step, "hw_counters/sent_pkts": 60 * step,
                "hw_counters/send_err": 0}}
        for port, files in ports.items():
            for name, value in files.items():
                root.write(f"sys/class/infiniband/{port}/{name}", f"{value}\n")
        snapshots.take(10 * step)
    assert snapshots.by("linkstat", "network") == {
        "mlx5_0/1": {"up": 1, "speed": 10**11, "rx_bytes": 400, "tx_bytes": 800, "rx_packets": 1,
                     "tx_packets": 2, "errors": 3, "link_downs": 3},
        "mlx5_0/2": {"up": 0},
        "rxe0/1": {"up": 1, "speed": 2.5e9, "rx_packets": 5, "tx_packets": 6, "errors": 0,
                   "link_downs": 0}}


def test_unusual_interface_names(root, snapshots):
    names = ["eth0:1", "ibr10:30", "a,b=c", "123", "#x", "face", "é", "fifteen-letters"]
    for name in names:
        root.interface(name)
        interface(root, name)
    snapshots.take_two()
    assert set(snapshots.by("netstat", "network")) == set(names)
    assert set(snapshots.by("linkstat", "network")) == set(names)


# zfsstat

def test_every_field_of_zfs(filled):
    assert last_fields(filled, "zfsstat") == {
        (): {"arc_size": 3000, "arc_target": 4000, "arc_max": 9000, "l2_size": 700, "arc_hits": 90,
             "arc_misses": 10, "arc_hit_percent": 90, "l2_hits": 1, "l2_misses": 2},
        ("tank",): {"state": 1},
        ("tank/vm 1", "tank"): {"reads": 1, "read_bytes": 200, "writes": 3, "write_bytes": 400}}


def test_the_numbers_of_pool_states(root, snapshots):
    states = "ONLINE DEGRADED FAULTED OFFLINE UNAVAIL REMOVED SUSPENDED SPLIT".split()
    for state in [*states, "TRANSITIONING"]:
        root.write(f"proc/spl/kstat/zfs/{state}/state", f"{state}\n")
    root.write("proc/spl/kstat/zfs/$import/state", "ONLINE\n")
    assert snapshots.take_two().by("zfsstat", "pool") == {
        state: {"state": number} for number, state in enumerate(states)}


def test_a_dataset_that_takes_anothers_name_starts_afresh(root, snapshots):
    for second, (number, writes) in enumerate([(1, 5), (2, 9000), (2, 9007)]):
        shutil.rmtree(root.path / "proc/spl", ignore_errors=True)
        dataset(root, "tank/a", number, writes=writes)
        snapshots.take(second)
    assert snapshots.series("zfsstat", "dataset", "writes") == [(2, "tank/a", 7)]


# nfsstat

def test_every_field_of_nfs(filled):
    assert last_fields(filled, "nfsstat") == {
        ("server",): {"read_bytes": 100, "write_bytes": 200, "errors": 0.5, "threads": 8},
        ("server", "3"): {"ops": 6, "reads": 2, "writes": 3},
        ("server", "4"): {"ops": 7, "reads": 4, "writes": 2},
        ("/mnt/n", "client", "4.2"): {
            "ops": 4, "reads": 1, "writes": 2, "read_bytes": 500, "write_bytes": 700,
            "errors": 0.4, "retransmits": 0.3, "timeouts": 0.1, "latency": 6, "read_latency": 3,
            "write_latency": 10}}


def test_nfs_mounts_count_once_under_their_real_names(root, snapshots):
    mounts = [("0:50", "/mnt/a b"), ("0:50", "/srv/bound/here"), ("0:51", "/mnt/c\\d")]
    root.write("proc/self/mountinfo", mountinfo(*(
        dict(number=number, mountpoint=path, type="nfs") for number, path in mounts)))
    root.write("proc/self/mountstats", "device proc mounted on /proc with fstype proc\n"
               + "".join(nfs_mount(path, "3") for _, path in mounts)
               + "device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n")
    assert set(snapshots.take_two().by("nfsstat", "mountpoint")) == {"/mnt/a b", "/mnt/c\\d"}


def test_in_a_container_the_nfs_mounts_are_the_hosts(root, snapshots):
    for process, path in [("1", "/mnt/host"), ("self", "/mnt/container")]:
        root.write(f"proc/{process}/mountinfo",
                   mountinfo(dict(number="0:50", mountpoint=path, type="nfs")))
        root.write(f"proc/{process}/mountstats", nfs_mount(path, "3"))
    assert set(snapshots.take_two().by("nfsstat", "mountpoint")) == {"/mnt/host"}


def test_a_new_nfs_mount_in_the_same_place_starts_afresh(root, snapshots):
    for second, (age, read) in enumerate([(900, 5), (0, 7000), (1, 7003)]):
        root.write("proc/self/mountstats", nfs_mount("/n", "3", read_bytes=read, age=age))
        snapshots.take(second)
    assert snapshots.series("nfsstat", "mountpoint", "read_bytes") == [(2, "/n", 3)]


# targetstat

def test_every_field_of_a_backstore(root, snapshots):
    root.write("sys/kernel/config/target/core/alua/lu_gps/default_lu_gp/members", "\n")
    for step in (1, 2):
        fill_node(root, step)
        backstore(root, "rd_mcp_1", "disk")
        snapshots.take(10 * step)
    assert last_fields(snapshots, "targetstat") == {
        ("disk", "iblock"): {"commands": 50, "read_bytes": 2 * MIB, "write_bytes": MIB / 2,
                             "resets": 1},
        ("disk", "rd_mcp"): {"commands": 0, "read_bytes": 0, "write_bytes": 0, "resets": 0}}


# All of them

def test_a_snapshot_holds_all_that_they_read(agent, root, filled, tmp_path):
    for step, path in enumerate(filled.paths):
        agent.configure(f"[agent]\nroot = {path}")
        agent.command("snapshot", tmp_path / str(step))
    copies = agent.points("replay", tmp_path / "0", tmp_path / "1")
    assert copies == agent.points("replay", *filled.paths)
    assert {point.measurement for point in copies} >= set(COLLECTORS) - {"fsstat"}


@pytest.mark.parametrize("path, damage, lost", [
    ("proc/meminfo", lambda text: text[:text.index("1500") + 2], {"swap_used"}),
    ("proc/meminfo", lambda text: text.replace("9000", "many"), {"mem_available"}),
    ("proc/vmstat", lambda text: "", {"swap_in", "swap_out", "oom_kills"}),
    ("proc/loadavg", lambda text: "1.25 0.50 ?\n", {"load15"}),
    ("proc/net/snmp", lambda text: text[:-4], {"tcp_retransmits"}),
    ("proc/pressure/io", lambda text: text[:-3], {"pressure_io_full"}),
    ("sys/fs/cgroup/db/cpu.stat", lambda text: "\0\1\2\n", {"cpu", "cpu_throttled"}),
    ("sys/fs/cgroup/db/io.stat", lambda text: text[:30],
     {"reads", "writes", "read_bytes", "write_bytes"}),
    ("sys/class/net/eth1/carrier_changes", lambda text: "", {"carrier_changes"}),
    ("proc/spl/kstat/zfs/tank/state", lambda text: "DEGR", {"state"}),
    ("proc/spl/kstat/zfs/tank/objset-0x87", lambda text: text[:-2], {"read_bytes"}),
    ("proc/net/rpc/nfsd", lambda text: text[:-20], {"reads", "writes"}),
    ("proc/self/mountstats", lambda text: text[:text.rindex("LOOKUP")].rstrip() + "\n",
     {"ops", "reads", "writes", "read_bytes", "write_bytes", "errors", "retransmits", "timeouts",
      "latency", "read_latency", "write_latency"}),
    ("sys/kernel/config/target/core/iblock_0/disk/statistics/scsi_lu/num_cmds",
     lambda text: "x\n", {"commands"}),
], ids=lambda value: value.split("/")[-1] if isinstance(value, str) else "")
def test_a_bad_file_costs_only_its_own_values(agent, filled, path, damage, lost):
    def values():
        return {(point.measurement, own_tags(point), point.time, name, value)
                for point in agent.points("replay", *filled.paths)
                for name, value in point.fields.items()}

    intact = values()
    file = filled.paths[1] / path
    file.write_text(damage(file.read_text()))
    left = values()
    assert left < intact
    assert sorted(name for _, _, _, name, _ in intact - left) == sorted(lost)
    [warning] = agent.command("replay", *filled.paths).stderr.splitlines()
    assert str(file) in warning


def test_sources_that_arrive_later_and_bad_files_in_a_running_agent(agent, root, endpoint):
    agent.configure(f"[agent]\nroot = {root}\ncollectors = {' '.join(COLLECTORS)}\n"
                    f"flush_interval = 100ms\n[endpoint main]\nurl = {endpoint.write_url}\n"
                    + "".join(f"[collector {name}]\ninterval = 100ms\n"
                              for name in [*COLLECTORS, "statspool"]))
    agent.start()
    wait_until(lambda: len({point.time for point in endpoint.points("statspool")}) > 3)
    assert [name for name in COLLECTORS if endpoint.points(name)] == []
    assert "warning" not in agent.log

    root.write("proc/1/mountinfo", mountinfo(dict(number="0:9", mountpoint="/", type="tmpfs")))
    fill_node(root, 1)
    wait_until(lambda: all(endpoint.points(name) for name in COLLECTORS))

    root.write("proc/vmstat", "?\n").write("proc/loadavg", "?\n")
    wait_until(lambda: "of 2 files" in agent.command("status", status=None).stdout)
    assert agent.command("status", status=None).stdout.count("are left out") == 1
    fill_node(root, 2)
    wait_until(lambda: "left out" not in agent.command("status", status=None).stdout)
    assert agent.log.count("left out") == 1
