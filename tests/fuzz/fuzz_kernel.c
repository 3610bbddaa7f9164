/*
 * The Linux collectors make only valid lines, whatever the kernel's files hold. The input is a
 * series of readings with "~" between them, and each reading stands for every file at once.
 */
#include "fuzz.h"

#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io/loop.h"
#include "collectors/linux/linux.h"

enum {
    MAX_READINGS = 4,
    WALK_DEPTH = 8
};

static const struct collector_type *const TYPES[] = {
    &CPUSTAT,  &DISKIOSTAT, &IOSTAT,  &MEMSTAT,    &NETSTAT,   &HOSTSTAT, &FSSTAT, &CGROUPSTAT,
    &LINKSTAT, &ZFSSTAT,    &NFSSTAT, &TARGETSTAT, &DRIVESTAT, &MDSTAT,   &DMSTAT};

static const char *const FILES[] = {
    "proc/stat",
    "proc/schedstat",
    "proc/diskstats",
    "proc/net/dev",
    "storpool_initdisk.list",
    "dmsetup.status",
    "proc/mdstat",
    "sys/block/md0/md/mismatch_cnt",
    "sys/block/md0/md/sync_action",
    "adjtimex",
    "run/statspool/sda.mounted",
    "run/statspool/sdb.errors",
    "sys/block/nvme0n1/size",
    "sys/block/nvme0n1/device/device/aer_dev_correctable",
    "sys/block/nvme0n1/device/device/current_link_speed",
    "sys/block/nvme0n1/device/device/current_link_width",
    "sys/block/nvme0n1/device/device/max_link_speed",
    "sys/block/sda/size",
    "sys/block/sda/device/address",
    "sys/block/sda/device/ioerr_cnt",
    "sys/block/sda/device/iotmo_cnt",
    "sys/block/sda/device/state",
    "sys/block/sda/device/vpd_pg80",
    "sys/block/sda/device/vpd_pg89",
    "sys/block/sda/device/wwid",
    "sys/block/nvme0n1/queue/rotational",
    "sys/block/sda/queue/rotational",
    "sys/fs/cgroup/memory.stat",
    "sys/fs/cgroup/memory.max",
    "sys/fs/cgroup/memory.swap.max",
    "sys/fs/cgroup/storpool.slice/server/cpuset.cpus",
    "proc/meminfo",
    "proc/vmstat",
    "proc/loadavg",
    "proc/uptime",
    "proc/net/snmp",
    "proc/pressure/io",
    "proc/self/mountinfo",
    "proc/self/mountstats",
    "proc/net/rpc/nfsd",
    "statfs.list",
    "sys/dev/block/8:0/uevent",
    "sys/fs/ext4/sda/errors_count",
    "sys/fs/ext4/sda/journal_task",
    "sys/fs/ext4/sda/last_error_errcode",
    "sys/fs/ext4/sda/last_error_func",
    "sys/fs/ext4/sda/last_error_time",
    "proc/fs/ext4/sda/options",
    "proc/fs/jbd2/sda-8/info",
    "sys/fs/btrfs/uuid/devices/sda/dev",
    "sys/fs/btrfs/uuid/devinfo/1/error_stats",
    "sys/block/sda/dev",
    "sys/fs/cgroup/cpu.stat",
    "sys/fs/cgroup/io.stat",
    "sys/fs/cgroup/io.max",
    "sys/fs/cgroup/unified/cpu.stat",
    "sys/fs/cgroup/blkio/blkio.throttle.io_serviced_recursive",
    "sys/fs/cgroup/blkio/blkio.throttle.io_service_bytes_recursive",
    "sys/fs/cgroup/blkio/limited/blkio.throttle.read_iops_device",
    "sys/class/net/bonding_masters",
    "sys/class/net/eth0/operstate",
    "sys/class/net/eth0/speed",
    "sys/class/net/eth0/bonding/slaves",
    "sys/class/net/eth0/bonding_slave/mii_status",
    "sys/class/net/eth0/bonding_slave/state",
    "sys/class/infiniband/mlx5_0/ports/1/hw_counters/ip4OutOctets",
    "sys/class/infiniband/mlx5_0/ports/1/state",
    "sys/class/infiniband/mlx5_0/ports/1/rate",
    "sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data",
    "proc/spl/kstat/zfs/arcstats",
    "proc/spl/kstat/zfs/tank/state",
    "zpool/tank.status",
    "zpool/tank.list",
    "proc/spl/kstat/zfs/tank/objset-0x36",
    "sys/kernel/config/target/core/iblock_0/disk/statistics/scsi_lu/num_cmds",
};

static char directory[] = "/tmp/statspool-fuzz-XXXXXX";
static int reading_fd = -1;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(directory, remove_entry, WALK_DEPTH, FTW_DEPTH | FTW_PHYS);
}

static void add_link(const char *name, const char *target)
{
    struct error error;
    char *path = xformat("%s/%s", directory, name);
    char *parent = xstrdup(path);

    require(file_make_directories(dirname(parent), S_IRWXU, &error) && symlink(target, path) == 0);
    free(path);
    free(parent);
}

static void add_file(const char *name, const char *text)
{
    struct error error;
    char *path = xformat("%s/%s", directory, name);
    char *parent = xstrdup(path);

    require(file_make_directories(dirname(parent), S_IRWXU, &error) &&
            file_replace(path, span_of(text), S_IRWXU, &error));
    free(path);
    free(parent);
}

static void make_root(void)
{
    reading_fd = memfd_create("reading", MFD_CLOEXEC);
    require(reading_fd >= 0 && mkdtemp(directory) != NULL && atexit(remove_root) == 0);
    char *reading = xformat("/proc/self/fd/%d", reading_fd);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        add_link(FILES[i], reading);
    /* Some files are read only if these are valid, and no one text is valid as both. */
    add_file("sys/block/sdb/device/ioerr_cnt", "0x9\n");
    add_file("sys/block/sdb/device/iotmo_cnt", "0x1\n");
    add_file("sys/fs/cgroup/blkio/limited/blkio.throttle.io_serviced_recursive", "Total 0\n");
    add_file("sys/fs/cgroup/blkio/limited/blkio.throttle.io_service_bytes_recursive", "Total 0\n");
    add_link("dev/storpool/volume", "../sp-0");
    add_link("sys/dev/block/9:0/slaves/sda1", "../../../block/sda/sda1");
    free(reading);
}

static void write_lines(struct sink *sink, enum lines_kind kind, struct span text, size_t points)
{
    (void)sink;
    (void)kind;
    require_points(text, points);
}

static void on_finished(struct collector *collector, const struct error *error)
{
    (void)collector;
    (void)error;
}

static void replay(const struct collector_type *type, struct span readings)
{
    static struct status_slot status;
    const struct node node = {.prefix = (char[]){""}};
    struct collector_spec *spec = collector_spec_new(type, NULL, &node);
    struct root root = {.path = directory, .replaying = true};
    struct sink sink = {.write_lines = write_lines};
    struct collector collector = {.spec = spec, .root = &root, .status = &status, .sink = &sink};
    struct error error;

    require(collector_open(&collector, &error));
    for (struct span text; root.generation < MAX_READINGS && span_next(&readings, '~', &text);) {
        require(ftruncate(reading_fd, 0) == 0 &&
                pwrite(reading_fd, text.data, text.length, 0) == (ssize_t)text.length);
        root.generation++;
        collector_sample(&collector, (struct tick){.mono = root.generation * SECOND}, on_finished);
    }
    collector_close(&collector);
    loop_finish();
    collector_spec_free(spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (reading_fd < 0)
        make_root();
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        replay(TYPES[i], (struct span){(const char *)data, size});

    /* With this file the host has only cgroup v2, whose parsers differ. */
    char *controllers = xformat("%s/sys/fs/cgroup/cgroup.controllers", directory);
    require(symlink("cpu.stat", controllers) == 0);
    replay(&CGROUPSTAT, (struct span){(const char *)data, size});
    require(unlink(controllers) == 0);
    free(controllers);
    return 0;
}
