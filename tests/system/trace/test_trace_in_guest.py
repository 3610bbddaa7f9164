"""latencystat and processstat on sick drives and on stacks of devices, against fio's account."""
import json
import re

import pytest

from harness.guest import KERNELS
from harness.traced import REFERENCE_READS, Window

DRIVES = {"TAIL": "scsi", "NVTAIL": "nvme", "NVFAIL": "nvme", "HELD": "scsi", "EARLY": "nvme"}

SCRIPT = f"REFERENCE_READS={REFERENCE_READS}" + r"""
modprobe -a raid0 raid1 dm_multipath dm_round_robin dm_crypt dm_flakey dm_delay dm_zero
# udev would read each new device, perhaps while it is counted.
udevadm settle
udevadm control --stop-exec-queue
export MDADM_NO_UDEV=1 DM_DISABLE_UDEV=1
name() { basename "$(readlink "/sys/dev/block/$(stat -Lc %Hr:%Lr "$1")")"; }
by_serial() { readlink -f "$(ls /dev/disk/by-id/*_$1 | sed -n 1p)"; }
mapped() {
    dmsetup create $1 --table "$2"
    ln -sf ../$(name /dev/mapper/$1) /dev/mapper/$1
}
TAIL=$(readlink -f /dev/disk/by-id/wwn-0x500000000000010a)
HELD=$(readlink -f /dev/disk/by-id/wwn-0x500000000000010d)
NVTAIL=$(by_serial NVTAIL) NVFAIL=$(by_serial NVFAIL) EARLY=$(by_serial EARLY)

for drive in $SCSI0 $SCSI1; do addpart $drive 1 2048 400000; addpart $drive 2 500000 100000; done
mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
    ${SCSI0}1 ${SCSI1}1
mdadm -q --create /dev/md1 --run --level=0 --raid-devices=2 ${SCSI0}2 ${SCSI1}2
: </dev/md0 </dev/md1 # whoever opens an array first reads its partition table
addpart $SCSI0 3 700000 400000
mapped flaky "0 131072 flakey ${SCSI0}3 0 0 1000"
mapped slow "0 131072 delay ${SCSI0}3 131072 100"
mapped paused "0 131072 linear ${SCSI0}3 262144"
mapped crypt "0 131072 crypt aes-ecb 00112233445566778899aabbccddeeff 0 $NVME1 0"
mapped mpath "0 2097152 multipath 0 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 $SATA 64M
mount $SATA /mnt
for variable in TAIL HELD NVTAIL NVFAIL EARLY NVME0 NVME1 NVME_SHARED SCSI{0,1} SATA PATH_{A,B}; do
    echo "$variable $(name ${!variable})"
done >names
for volume in flaky slow paused crypt mpath; do
    echo "$volume $(name /dev/mapper/$volume)"
done >>names

# load NAME DEVICE COUNT [OPTION...]
load() {
    ln -s "$(command -v fio)" /run/$1
    /run/$1 --name=$1 --filename=$2 --number_ios=$3 --thread --direct=1 --rw=randread --bs=4k \
        --ioengine=libaio --eta=never --output-format=json --output=$1.fio "${@:4}"
}
# All that happens between these two is in one interval, since the sampler is stopped meanwhile.
begin() {
    setpriv --bounding-set -all,+bpf,+perfmon \
        statspool sample -c /dev/null --count 2 latencystat processstat >$1.lp &
    sampler=$!
    wait_until grep -q ^latencystat $1.lp
    began=$SECONDS
    sleep 0.5
    kill -STOP $sampler
    dd if=$NVME0 of=/dev/null bs=4k count=$REFERENCE_READS iflag=direct status=none
}
end() {
    kill -CONT $sampler
    wait $sampler
    echo $((SECONDS - began)) >$1.seconds
}
hang() {
    dd if=$1 of=/dev/null bs=4k count=1 iflag=direct status=none &
    wait_until grep -q '^State:.*D' /proc/$!/status
}

echo delay=60 tail=100:500 | tee drives/TAIL >drives/NVTAIL
echo fail=1 >drives/NVFAIL
echo 0 >/sys/module/nvme_core/parameters/max_retries
echo 300 >/sys/block/$(name $HELD)/device/timeout
echo 300000 >/sys/block/$(name $EARLY)/queue/io_timeout
begin sick
load tail $TAIL 1000 --iodepth=8
load nvtail $NVTAIL 1000 --iodepth=8 --rw=randwrite
load nvfail $NVFAIL 50 --size=200k --continue_on_error=all --ignore_error=61 # ENODATA
load flaky /dev/mapper/flaky 40 --size=160k --continue_on_error=all
load slow /dev/mapper/slow 40 --iodepth=4
# These only probe a drive, or ask for what it cannot do.
smartctl -x $SCSI0 >/dev/null || true
sg_raw $SCSI0 c0 00 00 00 00 00 2>/dev/null && exit 1
nvme io-passthru $NVME1 --opcode=0x7c --namespace-id=1 2>/dev/null && exit 1
end sick
: | tee drives/TAIL drives/NVTAIL >drives/NVFAIL

begin stacks
load mirror /dev/md0 300 --rw=randwrite --iodepth=8
load stripe /dev/md1 200 --iodepth=8
load crypt /dev/mapper/crypt 250 --rw=randwrite
load mpath /dev/mapper/mpath 400 --iodepth=4
load shared $NVME_SHARED 600 --rw=read --iodepth=16 --iodepth_batch=8
ln -s "$(command -v dd)" /run/cached
/run/cached if=/dev/zero of=/mnt/file bs=64k count=128 status=none
sync -f /mnt
end stacks

echo hold >drives/EARLY
hang $EARLY
begin stall
echo hold >drives/HELD
dmsetup suspend paused
hang $HELD
hang /dev/mapper/paused
sleep 4
end stall
: | tee drives/HELD >drives/EARLY
dmsetup resume paused
wait

# More writes at once than the table of operations in flight can hold.
echo 200000 >/proc/sys/fs/aio-max-nr
mapped crowded "0 2097152 zero"
begin crowd
dmsetup suspend crowded
mkdir /sys/fs/cgroup/crowd
(echo $BASHPID >/sys/fs/cgroup/crowd/cgroup.procs
 load crowd /dev/mapper/crowded 34000 --rw=write --bs=512 --numjobs=2 --iodepth=34000 \
    --iodepth_batch=1000 --invalidate=0) &
wait_until grep -q wios=68000 /sys/fs/cgroup/crowd/io.stat
load beside $SCSI1 200
dmsetup resume crowded
wait $!
end crowd

# A volume fails, and the next one gets its device number.
printf '[collector latencystat]\ninterval = 1s\ninclude = first second\n' >reuse.conf
statspool sample -c reuse.conf --count 1000 latencystat >reuse.lp &
mapped first "0 131072 error"
wait_until grep -q volume=first reuse.lp
dd if=/dev/mapper/first of=/dev/null bs=4k count=1 iflag=direct 2>/dev/null && exit 1
wait_until grep -q 'volume=first.*errors=1' reuse.lp
dmsetup remove first
mapped second "0 131072 zero"
wait_until grep -q volume=second reuse.lp
"""


class Run:
    def __init__(self, run):
        self._run = run
        self.names = dict(line.split() for line in run.text("names").splitlines())

    def points(self, name):
        return self._run.points(f"{name}.lp")

    def window(self, name):
        return Window(self.points(name), self.names["NVME0"],
                      int(self._run.text(f"{name}.seconds")))

    def device(self, window, name):
        return self.window(window).fields("latencystat", device=self.names.get(name, name))

    def process(self, window, comm, name):
        return self.window(window).fields("processstat", comm=comm,
                                          device=self.names.get(name, name))

    def fio(self, name, direction):
        text = self._run.text(f"{name}.fio")
        return json.loads(text[text.index("{"):])["jobs"][0][direction]


@pytest.fixture(scope="module", params=KERNELS)
def run(guest, request):
    return Run(guest.run(SCRIPT, kernel=request.param, drives=DRIVES))


@pytest.mark.parametrize("load, drive, op", [
    ("tail", "TAIL", "read"), ("nvtail", "NVTAIL", "write")])
def test_a_drive_with_a_slow_tail_agrees_with_fio(run, load, drive, op):
    ours, fio = run.device("sick", drive), run.fio(load, op)
    assert ours[f"{op}s"] == fio["total_ios"] == 1000 and ours["errors"] == 0
    # fio's own buckets add 1 %, and it also times the way back to user space, which is slow here.
    for field, key in (("p50", "50.000000"), ("p99", "99.000000"), ("p999", "99.900000")):
        theirs = fio["clat_ns"]["percentile"][key] / 1e6
        assert ours[f"{op}_{field}"] == pytest.approx(theirs, rel=0.1, abs=20 * (field == "p99"))
    assert ours[f"{op}_max"] == pytest.approx(fio["clat_ns"]["max"] / 1e6, rel=0.1)
    assert ours[f"{op}_p50"] <= ours[f"{op}_p99"] <= ours[f"{op}_p999"] >= 500 * (1 - 1 / 16)
    assert ours["over_10ms"] == 1000 and 10 <= ours["over_100ms"] < 200 and ours["over_1s"] == 0
    assert ours["queue_p99"] < ours[f"{op}_p50"] and ours["oldest"] == 0
    process = run.process("sick", load, drive)
    assert process[f"{op}s"] == 1000
    assert process["wait"] == pytest.approx(fio["lat_ns"]["mean"] / 1e6, rel=0.1)


def test_failed_reads_count_under_the_drive_or_volume_that_failed_them_and_probes_do_not(run):
    errors = {point.tags.get("volume", point.tags["device"]): point.fields["errors"]
              for point in run.window("sick").points("latencystat") if point.fields["errors"]}
    assert errors == {run.names["NVFAIL"]: 50, "flaky": 40}
    assert run.device("sick", "NVFAIL")["reads"] == 50


def test_a_slow_volume_is_told_from_the_fast_drive_below_it(run):
    volume, drive = run.device("sick", "slow"), run.device("sick", "SCSI0")
    median = run.fio("slow", "read")["clat_ns"]["percentile"]["50.000000"] / 1e6
    assert volume["reads"] == 40 and volume["read_p50"] == pytest.approx(median, rel=0.1)
    assert drive["read_p50"] < 30 and "queue_p99" not in volume


@pytest.mark.parametrize("load, device, field, count", [
    ("mirror", "md0", "writes", 300), ("stripe", "md1", "reads", 200),
    ("crypt", "crypt", "writes", 250), ("mpath", "mpath", "reads", 400),
    ("shared", "NVME_SHARED", "reads", 600)])
def test_stacked_devices_count_each_operation_once(run, load, device, field, count):
    ours, process = run.device("stacks", device), run.process("stacks", load, device)
    assert ours[field] == process[field] == count
    assert ours["errors"] == ours["oldest"] == 0 and ours[f"{field[:-1]}_p50"] > 0
    assert process[f"{field[:-1]}_bytes"] == pytest.approx(count * 4096, rel=1e-3)
    assert process["wait"] > 0


def test_the_paths_of_a_scsi_disk_are_reported_and_those_of_a_namespace_are_not(run):
    assert run.device("stacks", "PATH_A")["reads"] + run.device("stacks", "PATH_B")["reads"] == 400
    assert not [point for point in run.window("stacks").points("latencystat")
                if re.fullmatch(r"nvme\d+c.*|sd[a-z]+\d", point.tags["device"])]


def test_a_process_is_named_after_it_has_exited_although_kernel_threads_wrote_for_it(run):
    assert run.process("stacks", "mirror", "SCSI0")["writes"] == 300
    assert run.process("sick", "slow", "SCSI0")["reads"] == 40
    written = run.process("stacks", "cached", "SATA")["write_bytes"]
    assert written == pytest.approx(8 << 20, rel=0.02)
    [point] = run.window("stacks").points("processstat", comm="cached", device=run.names["SATA"])
    assert point.tags["cgroup"] == "/"


def test_a_stall_shows_in_oldest_even_if_it_began_before_the_collector(run):
    stalled = {point.tags["device"]: point.fields["oldest"]
               for point in run.window("stall").points("latencystat")
               if point.fields["oldest"] > 1000}
    assert set(stalled) == {run.names[name] for name in ("HELD", "paused", "EARLY")}
    assert 4000 <= min(stalled.values()) and max(stalled, key=stalled.get) == run.names["EARLY"]


def test_operations_beyond_the_tables_room_are_still_counted(run):
    window = run.window("crowd")
    ours = window.fields("latencystat", volume="crowded")
    assert ours["writes"] == pytest.approx(68000, rel=1e-3) and ours["oldest"] == 0
    beside = window.fields("latencystat", device=run.names["SCSI1"])
    assert beside["reads"] == 200 and beside["read_p50"] > 0, "a hung volume leaves others room"
    [process] = window.points("processstat", comm="crowd")
    assert process.tags["cgroup"] == "/crowd"


def test_a_new_volume_does_not_inherit_the_errors_of_its_device_number(run):
    last = {point.tags["volume"]: point for point in run.points("reuse")}
    assert last["first"].tags["device"] == last["second"].tags["device"]
    assert (last["first"].fields["errors"], last["second"].fields["errors"]) == (1, 0)
