"""[exec]: line protocol from programs."""
import pytest

from harness import is_running, wait_until


def configure(agent, script, settings="", endpoint=None):
    program = agent.directory / "program"
    program.write_text(f"#!/bin/sh\ncd {agent.directory}\n{script}\n")
    program.chmod(0o755)
    agent.configure("[agent]\ncollectors =\nself_metrics = no\nprefix = not_\n[tags]\nnot = here\n"
                    f"[exec job]\ncommand = {program}\ninterval = 100ms\n{settings}\n"
                    + (f"[endpoint main]\nurl = {endpoint.write_url}\n" if endpoint else ""))
    return agent


def wait_for_status(agent, *texts):
    def shown():
        status = agent.command("status", status=None).stdout
        return all(text in status for text in texts)
    wait_until(shown, f"{texts} in the status")


def test_lines_pass_with_timestamps_in_nanoseconds(agent):
    configure(agent, r"printf '# c\r\nm,k=v v=1i 5\r\nbare v=2'", "precision = ms")
    timed, bare = agent.points("sample", "job")
    assert timed == ("m", {"k": "v"}, {"v": 1}, 5_000_000)
    assert bare.fields == {"v": 2} and bare.time > 10**18 and bare.time % 10**8 == 0


def test_no_shell_is_implied(agent):
    agent.configure("""
        [exec job]
        command = echo 'm s="$HOME; `id` *"' 1
        interval = 50ms
        """)
    assert agent.command("sample", "job").stdout == 'm s="$HOME; `id` *" 1\n'


@pytest.mark.parametrize("script, settings, cause", [
    ("echo oops >&2; exit 3", "", "exited with status 3: oops"),
    ("sleep 600", "timeout = 2s", "was ended after 2s"),
    ("yes '#'", "max_output = 100KiB", "printing more than 100KiB"),
])
def test_a_failed_run_keeps_only_its_complete_lines(agent, script, settings, cause):
    configure(agent, f"printf 'whole v=1 1\\ncut v=12'; {script}", settings)
    result = agent.command("sample", "job", status=1)
    assert result.stdout == "whole v=1 1\n"
    assert cause in result.stderr and "'cut v=12" in result.stderr


def test_mistakes_are_named(agent):
    agent.configure("[exec job]\ninterval = 1s")
    assert "command is missing" in agent.command("check", status=2).stderr
    agent.configure("[exec job]\ncommand = /no/such\ninterval = 50ms")
    assert "cannot run /no/such" in agent.command("sample", "job", status=1).stderr


@pytest.mark.parametrize("ending, settings", [("exit 0", ""), ("wait", "timeout = 2s")])
def test_the_whole_process_group_is_ended(agent, ending, settings):
    configure(agent, f"sleep 600 & echo $! > pid; {ending}", settings)
    agent.command("sample", "job", status=None)
    pid = int((agent.directory / "pid").read_text())
    wait_until(lambda: not is_running(pid))


def test_status_shows_the_exit_status_errors_and_bad_lines(agent, endpoint):
    configure(agent, "echo 'm v=1'; test -e well && exit; echo junk; echo 'no drive' >&2; exit 4",
              endpoint=endpoint).start()
    wait_for_status(agent, "exited with status 4", "no drive", "unable to parse 'junk'")
    (agent.directory / "well").touch()
    wait_for_status(agent, "exited with status 0")
    agent.wait_for_log("lines: recovered")
    assert agent.log.count("exited with status 4") == 1 and "status 0" not in agent.log
    assert endpoint.wait_for_lines(1)[0].startswith("m v=1 ")


def test_a_keep_running_program_streams_is_restarted_and_ends_with_the_agent(agent, endpoint):
    configure(agent, """
        test -e again || { touch again; echo 'first v=1 1'; exit 7; }
        printf 'second v='; sleep 0.2; echo 2 2
        head -c 3000000 /dev/zero; echo; echo 'third v=3 3'
        echo 'warming up' >&2
        sleep 600 & echo $! > pid.new; mv pid.new pid; wait
        """, "keep_running = yes", endpoint).start()
    assert sorted(endpoint.wait_for_lines(3)) == ["first v=1 1", "second v=2 2", "third v=3 3"]
    wait_for_status(agent, "warming up", "line longer than 1 MiB")
    assert "exited with status 7" in agent.log
    wait_until((agent.directory / "pid").exists)
    agent.stop()
    wait_until(lambda: not is_running(int((agent.directory / "pid").read_text())))


def test_a_stray_quote_holds_back_a_keep_running_program_only_briefly(agent, endpoint):
    configure(agent, """echo 'stray s="'; echo 'held v=1 1'; while sleep 0.2; do echo; done""",
              "keep_running = yes", endpoint).start()
    assert endpoint.wait_for_lines(1) == ["held v=1 1"]
    assert "unbalanced quotes" in agent.log


def test_a_keep_running_program_that_falls_silent_is_replaced(agent, endpoint):
    configure(agent, 'echo "m pid=$$i"; exec sleep 600', "keep_running = yes\ntimeout = 500ms",
              endpoint).start()
    endpoint.wait_for_lines(2)
    assert not is_running(min(endpoint.points(), key=lambda point: point.time).fields["pid"])
    assert "printing nothing" in agent.log
