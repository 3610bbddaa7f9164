"""diskiostat and iostat on synthetic kernel files, through `replay`. The StorPool files here follow
its public documents, and none was captured from a real node."""
import pytest


def test_every_field_of_a_drive(root, snapshots):
    root.disk("sda", rotational=1, in_flight=9)
    snapshots.take(0)
    root.disk("sda", rotational=1, reads=200, read_merges=6, read_sectors=1600, read_ms=100,
              writes=600, write_merges=14, write_sectors=9600, write_ms=2400, in_flight=2,
              busy_ms=500, weighted_ms=2500)
    snapshots.take(2)
    [point] = snapshots.points("diskiostat")
    assert (point.tags["device"], point.tags["ssd"]) == ("sda", "false")
    assert point.fields == {
        "reads": 100, "reads_merges": 3, "read_bytes": 409600, "r_wait": 0.5, "writes": 300,
        "write_merges": 7, "write_bytes": 2457600, "w_wait": 4, "wait": 3.125,
        "queue_depth": 1.25, "utilization": 25}
    assert {type(value) for value in point.fields.values()} == {float}


def test_only_whole_drives_are_reported_idle_ones_too(root, snapshots):
    root.disk("sda").disk("sda1", whole=False).disk("cciss/c0d0").disk("loop0").disk("zram0")
    drives = snapshots.take_two().by("diskiostat", "device")
    assert set(drives) == {"sda", "cciss/c0d0"}
    assert list(drives["sda"].values()) == [0] * 11


def test_diskstats_may_grow_columns(root, snapshots):
    for second in (0, 1):
        for columns in (14, 18, 9, 20, 22):
            root.disk(f"d{columns}", columns=columns, reads=second * columns)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "reads") == [
        (1, "d14", 14), (1, "d18", 18), (1, "d20", 20), (1, "d22", 22)]


@pytest.mark.parametrize("column, field, value", [
    ("read_ms", "r_wait", 10), ("write_ms", "w_wait", 10), ("busy_ms", "utilization", 50),
    ("weighted_ms", "queue_depth", 0.5)])
def test_time_counters_wrap_at_32_bits(root, snapshots, column, field, value):
    root.disk("sda", reads=500, writes=500, **{column: 4294967000})
    snapshots.take(0)
    root.disk("sda", reads=600, writes=600, **{column: 704})
    snapshots.take(2)
    assert snapshots.series("diskiostat", "device", field) == [(2, "sda", value)]


def test_a_time_counter_that_is_reset_is_no_wrap(root, snapshots):
    for second, busy in enumerate([50000, 3, 13]):
        root.disk("sda", reads=second, busy_ms=busy)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "utilization") == [(2, "sda", 1)]


def test_a_device_recreated_under_its_old_name(root, snapshots):
    for second, writes in enumerate([50000, 3, 13]):
        root.disk("dm-0", writes=writes)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "writes") == [(2, "dm-0", 10)]


def test_a_name_that_moves_to_another_device_number(root, snapshots):
    for second, (minor, writes) in enumerate([(0, 5), (16, 90000), (16, 90010)]):
        root.disk("sda", minor=minor, writes=writes)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "writes") == [(2, "sda", 10)]


def test_utilization_uses_measured_time_and_is_capped(root, snapshots):
    for step, uptime in enumerate([0, 1, 2.3]):
        root.disk("sda", writes=step, busy_ms=1040 * step)
        snapshots.take(uptime)
    assert [point.fields["utilization"] for point in snapshots.points("diskiostat")] == [100, 80]


def test_drives_come_and_go(root, snapshots):
    root.disk("sda", reads=1).disk("sdb", reads=1)
    snapshots.take(0)
    root.remove_disk("sda").disk("sdb", reads=3).disk("sdc", reads=70000)
    snapshots.take(1)
    root.disk("sda", reads=80000).disk("sdb", reads=6).disk("sdc", reads=70004)
    snapshots.take(2)
    assert snapshots.series("diskiostat", "device", "reads") == [
        (1, "sdb", 2), (2, "sdb", 3), (2, "sdc", 4)]


def test_volumes_are_named_by_their_links(root, snapshots):
    links = {"sp-0": "storpool/vm:1", "rbd0": "rbd/pool/image", "zd0": "zvol/tank/a/b",
             "dm-0": "mapper/vg-lv"}
    for device, link in links.items():
        root.disk(device).link(f"dev/{link}", "../" * link.count("/") + device)
    root.disk("sda").write("dev/mapper/control", "").link("dev/mapper/stale", "../dm-9")
    volumes = snapshots.take_two().by("iostat", "volume")
    drives = snapshots.by("diskiostat", "device")
    assert set(volumes) == {"vm:1", "pool/image", "tank/a/b", "vg-lv"}
    assert set(drives) == {"sda"}
    assert volumes["vm:1"] == drives["sda"]


def test_a_link_may_lead_through_another(root, snapshots):
    root.disk("sp-0").link("dev/storpool-byid/a.b.c", "../sp-0")
    root.link("dev/storpool/vm", "../storpool-byid/a.b.c")
    assert set(snapshots.take_two().by("iostat", "volume")) == {"vm"}
    assert snapshots.points("diskiostat") == []


def test_a_device_reused_for_another_volume_mixes_no_io(root, snapshots):
    root.link("dev/storpool/old", "/dev/sp-0")
    for second, writes in enumerate([0, 10, 5000, 5020]):
        if second == 2:
            (root.path / "dev/storpool/old").rename(root.path / "dev/storpool/new")
        root.disk("sp-0", writes=writes)
        snapshots.take(second)
    assert snapshots.series("iostat", "volume", "writes") == [(1, "old", 10), (3, "new", 20)]


def test_awkward_names_reach_influxdb(root, snapshots, database):
    stored_as = {"end\\": "end_", "a b": "a b", "a,b": "a,b", "a=b": "a=b", "a\nb": "a_b",
                 "a\\x2db": "a\\x2db", "c\\,d": "c_,d", '"диск"': '"диск"'}
    for number, name in enumerate(stored_as):
        root.disk(f"sp-{number}").link(f"dev/storpool/{name}", f"../sp-{number}")
    database.query("CREATE RETENTION POLICY ever ON " + database.name
                   + " DURATION INF REPLICATION 1 DEFAULT")
    database.write(snapshots.agent.command("replay", *snapshots.take_two().paths).stdout)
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
