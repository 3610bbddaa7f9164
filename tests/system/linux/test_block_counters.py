"""diskiostat and iostat on synthetic kernel files, through `replay`. The StorPool files here follow
its public documents, and none was captured from a real node."""
import pytest
from harness import wait_until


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
        "queue_depth": 1.25, "utilization": 25, "in_flight": 2, "discards": 0, "discard_bytes": 0,
        "flushes": 0}
    assert {type(value) for value in point.fields.values()} == {float}


def test_only_whole_drives_are_reported_idle_ones_too(root, snapshots):
    root.disk("sda").disk("sda1", whole=False).disk("cciss/c0d0").disk("loop0").disk("zram0")
    drives = snapshots.take_two().by("diskiostat", "device")
    assert set(drives) == {"sda", "cciss/c0d0"}
    assert list(drives["sda"].values()) == [0] * 15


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


def test_an_idle_row_that_only_grows_at_its_end_has_changed(root, snapshots):
    for second, flush_ms in enumerate([1, 1, 1, 10]):
        root.disk("sda", flush_ms=flush_ms).disk("sdb", reads=second)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "reads") == [
        (second, *point) for second in (1, 2, 3) for point in [("sda", 0), ("sdb", 1)]]


def test_the_first_volume_of_its_kind_is_found_while_running(agent, root, endpoint):
    root.disk("rbd0").disk("dm-0").link("dev/mapper/lv", "../dm-0")
    agent.configure(f"[agent]\nroot = {root}\ncollectors = iostat\n[collector iostat]\n"
                    f"interval = 50ms\n[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()
    wait_until(lambda: endpoint.points("iostat"))
    root.link("dev/rbd/pool/image", "../../rbd0")
    wait_until(lambda: {"lv", "pool/image"} == {
        point.tags["volume"] for point in endpoint.points("iostat")})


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


def test_discards_and_flushes(root, snapshots):
    root.disk("sda")
    snapshots.take(0)
    root.disk("sda", discards=400, discard_sectors=3200, discard_ms=420, flushes=6, busy_ms=420)
    snapshots.take(2)
    fields = snapshots.by("diskiostat", "device")["sda"]
    assert {name: value for name, value in fields.items() if value} == {
        "discards": 200, "discard_bytes": 819200, "flushes": 3, "utilization": 21}


def test_older_kernels_have_no_discards_or_flushes(root, snapshots):
    root.disk("old", columns=14).disk("newer", columns=18).disk("newest", columns=20)
    drives = snapshots.take_two().by("diskiostat", "device")
    assert {name: sorted({"discards", "flushes"} & set(fields)) for name, fields in drives.items()
            } == {"old": [], "newer": ["discards"], "newest": ["discards", "flushes"]}


def test_a_hung_request_is_in_flight_although_no_counter_moves(root, snapshots):
    root.disk("sda", in_flight=1).disk("sp-0", in_flight=2).link("dev/storpool/vm", "../sp-0")
    assert snapshots.take_two().series("diskiostat", "device", "in_flight") == [(10, "sda", 1)]
    assert snapshots.series("iostat", "volume", "in_flight") == [(10, "vm", 2)]


def test_only_stacked_devices_get_the_tag(root, snapshots):
    stacked = ["md0", "md127", "md_home", "dm-3", "drbd1000", "bcache0"]
    for name in [*stacked, "sda", "nvme0n1", "mmcblk0"]:
        root.disk(name)
    assert {point.tags["device"]: point.tags["stacked"]
            for point in snapshots.take_two().points("diskiostat")
            if "stacked" in point.tags} == dict.fromkeys(stacked, "true")


@pytest.mark.parametrize("counts_on_namespace", [False, True], ids=["6.1", "6.12"])
def test_nvme_multipath_is_one_drive(root, snapshots, counts_on_namespace):
    for second in (0, 1):
        def work(share, **more):
            return {name: share * second * count for name, count in
                    dict(writes=100, write_sectors=800, write_ms=50, busy_ms=40, **more).items()}
        root.disk("nvme2c2n1", **work(3, write_merges=1, flushes=2))
        # The namespace counts its paths' flushes as reads.
        root.disk("nvme2n1", **work(4 * counts_on_namespace, reads=2, read_ms=9))
        root.disk("nvme2c3n1", **work(1, write_merges=1, flushes=2))
        root.disk("nvme2n11").disk("nvme2c2n11", reads=7 * second)
        snapshots.take(second)
    drives = snapshots.by("diskiostat", "device")
    assert {name: {field: value for field, value in fields.items() if value}
            for name, fields in drives.items()} == {
        "nvme2n1": {"writes": 400, "write_bytes": 1638400, "w_wait": 0.5, "wait": 0.5,
                    "write_merges": 4, "flushes": 8, "utilization": 16},
        "nvme2n11": {"reads": 7}}


def test_nvme_paths_come_and_go(root, snapshots):
    root.disk("nvme0n1").disk("nvme0c0n1", reads=9000).disk("nvme0c1n1", reads=500)
    snapshots.take(0)
    root.remove_disk("nvme0c0n1").disk("nvme0c1n1", reads=510)
    snapshots.take(1)
    root.disk("nvme0c2n1", reads=3).disk("nvme0c1n1", reads=530)
    snapshots.take(2)
    root.disk("nvme0c2n1", reads=33, in_flight=1)
    snapshots.take(3)
    assert snapshots.series("diskiostat", "device", "reads") == [
        (1, "nvme0n1", 10), (2, "nvme0n1", 20), (3, "nvme0n1", 30)]
    assert snapshots.by("diskiostat", "device")["nvme0n1"]["in_flight"] == 1


def test_any_name_that_the_kernel_can_print_is_read(root, snapshots):
    names = ["sda", "md_my array", "md_disk 1", "md_1 2 3", "null b", "etherd/e1.0", "md_диск",
             "md_a:b=c,d", "md_[*]", "9p"]
    for second in (0, 1):
        for name in names:
            root.disk(name, reads=5 * second)
        snapshots.take(second)
    assert snapshots.series("diskiostat", "device", "reads") == [(1, name, 5) for name in names]


@pytest.mark.parametrize("kept", [5, 20, 37])
def test_a_truncated_row_costs_only_its_device(agent, root, snapshots, kept):
    root.disk("sda").disk("sdb", weighted_ms=12345)
    snapshots.take(0)
    first, second = (root.path / "proc/diskstats").read_text().splitlines(keepends=True)
    root.write("proc/diskstats", first + second[:kept])
    snapshots.take(1)
    assert set(snapshots.by("diskiostat", "device")) == {"sda"}
    assert "diskstats has rows that are truncated" in agent.command(
        "replay", *snapshots.paths).stderr
