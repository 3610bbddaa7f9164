"""The Linux collectors on synthetic kernel files, through `replay`. All StorPool files here are
synthetic: they follow its public documents, and none was captured from a real node."""
import pytest

from harness.roots import BOOT_TIME

UNLIMITED = 9223372036854771712
V1_KEYS = ("cache rss rss_huge mapped_file swap pgpgin pgpgout pgfault pgmajfault inactive_anon "
           "active_anon inactive_file active_file unevictable").split()
V1_STAT = {name: 4096 * number for number, name in enumerate(
    V1_KEYS + [f"total_{name}" for name in V1_KEYS]
    + ["hierarchical_memory_limit", "hierarchical_memsw_limit"])}


def nonzero(fields):
    return {name: value for name, value in fields.items() if value}


# CPUs

def test_every_field_of_a_cpu(root, snapshots):
    root.cpu(0).write("proc/schedstat", "version 15\ncpu0 0 0 0 0 0 0 5 7 0\ndomain0 3 0\n")
    snapshots.take(0)
    root.cpu(0, user=60, nice=20, system=30, idle=50, iowait=16, irq=4, softirq=8, steal=12,
             guest=20, guest_nice=6)
    root.write("proc/schedstat", "version 15\ncpu0 0 0 0 0 0 0 1200000005 3000000007 0\n")
    snapshots.take(2)
    assert snapshots.by("cpustat", "cpu") == {"0": {
        "user": 20, "nice": 7, "system": 15, "idle": 25, "iowait": 8, "irq": 2, "softirq": 4,
        "steal": 6, "guest": 10, "guest_nice": 3, "run": 60, "wait": 150, "runwait": 210}}


@pytest.mark.parametrize("before, after, shares", [
    (dict(iowait=900, idle=5000), dict(iowait=898, idle=5102), {"idle": 100}),
    (dict(steal=900_000_000), dict(steal=100_000_000, user=25, idle=75), {"user": 25, "idle": 75}),
    (dict(), dict(user=10, guest=11, idle=89), {"guest": 11, "idle": 89}),
], ids=["iowait", "steal", "guest ahead of user"])
def test_a_falling_cpu_time_counts_as_zero(root, snapshots, before, after, shares):
    root.cpu(0, **before)
    snapshots.take(0)
    root.cpu(0, **after)
    snapshots.take(1)
    [point] = snapshots.points("cpustat")
    assert nonzero(point.fields) == shares
    assert len(point.fields) == 10, "with no schedstat, its fields are left out"


@pytest.mark.parametrize("odd", [dict(idle=9100, steal=800_000_000), dict(idle=5, user=1)],
                         ids=["impossible rise", "reset"])
def test_an_impossible_cpu_reading_gives_no_point(root, snapshots, odd):
    for second, ticks in enumerate([dict(idle=9000), odd, {**odd, "idle": odd["idle"] + 100}]):
        root.cpu(0, **ticks)
        snapshots.take(second)
    assert snapshots.series("cpustat", "cpu", "idle") == [(2, "0", 100)]


def test_a_minimal_root_written_by_hand(agent, tmp_path):
    for second in (1, 2):
        proc = tmp_path / str(second) / "proc"
        proc.mkdir(parents=True)
        (proc / "uptime").write_text(f"{second}")
        (proc / "stat").write_text(f"btime 100\r\n cpu0\t{25 * second} 0 0 {75 * second}")
    [point] = agent.points("replay", tmp_path / "1", tmp_path / "2")
    assert point.time == 102 * 10**9
    assert point.fields == {"user": 25, "nice": 0, "system": 0, "idle": 75}
    assert "no later than" in agent.command("replay", tmp_path / "2", tmp_path / "1").stderr


def test_cpus_come_and_go(root, snapshots):
    for second in range(4):
        root.cpu(0, idle=100 * second).cpu(1, user=100 * second).cpu(2, idle=100 * second)
        if second == 1:
            root.remove_cpu(1)
        snapshots.take(second)
    assert [row for row in snapshots.series("cpustat", "cpu", "user") if row[1] != "0"] == [
        (1, "2", 0), (2, "2", 0), (3, "1", 100), (3, "2", 0)]


@pytest.mark.parametrize("group", [
    "cpuset/storpool.slice/{}", "storpool.slice/storpool-common.slice/storpool_{}.service"])
def test_labels_name_the_services_pinned_to_a_cpu(root, snapshots, group):
    for service, cpus in {"server_1": "1-2", "beacon": "2,10", "mgmt": ""}.items():
        root.cgroup(group.format(service), {"cpuset.cpus": cpus})
    for second in (0, 1):
        for number in (0, 1, 2, 10):
            root.cpu(number, idle=100 * second)
        snapshots.take(second)
    assert {p.tags["cpu"]: p.tags.get("labels") for p in snapshots.points("cpustat")} == {
        "0": None, "1": "server_1", "2": "beacon|server_1", "10": "beacon"}


# Memory

@pytest.mark.parametrize("hybrid", [False, True])
def test_cgroup_v1_gives_the_thirty_fields(root, snapshots, hybrid):
    for group in ("", "a.slice", "a.slice/b\\x2dc", "a.slice/session-1.scope", "run-r1.scope"):
        root.cgroup(f"memory/{group}", {"memory.stat": {"dirty": 1, **V1_STAT}})
    if hybrid:
        root.cgroup("unified", {"cgroup.controllers": ""}).cgroup("unified/x", {"cpu.stat": ""})
    assert len(V1_STAT) == 30
    assert snapshots.take_two().by("memstat", "cgroup") == dict.fromkeys(
        ["/", "/a.slice", "/a.slice/b\\x2dc"], V1_STAT)


@pytest.mark.parametrize("mount", ["", "unified"])
def test_cgroup_v2_is_mapped_to_the_same_names(root, snapshots, mount):
    same = dict(pgfault=5, pgmajfault=6, inactive_anon=7, active_anon=8, inactive_file=9,
                active_file=10, unevictable=11)
    root.cgroup(mount, {"cgroup.controllers": "memory", "memory.stat": {"anon": 1}})
    root.cgroup(f"{mount}/a", {
        "memory.stat": dict(anon=1, file=2, anon_thp=3, file_mapped=4, **same),
        "memory.max": 8192, "memory.swap.max": 4096, "memory.swap.current": 12})
    assert snapshots.take_two().by("memstat", "cgroup") == {"/": {"total_rss": 1}, "/a": {
        "total_rss": 1, "total_cache": 2, "total_rss_huge": 3, "total_mapped_file": 4,
        **{f"total_{name}": value for name, value in same.items()}, "total_swap": 12,
        "hierarchical_memory_limit": 8192, "hierarchical_memsw_limit": 12288}}


def test_cgroup_v2_limits(root, snapshots):
    root.cgroup("", {"cgroup.controllers": "memory"})
    for group, limit in {"free": "max", "held": 4096, "held/inner": "max", "none": None}.items():
        root.cgroup(group, {"memory.stat": {"a_new_key": 3, "anon": 1}})
        if limit:
            root.cgroup(group, {"memory.max": limit, "memory.swap.max": "max"})
    groups = snapshots.take_two().by("memstat", "cgroup")
    assert {name: fields.get("hierarchical_memory_limit") for name, fields in groups.items()} == {
        "/free": UNLIMITED, "/held": 4096, "/held/inner": 4096, "/none": None}
    assert groups["/free"] == {"total_rss": 1, "hierarchical_memory_limit": UNLIMITED,
                               "hierarchical_memsw_limit": UNLIMITED}
    assert type(groups["/free"]["hierarchical_memory_limit"]) is float


def test_cgroups_come_and_go(root, snapshots):
    root.cgroup("memory/a", {"memory.stat": {"rss": 1}})
    snapshots.take_two()
    (root.path / "sys/fs/cgroup/memory/a").rename(root.path / "sys/fs/cgroup/memory/b")
    snapshots.take(20)
    assert snapshots.series("memstat", "cgroup", "rss")[-2:] == [(10, "/a", 1), (20, "/b", 1)]


# Interfaces

def test_every_field_of_an_interface(root, snapshots):
    root.interface("eth0").interface("veth12").interface("tap0")
    snapshots.take(0)
    root.interface("eth0", rx_bytes=2 * 10**10, rx_packets=4, rx_errors=6, rx_dropped=8, rx_fifo=1,
                   tx_bytes=10, tx_packets=12, tx_errors=14, tx_dropped=1)
    snapshots.take(2)
    [point] = snapshots.points("netstat")
    assert (point.tags["network"], point.tags["service"]) == ("eth0", "kernel")
    assert point.fields == {"rxBytes": 10**10, "rxPackets": 2, "rxErrors": 3, "rxDropped": 4,
                            "txBytes": 5, "txPackets": 6, "txErrors": 7, "txDropped": 0.5}


def test_an_interface_is_reset_and_replaced(root, snapshots):
    for second, count in enumerate([9000, 20, 50, None, 70000, 70005]):
        if count is None:
            root.remove_interface("eth0")
        else:
            root.interface("eth0", rx_bytes=count)
        snapshots.take(second)
    assert snapshots.series("netstat", "network", "rxBytes") == [(2, "eth0", 30), (5, "eth0", 5)]


# Time

def test_a_clock_step_moves_timestamps_and_leaves_rates(root, snapshots):
    steps = [0, 16, -3600, 3 * 86400]
    for second, step in enumerate(steps):
        root.disk("sda", reads=100 * second)
        snapshots.take(second, BOOT_TIME + step)
    assert snapshots.series("diskiostat", "device", "reads") == [
        (second + steps[second], "sda", 100) for second in (1, 2, 3)]


def test_a_reboot_gives_no_point(root, snapshots):
    for uptime, boot_time, reads in [(500, BOOT_TIME, 5), (0, BOOT_TIME + 600, 900),
                                     (1, BOOT_TIME + 600, 907)]:
        root.disk("sda", reads=reads)
        snapshots.take(uptime, boot_time)
    assert snapshots.series("diskiostat", "device", "reads") == [(601, "sda", 7)]


# Settings that shape points

def test_exclude_wins_over_include(agent, root, snapshots):
    agent.configure("[collector diskiostat]\ninclude = sd*, loop0\nexclude = sdb")
    root.disk("sda").disk("sdb").disk("loop0").disk("vda")
    assert set(snapshots.take_two().by("diskiostat", "device")) == {"sda", "loop0"}


def test_prefixes_and_tags(agent, root, snapshots):
    agent.configure("""
        [agent]
        hostname = node 1
        server = 7
        prefix = sp_
        [tags]
        Rack = r,1
        [collector netstat]
        prefix =
        """)
    root.disk("sda").interface("eth0")
    common = {"hostname": "node 1", "server": "7", "Rack": "r,1"}
    assert {p.measurement: p.tags for p in agent.points("replay", *snapshots.take_two().paths)} == {
        "sp_diskiostat": {"device": "sda", "ssd": "true", **common},
        "netstat": {"network": "eth0", "service": "kernel", **common}}
