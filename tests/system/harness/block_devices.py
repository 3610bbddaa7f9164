"""Block devices of a test's own, and load on them."""
import contextlib
import fcntl
import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import statspool, wait_until

LOSETUP = "/sbin/losetup"  # not in every user's PATH
ZRAM_CONTROL = Path("/sys/class/zram-control")
SIZE = 64 << 20
TRACEPOINTS = 7


@functools.cache
def _why_no_probes():
    result = statspool("probe", "run", "-c", os.devnull, "SELECT ops FROM block FOR 1ms",
                       status=None)
    reasons = ("need root", "does not permit", "this kernel", "built without")
    # Any other failure is the product's.
    assert result.returncode == 0 or any(text in result.stderr for text in reasons), result.stderr
    return result.stderr if result.returncode != 0 else None


def need_block_probes():
    if _why_no_probes():
        pytest.skip(_why_no_probes())


@contextlib.contextmanager
def loop_device(directory, probed=True):
    """A device with a request queue. Yields its kernel name."""
    if probed:
        need_block_probes()
    image = Path(directory) / "disk.img"
    image.touch()
    os.truncate(image, SIZE)
    try:
        with _attached(image) as name:
            yield name
    finally:
        image.unlink()


@contextlib.contextmanager
def _attached(image, *descriptors):
    made = subprocess.run([LOSETUP, "--find", "--show", image], capture_output=True, text=True,
                          pass_fds=descriptors)
    if made.returncode != 0:
        pytest.skip(f"no loop device can be made: {made.stderr}")
    try:
        yield Path(made.stdout.strip()).name
    finally:
        subprocess.run([LOSETUP, "--detach", made.stdout.strip()], check=True)


@contextlib.contextmanager
def failing_device():
    """A loop device on a sealed file: reads succeed, and every write fails."""
    need_block_probes()
    with open(os.memfd_create("disk", os.MFD_ALLOW_SEALING), "wb") as image:
        image.truncate(SIZE)
        fcntl.fcntl(image, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE)
        with _attached(f"/dev/fd/{image.fileno()}", image.fileno()) as name:
            yield name


class FrozenDevice:
    """A loop device whose backing file system is frozen, so that writes to it hang."""

    def __init__(self, directory, cleanup):
        backing = cleanup.enter_context(loop_device(directory))
        self._mount = Path(directory) / "mounted"
        self._mount.mkdir()
        self._writers = []
        subprocess.run(["mkfs.ext4", "-q", f"/dev/{backing}"], check=True)
        if subprocess.run(["mount", f"/dev/{backing}", self._mount]).returncode != 0:
            pytest.skip("nothing can be mounted")
        cleanup.callback(subprocess.run, ["umount", "--lazy", self._mount], check=True)
        self.name = cleanup.enter_context(loop_device(self._mount))
        subprocess.run(["fsfreeze", "--freeze", self._mount], check=True)
        self._frozen = True
        cleanup.callback(self.thaw)

    def hang_a_write(self):
        """Returns the pid of a dd whose write is in flight."""
        self._writers.append(subprocess.Popen(["dd", "if=/dev/zero", f"of=/dev/{self.name}",
                                               "bs=4k", "count=1", "oflag=direct", "status=none"]))
        in_flight = Path(f"/sys/block/{self.name}/inflight")
        wait_until(lambda: int(in_flight.read_text().split()[1]) == len(self._writers), "the write")
        return self._writers[-1].pid

    def thaw(self):
        if self._frozen:
            subprocess.run(["fsfreeze", "--unfreeze", self._mount], check=True)
        self._frozen = False
        for writer in self._writers:
            writer.wait()


@contextlib.contextmanager
def zram_device():
    """A device with none."""
    need_block_probes()
    try:
        number = (ZRAM_CONTROL / "hot_add").read_text().strip()
    except OSError as error:
        pytest.skip(f"no zram device can be made: {error}")
    try:
        Path(f"/sys/block/zram{number}/disksize").write_text(str(SIZE))
        yield f"zram{number}"
    finally:
        (ZRAM_CONTROL / "hot_remove").write_text(number)


def fio_command(device, name="load", **options):
    options = {"direct": 1, "rw": "randrw", "bs": "4k", **options}
    return ["fio", f"--name={name}", f"--filename=/dev/{device}", "--output-format=json",
            "--thread", *(f"--{key}={value}" for key, value in options.items())]


def fio(device, **options):
    """Runs one job, and returns fio's account of it."""
    output = subprocess.run(fio_command(device, **options), capture_output=True, check=True).stdout
    # Messages about failed operations come before the report.
    return json.loads(output[output.index(b"{"):])["jobs"][0]


def attachments(pid):
    """How many BPF programs a process holds attached."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            count += os.readlink(link) in ("anon_inode:bpf_link", "anon_inode:bpf-raw-tracepoint")
    return count


def is_attached(pid):
    return attachments(pid) == TRACEPOINTS
