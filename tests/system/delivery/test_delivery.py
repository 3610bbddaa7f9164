"""What a sender does with each kind of reply. The mock gives those that no real server gives."""
import itertools
import json
import os
import re
import signal

import pytest
from harness import DROP, HANG, Reply, wait_until
from harness.spools import endpoints, files, lines, losses, plant, queue_status, write


@pytest.fixture
def agent(make_agent, endpoint):
    return make_agent(endpoints(main=endpoint.write_url))


def refusing(marker, reply):
    return lambda request: reply if marker in request.body else 204


def in_turn(*replies):
    script = iter(replies)
    return lambda request: next(script, 204)


def wait_for_state(agent, state, name="main"):
    wait_until(lambda: queue_status(agent, name)["state"] == state, f"the state {state}")


def test_delivered_data_leaves_the_disk_and_is_not_sent_again(agent, endpoint):
    for n in range(1000):
        plant(agent, lines("m", 1, n))
    agent.start()
    wait_until(lambda: not files(agent))
    agent.stop()
    agent.start().stop()
    assert sorted(endpoint.lines) == sorted(lines("m", 1000))
    assert queue_status(agent)["sent"] == 1000
    assert len(endpoint.requests) < 10
    assert len({request.connection for request in endpoint.requests}) == 1


def test_replies_about_the_endpoint_lose_nothing(agent, endpoint):
    endpoint.reply = in_turn(401, 403, 404, 408, Reply(429, headers={"Retry-After": 2}))
    write(agent, lines("m", 50))
    agent.command("flush")
    assert sorted(endpoint.lines) == sorted(lines("m", 50))
    assert endpoint.requests[5].time - endpoint.requests[4].time >= 2
    assert losses(agent) == {}


@pytest.mark.parametrize("reply, state", [
    (400, "refusing"), (413, "refusing"), (500, "overloaded"), (503, "overloaded"),
    (200, "misconfigured"), (Reply(302, headers={"Location": "/write?db=x"}), "misconfigured"),
    (Reply(500, "retention policy not found: m1"), "misconfigured"), (DROP, "unreachable")])
def test_a_reply_that_everything_gets_makes_the_queue_wait(agent, endpoint, reply, state):
    endpoint.reply = reply
    for n in range(4):
        plant(agent, lines("m", 20, 20 * n))
    agent.start()
    wait_for_state(agent, state)
    wait_until(lambda: len(endpoint.requests) >= 3)
    assert queue_status(agent)["since"]
    endpoint.reply = 204
    agent.command("flush")
    assert set(endpoint.lines) == set(lines("m", 80))
    assert losses(agent) == {}
    wait_for_state(agent, "ok")


def test_an_outage_logs_one_warning_and_one_recovery(agent, endpoint):
    endpoint.reply = in_turn(503, 500, DROP, 401)
    write(agent, lines("m", 5))
    agent.start().wait_for_log("recovered")
    assert len(re.findall("warning", agent.log)) == 1
    assert len(re.findall("recovered", agent.log)) == 1


def test_an_endpoint_that_comes_and_goes_does_not_flood_the_log(agent, endpoint):
    endpoint.reply = in_turn(*[503, 204] * 4)
    agent.start()
    for n in range(4):
        write(agent, lines("m", 1, n))
        endpoint.wait_for_lines(n + 1)
    wait_for_state(agent, "ok")
    assert (agent.log.count("warning"), agent.log.count("recovered")) == (2, 1)


@pytest.mark.parametrize("status, message, loss", [
    (400, "partial write: field type conflict dropped=1", "rejected"),
    (422, "partial write: field type conflict dropped=1", "rejected"),
    (400, "partial write: points beyond retention policy dropped=1", "too_old")])
def test_a_partial_write_is_counted_and_blocks_nothing(agent, endpoint, status, message, loss):
    endpoint.reply = refusing(b"odd", Reply(status, json.dumps({"error": message})))
    plant(agent, ["odd v=1i 1"], age=47 * 3600)
    assert f"1 {loss}" in agent.command("flush").stdout
    write(agent, lines("m", 3))
    agent.command("flush")
    assert endpoint.lines == lines("m", 3)
    assert losses(agent) == {loss: 1}
    assert message in queue_status(agent)["last_loss"]


def test_a_partial_write_that_drops_nothing_deletes_nothing(agent, endpoint):
    endpoint.reply = refusing(b"odd", Reply(400, "partial write: unable to parse 'odd' dropped=0"))
    write(agent, ["odd v=1 1"] + lines("m", 3))
    agent.command("flush")
    assert losses(agent) == {"refused": 1}
    assert agent.command("spool", "cat", "--aside").stdout == "odd v=1 1\n"


@pytest.mark.slow
def test_a_source_whose_points_are_all_rejected_is_not_ok_between_its_runs(agent, endpoint):
    endpoint.reply = refusing(b"odd", Reply(400, "partial write: field type conflict dropped=1"))
    agent.configure(endpoints(main=endpoint.write_url)
                    .replace("collectors =", "collectors = cpustat")
                    + "[exec rare]\ncommand = echo odd v=1i\ninterval = 61s\n")
    agent.start()
    wait_until(lambda: losses(agent), timeout=90)
    sent = queue_status(agent)["sent"]
    wait_until(lambda: queue_status(agent)["sent"] > sent)
    assert queue_status(agent)["state"] == "dropping"


def test_a_sender_that_keeps_dying_is_never_ok(agent, endpoint):
    endpoint.reply = HANG
    write(agent, lines("m", 1))
    agent.start()
    for deaths in range(1, 4):
        wait_until(lambda: len(endpoint.requests) == deaths)
        assert deaths == 1 or queue_status(agent)["state"] == "stopped"
        os.kill(agent.child("sender main"), signal.SIGKILL)
    endpoint.reply = 204
    wait_for_state(agent, "ok")


def test_what_is_left_of_a_job_expires_with_its_own_file(agent, endpoint):
    def take_the_first_part(request):
        return 413 if len(request.lines) > 300 else 503 if endpoint.lines else 204
    endpoint.reply = take_the_first_part
    plant(agent, lines("old", 400), age=3500)
    plant(agent, lines("fresh", 400))
    agent.command("flush", "--timeout", "500ms", status=1)
    assert endpoint.lines
    endpoint.reply = 204
    agent.configure(endpoints(main=endpoint.write_url) + "[spool]\nmax_age = 50m\n")
    agent.command("flush")
    assert set(lines("fresh", 400)) <= set(endpoint.lines)
    assert queue_status(agent)["sent"] + losses(agent)["expired"] == 800


def test_fresh_data_that_is_too_old_points_to_the_clock(agent, endpoint):
    endpoint.reply = Reply(400, "partial write: points beyond retention policy dropped=1")
    write(agent, lines("m", 2))
    assert "clock" in agent.command("flush").stderr


def test_refused_lines_are_quarantined_with_the_reason_and_can_be_requeued(agent, endpoint):
    bad = [f"bad v={n} 1" for n in range(3)]
    endpoint.reply = refusing(b"bad", Reply(400, "no thanks\x1b[2J"))
    write(agent, bad[:1] + lines("m", 3000) + bad[1:] + lines("n", 2000))
    assert "3 refused and quarantined" in agent.command("flush").stdout
    assert sorted(endpoint.lines) == sorted(lines("m", 3000) + lines("n", 2000))
    assert sorted(agent.command("spool", "cat", "--aside").stdout.splitlines()) == bad
    assert "no thanks\\x1b[2J" in agent.command("spool", "ls").stdout

    endpoint.reply = 204
    agent.command("spool", "requeue")
    agent.command("flush")
    assert sorted(endpoint.lines[5000:]) == bad
    assert list(agent.spool.glob("queues/main/*/*")) == []


def test_a_lone_refused_line_waits_until_other_data_is_accepted(agent, endpoint):
    endpoint.reply = refusing(b"bad", 400)
    write(agent, ["bad v=1 1"])
    agent.start()
    wait_for_state(agent, "refusing")
    assert losses(agent) == {}
    write(agent, lines("m", 1))
    wait_until(lambda: losses(agent) == {"refused": 1})
    wait_for_state(agent, "ok")


def test_dense_bad_lines_take_no_good_line_with_them(agent, endpoint):
    endpoint.reply = refusing(b"bad", 400)
    mixed = [f'm v={n},s="{"good" if n % 7 == 3 else "bad"}" {n}' for n in range(1400)]
    write(agent, mixed)
    agent.command("flush")
    assert sorted(endpoint.lines) == sorted(line for line in mixed if "good" in line)
    assert losses(agent) == {"refused": 1200}
    assert len(endpoint.requests) < 2 * len(mixed) + 50


def test_413_costs_only_the_line_that_is_too_large(agent, endpoint):
    endpoint.reply = lambda request: 413 if len(request.body) > 4096 else 204
    long = f'long v="{"x" * 5000}" 1'
    write(agent, lines("m", 900) + [long] + lines("n", 900))
    agent.command("flush")
    assert sorted(endpoint.lines) == sorted(lines("m", 900) + lines("n", 900))
    assert agent.command("spool", "cat", "--aside").stdout == long + "\n"


def test_the_size_learnt_from_a_413_is_kept(agent, endpoint):
    endpoint.reply = lambda request: 413 if len(request.body) > 4096 else 204
    for n in range(20):
        plant(agent, lines("m", 500, 500 * n))
    agent.command("flush")
    assert sorted(endpoint.lines) == sorted(lines("m", 10000))
    assert sum(len(request.body) > 4096 for request in endpoint.requests) < 10


@pytest.mark.parametrize("reply", [500, 429, 403, DROP])
def test_file_that_keeps_failing_goes_to_the_back_and_is_never_quarantined(agent, endpoint, reply):
    endpoint.reply = refusing(b"marker", reply)
    plant(agent, lines("before", 5), age=3)
    plant(agent, ["marker v=1 1"], age=2)
    plant(agent, lines("after", 5), age=1)
    agent.start()
    wait_until(lambda: set(endpoint.lines) == set(lines("before", 5) + lines("after", 5)))
    write(agent, lines("later", 1))
    wait_until(lambda: "later v=0 1000000000" in endpoint.lines)
    assert losses(agent) == {}
    endpoint.reply = 204
    agent.command("flush")
    assert "marker v=1 1" in endpoint.lines


def test_forbidden_files_at_both_ends_do_not_hold_up_those_between(agent, endpoint):
    endpoint.reply = refusing(b"marker", 403)
    plant(agent, ["marker v=1 1"], age=3)
    plant(agent, lines("between", 5), age=2)
    plant(agent, ["marker v=2 2"], age=1)
    agent.start()

    def passed():
        write(agent, lines("later", 1))
        return set(lines("between", 5)) <= set(endpoint.lines)
    wait_until(passed, interval=0.5)
    assert losses(agent) == {}


def test_a_request_that_is_never_answered_times_out(agent, endpoint):
    agent.configure(endpoints("timeout = 1s", main=endpoint.write_url))
    endpoint.reply = in_turn(HANG)
    write(agent, lines("m", 5))
    assert "timed out" in agent.command("flush").stderr
    assert set(endpoint.lines) == set(lines("m", 5))


def test_the_good_lines_of_a_file_that_gets_500_pass_and_the_rest_expires(agent, endpoint):
    endpoint.reply = refusing(b"marker", 500)
    write(agent, ["marker v=1 1"] + lines("m", 200))
    agent.start()
    wait_until(lambda: queue_status(agent)["backlog"]["points"] == 1)
    assert sorted(endpoint.lines) == sorted(lines("m", 200))
    wait_for_state(agent, "holding")
    agent.configure(endpoints(main=endpoint.write_url) + "[spool]\nmax_age = 1s\n")
    agent.reload()
    wait_until(lambda: losses(agent) == {"expired": 1})
    wait_for_state(agent, "ok")


def test_after_an_outage_the_newest_goes_first_and_the_backlog_gets_every_second_turn(agent,
                                                                                      endpoint):
    for n in range(24):
        plant(agent, [f'm n={n},pad="{"x" * 1_000_000}" {n}'], age=(40 - n) * 3600)
    endpoint.reply = in_turn(503, 503)
    agent.command("flush")
    turns = [[int(re.search(r"n=(\d+)", line)[1]) for line in request.lines]
             for request in endpoint.requests[2:]]
    left = set(range(24))
    for turn, end in zip(turns, itertools.cycle([max, min])):
        assert end(left) in turn
        left -= set(turn)
    assert not left
    assert max(map(len, turns)) > 4


def test_the_measurements_filter(agent, endpoint, make_endpoint):
    other = make_endpoint()
    agent.configure(endpoints("measurements = cpu* disk", main=endpoint.write_url)
                    + f"[endpoint other]\nurl = {other.write_url}\n")
    wanted = ["cpustat,a=b v=1 1", "disk v=1 1", 'cpu\\ 2 s="x" 1']
    write(agent, wanted + ["diskiostat v=1 1", "mem,cpustat=1 v=1 1"])
    write(agent, ["mem v=2 2"])
    agent.command("flush")
    assert endpoint.lines == wanted
    assert len(other.lines) == 6
    assert files(agent) == [] and losses(agent) == {}


SECRET = "hunter2-SECRET"


@pytest.mark.parametrize("settings", [
    f"url = http://user:{SECRET}@HOST/write?db=x",
    f"url = http://HOST/write?db=x&u=user&p={SECRET}",
    f"url = http://HOST/write?db=x\nusername = user\npassword = {SECRET}",
    f"url = http://HOST/api/v2/write?org=o&bucket=b\ntoken = {SECRET}",
    f"url = http://HOST/write?db=x\nheaders = X-Key={SECRET}",
    f"url = http://HOST/write?db=x\nproxy = http://user:{SECRET}@HOST"])
def test_no_secret_is_shown_even_if_the_server_quotes_it(agent, endpoint, make_endpoint, settings):
    watcher = make_endpoint()
    endpoint.reply = lambda request: Reply(401, f"{SECRET} {request.query} {request.headers}")
    agent.configure(f"[agent]\ncollectors =\n[collector statspool]\ninterval = 1s\n"
                    f"[endpoint watcher]\nurl = {watcher.write_url}\n[endpoint main]\n"
                    + settings.replace("HOST", f"127.0.0.1:{endpoint.port}"))
    agent.start()
    wait_for_state(agent, "misconfigured")
    watcher.wait_for_lines(1)
    shown = [agent.log, *agent.children().values(), *watcher.lines]
    for command in ("status", "status --json", "check --endpoints", "flush --timeout 100ms"):
        result = agent.command(*command.split(), status=None)
        shown += [result.stdout, result.stderr]
    shown += [str(path) for path in agent.spool.rglob("*")]
    shown.append((agent.spool / "queues/main/ledger").read_text())
    assert "HTTP 401" in agent.log
    assert SECRET not in "".join(shown)
    assert "dXNlcjpodW50ZXIy" not in "".join(shown)  # the same in Basic's encoding
