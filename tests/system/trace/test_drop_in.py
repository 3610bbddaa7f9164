"""The drop-in diagnosis.conf, with the shipped unit under a real systemd in the guest."""
import re

import pytest

from harness import SOURCE
from harness.points import parse_point

DAC_OVERRIDE, DAC_READ_SEARCH, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, SYSLOG, PERFMON, BPF = (
    1 << number for number in (1, 2, 17, 19, 21, 34, 38, 39))

SCRIPT = f"ETC={SOURCE}/etc" + r"""
modprobe -a dm_multipath dm_round_robin
dmsetup create mpath --table "0 2097152 multipath 0 0 1 1 round-robin 0 2 1 $PATH_A 1 $PATH_B 1"
# It stands for ZFS's control device: any user may open it, but the unit does not allow it.
modprobe tun
mknod -m 666 /dev/zfs c 10 200
units=/run/systemd/system
mkdir -p $units/statspool.service.d /etc/statspool
cp --remove-destination "$(readlink /usr/bin/statspool)" /usr/bin/statspool
sed 's|@bindir@|/usr/bin|' $ETC/systemd/statspool.service.in >$units/statspool.service
printf '[Unit]\nDefaultDependencies=no\n[Service]\nStandardOutput=append:/scratch/log\n' \
    >$units/statspool.service.d/test.conf
systemd-sysusers $ETC/systemd/sysusers.d/statspool.conf
install -d -o statspool -g statspool /var/spool/statspool
install -m 644 plain.conf /etc/statspool/statspool.conf
install -m 755 trial /usr/bin/trial
touch log
has() { statspool history --lines >"$1" 2>/dev/null && grep -q "$2" "$1"; }
is_idle() {
    statspool status >status.without && (($(grep -c 'idle: .*CAP_BPF' status.without) == 2))
}

start_systemd statspool.service
wait_until is_idle
wait_until has without ^program
statspool status --check >check.without

systemctl stop statspool
rm -r /var/spool/statspool/*
cat more.conf >>/etc/statspool/statspool.conf
cp $ETC/systemd/drop-ins/diagnosis.conf $units/statspool.service.d/
# The drop-in as a whole, for a process that drops nothing.
sed -e 's|^ExecStart=.*|ExecStart=/usr/bin/trial|; s/^Type=.*/Type=oneshot/' \
    -e '/^Restart/d; /^Watchdog/d' $units/statspool.service >$units/trial.service
cp -r $units/{statspool,trial}.service.d
sed -i 's|/scratch/log|/scratch/granted|' $units/trial.service.d/test.conf
systemctl daemon-reload
systemctl start trial statspool
flood_is_seen() {
    dd if=$SCSI0 of=/dev/null bs=4k count=100 iflag=direct status=none
    has with '^processstat.*comm=dd'
}
wait_until flood_is_seen
for pattern in '^latencystat.*read_p99' '^dmstat.*paths=' '^smartstat.*SATA0.*healthy=' \
    '^smartstat.*NVME1.*healthy=' ^program; do
    wait_until has with "$pattern"
done
statspool status >status.with
ps -u statspool -o pid=,args= | while read -r pid title; do
    echo "$(awk '/^CapPrm/ { print $2 }' /proc/$pid/status || true) $title"
done >capabilities
"""

FILES = {
    "plain.conf": """\
        [agent]
        flush_interval = 1s
        [spool]
        min_free = 0%
        [collector latencystat]
        interval = 2s
        [collector processstat]
        interval = 2s
        [exec program]
        command = /usr/bin/trial
        interval = 5s
        """,
    "more.conf": """\
        [collector smartstat]
        enabled = yes
        [collector dmstat]
        enabled = yes
        """,
    "trial": """\
        #!/bin/bash
        can() { if (eval ": $1") 2>/dev/null; then echo 1; else echo 0; fi; }
        while read -r key value; do [[ $key != CapPrm: ]] || held=$value; done </proc/self/status
        echo "program capabilities=$((16#$held)),kmsg=$(can '</dev/kmsg'),drive=$(can '</dev/sda')\\
        ,shadow=$(can '</etc/shadow'),mapper=$(can '</dev/mapper/control')\\
        ,init=$(can '</proc/1/stat'),zfs=$(can '<>/dev/zfs')"
        """,
}


@pytest.fixture(scope="module")
def run(guest):
    return guest.run(SCRIPT, files=FILES)


def trial(run, name):
    return parse_point(re.findall(r"^program .*", run.text(name), re.MULTILINE)[-1]).fields


def test_without_it_the_collectors_are_silent_and_status_says_how_to_grant_it(run):
    assert not re.search("^(latency|process)stat", run.text("without"), re.MULTILINE)
    assert run.text("check.without").startswith("STATSPOOL OK")
    notes = re.findall(r"^    idle: .*CAP_BPF.*", run.text("status.without"), re.MULTILINE)
    assert len(notes) == 2 and all("diagnosis.conf" in note for note in notes)
    assert "CAP_BPF" not in run.text("log")


def test_it_grants_the_kernels_log_the_drives_and_the_control_devices(run):
    assert set(trial(run, "without").values()) == {0}
    assert 0 not in trial(run, "granted").values()
    assert "idle:" not in run.text("status.with")


def test_each_child_keeps_only_its_part(run):
    held = {title: int(mask, 16) for mask, title in re.findall(
        r"(\w+) statspool: (.*\S)", run.text("capabilities"))}
    read_any_file = DAC_OVERRIDE | DAC_READ_SEARCH
    expected = {"collector latencystat": BPF | PERFMON, "collector processstat": BPF | PERFMON,
                "collector kernellog": SYSLOG, "collector fsstat": SYS_PTRACE | read_any_file,
                "collector smartstat": SYS_RAWIO | SYS_ADMIN | DAC_OVERRIDE,
                "collector dmstat": SYS_ADMIN | read_any_file}
    assert {"collector latencystat", "collector smartstat", "exec program"} <= set(held)
    for title, mask in held.items():
        if title in expected:
            assert mask == expected[title], title
        else:
            assert mask & ~read_any_file == 0, title
    assert held["collector cpustat"] == held["exec program"] == 0


def test_a_program_gains_nothing_that_is_not_open_to_every_user(run):
    assert trial(run, "with") == {**trial(run, "without"), "zfs": 1}
