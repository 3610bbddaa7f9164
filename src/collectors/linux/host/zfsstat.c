/* zfsstat: the ARC, each pool's state and each dataset's I/O, from OpenZFS's kstat files. */
#include "collectors/linux/linux.h"
#include "host/counter.h"
#include "host/kernel_reader.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"pool", "None on the point of the ARC"},
    {"dataset", "A mounted file system or a volume, on the points with I/O"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"arc_size", GAUGE(BYTES), "The ARC's size"},
    {"arc_target", GAUGE(BYTES), "Its current target"},
    {"arc_max", GAUGE(BYTES), "Its limit"},
    {"l2_size", GAUGE(BYTES), "The data in the L2ARC"},
    {"arc_hits", RATE(PER_SECOND), "Lookups that the ARC answered"},
    {"arc_misses", RATE(PER_SECOND), "Those that it did not"},
    {"l2_hits", RATE(PER_SECOND), "Lookups that the L2ARC answered"},
    {"l2_misses", RATE(PER_SECOND), "Those that it did not"},
    {"arc_hit_percent", SHARE,
     "The ARC's share of hits. Left out if there was no lookup", LOWER_IS_WORSE},
    {"state", STATE_UP_TO(6),
     "0 online, 1 degraded, 2 faulted, 3 offline, 4 unavailable, 5 removed, 6 suspended"},
    {"reads", RATE(PER_SECOND), "Reads"},
    {"writes", RATE(PER_SECOND), "Writes"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"zfsstat", "The ARC, each pool's state, and each dataset's I/O",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

#define KSTATS "proc/spl/kstat/zfs"
#define DATASET_FILE_PREFIX "objset-"

/* The field `state` is an index into this, so the order is part of the interface. */
static const char *const POOL_STATES[] = {
    "ONLINE", "DEGRADED", "FAULTED", "OFFLINE", "UNAVAIL", "REMOVED", "SUSPENDED",
};

struct kstat_field {
    const char *field;
    const char *kstat;
};

static const struct kstat_field ARC_SIZES[] = {
    {"arc_size", "size"}, {"arc_target", "c"}, {"arc_max", "c_max"}, {"l2_size", "l2_size"}};

enum arc_counter {
    ARC_HITS,
    ARC_MISSES,
    L2_HITS,
    L2_MISSES,
    ARC_COUNTER_COUNT
};

static const struct kstat_field ARC_COUNTERS[ARC_COUNTER_COUNT] = {{"arc_hits", "hits"},
                                                                   {"arc_misses", "misses"},
                                                                   {"l2_hits", "l2_hits"},
                                                                   {"l2_misses", "l2_misses"}};

static const struct kstat_field DATASET_COUNTERS[] = {
    {"reads", "reads"}, {"writes", "writes"}, {"read_bytes", "nread"}, {"write_bytes", "nwritten"}};

struct dataset {
    struct instance_entry entry; /* named by its file and its name: either change restarts it */
    struct kernel_counter counters[COUNT_OF(DATASET_COUNTERS)];
};

struct zfsstat {
    struct kernel_reader reader;
    struct instance_table datasets;
    struct kernel_counter arc[ARC_COUNTER_COUNT];
};

/* A row is "NAME TYPE VALUE". The value of a string, such as a dataset's name, may hold spaces. */
static struct span find_kstat(struct span lines, const char *name)
{
    for (struct span line, word; span_next(&lines, '\n', &line);)
        if (span_next_word(&line, &word) && span_is(word, name) && span_next_word(&line, &word))
            return span_trim(line);
    return span_of("");
}

static double find_number(struct kernel_reader *reader, struct span lines, const char *name)
{
    const double value = kernel_parse_number(find_kstat(lines, name));

    if (isnan(value))
        kernel_reject_key(reader, name);
    return value;
}

static void report_arc(struct collector *collector, struct zfsstat *state)
{
    double rates[ARC_COUNTER_COUNT];
    struct span lines;

    if (!kernel_read_lines(&state->reader, &lines, KSTATS "/arcstats")) {
        memset(state->arc, 0, sizeof state->arc);
        return;
    }
    point_begin_tagged(collector, "zfsstat", NULL, 0);
    for (size_t i = 0; i < COUNT_OF(ARC_SIZES); i++)
        point_rounded(collector, ARC_SIZES[i].field,
                      find_number(&state->reader, lines, ARC_SIZES[i].kstat));
    for (size_t i = 0; i < ARC_COUNTER_COUNT; i++) {
        const double value = find_number(&state->reader, lines, ARC_COUNTERS[i].kstat);
        rates[i] = counter_rate(&state->arc[i], value, collector->tick.mono);
        point_rounded(collector, ARC_COUNTERS[i].field, rates[i]);
    }
    const double lookups = rates[ARC_HITS] + rates[ARC_MISSES];
    if (lookups > 0)
        point_rounded(collector, "arc_hit_percent", rates[ARC_HITS] / lookups * 100);
    point_end(collector);
}

/* ZFS takes no lock to show this file, so it answers even while the pool is suspended. */
static void report_pool_state(struct collector *collector, struct zfsstat *state, const char *pool)
{
    const struct tag tag = {"pool", pool};
    struct span text;
    size_t number = 0;

    if (!kernel_read_text(&state->reader, &text, KSTATS "/%s/state", pool) ||
        span_is(text, "TRANSITIONING"))
        return;
    while (number < COUNT_OF(POOL_STATES) && !span_is(text, POOL_STATES[number]))
        number++;
    if (number == COUNT_OF(POOL_STATES)) {
        kernel_reject(&state->reader, "holds an unknown state");
        return;
    }
    point_begin_tagged(collector, "zfsstat", &tag, 1);
    point_unsigned(collector, "state", number);
    point_end(collector);
}

/* NULL if the dataset has been reported in this sample already. */
static struct dataset *get_dataset(struct collector *collector, const char *pool, const char *file,
                                   struct span name)
{
    struct zfsstat *state = collector->state;
    char *identity = xformat("%s %.*s", file, SPAN_ARGS(name));
    struct dataset *dataset = instance_table_get(&state->datasets, span_of(identity));
    const struct tag tags[] = {{"pool", pool}, {"dataset", identity + strlen(file) + 1}};

    if (dataset != NULL && !dataset->entry.known && collector_selects(collector, tags[1].value))
        point_key(collector, &dataset->entry.key, "zfsstat", tags, COUNT_OF(tags));
    free(identity);
    return dataset;
}

static void report_dataset(struct collector *collector, struct kernel_reader *reader,
                           const char *pool, const char *file)
{
    struct span lines;

    if (!kernel_read_lines(reader, &lines, KSTATS "/%s/%s", pool, file))
        return;
    const struct span name = find_kstat(lines, "dataset_name");
    if (name.length == 0) {
        kernel_reject(reader, "has no dataset_name");
        return;
    }
    struct dataset *dataset = get_dataset(collector, pool, file, name);
    if (dataset == NULL)
        return;
    point_begin(collector, &dataset->entry.key);
    for (size_t i = 0; i < COUNT_OF(DATASET_COUNTERS); i++) {
        const double value = find_number(reader, lines, DATASET_COUNTERS[i].kstat);
        point_rounded(collector, DATASET_COUNTERS[i].field,
                      counter_rate(&dataset->counters[i], value, collector->tick.mono));
    }
    point_end(collector);
}

static void report_pool(struct collector *collector, struct zfsstat *state, const char *pool)
{
    struct strlist files = {0};

    /* Not every entry is a pool's directory. "$import" stands for a pool that is being probed. */
    if (pool[0] != '$' && kernel_list(&state->reader, &files, KSTATS "/%s", pool))
        report_pool_state(collector, state, pool);
    for (size_t i = 0; i < files.count; i++)
        if (strncmp(files.items[i], DATASET_FILE_PREFIX, strlen(DATASET_FILE_PREFIX)) == 0)
            report_dataset(collector, &state->reader, pool, files.items[i]);
    strlist_free(&files);
}

static enum sample_result sample_zfsstat(struct collector *collector, struct error *error)
{
    struct zfsstat *state = collector->state;
    struct strlist names = {0};

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    report_arc(collector, state);
    state->datasets.entry_size = sizeof(struct dataset);
    instance_table_begin(&state->datasets, collector->tick.mono);
    kernel_list(&state->reader, &names, KSTATS);
    for (size_t i = 0; i < names.count; i++)
        report_pool(collector, state, names.items[i]);
    instance_table_end(&state->datasets);
    kernel_reader_end(&state->reader);
    strlist_free(&names);
    return SAMPLE_DONE;
}

static void close_zfsstat(struct collector *collector)
{
    struct zfsstat *state = collector->state;

    kernel_reader_free(&state->reader);
    instance_table_free(&state->datasets);
}

const struct collector_type ZFSSTAT = {
    .name = "zfsstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "",
    .state_size = sizeof(struct zfsstat),
    .sample = sample_zfsstat,
    .close = close_zfsstat,
};
