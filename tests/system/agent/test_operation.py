"""write, flush, status, spool, reloading, and the agent's own measurement."""
import os
import pty
import signal
import subprocess
import time

import pytest
from harness import BINARY, Reply, wait_until
from harness.spools import endpoints, files, lines, plant, queue_status, write


@pytest.fixture
def agent(make_agent, endpoint):
    return make_agent(endpoints(main=endpoint.write_url))


def spooled(agent):
    return agent.command("spool", "cat").stdout.splitlines()


def test_write_takes_a_file_as_it_was_saved(agent):
    before = time.time_ns()
    agent.command("write", "--precision", "s",
                  input=b'\xef\xbb\xbf# note\r\n\r\n  m,a=b v=1 5\r\nm s="x\\"y" 6 \r\n'
                        b'\xef\xbb\xbfm v=2')
    first, second, third = spooled(agent)
    assert (first, second) == ("m,a=b v=1 5000000000", 'm s="x\\"y" 6000000000')
    assert third.startswith("m v=2 ")
    assert before - 10**9 <= int(third.split()[2]) <= time.time_ns()


def test_write_spools_nothing_if_any_line_is_bad(agent, tmp_path):
    (tmp_path / "good").write_text("\n".join(lines("m", 300_000)))
    (tmp_path / "bad").write_text("m v=1\n\nm v= 1\n")
    result = agent.command("write", tmp_path / "good", tmp_path / "bad", status=1)
    assert f"{tmp_path}/bad:3: missing field value; nothing was spooled" in result.stderr
    assert "No such file" in agent.command("write", tmp_path / "good", tmp_path / "no",
                                           status=1).stderr
    for cause, text in [("UTF-16", "m v=1\r\n".encode("utf-16")), ("lone CR", "m v=1\rm v=2\r"),
                        ("lone CR", "# note\rm v=1\r")]:
        assert cause in agent.command("write", input=text, status=1).stderr
    assert "longer than" in write(agent, ["m" * 2_000_000], status=1).stderr
    assert files(agent) == [] and list(agent.spool.glob("tmp/*")) == []


def test_write_needs_an_endpoint(make_agent):
    assert "no endpoint" in write(make_agent(), lines("m", 1), status=2).stderr


def test_write_holds_little_in_memory_and_what_it_staged_dies_with_it(agent, endpoint):
    writer = subprocess.Popen([BINARY, "write", "-c", agent.config_path], stdin=subprocess.PIPE,
                              env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"})
    piece = f'm v="{"x" * 1000}" 1\n'.encode() * 1000

    def peak_after(pieces):
        for _ in range(pieces):
            writer.stdin.write(piece)
        return int(open(f"/proc/{writer.pid}/status").read().split("VmHWM:")[1].split()[0])

    assert -peak_after(12) + peak_after(30) < 8000
    agent.command("flush")
    assert list(agent.spool.glob("tmp/*/*"))
    writer.kill()
    writer.wait()
    agent.command("flush")
    assert endpoint.requests == [] and list(agent.spool.glob("tmp/*")) == []


def test_flush_fails_with_the_cause_and_status_tells_it_with_no_agent(agent, endpoint):
    endpoint.reply = Reply(404, "database not found")
    plant(agent, lines("m", 7), age=3 * 3600)
    result = agent.command("flush", "--timeout", "2s", status=1)
    assert "7 points are still queued: HTTP 404: database not found" in result.stderr
    queue = queue_status(agent)
    assert not agent.status()["running"]
    assert (queue["state"], queue["backlog"]["points"]) == ("misconfigured", 7)
    assert 3 * 3600 <= queue["behind_seconds"] < 4 * 3600
    text = agent.command("status").stdout
    assert f"misconfigured since {queue['since']}: HTTP 404" in text and " behind" in text


def test_flush_fails_if_the_data_expires_while_it_waits(agent, endpoint):
    endpoint.reply = 503
    write(agent, lines("m", 7))
    agent.start().wait_for_log("overloaded")
    master, terminal = pty.openpty()
    flush = subprocess.Popen([BINARY, "flush", "-c", agent.config_path], stdout=subprocess.PIPE,
                             stderr=terminal)
    assert b"7 points left" in os.read(master, 65536)
    agent.configure(endpoints(main=endpoint.write_url) + "[spool]\nmax_age = 1ms\n")
    agent.reload()
    assert b"7 expired" in flush.communicate()[0]
    assert flush.returncode == 1
    os.close(master)
    os.close(terminal)


def test_commands_work_before_there_is_a_spool(agent):
    assert queue_status(agent)["state"] == "stopped"
    assert agent.command("spool", "ls").stdout == ""
    assert not agent.spool.exists()
    agent.command("flush")


def test_flush_does_not_wait_for_what_came_later(agent, endpoint):
    def reply(request):
        if b"later" in request.body:
            return 500
        plant(agent, lines("later", 1))
        return 204
    endpoint.reply = reply
    write(agent, lines("m", 1))
    agent.command("flush")
    assert spooled(agent) == lines("later", 1)


def test_flush_shows_progress_on_a_terminal_only(agent, endpoint):
    endpoint.reply = 503
    write(agent, lines("m", 42))
    assert "points left" not in agent.command("flush", "--timeout", "100ms", status=1).stderr
    master, terminal = pty.openpty()
    subprocess.run([BINARY, "flush", "-c", agent.config_path, "--timeout", "100ms"],
                   stdout=terminal, stderr=terminal)
    assert b"42 points left" in os.read(master, 65536)
    os.close(master)
    os.close(terminal)


def test_spool_cat_takes_what_ls_shows(agent):
    write(agent, lines("a", 1))
    write(agent, lines("b", 1))
    path = agent.command("spool", "ls", "main").stdout.split()[-1]
    for name in (path, os.path.basename(path), agent.spool / path):
        assert agent.command("spool", "cat", name).stdout.splitlines() == lines("b", 1)
    assert "no queue or file" in agent.command("spool", "cat", "typo", status=1).stderr


def reloading(endpoint, password, netstat="1s"):
    return f"""
        [agent]
        collectors = cpustat netstat
        flush_interval = 1h
        [collector netstat]
        interval = {netstat}
        [endpoint main]
        url = {endpoint.write_url}
        username = u
        password = {password}
        """


def pids(agent):
    return {child["name"]: child["pid"] for child in agent.status()["children"]}


def made(agent, name):
    return sum(child["points"] for child in agent.status()["children"] if child["name"] == name)


def test_reload_publishes_what_is_pending_and_restarts_only_what_it_affects(agent, endpoint):
    endpoint.reply = 503
    agent.configure(reloading(endpoint, "old"))
    agent.start()
    count = wait_until(lambda: made(agent, "collector cpustat"))
    before = pids(agent)
    assert files(agent) == []

    agent.configure(reloading(endpoint, "new", netstat="2s"))
    agent.reload()
    wait_until(lambda: sum(line.startswith("cpustat") for line in spooled(agent)) >= count)
    wait_until(lambda: {name for name, pid in pids(agent).items()
                        if pid not in (None, before[name])}
               == {"sender main", "collector netstat"})

    before = pids(agent)
    agent.configure(reloading(endpoint, "new", netstat="2 parsecs"))
    agent.reload()
    agent.wait_for_log(r"old settings stay in force: .*statspool.conf:\d+: interval")
    agent.configure(reloading(endpoint, "new", netstat="2s"))
    assert pids(agent) == before

    endpoint.reply = 204
    agent.command("flush")
    assert len(endpoint.points("cpustat")) >= count
    assert endpoint.requests[-1].headers["Authorization"] == "Basic dTpuZXc="


def test_reload_hands_ceph_settings_to_probes(agent, tmp_path):
    text = ("[probe busy]\nquery = SELECT ops GROUP BY rbd_image LIMIT 5\n"
            "[ceph]\nsockets = {0}/*.asok\nconf = {0}/ceph.conf")
    agent.configure(text.format(tmp_path / "old"))
    agent.start()
    before = wait_until(lambda: pids(agent)["probe busy"])
    agent.configure(text.format(tmp_path / "new"))
    agent.reload()
    agent.wait_for_log("reloaded")
    wait_until(lambda: pids(agent)["probe busy"] not in (None, before))


def test_reload_adds_and_removes_children(agent, endpoint):
    agent.start()
    agent.configure(endpoints(other=endpoint.write_url).replace("collectors =",
                                                                "collectors = netstat"))
    agent.reload()
    wait_until(lambda: set(pids(agent)) == {
        "janitor", "recorder", "sender other", "collector netstat"})
    endpoint.wait_for_lines(1)


def test_stopping_publishes_and_sends_what_is_pending(agent, endpoint):
    agent.configure(reloading(endpoint, "x"))
    agent.start()
    count = wait_until(lambda: made(agent, "collector cpustat"))
    agent.stop()
    agent.command("flush")
    assert len(endpoint.points("cpustat")) >= count


def test_the_agents_own_metrics_are_a_measurement(agent, endpoint, make_endpoint):
    dead = make_endpoint(503)
    agent.configure(endpoints(main=endpoint.write_url, dead=dead.write_url)
                    .replace("self_metrics = no", "") + "[collector statspool]\ninterval = 200ms\n")
    plant(agent, lines("m", 3), age=3 * 86400, queues=["dead"])
    plant(agent, lines("m", 5), age=3600, queues=["dead"])
    os.kill(agent.start().child("sender main"), signal.SIGKILL)

    def latest(**tags):
        found = [point for point in endpoint.points("statspool")
                 if tags.items() <= point.tags.items()]
        return max(found, key=lambda point: point.time).fields if found else {}

    wait_until(lambda: latest(endpoint="dead").get("stalled") and latest(endpoint="main")["sent"])
    fields = latest(endpoint="dead")
    assert fields["lost"] == fields["lost_expired"] == 3
    assert fields["backlog_points"] >= 5 and fields["backlog_age"] >= 3600
    wait_until(lambda: latest(child="sender main")["restarts"] == 1)
    assert latest(child="janitor")["restarts"] == latest(child="janitor")["late_samples"] == 0
