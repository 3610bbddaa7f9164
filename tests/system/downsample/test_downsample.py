"""`statspool downsample`, against a real InfluxDB. A spy in front of it counts and adds faults."""
import itertools
import json
import os
import pty
import subprocess
import threading
import time

import pytest

from harness import (BINARY, DATA, Database, Reply, assert_no_sanitizer_report, statspool,
                     wait_until)
from harness.processes import WAIT_LIMIT, spawn
from harness.rollups import (MINUTE, SECOND, Spy, assert_same, lines_for, minutes_ago, rolled_up,
                             stored)


class Scheduler:
    def __init__(self, spy, url, directory, cleanup):
        self.spy, self.url, self.cleanup = spy, url, cleanup
        self.state, self.log = directory / "state", directory / "log"

    def arguments(self, databases, flags):
        named = [word for database in databases for word in ("--db", database.name)]
        return ["downsample", "--url", self.url, "--state", self.state, *named, *flags]

    def once(self, *databases, flags=(), **options):
        return statspool(*self.arguments(databases, ["--once", *flags]), **options)

    def start(self, *databases, flags=("--interval", "1s")):
        process = spawn([BINARY, *self.arguments(databases, flags)], self.log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process


@pytest.fixture
def make_scheduler(make_endpoint, tmp_path, cleanup):
    def make(server):
        spy = Spy(server)
        return Scheduler(spy, make_endpoint(spy).url, tmp_path, cleanup)
    return make


@pytest.fixture
def scheduler(make_scheduler, influxd):
    return make_scheduler(influxd)


def filled(database, lines):
    database.write(lines)
    return lines


def refusal(message):
    return Reply(200, json.dumps({"results": [{"statement_id": 0, "error": message}]}))


def test_slices_are_bounded_aligned_and_newest_first(scheduler, database):
    lines = filled(database, lines_for(minutes_ago(100), 95) + lines_for(minutes_ago(47 * 60), 3))
    scheduler.once(database, flags=["--jobs", "1"])
    assert_same(stored(database), rolled_up(lines))
    slices = scheduler.spy.take_rollups()
    assert slices == sorted(slices, reverse=True) and scheduler.spy.most_at_once == 1
    assert all(start % MINUTE == end % MINUTE == 0 < end - start <= 10 * MINUTE
               for start, end in slices)


def test_only_minutes_with_late_points_are_recomputed(scheduler, database):
    old, recent = minutes_ago(30 * 60), minutes_ago(20)
    lines = filled(database, lines_for(old - 5 * MINUTE, 12) + lines_for(recent, 12))
    scheduler.once(database)
    scheduler.spy.take_rollups()
    scheduler.once(database)
    assert not any("count(" in query or " INTO " in query for query in scheduler.spy.queries)

    lines += filled(database, lines_for(old, seconds=[7])
                    + lines_for(old + 2 * MINUTE, key="io,volume=new")
                    + f"io,volume=a other=0 {recent + SECOND}\n")
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))
    assert sorted(scheduler.spy.take_rollups()) == [
        (start, start + MINUTE) for start in (old, old + 2 * MINUTE, recent)]


def test_data_that_the_server_moves_to_disk_is_not_recomputed(make_influxd, make_scheduler):
    settings = {"INFLUXDB_DATA_CACHE_SNAPSHOT_WRITE_COLD_DURATION": "1h"}
    server = make_influxd(env=settings)
    scheduler, database = make_scheduler(server), server.database()
    # The last rollup is then the only one of its slice, and has the timestamp at which that begins.
    start = minutes_ago(30 * 60) // (10 * MINUTE) * 10 * MINUTE + MINUTE

    def wait_for_disk():
        wait_until(lambda: {"QUERY PLAN": "CACHED VALUES: 0"}
                   in database.query("EXPLAIN SELECT * FROM io"), "a snapshot")

    lines = filled(database, lines_for(start, 20))
    scheduler.once(database)
    # Only now may the data move, so that the first pass has surely seen it in the cache.
    server.stop()
    settings["INFLUXDB_DATA_CACHE_SNAPSHOT_WRITE_COLD_DURATION"] = "1s"
    server.start()
    wait_for_disk()
    scheduler.spy.take_rollups()
    scheduler.once(database)
    assert scheduler.spy.take_rollups() == []
    lines += filled(database, lines_for(start, seconds=[1]))
    wait_for_disk()
    scheduler.once(database)
    assert scheduler.spy.take_rollups() == [(start, start + MINUTE)]
    lines += filled(database, lines_for(start + 29 * MINUTE, seconds=[0]))
    wait_for_disk()
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_a_point_that_arrives_during_the_work_is_found_next_time(scheduler, database, influxd):
    start = minutes_ago(5)
    lines, late = filled(database, lines_for(start)), lines_for(start, seconds=[3])

    def write_just_after(db, query):
        if " INTO " in query:
            reply = Reply(*influxd.request("POST", "/query", {"q": query, "db": db}))
            database.write(late)
            return reply

    scheduler.spy.meddle = write_just_after
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines + late))


def test_minutes_that_have_not_ended_or_have_partly_expired_are_left(scheduler, database):
    edge = minutes_ago(3 * 60)
    whole = f"io,volume=a mean_reads=1,max_reads=2 {edge}\n"
    lines = filled(database, lines_for(edge + 10 * MINUTE))
    database.write(lines_for(edge, seconds=[59]) + lines_for(minutes_ago(-5)))
    database.write(whole, rp="m1")
    database.query(f"ALTER RETENTION POLICY s1 ON {database.name} DURATION 3h SHARD DURATION 1h")
    kept = stored(database)
    scheduler.once(database)
    result = scheduler.once(database, flags=["--from", "4h"])
    assert "past its retention" in result.stderr
    assert_same(stored(database), {**kept, **rolled_up(lines)})


def test_policies_that_keep_forever(scheduler, database):
    for policy in ("s1", "m1"):
        database.query(f"ALTER RETENTION POLICY {policy} ON {database.name} DURATION INF")
    lines = filled(database, lines_for(minutes_ago(2000 * 24 * 60), 2))
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_state_of_version_1_opens_intact(scheduler, database):
    """The sample is the state after the first pass here. A file's name depends on the URL."""
    start = 1767225600 * SECOND
    for policy in ("s1", "m1"):
        database.query(f"ALTER RETENTION POLICY {policy} ON {database.name} DURATION INF")
    database.write(lines_for(start, 15))
    scheduler.once(database)
    [path] = scheduler.state.iterdir()
    path.write_bytes((DATA / "downsample-1").read_bytes())
    scheduler.spy.take_rollups()
    database.write(lines_for(start + 12 * MINUTE, seconds=[7]))
    assert "done again" not in scheduler.once(database).stderr
    assert scheduler.spy.take_rollups() == [(start + 12 * MINUTE, start + 13 * MINUTE)]


def test_awkward_names(scheduler, influxd):
    database = Database(influxd, 'd "b" x')
    statspool("db", "init", "--url", influxd.url, "--db", database.name)
    keys = ['say\\ "hi"', "back\\slash", "it's;--", "a\\,b.c", "/re/", "größe", "SELECT"]
    lines = filled(database,
                   "".join(lines_for(minutes_ago(4), key=f'{key},t\\ g="v') for key in keys))
    database.write(f'notes text="only strings" {minutes_ago(4)}')
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_a_kill_at_any_statement_changes_nothing(scheduler, influxd):
    database = influxd.database()
    lines = filled(database, lines_for(minutes_ago(30), 25))
    for fatal in itertools.count(1, 2):
        seen, started = itertools.count(1), threading.Event()

        def kill(db, query, fatal=fatal, seen=seen, started=started):
            if next(seen) == fatal and started.wait(WAIT_LIMIT):
                process.kill()

        scheduler.spy.meddle = kill
        process = scheduler.start(database, flags=["--once"])
        started.set()
        if process.wait(WAIT_LIMIT) == 0:
            break
        lines += filled(database, lines_for(minutes_ago(30 - fatal % 25), key=f"io,volume={fatal}"))
    assert fatal > 10
    assert_same(stored(database), rolled_up(lines))


@pytest.mark.parametrize("damage", [lambda text: b"", lambda text: text[:len(text) // 2],
                                    lambda text: text[:-2] + b"7\n", lambda text: os.urandom(999)])
def test_damaged_state_costs_only_time(scheduler, database, damage):
    lines = filled(database, lines_for(minutes_ago(9), 3))
    scheduler.once(database)
    [path] = scheduler.state.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert "done again" in scheduler.once(database).stderr
    assert "rolled up 0 minutes" in scheduler.once(database).stderr
    assert_same(stored(database), rolled_up(lines))


def test_state_that_cannot_be_written_costs_only_time(scheduler, database):
    lines = filled(database, lines_for(minutes_ago(9)))
    scheduler.state.write_text("a file, not a directory")
    assert str(scheduler.state) in scheduler.once(database).stderr
    assert_same(stored(database), rolled_up(lines))


def test_an_m1_that_was_created_again_is_filled_again(scheduler, database):
    lines = filled(database, lines_for(minutes_ago(40), 20))
    scheduler.once(database)
    database.query(f"DROP RETENTION POLICY m1 ON {database.name}")
    assert "db init" in scheduler.once(database, status=1).stderr
    statspool("db", "init", "--url", database.server.url, "--db", database.name)
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_an_error_inside_a_200_fails_the_run_and_is_tried_again(scheduler, database):
    start = minutes_ago(9)
    database.write(f'bad mean_reads="text" {start}', rp="m1")
    good, bad = lines_for(start), lines_for(start, key="bad")
    database.write(good + bad)
    for _ in range(2):
        assert "field type conflict" in scheduler.once(database, status=1).stderr
    database.query("DROP MEASUREMENT bad")
    assert_same(stored(database), rolled_up(good))


def test_the_reason_is_told_when_other_statements_follow_the_failed_one(scheduler, database):
    missing = Database(database.server, "missing")
    assert "database not found" in scheduler.once(missing, status=1).stderr
    start = minutes_ago(30) // (10 * MINUTE) * 10 * MINUTE
    database.write(f'io mean_other="text" {start}', rp="m1")
    database.write(lines_for(start) + lines_for(start + 4 * MINUTE)
                   + f"io,volume=b other=1 {start + 2 * MINUTE}")
    assert "field type conflict" in scheduler.once(database, status=1).stderr


def test_a_statement_that_works_when_repeated_does_not_stand_for_the_rest(scheduler, database):
    start = minutes_ago(30) // (10 * MINUTE) * 10 * MINUTE
    lines = filled(database, lines_for(start) + lines_for(start + 2 * MINUTE))
    faults = [refusal("not executed")]
    scheduler.spy.meddle = lambda db, query: " INTO " in query and faults and faults.pop()
    scheduler.once(database, status=1)
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_a_measurement_that_is_always_refused_is_not_asked_for_in_full(scheduler, database):
    database.write(lines_for(minutes_ago(200), 190, seconds=[0]))
    scheduler.spy.meddle = lambda db, query: " INTO " in query and refusal("field type conflict")
    scheduler.once(database, flags=["--jobs", "1"], status=1)
    assert len(scheduler.spy.take_rollups()) == 6


@pytest.mark.parametrize("fault", [refusal("timeout"), Reply(503), Reply(200, "<html>"),
                                   Reply(200, '{"results":[{"statement_id":0}]}')])
def test_a_failed_statement_is_not_taken_for_done(scheduler, database, fault):
    lines = filled(database, lines_for(minutes_ago(30), 25))
    faults = [fault]
    scheduler.spy.meddle = lambda db, query: " INTO " in query and faults and faults.pop()
    assert "not complete" in scheduler.once(database, flags=["--jobs", "1"], status=1).stderr
    scheduler.once(database)
    assert_same(stored(database), rolled_up(lines))


def test_the_service_finds_what_appears_and_no_database_holds_up_another(make_influxd,
                                                                         make_scheduler, cleanup):
    server = make_influxd()
    scheduler, released = make_scheduler(server), threading.Event()
    slow, failing, lines = server.database(), server.database(), lines_for(minutes_ago(70), 60)
    server.query("CREATE DATABASE without_policies")
    slow.write(lines)
    failing.write(lines)

    def meddle(db, query):
        if db == slow.name and " INTO " in query:
            released.wait(WAIT_LIMIT)
        return db == failing.name and not released.is_set() and Reply(500, "broken")

    scheduler.spy.meddle = meddle
    cleanup.callback(released.set)
    process = scheduler.start(flags=["--interval", "1s", "--jobs", "3"])
    wait_until(lambda: sum(" INTO " in query for query in scheduler.spy.queries) >= 2)
    new, written = server.database(), ""
    for key in ("first", "second"):
        written += filled(new, lines_for(minutes_ago(3), key=key))
        wait_until(lambda: stored(new).keys() == rolled_up(written).keys(), key)
    assert stored(slow) == {}
    released.set()
    for database in (slow, failing):
        wait_until(lambda: stored(database).keys() == rolled_up(lines).keys())
    process.terminate()
    assert process.wait(WAIT_LIMIT) == 0
    log = scheduler.log.read_text()
    assert_no_sanitizer_report(log)
    assert log.count("broken") == 1 and "recovered" in log and "without_policies" not in log


def test_jobs_is_how_many_run_at_once(scheduler, database):
    database.write(lines_for(minutes_ago(90), 80))

    def wait_for_company(db, query):
        if " INTO " in query:
            wait_until(lambda: scheduler.spy.most_at_once >= 3, interval=0.01)

    scheduler.spy.meddle = wait_for_company
    scheduler.once(database, flags=["--jobs", "3"])
    assert scheduler.spy.most_at_once == 3


def test_a_backfill_recomputes_its_whole_minutes_and_no_others(scheduler, database):
    start = minutes_ago(60)
    lines = filled(database, lines_for(start, 10))
    scheduler.once(database)
    changed = filled(database, "".join(f"io,volume=a reads=5000,depth=1i {timestamp}\n"
                                       for timestamp in range(start, start + 10 * MINUTE, MINUTE)))
    first, last = (time.strftime(form, time.gmtime(start // SECOND + offset)) for form, offset in
                   [("%Y-%m-%dT%H:%M:%SZ", 150), ("%Y-%m-%d %H:%M:%S+02:00", 7200 + 270)])
    statspool(*scheduler.arguments([database], ["--from", first, "--to", last]))
    inside = {key: fields for key, fields in rolled_up(lines + changed).items()
              if start + 2 * MINUTE <= key[2] < start + 5 * MINUTE}
    assert_same(stored(database), {**rolled_up(lines), **inside})


def test_progress_is_shown_on_a_terminal_only(scheduler, database):
    database.write(lines_for(minutes_ago(30), 25))
    ours, theirs = pty.openpty()
    process = subprocess.Popen([BINARY, *scheduler.arguments([database], ["--once"])],
                               stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while piece := terminal.read(4096):
            shown += piece
    assert process.wait() == 0 and b"% checked" in shown
    assert "checked" not in scheduler.once(database).stderr


def test_credentials_and_tls(make_influxd, certificates, agent, tmp_path):
    server = make_influxd(auth=("admin", "open sesame#1"), tls=certificates)
    secret = tmp_path / "secret"
    secret.write_text("open sesame#1\r\n")
    access = ["--url", server.url, "--username", "admin", "--password-file", secret]
    once = ["downsample", "--once", "--state", tmp_path / "state"]
    assert "certificate" in statspool(*once, *access, status=1).stderr
    access += ["--ca-file", certificates.ca]
    statspool("db", "init", "--db", "secured", *access)
    database = Database(server, "secured")
    lines = filled(database, lines_for(minutes_ago(5)))
    server.query("CREATE USER plain WITH PASSWORD 'no admin'; GRANT ALL ON secured TO plain")
    agent.configure(f"""
        [endpoint main]
        url = {database.write_url}
        username = plain
        password = no admin
        ca_file = {certificates.ca}
        """)
    agent.command(*once, "--endpoint", "main")
    assert_same(stored(database), rolled_up(lines))
    secret.write_text("wrong secret")
    refused = statspool(*once, *access, status=1).stderr
    assert "401" in refused and "wrong secret" not in refused


def test_victoriametrics_is_pointed_to_rollups(make_victoria, tmp_path):
    url = make_victoria().url
    service = ["downsample", "--state", tmp_path]
    for command in (service, [*service, "--db", "x"], ["db", "init", "--db", "x"]):
        assert "rollup_url" in statspool(*command, "--url", url, status=1).stderr


def test_influxdb_2_is_pointed_to_rollups(scheduler, database):
    database.write(lines_for(minutes_ago(50), 40))
    scheduler.spy.meddle = lambda db, q: " INTO " in q and refusal("not implemented: SELECT INTO")
    assert scheduler.once(database, status=1).stderr.count("rollup_url") == 1


@pytest.mark.parametrize("flags, cause", [
    (["--jobs", "0"], "jobs"),
    (["--interval", "soon"], "interval"),
    (["--from", "2026-02-30"], "--from"),
    (["--from", "2026-01-01T10:00:00Zx"], "--from"),
    (["--from", "1h", "--to", "2h"], "before"),
    (["--password", "secret"], "unknown option --password;"),
    (["--endpoint", "missing"], "missing"),
    (["--db", ""], "--db"),
])
def test_wrong_usage(scheduler, flags, cause):
    assert cause in scheduler.once(flags=flags, status=2).stderr
    assert scheduler.spy.queries == []
