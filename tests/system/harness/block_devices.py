"""Block devices of a test's own, and load on them."""
import contextlib
import functools
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import statspool

LOSETUP = "/sbin/losetup"  # not in every user's PATH
ZRAM_CONTROL = Path("/sys/class/zram-control")
SIZE = 64 << 20
TRACEPOINTS = 6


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
    made = subprocess.run([LOSETUP, "--find", "--show", image], capture_output=True, text=True)
    if made.returncode != 0:
        pytest.skip(f"no loop device can be made: {made.stderr}")
    try:
        yield Path(made.stdout.strip()).name
    finally:
        subprocess.run([LOSETUP, "--detach", made.stdout.strip()], check=True)
        image.unlink()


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
    return json.loads(output)["jobs"][0]


def attachments(pid):
    """How many BPF programs a process holds attached."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            count += os.readlink(link) in ("anon_inode:bpf_link", "anon_inode:bpf-raw-tracepoint")
    return count


def is_attached(pid):
    return attachments(pid) == TRACEPOINTS
