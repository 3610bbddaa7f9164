"""The agent's own minute rollups, and that all three ways to m1 agree."""
import os
import random
import shutil
import signal
import time

import pytest

from harness import BINARY, DATA, Point, Reply, Root, parse_points, statspool, wait_until
from harness.processes import shifted_clock, spawn
from harness.rollups import MINUTE, SECOND, assert_same, by_series, minutes_ago, rolled_up, stored


def history(tmp_path, start, seconds):
    """Snapshots of a busy node at these seconds after `start`."""
    root = Root(tmp_path / "node", boot_time=start // SECOND)
    chance, counters, snapshots = random.Random(4), [0] * 5, []
    for second in seconds:
        counters = [value + chance.randrange(1, 9999) for value in counters]
        root.cpu(0, user=counters[0], idle=counters[1])
        root.disk("sda", reads=counters[2], read_ms=counters[3], read_sectors=counters[4])
        root.interface("eth0", rx_bytes=counters[4] * 1021)
        snapshots.append(root.snapshot(second))
    return snapshots


def downsample(database, tmp_path):
    statspool("downsample", "--once", "--url", database.server.url, "--db", database.name,
              "--state", tmp_path / "state")


def configure(agent, url, collector="cpustat", interval="100ms", settings=""):
    agent.configure(f"[agent]\ncollectors = {collector}\n{settings}\n"
                    f"[collector {collector}]\ninterval = {interval}\n"
                    f"[endpoint main]\nurl = {url}\nrollup_url = {url}&rp=m1\ntimeout = 1h")


def seconds_of(database):
    return [Point(measurement, dict(tags), fields, timestamp)
            for (measurement, tags, timestamp), fields in stored(database, "s1").items()]


def wait_for_more(database):
    now = time.time_ns()
    wait_until(lambda: any(point.time > now for point in seconds_of(database)), "new points")


def start_fast(agent, url):
    """Its clocks begin two hours ago, and run 60 times as fast."""
    configure(agent, url, interval="5s", settings="flush_interval = 20s\nhang_timeout = 1h")
    agent.start(env=shifted_clock("-2h x60"))


def flush_after_the_minute(agent):
    agent.command("flush", env=shifted_clock("+3m"))


def saved_minutes(agent):
    return list((agent.spool / "minutes").iterdir())


def test_replay_prints_every_minute_that_has_a_point(agent, tmp_path):
    snapshots = history(tmp_path, minutes_ago(9), [50, 55, 59, 60, 90, 119, 245])
    rollups = agent.points("replay", "--rollup", *snapshots)
    assert len(rollups) == len(by_series(rollups)) and len({point.time for point in rollups}) == 3
    assert_same(by_series(rollups), rolled_up(agent.points("replay", *snapshots)))


@pytest.mark.parametrize("third_way", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_ways_give_the_same_m1(agent, influxd, tmp_path, third_way):
    """The third waits for the continuous query's own run, at the end of a real minute."""
    snapshots = history(tmp_path, minutes_ago(3), range(20, 170, 7))
    lines = agent.command("replay", *snapshots).stdout
    by_agent, by_scheduler, by_query = (influxd.database() for _ in range(3))
    by_agent.write(agent.command("replay", "--rollup", *snapshots).stdout, rp="m1")
    by_scheduler.write(lines)
    downsample(by_scheduler, tmp_path)
    assert_same(stored(by_agent), rolled_up(lines))
    assert_same(stored(by_scheduler), stored(by_agent))
    assert (by_scheduler.query("SHOW FIELD KEYS FROM m1./.*/")
            == by_agent.query("SHOW FIELD KEYS FROM m1./.*/"))
    if third_way:
        by_query.write(lines)
        statspool("db", "init", "--url", influxd.url, "--db", by_query.name, "--continuous-queries")
        wait_until(lambda: stored(by_query).keys() == stored(by_agent).keys(), timeout=150,
                   interval=1)
        assert_same(stored(by_query), stored(by_agent))


def test_the_scheduler_fills_m1_after_a_ten_minute_outage(agent, database, endpoint, tmp_path):
    lines = agent.command("replay", *history(tmp_path, minutes_ago(12), range(0, 600, 20))).stdout
    agent.configure(f"[endpoint main]\nurl = {endpoint.write_url}")
    endpoint.reply = 503
    agent.command("write", input=lines)
    agent.command("flush", "--timeout", "300ms", status=1)
    downsample(database, tmp_path)
    endpoint.reply = lambda request: database.write(request.body.decode()) or Reply(204)
    agent.command("flush")
    downsample(database, tmp_path)
    assert len({key[2] for key in stored(database)}) == 10
    assert_same(stored(database), rolled_up(lines))


def test_a_reload_and_a_restart_leave_the_minute_whole(agent, database):
    configure(agent, database.write_url)
    agent.start()
    wait_for_more(database)
    first = agent.child("cpustat")
    configure(agent, database.write_url, interval="200ms")
    agent.reload()
    wait_until(lambda: agent.child("cpustat") != first)
    wait_for_more(database)
    for _ in range(2):
        agent.stop()
        agent.start()
        wait_for_more(database)
    agent.stop()
    flush_after_the_minute(agent)
    assert_same(stored(database), rolled_up(seconds_of(database)))


def test_a_part_does_not_wait_in_a_queue_to_overwrite_the_whole(agent, database, endpoint):
    configure(agent, endpoint.write_url)
    endpoint.reply = 503
    for _ in range(2):
        now = time.time_ns()
        agent.start()
        wait_until(lambda: any(point.time > now for request in endpoint.requests[-9:]
                               for point in parse_points(request.lines)))
        agent.stop()
        agent.command("flush", "--timeout", "100ms", status=1)
    configure(agent, database.write_url)
    flush_after_the_minute(agent)
    assert_same(stored(database), rolled_up(seconds_of(database)))


def test_a_minute_whose_collector_never_returns_is_delivered(agent, database):
    configure(agent, database.write_url, settings="self_metrics = no")
    agent.start()
    wait_for_more(database)
    agent.stop()
    [path] = saved_minutes(agent)
    os.utime(path, (0, 0))
    configure(agent, database.write_url, collector="netstat")
    agent.start()
    wait_until(lambda: not path.exists(), "the janitor")
    agent.stop()
    flush_after_the_minute(agent)
    assert_same(stored(database), rolled_up(seconds_of(database)))


def test_a_damaged_minute_is_reported_and_not_used(agent, endpoint):
    configure(agent, endpoint.write_url, settings="self_metrics = no")
    agent.start()
    endpoint.wait_for_lines(1)
    agent.stop()
    [path] = saved_minutes(agent)
    path.write_text(path.read_text().replace("max_idle=", "max_idle=-"))
    agent.start()
    agent.wait_for_log("is lost: the file is damaged")


def install_sample(agent):
    """Its files are dated ahead, so that the janitor leaves them to their collector."""
    shutil.copytree(DATA / "minutes-1", agent.spool / "minutes")
    for path in saved_minutes(agent):
        os.utime(path, (time.time() + 3600,) * 2)


def test_a_saved_minute_of_version_1_opens_whole(agent, endpoint):
    configure(agent, endpoint.write_url, collector="netstat")
    install_sample(agent)
    [saved] = parse_points(saved_minutes(agent)[0].read_text().splitlines()[1:])
    names = [name.removeprefix("sum_") for name in saved.fields if name.startswith("sum_")]
    wanted = {f"max_{name}": saved.fields[f"max_{name}"] for name in names} | {
        f"mean_{name}": saved.fields[f"sum_{name}"] / saved.fields[f"count_{name}"]
        for name in names}
    agent.start()
    [sent] = wait_until(lambda: [point for point in parse_points(endpoint.lines)
                                 if point.tags == saved.tags], "the saved minute")
    assert len(names) == 8 and sent.fields == wanted
    assert sent.time == saved.time - saved.time % MINUTE and saved_minutes(agent) == []


@pytest.mark.parametrize("interruption", [signal.SIGHUP, signal.SIGKILL])
def test_an_open_minute_is_never_queued_and_an_ended_one_once(agent, endpoint, tmp_path, cleanup,
                                                              interruption):
    start = (minutes_ago(-1) - time.time_ns()) // SECOND + 2
    # It shows the first seconds of a minute, a little ahead so that no file is from the future.
    clock = {**shifted_clock(f"+{start}"), "NO_FAKE_STAT": "1"}
    configure(agent, endpoint.write_url)
    endpoint.reply = 503
    agent.start(env=clock)
    wait_until(lambda: endpoint.requests)
    agent.stop()
    offered = len(endpoint.requests)
    flush = spawn([BINARY, "flush", "-c", agent.config_path], tmp_path / "log", clock)
    cleanup.callback(flush.kill)
    wait_until(lambda: len(endpoint.requests) > offered, "the flush to send")
    flush.send_signal(interruption)
    flush.wait()
    assert "stay saved" in (tmp_path / "log").read_text()
    assert agent.command("spool", "cat", "main@rollup").stdout == ""
    assert not any(request.query.get("rp") for request in endpoint.requests)

    endpoint.reply = 204
    for _ in range(2):
        flush_after_the_minute(agent)
    rollups = [line for line in endpoint.lines if " mean_" in line]
    assert len(rollups) == len(set(rollups)) and saved_minutes(agent) == []
    assert_same(by_series(parse_points(rollups)),
                rolled_up(parse_points(sorted(set(endpoint.lines) - set(rollups)))))


def test_without_a_rollup_url_nothing_is_rolled_up(agent, endpoint):
    agent.configure(f"[agent]\ncollectors = cpustat\n[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()
    endpoint.wait_for_lines(1)
    agent.stop()
    assert not (agent.spool / "minutes").exists()


def test_m1_is_whole_after_ten_simulated_minutes_of_503(agent, database, endpoint):
    offered = set()

    def refuse_at_first(request):
        if request.query.get("rp") != "m1":
            offered.update(point.time // MINUTE for point in parse_points(request.lines))
        if not offered or max(offered) - min(offered) < 11:
            return 503
        database.write(request.body.decode(), rp=request.query.get("rp", "s1"))
        return 204

    endpoint.reply = refuse_at_first
    start_fast(agent, endpoint.write_url)
    wait_until(lambda: stored(database), "the end of the outage", interval=0.5)
    agent.stop()
    flush_after_the_minute(agent)
    assert len({key[2] for key in stored(database)}) >= 10
    assert_same(stored(database), rolled_up(seconds_of(database)))


def test_rollups_outlast_an_outage_that_expires_the_points(agent, endpoint):
    endpoint.reply = 503
    start_fast(agent, endpoint.write_url)
    refused = wait_until(lambda: [line for request in endpoint.requests for line in request.lines
                                  if request.query.get("rp") == "m1"])
    agent.stop()
    endpoint.reply = 204
    agent.command("flush", env=shifted_clock("+3d"))
    assert set(refused) <= set(endpoint.lines)
    assert all(" mean_" in line for line in endpoint.lines)


def test_victoriametrics_takes_the_rollups(agent, make_victoria):
    server = make_victoria()
    configure(agent, server.write_url + "?db=test")
    agent.start()
    wait_until(lambda: server.export('cpustat_idle{cpu="0"}'))
    agent.stop()
    flush_after_the_minute(agent)

    def agree():
        values, maxima = (server.export(f'cpustat_{name}{{cpu="0"}}')
                          for name in ("idle", "max_idle"))
        return maxima and max(maxima[0]["values"]) == pytest.approx(max(values[0]["values"]))

    wait_until(agree, "the maximum")
