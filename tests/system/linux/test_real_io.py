"""Real I/O on a loop device, against fio's, iostat's and mpstat's results."""
import json
import os
import subprocess
import time
from statistics import mean

import pytest

from harness.block_devices import fio, loop_device
from harness import wait_until

MIX = {"rwmixread": 60, "bssplit": "4k/80:16k/20", "size": "32m"}
TOTALS = {"reads": ("read", "total_ios"), "writes": ("write", "total_ios"),
          "read_bytes": ("read", "io_bytes"), "write_bytes": ("write", "io_bytes")}


@pytest.fixture
def device(tmp_path, cleanup):
    return cleanup.enter_context(loop_device(tmp_path, probed=False))


def assert_totals(job, points, seconds):
    for field, (direction, key) in TOTALS.items():
        total = sum(point.fields[field] * seconds for point in points)
        print(f"{field}: {total:.0f}, and by fio {job[direction][key]}")
        assert total == pytest.approx(job[direction][key], rel=0.01), field


def only(device):
    return f"[collector diskiostat]\ninclude = {device}\nexclude =\n"


def test_snapshots_account_for_all_that_fio_did(agent, device, tmp_path):
    agent.configure(only(device))
    before, after = tmp_path / "before", tmp_path / "after"
    agent.command("snapshot", before)
    job = fio(device, loops=3, **MIX)
    agent.command("snapshot", after)
    start, end = (float((path / "proc/uptime").read_text().split()[0]) for path in (before, after))
    points = [p for p in agent.points("replay", before, after) if p.measurement == "diskiostat"]
    assert_totals(job, points, end - start)


@pytest.mark.slow
def test_the_running_agent_agrees_with_fio_iostat_and_mpstat(agent, device, endpoint):
    """It is long, so that the moments at which the tools sample matter little."""
    window = 30
    agent.configure(only(device) + f"[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()
    wait_until(lambda: endpoint.points("diskiostat"))
    time.sleep(1 - time.time() % 1)
    start = round(time.time())
    tools = [subprocess.Popen([*command, "-o", "JSON", str(window), "1"], stdout=subprocess.PIPE,
                              env={**os.environ, "LC_ALL": "C"})
             for command in (["iostat", "-dxyk", device], ["mpstat", "-P", "ALL"])]
    time.sleep(1)
    job = fio(device, time_based=1, runtime=window - 5, rate_iops="3000,2000", ioengine="libaio",
              iodepth=1, **MIX)
    iostat, mpstat = (json.loads(tool.communicate()[0])["sysstat"]["hosts"][0]["statistics"][0]
                      for tool in tools)
    agent.stop()
    agent.command("flush")

    def within(measurement):
        return [p for p in endpoint.points(measurement) if 0 < p.time / 10**9 - start <= window]

    drive = within("diskiostat")
    assert_totals(job, endpoint.points("diskiostat"), 1)
    for field, name in {"reads": "r/s", "writes": "w/s", "reads_merges": "rrqm/s",
                        "write_merges": "wrqm/s", "queue_depth": "aqu-sz",
                        "utilization": "util"}.items():
        ours = mean(point.fields[field] for point in drive)
        print(f"{field}: {ours:.3f}, and by iostat {iostat['disk'][0][name]}")
        assert ours == pytest.approx(iostat["disk"][0][name], rel=0.02, abs=0.01), field
    for field, count, name in [("r_wait", "reads", "r_await"), ("w_wait", "writes", "w_await")]:
        ours = (sum(point.fields[field] * point.fields[count] for point in drive)
                / sum(point.fields[count] for point in drive))
        print(f"{field}: {ours:.3f}, and by iostat {iostat['disk'][0][name]}")
        assert ours == pytest.approx(iostat["disk"][0][name], rel=0.02, abs=0.01), field
    for theirs in mpstat["cpu-load"][1:]:
        cpu = [point for point in within("cpustat") if point.tags["cpu"] == theirs["cpu"]]
        for field, name in {"user": "usr", "nice": "nice", "system": "sys", "iowait": "iowait",
                            "irq": "irq", "softirq": "soft", "steal": "steal",
                            "idle": "idle"}.items():
            ours = mean(point.fields[field] for point in cpu)
            print(f"cpu {theirs['cpu']} {field}: {ours:.2f}, and by mpstat {theirs[name]}")
            assert ours == pytest.approx(theirs[name], abs=2), field
