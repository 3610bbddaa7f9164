"""kernellog on logs recorded in the guest, and on lines made from the kernel's format strings."""
import os
import shutil
import time
from collections import Counter

import pytest

from harness import DATA, parse_points, wait_until
from harness.guest import KERNELS
from harness.roots import BOOT_TIME

PCI = "../../devices/pci0000:00"
DRIVES = f"""\
sda 8:0 {PCI}/0000:00:1f.2/ata3/host2/target2:0:0/2:0:0:0/block/sda ATA0
sdb 8:16 {PCI}/0000:00:1f.2/ata3/host2/target2:0:1/2:0:1:0/block/sdb ATA1
sdc 8:32 {PCI}/0000:00:02.0/0000:3b:00.0/host0/port-0:4/target0:0:4/0:0:4:0/block/sdc SAS
sdd 8:48 ../../devices/platform/host9/session2/target9:0:0/9:0:0:1/block/sdd ISCSI
sde 8:64 {PCI}/0000:00:03.0/0000:41:00.1/host7/rport-7:0-2/target7:0:0/7:0:0:3/block/sde FC
nvme1n1 259:0 {PCI}/0000:00:1c.0/0000:5e:00.0/nvme/nvme5/nvme1n1 PCIE
nvme2n1 259:1 ../../devices/virtual/nvme-subsystem/nvme-subsys2/nvme2n1 FABRIC
nvme2c1n1 - ../../devices/virtual/nvme-fabrics/ctl/nvme1/nvme2c1n1 FABRIC
"""
SERIALS = {line.split()[0]: line.split()[3] for line in DRIVES.splitlines()}

# The kind, the device and the message. A dash stands for no device, or no event.
MESSAGES = r"""
io_error sdc print_req_error: I/O error, dev sdc, sector 8
io_error sdc blk_update_request: critical target error, dev sdc, sector 8 op 0x1:(WRITE) flags 0x0
io_error nvme2n1 recoverable transport error, dev nvme2c1n1, sector 0 op 0x0:(READ) flags 0x0
io_error sdd reservation conflict error, dev sdd, sector 0 op 0x1:(WRITE) flags 0x0
io_error nvme1n1 Buffer I/O error on dev nvme1n1p2, logical block 0, async page read
io_error sdz I/O error, dev sdz, sector 0 op 0x0:(READ) flags 0x0
io_error sdc md/raid1:md0: sdc1: unrecoverable I/O read error for block 8
io_error sdc sd 0:0:4:0: [sdc] tag#1 Sense Key : Hardware Error [current]
- - critical target error, dev sdc, sector 0 op 0x3:(DISCARD) flags 0x0
- - operation not supported error, dev sdc, sector 0 op 0x9:(WRITE_ZEROES) flags 0x0
- - I/O error, dev sr0, sector 0 op 0x0:(READ) flags 0x0
- - sd 0:0:4:0: [sdc] tag#1 Sense Key : Illegal Request [current]
- - nvme5: Identify(0x6), Invalid Field in Command (sct 0x0 / sc 0x2) DNR
medium_error sdb ata3.01: error: { UNC }
medium_error sdc print_req_error: critical medium error, dev sdc, sector 8
medium_error sdc sd 0:0:4:0: [sdc] tag#1 Sense Key : 0x3 [current]
timeout sda ata3.00: cmd 60/08:00 tag 0 ncq dma 4096 in\x0a         res 40/00:01 Emask 0x4 (timeout)
timeout sda ata3.00: qc timeout after 5000 msecs (cmd 0xec)
timeout sdc sd 0:0:4:0: attempting task abort!scmd(0x1), outstanding for 30 ms & timeout 30 ms
timeout sdc sd 0:0:4:0: timing out command, waited 180s
timeout sdc sd 0:0:4:0: [sdc] tag#3 FAILED Result: hostbyte=DID_TIME_OUT driverbyte=DRIVER_OK
timeout nvme1n1 nvme nvme5: I/O 7 QID 1 timeout, aborting
timeout nvme2n1 nvme nvme1: queue 3: timeout request 0x4 type 4
timeout nvme2n1 nvme nvme1: NVME-FC{0.2}: io timeout: opcode 2 fctype 0 w10/11: x0/x0
reset nvme1n1 nvme nvme5: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0xffff
reset sda,sdb ata3: hard resetting link
reset sdc scsi target0:0:4: attempting target reset! scmd(0x1)
reset sdc sd 0:0:4:0: Power-on or device reset occurred
reset sdc smartpqi 0000:3b:00.0: resetting scsi 0:0:4:0
reset - mpt3sas_cm0: attempting host reset! scmd(0x1)
reset - megaraid_sas 0000:3b:00.0: resetting fusion adapter scsi0.
- - scsi 0:0:9:0: Power-on or device reset occurred
offline sdb ata3.01: disabled
offline sdb ata3.01: disable device
offline sdc sd 0:0:4:0: Device offlined - not ready after error recovery
offline nvme1n1 nvme nvme5: Removing after probe failure status: -19
offline nvme1n1 nvme nvme5: Disabling device after reset failure: -19
link sda,sdb ata3: SError: { UnrecovData 10B8B BadCRC }
link sda,sdb ata3: limiting SATA link speed to 3.0 Gbps
link sdd  connection2:0: detected conn error (1020)
link nvme2n1 nvme nvme1: starting error recovery
link nvme1n1 pcieport 0000:00:1c.0: pciehp: Slot(7): Link Down
link nvme1n1 pciehp 0000:00:1c.0:pcie004: Slot(7): Link Down
- - pcieport 0000:00:1c.0: pciehp: Slot(7): Link Down/Up ignored (recovered by DPC)
- - ata4: SATA link down (SStatus 0 SControl 300)
path_failure sdc device-mapper: multipath: Failing path 8:32.
path_failure sdd  session2: session recovery timed out after 120 secs
path_failure sde  rport-7:0-2: blocked FC remote port time out: removing target and saving binding
path_failure nvme2n1 block nvme2n1: no usable path - requeuing I/O
path_failure nvme2n1 block nvme2n1: no path available - requeuing I/O
raid_failure sdb md/raid:md1: Disk failure on sdb3, disabling device.
raid_failure nvme1n1 md/raid0md2: Disk failure on nvme1n1 detected, failing array.
raid_failure sda device-mapper: raid1: Primary mirror (8:0) failed while out-of-sync
fs_error sdc XFS (sdc1): Metadata CRC error detected at xfs_agf_read_verify+0x1, xfs_agf block 0x1
fs_error sdc sdc1: writeback error on inode 131, offset 0, sector 96
fs_error sda EXT4-fs warning (device sda2): ext4_end_bio:343: I/O error 10 writing to inode 12
fs_error sdb BTRFS error (device sda: state M): bdev /dev/sdb errs: wr 1, rd 0, flush 0
fs_error dm-3 BTRFS error (device sda): bdev /dev/mapper/vg-data errs: wr 0, rd 1, flush 0
fs_error sda BTRFS: error (device sda state A) in btrfs_run_delayed_refs:2: errno=-5 IO failure
fs_shutdown sda BTRFS info (device sda state EA): forced readonly
fs_shutdown dm-3 Aborting journal on device dm-3-8.
fs_shutdown sdc XFS (sdc1): Log I/O Error Detected.  Shutting down filesystem
- - EXT4-fs (sda2): re-mounted. Opts: errors=remount-ro
- - EXT4-fs (sda2): error count since last fsck: 3
io_error dm-3 device-mapper: thin: 253:3: switching pool to out-of-data-space (queue IO) mode
io_error dm-3 device-mapper: thin: 253:3: metadata operation 'dm_pool_commit' failed: error = -5
offline dm-3 device-mapper: thin: 253:3: switching pool to read-only mode
offline - device-mapper: thin: 253:9: switching pool to fail mode
- - device-mapper: thin: 253:3: switching pool to write mode
offline - device-mapper: snapshots: Invalidating snapshot: Unable to allocate exception.
offline - device-mapper: snapshots: Snapshot overflowed: Unable to allocate exception.
reset - mpt3sas_cm0: fault_state(0x2622)!
reset - mpt2sas_cm1: sending diag reset !!
- - mpt3sas_cm0: diag reset: SUCCESS
raid_failure - megaraid_sas 0000:3b:00.0: 50 (8123s/0x0001/CRIT) - VD 00/0 is now DEGRADED
raid_failure - megaraid_sas 0000:3b:00.0: 51 (8123s/0x0001/WARN) - VD 01/1 is now PARTIALLY DEGRADED
offline - megaraid_sas 0000:3b:00.0: 52 (8123s/0x0001/FATAL) - VD 00/0 is now OFFLINE
- - megaraid_sas 0000:3b:00.0: 53 (8123s/0x0001/info) - VD 00/0 is now OPTIMAL
fs_shutdown - WARNING: Pool 'a' has encountered an uncorrectable I/O failure and has been suspended.
- - WARNING: Pool 'a' was suspended and is being resumed. Failed I/O will be retried.
io_error sdb zio pool=tank vdev=/dev/sdb1 error=5 type=1 offset=270336 size=8192 flags=721089
io_error dm-3 zio pool=tank vdev=/dev/mapper/vg-data error=5 type=2 offset=0 size=8192 flags=1
medium_error sdb zio pool=tank vdev=/dev/sdb1 error=61 type=1 offset=0 size=8192 flags=1
- - zio pool=tank vdev=/dev/sdb1 error=95 type=5 offset=0 size=0 flags=1
- - zio pool=tank vdev=/dev/sdb1 error=5 type=6 offset=0 size=8192 flags=1
io_error sda md/raid:md0: read error corrected (8 sectors at 1234 on sda1)
io_error sda md/raid:md0: read error not correctable (sector 1234 on sda1).
io_error sda md/raid:md0: read error NOT corrected!! (sector 1234 on sda1).
io_error - md: super_written gets error=-5
io_error drbd0 drbd r0/0 drbd0: Local IO failed in drbd_request_endio. Detaching...
io_error drbd12 block drbd12: Local IO failed in __req_mod.
io_error sdc bcache: bch_cache_set_error() error on 1-2: sdc1: too many IO errors reading btree
offline - bcache: bch_cache_set_error() error on 1-2: bad btree header, disabling caching
offline bcache0 bcache: bch_cached_dev_error() stop bcache0: too many IO errors on backing device sd
- - bcache: register_cache() registered cache device sdc1
io_error rbd0 rbd: rbd0: write at objno 12 0~4096 result -108
- - rbd: rbd0: capacity 1073741824 features 0x3d
timeout nbd0 block nbd0: Connection timed out, retrying (1/1 alive)
timeout nbd10 block nbd10: Connection timed out
nfs_timeout - nfs: server filer1 not responding, still trying
- - nfs: server filer1 OK
oom_kill - Killed process 7 (dd) total-vm:1kB, anon-rss:1kB, file-rss:0kB, shmem-rss:0kB
oom_kill - Out of memory: Killed process 7 (dd) total-vm:1kB, anon-rss:1kB, file-rss:0kB
- - Out of memory: Kill process 7 (dd) score 9 or sacrifice child
pcie_error nvme1n1 nvme 0000:5e:00.0: AER: PCIe Bus Error: severity=Corrected, type=Physical Layer
pcie_error nvme1n1 dpc 0000:00:1c.0:pcie010: DPC containment event, status:0x1f01 source:0x0000
pcie_error - mpt3sas 0000:3b:00.0: AER: aer_status: 0x00000001, aer_mask: 0x00000000
machine_check - EDAC MC0: 1 CE memory read error on CPU_SrcID#0_MC#0_Chan#1_DIMM#0 (channel:1)
machine_check - {1}[Hardware Error]:   section_type: memory error
machine_check - Memory failure: 0x1234: recovery action for dirty LRU page: Recovered
- - EDAC MC0: Giving out device to module skx_edac controller Skylake Socket#0 IMC#0
- - audit: type=1400 name="x: I/O error, dev sda, sector 0"
""".strip().split("\n")


class Kernel:
    """The log and the drives of a synthetic root."""

    def __init__(self, root):
        self.root = root
        self.boot("first")

    def boot(self, boot_id):
        self.sequence = 0
        self.root.write("proc/sys/kernel/random/boot_id", f"{boot_id}\n").write("dev/kmsg", "")

    def log(self, *texts, at=None, priority=3):
        microseconds = int((time.monotonic() if at is None else at) * 1e6)
        with open(self.root.path / "dev/kmsg", "a", errors="surrogateescape") as log:
            for text in texts:
                log.write(f"{priority},{self.sequence},{microseconds},-;{text}\n SUBSYSTEM=x\n")
                self.sequence += 1

    def add(self, listing):
        """Each drive appears whole, as it does in sysfs."""
        for line in listing.splitlines():
            name, number, link, serial = line.split()
            self.root.link(f"sys/class/block/{name}", link)
            self.root.write("new/device/serial", f"{serial}\n").write("new/dev", f"{number}\n")
            os.renames(self.root.path / "new", self.root.path / "sys/block" / name)

    def remove(self, name):
        shutil.rmtree(self.root.path / "sys/block" / name)
        (self.root.path / "sys/class/block" / name).unlink()


@pytest.fixture
def kernel(root):
    kernel = Kernel(root)
    kernel.add(DRIVES)
    return kernel


def drive(name, like, serial):
    """A listing for a drive in the place of another."""
    line = next(line for line in DRIVES.splitlines() if line.startswith(f"{like} "))
    return line.replace(like, name).replace(SERIALS[like], serial)


def failed(name):
    return f"I/O error, dev {name}, sector 8 op 0x0:(READ) flags 0x0"


def totals(points):
    """{(kind, device, serial): the sum of the counts}"""
    counts = Counter()
    for point in points:
        counts[tuple(map(point.tags.get, ("kind", "device", "serial")))] += point.fields["count"]
    return counts


def test_each_message_has_its_kind_and_its_drive(root, kernel, snapshots):
    root.link("dev/mapper/vg-data", "../dm-3")
    root.link("sys/dev/block/253:3", "../../devices/virtual/block/dm-3")
    expected = []
    for second, row in enumerate(MESSAGES):
        kind, devices, text = row.split(" ", 2)
        kernel.log(text, at=second + 0.5)
        expected += [(text, kind, device, SERIALS.get(device), second + 1)
                     for device in devices.split(",") if kind != "-"]
    snapshots.take(0)
    points = snapshots.points("kernel_event")
    assert [(point.fields["message"], point.tags["kind"], point.tags.get("device", "-"),
             point.tags.get("serial"), point.time // 10**9 - BOOT_TIME)
            for point in points] == expected
    assert {point.tags.get("volume") for point in points
            if point.tags.get("device") == "dm-3"} == {"vg-data"}
    assert {point.tags.get("partition") for point in points} == {
        None, "sda1", "sdb1", "nvme1n1p2", "sdc1", "sdb3", "sda2"}


@pytest.mark.parametrize("version", KERNELS)
def test_a_recorded_log(root, snapshots, version):
    """From the boot on, so it also shows that the messages of healthy drives make no events."""
    kernel = Kernel(root)
    listing = (DATA / f"kernellog/{version}.drives").read_text()
    kernel.add(listing)
    [scsi_debug] = [line.split()[-1] for line in listing.splitlines() if "/pseudo_0/" in line]
    snapshots.take(-999)
    root.write("dev/kmsg", (DATA / f"kernellog/{version}.kmsg").read_text())
    snapshots.take(0)
    counts = Counter()
    for (kind, _, serial), count in totals(snapshots.points("kernel_event")).items():
        counts[kind, serial] += count
    exact = {("medium_error", scsi_debug): 3, ("medium_error", "BAD"): 3,
             ("io_error", "BADATA"): 1, ("fs_error", None): 200,
             ("pcie_error", "BAD"): 1, ("raid_failure", "SCSI0"): 1, ("path_failure", "PATHS"): 1,
             ("oom_kill", None): 1, ("machine_check", None): 1}
    assert {key: counts[key] for key in exact} == exact
    assert set(counts) - set(exact) == {
        ("timeout", "STUCK"), ("reset", "STUCK"), ("hung_task", None), ("offline", "SCSI1"),
        ("io_error", "SCSI1"), ("fs_error", "SCSI1"), ("fs_shutdown", "SCSI1")}


def test_only_the_kernels_own_lines_count(kernel, snapshots):
    for priority in (11, 30, 8 * 23 + 3):
        kernel.log(failed("sda"), at=1, priority=priority)
    snapshots.take(0)
    assert snapshots.points("kernel_event") == []


def test_a_flood_is_a_count_and_several_lines_about_one_fault_count_once(kernel, snapshots):
    first = "sd 0:0:4:0: [sdc] tag#1 Sense Key : Medium Error [current] \"\\x5c\udcff"
    kernel.log(*[first, "critical medium error, dev sdc, sector 8"] * 20000, at=7.5)
    snapshots.take(0)
    [point] = snapshots.points("kernel_event")
    assert point.fields == {"count": 20000, "message": first.replace("\udcff", "\\xff")}


def test_a_reset_while_a_disk_is_attached_is_no_event(kernel, snapshots):
    reset = "sd 0:0:4:0: Power-on or device reset occurred"
    kernel.log("scsi 0:0:4:0: Direct-Access     SEAGATE  ST4000NM0023     0004 PQ: 0 ANSI: 6",
               reset, "sd 0:0:4:0: [sdc] Attached SCSI disk", reset, at=1)
    snapshots.take(0)
    assert totals(snapshots.points("kernel_event")) == {("reset", "sdc", "SAS"): 1}


def test_a_drive_keeps_its_messages_after_it_has_gone_and_returned(kernel, snapshots):
    snapshots.take(0)
    kernel.log("sd 0:0:4:0: rejecting I/O to offline device", at=1001)
    kernel.remove("sdc")
    snapshots.take(2)
    kernel.add(drive("sdq", "sdc", "SAS"))
    snapshots.take(4)
    kernel.log("XFS (sdc1): log I/O error -5", "sd 0:0:4:0: timing out command, waited 9s", at=1005)
    snapshots.take(6)
    assert totals(snapshots.points("kernel_event")) == {
        ("offline", "sdc", "SAS"): 1, ("removed", "sdc", "SAS"): 1, ("added", "sdq", "SAS"): 1,
        ("fs_error", "sdc", "SAS"): 1, ("timeout", "sdq", "SAS"): 1}


def test_a_new_drive_is_not_blamed_for_the_one_whose_name_it_takes(kernel, snapshots):
    snapshots.take(0)
    kernel.log(failed("sdc"), at=1001)
    kernel.remove("sdc")
    kernel.add(drive("sdc", "sdc", "FRESH"))
    snapshots.take(60)
    assert totals(snapshots.points("kernel_event")) == {
        ("io_error", "sdc", None): 1, ("removed", "sdc", "SAS"): 1, ("added", "sdc", "FRESH"): 1}


def test_after_a_reboot_a_drive_is_known_by_its_serial_number(kernel, snapshots):
    kernel.log(failed("sda"), failed("sda"), at=5)
    snapshots.take(0)
    kernel.boot("second")
    kernel.log(failed("sdc"), at=5)
    for name in ("sda", "sdc", "sdd"):
        kernel.remove(name)
    kernel.add(drive("sdc", "sda", "ATA0"))
    later = BOOT_TIME + 2000
    snapshots.take(-990, later)
    kernel.add(drive("sdd", "sdd", "ISCSI"))
    snapshots.take(-980, later)
    kernel.remove("sdc")
    snapshots.take(-970, later)
    kernel.add(drive("sdc", "sda", "ATA0"))
    snapshots.take(-960, later)
    snapshots.take(0, later)
    assert totals(snapshots.points("kernel_event")) == {
        ("io_error", "sda", "ATA0"): 2, ("io_error", "sdc", "ATA0"): 1,
        ("removed", "sdc", "ATA0"): 1, ("added", "sdc", "ATA0"): 1, ("removed", None, "SAS"): 1}


def test_timeouts_that_the_kernel_only_counts(root, kernel, snapshots):
    """Those of an ATA drive are all logged, and its count also rises with other errors."""
    root.write("sys/block/sda/device/vendor", "ATA     \n")
    for name in ("sda", "sdc"):
        root.write(f"sys/block/{name}/device/iotmo_cnt", "0x9\n")
    snapshots.take(0)
    for name in ("sda", "sdc"):
        root.write(f"sys/block/{name}/device/iotmo_cnt", "0xd\n")
    kernel.log("sd 0:0:4:0: attempting task abort! scmd(1)", at=1002)
    snapshots.take(10)
    snapshots.take(20)
    assert totals(snapshots.points("kernel_event")) == {("timeout", "sdc", "SAS"): 4}


@pytest.mark.parametrize("drift", [-300, 300])
def test_the_logs_clock_may_have_drifted(kernel, snapshots, drift):
    snapshots.take(0)
    kernel.log(failed("sda"), at=1000.5 + drift)
    snapshots.take(1)
    kernel.log(failed("sdb"), at=1100.5 + drift)
    snapshots.take(200)
    [(first, *_), (second, *_)] = snapshots.series("kernel_event", "device", "count")
    assert first == 1 and second in (100, 101)


def test_a_snapshot_has_only_the_messages_that_match(agent, root, kernel, tmp_path):
    kernel.log("usb 1-1: SerialNumber: private", "ata3.01: error: { UNC }", "more", at=0)
    agent.configure(f"[agent]\nroot = {root}\ncollectors = kernellog")
    agent.command("snapshot", tmp_path / "copy")
    assert "private" not in (tmp_path / "copy/dev/kmsg").read_text()
    assert totals(agent.points("replay", tmp_path / "copy")) == totals(agent.points("sample")) == {
        ("medium_error", "sdb", "ATA1"): 1}


def recorded(agent):
    lines = agent.command("history", "--lines", "kernel_event", status=None).stdout
    return parse_points(lines)


@pytest.fixture
def running(agent, root, kernel):
    agent.configure(f"[agent]\nroot = {root}\ncollectors = kernellog")
    return agent


def test_nothing_is_repeated_or_skipped_across_restarts(running, kernel):
    def wait_for(count):
        wait_until(lambda: totals(recorded(running))["io_error", "sdc", "SAS"] >= count, "events")

    for count in range(1, 7, 2):
        kernel.log(failed("sdc"))
        running.start()
        wait_for(count)
        kernel.log(failed("sdc"))
        running.stop()
    kernel.remove("sdc")
    running.start()
    wait_until(lambda: totals(recorded(running))["removed", "sdc", "SAS"], "the removal")
    running.stop()
    kernel.boot("second")
    kernel.log(failed("sda"))
    running.start()
    wait_until(lambda: totals(recorded(running))["io_error", "sda", "ATA0"], "the new boot's log")
    points = recorded(running)
    assert totals(points) == {("io_error", "sdc", "SAS"): 6, ("removed", "sdc", "SAS"): 1,
                              ("io_error", "sda", "ATA0"): 1}
    assert len({(tuple(point.tags.items()), point.time) for point in points}) == len(points)


def test_an_overflow_is_an_event_and_trouble(running, kernel):
    kernel.sequence = 5000  # what was lost before the first run is no loss
    kernel.log("anything")
    running.start()
    wait_until((running.spool / "kernellog").exists, "the cursor")
    running.stop()
    kernel.sequence += 70
    kernel.log("anything")
    running.start()
    assert totals(wait_until(lambda: recorded(running), "the event")) == {
        ("overflow", None, None): 70}
    assert "overwritten 70 messages" in running.command("status", status=None).stdout


def test_a_damaged_cursor_is_reported_and_the_collector_goes_on(running, kernel):
    running.start().stop()
    (running.spool / "kernellog").write_text("# statspool kernellog 1 00000000\n1 2 3\n")
    kernel.log(failed("sda"))
    running.start()
    wait_until(lambda: recorded(running), "the event")
    assert "messages may be repeated" in running.log


def test_without_a_log_it_is_idle_unless_it_is_asked_for(agent, root):
    agent.configure(f"[agent]\nroot = {root}\ncollectors =\n[collector kernellog]\nenabled = auto")
    assert agent.command("sample").stdout == ""
    assert "dev/kmsg" in agent.command("sample", "kernellog", status=1).stderr
