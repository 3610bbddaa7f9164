"""Synthetic I/O for a busy drive, as counters' increases or as line protocol."""
import random
import time
from typing import NamedTuple

from rig.largenode import BLOCK, BUSY_EVERY, DRIVES

FIELDS = ("queue_depth r_wait read_bytes reads reads_merges utilization w_wait wait write_bytes "
          "write_merges writes").split()
SECONDS_IN_BODY = 5  # the agent's flush_interval, so that the spool's files are of the usual size


class Traffic(NamedTuple):
    """One direction of one second."""
    operations: int
    merges: int
    size: int
    wait: float  # ms for each operation

    @property
    def time(self) -> float:
        return self.operations * self.wait


class Drive:
    """Drives differ widely, and each varies around its own mean."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.rates = [rng.lognormvariate(5, 1.3) for _ in range(2)]
        self.wait = rng.lognormvariate(-0.5, 1)

    def traffic(self, rate: float, slowness: float, merging: float) -> Traffic:
        operations = 1 + int(rate * self.rng.lognormvariate(0, 0.4))
        return Traffic(operations, int(operations * self.rng.uniform(0, merging)),
                       BLOCK * int(operations * self.rng.uniform(1, 16)),
                       self.wait * self.rng.lognormvariate(slowness, 0.3))

    def second(self) -> tuple[Traffic, Traffic]:
        return self.traffic(self.rates[0], 0, 0.1), self.traffic(self.rates[1], 0.3, 0.2)

    def fields(self) -> str:
        read, write = self.second()
        busy = read.time + write.time
        values = (f"{busy / 1000:.3f}", f"{read.wait:.3f}", read.size, read.operations, read.merges,
                  f"{min(busy * 0.07, 100):.1f}", f"{write.wait:.3f}",
                  f"{busy / (read.operations + write.operations):.3f}", write.size, write.merges,
                  write.operations)
        return ",".join(map("{}={}".format, FIELDS, values))


def bodies(seconds: int) -> list[bytes]:
    """Requests with `seconds` of diskiostat, ending now."""
    rng = random.Random(1)
    idle = ",".join(f"{field}=0" for field in FIELDS)
    drives = [(f"diskiostat,device=nvme{number}n1,hostname=storage-node-07,server=7,"
               f"sp_id={7000 + number},ssd=true",
               Drive(rng) if number % BUSY_EVERY == 0 else None) for number in range(DRIVES)]
    timestamps = range(int(time.time()) - seconds, int(time.time()))[:seconds]
    return ["".join(f"{key} {drive.fields() if drive else idle} {timestamp}000000000\n"
                    for timestamp in timestamps[first:first + SECONDS_IN_BODY]
                    for key, drive in drives).encode()
            for first in range(0, seconds, SECONDS_IN_BODY)]
