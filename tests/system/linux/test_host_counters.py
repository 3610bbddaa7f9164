"""hoststat, cgroupstat, linkstat, zfsstat, nfsstat and targetstat on synthetic kernel files, in
the formats that Linux 6.1 and OpenZFS 2.1 print."""
import ctypes
import os
import shutil
import struct
import time

import pytest

from harness import wait_until
from harness.host_files import (backstore, block_device, bond, dataset, fill_node, interface,
                                io_stat, mountinfo, nfs_mount, nfsd, pressure)
from harness.roots import BOOT_TIME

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
        "procs_blocked": 2, "context_switches": 0, "boot_time": BOOT_TIME, "clock_offset": -1.25,
        "clock_synchronized": 1, **PRESSURE}}


def test_an_old_kernel_has_fewer_fields(root, snapshots):
    root.write("proc/vmstat", "pswpin 0\npswpout 0\n").write("proc/loadavg", "0 0 0 1/1 1\n")
    root.write("proc/pressure/cpu", pressure(5, 0).splitlines(True)[0])
    assert set(last_fields(snapshots.take_two(), "hoststat")[()]) == {
        "swap_in", "swap_out", "pressure_cpu_some", "uptime", "procs_running", "procs_blocked",
        "context_switches", "load1", "load5", "load15", "boot_time"}


def test_a_clock_that_no_service_has_kept_is_not_synchronized(root, snapshots):
    root.write("adjtimex", "offset_ns 0\nmax_error_ns 16000000000\n")
    assert last_fields(snapshots.take_two(), "hoststat")[()]["clock_synchronized"] == 0


def test_the_clock_of_this_machine_is_in_its_snapshot(agent, tmp_path):
    agent.configure("[agent]\ncollectors = hoststat")
    timex = ctypes.create_string_buffer(512)
    assert ctypes.CDLL(None).adjtimex(timex) >= 0
    max_error = struct.unpack_from("Illl", timex)[3]
    for name in "ab":
        agent.command("snapshot", tmp_path / name)
        time.sleep(0.02)
    *_, point = (point for point in agent.points("replay", tmp_path / "a", tmp_path / "b")
                 if point.measurement == "hoststat")
    assert point.fields["clock_synchronized"] == (max_error < 16_000_000)
    assert abs(point.fields["clock_offset"]) <= 500
    assert point.fields["boot_time"] + point.fields["uptime"] == pytest.approx(time.time(), abs=60)


# cgroupstat

def test_every_field_of_a_cgroup(filled):
    assert last_fields(filled, "cgroupstat") == {("/db",): {
        "cpu": 150, "cpu_throttled": 20, "reads": 1, "read_bytes": 4096, "writes": 2,
        "write_bytes": 16384, "io_limit_percent": 25, "oom_kills": 4, **PRESSURE}}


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


@pytest.mark.parametrize("unknown_first", [True, False])
def test_the_row_of_a_removed_device_costs_nothing_under_v2(agent, root, snapshots, unknown_first):
    root.cgroup("", {"cgroup.controllers": "io"})
    for step in (1, 2):
        rows = [("(unknown)", (7, 7, 7, 7)), ("8:0", (10 * step, 300 * step, 0, 0))]
        root.write("sys/fs/cgroup/a/io.stat", io_stat(dict(rows if unknown_first else rows[::-1])))
        snapshots.take(10 * step)
    assert last_fields(snapshots, "cgroupstat")[("/a",)] == {
        "reads": 1, "read_bytes": 30, "writes": 0, "write_bytes": 0}
    assert agent.command("replay", *snapshots.paths).stderr == ""


def test_the_row_of_a_removed_device_costs_nothing_under_v1(root, snapshots):
    for step in (1, 2):
        rows = f"(unknown) Read 7\n(unknown) Total 7\n8:0 Read {10 * step}\n8:0 Write 0\nTotal 9"
        root.cgroup("blkio/a", {"blkio.throttle.io_serviced_recursive": rows,
                                "blkio.throttle.io_service_bytes_recursive": rows})
        snapshots.take(10 * step)
    assert last_fields(snapshots, "cgroupstat")[("/a",)] == {
        "reads": 1, "read_bytes": 1, "writes": 0, "write_bytes": 0}


@pytest.mark.parametrize("limits, percent", [
    ("8:0 rbps=max wbps=max riops=20 wiops=max\n", 100),
    ("8:0 rbps=max wbps=max riops=5 wiops=max\n", 100),
    ("8:0 rbps=4000 wbps=4000 riops=200 wiops=100\n", 75),
    ("8:0 rbps=max wbps=max riops=200 wiops=max\n8:16 rbps=max wbps=max riops=max wiops=10\n", 40),
    ("254:0 rbps=max wbps=max riops=40 wiops=max\n", 50),
    ("8:32 rbps=1000 wbps=max riops=max wiops=max\n", 0),
    ("8:0 rbps=max wbps=max riops=twenty wiops=9\n", None),
    ("", None),
], ids=["at it", "just lowered", "bytes", "two drives", "a volume", "idle", "bad", "none"])
def test_the_use_of_the_tightest_limit(root, snapshots, limits, percent):
    block_device(root, "sda", "8:0")
    block_device(root, "dm-0", "254:0", ["sda"])
    root.cgroup("", {"cgroup.controllers": "io"})
    for step in (1, 2):
        counts = (200 * step, 10000 * step, 10 * step, 30000 * step)
        root.write("sys/fs/cgroup/a/io.stat",
                   io_stat({"254:0": counts, "8:0": counts, "8:16": (0, 0, 40 * step, step)}))
        root.write("sys/fs/cgroup/a/io.max", limits if step == 2 else "")
        snapshots.take(10 * step)
    fields = last_fields(snapshots, "cgroupstat")[("/a",)]
    assert (fields["reads"], fields.get("io_limit_percent")) == (20, percent)


def test_a_limit_of_v1_binds_only_the_groups_own_io(agent, root, snapshots, tmp_path):
    def rows(read, write):
        return f"8:0 Read {read}\n8:0 Write {write}\nTotal 9"

    for step in (1, 2):
        root.cgroup("blkio/a", {f"blkio.throttle.{name}": text for name, text in {
            "io_serviced": rows(100 * step, 0), "io_serviced_recursive": rows(900 * step, 0),
            "io_service_bytes": rows(0, 600 * step),
            "io_service_bytes_recursive": rows(0, 9000 * step),
            "read_iops_device": "8:0 20", "write_bps_device": "8:16 1\n8:0 100"}.items()})
        root.write("sys/fs/cgroup/blkio/a/blkio.throttle.read_bps_device", "")
        root.clock(10 * step)
        agent.configure(f"[agent]\nroot = {root}")
        agent.command("snapshot", tmp_path / str(step))
    [point] = (point for point in agent.points("replay", tmp_path / "1", tmp_path / "2")
               if point.measurement == "cgroupstat")
    assert (point.fields["reads"], point.fields["io_limit_percent"]) == (90, 60)


def test_a_cgroup_that_is_made_again_gives_no_negative_rate(root, snapshots):
    root.cgroup("", {"cgroup.controllers": "cpu"})
    for second, usage in enumerate([9_000_000, 100, 500_100]):
        root.cgroup("a", {"cpu.stat": {"usage_usec": usage}})
        snapshots.take(second)
    assert snapshots.series("cgroupstat", "cgroup", "cpu") == [(2, "/a", 50)]


# linkstat

def test_a_bond_with_a_member_down(root, filled):
    assert last_fields(filled, "linkstat") == {
        ("bond0",): {"up": 1, "speed": 10**9, "mtu": 9000, "carrier_changes": 2, "members": 2,
                     "members_up": 1},
        ("bond0", "eth0"): {"up": 1, "speed": 10**9, "mtu": 9000, "carrier_changes": 2},
        ("bond0", "eth1"): {"up": 0, "mtu": 9000, "carrier_changes": 2}}


@pytest.mark.parametrize("mode, usable", [("802.3ad 4", 0), ("active-backup 1", 1)])
def test_a_backup_is_of_no_use_to_an_lacp_bond(root, snapshots, mode, usable):
    bond(root, "bond0", {"eth0": "up", "eth1": "up"}, mode, backups=["eth1"])
    links = snapshots.take_two().by("linkstat", "network")
    assert (links["bond0"]["members_up"], links["eth0"]["up"], links["eth1"]["up"]) == (
        1 + usable, 1, usable)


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


@pytest.mark.parametrize("counters", [
    dict(ip4InOctets=300, ip6InOctets=100, ip4OutOctets=800, ip6OutOctets=0, ip4InPkts=1,
         ip6InPkts=2, ip4OutPkts=4, ip6OutPkts=1, ip4InDiscards=2),
    dict(rx_bytes=400, tx_bytes=800, rx_pkts=3, tx_pkts=5, rx_roce_errors=2),
], ids=["irdma", "bnxt_re"])
def test_rdma_drivers_with_only_counters_of_their_own(root, snapshots, counters):
    for second in (1, 2):
        for name, rate in counters.items():
            root.write(f"sys/class/infiniband/r0/ports/1/hw_counters/{name}", f"{rate * second}\n")
        snapshots.take(second)
    assert snapshots.by("linkstat", "network") == {"r0/1": {
        "rx_bytes": 400, "tx_bytes": 800, "rx_packets": 3, "tx_packets": 5, "errors": 2}}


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


def serve(root, read_bytes, calls):
    root.write("proc/net/rpc/nfsd", nfsd(read_bytes, 0, 0, {6: calls}, 0, {}, calls))


@pytest.mark.parametrize("rate", [200_000_000, 400_000_000])
def test_a_servers_counters_wrap_at_32_bits(root, snapshots, rate):
    for second in range(0, 90, 10):
        serve(root, rate * second % 2**32, (2**32 - 25_000 + 1000 * second) % 2**32)
        snapshots.take(second)
    points = snapshots.points("nfsstat")
    assert [p.fields.get("read_bytes") for p in points if "version" not in p.tags] == [
        None, *[rate] * 8]
    assert [p.fields.get("ops") for p in points if p.tags.get("version") == "3"] == [1000] * 8


@pytest.mark.parametrize("before, after", [
    ((4 * 10**9, 5000), (1000, 10)), ((2**32 + 1000, 5000), (2000, 6000)), ((9000, 5), (10, 6))],
    ids=["with the calls", "of 64 bits", "with too few calls"])
def test_a_servers_counter_that_is_reset_has_not_wrapped(root, snapshots, before, after):
    for second, reading in enumerate([before, after, (after[0] + 7, after[1] + 1)]):
        serve(root, *reading)
        snapshots.take(second)
    assert [point.fields.get("read_bytes") for point in snapshots.points("nfsstat")
            if "version" not in point.tags] == [None, None, 7]


def test_a_counter_that_has_wrapped_is_also_read_between_samples(agent, root, endpoint):
    def rates():
        return [point.fields.get("read_bytes", 0) for point in endpoint.points("nfsstat")]

    total = 2**32 - 1000
    serve(root, total, 0)
    agent.configure(f"[agent]\nroot = {root}\ncollectors = nfsstat\nflush_interval = 100ms\n"
                    f"[collector nfsstat]\ninterval = 2s\n"
                    f"[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()
    wait_until(rates)

    def serve_more(count):
        nonlocal total
        total += count
        serve(root, total % 2**32, total >> 20)

    serve_more(2000)
    wait_until(lambda: max(rates()) > 0)
    # One reading for each interval could never show more than 2**32 in it.
    wait_until(lambda: serve_more(2**28) or max(rates()) > 2**32 / 2 * 1.1, interval=0.08)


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
     {"reads", "writes", "read_bytes", "write_bytes", "io_limit_percent"}),
    ("sys/fs/cgroup/db/io.max", lambda text: text[:-1], {"io_limit_percent"}),
    ("adjtimex", lambda text: text.replace("-", "?"), {"clock_offset"}),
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
