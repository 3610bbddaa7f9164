"""Adapters that keep running."""
import time

import pytest

from harness import is_running, parse_points, wait_until

ROW = """echo '{"service": "%s", "loops_per_second": %s}'"""


@pytest.fixture
def configure(agent, endpoint):
    """configure(servicestat=SCRIPT): each script notes its process ID in a file first."""
    def write(settings="interval = 1d", **scripts):
        for name, script in scripts.items():
            (agent.directory / name).write_text(
                f"cd {agent.directory}\necho $$ >>{name}.pids\n{script}\n")
            settings += f"\n{name}_command = sh {agent.directory / name}"
        agent.configure(f"[agent]\ncollectors =\nhostname = n\n[endpoint main]\n"
                        f"url = {endpoint.write_url}\n[storpool sp]\nkeep_running = yes\n"
                        f"measurements = {' '.join(scripts)}\n{settings}")
        return agent
    return write


def pids(agent, name="servicestat"):
    path = agent.directory / f"{name}.pids"
    return list(map(int, path.read_text().split())) if path.exists() else []


def received(endpoint, count, measurement="servicestat"):
    def find():
        points = [point for point in parse_points(endpoint.lines)
                  if point.measurement == measurement]
        return len(points) >= count and sorted(points, key=lambda point: point.time)
    return wait_until(find, f"{count} points")


def values(points):
    return [point.fields["loops_per_second"] for point in points]


def test_rows_are_written_as_they_come_whatever_the_interval(configure, endpoint):
    began = time.time_ns()
    agent = configure(servicestat=f"""{ROW % ("a", 1)}; {ROW % ("a", 2)}; echo; echo '[]'
        printf '[{{"service": "a", "loops_per_second": 3}}, {{"service": "b", "loops_per'
        sleep 0.2; printf '_second": 45}}]\\r\\n'; exec sleep 600""").start()
    points = received(endpoint, 4)
    assert sorted(values(points)) == [1, 2, 3, 45] and values(points)[:2] == [1, 2]
    assert [point.tags for point in points[:2]] == [{"hostname": "n", "service": "a"}] * 2
    assert began < points[0].time < points[1].time < points[2].time == points[3].time
    agent.command("status")
    [pid] = pids(agent)
    agent.stop()
    wait_until(lambda: not is_running(pid))


def test_one_that_ends_is_started_again_and_a_cut_row_is_no_value(configure, endpoint):
    agent = configure(servicestat=f"""{ROW % ("a", 1)}; echo broke >&2
        printf '{{"service": "a", "loops_per_second": 12'; exit 3""").start()
    assert set(values(received(endpoint, 3))) == {1}
    status = agent.command("status", status=None).stdout
    assert "exited with status 3: broke" in status and "line 2: each line must hold" in status


def test_a_whole_last_row_needs_no_line_end(configure, endpoint):
    configure(servicestat="""printf '{"loops_per_second": 7}'""").start()
    assert values(received(endpoint, 1))[0] == 7


@pytest.mark.parametrize("script, cause", [
    ("exec sleep 600", "printing nothing within its timeout"),
    ("exec sleep 600 >&-", "printing nothing within its timeout"),
    ("while printf ' '; do sleep 0.05; done", "printing nothing within its timeout"),
    ("while echo; do sleep 0.05; done", "printing nothing within its timeout"),
    ("exec seq inf >&2", "printing nothing within its timeout"),
    ("exec cat /dev/zero", "printing more than 4MiB"),
    ("""exec yes '{"loops_per_second": 1}'""", "more than 10000 rows"),
    ("exec yes", "more than 10000 rows"),
])
def test_one_that_hangs_or_floods_is_replaced_and_costs_no_other(configure, endpoint, script,
                                                                 cause):
    timeout = "1s" if "timeout" in cause else "1h"
    agent = configure(f"interval = 500ms\ntimeout = {timeout}", servicestat=script,
                      diskstat="""while echo '{"disk": 1, "reads": 1}'; do sleep 0.1; done""")
    agent.start().wait_for_log(cause)
    wait_until(lambda: len(pids(agent)) >= 2)
    assert not any(map(is_running, pids(agent)[:-1]))
    assert any(cause in note["text"] for child in agent.status()["children"]
               for note in child["notes"])
    received(endpoint, 5, "diskstat")
    assert len(agent.log.splitlines()) < 20


@pytest.mark.parametrize("line, cause", [
    ("Connecting...", "not JSON"),
    ('{"renamed": 1}', "1 of 1 rows have none of its fields"),
    ('{"service": "b", "data_transfers": "many"}', "none of its fields|text and not a number"),
])
def test_a_bad_line_costs_only_itself_and_is_logged_once(configure, endpoint, line, cause):
    agent = configure(servicestat=f"""for n in 1 2 3; do echo '{line}'; {ROW % ("a", 1)}; done
        exec sleep 600""").start()
    assert values(received(endpoint, 3)) == [1, 1, 1]
    agent.wait_for_log(f"line 1: .*({cause})")
    assert agent.log.count("servicestat") == 1
    assert "(3 bad)" in agent.command("status", status=None).stdout


def test_sample_waits_for_the_first_rows(configure):
    agent = configure("interval = 100ms", servicestat=f"sleep 1; {ROW % ('a', 1)}; exec sleep 600")
    assert values(agent.points("sample", "sp")) == [1]


def test_sample_fails_with_the_adapter(configure):
    result = configure(servicestat="exec no-such-program").command("sample", "sp", status=1)
    assert "status 127" in result.stderr and "its adapter has failed" in result.stderr


@pytest.mark.slow
def test_the_alerts_end_once_it_runs_well(configure):
    agent = configure(servicestat=f"""[ -e ran ] || {{ touch ran; echo bad; exit 1; }}
        while {ROW % ("a", 1)}; do sleep 0.2; done""").start()
    agent.wait_for_log("exited with status 1")
    assert alerts(agent)
    wait_until(lambda: not alerts(agent))


def alerts(agent):
    return [note for child in agent.status()["children"] for note in child["notes"]
            if note["trouble"]]


HELD = r"""
    dmsetup create held --table "0 8 linear $NVME0 0"
    dmsetup suspend held
    statspool run -c statspool.conf 2>log &
    wait_until grep -q 'printing nothing' log
    sleep 5
    pgrep -x dd >held
    dmsetup resume held
    wait_until eval '(($(wc -l <pids) > 1))'
    """


def test_one_that_a_drive_holds_is_replaced_only_once_it_has_exited(guest):
    run = guest.run(HELD, files={
        "adapter": "echo $$ >>pids; exec dd if=/dev/mapper/held of=/dev/null iflag=direct",
        "statspool.conf": """\
            [agent]
            collectors =
            [spool]
            dir = /run/spool
            [storpool sp]
            measurements = diskstat
            keep_running = yes
            interval = 1s
            timeout = 1s
            diskstat_command = env -C /scratch sh adapter
            """})
    assert run.text("held").split() == run.text("pids").split()[:1]
