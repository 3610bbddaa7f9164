"""Probes of the block layer, on loop and zram devices, against fio's own account."""
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.block_devices import (FrozenDevice, failing_device, fio, is_attached, loop_device,
                                   need_block_probes, zram_device)
from harness import BINARY, assert_no_sanitizer_report, children_of, wait_until

DEEP_QUEUE = {"ioengine": "libaio", "iodepth": 16, "norandommap": 1}

# Under the name argv[2], and in the cgroup argv[3] if there is one: 20 large writes, each flushed.
WRITER = """
import mmap, os, sys
if len(sys.argv) > 3:
    open(sys.argv[3] + "/cgroup.procs", "w").write(str(os.getpid()))
open("/proc/self/comm", "w").write(sys.argv[2])
device = os.open(sys.argv[1], os.O_WRONLY | os.O_DIRECT)
for _ in range(20):
    os.pwrite(device, mmap.mmap(-1, 1 << 20), 0)
    os.fsync(device)
"""


@pytest.fixture
def loop(tmp_path, cleanup):
    return cleanup.enter_context(loop_device(tmp_path))


@pytest.fixture(params=["loop", "zram"])
def device(request, tmp_path, cleanup):
    return cleanup.enter_context(loop_device(tmp_path) if request.param == "loop"
                                 else zram_device())


@contextlib.contextmanager
def probing(agent, query):
    """Yields a dict, which has the result once the block is left."""
    result = {}
    with subprocess.Popen([BINARY, "probe", "run", "--json", "-c", agent.config_path, query],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_attached(process.pid), "the probe")
            yield result
        finally:
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert_no_sanitizer_report(errors)
    assert process.returncode == 0, errors
    result.update(json.loads(output))


def by(result, key):
    return {row[key]: row for row in result["rows"]}


def write_as(device, name, *cgroup):
    with subprocess.Popen([sys.executable, "-c", WRITER, f"/dev/{device}", name, *cgroup]) as child:
        assert child.wait() == 0
    return child.pid


def test_counts_and_bytes_are_fios(agent, device):
    with probing(agent, "SELECT ops, read_bytes, write_bytes, latency, latency_p99, latency_max "
                        f"WHERE device = {device} AND comm = fio GROUP BY op") as result:
        job = fio(device, bsrange="4k-16k", io_size="160M", **DEEP_QUEUE)
    rows = by(result, "op")
    assert set(rows) == {"read", "write"}
    for op, row in rows.items():
        assert job[op]["total_ios"] > 5000
        assert row["ops"] == pytest.approx(job[op]["total_ios"], rel=0.001)
        assert row[f"{op}_bytes"] == pytest.approx(job[op]["io_bytes"], rel=0.001)
        assert row["read_bytes"] + row["write_bytes"] == row[f"{op}_bytes"]
        # The device's time lies within the time that fio waited.
        assert 0 < row["latency"] <= job[op]["lat_ns"]["mean"] / 1e6
        assert row["latency_p99"] <= row["latency_max"]
    assert result["source"] == "block" and result["coverage"] > 0.9


def test_sizes_and_discards(agent, device):
    with probing(agent, f"SELECT ops, write_bytes WHERE device = {device} AND comm = fio "
                        "AND size > 4KiB GROUP BY op, size") as result:
        fio(device, rw="randwrite", bs="4k", number_ios=30)
        fio(device, rw="randwrite", bs="8k", number_ios=20)
        fio(device, rw="randtrim", bs="64k", number_ios=10)
    assert result["rows"] == [{"op": "write", "size": 8192, "ops": 20, "write_bytes": 163840},
                              {"op": "discard", "size": 65536, "ops": 10, "write_bytes": 0}]


def test_split_writes_and_flushes_keep_their_process(agent, loop):
    limit = Path(f"/sys/block/{loop}/queue/max_sectors_kb")
    before = limit.read_text()
    limit.write_text("128")
    try:
        with probing(agent, f"SELECT ops, write_bytes WHERE device = {loop} AND op != read "
                            "GROUP BY op, pid, comm") as result:
            pid = write_as(loop, "w\x1b[2J\nx")
    finally:
        limit.write_text(before)
    rows = by(result, "op")
    assert [(row["pid"], row["comm"]) for row in result["rows"]] == [(pid, "w\x1b[2J\nx")] * 2
    assert rows["write"]["write_bytes"] == 20 << 20 and rows["write"]["ops"] >= 160
    assert rows["flush"]["ops"] == 20


def test_a_cgroup_made_during_the_probe_goes_by_its_path(agent, device):
    mounts = [Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")]
    mount = next((path for path in mounts if (path / "cgroup.controllers").exists()), None)
    if mount is None or not os.access(mount, os.W_OK):
        pytest.skip("no cgroup of version 2 can be made")
    cgroup = mount / f"statspool-test-{os.getpid()}"
    with contextlib.ExitStack() as stack:
        with probing(agent, f"SELECT write_bytes WHERE device = {device} AND op = write "
                            "GROUP BY cgroup") as result:
            write_as(device, "first")
            cgroup.mkdir()
            stack.callback(cgroup.rmdir)
            write_as(device, "second", cgroup)
    assert len(result["rows"]) == 2
    assert by(result, "cgroup")[f"/{cgroup.name}"]["write_bytes"] == 20 << 20


def test_a_volume_goes_by_its_link(make_agent, loop, tmp_path):
    (tmp_path / "dev/mapper").mkdir(parents=True)
    (tmp_path / "dev/mapper/vg-data").symlink_to(f"../{loop}")
    agent = make_agent(f"[agent]\nroot = {tmp_path}")
    with probing(agent, "SELECT ops WHERE op = write GROUP BY volume") as result:
        fio(loop, rw="randwrite", number_ios=50)
    assert result["rows"] == [{"volume": "vg-data", "ops": 50}]


def test_a_sample_is_scaled_up(agent, loop):
    with probing(agent, f"SELECT ops WHERE device = {loop} SAMPLE 10") as result:
        job = fio(loop, rw="randread", **DEEP_QUEUE)
    # Eight standard deviations.
    assert result["rows"][0]["ops"] == pytest.approx(job["read"]["total_ios"], rel=0.19)
    assert result["rows"][0]["ops"] == result["events"] * 10


def test_a_reader_that_falls_behind_says_what_it_missed(agent, loop):
    with probing(agent, f"SELECT ops WHERE device = {loop}") as result:
        [pid] = [pid for pid, title in children_of(os.getpid()).items() if loop in title]
        os.kill(pid, signal.SIGSTOP)
        try:
            total = fio(loop, rw="randread", io_size="440M", **DEEP_QUEUE)["read"]["total_ios"]
        finally:
            os.kill(pid, signal.SIGCONT)
    assert result["rows"][0]["ops"] < total * 0.9 and total * 0.999 <= result["expected"]
    assert result["coverage"] < 0.9
    assert any("take fewer with SAMPLE" in note for note in result["notes"])


def test_failed_writes_are_errors(agent, cleanup):
    device = cleanup.enter_context(failing_device())
    where = f"WHERE device = {device} AND comm = fio"
    with (probing(agent, f"SELECT errors, ops {where} GROUP BY op") as result,
          probing(agent, f"SELECT ops {where} AND errors > 0") as failed):
        fio(device, rw="randwrite", size="160k", continue_on_error="all")
        fio(device, rw="randread", number_ios=50)
    assert result["rows"] == [{"op": "write", "errors": 40, "ops": 40},
                              {"op": "read", "errors": 0, "ops": 50}]
    assert failed["rows"] == [{"ops": 40}]


def test_a_write_that_hangs_is_named(agent, tmp_path, cleanup):
    frozen = FrozenDevice(tmp_path, cleanup)
    where = f"WHERE device = {frozen.name} AND op = write"
    with probing(agent, f"SELECT ops, latency_max {where} AND latency > 2000") as slow:
        with (probing(agent, f"SELECT ops {where}") as result,
              probing(agent, "SELECT ops WHERE device = elsewhere") as other):
            started = time.monotonic()
            pid = frozen.hang_a_write()
            time.sleep(2.1)  # the age at which a request is listed
        waited = time.monotonic() - started
        frozen.thaw()
        fio(frozen.name, rw="randwrite", number_ios=5)
    assert result["rows"] == [{"ops": 0}] and result["coverage"] < 1
    assert any("overdue" in note for note in result["notes"])
    [request] = result["in_flight"]
    assert 2 < request.pop("age") < waited
    assert request == {"device": frozen.name, "owner": "dd", "pid": pid, "op": "write", "count": 1,
                       "age_is_minimum": False}
    assert other["in_flight"] == []
    assert slow["rows"][0]["ops"] == 1 and slow["rows"][0]["latency_max"] > 2000
    assert slow["in_flight"] == []


def test_a_write_that_hung_before_the_probe_started_is_named(agent, tmp_path, cleanup):
    frozen = FrozenDevice(tmp_path, cleanup)
    pid = frozen.hang_a_write()
    query = f"SELECT ops WHERE device = {frozen.name} AND op = write FOR 2100ms"
    table = agent.command("probe", "run", query).stdout
    assert re.search(rf"^in flight for at least [\d.]+ s on {frozen.name}: 1 request ", table, re.M)
    assert re.search(rf"{frozen.name} is open in .*dd \(pid {pid}\)", table)
    assert "coverage 100" not in table


def test_status_names_a_stuck_request_until_it_ends(make_agent, tmp_path, cleanup):
    frozen = FrozenDevice(tmp_path, cleanup)
    agent = make_agent("[agent]\ncollectors =\n[probe disks]\ninterval = 200ms\n"
                       f"query = SELECT ops WHERE device = {frozen.name} LIMIT 1\n").start()
    wait_until(lambda: is_attached(agent.child("disks")), "the probe")
    text = f"on {frozen.name}: 1 write request from dd (pid {frozen.hang_a_write()})"
    wait_until(lambda: text in json.dumps(agent.status()), "the alert")
    frozen.thaw()
    wait_until(lambda: text not in json.dumps(agent.status()), "the alert to clear")


def test_a_device_can_be_named_by_its_path(agent, loop):
    with probing(agent, f"SELECT ops WHERE device=/dev/{loop} AND op = write") as result:
        fio(loop, rw="randwrite", number_ios=50)
    assert result["rows"] == [{"ops": 50}]
    assert f'device = "{loop}"' in result["query"]


@pytest.mark.parametrize("condition, hint", [
    ("device = sdq", 'no block device is named "sdq"'),
    ("device = /dev/sdq", 'no block device is named "sdq"'),
    ("device = sdz1", "sdz1 is a partition"),
    ("device = vg-data", "write volume = in place of device ="),
    ("volume = data", 'no volume is named "data"'),
    ("device = sdz", None),
    ("volume = vg-data", None),
])
def test_a_name_that_cannot_match_gets_a_hint(make_agent, tmp_path, condition, hint):
    need_block_probes()
    root = tmp_path / "root"
    for directory in "sys/block", "sys/class/block/sdz", "sys/class/block/sdz1", "dev/mapper":
        (root / directory).mkdir(parents=True)
    (root / "sys/block/sdz").symlink_to("../class/block/sdz")
    (root / "dev/mapper/vg-data").symlink_to("../sdz")
    agent = make_agent(f"[agent]\nroot = {root}")
    table = agent.command("probe", "run", f"SELECT ops WHERE {condition} FOR 1ms").stdout
    assert hint in table if hint else not re.search("named|partition|volume", table)


@pytest.mark.parametrize("dropped, named", [("-bpf,-perfmon", "lacks both"),
                                            ("-bpf", "lacks CAP_BPF"),
                                            ("-perfmon", "lacks CAP_PERFMON"),
                                            ("-chown", None)])
def test_a_missing_privilege_is_named(agent, dropped, named):
    need_block_probes()
    if os.geteuid() != 0:
        pytest.skip("only root can choose its capabilities")
    result = subprocess.run(["setpriv", f"--bounding-set=-sys_admin,{dropped}", BINARY, "probe",
                             "run", "-c", agent.config_path, "SELECT ops GROUP BY comm FOR 1ms"],
                            capture_output=True, text=True)
    assert result.returncode == (1 if named else 0), result.stderr
    assert named is None or named in result.stderr
