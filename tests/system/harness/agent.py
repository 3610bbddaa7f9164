"""The program under test."""
import json
import os
import re
import signal
import subprocess
import textwrap
from pathlib import Path

from .points import parse_points
from .processes import WAIT_LIMIT, children_of, environment, spawn, wait_until

SOURCE = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("STATSPOOL", SOURCE / "build/statspool")).resolve()
DATA = SOURCE / "tests/system/data"
CLOCK_SHIM = Path(__file__).with_name("clock_shim.c")

SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")


def assert_no_sanitizer_report(log):
    assert not SANITIZER_REPORT.search(log), log


def statspool(*arguments, input="", status=0, env=None, timeout=2 * WAIT_LIMIT, **options):
    """Runs a command and checks its exit status, unless `status` is None.

    `input` is text or bytes. The result has `stdout` and `stderr` as text, and `returncode`.
    """
    result = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, timeout=timeout,
                            input=input.encode() if isinstance(input, str) else input,
                            env=environment(env), **options)
    result.stdout = result.stdout.decode(errors="surrogateescape")
    result.stderr = result.stderr.decode(errors="replace")
    assert_no_sanitizer_report(result.stderr)
    assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
    return result


def _with_defaults(text, section, defaults):
    """Adds to a section the keys that it lacks."""
    if f"[{section}]\n" not in text:
        text += f"[{section}]\n"
    before, header, after = text.partition(f"[{section}]\n")
    own = after.split("\n[")[0]
    added = "".join(f"{key} = {value}\n" for key, value in defaults.items()
                    if not re.search(rf"^{key} *=", own, re.MULTILINE))
    return before + header + added + after


class Agent:
    """A directory with settings and a spool, the commands that use them, and `statspool run`."""

    def __init__(self, directory, config=""):
        self.directory = Path(directory)
        self.config_path = self.directory / "statspool.conf"
        self.storpool_conf = self.directory / "storpool.conf"
        self.spool = self.directory / "spool"
        self.log_path = self.directory / "agent.log"
        self.process = None
        self.log_path.touch()
        self.configure(config)

    def configure(self, config):
        """Writes the settings, dedented. Unless they say otherwise, the spool and storpool.conf
        are in the agent's directory, a nearly full disk evicts nothing, and points are published
        each second.
        """
        text = textwrap.dedent(config) + "\n"
        text = _with_defaults(text, "agent",
                              {"storpool_conf": self.storpool_conf, "flush_interval": "1s"})
        text = _with_defaults(text, "spool", {"dir": self.spool, "min_free": "0%"})
        self.config_path.write_text(text)

    def command(self, *arguments, **options):
        """Runs a command with these settings. The options are those of `statspool`."""
        return statspool(*arguments, "-c", self.config_path, **options)

    def points(self, *arguments, **options):
        """The points that a command such as `sample` or `replay` prints."""
        return parse_points(self.command(*arguments, **options).stdout)

    def status(self):
        return json.loads(self.command("status", "--json", status=None).stdout)

    def start(self, env=None, wait=True, wrapper=(), **options):
        """Starts `statspool run`, and waits until it has forked, when it is ready for signals."""
        assert not self.running
        self.process = spawn([*wrapper, BINARY, "run", "-c", self.config_path], self.log_path, env,
                             **options)
        if wait:
            wait_until(lambda: not self.running or any(
                title.startswith("statspool: ") for title in self.children().values()),
                "the agent to start")
            assert self.running, self.log
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def pid(self):
        return self.process.pid

    @property
    def log(self):
        """All that it has logged, over all of its runs."""
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern, count=1):
        wait_until(lambda: len(re.findall(pattern, self.log)) >= count, f"{pattern!r} in the log")

    def children(self):
        """{pid: title}"""
        return children_of(self.pid)

    def child(self, name):
        """Waits for a child with `name` in its title, and returns its pid."""
        def find():
            return [pid for pid, title in self.children().items()
                    if re.search(rf"\b{re.escape(name)}\b", title) and " run -c " not in title]
        return wait_until(find, f"the child {name}")[0]

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        """SIGTERM, which must give exit status 0."""
        self.process.terminate()
        assert self.process.wait(WAIT_LIMIT) == 0, self.log
        assert_no_sanitizer_report(self.log)

    def kill(self):
        """SIGKILL to the supervisor."""
        self.process.kill()
        self.process.wait()

    def close(self):
        print(f"--- {self.log_path}\n{self.log[-20000:]}")
        try:
            if self.running:
                self.stop()
        finally:
            if self.running:
                self.kill()
        assert_no_sanitizer_report(self.log)
