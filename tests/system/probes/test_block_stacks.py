"""Probes on stacked devices in the guest: each count is exact, against fio's own.

Each load runs under a name of its own, so two probes tell all of them apart by `comm`: one that
asks for devices, and one that does not.
"""
import pytest

from harness.block_devices import TRACEPOINTS

FUNCTIONS = f"TRACEPOINTS={TRACEPOINTS}" + r"""
# udev would read each new device, perhaps while a probe counts.
udevadm control --stop-exec-queue
export MDADM_NO_UDEV=1 DM_DISABLE_UDEV=1

attached() {
    (($(find /proc/$1/fd -lname "*bpf?link" -o -lname "*bpf-raw*" | wc -l) == TRACEPOINTS))
}
probes=()
# A probe gets only what its drop-in grants.
ulimit -l 262144
probe() {
    setpriv --bounding-set -all,+bpf,+perfmon statspool probe run -c /dev/null --json "$2" >"$1" &
    probes+=($!)
}
start() { for pid in "${probes[@]}"; do wait_until attached $pid; done; }
stop() {
    kill -INT "${probes[@]}"
    for pid in "${probes[@]}"; do wait $pid; done
    probes=()
}
# load NAME DEVICE COUNT [OPTION...]
load() {
    ln -s "$(command -v fio)" /run/$1
    /run/$1 --name=$1 --filename=$2 --number_ios=$3 --thread --direct=1 --rw=randwrite --bs=4k \
        --eta=never --output-format=json --output=$1.fio "${@:4}"
}
"""

SCRIPT = FUNCTIONS + r"""
modprobe -a raid0 raid1 dm_thin_pool dm_multipath dm_round_robin dm_crypt
modprobe brd rd_nr=2 rd_size=32768
name() { basename "$(readlink "/sys/dev/block/$(stat -Lc %Hr:%Lr "$1")")"; }
mapped() { dmsetup create "$1" --table "$2"; }

for drive in $SCSI0 $SCSI1; do addpart $drive 1 2048 400000; done
for drive in $SCSI0 $SCSI1; do addpart $drive 2 500000 100000; done
mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
    ${SCSI0}1 ${SCSI1}1
vgcreate -qq --devices /dev/md0 vg /dev/md0
lvcreate -qq --devices /dev/md0 -y -L 64M -n lv vg
mdadm -q --create /dev/md1 --run --level=0 --raid-devices=2 /dev/ram0 /dev/ram1
: </dev/md1 # whoever opens an array first reads its partition table
mapped meta "0 16384 linear $NVME0 0"
mapped data "0 262144 linear $NVME0 16384"
mapped pool "0 262144 thin-pool /dev/mapper/meta /dev/mapper/data 128 0 1 skip_block_zeroing"
dmsetup message pool 0 "create_thin 0"
mapped thin "0 131072 thin /dev/mapper/pool 0"
mapped crypt "0 131072 crypt aes-ecb 00112233445566778899aabbccddeeff 0 $NVME1 0"
mapped mpath "0 2097152 multipath 1 queue_if_no_path 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
mapped broken "0 131072 error"
ln -sf "../$(name /dev/vg/lv)" /dev/mapper/vg-lv
for pair in lv=/dev/vg/lv thin=/dev/mapper/thin crypt=/dev/mapper/crypt mpath=/dev/mapper/mpath \
    broken=/dev/mapper/broken scsi0=$SCSI0 scsi1=$SCSI1 nvme0=$NVME0 shared=$NVME_SHARED \
    path_a=$PATH_A path_b=$PATH_B; do
    echo "${pair%=*} $(name "${pair#*=}")"
done >names

probe once 'SELECT ops, write_bytes, errors GROUP BY comm, op'
probe layers 'SELECT ops, write_bytes, errors, latency GROUP BY comm, op, device'
start
load lv /dev/vg/lv 500
load deep /dev/vg/lv 500 --ioengine=libaio --iodepth=16 --iodepth_batch=8
load thin /dev/mapper/thin 300
load crypt /dev/mapper/crypt 300
load mpath /dev/mapper/mpath 400
load shared $NVME_SHARED 1000
load stripe /dev/md1 200
load wide /dev/md1 20 --bs=1M
load trim /dev/vg/lv 30 --rw=randtrim --bs=64k
load synced $NVME_SHARED 10 --end_fsync=1
load member ${SCSI0}1 100 --rw=randread
load broken /dev/mapper/broken 40 --size=160k --continue_on_error=all
dd if=/dev/zero of=${SCSI0}2 bs=4k count=256 conv=fsync status=none
stop

# A kernel thread writes back what a cgroup has left in the page cache.
probe buffered 'SELECT write_bytes WHERE op = write GROUP BY comm, cgroup'
start
mkdir /sys/fs/cgroup/writer
exec {held}<${SCSI1}2 # the last process to close a device would write it back
(echo $BASHPID >/sys/fs/cgroup/writer/cgroup.procs
 exec dd if=/dev/zero of=${SCSI1}2 bs=4k count=256 status=none)
echo 10 | tee /proc/sys/vm/dirty_{expire,writeback}_centisecs >/dev/null
wait_until awk '{ exit $7 != 2048 }' /sys/class/block/${SCSI1#/dev/}2/stat
stop

# A suspended volume holds bios. A multipath device with no path keeps requeueing its requests.
probe stuck 'SELECT ops FROM block'
probe by_link 'SELECT ops WHERE device = /dev/vg/lv AND volume = /dev/mapper/vg-lv'
start
dmsetup suspend --noudevsync /dev/vg/lv
for path in $PATH_A $PATH_B; do dmsetup message mpath 0 fail_path $path; done
for device in /dev/vg/lv /dev/mapper/mpath; do
    dd if=/dev/zero of=$device bs=4k count=1 oflag=direct status=none &
    echo $! >>writers
    wait_until grep -q '^State:.*D' /proc/$!/status
done
sleep 5
stop
dmsetup resume --noudevsync /dev/vg/lv
dmsetup message mpath 0 reinstate_path $PATH_A
"""

# More writes at once than the kernel's table of operations in flight can hold.
OVERFLOW_SCRIPT = FUNCTIONS + r"""
modprobe dm_zero
echo 200000 >/proc/sys/fs/aio-max-nr
dmsetup create held --table '0 2097152 zero'
probe result 'SELECT ops WHERE op = write'
start
dmsetup suspend held
mkdir /sys/fs/cgroup/crowd
(echo $BASHPID >/sys/fs/cgroup/crowd/cgroup.procs
 load crowd /dev/mapper/held 34000 --rw=write --bs=512 --numjobs=2 --group_reporting \
    --ioengine=libaio --iodepth=34000 --iodepth_batch=1000 --invalidate=0) &
wait_until grep -q wios=68000 /sys/fs/cgroup/crowd/io.stat
dmsetup resume held
wait $!
stop
"""

# In Linux 5.10, RAID 0 passes its own bios down, and a bio does not say which partition it is for.
OLD_KERNEL_SCRIPT = FUNCTIONS + r"""
modprobe -a raid0 raid1
modprobe brd rd_nr=2 rd_size=32768
for drive in $SCSI0 $SCSI1; do addpart $drive 1 2048 400000; done
addpart $SCSI0 2 500000 100000
mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
    ${SCSI0}1 ${SCSI1}1
mdadm -q --create /dev/md1 --run --level=0 --raid-devices=2 /dev/ram0 /dev/ram1
probe once 'SELECT ops WHERE op = write GROUP BY comm'
probe layers 'SELECT ops WHERE comm = stripe AND op = write GROUP BY device'
start
load stripe /dev/md1 200
load mirror /dev/md0 500 --ioengine=libaio --iodepth=16 --iodepth_batch=8
load beside ${SCSI0}2 100
stop
"""


class Stacks:
    def __init__(self, run):
        self.run = run
        self.names = dict(line.split() for line in run.text("names").splitlines())
        self.once = run.json("once")
        self.layers = run.json("layers")

    def submitted(self, load, op="write"):
        return self.run.json(f"{load}.fio")["jobs"][0][op]["total_ios"]

    def counted(self, load):
        return {row["op"]: row["ops"] for row in self.once["rows"] if row["comm"] == load}

    def rows(self, load, op="write"):
        return {row["device"]: row for row in self.layers["rows"]
                if (row["comm"], row["op"]) == (load, op)}

    def by_device(self, load):
        return {device: row["ops"] for device, row in self.rows(load).items()}


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def stacks(request, guest):
    return Stacks(guest.run(SCRIPT, kernel=request.param))


@pytest.mark.parametrize("load, count", [("lv", 500), ("deep", 500), ("thin", 300), ("crypt", 300),
                                         ("mpath", 400), ("shared", 1000), ("stripe", 200),
                                         ("wide", 20)])
def test_an_operation_counts_once_for_its_process(stacks, load, count):
    assert stacks.submitted(load) == count
    assert stacks.counted(load) == {"write": stacks.submitted(load)}


def test_the_drivers_own_threads_add_nothing(stacks):
    loads = {path.stem for path in stacks.run.directory.glob("*.fio")}
    others = [row for row in stacks.once["rows"] if row["comm"] not in loads]
    # What is left is the buffered write to a partition beside the array's.
    assert sum(row["write_bytes"] for row in others) == 1 << 20
    assert stacks.once["coverage"] == 1


def test_reading_a_member_directly_counts(stacks):
    assert stacks.counted("member") == {"read": stacks.submitted("member", "read")} == {"read": 100}


def test_asking_for_devices_shows_each_layer_with_the_submitter(stacks):
    names = stacks.names
    assert stacks.by_device("lv") == dict.fromkeys(
        [names["lv"], "md0", names["scsi0"], names["scsi1"]], 500)


def test_a_write_that_a_worker_passes_on_keeps_its_submitter(stacks):
    assert stacks.by_device("thin")[stacks.names["nvme0"]] == 300


@pytest.mark.parametrize("load, count", [("shared", 1000), ("mpath", 400)])
def test_multipath_has_every_write_with_latency_and_owner(stacks, load, count):
    paths = stacks.rows(load)
    top = paths.pop(stacks.names[load])
    assert top["ops"] == sum(row["ops"] for row in paths.values()) == count
    waited = stacks.run.json(f"{load}.fio")["jobs"][0]["write"]["lat_ns"]["mean"] / 1e6
    assert 0 < top["latency"] <= waited
    assert all(row["errors"] == 0 and row["latency"] > 0 for row in paths.values())


def test_members_of_a_stripe_have_rows(stacks):
    members = stacks.by_device("stripe")
    assert members.pop("md1") == 200
    assert set(members) == {"ram0", "ram1"} and sum(members.values()) == 200


def test_writes_that_are_split_over_a_stripe_keep_their_bytes(stacks):
    assert {device: row["write_bytes"] for device, row in stacks.rows("wide").items()} == {
        "md1": 20 << 20, "ram0": 10 << 20, "ram1": 10 << 20}


def test_operations_without_data_count_once_too(stacks):
    assert stacks.submitted("trim", "trim") == 30
    assert stacks.counted("trim") == {"discard": 30}
    assert stacks.counted("synced") == {"write": 10, "flush": 1}
    assert [row["ops"] for row in stacks.rows("synced", "flush").values()] == [1, 1]


def test_failed_bios_are_errors(stacks):
    assert {row["comm"]: row["errors"] for row in stacks.once["rows"] if row["errors"]} == {
        "broken": 40}


def test_a_buffered_write_belongs_to_its_cgroup(stacks):
    rows = stacks.run.json("buffered")["rows"]
    assert {(row["comm"].partition("/")[0], row["cgroup"]) for row in rows} == {
        ("kworker", "/writer")}
    assert sum(row["write_bytes"] for row in rows) == 1 << 20


def test_held_bios_and_requeued_requests_are_named(stacks):
    result = stacks.run.json("stuck")
    pids = map(int, stacks.run.text("writers").split())
    assert {(each["device"], each["owner"], each["pid"], each["op"], each["count"])
            for each in result["in_flight"]} == {
        (stacks.names[device], "dd", pid, "write", 1) for device, pid in zip(["lv", "mpath"], pids)}
    assert result["coverage"] < 1


def test_links_in_dev_name_a_device_and_a_volume(stacks):
    result = stacks.run.json("by_link")
    assert f'device = "{stacks.names["lv"]}" AND volume = "vg-lv"' in result["query"]
    assert [each["device"] for each in result["in_flight"]] == [stacks.names["lv"]]


def test_operations_that_do_not_fit_in_flight_lower_the_coverage(guest):
    run = guest.run(OVERFLOW_SCRIPT)
    result = run.json("result")
    assert result["expected"] == run.json("crowd.fio")["jobs"][0]["write"]["total_ios"] == 68000
    assert result["rows"] == [{"ops": 65536}]
    assert result["coverage"] == pytest.approx(65536 / 68000, abs=0.001)
    assert any("too many at once" in note for note in result["notes"])


def test_an_old_kernel_shows_a_stripes_members_and_counts_once(guest):
    run = guest.run(OLD_KERNEL_SCRIPT, kernel="5.10")
    layers = {row["device"]: row["ops"] for row in run.json("layers")["rows"]}
    assert layers.pop("md1") == run.json("stripe.fio")["jobs"][0]["write"]["total_ios"] == 200
    assert set(layers) == {"ram0", "ram1"} and sum(layers.values()) == 200
    assert {row["comm"]: row["ops"] for row in run.json("once")["rows"]} == {
        "stripe": 200, "mirror": 500, "beside": 100}
