"""The files of a synthetic node that never change: the host's totals, and idle storage services."""

PRESSURE = "".join(f"{kind} avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"
                   for kind in ("some", "full"))
RESOURCES = ("cpu", "io", "memory")
MEMINFO_KEYS = "MemTotal MemAvailable Cached Dirty Writeback SwapTotal SwapFree".split()
ARC_KEYS = "hits misses c c_max size l2_hits l2_misses l2_size".split()
DATASET_KEYS = "writes nwritten reads nread".split()
BACKSTORE_FILES = "num_cmds read_mbytes write_mbytes resets".split()
NFS_OPERATIONS = "NULL GETATTR LOOKUP ACCESS READ WRITE COMMIT".split()


def host_files() -> dict[str, str]:
    """Each file's text, by its path."""
    return {
        "proc/meminfo": "".join(f"{key}: 1048576 kB\n" for key in MEMINFO_KEYS),
        "proc/vmstat": "pswpin 0\npswpout 0\noom_kill 0\n",
        "proc/loadavg": "1.00 1.00 1.00 1/100 1000\n",
        "proc/uptime": "1000.00 1000.00\n",
        "proc/net/snmp": "Tcp: RetransSegs\nTcp: 0\n",
        **{f"proc/pressure/{resource}": PRESSURE for resource in RESOURCES},
    }


def service_series(count: int) -> dict[str, list[str]]:
    """The names of `count` arrays, ZFS datasets, backstores, NFS mounts and local mounts."""
    names = {"mdstat": "md", "zfsstat": "tank/dataset", "targetstat": "backstore",
             "nfsstat": "/mnt/nfs", "fsstat": "/mnt/local"}
    return {measurement: [f"{name}{number}" for number in range(count)]
            for measurement, name in names.items()}


def kstat(keys: list[str], first_row: str = "") -> str:
    return f"1 1 0x01 1 1 1 1\nname type data\n{first_row}" + "".join(
        f"{key} 4 1000\n" for key in keys)


def mountstats(mountpoint: str) -> str:
    return (f"device server:/export mounted on {mountpoint} with fstype nfs statvers=1.1\n"
            "\topts:\trw,vers=3\n\tage:\t1000\n\tbytes:\t1 1 1 1 1 1 1 1\n\tper-op statistics\n"
            + "".join(f"\t{name}: 1 1 0 1 1 1 1 1 0\n" for name in NFS_OPERATIONS) + "\n")


def service_files(series: dict[str, list[str]]) -> dict[str, str]:
    """Likewise, for the result of service_series()."""
    mounts = [(path, kind) for kind, measurement in (("nfs", "nfsstat"), ("xfs", "fsstat"))
              for path in series[measurement]]
    return {
        "proc/mdstat": "Personalities : [raid1]\n" + "".join(
            f"{name} : active raid1 sdb[1] sda[0]\n      65536 blocks super 1.2 [2/2] [UU]\n\n"
            for name in series["mdstat"]) + "unused devices: <none>\n",
        "proc/spl/kstat/zfs/arcstats": kstat(ARC_KEYS),
        "proc/spl/kstat/zfs/tank/state": "ONLINE\n",
        **{f"proc/spl/kstat/zfs/tank/objset-{number:#x}": kstat(DATASET_KEYS,
                                                                f"dataset_name 7 {name}\n")
           for number, name in enumerate(series["zfsstat"], 1)},
        **{f"sys/kernel/config/target/core/iblock_0/{name}/statistics/scsi_lu/{file}": "1000\n"
           for name in series["targetstat"] for file in BACKSTORE_FILES},
        "proc/self/mountstats": "".join(map(mountstats, series["nfsstat"])),
        "proc/self/mountinfo": "".join(
            f"{number} 1 0:{number} / {path} rw - {kind} source{number} rw\n"
            for number, (path, kind) in enumerate(mounts, 2)),
        **{f"{path[1:]}/file": "" for path, _ in mounts},
    }
