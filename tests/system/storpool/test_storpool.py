"""[storpool], against a mock."""
import json
import os

import pytest

from harness import storpool_mock as mock
from harness import DROP, HANG, Reply, parse_points, wait_until


@pytest.fixture
def api(make_endpoint, agent):
    api = make_endpoint(mock.answer)
    agent.storpool_conf.write_text(
        f"SP_OURID=7\nSP_API_HTTP_PORT={api.port}\nSP_AUTH_TOKEN={mock.TOKEN}\n")
    mock.install_cli(agent.directory, [mock.BRIDGE])
    return api


def path(agent):
    return {"PATH": f"{agent.directory}:{os.environ['PATH']}"}


def sample(agent, settings="", status=0, interval="100ms"):
    """Returns the points by measurement, of which each must have one that is up, and the log."""
    agent.configure(f"[agent]\nhostname = n\n[storpool sp]\ninterval = {interval}\n"
                    f"health =\n{settings}")
    result = agent.command("sample", "sp", status=status, env=path(agent))
    points = [point for point in parse_points(result.stdout) if point.fields.pop("up", 1)]
    assert len({point.measurement for point in points}) == len(points)
    assert mock.TOKEN not in result.stderr
    return {point.measurement: point for point in points}, result.stderr


def as_tags(members):
    return {name: value if isinstance(value, str) else json.dumps(value)
            for name, value in members.items()}


def test_every_published_tag_and_field(agent, api):
    tags = {"disk": mock.DISK_TAGS, "task": mock.TASK_TAGS, "bridgestatus": mock.BRIDGE_TAGS,
            "template": {"templatename": "hybrid", **mock.PLACES},
            "iscsisession": {**mock.SESSION_TAGS, **mock.TCP_TAGS}}
    points, _ = sample(agent)
    assert points.keys() == tags.keys()
    for name, point in points.items():
        assert sorted(point.tags) == sorted(mock.PUBLISHED[name][0])
        assert (point.tags, point.fields) == (as_tags(tags[name]), mock.fields(name))


def test_points_reach_influxdb_and_status_shows_what_is_down(agent, api, database):
    agent.configure(f"[agent]\ncollectors =\n[endpoint main]\nurl = {database.write_url}\n"
                    "[storpool sp]\ninterval = 200ms")
    agent.start(env=path(agent))
    wait_until(lambda: len(database.query("SHOW MEASUREMENTS WITH MEASUREMENT =~ /^[dtib]/")) == 5)
    row = wait_until(lambda: database.query("SELECT * FROM disk WHERE up = 1 LIMIT 1"))[0]
    assert (row["model"], row["agFree"]) == ("Some SSD 1,9TB", mock.number("agFree"))
    status = agent.command("status").stdout
    assert "1 of 2 disks are down" in status and "1 of 2 sessions timed out" in status


def test_what_is_down_has_a_point_that_says_so(agent, api):
    sessions = mock.DATA["iSCSISessionsInfo"]["sessions"]
    twice = Reply(200, json.dumps({"data": {"sessions": sessions + sessions[1:]}}))
    api.reply = lambda request: twice if "iSCSI" in request.path else mock.answer(request)
    agent.configure("[storpool sp]\ninterval = 100ms\nmeasurements = disk iscsisession\n"
                    "health =")
    points = agent.points("sample", "sp")
    assert sorted((point.tags.get("id") or point.tags["status"], point.fields["up"])
                  for point in points) == [("101", 1), ("102", 0), ("ok", 1), ("timeout", 0)]
    assert [point.fields for point in points if not point.fields["up"]] == [{"up": 0}] * 2


@pytest.mark.parametrize("data", [{"b.c": mock.BRIDGE}, {"bridges": [mock.BRIDGE], "count": 1}])
def test_bridges_are_found_in_other_containers(agent, api, data):
    mock.install_cli(agent.directory, data)
    points, _ = sample(agent, "measurements = bridgestatus")
    assert points["bridgestatus"].fields == mock.fields("bridgestatus")
    assert api.requests == []


def test_an_idle_cluster_is_no_fault(agent, api):
    api.reply = Reply(200, '{"data": [], "generation": 1}')
    mock.install_cli(agent.directory, [])
    assert sample(agent, "measurements = task bridgestatus") == ({}, "")


@pytest.mark.parametrize("reply, cause", [
    (mock.error(200, name="noQuorum", descr="Come\nback"), "task: noQuorum: Come back"),
    (mock.error(500), "task: error: no description"),
    (Reply(502, "<html>"), "502"),
    (Reply(200, "<html>"), "task: not JSON"),
    (Reply(200, ""), "task: the reply is empty"),
    (Reply(200, '{"generation": 1}'), "task: the JSON has no data"),
    (Reply(200, '{"data": [{"renamed": 1}]}'), "task: 1 of 1 rows have none of its fields"),
    (HANG, "task: "),
])
def test_one_call_that_fails_costs_no_other(agent, api, reply, cause):
    api.reply = lambda request: reply if "TasksList" in request.path else mock.answer(request)
    points, log = sample(agent, "measurements = disk task\ntimeout = 2s", status=1)
    assert list(points) == ["disk"] and cause in log
    assert sum("TasksList" in request.path for request in api.requests) == 2


def test_transient_failures_are_retried_within_the_sample(agent, api):
    replies = [mock.error(200, name="busy", transient=True), DROP]
    api.reply = lambda request: replies.pop() if replies else mock.answer(request)
    agent.configure("[agent]\ncollectors =\n[storpool sp]\nmeasurements = disk\ninterval = 1d")
    agent.start()
    agent.wait_for_log("1 of 2 disks are down")
    assert len(api.requests) >= 3 and "busy" not in agent.log


def test_a_lasting_failure_is_reported(agent, api):
    api.reply = mock.error(503, name="busy", transient=True)
    assert "disk: busy" in sample(agent, "measurements = disk", status=1)[1]


def test_settings_override_storpool_conf_and_a_token_is_never_shown(agent, api, make_endpoint):
    other = make_endpoint(mock.answer)
    _, log = sample(agent, f"measurements = disk\nurl = {other.url}/\ntoken = wr0ng", status=1)
    assert "badToken" in log and "wr0ng" not in log
    assert api.requests == []


def test_measurements_that_an_operator_feeds(agent):
    agent.storpool_conf.write_text("SP_OURID=7\n")
    tags = {"diskstat": {"disk": 101}, "servicestat": {"service": "server_1"},
            "netstat": {"service": "block", "network": 0}}
    settings = f"measurements = {' '.join(tags)}\n"
    for name in tags:
        row = {**tags[name], **mock.fields(name), "unlisted": 1}
        (agent.directory / name).write_text(json.dumps([row] if name == "diskstat" else row))
        settings += f"{name}_command = cat {agent.directory / name}\n"
    points, _ = sample(agent, settings)
    for name in tags:
        assert points[name].tags == as_tags({**tags[name], "hostname": "n", "server": 7})
        assert points[name].fields == mock.fields(name)


@pytest.mark.parametrize("settings, cause", [
    ("", "SP_AUTH_TOKEN"),
    ("measurements =", "measurements is empty"),
    ("measurements = disks", "is not one of"),
    ("measurements = diskstat", "diskstat needs diskstat_command"),
    ("token = t\nnetstat_command = x", "measurements does not name netstat"),
    ("token = t\nkeep_running = yes", "measurements names none of them"),
    ("token = t\nhealth = volume", "is not one of"),
])
def test_faults_in_the_settings_are_named(agent, settings, cause):
    agent.configure(f"[storpool sp]\n{settings}")
    assert cause in agent.command("check", status=2).stderr
