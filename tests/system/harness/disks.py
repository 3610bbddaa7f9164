"""File systems of a test's own, and faults on them."""
import contextlib
import subprocess

import pytest

from harness.block_devices import loop_device

MKFS = "/sbin/mkfs.ext4"  # not in every user's PATH
FSFREEZE = "/sbin/fsfreeze"


@contextlib.contextmanager
def _mounted(directory, *arguments):
    directory.mkdir()
    if subprocess.run(["mount", *arguments, directory]).returncode:
        pytest.skip("needs the privilege to mount")
    try:
        yield directory
    finally:
        subprocess.run(["umount", "--lazy", directory])


def tmpfs(directory, size="16m"):
    return _mounted(directory / "disk", "-t", "tmpfs", "-o", f"size={size}", "tmpfs")


@contextlib.contextmanager
def ext4(directory, *mkfs_options):
    """On a loop device. Yields the mount point."""
    with loop_device(directory, probed=False) as device:
        subprocess.run([MKFS, "-q", *mkfs_options, f"/dev/{device}"], check=True)
        with _mounted(directory / "disk", f"/dev/{device}") as disk:
            yield disk


@contextlib.contextmanager
def frozen(disk):
    """Every change blocks, and cannot be interrupted. It thaws even if pytest is killed."""
    assert disk.is_mount()
    thaw = subprocess.Popen(["sh", "-c", f'read -r _; {FSFREEZE} --unfreeze "$0"', disk],
                            stdin=subprocess.PIPE, start_new_session=True)
    try:
        subprocess.run([FSFREEZE, "--freeze", disk], check=True)
        yield
    finally:
        thaw.communicate()


@contextlib.contextmanager
def immutable(*paths):
    """Not even root can change these."""
    subprocess.run(["chattr", "+i", *paths], check=True)
    try:
        yield
    finally:
        subprocess.run(["chattr", "-i", *paths], check=True)
