"""The settings that a probe raises are restored, on each daemon separately, after any exit."""
import json
import signal
from pathlib import Path

import pytest

from harness import wait_until
from harness.ceph_mock import RAISED, osd_op, result_of

QUERY = "SELECT ops FROM osd"


def wait_until_restored(site, *daemons, to=None):
    for daemon in daemons:
        wait_until(lambda: daemon.changed == (to or {})
                   and not list(site.directory.glob(f"{daemon.path.name}.*")), "the restore")


def leave_raised(daemon):
    """What version 1.0 leaves when it is killed, and this one when its restorer is killed too."""
    for setting, value in RAISED.items():
        Path(f"{daemon.path}.{setting}.statspool").write_text(
            f"{daemon.defaults[setting]}\n{value}\n")
    daemon.changed.update(RAISED)


def unrestored(agent):
    return [line for line in agent.command("status", status=None).stdout.splitlines()
            if "still in effect" in line]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL,
                                    None])
def test_any_exit_restores_them(site, osd, ending):
    osd.changed["osd_op_history_size"] = "77"
    process = site.probe(QUERY + ("" if ending else " MAX 1"), osd)
    assert osd.changed == RAISED
    if ending:
        process.send_signal(ending)
    else:
        osd.play([osd_op(1, "x")])
    if ending != signal.SIGKILL:
        result_of(process, interrupt=False)
    wait_until_restored(site, osd, to={"osd_op_history_size": "77"})


def test_the_flag_raises_them_for_one_run(site, osd):
    site.configure(tune="no")
    process = site.probe(QUERY, osd, flags=["--tune-history"])
    assert osd.changed == RAISED
    result_of(process)
    wait_until_restored(site, osd)


def test_a_hung_daemon_is_restored_when_it_answers_with_no_agent_running(site):
    first, hung, last = daemons = [site.daemon(f"osd.{number}") for number in range(3)]
    process = site.probe(QUERY, *daemons)
    hung.running.clear()
    process.kill()
    process.communicate()  # the restorer does not keep the probe's output open
    wait_until_restored(site, first, last)
    assert hung.changed == RAISED
    wait_until(lambda: unrestored(site.agent) == [
        "  ! ceph: settings that a probe raised are still in effect on osd.1; "
        "each daemon is restored as soon as it answers"], "the alert")
    hung.running.set()
    wait_until_restored(site, hung)
    assert not unrestored(site.agent)


def test_status_with_no_agent_says_how_to_restore_what_was_left(site, osd):
    leave_raised(osd)
    [note] = json.loads(site.agent.command("status", "--json").stdout)["notes"]
    assert note["trouble"] and "on osd.0; start the agent or any Ceph probe" in note["text"]
    assert osd.changed == RAISED


def test_probe_rm_restores_the_others_at_once_and_status_names_the_hung_one(site):
    first, hung, last = daemons = [site.daemon(f"osd.{number}") for number in range(3)]
    site.configure(more="[agent]\ncollectors =\n")
    agent = site.agent.start(env=site.env)
    agent.command("probe", "add", "clients", QUERY)
    wait_until(lambda: all(daemon.changed == RAISED for daemon in daemons), "the tuning")
    hung.running.clear()
    agent.command("probe", "rm", "clients")
    wait_until_restored(site, first, last)
    wait_until(lambda: "in effect on osd.1;" in "".join(unrestored(agent)), "the alert")
    assert hung.changed == RAISED
    hung.running.set()
    wait_until_restored(site, hung)
    wait_until(lambda: not unrestored(agent), "the end of the alert")


def test_the_last_of_overlapping_probes_restores_them(site, osd):
    first = site.probe(QUERY, osd)
    asked = osd.requests.count("config get")
    second = site.launch(QUERY)
    wait_until(lambda: osd.requests.count("config get") == 2 * asked, "the second to join")
    result_of(first)
    assert osd.changed == RAISED
    result_of(second)
    wait_until_restored(site, osd)


def test_a_value_that_the_operator_chose_meanwhile_stays(site, osd):
    process = site.probe(QUERY, osd)
    osd.changed["osd_op_history_size"] = "500"
    result_of(process)
    wait_until_restored(site, osd, to={"osd_op_history_size": "500"})


def test_the_files_of_a_daemon_that_died_are_removed(site, osd):
    process = site.probe(QUERY, osd)
    osd.stop()
    result_of(process)
    wait_until(lambda: not site.override_files(), "the files to go")


@pytest.mark.parametrize("starter", ["probe", "agent"])
def test_the_next_start_restores_what_was_left(site, osd, starter):
    leave_raised(osd)
    site.configure(tune="no", more="[agent]\ncollectors =\n")
    if starter == "agent":
        site.agent.start()
    else:
        site.launch(QUERY)
    wait_until_restored(site, osd)


def test_a_link_in_place_of_the_file_is_not_followed(site, osd):
    victim = site.directory / "victim"
    victim.write_text("precious")
    Path(f"{osd.path}.osd_op_history_duration.statspool").symlink_to(victim)
    result = result_of(site.probe(QUERY, osd))
    assert "osd_op_history_duration was not changed" in result["notes"][0]
    assert "config set" not in osd.requests
    assert victim.read_text() == "precious"
