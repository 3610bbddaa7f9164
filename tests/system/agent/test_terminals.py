"""Other programs' text stays text in each command's output: on a terminal, and in JSON."""
import contextlib
import json
import os
import pty
import subprocess
import time

import pytest

from harness import BINARY, wait_until

# DEL, ESC, the one-byte CSI, a right-to-left override, an isolate, and two that are invisible.
HAZARDS = "\x7f\x1b\x9b\u202e\u2067\u200b\U000e0041"
NAME = f"a{HAZARDS}я"
SHOWN = "a" + "".join(f"\\x{byte:02x}" for byte in HAZARDS.encode()) + "я"


def on_terminal(agent, *arguments):
    """All that a command prints, on either stream."""
    master, terminal = pty.openpty()
    process = subprocess.Popen([BINARY, *arguments, "-c", agent.config_path], stdout=terminal,
                               stderr=terminal)
    os.close(terminal)
    output = b""
    with open(master, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(65536):
            output += piece
    process.wait()
    assert not set(output.decode()) & set(HAZARDS)
    return output.decode()


@pytest.fixture
def agent(make_agent, endpoint, tmp_path):
    """Its queue and history have NAME in each part of a point, and a full file system so named."""
    (tmp_path / "lines").write_text(f"{NAME} v=1\n{NAME}\n")
    agent = make_agent(f"[agent]\nhostname = node1\ncollectors =\n"
                       f"[endpoint main]\nurl = {endpoint.write_url}\n"
                       f"[exec program]\ncommand = cat {tmp_path}/lines\ninterval = 100ms")
    now = int(time.time())
    agent.command("write", input=f'{NAME},{NAME}={NAME} {NAME}f="{NAME}\0z",v=1\n' + "".join(
        f"fsstat,hostname=node1,mountpoint={NAME} used_percent=100 {second * 10**9}\n"
        for second in range(now - 600, now, 10)))
    return agent


@pytest.mark.parametrize("arguments", [
    ["history"], ["history", NAME], ["history", "--lines"], ["history", "absent"],
    ["spool", "cat"], ["sample", "program"], ["report"]], ids=ascii)
def test_a_terminal_shows_them_escaped(agent, arguments):
    assert SHOWN in on_terminal(agent, *arguments)


def test_status_shows_them_escaped(agent):
    agent.start()
    wait_until(lambda: SHOWN in on_terminal(agent, "status"))
    assert SHOWN in str(json.loads(on_terminal(agent, "status", "--json"))).replace("\\\\", "\\")
    assert SHOWN in agent.log


def test_json_is_valid_and_exact_on_a_terminal_and_in_a_pipe(agent):
    for run in on_terminal, lambda _, *arguments: agent.command(*arguments).stdout:
        [point] = json.loads(run(agent, "history", "--json", NAME))
        assert (point["measurement"], point["tags"], point["fields"]) == (
            NAME, {NAME: NAME}, {f"{NAME}f": f"{NAME}\0z", "v": 1})
        entry = json.loads(run(agent, "history", "--json"))[0]
        assert (entry["measurement"], entry["fields"]) == (NAME, [f"{NAME}f", "v"])
        assert json.loads(run(agent, "report", "--json"))["findings"][0]["subject"] == SHOWN
