"""fsstat on synthetic mount tables, and on real mounts in a mount namespace of the test's own."""
import errno
import os
import shlex
import subprocess
import textwrap

import pytest

from harness import BINARY, children_of, is_running, parse_points, wait_until
from harness.host_files import block_device, mountinfo, statfs_list
from harness.processes import environment
from harness.roots import BOOT_TIME

SIZES = (1000, 400, 200, 64, 48)


def replay(root, snapshots, *mounts, sizes=None):
    """{mount point: fields}"""
    root.write("proc/self/mountinfo", mountinfo(*mounts))
    root.write("statfs.list",
               statfs_list({**{mount["number"]: SIZES for mount in mounts}, **(sizes or {})}))
    snapshots.take(len(snapshots.paths))
    points = [p for p in snapshots.agent.points("replay", snapshots.paths[-1])
              if p.measurement == "fsstat"]
    assert len({point.tags["mountpoint"] for point in points}) == len(points)
    return {point.tags["mountpoint"]: point.fields for point in points}


def test_every_field(root, snapshots):
    block_device(root, "sda1", "8:1")
    root.write("sys/fs/ext4/sda1/errors_count", "3\n")
    replay(root, snapshots, dict(number="8:1", mountpoint="/", source="/dev/root"))
    [point] = snapshots.points("fsstat")
    assert (point.tags["device"], point.tags["fstype"]) == ("/dev/root", "ext4")
    assert point.fields == {
        "total_bytes": 4096000, "used_bytes": 2457600, "available_bytes": 819200,
        "used_percent": 75, "inodes_total": 64, "inodes_used": 16, "read_only": 0, "errors": 3,
        "unresponsive": 0}


def test_negative_numbers_are_a_full_file_system_and_no_inodes(root, snapshots):
    fields = replay(root, snapshots, dict(number="8:1", mountpoint="/"),
                    sizes={"8:1": (100, 2, 2**64 - 6, 2**64 - 1, 2**64 - 1)})["/"]
    assert (fields["used_percent"], fields["available_bytes"]) == (100, 0)
    assert "inodes_used" not in fields


def test_btrfs_has_no_inodes_and_sums_its_devices_errors(root, snapshots):
    root.link("dev/mapper/vg-b", "../dm-1")
    for uuid, device, counts in [("aaaa", "sdz", [90]), ("bbbb", "dm-1", [2, 5])]:
        root.write(f"sys/fs/btrfs/{uuid}/devices/{device}/dev", "8:0\n")
        for number, count in enumerate(counts, 1):
            root.write(f"sys/fs/btrfs/{uuid}/devinfo/{number}/error_stats",
                       f"write_errs 1\nread_errs 0\nflush_errs 0\ncorruption_errs {count}\n"
                       "generation_errs 0\n")
    fields = replay(root, snapshots,
                    dict(number="0:40", mountpoint="/b", type="btrfs", source="/dev/mapper/vg-b"),
                    sizes={"0:40": (1000, 400, 200, 0, 0)})["/b"]
    assert fields["errors"] == 9
    assert not {"inodes_total", "inodes_used"} & set(fields)


def test_read_only_is_the_file_systems_and_not_the_sandboxs(root, snapshots):
    found = replay(
        root, snapshots,
        dict(number="8:1", mountpoint="/sandboxed", flags="ro", options="rw,errors=remount-ro"),
        dict(number="8:2", mountpoint="/failed", options="ro,errors=remount-ro"),
        dict(number="8:3", mountpoint="/failed-6.15", options="rw,emergency_ro"))
    assert {name: fields["read_only"] for name, fields in found.items()} == {
        "/sandboxed": 0, "/failed": 1, "/failed-6.15": 1}


@pytest.mark.parametrize("policy, function, error_time, mount_time, read_only", [
    ("remount-ro", "ext4_lookup", 500, 100, 1),
    ("remount-ro", "ext4_lookup", 100, 100, 1),
    ("remount-ro", "ext4_lookup", 99, 100, 0),
    ("remount-ro", "ext4_lookup", 500, None, 1),
    ("remount-ro", "ext4_lookup", -500, None, 0),
    ("continue", "ext4_lookup", 500, 100, 0),
    ("continue", "ext4_journal_check_start", 500, 100, 1),
    ("continue", "ext4_journal_check_start", 99, 100, 0),
])
def test_ext4_that_has_stopped_writing_and_still_says_rw(root, snapshots, policy, function,
                                                         error_time, mount_time, read_only):
    """Times are since the boot. With no `mount_time`, the journal's thread is hidden."""
    block_device(root, "sda1", "8:1")
    root.write("proc/fs/ext4/sda1/options", f"rw\nbarrier\nerrors={policy}\ncommit=5\n")
    for name, value in dict(errors_count=1, last_error_func=function, journal_task=77,
                            last_error_time=BOOT_TIME + error_time).items():
        root.write(f"sys/fs/ext4/sda1/{name}", f"{value}\n")
    if mount_time is not None:
        root.write("proc/77/stat", "77 (jbd2/sda1-8) S 2 0 0 0 -1 2359360 0 0 0 0 0 3 0 0 20 0 1 0 "
                                   f"{mount_time}70 0 0\n")
    assert replay(root, snapshots, dict(number="8:1", mountpoint="/"))["/"][
        "read_only"] == read_only


@pytest.mark.parametrize("journals, read_only", [
    ([(77, 10), (77, 12), (77, 12)], [1, 1, 1]),
    ([(77, 10), (99, 0), (99, 0)], [1, 0, 0]),
    ([(77, 10), (99, 0, 600), (99, 0, 700)], [1, 0, 1]),
    ([(77, 10), (77, 13), (77, 13)], [1, 0, 0]),
    ([None, (99, 0)], [0]),
    ([("<none>", 0)], [0]),
], ids=["stopped", "a new thread", "further errors", "commits", "a new mount", "no journal"])
def test_ext4_that_is_mounted_again_while_its_journals_thread_is_hidden(root, snapshots, journals,
                                                                        read_only):
    """Each sample has the thread's pid, its commits and perhaps the time of a further error, or
    None while it is not mounted."""
    block_device(root, "sda1", "8:1")
    root.write("proc/fs/ext4/sda1/options", "rw\nerrors=remount-ro\ncommit=5\n")
    root.write("sys/fs/ext4/sda1/errors_count", "1\n")
    root.write("sys/fs/ext4/sda1/last_error_time", f"{BOOT_TIME + 500}\n")
    for journal in journals:
        mounts = [dict(number="0:9", mountpoint="/run", type="tmpfs")]
        if journal:
            root.write("sys/fs/ext4/sda1/journal_task", f"{journal[0]}\n")
            root.write("proc/fs/jbd2/sda1-8/info", f"{journal[1]} transactions (0 requested)\n")
            for time in journal[2:]:
                root.write("sys/fs/ext4/sda1/last_error_time", f"{BOOT_TIME + time}\n")
            mounts.append(dict(number="8:1", mountpoint="/data"))
        replay(root, snapshots, *mounts)
    assert [value for _, mount, value in snapshots.series("fsstat", "mountpoint", "read_only")
            if mount == "/data"] == read_only


# ext4's errors as a drive fails: the function, and the code.
UNREADABLE = ("ext4_wait_block_bitmap", 2)
ABORTED = ("ext4_journal_check_start", 2)
CREATE_REFUSED = ("__ext4_new_inode", 8)


@pytest.mark.parametrize("samples, read_only", [
    ([(UNREADABLE, UNREADABLE)], 0),
    ([(UNREADABLE, CREATE_REFUSED)], 1),
    ([(ABORTED, UNREADABLE)], 1),
    ([(UNREADABLE, ABORTED), (UNREADABLE, UNREADABLE)], 1),
    ([(UNREADABLE, ABORTED), (), (UNREADABLE, UNREADABLE)], 0),
])
def test_other_errors_do_not_hide_an_aborted_journal(root, snapshots, samples, read_only):
    """Each sample has the first and the last error, or none after e2fsck."""
    block_device(root, "sda1", "8:1")
    root.write("proc/fs/ext4/sda1/options", "rw\nerrors=continue\ncommit=5\n")
    for errors in samples:
        root.write("sys/fs/ext4/sda1/errors_count", f"{len(errors)}\n")
        for which, (function, code) in zip(["first", "last"], errors):
            for name, value in dict(func=function, errcode=code, time=BOOT_TIME + 500).items():
                root.write(f"sys/fs/ext4/sda1/{which}_error_{name}", f"{value}\n")
        replay(root, snapshots, dict(number="8:1", mountpoint="/"))
    assert snapshots.by("fsstat", "mountpoint")["/"]["read_only"] == read_only


def test_each_real_file_system_once(root, snapshots):
    found = replay(
        root, snapshots,
        dict(number="8:1", mountpoint="/"),
        dict(number="8:1", mountpoint="/home", subdirectory="/home", parent=10),
        dict(number="8:2", mountpoint="/a", subdirectory="/part", parent=10),
        dict(number="8:2", mountpoint="/srv/data/again", parent=10),
        dict(number="8:2", mountpoint="/srv/disk", parent=10),
        dict(number="0:30", mountpoint="/auto", type="autofs", parent=10),
        dict(number="0:31", mountpoint="/auto", type="nfs4", parent=15),
        dict(number="8:3", mountpoint="/covered/below", parent=10),
        dict(number="8:4", mountpoint="/covered/below/deeper", parent=17),
        dict(number="8:5", mountpoint="/covered", parent=10),
        dict(number="0:32", mountpoint="/idle", type="autofs", parent=10),
        dict(number="0:33", mountpoint="/run/user/1000", type="tmpfs", parent=10),
        dict(number="0:34", mountpoint="/empty", type="newfs", parent=10),
        dict(number="7:0", mountpoint="/snap/core/1", type="squashfs", parent=10),
        *(dict(number=f"0:{100 + n}", mountpoint=f"/c/{n}", type="overlay", parent=10)
          for n in range(300)),
        sizes={"0:34": (0, 0, 0, 0, 0)})
    assert set(found) == {"/", "/srv/disk", "/auto", "/covered"}


def test_include_and_exclude_choose_among_the_mounts(agent, root, snapshots):
    mounts = [dict(number="8:1", mountpoint="/a"), dict(number="8:1", mountpoint="/whole"),
              dict(number="8:1", mountpoint="/part", subdirectory="/x")]
    for setting, expected in [("exclude = /a", {"/whole"}), ("exclude = /a /whole", set()),
                              ("include = /part", {"/part"}), ("exclude_types = ext*", set())]:
        agent.configure(f"[collector fsstat]\n{setting}")
        assert set(replay(root, snapshots, *mounts)) == expected, setting


def test_unusual_names(root, snapshots):
    names = {"/a b": "/a b", "/a\tb": "/a_b", "/c\nd": "/c_d", "/e\rf": "/e_f", "/x - y": "/x - y",
             "/g\\040": "/g\\040", "/h,i=j": "/h,i=j", "/диск": "/диск"}
    sources = ["", "-", "a b", "ftp://me:secret@host/"] * 2
    found = replay(root, snapshots, *(dict(number=f"0:{number}", mountpoint=name, source=source)
                                      for number, (name, source) in enumerate(zip(names, sources))))
    assert set(found) == set(names.values())
    assert {point.tags.get("device") for point in snapshots.points("fsstat")} == {
        None, "-", "a b", "ftp://host/"}


def test_failed_calls(agent, root, snapshots):
    codes = ["ETIMEDOUT", "ESTALE", "EACCES", "ENOENT"]
    found = replay(root, snapshots,
                   *(dict(number=f"0:{n}", mountpoint=f"/{code}") for n, code in enumerate(codes)),
                   sizes={f"0:{n}": getattr(errno, code) for n, code in enumerate(codes)})
    assert found == {"/ETIMEDOUT": {"read_only": 0, "unresponsive": 1},
                     "/ESTALE": {"read_only": 0, "unresponsive": 1}, "/EACCES": {"read_only": 0}}
    assert "/EACCES: Permission denied" in agent.command("replay", *snapshots.paths).stderr


def test_a_bad_line_costs_only_its_own_mount(agent, root, snapshots):
    agent.configure("[agent]\ncollectors = fsstat")
    root.write("statfs.list", statfs_list({"8:1": SIZES, "8:2": SIZES}))
    root.write("proc/self/mountinfo", "what is this\n" + mountinfo(
        dict(number="8:1", mountpoint="/a"), dict(number="8:2", mountpoint="/b"))[:-2])
    snapshots.take(0)
    assert set(snapshots.by("fsstat", "mountpoint")) == {"/a"}
    assert agent.command("replay", *snapshots.paths).stderr.count("mountinfo") == 1


# Real mounts

class Namespace:
    """A mount namespace, in which scripts run in the test's directory."""

    def __init__(self, directory, cleanup):
        self.directory, self.cleanup = directory, cleanup
        holder = self._hold(["unshare", "--mount", "--propagation", "private"], "")
        self.enter = ["nsenter", "--mount", "--target", str(holder.pid)]

    def _hold(self, prefix, script):
        """Runs a script, and keeps its shell until the test ends."""
        process = subprocess.Popen(
            [*prefix, "bash", "-ec", f"cd {self.directory}\n{script}\necho ready; read -r || true"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.cleanup.callback(process.communicate)
        assert process.stdout.readline() == "ready\n"
        return process

    def run(self, script):
        return subprocess.check_output(
            [*self.enter, "bash", "-ec", f"cd {self.directory}\n{textwrap.dedent(script)}"],
            text=True, env=environment(None))

    def mount_dead(self, *names):
        """Mounts FUSE file systems whose server never answers, and returns that server."""
        return self._hold(self.enter, "\n".join(
            f"mkdir {name}; exec {{fd}}<>/dev/fuse; mount -i -t fuse -o "
            f"fd=$fd,rootmode=40000,user_id=0,group_id=0,allow_other dead {name}"
            for name in names))


@pytest.fixture
def namespace(tmp_path, cleanup):
    if os.geteuid() != 0:
        pytest.skip("mounting needs root")
    return Namespace(tmp_path, cleanup)


def by_name(points):
    return {os.path.basename(point.tags["mountpoint"]): point.fields for point in points}


def test_real_mounts_agree_with_df_and_survive_a_snapshot(agent, namespace, tmp_path):
    agent.configure(f"[agent]\ncollectors = fsstat\n[collector fsstat]\ninclude = {tmp_path}/*")
    statspool = f"{shlex.quote(str(BINARY))} -c {agent.config_path}"
    sampled = parse_points(namespace.run(f"""
        mkdir 'a b' bound-again sandboxed frozen
        for name in 'a b' sandboxed frozen; do mount -t tmpfs -o size=8m x "$name"; done
        head -c 3M /dev/zero >'a b/file'
        mount --bind 'a b' bound-again
        mount -o remount,bind,ro sandboxed
        mount -o remount,ro frozen
        {statspool} snapshot copy
        {statspool} sample fsstat
    """))
    found = by_name(sampled)
    assert {name: fields["read_only"] for name, fields in found.items()} == {
        "a b": 0, "sandboxed": 0, "frozen": 1}
    df = namespace.run("df -B1 --output=size,used,avail,itotal,iused 'a b'").splitlines()[1]
    assert [found["a b"][name] for name in ("total_bytes", "used_bytes", "available_bytes",
                                            "inodes_total", "inodes_used")] == [
        int(word) for word in df.split()]
    assert by_name(agent.points("replay", tmp_path / "copy")) == found


def test_dead_mounts_cost_only_their_own_series(agent, namespace, endpoint, tmp_path):
    dead = [f"dead{number}" for number in range(6)]
    server = namespace.mount_dead(*dead)
    namespace.run("mkdir well; mount -t tmpfs x well")
    agent.configure(f"[agent]\ncollectors = fsstat\nflush_interval = 100ms\n"
                    f"[endpoint main]\nurl = {endpoint.write_url}\n"
                    f"[collector fsstat]\ninterval = 200ms\ninclude = {tmp_path}/*\n")
    agent.start(wrapper=namespace.enter)

    def well_samples():
        return [point for point in endpoint.points("fsstat")
                if point.tags["mountpoint"].endswith("well") and "total_bytes" in point.fields]

    def helpers():
        return set(children_of(agent.child("fsstat")))

    wait_until(lambda: len(well_samples()) >= 3)
    stuck = wait_until(lambda: len(pids := helpers()) == len(dead) and pids)
    count = len(well_samples())
    wait_until(lambda: len(well_samples()) >= count + 5)
    wait_until(lambda: helpers() == stuck, "no second call to a dead mount")
    found = by_name(endpoint.points("fsstat"))
    assert [found[name] for name in dead] == [{"read_only": 0, "unresponsive": 1}] * len(dead)

    namespace.run("umount --no-canonicalize --lazy $PWD/dead0")
    wait_until(lambda: len(helpers() & stuck) == len(dead) - 1, "the unmounted one's helper to end")
    agent.stop()
    wait_until(lambda: not any(map(is_running, stuck)), "the helpers to end with the agent")
    assert server.poll() is None
