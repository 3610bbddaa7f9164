"""Synthetic kernel files for the collectors of the host, in the formats of Linux 6.1 and OpenZFS
2.1. A function either returns a file's text, or writes files into a Root."""
import re


def meminfo():
    rows = dict(MemTotal=16000, MemFree=1000, MemAvailable=9000, Cached=5000, SwapCached=7,
                Dirty=300, Writeback=40, WritebackTmp=9, SwapTotal=2000, SwapFree=1500)
    return "".join(f"{key + ':':<16}{value:>8} kB\n" for key, value in rows.items())


def pressure(some, full):
    return "".join(f"{kind} avg10=9.06 avg60=2.75 avg300=0.64 total={total}\n"
                   for kind, total in (("some", some), ("full", full)))


def io_stat(devices):
    """`devices` maps "8:0" to (reads, read bytes, writes, write bytes), or None if it is idle."""
    row = "rbytes={1} wbytes={3} rios={0} wios={2} dbytes=0 dios=0"
    return "".join(f"{number} {row.format(*counts) if counts else ''}\n"
                   for number, counts in devices.items())


def block_device(root, name, number, lower=()):
    """`lower` holds the devices below it, such as "sdb" or "sda/sda2"."""
    root.write(f"sys/block/{name}/dev", f"{number}\n")
    root.write(f"sys/dev/block/{number}/uevent", f"DEVNAME={name}\nDEVTYPE=disk\n")
    for path in lower:
        root.link(f"sys/dev/block/{number}/slaves/{path.split('/')[-1]}", f"../../../block/{path}")


def _write_files(root, directory, files):
    for name, value in files.items():
        root.write(f"{directory}/{name}", f"{value}\n")


def interface(root, name, state="up", speed=1000):
    _write_files(root, f"sys/class/net/{name}",
                 {"operstate": state, "speed": speed, "carrier_changes": 2, "mtu": 9000})


def bond(root, name, members, mode="active-backup 1", backups=()):
    """`members` maps each name to "up" or "down"."""
    interface(root, name)
    root.write(f"sys/class/net/{name}/bonding/mode", f"{mode}\n")
    root.write(f"sys/class/net/{name}/bonding/slaves", " ".join(members) + "\n")
    bonds = (path.parent.name for path in root.path.glob("sys/class/net/*/bonding"))
    root.write("sys/class/net/bonding_masters", " ".join(bonds) + "\n")
    for member, state in members.items():
        interface(root, member, state)
        _write_files(root, f"sys/class/net/{member}/bonding_slave",
                     {"mii_status": state, "state": "backup" if member in backups else "active"})


def _kstat(rows):
    return "12 1 0x01 123 33456 13569996210 22404344420\n" + f"{'name':<32}type data\n" + "".join(
        f"{name:<32}{7 if isinstance(value, str) else 4:<5}{value}\n"
        for name, value in rows.items())


def arcstats(root, hits=0, misses=0, l2_hits=0, l2_misses=0, **others):
    root.write("proc/spl/kstat/zfs/arcstats", _kstat(dict(
        hits=hits, misses=misses, mru_hits=1, c=4000, c_min=1, c_max=9000, size=3000,
        l2_hits=l2_hits, l2_misses=l2_misses, l2_size=700, **others)))


def dataset(root, name, number, writes=0, nwritten=0, reads=0, nread=0):
    root.write(f"proc/spl/kstat/zfs/{name.split('/')[0]}/objset-{number:#x}", _kstat(dict(
        dataset_name=name, writes=writes, nwritten=nwritten, reads=reads, nread=nread)))


def nfsd(read_bytes, write_bytes, bad_calls, proc3, compounds, operations, calls=61):
    """`proc3` and `operations` map the number of a procedure or operation to its count."""
    def row(length, counts):
        return " ".join(map(str, [length, *(counts.get(number, 0) for number in range(length))]))

    return (f"rc 0 17 44\nfh 0 0 0 0 0\nio {read_bytes} {write_bytes}\nth 8 0 0.000 0.000\n"
            f"net 61 0 61 3\nrpc {calls} {bad_calls} 0 0 0\nproc3 {row(22, proc3)}\n"
            f"proc4 2 0 {compounds}\nproc4ops {row(76, operations)}\n")


def escaped(name):
    return re.sub(r"[ \t\n\\]", lambda match: f"\\{ord(match[0]):03o}", name)


def nfs_mount(mountpoint, version, read_bytes=0, write_bytes=0, operations=None, age=100):
    """`operations` maps a name to (calls, transmissions, timeouts, milliseconds, errors)."""
    rows = "".join(f"\t{name:>12}: {calls} {sent} {timeouts} 44 24 1 2 {total} {errors}\n"
                   for name, (calls, sent, timeouts, total, errors)
                   in {"NULL": (1, 1, 0, 18, 0), **(operations or {})}.items())
    return (f"device server:/export mounted on {escaped(mountpoint)} with fstype "
            f"{'nfs' if version == '3' else 'nfs4'} statvers=1.1\n"
            f"\topts:\trw,vers={version},rsize=262144,hard,mountvers=1\n\tage:\t{age}\n"
            f"\tbytes:\t1 2 3 4 {read_bytes} {write_bytes} 5 6 \n"
            "\tRPC iostats version: 1.1  p/v: 100003/3 (nfs)\n"
            f"\txprt:\ttcp 719 1 2 0 0 27 27 0 27 0 2 0 0\n\tper-op statistics\n{rows}\n")


def backstore(root, hba, name, num_cmds=0, read_mbytes=0, write_mbytes=0, resets=0):
    root.write(f"sys/kernel/config/target/core/{hba}/hba_info", "HBA Index: 2\n")
    _write_files(root, f"sys/kernel/config/target/core/{hba}/{name}/statistics/scsi_lu", dict(
        num_cmds=num_cmds, read_mbytes=read_mbytes, write_mbytes=write_mbytes, resets=resets))


def _mount_line(id, number, mountpoint, type="ext4", source="/dev/sda", parent=1,
                subdirectory="/", flags="rw", options="rw"):
    return (f"{id} {parent} {number} {escaped(subdirectory)} {escaped(mountpoint)} "
            f"{flags},relatime shared:{id} - {type} {escaped(source)} {options}\n")


def mountinfo(*mounts):
    """Each mount is a dict of _mount_line's arguments. Ids start at 10."""
    return "".join(_mount_line(id, **mount) for id, mount in enumerate(mounts, 10))


def statfs_list(sizes):
    """`sizes` maps a device number to (blocks of 4 KiB, free, available, inodes, free inodes), or
    to an errno."""
    return "".join(f"{number} {each} 0 0 0 0 0 0 0\n" if isinstance(each, int)
                   else f"{number} 0 0 4096 {' '.join(map(str, each))}\n"
                   for number, each in sizes.items())


def fill_node(root, step):
    """A node that has every source. Its counters are multiples of `step`."""
    root.write("proc/meminfo", meminfo())
    root.write("proc/vmstat", f"nr_dirty 3\npswpin {10 * step}\npswpout {30 * step}\noom_kill 2\n")
    root.write("adjtimex", "offset_ns -1250000\nmax_error_ns 48000000\n")
    root.write("proc/loadavg", "1.25 0.50 0.07 3/412 8890\n")
    root.write("proc/net/snmp", "Ip: Forwarding RetransSegs\nIp: 1 7\n"
               f"Tcp: RtoMin MaxConn RetransSegs InErrs\nTcp: 200 -1 {50 * step} 0\n")
    for number, (corrected, uncorrected) in enumerate([(3, 0), (4, 1)]):
        root.write(f"sys/devices/system/edac/mc/mc{number}/ce_count", f"{corrected}\n")
        root.write(f"sys/devices/system/edac/mc/mc{number}/ue_count", f"{uncorrected}\n")
    root.write("sys/devices/system/edac/mc/power/control", "auto\n")
    root.cgroup("", {"cgroup.controllers": "cpu io memory"})
    root.cgroup("db", {
        "cpu.stat": {"usage_usec": 15_000_000 * step, "throttled_usec": 2_000_000 * step},
        "memory.events": {"oom": 5, "oom_kill": 4, "oom_group_kill": 0}})
    root.write("sys/fs/cgroup/db/io.stat",
               io_stat({"8:0": (10 * step, 40960 * step, 20 * step, 163840 * step)}))
    root.cgroup("db", {"io.max": "8:0 rbps=max wbps=max riops=max wiops=8"})
    for number, resource in enumerate(["cpu", "io", "memory"], 1):
        text = pressure(number * 2_000_000 * step, number * 100_000 * step)
        root.write(f"proc/pressure/{resource}", text)
        root.write(f"sys/fs/cgroup/db/{resource}.pressure", text)
    bond(root, "bond0", {"eth0": "up", "eth1": "down"})
    arcstats(root, hits=900 * step, misses=100 * step, l2_hits=10 * step, l2_misses=20 * step)
    root.write("proc/spl/kstat/zfs/tank/state", "DEGRADED\n")
    dataset(root, "tank/vm 1", 0x87, reads=10 * step, nread=2000 * step, writes=30 * step,
            nwritten=4000 * step)
    root.write("proc/net/rpc/nfsd", nfsd(
        read_bytes=1000 * step, write_bytes=2000 * step, bad_calls=5 * step,
        proc3={1: 10 * step, 6: 20 * step, 7: 30 * step}, compounds=70 * step,
        operations={22: 70 * step, 25: 30 * step, 38: 20 * step, 68: 10 * step}))
    root.write("proc/self/mountstats", nfs_mount("/mnt/n", "4.2", 5000 * step, 7000 * step, {
        "READ": (10 * step, 12 * step, step, 30 * step, 0),
        "WRITE": (20 * step, 21 * step, 0, 200 * step, 0),
        "LOOKUP": (10 * step, 10 * step, 0, 10 * step, 4 * step)}))
    backstore(root, "iblock_0", "disk", num_cmds=500 * step, read_mbytes=20 * step,
              write_mbytes=5 * step, resets=1)
