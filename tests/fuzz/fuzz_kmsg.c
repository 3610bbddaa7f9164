/*
 * kernellog makes only valid lines, whatever the log holds, and a table of drives that it has
 * restored from any text can be searched and saved. The input is the log, "~", and that text.
 */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "collectors/linux/events/drive_table.h"
#include "collectors/linux/events/kernellog.h"

static char directory[] = "/tmp/statspool-fuzz-XXXXXX";
static int directory_fd = -1;
static int log_fd = -1;

static void remove_root(void)
{
    unlinkat(directory_fd, "dev/kmsg", 0);
    unlinkat(directory_fd, "dev", AT_REMOVEDIR);
    rmdir(directory);
}

static void make_root(void)
{
    log_fd = memfd_create("log", MFD_CLOEXEC);
    require(log_fd >= 0 && mkdtemp(directory) != NULL && atexit(remove_root) == 0);
    char *log = xformat("/proc/self/fd/%d", log_fd);
    directory_fd = open(directory, O_PATH | O_CLOEXEC);
    require(mkdirat(directory_fd, "dev", S_IRWXU) == 0 &&
            symlinkat(log, directory_fd, "dev/kmsg") == 0);
    free(log);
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

static void replay(struct root *root, struct span log)
{
    static struct status_slot status;
    const struct node node = {.prefix = (char[]){""}};
    struct collector_spec *spec = collector_spec_new(&KERNELLOG, NULL, &node);
    struct sink sink = {.write_lines = write_lines};
    struct collector collector = {.spec = spec, .root = root, .status = &status, .sink = &sink};

    require(ftruncate(log_fd, 0) == 0 &&
            pwrite(log_fd, log.data, log.length, 0) == (ssize_t)log.length &&
            collector_open(&collector, IGNORE_ERROR));
    collector_sample(&collector, (struct tick){.timestamp = DAY, .mono = HOUR}, on_finished);
    collector_close(&collector);
    collector_spec_free(spec);
}

static void restore(struct root *root, struct span text)
{
    struct drive_table table = {0};
    struct drive_list found = {0};
    struct buf saved = {0};

    drive_table_restore(&table, text);
    for (size_t i = 0; i < table.drives.count; i++) {
        found.count = 0;
        drive_table_find(&table, table.drives.items[i]->name, &found);
    }
    drive_table_reboot(&table, root);
    drive_table_save(&table, &saved);
    drive_table_free(&table, root);
    buf_free(&saved);
    free(found.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct root root = {.path = directory, .replaying = true};
    struct span rest = {(const char *)data, size};
    struct span log = span_of("");

    if (log_fd < 0)
        make_root();
    span_next(&rest, '~', &log);
    replay(&root, log);
    restore(&root, rest);
    return 0;
}
