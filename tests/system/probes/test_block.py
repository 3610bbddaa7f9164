"""Probes of the block layer, on loop and zram devices, against fio's own account."""
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.block_devices import fio, is_attached, loop_device, need_block_probes, zram_device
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


@pytest.mark.slow
def test_an_operation_that_hangs_shows_in_the_coverage(agent, loop, tmp_path, cleanup):
    place = tmp_path / "mounted"
    place.mkdir()
    subprocess.run(["mkfs.ext4", "-q", f"/dev/{loop}"], check=True)
    if subprocess.run(["mount", f"/dev/{loop}", place]).returncode != 0:
        pytest.skip("nothing can be mounted")
    cleanup.callback(subprocess.run, ["umount", "--lazy", place], check=True)
    stalled = cleanup.enter_context(loop_device(place))
    with contextlib.ExitStack() as stack:
        subprocess.run(["fsfreeze", "--freeze", place], check=True)
        stack.callback(subprocess.run, ["fsfreeze", "--unfreeze", place], check=True)
        with probing(agent, f"SELECT ops WHERE device = {stalled} AND op = write") as result:
            writer = subprocess.Popen(["dd", "if=/dev/zero", f"of=/dev/{stalled}", "bs=4k",
                                       "count=1", "oflag=direct", "status=none"])
            cleanup.callback(writer.wait)
            in_flight = Path(f"/sys/block/{stalled}/inflight")
            wait_until(lambda: in_flight.read_text().split()[1] != "0", "the write")
            time.sleep(1.1)
    assert result["rows"] == [{"ops": 0}] and result["coverage"] < 1
    assert any("overdue" in note for note in result["notes"])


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
