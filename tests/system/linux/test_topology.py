"""topology on synthetic kernel files, laid out as Linux 6.1 has them."""
import shutil

import pytest

from harness import parse_points, wait_until


def stack(root, name, *lower, volume=None):
    root.disk(name)
    for device in lower:
        (root.path / f"sys/block/{name}/slaves/{device.replace('/', '!')}").mkdir(parents=True)
    if volume:
        root.link(f"dev/mapper/{volume}", f"../{name}")


def mount(root, *mounts):
    """Each is (mount point, device number, type, source, the kernel's name or None)."""
    root.write("proc/self/mountinfo", "".join(
        f"{20 + i} 1 {number} / {path} rw - {kind} {source} rw\n"
        for i, (path, number, kind, source, _) in enumerate(mounts)))
    for _, number, _, _, name in mounts:
        if name:
            root.write(f"sys/dev/block/{number}/uevent", f"MAJOR=8\nDEVNAME={name}\n")


def edges_of(points):
    assert all(point.fields == {"value": 1} for point in points)
    return sorted(f"{point.tags['upper']} > {point.tags['lower']}" for point in points)


@pytest.fixture
def edges(agent, root, tmp_path):
    """edges() gives them as text, and checks that a snapshot gives the same."""
    def sample():
        agent.command("snapshot", tmp_path / "snapshot")
        live = edges_of(agent.points("sample"))
        assert edges_of(agent.points("replay", tmp_path / "snapshot")) == live
        return live
    agent.configure(f"[agent]\nroot = {root}\ncollectors = topology")
    for name in ("sda", "sdb", "sdc", "nvme0n1", "cciss/c0d0"):
        root.disk(name)
    return sample


def test_a_stack_from_mounts_down_to_drives(root, edges):
    stack(root, "md0", "sda1", "nvme0n1p1", "cciss/c0d0p2")
    stack(root, "dm-0", "md0", volume="vg-data")
    stack(root, "dm-1", "sdb", "sdc", volume="mpatha")
    stack(root, "dm-2", "dm-1")
    mount(root, ("/srv/my\\040data", "253:0", "ext4", "/dev/mapper/vg-data", "dm-0"),
          ("/srv/bound/again/here", "253:0", "ext4", "/dev/mapper/vg-data", "dm-0"),
          ("/boot", "8:2", "xfs", "/dev/root", "sda2"), ("/tmp", "0:30", "tmpfs", "sdb", None),
          ("/var/lib/kubelet/pods/x", "8:32", "xfs", "/dev/sdc", "sdc"),
          ("/pulled", "8:99", "xfs", "/dev/sdb", None))
    assert edges() == [
        "/boot > sda2", "/srv/my data > vg-data", "cciss/c0d0p2 > cciss/c0d0", "dm-2 > mpatha",
        "md0 > cciss/c0d0p2", "md0 > nvme0n1p1", "md0 > sda1", "mpatha > sdb", "mpatha > sdc",
        "nvme0n1p1 > nvme0n1", "sda1 > sda", "sda2 > sda", "vg-data > md0"]


def test_a_volume_that_is_named_like_a_device_keeps_the_kernels_name(root, edges):
    stack(root, "dm-0", "sda2", volume="sda2")
    stack(root, "dm-1", "sdb", volume="sdb")
    assert edges() == ["dm-0 > sda2", "dm-1 > sdb", "sda2 > sda"]


def test_osds_btrfs_zfs_and_network_volumes(root, edges):
    stack(root, "dm-0", "sda", volume="ceph-block")
    root.link("dev/ceph/block", "../dm-0").disk("zd0").link("dev/zvol/tank/vm1", "../../zd0")
    root.link("var/lib/ceph/osd/ceph-3/block", "/dev/ceph/block")
    root.link("var/lib/ceph/osd/ceph-3/block.db", "/dev/nvme0n1p4")
    root.link("var/lib/ceph/osd/ceph-4/block", "/dev/gone/block")
    root.disk("rbd0").link("dev/rbd/pool/image", "../../rbd0")
    for member in ("sdb", "sdc1"):
        (root.path / "sys/fs/btrfs/uuid/devices" / member).mkdir(parents=True)
    mount(root, ("/b", "0:40", "btrfs", "/dev/sdc1", None), ("/z", "0:41", "zfs", "tank/a", None),
          ("/r", "252:0", "xfs", "/dev/rbd0", "rbd0"))
    assert edges() == [
        "/b > sdb", "/b > sdc1", "/r > pool/image", "/z > zpool:tank", "ceph-block > sda",
        "nvme0n1p4 > nvme0n1", "osd.3 > ceph-block", "osd.3 > nvme0n1p4", "sdc1 > sdc",
        "tank/vm1 > zpool:tank"]


def test_file_systems_on_several_devices(root, edges):
    stack(root, "dm-0", "sdc", volume="log,1")
    root.link("dev/disk/by-path/pci-0000:00:17.0-ata-2", "../../sdb")
    root.write("sys/dev/block/8:1/uevent", "DEVNAME=sda1\n").write(
        "proc/self/mountinfo",
        "20 1 8:1 / /x rw - xfs /dev/sda1 rw,logdev=/dev/mapper/log\\0541,rtdev=/dev/nvme0n1\n"
        "21 1 8:2 / /b rw - bcachefs /dev/sda2:/dev/disk/by-path/pci-0000:00:17.0-ata-2 rw\n")
    assert edges() == ["/b > sda2", "/b > sdb", "/x > log,1", "/x > nvme0n1", "/x > sda1",
                       "log,1 > sdc", "sda1 > sda", "sda2 > sda"]


def test_a_loop_device_lies_on_the_mount_that_holds_its_file(root, edges):
    for number, file in enumerate(("/srv/bound/a b.img (deleted)", "/srv2/image", "/dev/sdc",
                                   "/srv/unused")):
        root.disk(f"loop{number}").write(f"sys/block/loop{number}/dev", f"7:{number}\n")
        root.write(f"sys/block/loop{number}/loop/backing_file", f"{file}\n")
    stack(root, "md0", "loop2")
    mount(root, ("/", "8:0", "ext4", "/dev/sda", "sda"), ("/srv", "8:16", "xfs", "/dev/sdb", "sdb"),
          ("/dev", "0:5", "devtmpfs", "udev", None), ("/srv/bound", "8:16", "xfs", "b", "sdb"),
          ("/a", "259:9", "ext4", "/dev/loop0p1", "loop0p1"),
          ("/srv2", "7:1", "ext4", "/dev/loop1", "loop1"))
    assert edges() == ["/ > sda", "/a > loop0p1", "/srv > sdb", "/srv2 > loop1", "loop0 > /srv",
                       "loop0p1 > loop0", "loop1 > /", "loop2 > sdc", "md0 > loop2"]


def test_a_change_writes_all_edges_without_waiting_for_the_interval(agent, root, edges):
    def newest():
        points = parse_points(agent.command("history", "--lines", "topology", status=None).stdout)
        return edges_of([each for each in points if each.time == max(p.time for p in points)])

    stack(root, "md0", "sda", "sdb", "sdc")
    agent.configure(f"[agent]\nroot = {root}\ncollectors = topology\n"
                    "[collector topology]\ninterval = 1d")
    agent.start()
    wait_until(lambda: len(newest()) == 3, "the first edges")
    shutil.rmtree(root.path / "sys/block/md0/slaves/sdb")
    wait_until(lambda: newest() == ["md0 > sda", "md0 > sdc"], "the change")
