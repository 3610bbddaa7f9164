"""The node's own faults: a disk that hangs, a queue that is unwritable, a clock that steps."""
import glob
import json
import os
import re
import signal
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from harness import BINARY, Reply, wait_until
from harness.disks import ext4, frozen, immutable
from harness.relay import Relay
from harness.spools import endpoints, files, lines, losses, plant, queue_status, write

BOOT_ID = Path("/proc/sys/kernel/random/boot_id").read_text().strip()


@pytest.fixture
def disk(tmp_path, cleanup):
    return cleanup.enter_context(ext4(tmp_path))


def on_disk(make_agent, disk, config):
    agent = make_agent(f"{config}\n[spool]\ndir = {disk}/spool\n")
    agent.spool = disk / "spool"
    return agent


def sampling(**urls):
    """One point each 100 ms."""
    config = endpoints(**urls) + "[collector netstat]\ninterval = 100ms\ninclude = lo\n"
    return config.replace("collectors =", "collectors = netstat\nflush_interval = 100ms")


def collector(agent):
    return next(child for child in agent.status()["children"] if "netstat" in child["name"])


def edit(agent, old, new):
    agent.config_path.write_text(agent.config_path.read_text().replace(old, new))


def wait_for_fresh(endpoint):
    now = time.time_ns()
    wait_until(lambda: any(point.time > now for point in endpoint.points("netstat")), "new points")


def test_a_frozen_spool_shows_and_a_reload_loses_nothing(disk, make_agent, endpoint):
    config = sampling(main=endpoint.write_url).replace("self_metrics = no", "self_metrics = yes")
    agent = on_disk(make_agent, disk, config + "[collector statspool]\ninterval = 500ms\n").start()
    wait_for_fresh(endpoint)
    first = agent.child("netstat")
    with frozen(disk):
        edit(agent, "include = lo", "include = lo nothing")
        agent.reload()
        agent.wait_for_log("spool: stalled")
        status = agent.status()
        assert status["running"] and status["spool_state"] == "stalled"
        assert all(queue["state"] != "ok" for queue in status["endpoints"])
        assert "the spool is stalled" in agent.command("status", "--check", status=2).stdout
        # Past the time after which a child that does not stop is killed.
        wait_until(lambda: re.search(r"not answered for (1[2-9]|[2-5]\d)",
                                     agent.command("status").stdout), interval=1)
        made = collector(agent)["points"]
    agent.wait_for_log(r"spool: recovered after (1[2-9]|[2-5]\d|\d+m)")
    wait_until(lambda: agent.child("netstat") != first)
    wait_until(lambda: len({point.time for point in endpoint.points("netstat")}) >= made > 60)
    wait_until(lambda: any(point.fields.get("spool_stalled_seconds", 0) > 10
                           for point in endpoint.points("statspool")))
    assert losses(agent) == {} and collector(agent)["unspooled"] == 0


@pytest.mark.slow
def test_an_idle_agent_notices_a_freeze_within_ten_seconds(disk, make_agent, endpoint):
    agent = on_disk(make_agent, disk, endpoints(main=endpoint.write_url)).start()
    with frozen(disk):
        agent.wait_for_log(r"spool: stalled.* not answered for [6-9]")
    wait_until(lambda: agent.command("status", "--check", status=None).returncode == 0)


def test_what_a_hung_collector_held_is_counted(disk, make_agent, endpoint):
    agent = on_disk(make_agent, disk, sampling(main=endpoint.write_url).replace(
        "[agent]", "[agent]\nhang_timeout = 3s")).start()
    wait_for_fresh(endpoint)
    with frozen(disk):
        before = collector(agent)["points"]
        wait_until(lambda: collector(agent)["points"] > before + 10)
        os.kill(agent.child("netstat"), signal.SIGSTOP)
        wait_until(lambda: collector(agent)["state"] == "hung")
        made = collector(agent)["points"]
        resumed = time.time_ns()
    lost = wait_until(lambda: losses(agent).get("unspooled"))
    wait_for_fresh(endpoint)
    agent.command("flush")
    delivered = {point.time for point in endpoint.points("netstat") if point.time < resumed}
    assert lost >= 10 and len(delivered) + lost >= made >= len(delivered) + lost - before


@pytest.mark.slow
def test_a_stop_on_a_frozen_spool_logs_what_is_lost(disk, make_agent, endpoint):
    agent = on_disk(make_agent, disk, sampling(main=endpoint.write_url)).start()
    wait_for_fresh(endpoint)
    with frozen(disk):
        agent.wait_for_log("spool: stalled")
        agent.stop()
        [lost] = re.findall(r"error: (\d+) points are lost, .*the spool is stalled", agent.log)
        assert int(lost) > 50
        assert not agent.status()["running"]
    agent.start()
    wait_for_fresh(endpoint)


@pytest.mark.slow
def test_a_start_on_a_frozen_spool_samples_and_says_why_it_has_no_socket(disk, make_agent,
                                                                         endpoint):
    agent = on_disk(make_agent, disk, sampling(main=endpoint.write_url))
    with frozen(disk):
        agent.start()
        agent.wait_for_log("no admin socket yet")
        agent.wait_for_log("spool: stalled")
        thawed = time.time_ns()
    wait_until(lambda: agent.status()["running"])
    wait_until(lambda: any(point.time < thawed for point in endpoint.points("netstat")))


@pytest.mark.parametrize("paths", [["ready"], ["ready", "ledger", "."]])
def test_an_unwritable_queue_costs_only_itself(disk, make_agent, make_endpoint, paths):
    a, b, c = (make_endpoint() for _ in range(3))
    agent = on_disk(make_agent, disk, sampling(a=a.write_url, b=b.write_url, c=c.write_url)).start()
    wait_for_fresh(b)
    with immutable(*(agent.spool / "queues/b" / path for path in paths)):
        assert "lost for one endpoint" in write(agent, lines("written", 500)).stderr
        for endpoint in (a, c, a, c):
            wait_for_fresh(endpoint)
        assert queue_status(agent, "b")["state"] == "disk_error"
        assert losses(agent, "b")["unspooled"] > 500
        assert "endpoint c" in agent.command("status").stdout
        assert "endpoint b: disk_error" in agent.command("status", "--check", status=1).stdout
    wait_for_fresh(b)
    wait_until(lambda: queue_status(agent, "b")["state"] == "ok")
    agent.stop()
    agent.command("flush")
    assert len(a.lines) == len(set(a.lines)) and set(a.lines) == set(c.lines)
    assert losses(agent, "b") == {"unspooled": len(set(a.lines) - set(b.lines))}
    assert losses(agent, "a") == losses(agent, "c") == {}


def test_the_relay_accepts_data_while_one_queue_is_unwritable(agent, make_endpoint):
    main, other = make_endpoint(), make_endpoint()
    (agent.spool / "queues/broken").mkdir(parents=True)
    (agent.spool / "queues/broken/ready").write_text("not a directory")
    relay = Relay(agent, main, f"[endpoint broken]\nurl = {other.write_url}")
    assert relay.write("m v=1 1").status == 204
    assert main.wait_for_lines(1) == ["m v=1 1"]
    assert losses(agent, "broken") == {"unspooled": 1}
    assert "broken/ready" in agent.command("flush", status=1).stderr


def test_a_backlog_that_cannot_be_removed_evicts_nobody_else(disk, make_agent, endpoint):
    agent = on_disk(make_agent, disk, endpoints(main=endpoint.write_url, stuck=endpoint.write_url))
    edit(agent, "[spool]", "[spool]\nmax_size = 100KiB")
    agent.directory = disk  # where `plant` makes its files
    for n in range(200):
        plant(agent, lines("stuck", 1, n), age=10, queues=["stuck"])
    plant(agent, lines("m", 5), age=3600)
    with immutable(agent.spool / "queues/stuck/ready"):
        agent.start()
        agent.wait_for_log("janitor.*stuck/ready")
        agent.wait_for_log("disk_error")
        assert endpoint.wait_for_lines(5) == lines("m", 5)
        assert losses(agent) == losses(agent, "stuck") == {}
        agent.stop()


def test_losses_are_counted_while_the_ledger_is_unwritable(disk, make_agent, endpoint):
    agent = on_disk(make_agent, disk, endpoints(main=endpoint.write_url))
    write(agent, lines("m", 7))
    agent.command("flush")
    endpoint.reply = lambda request: Reply(400, json.dumps(
        {"error": f"partial write: points beyond retention policy dropped={len(request.lines)}"}))
    with immutable(agent.spool / "queues/main/ledger"):
        agent.start()
        write(agent, lines("m", 1000))
        wait_until(lambda: losses(agent) == {"too_old": 1000} and not files(agent))
        assert queue_status(agent)["state"] == "disk_error"
        assert "ledger" in queue_status(agent)["error"]
        agent.wait_for_log("ledger of main")
        agent.kill()
        assert losses(agent) == {"too_old": 1000}
    agent.command("flush")
    assert losses(agent) == {"too_old": 1000} and queue_status(agent)["sent"] == 7
    assert "too_old 1000" in (agent.spool / "queues/main/ledger").read_text()
    assert queue_status(agent)["state"] != "disk_error"


def use_up_inodes(directory):
    with pytest.raises(OSError, match="No space"):
        for _ in range(10_000):
            (directory / os.urandom(8).hex()).touch()


def test_when_inodes_run_out_fresh_data_flows(tmp_path, cleanup, make_agent, make_endpoint):
    disk = cleanup.enter_context(ext4(tmp_path, "-N", "512"))
    live, dead = make_endpoint(), make_endpoint(503)
    agent = on_disk(make_agent, disk, sampling(main=live.write_url, dead=dead.write_url)).start()
    wait_until(lambda: live.lines and queue_status(agent, "dead")["state"] == "overloaded")
    for _ in range(3):
        use_up_inodes(disk)
        live.wait_for_lines(len(live.lines) + 15)
    wait_until(lambda: "disk_full" in losses(agent, "dead"))
    assert "inodes" in queue_status(agent, "dead")["last_loss"]
    assert losses(agent) == {}


class WallClock:
    """libfaketime moves the wall clock of the programs that run with `env`, and no other clock."""

    def __init__(self, directory):
        [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        self.file = directory / "faketime"
        self.env = {
            "LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1",
            # Otherwise ASan's malloc reads the clock, whose replacement calls malloc: a deadlock.
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")
            + ":verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1"}
        self.set(0)

    def set(self, seconds):
        new = self.file.with_suffix(".new")
        new.write_text(f"{seconds:+}")
        new.rename(self.file)


@pytest.mark.parametrize("step", [3 * 86400, -3 * 86400])
def test_a_step_of_the_clock_expires_nothing_and_stops_nothing(make_agent, make_endpoint, tmp_path,
                                                               step):
    clock, live, dead = WallClock(tmp_path), make_endpoint(), make_endpoint(503)
    agent = make_agent(sampling(main=live.write_url, dead=dead.write_url))
    plant(agent, lines("backlog", 5), age=86400, queues=["main", "dead"])
    agent.start(env=clock.env)
    wait_for_fresh(live)
    wait_until((agent.spool / "clock").exists)
    for count, offset in enumerate([step, 0, step], 1):
        clock.set(offset)
        agent.wait_for_log("the clock was set", count)
        now = time.time_ns() + offset * 10**9
        wait_until(lambda: any(0 < point.time - now < 600 * 10**9
                               for point in live.points("netstat")))
    agent.stop()
    status = json.loads(agent.command("status", "--json", env=clock.env).stdout)
    assert 86400 <= status["endpoints"][0]["behind_seconds"] < 87000
    dead.reply = 204
    agent.command("flush", env=clock.env)
    assert set(dead.lines) == set(live.lines) and losses(agent, "dead") == {}


def test_files_still_expire_after_the_clock_was_set_back(make_agent, make_endpoint, tmp_path):
    clock = WallClock(tmp_path)
    agent = make_agent(endpoints(main=make_endpoint(503).write_url))
    write(agent, lines("m", 5), env=clock.env)
    clock.set(-3 * 86400)
    edit(agent, "[spool]", "[spool]\nmax_age = 2s")
    agent.start(env=clock.env)
    wait_until(lambda: losses(agent) == {"expired": 5})


def test_nothing_expires_in_the_first_minutes_after_a_reboot(make_agent, endpoint):
    """The clock file is one that was written just after a boot, ten minutes from settling."""
    agent = make_agent(endpoints(main=endpoint.write_url))
    plant(agent, lines("m", 5), age=3 * 86400)
    body = f"{BOOT_ID} {int((time.clock_gettime(time.CLOCK_BOOTTIME) + 600) * 1e9)}\n"
    (agent.spool / "clock").write_text(
        f"# statspool clock 1 {zlib.crc32(body.encode()):08x}\n{body}")
    agent.command("flush")
    assert endpoint.lines == lines("m", 5)


@pytest.mark.parametrize("janitor_runs", [True, False])
def test_a_join_that_was_cut_short_is_finished(agent, endpoint, janitor_runs):
    """The sender starts beside the janitor, so it must not rely on that to come first."""
    agent.configure(endpoints(main=endpoint.write_url))
    if janitor_runs:
        os.kill(agent.start().child("sender main"), signal.SIGSTOP)
    else:
        os.kill(agent.start().child("janitor"), signal.SIGSTOP)
        os.kill(agent.child("sender main"), signal.SIGSTOP)
    held = agent.children()
    parts = [plant(agent, lines("m", 1000, first), queues=["nowhere"]) for first in (0, 1000, 2000)]
    joined = plant(agent, lines("m", 3000), queues=["nowhere"])
    (agent.spool / "tmp").mkdir(exist_ok=True)
    (agent.spool / "queues/main/ready").mkdir(parents=True, exist_ok=True)
    for path in [*parts[1:], joined]:
        path.rename(agent.spool / "queues/main/ready" / path.name)
    (agent.spool / f"tmp/replaces.{joined.name}").write_text("".join(f"{p.name}\n" for p in parts))
    if janitor_runs:
        wait_until(lambda: len(files(agent)) == 1)
    os.kill(agent.child("sender main"), signal.SIGCONT)
    wait_until(lambda: not files(agent))
    for pid in held:
        os.kill(pid, signal.SIGCONT)
    assert endpoint.lines == lines("m", 3000) and queue_status(agent)["sent"] == 3000


def test_refused_lines_count_once_while_the_rest_cannot_be_rewritten(agent, endpoint, tmp_path):
    endpoint.reply = lambda request: (400 if b"bad" in request.body
                                      else 503 if b"later" in request.body and failing else 204)
    failing = True
    agent.configure(endpoints("order = oldest", main=endpoint.write_url))
    write(agent, ["m bad=1 1"] + lines("m", 3) + ["m later=1 2000000000"])
    tracer = ["strace", "-f", "-o", tmp_path / "trace", "-e", "trace=mkdirat",
              "-e", "inject=mkdirat:error=ENOSPC", "-P", "tmp"]
    subprocess.run([*tracer, BINARY, "flush", "--timeout", "2s", "-c", agent.config_path],
                   env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert sum(request.lines == ["m bad=1 1"] for request in endpoint.requests) > 2
    assert losses(agent) == {} and not files(agent, subdir="aside")
    failing = False
    agent.command("flush")
    assert (queue_status(agent)["sent"], losses(agent)) == (4, {"refused": 1})


def test_a_file_that_the_janitor_cannot_read_is_reported(agent, endpoint, tmp_path):
    endpoint.reply = 503
    agent.configure(endpoints(main=endpoint.write_url))
    planted = [plant(agent, lines("m", 1, n), age=100 - n / 100) for n in range(40)]
    tracer = ["strace", "-f", "-o", tmp_path / "trace", "-e", "trace=read",
              "-e", "inject=read:error=EIO", "-P", planted[20]]
    result = subprocess.run([*tracer, BINARY, "write", "-c", agent.config_path], input="m v=1",
                            text=True, capture_output=True,
                            env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert planted[20].name in result.stderr and "Input/output error" in result.stderr
    assert planted[20].exists() and len(files(agent)) <= 4
