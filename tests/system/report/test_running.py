"""The diagnosis in a running agent: its points, its command, mutes, and `report --check`."""
import json
import os
import signal
import time

import pytest
from harness import wait_until
from harness.points import parse_points
from harness.spools import endpoints, write

SECOND = 10**9


def settings(endpoint, more=""):
    return endpoints(main=endpoint.write_url) + "[diagnosis]\nenabled = yes\n" + more


def array(degraded, name="md0"):
    return f"mdstat,device={name} degraded={degraded}"


def play(agent, start, *stretches):
    """Writes a line each five seconds: each stretch is (seconds, line). Returns the end."""
    some = []
    for seconds, line in stretches:
        some += [f"{line} {second * SECOND}" for second in range(start, start + seconds, 5)]
        start += seconds
    write(agent, some)
    return start


def ago(seconds):
    return (int(time.time()) - seconds) // 60 * 60


def findings(agent, *arguments):
    return json.loads(agent.command("report", "--json", *arguments).stdout)["findings"]


def recorded(agent, measurement="finding"):
    return parse_points(agent.command("history", "--lines", "--since", "1d", measurement).stdout)


def check(agent):
    result = agent.command("report", "--check", status=None)
    assert result.stdout.count("\n") == 1
    return result.returncode, result.stdout


@pytest.fixture
def told(tmp_path):
    """The settings for a command, and a function that lists what it has been told."""
    path = tmp_path / "told"
    path.touch()
    return (f"command = sh -c 'cat >>{path}'\n",
            lambda: [json.loads(line) for line in path.read_text().splitlines()])


@pytest.mark.parametrize("spool", ["", "[spool]\narchive_max_size = 0\n"])
def test_a_finding_reaches_the_database_and_the_command_once(make_agent, endpoint, told, spool):
    command, events = told
    agent = make_agent(settings(endpoint, command + spool))
    agent.start()
    start = ago(900)
    now = play(agent, start, (60, array(0, "$(id)")), (130, array(1, "$(id)")))
    wait_until(lambda: len(recorded(agent)) >= 3)
    [opened] = wait_until(events)
    assert (opened["event"], opened["check"], opened["subject"], opened["severity"]) == (
        "opened", "redundancy", "$(id)", "critical")

    agent.stop()
    agent.start()
    os.kill(agent.child("recorder"), signal.SIGKILL)
    play(agent, now, (60, array(1, "$(id)")), (120, array(0, "$(id)")))
    wait_until(lambda: len(events()) >= 2)
    wait_until(lambda: any(line.startswith("finding,") and "severity=0" in line
                           for line in endpoint.lines))
    assert [(each["event"], each["began"]) for each in events()] == [
        ("opened", opened["began"]), ("ended", opened["began"])]
    assert {point.fields["began"] for point in recorded(agent)} == {start + 60}
    [finding] = findings(agent)
    assert finding == {key: events()[1][key] for key in finding} and finding["ended"]
    assert findings(agent, "--until", str(int(time.time()) - start - 100) + "s") == [finding]
    assert {point.fields.get("criticals", 0) for point in recorded(agent, "node_health")} == {0, 1}
    wait_until(lambda: not spool or not list(agent.spool.glob("archive/*.col")))


def test_what_happened_before_the_diagnosis_began_is_followed_to_its_end(make_agent, endpoint):
    agent = make_agent(settings(endpoint))
    errors = "fsstat,mountpoint=/ errors={}".format
    play(agent, ago(6000), (600, errors(0)), (5300, errors(1)))
    [before] = findings(agent)
    agent.start()
    wait_until(lambda: len(recorded(agent, "node_health")) > 50)
    assert before["ended"] and findings(agent) == [before] and recorded(agent) == []


def test_a_finding_outlives_the_seconds_that_showed_it(make_agent, endpoint):
    agent = make_agent(settings(endpoint))
    agent.start()
    play(agent, ago(900), (60, array(0)), (120, array(1)), (120, array(0)))
    wait_until(lambda: any(point.fields["severity"] == 0 for point in recorded(agent)))
    before = findings(agent)
    agent.stop()
    agent.configure(settings(endpoint, "[spool]\nhistory = 1ms\narchive_seconds = 1ms\n"))
    agent.command("flush")
    assert not list(agent.spool.glob("archive/seconds*"))
    assert not list(agent.spool.glob("history/*"))
    assert len(before) == 1 and findings(agent) == before


@pytest.mark.parametrize("command, problem", [("sleep 600", None), ("false", "status 1"),
                                              ("/no/such/program", "no such file")])
def test_a_command_that_hangs_or_fails_costs_nothing_else(make_agent, endpoint, command, problem):
    agent = make_agent(settings(endpoint, f"command = {command}\n"))
    agent.start()
    write(agent, [f"{array(1, f'md{n}')} {second * SECOND}"
                  for second in range(ago(200), ago(200) + 20, 5) for n in range(15)])
    wait_until(lambda: len({point.tags["subject"] for point in recorded(agent)}) == 15)
    assert "14 more are like it: md1, md2" in agent.command("report").stdout
    if problem:
        wait_until(lambda: problem in agent.command("status", status=None).stdout.lower())
    agent.stop()


def test_check_and_mute(make_agent, endpoint, told):
    command, events = told
    agent = make_agent(settings(endpoint, command))
    assert check(agent) == (3, "UNKNOWN: the node has no recent points\n")
    agent.command("mute", "--check", "capacity", "/scratch*")
    write(agent, [f"{line} {second * SECOND}" for second in range(ago(60), ago(60) + 20, 5)
                  for line in (array(1), "fsstat,mountpoint=/scratch used_percent=99",
                               "smartstat,device=sda,serial=S1 wear_percent=95")])
    for is_running in (False, True):
        if is_running:
            agent.start()
            wait_until((agent.spool / "diagnosis/open.json").exists)
        status, line = check(agent)
        assert status == 2 and line.startswith("CRITICAL: 1 critical, 1 warning; md0: the array")
        agent.command("mute", "--for", "1h", "/dev/md0")
        assert check(agent)[0] == 1
        agent.command("mute", "S1")
        assert check(agent) == (0, "OK: 0 critical, 0 warnings\n")
        assert [each["muted"] for each in findings(agent)] == [True] * 3
        assert agent.command("mute").stdout.count("\n") == 3
        for subject in ("md0", "S1"):
            agent.command("mute", "--remove", subject)
    wait_until(lambda: sorted(each["subject"] for each in events()) == ["md0", "sda"])
    assert "no such mute" in agent.command("mute", "--remove", "md0", status=1).stderr
    assert 'did you mean "smart"' in agent.command("mute", "--check", "smrt", "x", status=2).stderr


def test_the_settings_of_a_check(make_agent, endpoint):
    agent = make_agent(settings(endpoint, "[check capacity]\npercent = 50\nexclude = /b*\n"
                                          "[check redundancy]\nenabled = no\n"))
    write(agent, [array(1), *(f"fsstat,mountpoint=/{name} used_percent=60" for name in "ab")])
    assert [each["subject"] for each in findings(agent)] == ["/a"]
    assert "Redundancy: it is switched off" in agent.command("report").stdout
    for text, error in [("[check slow_drives]\n", 'did you mean "slow_drive"'),
                        ("[check smart]\nwear_percent = 101\n", "wear_percent"),
                        ("[spool]\nhistory = 0\n", "the diagnosis needs history")]:
        agent.configure(settings(endpoint, text))
        assert error in agent.command("check", status=2).stderr


def test_a_drive_under_each_of_its_names(make_agent, endpoint):
    agent = make_agent(settings(endpoint))
    agent.start()
    start = ago(900)
    write(agent, [
        f"{line} {second * SECOND}" for second in range(start, start + 300, 5)
        for name, serial in zip(("sda", "sdb"), "AB" if second < start + 150 else "BA")
        for line in (f"drivestat,device={name},model=M,serial={serial} online=1",
                     f"smartstat,device={name},serial={serial} wear_percent={95 * (serial == 'A')}",
                     f"diskiostat,device={name} reads=10,writes=0,read_bytes=40960,wait=5")])
    wait_until(lambda: len(recorded(agent, "drive_health")) >= 8)
    assert {(point.fields["ops"], point.fields["wait"], point.fields["peer_ratio"])
            for point in recorded(agent, "drive_health")} == {(10, 5, 1)}
    for drive in ("A", "sdb", "/dev/sdb"):
        report = json.loads(agent.command("report", "--json", "--drive", drive).stdout)
        assert [(each["subject"], each["serial"]) for each in report["findings"]] == [("sdb", "A")]
        assert [each["tags"]["device"] for each in report["drive"]["drivestat"]] == ["sda", "sdb"]
    assert "wear_percent 95" in agent.command("report", "--drive", "A").stdout
    assert "no drive has" in agent.command("report", "--drive", "C", status=1).stderr
