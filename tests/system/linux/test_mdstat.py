"""mdstat on snapshots. The RAID 1 states were captured from Linux 6.1; the other arrays are
synthetic, and follow the kernel's md_seq_show."""
import pytest

HEADING = "Personalities : [raid1] [raid6] [raid5] [raid4] \n"
LAST_LINE = "unused devices: <none>\n"
BITMAP = "      bitmap: 1/1 pages [4KB], 65536KB chunk\n"
IDLE = {"active": 1, "disks": 2, "degraded": 0, "failed": 0, "spares": 0, "syncing": 0,
        "sync_action": 0}


def mirror(members="sdb[1] sda[0]", counts="[2/2] [UU]", progress=""):
    return (f"md0 : active raid1 {members}\n      65536 blocks super 1.2 {counts}\n"
            f"{progress and f'      {progress}{chr(10)}'}{BITMAP}\n")


def replay(root, snapshots, *arrays):
    root.write("proc/mdstat", HEADING + "".join(arrays) + LAST_LINE)
    snapshots.take(0)
    return snapshots.points("mdstat")


@pytest.mark.parametrize("array, changes", [
    (mirror(), {}),
    (mirror("sdb[1](F) sda[0]", "[2/1] [U_]"), {"degraded": 1, "failed": 1}),
    (mirror("sdc[2](S) sdb[1](W) sda[0]"), {"spares": 1}),
    (mirror("sdb[2] sda[0]", "[2/1] [U_]", "[>....................]  recovery =  4.6% "
            "(3328/65536) finish=0.6min speed=1664K/sec"),
     {"degraded": 1, "syncing": 1, "sync_action": 2, "sync_percent": 4.6, "sync_speed": 1703936}),
    (mirror(progress="[=>...................]  resync =  6.2% (4224/65536) finish=0.4min "
            "speed=2112K/sec"),
     {"syncing": 1, "sync_action": 1, "sync_percent": 6.2, "sync_speed": 2162688}),
    (mirror(progress="[====================>]  check =100.0% (65536/65536) finish=0.0min "
            "speed=1K/sec"),
     {"syncing": 1, "sync_action": 3, "sync_percent": 100, "sync_speed": 1024}),
    (mirror(progress="\tresync=DELAYED"), {"syncing": 1, "sync_action": 1}),
    (mirror(progress="\tresync=PENDING").replace("active", "active (auto-read-only)"),
     {"syncing": 1, "sync_action": 1}),
], ids=["clean", "degraded", "spare", "rebuilding", "resyncing", "checking", "delayed", "pending"])
def test_states_of_a_mirror(root, snapshots, array, changes):
    root.write("sys/block/md0/md/mismatch_cnt", "128\n")
    [point] = replay(root, snapshots, array)
    assert (point.tags["device"], point.tags["level"]) == ("md0", "raid1")
    assert point.fields == {**IDLE, "mismatches": 128, **changes}


@pytest.mark.parametrize("progress, in_sysfs, action", [
    ("resync=DELAYED", "check", 3), ("resync=DELAYED", "recover", 2),
    ("resync=DELAYED", "reshape", 4), ("resync=DELAYED", "repair", 1),
    ("resync=DELAYED", "frozen", 1), ("resync=PENDING", "idle", 1), ("resync=REMOTE", "idle", 1),
    ("recover=REMOTE", "idle", 2), ("reshape=REMOTE", "idle", 4)])
def test_an_action_that_waits_or_runs_elsewhere(root, snapshots, progress, in_sysfs, action):
    root.write("sys/block/md0/md/sync_action", f"{in_sysfs}\n")
    [point] = replay(root, snapshots, mirror(progress=f"\t{progress}"))
    assert point.fields == {**IDLE, "syncing": 1, "sync_action": action}


def test_other_kinds_of_array(root, snapshots):
    root.write("sys/block/md3/md/array_state", "broken\n")
    points = replay(
        root, snapshots,
        "md_big one : active raid6 sda1[0] sdb1[1] sdc1[2]\n"
        "      99 blocks super 1.2 level 6, 512k chunk, algorithm 2 [5/3] [UUU__]\n      \n",
        "md2 : active raid0 sde[1] sdd[0]\n      99 blocks super 1.2 512k chunks\n      \n",
        "md3 : active raid0 sdg[1] sdf[0]\n      99 blocks super 1.2 512k chunks\n      \n",
        "md4 : inactive sdh[0](S)\n      99 blocks super 1.2\n       \n",
        "md126 : active raid1 sdi[1] sdj[0]\n      9 blocks super external:/md127/0 [2/2] [UU]\n\n",
        "md127 : inactive sdi[1](S) sdj[0](S)\n      9 blocks super external:imsm\n       \n")
    assert {p.tags["device"]: (p.tags.get("level"), p.fields["active"], p.fields.get("disks"),
                               p.fields.get("degraded")) for p in points} == {
        "md_big one": ("raid6", 1, 5, 2), "md2": ("raid0", 1, 2, 0), "md3": ("raid0", 0, 2, 1),
        "md4": (None, 0, None, None), "md126": ("raid1", 1, 2, 0)}


def test_it_is_silent_without_md_and_notices_the_first_array(agent, root, snapshots):
    snapshots.take(0)
    root.write("proc/mdstat", HEADING + LAST_LINE)
    snapshots.take(10)
    root.write("proc/mdstat", HEADING + mirror() + LAST_LINE)
    snapshots.take(20)
    assert snapshots.series("mdstat", "device", "disks") == [(20, "md0", 2)]
    assert agent.command("replay", *snapshots.paths).stderr == ""


def test_a_truncated_file_gives_no_wrong_value(agent, root, snapshots):
    cut = mirror(counts="[2/1] [U_]").replace("md0", "md1").partition("bitmap")[0]
    root.write("proc/mdstat", HEADING + mirror() + cut)
    snapshots.take(0)
    arrays = snapshots.by("mdstat", "device")
    assert arrays["md0"] == IDLE
    assert arrays["md1"]["degraded"] == 1 and "syncing" not in arrays["md1"]
    [note] = agent.command("replay", *snapshots.paths).stderr.splitlines()
    assert "mdstat is truncated" in note
