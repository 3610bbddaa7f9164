"""OpenZFS for the guest, which zfs.sh builds, and a stand-in for `zpool` outside it."""
import shlex
import subprocess
from pathlib import Path

from .agent import DATA

RELEASES = ("2.1", "2.3")
RECORDINGS = DATA / "zfs"


def load_zfs(release):
    """The start of a script for a guest with Linux 6.1, after which ZFS is loaded."""
    built = subprocess.check_output([Path(__file__).with_name("zfs.sh"), release], text=True)
    return f"""
    zfs={shlex.quote(built.strip())}
    cp -a $zfs/usr/sbin/{{zpool,zfs}} /usr/sbin/
    cp -a $zfs/usr/lib/*-linux-gnu /usr/lib/
    for module in spl zavl znvpair zunicode zcommon icp zlua zzstd zfs; do
        [ ! -e $zfs/modules/$module.ko ] || insmod $zfs/modules/$module.ko
    done
    udevadm settle
    chmod 666 /dev/zfs # as ZFS's own rule for udev does
    """


class Zpool:
    """A program that prints what the real one printed, for the pools of a synthetic root.

    The file `POOL.status.sh` or `POOL.list.sh` in its directory, if there is one, runs first.
    """

    def __init__(self, root, directory):
        self.root, self.directory = root, directory
        self.program = directory / "zpool"
        directory.mkdir()
        self.program.write_text(
            f'#!/bin/sh\ncd {directory}\nfor pool; do :; done\necho "$$ $1 $pool" >>runs\n'
            '[ ! -e "$pool.$1.sh" ] || . "./$pool.$1.sh"\nexec cat "$pool.$1"\n')
        self.program.chmod(0o755)
        (directory / "runs").touch()
        root.write("dev/zfs", "")

    def pool(self, name, recording, state="ONLINE"):
        """Adds a pool that answers with a recording, such as "2.1/healthy"."""
        self.root.write(f"proc/spl/kstat/zfs/{name}/state", f"{state}\n")
        for question in ("status", "list"):
            self.answer(name, question, (RECORDINGS / f"{recording}.{question}").read_text())

    def answer(self, pool, question, text):
        (self.directory / f"{pool}.{question}").write_text(text)

    def first(self, pool, question, commands):
        (self.directory / f"{pool}.{question}.sh").write_text(commands + "\n")

    def runs(self, pool, question):
        """The process IDs of the runs so far."""
        rows = [line.split(" ", 2) for line in (self.directory / "runs").read_text().splitlines()]
        return [int(pid) for pid, *asked in rows if asked == [question, pool]]
