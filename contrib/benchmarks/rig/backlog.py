"""An outage beside vmagent. One experiment gives the results of the cases relay, disk and drain."""
import functools
import os
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rig import workload
from rig.arrivals import lines_of, remote_writes
from rig.bench import Bench, Failure, scratch, wait_until
from rig.largenode import DRIVES
from rig.programs import Program, Statspool, vmagent
from rig.report import Comparison, Remark
from rig.sink import HOST, Sink, free_port, is_listening, post

MILLION = 1e6
QUIET = 1.5  # seconds without a request, after which a drain is over


class Contender(NamedTuple):
    relay: Callable[[Path, Sink, int], Program]
    sender: Callable[[Path, Sink], Program]
    has_delivered: Callable[[Sink], bool]


class Results(NamedTuple):
    relayed: float  # million lines for each CPU second
    stored: float   # bytes for each line
    drained: float  # million lines a second


def relaying_statspool(directory: Path, sink: Sink, port: int) -> Program:
    return Statspool(directory, sink, f"collectors =\n[listen relay]\naddress = {HOST}:{port}")


def sending_statspool(directory: Path, sink: Sink) -> Program:
    """A new point of its own, just after the backlog, would pass for the end of the drain."""
    return Statspool(directory, sink, "collectors =\nself_metrics = no")


def sending_vmagent(directory: Path, sink: Sink) -> Program:
    return vmagent(directory, sink, free_port())


def digest(lines: Iterable[bytes]) -> int:
    """The same for the same lines in any order. The agent's own points are ignored."""
    return sum(hash(line) for line in lines if line.startswith(b"diskiostat,"))


def allocated(directory: Path) -> int:
    statuses = (path.lstat() for path in directory.rglob("*"))
    return sum({status.st_ino: status.st_blocks * 512 for status in statuses}.values())


def is_settled(directory: Path) -> bool:
    """A real outage gives the janitor time to join files. That work is measured too."""
    before = set(directory.rglob("*.gz"))
    time.sleep(QUIET)
    return before <= set(directory.rglob("*.gz"))


def fill(contender: Contender, directory: Path, sink: Sink, bodies: list[bytes]) -> float:
    """The CPU from start to exit, since vmagent holds some of its queue in memory until then."""
    port = free_port()
    program = contender.relay(directory, sink, port)
    sink.up = False
    with program:
        wait_until(lambda: is_listening(port), f"{program.name} to listen")
        post(port, bodies)
        wait_until(lambda: is_settled(directory / "spool"), "small files to be joined")
    sink.up = True
    return program.lifetime_cpu


def drain_copy(contender: Contender, directory: Path, sink: Sink, keep: bool) -> None:
    def is_over() -> bool:
        return bool(sink.requests) and time.monotonic() - sink.requests[-1][1] > QUIET

    sink.keep = keep
    sink.requests.clear()
    with scratch() as copy:
        shutil.copytree(directory / "spool", copy / "spool")
        os.sync()
        with contender.sender(copy, sink):
            wait_until(is_over, "the backlog to drain")
            timed = sink.requests[:]
    sink.requests = timed


def measure(contender: Contender, bodies: list[bytes], lines: int) -> Results:
    """The timed drain is discarded, so a second one shows what that many bytes hold."""
    with scratch() as directory, Sink() as sink:
        cpu = fill(contender, directory, sink, bodies)
        drain_copy(contender, directory, sink, keep=False)
        seconds, discarded = sink.busy_time, sink.size
        sink.bodies.clear()
        drain_copy(contender, directory, sink, keep=True)
        if not contender.has_delivered(sink):
            raise Failure("the drained backlog is not what was written")
        if discarded < sink.size:
            raise Failure(f"the timed drain sent {discarded} bytes of {sink.size}")
        return Results(lines / cpu / MILLION, allocated(directory / "spool") / lines,
                       lines / seconds / MILLION)


def measure_both(bench: Bench) -> list[tuple[Results, Results]]:
    bodies = workload.bodies(bench.backlog)
    lines = bench.backlog * DRIVES
    written = digest(line for body in bodies for line in body.splitlines())
    ours = Contender(relaying_statspool, sending_statspool,
                     lambda sink: digest(lines_of(sink)) == written)
    theirs = Contender(vmagent, sending_vmagent, lambda sink: lines * len(workload.FIELDS) == sum(
        text.count(b"__name__") for text in remote_writes(sink)))
    return [(measure(ours, bodies, lines), measure(theirs, bodies, lines))
            for _ in range(bench.runs)]


@functools.cache
def outcome(bench: Bench) -> list[tuple[Results, Results]] | Failure:
    """A failure is remembered too, or each of the three cases would wait for it again."""
    try:
        return measure_both(bench)
    except Failure as failure:
        return failure


def experiment(bench: Bench) -> list[tuple[Results, Results]]:
    if isinstance(runs := outcome(bench), Failure):
        raise runs
    return runs


def disk(bench: Bench) -> list[Comparison | Remark]:
    runs = [(ours.stored, theirs.stored) for ours, theirs in experiment(bench)]
    return [Comparison("A backlog on disk", "bytes a line", "vmagent", runs, 1 / 5)]


def drain(bench: Bench) -> list[Comparison | Remark]:
    runs = [(ours.drained, theirs.drained) for ours, theirs in experiment(bench)]
    return [Comparison("Draining it", "million lines/s", "vmagent", runs, 4, more_is_better=True)]


def relay(bench: Bench) -> list[Comparison | Remark]:
    runs = [(ours.relayed, theirs.relayed) for ours, theirs in experiment(bench)]
    return [Comparison("Relaying to disk", "million lines per CPU second", "vmagent", runs, 4,
                       more_is_better=True)]
