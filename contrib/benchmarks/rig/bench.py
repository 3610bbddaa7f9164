"""What the cases share: the options, a scratch directory and the large node."""
import contextlib
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rig import interrupts
from rig.largenode import LargeNode

WARM_UP = 6  # seconds: the first batch has been spooled and sent by then
WAIT_LIMIT = 120
LONGEST_INTERVAL = 60  # of a default collector
ON_DISK = "/var/tmp"  # /tmp is often in memory, where an fsync would cost nothing
IN_MEMORY = "/dev/shm"


class Failure(Exception):
    """A case has no valid result."""


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + WAIT_LIMIT
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {WAIT_LIMIT} s for {what}")
        time.sleep(0.05)


@contextlib.contextmanager
def scratch(parent: str = ON_DISK) -> Iterator[Path]:
    """A directory for one run."""
    directory = Path(tempfile.mkdtemp(prefix="statspool-bench-", dir=parent))
    try:
        yield directory
    finally:
        with interrupts.held():
            shutil.rmtree(directory)


@dataclass(eq=False)
class Bench:
    runs: int
    duration: int
    backlog: int
    soak: int
    node: LargeNode | None = None

    def whole_minutes(self) -> int:
        """Seconds in which the slowest collectors count as often as they sample."""
        return math.ceil(self.duration / LONGEST_INTERVAL) * LONGEST_INTERVAL

    def large_node(self) -> LargeNode:
        if self.node is None:
            self.node = LargeNode()
            try:
                self.node.make()
            except (OSError, subprocess.CalledProcessError) as error:
                self.remove_large_node()
                raise Failure(f"cannot make the large node: {error}") from error
        return self.node

    def remove_large_node(self) -> None:
        with interrupts.held():
            node, self.node = self.node, None
            if node is not None:
                node.remove()

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove_large_node()
