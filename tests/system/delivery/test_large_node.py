"""A large node, with default settings, and a store with default limits."""
import time

import pytest
from harness import SOURCE, wait_until
from harness.remote_write import counts
from harness.spools import queue_status


@pytest.mark.slow
def test_800_drives_catch_up_with_cortex_after_two_minutes(agent, make_cortex, tmp_path,
                                                           monkeypatch):
    monkeypatch.syspath_prepend(SOURCE / "contrib/benchmarks")
    from rig.largenode import CGROUPS, DRIVES
    from rig.pacer import each_second
    from rig.synthetic import SyntheticNode

    cortex = make_cortex()
    node = SyntheticNode(tmp_path / "root", DRIVES, CGROUPS, cpus=128)
    agent.configure(f"[agent]\nroot = {node.root}\nflush_interval = 5s\n"
                    f"[endpoint main]\nurl = {cortex.write_url}")
    with each_second(node.advance):
        agent.start()
        time.sleep(30)
        cortex.kill()
        time.sleep(120)
        cortex.start()

        def has_caught_up():
            queue = queue_status(agent)
            return queue["state"] == "ok" and queue["behind_seconds"] < 10
        wait_until(has_caught_up, timeout=900, interval=5)
        agent.stop()
    agent.command("flush")
    assert list(counts(agent)) == ["sent"]
    held = cortex.query("count_over_time(diskiostat_reads[1h])")
    times = [at for at, _ in cortex.samples('diskiostat_reads{device="nvme0n1"}')]
    assert len(times) == times[-1] - times[0] + 1 > 150
    assert [int(series["value"][1]) for series in held] == [len(times)] * DRIVES
