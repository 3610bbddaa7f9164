"""The collectors of the host on a real storage kernel, against df, nfsstat and known workloads."""
import re

import pytest

from harness import SOURCE
from harness.guest import KERNELS

MIB = 2**20
SETTINGS = """
[agent]
flush_interval = 2s
[spool]
dir = /var/spool/statspool
min_free = 0%
[endpoint main]
url = http://127.0.0.1:8086/write?db=none
[collector fsstat]
interval = 4s
[collector nfsstat]
interval = 4s
"""

# Each `measure NAME COMMAND...` leaves the points of the command's duration, and that duration.
PRELUDE = r"""
measure() {
    local name=$1
    shift
    statspool snapshot /run/before
    "$@"
    statspool snapshot /run/after
    statspool replay /run/before /run/after >"$name" 2>>warnings
    cat /run/before/proc/uptime /run/after/proc/uptime >"$name.uptime"
    rm -r /run/before /run/after
}
"""

FILE_SYSTEMS = r"""
modprobe -a ext4 xfs btrfs loop autofs4
mkdir -p /home /mnt/{xfs,btrfs,bound,failed,stopped}
mkfs.ext4 -q $SCSI0; mount $SCSI0 /home
mkdir '/home/a b'; mount -t tmpfs -o size=7m spaced '/home/a b'
mkdir -p -m 700 /home/private; mkdir /home/private/m
mount -t tmpfs -o size=1m hidden /home/private/m
mount -t tmpfs -o size=3m temporary /var/tmp
mkfs.xfs -q $SCSI1; mount $SCSI1 /mnt/xfs
truncate -s 200M /run/btrfs.img; mkfs.btrfs -q /run/btrfs.img >/dev/null
mount -o loop /run/btrfs.img /mnt/btrfs
mount --bind /mnt/xfs /mnt/bound
truncate -s 16M /run/ext4.img; mkfs.ext4 -q /run/ext4.img; failed=$(losetup -f --show /run/ext4.img)
mount -o errors=remount-ro $failed /mnt/failed
head -c 2M /dev/zero >/home/file; sync
echo test >/sys/fs/ext4/${failed#/dev/}/trigger_fs_error
truncate -s 320M /run/xfs.img; mkfs.xfs -q /run/xfs.img; mount -o loop /run/xfs.img /mnt/stopped
xfs_io -x -c shutdown /mnt/stopped
wait_until grep -qvx 0 /sys/fs/ext4/${failed#/dev/}/errors_count
if touch /mnt/failed/file; then exit 1; fi
statspool sample fsstat >mounts
cp /sys/fs/ext4/${failed#/dev/}/errors_count .
df -B1 --output=size,used,avail,itotal,iused,pcent,target /home /mnt/xfs /mnt/btrfs >df
"""

# A drive fails under ext4 that has been told to carry on after errors, and has had one already.
# Its background thread is off, since that would add errors at a random time. The file system that
# was stopped before is mounted again, with its error still on record.
FAILING_DRIVE = r"""
dmsetup create failing --table "0 65536 linear $SATA 0"
mkfs.ext4 -q -e continue /dev/mapper/failing
mkdir /mnt/failing
mount -o noinit_itable,no_prefetch_block_bitmaps /dev/mapper/failing /mnt/failing
echo test >/sys/fs/ext4/dm-0/trigger_fs_error
wait_until grep -qx 1 /sys/fs/ext4/dm-0/errors_count
touch /mnt/failing/file
dmsetup reload failing --table '0 65536 error'; dmsetup resume --nolockfs failing
touch /mnt/failing/file
if sync /mnt/failing/file || touch /mnt/failing/new; then exit 1; fi
wait_until grep -qvx 1 /sys/fs/ext4/dm-0/errors_count
statspool sample fsstat >aborted
umount /mnt/failing /mnt/failed
sleep 2 # errors are timed in whole seconds
mount -o errors=remount-ro $failed /mnt/failed
touch /mnt/failed/file
statspool sample fsstat >remounted
"""

BOND = r"""
modprobe -a bonding
ip link add bond7 type bond mode active-backup miimon 100
ip link add near type veth peer name far
ip link set eth0 master bond7; ip link set near master bond7
ip link set far up; ip link set bond7 up
wait_until grep -qx up /sys/class/net/eth0/bonding_slave/mii_status
wait_until grep -qx up /sys/class/net/near/bonding_slave/mii_status
measure bond-well true
ip link set far down
wait_until grep -qx down /sys/class/net/near/bonding_slave/mii_status
modprobe rdma_rxe
ip address add 10.9.0.1/24 dev eth1; ip link set eth1 up
rdma link add rxe0 type rxe netdev eth1
wait_until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state
measure bond-degraded true
"""

CGROUPS = r"""
modprobe raid1
mdadm --create /dev/md0 --quiet --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
    --metadata=1.2 $NVME0 $NVME1
dmsetup create top --table '0 100000 linear /dev/md0 0'
udevadm settle
mkdir /sys/fs/cgroup/{io,slow,small}
echo 20000 100000 >/sys/fs/cgroup/slow/cpu.max
echo 8M >/sys/fs/cgroup/small/memory.max
within() { (echo $BASHPID >/sys/fs/cgroup/$1/cgroup.procs; shift; exec "$@"); }
workload() {
    within io dd if=/dev/zero of=/dev/mapper/top bs=8k count=500 oflag=direct status=none
    within slow timeout 3 sh -c 'while :; do :; done' || true
    within small dd if=/dev/zero of=/dev/null bs=64M count=1 || true
}
measure cgroups workload
cp /sys/fs/cgroup/slow/cpu.stat /sys/fs/cgroup/slow/cpu.pressure .
contend() { for _ in 1 2 3 4; do taskset 1 timeout 3 sh -c 'while :; do :; done' & done; wait; }
measure contention contend
free -b >free

printf '%s\n' '[collector cgroupstat]' 'interval = 1s' >live.conf
statspool sample -c live.conf --count 1000 cgroupstat >live &
holds_files() { ls -l /proc/$!/fd | grep /brief/ >/dev/null; }
holds_none() { ! holds_files; }
mkdir /sys/fs/cgroup/brief; wait_until holds_files
wait_until grep -q 'cgroup=/small,' live
rmdir /sys/fs/cgroup/small; mkdir /sys/fs/cgroup/small
rmdir /sys/fs/cgroup/brief; wait_until holds_none
wait_until grep -q 'cgroup=/small,.*oom_kills=0' live
kill $!
"""

LIO = r"""
modprobe -a configfs target_core_mod target_core_iblock tcm_loop
mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
store=/sys/kernel/config/target/core/iblock_0/disk
portal=/sys/kernel/config/target/loopback/naa.5001405000000001/tpgt_1
mkdir -p $store $portal/lun/lun_0
echo -n udev_path=$PATH_A >$store/control; echo 1 >$store/enable
echo naa.5001405000000002 >$portal/nexus
ln -s $store $portal/lun/lun_0/disk
wait_until compgen -G '/sys/devices/tcm_loop_0/*/host*/target*/*/block/sd*'
udevadm settle; udevadm control --stop-exec-queue
lun=/dev/$(ls /sys/devices/tcm_loop_0/*/host*/target*/*/block)
traffic() {
    dd if=/dev/zero of=$lun bs=64k count=96 oflag=direct status=none
    dd if=$lun of=/dev/null bs=64k count=32 iflag=direct status=none
}
measure lio traffic
udevadm control --start-exec-queue
"""

NFS = r"""
modprobe -a nfsd nfsv3 nfsv4
mount -t nfsd nfsd /proc/fs/nfsd
mkdir -p /run/rpcbind /var/lib/nfs/v4recovery /mnt/{n3,n4}
touch /var/lib/nfs/{etab,rmtab} /etc/exports
id _rpc || useradd --system _rpc
chown _rpc /run/rpcbind
rpcbind
wait_until rpcinfo -p 127.0.0.1
exportfs -o rw,no_root_squash,fsid=0,insecure 127.0.0.1:/mnt/xfs
rpc.mountd
echo 10 >/proc/fs/nfsd/nfsv4gracetime; rpc.nfsd 2
echo Y >/proc/fs/nfsd/v4_end_grace || true
mount -t nfs -o retry=0,vers=3,nolock 127.0.0.1:/mnt/xfs /mnt/n3
mount -t nfs -o retry=0,vers=4.2 127.0.0.1:/ /mnt/n4
traffic() {
    dd if=/dev/zero of=/mnt/n3/three bs=64k count=16 oflag=direct status=none
    dd if=/mnt/n3/three of=/dev/null bs=64k count=4 iflag=direct status=none
    dd if=/dev/zero of=/mnt/n4/four bs=64k count=8 oflag=direct status=none
}
mkdir -p /etc/statspool # without this, each snapshot would make calls of its own
printf '%s\n' '[collector fsstat]' 'exclude_types = *' >/etc/statspool/statspool.conf
nfsstat --server --list >nfsstat.before
measure nfs traffic
nfsstat --server --list >nfsstat.after
"""

# systemd starts nothing but the shipped unit and an automount point.
UNIT = r"""
useradd --system statspool
install -d -o statspool /var/spool/statspool
install -D statspool.conf /etc/statspool/statspool.conf
install -D "$(readlink /usr/bin/statspool)" /opt/statspool
units=/run/systemd/system
mkdir -p $units/statspool.service.d
sed 's|@bindir@|/opt|' statspool.service.in >$units/statspool.service
printf '%s\n' [Unit] DefaultDependencies=no Wants=mnt-auto.automount After=mnt-auto.automount \
    [Service] StandardOutput=append:/run/agent.log Environment=ASAN_OPTIONS=detect_leaks=0 \
    >$units/statspool.service.d/test.conf
printf '%s\n' [Unit] DefaultDependencies=no [Automount] Where=/mnt/auto >$units/mnt-auto.automount
printf '%s\n' [Unit] DefaultDependencies=no [Mount] What=x Where=/mnt/auto Type=tmpfs \
    >$units/mnt-auto.mount
start_systemd statspool.service
has_point() { statspool spool cat main >"$1" 2>/dev/null && grep -q "$2" "$1"; }
trap 'cat /run/agent.log' EXIT
wait_until has_point unit 'mountpoint=/mnt/n4 total_bytes'
wait_until has_point unit 'nfsstat.*mountpoint=/mnt/n4'
statspool status >unit.status || true
cp /proc/"$(systemd_pid)"/mountinfo systemd.mountinfo
mkdir /mnt/late
nsenter --target "$(systemd_pid)" --mount mount -t tmpfs -o size=5m late /mnt/late
printf '%s\n' [tags] 'aisle = a7' >>/etc/statspool/statspool.conf
systemctl reload statspool
wait_until has_point reloaded '^fsstat.*aisle=a7'
echo '[no such section]' >>/etc/statspool/statspool.conf
systemctl reload statspool || echo $? >reload.status
cp /run/agent.log reload.log
rpc.nfsd 0
has_later_points() {
    has_point stopped '=/mnt/n3 .*unresponsive=1' &&
        (($(grep -c '=/mnt/n3 .*unresponsive=1' stopped) >= 3))
}
wait_until has_later_points
pgrep -cP "$(pgrep -f 'collector fsstat' -o)" >helpers
rpc.nfsd 2
count=$(grep -c 'mountpoint=/mnt/n3 total_bytes' stopped)
has_recovered() {
    has_point recovered . && (($(grep -c '=/mnt/n3 total_bytes' recovered) > count))
}
wait_until has_recovered
"""


@pytest.fixture(scope="module", params=KERNELS)
def run(request, guest):
    return guest.run(PRELUDE + FILE_SYSTEMS + FAILING_DRIVE + BOND + CGROUPS + LIO, request.param)


@pytest.fixture(scope="module")
def services(guest):
    """A second boot, with an NFS server and systemd."""
    unit = (SOURCE / "etc/systemd/statspool.service.in").read_text()
    return guest.run(PRELUDE + FILE_SYSTEMS + NFS + UNIT,
                     files={"statspool.conf": SETTINGS, "statspool.service.in": unit})


def by(run, name, measurement, *tags):
    """{the values of the tags: the fields of the latest point}"""
    return {tuple(map(point.tags.get, tags)) if len(tags) != 1 else point.tags[tags[0]]:
            point.fields for point in sorted(run.points(name), key=lambda point: point.time)
            if point.measurement == measurement}


def totals(run, name, fields, *names):
    """What rates add up to over a `measure`."""
    start, end = (float(line.split()[0]) for line in run.text(f"{name}.uptime").splitlines())
    return [pytest.approx(fields[each] * (end - start), rel=0.001, abs=0.05) for each in names]


def test_no_real_file_is_taken_for_bad(run):
    assert run.text("warnings") == ""


def check_file_systems(run, name):
    found = by(run, name, "fsstat", "mountpoint")
    assert set(found) - {"/mnt/n3", "/mnt/n4", "/dev/shm", "/run/lock"} == {
        "/run", "/scratch", "/home", "/home/a b", "/home/private/m", "/mnt/xfs", "/mnt/btrfs",
        "/mnt/failed", "/mnt/stopped", "/var/tmp"}
    assert {mount for mount, fields in found.items() if fields["read_only"]} == {
        "/mnt/failed", "/mnt/stopped"}
    assert found["/mnt/failed"]["errors"] == int(run.text("errors_count")) > 0
    assert [found[mount].get("errors") for mount in ("/home", "/mnt/btrfs", "/mnt/xfs")] == [
        0, 0, None]
    assert found["/home/a b"]["total_bytes"] == 7 * MIB
    assert found["/var/tmp"]["total_bytes"] == 3 * MIB
    for *numbers, percent, mount in map(str.split, run.text("df").splitlines()[1:]):
        if name == "unit" and mount == "/mnt/xfs":
            continue  # NFS has written to it since
        assert [found[mount].get(field, 0) for field in (
            "total_bytes", "used_bytes", "available_bytes", "inodes_total", "inodes_used")] == [
            int(number) for number in numbers], mount
        assert 0 <= int(percent[:-1]) - found[mount]["used_percent"] < 1
    assert "inodes_total" not in found["/mnt/btrfs"]


def test_file_systems_agree_with_df(run):
    check_file_systems(run, "mounts")


def test_ext4_is_read_only_from_the_abort_of_its_journal_until_it_is_mounted_again(run):
    assert by(run, "aborted", "fsstat", "mountpoint")["/mnt/failing"]["read_only"] == 1
    again = by(run, "remounted", "fsstat", "mountpoint")["/mnt/failed"]
    assert again["read_only"] == 0 and again["errors"] > 0


def test_file_systems_are_the_hosts_under_the_shipped_unit(services):
    check_file_systems(services, "unit")
    late = by(services, "recovered", "fsstat", "mountpoint")["/mnt/late"]
    assert (late["total_bytes"], late["read_only"]) == (5 * MIB, 0)


def test_the_unit_mounts_nothing_and_names_what_it_cannot_reach(services):
    run = services

    assert re.findall(r" /mnt/auto .* - (\w+)", run.text("systemd.mountinfo")) == ["autofs"]
    assert by(run, "unit", "fsstat", "mountpoint")["/home/private/m"] == {"read_only": 0}
    assert "/home/private/m: Permission denied" in run.text("unit.status")
    assert "left out" not in run.text("unit.status")


def test_systemctl_reload_applies_good_settings_and_fails_on_bad_ones(services):
    run = services

    assert run.text("reload.status") == "1\n"
    assert re.search(r"statspool\.conf:\d+: .*no such section", run.text("reload.log"))
    latest = max(run.points("recovered"), key=lambda point: point.time)
    assert latest.tags["aisle"] == "a7", "it carries on with the last good settings"


def test_an_nfs_server_that_stops(services):
    run = services

    found = by(run, "stopped", "fsstat", "mountpoint")
    assert {mount for mount, fields in found.items() if fields.get("unresponsive")} - {
        "/mnt/stopped"} == {"/mnt/n3", "/mnt/n4"}
    times = {mount: {point.time for point in run.points("stopped") if point.measurement == "fsstat"
                     and point.tags["mountpoint"] == mount} for mount in ("/mnt/n3", "/home")}
    assert times["/mnt/n3"] - times["/home"] <= {max(times["/mnt/n3"])}, "the others are on time"
    assert int(run.text("helpers")) in (2, 3), "one for each dead mount, and perhaps one at work"
    assert by(run, "recovered", "fsstat", "mountpoint")["/mnt/n3"]["unresponsive"] == 0


def test_nfs_agrees_with_nfsstat(services):
    run = services

    def counts(name):
        return {(version, operation): int(count) for version, operation, count in re.findall(
            r"nfs v(\d) \w+ +(\w+): +(\d+)", run.text(name))}

    before, after = counts("nfsstat.before"), counts("nfsstat.after")
    theirs = {key: count - before.get(key, 0) for key, count in after.items()}
    found = by(run, "nfs", "nfsstat", "role", "version")
    assert totals(run, "nfs", found["server", "3"], "ops", "reads", "writes") == [
        theirs["3", "total"], theirs["3", "read"], theirs["3", "write"]]
    calls, writes = totals(run, "nfs", found["server", "4"], "ops", "writes")
    assert writes == theirs["4", "write"]
    assert calls in (theirs["4", "compound"], theirs["4", "compound"] - 1), "a lease is renewed"
    assert totals(run, "nfs", found["server", None], "read_bytes", "write_bytes") == [
        MIB / 4, 1.5 * MIB]
    assert totals(run, "nfs", found["client", "3"], "ops", "reads", "writes", "write_bytes") == [
        theirs["3", "total"], 4, 16, MIB]
    assert totals(run, "nfs", found["client", "4.2"], "writes", "write_bytes") == [8, MIB / 2]
    assert found["client", "3"]["write_latency"] > 0


def test_a_bond_member_goes_down(run):
    well, degraded = (by(run, name, "linkstat", "network", "bond")
                      for name in ("bond-well", "bond-degraded"))
    assert [(each["bond7", None]["members"], each["bond7", None]["members_up"],
             each["near", "bond7"]["up"]) for each in (well, degraded)] == [(2, 2, 1), (2, 1, 0)]
    assert degraded["near", "bond7"]["carrier_changes"] == (
        well["near", "bond7"]["carrier_changes"] + 1)
    assert degraded["eth0", "bond7"]["speed"] == 10**9
    assert degraded["rxe0/1", None].items() >= {"up": 1, "errors": 0, "rx_packets": 0}.items()


def test_cgroup_v2(run):
    groups = by(run, "cgroups", "cgroupstat", "cgroup")
    assert totals(run, "cgroups", groups["/io"], "writes", "write_bytes") == [500, 500 * 8192]
    stat = dict(map(str.split, run.text("cpu.stat").splitlines()))
    stalled = re.search(r"some .* total=(\d+)", run.text("cpu.pressure"))[1]
    assert int(stat["throttled_usec"]) > 10**6
    assert totals(run, "cgroups", groups["/slow"], "cpu", "cpu_throttled", "pressure_cpu_some") == [
        int(microseconds) / 10**4
        for microseconds in (stat["usage_usec"], stat["throttled_usec"], stalled)]
    assert groups["/small"]["oom_kills"] == by(run, "cgroups", "hoststat")[()]["oom_kills"] == 1


def test_a_cgroup_that_is_made_again_is_read_afresh(run):
    kills = [point.fields["oom_kills"] for point in run.points("live")
             if point.tags["cgroup"] == "/small" and "oom_kills" in point.fields]
    assert (kills[0], kills[-1]) == (1, 0)


def test_pressure_schedstat_and_memory(run):
    host = by(run, "contention", "hoststat")[()]
    cpu = by(run, "contention", "cpustat", "cpu")["0"]
    assert host["pressure_cpu_some"] > 20
    assert cpu["run"] > 20 and cpu["wait"] > 1.5 * cpu["run"], "three wait while one runs"
    total, *_, available = map(int, run.text("free").splitlines()[1].split()[1:])
    assert host["mem_total"] == total
    assert host["mem_available"] == pytest.approx(available, rel=0.05)


def test_lio_traffic(run):
    disk = by(run, "lio", "targetstat", "backstore", "plugin")["disk", "iblock"]
    assert totals(run, "lio", disk, "read_bytes", "write_bytes") == [2 * MIB, 6 * MIB]
    [commands] = totals(run, "lio", disk, "commands")
    assert 127.9 <= commands.expected < 160, "opening the device costs a few more"
