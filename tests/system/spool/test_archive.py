"""The archive: what the recorder keeps, what goes first, and how it is read."""
import calendar
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from harness import BINARY, parse_points, wait_until
from harness.disks import tmpfs
from harness.relay import Relay
from harness.spools import allocated, endpoints, files, lines, losses, write

KIB = 1024
SECOND = 10**9
START = 1_772_366_400  # 2026-03-01T12:00:00Z
EVER = ("--since", "1970-01-01T00:00:01Z")
NETSTAT = ("collectors = netstat\nflush_interval = 20ms\n"
           "[collector netstat]\ninterval = 20ms\ninclude = lo\n")


@pytest.fixture
def agent(make_agent, endpoint):
    """Its points leave history at once, so that only the archive has them."""
    made = make_agent()

    def limit(limits="history = 1ms", collectors=""):
        made.configure(endpoints(main=endpoint.write_url).replace("collectors =\n", "")
                       .replace("self_metrics = no\n",
                                "self_metrics = no\n" + (collectors or "collectors =\n"))
                       + f"[spool]\n{limits}\n")
    made.limit = limit
    limit()
    return made


def history(agent, *arguments, **options):
    return agent.command("history", *arguments, env={"TZ": "UTC"}, **options)


def stored(agent, *arguments):
    return history(agent, "--lines", *EVER, *arguments).stdout.splitlines()


def archived(agent, pattern="*"):
    return sorted(agent.spool.glob(f"archive/{pattern}.col"))


def record(agent, some_lines):
    write(agent, some_lines)
    agent.command("flush")
    assert list(agent.spool.glob("history/*")) == list(agent.spool.glob("archive/inbox/*")) == []


def drive(device, second, wait=1):
    return f"diskiostat,device={device},hostname=n1 wait={wait} {(START + second) * SECOND}"


def noise(name, count):
    rng = random.Random(name)
    return [f"{name} v={rng.getrandbits(56)} {(START + n) * SECOND}" for n in range(count)]


def drop_seconds(agent):
    agent.limit("history = 1ms\narchive_seconds = 1ms")
    agent.command("flush")
    assert archived(agent, "seconds*") == []


# What is kept

def test_late_and_overwritten_points_come_back_and_are_resent_in_order(agent, endpoint):
    first, second = f'm a=1.50,s="x" {START * SECOND}', f'm a=2 {START * SECOND}'
    for line in (drive("sda", 9), first, second, first, drive("sda", -5)):
        record(agent, [line])
    assert stored(agent) == [drive("sda", -5), second, first, drive("sda", 9)]
    endpoint.lines.clear()
    assert "4 points" in agent.command("spool", "resend", *EVER, "main").stdout
    agent.command("flush")
    assert endpoint.lines == stored(agent)


def test_the_agent_records_and_status_says_how_far_back(agent):
    agent.limit("history = 200ms", NETSTAT)
    agent.start()
    wait_until(lambda: archived(agent, "seconds_own*") and archived(agent, "minutes_own*"))
    reach = agent.status()["archive"]
    assert reach["bytes"] > 0 and reach["minutes_since"] <= reach["seconds_since"]
    assert re.search(r"^archive .*seconds since .*minutes since", agent.command("status").stdout,
                     re.M)


def test_minutes_keep_a_spike_and_say_that_they_are_minutes(agent):
    points = [drive("sda", second, 900.5 if second == 77 else 0.5) for second in range(180)]
    record(agent, points[:70] + [f'event text="a",up=t {START * SECOND}'])
    record(agent, points[70:] + [f'event text="b",up=f {(START + 1) * SECOND}'])
    drop_seconds(agent)
    table = history(agent, *EVER, "diskiostat").stdout
    assert "whole minutes" in table and re.search(r"^12:01:00 +900.5$", table, re.M)
    result = history(agent, "--lines", *EVER)
    assert "only minutes are kept" in result.stderr
    assert {f"diskiostat,device=sda,hostname=n1 mean_wait=15.5,min_wait=0.5,max_wait=900.5 "
            f"{(START + 60) * SECOND}",
            f'event last_text="b",mean_up=0.5,min_up=0,max_up=1 {START * SECOND}'} < set(
                result.stdout.splitlines())
    _, spike, _ = json.loads(history(agent, "--json", *EVER, "diskiostat").stdout)
    assert [spike[key] for key in ("fields", "min", "max", "interval")] == [
        {"wait": 15.5}, {"wait": 0.5}, {"wait": 900.5}, "1m"]
    result = agent.command("spool", "resend", *EVER, "main")
    assert "0 points" in result.stdout and "only minutes are left" in result.stderr


def test_without_since_the_range_is_that_of_the_history_setting(agent):
    now = int(time.time())
    record(agent, [f"m v={age} {(now - age) * SECOND}" for age in (7200, 600)])
    agent.limit("")
    assert [point.fields["v"] for point in agent.points("history", "--lines")] == [600]
    assert [point.fields["v"] for point in agent.points("history", "--lines", "--until", "90m")
            ] == [7200]
    assert "the archive reaches back" in history(agent).stderr


def test_archive_measurements_leaves_the_others_to_history(agent):
    agent.limit("archive_measurements = disk*")
    write(agent, [drive("sda", 0), f"other v=1 {START * SECOND}"])
    agent.start()
    agent.stop()
    assert archived(agent) and len(stored(agent)) == 2
    assert [each["points"] for each in json.loads(history(agent, "--json", *EVER).stdout)] == [1, 1]
    agent.limit()
    agent.command("flush")
    assert stored(agent) == [drive("sda", 0)]


def test_history_from_before_the_archive_is_taken_in_once(agent):
    agent.limit("archive_max_size = 0")
    write(agent, [drive("sda", second) for second in range(3)])
    assert not (agent.spool / "archive").exists()
    agent.limit("")
    for _ in range(2):
        agent.start()
        wait_until(lambda: archived(agent) or list(agent.spool.glob("archive/inbox/*")))
        agent.stop()
    assert len(archived(agent, "seconds*")) == 1
    agent.limit()
    agent.command("flush")
    assert len(stored(agent)) == 3


def test_points_with_send_off_never_leave_the_node(agent, endpoint):
    agent.limit("history = 200ms", NETSTAT + "send = no\n")
    agent.start()
    wait_until(lambda: archived(agent, "seconds_local*") and list(agent.spool.glob("history/*")))
    agent.command("spool", "resend", *EVER, "main")
    os.kill(agent.child("netstat"), signal.SIGKILL)
    agent.command("flush")
    agent.stop()
    assert stored(agent, "netstat") and endpoint.lines == [] and losses(agent) == {}


# Limits

def test_the_archive_makes_way_for_a_backlog(agent):
    agent.limit("history = 1ms\nmax_size = 1MiB")
    for n in range(5):
        record(agent, noise(f"old{n}", 15000))
    assert len(stored(agent, "old0")) == 15000
    for n in range(3):
        write(agent, [f'waiting{n} v="{os.urandom(200 * KIB).hex()}" 1'])
        assert allocated(agent) <= 1024 * KIB
    assert losses(agent) == {} and len(files(agent)) == 3


def test_resend_stops_before_it_fills_the_spool(agent):
    record(agent, noise("m", 200_000))
    agent.limit(f"history = 1ms\nmax_size = {allocated(agent) + 2048 * KIB}")
    result = agent.command("spool", "resend", *EVER, "main", status=1)
    assert "go on with --since 2026-03-0" in result.stderr
    agent.command("flush")
    assert losses(agent) == {} and len(stored(agent)) == 200_000


def test_a_backlog_at_max_size_keeps_the_history_that_costs_nothing(agent):
    agent.limit("max_size = 1MiB")
    for n in range(12):
        write(agent, [f'm{n} v="{os.urandom(100 * KIB).hex()}" {START * SECOND}'])
        assert allocated(agent) <= 1024 * KIB
    assert "evicted" in losses(agent) and len(stored(agent)) == len(files(agent)) > 5


def test_a_flood_of_small_requests_leaves_the_nodes_own_history(agent):
    agent.limit("history_max_size = 400KiB\narchive_max_size = 0", NETSTAT)
    agent.start()
    wait_until(lambda: stored(agent))
    agent.stop()
    own = stored(agent)
    agent.limit("history_max_size = 400KiB\narchive_max_size = 0")
    relay = Relay(agent, None)
    for n in range(150):
        relay.write(f"m v={n} {n + 2 * SECOND}")
    agent.stop()
    agent.command("flush")
    assert stored(agent, "netstat") == own and len(stored(agent, "m")) < 100


@pytest.mark.parametrize("free", [400 * KIB, 0])
def test_report_names_the_full_file_system_that_holds_the_spool(agent, tmp_path, cleanup, free):
    disk = cleanup.enter_context(tmpfs(tmp_path, "64m"))
    agent.limit(f"dir = {disk}/spool\nmin_free = 5%",
                "collectors = fsstat\nflush_interval = 100ms\n"
                f"[collector fsstat]\ninterval = 100ms\ninclude = {disk}\nexclude =\n"
                "exclude_types =\n")
    agent.start()
    wait_until(lambda: len(stored(agent)) > 50)
    with open(disk / "filler", "wb", buffering=0) as filler:
        with pytest.raises(OSError):
            while True:
                filler.write(bytes(64 * KIB))
        filler.truncate(filler.tell() - free)
    filled = time.time_ns()
    wait_until(lambda: sum(point.time > filled for point in parse_points(stored(agent))) > 25)
    wait_until(lambda: any(finding["subject"] == str(disk) for finding in
                           json.loads(agent.command("report", "--json").stdout)["findings"]))
    assert losses(agent) == {}


# Faults

@pytest.mark.parametrize("place", [0, 40, -30, -1])
def test_a_damaged_file_is_named_and_costs_only_its_own_range(agent, place):
    for n in range(3):
        record(agent, [drive("sda", 100 * n + second, second**2) for second in range(100)])
    victim = archived(agent, "seconds*")[1]
    contents = bytearray(victim.read_bytes())
    contents[place] ^= 1
    victim.write_bytes(contents)
    for n in range(3, 16):
        record(agent, [drive("sda", 100 * n)])
    result = history(agent, "--lines", *EVER)
    assert victim.name in result.stderr and len(result.stdout.splitlines()) == 213
    assert victim.name in agent.command("spool", "verify", status=1).stderr
    assert len(archived(agent, "seconds*")) < 8, "the others are still merged"


@pytest.mark.parametrize("size", [0, 50])
def test_minutes_stand_in_for_a_truncated_file_of_seconds(agent, size):
    for n in range(2):
        record(agent, [drive("sda", 60 * n + second, second) for second in range(60)])
    first, second = archived(agent, "seconds*")
    os.truncate(first, size)
    result = history(agent, "--lines", *EVER)
    minute, *seconds = parse_points(result.stdout)
    assert first.name in result.stderr and minute.fields["max_wait"] == 59 and len(seconds) == 60
    assert json.loads(history(agent, "--json", *EVER).stdout)[0]["points"] == 61
    result = agent.command("spool", "resend", *EVER, "main")
    assert "60 points" in result.stdout and "before that only minutes" in result.stderr
    agent.command("flush")
    os.truncate(second, size)
    assert len(stored(agent)) == 2
    assert "only minutes are left" in agent.command("spool", "resend", *EVER, "main").stderr


def test_history_stands_in_for_a_truncated_file_of_seconds(agent):
    agent.limit("")
    points = [drive("sda", second) for second in range(3)]
    write(agent, points)
    agent.start()
    agent.stop()
    [victim] = archived(agent, "seconds*")
    os.truncate(victim, 50)
    assert set(points) <= set(stored(agent))


@pytest.mark.parametrize("kills", [25, pytest.param(400, marks=pytest.mark.slow)])
def test_random_kills_leave_no_hole_and_no_repeat(agent, kills):
    rng = random.Random(int(os.environ.get("STATSPOOL_SEED", "1")))
    agent.limit("history = 20ms")
    agent.start()
    wanted = []
    for n in range(kills):
        wanted += (batch := [drive("sda", 60 * n + second, second) for second in range(60)])
        write(agent, batch)
        time.sleep(rng.random() / 4)
        agent.kill()
        agent.start()
    agent.stop()
    agent.command("flush")
    assert stored(agent) == wanted
    assert json.loads(history(agent, "--json", *EVER).stdout)[0]["points"] == len(wanted)
    assert "all intact" in agent.command("spool", "verify").stdout


def test_an_archive_that_cannot_be_written_is_an_alert_and_loses_nothing(agent, endpoint):
    agent.limit("history = 200ms")
    (agent.spool / "archive/change").mkdir(parents=True)
    agent.start()
    write(agent, lines("m", 3))
    wait_until(lambda: "recorder: archive" in
               agent.command("status", "--check", status=None).stdout)
    wait_until(lambda: len(endpoint.lines) == 3)
    (agent.spool / "archive/change").rmdir()
    wait_until(lambda: archived(agent))
    wait_until(lambda: agent.command("status", "--check", status=None).returncode == 0)
    assert len(stored(agent)) == 3


def test_files_that_are_merged_during_a_read_are_still_read(agent):
    wanted = [f"m,pad={'x' * 200} v={n} {(START + n) * SECOND}" for n in range(6000)]
    for first in range(0, 6000, 600):
        record(agent, wanted[first:first + 600])
    reader = subprocess.Popen([BINARY, "history", "--lines", *EVER, "-c", agent.config_path, "m"],
                              stdout=subprocess.PIPE, text=True)
    first_line = reader.stdout.readline()
    for n in range(2):
        record(agent, lines("later", 1, n))
    assert len(archived(agent, "seconds*")) == 1
    assert (first_line + reader.stdout.read()).splitlines() == wanted and reader.wait() == 0


def test_a_copy_of_the_archive_alone_is_read(agent, make_agent, tmp_path):
    record(agent, [drive("sda", 0)])
    shutil.copytree(agent.spool / "archive", tmp_path / "copy/archive")
    result = history(make_agent(), "--spool", tmp_path / "copy", "--lines", *EVER)
    assert (result.stdout, result.stderr) == (drive("sda", 0) + "\n", "")


# Reading

def test_step_and_compare(agent):
    record(agent, [drive("sda", second, 1 + second // 600) for second in range(0, 7200, 10)])
    table = history(agent, "--since", "2026-03-01T13:00", "--until", "2026-03-01T13:39:59",
                    "--step", "20m", "--compare", "1h", "diskiostat").stdout.splitlines()
    assert [row.split() for row in table[3:]] == [
        ["TIME", "wait", "wait", "-1h"], ["ms", "ms"], ["13:00:00", "8", "2"],
        ["13:20:00", "10", "4"]]
    assert len(history(agent, *EVER, "--step", "10s", "diskiostat").stdout.splitlines()) == 725
    assert "--step" in history(agent, "--step", "1m", "--lines", status=2).stderr
    assert "--compare" in history(agent, "--compare", "soon", "diskiostat", status=2).stderr


@pytest.mark.parametrize("zone, step, first, rows", [
    ("IST-5:30", "1h", "2026-03-01T12:00", {"17:00:00": 3, "18:00:00": 6, "19:00:00": 1}),
    ("NPT-5:45", "1d", "2026-03-01T18:00", {"2026-03-01 00:00:00": 2, "2026-03-02 00:00:00": 8}),
    ("CET-1CEST,M3.5.0,M10.5.0/3", "1d", "2026-03-28T22:00",
     {"2026-03-28 00:00:00": 6, "2026-03-29 00:00:00": 23 * 6, "2026-03-30 00:00:00": 1}),
    ("CET-1CEST,M3.5.0,M10.5.0/3", "1d", "2026-10-24T22:00",
     {"2026-10-25 00:00:00": 25 * 6, "2026-10-26 00:00:00": 1})])
def test_steps_follow_the_local_clock(agent, zone, step, first, rows):
    start = calendar.timegm(time.strptime(first, "%Y-%m-%dT%H:%M"))
    record(agent, [f"kernel_event count=1 {(start + 600 * n) * SECOND}"
                   for n in range(sum(rows.values()))])
    table = agent.command("history", *EVER, "--step", step, "kernel_event", env={"TZ": zone}).stdout
    assert [row.rsplit(None, 1) for row in table.splitlines()[5:]] == [
        [when, str(count)] for when, count in rows.items()]


@pytest.mark.parametrize("as_minutes", [False, True])
def test_events_add_up_over_a_step(agent, as_minutes):
    record(agent, [f'kernel_event,kind=reset count=10,message="m" {(START + second) * SECOND}'
                   for second in (0, 1, 2, 600, 3599, 3600)])
    if as_minutes:
        drop_seconds(agent)
    table = history(agent, *EVER, "--step", "1h", "kernel_event").stdout
    assert "the sum of each 1h" in table
    assert [row.split() for row in table.splitlines()[-3:]] == [
        ["sum"], ["12:00:00", "50", "m"], ["13:00:00", "10", "m"]]


@pytest.mark.parametrize("as_minutes", [False, True])
def test_a_serial_number_finds_a_drive_under_each_of_its_names(agent, as_minutes):
    """After five minutes a reboot swaps the names. The wait tells the drives apart."""
    points = []
    for second in range(0, 600, 10):
        for number, device in enumerate(("sda", "sdb") if second < 300 else ("sdb", "sda")):
            points.append(drive(device, second, number))
            if second % 60 == 0:
                points.append(f"drivestat,device={device},hostname=n1,serial=S{number} online=1 "
                              f"{(START + second) * SECOND}")
    record(agent, points)
    if as_minutes:
        drop_seconds(agent)
    found = parse_points(stored(agent, "--where", "serial=S1", "diskiostat"))
    assert len(found) == (10 if as_minutes else 60)
    assert {value for point in found for value in point.fields.values()} == {1}
    assert {point.tags["device"] for point in found} == {"sda", "sdb"}
    assert len(stored(agent, "--where", "serial=S1", "drivestat")) == 10
