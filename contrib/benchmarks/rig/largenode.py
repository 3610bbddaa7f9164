"""A large node in the real kernel: loop devices and memory cgroups. It removes only its own."""
import contextlib
import errno
import fcntl
import itertools
import mmap
import os
import resource
import struct
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import interrupts
from rig.report import progress

DRIVES = 800
BUSY_EVERY = 3
CGROUPS = 200
FIRST_LOOP = 1000
BLOCK = 4096
REMOVERS = 100  # each removal waits for the kernel's grace periods
REMOVAL_TRIES = 100
CGROUP_V1 = Path("/sys/fs/cgroup/memory")

# From linux/loop.h.
LOOP_CONFIGURE = 0x4C0A
LOOP_CTL_ADD = 0x4C80
LOOP_CTL_REMOVE = 0x4C81
LO_FLAGS_AUTOCLEAR = 4
LOOP_CONFIG = struct.Struct("=I56xI240x")  # fd and info.lo_flags

# Joins each group in turn, and leaves some pages charged to it.
CHARGE = 'for group; do echo $$ >"$group/cgroup.procs"; printf %65536s; done'


def memory_hierarchy() -> Path:
    return CGROUP_V1 if CGROUP_V1.is_dir() else CGROUP_V1.parent


class LargeNode:
    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.descriptors: list[int] = []
        self.groups: list[Path] = []
        self.hierarchy = memory_hierarchy()
        self.block = mmap.mmap(-1, BLOCK)  # aligned, as direct I/O needs
        self.files = contextlib.ExitStack()
        self.control = -1

    @property
    def drives(self) -> list[str]:
        return [f"loop{number}" for number in self.numbers]

    @property
    def busy(self) -> list[str]:
        return self.drives[::BUSY_EVERY]

    @property
    def cgroups(self) -> list[str]:
        return [f"/{group.relative_to(self.hierarchy)}" for group in self.groups]

    def make(self) -> None:
        progress(f"making {DRIVES} loop devices and {CGROUPS} cgroups")
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.control = self.files.enter_context(open("/dev/loop-control", "rb")).fileno()
        backing = self.files.enter_context(tempfile.TemporaryFile(dir="/dev/shm"))
        backing.truncate(16 * BLOCK)
        numbers = itertools.count(FIRST_LOOP)
        while len(self.numbers) < DRIVES:
            with interrupts.held(), contextlib.suppress(FileExistsError):
                self.add_drive(next(numbers), backing.fileno())
        self.exercise(every=1)  # peers skip a device that has never done any I/O
        with interrupts.held():
            self.add_groups()

    def add_drive(self, number: int, backing: int) -> None:
        fcntl.ioctl(self.control, LOOP_CTL_ADD, number)
        self.numbers.append(number)
        self.descriptors.append(os.open(f"/dev/loop{number}", os.O_RDWR | os.O_DIRECT))
        fcntl.ioctl(self.descriptors[-1], LOOP_CONFIGURE,
                    LOOP_CONFIG.pack(backing, LO_FLAGS_AUTOCLEAR))

    def add_groups(self) -> None:
        top = self.hierarchy / f"statspool-bench-{os.getpid()}"
        for group in (top, *(top / f"group{number}" for number in range(CGROUPS))):
            group.mkdir()
            self.groups.append(group)
        if (top / "cgroup.subtree_control").exists():
            (top / "cgroup.subtree_control").write_text("+memory")
        pages = self.files.enter_context(tempfile.TemporaryFile(dir="/dev/shm"))
        subprocess.run(["sh", "-ec", CHARGE, "sh", *self.groups[1:]], stdout=pages, check=True,
                       start_new_session=True)

    def exercise(self, every: int = BUSY_EVERY) -> None:
        for descriptor in self.descriptors[::every]:
            os.preadv(descriptor, [self.block], 0)
            os.pwritev(descriptor, [self.block], 0)

    def remove_drive(self, number: int) -> None:
        """The kernel refuses while a device is attached or open, as udev has it for a moment."""
        for tries_left in reversed(range(REMOVAL_TRIES)):
            try:
                fcntl.ioctl(self.control, LOOP_CTL_REMOVE, number)
                return
            except OSError as error:
                if error.errno != errno.EBUSY or tries_left == 0:
                    progress(f"cannot remove /dev/loop{number}: {error.strerror}")
                    return
            time.sleep(0.1)

    def remove(self) -> None:
        progress("removing the loop devices and cgroups")
        with self.files:
            with ThreadPoolExecutor(REMOVERS) as pool:
                list(pool.map(os.close, self.descriptors))
                list(pool.map(self.remove_drive, self.numbers))
            for group in reversed(self.groups):
                try:
                    group.rmdir()
                except OSError as error:
                    progress(f"cannot remove {group}: {error.strerror}")
