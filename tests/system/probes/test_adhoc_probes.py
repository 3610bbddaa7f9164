"""probe add, list, show and rm."""
import json
import os
import signal
import tempfile
from pathlib import Path

import pytest

from harness.block_devices import attachments, fio, loop_device, need_block_probes
from harness.ceph_mock import MockSite, osd_op
from harness import is_running, wait_until

QUIET = "[agent]\ncollectors =\n"
ANY = "SELECT ops FROM block"


@pytest.fixture
def agent(make_agent):
    return make_agent(QUIET).start()


def states(agent):
    listed = json.loads(agent.command("probe", "list", "--json").stdout)["probes"]
    return {probe["name"]: probe["state"] for probe in listed}


def show(agent, name):
    return json.loads(agent.command("probe", "show", "--json", name).stdout)


def test_a_probe_outlives_a_reload_and_its_result_waits(agent, tmp_path, cleanup):
    loop = cleanup.enter_context(loop_device(tmp_path))
    query = f"SELECT ops WHERE device = {loop} AND op = write GROUP BY comm MAX 50"
    assert agent.command("probe", "add", "writers", query).stdout == "writers\n"
    child = agent.child("writers")
    fio(loop, rw="randwrite", number_ios=30)
    so_far = show(agent, "writers")
    assert (so_far["state"], so_far["rows"]) == ("running", [{"comm": "fio", "ops": 30}])

    agent.configure(QUIET + "hang_timeout = 77s\n")
    agent.reload()
    agent.wait_for_log("reloaded")
    assert agent.child("writers") == child
    fio(loop, rw="randwrite", number_ios=30)
    wait_until(lambda: not is_running(child), "the probe to end")

    agent.reload()
    agent.wait_for_log("reloaded", 2)
    final = show(agent, "writers")
    assert (final["state"], final["rows"]) == ("finished", [{"comm": "fio", "ops": 50}])
    assert show(agent, "writers") == final
    assert agent.command("probe", "show", "writers").stdout.split()[:4] == ["comm", "ops", "fio",
                                                                            "50"]
    assert agent.command("probe", "list").stdout.splitlines()[1].startswith("writers  finished")
    assert not any("writers" in title for title in agent.children().values())
    assert "restarting" not in agent.log

    agent.command("probe", "rm", "writers")
    assert states(agent) == {}


def test_removing_a_probe_leaves_nothing_attached(agent):
    need_block_probes()
    assert agent.command("probe", "add", *ANY.split()).stdout == "1\n"
    assert json.loads(agent.command("probe", "add", "--json", ANY).stdout)["name"] == "2"
    first = agent.child("probe 1")
    assert attachments(first) > 0
    assert "exists already" in agent.command("probe", "add", "2", ANY, status=1).stderr
    assert '"3"' in agent.command("probe", "rm", "3", "1", "2", status=1).stderr
    wait_until(lambda: not any("probe" in title for title in agent.children().values()))
    assert not any(attachments(pid) for pid in (agent.pid, *agent.children()))


@pytest.mark.parametrize("ending", ["rm", "stop"])
def test_a_ceph_probe_puts_the_history_back(make_agent, cleanup, ending):
    agent = make_agent()
    site = MockSite(agent, cleanup, Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
    osd = site.daemon("osd.0")
    agent.start(env=site.env).command("probe", "add", "clients", "SELECT ops GROUP BY client_id")
    osd.wait_for_polls()
    osd.play([osd_op(number, "x") for number in range(30)])
    wait_until(lambda: show(agent, "clients")["rows"] == [{"client_id": "client.7", "ops": 30}])
    assert osd.setting("osd_op_history_size") != "20"
    if ending == "rm":
        agent.command("probe", "rm", "clients")
    else:
        agent.stop()
    wait_until(lambda: osd.setting("osd_op_history_size") == "20" and not site.override_files())


def test_a_probe_that_dies_is_not_restarted(agent):
    need_block_probes()
    agent.command("probe", "add", "doomed", ANY)
    agent.command("probe", "add", "bystander", ANY)
    os.kill(agent.child("doomed"), signal.SIGKILL)
    wait_until(lambda: states(agent) == {"doomed": "failed", "bystander": "running"})
    assert "has died" in agent.command("probe", "show", "doomed", status=1).stderr
    assert not any("doomed" in child["name"] for child in agent.status()["children"])


@pytest.mark.slow
def test_there_is_a_limit(agent):
    need_block_probes()
    for _ in range(16):
        agent.command("probe", "add", ANY + " FOR 1ms")
    assert "16 probes already" in agent.command("probe", "add", ANY, status=1).stderr


def test_a_probe_that_cannot_start_is_not_kept(agent):
    late = agent.command("probe", "add", ANY + " UNTIL 2001-01-01T00:00:00Z", status=1)
    assert "has passed" in late.stderr
    assert states(agent) == {}


def test_wrong_requests(agent, make_agent):
    assert "position 8" in agent.command("probe", "add", "SELECT opz", status=2).stderr
    assert "a probe's name" in agent.command("probe", "add", "a/b", ANY, status=2).stderr
    assert 'no probe "x"' in agent.command("probe", "show", "x", status=1).stderr
    assert "no agent is running" in make_agent().command("probe", "list", status=1).stderr
