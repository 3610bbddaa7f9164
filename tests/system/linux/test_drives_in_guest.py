"""The block-device collectors on a real kernel, against iostat, lsblk, mdadm, lvs and smartctl."""
import re

import pytest

from harness import SOURCE
from harness.guest import KERNELS

MIB = 1 << 20
CAP_DAC_OVERRIDE, CAP_SYS_RAWIO, CAP_SYS_ADMIN, CAP_BPF = 1 << 1, 1 << 17, 1 << 21, 1 << 39

CONFIG = """\
    [agent]
    collectors = diskiostat iostat drivestat mdstat dmstat
    storpool_conf = /nonexistent
    [collector diskiostat]
    interval = 200ms
    """

COMMON = r"""
    sample() { statspool sample -c /scratch/statspool.conf "${@:2}" >"$1"; }

    # measure NAME COMMAND...: the points for the time that a command takes, and iostat's totals.
    measure() {
        statspool snapshot -c /scratch/statspool.conf /run/$1.0
        iostat -dk -o JSON >$1.before
        "${@:2}"
        iostat -dk -o JSON >$1.after
        statspool snapshot -c /scratch/statspool.conf /run/$1.1
        statspool replay -c /scratch/statspool.conf /run/$1.[01] >$1
        cat /run/$1.[01]/proc/uptime >$1.uptime
    }

    for name in NVME0 NVME1 NVME_SHARED SCSI0 SCSI1 PATH_A PATH_B SATA; do
        echo "$name ${!name#/dev/}"
    done >names
    """

MULTIPATH = r"""
    udevadm control --stop-exec-queue
    echo round-robin >/sys/block/${NVME_SHARED#/dev/}/device/iopolicy
    load() {
        dd if=/dev/zero of=$NVME_SHARED bs=4k count=1000 oflag=direct status=none
        dd if=$NVME_SHARED of=/dev/null bs=4k count=300 iflag=direct status=none
        for _ in {1..10}; do sync $NVME_SHARED; done
        # util-linux's blkdiscard would first read the drive, in search of signatures.
        for offset in {0..7}; do /run/busybox blkdiscard -o ${offset}M -l 1M $NVME_SHARED; done
    }
    measure multipath load
    sample paths drivestat
    udevadm control --start-exec-queue
    """

IDENTITY = r"""
    setpriv --reuid 65534 --regid 65534 --clear-groups statspool sample -c /dev/null drivestat \
        >identity
    lsblk --json --nodeps --bytes --output NAME,MODEL,SERIAL,SIZE >lsblk
    sample smart smartstat
    smartctl -j -a $SATA >smartctl.sata || true
    smartctl -j -a ${NVME0%n1} >smartctl.nvme || true
    """

STACK = r"""
    modprobe -a raid1 dm_thin_pool dm_multipath dm_round_robin dm_raid
    array() { sample md.$1 mdstat; mdadm --detail /dev/md0 >mdadm.$1; }
    mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
        --metadata=1.2 $SCSI0 $SCSI1
    array clean
    vgcreate -qq vg /dev/md0
    lvcreate -qq -y -L 16M --errorwhenfull y --zero n -T vg/pool -V 64M -n thin
    udevadm settle
    udevadm control --stop-exec-queue
    measure stack dd if=/dev/zero of=/dev/vg/thin bs=64k count=64 oflag=direct status=none
    udevadm control --start-exec-queue

    pool() {
        lvs --reportformat json -o data_percent,metadata_percent vg/pool >lvs.$1
        sample dm.$1 dmstat
    }
    dmsetup create mpath --table "0 2097152 multipath 0 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
    vgcreate -qq mirror $NVME0 $NVME1
    lvcreate -qq -y --type raid1 --nosync -L 8M -n both mirror
    pool healthy
    dd if=/dev/zero of=/dev/vg/thin bs=1M count=32 oflag=direct status=none 2>/dev/null || true
    dmsetup message mpath 0 fail_path $PATH_B
    echo offline >/sys/block/${PATH_B#/dev/}/device/state
    pool full
    sample offline drivestat
    echo running >/sys/block/${PATH_B#/dev/}/device/state
    statspool snapshot -c statspool.conf /run/full
    statspool replay -c statspool.conf /run/full >dm.replayed

    # A metadata commit that cannot finish holds the lock that the pool's status needs.
    dmsetup create meta --table "0 16384 linear $SATA 0"
    dmsetup create data --table "0 65536 linear $SATA 16384"
    dmsetup create hung --table "0 65536 thin-pool /dev/mapper/meta /dev/mapper/data 128 0"
    dmsetup suspend --nolockfs meta
    dmsetup message hung 0 "create_thin 1" &
    wait_until grep -q dm_bufio /proc/$!/stack
    statspool sample -c statspool.conf dmstat >dm.hung 2>dm.hung.log &
    wait_until grep -q 'does not answer' dm.hung.log
    dmsetup resume meta
    wait

    mdadm -q /dev/md0 --fail $SCSI1
    array degraded
    echo 1000 >/proc/sys/dev/raid/speed_limit_max
    wait_until mdadm -q /dev/md0 --remove $SCSI1
    mdadm -q /dev/md0 --add $SCSI1
    wait_until grep -q 'recovery = *[0-9]*\.[1-9]' /proc/mdstat
    array rebuilding
    echo frozen >/sys/block/md0/md/sync_action

    echo -n 'md_disk 1' >/sys/module/md_mod/parameters/new_array
    modprobe scsi_debug opts=0x1000 # no write cache, which would delay the shutdown
    slow_drive() { ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block; }
    wait_until slow_drive &>/dev/null
    slow=$(slow_drive)
    udevadm wait /dev/$slow
    udevadm settle
    echo "SLOW $slow" >>names
    echo 6000 >/sys/bus/pseudo/drivers/scsi_debug/delay
    dd if=/dev/$slow of=/dev/null bs=4k count=1 iflag=direct status=none &
    wait_until grep -q '^ *1 ' /sys/block/$slow/inflight
    sample hung diskiostat
    """

# The shipped unit and drop-ins, under a systemd of their own.
SYSTEMD = r"""
    modprobe -a dm_multipath dm_round_robin
    dmsetup create mpath --table "0 2097152 multipath 0 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
    units=/run/systemd/system
    mkdir -p $units/statspool.service.d /etc/statspool
    cp --remove-destination "$(readlink /usr/bin/statspool)" /usr/bin/statspool
    sed 's|@bindir@|/usr/bin|' $ETC/systemd/statspool.service.in >$units/statspool.service
    printf '[Unit]\nDefaultDependencies=no\n[Service]\nStandardOutput=append:/scratch/log\n' \
        >$units/statspool.service.d/test.conf
    systemd-sysusers $ETC/systemd/sysusers.d/statspool.conf
    install -d -o statspool -g statspool /var/spool/statspool
    cp service.conf /etc/statspool/statspool.conf
    touch log received
    python3 receiver.py &

    start_systemd statspool.service
    wait_until grep -q 'drop-in smartstat.conf' log
    wait_until grep -q 'drop-in dmstat.conf' log
    cp received received.without

    cp $ETC/systemd/drop-ins/{smartstat,dmstat,block-probes}.conf $units/statspool.service.d/
    systemctl daemon-reload
    systemctl restart statspool
    wait_until grep -q '^dmstat.*paths=' received
    wait_until grep -q '^smartstat.*SATA0.*healthy=' received
    wait_until grep -q '^smartstat.*NVME1.*healthy=' received
    write_is_seen() {
        dd if=/dev/zero of=/dev/mapper/mpath bs=4k count=1 oflag=direct status=none
        grep -q '^probe,comm=dd' received
    }
    wait_until write_is_seen
    ps -u statspool -o pid=,args= | while read -r pid title; do
        echo "$(awk '/^CapPrm/ { print $2 }' /proc/$pid/status) $title"
    done >capabilities
    """

SERVICE_CONFIG = """\
    [agent]
    collectors = smartstat dmstat
    flush_interval = 1s
    [spool]
    min_free = 0%
    [endpoint main]
    url = http://127.0.0.1:8086/write?db=test
    [probe writers]
    query = SELECT ops FROM block WHERE op = write GROUP BY comm LIMIT 5
    interval = 2s
    """

RECEIVER = """\
    import gzip, http.server

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with open("received", "ab") as received:
                received.write(gzip.decompress(body) if body[:2] == b"\\x1f\\x8b" else body)
            self.send_response(204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    http.server.HTTPServer(("127.0.0.1", 8086), Handler).serve_forever()
    """


@pytest.fixture(scope="module")
def node(guest):
    """md, LVM and multipath, healthy and then broken."""
    return guest.run(COMMON + STACK, files={"statspool.conf": CONFIG})


@pytest.fixture(scope="module", params=KERNELS)
def bare_node(guest, request):
    """Drives with nothing on them. The NVMe drives have a critical warning."""
    return guest.run(COMMON + MULTIPATH + IDENTITY, request.param, {"statspool.conf": CONFIG},
                     qemu=["-global", "nvme.smart_critical_warning=4"])


def names(run):
    return dict(line.split() for line in run.text("names").splitlines())


def by(run, file, measurement, tag):
    return {point.tags[tag]: point for point in run.points(file)
            if point.measurement == measurement}


def total(run, file, point, field):
    start, end = (float(line.split()[0]) for line in run.text(f"{file}.uptime").splitlines())
    return point.fields[field] * (end - start)


def iostat_bytes(run, file, device, column):
    before, after = ({disk["disk_device"]: disk[column] for disk in
                      run.json(f"{file}.{when}")["sysstat"]["hosts"][0]["statistics"][0]["disk"]}
                     for when in ("before", "after"))
    return 1024 * (after.get(device, 0) - before.get(device, 0))


def test_nvme_multipath_is_one_drive_with_the_true_counts(bare_node):
    run = bare_node
    drives = by(run, "multipath", "diskiostat", "device")
    assert set(drives) == set(names(run).values())
    shared = drives[names(run)["NVME_SHARED"]]
    expected = {"read_bytes": 300 * 4096, "write_bytes": 1000 * 4096, "discards": 8,
                "discard_bytes": 8 * MIB, "flushes": 10, "reads": 300}
    assert {field: round(total(run, "multipath", shared, field)) for field in expected} == \
        pytest.approx(expected, rel=0.001)
    assert 1000 <= round(total(run, "multipath", shared, "writes")) <= 1010, "a flush may count"
    assert shared.fields["w_wait"] > 0 and shared.fields["utilization"] > 0
    identity = by(run, "paths", "drivestat", "device")[names(run)["NVME_SHARED"]]
    assert (identity.fields["paths"], identity.fields["paths_up"]) == (2, 2)


def test_totals_count_each_io_once_under_lvm_and_md(node):
    drives = by(node, "stack", "diskiostat", "device")
    assert drives["md0"].tags["stacked"] == "true"
    mirrors = [names(node)["SCSI0"], names(node)["SCSI1"]]
    ours = sum(total(node, "stack", point, "write_bytes") for point in drives.values()
               if "stacked" not in point.tags)
    theirs = sum(iostat_bytes(node, "stack", device, "kB_wrtn") for device in mirrors)
    assert ours == pytest.approx(theirs, rel=0.03), "the pool commits its metadata each second"
    assert ours == pytest.approx(2 * 4 * MIB, rel=0.05)
    thin = by(node, "stack", "iostat", "volume")["vg-thin"]
    assert total(node, "stack", thin, "write_bytes") == pytest.approx(4 * MIB, rel=0.001)


def test_a_hung_request_is_in_flight(node):
    slow = by(node, "hung", "diskiostat", "device")[names(node)["SLOW"]]
    assert (slow.fields["in_flight"], slow.fields["reads"]) == (1, 0)


def test_a_device_name_with_a_space(node):
    assert by(node, "hung", "diskiostat", "device")["md_disk 1"].fields["reads"] == 0


def test_identity_agrees_with_lsblk_and_needs_no_privilege(bare_node):
    node = bare_node
    drives = by(node, "identity", "drivestat", "device")
    listed = {disk["name"]: disk for disk in node.json("lsblk")["blockdevices"]}
    assert set(drives) == set(listed)
    for name, point in drives.items():
        assert (point.tags["model"], point.fields["size_bytes"], point.fields["online"]) == (
            listed[name]["model"], listed[name]["size"], 1)
    assert {role: drives[name].tags["serial"] for role, name in names(node).items()} == {
        "NVME0": "NVME0", "NVME1": "NVME1", "NVME_SHARED": "SHARED", "SCSI0": "SCSI0",
        "SCSI1": "SCSI1", "PATH_A": "PATHS", "PATH_B": "PATHS", "SATA": "SATA0"}
    assert drives[names(node)["SCSI0"]].tags["wwn"] == "naa.5000000000000001"
    for role in ("NVME0", "NVME_SHARED"):
        assert drives[names(node)[role]].fields["temperature"] == 49.85


def test_an_offline_scsi_path(node):
    drives = by(node, "offline", "drivestat", "device")
    assert [[drives[names(node)[role]].fields[field] for field in ("online", "paths", "paths_up")]
            for role in ("PATH_A", "PATH_B", "SCSI0")] == [[1, 2, 1], [0, 2, 1], [1, 1, 1]]


@pytest.mark.parametrize("stage, degraded, syncing", [
    ("clean", 0, 0), ("degraded", 1, 0), ("rebuilding", 1, 1)])
def test_an_array_agrees_with_mdadm(node, stage, degraded, syncing):
    [point] = node.points(f"md.{stage}")
    detail = dict(re.findall(r"^ *([\w ]+) : (.*)", node.text(f"mdadm.{stage}"), re.MULTILINE))
    assert (point.tags["device"], point.tags["level"]) == ("md0", detail["Raid Level"])
    assert (point.fields["degraded"], point.fields["syncing"]) == (degraded, syncing)
    assert point.fields["disks"] == int(detail["Raid Devices"])
    assert point.fields["disks"] - degraded == int(detail["Active Devices"])
    assert point.fields["failed"] == int(detail["Failed Devices"])
    if syncing:
        assert point.fields["sync_percent"] == pytest.approx(
            int(detail["Rebuild Status"].partition("%")[0]), abs=2)


@pytest.mark.parametrize("stage, data_percent, failed, paths_up", [
    ("healthy", 25, 0, 2), ("full", 100, 1, 1)])
def test_a_thin_pool_agrees_with_lvs(node, stage, data_percent, failed, paths_up):
    volumes = by(node, f"dm.{stage}", "dmstat", "volume")
    [theirs] = node.json(f"lvs.{stage}")["report"][0]["lv"]
    assert set(volumes) == {"vg-pool-tpool", "mpath", "mirror-both"}
    pool = volumes["vg-pool-tpool"].fields
    assert (pool["data_percent"], pool["failed"]) == (data_percent, failed)
    assert {field: pool[field] for field in theirs} == pytest.approx(
        {field: float(value) for field, value in theirs.items()}, abs=0.3)
    assert volumes["mpath"].fields == {"paths": 2, "paths_up": paths_up, "unresponsive": 0}
    assert volumes["mirror-both"].fields == {
        "disks": 2, "degraded": 0, "sync_percent": 100, "mismatches": 0, "unresponsive": 0}


def test_a_snapshot_holds_the_status_of_device_mapper(node):
    assert ({name: p.fields for name, p in by(node, "dm.replayed", "dmstat", "volume").items()}
            == {name: p.fields for name, p in by(node, "dm.full", "dmstat", "volume").items()})


def test_a_hung_pool_costs_only_its_own_point(node):
    volumes = by(node, "dm.hung", "dmstat", "volume")
    assert {name: point.fields["unresponsive"] for name, point in volumes.items()} == {
        "hung": 1, "mpath": 0, "vg-pool-tpool": 0, "mirror-both": 0}


def test_smart_agrees_with_smartctl_and_lists_each_drive_once(bare_node):
    node = bare_node
    points = node.points("smart")
    assert sorted(point.tags["serial"] for point in points) == [
        "NVME0", "NVME1", "PATHS", "SATA0", "SCSI0", "SCSI1", "SHARED"]
    drives = by(node, "smart", "smartstat", "serial")
    for serial, file, healthy in [("SATA0", "smartctl.sata", 1), ("NVME0", "smartctl.nvme", 0)]:
        report, fields = node.json(file), drives[serial].fields
        assert fields["healthy"] == report["smart_status"]["passed"] == healthy
        assert fields["temperature"] == report["temperature"]["current"]
        assert fields["power_on_hours"] == report["power_on_time"]["hours"]
    assert drives["SATA0"].fields["reallocated_sectors"] == 0
    assert drives["SCSI0"].fields == {"standby": 0, "unresponsive": 0}, "it has no SMART"


def test_the_drop_ins_grant_what_the_collectors_need(guest):
    run = guest.run(f"    ETC={SOURCE}/etc\n" + SYSTEMD,
                    files={"service.conf": SERVICE_CONFIG, "receiver.py": RECEIVER})
    assert {point.measurement for point in run.points("received.without")} <= {"statspool"}
    assert by(run, "received", "dmstat", "volume")["mpath"].fields["paths_up"] == 2
    assert by(run, "received", "smartstat", "serial")["SATA0"].fields["temperature"] == 31
    assert by(run, "received", "probe", "comm")["dd"].fields["coverage"] == 1
    held = {title: int(mask, 16) for mask, title in re.findall(
        r"(\w+) statspool: (.*\S)", run.text("capabilities"))}
    assert held["collector smartstat"] == CAP_SYS_RAWIO | CAP_SYS_ADMIN | CAP_DAC_OVERRIDE
    assert held["collector dmstat"] & (CAP_SYS_RAWIO | CAP_SYS_ADMIN) == CAP_SYS_ADMIN
    assert held["probe writers"] & (CAP_BPF | CAP_SYS_RAWIO) == CAP_BPF
    assert held["sender main"] == held["collector statspool"] == 0
    assert held["janitor"] == CAP_DAC_OVERRIDE, "it restores the settings of Ceph's daemons"
