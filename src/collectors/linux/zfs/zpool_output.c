#include "collectors/linux/zfs/zpool_output.h"

#include <math.h>
#include <time.h>

#include "base/text.h"
#include "host/kernel_reader.h"

/* Exact numbers, whole paths, and the column of slow I/O. */
const char *const ZPOOL_STATUS_ARGUMENTS[] = {"status", "-pPs", NULL};
const char *const ZPOOL_LIST_ARGUMENTS[] = {"list", "-Hpo", "size,allocated,free,fragmentation",
                                            NULL};

/* The indentation of a top-level vdev in the table. */
enum {
    TOP_LEVEL_DEPTH = 2
};

static const char *const STATE_NAMES[ZFS_STATE_UNKNOWN] = {
    "ONLINE", "DEGRADED", "FAULTED", "OFFLINE", "UNAVAIL", "REMOVED", "SUSPENDED", "SPLIT",
};

static const struct {
    const char *heading;
    const char *vdev_class;
} CLASSES[] = {
    {"special", "special"}, {"dedup", "dedup"},  {"logs", "log"},
    {"cache", "cache"},     {"spares", "spare"},
};

/* Where the parser is in the table of vdevs. */
struct vdev_table {
    size_t name_width; /* 0 before the heading. Names may hold spaces, so only this ends them */
    const char *vdev_class;
    struct span top_level;
};

enum zfs_state zfs_state_named(struct span word)
{
    enum zfs_state state = 0;

    while (state < ZFS_STATE_UNKNOWN && !span_is(word, STATE_NAMES[state]))
        state++;
    return state;
}

/* Removes all up to the end of the first `marker`. False, with `rest` unchanged, if it has none. */
static bool skip_past(struct span *rest, const char *marker)
{
    const char *found = memmem(rest->data, rest->length, marker, strlen(marker));

    if (found != NULL)
        *rest = span_between(found + strlen(marker), span_end(*rest));
    return found != NULL;
}

/* Takes a number, or a "-" as NAN. False if the next word is neither. */
static bool next_count(struct span *rest, double *count)
{
    struct span word;
    uint64_t number = 0;

    if (!span_next_word(rest, &word))
        return false;
    *count = span_to_u64(word, &number) ? (double)number : NAN;
    return !isnan(*count) || span_is(word, "-");
}

/* Scans */

/* Reads a time as ctime prints it. */
static double parse_time(struct span text)
{
    char *copy = xstrndup(text.data, text.length);
    struct tm parts = {0};
    const char *end = strptime(copy, "%a %b %d %H:%M:%S %Y", &parts);
    const bool ok = end != NULL && *end == '\0';

    free(copy);
    return ok ? (double)timegm(&parts) : NAN;
}

/* `rest` is such as "12.5K in 00:00:01 with 0 errors on Sat Jan  2 11:00:00 2027". */
static void parse_finished_scan(struct zpool_status *status, struct span rest, bool is_scrub)
{
    struct span word;
    int64_t size = 0;

    /* A sequential resilver names its vdev first. */
    if (span_strip_prefix(&rest, "("))
        skip_past(&rest, ") ");
    if (span_next_word(&rest, &word) && text_to_size(word, &size))
        status->scan_repaired_bytes = (double)size;
    if (skip_past(&rest, " with ") && next_count(&rest, &status->scan_errors) && is_scrub &&
        skip_past(&rest, "errors on "))
        status->scrub_ended = parse_time(rest);
}

/*
 * A line of a section "scan". Each vdev that is resilvered sequentially has a section of its own,
 * and the progress is then that of the slowest.
 */
static void parse_scan_line(struct zpool_status *status, struct span line)
{
    struct span percent;

    if (span_contains(line, " in progress since ")) {
        const bool is_resilver = span_strip_prefix(&line, "resilver");
        status->scan = MAX(status->scan, is_resilver ? ZFS_SCAN_RESILVER : ZFS_SCAN_SCRUB);
    } else if (span_contains(line, "scrub paused since ")) {
        status->scan = MAX(status->scan, ZFS_SCAN_PAUSED);
    } else if (skip_past(&line, "scrub repaired ")) {
        parse_finished_scan(status, line, true);
    } else if (span_strip_prefix(&line, "resilvered ")) {
        parse_finished_scan(status, line, false);
    } else if (span_contains(line, "% done") && skip_past(&line, ", ") &&
               span_next(&line, '%', &percent)) {
        /* The total is an estimate, which a scan of a pool that is being written can pass. */
        const double done = kernel_parse_number(percent);
        status->scan_percent = fmin(status->scan_percent, done > 100 ? 100 : done);
    }
}

/* The table of vdevs */

static const char *class_of_heading(struct span heading)
{
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        if (span_is(heading, CLASSES[i].heading))
            return CLASSES[i].vdev_class;
    return NULL;
}

/* `rest` has the state, the counts unless this is in the list of spares, and any remarks. */
static bool parse_columns(struct zpool_vdev *vdev, struct span rest)
{
    const bool is_spare = vdev->vdev_class != NULL && strcmp(vdev->vdev_class, "spare") == 0;
    struct span word;

    if (!span_next_word(&rest, &word))
        return false;
    vdev->state = zfs_state_named(word);
    if (is_spare && (span_is(word, "AVAIL") || span_is(word, "INUSE"))) {
        vdev->state = ZFS_ONLINE;
        vdev->in_use = span_is(word, "INUSE");
    }
    if (!is_spare &&
        !(next_count(&rest, &vdev->read_errors) && next_count(&rest, &vdev->write_errors) &&
          next_count(&rest, &vdev->checksum_errors) && next_count(&rest, &vdev->slow_ios)))
        return false;
    rest = span_trim(rest);
    vdev->is_missing = span_strip_prefix(&rest, "was ");
    if (vdev->is_missing) {
        const char *remarks = memmem(rest.data, rest.length, "  (", strlen("  ("));
        vdev->name = span_between(rest.data, remarks != NULL ? remarks : span_end(rest));
    }
    return true;
}

static bool parse_vdev(struct zpool_status *status, struct vdev_table *table, struct span row)
{
    if (row.length <= table->name_width || row.data[table->name_width - 1] != ' ')
        return false;
    struct zpool_vdev vdev = {
        .name = span_trim((struct span){row.data, table->name_width}),
        .top_level = span_of(""),
        .vdev_class = table->vdev_class,
        .in_use = NAN,
        .read_errors = NAN,
        .write_errors = NAN,
        .checksum_errors = NAN,
        .slow_ios = NAN,
    };
    const bool is_nested = vdev.name.data - row.data > TOP_LEVEL_DEPTH;

    if (vdev.name.length == 0 || !parse_columns(&vdev, span_after(row, table->name_width)))
        return false;
    if (is_nested)
        vdev.top_level = table->top_level;
    else
        table->top_level = vdev.name;
    /* With exact numbers, zpool prints a 0 for the groups, which have no such count. */
    if (vdev.name.data[0] != '/')
        vdev.slow_ios = NAN;
    status->vdevs =
        xgrow(status->vdevs, status->vdev_count, &status->vdev_capacity, sizeof *status->vdevs);
    status->vdevs[status->vdev_count++] = vdev;
    return true;
}

/* `row` is not empty, and has lost its tab. */
static bool parse_table_row(struct zpool_status *status, struct vdev_table *table, struct span row)
{
    if (table->name_width == 0) {
        struct span rest = row;
        if (!span_strip_prefix(&rest, "NAME ") || !skip_past(&rest, " STATE "))
            return false;
        table->name_width = (size_t)(rest.data - row.data) - strlen("STATE ");
        return true;
    }
    if (status->vdev_count == 0 || row.data[0] == ' ')
        return parse_vdev(status, table, row);
    table->vdev_class = class_of_heading(span_trim(row));
    return true;
}

static double parse_data_errors(struct span line)
{
    double count = NAN;

    if (span_is(line, "No known data errors"))
        return 0;
    return next_count(&line, &count) && span_contains(line, "data errors") ? count : NAN;
}

/* A section starts with its label and a colon, and its further lines with a tab. */
bool zpool_status_parse(struct zpool_status *status, struct span text, struct error *error)
{
    struct vdev_table table = {.vdev_class = "data", .top_level = span_of("")};
    struct span label = span_of("");

    *status = (struct zpool_status){.scan_percent = NAN,
                                    .scan_errors = NAN,
                                    .scan_repaired_bytes = NAN,
                                    .scrub_ended = NAN,
                                    .data_errors = NAN};
    for (struct span line; span_next(&text, '\n', &line);) {
        if (span_trim(line).length == 0)
            continue;
        const bool continues = span_strip_prefix(&line, "\t");
        if (!continues && span_next(&line, ':', &label))
            label = span_trim(label);
        if (span_is(label, "scan"))
            parse_scan_line(status, span_trim(line));
        else if (span_is(label, "errors") && !continues)
            status->data_errors = parse_data_errors(span_trim(line));
        else if (span_is(label, "config") && continues && !parse_table_row(status, &table, line))
            return fail(error, "this row is not understood: %.*s", SPAN_ARGS(span_trim(line)));
    }
    return status->vdev_count > 0 || fail(error, "it printed no table of vdevs");
}

void zpool_status_free(struct zpool_status *status)
{
    free(status->vdevs);
}

bool zpool_space_parse(struct zpool_space *space, struct span text, struct error *error)
{
    struct span rest = text;

    if (next_count(&rest, &space->total_bytes) && next_count(&rest, &space->used_bytes) &&
        next_count(&rest, &space->free_bytes) && next_count(&rest, &space->fragmentation_percent) &&
        span_trim(rest).length == 0)
        return true;
    return fail(error, "this is not understood: %.*s", SPAN_ARGS(span_trim(text)));
}
