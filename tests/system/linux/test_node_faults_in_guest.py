"""The errors and links of drives, I/O limits, the clock, and faults that a plain reading of the
kernel's files gets wrong, on a real kernel."""
import re

import pytest

from harness import SOURCE
from harness.guest import KERNELS

QEMU = ["-device", "pcie-root-port,id=upstream,chassis=1,x-speed=8,x-width=4",
        "-drive", "id=behind,driver=null-co,read-zeroes=on,if=none",
        "-device", "nvme,bus=upstream,serial=BEHIND,drive=behind"]

SETTINGS = """\
    [agent]
    collectors = hoststat drivestat smartstat fsstat
    flush_interval = 1s
    [spool]
    min_free = 0%
    [endpoint main]
    url = http://127.0.0.1:8086/write?db=none
    [collector hoststat]
    interval = 2s
    [collector drivestat]
    interval = 1s
    [collector smartstat]
    interval = 15s
    exclude = nvme*
    timeout = 3m
    [collector fsstat]
    interval = 2s
    """

COMMON = r"""
    sample() { statspool sample -c /dev/null "${@:2}" >"$1"; }
    kernel_errors() { grep . /sys/block/sd*/device/ioerr_cnt >$1; }
    """

# scsi_debug gives a medium error for sector 4660, and tells when it has been stopped.
DRIVES = r"""
    modprobe scsi_debug opts=0x1002
    find_sick() { ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block; }
    wait_until find_sick &>/dev/null
    sick=$(find_sick); echo $sick >sick
    udevadm wait /dev/$sick; udevadm settle; udevadm control --stop-exec-queue
    printf '%s\n' '[collector smartstat]' 'timeout = 3m' >patient.conf
    poll() { statspool sample -c patient.conf smartstat >$1; }

    smartctl -q silent -t short $SATA || true
    sample errors.1 drivestat; kernel_errors kernel.1
    poll smart
    sample errors.2 drivestat; kernel_errors kernel.2
    for _ in 1 2 3; do
        if dd if=/dev/$sick of=/dev/null bs=512 skip=4660 count=1 iflag=direct 2>/dev/null; then
            exit 1
        fi
    done
    kernel_errors kernel.3
    sg_start --stop /dev/$sick
    poll stopped
    sample errors.3 drivestat
    sg_start --start /dev/$sick
    udevadm control --start-exec-queue
    grep . /sys/class/nvme/*/serial /sys/class/nvme/*/device/{,../}*_link_* >links || true
    """

LIMIT = r"""
    group=/sys/fs/cgroup/db.service
    mkdir $group
    (
        echo $BASHPID >$group/cgroup.procs
        exec fio --name=db --filename=$NVME0 --direct=1 --rw=randread --rate_iops=200 \
            --time_based --runtime=600 --output=/dev/null
    ) &
    fio=$!
    wait_until grep -Eq 'rios=[0-9]{3}' $group/io.stat
    printf '%s\n' '[collector cgroupstat]' 'interval = 5s' 'include = /db.service' >cgroup.conf
    for limit in max 2000 20; do
        echo "$(cat /sys/block/${NVME0#/dev/}/dev) riops=$limit" >$group/io.max
        statspool sample -c cgroup.conf --count 2 cgroupstat | tail -n 1 >limit.$limit
    done
    kill $fio; wait $fio || true
    """

REDUNDANCY = r"""
    modprobe -a dm_raid dm_mirror raid1 bonding
    echo 1000 >/proc/sys/dev/raid/speed_limit_max
    for leg in 0 1; do
        dmsetup create leg$leg --table "0 16384 linear $NVME0 $((leg * 16384))"
    done
    dmsetup create old --table \
        '0 16384 mirror core 2 1024 nosync 2 /dev/mapper/leg0 0 /dev/mapper/leg1 0 1 handle_errors'
    dmsetup create new --table "0 2000000 raid raid1 3 0 rebuild 1 2 - $SCSI0 - $SCSI1"
    udevadm settle
    dmsetup reload leg1 --table '0 16384 error'; dmsetup resume leg1
    dd if=/dev/mapper/old of=/dev/null bs=4k count=1 iflag=direct status=none
    dd if=/dev/zero of=/dev/mapper/old bs=4k count=1 oflag=direct status=none &
    has_failed() { dmsetup status old | grep -q ' AD '; }
    wait_until has_failed
    dmsetup status >dmsetup
    sample dm dmstat
    dmsetup remove new

    # No switch answers, so the bond uses only one of its members.
    ip link add lacp type bond mode 802.3ad miimon 100 lacp_rate fast
    for number in 0 1; do
        ip link add near$number type veth peer name far$number
        ip link set near$number master lacp; ip link set far$number up
    done
    ip link set lacp mtu 4000 up
    wait_until grep -qx active /sys/class/net/near{0,1}/bonding_slave/state
    grep . /sys/class/net/near?/bonding_slave/{state,mii_status} >members
    printf '%s\n' '[collector linkstat]' 'interval = 1s' >link.conf
    statspool sample -c link.conf linkstat >bond
    """

# ext4 is stopped by an error and mounted again, and then the agent is restarted.
UNIT = r"""
    modprobe -a ext4 loop
    useradd --system statspool
    install -d -o statspool /var/spool/statspool
    install -D statspool.conf /etc/statspool/statspool.conf
    install -D "$(readlink /usr/bin/statspool)" /opt/statspool
    units=/run/systemd/system
    mkdir -p $units/statspool.service.d /mnt/data
    sed 's|@bindir@|/opt|' $ETC/statspool.service.in >$units/statspool.service
    cp $ETC/drop-ins/smartstat.conf $units/statspool.service.d/
    printf '%s\n' [Unit] DefaultDependencies=no [Service] StandardOutput=append:/scratch/log \
        Environment=ASAN_OPTIONS=detect_leaks=0 >$units/statspool.service.d/test.conf

    truncate -s 16M /run/ext4.img; mkfs.ext4 -q /run/ext4.img
    loop=$(losetup -f --show /run/ext4.img)
    on_host() { nsenter --target "$(systemd_pid)" --mount "$@"; }
    points() {
        statspool spool cat main 2>/dev/null | awk '{ print $NF, $0 }' | sort -n | cut -d ' ' -f 2-
    }
    shows() { points | grep '=/mnt/data ' | tail -n 1 | grep -q "read_only=$1"; }
    polls() { (($(points | grep -c '^smartstat.*SCSI0' || true) >= $1)); }

    trap 'points >unit; grep . /sys/fs/ext4/loop*/{*error_time,journal_task} || true' EXIT
    kernel_errors kernel.before
    start_systemd statspool.service
    wait_until polls 1
    on_host mount -o errors=remount-ro $loop /mnt/data
    wait_until shows 0
    echo test >/sys/fs/ext4/${loop#/dev/}/trigger_fs_error
    wait_until shows 1
    fsstat=$(pgrep --oldest --full 'collector fsstat')
    kill -STOP $fsstat # so that it never finds the file system unmounted
    on_host sh -c "umount /mnt/data; mount -o errors=remount-ro $loop /mnt/data"
    kill -CONT $fsstat
    wait_until shows 0
    wait_until polls 2
    systemctl restart statspool
    wait_until polls 4
    kernel_errors kernel.after
    """


@pytest.fixture(scope="module", params=KERNELS)
def run(guest, request):
    return guest.run(COMMON + DRIVES + LIMIT + REDUNDANCY, request.param, qemu=QEMU)


@pytest.fixture(scope="module")
def service(guest):
    """The shipped unit, with the drop-in for smartstat."""
    return guest.run(f"    ETC={SOURCE}/etc/systemd" + COMMON + UNIT,
                     files={"statspool.conf": SETTINGS})


def by(run, name, tag):
    return {point.tags[tag]: point.fields for point in run.points(name)}


def kernel_errors(run, name):
    return {device: int(count, 16)
            for device, count in re.findall(r"/(sd\w+)/.*:(\w+)", run.text(name))}


def errors(run, name):
    return {device: fields["io_errors"] for device, fields in by(run, name, "device").items()
            if "io_errors" in fields}


def test_smartstat_adds_no_errors_and_hides_no_medium_error(run):
    sick = run.text("sick").strip()
    before, polled, failed = (kernel_errors(run, f"kernel.{step}") for step in (1, 2, 3))
    assert all(polled[device] > before[device] for device in before), "the kernel counts them"
    assert errors(run, "errors.1") == errors(run, "errors.2") == before
    assert failed[sick] - polled[sick] >= 3
    assert errors(run, "errors.3") == {**before, sick: before[sick] + failed[sick] - polled[sick]}


def test_the_errors_stand_still_under_the_shipped_unit_and_across_a_restart(service):
    before, after = (kernel_errors(service, f"kernel.{when}") for when in ("before", "after"))
    seen = {}
    for point in service.points("unit"):
        if "io_errors" in point.fields:
            seen.setdefault(point.tags["device"], set()).add(point.fields["io_errors"])
    assert seen == {device: {count} for device, count in before.items()}
    assert sum(after.values()) > sum(before.values()) + 40


def test_a_drive_that_is_spun_down_is_left_so(run):
    sick = run.text("sick").strip()
    assert by(run, "smart", "device")[sick]["standby"] == 0
    assert by(run, "stopped", "device")[sick] == {"standby": 1, "unresponsive": 0}


def test_the_further_fields_of_smart(run):
    drives = by(run, "smart", "serial")
    assert drives["SATA0"]["self_test_failed"] == 0
    assert (drives["NVME0"]["unsafe_shutdowns"], drives["NVME0"]["throttled_seconds"]) == (0, 0)


def test_the_link_of_an_nvme_drive_behind_a_port(run):
    fields = by(run, "errors.1", "serial")["BEHIND"]
    [controller] = re.findall(r"(.*)/serial:BEHIND", run.text("links"))
    kernel = dict(re.findall(rf"{controller}/device/(\w+):([\d.]+)", run.text("links")))
    assert (fields["link_speed"], fields["link_width"]) == (
        float(kernel["current_link_speed"]) * 1e9, int(kernel["current_link_width"]))
    assert (fields["link_speed_max"], fields["link_width_max"]) == (
        float(kernel["max_link_speed"]) * 1e9, int(kernel["max_link_width"]))
    assert fields["pcie_errors"] == 0


def test_a_cgroup_that_io_max_holds_back_is_at_its_limit(run):
    free, roomy, tight = (run.points(f"limit.{limit}")[0].fields for limit in ("max", 2000, 20))
    assert free["reads"] > 40 and "io_limit_percent" not in free
    assert roomy["io_limit_percent"] == pytest.approx(roomy["reads"] / 20, abs=0.01)
    assert tight["reads"] == pytest.approx(20, rel=0.1) and tight["io_limit_percent"] > 90


def test_a_volume_that_rebuilds_and_a_mirror_that_has_lost_a_leg(run):
    assert re.search(r"new: .* Aa .* recover", run.text("dmsetup"))
    assert {name: fields["degraded"] for name, fields in by(run, "dm", "volume").items()} == {
        "new": 1, "old": 1}


def test_an_lacp_bond_with_a_member_outside_its_group(run):
    assert sorted(re.findall(r":(\w+)", run.text("members"))) == ["active", "backup", "up", "up"]
    bond = by(run, "bond", "network")["lacp"]
    assert (bond["members"], bond["members_up"], bond["mtu"]) == (2, 1, 4000)


def test_the_unit_lets_the_clock_be_read(service):
    host = [point for point in service.points("unit") if point.measurement == "hoststat"][-1]
    assert (host.fields["clock_synchronized"], host.fields["clock_offset"]) == (0, 0)
    assert host.fields["boot_time"] + host.fields["uptime"] == pytest.approx(host.time / 1e9, abs=5)


def test_ext4_is_writable_once_it_is_mounted_again_under_the_shipped_unit(service):
    values = [point.fields["read_only"] for point in service.points("unit")
              if point.tags.get("mountpoint") == "/mnt/data"]
    changes = [value for value, last in zip(values, [None, *values]) if value != last]
    assert changes == [0, 1, 0], "also after the agent's restart"
