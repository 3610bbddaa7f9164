"""Waiting, ports and processes."""
import glob
import os
import socket
import subprocess
import time
from pathlib import Path

WAIT_LIMIT = 60  # seconds; only a failing test waits this long

_reservations = []


def wait_until(condition, what="the condition", timeout=WAIT_LIMIT, interval=0.05):
    """Polls `condition` and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(interval)
    return value


def reserve_port():
    """A loopback port that refuses connections until a server with SO_REUSEADDR listens on it.

    It stays bound, so that no parallel test is handed it while its server is down.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reservations.append(holder)
    return holder.getsockname()[1]


def environment(extra=None):
    """This process's environment, less whatever would redirect a program under test."""
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith(("SP_", "INFLUX")) and not name.lower().endswith("_proxy")}
    return {**kept, **(extra or {})}


def shifted_clock(shift):
    """The environment in which libfaketime moves a program's clocks, and may speed them up."""
    [library] = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": library, "FAKETIME": shift,
            # Otherwise ASan's malloc reads the clock, whose replacement calls malloc: a deadlock.
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")
            + ":verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1"}


def spawn(argv, log_path, env=None, **options):
    """Starts a program that appends its output to a file, and that ends if pytest is killed."""
    with open(log_path, "ab") as log:
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *map(str, argv)],
                                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                env=environment(env), **options)


def _state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except (OSError, ValueError):
        return b"X", 0
    return state, int(parent)


def is_running(pid):
    return _state_and_parent(pid)[0] not in (b"Z", b"X")


def children_of(parent):
    """{pid: the title that ps shows} for each living child."""
    children = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if _state_and_parent(pid)[1] != parent:
            continue
        try:
            title = Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
        except OSError:
            continue
        if title:
            children[pid] = title.replace("\0", " ").strip()
    return children
