"""The spool's limits, damage, and disks that are full or read-only."""
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DATA, HANG, wait_until
from harness.disks import tmpfs
from harness.spools import allocated, endpoints, files, lines, losses, plant, queue_status, write

KIB = 1024
NOBODY = 65534


@pytest.fixture
def agent(make_agent, endpoint):
    return make_agent(endpoints(main=endpoint.write_url))


def bulky(name, size):
    """A line that takes about `size` bytes when compressed."""
    return f'{name} v="{random.Random(name).randbytes(size).hex()}" 1'


def names(some_lines):
    return {line.split()[0] for line in some_lines}


def flip_a_bit(data):
    return data[:20] + bytes([data[20] ^ 4]) + data[21:]


@pytest.mark.parametrize("damage", [
    lambda data: b"", lambda data: data[:-9], lambda data: bytes(len(data)), flip_a_bit,
    lambda data: data + b"x"], ids=["empty", "cut", "zeroed", "bit", "longer"])
def test_a_damaged_file_costs_only_itself(agent, endpoint, damage):
    paths = [plant(agent, lines(f"m{n}", 10)) for n in range(5)]
    paths[1].write_bytes(damage(paths[1].read_bytes()))
    assert paths[1].name in agent.command("spool", "verify", status=1).stderr
    assert "10 damaged and quarantined" in agent.command("flush").stdout
    assert names(endpoint.lines) == {"m0", "m2", "m3", "m4"}
    assert [path.name for path in files(agent, subdir="aside")] == [paths[1].name]
    assert "damaged" in agent.command("spool", "requeue").stderr
    assert files(agent) == []


def test_a_damaged_file_gets_one_warning_and_then_expires(agent, endpoint):
    path = plant(agent, lines("m", 10), age=3600)
    path.write_bytes(flip_a_bit(path.read_bytes()))
    agent.start().wait_for_log("damaged")
    agent.stop()
    agent.start().stop()
    agent.configure(endpoints(main=endpoint.write_url) + "[spool]\nmax_age = 1m\n")
    agent.start()
    wait_until(lambda: not list(agent.spool.glob("queues/main/aside/*")))
    assert agent.log.count("warning") == 1
    assert losses(agent) == {"damaged": 10}


def test_foreign_files_are_left_alone(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url) + "[spool]\nmax_size = 1\nmax_age = 1ms\n")
    write(agent, lines("m", 1))
    foreign = [agent.spool / place / name for name in ("notes.txt", "1-2-3.lp.gz")
               for place in (".", "tmp", "queues", "queues/main/ready", "queues/main/aside")]
    for path in foreign:
        path.write_text("mine")
    agent.command("flush")
    agent.command("spool", "verify")
    assert all(path.read_text() == "mine" for path in foreign)
    assert endpoint.requests == []


def test_old_data_expires_and_rollups_last_longer(agent, endpoint):
    endpoint.stop()
    agent.configure(endpoints(f"rollup_url = {endpoint.write_url}", main=endpoint.write_url))
    for queue in ("main", "main@rollup"):
        for days in (31, 3, 1):
            plant(agent, lines("m", days), age=days * 86400, queues=[queue])
    agent.start()
    wait_until(lambda: losses(agent) == {"expired": 34})
    wait_until(lambda: losses(agent, "main@rollup") == {"expired": 31})


def test_an_endpoint_that_never_answers_costs_the_other_nothing(agent, endpoint, make_endpoint):
    dead = make_endpoint(HANG)
    agent.configure(endpoints(main=endpoint.write_url, dead=dead.write_url)
                    + "[spool]\nmax_size = 1MiB\n")
    agent.start()
    for n in range(30):
        write(agent, [bulky(f"m{n:02}", 100 * KIB)])
        endpoint.wait_for_lines(n + 1)
    wait_until(lambda: allocated(agent) <= 1024 * KIB)
    wait_until(lambda: losses(agent, "dead") == {"evicted": 30 - len(files(agent, "dead"))})
    kept = sorted(names(agent.command("spool", "cat", "dead").stdout.splitlines()))
    assert len(kept) >= 5 and kept == [f"m{n:02}" for n in range(30 - len(kept), 30)]
    assert losses(agent) == {}


def test_max_size_counts_blocks_and_each_file_once_and_spares_rollups(agent, endpoint):
    endpoint.stop()
    agent.configure(endpoints(f"rollup_url = {endpoint.write_url}", main=endpoint.write_url,
                              other=endpoint.write_url) + "[spool]\nmax_size = 40KiB\n")
    agent.command("flush")
    plant(agent, lines("rollup", 1), age=40 * 3600, queues=["main@rollup"])
    for n in range(20):
        plant(agent, lines(f"m{n}", 1), age=(30 - n) * 3600, queues=["main", "other"])
    agent.command("flush", "--timeout", "1ms", status=1)
    assert 28 * KIB <= allocated(agent) <= 40 * KIB
    assert len(files(agent, "main@rollup")) == 1
    assert losses(agent) == losses(agent, "other") == {"evicted": 20 - len(files(agent))}


@pytest.mark.parametrize("behind, state", [("far", "ok"), ("far@rollup", "unreachable")])
def test_a_short_outage_loses_nothing_to_a_slow_or_dead_endpoint(agent, endpoint, behind, state):
    agent.configure(endpoints(f"rollup_url = {endpoint.write_url}", main=endpoint.write_url,
                              far=endpoint.write_url) + "[spool]\nmax_size = 100KiB\n")
    for n in range(30):
        plant(agent, lines(f"m{n}", 1), age=(40 - n) * 3600, queues=[behind])
    plant(agent, lines("recent", 1), age=60)
    (agent.spool / f"queues/{behind}/ledger").write_text(f"state {state}\n")
    (agent.spool / "queues/main/ledger").write_text("state overloaded\n")
    write(agent, [])
    assert losses(agent, behind)["evicted"] > 0
    assert losses(agent) == {}


@pytest.mark.parametrize("limit", ["max_size = 1", "min_free = 100%"])
def test_under_the_tightest_limits_fresh_data_still_flows(agent, endpoint, make_endpoint, limit):
    dead = make_endpoint(503)
    agent.configure(endpoints(main=endpoint.write_url, dead=dead.write_url) + f"[spool]\n{limit}\n")
    agent.start()
    wait_until(lambda: agent.status()["running"])
    wait_until(lambda: write(agent, lines("m", 1)) and endpoint.lines)
    wait_until(lambda: not files(agent))
    wait_until(lambda: losses(agent, "dead") and not files(agent, "dead"))


@pytest.fixture
def disk(tmp_path, cleanup):
    """A small file system of the test's own."""
    return cleanup.enter_context(tmpfs(tmp_path))


def collecting(make_agent, disk, min_free="0%", **urls):
    agent = make_agent(endpoints(**urls).replace("collectors =", "collectors = cpustat\n"
                                                 "flush_interval = 100ms")
                       + "[collector cpustat]\ninterval = 100ms\ninclude = 0\n"
                       + f"[spool]\ndir = {disk}/spool\nmin_free = {min_free}\n")
    agent.spool = disk / "spool"
    return agent


def fill(disk):
    with open(disk / "filler", "ab", buffering=0) as filler, pytest.raises(OSError):
        while True:
            filler.write(bytes(64 * KIB))


def made(agent):
    return agent.status()["children"][-1]["points"]


def test_when_another_program_fills_the_disk_fresh_data_flows(disk, make_agent, make_endpoint):
    live, dead = make_endpoint(), make_endpoint(503)
    agent = collecting(make_agent, disk, "5%", main=live.write_url, dead=dead.write_url).start()
    wait_until(lambda: live.lines and queue_status(agent, "dead")["state"] == "overloaded")
    children = agent.children()
    for _ in range(3):
        fill(disk)
        live.wait_for_lines(len(live.lines) + 10)
    wait_until(lambda: "disk_full" in losses(agent, "dead"))
    assert losses(agent) == {}
    assert agent.children() == children


def test_a_disk_that_is_full_from_the_start_stops_nothing(disk, make_agent, endpoint):
    fill(disk)
    agent = collecting(make_agent, disk, main=endpoint.write_url).start()
    agent.wait_for_log("collector cpustat.*No space left")
    assert "No space left" in write(agent, lines("m", 1), status=1).stderr
    count = made(agent)
    (disk / "filler").unlink()
    endpoint.wait_for_lines(count + 1)
    assert all(child["restarts"] == 0 for child in agent.status()["children"])


def test_a_read_only_disk_stops_nothing(disk, make_agent, endpoint):
    agent = collecting(make_agent, disk, main=endpoint.write_url).start()
    endpoint.wait_for_lines(1)
    children = agent.children()
    wait_until(lambda: subprocess.run(["mount", "-o", "remount,ro", disk]).returncode == 0)
    agent.wait_for_log("collector cpustat.*Read-only")
    count = made(agent)
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    wait_until(lambda: len(set(endpoint.lines)) > count)
    assert agent.children() == children
    assert losses(agent) == {}


def test_points_that_could_not_be_spooled_are_counted(disk, make_agent, endpoint):
    agent = collecting(make_agent, disk, main=endpoint.write_url).start()
    endpoint.wait_for_lines(1)
    agent.stop()
    (agent.spool / "reserve").unlink()
    shutil.rmtree(agent.spool / "history")
    shutil.rmtree(agent.spool / "archive")
    fill(disk)
    agent.start().wait_for_log("collector cpustat.*No space left")
    agent.stop()
    assert losses(agent)["unspooled"] > 0
    assert "points are lost" in agent.log


def test_the_agent_recovers_from_the_removal_of_its_spool(tmp_path, make_agent, endpoint):
    agent = collecting(make_agent, tmp_path, main=endpoint.write_url).start()
    endpoint.wait_for_lines(1)
    agent.spool.rename(tmp_path / "gone")
    endpoint.wait_for_lines(len(endpoint.lines) + 10)
    wait_until(lambda: agent.status()["running"])
    assert "already running" in agent.command("run", status=1).stderr


def test_a_queue_survives_any_edit_of_its_endpoint(agent, make_endpoint):
    one, two = make_endpoint(503), make_endpoint(503)
    agent.configure(endpoints("username = u\npassword = old", a=one.write_url, b=two.write_url))
    plant(agent, lines("for_a", 2), queues=["a"])
    plant(agent, lines("for_b", 2), queues=["b"])
    agent.command("flush", "--timeout", "200ms", status=1)
    one.reply = two.reply = 204
    agent.configure(endpoints("token = new", b=two.write_url + "2", a=one.write_url + "2"))
    agent.command("flush")
    assert (one.lines, two.lines) == (lines("for_a", 2), lines("for_b", 2))


def test_an_orphan_queue_shows_expires_and_can_be_moved(agent, endpoint):
    plant(agent, lines("expired", 3), age=3 * 86400, queues=["old"])
    plant(agent, lines("m", 5), queues=["old"])
    assert "old has points but no endpoint" in agent.command("flush").stderr
    assert queue_status(agent, "old")["state"] == "orphan"
    assert losses(agent, "old") == {"expired": 3}

    assert "no [endpoint x]" in agent.command("spool", "move", "old", "x", status=2).stderr
    assert "no queue" in agent.command("spool", "move", "../..", "main", status=1).stderr
    (agent.spool / "queues/old/ledger").write_text("expired 3\nlost_at 1000000000\n")
    agent.command("spool", "move", "old", "main")
    assert queue_status(agent)["lost_at"] == "1970-01-01T00:00:01Z"
    agent.command("flush")
    assert endpoint.lines == lines("m", 5)
    assert [queue["name"] for queue in agent.status()["endpoints"]] == ["main"]
    assert losses(agent) == {"expired": 3}


def test_a_stalled_queues_small_files_are_joined_and_stay_shared(agent, endpoint):
    endpoint.stop()
    agent.configure(endpoints(main=endpoint.write_url, other=endpoint.write_url))
    for n in range(1500):
        plant(agent, lines("m", 1, n), age=1600 - n, queues=["main", "other"])
    agent.start()
    wait_until(lambda: len(files(agent)) < 40 and len(files(agent, "other")) < 40)
    assert allocated(agent) < (2048 + 400) * KIB
    endpoint.start()
    agent.command("flush")
    assert sorted(endpoint.lines) == sorted(lines("m", 1500) * 2)


def test_an_outages_backlog_is_recompressed_once_with_each_series_in_order(agent, endpoint):
    endpoint.stop()
    agent.configure(endpoints("order = oldest", main=endpoint.write_url))
    names = [random.randbytes(40).hex() for _ in range(1000)]
    batches = [[f"m,name={name} v={second} {second}" for name in names] for second in range(20)]
    for second, batch in enumerate(batches):
        plant(agent, batch, age=3600 - second)
    size = sum(path.stat().st_size for path in files(agent))
    last = plant(agent, lines("last", 1))
    agent.start()
    wait_until(lambda: len(files(agent)) == 2 and files(agent)[0].name[19:24] == "-0000")
    joined = files(agent)[0]
    assert joined.stat().st_size < size / 4
    plant(agent, lines("expired", 1), age=10 * 86400)
    wait_until(lambda: losses(agent) == {"expired": 1})
    assert files(agent) == [joined, last]

    endpoint.start()
    agent.command("flush")
    by_series = [line for series in zip(*batches) for line in series]
    assert endpoint.lines == by_series + lines("last", 1)


@pytest.mark.slow
def test_200000_files_drain_in_little_memory(agent, endpoint):
    for n in range(200_000):
        plant(agent, lines("m", 1, n), age=100_000 - n / 2)
    sender = agent.start().child("sender")
    janitor = agent.child("janitor")
    agent.command("flush", timeout=900)
    assert set(endpoint.lines) == set(lines("m", 200_000))
    for pid in (sender, janitor):
        status = Path(f"/proc/{pid}/status").read_text()
        if "ASAN_OPTIONS" not in os.environ:
            assert int(status.split("VmHWM:")[1].split()[0]) < 48 * KIB


def test_a_newer_spool_is_refused_untouched(agent):
    plant(agent, lines("m", 1), age=10 * 86400)
    (agent.spool / "format").write_text("statspool spool 2\n")
    before = sorted(agent.spool.rglob("*"))
    for command in ("run", "write", "flush", "status", "spool ls", "spool requeue"):
        result = agent.command(*command.split(), input="m v=1\n", status=1)
        assert "version 2" in result.stderr
    assert sorted(agent.spool.rglob("*")) == before


def test_a_spool_of_version_1_opens_intact(agent, endpoint):
    shutil.copytree(DATA / "spool-1", agent.spool)
    agent.configure(endpoints(f"rollup_url = {endpoint.write_url}", main=endpoint.write_url)
                    + "[spool]\nmax_age = 36500d\nrollup_max_age = 36500d\n")
    assert losses(agent) == {"refused": 1}
    assert "HTTP 400" in agent.command("spool", "ls", "--aside").stdout
    agent.command("spool", "requeue")
    agent.command("flush")
    assert names(endpoint.lines) == {"waiting", "refused", "rollup", "leftover", "staged"}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_acts_as_the_owner_of_the_spool(agent, endpoint):
    agent.spool.mkdir()
    os.chown(agent.spool, NOBODY, NOBODY)
    endpoint.reply = lambda request: 400 if b"bad" in request.body else 204
    write(agent, ["bad v=1 1", "good v=1 1"])
    agent.command("flush")
    assert {path.stat().st_uid for path in agent.spool.rglob("*")} == {NOBODY}
