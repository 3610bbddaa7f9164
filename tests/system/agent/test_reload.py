"""`reload`, the debug log, and the commands that work while the settings are broken."""
import os
import signal

import pytest

from harness import wait_until
from harness.spools import endpoints, lines, queue_status, write


@pytest.fixture
def agent(make_agent, endpoint):
    return make_agent(endpoints(main=endpoint.write_url))


def pids(agent):
    return {child["name"]: child["pid"] for child in agent.status()["children"]}


def dropin(agent, contents):
    path = agent.directory / "statspool.conf.d/extra.conf"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def test_reload_returns_once_the_affected_children_are_replaced(agent):
    agent.start()
    before = pids(agent)
    dropin(agent, "[endpoint main]\ntimeout = 7s\n[collector netstat]\nenabled = yes\n")
    result = agent.command("reload")
    after = pids(agent)
    assert result.stdout == result.stderr == ""
    assert after["sender main"] not in (None, before["sender main"])
    assert "collector netstat" in after


def test_a_refused_reload_exits_2_and_shows_in_status_until_it_is_fixed(agent):
    agent.start()
    before = pids(agent)
    path = dropin(agent, "[agent]\nhostnme = a\n")
    cause = 'extra.conf:2: unknown key "hostnme"'
    assert agent.command("reload", status=2).stderr.count(cause) == 1
    assert f"the old settings stay in force: {path.parent}/{cause}" in agent.command(
        "status").stdout
    assert pids(agent) == before
    path.unlink()
    agent.command("reload")
    assert "old settings" not in agent.command("status").stdout


def test_reload_refuses_a_change_that_needs_a_restart(agent):
    agent.start()
    dropin(agent, f"[agent]\nadmin_socket = {agent.spool}/admin.sock\n"
                  f"[spool]\ndir = {agent.directory}/other\n")
    assert "only with a restart" in agent.command("reload", status=2).stderr


def test_reload_with_no_agent(agent):
    assert "no agent is running" in agent.command("reload", status=1).stderr
    dropin(agent, "[spool]\ndri = /srv\n")
    assert 'unknown key "dri"' in agent.command("reload", status=2).stderr


@pytest.mark.parametrize("contents", [
    "[agent]\nhostnme = a", "[spool]\nmax_size = lots", "[spol]\na = 1", "no equals sign",
    "[endpoint main", "[endpoint main]\nurl = nonsense", "[endpoint main]\nurl =", "[tags]\ntime=1",
    "[exec empty]", "[agent]".encode("utf-16"), "[collector nosuch]", "[endpoint ../up]",
])
def test_commands_that_only_look_work_with_a_broken_dropin(agent, contents):
    write(agent, lines("m", 3))
    dropin(agent, contents)
    error = agent.command("check", status=2).stderr.split("error: ")[1].strip()
    queue = queue_status(agent)
    assert queue["backlog"]["points"] == 3 and queue["state"] != "orphan"
    status = agent.command("status")
    assert error in status.stdout + status.stderr
    assert agent.command("spool", "cat").stdout.splitlines() == lines("m", 3)
    assert agent.command("history", "--lines").stdout.splitlines() == lines("m", 3)
    agent.command("report")
    assert error in write(agent, lines("m", 1), status=2).stderr
    assert error in agent.command("spool", "requeue", status=2).stderr


def test_the_agent_is_found_although_a_line_above_the_spool_is_broken(agent):
    agent.start()
    agent.config_path.write_text("oops\n[agnet]\n[tags\na = 1\n" + agent.config_path.read_text())
    assert agent.status()["pid"] == agent.pid
    assert "statspool.conf:1: expected KEY = VALUE" in agent.command("probe", "list").stderr
    agent.command("spool", "ls")
    agent.command("spool", "verify")


@pytest.mark.parametrize("key", ["password_file", "url_file", "headers_file", "proxy_file",
                                 "ca_file", "password_env"])
def test_commands_that_need_no_secret_work_when_one_is_unreadable(agent, key):
    agent.start()
    missing = "ABSENT" if key.endswith("_env") else f"{agent.directory}/absent"
    dropin(agent, f"[endpoint main]\nusername = u\n{key} = {missing}\n")
    for command in (["spool", "ls"], ["spool", "requeue"], ["probe", "list"], ["write"]):
        assert agent.command(*command).stderr == ""
    for command in ("history", "report"):
        assert "error" not in agent.command(command).stderr
    assert agent.status()["running"]
    assert missing in agent.command("check", status=2).stderr
    assert missing in agent.command("flush", status=2).stderr
    assert missing in agent.command("reload", status=2).stderr
    assert missing in agent.command("status").stdout


def test_reload_needs_no_secret_that_only_the_agent_can_read(agent, endpoint):
    agent.start(env={"TOKEN": "s3cret"})
    dropin(agent, "[endpoint main]\ntoken_env = TOKEN\n")
    agent.command("reload")
    assert "TOKEN" not in agent.command("status").stdout
    write(agent, lines("m", 1))
    endpoint.wait_for_lines(1)
    assert endpoint.requests[-1].headers["Authorization"].endswith(" s3cret")


def test_a_new_secret_restarts_its_owner_alone(agent, endpoint):
    token = agent.directory / "token"
    token.write_text("first")
    dropin(agent, f"[endpoint main]\ntoken_file = {token}\n")
    agent.start()
    before = pids(agent)
    agent.command("reload")
    assert pids(agent) == before
    token.write_text("other")
    agent.command("reload")
    assert [name for name, pid in pids(agent).items() if pid != before[name]] == ["sender main"]
    write(agent, lines("m", 1))
    endpoint.wait_for_lines(1)
    assert endpoint.requests[-1].headers["Authorization"].endswith(" other")


def test_a_reload_that_hangs_is_refused_and_the_old_secret_stays(agent, endpoint):
    token = agent.directory / "token"
    token.write_text("first")
    dropin(agent, f"[endpoint main]\ntoken_file = {token}\n")
    agent.start()
    before = pids(agent)
    token.unlink()
    os.mkfifo(token)
    agent.reload()
    agent.wait_for_log("the old settings stay in force: .* cannot be read within 8s")
    wait_until(lambda: set(agent.children()) == set(before.values()), "the loader to be gone")
    token.unlink()
    token.write_text("other")
    os.kill(before["sender main"], signal.SIGKILL)
    write(agent, lines("m", 1))
    endpoint.wait_for_lines(1)
    assert endpoint.requests[-1].headers["Authorization"].endswith(" first")


def test_a_child_gets_its_settings_as_they_were_written(agent, endpoint):
    headers = {"X-A": 'a, "b"', "X-B": "it's c", "X-C": "d'\"e", "X-D": "'f'"}
    agent.storpool_conf.write_text('SP_OURID="7" # seven\nSP_API_HTTP_HOST="unused" ; too\n')
    agent.configure(endpoints("token = old\n        timeout = 3s", main=endpoint.write_url)
                    + "[tags]\nrack = a\nrow = b\n")
    dropin(agent, """
        [endpoint main]
        TOKEN = #new ; "one"
        timeout: 4s
        headers = X-A='a, "b"' X-B="it's c", X-C=d'"e X-D="'f'"
        [tags]
        rack = c=d
        row =
        [collector cpustat]
        enabled = yes
        """)
    agent.start()
    tags = wait_until(lambda: endpoint.points("cpustat"))[0].tags
    assert (tags["server"], tags["rack"], "row" in tags) == ('"7" # seven', "c=d", False)
    sent = endpoint.requests[-1].headers
    assert {name: sent[name] for name in headers} == headers
    assert sent["Authorization"].endswith(' #new ; "one"')


def test_a_reload_switches_the_debug_log_and_restarts_nothing(agent, endpoint):
    url = endpoint.write_url.replace("//", "//u:hunter2@") + "&p=hunter3"
    agent.configure(endpoints(main=url) + "[exec tick]\ncommand = echo m v=1\ninterval = 100ms\n")
    agent.start()
    endpoint.wait_for_lines(1)
    before = pids(agent)
    assert "debug" not in agent.log

    path = dropin(agent, "[agent]\nlog_level = debug\n")
    agent.command("reload")
    agent.wait_for_log(r"sender main: debug: POST http://\*\*\*@127.0.0.1:\d+/write\?db=test&"
                       r"p=\*\*\*: [1-9]\d* bytes, \d+\.\d+ s: HTTP 204")
    agent.wait_for_log(r"exec tick: debug: program echo: ok, \d+\.\d+ s")
    assert pids(agent) == before and "hunter" not in agent.log

    def wait_for_two_requests():
        count = len(endpoint.requests)
        wait_until(lambda: len(endpoint.requests) >= count + 2)

    path.unlink()
    agent.command("reload")
    wait_for_two_requests()
    count = agent.log.count("debug")
    wait_for_two_requests()
    assert agent.log.count("debug") == count
