"""`status --check`, and what `status` says when nothing is sending."""
import subprocess
import time

from harness import HANG, wait_until
from harness.disks import tmpfs
from harness.spools import endpoints, lines, plant, queue_status, write

OK, WARNING, CRITICAL, UNKNOWN = range(4)
NAMES = ["OK", "WARNING", "CRITICAL", "UNKNOWN"]


def wait_for_check(agent, code, text=""):
    def matches():
        result = agent.command("status", "--check", status=None)
        assert result.stdout.startswith(f"STATSPOOL {NAMES[result.returncode]}: ")
        assert result.stdout.count("\n") == 1 and "|" not in result.stdout
        return result.returncode == code and text in result.stdout
    wait_until(matches, f"{NAMES[code]} with {text!r}")


def test_after_a_kill_it_says_that_nothing_is_sending(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    agent.start()
    wait_for_check(agent, OK)
    assert queue_status(agent)["state"] == "ok" and queue_status(agent)["sending"]
    agent.kill()
    wait_for_check(agent, CRITICAL, "no agent is running")
    assert queue_status(agent)["state"] == "stopped" and not queue_status(agent)["sending"]
    assert "nothing is sending" in agent.command("status").stdout


def test_one_failing_endpoint_is_a_warning_and_all_are_critical(agent, make_endpoint):
    a, b = make_endpoint(), make_endpoint(503)
    agent.configure(endpoints(a=a.write_url, b=b.write_url))
    agent.start()
    write(agent, lines("m", 1))
    wait_for_check(agent, WARNING, "endpoint b: overloaded")
    a.reply = 401
    write(agent, lines("m", 1))
    wait_for_check(agent, CRITICAL, "endpoint a: misconfigured")
    agent.command("status")
    a.reply = b.reply = 204
    agent.command("flush")
    wait_for_check(agent, OK)


def test_an_endpoint_that_is_far_behind_is_a_warning(agent, endpoint):
    endpoint.reply = HANG
    agent.configure(endpoints("timeout = 1h", main=endpoint.write_url))
    plant(agent, lines("m", 1), age=120)
    agent.start()
    wait_for_check(agent, OK)
    plant(agent, lines("m", 1), age=320)
    wait_for_check(agent, WARNING, "behind")


def test_a_loss_is_a_warning_for_an_hour(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url))
    agent.command("flush")
    for age, code in [(3500, WARNING), (3700, OK)]:
        (agent.spool / "queues/main/ledger").write_text(
            f"rejected 5\nlost_at {time.time_ns() - age * 10**9}\nlast_loss a | b\n")
        agent.start()
        wait_for_check(agent, code, "lost points" if code else "")
        agent.stop()


def test_a_collectors_error_is_a_warning(agent, endpoint):
    agent.configure(endpoints(main=endpoint.write_url)
                    + "[exec broken]\ncommand = /bin/false\ninterval = 100ms\n")
    agent.start()
    wait_for_check(agent, WARNING, "exec broken")


def test_an_unwritable_spool_is_critical(tmp_path, cleanup, make_agent, endpoint):
    disk = cleanup.enter_context(tmpfs(tmp_path))
    agent = make_agent(endpoints(main=endpoint.write_url) + f"[spool]\ndir = {disk}/spool\n")
    agent.start()
    wait_for_check(agent, OK)
    wait_until(lambda: subprocess.run(["mount", "-o", "remount,ro", disk]).returncode == 0)
    wait_for_check(agent, CRITICAL, "the spool is unwritable")
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    wait_for_check(agent, OK)


def test_a_spool_that_cannot_be_read_is_unknown(agent):
    agent.spool.mkdir()
    (agent.spool / "format").write_text("statspool spool 2\n")
    wait_for_check(agent, UNKNOWN, "version 2")
