"""A program named ssh that reaches no host: it runs a shell script of the test's for each."""
import json
import os
import shlex

from harness import BINARY

PROGRAM = """#!/bin/sh
cd "$(dirname "$0")"
while case $1 in -o) shift 2 ;; -*) shift ;; *) false ;; esac; do :; done
printf '%s\\n' "$2" >>"$1.commands"
[ -e "$1.sh" ] || { echo "ssh: connect to host $1 port 22: Connection refused" >&2; exit 255; }
exec sh "$1.sh" "$2"
"""

# Runs the command, as sshd does. A pipe apart, so that it learns of a hang-up as it would there.
THIS_MACHINE = 'setsid sh -c "echo \\$\\$ >>remote.pids; exec $1" | cat'


def row(keys, ops, read_bytes=0, latency_ms=1, bucket=None):
    return {**keys, "average": ops, "tally": {
        "ops": ops, "read_bytes": read_bytes, "write_bytes": 0, "cap_issues": 0, "timed": ops,
        "latency_sum": ops * latency_ms * 1e6, "latency_max": int(latency_ms * 1e6),
        "histogram": [[bucket, ops]] if bucket else []}}


def line(query, rows, final=True, **summary):
    """One line of `probe feed`."""
    events = sum(each["tally"]["ops"] for each in rows)
    return json.dumps({"final": final, "result": {
        "query": query, "start": "2026-03-01T12:00:00Z", "duration": 1, "rows": rows,
        "events": events, "ungrouped": 0, "groups": len(rows), "error_bound": 0, "coverage": 1,
        "seen": events, "expected": events, "notes": [], **summary}})


def say(text):
    return f"printf '%s\\n' {shlex.quote(text)}\n"


class Ssh:
    def __init__(self, directory):
        self.directory = directory
        directory.mkdir()
        self._program("ssh", PROGRAM)
        self._program("statspool", f'#!/bin/sh\nexec {BINARY} "$@" -c /dev/null\n')
        self.env = {"PATH": f"{directory}:{os.environ['PATH']}"}

    def _program(self, name, text):
        (self.directory / name).write_text(text)
        (self.directory / name).chmod(0o755)

    def host(self, name, script):
        """The script gets the remote command as $1. A host with none refuses the connection."""
        (self.directory / f"{name}.sh").write_text(script)

    def commands(self, name):
        """All that a host was asked to run."""
        path = self.directory / f"{name}.commands"
        return path.read_text().splitlines() if path.exists() else []
