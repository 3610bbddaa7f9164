"""Synthetic kernel files, for `root =` and for `replay`."""
import os
import shutil
from pathlib import Path

BOOT_TIME = 1_700_000_040  # the start of a minute

CPU_COLUMNS = "user nice system idle iowait irq softirq steal guest guest_nice".split()
DISK_COLUMNS = ("reads read_merges read_sectors read_ms writes write_merges write_sectors write_ms "
                "in_flight busy_ms weighted_ms discards discard_merges discard_sectors discard_ms "
                "flushes flush_ms").split()
NET_COLUMNS = ("rx_bytes rx_packets rx_errors rx_dropped rx_fifo rx_frame rx_compressed multicast "
               "tx_bytes tx_packets tx_errors tx_dropped tx_fifo collisions carrier "
               "tx_compressed").split()


def _row(columns, counters):
    assert set(counters) <= set(columns)
    return " ".join(str(counters.get(column, 0)) for column in columns)


class Root:
    """A directory with proc/, sys/ and dev/. Each call changes its files at once and atomically,
    and returns the Root. Counters that are not named are 0."""

    def __init__(self, path, uptime=0, boot_time=BOOT_TIME):
        self.path = Path(path)
        self._cpus, self._disks, self._interfaces, self._minors = {}, {}, {}, {}
        self.clock(uptime, boot_time)

    def __str__(self):
        return str(self.path)

    def write(self, path, text):
        target = self.path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = self.path / ".temporary"
        temporary.write_bytes(os.fsencode(text))
        temporary.replace(target)
        return self

    def link(self, path, target):
        """Such as link("dev/storpool/vol1", "../sp-0")."""
        link = self.path / path
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        return self

    def clock(self, uptime, boot_time=None):
        self.boot_time = boot_time or self.boot_time
        return self.write("proc/uptime", f"{uptime:.2f} 0.00\n")._write_stat()

    def snapshot(self, uptime, boot_time=None):
        """Sets the clock and returns the path of a copy, for `replay`."""
        self.clock(uptime, boot_time)
        copy = self.path.with_name(f"{self.path.name}-{self.boot_time}-{uptime:012.2f}")
        return shutil.copytree(self.path, copy, symlinks=True)

    def cpu(self, number, **ticks):
        self._cpus[number] = _row(CPU_COLUMNS, ticks)
        return self._write_stat()

    def remove_cpu(self, number):
        del self._cpus[number]
        return self._write_stat()

    def _write_stat(self):
        rows = "".join(f"cpu{number} {row}\n" for number, row in sorted(self._cpus.items()))
        return self.write("proc/stat", f"cpu  {_row(CPU_COLUMNS, {})}\n{rows}intr 0 0\nctxt 0\n"
                                       f"btime {self.boot_time}\nprocesses 1\n"
                                       "procs_running 1\nprocs_blocked 2\n")

    def disk(self, name, whole=True, rotational=0, minor=None, columns=20, **counters):
        """A row of diskstats and, if `whole`, a directory in sys/block."""
        minor = self._minors.setdefault(name, len(self._minors)) if minor is None else minor
        words = ["8", str(minor), name, *_row(DISK_COLUMNS, counters).split()] + ["0"] * columns
        self._disks[name] = "   " + " ".join(words[:columns]) + "\n"
        if whole:
            self.write(f"sys/block/{name.replace('/', '!')}/queue/rotational", f"{rotational}\n")
        return self.write("proc/diskstats", "".join(self._disks.values()))

    def remove_disk(self, name):
        del self._disks[name]
        self.write("proc/diskstats", "".join(self._disks.values()))
        if (self.path / "sys/block" / name).exists():
            shutil.rmtree(self.path / "sys/block" / name)
        return self

    def interface(self, name, **counters):
        self._interfaces[name] = f"{name:>6}: {_row(NET_COLUMNS, counters)}\n"
        return self._write_interfaces()

    def remove_interface(self, name):
        del self._interfaces[name]
        return self._write_interfaces()

    def _write_interfaces(self):
        heading = "Inter-|   Receive |  Transmit\n face |bytes packets|bytes packets\n"
        return self.write("proc/net/dev", heading + "".join(self._interfaces.values()))

    def cgroup(self, path, files):
        """Files in a directory below sys/fs/cgroup. A dict becomes rows, as in memory.stat."""
        for name, value in files.items():
            rows = [f"{k} {v}" for k, v in value.items()] if isinstance(value, dict) else [value]
            self.write(f"sys/fs/cgroup/{path}/{name}", "".join(f"{row}\n" for row in rows))
        return self
