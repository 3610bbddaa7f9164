"""probe run --host, with a stand-in for ssh."""
import json
import signal
import subprocess

import pytest

from harness.block_devices import fio, is_attached, loop_device, need_block_probes
from harness import BINARY, is_running, wait_until
from harness.processes import environment
from harness.ssh_mock import THIS_MACHINE, line, row, say

QUERY = "SELECT ops, read_bytes, latency, latency_max FROM osd GROUP BY rbd_image"


@pytest.fixture
def run(agent, ssh):
    def run(query, *hosts, status=0):
        flags = [f"--host={host}" for host in hosts]
        return json.loads(agent.command("probe", "run", "--json", *flags, query, env=ssh.env,
                                        status=status).stdout)
    return run


def image(name, ops, **rest):
    return row({"rbd_image": name}, ops, **rest)


def test_two_hosts_are_summed_before_the_limit(ssh, run):
    ssh.host("a", say("Welcome to a!") + say(line(QUERY, [image("old", 1)], final=False))
             + say(line(QUERY, [image("x", 50), image("both", 30, read_bytes=7, latency_ms=1)])))
    ssh.host("b", say(line(QUERY, [image("y", 35), image("both", 30, read_bytes=5, latency_ms=3)],
                           coverage=0.5, expected=130, notes=["raise the history"])))
    result = run(QUERY + " LIMIT 2", "a", "b")
    assert result["rows"] == [
        {"rbd_image": "both", "ops": 60, "read_bytes": 12, "latency": 2, "latency_max": 3},
        {"rbd_image": "x", "ops": 50, "read_bytes": 0, "latency": 1, "latency_max": 1}]
    assert (result["events"], result["groups"], result["error_bound"]) == (145, 3, 0)
    assert result["coverage"] == pytest.approx(145 / 210)
    assert result["notes"] == ["b: raise the history"]
    assert [host["answered"] for host in result["hosts"]] == [True, True]
    assert ssh.commands("a")[0].endswith("LIMIT 1000'")


def test_a_host_whose_daemons_are_silent_lowers_the_coverage(ssh, run):
    ssh.host("a", say(line(QUERY, [image("x", 50)])))
    ssh.host("b", say(line(QUERY, [], coverage=0)))
    assert run(QUERY, "a", "b")["coverage"] == 0.5


def test_percentiles_come_from_the_summed_histograms(ssh, run):
    query = "SELECT latency_p50, latency_p99 FROM osd"
    ssh.host("fast", say(line(query, [row({}, 90, latency_ms=1.2, bucket=81)])))
    ssh.host("slow", say(line(query, [row({}, 10, latency_ms=150, bucket=137)])))
    assert run(query, "fast", "slow")["rows"] == [{"latency_p50": pytest.approx(1.1, rel=0.05),
                                                   "latency_p99": pytest.approx(142, rel=0.05)}]


def test_what_a_host_cut_off_is_in_the_error_bound(ssh, run):
    ssh.host("a", say(line(QUERY, [image("x", 50), image("y", 4)], groups=5000)))
    ssh.host("b", say(line(QUERY, [image("z", 20)])))
    result = run(QUERY, "a", "b")
    assert result["error_bound"] == 4
    assert [(each["rbd_image"], each.get("error")) for each in result["rows"]] == [
        ("x", None), ("z", 4), ("y", None)]


@pytest.mark.parametrize("script, cause", [
    (None, "Connection refused"),
    ("echo 'sh: statspool: not found' >&2; exit 127", "statspool: not found"),
    (say("[1, 2"), "without a final result"),
    (say('{"result": {"rows": 7}}'), "cannot be used"),
    (say(line("SELECT ops FROM mds", [])), "another query"),
    pytest.param("exec sleep 100", "silent", marks=pytest.mark.slow),
], ids=["down", "bare", "garbage", "damaged", "other", "silent"])
def test_a_host_that_does_not_answer_is_marked(ssh, run, script, cause):
    ssh.host("good", say(line(QUERY, [image("x", 5)])))
    if script:
        ssh.host("bad", script)
    result = run(QUERY, "good", "bad")
    assert [each["ops"] for each in result["rows"]] == [5]
    assert result["coverage"] == 0.5
    assert result["hosts"][0] == {"host": "good", "answered": True, "error": None}
    assert not result["hosts"][1]["answered"] and cause in result["hosts"][1]["error"]
    assert result["notes"][0].startswith("bad does not answer: ")


def test_a_host_that_breaks_off_counts_in_part(agent, ssh):
    ssh.host("a", say(line(QUERY, [image("x", 5)], final=False))
             + "printf '\\033[2J' >&2; exit 255")
    table = agent.command("probe", "run", "--host", "a", QUERY, env=ssh.env).stdout
    assert table.splitlines()[1].split()[:2] == ["x", "5"]
    assert "a stopped answering" in table and "\\x1b[2J" in table


def test_stuck_requests_are_merged_with_their_hosts(ssh, run):
    def stuck(age):
        return {"device": "osd.1", "owner": "client.7", "pid": None, "op": "write", "count": 2,
                "age": age, "age_is_minimum": False}

    ssh.host("a", say(line(QUERY, [], in_flight=[stuck(3)])))
    ssh.host("b", say(line(QUERY, [], in_flight=[stuck(9)], in_flight_unlisted=4)))
    result = run(QUERY, "a", "b")
    assert result["in_flight"] == [{"host": "b", **stuck(9)}, {"host": "a", **stuck(3)}]
    assert result["in_flight_unlisted"] == 4


def test_a_host_of_version_1_0_is_merged_with_its_errors_unknown(agent, ssh, run):
    """It refuses a query that selects errors, and its rows have no count of them."""
    asked = "SELECT ops FROM block GROUP BY device"
    counted = row({"device": "sda"}, 30)
    counted["tally"].update(errors=7, outcomes=30)
    ssh.host("new", say(line(asked, [counted])))
    ssh.host("old", say(line(asked, [row({"device": "sda"}, 20), row({"device": "sdb"}, 5)])))
    query = "SELECT ops, errors GROUP BY device"
    assert run(query, "new", "old")["rows"] == [{"device": "sda", "ops": 50, "errors": 7},
                                                {"device": "sdb", "ops": 5, "errors": None}]
    assert ssh.commands("old") == [f"statspool probe feed --interval 1s --totals '{asked}'"]
    table = agent.command("probe", "run", "--host=new", "--host=old", query, env=ssh.env).stdout
    assert "unknown outcome, which errors leaves out: 25" in table
    table = agent.command("probe", "run", "--host=new", asked, env=ssh.env).stdout
    assert "7 of these operations failed; select errors" in table


def test_the_flag_that_raises_cephs_history_reaches_each_host(agent, ssh):
    ssh.host("a", say(line(QUERY, [])))
    agent.command("probe", "run", "--tune-history", "--host=a", QUERY, env=ssh.env)
    assert " --tune-history " in ssh.commands("a")[0]


def test_no_answer_at_all_is_a_failure(run):
    assert run(QUERY, "a", "b", status=1)["coverage"] == 0


def test_a_query_stays_one_word_for_the_remote_shell(agent, ssh):
    ssh.host("a", 'sh -c "$1" >words')
    query = "SELECT ops FROM block WHERE comm = \"it's $(echo x); `echo y` *!a\\\\\""
    agent.command("probe", "run", "--host", "a", "--remote-command", "printf '%s\\n'", query,
                  env=ssh.env, status=1)
    assert (ssh.directory / "words").read_text().splitlines() == [
        "probe", "feed", "--interval", "1s", "--totals", query]
    # As csh and fish need them.
    assert r"'\!'a'\\''\\'" in ssh.commands("a")[0]


@pytest.mark.parametrize("hosts", [["-v"], [""], ["a b"], ["a,b"], ["a", "A"]])
def test_wrong_hosts_are_refused(agent, ssh, hosts):
    agent.command("probe", "run", *(f"--host={host}" for host in hosts), QUERY, env=ssh.env,
                  status=2)
    assert not list(ssh.directory.glob("*.commands"))


def start_on_two(agent, ssh, cleanup, query):
    """Both hosts are this machine. Returns once their probes count."""
    def remote_pids():
        path = ssh.directory / "remote.pids"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    ssh.host("a", THIS_MACHINE)
    ssh.host("b", THIS_MACHINE)
    process = cleanup.enter_context(subprocess.Popen(
        [BINARY, "probe", "run", "-c", agent.config_path, "--json", "--host=a", "--host=b", query],
        stdout=subprocess.PIPE, env=environment(ssh.env)))
    cleanup.callback(process.kill)
    wait_until(lambda: sum(map(is_attached, remote_pids())) == 2, "both to attach")
    return process, remote_pids()


def test_real_probes_are_merged(agent, ssh, cleanup, tmp_path):
    loop = cleanup.enter_context(loop_device(tmp_path))
    process, _ = start_on_two(agent, ssh, cleanup, "SELECT ops, write_bytes WHERE op = write AND "
                                                   f"device = {loop} GROUP BY comm MAX 40")
    fio(loop, rw="randwrite", number_ios=50)
    assert json.load(process.stdout)["rows"] == [{"comm": "fio", "ops": 80, "write_bytes": 327680}]


def test_ctrl_c_ends_the_remote_probes(agent, ssh, cleanup):
    need_block_probes()
    process, pids = start_on_two(agent, ssh, cleanup, "SELECT ops FROM block")
    process.send_signal(signal.SIGINT)
    assert len(json.load(process.stdout)["hosts"]) == 2
    wait_until(lambda: not any(map(is_running, pids)), "the remote probes to end")
