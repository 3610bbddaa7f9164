"""A node of any size as plain files, for the agent's `root` setting. It needs no privilege."""
import random
import shutil
from pathlib import Path

from rig.largenode import BUSY_EVERY
from rig.programs import HOSTNAME
from rig.synthetic_host import PRESSURE, RESOURCES, host_files, service_files, service_series
from rig.workload import Drive

SECTOR = 512
DISK_COLUMNS = 17
CPU_COLUMNS = 10
NET_COLUMNS = 16
INTERFACES = 4
DRIVES_PER_SERVICE = 40  # for each array, ZFS dataset, backstore, NFS mount and local mount
MEMORY_KEYS = ("cache rss rss_huge shmem mapped_file dirty writeback swap pgpgin pgpgout pgfault "
               "pgmajfault inactive_anon active_anon inactive_file active_file unevictable").split()


def row(counters: list[int]) -> str:
    return " ".join(map(str, counters))


def increase_by(counters: list[int], increases: list[int]) -> None:
    for column, increase in enumerate(increases):
        counters[column] += increase


class SyntheticNode:
    def __init__(self, root: Path, drives: int, cgroups: int, cpus: int) -> None:
        self.root = root
        self.rng = random.Random(1)
        self.devices: dict[str, tuple[int, list[int]]] = {}  # minor number and counters
        self.busy: dict[str, Drive] = {}
        self.made = 0
        self.cpus = [[0] * CPU_COLUMNS for _ in range(cpus)]
        self.interfaces: dict[str, list[int]] = {}
        self.series: dict[str, list[str]] = {
            "cpustat": [str(number) for number in range(cpus)],
            "diskiostat": [f"nvme{number}n1" for number in range(drives)],
            "memstat": [f"/group{number}" for number in range(cgroups)],
            "netstat": [f"eth{number}" for number in range(INTERFACES)],
        }
        for measurement in ("diskiostat", "memstat", "netstat"):
            for name in self.series[measurement]:
                self.add(measurement, name)
        services = service_series(drives // DRIVES_PER_SERVICE)
        self.write_all("", host_files() | service_files(services))
        self.series |= services | {
            "drivestat": self.series["diskiostat"],
            "cgroupstat": self.series["memstat"],
            "linkstat": self.series["netstat"],
            "hoststat": [HOSTNAME],
        }
        self.advance()

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / "temporary").write_text(text)
        (self.root / "temporary").replace(self.root / path)

    def write_all(self, prefix: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            self.write(f"{prefix}{name}", text)

    def add_cgroup(self, name: str) -> None:
        """In a hybrid tree, which gives memstat all of its fields, and cgroupstat pressure."""
        self.write_all(f"sys/fs/cgroup/memory{name}/", {
            "memory.oom_control": "oom_kill 0\n",
            "memory.stat": "".join(f"{scope}{key} {self.rng.randrange(10**5) * 4096}\n"
                                   for scope in ("", "total_") for key in MEMORY_KEYS)})
        self.write_all(f"sys/fs/cgroup/unified{name}/", {
            "cpu.stat": "usage_usec 1000\nthrottled_usec 0\n",
            **{f"{resource}.pressure": PRESSURE for resource in RESOURCES}})

    def add_device(self, name: str) -> None:
        self.write_all(f"sys/block/{name}/", {
            "queue/rotational": "0\n", "size": "7501476528\n", "wwid": f"eui.{self.made:016x}\n",
            "device/model": "Synthetic NVMe\n", "device/serial": f"S{self.made:09}\n",
            "device/state": "live\n", "device/hwmon0/temp1_input": "40000\n"})
        self.devices[name] = (self.made, [0] * DISK_COLUMNS)
        if self.made % BUSY_EVERY == 0:
            self.busy[name] = Drive(self.rng)
        self.made += 1

    def remove_device(self, name: str) -> None:
        del self.devices[name]
        self.busy.pop(name, None)
        shutil.rmtree(self.root / "sys/block" / name)

    def add(self, measurement: str, name: str) -> None:
        """Creates the device, cgroup or interface that gives `measurement` the series `name`."""
        if measurement == "diskiostat":
            self.add_device(name)
        elif measurement == "iostat":
            self.add_device(f"sp-{name}")
            (self.root / "dev/storpool").mkdir(parents=True, exist_ok=True)
            (self.root / "dev/storpool" / name).symlink_to(f"../sp-{name}")
        elif measurement == "memstat":
            self.add_cgroup(name)
        else:
            self.write_all(f"sys/class/net/{name}/",
                           {"operstate": "up\n", "speed": "25000\n", "carrier_changes": "2\n"})
            self.interfaces[name] = [0] * NET_COLUMNS

    def remove(self, measurement: str, name: str) -> None:
        if measurement == "diskiostat":
            self.remove_device(name)
        elif measurement == "iostat":
            (self.root / "dev/storpool" / name).unlink()
            self.remove_device(f"sp-{name}")
        elif measurement == "memstat":
            shutil.rmtree(self.root / f"sys/fs/cgroup/memory{name}")
            shutil.rmtree(self.root / f"sys/fs/cgroup/unified{name}")
        else:
            shutil.rmtree(self.root / "sys/class/net" / name)
            del self.interfaces[name]

    def advance_drives(self) -> None:
        for name, drive in self.busy.items():
            both = drive.second()
            waited = int(sum(traffic.time for traffic in both))
            increases = [increase for traffic in both for increase in (
                traffic.operations, traffic.merges, traffic.size // SECTOR, int(traffic.time))]
            increase_by(self.devices[name][1], [*increases, 0, min(waited, 1000), waited])
        self.write("proc/diskstats", "".join(f" 259 {minor:7} {name} {row(counters)}\n"
                                             for name, (minor, counters) in self.devices.items()))

    def advance_cpus(self) -> None:
        for counters in self.cpus:
            user, system = self.rng.randrange(60), self.rng.randrange(30)
            increase_by(counters, [user, 0, system, 100 - user - system])
        self.write("proc/stat", "".join(f"cpu{number} {row(counters)}\n"
                                        for number, counters in enumerate(self.cpus))
                   + "ctxt 1000\nprocs_running 1\nprocs_blocked 0\n")

    def advance_interfaces(self) -> None:
        for counters in self.interfaces.values():
            packets = self.rng.randrange(10**5)
            increase_by(counters, [packets * 1400, packets, 0, 0, 0, 0, 0, 0] * 2)
        self.write("proc/net/dev", "Inter-| Receive | Transmit\n face | bytes | bytes\n" + "".join(
            f"{name}: {row(counters)}\n" for name, counters in self.interfaces.items()))

    def advance(self) -> None:
        """Advances every counter by one second."""
        self.advance_drives()
        self.advance_cpus()
        self.advance_interfaces()
