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

#include "collectors/linux/linux.h"

enum {
    MAX_READINGS = 4,
    WALK_DEPTH = 8
};

static const struct collector_type *const TYPES[] = {&CPUSTAT, &DISKIOSTAT, &IOSTAT, &MEMSTAT,
                                                     &NETSTAT};

static const char *const FILES[] = {
    "proc/stat",
    "proc/schedstat",
    "proc/diskstats",
    "proc/net/dev",
    "storpool_initdisk.list",
    "sys/block/sda/queue/rotational",
    "sys/fs/cgroup/memory.stat",
    "sys/fs/cgroup/memory.max",
    "sys/fs/cgroup/memory.swap.max",
    "sys/fs/cgroup/storpool.slice/server/cpuset.cpus",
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

static void make_root(void)
{
    reading_fd = memfd_create("reading", MFD_CLOEXEC);
    require(reading_fd >= 0 && mkdtemp(directory) != NULL && atexit(remove_root) == 0);
    char *reading = xformat("/proc/self/fd/%d", reading_fd);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        add_link(FILES[i], reading);
    add_link("dev/storpool/volume", "../sp-0");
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
    collector_spec_free(spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (reading_fd < 0)
        make_root();
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        replay(TYPES[i], (struct span){(const char *)data, size});
    return 0;
}
