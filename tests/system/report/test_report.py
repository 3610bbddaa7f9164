"""`report` as a command, and on real faults. tests/unit/test_diagnosis.c has each check's cases."""
import json
import shutil
import time

import pytest
from harness import wait_until
from harness.spools import endpoints, sorted_by_series, write

SECOND = 10**9
NOWHERE = "http://127.0.0.1:1/write?db=d"


def findings(report):
    return [(each["check"], each["subject"]) for each in report["findings"]]


def report_of(agent, *arguments):
    return json.loads(agent.command("report", "--json", *arguments).stdout)


def faulty_lines(start):
    """Ten minutes of three drives. In the last five, sdc is slow and fails its SMART check."""
    some = []
    for second in range(600):
        for name in ("sda", "sdb", "sdc"):
            bad = name == "sdc" and second >= 300
            tags, at = f"hostname=n1,device={name}", (start + second) * SECOND
            some.append(f"diskiostat,{tags},ssd=false reads=100,writes=0,read_bytes=409600,"
                        f"write_bytes=0,wait={90 if bad else 6},in_flight=1 {at}")
            if second % 60 == 0:
                identity = f"model=X\\ 20\x1b[2J,serial=S-{name}"
                some.append(f"drivestat,{tags},{identity},slot=7 online=1 {at}")
                some.append(f"smartstat,{tags}x,{identity} healthy={int(not bad)} {at}")
    return some


def rfc3339(second):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


@pytest.fixture
def agent(make_agent):
    return make_agent(endpoints(main=NOWHERE))


@pytest.fixture
def start():
    return int(time.time()) // 10 * 10 - 600


@pytest.fixture
def faulty(agent, start):
    """When the faults began."""
    write(agent, faulty_lines(start))
    return rfc3339(start + 300)


def test_findings_name_the_drive_and_the_worst_comes_first(agent, faulty):
    report = report_of(agent)
    assert findings(report) == [("smart", "sdc"), ("slow_drive", "sdc")]
    slow = report["findings"][1]
    assert (slow["severity"], slow["serial"], slow["began"], slow["ended"]) == (
        "warning", "S-sdc", faulty, None)
    text = agent.command("report").stdout
    assert text.index("Critical") < text.index("Warnings") < text.index("Not checked\n  Redundancy")
    assert "sdc (model X 20\\x1b[2J, serial S-sdc, slot 7): the drive is slow: 90.0 ms" in text


def test_a_range_and_a_copied_spool(agent, faulty, make_agent, tmp_path):
    assert findings(report_of(agent, "--until", "6m")) == []
    shutil.copytree(agent.spool / "history", tmp_path / "copy/history")
    assert len(findings(report_of(make_agent(), "--spool", tmp_path / "copy"))) == 2
    assert 'that holds "history"' in agent.command(
        "report", "--spool", tmp_path / "copy/history").stderr
    assert "cannot open" in agent.command("report", "--spool", tmp_path / "none", status=2).stderr


def test_a_point_from_the_future_hides_nothing(agent, faulty):
    write(agent, [f"cpustat,hostname=n1,cpu=0 irq=0 {time.time_ns() + 3 * 86400 * SECOND}"])
    assert findings(report_of(agent)) == [("smart", "sdc"), ("slow_drive", "sdc")]


def test_stray_old_points_change_nothing(agent, faulty, start):
    before = report_of(agent)
    write(agent, [f"diskiostat,hostname=n1,device=sda reads=0 {second * SECOND}"
                  for second in (*range(100), start - 2 * 86400, start - 3000)])
    assert report_of(agent) == before


def test_a_long_outage_between_two_runs_is_a_gap(agent, faulty, start):
    write(agent, faulty_lines(start - 3 * 3600))
    assert ("gaps", "n1") in findings(report_of(agent))


def test_files_sorted_by_series_give_the_same_report(agent, faulty, start, make_agent):
    other = make_agent(endpoints(main=NOWHERE))
    some = faulty_lines(start)
    for first in range(0, len(some), 500):
        write(other, sorted_by_series(some[first:first + 500]))
    assert report_of(other) == report_of(agent)


@pytest.mark.parametrize("prefix, filters", [
    ("sp_", []), ("sp", []), ("", ["rename_tags = hostname=host"]),
    ("sp_", ["measurements = sp_diskiostat\nrename_measurement = disk\nrename_fields = wait=await",
             "measurements = disk *stat\nrename_tags = device=name hostname=host",
             "measurements = disk\nrename_measurement = io\nrename_tags = name=dev"])])
def test_a_prefix_and_renaming_filters_change_nothing(agent, faulty, start, make_agent, prefix,
                                                      filters):
    names = " ".join(f"f{n}" for n in range(len(filters)))
    other = make_agent(endpoints(main=NOWHERE) + f"[agent]\nprefix = {prefix}\nfilters = {names}\n"
                       + "".join(f"[filter f{n}]\n{text}\n" for n, text in enumerate(filters)))
    write(other, [prefix + line for line in faulty_lines(start)])
    assert report_of(other) == report_of(agent)


def test_a_copy_with_a_prefix_needs_no_settings_and_nfsstat_is_not_fsstat(agent, start):
    write(agent, [f"sp_{line}" for line in faulty_lines(start)] + [
        f"sp_nfsstat,hostname=n1,mountpoint=/n errors={n} {(start + 60 * n) * SECOND}"
        for n in range(3)])
    assert findings(report_of(agent)) == [("smart", "sdc"), ("slow_drive", "sdc")]


def test_a_short_range_has_the_last_samples_of_slow_collectors(agent, faulty, start):
    write(agent, [f"{key},hostname=n1 {fields} {(start + second) * SECOND}"
                  for key, fields, second in [
                      ("smartstat,device=worn", "wear_percent=95", 10),
                      *(("smartstat,device=worn", "standby=1", at) for at in range(60, 600, 60)),
                      ("smartstat,device=rising", "media_errors=1", -10),
                      ("smartstat,device=rising", "media_errors=3", 590),
                      ("fsstat,mountpoint=/unmounted", "used_percent=99", 10),
                      *(("fsstat,mountpoint=/", "used_percent=9", at) for at in range(10, 600, 60)),
                      ("mdstat,device=repaired", "degraded=1", 535),
                      ("mdstat,device=repaired", "degraded=0", 545)]])
    assert findings(report_of(agent, "--since", rfc3339(start + 550))) == [
        ("smart", "sdc"), ("errors", "rising"), ("smart", "worn"), ("slow_drive", "sdc")]
    assert "the range is shorter" in agent.command("report", "--since", "1m").stdout
    assert not report_of(agent)["too_short"]


def test_what_needs_dmstat_is_listed_as_unchecked_without_it(agent):
    def needing_dmstat():
        return [(each["check"], each["partly"]) for each in report_of(agent)["not_checked"]
                if "dmstat" in each["reason"]]
    write(agent, ["fsstat,mountpoint=/ used_percent=1", "mdstat,device=md0 degraded=0"])
    assert needing_dmstat() == [("redundancy", True), ("capacity", True)]
    assert "thin pools: no points of dmstat" in agent.command("report").stdout
    write(agent, ["dmstat,volume=pool data_percent=1"])
    assert needing_dmstat() == []


def test_no_history_is_not_health(agent):
    assert "Nothing was checked" in agent.command("report").stdout
    report = report_of(agent)
    assert (report["findings"], report["checked"]) == ([], []) and report["not_checked"]


def test_what_the_collectors_write_is_what_the_checks_read(agent):
    agent.configure("[collector hoststat]\ninterval = 1s\n")
    agent.start()
    wanted = {"capacity", "memory", "interrupts", "network", "gaps"}
    wait_until(lambda: wanted <= set(report_of(agent)["checked"]), interval=0.5)


# qemu holds the third drive to 40 requests a second, which shows once fio asks for more.
DRIVES = [word for n, limit in enumerate(["", "", ",throttling.iops-total=40"]) for word in (
    "-drive", f"id=peer{n},file=null-co://,format=raw,if=none{limit}",
    "-device", f"scsi-hd,drive=peer{n},scsi-id={8 + n},serial=PEER{n},product=PEER,"
               f"wwn=0x500000000000001{n}")]

SETTINGS = """
[agent]
collectors = diskiostat drivestat mdstat dmstat
flush_interval = 2s
self_metrics = no
[spool]
dir = /run/spool
min_free = 0%
[collector dmstat]
interval = 2s
[collector mdstat]
interval = 2s
"""

FAULTS = r"""
    modprobe -a raid1 dm_thin_pool
    mdadm -q --create /dev/md0 --run --level=1 --raid-devices=2 --assume-clean --bitmap=none \
        --metadata=1.2 $SCSI0 $SCSI1
    vgcreate -qq vg $NVME0
    lvcreate -qq -y -L 128M --zero n -T vg/pool -V 512M -n thin
    udevadm settle
    load() {
        local jobs=() name
        for name in /dev/disk/by-id/wwn-0x500000000000001?; do
            jobs+=(--name="${name##*/}" --filename="$name")
        done
        fio --direct=1 --ioengine=libaio --rw=randread --iodepth=8 --time_based --output=/dev/null \
            --rate_iops="$1" --runtime="$2" "${jobs[@]}" "${@:3}"
    }
    statspool run -c statspool.conf 2>agent.log &
    load 20 45
    statspool report -c statspool.conf --json >before
    mdadm -q /dev/md0 --fail $SCSI1
    load 80 80 --name=fill --filename=/dev/vg/thin --rw=write --bs=64k --rate_iops=10
    statspool report -c statspool.conf --json >after
    statspool report -c statspool.conf >after.txt
    kill %1
    """


def test_real_faults_are_named_and_nothing_before_them(guest):
    run = guest.run(FAULTS, files={"statspool.conf": SETTINGS}, qemu=DRIVES)
    before, after = run.json("before"), run.json("after")
    assert findings(before) == []
    assert {"slow_drive", "redundancy", "capacity"} <= set(before["checked"])
    assert [(each["check"], each.get("serial", each["subject"])) for each in after["findings"]] == [
        ("redundancy", "md0"), ("capacity", "vg-pool-tpool"), ("slow_drive", "PEER2")]
