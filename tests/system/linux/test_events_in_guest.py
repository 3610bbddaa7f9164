"""kernellog and topology on a real kernel, with drives that fail, against dmesg and sysfs.

The files `kmsg` and `drives` that the first boot leaves are the recordings in data/kernellog.
"""
from collections import Counter

import pytest

from harness.guest import KERNELS

CONFIG = """\
    [agent]
    collectors = kernellog topology
    storpool_conf = /nonexistent
    [spool]
    dir = /run/spool
    min_free = 0%
    """

UNREADABLE = ("if=none,rerror=report,driver=raw,file.driver=blkdebug,file.image.driver=null-co,"
              "file.image.read-zeroes=on,file.inject-error.0.event=read_aio,"
              "file.inject-error.0.sector=8000")
SICK_DRIVES = [
    "-device", "pcie-root-port,id=slot1,chassis=1",
    "-drive", f"id=bad,{UNREADABLE}", "-device", "nvme,drive=bad,serial=BAD,bus=slot1",
    "-drive", f"id=badata,{UNREADABLE}", "-device", "ide-hd,bus=ide.1,drive=badata,serial=BADATA",
    "-drive", "id=stuck,if=none,driver=null-co,read-zeroes=on,throttling.bps-write=32768",
    "-device", "nvme,drive=stuck,serial=STUCK"]

NEW_DRIVE = ["-drive", "id=new,if=none,driver=null-co,read-zeroes=on",
             "-device", "scsi-hd,drive=new,scsi-id=9,serial=NEW"]

COMMON = r"""
    dmesg -n 1
    by_id() { udevadm wait -t 60 /dev/disk/by-id/$1; basename $(readlink -f /dev/disk/by-id/$1); }
    BAD=$(by_id nvme-QEMU_NVMe_Ctrl_BAD)
    STUCK=$(by_id nvme-QEMU_NVMe_Ctrl_STUCK)
    BADATA=$(by_id ata-QEMU_HARDDISK_BADATA)
    modprobe scsi_debug dev_size_mb=16
    DEBUG_DRIVER=/sys/bus/pseudo/drivers/scsi_debug
    wait_until compgen -G "$DEBUG_DRIVER/adapter0/host*/target*/*/block/*" >/dev/null
    DEBUG=$(ls $DEBUG_DRIVER/adapter0/host*/target*/*/block)
    udevadm settle

    read_block() { dd if=/dev/$1 of=/dev/null bs=4k count=1 skip=$2 iflag=direct 2>/dev/null; }
    logged() { [ "$(dmesg | grep -c "$1")" -ge ${2-1} ]; }
    points() { statspool history -c statspool.conf --lines "$1"; }
    has() { points $1 2>/dev/null | grep "$2" >/dev/null; }
    start() { statspool run -c statspool.conf 2>>agent.log & agent=$!; }
    stop() { kill $agent; wait $agent; }
    collector() { pgrep -P $agent -f kernellog; }
    """

FIRST_BOOT = r"""
    for name in NVME0 NVME1 NVME_SHARED SCSI0 SCSI1 PATH_A PATH_B SATA BAD STUCK BADATA DEBUG; do
        echo "$name ${!name#/dev/}"
    done >names
    echo DEBUG_SERIAL $(tail -c +5 /sys/block/$DEBUG/device/vpd_pg80) >>names
    for drive in /sys/block/*; do
        serial=$(cat $drive/device/serial 2>/dev/null || tail -c +5 $drive/device/vpd_pg80)
        echo ${drive##*/} $(cat $drive/dev 2>/dev/null || echo -) \
            $(readlink /sys/class/block/${drive##*/}) $serial
    done >drives
    setpriv --reuid 65534 --regid 65534 --clear-groups statspool sample -c /dev/null kernellog \
        2>unprivileged || true
    start
    wait_until test -e /run/spool/kernellog

    modprobe -a raid1 dm_multipath dm_round_robin btrfs xfs
    addpart $SCSI0 1 2048 1000000
    addpart $SCSI1 1 2048 1000000
    mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
        --metadata=1.2 ${SCSI0}1 $NVME1
    vgcreate -qq vg /dev/md0
    lvcreate -qq -y -L 16M -n data vg
    lvcreate -qq -y -L 16M -n osd vg
    dmsetup create mpath --table "0 2097152 multipath 0 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
    mkdir -p /mnt/{ext4,xfs,btrfs,bound} /var/lib/ceph/osd/ceph-3
    ln -s /dev/vg/osd /var/lib/ceph/osd/ceph-3/block
    ln -s /dev/mapper/mpath /var/lib/ceph/osd/ceph-3/block.db
    mkfs.ext4 -q -E nodiscard,lazy_itable_init=0 /dev/vg/data
    mkfs.xfs -qK ${SCSI1}1
    mkfs.btrfs -qK -b 128M -d raid1 -m raid1 $NVME_SHARED $SATA >/dev/null
    udevadm settle
    udevadm control --stop-exec-queue
    mount /dev/vg/data /mnt/ext4
    mount --bind /mnt/ext4 /mnt/bound
    mount -o device=$SATA $NVME_SHARED /mnt/btrfs
    mount ${SCSI1}1 /mnt/xfs
    date +%s >mounted
    wait_until has topology upper=/mnt/xfs
    points topology >stack

    # Medium errors: one while the agent runs, one while it does not, and one after a kill.
    echo 2 >$DEBUG_DRIVER/opts
    ! read_block $DEBUG 582
    stop
    ! read_block $DEBUG 582
    date +%s >while_stopped
    sleep 4
    start
    wait_until collector >/dev/null
    sleep 4
    kill -KILL $(collector)
    ! read_block $DEBUG 582
    echo "<3>critical medium error, dev $DEBUG, sector 1 op 0x0:(READ)" >/dev/kmsg

    # Timeouts that the kernel aborts and retries without a word.
    echo 1 >/sys/block/$DEBUG/device/timeout
    echo 4 >$DEBUG_DRIVER/opts
    echo 2 >$DEBUG_DRIVER/every_nth
    until (($(</sys/block/$DEBUG/device/iotmo_cnt) >= 4)); do read_block $DEBUG 0; done
    echo 0 >$DEBUG_DRIVER/every_nth
    cat /sys/block/$DEBUG/device/iotmo_cnt >timeouts

    for _ in 1 2 3; do ! read_block $BAD 1000; done
    ! read_block $BADATA 1000
    echo 500 >/sys/block/$STUCK/queue/io_timeout
    until logged "timeout, reset controller" 3; do
        dd if=/dev/zero of=/dev/$STUCK bs=128k count=1 oflag=direct status=none || true
    done

    # A correctable error at the port above a drive: its address, 1 << 6, and no header.
    modprobe aer_inject
    port=$(basename $(readlink -f /sys/block/$BAD/device/device/..))
    { printf "\\0\\x${port:8:2}\\0\\0\\0\\0\\0\\0\\x40"; head -c 23 /dev/zero; } >/run/aer
    cat /run/aer >/dev/aer_inject
    mount -t debugfs debugfs /sys/kernel/debug
    modprobe mce-inject
    (cd /sys/kernel/debug/mce-inject; echo sw >flags; echo 0x9c00000000000090 >status; echo 1 >bank)
    mkdir /sys/fs/cgroup/small
    echo 8M >/sys/fs/cgroup/small/memory.max
    ! (echo $BASHPID >/sys/fs/cgroup/small/cgroup.procs; exec dd if=/dev/zero bs=64M count=1)
    fsfreeze --freeze /mnt/ext4
    echo 2 >/proc/sys/kernel/hung_task_timeout_secs
    touch /mnt/ext4/frozen &
    wait_until logged "task touch:.* blocked"
    echo 0 >/proc/sys/kernel/hung_task_timeout_secs
    fsfreeze --unfreeze /mnt/ext4

    dmsetup message mpath 0 fail_path $PATH_B
    mdadm -q /dev/md0 --fail ${SCSI0}1
    wait_until mdadm -q /dev/md0 --remove ${SCSI0}1
    ext4=/sys/fs/ext4/$(basename $(readlink -f /dev/vg/data))
    echo 0 >$ext4/err_ratelimit_interval_ms
    for _ in {1..200}; do echo flood >$ext4/trigger_fs_error; done

    # A drive is pulled from under XFS, and returns under another name.
    touch /mnt/xfs/before
    sync -f /mnt/xfs
    echo offline >/sys/block/${SCSI1#/dev/}/device/state
    touch /mnt/xfs/after || true
    sync -f /mnt/xfs || true
    echo 1 >/sys/block/${SCSI1#/dev/}/device/delete
    wait_until has kernel_event kind=removed
    echo "- - -" >/sys/class/scsi_host/$(basename /sys/bus/virtio/devices/*/host*)/scan
    wait_until has kernel_event kind=added
    echo "RETURNED $(ls /sys/bus/virtio/devices/*/host*/target*:0:1/*/block)" >>names
    dd if=/dev/kmsg of=kmsg bs=8k iflag=nonblock 2>/dev/null || true

    kill -STOP $(collector)
    for _ in {1..400}; do printf '<7>%900s\n' filler >/dev/kmsg; done
    kill -CONT $(collector)
    wait_until has kernel_event kind=overflow
    statspool status -c statspool.conf >status || true

    # The last thing before a crash: no clean stop follows.
    echo 1 >/sys/block/${NVME0#/dev/}/device/device/remove
    sleep 12
    kill -KILL $agent
    points kernel_event >events
    points topology >topology
    cp /run/spool/kernellog cursor
    """

SECOND_BOOT = r"""
    echo "SCSI1 ${SCSI1#/dev/}" >names
    ! read_block $BAD 1000
    mkdir /run/spool
    cp cursor /run/spool/kernellog
    start
    wait_until has kernel_event kind=medium_error
    stop
    points kernel_event >events
    """


class Boot:
    def __init__(self, run):
        self.run = run
        self.names = dict(line.split() for line in run.text("names").splitlines())
        self.events = run.points("events")
        self.debug_drive = self.names.get("DEBUG"), self.names.get("DEBUG_SERIAL")

    def counts(self, kind, *tags):
        """{(device, serial, further tags): the sum of the counts}"""
        counts = Counter()
        for point in self.events:
            if point.tags["kind"] == kind:
                key = tuple(point.tags.get(tag) for tag in ("device", "serial", *tags))
                counts[key] += point.fields["count"]
        return counts

    def logged(self, text):
        return self.run.text("kmsg").count(text)


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def boot(guest, kernel):
    return Boot(guest.run(COMMON + FIRST_BOOT, kernel, {"statspool.conf": CONFIG}, SICK_DRIVES))


def last_edges(points):
    newest = max(point.time for point in points)
    return {(point.tags["upper"], point.tags["lower"]) for point in points if point.time == newest}


def test_medium_errors_are_counted_once_across_a_restart_and_a_kill(boot):
    assert boot.counts("medium_error")[boot.debug_drive] == 3
    points = [point for point in boot.events
              if point.tags["kind"] == "medium_error" and point.tags["serial"] != "BAD"]
    assert all("Sense Key : Medium Error" in point.fields["message"] for point in points)
    assert min(abs(point.time // 10**9 - int(boot.run.text("while_stopped")))
               for point in points) <= 1


def test_no_point_overwrites_another(boot):
    keys = [(tuple(point.tags.items()), point.time) for point in boot.events]
    assert len(keys) == len(set(keys))


def test_scsi_timeouts_that_are_not_logged(boot):
    assert boot.counts("timeout")[boot.debug_drive] == int(boot.run.text("timeouts"), 16)


def test_no_other_fault_counts_as_a_timeout(boot):
    assert set(boot.counts("timeout")) == {boot.debug_drive, (boot.names["STUCK"], "STUCK")}


def test_nvme_timeouts_and_resets(boot):
    stuck = boot.names["STUCK"], "STUCK"
    assert boot.counts("reset")[stuck] == boot.logged("timeout, reset controller") >= 3
    assert boot.counts("timeout")[stuck] == boot.logged("timeout, aborting") >= 3


def test_drives_that_fail_their_reads(boot):
    assert boot.counts("medium_error")[boot.names["BAD"], "BAD"] == 3
    assert boot.counts("io_error")[boot.names["BADATA"], "BADATA"] == 1


def test_xfs_shuts_down_on_a_drive_that_is_then_pulled(boot):
    drive = boot.names["SCSI1"]
    assert set(boot.counts("fs_shutdown", "partition")) == {(drive, "SCSI1", f"{drive}1")}
    assert set(boot.counts("offline")) == {(drive, "SCSI1")}


def test_drives_that_go_and_return(boot):
    assert boot.names["RETURNED"] != boot.names["SCSI1"]
    assert boot.counts("removed") == {(boot.names["SCSI1"], "SCSI1"): 1,
                                      (boot.names["NVME0"], "NVME0"): 1}
    assert boot.counts("added") == {(boot.names["RETURNED"], "SCSI1"): 1}


def test_a_member_a_path_and_a_pci_port_lead_to_their_drives(boot):
    names = boot.names
    assert boot.counts("raid_failure", "partition") == {
        (names["SCSI0"], "SCSI0", names["SCSI0"] + "1"): 1}
    assert boot.counts("path_failure") == {(names["PATH_B"], "PATHS"): 1}
    assert boot.counts("pcie_error") == {(names["BAD"], "BAD"): 1}


@pytest.mark.parametrize("kind", ["hung_task", "oom_kill", "machine_check"])
def test_faults_of_the_machine(boot, kind):
    assert set(boot.counts(kind)) == {(None, None)}


def test_a_flood_becomes_counts(boot):
    points = [point for point in boot.events if point.tags.get("volume") == "vg-data"]
    assert sum(point.fields["count"] for point in points) == 200 and len(points) < 20


def test_an_overflow_is_told(boot):
    assert boot.counts("overflow")[None, None] > 100
    assert "overwritten" in boot.run.text("status")


def test_healthy_drives_have_no_events(boot):
    assert not {point.tags.get("device") for point in boot.events} & {
        boot.names[name] for name in ("NVME1", "NVME_SHARED", "PATH_A", "SATA")}


def test_without_the_privilege_it_says_what_is_missing(boot):
    assert "CAP_SYSLOG" in boot.run.text("unprivileged")


def test_the_topology_of_a_stack_and_its_changes(boot):
    names = boot.names
    member, xfs = names["SCSI0"] + "1", names["SCSI1"] + "1"
    lasting = {
        ("/mnt/ext4", "vg-data"), ("vg-data", "md0"), ("vg-osd", "md0"), ("md0", names["NVME1"]),
        ("osd.3", "vg-osd"), ("osd.3", "mpath"), ("mpath", names["PATH_A"]),
        ("mpath", names["PATH_B"]), ("/mnt/btrfs", names["NVME_SHARED"]),
        ("/mnt/btrfs", names["SATA"])}
    stack = boot.run.points("stack")
    assert last_edges(stack) == lasting | {
        ("md0", member), (member, names["SCSI0"]), ("/mnt/xfs", xfs), (xfs, names["SCSI1"])}
    assert min(point.time for point in stack if point.tags["upper"] == "/mnt/xfs") <= (
        int(boot.run.text("mounted")) + 5) * 10**9
    assert last_edges(boot.run.points("topology")) == lasting


def test_after_a_reboot_drives_are_known_by_their_serial_numbers(guest, kernel, boot):
    files = {"statspool.conf": CONFIG, "cursor": boot.run.text("cursor")}
    again = Boot(guest.run(COMMON + SECOND_BOOT, kernel, files, SICK_DRIVES + NEW_DRIVE))
    assert again.names["SCSI1"] != boot.names["RETURNED"]
    assert sorted((point.tags["kind"], point.tags["serial"]) for point in again.events) == [
        ("added", "NEW"), ("added", "NVME0"), ("medium_error", "BAD")]
