"""An emulated storage node that runs Debian's kernel. guest.sh lists its drives and NICs.

A boot takes tens of seconds, so a module usually runs one script from a module-scoped fixture, has
it save each result in a file, and checks those files in separate tests.
"""
import json
import shlex
import subprocess
import textwrap
from pathlib import Path

from .agent import BINARY, assert_no_sanitizer_report
from .nbd_drives import serve_drives
from .points import parse_points

KERNELS = ("6.1", "6.12")
LAUNCHER = Path(__file__).with_name("guest.sh")

PRELUDE = f"""\
set -Eeuo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
ln -sf {shlex.quote(str(BINARY))} /usr/bin/statspool

# wait_until COMMAND...: repeats a command until it succeeds, for at most three minutes.
wait_until() {{
    local deadline=$((SECONDS + 180))
    until "$@"; do
        ((SECONDS < deadline)) || {{ echo "timed out waiting for: $*" >&2; return 1; }}
        sleep 0.5
    done
}}

# start_systemd UNIT: runs systemd in namespaces of its own, with only the units that the script has
# put in /run/systemd/system.
start_systemd() {{
    mkdir /sys/fs/cgroup/machine
    (
        echo $BASHPID >/sys/fs/cgroup/machine/cgroup.procs
        export container=test SYSTEMD_UNIT_PATH=/run/systemd/system SYSTEMD_GENERATOR_PATH=/none
        exec unshare --pid --fork --mount-proc --cgroup sh -ec "
            umount /sys/fs/cgroup; mount -t cgroup2 cgroup /sys/fs/cgroup; mount --make-rshared /
            exec /lib/systemd/systemd --unit=$1"
    ) &
    systemd_parent=$!
}}
systemd_pid() {{ pgrep --parent $systemd_parent; }}
systemctl() {{ nsenter --target "$(systemd_pid)" --pid --mount systemctl "$@"; }}
"""


class GuestRun:
    """What a script printed, and the files that it left in its working directory, /scratch."""

    def __init__(self, output, directory):
        self.output = output
        self.directory = directory

    def text(self, name):
        return (self.directory / name).read_text(errors="surrogateescape")

    def json(self, name):
        return json.loads(self.text(name))

    def points(self, name):
        return parse_points(self.text(name))


class Guest:
    def __init__(self, tmp_path_factory):
        self._tmp_path_factory = tmp_path_factory

    def run(self, script, kernel="6.1", files=None, qemu=(), timeout=900, drives=None):
        """Boots the guest and runs a bash script as root. Any command that fails fails the test.

        The script has `statspool` in its PATH, and the functions of PRELUDE. `files` is
        {name: text}, to be put in its working directory. `qemu` holds further arguments for the
        emulator. `drives` is {serial: "scsi" or "nvme"}, for further drives that the script can
        make slow or failing: see nbd_drives.py.
        """
        directory = self._tmp_path_factory.mktemp("guest")
        for name, text in (files or {}).items():
            (directory / name).write_text(textwrap.dedent(text))
        script_path = directory / "script.sh"
        script_path.write_text(PRELUDE + textwrap.dedent(script))
        log = directory / "script.log"  # to follow while the guest runs
        with log.open("wb") as stream, serve_drives(drives, directory) as attached:
            status = subprocess.call(
                [LAUNCHER, "-k", kernel, "-s", directory, "-t", str(timeout), script_path, *qemu,
                 *attached],
                stdout=stream, stderr=subprocess.STDOUT)
        output = log.read_text(errors="replace")
        assert status == 0, f"exit {status}:\n{output}"
        assert_no_sanitizer_report(output)
        return GuestRun(output, directory)
