"""zfsstat on real OpenZFS. The directories that `observe` leaves are the source of data/zfs."""
import pytest

from harness import SOURCE
from harness.zfs import RELEASES, load_zfs

POOLS = r"""
    # observe NAME: keeps the points, and what zpool printed.
    observe() {
        TZ=JST-9 ZPOOL_VDEV_NAME_GUID=1 statspool sample zfsstat -c statspool.conf >$1.lp
        mkdir $1
        for pool in "${@:2}"; do
            TZ=UTC0 zpool status -pPs "$pool" >"$1/$pool.status"
            zpool list -Hpo size,allocated,free,fragmentation "$pool" >"$1/$pool.list"
        done
    }
    hold_scans() { echo $1 >/sys/module/zfs/parameters/zfs_scan_suspend_progress; }
    volume() { dmsetup create $1 --table "0 262144 linear $NVME1 $(($2 * 262144))"; }
    volume log 0; volume cache 1; volume sick 2; volume special 3
    scsi=/dev/disk/by-id/wwn-0x5000000000000001
    echo ${SCSI0#/dev/} ${NVME0#/dev/} ${SATA#/dev/} \
        $(basename $(readlink /dev/mapper/log)) >names
    zpool create -f -O compression=off tank mirror $scsi $NVME0 special /dev/mapper/special \
        log /dev/mapper/log cache /dev/mapper/cache spare $SATA
    mkdir '/run/my files'
    truncate -s 128M '/run/my files/'{1,2,3}
    zpool create -m none 'pool 2' raidz '/run/my files/'{1,2,3}
    dd if=/dev/urandom of=/tank/data bs=1M count=24 status=none
    zpool sync
    observe healthy tank 'pool 2'

    zpool export tank
    dd if=/dev/zero of=${NVME0}p1 bs=1M seek=8 count=900 oflag=direct status=none
    zpool import -d /dev/disk/by-id -d /dev/mapper tank
    hold_scans 1
    zpool scrub tank
    observe scrubbing tank
    zpool scrub -p tank
    observe paused tank
    hold_scans 0
    zpool scrub -w tank
    observe repaired tank
    statspool snapshot /run/first -c statspool.conf
    statspool snapshot /run/second -c statspool.conf
    statspool replay /run/first /run/second -c statspool.conf >replayed.lp

    zpool clear tank
    echo 1 >/sys/block/${SCSI0#/dev/}/device/delete
    dd if=/dev/urandom of=/tank/more bs=1M count=2 status=none
    zpool sync
    wait_until grep -q DEGRADED /proc/spl/kstat/zfs/tank/state
    hold_scans 1
    zpool scrub tank
    observe degraded tank
    zpool scrub -s tank
    zpool replace tank $scsi-part1 $(zpool status -P tank | awk '/ AVAIL/ { print $1 }')
    observe resilvering tank
    hold_scans 0
    zpool wait -t resilver tank
    observe resilvered tank

    zpool export 'pool 2'
    rm '/run/my files/2'
    zpool import -d '/run/my files' 'pool 2'
    observe missing 'pool 2'
    hold_scans 1
    volume second 4
    zpool attach -s tank /dev/mapper/special /dev/mapper/second
    observe rebuilding tank
    hold_scans 0
    """

# The shipped unit, without and with access to ZFS. Then a pool hangs beside a healthy one.
SERVICE = r"""
    units=/run/systemd/system
    mkdir -p $units/statspool.service.d /etc/statspool
    cp --remove-destination "$(readlink /usr/bin/statspool)" /usr/bin/statspool
    sed 's|@bindir@|/usr/bin|' $ETC/systemd/statspool.service.in >$units/statspool.service
    printf '[Unit]\nDefaultDependencies=no\n[Service]\nStandardOutput=append:/scratch/log\n' \
        >$units/statspool.service.d/test.conf
    systemd-sysusers $ETC/systemd/sysusers.d/statspool.conf
    install -d -o statspool -g statspool /var/spool/statspool
    cp statspool.conf /etc/statspool/
    touch log
    zpool wait -t resilver tank
    zpool create -m /sick sick /dev/mapper/sick
    # recent NAME PATTERN...: keeps the last few samples, in which each pattern must be found.
    recent() {
        statspool history --lines --since 8s zfsstat >$1.lp 2>/dev/null || return 1
        for pattern in "${@:2}"; do grep -q "$pattern" $1.lp || return 1; done
    }
    says() { { statspool status || true; } >$1.status; grep -q "$2" $1.status; }
    start_systemd statspool.service
    wait_until recent denied 'pool=tank .*state='
    statspool status >denied.status
    cp log denied.log

    printf '[Service]\nDeviceAllow=/dev/zfs rw\n' >$units/statspool.service.d/zfs.conf
    systemctl daemon-reload
    systemctl restart statspool
    wait_until recent allowed 'pool=tank,.*vdev_state=' 'pool=tank .*total_bytes='

    # stage NAME MESSAGE PATTERN...: waits for status to say this, and for later samples to match.
    stage() {
        wait_until says $1 "sick: $2"
        sleep 12
        wait_until recent $1 'pool=sick .*unresponsive=1' "${@:3}"
        ps -u statspool -o args= | { grep '^zpool' || true; } >$1.ps
    }
    STALLED='it has not finished a write'
    OTHERS=('pool=pool. 2,.*vdev_state=' 'pool=tank .*total_bytes=')
    hang() { zpool sync sick; dmsetup suspend sick; }
    recover() { dmsetup resume sick; wait_until recent well 'pool=sick,.*vdev_state='; }

    # The drive hangs, and later a command waits for it with the pool's configuration locked.
    hang
    (echo x >/sick/first; zpool sync sick) &
    wait_until says stalled "sick: $STALLED"
    zpool reopen sick &
    stage stalled "$STALLED" "${OTHERS[@]}"
    recover

    # The command comes at once, which gives no warning: zpool is held in the kernel.
    hang
    (echo x >/sick/second; zpool sync sick) &
    sleep 1
    zpool reopen sick &
    stage locked ''
    recover

    dmsetup load sick --table '0 262144 error'
    dmsetup resume sick
    (echo x >/sick/third; zpool sync sick) &>/dev/null &
    stage suspended "$STALLED" "${OTHERS[@]}" 'pool=sick state=6'
    statspool history --lines zfsstat >all.lp
    """

CONFIG = """\
    [agent]
    collectors = zfsstat
    flush_interval = 1s
    [spool]
    min_free = 0%
    [collector zfsstat]
    interval = 2s
    timeout = 6s
    """


@pytest.fixture(scope="module", params=RELEASES)
def node(guest, request):
    return guest.run(f"\n    ETC={SOURCE}/etc" + load_zfs(request.param) + POOLS + SERVICE,
                     files={"statspool.conf": CONFIG})


def pool(node, stage, name="tank"):
    """The pool's last fields."""
    return [point.fields for point in node.points(f"{stage}.lp")
            if point.tags.keys() == {"hostname", "pool"} and point.tags["pool"] == name][-1]


def ever_has(node, stage, name, field):
    """On a busy machine, an answer may be too late for any one sample."""
    return any(point.tags.get("pool") == name and field in point.fields
               for point in node.points(f"{stage}.lp"))


def vdevs(node, stage, name="tank"):
    return [point for point in node.points(f"{stage}.lp")
            if "vdev" in point.tags and point.tags["pool"] == name]


def test_a_healthy_pool_agrees_with_zpool_and_names_its_devices(node):
    fields = pool(node, "healthy")
    size, used, *_ = map(int, node.text("healthy/tank.list").split())
    assert (fields["total_bytes"], fields["state"], fields["scan"]) == (size, 0, 0)
    assert fields["used_bytes"] == pytest.approx(used, rel=0.05)
    scsi, nvme, sata, log = node.text("names").split()
    assert {(point.tags["class"], point.tags.get("device")) for point in vdevs(node, "healthy")} > {
        ("data", None), ("data", scsi), ("data", nvme), ("spare", sata), ("log", log)}
    assert [point.tags["vdev"] for point in vdevs(node, "healthy", "pool 2")] == [
        "raidz1-0", *(f"/run/my files/{n}" for n in (1, 2, 3))]


def test_scans(node):
    assert [pool(node, stage)["scan"] for stage in (
        "scrubbing", "paused", "repaired", "resilvering", "resilvered", "rebuilding")] == [
            1, 2, 0, 3, 0, 3]
    assert pool(node, "scrubbing")["scan_percent"] == 0


@pytest.mark.parametrize("stage", ["repaired", "replayed"])
def test_a_scrub_finds_the_damaged_drive(node, stage):
    fields = pool(node, stage)
    assert fields["scan_repaired_bytes"] > 2**20 and fields["scan_errors"] == 0
    assert fields["scrub_age"] < 600
    assert {point.tags["device"] for point in vdevs(node, stage)
            if point.fields.get("checksum_errors")} == {node.text("names").split()[1]}


def test_a_degraded_pool_that_is_being_scrubbed(node):
    assert (pool(node, "degraded")["state"], pool(node, "degraded")["scan"]) == (1, 1)
    states = {point.tags["vdev"]: point.fields["vdev_state"] for point in vdevs(node, "degraded")}
    assert states.pop("mirror-0") == 1
    assert states.pop("/dev/disk/by-id/wwn-0x5000000000000001-part1") in (2, 4, 5)
    assert set(states.values()) == {0}


def test_the_unit_needs_only_the_control_device_and_is_silent_without_it(node):
    assert pool(node, "denied") == {"state": 1}
    assert "zpool" not in node.text("denied.log") + node.text("denied.status")
    assert ever_has(node, "allowed", "tank", "total_bytes") and vdevs(node, "allowed")


@pytest.mark.parametrize("stage", ["stalled", "suspended"])
def test_a_pool_that_hangs_is_left_alone(node, stage):
    assert pool(node, stage, "sick")["unresponsive"] == 1
    assert "sick: it has not finished a write" in node.text(f"{stage}.status")
    assert "sick" not in node.text(f"{stage}.ps")
    assert vdevs(node, stage, "pool 2") and ever_has(node, stage, "tank", "total_bytes")


def test_processes_that_the_kernel_holds_do_not_pile_up(node):
    held = node.text("locked.ps").splitlines()
    assert len(held) == len(set(held))
    assert pool(node, "locked")["state"] == 1 and vdevs(node, "well", "sick")


def test_a_suspended_pool_tells_which_vdev_failed(node):
    assert any(point.fields["write_errors"] for point in vdevs(node, "all", "sick"))
