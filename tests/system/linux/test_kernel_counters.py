"""The Linux collectors on made-up kernel files, through `replay`. All StorPool files here are
synthetic: they follow its public documents, and none was captured from a real node."""
import pytest

from harness.roots import BOOT_TIME

UNLIMITED = 9223372036854771712
V1_FIGURES = ("cache rss rss_huge mapped_file swap pgpgin pgpgout pgfault pgmajfault inactive_anon "
              "active_anon inactive_file active_file unevictable").split()
V1_STAT = {name: 4096 * number for number, name in enumerate(
    V1_FIGURES + [f"total_{name}" for name in V1_FIGURES]
    + ["hierarchical_memory_limit", "hierarchical_memsw_limit"])}


class Film:
    """Snapshots of the root, and the points that they give."""

    def __init__(self, agent, root):
        self.agent, self.root, self.frames = agent, root, []

    def shoot(self, uptime, boot_time=None):
        self.frames.append(self.root.snapshot(1000 + uptime, boot_time))

    def points(self, measurement):
        result = self.agent.points("replay", *self.frames)
        return [point for point in result if point.measurement == measurement]

    def by(self, measurement, tag):
        """{tag's value: fields} for the last point of each series."""
        return {point.tags[tag]: point.fields for point in self.points(measurement)}

    def series(self, measurement, tag, field):
        """[(seconds from the start, tag's value, field's value)]"""
        return [(point.time // 10**9 - BOOT_TIME - 1000, point.tags[tag], point.fields[field])
                for point in self.points(measurement)]

    def still(self):
        """Two frames with nothing between them."""
        self.shoot(0)
        self.shoot(10)
        return self


@pytest.fixture
def film(agent, root):
    return Film(agent, root)


def nonzero(fields):
    return {name: value for name, value in fields.items() if value}


# Drives and volumes

def test_every_field_of_a_drive(root, film):
    root.disk("sda", rotational=1, in_flight=9)
    film.shoot(0)
    root.disk("sda", rotational=1, reads=200, read_merges=6, read_sectors=1600, read_ms=100,
              writes=600, write_merges=14, write_sectors=9600, write_ms=2400, in_flight=2,
              busy_ms=500, weighted_ms=2500)
    film.shoot(2)
    [point] = film.points("diskiostat")
    assert (point.tags["device"], point.tags["ssd"]) == ("sda", "false")
    assert point.fields == {
        "reads": 100, "reads_merges": 3, "read_bytes": 409600, "r_wait": 0.5, "writes": 300,
        "write_merges": 7, "write_bytes": 2457600, "w_wait": 4, "wait": 3.125,
        "queue_depth": 1.25, "utilization": 25}
    assert {type(value) for value in point.fields.values()} == {float}


def test_only_whole_drives_are_reported_idle_ones_too(root, film):
    root.disk("sda").disk("sda1", whole=False).disk("cciss/c0d0").disk("loop0").disk("zram0")
    drives = film.still().by("diskiostat", "device")
    assert set(drives) == {"sda", "cciss/c0d0"}
    assert list(drives["sda"].values()) == [0] * 11


def test_diskstats_may_grow_columns(root, film):
    for second in (0, 1):
        for columns in (14, 18, 9, 20, 22):
            root.disk(f"d{columns}", columns=columns, reads=second * columns)
        film.shoot(second)
    assert film.series("diskiostat", "device", "reads") == [
        (1, "d14", 14), (1, "d18", 18), (1, "d20", 20), (1, "d22", 22)]


@pytest.mark.parametrize("column, field, value", [
    ("read_ms", "r_wait", 10), ("write_ms", "w_wait", 10), ("busy_ms", "utilization", 50),
    ("weighted_ms", "queue_depth", 0.5)])
def test_time_counters_wrap_at_32_bits(root, film, column, field, value):
    root.disk("sda", reads=500, writes=500, **{column: 4294967000})
    film.shoot(0)
    root.disk("sda", reads=600, writes=600, **{column: 704})
    film.shoot(2)
    assert film.series("diskiostat", "device", field) == [(2, "sda", value)]


def test_a_time_counter_that_is_reset_is_no_wrap(root, film):
    for second, busy in enumerate([50000, 3, 13]):
        root.disk("sda", reads=second, busy_ms=busy)
        film.shoot(second)
    assert film.series("diskiostat", "device", "utilization") == [(2, "sda", 1)]


def test_a_device_made_again_under_its_old_name(root, film):
    for second, writes in enumerate([50000, 3, 13]):
        root.disk("dm-0", writes=writes)
        film.shoot(second)
    assert film.series("diskiostat", "device", "writes") == [(2, "dm-0", 10)]


def test_a_name_that_moves_to_another_device_number(root, film):
    for second, (minor, writes) in enumerate([(0, 5), (16, 90000), (16, 90010)]):
        root.disk("sda", minor=minor, writes=writes)
        film.shoot(second)
    assert film.series("diskiostat", "device", "writes") == [(2, "sda", 10)]


def test_utilization_uses_measured_time_and_is_capped(root, film):
    for step, uptime in enumerate([0, 1, 2.3]):
        root.disk("sda", writes=step, busy_ms=1040 * step)
        film.shoot(uptime)
    assert [point.fields["utilization"] for point in film.points("diskiostat")] == [100, 80]


def test_drives_come_and_go(root, film):
    root.disk("sda", reads=1).disk("sdb", reads=1)
    film.shoot(0)
    root.remove_disk("sda").disk("sdb", reads=3).disk("sdc", reads=70000)
    film.shoot(1)
    root.disk("sda", reads=80000).disk("sdb", reads=6).disk("sdc", reads=70004)
    film.shoot(2)
    assert film.series("diskiostat", "device", "reads") == [
        (1, "sdb", 2), (2, "sdb", 3), (2, "sdc", 4)]


def test_volumes_are_named_by_their_links(root, film):
    links = {"sp-0": "storpool/vm:1", "rbd0": "rbd/pool/image", "zd0": "zvol/tank/a/b",
             "dm-0": "mapper/vg-lv"}
    for device, link in links.items():
        root.disk(device).link(f"dev/{link}", "../" * link.count("/") + device)
    root.disk("sda").write("dev/mapper/control", "").link("dev/mapper/stale", "../dm-9")
    volumes = film.still().by("iostat", "volume")
    drives = film.by("diskiostat", "device")
    assert set(volumes) == {"vm:1", "pool/image", "tank/a/b", "vg-lv"}
    assert set(drives) == {"sda"}
    assert volumes["vm:1"] == drives["sda"]


def test_a_link_may_lead_through_another(root, film):
    root.disk("sp-0").link("dev/storpool-byid/a.b.c", "../sp-0")
    root.link("dev/storpool/vm", "../storpool-byid/a.b.c")
    assert set(film.still().by("iostat", "volume")) == {"vm"}
    assert film.points("diskiostat") == []


def test_a_device_reused_for_another_volume_mixes_no_io(root, film):
    root.link("dev/storpool/old", "/dev/sp-0")
    for second, writes in enumerate([0, 10, 5000, 5020]):
        if second == 2:
            (root.path / "dev/storpool/old").rename(root.path / "dev/storpool/new")
        root.disk("sp-0", writes=writes)
        film.shoot(second)
    assert film.series("iostat", "volume", "writes") == [(1, "old", 10), (3, "new", 20)]


def test_awkward_names_reach_influxdb(root, film, database):
    stored_as = {"end\\": "end_", "a b": "a b", "a,b": "a,b", "a=b": "a=b", "a\nb": "a_b",
                 "a\\x2db": "a\\x2db", "c\\,d": "c_,d", '"диск"': '"диск"'}
    for number, name in enumerate(stored_as):
        root.disk(f"sp-{number}").link(f"dev/storpool/{name}", f"../sp-{number}")
    database.query("CREATE RETENTION POLICY ever ON " + database.name
                   + " DURATION INF REPLICATION 1 DEFAULT")
    database.write(film.agent.command("replay", *film.still().frames).stdout)
    assert sorted(row["volume"] for row in database.query("SELECT * FROM iostat")) == sorted(
        stored_as.values())


INITDISK_LISTING = """\
/dev/sda1, diskId 101, version 10007, server instance 0, cluster a.b, SSD
/dev/sdaa1, diskId 102, version 10006, WBC, jmv 1a2b
/dev/nvme0n1p1, diskId 102, version 10007, server instance 0, cluster a.b, journal mv 1a2b
/dev/nvme0n1p2, diskId 103, version 10007, server instance 1, cluster a.b, SSD
0000:01:00.0-p1, diskId 104, version 10007, server instance 1, cluster a.b, SSD
/dev/sdb1 is not a Storpool data disk.
Done.
"""


def test_sp_id_comes_from_initdisk_and_survives_a_snapshot(agent, root, tmp_path):
    for name in ("sda", "sdaa", "sdb", "nvme0n1", "nvme0n11"):
        root.disk(name)
    root.write("usr/sbin/storpool_initdisk",
               f'#!/bin/sh\n[ "$1" = --list ] && cat <<END\n{INITDISK_LISTING}END\n')
    (root.path / "usr/sbin/storpool_initdisk").chmod(0o755)
    agent.configure(f"[agent]\nroot = {root}\ncollectors = diskiostat\n"
                    "[collector diskiostat]\ninterval = 50ms")
    for second in (1, 2):
        root.clock(second)
        agent.command("snapshot", tmp_path / str(second))
    for command in (["sample", "diskiostat"], ["replay", tmp_path / "1", tmp_path / "2"]):
        assert {p.tags["device"]: p.tags.get("sp_id") for p in agent.points(*command)} == {
            "sda": "101", "sdaa": "102", "sdb": None, "nvme0n1": "j102|103", "nvme0n11": None}


def test_without_storpool_its_tags_are_left_out_in_silence(agent, root):
    root.disk("sda")
    agent.configure(f"[agent]\nroot = {root}\n[collector diskiostat]\ninterval = 50ms")
    result = agent.command("sample", "diskiostat")
    assert result.stdout.startswith("diskiostat,device=sda,hostname=")
    assert "sp_id" not in result.stdout and "server" not in result.stdout
    assert result.stderr == ""


# CPUs

def test_every_field_of_a_cpu(root, film):
    root.cpu(0).write("proc/schedstat", "version 15\ncpu0 0 0 0 0 0 0 5 7 0\ndomain0 3 0\n")
    film.shoot(0)
    root.cpu(0, user=60, nice=20, system=30, idle=50, iowait=16, irq=4, softirq=8, steal=12,
             guest=20, guest_nice=6)
    root.write("proc/schedstat", "version 15\ncpu0 0 0 0 0 0 0 1200000005 3000000007 0\n")
    film.shoot(2)
    assert film.by("cpustat", "cpu") == {"0": {
        "user": 20, "nice": 7, "system": 15, "idle": 25, "iowait": 8, "irq": 2, "softirq": 4,
        "steal": 6, "guest": 10, "guest_nice": 3, "run": 60, "wait": 150, "runwait": 210}}


@pytest.mark.parametrize("before, after, shares", [
    (dict(iowait=900, idle=5000), dict(iowait=898, idle=5102), {"idle": 100}),
    (dict(steal=900_000_000), dict(steal=100_000_000, user=25, idle=75), {"user": 25, "idle": 75}),
    (dict(), dict(user=10, guest=11, idle=89), {"guest": 11, "idle": 89}),
], ids=["iowait", "steal", "guest ahead of user"])
def test_a_falling_cpu_time_counts_as_zero(root, film, before, after, shares):
    root.cpu(0, **before)
    film.shoot(0)
    root.cpu(0, **after)
    film.shoot(1)
    [point] = film.points("cpustat")
    assert nonzero(point.fields) == shares
    assert len(point.fields) == 10, "with no schedstat, its fields are left out"


@pytest.mark.parametrize("odd", [dict(idle=9100, steal=800_000_000), dict(idle=5, user=1)],
                         ids=["impossible rise", "reset"])
def test_an_impossible_cpu_reading_gives_no_point(root, film, odd):
    for second, ticks in enumerate([dict(idle=9000), odd, {**odd, "idle": odd["idle"] + 100}]):
        root.cpu(0, **ticks)
        film.shoot(second)
    assert film.series("cpustat", "cpu", "idle") == [(2, "0", 100)]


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


def test_cpus_come_and_go(root, film):
    for second in range(4):
        root.cpu(0, idle=100 * second).cpu(1, user=100 * second).cpu(2, idle=100 * second)
        if second == 1:
            root.remove_cpu(1)
        film.shoot(second)
    assert [row for row in film.series("cpustat", "cpu", "user") if row[1] != "0"] == [
        (1, "2", 0), (2, "2", 0), (3, "1", 100), (3, "2", 0)]


@pytest.mark.parametrize("group", [
    "cpuset/storpool.slice/{}", "storpool.slice/storpool-common.slice/storpool_{}.service"])
def test_labels_name_the_services_pinned_to_a_cpu(root, film, group):
    for service, cpus in {"server_1": "1-2", "beacon": "2,10", "mgmt": ""}.items():
        root.cgroup(group.format(service), {"cpuset.cpus": cpus})
    for second in (0, 1):
        for number in (0, 1, 2, 10):
            root.cpu(number, idle=100 * second)
        film.shoot(second)
    assert {point.tags["cpu"]: point.tags.get("labels") for point in film.points("cpustat")} == {
        "0": None, "1": "server_1", "2": "beacon|server_1", "10": "beacon"}


# Memory

@pytest.mark.parametrize("hybrid", [False, True])
def test_cgroup_v1_gives_the_thirty_fields(root, film, hybrid):
    for group in ("", "a.slice", "a.slice/b\\x2dc", "a.slice/session-1.scope", "run-r1.scope"):
        root.cgroup(f"memory/{group}", {"memory.stat": {"dirty": 1, **V1_STAT}})
    if hybrid:
        root.cgroup("unified", {"cgroup.controllers": ""}).cgroup("unified/x", {"cpu.stat": ""})
    assert len(V1_STAT) == 30
    assert film.still().by("memstat", "cgroup") == dict.fromkeys(
        ["/", "/a.slice", "/a.slice/b\\x2dc"], V1_STAT)


@pytest.mark.parametrize("mount", ["", "unified"])
def test_cgroup_v2_is_mapped_to_the_same_names(root, film, mount):
    same = dict(pgfault=5, pgmajfault=6, inactive_anon=7, active_anon=8, inactive_file=9,
                active_file=10, unevictable=11)
    root.cgroup(mount, {"cgroup.controllers": "memory", "memory.stat": {"anon": 1}})
    root.cgroup(f"{mount}/a", {
        "memory.stat": dict(anon=1, file=2, anon_thp=3, file_mapped=4, **same),
        "memory.max": 8192, "memory.swap.max": 4096, "memory.swap.current": 12})
    assert film.still().by("memstat", "cgroup") == {"/": {"total_rss": 1}, "/a": {
        "total_rss": 1, "total_cache": 2, "total_rss_huge": 3, "total_mapped_file": 4,
        **{f"total_{name}": value for name, value in same.items()}, "total_swap": 12,
        "hierarchical_memory_limit": 8192, "hierarchical_memsw_limit": 12288}}


def test_cgroup_v2_limits(root, film):
    root.cgroup("", {"cgroup.controllers": "memory"})
    for group, limit in {"free": "max", "held": 4096, "held/inner": "max", "none": None}.items():
        root.cgroup(group, {"memory.stat": {"a_new_key": 3, "anon": 1}})
        if limit:
            root.cgroup(group, {"memory.max": limit, "memory.swap.max": "max"})
    groups = film.still().by("memstat", "cgroup")
    assert {name: fields.get("hierarchical_memory_limit") for name, fields in groups.items()} == {
        "/free": UNLIMITED, "/held": 4096, "/held/inner": 4096, "/none": None}
    assert groups["/free"] == {"total_rss": 1, "hierarchical_memory_limit": UNLIMITED,
                               "hierarchical_memsw_limit": UNLIMITED}
    assert type(groups["/free"]["hierarchical_memory_limit"]) is float


def test_cgroups_come_and_go(root, film):
    root.cgroup("memory/a", {"memory.stat": {"rss": 1}})
    film.still()
    (root.path / "sys/fs/cgroup/memory/a").rename(root.path / "sys/fs/cgroup/memory/b")
    film.shoot(20)
    assert film.series("memstat", "cgroup", "rss")[-2:] == [(10, "/a", 1), (20, "/b", 1)]


# Interfaces

def test_every_field_of_an_interface(root, film):
    root.interface("eth0").interface("veth12").interface("tap0")
    film.shoot(0)
    root.interface("eth0", rx_bytes=2 * 10**10, rx_packets=4, rx_errors=6, rx_dropped=8, rx_fifo=1,
                   tx_bytes=10, tx_packets=12, tx_errors=14, tx_dropped=1)
    film.shoot(2)
    [point] = film.points("netstat")
    assert (point.tags["network"], point.tags["service"]) == ("eth0", "kernel")
    assert point.fields == {"rxBytes": 10**10, "rxPackets": 2, "rxErrors": 3, "rxDropped": 4,
                            "txBytes": 5, "txPackets": 6, "txErrors": 7, "txDropped": 0.5}


def test_an_interface_is_reset_and_replaced(root, film):
    for second, count in enumerate([9000, 20, 50, None, 70000, 70005]):
        if count is None:
            root.remove_interface("eth0")
        else:
            root.interface("eth0", rx_bytes=count)
        film.shoot(second)
    assert film.series("netstat", "network", "rxBytes") == [(2, "eth0", 30), (5, "eth0", 5)]


# Time

def test_a_clock_step_moves_stamps_and_leaves_rates(root, film):
    steps = [0, 16, -3600, 3 * 86400]
    for second, step in enumerate(steps):
        root.disk("sda", reads=100 * second)
        film.shoot(second, BOOT_TIME + step)
    assert film.series("diskiostat", "device", "reads") == [
        (second + steps[second], "sda", 100) for second in (1, 2, 3)]


def test_a_reboot_gives_no_point(root, film):
    for uptime, boot_time, reads in [(500, BOOT_TIME, 5), (0, BOOT_TIME + 600, 900),
                                     (1, BOOT_TIME + 600, 907)]:
        root.disk("sda", reads=reads)
        film.shoot(uptime, boot_time)
    assert film.series("diskiostat", "device", "reads") == [(601, "sda", 7)]


# Settings that shape points

def test_exclude_wins_over_include(agent, root, film):
    agent.configure("[collector diskiostat]\ninclude = sd*, loop0\nexclude = sdb")
    root.disk("sda").disk("sdb").disk("loop0").disk("vda")
    assert set(film.still().by("diskiostat", "device")) == {"sda", "loop0"}


def test_prefixes_and_tags(agent, root, film):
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
    assert {p.measurement: p.tags for p in agent.points("replay", *film.still().frames)} == {
        "sp_diskiostat": {"device": "sda", "ssd": "true", **common},
        "netstat": {"network": "eth0", "service": "kernel", **common}}
