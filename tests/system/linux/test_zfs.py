"""zfsstat's pools and vdevs, from what a real zpool printed, and its hit rate on OpenZFS 2.2."""
import calendar
import re
import shutil
import time

import pytest

from harness import is_running, parse_points, wait_until
from harness.host_files import arcstats, dataset
from harness.zfs import RECORDINGS, Zpool

SCSI = "/dev/disk/by-id/wwn-0x5000000000000001-part1"
NVME = "/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_NVME0_1-part1"
SPARE = "/dev/disk/by-id/ata-QEMU_HARDDISK_SATA0-part1"
NO_ERRORS = {"read_errors": 0, "write_errors": 0, "checksum_errors": 0}


@pytest.fixture
def zpool(root, tmp_path):
    for device in ("sda", "sde", "nvme0n1", "dm-0", "dm-1", "dm-3"):
        root.disk(device)
    root.link(SCSI[1:], "../../sda1").link(NVME[1:], "../../nvme0n1p1")
    root.link(SPARE[1:], "../../sde1")
    for name, number in (("log", 0), ("cache", 1), ("special", 3)):
        root.link(f"dev/mapper/{name}", f"../dm-{number}")
    return Zpool(root, tmp_path / "zpool")


def configure(agent, zpool, settings="", endpoint=None):
    program = "" if "zpool =" in settings else f"zpool = {zpool.program}"
    agent.configure(f"[agent]\nroot = {zpool.root}\ncollectors = zfsstat\n"
                    f"[collector zfsstat]\ninterval = 200ms\n{program}\n{settings}\n"
                    + (f"[endpoint main]\nurl = {endpoint.write_url}" if endpoint else ""))
    return agent


def pools(points):
    return {point.tags["pool"]: point.fields for point in points
            if point.tags.keys() == {"hostname", "pool"}}


def vdevs(points):
    return {tuple(point.tags.get(tag) for tag in ("vdev", "class", "top_level", "device")):
            point.fields for point in points if "vdev" in point.tags}


def sample(agent, zpool, recording, *edits):
    """The points of the pool tank. Each edit is a pattern in its status, and a replacement."""
    zpool.pool("tank", recording)
    text = (RECORDINGS / f"{recording}.status").read_text()
    for pattern, replacement in edits:
        text, count = re.subn(pattern, replacement, text)
        assert count
    zpool.answer("tank", "status", text)
    result = configure(agent, zpool).command("sample", "zfsstat")
    assert result.stderr == ""
    return parse_points(result.stdout)


def test_every_field_after_a_scrub(agent, zpool):
    points = sample(agent, zpool, "2.1/repaired")
    ended = calendar.timegm((2027, 1, 2, 11, 36, 35))
    assert pools(points) == {"tank": {
        "state": 0, "unresponsive": 0, "total_bytes": 1124073472, "used_bytes": 25389056,
        "free_bytes": 1098684416, "used_percent": 2.259, "fragmentation_percent": 0, **NO_ERRORS,
        "data_errors": 0, "scan": 0, "scan_errors": 0, "scan_repaired_bytes": 20 * 2**20,
        "scrub_age": max(points[0].time // 10**9 - ended, 0)}}
    leaf = {"vdev_state": 0, **NO_ERRORS, "slow_ios": 0}
    assert vdevs(points) == {
        ("mirror-0", "data", None, None): {"vdev_state": 0, **NO_ERRORS},
        (SCSI, "data", "mirror-0", "sda"): leaf,
        (NVME, "data", "mirror-0", "nvme0n1"): {**leaf, "checksum_errors": 160},
        ("/dev/mapper/special", "special", None, "dm-3"): leaf,
        ("/dev/mapper/log", "log", None, "dm-0"): leaf,
        ("/dev/mapper/cache", "cache", None, "dm-1"): leaf,
        (SPARE, "spare", None, "sde"): {"vdev_state": 0, "in_use": 0}}


REMOVAL = "remove: Evacuation of mirror in progress since Sat Jan  2 11:00:00 2027\n" \
          "\t1M copied out of 9M at 1M/s, 11.11% done, 0h0m to go\nconfig:"


@pytest.mark.parametrize("recording, edits, expected", [
    ("2.1/healthy", [], {"scan": 0}),
    ("2.1/healthy", [("config:", REMOVAL)], {"scan": 0}),
    ("2.1/degraded", [("0.00%", "37.25%")], {"scan": 1, "scan_percent": 37.25}),
    ("2.3/degraded", [("0.00%", "100.61%")], {"scan": 1, "scan_percent": 100}),
    ("2.3/degraded", [("0.00%", "-nan%")], {"scan": 1}),
    ("2.3/degraded", [("scan: scrub", "scan: thorough scrub")], {"scan": 1, "scan_percent": 0}),
    ("2.1/paused", [], {"scan": 2, "scan_percent": 0}),
    ("2.3/resilvering", [], {"scan": 3, "scan_percent": 0}),
    ("2.3/rebuilding", [], {"scan": 3, "scan_percent": 0}),
    ("2.1/resilvered", [(r"resilvered \S+", "resilvered (mirror-0) 1.50T"), ("with 0", "with 7")],
     {"scan": 0, "scan_errors": 7, "scan_repaired_bytes": 1.5 * 2**40}),
    ("2.1/repaired", [("scan: .*", "scan: scrub canceled on Sat Jan  2 11:36:35 2027")],
     {"scan": 0}),
])
def test_scans(agent, zpool, recording, edits, expected):
    fields = pools(sample(agent, zpool, recording, *edits))["tank"]
    assert {name: value for name, value in fields.items() if name[:2] == "sc"} == expected


def test_an_old_scrub_with_errors_and_counts_that_overflow_their_columns(agent, zpool):
    points = sample(agent, zpool, "2.1/repaired",
                    ("20M in .*", "0B in 2 days 03:00:06 with 4 errors on "
                                  "Sun Sep  9 01:46:40 2001"),
                    ("No known data errors", "12 data errors, use '-v' for a list"),
                    ("ONLINE       0     0   160     0",
                     "FAULTED  1234567    89 10000000     3  too many errors"))
    fields = pools(points)["tank"]
    assert (fields["scrub_age"], fields["scan_errors"], fields["scan_repaired_bytes"],
            fields["data_errors"]) == (points[0].time // 10**9 - 10**9, 4, 0, 12)
    assert vdevs(points)[NVME, "data", "mirror-0", "nvme0n1"] == {
        "vdev_state": 2, "read_errors": 1234567, "write_errors": 89, "checksum_errors": 10**7,
        "slow_ios": 3}


def test_a_spare_stands_in_and_a_lost_drives_path_is_not_trusted(agent, zpool):
    found = vdevs(sample(agent, zpool, "2.1/resilvered"))
    assert found["spare-0", "data", "mirror-0", None]["vdev_state"] == 1
    assert found[SCSI, "data", "mirror-0", None]["vdev_state"] == 5
    assert found[SPARE, "data", "mirror-0", "sde"]["vdev_state"] == 0
    assert found[SPARE, "spare", None, "sde"] == {"vdev_state": 0, "in_use": 1}


def test_names_with_spaces_and_a_vdev_that_was_missing_at_import(agent, zpool):
    zpool.pool("pool 2", "2.3/missing")
    found = vdevs(configure(agent, zpool).points("sample", "zfsstat"))
    assert {key[0]: fields["vdev_state"] for key, fields in found.items()} == {
        "raidz1-0": 1, "/run/my files/1": 0, "/run/my files/2": 4, "/run/my files/3": 0}


@pytest.mark.parametrize("path, device", [
    ("/dev/sda", "sda"), ("/dev/sda9", "sda"), ("/dev/nvme0n1p2", "nvme0n1"), ("/dev/bay1", "sda"),
    ("/dev/sdz1", None), ("/dev/shm/sda", None), ("/srv/sda", None), ("/dev/loop", None)])
def test_the_device_of_a_path(agent, zpool, root, path, device):
    root.link("dev/bay1", SCSI).link("dev/loop", "loop")
    found = vdevs(sample(agent, zpool, "2.1/healthy", (SCSI, path.ljust(len(SCSI)))))
    assert (path, "data", "mirror-0", device) in found


def test_a_snapshot_keeps_what_zpool_printed(agent, zpool, tmp_path):
    live = sample(agent, zpool, "2.1/resilvered")
    for number in (1, 2):
        zpool.root.clock(number)
        agent.command("snapshot", tmp_path / f"snapshot{number}")
    shutil.rmtree(zpool.directory)
    replayed = agent.points("replay", tmp_path / "snapshot1", tmp_path / "snapshot2")
    replayed = [point for point in replayed if point.measurement == "zfsstat"]
    assert (pools(replayed), vdevs(replayed)) == (pools(live), vdevs(live))


@pytest.mark.parametrize("lack", ["device", "program", "wish"])
def test_without_access_to_zpool_it_is_silent(agent, zpool, root, lack):
    zpool.pool("tank", "2.1/healthy")
    if lack == "device":
        (root.path / "dev/zfs").unlink()
    configure(agent, zpool, {"device": "", "program": "zpool = zpool", "wish": "zpool ="}[lack])
    result = agent.command("sample", "zfsstat", env={"PATH": str(root)})
    assert (pools(parse_points(result.stdout)), result.stderr) == ({"tank": {"state": 0}}, "")


def test_zpool_gets_no_variable_that_would_change_its_output(agent, zpool):
    zpool.pool("tank", "2.1/healthy")
    zpool.first("tank", "status", 'test "$TZ$LC_ALL$ZPOOL_VDEV_NAME_GUID" = UTC0 || exit 1')
    assert vdevs(configure(agent, zpool).points(
        "sample", "zfsstat", env={"TZ": "JST-9", "LC_ALL": "C", "ZPOOL_VDEV_NAME_GUID": "1"}))


@pytest.mark.parametrize("question, commands, cause, kept", [
    ("status", "echo 'cannot open' >&2; exit 1", "status 1: cannot open", "total_bytes"),
    ("status", "echo usage; exit", "no table of vdevs", "total_bytes"),
    ("status", "head -c 300 bad.status; exit", "this row is not understood", "total_bytes"),
    ("status", "exec yes", "printing more than 4MiB", "total_bytes"),
    ("list", "echo 1.05G 24.2M 1.02G 0%; exit", "not understood: 1.05G", "scan"),
])
def test_a_bad_answer_costs_only_its_own_fields(agent, zpool, question, commands, cause, kept):
    zpool.pool("tank", "2.1/healthy")
    zpool.pool("bad", "2.1/healthy")
    zpool.first("bad", question, commands)
    result = configure(agent, zpool).command("sample", "zfsstat")
    found = pools(parse_points(result.stdout))
    assert re.search(f"bad: zpool {question}: .*{cause}", result.stderr)
    assert {"total_bytes", "scan"} & set(found["bad"]) == {kept}
    assert {"total_bytes", "scan"} < set(found["tank"])


def test_a_pool_that_is_exported_meanwhile_is_no_error(agent, zpool, root):
    zpool.pool("tank", "2.1/healthy")
    zpool.first("tank", "status", f"rm -r {root}/proc/spl/kstat/zfs/tank; exit 1")
    assert configure(agent, zpool).command("sample", "zfsstat").stderr == ""


def latest(endpoint, pool, field):
    return pools(parse_points(endpoint.lines)).get(pool, {}).get(field)


def test_a_zpool_that_hangs_is_not_run_again_and_costs_only_its_pool(agent, zpool, root, endpoint):
    zpool.pool("tank", "2.1/healthy")
    zpool.pool("sick", "2.1/healthy", state="DEGRADED")
    dataset(root, "sick/a", 1)
    zpool.first("sick", "status", "while [ ! -e go ]; do sleep 0.1; done")
    configure(agent, zpool, endpoint=endpoint).start()
    wait_until(lambda: latest(endpoint, "sick", "unresponsive") == 1)
    assert len(zpool.runs("sick", "status")) == 1 and len(zpool.runs("tank", "status")) > 5
    assert "sick: zpool status: it has not answered" in agent.command("status", status=None).stdout
    points = parse_points(endpoint.lines)
    assert {point.tags["pool"] for point in points if "vdev" in point.tags} == {"tank"}
    assert sum(point.tags.get("dataset") == "sick/a" for point in points) > 5
    assert latest(endpoint, "sick", "state") == 1
    (zpool.directory / "go").touch()
    wait_until(lambda: latest(endpoint, "sick", "scan") == 0)
    agent.wait_for_log("zpool: recovered")


def test_a_zpool_is_killed_at_its_timeout_and_at_a_stop(agent, zpool, endpoint):
    zpool.pool("sick", "2.1/healthy")
    zpool.first("sick", "status", "exec sleep 600")
    configure(agent, zpool, "timeout = 500ms", endpoint).start()
    wait_until(lambda: len(zpool.runs("sick", "status")) >= 3)
    assert not any(map(is_running, zpool.runs("sick", "status")[:-1]))
    wait_until(lambda: latest(endpoint, "sick", "unresponsive") == 1)
    agent.stop()
    wait_until(lambda: not any(map(is_running, zpool.runs("sick", "status"))))


def test_an_answer_that_takes_longer_than_the_interval_is_still_written(agent, zpool, endpoint):
    zpool.pool("tank", "2.1/healthy")
    zpool.first("tank", "status", "sleep 0.5")
    configure(agent, zpool, endpoint=endpoint).start()
    wait_until(lambda: vdevs(parse_points(endpoint.lines)))
    assert "zpool" not in agent.log and "duplicate" not in "".join(endpoint.lines)


def txgs(root, pool, *groups):
    """Each transaction group is its state, the seconds since its birth, and those it was open."""
    now = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    root.write(f"proc/spl/kstat/zfs/{pool}/txgs", "".join([
        "txg birth state ndirty nread nwritten reads writes otime qtime wtime stime\n",
        *(f"{txg} {now - age * 10**9} {state} 0 0 0 0 0 {otime * 10**9} 0 0 0\n"
          for txg, (state, age, otime) in enumerate(groups))]))


@pytest.mark.parametrize("state, groups, unresponsive, asked", [
    ("ONLINE", [("C", 45, 5), ("S", 40, 5), ("W", 35, 5), ("O", 30, 0)], 1, set()),
    ("SUSPENDED", [("S", 40, 5), ("O", 35, 0)], 1, {"status"}),
    ("OFFLINE", [], None, set()),
    ("ONLINE", [("C", 45, 5), ("O", 40, 0)], 0, {"status", "list"}),
    ("ONLINE", [("S", 45, 44), ("O", 1, 0)], 0, {"status", "list"}),
    ("ONLINE", [("S", 45, 5), ("C", 40, 5), ("O", 35, 0)], 0, {"status", "list"}),
])
def test_a_pool_that_would_hold_zpool_is_not_asked(agent, zpool, root, state, groups, unresponsive,
                                                   asked):
    zpool.pool("tank", "2.1/healthy", state)
    txgs(root, "tank", *groups)
    points = configure(agent, zpool).points("sample", "zfsstat")
    assert pools(points)["tank"].get("unresponsive") == unresponsive
    assert {question for question in ("status", "list") if zpool.runs("tank", question)} == asked


def test_a_pool_with_a_spare_in_use_is_not_asked_beside_a_hung_one(agent, zpool, root, endpoint):
    zpool.pool("spared", "2.1/resilvered")
    zpool.pool("sick", "2.1/healthy")
    configure(agent, zpool, endpoint=endpoint).start()
    wait_until(lambda: latest(endpoint, "spared", "scan") == 0)
    txgs(root, "sick", ("S", 40, 5))
    wait_until(lambda: "spared: its vdevs are left out" in str(agent.status()))
    before = zpool.runs("spared", "status"), len(zpool.runs("spared", "list"))
    wait_until(lambda: len(zpool.runs("spared", "list")) > before[1] + 2)
    assert zpool.runs("spared", "status") == before[0]


def test_lookups_that_wait_for_a_read_are_not_hits(root, snapshots):
    for step in (0, 1):
        arcstats(root, hits=600 * step, iohits=300 * step, misses=100 * step)
        snapshots.take(step)
    fields = snapshots.points("zfsstat")[-1].fields
    assert (fields["arc_hit_percent"], fields["arc_iohits"]) == (60, 300)
