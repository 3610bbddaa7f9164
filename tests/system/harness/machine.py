"""A fresh Debian in a directory, which can run commands or boot its systemd. It needs root.

Each has namespaces of its own, so its mounts and processes end with it, and a booted one has no
network but its own loopback.
"""
import os
import subprocess
from pathlib import Path

from harness import SOURCE, children_of, wait_until
from harness.processes import spawn

SUITE = "bookworm"
COMMAND_SECONDS = 3600
ENVIRONMENT = ["env", "-i", "PATH=/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8",
               "DEBIAN_FRONTEND=noninteractive", "container=statspool-test"]
UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]

# With /sys and /proc/sys read-only, nothing in the machine can change the kernel's settings.
MOUNT = """
mount --bind "$root" "$root"
cd "$root"
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount --bind dev dev
mount -t devpts -o newinstance devpts dev/pts
"""

# Where the memory controller belongs to cgroup v1, a read-only view of it stands beside v2.
MOUNT_CGROUPS = """
mount -t cgroup2 cgroup2 sys/fs/cgroup
if [ -d /sys/fs/cgroup/memory ]; then
    mkdir sys/fs/cgroup/memory
    mount --bind -o ro /sys/fs/cgroup/memory sys/fs/cgroup/memory
fi
"""

# A unit's sandbox and credentials need a root that is a shared mount, which chroot does not give.
ENTER = """
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec setpriv --bounding-set -sys_time,-sys_module,-sys_boot,-sys_rawio,-syslog "$@"
"""


def _cgroup_mount():
    return Path(subprocess.check_output(["findmnt", "-nf", "-t", "cgroup2", "-o", "TARGET"],
                                        text=True).strip())


class Machine:
    def __init__(self, root):
        self.root = Path(root)
        self.process = None
        self.init = None
        self.cgroup = None

    def bootstrap(self, suite=SUITE):
        subprocess.run(["debootstrap", "--variant=minbase", suite, self.root], check=True)
        self.write("/etc/hosts", "127.0.0.1 localhost\n")
        self.write("/etc/dpkg/dpkg.cfg.d/unsafe-io", "force-unsafe-io\n")
        return self

    def add_sources(self):
        """Copies the working tree to /src."""
        self.path("/src").mkdir()
        subprocess.run("git ls-files -z --cached --others --exclude-standard | "
                       'xargs -0 cp --parents -t "$TARGET"', shell=True, cwd=SOURCE, check=True,
                       env={**os.environ, "TARGET": str(self.path("/src"))})
        return self

    def add_commit(self, commit, directory):
        self.path(directory).mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=SOURCE)
        subprocess.run(["tar", "-xC", self.path(directory)], input=archive, check=True)

    def copy(self, root):
        subprocess.run(["cp", "-a", self.root, root], check=True)
        return Machine(root)

    def path(self, name):
        return self.root / name.lstrip("/")

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def _entering(self, mounts=""):
        script = f"root=$1; shift; {MOUNT}{mounts}{ENTER}"
        return ["sh", "-ec", script, "sh", self.root, *ENVIRONMENT]

    def attempt(self, script):
        """Runs bash as the machine's root. The result's `stdout` has standard error too."""
        entering = (["nsenter", "--all", "--target", str(self.init), *ENVIRONMENT] if self.init
                    else [*UNSHARE, *self._entering()])
        return subprocess.run([*entering, "bash", "-eo", "pipefail", "-c", script], text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=COMMAND_SECONDS)

    def run(self, script):
        """The output of a script that must succeed."""
        result = self.attempt(script)
        assert result.returncode == 0, f"{script}\n{result.stdout[-8000:]}"
        return result.stdout.strip()

    def succeeds(self, script):
        return self.attempt(script).returncode == 0

    def boot(self):
        self.cgroup = _cgroup_mount() / f"statspool-test-{os.getpid()}-{self.root.name}"
        self.cgroup.mkdir()
        self.process = spawn(["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', self.cgroup,
                              *UNSHARE, "--net", "--uts", "--ipc", "--cgroup",
                              *self._entering(MOUNT_CGROUPS), "/lib/systemd/systemd",
                              "--unit=basic.target"], f"{self.root}.log")
        [self.init] = wait_until(lambda: [pid for pid, title in
                                          children_of(self.process.pid).items()
                                          if title.startswith("/lib/systemd/systemd")], "systemd")
        wait_until(lambda: self.succeeds("systemctl is-active basic.target"), "the boot")
        return self

    def halt(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
        if self.cgroup is not None:
            wait_until(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text(),
                       "the machine's processes to end")
            for directory, _, _ in os.walk(self.cgroup, topdown=False):
                os.rmdir(directory)
        self.process = self.init = self.cgroup = None
