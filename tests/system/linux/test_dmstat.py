"""dmstat on snapshots. The first lines of each kind were captured from Linux 6.1."""
import pytest

POOL = "thin-pool 1 {} - {} discard_passdown error_if_no_space {} 256 "


@pytest.fixture
def replay(agent, root, snapshots):
    def run(**statuses):
        agent.configure("[agent]\ncollectors = dmstat")
        root.write("dmsetup.status", "".join(f"{name}: 0 32768 {status}\n"
                                             for name, status in statuses.items()))
        snapshots.take(0)
        return snapshots.points("dmstat")
    return run


@pytest.mark.parametrize("status, fields", [
    (POOL.format("112/1024 64/256", "rw", "-"),
     {"data_percent": 25, "metadata_percent": 10.938, "failed": 0}),
    (POOL.format("114/1024 256/256", "out_of_data_space", "-"),
     {"data_percent": 100, "metadata_percent": 11.133, "failed": 1}),
    (POOL.format("1024/1024 64/256", "ro", "needs_check"),
     {"data_percent": 25, "metadata_percent": 100, "failed": 1}),
    ("thin-pool Fail", {"failed": 1}),
    ("multipath 2 0 0 0 1 1 A 0 2 2 8:32 A 0 0 1 8:48 A 0 0 1 ", {"paths": 2, "paths_up": 2}),
    ("multipath 2 0 0 0 1 1 A 0 2 2 8:32 A 0 0 1 8:48 F 1 0 1 ", {"paths": 2, "paths_up": 1}),
    ("multipath 2 0 0 0 2 1 A 0 1 0 8:32 A 0 E 0 2 0 8:48 F 1 8:64 A 0 ",
     {"paths": 3, "paths_up": 2}),
    ("multipath 2 1 0 0 0 0 ", {"paths": 0, "paths_up": 0}),
    ("raid raid5_ls 3 ADa 512/2048 recover 7 0 -",
     {"disks": 3, "degraded": 2, "sync_percent": 25, "mismatches": 7}),
], ids=["pool", "full", "read-only", "failed", "paths", "failed path", "groups", "no path", "raid"])
def test_fields_of_each_target(replay, status, fields):
    [point] = replay(volume=status, linear="linear ", thin="thin 8192 8191")
    assert (point.tags["volume"], point.tags["target"]) == ("volume", status.split()[0])
    assert point.fields == {**fields, "unresponsive": 0}


@pytest.mark.parametrize("status, degraded", [
    ("raid raid1 2 Aa 1024/2097152 recover 0 0 -", 1),
    ("raid raid1 2 Aa 1024/2097152 frozen 0 0 -", 1),
    ("raid raid1 2 aa 1024/2097152 recover 0 0 -", 1),
    ("raid raid1 2 aa 1024/2097152 resync 0 0 -", 0),
    ("raid raid1 2 aD 1024/2097152 resync 0 0 -", 1),
    ("raid raid1 2 -A 2097152/2097152 idle 0 0 -", 1),
    ("raid raid1 2 AA 1024/2097152 check 0 0 -", 0),
    ("mirror 2 253:1 253:2 512/1024 1 AA 1 core", 0),
    *((f"mirror 2 253:1 253:2 1023/1024 1 A{error} 3 disk 253:0 A", 1) for error in "DFSRU"),
])
def test_a_member_that_holds_no_whole_copy_is_degraded(replay, status, degraded):
    [point] = replay(volume=status)
    assert (point.fields["disks"], point.fields["degraded"]) == (2, degraded)


def test_an_unknown_status_costs_only_its_own_device(agent, snapshots, replay):
    points = replay(cut="multipath 2 0 0 0 1 1 A 0 2 2 8:32 A 0 0 1", odd="thin-pool 1 2 3",
                    good="thin-pool Fail")
    assert [point.tags["volume"] for point in points] == ["good"]
    [note] = agent.command("replay", *snapshots.paths).stderr.splitlines()
    assert "cut has a status that is truncated" in note


def test_it_is_silent_without_device_mapper(agent, root):
    agent.configure(f"[agent]\nroot = {root}")
    result = agent.command("sample", "dmstat")
    assert (result.stdout, result.stderr) == ("", "")


def test_a_control_device_that_does_not_work_is_an_error_but_not_for_a_snapshot(agent, root,
                                                                                tmp_path):
    agent.configure(f"[agent]\nroot = {root.write('dev/mapper/control', '')}")
    assert "cannot list the device-mapper" in agent.command("sample", "dmstat", status=1).stderr
    agent.command("snapshot", tmp_path / "snapshot")
